//! The one way in which the compiler learns about guest state.
//!
//! It asks a [`Question`], and the question and its answer are recorded. That record is the
//! variant's [`Key`]: any draw that gives the same answers would have got the same shader. A
//! question asks for a decision, not for the bits behind it, so that a key splits only where the
//! code would.

mod assumed;
mod attribute;
mod formats;
mod image;
mod key;
mod overlap;
mod pipeline;
pub mod traits;

use mersey_gcn::{
    BufferDescriptor, BufferFields, Field, Generation, Guest, ImageDescriptor, NumberFormat,
    RangeCheck, Select,
};
use mersey_interface::{NumberClass, Registers, Slot};
use mersey_ir::Extent;
use serde::{Deserialize, Serialize};

pub use self::assumed::{Assumed, Way};
pub use self::attribute::attribute_class;
use self::attribute::{NO_CLASS, holds};
pub use self::formats::{Lacking, is_convertible};
pub use self::image::{ImageQuestion, Reading, SamplerMode, SamplerQuestion, Subject};
use self::key::Asked;
pub use self::key::{Entry, Key};
pub use self::overlap::extent_of;
pub use self::pipeline::{Assembly, Destination, Swapper};
use crate::plan::words_at;

/// Something that the compiler wants to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    /// These bits of a register.
    Bits(u16, u32),
    /// Whether any of these bits of a register is set.
    AnyBit(u16, u32),
    /// A resolved word, on which an address in a ring depends.
    Word(Slot),
    /// Whether the first V# starts below the second.
    IsBelow(Slot, Slot),
    /// Whether a V# is swizzled and how, whether it adds the lane to the index, and how it checks its range.
    BufferLayout(Slot),
    /// A V#'s format and component selection.
    BufferFormat(Slot),
    /// The numbers that a V# gives as a vertex attribute at this offset, if Vulkan has its format
    /// and it lies within the record, and its component selection.
    AttributeFormat(Slot, u16),
    /// Whether each record of a V# has at least so many bytes.
    RecordHolds(Slot, u16),
    /// Whether two descriptors name the same memory, and if so whether by the same addresses.
    Overlap([Extent; 2]),
    /// Whether a V# has a stride, and records that start at multiples of so many bytes.
    HasRecords(Slot, u8),
    /// Whether two words are equal, or else differ by less than this power of two.
    Distance([Slot; 2], u8),
    /// Something about a T#.
    Image(Slot, ImageQuestion),
    /// Something about the second, an S#. It does not matter if the first is a T# that is null.
    Sampler([Slot; 2], SamplerQuestion),
    /// The kind of primitive that a geometry shader is given.
    Primitive,
    /// Whether a geometry shader is given a list of rectangles or of quads.
    GivenAssembly,
    /// Whether points, rectangles or quads are rasterised.
    DrawnAssembly,
    /// The target of this colour export, and the format on the way there.
    Destination(u8, Swapper),
    /// Whether this target's blend would go wrong if its alpha changed places with a colour.
    BlendTellsAlpha(u8),
    /// The same, if its colours changed places among themselves.
    BlendTellsColors(u8),
    /// Whether the guard of some code that cannot be translated holds.
    Reaches(Slot),
}

/// The guest's registers, of any type. Those that lie in an array take no call.
#[derive(Clone, Copy)]
pub struct AnyRegisters<'a> {
    array: &'a [u32],
    all: &'a dyn Registers,
}

impl<'a> AnyRegisters<'a> {
    #[inline]
    pub fn new(all: &'a impl Registers) -> Self {
        Self {
            array: all.array(),
            all,
        }
    }
}

impl Registers for AnyRegisters<'_> {
    #[inline(always)]
    fn get(&self, offset: u16) -> u32 {
        match self.array.get(usize::from(offset)) {
            Some(&value) => value,
            None => self.all.get(offset),
        }
    }
}

/// The state of one draw.
#[derive(Clone, Copy)]
pub struct Draw<'a> {
    /// The register file.
    pub registers: AnyRegisters<'a>,
    /// What the resolve program gave.
    pub words: &'a [u32],
    /// Which of the draw's stages that is, counted from 0.
    pub stage: u8,
    /// The layout of its descriptors.
    pub generation: Generation,
}

