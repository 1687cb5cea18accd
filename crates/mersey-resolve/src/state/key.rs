//! The record of what a compile asked.

use std::fmt;
use std::hash::BuildHasher;

use mersey_gcn::Register;
use mersey_interface::Registers;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{Draw, ImageQuestion, Question, SamplerQuestion};

/// A question with its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// What was asked.
    pub question: Question,
    /// What the compile went by.
    pub answer: u32,
    /// The stage whose resolved words it is about, counted from 0.
    pub stage: u8,
    /// The descriptor was null, so the answer is a default.
    pub was_null: bool,
}

impl Entry {
    /// Whether a draw answers as this entry says, or has a null descriptor there.
    #[inline(always)]
    pub fn suits(&self, draw: &Draw<'_>) -> bool {
        let answer = match self.question {
            Question::Bits(register, mask) => {
                return draw.registers.get(register) & mask == self.answer;
            }
            Question::BufferLayout(slot) => draw.answer(Question::BufferLayout(slot)),
            Question::AttributeFormat(slot, at) => draw.answer(Question::AttributeFormat(slot, at)),
            _ => return self.suits_otherwise(draw),
        };
        answer.is_none_or(|it| it == self.answer)
    }

    /// The rarer questions are kept out of the loop of a lookup, so that it has room in the registers.
    #[inline(never)]
    fn suits_otherwise(&self, draw: &Draw<'_>) -> bool {
        draw.answer(self.question)
            .is_none_or(|it| it == self.answer)
    }
}

/// The questions that the compile of a draw asked, in order. Each depends only on the programs and
/// on the answers before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key(pub Vec<Entry>);

/// A Bloom filter of the questions of one stage, which spares most new ones a search of the key.
#[derive(Default)]
pub(super) struct Asked([u64; 4]);

impl Asked {
    pub fn of(key: &Key, stage: u8) -> Self {
        let mut asked = Self::default();
        for entry in key.0.iter().filter(|it| it.stage == stage) {
            asked.insert(entry.question);
        }
        asked
    }

    /// True only if the question is new.
    #[inline]
    pub fn insert(&mut self, question: Question) -> bool {
        let hash = FxBuildHasher.hash_one(question) as u8;
        let (word, bit) = (&mut self.0[usize::from(hash / 64)], 1 << (hash % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }
}

impl Key {
    /// Whether a key that was read from a file names only colour targets that exist.
    pub fn can_be_asked(&self) -> bool {
        !self.0.iter().any(|it| {
            matches!(
                it.question,
                Question::Destination(8.., _)
                    | Question::BlendTellsAlpha(8..)
                    | Question::BlendTellsColors(8..)
            )
        })
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, kind, slot) = match *self {
            Self::Bits(register, mask) | Self::AnyBit(register, mask) => {
                return write!(f, "the bits {mask:#x} of {}", Register(register));
            }
            Self::Primitive | Self::GivenAssembly | Self::DrawnAssembly => {
                return f.write_str("the kind of primitive");
            }
            Self::Destination(export, _) => {
                return write!(f, "the target and the format of colour export {export}");
            }
            Self::BlendTellsAlpha(target) | Self::BlendTellsColors(target) => {
                return write!(f, "the blend of target {target}");
            }
            Self::Overlap([a, b]) => {
                let [a, b] = [a, b].map(|it| it.descriptor.0);
                return write!(f, "the overlap of the descriptors at slots {a} and {b}");
            }
            Self::Distance([a, b], _) => {
                return write!(
                    f,
                    "the distance of the pointers at slots {} and {}",
                    a.0, b.0
                );
            }
            Self::HasRecords(slot, _) => ("stride or alignment", "V#", slot),
            Self::Reaches(slot) => ("value", "guard of a fault", slot),
            Self::Word(slot) => ("value", "stride of a ring", slot),
            Self::IsBelow(slot, _) => ("place in its ring", "V#", slot),
            Self::BufferLayout(slot) => ("swizzle or add_tid", "V#", slot),
            Self::BufferFormat(slot) => ("format", "V#", slot),
            Self::AttributeFormat(slot, _) => {
                ("format, or the room for it in a record,", "V#", slot)
            }
            Self::RecordHolds(slot, _) => ("room in a record", "V#", slot),
            Self::Image(image, question) => {
                let what = match question {
                    ImageQuestion::Type => "type",
                    ImageQuestion::Selection => "component selection",
                    ImageQuestion::HasCubes => "number of cubes",
                    ImageQuestion::HasLevels | ImageQuestion::Levels => "number of levels",
                    _ => "format",
                };
                (what, "T#", image)
            }
            Self::Sampler([_, sampler], question) => {
                let what = match question {
                    SamplerQuestion::Mode => {
                        "unnormalised bit, degamma bit, kind of border or least level"
                    }
                    SamplerQuestion::Truncates => "truncation bit",
                    SamplerQuestion::RaisesZero => "bias or least level",
                    SamplerQuestion::Borders => "wrap mode",
                    _ => "filter",
                };
                (what, "S#", sampler)
            }
        };
        write!(f, "the {what} of the {kind} at slot {}", slot.0)
    }
}
