//! The fields of an instruction's word, by category.

#![allow(missing_docs, reason = "each field has the name of what it holds")]

/// A number that lies in one run of bits, or in two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The first bit and the width of its low part, and of its high part.
    parts: [(u8, u8); 2],
}

impl Field {
    pub const fn bits(first: u8, last: u8) -> Self {
        Self {
            parts: [(first, last - first + 1), (0, 0)],
        }
    }

    pub const fn bit(at: u8) -> Self {
        Self::bits(at, at)
    }

    /// This field, with the bits of `high` above its own.
    pub const fn then(self, high: Self) -> Self {
        Self {
            parts: [self.parts[0], high.parts[0]],
        }
    }

    /// Some bits of a field that is one run, counted from its own first.
    pub const fn part(self, first: u8, last: u8) -> Self {
        Self::bits(self.parts[0].0 + first, self.parts[0].0 + last)
    }

    pub const fn width(self) -> u32 {
        (self.parts[0].1 + self.parts[1].1) as u32
    }

    pub const fn mask(self) -> u64 {
        self.put(u32::MAX)
    }

    /// A word that has the low bits of `value` here, and zeros elsewhere.
    #[inline(always)]
    pub const fn put(self, value: u32) -> u64 {
        let ([(low_at, low), (high_at, high)], value) = (self.parts, value as u64);
        (value & ((1 << low) - 1)) << low_at | (value >> low & ((1 << high) - 1)) << high_at
    }

    #[inline(always)]
    pub const fn get(self, word: u64) -> u32 {
        let [(low_at, low), (high_at, high)] = self.parts;
        (word >> low_at & ((1 << low) - 1) | (word >> high_at & ((1 << high) - 1)) << low) as u32
    }

    #[inline(always)]
    pub const fn signed(self, word: u64) -> i32 {
        (self.get(word) << (32 - self.width())) as i32 >> (32 - self.width())
    }

    #[inline(always)]
    pub const fn is_set(self, word: u64) -> bool {
        word & self.mask() != 0
    }
}

pub const CATEGORY: Field = Field::bits(61, 63);
/// Waits for textures and for memory beyond the core.
pub const SY: Field = Field::bit(60);
/// Lanes may be parked here.
pub const JP: Field = Field::bit(59);
/// Waits for special functions and local memory, and for late reads. Categories 5 and 6 lack it.
pub const SS: Field = Field::bit(44);
pub const DESTINATION: Field = Field::bits(32, 39);
/// In categories 1 to 4.
pub const REPEAT: Field = Field::bits(40, 41);
/// The last use of a value of `a0.x`.
pub const UL: Field = Field::bit(45);

/// Category 0.
pub mod flow {
    use super::Field;

    pub const OPCODE: Field = Field::bits(55, 58).then(Field::bit(49));
    pub const OFFSET: Field = Field::bits(0, 31);
    pub const KIND: Field = Field::bits(37, 39);
    pub const REPEAT: Field = Field::bits(40, 42);
    pub const EQ: Field = Field::bit(48);
    pub const NEGATE: [Field; 2] = [Field::bit(52), Field::bit(45)];
    pub const PREDICATE: [Field; 2] = [Field::bits(53, 54), Field::bits(46, 47)];

    /// The distance to a branch's target, in the 20 bits that every GPU honours.
    pub const fn offset(word: u64) -> i32 {
        OFFSET.part(0, 19).signed(word)
    }
}

/// Category 1.
pub mod mov {
    use super::Field;

    pub const OPCODE: Field = Field::bits(57, 58);
    pub const SOURCE: Field = Field::bits(0, 31);
    pub const SOURCE_KIND: Field = Field::bits(53, 54);
    pub const SOURCE_REPEATS: Field = Field::bit(43);
    pub const SOURCE_TYPE: Field = Field::bits(50, 52);
    pub const DESTINATION_TYPE: Field = Field::bits(46, 48);
    pub const IS_RELATIVE: Field = Field::bit(49);
    pub const ROUNDING: Field = Field::bits(55, 56);
}

/// Categories 2 and 4.
pub mod alu {
    use super::Field;

    pub const OPCODE: Field = Field::bits(53, 58);
    pub const SOURCES: [Field; 2] = [Field::bits(0, 15), Field::bits(16, 31)];
    pub const SOURCE_REPEATS: [Field; 2] = [Field::bit(43), Field::bit(51)];
    /// Without a repeat, the same bits count the slots that follow.
    pub const NOPS: Field = Field::bit(43).then(Field::bit(51));
    pub const SATURATE: Field = Field::bit(42);
    /// The destination has the other width than the sources.
    pub const CONVERTS: Field = Field::bit(46);
    /// The last fetch of a varying; on an addition, the sum is halved.
    pub const EI: Field = Field::bit(47);
    pub const CONDITION: Field = Field::bits(48, 50);
    pub const IS_FLAT: Field = Field::bit(50);
    pub const IS_FULL: Field = Field::bit(52);
}

