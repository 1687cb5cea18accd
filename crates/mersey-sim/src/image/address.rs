//! The address registers of an image instruction.

use mersey_gcn::{Image, ImageKind, ImageModifiers as M, ImageOperation, ImageType, Type};

use super::surface::Texel;
use crate::float::Format;
use crate::wave::Wave;

/// One lane's address registers, by meaning and at 32 bits. What the instruction lacks is zero.
#[derive(Clone, Copy, Default)]
pub(super) struct Address {
    pub offsets: u32,
    pub bias: u32,
    pub reference: u32,
    /// The change of each coordinate along x, and along y.
    pub derivatives: [[u32; 3]; 2],
    pub position: [u32; 3],
    /// The layer, or the face of a cube.
    pub layer: u32,
    pub sample: u32,
    /// The level, the level of detail or its lower bound.
    pub level: u32,
}

/// How the address has a group of its values.
#[derive(Clone, Copy)]
enum Width {
    Dword,
    /// Two to a register.
    Half,
    /// The same for unsigned integers.
    Short,
}

/// Takes one lane's values from the address registers, in order.
struct Reader<'a> {
    wave: &'a Wave,
    fields: &'a Image,
    lane: usize,
    next: u8,
}

impl Reader<'_> {
    /// The next `count` values, which start a new register. The others are zero.
    fn take<const N: usize>(&mut self, count: u8, width: Width) -> [u32; N] {
        let per_register = if matches!(width, Width::Dword) { 1 } else { 2 };
        let mut values = [0; N];
        for (index, value) in (0..count).zip(&mut values) {
            let register = self.fields.address(self.next + index / per_register);
            let bits = self.wave.vgpr(register, 1, self.lane) >> (16 * (index % per_register));
            *value = match width {
                Width::Dword => bits as u32,
                Width::Half => (Format::plain(Type::F16).read(bits) as f32).to_bits(),
                Width::Short => (bits as u16).into(),
            };
        }
        self.next += count.div_ceil(per_register);
        values
    }
}

impl Address {
    /// Reads the address for an image of type `ty`. GFX10 lays it out by the instruction's own `dim`.
    pub fn read(
        wave: &Wave,
        operation: ImageOperation,
        fields: &Image,
        ty: ImageType,
        lane: usize,
    ) -> Self {
        let has = |these: M| u8::from(operation.modifiers.intersects(these));
        let (dimensions, coordinates) = match fields.dim {
            _ if operation.kind == ImageKind::ResourceInfo => (0, 0),
            Some(dim) => (dim.dimensions(), dim.coordinates()),
            None => (
                ty.dimensions(),
                ty.coordinates() - u8::from(ty.is_array() && !fields.da),
            ),
        };
        let width = match (fields.a16, operation.uses_sampler()) {
            (false, _) => Width::Dword,
            (true, true) => Width::Half,
            (true, false) => Width::Short,
        };
        let derivative_width = if has(M::G16) == 1 {
            Width::Half
        } else {
            Width::Dword
        };
        let mut reader = Reader {
            wave,
            fields,
            lane,
            next: 0,
        };
        let [offsets] = reader.take(has(M::OFFSET), Width::Dword);
        let [bias] = reader.take(has(M::BIAS), width);
        let [reference] = reader.take(has(M::COMPARE), Width::Dword);
        let derivatives = [(); 2].map(|()| {
            let mut changes = reader.take(has(M::DERIVATIVES) * dimensions, derivative_width);
            changes[ty.dimensions().into()..].fill(0);
            changes
        });
        let body: [u32; 5] = reader.take(coordinates + has(M::LOD | M::CLAMP | M::MIP), width);
        let mut given = body.into_iter().take(coordinates.into());
        let mut next = |is_needed: bool| is_needed.then(|| given.next()).flatten().unwrap_or(0);
        Self {
            offsets,
            bias,
            reference,
            derivatives,
            position: [0, 1, 2].map(|axis| next(axis < ty.dimensions())),
            layer: next(ty == ImageType::Cube || ty.is_array() && fields.da),
            sample: next(ty.is_multisampled()),
            level: body[usize::from(coordinates)],
        }
    }

    pub fn texel(self) -> Texel {
        Texel {
            position: self.position.map(i64::from),
            layer: self.layer,
            sample: self.sample,
            level: self.level,
        }
    }
}
