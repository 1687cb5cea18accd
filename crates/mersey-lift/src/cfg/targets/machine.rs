//! Runs instructions on [`Values`]. It knows those from which compilers make addresses of code, and
//! forgets what any other writes.

use std::collections::BTreeMap;

use mersey_gcn::{
    Condition, Family, Fields, Instruction, Opcode, Operand, ScalarAlu, ScalarBase, ScalarLoad,
    ScalarMemory, ScalarOffset, Sgpr, VectorAlu, Vgpr,
};
use mersey_ir::{Op, evaluate};
use rustc_hash::FxHashMap;

use super::values::{MAX_TERMS, Pins, Symbol, Term, Values, Word};
use crate::cfg::effects::vector_writes;
use crate::cfg::source::{Base, FIRST_BASE, Location, Source};

/// The most pointers that are followed.
const MAX_BASES: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Sgpr(u8),
    /// One lane of a VGPR, or else all its active lanes.
    Vgpr(u8, Option<u8>),
}

/// The registers of which anything is known.
pub(super) type Registers = BTreeMap<Key, Values>;

/// `SCC` says whether a register bears a relation to a number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Comparison {
    register: Sgpr,
    /// A bit for each of less, equal and greater, as in a [`Condition`].
    outcomes: u8,
    number: u32,
    is_signed: bool,
}

impl Comparison {
    /// Narrows its register, for the way on which `SCC` has this value.
    pub fn assume(self, scc: bool, registers: &mut Registers) {
        let outcomes = if scc { self.outcomes } else { !self.outcomes };
        let [less, equal, greater] = [1, 2, 4].map(|it| outcomes & it != 0);
        let (number, gap) = (i64::from(self.number as i32), i64::from(!equal));
        let least = if self.is_signed {
            i64::from(i32::MIN)
        } else {
            0
        };
        let bounds = match (less, greater) {
            (false, false) => [number; 2],
            (true, false) if number >= least => [least, number - gap],
            (false, true) if self.is_signed => [number + gap, i32::MAX.into()],
            _ => [i32::MIN.into(), i32::MAX.into()],
        };
        let key = Key::Sgpr(self.register.0);
        let mut values = registers.get(&key).unwrap_or(&Values::ANY).within(bounds);
        if let (Some(terms), false) = (&values.terms, equal) {
            let excluded = Term::of(Symbol::Number(self.number));
            values.terms = Some(
                terms
                    .iter()
                    .filter(|it| **it != excluded)
                    .cloned()
                    .collect(),
            );
        }
        registers.insert(key, values);
    }
}

pub(super) struct Machine<'a> {
    pub source: Source<'a>,
    pub bases: Vec<Base>,
    numbers: FxHashMap<Base, u16>,
    pub registers: Registers,
    pub comparison: Option<Comparison>,
    /// The terms that have been looked at.
    pub work: usize,
}

/// Locations, each with what it depends on. Absent, if they are not known.
pub(super) type Locations = Option<Vec<(Location, Pins)>>;

impl<'a> Machine<'a> {
    pub fn new(source: Source<'a>) -> Self {
        let root = |(sgpr, at): (Sgpr, u8)| {
            (
                Key::Sgpr(sgpr.0),
                Values::one(Symbol::Sum(Word::Root(at), 0)),
            )
        };
        let registers = source.sgpr_roots().map(root).collect();
        Self {
            source,
            bases: Vec::new(),
            numbers: FxHashMap::default(),
            registers,
            comparison: None,
            work: 0,
        }
    }

    /// A word's value in this draw.
    pub fn read(&self, word: Word) -> u32 {
        match word {
            Word::Root(number) => self.source.roots[usize::from(number)],
            Word::At(location) => self
                .source
                .words_at(location, &self.bases)
                .first()
                .map_or(0, |&it| u32::from_le_bytes(it)),
            Word::Half(address, is_high) => (address >> (32 * u32::from(is_high))) as u32,
        }
    }

    fn get(&self, operand: Operand, dword: u8) -> Values {
        let key = match (operand, operand.constant32()) {
            (Operand::Sgpr(first), _) => Key::Sgpr(first.plus(dword).0),
            (Operand::Vgpr(vgpr), _) => Key::Vgpr(vgpr.0, None),
            (_, Some(number)) if dword == 0 => return Values::numbers([number]),
            (Operand::Null, _) => return Values::numbers([0]),
            (Operand::Int(number), _) => {
                return Values::numbers([(i32::from(number) >> 31) as u32]);
            }
            _ => return Values::ANY,
        };
        self.registers.get(&key).cloned().unwrap_or(Values::ANY)
    }

