//! The preamble, which an a6xx runs once for a draw, in one lane. It computes what is the same in all
//! of the draw's invocations, and leaves that in the file of constants, where most readers take it
//! for free.
//!
//! ```text
//! mul.f a, c0.x, c0.y          shps #main; getone #main
//! rcp   b, a                   mul.f a, c0.x, c0.y; rcp b, a; stc c1.x, b; shpe
//! mul.f d, x, b          main: mul.f d, x, c1.x
//! ```
//!
//! Arithmetic cannot fault, so it moves out of any branch or loop. So does a load from a buffer that
//! nothing changes, if it is in range wherever it runs.

use mersey_adreno_isa::field::{DESTINATION, memory};
use mersey_adreno_isa::{Opcode, Type};
use mersey_interface::Constant;
use mersey_ir::{Block, Caching, Exit, Inst as Ir, Op, Relation, Space, Value};
use smallvec::SmallVec;

use super::{Class, Selector};
use crate::code::Inst;
use crate::operand::{Kind, Operand};

/// The constants that `stc` can name.
const REACH: u32 = 256;
/// Each wave spends an instruction on skipping the preamble, so that must save more.
const MIN_SAVING: usize = 2;

/// Whether an operation only changes how its argument is read.
pub(super) fn is_modifier(op: Op) -> bool {
    matches!(op, Op::Cast | Op::FNeg | Op::FAbs | Op::Not)
}

/// Whether the driver or the word itself gives an operation's result.
pub(super) fn is_given(op: Op) -> bool {
    matches!(op, Op::Const(_) | Op::Constant(_) | Op::Uniform(..))
}

/// Whether an operation only computes, and so may run where its result is not wanted.
pub(super) fn is_harmless(op: Op) -> bool {
    use Op::*;
    op.is_arithmetic()
        || matches!(
            op,
            Cast | Select | Not | And | Or | Xor | UCmp(_) | SCmp(_) | FCmp(_) | UDiv
        )
}

