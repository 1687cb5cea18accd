//! The formats of buffers, and of the images that are looked up, converted in the shader.
//!
//! The code is written for a format that is only known at run time. Nearly always the last word of
//! the V# is a constant, and then the builder folds all but one conversion away.

use mersey_gcn::{
    BufferDescriptor, BufferFields, DataFormat, Generation, Guest, NumberFormat, Select,
    UnifiedFormat, Vgpr,
};
use mersey_ir::{Builder, Caching, Op, Relation, Size, Type, Value};
use smallvec::SmallVec;

use super::Lifter;
use super::alu::convert::{bounded, normalise, round_to_small_float};
use super::alu::float;
use super::d16::{self, Numbers};
use super::memory::Place;

const FIELDS: BufferFields = BufferDescriptor::FIELDS;

/// The data formats that a buffer can have.
const DATA_FORMATS: std::ops::RangeInclusive<u32> = 1..=14;

/// The format of some elements.
pub(super) struct Format {
    /// The last word of the V#.
    word: Value,
    known: Option<BufferDescriptor>,
    /// False if the V# is null, where `word` does not show that.
    is_bound: Value,
    /// The bits of each component, or 0 for one that the format lacks.
    widths: [Value; 4],
    bytes: Value,
    /// GFX7 reads the two bits of a buffer's W as unsigned, in any number format.
    has_unsigned_w: bool,
}

/// The value of a component that is selected to be zero or one.
pub(super) fn fixed(b: &mut Builder, select: Select, ty: Type) -> Value {
    let one = if ty == Type::F32 { 1f32.to_bits() } else { 1 };
    b.constant(ty, if select == Select::One { one } else { 0 })
}

/// The one of `values` whose number is `index`.
pub(super) fn pick(b: &mut Builder, index: Value, values: &[Value]) -> Value {
    if let Some(index) = b.as_constant(index) {
        return values.get(index as usize).copied().unwrap_or(Value::ZERO);
    }
    values
        .iter()
        .zip(0..)
        .fold(Value::ZERO, |other, (&value, at)| {
            let is_this = b.is(index, Relation::EQ, at);
            b.select(is_this, value, other)
        })
}

/// The largest unsigned number of `width` bits, and the largest signed one.
fn largest(b: &mut Builder, width: Value) -> [Value; 2] {
    let all = b.uint(u32::MAX);
    let unsigned = b.apply(Op::UField, [all, Value::ZERO, width]);
    [unsigned, b.with(Op::Shr, unsigned, 1)]
}

/// The two terms of one over the number with so many ones: its first bit, and the rest.
fn reciprocal_of_ones(bits: u32) -> [f32; 2] {
    let first = 0.5f64.powi(bits as i32);
    [first, first * first / (1.0 - first)].map(|it| it as f32)
}

/// A whole float over `2^bits - 1`, correctly rounded, as a host's division need not be. The first
/// product is exact, so it does not matter whether the host fuses.
pub(crate) fn over_ones(b: &mut Builder, whole: Value, bits: Value) -> Value {
    let known = b.as_constant(bits).map(|it| [it]);
    // What fields have, with and without a sign.
    let widths = known.as_ref().map_or(
        &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 15, 16, 23, 24, 31, 32][..],
        |it| it,
    );
    let [first, rest] = [0, 1].map(|term| {
        let zero = b.float(0.0);
        widths
            .iter()
            .filter(|&&it| it != 0)
            .fold(zero, |other, &width| {
                let is_this = b.is(bits, Relation::EQ, width);
                let factor = b.float(reciprocal_of_ones(width)[term]);
                b.select(is_this, factor, other)
            })
    });
    let small = b.apply(Op::FMul, [whole, rest]);
    b.apply(Op::Fma, [whole, first, small])
}

/// How far a float of 10 or 11 bits, which has no sign, lies below the bits of a half.
fn small_float_shift(b: &mut Builder, width: Value) -> Value {
    let (fifteen, width) = (b.uint(15), b.with(Op::UMin, width, 15));
    b.apply(Op::Sub, [fifteen, width])
}