const CLASSES: [NumberClass; 3] = [NumberClass::Float, NumberClass::Uint, NumberClass::Sint];
const BUFFER: BufferFields = BufferDescriptor::FIELDS;
const SELECTION: u32 = BUFFER.dst_sel_code.mask();
const BUFFER_FORMAT: u32 = SELECTION | BufferDescriptor::FORMAT.mask();

/// The numbers that a format gives to a shader.
pub const fn class_of(format: NumberFormat) -> NumberClass {
    match format {
        NumberFormat::Uint => NumberClass::Uint,
        NumberFormat::Sint => NumberClass::Sint,
        _ => NumberClass::Float,
    }
}

impl Draw<'_> {
    #[inline(always)]
    fn buffer(&self, slot: Slot) -> BufferDescriptor {
        BufferDescriptor(words_at(self.words, slot), self.generation)
    }

    #[inline(always)]
    fn image(&self, slot: Slot) -> ImageDescriptor {
        ImageDescriptor(words_at(self.words, slot), self.generation)
    }

    /// The answer to a question. A null descriptor has none, where any variant would serve it.
    #[inline(always)]
    pub fn answer(&self, question: Question) -> Option<u32> {
        let real_buffer = |slot: Slot| {
            let words = self
                .words
                .get(slot.0 as usize..slot.0 as usize + 4)?
                .try_into()
                .ok();
            words
                .filter(|words: &[u32; 4]| words[3] != 0 || words[..3] != [0; 3])
                .map(|words| BufferDescriptor(words, self.generation))
        };
        Some(match question {
            Question::Bits(register, mask) => self.registers.get(register) & mask,
            Question::AnyBit(register, mask) => (self.registers.get(register) & mask != 0).into(),
            Question::Word(slot) | Question::Reaches(slot) => words_at::<1>(self.words, slot)[0],
            Question::IsBelow(a, b) => (self.buffer(a).base() < self.buffer(b).base()).into(),

            Question::BufferLayout(slot) => {
                let buffer = real_buffer(slot)?;
                let element = match buffer.1 {
                    Generation::Gfx7 => buffer.element_size_code(),
                    Generation::Gfx10 => 1,
                };
                let swizzle = 1 | element << 1 | buffer.index_stride_code() << 3;
                let check = buffer.range_check().map_or(0, |it| 4 | it.bits());
                u32::from(buffer.add_tid())
                    | (swizzle * u32::from(buffer.swizzled())) << 1
                    | check << 6
                    | u32::from(
                        buffer.range_check() == Some(RangeCheck::Bytes) && buffer.stride() != 0,
                    ) << 9
            }
            Question::BufferFormat(slot) => real_buffer(slot)?.0[3] & BUFFER_FORMAT,
            Question::RecordHolds(slot, bytes) => holds(real_buffer(slot)?, bytes.into()).into(),
            Question::Overlap([a, b]) => overlap::overlap(self, a, b)?,
            Question::HasRecords(slot, unit) => {
                overlap::has_records(real_buffer(slot)?, unit).into()
            }
            Question::Distance(ends, bits) => overlap::distance(self.words, ends, bits),
            Question::AttributeFormat(slot, offset) => {
                attribute::format(real_buffer(slot)?, offset)
            }
            Question::Image(slot, question) => question.answer(image::image_at(self, slot)?),
            Question::Sampler([first, slot], question) => {
                let image = if first == slot {
                    None
                } else {
                    Some(image::image_at(self, first)?)
                };
                question.answer(image::sampler_at(self.words, slot)?, image)
            }
            Question::Primitive => pipeline::primitive(self) as u32,
            Question::GivenAssembly => pipeline::assembly(false, self) as u32,
            Question::DrawnAssembly => pipeline::assembly(true, self) as u32,
            Question::Destination(export, swapper) => {
                pipeline::destination(&self.registers, export, swapper)
            }
            Question::BlendTellsAlpha(target) => {
                pipeline::blend_tells_alpha(&self.registers, target).into()
            }
            Question::BlendTellsColors(target) => {
                pipeline::blend_tells_colors(&self.registers, target).into()
            }
        })
    }
}

