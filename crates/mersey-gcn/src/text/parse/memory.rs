//! The operands of data share, buffer, flat and image instructions.

use super::{Fault, Parser, Result};
use crate::descriptor::UnifiedFormat;
use crate::instruction::*;
use crate::text::keywords::*;
use crate::text::lex::Kind;

/// The data and number format of a typed access.
type Format = (DataFormat, NumberFormat);

impl Parser<'_, '_> {
    pub(super) fn data_share(&mut self, opcode: Opcode) -> Result<DataShare> {
        let signature = opcode.signature();
        let [address, data0, data1] = DataShare::source_dwords(signature);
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
                    ("dlc", &mut access.dlc),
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
        } else if self.isa.is_rdna()
            && let Some(both) = self.unified_format()?
        {
            *format = Some(both);
            return Ok(true);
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

    /// Takes GFX10's number for a format, or its name in brackets, if one is next.
    fn unified_format(&mut self) -> Result<Option<Format>> {
        let count = UnifiedFormat::OF_BUFFERS
            .iter()
            .map(|run| run.numbers.len());
        let all = &UnifiedFormat::PAIRS[..=count.sum()];
        if self.peek().text != "[" {
            return Ok(Some(all[self.integer(0..=all.len() as i64 - 1)? as usize]));
        }
        let name = self.second().text;
        let named = all
            .iter()
            .find(|it| unified_format(it.0, it.1).eq_ignore_ascii_case(name));
        if named.is_some() {
            self.eat_pair("[", name);
            self.expect("]")?;
        }
        Ok(named.copied())
    }

    pub(super) fn flat(&mut self, opcode: Opcode, segment: Segment) -> Result<Flat> {
        let signature = opcode.signature();
        let mut access = Flat {
            segment,
            glc: self.line_has("glc"),
            lds: self.line_has("lds"),
            tfe: self.line_has("tfe"),
            ..Flat::default()
        };
        access.vdst = self.vgprs(access.result_dwords(signature))?;
        let address = (signature.layout != Layout::AddsLane)
            .then(|| self.vgpr_range())
            .transpose()?;
        access.data = self.vgprs(signature.src_dwords[0])?;
        if segment != Segment::Flat {
            self.eat(",");
            let is_absent = self.eat("off") || self.eat("null");
            access.base = match (segment, address) {
                (Segment::Scratch, Some(address)) if is_absent && address.dwords == 0 => {
                    Some(Sgpr::NULL)
                }
                _ if is_absent => None,
                (Segment::Scratch, _) => Some(self.sgprs(1)?),
                _ => Some(self.sgprs(2)?),
            };
        }
        if let Some(address) = address {
            access.address = address.of(access.address_dwords(signature))?;
        }
        let least = if segment == Segment::Flat {
            0
        } else {
            !Flat::MAX_OFFSET
        };
        self.modifiers(|p| {
            if p.isa.is_rdna() && p.eat_pair("offset", ":") {
                access.offset = p.value(least.into()..=Flat::MAX_OFFSET.into())? as i16;
                return Ok(true);
            }
            Ok(p.flag([
                ("glc", &mut access.glc),
                ("slc", &mut access.slc),
                ("dlc", &mut access.dlc),
                ("lds", &mut access.lds),
                ("tfe", &mut access.tfe),
            ]))
        })?;
        Ok(access)
    }

    /// What follows the `[` of an address whose registers are named one by one.
    fn register_list(&mut self) -> Result<Vec<Vgpr>> {
        let mut registers = vec![self.vgprs(1)?];
        while !self.eat("]") {
            registers.push(self.vgprs(1)?);
        }
        Ok(registers)
    }

    fn dim(&mut self) -> Result<ImageType> {
        let name = self.peek().text.to_ascii_uppercase();
        let name = name.strip_prefix(DIM_PREFIX).unwrap_or(&name);
        let dim = (DIMS.iter().position(|&it| it == name))
            .ok_or_else(|| self.expected(&DIMS.join(", ")))?;
        self.bump();
        Ok(ImageType::from_dim(dim as u32))
    }

    pub(super) fn image(&mut self, opcode: Opcode) -> Result<Image> {
        let Family::Image(operation) = opcode.family() else {
            unreachable!("every MIMG row is an image operation");
        };
        let vdata = self.vgpr_range()?;
        self.eat(",");
        let at = self.peek().at;
        let is_list = self.isa.is_rdna() && self.eat("[");
        let address = if is_list {
            self.register_list()?
        } else {
            let range = self.vgpr_range()?;
            let first = if range.dwords == 0 {
                range.of(1)?
            } else {
                range.first
            };
            Vec::from_iter((0..range.dwords).map(|index| first.plus(index as u8)))
        };
        let resource = self.sgpr_range()?;
        // A ray's test works with only one value of these modifiers, so they go unsaid.
        let is_ray = operation.kind == ImageKind::Ray;
        let mut access = Image {
            vdata: vdata.first,
            vaddr: address[0],
            scattered: Scattered::default(),
            resource: resource.first,
            sampler: self.sgprs(if operation.uses_sampler() { 4 } else { 0 })?,
            dmask: if is_ray { 0xf } else { 0 },
            dim: is_ray.then_some(ImageType::D1),
            unorm: is_ray,
            r128: is_ray,
            glc: false,
            slc: false,
            dlc: false,
            da: false,
            tfe: false,
            lwe: false,
            a16: false,
            d16: false,
        };
        self.modifiers(|p| {
            if p.eat_pair("dmask", ":") {
                access.dmask = p.integer(0..=15)? as u8;
                return Ok(true);
            } else if p.isa.is_rdna() && p.eat_pair("dim", ":") {
                access.dim = Some(p.dim()?);
                return Ok(true);
            }
            Ok(!p.isa.is_rdna() && p.flag([("da", &mut access.da)])
                || p.flag([
                    ("unorm", &mut access.unorm),
                    ("glc", &mut access.glc),
                    ("slc", &mut access.slc),
                    ("dlc", &mut access.dlc),
                    ("r128", &mut access.r128),
                    ("tfe", &mut access.tfe),
                    ("lwe", &mut access.lwe),
                    ("a16", &mut access.a16),
                    ("d16", &mut access.d16),
                ]))
        })?;
        vdata
            .of(access.data_dwords(operation) + u8::from(access.tfe))
            .or_else(|_| vdata.of(access.written_data_dwords(operation)))?;
        resource
            .of(8)
            .or_else(|_| resource.of(access.resource_dwords()))?;
        // GFX7 encodes only the first address register, so any number of them may be written.
        if !self.isa.is_rdna() {
            return Ok(access);
        }
        let dim = access.dim.ok_or_else(|| self.expected("`dim:`"))?;
        access.da = dim.is_layered();
        let count = access.address_dwords(operation, dim);
        // LLVM rounds a long range up to a size that it has.
        let is_rounded = !is_list
            && count > 4
            && matches!(address.len(), 8 | 16)
            && address.len() > count.into();
        if address.len() != count.into() && !is_rounded {
            return Err(Fault::new(
                at,
                format!("with these modifiers the address has {count} registers"),
            ));
        }
        if is_list {
            access.scattered.dwords = (count - 1).div_ceil(4);
            access.scattered.registers[..address.len() - 1].copy_from_slice(&address[1..]);
        }
        Ok(access)
    }
}