    /// A term's value in this draw, and the words that it takes that from.
    fn number(&self, term: &Term) -> Option<(u32, Pins)> {
        match term.symbol {
            Symbol::Number(number) => Some((number, term.pins.clone())),
            Symbol::Sum(word, plus) => Some((
                self.read(word).wrapping_add(plus),
                term.clone().pinned(&[(word, u32::MAX)])?.pins,
            )),
            Symbol::Carried(_) => None,
        }
    }

    /// `combine` of every pair of terms.
    fn pairs(
        &mut self,
        [x, y]: &[Values; 2],
        combine: impl Fn(&Self, &Term, &Term) -> Option<Term>,
    ) -> Values {
        let (Some(xs), Some(ys), true) = (&x.terms, &y.terms, x.len() * y.len() <= 4 * MAX_TERMS)
        else {
            return Values::ANY;
        };
        self.work += xs.len() * ys.len();
        Values::of(
            xs.iter()
                .flat_map(|x| ys.iter().map(|y| combine(self, x, y))),
        )
    }

    fn compute(&mut self, sources: &[Values; 2], op: impl Fn(u32, u32) -> Option<u32>) -> Values {
        self.pairs(sources, |it, x, y| {
            let ((x, pins), (y, more)) = (it.number(x)?, it.number(y)?);
            Term {
                symbol: Symbol::Number(op(x, y)?),
                pins,
            }
            .pinned(&more)
        })
    }

    /// `term` plus `factor` times `other`.
    fn offset(&self, term: &Term, other: &Term, factor: i32) -> Option<Term> {
        let (number, pins) = self.number(other)?;
        let plus = |old: u32| old.wrapping_add(number.wrapping_mul(factor as u32));
        let symbol = match term.symbol {
            Symbol::Number(old) => Symbol::Number(plus(old)),
            Symbol::Sum(word, old) => Symbol::Sum(word, plus(old)),
            Symbol::Carried(_) => return None,
        };
        Term { symbol, pins }.pinned(&term.pins)
    }

    /// Either way round is right. The term that stays a symbol is the one that looks like a pointer.
    fn sum(&self, x: &Term, y: &Term) -> Option<Term> {
        let rank = |term: &Term| match term.symbol {
            Symbol::Sum(word, _) if word == Word::Root(Location::ENTRY.base as u8) => u64::MAX,
            Symbol::Sum(word, _) => 1 + u64::from((self.read(word) as i32).unsigned_abs()),
            _ => 0,
        };
        if rank(x) < rank(y) {
            self.offset(y, x, 1)
        } else {
            self.offset(x, y, 1)
        }
    }

    /// A sum or a difference with a carry that is not known. If it is the high half of a pointer, no
    /// offset is taken to reach past 32 bits.
    fn carry(&mut self, sources: &[Values; 2], op: fn(u32, u32) -> u32) -> Values {
        let half = |term: &Term| match term.symbol {
            Symbol::Sum(word, 0) | Symbol::Carried(word) => Some(Term::of(Symbol::Carried(word))),
            _ => None,
        };
        let terms = sources.iter().filter_map(|it| it.terms.as_deref());
        let mut pointers = terms
            .filter(|terms| terms.iter().all(|it| half(it).is_some()))
            .peekable();
        if pointers.peek().is_some() {
            return Values::of(pointers.flatten().map(half));
        }
        let [without, with] =
            [0, 1].map(|carry| self.compute(sources, |x, y| Some(op(op(x, y), carry))));
        without.join(&with)
    }

