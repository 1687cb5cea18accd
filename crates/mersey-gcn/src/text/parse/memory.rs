//! The operands of data share, buffer, flat and image instructions.

use super::{Fault, Parser, Result};
use crate::instruction::opcode::Opcode;
use crate::instruction::{
    Buffer, DataFormat, DataShare, DsOperation, Encoding, Family, Flat, Image, NumberFormat,
    Operand, Sgpr, Type, Vgpr,
};
use crate::text::keywords::{DATA_FORMATS, NUMBER_FORMATS, QUAD_PERM};
use crate::text::lex::Kind;

/// The data and number format of a typed access.
type Format = (DataFormat, NumberFormat);

impl Parser<'_, '_> {
    pub(super) fn data_share(&mut self, opcode: Opcode) -> Result<DataShare> {
        let signature = opcode.signature();
        let [address, data0, data1] = signature.src_dwords;
        let mut access = DataShare {
            vdst: self.vgprs(signature.dst_dwords)?,
            address: self.vgprs(address)?,
            data: [self.vgprs(data0)?, self.vgprs(data1)?],
            ..DataShare::default()
        };
        let is_paired = matches!(opcode.family(), Family::DataShare(op) if op.is_paired());
        let is_swizzle = opcode.family() == Family::DataShare(DsOperation::Swizzle);
        self.modifiers(|p| {
            let [low, high] = access.offsets();
            access.offset = if is_paired && p.eat_pair("offset0", ":") {
                u16::from_le_bytes([p.value(0..=255)? as u8, high])
            } else if is_paired && p.eat_pair("offset1", ":") {
                u16::from_le_bytes([low, p.value(0..=255)? as u8])
            } else if is_paired || !p.eat_pair("offset", ":") {
                return Ok(p.flag([("gds", &mut access.gds)]));
            } else if is_swizzle && p.eat_pair("swizzle", "(") {
                p.swizzle()?
            } else {
                p.value(0..=0xffff)? as u16
            };
            Ok(true)
        })?;
        Ok(access)
    }

    /// What follows `swizzle(`.
    fn swizzle(&mut self) -> Result<u16> {
        // Lane i of each 32 reads lane `(i & and | or) ^ xor`.
        let masks = |and: i64, or: i64, xor: i64| (and | or << 5 | xor << 10) as u16;
        let offset = if self.eat_pair("QUAD_PERM", ",") {
            let mut offset = QUAD_PERM;
            for lane in 0..4 {
                self.eat(",");
                offset |= (self.integer(0..=3)? as u16) << (2 * lane);
            }
            offset
        } else if self.eat_pair("SWAP", ",") {
            masks(31, 0, self.power_of_two(1..=16)?)
        } else if self.eat_pair("REVERSE", ",") {
            masks(31, 0, self.power_of_two(2..=32)? - 1)
        } else if self.eat_pair("BROADCAST", ",") {
            let group = self.power_of_two(2..=32)?;
            self.expect(",")?;
            masks(32 - group, self.integer(0..=group - 1)?, 0)
        } else if self.eat_pair("BITMASK_PERM", ",") {
            let fault = self.fault("expected five of the characters 0, 1, p and i");
            let pattern = self.string()?.to_ascii_lowercase();
            if pattern.len() != 5 || !pattern.iter().all(|c| b"01pi".contains(c)) {
                return Err(fault);
            }
            let mask = |of: &[u8]| {
                pattern
                    .iter()
                    .fold(0, |m, c| m << 1 | i64::from(of.contains(c)))
            };
            masks(mask(b"pi"), mask(b"1"), mask(b"i"))
        } else {
            return Err(self.expected("QUAD_PERM, SWAP, REVERSE, BROADCAST or BITMASK_PERM"));
        };
        self.expect(")").map(|()| offset)
    }

    /// Whether the word `flag` comes later in this line. Some flags remove an operand.
    fn line_has(&self, flag: &str) -> bool {
        let mut line = self
            .tokens
            .iter()
            .take_while(|token| token.kind != Kind::End);
        line.any(|token| token.text.eq_ignore_ascii_case(flag))
    }

