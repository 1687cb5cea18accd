//! The resolve program: what the CPU does at each draw to find a shader's descriptors and constants.
//!
//! It is a list of actions that fill an array of words. The array opens with the user data and the
//! program's address. An action may reach memory that the draw itself would not, so a read can
//! fail, and then gives zeros.

use mersey_gcn::{BufferDescriptor, DataFormat, ImageDescriptor, ImageType, Stage};
use mersey_interface::{Constant, Memory, Registers, Slot};
use mersey_ir::{Op, evaluate};

/// The first of the two words that hold the program's address.
pub const PROGRAM_ADDRESS: u8 = Stage::USER_DATA_DWORDS;
/// How many words come from registers.
pub(crate) const ROOT_WORDS: usize = PROGRAM_ADDRESS as usize + 2;

pub(crate) type Roots = [u32; ROOT_WORDS];

pub(crate) fn roots(stage: Stage, registers: &dyn Registers) -> Roots {
    let mut roots = [0; ROOT_WORDS];
    let first = stage.user_data(0).0;
    for (word, register) in roots
        .iter_mut()
        .zip(first..first + u16::from(PROGRAM_ADDRESS))
    {
        *word = registers.get(register);
    }
    let (low, high) = (
        registers.get(stage.pgm_lo().0),
        registers.get(stage.pgm_hi().0),
    );
    roots[ROOT_WORDS - 2] = low << 8;
    roots[ROOT_WORDS - 1] = (high & 0xff) << 8 | low >> 24;
    roots
}

/// The address in a pair of registers. The hardware ignores the top 16 bits.
pub(crate) fn pointer(low: u32, high: u32) -> u64 {
    u64::from(high & 0xffff) << 32 | u64::from(low)
}

/// The three kinds of descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "a V#, a T# and an S#")]
pub enum DescriptorKind {
    Buffer,
    Image,
    Sampler,
}

/// The offset of a load, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Offset {
    Constant(u32),
    Word(Slot),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Literal(u32),
    Compute {
        op: Op,
        args: [Slot; 3],
    },
    Load {
        base: [Slot; 2],
        offset: Offset,
        dwords: u8,
    },
    LoadFromBuffer {
        buffer: Slot,
        offset: Offset,
        dwords: u8,
    },
    /// Gathers the words of a descriptor. One that is not valid becomes all zeros.
    Descriptor {
        kind: DescriptorKind,
        dwords: u8,
        words: [Slot; 8],
    },
}

impl Action {
    /// How many words it fills.
    pub fn size(&self) -> u32 {
        match *self {
            Self::Literal(_) | Self::Compute { .. } => 1,
            Self::Load { dwords, .. } | Self::LoadFromBuffer { dwords, .. } => dwords.into(),
            Self::Descriptor {
                kind: DescriptorKind::Image,
                ..
            } => 8,
            Self::Descriptor { .. } => 4,
        }
    }

    pub fn for_each_source(&self, mut visit: impl FnMut(Slot)) {
        let (sources, offset): (&[Slot], _) = match self {
            Self::Literal(_) => (&[], None),
            Self::Compute { args, .. } => (args, None),
            Self::Load { base, offset, .. } => (base, Some(offset)),
            Self::LoadFromBuffer { buffer, offset, .. } => (&[*buffer], Some(offset)),
            Self::Descriptor { dwords, words, .. } => (&words[..usize::from(*dwords)], None),
        };
        sources.iter().copied().for_each(&mut visit);
        if let Some(&Offset::Word(slot)) = offset {
            visit(slot);
        }
    }
}

/// A resolve program.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The slot of the first word of user data.
    pub(crate) first: Slot,
    /// Each action with the first slot that it fills, in order of those slots.
    actions: Vec<(Slot, Action)>,
}

/// The `N` words from `slot`, or zeros if `words` was not resolved for the same program.
#[inline]
pub fn words_at<const N: usize>(words: &[u32], slot: Slot) -> [u32; N] {
    words
        .get(slot.0 as usize..)
        .and_then(<[u32]>::first_chunk)
        .copied()
        .unwrap_or([0; N])
}

impl Plan {
    pub(crate) fn new(first: Slot, actions: Vec<(Slot, Action)>) -> Self {
        Self { first, actions }
    }

