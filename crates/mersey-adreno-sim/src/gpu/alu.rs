//! Categories 1 to 4. Floats flush denormals. Where it is not known what the hardware gives, this
//! gives something that no compiler can want: a NaN from an a420's `min.f` and `max.f`, and nonsense
//! from `cov`. `mad.f32` rounds twice.

use half::f16;
use mersey_adreno_isa::Opcode::{self, *};
use mersey_adreno_isa::field::{DESTINATION, Field, REPEAT, UL, alu, alu3, mov};
use mersey_adreno_isa::{FLOATS, Gpu, Place, Register, Source, Type};

use super::registers::{Reader, Wait};
use super::{Bindings, Name, Result, Row, Wave, lanes};
use crate::Hazard;

const SIGN: u32 = 1 << 31;
const NONSENSE: u32 = 0x5eed_f00d;

/// How an operation takes its sources, which says what their modifiers and their halves mean.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Float,
    Signed,
    Unsigned,
    Bits,
}

fn flushed(bits: u32) -> u32 {
    if bits & 0x7f80_0000 == 0 {
        bits & SIGN
    } else {
        bits
    }
}

fn real(bits: u32) -> f32 {
    f32::from_bits(bits)
}

fn extreme(a: u32, b: u32, pick: fn(f32, f32) -> f32) -> u32 {
    if real(a).is_nan() || real(b).is_nan() {
        f32::NAN.to_bits()
    } else {
        pick(real(a), real(b)).to_bits()
    }
}

fn signed_24(bits: u32) -> u32 {
    ((bits << 8) as i32 >> 8) as u32
}

/// The leading zeros, or -1 if there is nothing else.
fn leading(bits: u32) -> u32 {
    if bits == 0 {
        u32::MAX
    } else {
        bits.leading_zeros()
    }
}

type Operation = fn(u32, u32, u32) -> u32;

