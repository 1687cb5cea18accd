//! Fills the slots and the constants of a stage.

use std::ops::Range;

use mersey::adreno::Content;
use mersey::{ImageView, Resource, SamplerControl, ViewFormat};
use mersey_gcn::{
    BufferDescriptor, DataFormat, Filter, ImageDescriptor, ImageType, MipFilter, NumberFormat,
    Reduction, SamplerDescriptor, Select,
};
use mersey_job::{Job, Work};
use mersey_sim::TextureUnit;

use super::memory::Memory;
use super::{Bound, Result, Settings, Stage, unsupported};
use crate::gpu::{Bindings, Slot};

const GDS_BYTES: u64 = 64 << 10;

fn first<const N: usize>(words: &[u32]) -> [u32; N] {
    words.first_chunk().copied().unwrap_or([0; N])
}

fn buffer(resource: Resource, words: &[u32], job: &Job, memory: &mut Memory) -> Result<Range<u64>> {
    let guest = BufferDescriptor(first(words));
    let (start, end) = (
        guest.base() & !3,
        (guest.base() + guest.bytes()).next_multiple_of(4),
    );
    match resource {
        Resource::Buffer { .. } if guest.bytes() == 0 => memory.add(&[], 0),
        Resource::Buffer {
            open_ended: true, ..
        } if guest.stride() != 0 => Ok(start..start + (1 << 34)),
        Resource::Buffer { .. } => Ok(start..end),
        Resource::UniformBuffer { bytes, .. } => memory.add(
            &memory.words(start..start + guest.bytes().next_multiple_of(4).min(bytes.into())),
            bytes.into(),
        ),
        Resource::Table { .. } => memory.add(words, 0),
        Resource::PageTable => memory.page_table(job),
        Resource::Gds => {
            let gds = memory
                .gds
                .clone()
                .map_or_else(|| memory.add(&[], GDS_BYTES), Ok)?;
            Ok(memory.gds.insert(gds).clone())
        }
        Resource::LdsOverflow {
            bytes_per_group, ..
        } if let Some(Work::Dispatch(groups)) = job.work => memory.add(
            &[],
            groups
                .into_iter()
                .fold(bytes_per_group.into(), |bytes: u64, count| {
                    bytes.saturating_mul(count.into())
                }),
        ),
        other => unsupported(format_args!("a binding of {other:?}")),
    }
}

/// The T# of the view that a binding asks for, unless it is null.
fn view(resource: Resource, words: &[u32], job: &Job) -> Result<Option<TextureUnit>> {
    let (view, format, level) = match resource {
        Resource::SampledImage { view, format, .. } => (view, format, None),
        Resource::StorageImage {
            view,
            format,
            level,
            ..
        } => (view, format, Some(level)),
        other => return unsupported(format_args!("{other:?} as an image")),
    };
    let mut image = ImageDescriptor(first(words));
    if image.image_type() == ImageType::Invalid || job.memory.bytes_at(image.base()).is_empty() {
        return Ok(None);
    }
    image = match (view, image.image_type()) {
        (ImageView::D2Multisampled | ImageView::D2MultisampledArray, _) => {
            return unsupported("multisampled textures");
        }
        (ImageView::D2 | ImageView::D2Array, ImageType::Cube) => {
            image.with_image_type(ImageType::D2Array)
        }
        (ImageView::Cube | ImageView::CubeArray, _) => image.with_image_type(ImageType::Cube),
        _ => image,
    };
    use DataFormat::*;
    let bits = [F8, F16, F32, F32_32, F32_32_32, F32_32_32_32]
        .into_iter()
        .find(|it| Some(it.bytes()) == format.bytes());
    if let Some(bits) = bits {
        image = image
            .with_data_format(bits)
            .with_number_format(NumberFormat::Uint);
    } else if format == ViewFormat::Srgb {
        image = image.with_number_format(NumberFormat::Srgb);
    }
    if bits.is_some() || level.is_some() {
        image = image.with_dst_sel(Select::padded(image.data_format().components()));
    }
    let level = level.map_or(0, u32::from).min(image.levels() - 1);
    Ok(Some(TextureUnit::new(
        image.with_base_level(image.base_level() + level),
    )?))
}

