//! The fields that GFX10 moves or adds. Any other is where GFX7 has it, or Neo.

use crate::field::{Field, bit, bits};
use crate::gfx7::layout::{self as gfx7, Header, fields};
use crate::instruction::Encoding;

pub(crate) const fn header(encoding: Encoding) -> Header {
    let (mark, opcode) = match encoding {
        Encoding::Smrd => (0b11_1101, bits(18, 25)),
        Encoding::Vop3 => (0b11_0101, bits(16, 25)),
        Encoding::Mubuf => (0b11_1000, bits(18, 25)),
        _ => return gfx7::header(encoding),
    };
    Header {
        mark,
        mark_bits: 6,
        opcode,
    }
}

/// The top bit of an opcode, where it lies apart from the others, and what it is worth.
pub(crate) const fn opcode_extension(encoding: Encoding) -> Option<(Field, u32)> {
    match encoding {
        Encoding::Mtbuf => Some((bit(53), 8)),
        Encoding::Mimg => gfx7::opcode_extension(encoding),
        _ => None,
    }
}

fields! {
    smem {
        BASE_PAIR = bits(0, 5);
        SDATA = bits(6, 12);
        DLC = bit(14);
        GLC = bit(16);
        OFFSET = bits(32, 52);
        SOFFSET = bits(57, 63);
    }
    vop3 {
        OP_SEL = bits(11, 14);
        CLAMP = bit(15);
    }
    // An interpolation as VOP3 has these in place of a first source.
    long_interp {
        ATTRIBUTE = bits(32, 37);
        CHANNEL = bits(38, 39);
        HIGH = bit(40);
    }
    dpp {
        READS_INACTIVE = bit(50);
        OCTET = bits(40, 63);
    }
    buffer {
        DLC = bit(15);
        FORMAT = bits(19, 25);
    }
    mimg {
        SCATTERED_DWORDS = bits(1, 2);
        DIM = bits(3, 5);
        DLC = bit(7);
    }
    flat {
        OFFSET = bits(0, 11);
        DLC = bit(12);
        LDS = bit(13);
        SEGMENT = bits(14, 15);
        BASE = bits(48, 54);
    }
}

/// The base of a scratch access whose address has no register, scalar or vector.
pub(crate) const NO_REGISTERS: u32 = 127;