/// Category 3.
pub mod alu3 {
    use super::Field;

    pub const OPCODE: Field = Field::bits(55, 58).then(Field::bit(13));
    pub const SOURCES: [Field; 3] = [Field::bits(0, 12), Field::bits(47, 54), Field::bits(16, 28)];
    pub const NEGATE: [Field; 3] = [Field::bit(14), Field::bit(30), Field::bit(31)];
    pub const SOURCE_REPEATS: [Field; 3] = [Field::bit(43), Field::bit(15), Field::bit(29)];
    pub const NOPS: Field = Field::bit(43).then(Field::bit(15));
    /// For the shifts, in the place of `SATURATE`.
    pub const IS_FULL: Field = Field::bit(42);
}

/// Category 5.
pub mod texture {
    use super::Field;

    pub const OPCODE: Field = Field::bits(54, 58);
    pub const IS_FULL: Field = Field::bit(0);
    pub const SOURCES: [Field; 3] = [Field::bits(1, 8), Field::bits(9, 16), Field::bits(21, 28)];
    pub const SAMPLER: Field = Field::bits(21, 24);
    pub const TEXTURE: Field = Field::bits(25, 31);
    pub const MASK: Field = Field::bits(40, 43);
    pub const TYPE: Field = Field::bits(44, 46);
    pub const IS_NOT_1D: Field = Field::bit(18);
    pub const IS_3D: Field = Field::bit(48);
    pub const IS_ARRAY: Field = Field::bit(49);
    pub const IS_SHADOW: Field = Field::bit(50);
    pub const IS_INDIRECT: Field = Field::bit(51);
    pub const HAS_OFFSET: Field = Field::bit(52);
    pub const IS_PROJECTED: Field = Field::bit(53);
    pub const MODE: Field = Field::bits(29, 31);
    pub const SET: Field = Field::bit(47).then(Field::bits(19, 20));
    /// For an operation across lanes, which they are.
    pub const LANES: Field = Field::bits(19, 20);
}

/// Category 6.
pub mod memory {
    use super::Field;

    pub const OPCODE: Field = Field::bits(54, 58);
    pub const TYPE: Field = Field::bits(49, 51);
    pub const COUNT: Field = Field::bits(24, 26);
    pub const LOAD_ADDRESS: Field = Field::bits(14, 21);
    pub const LOAD_OFFSET: Field = Field::bits(1, 13);
    pub const STORE_ADDRESS: Field = Field::bits(41, 48);
    pub const STORE_OFFSET: Field = Field::bits(32, 39).then(Field::bits(9, 13));
    pub const VALUE: Field = Field::bits(1, 8);
    /// An index is shifted, and then has the addend added.
    pub const INDEX_SHIFT: Field = Field::bits(12, 13);
    pub const INDEX_ADDEND: Field = Field::bits(9, 10);
    /// Each of these two counts is one less than what it says.
    pub const DIMENSIONS: Field = Field::bits(9, 10);
    pub const COMPONENTS: Field = Field::bits(12, 13);
    pub const IS_TYPED: Field = Field::bit(11);
    pub const SLOT: Field = Field::bits(41, 48);
    /// The general operands. Each is a number, and no register, if its flag is set.
    pub const FIRST: Field = Field::bits(14, 21);
    pub const FIRST_IS_NUMBER: Field = Field::bit(22);
    pub const SECOND: Field = Field::bits(24, 31);
    pub const SECOND_IS_NUMBER: Field = Field::bit(23);
    pub const DESTINATION_IS_NUMBER: Field = Field::bit(40);
    pub const SLOT_IS_NUMBER: Field = Field::bit(53);
    pub const SHUFFLE_MODE: Field = Field::bits(45, 47);
    /// In the form of a6xx that has a descriptor.
    pub const DESCRIPTOR_OPCODE: Field = Field::bits(14, 19);
    pub const SLOT_MODE: Field = Field::bits(6, 7);
    pub const IS_BINDLESS: Field = Field::bit(8);
    pub const SET: Field = Field::bits(1, 3);
}

/// Category 7.
pub mod barrier {
    use super::Field;

    pub const OPCODE: Field = Field::bits(55, 58);
    pub const WRITES: Field = Field::bit(51);
    pub const READS: Field = Field::bit(52);
    pub const LOCAL: Field = Field::bit(53);
    pub const GLOBAL: Field = Field::bit(54);
}
