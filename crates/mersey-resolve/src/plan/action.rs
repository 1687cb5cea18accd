//! The actions of a resolve program, and what each does.

use mersey_gcn::{
    BufferDescriptor, DataFormat, DescriptorKind, Guest, ImageType, SamplerDescriptor,
};
use mersey_interface::{Memory, Slot};
use mersey_ir::{Op, evaluate};

use super::reader::Reader;
use super::words::words_at;

/// The offset of a load, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Offset {
    Constant(u32),
    Word(Slot),
    /// A word, and a number that may be negative.
    Sum(Slot, i32),
}

impl Offset {
    #[inline(always)]
    fn bytes(self, words: &[u32]) -> u64 {
        match self {
            Self::Constant(bytes) => bytes.into(),
            Self::Word(slot) => (words[slot.0 as usize] & !3).into(),
            Self::Sum(slot, more) => {
                u64::from(words[slot.0 as usize]).wrapping_add_signed(more.into()) & !3
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Literal(u32),
    /// A number that only the running shader knows. No plan has one.
    Variable(u16),
    Compute {
        op: Op,
        args: [Slot; 3],
    },
    /// A load fills one more word, which says whether all the others arrived.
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
    /// A V# for the memory that such a load reads.
    Source {
        base: [Slot; 2],
        offset: Offset,
        dwords: u8,
    },
    /// Puts words side by side.
    Gather {
        dwords: u8,
        words: [Slot; 8],
    },
    /// Copies a descriptor. One that is not valid, or that has not `arrived`, becomes all zeros.
    Descriptor {
        kind: DescriptorKind,
        dwords: u8,
        first: Slot,
        arrived: Option<Slot>,
    },
}

impl Action {
    /// How many words it fills.
    #[inline]
    pub fn size(&self) -> u32 {
        match *self {
            Self::Literal(_) | Self::Variable(_) | Self::Compute { .. } => 1,
            Self::Load { dwords, .. } | Self::LoadFromBuffer { dwords, .. } => {
                u32::from(dwords) + 1
            }
            Self::Source { .. } => 4,
            Self::Gather { dwords, .. } => dwords.into(),
            Self::Descriptor { kind, .. } => kind.size(),
        }
    }

    /// Visits each slot that it reads. That of a descriptor stands for the words after it.
    pub fn for_each_source(&mut self, mut visit: impl FnMut(&mut Slot)) {
        let (sources, offset): (&mut [Slot], _) = match self {
            Self::Literal(_) | Self::Variable(_) => (&mut [], None),
            Self::Compute { args, .. } => (args, None),
            Self::Load { base, offset, .. } | Self::Source { base, offset, .. } => {
                (base, Some(offset))
            }
            Self::LoadFromBuffer { buffer, offset, .. } => {
                (std::slice::from_mut(buffer), Some(offset))
            }
            Self::Gather { dwords, words } => (&mut words[..usize::from(*dwords)], None),
            Self::Descriptor { first, .. } => (std::slice::from_mut(first), None),
        };
        sources.iter_mut().for_each(&mut visit);
        if let Some(Offset::Word(slot) | Offset::Sum(slot, _)) = offset {
            visit(slot);
        }
    }
}

/// An action in its place.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The first word that it fills.
    pub slot: Slot,
    pub action: Action,
    /// A load is left out if this word is 0: the shader then does not reach it.
    pub guard: Option<Slot>,
}

impl Step {
    /// Fills the step's words. `borders` gives the address of the table of border colours.
    #[inline(always)]
    pub(super) fn run(
        &self,
        guest: &Guest,
        borders: impl FnOnce() -> u64,
        words: &mut [u32],
        reader: &mut Reader<'_, impl Memory + ?Sized>,
    ) {
        let (known, out) = words.split_at_mut(self.slot.0 as usize);
        let word = |slot: Slot| known[slot.0 as usize];

        let (address, dwords, held) = match self.action {
            Action::Load {
                base: [low, high],
                offset,
                dwords,
            } => {
                let address =
                    (guest.pointer(word(low), word(high)) & !3).wrapping_add(offset.bytes(known));
                (address, dwords, dwords)
            }
            Action::LoadFromBuffer {
                buffer,
                offset,
                dwords,
            } => {
                let buffer = guest.buffer(words_at(known, buffer));
                let offset = u64::from(offset.bytes(known) as u32);
                let held = buffer
                    .bytes()
                    .saturating_sub(offset)
                    .div_ceil(4)
                    .min(dwords.into());
                ((buffer.base() & !3) + offset, dwords, held as u8)
            }
            Action::Descriptor {
                kind: DescriptorKind::Sampler,
                first,
                arrived,
                ..
            } => {
                const WORDS: usize = DescriptorKind::Sampler.size() as usize;
                let is_there = arrived.is_none_or(|arrived| word(arrived) != 0);
                let [a, b, c, d] = if is_there {
                    words_at(known, first)
                } else {
                    [0; 4]
                };
                out[..WORDS].copy_from_slice(&[a, b, c, d, is_there.into(), 0, 0, 0, 0]);
                if let Some(offset) = SamplerDescriptor([a, b, c, d]).border_offset() {
                    let color = &mut out[DescriptorKind::BORDER_WORD as usize..WORDS];
                    reader.load_color(borders() + u64::from(offset), color);
                }
                return;
            }
            _ => return self.action.compute(guest, known, out),
        };
        let held = if self.guard.is_none_or(|guard| word(guard) != 0) {
            held
        } else {
            0
        };
        reader.load(address, [held, dwords], out);
    }
}

impl Action {
    /// Runs an action that reads no memory.
    #[inline(always)]
    fn compute(&self, guest: &Guest, known: &[u32], out: &mut [u32]) {
        let word = |slot: Slot| known[slot.0 as usize];
        match *self {
            Self::Descriptor {
                kind: DescriptorKind::Buffer,
                first,
                ..
            } => {
                let buffer = guest.buffer(words_at(known, first));
                out[..4].copy_from_slice(&buffer.0);
                if !buffer.is_buffer() {
                    out[..4].fill(0);
                }
            }
            Self::Descriptor {
                kind: DescriptorKind::Image,
                first,
                dwords,
                ..
            } => {
                let image = guest.image(match dwords {
                    8 => words_at(known, first),
                    _ => {
                        let [a, b, c, d] = words_at(known, first);
                        [a, b, c, d, 0, 0, 0, 0]
                    }
                });
                let is_valid = image.image_type() != ImageType::Invalid
                    && image.data_format() != DataFormat::Invalid;
                out[..8].copy_from_slice(&image.0);
                if !is_valid {
                    out[..8].fill(0);
                }
            }
            Self::Source {
                base: [low, high],
                offset,
                dwords,
            } => {
                let address =
                    (guest.pointer(word(low), word(high)) & !3).wrapping_add(offset.bytes(known));
                let source = BufferDescriptor::raw(0, 4 * u32::from(dwords)).to(guest.generation());
                out[..4].copy_from_slice(&source.with_base(address).0);
            }
            Self::Literal(bits) => out[0] = bits,
            Self::Compute { op, args } => out[0] = evaluate(op, args.map(word)).unwrap_or(0),
            Self::Gather { dwords, words } => {
                for (out, &slot) in out.iter_mut().zip(&words[..usize::from(dwords)]) {
                    *out = word(slot);
                }
            }
            Self::Variable(_)
            | Self::Load { .. }
            | Self::LoadFromBuffer { .. }
            | Self::Descriptor { .. } => {}
        }
    }
}
