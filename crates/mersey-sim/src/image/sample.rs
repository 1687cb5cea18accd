//! Sampling: the level of detail, address modes and filters.
//!
//! Filter weights are exact here, where the hardware's have eight bits, and an anisotropic filter
//! acts as the plain one.

use mersey_gcn::{
    AddressMode, BorderColor, DepthCompare, Generation, ImageDescriptor, ImageModifiers as M,
    ImageOperation, ImageType, MipFilter, NumberFormat, Reduction, SamplerDescriptor, Select,
};

use super::address::Address;
use super::surface::{self, Surface, Texel};
use crate::error::Unsupported;
use crate::memory::{Memory, sign_extend};
use crate::vector::real::cube_face;

/// An image and a sampler, as one instruction uses them.
pub(super) struct Sampler<'a> {
    surface: Surface,
    state: SamplerDescriptor,
    /// The address of the table of border colours.
    border_table: u64,
    memory: &'a Memory,
    operation: ImageOperation,
    /// Coordinates are in the texels of the first level.
    unnormalized: bool,
}

/// The texels that a filter reads along one axis, with their weights.
type Taps = [(i64, f64); 2];

fn real(bits: u32) -> f64 {
    f32::from_bits(bits).into()
}

impl<'a> Sampler<'a> {
    pub fn new(
        image: ImageDescriptor,
        (state, border_table): (SamplerDescriptor, u64),
        memory: &'a Memory,
        operation: ImageOperation,
        is_unnormalized: bool,
    ) -> Result<Self, Unsupported> {
        if image.image_type().is_multisampled() {
            return Err(Unsupported::Multisampled);
        }
        let mut surface = Surface::new(image)?;
        if state.force_degamma() && surface.element.number == NumberFormat::Unorm {
            surface.element.number = NumberFormat::Srgb;
        }
        Ok(Self {
            surface,
            state,
            border_table,
            memory,
            operation,
            unnormalized: (is_unnormalized || state.unnormalized())
                && image.image_type() != ImageType::Cube,
        })
    }

    pub fn sample(&self, address: &Address, quad: &[Address]) -> [u32; 4] {
        let lod = self.clamp_lod(address, self.lod(address, quad));
        let filter = match lod > 0.0 {
            true => self.state.min_filter(),
            false => self.state.mag_filter(),
        };
        let across_slices = match self.state.z_filter() {
            MipFilter::None => filter.is_linear(),
            z_filter => z_filter == MipFilter::Linear,
        };
        let linear = [filter.is_linear(), filter.is_linear(), across_slices];
        let mut texels = Vec::new();
        for (level, weight) in self.levels(lod) {
            let [xs, ys, zs] = [0, 1, 2].map(|axis| match linear[axis] {
                true => self.two_taps(address, level, axis),
                false => self.one_tap(address, level, axis),
            });
            for corner in 0..8 {
                let (x, y, z) = (xs[corner & 1], ys[corner >> 1 & 1], zs[corner >> 2]);
                let weight = weight * x.1 * y.1 * z.1;
                if weight > 0.0 {
                    texels.push((self.fetch(address, level, [x.0, y.0, z.0]), weight));
                }
            }
        }
        self.reduce(&texels)
    }

    /// The four texels of a linear filter, counter-clockwise from the lower left; or four of a row, from the left.
    pub fn gather(&self, address: &Address, quad: &[Address]) -> [[u32; 4]; 4] {
        let lod = self.clamp_lod(address, self.lod(address, quad));
        let level = self.nearest_level(lod);
        let is_off_centre =
            self.surface.element.number.is_integer() && self.surface.image.1 == Generation::Gfx7;
        let [xs, ys] = [0, 1].map(|axis| match is_off_centre {
            // An integer format cannot be filtered, so the half texel is not taken off.
            true => self.one_tap(address, level, axis),
            false => self.two_taps(address, level, axis),
        });
        let [y, z] = [1, 2].map(|axis| self.one_tap(address, level, axis)[0].0);
        if self.operation.modifiers.contains(M::ROW) {
            return [-1, 0, 1, 2].map(|step| self.fetch(address, level, [xs[0].0 + step, y, z]));
        }
        [(0, 1), (1, 1), (1, 0), (0, 0)]
            .map(|(x, y)| self.fetch(address, level, [xs[x].0, ys[y].0, z]))
    }

    /// The level of detail after and before its bounds.
    pub fn query_lod(&self, address: &Address, quad: &[Address]) -> [u32; 4] {
        let lod = self.lod(address, quad);
        let last = f64::from(self.surface.image.levels() - 1);
        [self.clamp_lod(address, lod).min(last), lod, 0.0, 0.0].map(|it| (it as f32).to_bits())
    }