    fn arithmetic(&mut self, opcode: Opcode, sources: [Values; 2]) -> Option<Values> {
        use Opcode::*;
        let constant = sources[1].constant().map(|it| (it, &sources[0]));
        let either = constant.or(sources[0].constant().map(|it| (it, &sources[1])));
        let below = |bits: u32| Some([0, (1i64 << bits.min(32)) - 1]).filter(|_| bits < 32);
        let (op, bounds) = match opcode {
            SAddU32 | SAddI32 | SAddkI32 | VAddNcU32 => {
                return Some(self.pairs(&sources, Self::sum));
            }
            SLshl1AddU32 | SLshl2AddU32 | SLshl3AddU32 | SLshl4AddU32 => {
                let ([index, base], count) = (sources, opcode as u32 - SLshl1AddU32 as u32 + 1);
                let scaled = self.arithmetic(SLshlB32, [index, Values::numbers([count])])?;
                return self.arithmetic(SAddU32, [scaled, base]);
            }
            SSubU32 | SSubI32 => return Some(self.pairs(&sources, |it, x, y| it.offset(x, y, -1))),
            SAddcU32 => return Some(self.carry(&sources, u32::wrapping_add)),
            SSubbU32 => return Some(self.carry(&sources, u32::wrapping_sub)),
            SAndB32 | VAndB32 => match either {
                Some((mask, other))
                    if !other.is_closed() && 1u64 << mask.count_ones() <= MAX_TERMS as u64 =>
                {
                    let smaller = |&it: &u32| it.checked_sub(1).map(|it| it & mask);
                    return Some(Values::numbers(std::iter::successors(Some(mask), smaller)));
                }
                _ => (Op::BitAnd, None),
            },
            SMinU32 | VMinU32 => (
                Op::UMin,
                either
                    .filter(|it| it.0 as i32 >= 0)
                    .map(|it| [0, it.0.into()]),
            ),
            SMinI32 | VMinI32 => (
                Op::SMin,
                either.map(|(it, other)| other.bounds.map(|end| end.min(it as i32).into())),
            ),
            SMaxI32 | VMaxI32 => (
                Op::SMax,
                either.map(|(it, other)| other.bounds.map(|end| end.max(it as i32).into())),
            ),
            SLshrB32 | VLshrB32 => (Op::Shr, constant.and_then(|it| below(32 - it.0 % 32))),
            SBfeU32 => {
                let field = |x: u32, y: u32| {
                    Some(((u64::from(x >> (y % 32))) & ((1 << (y >> 16 & 127).min(32)) - 1)) as u32)
                };
                let (result, bounds) = (
                    self.compute(&sources, field),
                    constant.and_then(|it| below(it.0 >> 16 & 127)),
                );
                return Some(bounds.map(|it| result.within(it)).unwrap_or(result));
            }
            SSextI32I8 => {
                return Some(
                    self.compute(&[sources[0].clone(), Values::numbers([0])], |x, _| {
                        Some(x as i8 as u32)
                    }),
                );
            }
            SSextI32I16 => {
                return Some(
                    self.compute(&[sources[0].clone(), Values::numbers([0])], |x, _| {
                        Some(x as i16 as u32)
                    }),
                );
            }
            SLshlB64 if constant?.0 % 64 < 32 => (Op::Shl, None),
            SLshlB32 | VLshlB32 => (Op::Shl, None),
            SAshrI32 => (Op::Sar, None),
            SMulI32 | SMulkI32 => (Op::Mul, None),
            SOrB32 => (Op::BitOr, None),
            SXorB32 => (Op::BitXor, None),
            SMaxU32 => (Op::UMax, None),
            _ => return None,
        };
        let count = if matches!(op, Op::Shl | Op::Shr | Op::Sar) {
            31
        } else {
            u32::MAX
        };
        let result = self.compute(&sources, |x, y| evaluate(op, [x, y & count, 0]));
        Some(bounds.map(|it| result.within(it)).unwrap_or(result))
    }

    fn intern(&mut self, base: Base) -> Option<u16> {
        if !self.numbers.contains_key(&base) && self.bases.len() < MAX_BASES {
            self.numbers
                .insert(base, FIRST_BASE + self.bases.len() as u16);
            self.bases.push(base);
        }
        self.numbers.get(&base).copied()
    }

    /// The low half of the pointer that a location counts from.
    pub fn base_word(&self, location: Location) -> Word {
        match location
            .base
            .checked_sub(FIRST_BASE)
            .map(|it| self.bases[usize::from(it)])
        {
            None => Word::Root(location.base as u8),
            Some(Base::Loaded(source)) => Word::At(source),
            Some(Base::Fixed(address)) => Word::Half(address, false),
        }
    }

    /// The places that a pair of registers may point to.
    pub fn locations(&mut self, pointer: Operand) -> Locations {
        let (lows, highs) = (self.get(pointer, 0).terms?, self.get(pointer, 1).terms?);
        self.work += lows.len() * highs.len();
        let has_high = |low: Word| {
            highs.iter().any(|it| matches!(it.symbol, Symbol::Sum(word, 0) | Symbol::Carried(word) if word == low.next()))
        };
        let locate = |low: &Term| match (low.symbol, &highs[..]) {
            (Symbol::Sum(word, plus), _) if has_high(word) => {
                let base = match word {
                    Word::Root(number) => number.into(),
                    Word::At(source) => self.intern(Base::Loaded(source))?,
                    Word::Half(address, _) => self.intern(Base::Fixed(address))?,
                };
                Some((
                    Location {
                        base,
                        offset: plus as i32,
                    },
                    low.pins.clone(),
                ))
            }
            (_, [high]) => {
                let ((low, mut pins), (high, more)) = (self.number(low)?, self.number(high)?);
                pins.extend(more);
                let base = self.intern(Base::Fixed(
                    u64::from(high) << 32 | u64::from(low & 1 << 31),
                ))?;
                Some((
                    Location {
                        base,
                        offset: low as i32 & i32::MAX,
                    },
                    pins,
                ))
            }
            _ => None,
        };
        lows.iter().map(locate).collect()
    }