/// How a buffer's addresses are formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferLayout {
    pub adds_lane: bool,
    /// The base-two logarithms of the element size and the index stride.
    pub swizzle: Option<(u32, u32)>,
    /// That of GFX10. Any serves a null V#, which has none.
    pub check: Option<RangeCheck>,
    /// It checks bytes, though it has a stride. Its binding then goes on past the last that is in range.
    pub has_loose_end: bool,
}

/// A draw's state behind the accessor that records what is asked of it.
pub struct State<'a> {
    draw: Draw<'a>,
    key: &'a mut Key,
    asked: Asked,
    /// What answers for the descriptors that a shader looks up.
    pub assumed: Assumed,
}

impl BufferLayout {
    /// Whether it is that of scratch memory, where each dword of a lane lies beside those of the other lanes.
    pub fn is_scratch(self, guest: &Guest) -> bool {
        self.adds_lane && self.swizzle == Some((2, guest.lanes.ilog2()))
    }
}

impl<'a> State<'a> {
    pub fn new(draw: Draw<'a>, key: &'a mut Key) -> Self {
        Self {
            draw,
            asked: Asked::of(key, draw.stage),
            key,
            assumed: Assumed::default(),
        }
    }

    /// Asks, and records. A null descriptor is taken to answer `default`.
    fn ask_or(&mut self, question: Question, default: u32) -> u32 {
        let stage = self.draw.stage;
        if !self.asked.insert(question)
            && let Some(known) = self
                .key
                .0
                .iter()
                .rfind(|it| it.question == question && it.stage == stage)
        {
            return known.answer;
        }
        let given = self.draw.answer(question);
        let answer = given.unwrap_or(default);
        self.key.0.push(Entry {
            question,
            answer,
            stage,
            was_null: given.is_none(),
        });
        answer
    }

    fn ask(&mut self, question: Question) -> u32 {
        self.ask_or(question, 0)
    }

    /// The value of a field of a register.
    pub fn field(&mut self, field: Field) -> u32 {
        self.bits(field) >> field.low
    }

    /// The register of a field, with all other bits cleared.
    pub fn bits(&mut self, field: Field) -> u32 {
        let (register, mask) = (field.dword, field.mask());
        // This is most of the questions, and reading again is quicker than a general comparison.
        let answer = self.draw.registers.get(register) & mask;
        let is_same = |known: &Entry| matches!(known.question, Question::Bits(a, b) if a == register && b == mask);
        if !self.key.0.iter().rev().any(is_same) {
            let question = Question::Bits(register, mask);
            self.key.0.push(Entry {
                question,
                answer,
                stage: self.draw.stage,
                was_null: false,
            });
        }
        answer
    }

    pub fn holds(&mut self, question: Question) -> bool {
        self.ask(question) != 0
    }

    pub fn word(&mut self, slot: Slot) -> u32 {
        self.ask(Question::Word(slot))
    }

    pub fn buffer_layout(&mut self, slot: Slot) -> BufferLayout {
        let bits = self.ask(Question::BufferLayout(slot));
        let swizzle = (bits & 2 != 0).then_some(((bits >> 2 & 3) + 1, (bits >> 4 & 3) + 3));
        BufferLayout {
            adds_lane: bits & 1 != 0,
            swizzle,
            has_loose_end: bits >> 9 != 0,
            check: (bits >> 8 & 1 != 0).then_some(RangeCheck::from_bits(bits >> 6 & 3)),
        }
    }

    /// The last word of a V#, with only its format and selection.
    pub fn buffer_format(&mut self, slot: Slot) -> u32 {
        self.ask(Question::BufferFormat(slot))
    }

    pub fn record_holds(&mut self, slot: Slot, bytes: u16) -> bool {
        self.ask_or(Question::RecordHolds(slot, bytes), 1) != 0
    }

    pub fn attribute_format(&mut self, slot: Slot, at: u16) -> Option<(NumberClass, [Select; 4])> {
        let bits = self.ask_or(Question::AttributeFormat(slot, at), NO_CLASS << 12);
        Some((*CLASSES.get(bits as usize >> 12)?, Select::unpack(bits)))
    }
}
