//! When two engines' results count as the same.

use std::fmt;

use mersey_job::{Results, Tolerance};

use crate::program::{INPUT, INPUT_DWORDS, OUTPUT, Program, SCRATCH};
use crate::tolerance::Comparison;

/// The first value in which a run differs from the interpreter's.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The region.
    pub region: String,
    /// How a job should compare that region to show this difference.
    pub tolerance: Tolerance,
    place: String,
    actual: u64,
    expected: u64,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            region,
            place,
            actual,
            expected,
            ..
        } = self;
        write!(
            f,
            "`{region}` has {actual:#x}, not {expected:#x}, at {place}"
        )
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Program {
    /// Compares the results of two runs of this program.
    pub fn difference(&self, actual: &Results, expected: &Results) -> Option<Difference> {
        let regions = actual
            .memory
            .regions()
            .iter()
            .zip(expected.memory.regions());
        regions
            .filter(|pair| pair.0.name() != SCRATCH)
            .find_map(|(actual_region, region)| {
                let is_output = region.name() == OUTPUT;
                let record = self.record_bytes();
                let mut offset = 0;
                while offset < region.bytes().len() {
                    let column = self
                        .columns
                        .iter()
                        .find(|it| is_output && it.offset == offset % record);
                    let comparison = column.map_or(Comparison::Bits, |it| it.comparison);
                    let [found, wanted] = [actual_region, region]
                        .map(|it| number(&it.bytes()[offset..][..comparison.bytes()]));
                    if !comparison.accepts(found, wanted) {
                        return Some(Difference {
                            region: region.name().into(),
                            tolerance: comparison.tolerance(),
                            place: match is_output {
                                true => self.describe(offset / record, offset % record),
                                false => format!("byte {offset:#x}"),
                            },
                            actual: found,
                            expected: wanted,
                        });
                    }
                    offset += comparison.bytes();
                }
                None
            })
    }

    fn describe(&self, thread: usize, offset: usize) -> String {
        let input = self
            .setting
            .memory
            .region(INPUT)
            .expect("every program has inputs");
        let dwords = input
            .bytes()
            .chunks(4)
            .skip(INPUT_DWORDS * thread)
            .take(INPUT_DWORDS);
        let dwords: Vec<_> = dwords.map(|it| format!("{:08x}", number(it))).collect();
        format!(
            "offset:{offset} of thread {thread}, whose input is {}",
            dwords.join(" ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Comparison::*;
    use mersey_gcn::Type::{F32, F64};

    #[test]
    fn each_comparison_allows_only_what_it_names() {
        let near = Near {
            ty: F32,
            abs: 0.0,
            rel: 1e-6,
        };
        for (comparison, actual, expected, accepted) in [
            (Bits, 0x7fc0_0001, 0x7fc0_0000, false),
            (Rounded(F32), 0xffc0_0001, 0x7fc0_0000, true),
            (Rounded(F32), 0x8000_0000, 0, false),
            (Value(F32), 0x8000_0001, 0, false),
            (Value(F32), 0x0080_0000, 0, true),
            (Value(F32), 0x0080_0001, 0, false),
            (Value(F64), 1 << 63, 0, true),
            (near, 0x3f80_0002, 0x3f80_0000, true),
            (near, 0x3f80_0100, 0x3f80_0000, false),
            (near, 0x7f7f_ffff, 0x7f80_0000, false),
            (near, 0x7fc0_0000, 0x3f80_0000, false),
            (Halves(0), 0x7e00_0000, 0xfc01_0123, true),
            (Halves(0), 0x7c00, 0x7bff, false),
            (Halves(1), 0x7c00, 0x7c01, false),
            (Shorts, 0xffff_0002, 0x0000_0001, true),
            (Shorts, 3, 1, false),
        ] {
            assert_eq!(
                comparison.accepts(actual, expected),
                accepted,
                "{comparison:?} {actual:#x}"
            );
        }
    }
}