    fn lod(&self, address: &Address, quad: &[Address]) -> f64 {
        let modifiers = self.operation.modifiers;
        let bias = f64::from(self.state.lod_bias()) + real(address.bias);
        if modifiers.intersects(M::LOD | M::LOD_ZERO) {
            return real(address.level) + bias;
        }
        let footprint = |direction: usize| {
            let squares = (0..3).map(|axis| {
                let change = match modifiers.contains(M::DERIVATIVES) {
                    true => real(address.derivatives[direction][axis]),
                    false => {
                        real(quad[1 << direction].position[axis]) - real(quad[0].position[axis])
                    }
                };
                (change * self.scale(0, axis)).powi(2)
            });
            squares.sum::<f64>().sqrt()
        };
        footprint(0).max(footprint(1)).log2() + bias
    }

    fn clamp_lod(&self, address: &Address, lod: f64) -> f64 {
        let image = self.surface.image;
        let asked = match self.operation.modifiers.contains(M::CLAMP) {
            true => real(address.level),
            false => 0.0,
        };
        let of_image = f64::from(image.min_lod()) - f64::from(image.base_level());
        let lod = lod.max(asked).max(self.state.min_lod().into());
        lod.min(self.state.max_lod().into()).max(of_image)
    }

    fn nearest_level(&self, lod: f64) -> u32 {
        match self.state.mip_filter() {
            MipFilter::None => 0,
            _ => (lod.round() as u32).min(self.surface.image.levels() - 1),
        }
    }

    /// The levels to read, with their weights.
    fn levels(&self, lod: f64) -> [(u32, f64); 2] {
        if self.state.mip_filter() != MipFilter::Linear {
            return [(self.nearest_level(lod), 1.0), (0, 0.0)];
        }
        let lod = lod.min((self.surface.image.levels() - 1).into());
        [
            (lod as u32, 1.0 - lod.fract()),
            (lod as u32 + 1, lod.fract()),
        ]
    }

    /// The texels in one unit of a coordinate.
    fn scale(&self, level: u32, axis: usize) -> f64 {
        let size = |level| f64::from(surface::size(self.surface.image, level)[axis]);
        match self.unnormalized {
            true => size(level) / size(0),
            false => size(level),
        }
    }

    /// A coordinate in texels, or nothing for an axis that the image lacks.
    fn coordinate(&self, address: &Address, level: u32, axis: usize) -> Option<f64> {
        let ty = self.surface.image.image_type();
        // The shader's projection leaves the coordinates of a face between 1 and 2.
        let origin = f64::from(ty == ImageType::Cube);
        let offset = sign_extend((address.offsets >> (8 * axis)).into(), 6) as f64;
        let mut texels = (real(address.position[axis]) - origin) * self.scale(level, axis) + offset;
        let size = f64::from(surface::size(self.surface.image, level)[axis]);
        match self.address_mode(axis) {
            AddressMode::ClampToHalfBorder => texels = texels.clamp(0.0, size),
            AddressMode::MirrorOnceToHalfBorder => texels = texels.clamp(-size, size),
            _ => {}
        }
        let bounded = if texels.is_nan() {
            0.0
        } else {
            texels.clamp(-1e12, 1e12)
        };
        (axis < ty.dimensions().into()).then_some(bounded)
    }

    fn one_tap(&self, address: &Address, level: u32, axis: usize) -> Taps {
        let texel = self
            .coordinate(address, level, axis)
            .map_or(0, |it| it.floor() as i64);
        [(texel, 1.0), (texel + 1, 0.0)]
    }

    fn two_taps(&self, address: &Address, level: u32, axis: usize) -> Taps {
        let centred = self
            .coordinate(address, level, axis)
            .map_or(0.0, |it| it - 0.5);
        let (texel, weight) = (centred.floor() as i64, centred - centred.floor());
        [(texel, 1.0 - weight), (texel + 1, weight)]
    }

    fn address_mode(&self, axis: usize) -> AddressMode {
        let state = self.state;
        match self.surface.image.image_type() {
            ImageType::Cube => AddressMode::ClampToEdge,
            ty if axis >= ty.dimensions().into() => AddressMode::ClampToEdge,
            _ => [state.address_x(), state.address_y(), state.address_z()][axis],
        }
    }