fn sampler(resource: Resource, words: &[u32]) -> SamplerDescriptor {
    let mut state = SamplerDescriptor(first(words))
        .with_unnormalized(false)
        .with_force_degamma(false);
    let Resource::Sampler {
        integer, control, ..
    } = resource
    else {
        return state;
    };
    if integer || control == SamplerControl::Texel {
        state = state
            .with_mag_filter(Filter::Point)
            .with_min_filter(Filter::Point)
            .with_reduction(Reduction::Blend);
    }
    if control != SamplerControl::Guest {
        state = state.without_lod_controls();
    }
    let names_level =
        control != SamplerControl::Guest || integer && state.mip_filter() == MipFilter::Linear;
    state
        .with_z_filter(MipFilter::None)
        .with_mip_filter(if names_level {
            MipFilter::Point
        } else {
            state.mip_filter()
        })
}

pub(super) fn bind<'a>(
    stage: &'a Stage,
    job: &Job,
    memory: &mut Memory,
    settings: &Settings,
) -> Result<Bound<'a>> {
    let (program, all) = (stage.program(), &stage.reflection().bindings);
    let of = |binding: u32| {
        (
            all[binding as usize].resource,
            &stage.descriptors[binding as usize][..],
        )
    };
    let image = |binding, kind: fn(Box<TextureUnit>) -> Slot| {
        Ok(view(of(binding).0, of(binding).1, job)?.map_or(Slot::Null, |it| kind(Box::new(it))))
    };
    let mut buffers = vec![0..0; all.len()];
    for (range, (binding, words)) in buffers.iter_mut().zip(all.iter().zip(&stage.descriptors)) {
        if !matches!(
            binding.resource,
            Resource::SampledImage { .. }
                | Resource::StorageImage { .. }
                | Resource::Sampler { .. }
        ) {
            *range = buffer(binding.resource, words, job, memory)?;
        }
    }
    let buffer = |&binding: &u32| Slot::Buffer(buffers[binding as usize].clone());
    let textures = program.textures.iter().zip(0..).map(|(&binding, slot)| {
        image(
            binding,
            if u32::from(settings.astc_srgb).unbounded_shr(slot) & 1 != 0 {
                Slot::AstcSrgb
            } else {
                Slot::Image
            },
        )
    });
    let linear = program
        .linear_textures
        .iter()
        .map(|&slot| image(program.textures[slot as usize], Slot::Image));
    let mut bindings = Bindings {
        constants: vec![None; 4 * program.constant_length as usize],
        storage: program
            .buffers
            .iter()
            .map(buffer)
            .map(Ok)
            .chain(program.images.iter().map(|&it| image(it, Slot::Image)))
            .collect::<Result<_>>()?,
        uniforms: program.uniform_buffers.iter().map(buffer).collect(),
        textures: textures.chain(linear).collect::<Result<_>>()?,
        samplers: program
            .samplers
            .iter()
            .map(|&it| sampler(of(it).0, of(it).1))
            .collect(),
    };
    for &(number, content) in &program.constants {
        bindings.constants[number as usize] = Some(match content {
            Content::Literal(bits) => bits,
            Content::Word(at) => stage.words[at as usize],
            Content::Uniform(binding, dword) => {
                let address = buffers[binding as usize].start + 4 * u64::from(dword);
                memory.words(address..address + 4)[0]
            }
            Content::Address(binding)
                if matches!(of(binding).0, Resource::UniformBuffer { .. }) =>
            {
                memory.expose(buffers[binding as usize].clone()) as u32
            }
            // An access by a slot goes by its position, and its address is only checked.
            Content::Address(binding) => (binding + 1) << 24,
            Content::Step(binding, axis) => {
                let image = ImageDescriptor(first(of(binding).1));
                [image.data_format().bytes(), image.pitch(), image.height()][..=axis.into()]
                    .iter()
                    .fold(1u32, |step, &size| step.wrapping_mul(size))
            }
            _ => continue,
        });
    }
    Ok(Bound { stage, bindings })
}
