//! Fills the slots and the constants of a stage.

use std::ops::Range;

use mersey::adreno::Content;
use mersey::{ImageView, Misses, Resource, SamplerControl, ViewFormat};
use mersey_gcn::{
    DataFormat, Filter, Guest, ImageType, MipFilter, NumberFormat, Reduction, SamplerDescriptor,
    Select,
};
use mersey_job::{Job, Work};
use mersey_sim::TextureUnit;

use super::heap::Filling;
use super::memory::Memory;
use super::{Bound, Result, Settings, Stage, unsupported};
use crate::gpu::{Bindings, Slot};

const GDS_DWORDS: usize = 16 << 10;

fn first<const N: usize>(words: &[u32]) -> [u32; N] {
    words.first_chunk().copied().unwrap_or([0; N])
}

fn buffer(
    resource: Resource,
    words: &[u32],
    (job, filling): (&Job, &Filling),
    memory: &mut Memory,
) -> Result<Range<u64>> {
    let guest = Guest::of_console(job.guest).buffer(first(words));
    let (start, end) = (
        guest.base() & !3,
        (guest.base() + guest.bytes()).next_multiple_of(4),
    );
    match resource {
        Resource::Buffer { .. } if guest.bytes() == 0 => memory.add(&[], 0),
        Resource::Buffer {
            open_ended: true, ..
        } if guest.is_open_ended() => Ok(start..start + (1 << 34)),
        Resource::Buffer { .. } => Ok(start..end),
        Resource::UniformBuffer { bytes, .. } => memory.add(
            &memory.words(start..start + guest.bytes().next_multiple_of(4).min(bytes.into())),
            bytes.into(),
        ),
        Resource::HeapTable => memory.share(resource, |_| filling.heap.words().to_vec()),
        Resource::Misses => memory.share(resource, |_| Misses::blank(filling.records)),
        Resource::PageTable => memory.share(resource, |memory| memory.page_table(job)),
        Resource::Tickets => memory.share(resource, |_| vec![0; 16]),
        Resource::Gds => memory.share(resource, |_| vec![0; GDS_DWORDS]),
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
    let mut image = Guest::of_console(job.guest).image(first(words));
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
        image = image.with_format(bits, NumberFormat::Uint);
    } else if format == ViewFormat::Srgb {
        image = image.with_format(image.data_format(), NumberFormat::Srgb);
    }
    if bits.is_some() || level.is_some() {
        image = image.with_dst_sel(Select::padded(image.data_format().components()));
    }
    let level = level.map_or(0, u32::from).min(image.levels() - 1);
    Ok(Some(TextureUnit::new(
        image
            .with_base_level(image.base_level() + level)
            .with_min_lod_steps(0),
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

/// The bytes from one texel of an image to the next along an axis.
fn step(guest: mersey::Console, words: &[u32], axis: u8) -> u32 {
    let image = Guest::of_console(guest).image(first(words));
    let sizes = [image.data_format().bytes(), image.pitch(), image.height()];
    sizes[..=axis.into()]
        .iter()
        .fold(1, |step, &size| step.wrapping_mul(size))
}

pub(super) fn bind<'a>(
    stage: &'a Stage,
    (job, filling): (&Job, &Filling),
    memory: &mut Memory,
    settings: &Settings,
) -> Result<Bound<'a>> {
    let (program, all) = (stage.program(), &stage.reflection().bindings);
    // What an element of a binding is, and its descriptor.
    let element = |binding: u32, index: usize| match all[binding as usize].resource {
        Resource::HeapArray { array, .. } => {
            let found = filling.arrays.get(&array).and_then(|it| it.get(index));
            found.map_or((array.element(), &[][..]), |(resource, words)| {
                (*resource, &words[..])
            })
        }
        resource => (resource, &stage.descriptors[binding as usize][..]),
    };
    let of = |binding| element(binding, 0);
    let image = |(resource, words), kind: fn(Box<TextureUnit>) -> Slot| {
        Ok(view(resource, words, job)?.map_or(Slot::Null, |it| kind(Box::new(it))))
    };
    let in_slot = |slots: &[u32], at: usize| {
        element(
            slots[at],
            slots[..at].iter().filter(|&&it| it == slots[at]).count(),
        )
    };
    let (mut bindless, mut starts) = (Vec::new(), vec![0; all.len()]);
    for &binding in &program.bindless {
        starts[binding as usize] = bindless.len() as u32;
        let count = match all[binding as usize].resource {
            Resource::HeapArray { array, .. } => filling.arrays.get(&array).map_or(0, Vec::len),
            _ => 1,
        };
        for it @ (resource, words) in (0..count).map(|index| element(binding, index)) {
            bindless.push(match resource {
                Resource::Sampler { .. } => Slot::Sampler(sampler(resource, words)),
                _ => image(it, Slot::Image)?,
            });
        }
    }
    let mut buffers = vec![0..0; all.len()];
    for (range, (binding, words)) in buffers.iter_mut().zip(all.iter().zip(&stage.descriptors)) {
        if !matches!(
            binding.resource.element(),
            Resource::SampledImage { .. }
                | Resource::StorageImage { .. }
                | Resource::Sampler { .. }
        ) {
            *range = buffer(binding.resource, words, (job, filling), memory)?;
        }
    }
    let buffer = |&binding: &u32| Slot::Buffer(buffers[binding as usize].clone());
    let textures = (0..program.textures.len() as u32).map(|slot| {
        image(
            in_slot(&program.textures, slot as usize),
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
        .map(|&slot| image(of(program.textures[slot as usize]), Slot::Image));
    let mut bindings = Bindings {
        constants: vec![None; 4 * program.constant_length as usize],
        storage: program
            .buffers
            .iter()
            .map(buffer)
            .map(Ok)
            .chain(
                (0..program.images.len())
                    .map(|at| image(in_slot(&program.images, at), Slot::Image)),
            )
            .collect::<Result<_>>()?,
        uniforms: program.uniform_buffers.iter().map(buffer).collect(),
        textures: textures.chain(linear).collect::<Result<_>>()?,
        samplers: program
            .samplers
            .iter()
            .map(|&it| sampler(of(it).0, of(it).1))
            .collect(),
        bindless,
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
            Content::Address(binding) | Content::ElementAddress(binding, _) => (binding + 1) << 24,
            Content::Step(binding, axis) => step(job.guest, of(binding).1, axis),
            Content::ElementStep(binding, index, axis) => {
                step(job.guest, element(binding, index.into()).1, axis)
            }
            Content::Descriptor(binding) => starts[binding as usize],
            Content::DryRun => 0,
            _ => continue,
        });
    }
    Ok(Bound {
        stage,
        bindings,
        guest: job.guest,
    })
}