    /// One texel or the border, after any depth comparison.
    fn fetch(&self, address: &Address, level: u32, mut position: [i64; 3]) -> [u32; 4] {
        let (image, element) = (self.surface.image, self.surface.element);
        let size = surface::size(image, level).map(i64::from);
        let mut layer = match self.state.truncate_coordinates() {
            true => real(address.layer) as u32,
            false => real(address.layer).round_ties_even() as u32,
        };
        if image.image_type() == ImageType::Cube {
            let mut face = (layer % 8).min(5);
            if !self.state.disable_cube_wrap() {
                (face, position) = across_edge(face, position, size[0]);
            }
            layer = 6 * (layer / 8).min(image.layers().div_ceil(6) - 1) + face;
        }
        let texel = Texel {
            position: [0, 1, 2].map(|i| wrap(self.address_mode(i), position[i], size[i])),
            layer: layer.min(surface::layers(image).1 - 1),
            sample: 0,
            level,
        };
        let values = match (
            self.surface.read(self.memory, texel),
            self.state.border_color(),
        ) {
            (bits @ Some(_), _) => element.load(bits),
            (None, color) => {
                let border = match color {
                    BorderColor::White => [element.one(); 4],
                    BorderColor::OpaqueBlack => [0, 0, 0, element.one()],
                    BorderColor::TransparentBlack => [0; 4],
                    BorderColor::Table => [0, 4, 8, 12].map(|byte| {
                        let entry = self.border_table + 16 * u64::from(self.state.border_index());
                        self.memory.read(entry + byte, 4) as u32
                    }),
                };
                let constant = |select| {
                    if select == Select::One {
                        element.one()
                    } else {
                        0
                    }
                };
                image
                    .selection()
                    .map(|it| it.component().map_or(constant(it), |at| border[at]))
            }
        };
        if !self.operation.modifiers.contains(M::COMPARE) {
            return values;
        }
        let (reference, depth) = (real(address.reference), real(values[0]));
        let passes = match self.state.depth_compare() {
            DepthCompare::Never => false,
            DepthCompare::Less => reference < depth,
            DepthCompare::Equal => reference == depth,
            DepthCompare::LessEqual => reference <= depth,
            DepthCompare::Greater => reference > depth,
            DepthCompare::NotEqual => reference != depth,
            DepthCompare::GreaterEqual => reference >= depth,
            DepthCompare::Always => true,
        };
        [f32::from(passes).to_bits(); 4]
    }

    /// Combines weighted texels. One texel alone keeps its bits, and integers are not blended.
    fn reduce(&self, texels: &[([u32; 4], f64)]) -> [u32; 4] {
        if texels.len() == 1 || self.surface.element.number.is_integer() {
            let heaviest = texels.iter().max_by(|a, b| a.1.total_cmp(&b.1));
            return heaviest.map_or([0; 4], |texel| texel.0);
        }
        [0, 1, 2, 3].map(|component| {
            let values = texels
                .iter()
                .map(|(texel, weight)| (real(texel[component]), weight));
            let value = match self.state.reduction() {
                Reduction::Min => values.fold(f64::INFINITY, |least, it| least.min(it.0)),
                Reduction::Max => values.fold(f64::NEG_INFINITY, |most, it| most.max(it.0)),
                _ => values.map(|(value, weight)| value * weight).sum(),
            };
            (value as f32).to_bits()
        })
    }
}

/// The texel that stands for `texel`. One that is still outside the image is the border.
fn wrap(mode: AddressMode, texel: i64, size: i64) -> i64 {
    let mirrored = if texel < 0 { -1 - texel } else { texel };
    match mode {
        AddressMode::Repeat => texel.rem_euclid(size),
        AddressMode::Mirror if mirrored / size % 2 == 0 => mirrored % size,
        AddressMode::Mirror => size - 1 - mirrored % size,
        AddressMode::ClampToEdge => texel.clamp(0, size - 1),
        AddressMode::MirrorOnceToEdge => mirrored.min(size - 1),
        AddressMode::ClampToBorder | AddressMode::ClampToHalfBorder => texel,
        AddressMode::MirrorOnceToBorder | AddressMode::MirrorOnceToHalfBorder => mirrored,
    }
}

/// The face and texel that lie in the direction of a texel, which may be past its face's edge.
fn across_edge(face: u32, [x, y, _]: [i64; 3], size: i64) -> (u32, [i64; 3]) {
    let size = size as f64;
    let [s, t] = [x, y].map(|texel| (2.0 * texel as f64 + 1.0) / size - 1.0);
    let [x, y, z] = match face {
        0 => [1.0, -t, -s],
        1 => [-1.0, -t, s],
        2 => [s, 1.0, t],
        3 => [s, -1.0, -t],
        4 => [s, -t, 1.0],
        _ => [-s, -t, -1.0],
    };
    let hit = cube_face(x, y, z);
    let texel = |along: f64| ((along / hit.major.abs() + 1.0) / 2.0 * size).floor() as i64;
    (hit.face as u32, [texel(hit.s), texel(hit.t), 0])
}
