//! Registers and sources. Each reader takes the comma before its operand, which is optional.

use super::{Fault, Parser, Result};
use crate::instruction::{Isa, Operand, Sgpr, Type, Vgpr};
use crate::text::constant::Number;
use crate::text::keywords::{SPECIAL_SOURCES, pairs};

/// A range of registers as it was written.
#[derive(Clone, Copy)]
pub(super) struct Range<R> {
    pub(super) first: R,
    /// 0 for `off`, and for a special source, which fits any width.
    pub(super) dwords: u16,
    at: usize,
}

impl<R> Range<R> {
    /// The first register, if the range has this width.
    pub(super) fn of(self, dwords: u8) -> Result<R> {
        let cause = match dwords {
            _ if self.dwords == u16::from(dwords) => return Ok(self.first),
            0 => "expected `off`".into(),
            1 => "expected one register".into(),
            _ => format!("expected a range of {dwords} registers"),
        };
        Err(Fault::new(self.at, cause))
    }

    fn with<S>(self, first: S) -> Range<S> {
        let Self { dwords, at, .. } = self;
        Range { first, dwords, at }
    }
}

/// The numbered files of registers: the prefix of each, the operand code of its first, and its size.
fn files(isa: Isa) -> [(&'static str, u32, i64); 3] {
    let ttmp = Sgpr::first_ttmp(isa);
    [
        ("v", Operand::VGPR_CODE, 256),
        ("s", 0, isa.sgprs().into()),
        ("ttmp", ttmp.0.into(), ttmp.room(isa).into()),
    ]
}

/// The register or special source with a name of its own, and its width.
fn named(isa: Isa, name: &str) -> Option<(Operand, u16)> {
    if isa.is_rdna() && name == "null" {
        return Some((Operand::Null, 0));
    }
    let special = name.strip_prefix("src_").unwrap_or(name);
    if let Some(&(_, operand)) = SPECIAL_SOURCES.iter().find(|entry| entry.0 == special)
        && (isa.is_rdna() || !matches!(operand, Operand::Hardware(_)))
    {
        return Some((operand, 0));
    }
    let half = |&(pair, first): &(&str, Sgpr)| match name.strip_prefix(pair)? {
        "" => Some((first, 2)),
        "_lo" => Some((first, 1)),
        "_hi" => Some((first.plus(1), 1)),
        _ => None,
    };
    let (first, dwords) =
        (pairs(isa).iter().find_map(half)).or((name == "m0").then_some((Sgpr::M0, 1)))?;
    Some((Operand::Sgpr(first), dwords))
}

impl Parser<'_, '_> {
    /// Takes a register, a range of them or a special source, if one is next.
    pub(super) fn registers(&mut self) -> Result<Option<Range<Operand>>> {
        self.eat(",");
        let at = self.peek().at;
        let name = self.peek().text.to_ascii_lowercase();
        if let Some((first, dwords)) = named(self.isa, &name) {
            self.bump();
            return Ok(Some(Range { first, dwords, at }));
        }
        for (prefix, code, size) in files(self.isa) {
            // On GFX10 a range may run on into `VCC`.
            let end = if code == 0 {
                Sgpr(0).room(self.isa).into()
            } else {
                size
            };
            let (first, last) = if self.eat_pair(prefix, "[") {
                let first = self.integer(0..=size - 1)?;
                let last = if self.eat(":") {
                    self.integer(first..=end - 1)?
                } else {
                    first
                };
                self.expect("]")?;
                (first, last)
            } else if let Some(Ok(index)) = name.strip_prefix(prefix).map(str::parse) {
                if index >= size {
                    return Err(self.fault(format!("the last register is {prefix}{}", size - 1)));
                }
                self.bump();
                (index, index)
            } else {
                continue;
            };
            let dwords = (last - first + 1) as u16;
            let first = Operand::from_code(code + first as u32);
            return Ok(first.map(|first| Range { first, dwords, at }));
        }
        Ok(None)
    }

    /// Vector registers of any width, or `off`.
    pub(super) fn vgpr_range(&mut self) -> Result<Range<Vgpr>> {
        self.eat(",");
        let (first, at) = (Vgpr(0), self.peek().at);
        if self.eat("off") {
            return Ok(Range {
                first,
                dwords: 0,
                at,
            });
        }
        match self.registers()? {
            Some(
                range @ Range {
                    first: Operand::Vgpr(first),
                    ..
                },
            ) => Ok(range.with(first)),
            _ => Err(Fault::new(at, "expected a vector register")),
        }
    }

    /// Scalar registers of any width.
    pub(super) fn sgpr_range(&mut self) -> Result<Range<Sgpr>> {
        self.eat(",");
        let at = self.peek().at;
        match self.registers()? {
            Some(
                range @ Range {
                    first: Operand::Sgpr(first),
                    ..
                },
            ) => Ok(range.with(first)),
            _ => Err(Fault::new(at, "expected a scalar register")),
        }
    }

    /// `dwords` vector registers. With 0, the operand is absent and nothing is read.
    pub(super) fn vgprs(&mut self, dwords: u8) -> Result<Vgpr> {
        if dwords == 0 {
            Ok(Vgpr(0))
        } else {
            self.vgpr_range()?.of(dwords)
        }
    }

    /// `dwords` scalar registers. With 0, the operand is absent and nothing is read.
    pub(super) fn sgprs(&mut self, dwords: u8) -> Result<Sgpr> {
        if dwords == 0 {
            Ok(Sgpr(0))
        } else {
            self.sgpr_range()?.of(dwords)
        }
    }

    /// The same, or none for `null`.
    pub(super) fn sgprs_or_null(&mut self, dwords: u8) -> Result<Option<Sgpr>> {
        self.eat(",");
        if self.isa.is_rdna() && self.eat("null") {
            return Ok(None);
        }
        self.sgprs(dwords).map(Some)
    }

    /// The same, as a source.
    pub(super) fn register_source(&mut self, ty: Type) -> Result<Operand> {
        let first = self.sgprs_or_null(self.isa.dwords(ty))?;
        Ok(first.map_or(Operand::Null, Operand::Sgpr))
    }

    /// A source of type `ty`, without modifiers.
    pub(super) fn source(&mut self, ty: Type) -> Result<Operand> {
        self.source_with(ty, Self::expression)
    }

    /// The same, with any constant read by `number`.
    pub(super) fn source_with(
        &mut self,
        ty: Type,
        number: fn(&mut Self) -> Result<Number>,
    ) -> Result<Operand> {
        match self.registers()? {
            Some(special @ Range { dwords: 0, .. }) => Ok(special.first),
            Some(range) => range.of(ty.dwords()),
            None => {
                let at = self.peek().at;
                number(self)?
                    .operand(ty, self.isa)
                    .map_err(|cause| Fault::new(at, cause))
            }
        }
    }

    /// A constant that is a literal whatever its value.
    pub(super) fn literal(&mut self) -> Result<Operand> {
        self.eat(",");
        let at = self.peek().at;
        let bits = self.expression()?.dword();
        bits.map(Operand::Literal)
            .map_err(|cause| Fault::new(at, cause))
    }
}
