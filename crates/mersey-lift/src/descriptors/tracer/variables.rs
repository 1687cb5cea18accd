//! Variables: the numbers, known only to the running shader, by which it picks a descriptor.
//!
//! A variable is a number that an instruction has just bounded, the condition of a select, or the
//! way by which a join was reached. Each has only a few values, whatever the code did before.
//! Registers are then expressions over variables, and the lifter can capture each one's value.
//!
//! ```text
//! s_and_b32       s5, s4, 3           ; s4 is unknown, but s5 is a variable below 4
//! s_lshl_b32      s5, s5, 5
//! s_load_dwordx8  s[8:15], s[0:1], s5 ; one of four T#s, each of which the CPU can load
//! ```

use mersey_gcn::{Effects, Instruction, Opcode, Operand, ScalarAlu, Sgpr};
use mersey_interface::Slot;
use mersey_ir::{Op, Relation, Type, Value};
use mersey_resolve::Action;

use super::Tracer;
use super::actions::MAX_SUPPORT;
use crate::cfg::{Captured, Program};
use crate::registers::{Def, Register};

/// The most descriptors that a use may choose among by their bindings.
const MAX_ALTERNATIVES: u32 = 8;
/// Past this many actions no more variables are made, so that the work stays in proportion.
const MAX_ACTIONS: usize = 1 << 15;

#[derive(Clone, Copy, Debug)]
pub(super) enum Variable {
    /// What this instruction leaves, which is below the bound.
    Result {
        inst: u32,
        captured: Captured,
        bound: u32,
    },
    /// Which of its arrivals led to this block.
    Way { block: usize },
}

/// An edge into a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival {
    /// An instruction that runs just before the edge is taken, and before no other edge to the block.
    pub marker: Option<u32>,
    pub guard: Value,
}

#[derive(Debug, Default)]
pub(super) struct Variables {
    pub are_allowed: bool,
    pub all: Vec<Variable>,
    /// By block: its forward edges so far, and the variable that tells them apart.
    pub arrivals: Vec<Vec<Arrival>>,
    ways: Vec<Option<Slot>>,
}

/// The constant source of an instruction that commutes, and its other source.
fn constant_and_other(alu: &ScalarAlu) -> Option<(u32, Operand)> {
    let [x, y] = alu.src;
    (y.constant32().zip(Some(x))).or(x.constant32().zip(Some(y)))
}

impl Variables {
    #[inline]
    pub fn reset(&mut self, program: &Program) {
        if self.are_allowed {
            self.all.clear();
            self.arrivals.clear();
            self.arrivals.resize(program.blocks.len(), Vec::new());
            self.ways.clear();
            self.ways.resize(program.blocks.len(), None);
        }
    }

    pub fn note_arrival(&mut self, program: &Program, from: usize, to: usize, guard: Value) {
        let inherited = match self.arrivals[from][..] {
            [only] if program.blocks[from].heads.is_none() => only.marker,
            _ => None,
        };
        let marker = program.blocks[from].insts.clone().next().or(inherited);
        let arrivals = &mut self.arrivals[to];
        // More arrivals than this make no choice, so they need not be compared.
        let is_new = arrivals.len() < MAX_ALTERNATIVES as usize
            && arrivals.iter().all(|it| it.marker != marker);
        arrivals.push(Arrival {
            marker: marker.filter(|_| is_new),
            guard,
        });
    }

    fn is_marked(&self, block: usize) -> bool {
        self.arrivals[block].iter().all(|it| it.marker.is_some())
    }

    /// How many values a variable can have.
    pub fn bound(&self, variable: u16) -> u32 {
        match self.all[usize::from(variable)] {
            Variable::Result { bound, .. } => bound,
            Variable::Way { block } => self.arrivals[block].len() as u32,
        }
    }

    /// Whether some variables have few enough combinations of values for a binding each.
    pub fn are_few(&self, support: &[u16]) -> bool {
        let multiply = |all: u32, &variable: &u16| all.checked_mul(self.bound(variable));
        support.len() <= MAX_SUPPORT
            && support
                .iter()
                .try_fold(1, multiply)
                .is_some_and(|it| it <= MAX_ALTERNATIVES)
    }
}

impl Tracer {
    fn variable(&mut self, variable: Variable) -> Option<Slot> {
        (self.actions.len() < MAX_ACTIONS).then(|| {
            self.variables.all.push(variable);
            self.actions
                .slot(Action::Variable(self.variables.all.len() as u16 - 1))
        })
    }

    fn times(&mut self, variable: Slot, step: u32) -> Value {
        let value = self.regs.value(Def::word(variable), Type::U32);
        self.regs.b.with(Op::Mul, value, step)
    }