    /// The places that a scalar load may read its first dword from.
    pub fn sources(&mut self, load: &ScalarMemory, kind: ScalarLoad) -> Locations {
        let base = Operand::Sgpr(load.base);
        let offsets = match load.offset {
            ScalarOffset::Dwords(count) => Values::numbers([count.wrapping_mul(4)]),
            ScalarOffset::Bytes(sgpr) | ScalarOffset::Sum(Some(sgpr), _) => {
                self.get(Operand::Sgpr(sgpr), 0)
            }
            ScalarOffset::Sum(None, _) => Values::numbers([0]),
        };
        let more = match load.offset {
            ScalarOffset::Sum(_, bytes) => bytes,
            _ => 0,
        };
        let (starts, offsets) = (self.locations(base)?, offsets.terms?);
        let (mut end, mut pins) = (i32::MAX as u64, Pins::new());
        if kind.base == ScalarBase::Buffer {
            let [high, records] = [1, 2].map(|at| self.get(base, at).terms);
            let (Some([high]), Some([records])) = (high.as_deref(), records.as_deref()) else {
                return None;
            };
            let ((high, of_high), (records, of_records)) =
                (self.number(high)?, self.number(records)?);
            // Of its address, the size takes only the bits of the stride.
            let is_plain = of_high.len() == 1;
            pins.extend(
                of_high
                    .into_iter()
                    .map(|(word, mask)| (word, if is_plain { 0xffff_0000 } else { mask })),
            );
            pins.extend(of_records);
            end = end.min(self.source.guest.buffer([0, high, records, 0]).bytes());
        }
        (starts.len() * offsets.len() <= MAX_TERMS).then_some(())?;
        let mut all = Vec::new();
        for ((start, of_start), offset) in starts
            .iter()
            .flat_map(|it| offsets.iter().map(move |offset| (it, offset)))
        {
            let (bytes, of_offset) = self.number(offset)?;
            let (start, bytes) = match kind.base {
                ScalarBase::Buffer => (*start, bytes.wrapping_add_signed(more)),
                _ => (start.plus(more), bytes),
            };
            (start.offset % 4 == 0 && u64::from(bytes & !3) + 4 * u64::from(kind.dwords) <= end)
                .then_some(())?;
            let pins = [of_start, &of_offset, &pins].into_iter().flatten().copied();
            all.push((start.plus(bytes as i32 & !3), pins.collect()));
        }
        Some(all)
    }

    fn scalar_results(
        &mut self,
        opcode: Opcode,
        alu: &ScalarAlu,
        dst: Sgpr,
        next: Location,
    ) -> [Values; 2] {
        use Opcode::*;
        let [x, y] = alu.src;
        match opcode {
            SMovB32 | SMovkI32 | SMovB64 => [0, 1].map(|at| self.get(x, at)),
            SCselectB32 | SCselectB64 => [0, 1].map(|at| self.get(x, at).join(&self.get(y, at))),
            SCmovB32 | SCmovkI32 | SCmovB64 => {
                [0, 1].map(|at| self.get(x, at).join(&self.get(Operand::Sgpr(dst), at)))
            }
            SGetpcB64 | SSwappcB64 | SCallB64 => {
                let low = self.base_word(next);
                [
                    Symbol::Sum(low, next.offset as u32),
                    Symbol::Carried(low.next()),
                ]
                .map(Values::one)
            }
            _ => [
                self.arithmetic(opcode, [x, y].map(|it| self.get(it, 0)))
                    .unwrap_or(Values::ANY),
                Values::ANY,
            ],
        }
    }

