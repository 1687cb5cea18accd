//! Adds instructions, with each operand put into a form that its place allows.

use mersey_adreno_isa::field::{alu3, mov};
use mersey_adreno_isa::{FLOATS, Opcode, Type};
use mersey_ir::Value;

use super::{Parts, Selector, split};
use crate::code::{Guard, Home, Inst, move_types};
use crate::operand::{Kind, Operand, Width};

/// How many operands are remembered in the registers that they were put into.
const LOADED: usize = 8;
/// The integers that category 2 takes, as Mesa keeps to them, and those that the shifts of category
/// 3 take.
const SMALL: std::ops::RangeInclusive<i32> = -511..=511;
const SHIFT_LIMIT: u32 = 1 << 12;
pub(super) const ROUND_TO_EVEN: u32 = 1;

/// What has been computed since the last label.
#[derive(Default)]
pub(super) struct Recent {
    loaded: [(Operand, Operand); LOADED],
    turn: usize,
    /// The value in each predicate, and the next to be reused.
    pub predicates: [Option<(Value, Guard)>; 4],
    pub next_predicate: u8,
    /// The index that `a0.x` holds.
    pub address: Operand,
    /// The last index that was scaled to bytes, and its bytes.
    pub bytes: (Operand, Operand),
    /// The sums of strides that have led to ports, each with its sources.
    pub steps: Vec<([Operand; 3], Operand)>,
    /// The lane's primitive and its own vertex in local memory.
    pub header: [Operand; 2],
    /// The address of the patch buffer.
    pub patch_buffer: Operand,
    /// The last mask whose ballot was taken, and its halves.
    pub ballot: (Value, Operand),
}

fn takes_floats(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        AddF | MinF | MaxF | MulF | CmpsF | AbsnegF | FloorF | CeilF | RndneF | TruncF
    )
}