/// The register value of a field, for a number format that buffers have.
pub(super) fn decode(
    b: &mut Builder,
    number: NumberFormat,
    dword: Value,
    offset: Value,
    width: Value,
) -> Value {
    use NumberFormat::*;
    let op = if number.is_signed() {
        Op::SField
    } else {
        Op::UField
    };
    let bits = b.apply(op, [dword, offset, width]);
    let to_float = |b: &mut Builder, op, value| b.op(op, Type::F32, [value]);
    let whole = |b: &mut Builder| {
        let op = if number.is_signed() {
            Op::SToF
        } else {
            Op::UToF
        };
        to_float(b, op, bits)
    };
    let result = match number {
        Uint | Sint => return bits,
        Uscaled | Sscaled => whole(b),
        Unorm | Snorm | SnormNoZero => {
            let (mut whole, bits) = (whole(b), b.with(Op::Sub, width, (number == Snorm).into()));
            if number == SnormNoZero {
                let doubled = float::with(b, Op::FMul, whole, 2.0);
                whole = float::with(b, Op::FAdd, doubled, 1.0);
            }
            let ratio = over_ones(b, whole, bits);
            if number == Snorm {
                float::with(b, Op::FMax, ratio, -1.0)
            } else {
                ratio
            }
        }
        _ => {
            let (shift, is_single) = (small_float_shift(b, width), b.is(width, Relation::EQ, 32));
            let half = b.apply(Op::Shl, [bits, shift]);
            let halves = b.op(Op::UnpackHalves, Type::F32x2, [half]);
            let small = b.extract(halves, 0);
            let small = b.cast(small, Type::U32);
            b.select(is_single, bits, small)
        }
    };
    b.cast(result, Type::U32)
}

/// The bits of a component, with anything above its width.
pub(super) fn encode(b: &mut Builder, number: NumberFormat, bits: Value, width: Value) -> Value {
    use NumberFormat::*;
    let x = b.cast(bits, Type::F32);
    let [unsigned, signed] = largest(b, width);
    let lowest = b.apply(Op::BitNot, [signed]);
    let whole = match number {
        Uint | Sint => bits,
        Unorm | Snorm => {
            let (low, steps) = if number == Unorm {
                (0.0, unsigned)
            } else {
                (-1.0, signed)
            };
            let steps = b.op(Op::UToF, Type::F32, [steps]);
            let whole = normalise(b, x, low, steps);
            saturated(b, number, whole)
        }
        SnormNoZero => {
            let unit = bounded(b, x, -1.0, 1.0);
            let steps = b.op(Op::UToF, Type::F32, [unsigned]);
            let odd = b.apply(Op::FMul, [unit, steps]);
            let even = float::with(b, Op::FSub, odd, 1.0);
            let half = float::with(b, Op::FMul, even, 0.5);
            let whole = b.apply(Op::RoundEven, [half]);
            saturated(b, number, whole)
        }
        Uscaled | Sscaled => saturated(b, number, x),
        _ => {
            let (shift, is_single) = (small_float_shift(b, width), b.is(width, Relation::EQ, 32));
            let (ten, zero) = (b.uint(10), b.float(0.0));
            let has_sign = b.is(width, Relation::EQ, 16);
            let is_negative = float::is(b, x, Relation::LT, 0.0);
            let size = b.apply(Op::FAbs, [x]);
            let unsigned = b.select(is_negative, zero, size);
            let x = b.select(has_sign, x, unsigned);
            let fraction = b.apply(Op::Sub, [ten, shift]);
            let rounded = round_to_small_float(b, x, fraction);
            let half = b.op(Op::PackHalves, Type::U32, [rounded, zero]);
            let small = b.apply(Op::Shr, [half, shift]);
            return b.select(is_single, bits, small);
        }
    };
    if !number.is_signed() {
        return b.apply(Op::UMin, [whole, unsigned]);
    }
    let raised = b.apply(Op::SMax, [whole, lowest]);
    b.apply(Op::SMin, [raised, signed])
}

/// A float as the nearest 32-bit integer toward zero that is also a float.
fn saturated(b: &mut Builder, number: NumberFormat, x: Value) -> Value {
    let (op, low, high) = match number.is_signed() {
        true => (Op::FToS, i32::MIN as f32, i32::MAX as f32),
        false => (Op::FToU, 0.0, u32::MAX as f32),
    };
    let fitted = bounded(b, x, low.into(), high.next_down().into());
    b.op(op, Type::U32, [fitted])
}

