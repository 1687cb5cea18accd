//! Which opcodes each instruction set has, and under what names and numbers. The tables that the
//! decoder looks in are built from the opcodes' rows at compile time.

use crate::field::Field;
use crate::gfx7::layout::Header;
use crate::instruction::*;
use crate::{gfx7, gfx10};

impl Generation {
    #[inline(always)]
    pub(super) const fn header(self, encoding: Encoding) -> Header {
        match self {
            Self::Gfx7 => gfx7::layout::header(encoding),
            Self::Gfx10 => gfx10::layout::header(encoding),
        }
    }

    #[inline(always)]
    pub(super) const fn opcode_extension(self, encoding: Encoding) -> Option<(Field, u32)> {
        match self {
            Self::Gfx7 => gfx7::layout::opcode_extension(encoding),
            Self::Gfx10 => gfx10::layout::opcode_extension(encoding),
        }
    }
}

impl Isa {
    /// Whether it has an opcode.
    pub const fn has(self, opcode: Opcode) -> bool {
        match self {
            Self::Base => matches!(opcode.origin(), Origin::Gfx7),
            Self::Neo => !matches!(opcode.origin(), Origin::Gfx10),
            Self::Rdna32 | Self::Rdna64 => !gfx10::numbering::drops(opcode),
        }
    }

    /// Its opcodes.
    pub fn opcodes(self) -> impl Iterator<Item = Opcode> + Clone {
        Opcode::ALL.iter().copied().filter(move |&it| self.has(it))
    }

    /// LLVM's name for one of its opcodes, without `_e32` or `_e64`.
    pub fn mnemonic(self, opcode: Opcode) -> &'static str {
        let renamed = self.renamed().find(|entry| entry.0 == opcode);
        renamed.map_or(opcode.mnemonic(), |entry| entry.1)
    }

    /// The opcode that it or another instruction set calls by this lower-case name.
    pub(crate) fn opcode_named(name: &str) -> Option<Opcode> {
        let mut renamed = Self::Rdna64.renamed();
        Opcode::from_mnemonic(name).or_else(|| Some(renamed.find(|entry| entry.1 == name)?.0))
    }

    fn renamed(self) -> impl Iterator<Item = (Opcode, &'static str)> {
        (gfx10::numbering::RENAMED.into_iter()).filter(move |_| self.is_rdna())
    }

    /// The shortest encoding that has one of its opcodes, and the opcode's number there.
    pub const fn place(self, opcode: Opcode) -> (Encoding, u16) {
        match self.generation() {
            Generation::Gfx7 => (opcode.encoding(), opcode.info().number),
            Generation::Gfx10 => gfx10::numbering::place(opcode),
        }
    }

    /// An opcode's number in the VOP3 encoding, if it has that form.
    pub const fn vop3_number(self, opcode: Opcode) -> Option<u16> {
        match self.place(opcode) {
            _ if !self.is_rdna() => opcode.info().vop3_number(),
            _ if gfx10::numbering::is_only_short(opcode) => None,
            (Encoding::Vintrp, number) => Some(number + 512),
            (encoding, number) => encoding.vop3_number(number, opcode.signature().layout),
        }
    }

    /// Whether an opcode can read its first source from another lane.
    pub fn has_dpp(self, opcode: Opcode) -> bool {
        self != Self::Base
            && opcode.info().has_sdwa_and_dpp()
            && self.place(opcode).0 != Encoding::Vop3
    }

    /// Whether an opcode can work on parts of its dwords.
    pub fn has_sdwa(self, opcode: Opcode) -> bool {
        let accumulates = opcode.signature().layout == Layout::Accumulate;
        self.has_dpp(opcode) && !(self.is_rdna() && accumulates)
    }

    /// Whether an encoding fills two dwords.
    #[inline(always)]
    pub(crate) const fn has_two_dwords(self, encoding: Encoding) -> bool {
        use Encoding::*;
        match encoding {
            Vop3 | Vop3p | Ds | Mubuf | Mtbuf | Flat | Mimg | Exp => true,
            Smrd => self.is_rdna(),
            _ => false,
        }
    }

    /// The encoding of an instruction that starts with `first`.
    #[inline(always)]
    pub(super) fn encoding(self, first: u32) -> Option<Encoding> {
        ENCODINGS[self.generation() as usize][first as usize >> 23]
    }

    /// The opcode of an instruction that starts with the two dwords of `word`, or else the number
    /// that has none.
    #[inline(always)]
    pub(super) fn opcode(self, encoding: Encoding, word: u64) -> Result<Opcode, u16> {
        let generation = self.generation();
        let low = generation.header(encoding).opcode.get(word);
        let number = match (self, generation.opcode_extension(encoding)) {
            (Self::Base, _) | (_, None) => low,
            (_, Some((field, weight))) => low + field.get(word) * weight,
        };
        let numbering = &NUMBERINGS[(self as usize).min(Self::Rdna32 as usize)];
        let opcode = match encoding {
            Encoding::Vop3 => numbering.vop3[(word >> 16) as usize % 1024],
            _ => numbering.others[encoding as usize][number as usize % 256],
        };
        opcode.ok_or(number as u16)
    }
}

