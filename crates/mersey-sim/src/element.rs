//! Conversion between the elements of formatted buffers and images, and register values.

use mersey_gcn::{DataFormat, NumberFormat, Rounding, Select, Type};

use crate::error::Unsupported;
use crate::float::{Format, Wide};
use crate::memory::{Bits, low_bits, sign_extend};

/// The format of an element, and the order in which a shader sees its components.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    pub data: DataFormat,
    pub number: NumberFormat,
    pub select: [Select; 4],
    /// GFX7 reads the two bits of a buffer's W as unsigned, whatever the format says.
    pub has_unsigned_w: bool,
}

impl Element {
    pub fn new(
        data: DataFormat,
        number: NumberFormat,
        select: [Select; 4],
    ) -> Result<Self, Unsupported> {
        use NumberFormat::*;
        let plain = !data.component_bits().is_empty()
            || matches!(data, DataFormat::Invalid | DataFormat::F5_9_9_9);
        match number {
            Reserved | BiasedNorm | BiasedNormNoZero | BiasedInt | BiasedScaled => {}
            _ if !plain => {}
            _ => {
                return Ok(Self {
                    data,
                    number,
                    select,
                    has_unsigned_w: false,
                });
            }
        }
        Err(Unsupported::Format(data.bits(), number.bits()))
    }

    /// Each stored component's index, place and width.
    fn fields(self) -> impl Iterator<Item = (usize, u32, u32)> {
        let widths = self.data.component_bits().iter().enumerate();
        widths.scan(0, |next, (index, &width)| {
            let shift = std::mem::replace(next, *next + u32::from(width));
            Some((index, shift, width.into()))
        })
    }

    /// Alpha is linear even in an sRGB format.
    fn number_of(self, component: usize) -> NumberFormat {
        match (self.number, component) {
            (NumberFormat::Srgb, 3) => NumberFormat::Unorm,
            (number, 3) if self.has_unsigned_w && self.data == DataFormat::F2_10_10_10 => {
                number.unsigned()
            }
            (number, _) => number,
        }
    }

    /// The number 1 as a register holds it.
    pub fn one(self) -> u32 {
        match self.number.is_integer() {
            true => 1,
            false => 1f32.to_bits(),
        }
    }

    /// The register values of an element. `None` is one that is out of range.
    pub fn load(self, bits: Option<Bits>) -> [u32; 4] {
        self.swizzle(self.stored(bits))
    }

    fn stored(self, bits: Option<Bits>) -> [u32; 4] {
        let mut stored = [0; 4];
        if let (DataFormat::F5_9_9_9, Some(bits)) = (self.data, bits) {
            let scale = 2f32.powi((bits >> 27) as i32 - 24);
            stored = [0, 9, 18, 0].map(|shift| (scale * (bits >> shift & 511) as f32).to_bits());
        } else if let Some(bits) = bits {
            for (index, shift, width) in self.fields() {
                let field = bits >> shift & low_bits(width);
                stored[index] = decode(field, width, self.number_of(index));
            }
        }
        stored
    }

    /// Puts stored components in the shader's order. Those that the format lacks repeat the others.
    pub fn swizzle(self, stored: [u32; 4]) -> [u32; 4] {
        let components = self.data.components() as usize;
        self.select.map(|select| match select.component() {
            _ if components == 0 => 0,
            Some(index) => stored[index % components],
            None if select == Select::One => self.one(),
            None => 0,
        })
    }

    /// The element for some register values. A component that none of them supplies is zero.
    pub fn store(self, values: [Option<u32>; 4]) -> Result<Bits, Unsupported> {
        if self.data == DataFormat::F5_9_9_9 {
            return Err(Unsupported::Format(self.data.bits(), self.number.bits()));
        }
        let fields = self.fields().map(|(index, shift, width)| {
            let register = (0..4).find(|&i| self.select[i].component() == Some(index));
            let value = register.and_then(|i| values[i]).unwrap_or(0);
            (encode(value, width, self.number_of(index)) & low_bits(width)) << shift
        });
        Ok(fields.sum())
    }
}

fn decode(field: Bits, width: u32, number: NumberFormat) -> u32 {
    let (unsigned, signed) = (field as f64, sign_extend(field, width) as f64);
    let largest = low_bits(width) as f64;
    let value = match number {
        NumberFormat::Sint => return signed as i32 as u32,
        NumberFormat::Unorm => unsigned / largest,
        NumberFormat::Snorm => (signed / low_bits(width - 1) as f64).max(-1.0),
        NumberFormat::SnormNoZero => (2.0 * signed + 1.0) / largest,
        NumberFormat::Uscaled => unsigned,
        NumberFormat::Sscaled => signed,
        NumberFormat::Srgb => match unsigned / largest {
            dark @ ..=0.04045 => dark / 12.92,
            light => ((light + 0.055) / 1.055).powf(2.4),
        },
        // The floats of 10 and 11 bits are halves without a sign or the last bits.
        NumberFormat::Float if width < 16 => Format::plain(Type::F16).read(field << (15 - width)),
        NumberFormat::Float if width == 16 => Format::plain(Type::F16).read(field),
        _ => return field as u32,
    };
    (value as f32).to_bits()
}

fn encode(register: u32, width: u32, number: NumberFormat) -> Bits {
    let value = f64::from(f32::from_bits(register));
    let (largest, largest_signed) = (low_bits(width) as f64, low_bits(width - 1) as f64);
    let unsigned = |x: f64| x.round_ties_even().clamp(0.0, largest) as Bits;
    let signed = |x: f64| {
        let whole = x.round_ties_even();
        whole.clamp(-largest_signed - 1.0, largest_signed) as i128 as Bits
    };
    match number {
        NumberFormat::Uint => unsigned(register.into()),
        NumberFormat::Sint => signed((register as i32).into()),
        NumberFormat::Unorm => unsigned(value * largest),
        NumberFormat::Snorm => signed(value.clamp(-1.0, 1.0) * largest_signed),
        NumberFormat::SnormNoZero => signed((value * largest - 1.0) / 2.0),
        NumberFormat::Uscaled => unsigned(value),
        NumberFormat::Sscaled => signed(value),
        NumberFormat::Srgb if value <= 0.0031308 => unsigned(12.92 * value * largest),
        NumberFormat::Srgb => unsigned((1.055 * value.powf(2.4f64.recip()) - 0.055) * largest),
        NumberFormat::Float if width < 16 && value.is_nan() => Bits::MAX,
        NumberFormat::Float if width < 16 => {
            let half = Format::plain(Type::F16).with_rounding(Rounding::TowardZero);
            half.write(Wide::from(value.max(0.0).abs())) >> (15 - width)
        }
        NumberFormat::Float if width == 16 => Format::plain(Type::F16).write(value),
        _ => register.into(),
    }
}
