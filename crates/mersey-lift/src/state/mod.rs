//! The one way in which the compiler learns about guest state.
//!
//! It asks a [`Question`], and the question and its answer are recorded. That record is the
//! variant's [`Key`]: any draw that gives the same answers would have got the same shader. A
//! question asks for a decision, not for the bits behind it, so that a key splits only where the
//! code would.

mod image;

use mersey_gcn::{
    BufferDescriptor, ColorInfo, DataFormat, ImageDescriptor, NumberFormat, Register,
    SamplerDescriptor, Select,
};
use mersey_interface::{NumberClass, Registers, Slot};

pub(crate) use self::image::Reading;
pub use self::image::{ImageQuestion, SamplerQuestion};
use crate::resolve::words_at;

/// Something that the compiler wants to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// These bits of a register.
    Bits(Register, u32),
    /// Whether the stage is compiled for a known next one.
    IsLinked,
    /// Which of these parameters the next stage reads.
    Consumed(u32),
    /// Whether a V# is swizzled and how, and whether it adds the lane to the index.
    BufferLayout(Slot),
    /// Whether a V# has a stride, which decides how its range is checked.
    BufferHasStride(Slot),
    /// A V#'s format and component selection.
    BufferFormat(Slot),
    /// The numbers that a V# gives as a vertex attribute, if Vulkan has its format, and its
    /// component selection.
    AttributeFormat(Slot),
    /// Something about a T#.
    Image(Slot, ImageQuestion),
    /// Something about an S#.
    Sampler(Slot, SamplerQuestion),
    /// The numbers that a colour target takes.
    TargetClass(u8),
    /// Whether a colour target is normalised, with at most eight bits in a component.
    TargetIsCoarse(u8),
}

/// The state of one draw.
#[derive(Clone, Copy)]
pub struct Draw<'a> {
    /// The register file.
    pub registers: &'a dyn Registers,
    /// What the resolve program gave.
    pub words: &'a [u32],
    /// A bit for each parameter that the next stage reads, if the stages are linked.
    pub consumed: Option<u32>,
}

const CLASSES: [NumberClass; 3] = [NumberClass::Float, NumberClass::Uint, NumberClass::Sint];
const SELECTION: u32 = 0xfff;
const BUFFER_FORMAT: u32 = 0x7_ffff;
const NO_CLASS: u32 = 3;

/// The numbers that a format gives to a shader.
pub(crate) fn class_of(format: NumberFormat) -> NumberClass {
    match format {
        NumberFormat::Uint => NumberClass::Uint,
        NumberFormat::Sint => NumberClass::Sint,
        _ => NumberClass::Float,
    }
}

/// The numbers that a vertex attribute gives, if every desktop device can fetch its format.
pub(crate) fn attribute_class(data: DataFormat, number: NumberFormat) -> Option<NumberClass> {
    use DataFormat::*;
    use NumberFormat::{Float, Sint, Snorm, Uint, Unorm};
    let fetchable = match data {
        F8 | F8_8 | F8_8_8_8 => matches!(number, Unorm | Snorm | Uint | Sint),
        F16 | F16_16 | F16_16_16_16 => matches!(number, Unorm | Snorm | Uint | Sint | Float),
        F32 | F32_32 | F32_32_32 | F32_32_32_32 => matches!(number, Uint | Sint | Float),
        F2_10_10_10 => number == Unorm,
        _ => false,
    };
    fetchable.then(|| class_of(number))
}

impl Draw<'_> {
    /// The answer to a question. A null descriptor has none, where any variant would serve it.
    pub fn answer(&self, question: Question) -> Option<u32> {
        let buffer = |slot| BufferDescriptor(words_at(self.words, slot));
        let real_buffer = |slot| Some(buffer(slot)).filter(|buffer| buffer.0 != [0; 4]);
        let target = |target| ColorInfo(self.registers.get(Register::cb_color_info(target).0));
        Some(match question {
            Question::Bits(register, mask) => self.registers.get(register.0) & mask,
            Question::IsLinked => self.consumed.is_some().into(),
            Question::Consumed(parameters) => self.consumed.unwrap_or(0) & parameters,
            Question::BufferHasStride(slot) => (real_buffer(slot)?.stride() != 0).into(),
            Question::BufferLayout(slot) => {
                let buffer = real_buffer(slot)?;
                let swizzle = 1 | buffer.element_size_code() << 1 | buffer.index_stride_code() << 3;
                u32::from(buffer.add_tid()) | (swizzle * u32::from(buffer.swizzled())) << 1
            }
            Question::BufferFormat(slot) => buffer(slot).0[3] & BUFFER_FORMAT,
            Question::AttributeFormat(slot) => {
                let buffer = buffer(slot);
                let class = attribute_class(buffer.data_format(), buffer.number_format());
                // Vulkan pads a format that lacks components, where the guest repeats them.
                let exists = |select: &Select| {
                    select
                        .component()
                        .is_none_or(|at| (at as u32) < buffer.data_format().components())
                };
                let class = class.filter(|_| buffer.dst_sel().iter().all(exists));
                class.map_or(NO_CLASS, |class| class as u32) << 12 | buffer.0[3] & SELECTION
            }
            Question::Image(slot, question) => {
                question.answer(ImageDescriptor(words_at(self.words, slot)))?
            }
            Question::Sampler(slot, question) => {
                question.answer(SamplerDescriptor(words_at(self.words, slot)))
            }
            Question::TargetClass(index) => class_of(target(index).number_format()) as u32,
            Question::TargetIsCoarse(index) => {
                let (info, bits) = (target(index), target(index).data_format().component_bits());
                let normalised = matches!(
                    info.number_format(),
                    NumberFormat::Unorm | NumberFormat::Snorm
                );
                (normalised && !bits.is_empty() && bits.iter().all(|&bits| bits <= 8)).into()
            }
        })
    }
}