/// For each generation, the encoding for each value of an instruction's top nine bits.
static ENCODINGS: [[Option<Encoding>; 512]; 2] =
    [encodings(Generation::Gfx7), encodings(Generation::Gfx10)];

const fn encodings(generation: Generation) -> [Option<Encoding>; 512] {
    use Encoding::*;
    // A longer mark comes after the shorter one that it is carved from.
    let order = [
        Vop2, Vop1, Vopc, Sop2, Sopk, Sop1, Sopc, Sopp, Smrd, Vop3, Vop3p, Vintrp, Ds, Flat, Mubuf,
        Mtbuf, Mimg, Exp,
    ];
    let mut table = [None; 512];
    let mut index = 0;
    while index < order.len() {
        let header = generation.header(order[index]);
        let free = 9 - header.mark_bits;
        let mut top = header.mark << free;
        while top >> free == header.mark {
            table[top as usize] = Some(order[index]);
            top += 1;
        }
        index += 1;
    }
    table
}

/// Which opcode has each number of each encoding.
struct Numbering {
    others: [[Option<Opcode>; 256]; Encoding::Exp as usize + 1],
    /// By bits 16 to 25 of the instruction. Before GFX10, the lowest is the top bit of the number.
    vop3: [Option<Opcode>; 1024],
}

/// Both sizes of wave share the last.
static NUMBERINGS: [Numbering; 3] = [
    Numbering::of(Isa::Base),
    Numbering::of(Isa::Neo),
    Numbering::of(Isa::Rdna32),
];

impl Numbering {
    const fn of(isa: Isa) -> Self {
        const fn claim(slot: &mut Option<Opcode>, opcode: Opcode) {
            assert!(slot.is_none(), "two opcodes share a number");
            *slot = Some(opcode);
        }
        let (mut others, mut vop3) = ([[None; _]; _], [None; _]);
        let mut opcodes = Opcode::ALL;
        while let [opcode, rest @ ..] = opcodes {
            opcodes = rest;
            let (encoding, number) = isa.place(*opcode);
            if isa.has(*opcode) && !matches!(encoding, Encoding::Vop3) {
                claim(&mut others[encoding as usize][number as usize], *opcode);
            }
            let Some(number) = isa.vop3_number(*opcode) else {
                continue;
            };
            let slot = match isa.generation() {
                Generation::Gfx7 => number % 512 * 2 + number / 512,
                Generation::Gfx10 => number,
            } as usize;
            match (isa, opcode.origin()) {
                // GFX7 ignores the top bit. Neo's rows come later and clear their slots, so that
                // code for Neo is refused rather than misread.
                (Isa::Base, Origin::Gfx7) => {
                    claim(&mut vop3[slot], *opcode);
                    vop3[slot | 1] = Some(*opcode);
                }
                (Isa::Base, Origin::Neo) => vop3[slot] = None,
                _ if isa.has(*opcode) => claim(&mut vop3[slot], *opcode),
                _ => {}
            }
        }
        Self { others, vop3 }
    }
}