impl Selector<'_> {
    #[inline]
    pub(super) fn push(&mut self, inst: Inst) {
        self.code.insts.push(inst);
    }

    #[inline]
    pub(super) fn fresh(&mut self, count: usize) -> Operand {
        self.code.group(count, Width::Full, Home::Anywhere)
    }

    pub(super) fn fresh_half(&mut self) -> Operand {
        self.code.group(1, Width::Half, Home::Anywhere)
    }

    /// A variable that the shader starts by clearing.
    pub(super) fn zeroed(&mut self, count: usize, home: Home) -> Operand {
        let variable = self.code.variable(count, home);
        self.s
            .prologue
            .extend((0..count).map(|at| Inst::copy(variable.at(at), 0.into())));
        variable
    }

    /// Copies operands into cells that exist.
    pub(super) fn assign(&mut self, group: Operand, parts: &[Operand]) {
        for (at, &part) in parts.iter().enumerate().take(group.count.into()) {
            let to = group.at(at);
            self.push(match part {
                _ if part.is_inverted() => {
                    Inst::run(Opcode::XorB, to, [part.unmodified(), 1.into()])
                }
                _ if part.is_modified() => Inst::run(Opcode::AbsnegF, to, [part]),
                _ => Inst::copy(to, part),
            });
        }
    }

    /// Some operands in a row of registers.
    pub(super) fn collect(&mut self, parts: &[Operand]) -> Operand {
        if let [only] = *parts {
            return self.register(only);
        }
        let group = self.fresh(parts.len());
        self.assign(group, parts);
        group
    }

    /// What a variable holds now.
    pub(super) fn copy_of(&mut self, variable: Operand) -> Parts {
        let copy = self.fresh(variable.count.into());
        self.assign(copy, &split(variable));
        split(copy)
    }

    /// An operand in a register of the lane, without modifiers.
    #[inline]
    pub(super) fn register(&mut self, operand: Operand) -> Operand {
        if operand.is_register() && !operand.is_modified() {
            operand
        } else {
            self.load_into_register(operand)
        }
    }

    fn load_into_register(&mut self, operand: Operand) -> Operand {
        if let Some(&(_, known)) = self.recent.loaded.iter().find(|it| it.0 == operand) {
            return known;
        }
        let register = self.code.group(1, operand.width, Home::Anywhere);
        self.assign(register, &[operand]);
        // A shared register may change.
        if !operand.is_shared() {
            self.recent.turn += 1;
            self.recent.loaded[self.recent.turn % LOADED] = (operand, register);
        }
        register
    }

    /// An operand without modifiers, wherever it is.
    fn bare(&mut self, operand: Operand) -> Operand {
        if operand.is_modified() {
            self.register(operand)
        } else {
            operand
        }
    }

    /// An immediate as a constant while there is room, and otherwise in a register.
    fn not_immediate(&mut self, operand: Operand) -> Operand {
        match operand.bits() {
            Some(bits) => self.literal(bits).unwrap_or_else(|| self.register(operand)),
            None => operand,
        }
    }

    /// The sources of category 2. There may be one constant or shared register, and one immediate.
    pub(super) fn sources<const N: usize>(
        &mut self,
        opcode: Opcode,
        sources: [Operand; N],
    ) -> [Operand; N] {
        let (is_float, mut has_constant, mut has_immediate) = (takes_floats(opcode), false, false);
        sources.map(|mut source| {
            if source.is_register() && !source.is_modified() {
                return source;
            }
            if source.is_inverted() || !is_float {
                source = self.bare(source);
            }
            if let Some(bits) = source.bits().filter(|_| !has_immediate) {
                let index = FLOATS
                    .iter()
                    .position(|it| it.0.to_bits() == bits & i32::MAX as u32);
                let short = match is_float {
                    true => index.map(|it| {
                        let size = Operand::new(Kind::Float, it as u32);
                        if (bits as i32) < 0 { -size } else { size }
                    }),
                    false => SMALL.contains(&(bits as i32)).then_some(source),
                };
                if let Some(short) = short {
                    has_immediate = true;
                    return short;
                }
            }
            if !source.is_register() && std::mem::replace(&mut has_constant, true) {
                self.register(source)
            } else {
                self.not_immediate(source)
            }
        })
    }

    /// An instruction of category 2.
    #[inline]
    pub(super) fn alu<const N: usize>(&mut self, opcode: Opcode, sources: [Operand; N]) -> Operand {
        self.alu_with(opcode, 0, sources)
    }

    pub(super) fn alu_with<const N: usize>(
        &mut self,
        opcode: Opcode,
        bits: u64,
        sources: [Operand; N],
    ) -> Operand {
        let (sources, result) = (self.sources(opcode, sources), self.fresh(1));
        self.push(Inst::run(opcode, result, sources).with(bits));
        result
    }

    /// An integer operation with a number.
    pub(super) fn with(&mut self, opcode: Opcode, a: Operand, b: u32) -> Operand {
        use Opcode::*;
        match (opcode, a.bits(), b) {
            (AddU | ShlB | ShrB, _, 0) => a,
            (AddU, Some(a), _) => a.wrapping_add(b).into(),
            (ShlB, Some(a), _) => (a << b).into(),
            (ShrB, Some(a), _) => (a >> b).into(),
            _ => self.alu(opcode, [a, b.into()]),
        }
    }

    /// An instruction of category 3. Its middle source is a register, and only `mad.f32` takes a
    /// negation.
    pub(super) fn alu3(&mut self, opcode: Opcode, [mut a, mut b, c]: [Operand; 3]) -> Operand {
        if !b.is_register() && matches!(opcode, Opcode::MadF32 | Opcode::MadU24 | Opcode::MadS24) {
            (a, b) = (b, a);
        }
        let mut legal = |source: Operand, is_middle: bool| {
            let negates = opcode == Opcode::MadF32 && source.negates();
            let bare = self.bare(if negates { -source } else { source });
            let legal = match is_middle {
                true => self.register(bare),
                false => self.not_immediate(bare),
            };
            if negates { -legal } else { legal }
        };
        let sources = [legal(a, false), legal(b, true), legal(c, false)];
        let result = self.fresh(1);
        self.push(Inst::run(opcode, result, sources));
        result
    }

    /// `value` shifted by `count`, and then combined with `other`: `shrm` or one of its kin.
    pub(super) fn shift_and(
        &mut self,
        opcode: Opcode,
        [value, count, other]: [Operand; 3],
    ) -> Operand {
        let fits = |it: Operand| {
            it.is_register() && !it.is_modified()
                || it.bits().is_some_and(|bits| bits < SHIFT_LIMIT)
        };
        if self.is_a6xx() && value.is_register() && fits(count) && fits(other) {
            let (value, result) = (self.register(value), self.fresh(1));
            self.push(Inst::run(opcode, result, [count, value, other]).with(alu3::IS_FULL.mask()));
            return result;
        }
        let shift = if matches!(opcode, Opcode::Shrm | Opcode::Shrg) {
            Opcode::ShrB
        } else {
            Opcode::ShlB
        };
        let shifted = self.alu(shift, [value, count]);
        let combine = if matches!(opcode, Opcode::Shrm | Opcode::Shlm) {
            Opcode::AndB
        } else {
            Opcode::OrB
        };
        self.alu(combine, [shifted, other])
    }

    /// A special function.
    pub(super) fn special(&mut self, opcode: Opcode, source: Operand) -> Operand {
        let source = if source.is_register() {
            source
        } else {
            self.register(source)
        };
        let result = self.fresh(1);
        self.push(Inst::run(opcode, result, [source]));
        result
    }

    /// An operand as a conversion takes it.
    pub(super) fn convertible(&mut self, source: Operand) -> Operand {
        match source.bits() {
            Some(_) => self.register(source),
            None => self.bare(source),
        }
    }

    /// A conversion that rounds toward zero.
    pub(super) fn truncate(&mut self, source: Operand, from: Type, to: Type) -> Operand {
        let source = self.convertible(source);
        let result = if to.is_half() {
            self.fresh_half()
        } else {
            self.fresh(1)
        };
        self.push(Inst::run(Opcode::Mov, result, [source]).with(move_types(from, to)));
        result
    }

    /// A conversion that rounds to the nearest.
    pub(super) fn round(&mut self, source: Operand, from: Type, to: Type) -> Operand {
        let result = self.truncate(source, from, to);
        self.code
            .insts
            .last_mut()
            .into_iter()
            .for_each(|it| it.bits |= mov::ROUNDING.put(ROUND_TO_EVEN));
        result
    }

    pub(super) fn select(&mut self, test: Operand, if_true: Operand, if_false: Operand) -> Operand {
        match (test.bits(), if_true.bits(), if_false.bits()) {
            (Some(0), ..) => if_false,
            (Some(_), ..) => if_true,
            _ if if_true == if_false => if_true,
            (_, Some(1), Some(0)) => self.register(test),
            _ if test.is_inverted() => self.select(!test, if_false, if_true),
            _ => self.alu3(Opcode::SelB32, [if_true, test, if_false]),
        }
    }
}
