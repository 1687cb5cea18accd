//! The filters and formats of this interpreter, for the simulator of another GPU. That one names a
//! place as Vulkan does: a cube takes a direction, and every gather is centred.

use mersey_gcn::{
    DataFormat, ImageDescriptor, ImageKind, ImageModifiers as M, ImageOperation, ImageType,
    NumberFormat, SamplerDescriptor, Select,
};

use super::address::Address;
use super::sample::Sampler;
use super::surface::{self, Surface, Texel};
use crate::element::Element;
use crate::error::Unsupported;
use crate::memory::Memory;
use crate::vector::real::cube_face;

/// How a sample finds its level.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    /// It is this.
    Given(f32),
    /// From the change of each coordinate along x and along y, plus a bias.
    Changes([[f32; 3]; 2], f32),
}

/// A place to sample.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each field is what its name says")]
pub struct Lookup {
    pub position: [f32; 3],
    pub layer: u32,
    pub reference: Option<f32>,
    pub offset: [i32; 3],
    pub level: Level,
}

/// A view of a linear image.
pub struct TextureUnit(Surface);

/// The four components of one element of a format, as a vertex fetch gives them.
pub fn load_element(
    memory: &Memory,
    address: u64,
    (data, number): (DataFormat, NumberFormat),
) -> Result<[u32; 4], Unsupported> {
    Ok(
        Element::new(data, number, Select::padded(data.components()))?
            .load(Some(memory.read(address, data.bytes()))),
    )
}

impl TextureUnit {
    /// The view that a T# describes.
    pub fn new(image: ImageDescriptor) -> Result<Self, Unsupported> {
        Surface::new(image).map(Self)
    }

    /// Its T#.
    pub fn image(&self) -> ImageDescriptor {
        self.0.image
    }

    /// The address of a texel, unless it is outside the view.
    pub fn address(&self, position: [u32; 3], layer: u32, level: u32) -> Option<u64> {
        self.0.address(Texel {
            position: position.map(i64::from),
            layer,
            sample: 0,
            level,
        })
    }

    /// The components of the texel at an address.
    pub fn load(&self, memory: &Memory, address: u64) -> [u32; 4] {
        self.0
            .element
            .load(Some(memory.read(address, self.0.element.data.bytes())))
    }

    /// The reverse of [`Self::load`].
    pub fn store(
        &self,
        memory: &mut Memory,
        address: u64,
        values: [u32; 4],
    ) -> Result<(), Unsupported> {
        memory.write(
            address,
            self.0.element.data.bytes(),
            self.0.element.store(values.map(Some))?,
        );
        Ok(())
    }

    fn prepare<'a>(
        &self,
        memory: &'a Memory,
        state: SamplerDescriptor,
        mut lookup: Lookup,
    ) -> Result<(Sampler<'a>, Address), Unsupported> {
        if self.0.image.image_type() == ImageType::Cube {
            project(&mut lookup);
        }
        let mut address = Address {
            offsets: (0..3)
                .map(|axis| (lookup.offset[axis] as u32 & 63) << (8 * axis))
                .sum(),
            reference: lookup.reference.map_or(0, f32::to_bits),
            position: lookup.position.map(f32::to_bits),
            layer: (lookup.layer as f32).to_bits(),
            ..Address::default()
        };
        let mut modifiers = match lookup.level {
            Level::Given(level) => {
                address.level = level.to_bits();
                M::LOD
            }
            Level::Changes(changes, bias) => {
                (address.derivatives, address.bias) =
                    (changes.map(|it| it.map(f32::to_bits)), bias.to_bits());
                M::DERIVATIVES
            }
        };
        modifiers.set(M::COMPARE, lookup.reference.is_some());
        Ok((
            Sampler::new(
                self.0.image,
                (state, 0),
                memory,
                ImageOperation {
                    kind: ImageKind::Sample,
                    modifiers,
                },
                false,
            )?,
            address,
        ))
    }

    /// Filters the texels around a place.
    pub fn sample(
        &self,
        memory: &Memory,
        state: SamplerDescriptor,
        lookup: Lookup,
    ) -> Result<[u32; 4], Unsupported> {
        self.prepare(memory, state, lookup)
            .map(|(sampler, address)| sampler.sample(&address, &[]))
    }

    /// The level of detail after and before its bounds, as floats.
    pub fn level(
        &self,
        memory: &Memory,
        state: SamplerDescriptor,
        lookup: Lookup,
    ) -> Result<[u32; 4], Unsupported> {
        self.prepare(memory, state, lookup)
            .map(|(sampler, address)| sampler.query_lod(&address, &[]))
    }

    /// One component of the four texels around a place, in the first level.
    pub fn gather(
        &self,
        memory: &Memory,
        state: SamplerDescriptor,
        lookup: Lookup,
        component: usize,
    ) -> Result<[u32; 4], Unsupported> {
        let (sampler, mut address) = self.prepare(
            memory,
            state.with_mip_filter(mersey_gcn::MipFilter::None),
            lookup,
        )?;
        if self.0.element.number.is_integer() {
            for (bits, size) in address
                .position
                .iter_mut()
                .zip(surface::size(self.0.image, 0))
                .take(2)
            {
                *bits = (f32::from_bits(*bits) - 0.5 / size as f32).to_bits();
            }
        }
        Ok(sampler.gather(&address, &[]).map(|texel| texel[component]))
    }
}

/// Turns a direction into GCN's place on a face, whose coordinates lie between 1 and 2.
fn project(lookup: &mut Lookup) {
    let [x, y, z] = lookup.position.map(f64::from);
    let hit = cube_face(x, y, z);
    let (major, face) = (hit.major.abs(), hit.face as usize);
    if let Level::Changes(changes, _) = &mut lookup.level {
        for change in changes {
            let [x, y, z] = change.map(f64::from);
            let [s, t, outward] = [
                [-z, -y, x],
                [z, -y, -x],
                [x, z, y],
                [x, -z, -y],
                [x, -y, z],
                [-x, -y, -z],
            ][face];
            let [s, t] = [(s, hit.s), (t, hit.t)]
                .map(|(change, along)| ((change - along * outward / major) / (2.0 * major)) as f32);
            *change = [s, t, 0.0];
        }
    }
    let [s, t] = [hit.s, hit.t].map(|along| (along / (2.0 * major) + 1.5) as f32);
    (lookup.position, lookup.layer) = ([s, t, 0.0], 8 * lookup.layer + face as u32);
}
