//! The dwords that the CPU computes at each draw, named in four bytes.

use mersey_interface::{Constant, Slot};
use serde::Deserialize;

const KIND_SHIFT: u32 = 28;

/// A [`Constant`], packed so that an [`Op`](crate::Op) fits in a register. The two have the same order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(from = "Constant")]
pub struct Word(pub(crate) u32);

/// Numbers the kinds of constant, each with the type of what it names.
macro_rules! kinds {
    ($($number:literal $kind:ident($name:pat => $bits:expr, $from_bits:expr),)*) => {
        impl From<Constant> for Word {
            #[inline]
            fn from(constant: Constant) -> Self {
                match constant {
                    $(Constant::$kind($name) => Self($number << KIND_SHIFT | $bits),)*
                    _ => unreachable!("{constant:?} has no number"),
                }
            }
        }

        impl From<Word> for Constant {
            #[inline]
            fn from(Word(bits): Word) -> Self {
                let name = bits % (1 << KIND_SHIFT);
                match bits >> KIND_SHIFT {
                    $($number => Self::$kind($from_bits(name)),)*
                    kind => unreachable!("no constant is of kind {kind}"),
                }
            }
        }
    };
}

fn register(offset: u32) -> u16 {
    offset as u16
}

fn axis(number: u32) -> u8 {
    number as u8
}

kinds! {
    0 Word(slot => slot.0, Slot),
    1 BufferSkip(slot => slot.0, Slot),
    2 BufferBytes(slot => slot.0, Slot),
    3 BufferStride(slot => slot.0, Slot),
    4 BufferEnd(slot => slot.0, Slot),
    5 RecordEnd(slot => slot.0, Slot),
    6 LastRecord(slot => slot.0, Slot),
    7 IsBound(slot => slot.0, Slot),
    8 Register(offset => u32::from(offset), register),
    9 DivisorFactor(offset => u32::from(offset), register),
    10 DivisorShift(offset => u32::from(offset), register),
    11 TargetScale(axis => u32::from(axis), axis),
    12 InverseTargetScale(axis => u32::from(axis), axis),
}

impl Word {
    /// The slot, if it is a plain [`Constant::Word`].
    #[inline]
    pub fn slot(self) -> Option<Slot> {
        (self.0 >> KIND_SHIFT == 0).then_some(Slot(self.0))
    }
}

impl std::fmt::Debug for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Constant::from(*self).fmt(f)
    }
}