impl Selector<'_> {
    /// Selects the preamble, if one is worth it. Its results then stand in the constants.
    pub(super) fn preamble(&mut self) {
        let first = self.next_constant().next_multiple_of(4);
        // Half of what is left stays for uniforms and literals.
        let room = REACH
            .min((first + self.constant_count()) / 2)
            .saturating_sub(first)
            / 4
            * 4;
        let mut hoisted = std::mem::take(&mut self.s.hoisted);
        let mut stored = self.classify(usize::MAX, &mut hoisted);
        if stored > room {
            // No value has more than two components.
            stored = self.classify(room as usize / 2, &mut hoisted);
        }
        let saves = |&&it: &&Value| {
            self.s.uses[it].class == Class::Hoisted && !is_modifier(self.function[it].op)
        };
        if hoisted.iter().filter(saves).nth(MIN_SAVING - 1).is_some() {
            self.skip_constants_to(first + stored.next_multiple_of(4));
            self.select_hoisted(&hoisted, first);
        } else {
            hoisted
                .iter()
                .for_each(|&it| self.s.uses[it].class = Class::Varying);
        }
        hoisted.clear();
        self.s.hoisted = hoisted;
    }

    /// Lists what the preamble needs, of which `most` values may be computed. Gives how many
    /// constants their results take.
    fn classify(&mut self, mut most: usize, hoisted: &mut Vec<Value>) -> u32 {
        for value in hoisted.drain(..) {
            let it = &mut self.s.uses[value];
            (it.class, it.is_stored) = (Class::Varying, false);
        }
        self.s.uses[Value::NONE].class = Class::Given;
        let mut stored = 0;
        for &value in self.source.schedule.all() {
            let (inst, args) = (&self.function[value], self.function.args(value));
            let (least, greatest) =
                args.iter()
                    .fold((Class::Hoisted, Class::Given), |all, &arg| {
                        let class = self.s.uses[arg].class;
                        (class.min(all.0), class.max(all.1))
                    });
            let class = match inst.op {
                _ if least == Class::Varying => Class::Varying,
                op if is_given(op) || is_modifier(op) && greatest == Class::Given => Class::Given,
                Op::Vector => Class::Varying,
                op if most > 0 && (is_harmless(op) || self.is_steady_load(inst)) => Class::Hoisted,
                _ => Class::Varying,
            };
            self.s.uses[value].class = class;
            if class != Class::Varying {
                hoisted.push(value);
                most -= usize::from(class == Class::Hoisted);
            } else if greatest == Class::Hoisted {
                stored += args.iter().map(|&arg| self.want_stored(arg)).sum::<u32>();
            }
        }
        // A phi may come before its arguments.
        for (block, data) in self.function.blocks() {
            let phis = self.source.schedule.phis(block).iter();
            let args = phis.flat_map(|&it| self.function.args(it)).copied();
            let condition = match data.exit {
                Exit::Branch(condition, _) => Some(condition),
                _ => None,
            };
            stored += (args.chain(condition))
                .map(|it| self.want_stored(it))
                .sum::<u32>();
        }
        stored
    }

    /// Notes that the main code reads a value. Gives how many more constants that takes.
    fn want_stored(&mut self, value: Value) -> u32 {
        let it = &mut self.s.uses[value];
        match it.class == Class::Hoisted && !std::mem::replace(&mut it.is_stored, true) {
            true => self.function[value].ty.components().1 as u32,
            false => 0,
        }
    }

    fn is_steady_load(&self, inst: &Ir) -> bool {
        let (Op::Load(Space::Buffer(id), Caching::Cached), module) = (inst.op, self.source.module)
        else {
            return false;
        };
        let [mask, address, ..] = inst.args;
        // Behind a branch, a check of the range may have gone because the branch implies it.
        let is_checked = || {
            let bound = self.function.made_by(mask, Op::UCmp(Relation::LT));
            self.function.as_constant(address).is_some()
                && bound.is_some_and(|[_, size]| {
                    matches!(self.function[size].op, Op::Constant(word) if matches!(word.into(), Constant::BufferBytes(_)))
                })
        };
        !(module.is_coherent || module.listens)
            && (module.is_read_only(id) || !self.writes_buffers)
            && (inst.block == Block::ENTRY || is_checked())
    }

    /// The results take the constants from `first` on.
    fn select_hoisted(&mut self, hoisted: &[Value], first: u32) {
        self.is_in_preamble = true;
        self.push(Inst::run(Opcode::Shps, Operand::NONE, []));
        let (mut row, mut next) = (SmallVec::<[Operand; 4]>::new(), first);
        for (at, &value) in hoisted.iter().enumerate() {
            self.current = self.function[value].block;
            self.select_value(value, &hoisted[at + 1..]);
            for part in 0..self.stored_parts(value) {
                row.push(self.s.values[value][part]);
                if row.len() == 4 {
                    self.store_row(next, &std::mem::take(&mut row));
                    next += 4;
                }
            }
        }
        if !row.is_empty() {
            self.store_row(next, &row);
        }
        self.push(Inst::run(Opcode::Shpe, Operand::NONE, []));
        self.s.prologue.append(&mut self.code.insts);
        (self.is_in_preamble, self.recent) = Default::default();

        next = first;
        for &value in hoisted {
            for part in 0..self.stored_parts(value) {
                self.s.values[value][part] = Operand::new(Kind::Constant, next);
                next += 1;
            }
        }
    }

    fn stored_parts(&self, value: Value) -> usize {
        match self.s.uses[value].is_stored {
            true => self.function[value].ty.components().1,
            false => 0,
        }
    }

    /// Stores some operands in the constants from `first` on.
    fn store_row(&mut self, first: u32, parts: &[Operand]) {
        let row = self.collect(parts);
        let bits = memory::TYPE.put(Type::U32 as u32)
            | memory::COUNT.put(row.count.into())
            | DESTINATION.put(first);
        self.push(Inst {
            fields: &[memory::VALUE],
            ..Inst::run(Opcode::Stc, Operand::NONE, [row]).with(bits)
        });
    }
}
