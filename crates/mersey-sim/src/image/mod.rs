//! Image instructions: their address registers, `dmask`, and everything that needs no sampler.

mod sample;
mod surface;
pub(crate) mod unit;

use mersey_gcn::{
    DataFormat, Image, ImageDescriptor, ImageKind, ImageModifiers as M, ImageOperation, ImageType,
    SamplerDescriptor,
};

use self::sample::Sampler;
use self::surface::{Surface, Texel};
use crate::atomic;
use crate::error::Unsupported;
use crate::memory::{Bits, Memory, sign_extend};
use crate::wave::{LANES, Wave, join};

/// One lane's address registers, by meaning. What the instruction lacks is zero.
#[derive(Clone, Copy, Default)]
struct Address {
    offsets: u32,
    bias: u32,
    reference: u32,
    /// The change of each coordinate along x, and along y.
    derivatives: [[u32; 3]; 2],
    position: [u32; 3],
    /// The layer, or the face of a cube.
    layer: u32,
    /// The level, the level of detail or its lower bound.
    level: u32,
}

impl Address {
    fn read(wave: &Wave, modifiers: M, fields: &Image, ty: ImageType, lane: usize) -> Self {
        let mut register = fields.vaddr;
        let mut next = |present: bool| {
            let value = wave.vgprs[register.index()][lane];
            register = register.plus(present.into());
            if present { value } else { 0 }
        };
        let axes = [0, 1, 2].map(|axis| axis < ty.dimensions());
        let derived = modifiers.contains(M::DERIVATIVES);
        Self {
            offsets: next(modifiers.contains(M::OFFSET)),
            bias: next(modifiers.contains(M::BIAS)),
            reference: next(modifiers.contains(M::COMPARE)),
            derivatives: [(); 2].map(|()| axes.map(|present| next(present && derived))),
            position: axes.map(&mut next),
            layer: next(ty == ImageType::Cube || (ty.is_array() && fields.da)),
            level: next(modifiers.intersects(M::LOD | M::CLAMP | M::MIP)),
        }
    }

    fn texel(self) -> Texel {
        Texel {
            position: self.position.map(i64::from),
            layer: self.layer,
            level: self.level,
        }
    }
}

pub(crate) fn run(
    wave: &mut Wave,
    (memory, border_table): (&mut Memory, u64),
    operation: ImageOperation,
    fields: &Image,
) -> Result<(), Unsupported> {
    let ImageOperation { kind, modifiers } = operation;
    let image = ImageDescriptor(
        wave.descriptor(fields.resource, fields.resource_dwords()),
        Default::default(),
    );
    let ty = image.image_type();
    let is_null = ty == ImageType::Invalid || image.data_format() == DataFormat::Invalid;
    // Sampling reads the addresses of other lanes, which the results may overwrite.
    let addresses: [Address; LANES] =
        std::array::from_fn(|lane| Address::read(wave, modifiers, fields, ty, lane));
    let count = fields.components(ImageOperation { kind, modifiers });
    let moved = || (0..4).filter(|&i| fields.dmask.max(1) >> i & 1 != 0);
    let pick = |values: [u32; 4]| {
        moved()
            .rev()
            .fold(0, |all, i| all << 32 | Bits::from(values[i]))
    };
    for lane in wave.active_lanes() {
        let data = wave.vgpr(fields.vdata, count, lane);
        let texel = addresses[lane].texel();
        let result = match kind {
            ImageKind::Ray => unreachable!("GFX7 has no rays"),
            _ if is_null => 0,
            ImageKind::ResourceInfo => pick(resource_info(
                image,
                fields,
                wave.vgprs[fields.vaddr.index()][lane],
            )),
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
                        let component = moved().next().unwrap_or(0);
                        join(4, |i| texels[usize::from(i)][component])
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
                wave.set_vgpr(fields.vdata, count, lane, result);
                let status = u8::from(fields.tfe || fields.lwe);
                wave.set_vgpr(fields.vdata.plus(count), status, lane, 0);
            }
        }
    }
    Ok(())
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
