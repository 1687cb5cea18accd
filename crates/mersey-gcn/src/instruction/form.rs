//! The encodings of a vector ALU instruction, and what the later ones say about which bits it works on.

use crate::field::field_enum;

/// How a vector ALU instruction is encoded. GFX7 has only the first two, which mean the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorForm {
    /// VOP1, VOP2 or VOPC (`_e32`).
    Short,
    /// VOP3 (`_e64`).
    Long,
    /// VOP3 with an `op_sel` that is not zero. Bit `i`: source `i` is the high half of its dword.
    /// [`Self::HIGH_RESULT`]: so is the result. Only 16-bit operands have their bit set, but
    /// see [`Layout::Permute`](crate::Layout::Permute).
    HighHalves(u8),
    /// A short form with sub-dword addressing (`_sdwa`).
    Sdwa(Sdwa),
    /// A short form whose first source comes from another lane (`_dpp`).
    Dpp(Dpp),
    /// GFX10: the same, with any lane of the same eight for each (`dpp8`). An inactive one gives 0.
    Dpp8(Octet),
    /// The same, but inactive lanes are read too.
    Dpp8Inactive(Octet),
    /// VOP3P.
    Packed(Packed),
}

impl VectorForm {
    /// The destination's bit of [`Self::HighHalves`].
    pub const HIGH_RESULT: u8 = 1 << 3;

    /// VOP3 with this `op_sel`.
    pub(crate) const fn long(op_sel: u8) -> Self {
        match op_sel {
            0 => Self::Long,
            _ => Self::HighHalves(op_sel),
        }
    }
}

field_enum! {
    /// What the bits outside a [`Part`] become.
    Fill {
        Zero = 0,
        /// Those above it copy its top bit, and those below are zero.
        Sign = 1,
        /// Only in a destination.
        Kept = 2,
    } else Zero
}

/// A byte, a half or the whole of a dword, and its [`Fill`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part(u8);

impl Part {
    /// All 32 bits.
    pub const WHOLE: Self = Self(6);

    /// The low or the high 16 bits, by `index`.
    pub const fn half(index: u8, fill: Fill) -> Self {
        Self(4 + index % 2).with_fill(fill)
    }

    /// Its lowest bit.
    pub const fn offset(self) -> u32 {
        [0, 8, 16, 24, 0, 16, 0][self.place()]
    }

    /// How many bits it has.
    pub const fn width(self) -> u32 {
        [8, 8, 8, 8, 16, 16, 32][self.place()]
    }

    /// What the other bits become.
    pub const fn fill(self) -> Fill {
        Fill::from_bits(self.0 as u32 >> 3)
    }

    /// The part with this code, unless the code is reserved.
    pub(crate) const fn from_bits(code: u32) -> Option<Self> {
        match (code & 7, code >> 3) {
            (..7, ..3) => Some(Self(code as u8)),
            _ => None,
        }
    }

    pub(crate) const fn bits(self) -> u8 {
        self.0
    }

    /// The hardware's number for it, without the fill.
    pub(crate) const fn place(self) -> usize {
        self.0 as usize & 7
    }

    pub(crate) const fn with_place(self, place: usize) -> Self {
        Self(self.0 & !7 | place as u8)
    }

    pub(crate) const fn with_fill(self, fill: Fill) -> Self {
        Self(self.0 & 7 | (fill as u8) << 3)
    }
}

/// The parts of their dwords that an instruction reads and writes. An absent operand is whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    /// What is taken from the first two sources, before `abs` and `neg`.
    pub src: [Part; 2],
    /// Where the low bits of the result go.
    pub dst: Part,
}

/// Which lane each lane reads. A row is 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LanePattern {
    /// The lane of the same quad that two bits for each lane name.
    Quad(u8),
    /// The lane that is 1 to 15 higher, if the row has it.
    ShiftLeft(u8),
    /// The lane that is 1 to 15 lower, if the row has it.
    ShiftRight(u8),
    /// The lane that is 1 to 15 lower, around the row.
    RotateRight(u8),
    /// The row backwards.
    Mirror,
    /// Each half of the row backwards.
    HalfMirror,
    /// GFX10: this lane of the row.
    Share(u8),
    /// GFX10: the lane whose number differs in these of its four lowest bits.
    Xor(u8),
}

/// Three bits for each of eight lanes, which name the lane that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Octet(pub(crate) [u8; 3]);

impl Octet {
    pub(crate) const fn from_bits(bits: u32) -> Self {
        let [low, middle, high, _] = bits.to_le_bytes();
        Self([low, middle, high])
    }

    /// The 24 bits, with those of the first lane lowest.
    pub const fn bits(self) -> u32 {
        u32::from_le_bytes([self.0[0], self.0[1], self.0[2], 0])
    }
}

bitflags::bitflags! {
    /// What a lane does whose source is not there. Without these, it takes no part.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Absence: u8 {
        /// `bound_ctrl`: it reads 0.
        const READS_ZERO = 1 << 0;
        /// GFX10's `fi`: an inactive lane is read as any other, so only one outside the row is absent.
        const READS_INACTIVE = 1 << 1;
    }
}

impl LanePattern {
    pub(crate) const fn from_bits(code: u32) -> Option<Self> {
        let count = code as u8 % 16;
        Some(match code {
            ..=0xff => Self::Quad(code as u8),
            0x101..=0x10f => Self::ShiftLeft(count),
            0x111..=0x11f => Self::ShiftRight(count),
            0x121..=0x12f => Self::RotateRight(count),
            0x140 => Self::Mirror,
            0x141 => Self::HalfMirror,
            0x150..=0x15f => Self::Share(count),
            0x160..=0x16f => Self::Xor(count),
            _ => return None,
        })
    }

    pub(crate) const fn bits(self) -> u32 {
        match self {
            Self::Quad(lanes) => lanes as u32,
            Self::ShiftLeft(count) => 0x100 + count as u32,
            Self::ShiftRight(count) => 0x110 + count as u32,
            Self::RotateRight(count) => 0x120 + count as u32,
            Self::Mirror => 0x140,
            Self::HalfMirror => 0x141,
            Self::Share(lane) => 0x150 + lane as u32,
            Self::Xor(bits) => 0x160 + bits as u32,
        }
    }
}

/// Where the first source, which is a VGPR, comes from, and which lanes take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// The lane that is read.
    pub pattern: LanePattern,
    /// What a lane does whose source is off or outside the row.
    pub absence: Absence,
    /// The bank mask, then the row mask.
    pub(crate) masks: u8,
}

impl Dpp {
    /// Whether a lane without a source reads 0.
    pub const fn reads_zero(self) -> bool {
        self.absence.contains(Absence::READS_ZERO)
    }

    /// Bit `i`: quad `i` of each row takes part.
    pub const fn bank_mask(self) -> u8 {
        self.masks % 16
    }

    /// Bit `i`: row `i` takes part.
    pub const fn row_mask(self) -> u8 {
        self.masks / 16
    }
}

/// Which halves of its sources a packed instruction works on, with a bit for each source.
///
/// The instruction's `neg` is for the low result. In a [mixed](crate::Layout::Mixed) one, a source
/// is a half if its bit of `op_sel_hi` is set, `op_sel` says which, and `neg_hi` is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packed {
    /// The low result reads the high half.
    pub op_sel: u8,
    /// The high result reads the high half.
    pub op_sel_hi: u8,
    /// The sign is flipped for the high result.
    pub neg_hi: u8,
}