    /// What a vector instruction is known to write.
    fn vector_result(&mut self, opcode: Opcode, alu: &VectorAlu) -> Option<(Key, Values)> {
        use Opcode::*;
        let ([x, y, _], lanes) = (alu.src, self.source.guest.lanes);
        let lane = || y.constant32().map(|it| Some((it % lanes) as u8));
        let is_plain = matches!(
            alu.form,
            mersey_gcn::VectorForm::Short | mersey_gcn::VectorForm::Long
        ) && alu.abs | alu.neg == 0
            && !alu.clamp;
        let [first, second] = [x, y].map(|it| self.get(it, 0));
        let values = match (opcode, x) {
            _ if !is_plain => return None,
            (VWritelaneB32, _) => return Some((Key::Vgpr(alu.vdst?.0, lane()?), first)),
            (VReadlaneB32, Operand::Vgpr(Vgpr(from))) => {
                return Some((
                    Key::Sgpr(alu.sdst?.0),
                    self.registers.get(&Key::Vgpr(from, lane()?))?.clone(),
                ));
            }
            (VReadfirstlaneB32, _) => return Some((Key::Sgpr(alu.sdst?.0), first)),
            (VMovB32, _) => first,
            (VCndmaskB32, _) => first.join(&second),
            (VLshlrevB32, _) => self.arithmetic(VLshlB32, [second, first])?,
            (VLshrrevB32, _) => self.arithmetic(VLshrB32, [second, first])?,
            _ => self.arithmetic(opcode, [first, second])?,
        };
        Some((Key::Vgpr(alu.vdst?.0, None), values))
    }

    fn compare(&self, instruction: &Instruction) -> Option<Comparison> {
        let (Family::ScalarCompare(compare), Fields::ScalarAlu(alu)) =
            (instruction.opcode.family(), instruction.fields)
        else {
            return None;
        };
        (compare.ty.dwords() == 1).then_some(())?;
        let outcomes = compare.condition as u8;
        let mirrored = outcomes & Condition::Eq as u8 | (outcomes & 1) << 2 | outcomes >> 2 & 1;
        [
            (alu.src[0], alu.src[1], outcomes),
            (alu.src[1], alu.src[0], mirrored),
        ]
        .into_iter()
        .find_map(|(own, other, outcomes)| {
            let Operand::Sgpr(register) = own else {
                return None;
            };
            let number = self.get(other, 0).constant()?;
            Some(Comparison {
                register,
                outcomes,
                number,
                is_signed: compare.ty.is_signed(),
            })
        })
    }

    /// Runs an instruction that ends at `next`. If it is a scalar load, it reads from `sources`.
    pub fn run(&mut self, instruction: &Instruction, next: Location, sources: &Locations) {
        let (opcode, writes) = (instruction.opcode, instruction.scalar_writes());
        let results: Vec<(Key, Values)> = match (&instruction.fields, sources) {
            (
                Fields::ScalarAlu(
                    alu @ ScalarAlu {
                        sdst: Some(dst), ..
                    },
                ),
                _,
            ) => {
                let keys = (0..opcode.signature().dst.map_or(0, |it| it.dwords()))
                    .map(|at| Key::Sgpr(dst.plus(at).0));
                keys.zip(self.scalar_results(opcode, alu, *dst, next))
                    .collect()
            }
            (Fields::ScalarMemory(_), Some(sources)) => {
                let word = |(location, pins): &(Location, Pins), at: i32| {
                    Term::of(Symbol::Sum(Word::At(location.plus(4 * at)), 0)).pinned(pins)
                };
                let loaded = |(sgpr, at): (Sgpr, i32)| {
                    (
                        Key::Sgpr(sgpr.0),
                        Values::of(sources.iter().map(|it| word(it, at))),
                    )
                };
                writes.iter().zip(0..).map(loaded).collect()
            }
            (Fields::VectorAlu(alu), _) => Vec::from_iter(self.vector_result(opcode, alu)),
            _ => Vec::new(),
        };
        if writes.scc
            || self
                .comparison
                .is_some_and(|it| writes.contains(it.register))
        {
            self.comparison = self.compare(instruction);
        }
        let vectors = vector_writes(instruction);
        let moves_exec = writes.contains(Sgpr::EXEC_LO) || writes.contains(Sgpr::EXEC_HI);
        let keeps_lanes = matches!(results[..], [(Key::Vgpr(_, Some(_)), _)]);
        self.work += self.registers.len() / 8;
        self.registers.retain(|key, _| match *key {
            Key::Sgpr(number) => !writes.contains(Sgpr(number)),
            Key::Vgpr(number, None) => !moves_exec && !vectors.contains(&number.into()),
            Key::Vgpr(number, Some(_)) => keeps_lanes || !vectors.contains(&number.into()),
        });
        for (key, values) in results {
            self.work += values.len();
            if values == Values::ANY {
                self.registers.remove(&key);
            } else {
                self.registers.insert(key, values);
            }
        }
    }
}