fn operation(opcode: Opcode, gpu: Gpu) -> Option<(Class, Operation)> {
    macro_rules! float {
        (|$a:ident $(, $b:ident)?| $result:expr) => {
            (Class::Float, |$a, _other, _| { let $a = real($a); $(let $b = real(_other);)? f32::to_bits($result) })
        };
    }
    const LOW_24: u32 = 0xff_ffff;
    Some(match opcode {
        AddF => float!(|a, b| a + b),
        MulF => float!(|a, b| a * b),
        MinF if gpu == Gpu::A630 => float!(|a, b| a.min(b)),
        MaxF if gpu == Gpu::A630 => float!(|a, b| a.max(b)),
        MinF => (Class::Float, |a, b, _| extreme(a, b, f32::min)),
        MaxF => (Class::Float, |a, b, _| extreme(a, b, f32::max)),
        SignF => float!(|a| if a == 0.0 { a } else { a.signum() }),
        AbsnegF => float!(|a| a),
        FloorF => float!(|a| a.floor()),
        CeilF => float!(|a| a.ceil()),
        RndneF => float!(|a| a.round_ties_even()),
        RndazF => float!(|a| a.round()),
        TruncF => float!(|a| a.trunc()),
        Rcp => float!(|a| a.recip()),
        Rsq | Hrsq => float!(|a| f64::from(a).sqrt().recip() as f32),
        Sqrt => float!(|a| a.sqrt()),
        Log2 | Hlog2 => float!(|a| a.log2()),
        Exp2 | Hexp2 => float!(|a| a.exp2()),
        Sin => float!(|a| if a.abs() > 3.2 { f32::NAN } else { a.sin() }),
        Cos => float!(|a| if a.abs() > 3.2 { f32::NAN } else { a.cos() }),
        MadF32 | MadF16 => (Class::Float, |a, b, c| {
            (real(flushed((real(a) * real(b)).to_bits())) + real(c)).to_bits()
        }),
        AddU => (Class::Unsigned, |a, b, _| a.wrapping_add(b)),
        AddS => (Class::Signed, |a, b, _| a.wrapping_add(b)),
        SubU => (Class::Unsigned, |a, b, _| a.wrapping_sub(b)),
        SubS => (Class::Signed, |a, b, _| a.wrapping_sub(b)),
        MinU => (Class::Unsigned, |a, b, _| a.min(b)),
        MaxU => (Class::Unsigned, |a, b, _| a.max(b)),
        MinS => (Class::Signed, |a, b, _| (a as i32).min(b as i32) as u32),
        MaxS => (Class::Signed, |a, b, _| (a as i32).max(b as i32) as u32),
        AbsnegS => (Class::Signed, |a, _, _| a),
        MulU24 | MadU24 => (Class::Unsigned, |a, b, c| {
            (a & LOW_24).wrapping_mul(b & LOW_24).wrapping_add(c)
        }),
        MulS24 | MadS24 => (Class::Signed, |a, b, c| {
            signed_24(a).wrapping_mul(signed_24(b)).wrapping_add(c)
        }),
        MullU => (Class::Unsigned, |a, b, _| (a & 0xffff) * (b & 0xffff)),
        MadshM16 => (Class::Unsigned, |a, b, c| {
            (((a & 0xffff) * (b >> 16)) << 16).wrapping_add(c)
        }),
        AndB => (Class::Bits, |a, b, _| a & b),
        OrB => (Class::Bits, |a, b, _| a | b),
        XorB => (Class::Bits, |a, b, _| a ^ b),
        NotB => (Class::Bits, |a, _, _| !a),
        BfrevB => (Class::Bits, |a, _, _| a.reverse_bits()),
        ClzB => (Class::Bits, |a, _, _| leading(a)),
        ClzS => (Class::Signed, |a, _, _| {
            leading(a ^ (a as i32 >> 31) as u32)
        }),
        CbitsB => (Class::Bits, |a, _, _| a.count_ones()),
        ShlB => (Class::Bits, |a, b, _| a.wrapping_shl(b)),
        ShrB => (Class::Bits, |a, b, _| a.wrapping_shr(b)),
        AshrB => (Class::Signed, |a, b, _| (a as i32).wrapping_shr(b) as u32),
        SelB32 | SelB16 => (Class::Bits, |a, b, c| if b != 0 { a } else { c }),
        Shrm => (Class::Bits, |n, a, b| a.wrapping_shr(n) & b),
        Shlm => (Class::Bits, |n, a, b| a.wrapping_shl(n) & b),
        Shrg => (Class::Bits, |n, a, b| a.wrapping_shr(n) | b),
        Shlg => (Class::Bits, |n, a, b| a.wrapping_shl(n) | b),
        Andg => (Class::Bits, |n, a, b| n & a | b),
        // Each gives a bit for the order of its sources: less, equal, greater, or none.
        CmpsF => (Class::Float, |a, b, _| {
            real(a)
                .partial_cmp(&real(b))
                .map_or(8, |it| 1 << (it as i32 + 1))
        }),
        CmpsU => (Class::Unsigned, |a, b, _| 1 << (a.cmp(&b) as i32 + 1)),
        CmpsS => (Class::Signed, |a, b, _| {
            1 << ((a as i32).cmp(&(b as i32)) as i32 + 1)
        }),
        BaryF | FlatB => (Class::Bits, |a, _, _| a),
        _ => return None,
    })
}

fn convert(bits: u32, from: Type, to: Type, rounds: bool) -> u32 {
    let number = match from {
        _ if from == to => return bits,
        Type::F32 => real(flushed(bits)).into(),
        Type::F16 => f16::from_bits(bits as u16).to_f64(),
        Type::S32 => f64::from(bits as i32),
        Type::S16 => f64::from(bits as i16),
        Type::U16 => f64::from(bits as u16),
        Type::U8 | Type::U8In32 => f64::from(bits as u8),
        Type::U32 => f64::from(bits),
    };
    let toward_zero =
        |nearest: f64, bits: u32| bits - u32::from(!rounds && nearest.abs() > number.abs());
    let range = match to {
        Type::F32 => return toward_zero((number as f32).into(), (number as f32).to_bits()),
        Type::F16 => {
            return toward_zero(
                f16::from_f64(number).to_f64(),
                f16::from_f64(number).to_bits().into(),
            );
        }
        _ if !matches!(from, Type::F32 | Type::F16) => return number as i64 as u32,
        Type::S32 | Type::S16 => f64::from(i32::MIN)..=f64::from(i32::MAX),
        _ => 0.0..=f64::from(u32::MAX),
    };
    let whole = if rounds {
        number.round_ties_even()
    } else {
        number.trunc()
    };
    if range.contains(&whole) {
        whole as i64 as u32
    } else {
        NONSENSE
    }
}