/// The last word of a V# of GFX10, with its format as GFX7 has it.
fn split_format(b: &mut Builder, word: Value) -> Value {
    let code = b.field(
        word,
        BufferDescriptor::FORMAT.low,
        BufferDescriptor::FORMAT.width(),
    );
    let runs = UnifiedFormat::OF_BUFFERS.iter().map(|run| {
        // In each run the number formats count up, but for the float at its end.
        let data = run.data.bits() << FIELDS.gfx7_number_format.width();
        (
            run.first,
            run.first + run.numbers.len() as u32,
            data | run.numbers[0].bits(),
        )
    });
    let counted = runs.fold(Value::ZERO, |rest, (first, end, pair)| {
        let within = b.with(Op::Sub, code, first);
        let (is_this, own) = (
            b.is(within, Relation::LT, end - first),
            b.with(Op::Add, within, pair),
        );
        b.select(is_this, own, rest)
    });
    let number = b.field(counted, 0, FIELDS.gfx7_number_format.width());
    let is_float = b.is(number, Relation::EQ, NumberFormat::SnormNoZero.bits());
    let step = b.bit(is_float);
    let pair = b.apply(Op::Add, [counted, step]);
    let parts = [
        b.with(Op::Shl, pair, FIELDS.gfx7_number_format.low),
        b.with(Op::BitAnd, word, FIELDS.dst_sel_code.mask()),
    ];
    b.apply(Op::BitOr, parts)
}

impl Format {
    /// That of a V# with this last word.
    pub fn of_buffer(
        b: &mut Builder,
        generation: Generation,
        word: Value,
        is_bound: Value,
    ) -> Self {
        match generation {
            Generation::Gfx7 => Self::new(b, word, is_bound),
            Generation::Gfx10 => {
                let word = split_format(b, word);
                Self {
                    has_unsigned_w: false,
                    ..Self::new(b, word, is_bound)
                }
            }
        }
    }

    /// Whether its numbers are integers, and whether they have a sign.
    pub fn numbers(&self, b: &mut Builder) -> Numbers {
        let [are_integers, are_signed] =
            [NumberFormat::is_integer, NumberFormat::is_signed].map(|test| {
                let flag = self.by_number(b, |b, number| b.uint(test(number).into()));
                b.is(flag, Relation::NE, 0)
            });
        Numbers {
            are_integers,
            are_signed,
        }
    }

    pub fn new(b: &mut Builder, word: Value, is_bound: Value) -> Self {
        let known = b
            .as_constant(word)
            .map(|word| Guest::PS4.buffer([0, 0, 0, word]));
        let widths_of = |format: DataFormat| {
            let mut widths = [0; 4];
            widths[..format.component_bits().len()].copy_from_slice(format.component_bits());
            widths
        };
        if let Some(descriptor) = known {
            let format = descriptor.data_format();
            let widths = widths_of(format).map(|width| b.uint(width.into()));
            return Self {
                word,
                known,
                is_bound,
                widths,
                bytes: b.uint(format.bytes()),
                has_unsigned_w: true,
            };
        }
        let formats = std::iter::once(0)
            .chain(DATA_FORMATS)
            .map(DataFormat::from_bits);
        let table: Vec<_> = formats
            .map(|format| b.uint(u32::from_le_bytes(widths_of(format))))
            .collect();
        let code = b.field(
            word,
            FIELDS.gfx7_data_format.low,
            FIELDS.gfx7_data_format.width(),
        );
        let packed = pick(b, code, &table);
        let widths = [0, 8, 16, 24].map(|offset| b.field(packed, offset, 8));
        let bits = widths
            .into_iter()
            .fold(Value::ZERO, |sum, width| b.apply(Op::Add, [sum, width]));
        Self {
            word,
            known,
            is_bound,
            widths,
            bytes: b.with(Op::Shr, bits, 3),
            has_unsigned_w: true,
        }
    }

    /// The format of texels. Only the selection and the number format count in `word`.
    pub fn of_texels(word: Value, widths: [Value; 4], bytes: Value) -> Self {
        Self {
            word,
            known: None,
            is_bound: Value::TRUE,
            widths,
            bytes,
            has_unsigned_w: false,
        }
    }

    /// The most dwords that an element touches.
    pub fn size(&self) -> Size {
        Size::in_memory(
            self.known
                .map_or(16, |known| known.data_format().bytes().max(1) as u8),
        )
    }

