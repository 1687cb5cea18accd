//! Which opcode each number stands for, built from the table at compile time.

use super::layout::{header, opcode_extension};
use crate::instruction::opcode::Opcode;
use crate::instruction::{Encoding, Isa, Origin};

/// Which opcode has each number of each encoding.
struct Numbering {
    others: [[Option<Opcode>; 256]; Encoding::Exp as usize + 1],
    /// By bits 16 to 25 of the instruction, of which the lowest is the top bit of the number.
    vop3: [Option<Opcode>; 1024],
}

static NUMBERINGS: [Numbering; 2] = [Numbering::of(Isa::Base), Numbering::of(Isa::Neo)];

impl Isa {
    /// The opcode of an instruction that starts with `first`, or else the number that has none.
    #[inline(always)]
    pub(crate) fn opcode(self, encoding: Encoding, first: u32) -> Result<Opcode, u16> {
        let low = header(encoding).opcode.get(first.into());
        let number = match (self, opcode_extension(encoding)) {
            (Isa::Neo, Some((field, weight))) => low + field.get(first.into()) * weight,
            _ => low,
        };
        let numbering = &NUMBERINGS[self as usize];
        let opcode = match encoding {
            Encoding::Vop3 => numbering.vop3[(first >> 16) as usize % 1024],
            _ => numbering.others[encoding as usize][number as usize % 256],
        };
        opcode.ok_or(number as u16)
    }
}

impl Numbering {
    const fn of(isa: Isa) -> Self {
        let (mut others, mut vop3) = ([[None; _]; _], [None; _]);
        let is_neo = matches!(isa, Isa::Neo);
        let mut index = 0;
        while !matches!(Opcode::ALL[index].origin(), Origin::Gfx10) {
            let info = Opcode::ALL[index].info();
            let is_known = is_neo || matches!(Opcode::ALL[index].origin(), Origin::Gfx7);
            let opcode = if is_known {
                Some(Opcode::ALL[index])
            } else {
                None
            };
            if !matches!(info.encoding, Encoding::Vop3) {
                let slot: &mut Option<_> =
                    &mut others[info.encoding as usize][info.number as usize];
                assert!(slot.is_none(), "two opcodes share a number");
                *slot = opcode;
            }
            if let Some(number) = info.vop3_number() {
                let slot = (number % 512 * 2 + number / 512) as usize;
                let taken: &Option<_> = &vop3[slot];
                assert!(!is_neo || taken.is_none(), "two opcodes share a number");
                vop3[slot] = opcode;
                // GFX7 ignores the top bit. Neo's rows come later and clear their slots, so that
                // code for Neo is refused rather than misread.
                if !is_neo {
                    vop3[slot | 1] = opcode;
                }
            }
            index += 1;
        }
        Self { others, vop3 }
    }
}
