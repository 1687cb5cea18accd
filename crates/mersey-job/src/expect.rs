//! Comparing a result with what it should be.

use std::fmt;

use crate::{Picture, Results};

/// How many differing values a [`Mismatch`] lists.
const LISTED: usize = 8;

/// What a region or a target should hold after a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    /// The region's name, or `colorN` for target N.
    pub name: String,
    /// All of its contents.
    pub bytes: Vec<u8>,
    /// How near the result must come.
    pub tolerance: Tolerance,
}

/// How near a result must come to its expectation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Tolerance {
    /// Every bit is equal.
    #[default]
    Exact,
    /// Each float is within `abs + rel * |expected|`. An infinity matches only itself, and a NaN
    /// matches any NaN.
    F32 {
        /// The absolute part.
        abs: f64,
        /// The relative part.
        rel: f64,
    },
    /// Each byte is within this distance.
    U8(u8),
}

/// One value that is not within the tolerance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Its offset in bytes.
    pub offset: usize,
    /// In a target, the column and the row of its pixel.
    pub pixel: Option<[usize; 2]>,
    /// The bits that it has.
    pub actual: u32,
    /// The bits that it should have.
    pub expected: u32,
}

/// An expectation that was not met. It displays as a report of several lines.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Mismatch {
    /// The result is absent, or of another size.
    Shape {
        /// The region or target.
        name: String,
        /// The bytes that it has, if it exists.
        actual: Option<usize>,
        /// The bytes that it should have.
        expected: usize,
    },
    /// Some values differ. A value is a byte under [`Tolerance::U8`], and otherwise a dword.
    Values {
        /// The region or target.
        name: String,
        /// How they were compared.
        tolerance: Tolerance,
        /// How many differ.
        count: usize,
        /// How many there are.
        total: usize,
        /// The first few that differ.
        first: Vec<Difference>,
    },
}

impl Tolerance {
    /// The size of a value.
    pub fn value_bytes(self) -> usize {
        match self {
            Self::Exact | Self::F32 { .. } => 4,
            Self::U8(_) => 1,
        }
    }

    fn accepts(self, actual: u32, expected: u32) -> bool {
        match self {
            Self::Exact => actual == expected,
            Self::U8(distance) => actual.abs_diff(expected) <= distance.into(),
            Self::F32 { abs, rel } => {
                let [actual, expected] = [actual, expected].map(f32::from_bits).map(f64::from);
                if expected.is_finite() {
                    (actual - expected).abs() <= abs + rel * expected.abs()
                } else {
                    actual == expected || (actual.is_nan() && expected.is_nan())
                }
            }
        }
    }

    /// A value as it is compared.
    pub fn show(self, bits: u32) -> String {
        match self {
            Self::Exact => format!("{bits:#010x}"),
            Self::F32 { .. } => format!("{:?}", f32::from_bits(bits)),
            Self::U8(_) => bits.to_string(),
        }
    }
}

impl Expectation {
    /// Each value of the result of this name that is not within the tolerance.
    pub fn differences(&self, results: &Results) -> impl Iterator<Item = Difference> {
        let (picture, size) = (results.target(&self.name), self.tolerance.value_bytes());
        values(results.bytes(&self.name).unwrap_or_default(), size)
            .zip(values(&self.bytes, size))
            .zip((0..).step_by(size))
            .filter(|&((actual, expected), _)| !self.tolerance.accepts(actual, expected))
            .map(move |((actual, expected), offset)| Difference {
                offset,
                pixel: picture.map(|picture| pixel_at(picture, offset)),
                actual,
                expected,
            })
    }

    /// Compares the result of this name.
    pub fn check(&self, results: &Results) -> Result<(), Mismatch> {
        let actual = match results.bytes(&self.name) {
            Some(actual) if actual.len() == self.bytes.len() => actual,
            other => {
                return Err(Mismatch::Shape {
                    name: self.name.clone(),
                    actual: other.map(<[u8]>::len),
                    expected: self.bytes.len(),
                });
            }
        };
        let (size, mut differences) = (self.tolerance.value_bytes(), self.differences(results));
        let first: Vec<_> = differences.by_ref().take(LISTED).collect();
        if first.is_empty() {
            return Ok(());
        }
        Err(Mismatch::Values {
            name: self.name.clone(),
            tolerance: self.tolerance,
            count: first.len() + differences.count(),
            total: actual.len().div_ceil(size),
            first,
        })
    }
}

/// Little-endian values of `size` bytes. The last may be shorter.
fn values(bytes: &[u8], size: usize) -> impl Iterator<Item = u32> {
    bytes.chunks(size).map(|value| {
        value
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u32::from(byte))
    })
}

fn pixel_at(picture: &Picture, offset: usize) -> [usize; 2] {
    let index = offset / picture.format.pixel_bytes() as usize;
    let width = picture.width as usize;
    [index % width, index / width]
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shape {
                name, actual: None, ..
            } => write!(f, "there is no result named `{name}`"),
            Self::Shape {
                name,
                actual: Some(actual),
                expected,
            } => {
                write!(f, "`{name}` has {actual} bytes, expected {expected}")
            }
            Self::Values {
                name,
                tolerance,
                count,
                total,
                first,
            } => {
                write!(
                    f,
                    "`{name}` is not as expected in {count} of {total} values"
                )?;
                for difference in first {
                    write!(f, "\n  byte {:#x}", difference.offset)?;
                    if let Some([x, y]) = difference.pixel {
                        write!(f, ", pixel ({x}, {y})")?;
                    }
                    let actual = tolerance.show(difference.actual);
                    let expected = tolerance.show(difference.expected);
                    write!(f, ": {actual}, expected {expected}")?;
                }
                Ok(())
            }
        }
    }
}

impl std::error::Error for Mismatch {}