    /// Makes a register hold a new variable times `step`, from this instruction on.
    fn scale(&mut self, sgpr: Sgpr, step: u32, bound: u32) -> Option<Value> {
        let (inst, captured) = (self.inst, Captured::Quotient(sgpr, step));
        let variable = self.variable(Variable::Result {
            inst,
            captured,
            bound,
        })?;
        Some(self.times(variable, step))
    }

    /// Whether an operand is known as a function of variables that have few values.
    fn is_listable(&mut self, operand: Operand) -> bool {
        let Operand::Sgpr(sgpr) = operand else {
            return operand.constant32().is_some();
        };
        self.word(sgpr)
            .is_some_and(|word| self.variables.are_few(self.actions.support(word)))
    }

    /// Gives an instruction a variable if it needs one. True if that is all that it does.
    pub(super) fn vary(&mut self, instruction: &Instruction, alu: &ScalarAlu) -> bool {
        use Opcode::*;
        let in_order = alu.src[1].constant32().zip(Some(alu.src[0]));
        let index = match instruction.opcode {
            SCselectB32 | SCselectB64 | SCmovB32 | SCmovB64 | SCmovkI32 => {
                self.vary_condition();
                None
            }

            SAndB32 => constant_and_other(alu)
                .filter(|it| it.0 != 0)
                .map(|(mask, source)| {
                    let zeros = mask.trailing_zeros();
                    (source, 1 << zeros, (mask >> zeros).checked_add(1))
                }),
            SMinU32 => {
                constant_and_other(alu).map(|(most, source)| (source, 1, most.checked_add(1)))
            }
            SLshrB32 => in_order
                .map(|(count, source)| (source, 1, (u32::MAX >> (count % 32)).checked_add(1))),
            SBfeU32 => {
                in_order.map(|(field, source)| (source, 1, 1u32.checked_shl(field >> 16 & 127)))
            }
            _ => None,
        };
        let (Some((source, step, Some(bound @ ..=MAX_ALTERNATIVES))), Some(dst)) =
            (index, alu.sdst)
        else {
            return false;
        };

        if self.is_listable(source) {
            return false;
        }
        let Some(value) = self.scale(dst, step, bound) else {
            return false;
        };
        self.regs.set_scalar(dst, value);
        if instruction
            .opcode
            .signature()
            .effects
            .contains(Effects::WRITES_SCC)
        {
            self.regs.set(Register::SCC, Def::UNKNOWN);
        }
        true
    }

    fn vary_condition(&mut self) {
        let scc = self.is_known(Operand::Scc, 1).then(|| self.regs.scc());
        let word = scc.and_then(|scc| self.computed(scc));
        if word.is_some_and(|word| self.variables.are_few(self.actions.support(word))) {
            return;
        }
        let (inst, captured) = (self.inst, Captured::Scc);
        if let Some(variable) = self.variable(Variable::Result {
            inst,
            captured,
            bound: 2,
        }) {
            let number = self.times(variable, 1);
            let scc = self.regs.b.is(number, Relation::NE, 0);
            self.regs.write(Register::SCC, scc);
        }
    }

    /// Merges the registers into those of a block that has been reached before.
    pub(super) fn join_with_variable(&mut self, block: usize, width: usize) {
        for reg in (0..width).map(Register) {
            let (old, new) = (self.entries[block * width + reg.0], self.regs.get(reg));
            if old != new {
                let is_general = reg.0 < usize::from(self.regs.isa.sgprs());
                let chosen = is_general.then(|| self.by_way(block, old, new)).flatten();
                self.entries[block * width + reg.0] = chosen.map_or(Def::UNKNOWN, Def::word);
            }
        }
    }

    /// `new` if a block was reached by its latest arrival, and otherwise `old`.
    fn by_way(&mut self, block: usize, old: Def, new: Def) -> Option<Slot> {
        if !self.variables.is_marked(block) || self.actions.len() >= MAX_ACTIONS {
            return None;
        }
        let (old, new) = (self.word_of(old)?, self.word_of(new)?);
        let way = match self.variables.ways[block] {
            Some(way) => way,
            None => self.variable(Variable::Way { block })?,
        };
        self.variables.ways[block] = Some(way);
        let latest = self.actions.slot(Action::Literal(
            self.variables.arrivals[block].len() as u32 - 1,
        ));
        let is_latest = self
            .actions
            .compute(Op::UCmp(Relation::EQ), [way, latest, latest]);
        Some(self.actions.compute(Op::Select, [is_latest, new, old]))
    }
}
