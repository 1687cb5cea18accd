//! Texels that the host moves as plain bits, and the shader converts.

use mersey_gcn::{DataFormat, NumberFormat, Select};
use mersey_interface::{NumberClass, ViewFormat};
use mersey_ir::{Builder, Op, Relation, Type, Value};

use super::{Target, Texel, Texels};
use crate::ops::{Lifter, alu::float, format};
use mersey_resolve::is_convertible;

/// A format that is a row of fields, none of which crosses a dword.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    data: DataFormat,
    number: NumberFormat,
}

/// One component of a [`Packing`].
struct Component {
    dword: usize,
    offset: u32,
    width: u32,
    /// A format that buffers have too, or sRGB.
    number: NumberFormat,
    /// A biased number is a signed one with this bit inverted.
    bias: u32,
}

impl Packing {
    pub fn gives_integers(self) -> bool {
        self.number.is_integer()
    }

    /// Whether bits that are all zero stand for zeros.
    pub fn keeps_zero(self) -> bool {
        self.components()
            .all(|it| it.bias == 0 && it.number != NumberFormat::SnormNoZero)
    }

    /// The type of the components that the guest sees.
    pub fn scalar(self) -> Type {
        match self.gives_integers() {
            true => Type::U32,
            false => Type::F32,
        }
    }

    fn components(self) -> impl Iterator<Item = Component> {
        use NumberFormat::*;
        let widths = self.data.component_bits().iter().enumerate();
        widths.scan(0, move |next, (at, &width)| {
            let (first, width) = (*next, u32::from(width));
            *next += width;
            let (number, is_biased) = match self.number {
                BiasedNorm => (Snorm, true),
                BiasedNormNoZero => (SnormNoZero, true),
                BiasedInt => (Sint, true),
                BiasedScaled => (Sscaled, true),
                Srgb if at == 3 => (Unorm, false),
                number => (number, false),
            };
            Some(Component {
                dword: first as usize / 32,
                offset: first % 32,
                width,
                number,
                bias: u32::from(is_biased) << (width - 1),
            })
        })
    }

    /// The stored components in some dwords.
    pub fn decode(self, b: &mut Builder, dwords: Texel) -> Texel {
        let mut stored = [Value::ZERO; 4];
        for (value, it) in stored.iter_mut().zip(self.components()) {
            let dword = b.with(Op::BitXor, dwords[it.dword], it.bias << it.offset);
            let (offset, width) = (b.uint(it.offset), b.uint(it.width));
            *value = if it.number == NumberFormat::Srgb {
                let encoded = format::decode(b, NumberFormat::Unorm, dword, offset, width);
                from_srgb(b, encoded)
            } else {
                format::decode(b, it.number, dword, offset, width)
            };
        }
        stored.map(|value| b.cast(value, self.scalar()))
    }

    /// The dwords that hold some stored components.
    pub fn encode(self, b: &mut Builder, stored: Texel) -> Texel {
        let mut dwords = [Value::ZERO; 4];
        for (value, it) in stored.into_iter().zip(self.components()) {
            let (value, number) = match it.number {
                NumberFormat::Srgb => (to_srgb(b, value), NumberFormat::Unorm),
                number => (value, number),
            };
            let (value, width) = (b.cast(value, Type::U32), b.uint(it.width));
            let bits = match (number, it.width) {
                (NumberFormat::Float | NumberFormat::Uint | NumberFormat::Sint, 32) => value,
                _ => format::encode(b, number, value, width),
            };
            let bits = b.field(bits, 0, it.width);
            let bits = b.with(Op::BitXor, bits, it.bias);
            let placed = b.with(Op::Shl, bits, it.offset);
            dwords[it.dword] = b.apply(Op::BitOr, [dwords[it.dword], placed]);
        }
        dwords
    }
}

fn power(b: &mut Builder, x: Value, exponent: f64) -> Value {
    let logarithm = b.apply(Op::Log2, [x]);
    let scaled = float::with(b, Op::FMul, logarithm, exponent);
    b.apply(Op::Exp2, [scaled])
}

pub(super) fn from_srgb(b: &mut Builder, encoded: Value) -> Value {
    let x = b.cast(encoded, Type::F32);
    let raised = float::with(b, Op::FAdd, x, 0.055);
    let base = float::with(b, Op::FDiv, raised, 1.055);
    let (dark, light) = (float::with(b, Op::FDiv, x, 12.92), power(b, base, 2.4));
    let is_dark = float::is(b, x, Relation::LE, 0.04045);
    b.select(is_dark, dark, light)
}

pub(super) fn to_srgb(b: &mut Builder, linear: Value) -> Value {
    let x = b.cast(linear, Type::F32);
    let root = power(b, x, 1.0 / 2.4);
    let scaled = float::with(b, Op::FMul, root, 1.055);
    let dark = float::with(b, Op::FMul, x, 12.92);
    let light = float::with(b, Op::FSub, scaled, 0.055);
    let is_light = float::is(b, x, Relation::GT, 0.0031308);
    b.select(is_light, light, dark)
}

/// Stored components in the order in which the shader sees them.
pub(super) fn select(b: &mut Builder, selection: [Select; 4], stored: Texel) -> Texel {
    selection.map(|select| match select.component() {
        Some(at) => stored[at],
        None => format::fixed(b, select, b.ty(stored[0])),
    })
}

impl Lifter<'_, '_> {
    /// A view of the bits of texels of this size, which nothing converts.
    pub(super) fn plain_bits(&mut self, bytes: u32) -> Option<Texels> {
        let Some(format) = ViewFormat::of_bytes(bytes) else {
            return self.untranslated("moving the bits of a compressed or subsampled texel");
        };
        Some(Texels {
            format,
            class: NumberClass::Uint,
            packing: None,
        })
    }

    /// A view of the bits of texels in this format, which the shader converts.
    pub(super) fn bits_of(&mut self, data: DataFormat, number: NumberFormat) -> Option<Texels> {
        if !is_convertible(data, number) {
            return self.untranslated(&format!("converting the format {data:?} {number:?}"));
        }
        Some(Texels {
            packing: Some(Packing { data, number }),
            ..self.plain_bits(data.bytes())?
        })
    }

    /// As [`Lifter::bits_of`], for an image's own format.
    pub(super) fn converted_bits(&mut self, target: Target) -> Option<Texels> {
        let (data, number) = self.state.image_format(target.handle.subject);
        self.bits_of(data, number)
    }
}
