//! The registers of the register file, and the one word that says what each holds.

use std::ops::Range;

use mersey_gcn::{Sgpr, Vgpr};
use mersey_interface::Slot;
use mersey_ir::{MAX_LANES, Value};

use crate::cfg::{MAX_VARIABLES, Program};

/// The most VGPRs whose lanes are followed one by one.
pub(crate) const MAX_SPILLS: usize = 8;
/// The most registers that all the blocks of a function may have together.
pub(crate) const MAX_DEFS: usize = 1 << 26;

const FIRST_VGPR: usize = 140;
const LANES: usize = MAX_LANES as usize;
pub(super) const MAX_WIDTH: usize =
    (FIRST_VGPR + 256 + LANES * MAX_SPILLS + MAX_VARIABLES).next_multiple_of(8);

/// A register, or a lane of a VGPR in which a scalar is spilled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register(pub usize);

impl Register {
    pub const SCC: Self = Self(128);
    /// Picks the entry of a loop that has several.
    pub const SELECTOR: Self = Self(129);
    /// How many sides of forks wait.
    pub const FORK_DEPTH: Self = Self(130);
    /// Whether a fork or a join goes elsewhere than to the next instruction.
    pub const LEAPS: Self = Self(131);
    /// The low dword of the address that a join goes to.
    pub const RESUMES_AT: Self = Self(132);
    /// Whether vector instructions are skipped.
    pub const VECTOR_SKIP: Self = Self(133);
    /// What the wave runs after the next rendezvous, and the half of the mailbox that that uses.
    pub const SEGMENT: Self = Self(134);
    pub const MAILBOX_HALF: Self = Self(135);
    /// The bits of `MODE` that govern floats, in a program that sets them.
    pub const MODE: Self = Self(136);
    /// A bit for each ordered counter at which the wave has had its turn.
    pub const TURNS_TAKEN: Self = Self(137);
    /// The halves of GFX10's `FLAT_SCRATCH`, which only `s_setreg` writes.
    pub const FLAT_SCRATCH: [Self; 2] = [Self(138), Self(139)];

    #[inline]
    pub fn sgpr(sgpr: Sgpr) -> Self {
        Self(sgpr.index() % 128)
    }

    /// The second register of a scalar destination. Both dwords of `null` go nowhere.
    #[inline]
    pub fn after(first: Sgpr) -> Self {
        Self::sgpr(first.plus((first != Sgpr::NULL).into()))
    }

    #[inline]
    pub fn vgpr(vgpr: Vgpr) -> Self {
        Self(FIRST_VGPR + vgpr.index())
    }

    /// The registers of the lanes of a VGPR, if it is one of `spills`. They follow the `vgprs` VGPRs.
    pub fn lanes(spills: &[Vgpr], vgprs: usize, vgpr: Vgpr) -> Option<Range<usize>> {
        let first = FIRST_VGPR + vgprs + LANES * spills.iter().position(|&known| known == vgpr)?;
        Some(first..first + LANES)
    }

    /// The VGPR and the lane that this register stands for, if it is a spill register.
    pub(super) fn spilled_in(self, spills: &[Vgpr], vgprs: usize) -> Option<(Vgpr, u32)> {
        let index = self.0.checked_sub(FIRST_VGPR + vgprs)?;
        Some((*spills.get(index / LANES)?, (index % LANES) as u32))
    }

    pub(super) fn as_vgpr(self) -> Vgpr {
        Vgpr((self.0 - FIRST_VGPR) as u8)
    }

    pub(super) fn is_vgpr(self, vgprs: usize) -> bool {
        (FIRST_VGPR..FIRST_VGPR + vgprs).contains(&self.0)
    }

    /// The register of a variable by which descriptors are picked. Those come last.
    pub fn variable(program: &Program, number: u8) -> Self {
        Self(FIRST_VGPR + program.vgprs + LANES * program.spills.len() + usize::from(number))
    }