/// The questions that a compile asked, in order, with their answers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key(Vec<(Question, u32)>);

impl Key {
    /// The first question that `draw` answers otherwise, if there is one.
    pub fn first_difference(&self, draw: &Draw<'_>) -> Option<Question> {
        let differs = |&&(question, answer): &&(Question, u32)| {
            draw.answer(question).is_some_and(|other| other != answer)
        };
        self.0.iter().find(differs).map(|&(question, _)| question)
    }
}

/// How a buffer's addresses are formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BufferLayout {
    pub adds_lane: bool,
    /// The base-two logarithms of the element size and the index stride.
    pub swizzle: Option<(u32, u32)>,
}

/// A draw's state behind the accessor that records what is asked of it.
pub(crate) struct State<'a> {
    draw: Draw<'a>,
    key: &'a mut Key,
}

fn selection(bits: u32) -> [Select; 4] {
    BufferDescriptor([0, 0, 0, bits]).dst_sel()
}

impl<'a> State<'a> {
    pub fn new(draw: Draw<'a>, key: &'a mut Key) -> Self {
        key.0.clear();
        Self { draw, key }
    }

    /// Asks, and records. A null descriptor is taken to answer `default`.
    fn ask_or(&mut self, question: Question, default: u32) -> u32 {
        if let Some(&(_, answer)) = self.key.0.iter().rfind(|(asked, _)| *asked == question) {
            return answer;
        }
        let answer = self.draw.answer(question).unwrap_or(default);
        self.key.0.push((question, answer));
        answer
    }

    fn ask(&mut self, question: Question) -> u32 {
        self.ask_or(question, 0)
    }

    /// A register with all but the bits of `mask` cleared.
    pub fn bits(&mut self, register: Register, mask: u32) -> u32 {
        self.ask(Question::Bits(register, mask))
    }

    /// Whether the next stage may read a parameter.
    pub fn may_be_consumed(&mut self, parameter: u8) -> bool {
        self.ask(Question::IsLinked) == 0 || self.consumed_among(1 << parameter) != 0
    }

    /// Those of `parameters` that the next stage is known to read.
    pub fn consumed_among(&mut self, parameters: u32) -> u32 {
        self.ask(Question::Consumed(parameters))
    }

    pub fn buffer_layout(&mut self, slot: Slot) -> BufferLayout {
        let bits = self.ask(Question::BufferLayout(slot));
        let swizzle = (bits & 2 != 0).then_some(((bits >> 2 & 3) + 1, (bits >> 4) + 3));
        BufferLayout {
            adds_lane: bits & 1 != 0,
            swizzle,
        }
    }

    pub fn buffer_has_stride(&mut self, slot: Slot) -> bool {
        self.ask(Question::BufferHasStride(slot)) != 0
    }

    /// The last word of a V#, with only its format and selection.
    pub fn buffer_format(&mut self, slot: Slot) -> u32 {
        self.ask(Question::BufferFormat(slot))
    }

    pub fn attribute_format(&mut self, slot: Slot) -> Option<(NumberClass, [Select; 4])> {
        let bits = self.ask(Question::AttributeFormat(slot));
        Some((*CLASSES.get(bits as usize >> 12)?, selection(bits)))
    }

    pub fn target_class(&mut self, target: u8) -> NumberClass {
        CLASSES[self.ask(Question::TargetClass(target)) as usize]
    }

    pub fn target_is_coarse(&mut self, target: u8) -> bool {
        self.ask(Question::TargetIsCoarse(target)) != 0
    }
}