fn is_plain(place: Place) -> bool {
    matches!(place, Place::Register(number) if !Name::full(number).is_shared())
}

impl Wave<'_> {
    fn constant(&self, bindings: &Bindings, number: u32) -> Result<u32> {
        if self.constants_epoch == self.registers.epoch(Wait::Ss) {
            return Err(Hazard::MissingSs(
                "the read of a constant after `stc`".into(),
            ));
        }
        bindings
            .constants
            .get(number as usize)
            .copied()
            .flatten()
            .ok_or_else(|| Hazard::Undefined(format!("c{}", Register(number))))
    }

    /// For each lane, `a0.x` plus an offset.
    fn indices(&mut self, offset: i32) -> Result<Row> {
        Ok(self
            .registers
            .read(
                Name::full(Register::ADDRESS),
                self.running(),
                Some(Reader::Other),
            )?
            .map(|it| (i32::from(it as i16) + offset) as u32))
    }

    /// A source, `step` registers on. A half constant is the full one, not yet narrowed.
    fn fetch(
        &mut self,
        place: Place,
        step: u32,
        (is_half, reader): (bool, Reader),
        bindings: &Bindings,
    ) -> Result<Row> {
        let (running, name) = (self.running(), |number| Name { number, is_half });
        Ok(match place {
            Place::Register(number) => {
                self.sources.push(name(number + step));
                self.registers
                    .read(name(number + step), running, Some(reader))?
            }
            Place::Constant(number) => [self.constant(bindings, number + step)?; 64],
            Place::Immediate(bits) => [bits.wrapping_add(step); 64],
            Place::Float(index) => {
                [FLOATS
                    .get(index as usize)
                    .ok_or(Hazard::Illegal("there is no such float"))?
                    .0
                    .to_bits(); 64]
            }
            Place::RelativeRegister(offset) | Place::RelativeConstant(offset) => {
                let mut row = self.indices(offset + step as i32)?;
                for lane in lanes(running) {
                    row[lane] = match place {
                        Place::RelativeRegister(_) => self.registers.read(
                            name(row[lane]),
                            1 << lane,
                            Some(reader.of_defined()),
                        )?[lane],
                        _ => self.constant(bindings, row[lane])?,
                    };
                }
                row
            }
        })
    }

    /// Ends one turn of an instruction. A result that needs a flag has its sources read late.
    fn finish(&mut self, word: u64, name: Name, values: &Row, wait: Option<Wait>) -> Result<()> {
        self.registers.write(name, self.running(), values, wait)?;
        self.release_sources((wait.is_some() || name.is_shared()).then_some(None))?;
        self.registers.slot += u64::from(wait.is_none());
        if UL.is_set(word) {
            self.registers
                .spoil(Name::full(Register::ADDRESS), self.running())?;
        }
        Ok(())
    }

    pub(super) fn move_or_convert(
        &mut self,
        opcode: Opcode,
        word: u64,
        bindings: &Bindings,
    ) -> Result<()> {
        let [from, to] =
            [mov::SOURCE_TYPE, mov::DESTINATION_TYPE].map(|field| Type::at(field, word));
        let (name, place) = (
            Name {
                number: DESTINATION.get(word),
                is_half: to.is_half(),
            },
            Place::of_move(mov::SOURCE_KIND.get(word), mov::SOURCE.get(word)),
        );
        for turn in 0..=REPEAT.get(word) {
            let values = match opcode {
                Movmsk if self.shader.gpu == Gpu::A630 => {
                    [self.running().unbounded_shr(32 * turn) as u32; 64]
                }
                Mov => {
                    let source = self.fetch(
                        place,
                        turn * mov::SOURCE_REPEATS.get(word),
                        (from.is_half(), Reader::Alu),
                        bindings,
                    )?;
                    if from == to {
                        source
                    } else {
                        source.map(|bits| convert(bits, from, to, mov::ROUNDING.get(word) == 1))
                    }
                }
                _ => return Err(Hazard::NotSimulated(opcode.mnemonic().into())),
            };
            if mov::IS_RELATIVE.is_set(word) {
                let indices = self.indices((name.number + turn) as i32)?;
                for lane in lanes(self.running()) {
                    self.registers.write(
                        Name {
                            number: indices[lane],
                            ..name
                        },
                        1 << lane,
                        &values,
                        None,
                    )?;
                }
                self.finish(word, Name::full(Register::NONE), &values, None)?;
            } else {
                self.finish(word, name.plus(turn), &values, None)?;
            }
        }
        Ok(())
    }

    /// The sources of an instruction, their width, and the flags by which they repeat.
    fn operands(&self, opcode: Opcode, word: u64) -> Result<(Vec<(Source, Field)>, bool)> {
        let is_old = self.shader.gpu != Gpu::A630;
        if opcode.category() != 3 {
            let count = if opcode.category() == 4
                || (SignF as u8..=CbitsB as u8).contains(&(opcode as u8))
            {
                1
            } else {
                2
            };
            let sources = Vec::from_iter((0..count).map(|at| {
                (
                    Source::of(alu::SOURCES[at].get(word)),
                    alu::SOURCE_REPEATS[at],
                )
            }));
            let is_immediate = |place| matches!(place, Place::Immediate(_) | Place::Float(_));
            let [immediates, others] = [true, false].map(|kind| {
                sources
                    .iter()
                    .filter(|it| !is_plain(it.0.place) && is_immediate(it.0.place) == kind)
                    .count()
            });
            let most = usize::from(opcode.category() == 2);
            if others > most || immediates > most && opcode != FlatB || is_old && opcode == FlatB {
                return Err(Hazard::Illegal(
                    "it has a constant or an immediate too many",
                ));
            }
            let is_wide =
                |place| matches!(place, Place::Immediate(bits) if (bits as i32).abs() > 511);
            if sources.iter().any(|it| is_wide(it.0.place)) {
                return Err(Hazard::Illegal("an immediate is beyond 511"));
            }
            return Ok((sources, !alu::IS_FULL.is_set(word)));
        }
        let is_shift = opcode.number() > 15;
        let source = |at: usize| {
            let place = Place::of_three(
                alu3::SOURCES[at].get(word),
                if is_shift {
                    Place::Immediate
                } else {
                    Place::Constant
                },
            );
            (
                Source {
                    place,
                    negates: alu3::NEGATE[at].is_set(word),
                    is_absolute: false,
                },
                alu3::SOURCE_REPEATS[at],
            )
        };
        let is_float = matches!(opcode, MadF16 | MadF32);
        let negates_integer = !is_float && (0..3).any(|at| source(at).0.negates);
        if !is_plain(source(1).0.place) || is_shift && is_old || negates_integer {
            return Err(Hazard::Illegal("this GPU does not take these operands"));
        }
        Ok((
            (0..3).map(source).collect(),
            if is_shift {
                !alu3::IS_FULL.is_set(word)
            } else {
                matches!(opcode, MadF16 | SelB16)
            },
        ))
    }

    /// A source with 32 bits, after its modifiers.
    fn source(
        &mut self,
        (source, step): (Source, u32),
        class: Class,
        how: (bool, Reader),
        bindings: &Bindings,
    ) -> Result<Row> {
        let mut row = self.fetch(source.place, step, how, bindings)?;
        let mut change = |rule: &dyn Fn(u32) -> u32| row.iter_mut().for_each(|it| *it = rule(*it));
        match (how.0, class, source.place) {
            (false, Class::Float, _) => row = row.map(flushed),
            (false, ..) | (_, Class::Float, Place::Float(_)) => {}
            (_, Class::Float, Place::Register(_) | Place::RelativeRegister(_)) => {
                change(&|it| f16::from_bits(it as u16).to_f32().to_bits())
            }
            (_, Class::Float, _) => change(&|it| f16::from_f32(real(it)).to_f32().to_bits()),
            (_, Class::Signed, _) => change(&|it| it as i16 as u32),
            _ => change(&|it| it & 0xffff),
        }
        if source.is_absolute {
            row = row.map(|it| {
                if class == Class::Float {
                    it & !SIGN
                } else {
                    (it as i32).unsigned_abs()
                }
            });
        }
        if source.negates {
            row = row.map(|it| match class {
                Class::Float => it ^ SIGN,
                Class::Bits => !it,
                _ => it.wrapping_neg(),
            });
        }
        Ok(row)
    }

    pub(super) fn arithmetic(
        &mut self,
        opcode: Opcode,
        word: u64,
        bindings: &Bindings,
    ) -> Result<()> {
        let (class, mut compute) = operation(opcode, self.shader.gpu)
            .ok_or_else(|| Hazard::NotSimulated(opcode.mnemonic().into()))?;
        let ((sources, is_half), category, repeats) = (
            self.operands(opcode, word)?,
            opcode.category(),
            REPEAT.get(word),
        );
        let name = Name {
            number: DESTINATION.get(word),
            is_half: is_half != alu::CONVERTS.is_set(word),
        };
        let (is_varying, is_comparison) = (
            matches!(opcode, BaryF | FlatB),
            matches!(opcode, CmpsF | CmpsU | CmpsS),
        );
        let saturates =
            alu::SATURATE.is_set(word) && opcode.number() <= if category == 3 { 15 } else { 63 };
        if saturates && (class != Class::Float || category == 4)
            || opcode == CbitsB && !is_half && self.shader.gpu != Gpu::A420
        {
            return Err(Hazard::Illegal("it is not known what this gives"));
        }
        if opcode == AddU && alu::EI.is_set(word) {
            compute = |a, b, _| a.midpoint(b);
        }
        for turn in 0..=repeats {
            let mut rows = [[0; 64]; 3];
            let mut undefined = [0; 3];
            for (at, &(source, repeats)) in sources
                .iter()
                .enumerate()
                .filter(|_| name.number != Register::NONE)
            {
                let reader = match category {
                    4 => Reader::Other,
                    3 if at != 1 && opcode == SelB32 => Reader::Choice,
                    3 if at == 2 && opcode.mnemonic().starts_with("mad") => Reader::Addend,
                    _ => Reader::Alu,
                };
                let step = turn * repeats.get(word);
                rows[at] = self.source((source, step), class, (is_half, reader), bindings)?;
                if let (Reader::Choice, Place::Register(number)) = (reader, source.place) {
                    undefined[at] = !self.registers.peek(Name { number, is_half }.plus(step))?.1;
                }
            }
            let mut values: Row =
                std::array::from_fn(|lane| compute(rows[0][lane], rows[1][lane], rows[2][lane]));
            if is_varying && name.number != Register::NONE {
                values = self.interpolate(
                    values[0],
                    Some(sources[1].0.place).filter(|_| opcode == BaryF),
                )?;
            } else if is_comparison {
                let holds = [1, 3, 4, 6, 2, 13]
                    .get(alu::CONDITION.get(word) as usize)
                    .ok_or(Hazard::Illegal("there is no such condition"))?;
                values = values.map(|order| u32::from(order & holds != 0));
            } else if class == Class::Float {
                let clamp = |it: u32| {
                    if !saturates {
                        it
                    } else if real(it) > 0.0 {
                        real(it).min(1.0).to_bits()
                    } else {
                        0
                    }
                };
                values = values.map(|it| {
                    if name.is_half {
                        f16::from_f32(real(clamp(it))).to_bits().into()
                    } else {
                        clamp(flushed(it))
                    }
                });
            }
            self.finish(
                word,
                name.plus(turn),
                &values,
                (category == 4).then_some(Wait::Ss),
            )?;
            let chosen =
                |lane: usize| undefined[if rows[1][lane] != 0 { 0 } else { 2 }] & 1 << lane;
            if undefined != [0; 3] {
                self.registers
                    .spoil(name.plus(turn), lanes(self.running()).map(chosen).sum())?;
            }
        }

        if repeats == 0 && category < 4 && !is_varying && self.shader.gpu == Gpu::A630 {
            self.registers.slot +=
                u64::from(if category == 2 { alu::NOPS } else { alu3::NOPS }.get(word));
        }
        Ok(())
    }

    /// A varying at the weights in a pair of registers, or else at the first corner.
    pub(super) fn interpolate(&mut self, location: u32, weights: Option<Place>) -> Result<Row> {
        let corners = *self
            .varyings
            .get(location as usize)
            .ok_or_else(|| Hazard::OutOfRange(format!("varying {location}")))?;
        let Some(Place::Register(first)) = weights else {
            return Ok([corners[0]; 64]);
        };
        let running = self.running();
        let [i, j] = [0, 1].map(|at| {
            self.registers
                .read(Name::full(first + at), running, Some(Reader::Alu))
        });
        let (i, j, [a, b, c]) = (i?, j?, corners.map(|it| f64::from(real(it))));
        Ok(std::array::from_fn(|lane| {
            ((a + f64::from(real(i[lane])) * (b - a) + f64::from(real(j[lane])) * (c - a)) as f32)
                .to_bits()
        }))
    }
}