    /// How many registers a program has: a multiple of eight.
    pub fn width(program: &Program) -> usize {
        (Self::variable(program, 0).0 + program.choices.variables).next_multiple_of(8)
    }
}

/// Which 32 lanes of a mask a scalar register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Half {
    Low,
    High,
}

/// A [`Def`], unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A value of the IR. [`Value::NONE`] if the register was never written.
    Value(Value),
    /// A word that the CPU resolves.
    Word(Slot),
    /// Half of a mask.
    Mask(Half, Value),
    /// Whatever a register holds as a block is entered. The index is that of the block and the register.
    Join(u32),
    /// A value that is built if it is read.
    Deferred(u32),
    /// Half of a mask that is built if it is read.
    DeferredMask(Half, u32),
}

/// What a register holds: a [`Kind`], and hints at how it will be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Def(u32);

const FLOAT: u32 = 1 << 3;
const MASK: u32 = 1 << 4;
const PAYLOAD_SHIFT: u32 = 5;

impl Def {
    /// A register that was never written. It reads as zero.
    pub const BLANK: Self = Self(0);
    /// To the scalar analysis, a register whose value the CPU cannot know.
    pub const UNKNOWN: Self = Self(u32::MAX);
    /// A VGPR whose value is in the [array](super::array). It has the form of a word that no plan has.
    pub const STORED: Self = Self(u32::MAX << PAYLOAD_SHIFT | 1);

    #[inline]
    pub(crate) fn new(kind: Kind) -> Self {
        let (tag, payload) = match kind {
            Kind::Value(value) => (0, value.as_u32()),
            Kind::Word(slot) => (1, slot.0),
            Kind::Mask(half, value) => (MASK + 2 + half as u32, value.as_u32()),
            Kind::Join(index) => (4, index),
            Kind::Deferred(index) => (5, index),
            Kind::DeferredMask(half, index) => (MASK + 6 + half as u32, index),
        };
        Self(payload << PAYLOAD_SHIFT | tag)
    }

    #[inline(always)]
    pub(crate) fn kind(self) -> Kind {
        let payload = self.0 >> PAYLOAD_SHIFT;
        let half = if self.0 & 1 == 0 {
            Half::Low
        } else {
            Half::High
        };
        match self.0 & 7 {
            0 => Kind::Value(Value::from_u32(payload)),
            1 => Kind::Word(Slot(payload)),
            2 | 3 => Kind::Mask(half, Value::from_u32(payload)),
            4 => Kind::Join(payload),
            5 => Kind::Deferred(payload),
            _ => Kind::DeferredMask(half, payload),
        }
    }

    /// As `!=`, in a form that becomes a few vector instructions.
    #[inline]
    pub(super) fn any_differs(a: &[Self; 8], b: &[Self; 8]) -> bool {
        a.iter().zip(b).fold(0, |bits, (a, b)| bits | a.0 ^ b.0) != 0
    }

    #[inline]
    pub fn word(slot: Slot) -> Self {
        Self::new(Kind::Word(slot))
    }

    #[inline]
    pub fn as_word(self) -> Option<Slot> {
        match self.kind() {
            Kind::Word(slot) => Some(slot),
            _ => None,
        }
    }

    /// The same, with the hint that it is a float.
    #[inline]
    pub(super) fn as_float(self) -> Self {
        Self(self.0 | FLOAT)
    }

    /// The same, with the hints of `other` too.
    #[inline]
    pub(super) fn hinted_by(self, other: Self) -> Self {
        Self(self.0 | other.0 & (FLOAT | MASK))
    }

    /// Whether it was a float on some path.
    #[inline]
    pub fn seems_float(self) -> bool {
        self.0 & FLOAT != 0
    }

    /// Whether it was half of a mask on some path.
    #[inline]
    pub fn seems_mask(self) -> bool {
        self.0 & MASK != 0
    }
}