    /// Whether an element is known to fill whole dwords.
    pub fn is_whole(&self) -> bool {
        self.known
            .is_some_and(|known| known.data_format().bytes() >= 4)
    }

    /// Applies `convert` for the number format.
    fn by_number(
        &self,
        b: &mut Builder,
        convert: impl Fn(&mut Builder, NumberFormat) -> Value,
    ) -> Value {
        if let Some(known) = self.known {
            return convert(b, known.number_format());
        }
        let results =
            [0, 1, 2, 3, 4, 5, 6, 7].map(|code| convert(b, NumberFormat::from_bits(code)));
        let code = b.field(
            self.word,
            FIELDS.gfx7_number_format.low,
            FIELDS.gfx7_number_format.width(),
        );
        pick(b, code, &results)
    }

    /// Whether the components are whole dwords that need no conversion.
    fn is_raw(&self) -> bool {
        use NumberFormat::{Float, Sint, Uint};
        self.known.is_some_and(|known| {
            known.data_format().component_bits().first() == Some(&32)
                && matches!(known.number_format(), Uint | Sint | Float)
        })
    }

    /// The bit at which each component starts, for an element that starts at bit `first`.
    fn offsets(&self, b: &mut Builder, first: Value) -> [Value; 4] {
        let mut next = first;
        self.widths.map(|width| {
            let end = b.apply(Op::Add, [next, width]);
            std::mem::replace(&mut next, end)
        })
    }

    pub fn selector(&self, b: &mut Builder, at: u8) -> Value {
        b.field(self.word, 3 * u32::from(at), 3)
    }

    /// The components of an element that starts at bit `first` of some dwords.
    pub fn decode(
        &self,
        b: &mut Builder,
        dwords: [Value; 4],
        first: Value,
        in_range: Value,
    ) -> [Value; 4] {
        let offsets = self.offsets(b, first);
        std::array::from_fn(|at| {
            let index = b.with(Op::Shr, offsets[at], 5);
            let bit = b.with(Op::BitAnd, offsets[at], 31);
            let (dword, width) = (pick(b, index, &dwords), self.widths[at]);
            let value = self.by_number(b, |b, number| {
                let own = decode(b, number, dword, bit, width);
                if at != 3 || !self.has_unsigned_w {
                    return own;
                }
                let unsigned = decode(b, number.unsigned(), dword, bit, width);
                let is_short = b.is(width, Relation::EQ, 2);
                b.select(is_short, unsigned, own)
            });
            let mut exists = b.is(width, Relation::NE, 0);
            // In this one format, the zeros of a load out of range do not decode as zero.
            if self
                .known
                .is_none_or(|known| known.number_format() == NumberFormat::SnormNoZero)
            {
                exists = b.and(exists, in_range);
            }
            b.select(exists, value, Value::ZERO)
        })
    }

    /// The dwords of an element.
    pub fn encode(&self, b: &mut Builder, components: [Value; 4]) -> [Value; 4] {
        self.pack(b, |b, at| {
            self.by_number(b, |b, number| {
                encode(b, number, components[at], self.widths[at])
            })
        })
    }

    /// The dwords in which each component is the low bits of its `field`.
    pub fn pack(
        &self,
        b: &mut Builder,
        field: impl Fn(&mut Builder, usize) -> Value,
    ) -> [Value; 4] {
        let mut dwords = [Value::ZERO; 4];
        for (at, offset) in self.offsets(b, Value::ZERO).into_iter().enumerate() {
            let bits = field(b, at);
            let bits = b.apply(Op::UField, [bits, Value::ZERO, self.widths[at]]);
            let (index, bit) = (b.with(Op::Shr, offset, 5), b.with(Op::BitAnd, offset, 31));
            let placed = b.apply(Op::Shl, [bits, bit]);
            for (dword, number) in dwords.iter_mut().zip(0..) {
                let is_here = b.is(index, Relation::EQ, number);
                let part = b.select(is_here, placed, Value::ZERO);
                *dword = b.apply(Op::BitOr, [*dword, part]);
            }
        }
        dwords
    }

    /// The bits of a component that is 1.
    pub fn one(&self, b: &mut Builder) -> Value {
        let one = self.by_number(b, |b, number| {
            b.uint(if number.is_integer() {
                1
            } else {
                1f32.to_bits()
            })
        });
        b.select(self.is_bound, one, Value::ZERO)
    }

