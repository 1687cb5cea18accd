//! Image instructions: `dmask`, `d16`, and everything that needs no sampler.

mod address;
mod sample;
mod surface;
pub(crate) mod unit;

use mersey_gcn::{
    DataFormat, Half, Image, ImageDescriptor, ImageKind, ImageModifiers as M, ImageOperation,
    ImageType, NumberFormat, SamplerDescriptor,
};

use self::address::Address;
use self::sample::Sampler;
use self::surface::{Surface, Texel};
use crate::atomic;
use crate::d16::D16;
use crate::error::Unsupported;
use crate::memory::{Bits, Memory, sign_extend};
use crate::wave::{MAX_LANES, Wave, join};

pub(crate) fn run(
    wave: &mut Wave,
    (memory, border_table): (&mut Memory, u64),
    operation: ImageOperation,
    fields: &Image,
) -> Result<(), Unsupported> {
    let ImageOperation { kind, modifiers } = operation;
    if kind == ImageKind::Ray {
        crate::ray::run(wave, memory, operation, fields);
        return Ok(());
    }
    let image = ImageDescriptor(
        wave.descriptor(fields.resource, fields.resource_dwords()),
        wave.isa.generation(),
    );
    let ty = image.image_type();
    let is_null = ty == ImageType::Invalid || image.data_format() == DataFormat::Invalid;
    // Sampling reads the addresses of other lanes, which the results may overwrite.
    let addresses: [Address; MAX_LANES] =
        std::array::from_fn(|lane| Address::read(wave, operation, fields, ty, lane));
    let (count, dwords) = (fields.components(operation), fields.data_dwords(operation));
    let d16 = fields.d16.then(|| D16 {
        half: Half::Low,
        components: count,
        number: number_format(image, operation),
    });
    let moved = || (0..4).filter(|&i| fields.dmask.max(1) >> i & 1 != 0);
    let first_moved = moved().next().unwrap_or(0);
    let pick = |values: [u32; 4]| {
        moved()
            .rev()
            .fold(0, |all, i| all << 32 | Bits::from(values[i]))
    };
    for lane in wave.active_lanes() {
        let registers = wave.vgpr(fields.vdata, dwords, lane);
        let data = d16.map_or(registers, |it| it.widen(registers));
        let texel = addresses[lane].texel();
        let result = match kind {
            ImageKind::Ray => unreachable!("a ray has no image"),
            _ if is_null => 0,
            ImageKind::ResourceInfo => pick(resource_info(image, fields, texel.level)),
            ImageKind::Load if modifiers.contains(M::SAMPLES) => {
                let surface = Surface::new(image)?;
                join(4, |i| {
                    let sample = if ty.is_multisampled() {
                        texel.sample & !3 | u32::from(i)
                    } else {
                        0
                    };
                    load(&surface, memory, modifiers, Texel { sample, ..texel })[first_moved]
                })
            }
            ImageKind::Load => pick(load(&Surface::new(image)?, memory, modifiers, texel)),
            ImageKind::Store => {
                let mut values = [None; 4];
                for (register, component) in moved().enumerate() {
                    values[component] = Some((data >> (32 * register)) as u32);
                }
                store(&Surface::new(image)?, memory, modifiers, texel, values)?;
                0
            }
            ImageKind::Atomic(op) => Surface::new(image)?.address(texel).map_or(0, |address| {
                let bytes = 4 * u32::from((count / op.operands()).clamp(1, 2));
                let old = memory.read(address, bytes);
                let new = atomic::apply(op, bytes, old, atomic::operands(op, bytes, data));
                memory.write(address, bytes, new);
                old
            }),
            ImageKind::Sample | ImageKind::Gather | ImageKind::Lod => {
                let state = SamplerDescriptor(wave.descriptor(fields.sampler, 4));
                let sampler = Sampler::new(
                    image,
                    (state, border_table),
                    memory,
                    operation,
                    fields.unorm,
                )?;
                let (address, quad) = (&addresses[lane], &addresses[lane & !3..][..4]);
                match kind {
                    ImageKind::Sample => pick(sampler.sample(address, quad)),
                    ImageKind::Lod => pick(sampler.query_lod(address, quad)),
                    _ => {
                        let texels = sampler.gather(address, quad);

                        join(4, |i| texels[usize::from(i)][first_moved])
                    }
                }
            }
        };
        match kind {
            ImageKind::Store => {}
            ImageKind::Atomic(op) => {
                let returned = if fields.glc { count / op.operands() } else { 0 };
                wave.set_vgpr(fields.vdata, returned, lane, result);
            }
            _ => {
                let result = d16.map_or(result, |it| it.narrow(result, registers));
                wave.set_vgpr(fields.vdata, dwords, lane, result);
                let status = u8::from(fields.tfe || fields.lwe);
                wave.set_vgpr(fields.vdata.plus(dwords), status, lane, 0);
            }
        }
    }
    Ok(())
}

/// What an instruction's data stand for.
fn number_format(image: ImageDescriptor, operation: ImageOperation) -> NumberFormat {
    match operation.kind {
        ImageKind::ResourceInfo => NumberFormat::Uint,
        ImageKind::Lod => NumberFormat::Float,
        _ if operation.modifiers.contains(M::PACKED) => NumberFormat::Uint,
        _ if operation.modifiers.contains(M::COMPARE) => NumberFormat::Float,
        _ => image.number_format(),
    }
}

/// The size of a level, with any layers in place of the next axis, and the number of levels.
fn resource_info(image: ImageDescriptor, fields: &Image, level: u32) -> [u32; 4] {
    let ty = image.image_type();
    let mut size = surface::size(image, level);
    if (ty.is_array() && fields.da) || ty == ImageType::Cube {
        size[usize::from(ty.dimensions())] = image.layers();
    }
    let [width, height, depth] = if level < image.levels() { size } else { [0; 3] };
    [width, height, depth, image.levels()]
}

fn load(surface: &Surface, memory: &Memory, modifiers: M, texel: Texel) -> [u32; 4] {
    let bits = surface.read(memory, texel);
    if !modifiers.contains(M::PACKED) {
        return surface.element.load(bits);
    }
    let mut bits = bits.unwrap_or(0);
    let width = 8 * surface.element.data.bytes();
    if modifiers.contains(M::SIGNED) && width < 32 {
        bits = (sign_extend(bits, width) as u32).into();
    }
    [0, 32, 64, 96].map(|shift| (bits >> shift) as u32)
}

fn store(
    surface: &Surface,
    memory: &mut Memory,
    modifiers: M,
    texel: Texel,
    values: [Option<u32>; 4],
) -> Result<(), Unsupported> {
    let bits = match modifiers.contains(M::PACKED) {
        true => join(4, |i| values[usize::from(i)].unwrap_or(0)),
        false => surface.element.store(values)?,
    };
    if let Some(address) = surface.address(texel) {
        memory.write(address, surface.element.data.bytes(), bits);
    }
    Ok(())
}