    pub(super) fn buffer(&mut self, opcode: Opcode) -> Result<Buffer> {
        let signature = opcode.signature();
        let is_typed = opcode.encoding() == Encoding::Mtbuf;
        let mut access = Buffer {
            dlc: false,
            vdata: Vgpr(0),
            vaddr: Vgpr(0),
            resource: Sgpr(0),
            soffset: Operand::Sgpr(Sgpr(0)),
            offset: 0,
            format: is_typed.then_some((DataFormat::F8, NumberFormat::Unorm)),
            idxen: false,
            offen: false,
            addr64: false,
            glc: false,
            slc: false,
            lds: self.line_has("lds"),
            tfe: self.line_has("tfe"),
        };
        if opcode.family() == Family::Other {
            return Ok(access);
        }
        access.vdata = self.vgprs(access.data_dwords(signature))?;
        let vaddr = self.vgpr_range()?;
        access.resource = self.sgprs(4)?;
        // An older syntax has the format before the offset.
        self.eat(",");
        while self.format(&mut access.format)? {
            self.eat(",");
        }
        access.soffset = self.scalar_source(Type::U32)?;
        if let Operand::Literal(_) = access.soffset {
            return Err(self.fault("a buffer's scalar offset cannot be a literal; use `offset:`"));
        }
        self.modifiers(|p| {
            if p.eat_pair("offset", ":") {
                access.offset = p.value(0..=4095)? as u16;
                return Ok(true);
            }
            Ok(p.format(&mut access.format)?
                || p.flag([
                    ("idxen", &mut access.idxen),
                    ("offen", &mut access.offen),
                    ("addr64", &mut access.addr64),
                    ("glc", &mut access.glc),
                    ("slc", &mut access.slc),
                    ("lds", &mut access.lds),
                    ("tfe", &mut access.tfe),
                ]))
        })?;
        access.vaddr = vaddr.of(access.address_dwords())?;
        Ok(access)
    }

    /// Takes `format:`, `dfmt:` or `nfmt:` if one is next and the access is typed.
    fn format(&mut self, format: &mut Option<Format>) -> Result<bool> {
        let Some((data, number)) = format else {
            return Ok(false);
        };
        let at = self.peek().at;
        let (mut dfmt, mut nfmt) = (data.bits() as usize, number.bits() as usize);
        if self.eat_pair("dfmt", ":") {
            dfmt = self.integer(0..=15)? as usize;
        } else if self.eat_pair("nfmt", ":") {
            nfmt = self.integer(0..=7)? as usize;
        } else if !self.eat_pair("format", ":") {
            return Ok(false);
        } else if self.eat("[") {
            while !self.eat("]") {
                match self.keyword(&DATA_FORMATS) {
                    Some(code) => dfmt = code,
                    None => {
                        nfmt = (self.keyword(&NUMBER_FORMATS))
                            .ok_or_else(|| self.expected("a BUF_DATA_FORMAT or BUF_NUM_FORMAT"))?;
                    }
                }
                self.eat(",");
            }
        } else {
            let both = self.integer(0..=127)? as usize;
            (dfmt, nfmt) = (both & 15, both >> 4);
        }
        if dfmt >= DATA_FORMATS.len() {
            return Err(Fault::new(at, "data format 15 is reserved"));
        }
        *data = DataFormat::from_bits(dfmt as u32);
        *number = NumberFormat::from_bits(nfmt as u32);
        Ok(true)
    }

    pub(super) fn flat(&mut self, opcode: Opcode) -> Result<Flat> {
        let signature = opcode.signature();
        let mut access = Flat {
            glc: self.line_has("glc"),
            tfe: self.line_has("tfe"),
            ..Flat::default()
        };
        access.vdst = self.vgprs(access.result_dwords(signature))?;
        access.address = self.vgprs(2)?;
        access.data = self.vgprs(signature.src_dwords[0])?;
        self.modifiers(|p| {
            Ok(p.flag([
                ("glc", &mut access.glc),
                ("slc", &mut access.slc),
                ("tfe", &mut access.tfe),
            ]))
        })?;
        Ok(access)
    }

    pub(super) fn image(&mut self, opcode: Opcode) -> Result<Image> {
        let Family::Image(operation) = opcode.family() else {
            unreachable!("every MIMG row is an image operation");
        };
        let vdata = self.vgpr_range()?;
        // Only the first address register is encoded, so any number of them may be written.
        let vaddr = self.vgpr_range()?;
        let resource = self.sgpr_range()?;
        let mut access = Image {
            dlc: false,
            dim: None,
            scattered: Default::default(),
            vdata: vdata.first,
            vaddr: if vaddr.dwords == 0 {
                vaddr.of(1)?
            } else {
                vaddr.first
            },
            resource: resource.first,
            sampler: self.sgprs(if operation.uses_sampler() { 4 } else { 0 })?,
            dmask: 0,
            unorm: false,
            glc: false,
            slc: false,
            da: false,
            r128: false,
            tfe: false,
            lwe: false,
            a16: false,
            d16: false,
        };
        self.modifiers(|p| {
            if p.eat_pair("dmask", ":") {
                access.dmask = p.integer(0..=15)? as u8;
                return Ok(true);
            }
            Ok(p.flag([
                ("unorm", &mut access.unorm),
                ("glc", &mut access.glc),
                ("slc", &mut access.slc),
                ("da", &mut access.da),
                ("r128", &mut access.r128),
                ("tfe", &mut access.tfe),
                ("lwe", &mut access.lwe),
                ("a16", &mut access.a16),
                ("d16", &mut access.d16),
            ]))
        })?;
        vdata.of(access.data_dwords(operation) + u8::from(access.tfe))?;
        resource
            .of(8)
            .or_else(|_| resource.of(access.resource_dwords()))?;
        Ok(access)
    }
}