    /// The first `count` registers of a load.
    pub fn select(
        &self,
        b: &mut Builder,
        [x, y, z, w]: [Value; 4],
        count: u8,
    ) -> SmallVec<[Value; 4]> {
        let choices = [
            Value::ZERO,
            self.one(b),
            Value::ZERO,
            Value::ZERO,
            x,
            y,
            z,
            w,
        ];
        let selected = |at| {
            let selector = self.selector(b, at);
            pick(b, selector, &choices)
        };
        (0..count).map(selected).collect()
    }

    /// The components of a store. Each gets the first register that a load would select it into, or 0.
    pub fn unselect(&self, b: &mut Builder, registers: &[Value]) -> [Value; 4] {
        let mut components = [Value::ZERO; 4];
        for (at, &value) in registers.iter().enumerate().rev() {
            let selector = self.selector(b, at as u8);
            for (component, select) in components.iter_mut().zip(Select::IDENTITY) {
                let is_chosen = b.is(selector, Relation::EQ, select.bits());
                *component = b.select(is_chosen, value, *component);
            }
        }
        components
    }
}

impl Lifter<'_, '_> {
    /// `place` where an element reaches dword number `at`.
    fn within_element(&mut self, format: &Format, mut place: Place, at: u32) -> Place {
        let b = &mut self.w.b;
        let reaches = b.is(format.bytes, Relation::GT, 4 * at);
        place.in_range = b.and(place.in_range, reaches);
        place
    }

    pub(super) fn load_formatted(
        &mut self,
        places: &[Place],
        format: &Format,
        count: u8,
        caching: Caching,
    ) -> SmallVec<[Value; 4]> {
        let mut components = [Value::ZERO; 4];
        for (at, &place) in places.iter().enumerate() {
            let place = self.within_element(format, place, at as u32);
            components[at] = self.load(place, caching);
        }
        if !format.is_raw() {
            let first = self.bit_offset(places[0], format.bytes);
            components = format.decode(&mut self.w.b, components, first, places[0].in_range);
        }
        format.select(&mut self.w.b, components, count)
    }

    /// What a load's instruction makes of its components.
    pub(super) fn narrowed_if_d16(
        &mut self,
        format: &Format,
        mut values: SmallVec<[Value; 4]>,
    ) -> SmallVec<[Value; 4]> {
        if self.inst().opcode.signature().d16.is_some() {
            let (numbers, b) = (format.numbers(&mut self.w.b), &mut self.w.b);
            values
                .iter_mut()
                .for_each(|it| *it = d16::narrowed(b, *it, numbers));
        }
        values
    }

    /// A store writes the whole element.
    pub(super) fn store_formatted(
        &mut self,
        places: &[Place],
        format: &Format,
        data: Vgpr,
        count: u8,
    ) {
        let half = self.inst().opcode.signature().d16;
        let registers = SmallVec::<[Value; 4]>::from_iter((0..count).map(|at| match half {
            None => self.w.vector(data.plus(at), Type::U32),
            Some(first) => {
                let numbers = format.numbers(&mut self.w.b);
                self.widened(data, first as u8 + at, numbers)
            }
        }));
        let b = &mut self.w.b;
        let components = format.unselect(b, &registers);
        let dwords = if format.is_raw() {
            components
        } else {
            format.encode(b, components)
        };
        let is_whole = b.is(format.bytes, Relation::GE, 4);
        let is_part = b.not(is_whole);
        for (at, &place) in places.iter().enumerate() {
            let place = self.within_element(format, place, at as u32);
            let [whole, part] = [is_whole, is_part].map(|size| self.w.b.and(place.in_range, size));
            let of_whole = Place {
                in_range: whole,
                ..place
            };
            self.store(of_whole, dwords[at]);
            if at == 0 && part != Value::FALSE {
                let of_part = Place {
                    in_range: part,
                    ..place
                };
                self.store_part(of_part, format.bytes, dwords[0]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn two_terms_divide_every_code_as_a_division_would() {
        for bits in 1..=16 {
            let ([first, rest], ones) = (super::reciprocal_of_ones(bits), (1 << bits) - 1);
            for code in (0..=ones).map(|it| it as f32) {
                assert_eq!(
                    code * first + code * rest,
                    code / ones as f32,
                    "{code} in {bits} bits"
                );
            }
        }
    }
}