    /// The slot after the last that it fills.
    pub(crate) fn end(&self) -> Slot {
        let last = self.actions.last();
        Slot(
            last.map_or(self.first.0 + ROOT_WORDS as u32, |(slot, action)| {
                slot.0 + action.size()
            }),
        )
    }

    /// The descriptors that it finds, in the order in which the code first uses them.
    pub fn descriptors(&self) -> impl Iterator<Item = (Slot, DescriptorKind)> {
        self.actions
            .iter()
            .filter_map(|&(slot, action)| match action {
                Action::Descriptor { kind, .. } => Some((slot, kind)),
                _ => None,
            })
    }

    pub(crate) fn run(
        &self,
        stage: Stage,
        registers: &dyn Registers,
        memory: &dyn Memory,
        words: &mut [u32],
    ) {
        words[self.first.0 as usize..][..ROOT_WORDS].copy_from_slice(&roots(stage, registers));
        for (slot, action) in &self.actions {
            let (known, rest) = words.split_at_mut(slot.0 as usize);
            perform(action, known, memory, &mut rest[..action.size() as usize]);
        }
    }
}

fn perform(action: &Action, known: &[u32], memory: &dyn Memory, out: &mut [u32]) {
    let word = |slot: Slot| known[slot.0 as usize];
    let bytes = |offset| match offset {
        Offset::Constant(bytes) => u64::from(bytes),
        Offset::Word(slot) => u64::from(word(slot)),
    };
    out.fill(0);
    let mut read = |address: u64, limit: u64| {
        let (mapped, _) = memory.bytes_at(address & !3).as_chunks();
        let dwords = usize::try_from(limit.div_ceil(4)).unwrap_or(usize::MAX);
        for (word, &bytes) in out.iter_mut().zip(mapped).take(dwords) {
            *word = u32::from_le_bytes(bytes);
        }
    };
    match *action {
        Action::Literal(bits) => out[0] = bits,
        Action::Compute { op, args } => out[0] = evaluate(op, args.map(word)).unwrap_or(0),
        Action::Load {
            base: [low, high],
            offset,
            ..
        } => {
            read(
                (pointer(word(low), word(high)) & !3) + bytes(offset),
                u64::MAX,
            );
        }
        Action::LoadFromBuffer { buffer, offset, .. } => {
            let (buffer, offset) = (
                BufferDescriptor(words_at(known, buffer)),
                bytes(offset) & !3,
            );
            read(
                buffer.base() + offset,
                buffer.bytes().saturating_sub(offset),
            );
        }
        Action::Descriptor {
            kind,
            dwords,
            words,
        } => {
            for (out, &slot) in out.iter_mut().zip(&words[..usize::from(dwords)]) {
                *out = word(slot);
            }
            if !is_valid(kind, out) {
                out.fill(0);
            }
        }
    }
}

fn is_valid(kind: DescriptorKind, words: &[u32]) -> bool {
    match kind {
        DescriptorKind::Buffer => BufferDescriptor(words_at(words, Slot(0))).is_buffer(),
        DescriptorKind::Image => {
            let image = ImageDescriptor(words_at(words, Slot(0)));
            image.image_type() != ImageType::Invalid && image.data_format() != DataFormat::Invalid
        }
        DescriptorKind::Sampler => true,
    }
}

/// The value of a shader's constant for one draw, on a host that binds buffers at `alignment`.
pub fn constant(
    constant: Constant,
    registers: &dyn Registers,
    words: &[u32],
    alignment: u32,
) -> u32 {
    let buffer = |slot| BufferDescriptor(words_at(words, slot));
    let bytes = |slot| u32::try_from(buffer(slot).bytes()).unwrap_or(u32::MAX);
    match constant {
        Constant::Word(slot) => words_at::<1>(words, slot)[0],
        Constant::Register(offset) => registers.get(offset),
        Constant::BufferSkip(slot) => buffer(slot).base() as u32 & (alignment - 1),
        Constant::BufferBytes(slot) => bytes(slot),
        Constant::BufferStride(slot) => buffer(slot).stride(),
        Constant::BufferRecords(slot) => buffer(slot).records(),
        _ => unreachable!("the lifter makes no other constant"),
    }
}
