//! A grammar that relates text to bits, and runs both ways.
//!
//! To print, each choice takes the first way whose bits the word has. To parse, each takes the
//! first way whose text is there and whose bits agree with those found so far, and backs up if the
//! rest then fails.

use std::fmt::Write;

use half::f16;

use crate::field::Field;
use crate::{Gpu, Register};

/// How the number in a field is spelt.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spelling {
    Unsigned,
    Signed,
    /// One more than the field.
    Count,
    /// With its sign, even a plus.
    Offset,
    /// In hex if it is large.
    Bits,
    Float,
    Half,
    /// As `12.y`.
    Component,
}

#[derive(Clone, Debug)]
pub(crate) enum Syntax {
    Text(&'static str),
    /// The bits of a mask have these values.
    Bits(u64, u64),
    Number(Field, Spelling),
    /// Nothing, on one of these GPUs.
    On(&'static [Gpu]),
    All(Vec<Syntax>),
    Either(Vec<Syntax>),
}

/// A parse in progress.
#[derive(Clone, Copy)]
struct Parse<'a> {
    /// The rest of the text, in lower case and without spaces.
    text: &'a str,
    word: u64,
    known: u64,
}

impl<'a> Parse<'a> {
    fn with(self, mask: u64, bits: u64) -> Option<Self> {
        ((self.word ^ bits) & mask & self.known == 0).then_some(Self {
            word: self.word | bits,
            known: self.known | mask,
            ..self
        })
    }

    /// Takes the longest run of characters that pass a test, after any sign.
    fn token(&mut self, is_part: fn(char) -> bool) -> &'a str {
        let digits = self.text.strip_prefix(['+', '-']).unwrap_or(self.text);
        let rest = digits.trim_start_matches(is_part);
        std::mem::replace(&mut self.text, rest)
            .strip_suffix(rest)
            .unwrap_or_default()
    }

    fn integer(&mut self) -> Option<i64> {
        match self.text.strip_prefix("0x") {
            Some(digits) => {
                self.text = digits;
                i64::from_str_radix(self.token(|it| it.is_ascii_hexdigit()), 16).ok()
            }
            None => self.token(|it| it.is_ascii_digit()).parse().ok(),
        }
    }

    fn number(mut self, field: Field, spelling: Spelling) -> Option<Self> {
        let size = 1i64 << field.width();
        let (value, range) = match spelling {
            Spelling::Unsigned => (self.integer()?, 0..size),
            Spelling::Count => (self.integer()?.checked_sub(1)?, 0..size),
            Spelling::Signed | Spelling::Offset if size < 1 << 16 => {
                (self.integer()?, -size / 2..size / 2)
            }
            Spelling::Signed | Spelling::Offset | Spelling::Bits => {
                (self.integer()?, -size / 2..size)
            }
            Spelling::Float | Spelling::Half => {
                let float: f32 = self.token(|it| it != ')').parse().ok()?;
                let bits = if matches!(spelling, Spelling::Half) {
                    f16::from_f32(float).to_bits().into()
                } else {
                    float.to_bits()
                };
                (bits.into(), 0..size)
            }
            Spelling::Component => {
                let number = self.integer()?;
                let component = [".x", ".y", ".z", ".w"]
                    .iter()
                    .position(|it| self.text.starts_with(it))?;
                self.text = &self.text[2..];
                (number.checked_mul(4)? + component as i64, 0..size)
            }
        };
        self.with(field.mask(), field.put(value as u32))
            .filter(|_| range.contains(&value))
    }
}

impl Syntax {
    /// The text of a word, and the bits that it shows.
    pub fn print(&self, gpu: Gpu, word: u64) -> Option<(String, u64)> {
        let mut text = String::new();
        let shown = self.write(gpu, word, &mut text)?;
        Some((text, shown))
    }

