//! Where each encoding keeps its fields, for the decoder and the encoder alike. Bits count across
//! both dwords.

use crate::field::{Field, bit, bits};
use crate::instruction::Encoding;

/// The top bits that mark an encoding, and the place of its opcode.
pub(crate) struct Header {
    pub(crate) mark: u32,
    pub(crate) mark_bits: u32,
    pub(crate) opcode: Field,
}

pub(crate) const fn header(encoding: Encoding) -> Header {
    let (mark, mark_bits, opcode) = match encoding {
        Encoding::Sop1 => (0b1_0111_1101, 9, bits(8, 15)),
        Encoding::Sopc => (0b1_0111_1110, 9, bits(16, 22)),
        Encoding::Sopp => (0b1_0111_1111, 9, bits(16, 22)),
        Encoding::Sopk => (0b1011, 4, bits(23, 27)),
        Encoding::Sop2 => (0b10, 2, bits(23, 29)),
        Encoding::Smrd => (0b11000, 5, bits(22, 26)),
        Encoding::Vop1 => (0b011_1111, 7, bits(9, 16)),
        Encoding::Vopc => (0b011_1110, 7, bits(17, 24)),
        Encoding::Vop2 => (0b0, 1, bits(25, 30)),
        Encoding::Vop3 => (0b11_0100, 6, bits(17, 25)),
        Encoding::Vop3p => (0b11_0011, 6, bits(16, 22)),
        Encoding::Vintrp => (0b11_0010, 6, bits(16, 17)),
        Encoding::Ds => (0b11_0110, 6, bits(18, 25)),
        Encoding::Flat => (0b11_0111, 6, bits(18, 24)),
        Encoding::Mubuf => (0b11_1000, 6, bits(18, 24)),
        Encoding::Mtbuf => (0b11_1010, 6, bits(16, 18)),
        Encoding::Mimg => (0b11_1100, 6, bits(18, 24)),
        // An export has no opcode field; the last bit of its mark reads as opcode 0.
        Encoding::Exp => (0b11_1110, 6, bit(26)),
    };
    Header {
        mark,
        mark_bits,
        opcode,
    }
}

/// The bit that Neo puts on top of an encoding's opcode, and what it is worth.
pub(crate) const fn opcode_extension(encoding: Encoding) -> Option<(Field, u32)> {
    match encoding {
        Encoding::Vop3 => Some((bit(16), 512)),
        Encoding::Mimg => Some((bit(0), 128)),
        _ => None,
    }
}

macro_rules! fields {
    ($($module:ident { $($name:ident $([$count:literal])? = $field:expr;)* })*) => {
        $(pub(crate) mod $module {
            use super::*;
            $(pub(crate) const $name: fields!(@type $($count)?) = $field;)*
        })*
    };
    (@type) => { Field };
    (@type $count:literal) => { [Field; $count] };
}
pub(crate) use fields;

fields! {
    sop {
        SRC0 = bits(0, 7);
        SRC1 = bits(8, 15);
        IMM = bits(0, 15);
        SDST = bits(16, 22);
    }
    smrd {
        OFFSET = bits(0, 7);
        IMMEDIATE = bit(8);
        BASE_PAIR = bits(9, 14);
        SDST = bits(15, 21);
    }
    vop {
        SRC0 = bits(0, 8);
        SRC1 = bits(9, 16);
        VDST = bits(17, 24);
    }
    vop3 {
        VDST = bits(0, 7);
        ABS = bits(8, 10);
        CLAMP = bit(11);
        CARRY = bits(8, 14);
        OP_SEL = bits(12, 15);
        SRC0 = bits(32, 40);
        SRC1 = bits(41, 49);
        SRC2 = bits(50, 58);
        OMOD = bits(59, 60);
        NEG = bits(61, 63);
    }
    vop3p {
        OP_SEL = bits(11, 13);
        THIRD_OP_SEL_HI = bit(14);
        CLAMP = bit(15);
        OP_SEL_HI = bits(59, 60);
    }
    sdwa {
        SRC0 = bits(32, 39);
        DST_PART = bits(40, 44);
        CLAMP = bit(45);
        OMOD = bits(46, 47);
        SDST = bits(40, 46);
        HAS_SDST = bit(47);
        SRC_PART[2] = [bits(48, 51), bits(56, 59)];
        NEG[2] = [bit(52), bit(60)];
        ABS[2] = [bit(53), bit(61)];
        IS_SCALAR[2] = [bit(55), bit(63)];
    }
    dpp {
        PATTERN = bits(40, 48);
        READS_ZERO = bit(51);
        NEG[2] = [bit(52), bit(54)];
        ABS[2] = [bit(53), bit(55)];
        MASKS = bits(56, 63);
    }
    vintrp {
        SRC = bits(0, 7);
        CHANNEL = bits(8, 9);
        ATTRIBUTE = bits(10, 15);
        VDST = bits(18, 25);
    }
    ds {
        OFFSET = bits(0, 15);
        GDS = bit(17);
        ADDRESS = bits(32, 39);
        DATA0 = bits(40, 47);
        DATA1 = bits(48, 55);
        VDST = bits(56, 63);
    }
    buffer {
        OFFSET = bits(0, 11);
        OFFEN = bit(12);
        IDXEN = bit(13);
        GLC = bit(14);
        ADDR64 = bit(15);
        LDS = bit(16);
        DATA_FORMAT = bits(19, 22);
        NUMBER_FORMAT = bits(23, 25);
        VADDR = bits(32, 39);
        VDATA = bits(40, 47);
        RESOURCE_QUAD = bits(48, 52);
        SLC = bit(54);
        TFE = bit(55);
        SOFFSET = bits(56, 63);
    }
    mimg {
        DMASK = bits(8, 11);
        UNORM = bit(12);
        GLC = bit(13);
        DA = bit(14);
        R128 = bit(15);
        TFE = bit(16);
        LWE = bit(17);
        SLC = bit(25);
        VADDR = bits(32, 39);
        VDATA = bits(40, 47);
        RESOURCE_QUAD = bits(48, 52);
        SAMPLER_QUAD = bits(53, 57);
        A16 = bit(62);
        D16 = bit(63);
    }
    flat {
        GLC = bit(16);
        SLC = bit(17);
        ADDRESS = bits(32, 39);
        DATA = bits(40, 47);
        TFE = bit(55);
        VDST = bits(56, 63);
    }
    exp {
        ENABLE = bits(0, 3);
        TARGET = bits(4, 9);
        COMPRESSED = bit(10);
        DONE = bit(11);
        VALID_MASK = bit(12);
        SOURCES = bits(32, 63);
    }
}