    fn write(&self, gpu: Gpu, word: u64, out: &mut String) -> Option<u64> {
        match self {
            Self::Text(text) => out.write_str(text).ok().map(|()| 0),
            &Self::Bits(mask, bits) => (word & mask == bits).then_some(mask),
            Self::On(gpus) => gpus.contains(&gpu).then_some(0),
            Self::All(parts) => parts
                .iter()
                .try_fold(0, |shown, part| Some(shown | part.write(gpu, word, out)?)),
            Self::Either(ways) => {
                let start = out.len();
                ways.iter().find_map(|way| {
                    out.truncate(start);
                    way.write(gpu, word, out)
                })
            }
            &Self::Number(field, spelling) => {
                let value = field.get(word);
                let written = match spelling {
                    Spelling::Bits if value > 0x1000 => write!(out, "{value:#x}"),
                    Spelling::Unsigned | Spelling::Bits => write!(out, "{value}"),
                    Spelling::Signed => write!(out, "{}", field.signed(word)),
                    Spelling::Count => write!(out, "{}", value + 1),
                    Spelling::Offset => write!(out, "{:+}", field.signed(word)),
                    Spelling::Float => write!(out, "{:.6}", f32::from_bits(value)),
                    Spelling::Half => write!(out, "{:.6}", f16::from_bits(value as u16).to_f32()),
                    Spelling::Component => write!(out, "{}", Register(value)),
                };
                written.ok().map(|()| field.mask())
            }
        }
    }

    /// The word for a text that is in lower case and has no spaces.
    pub fn parse(&self, gpu: Gpu, text: &str) -> Option<u64> {
        let start = Parse {
            text,
            word: 0,
            known: 0,
        };
        self.read(gpu, start, &|end| end.text.is_empty().then_some(end.word))
    }

    /// Reads this part, and then the `rest`.
    fn read(
        &self,
        gpu: Gpu,
        mut at: Parse<'_>,
        rest: &dyn Fn(Parse<'_>) -> Option<u64>,
    ) -> Option<u64> {
        match self {
            Self::Text(text) => {
                at.text = text
                    .split(' ')
                    .try_fold(at.text, |left, piece| left.strip_prefix(piece))?;
                rest(at)
            }
            &Self::Bits(mask, bits) => rest(at.with(mask, bits)?),
            &Self::Number(field, spelling) => rest(at.number(field, spelling)?),
            Self::On(gpus) => gpus.contains(&gpu).then(|| rest(at))?,
            Self::All(parts) => Self::read_all(parts, gpu, at, rest),
            Self::Either(ways) => ways.iter().find_map(|way| way.read(gpu, at, rest)),
        }
    }

    fn read_all(
        parts: &[Self],
        gpu: Gpu,
        at: Parse<'_>,
        rest: &dyn Fn(Parse<'_>) -> Option<u64>,
    ) -> Option<u64> {
        match parts {
            [] => rest(at),
            [first, others @ ..] => {
                first.read(gpu, at, &|at| Self::read_all(others, gpu, at, rest))
            }
        }
    }
}

impl From<&'static str> for Syntax {
    fn from(text: &'static str) -> Self {
        Self::Text(text)
    }
}

/// One part after the other.
macro_rules! all {
    ($($part:expr),* $(,)?) => { $crate::syntax::Syntax::All(vec![$($crate::syntax::Syntax::from($part)),*]) };
}

/// The first way that fits.
macro_rules! either {
    ($($way:expr),* $(,)?) => { $crate::syntax::Syntax::Either(vec![$($crate::syntax::Syntax::from($way)),*]) };
}

pub(crate) use {all, either};

/// No text: a field has a value.
pub(crate) fn is(field: Field, value: u32) -> Syntax {
    Syntax::Bits(field.mask(), field.put(value))
}

pub(crate) fn number(field: Field, spelling: Spelling) -> Syntax {
    Syntax::Number(field, spelling)
}

/// A syntax for each value of a field, from 0.
pub(crate) fn cases(field: Field, ways: impl IntoIterator<Item = impl Into<Syntax>>) -> Syntax {
    Syntax::Either(
        (0..)
            .zip(ways)
            .map(|(value, way)| all![is(field, value), way.into()])
            .collect(),
    )
}

pub(crate) fn flag(field: Field, text: &'static str) -> Syntax {
    cases(field, ["", text])
}

/// Nothing if a field is 0.
pub(crate) fn unless_zero(field: Field, syntax: Syntax) -> Syntax {
    either![is(field, 0), syntax]
}
