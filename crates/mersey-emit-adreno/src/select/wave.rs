//! Operations across the lanes of a wave or of a quad. A value passes between lanes through a
//! shared register, which takes it from the first lane that is active, or by a shuffle whose amount
//! is the same in all.

use mersey_adreno_isa::Opcode::*;
use mersey_adreno_isa::field::{REPEAT, memory, texture};
use mersey_adreno_isa::{Opcode, Register, Type};
use mersey_interface::HostStage;
use mersey_ir::{
    Derivative, Input, Inst as Ir, Op, Prefix, Reduction, Relation, Value, swizzle_masks,
};

use super::Selector;
use crate::WAVE_SIZE;
use crate::code::{Guard, Home, Inst, Order};
use crate::operand::Operand;

/// The shared registers behind those of the group's position.
const SCRATCH: Operand = Operand::cell(Register::SHARED + 3);
/// The modes of `shfl`: from the lane whose number differs in some bits, and from one so many
/// further on.
const XOR: u32 = 1;
const ROTATE: u32 = 7;

impl Selector<'_> {
    /// Finds the values that are the same in all lanes.
    pub(super) fn find_uniform_values(&mut self) {
        let function = self.function;
        let all = self.source.schedule.all();
        let is_uniform = &mut self.s.is_uniform;
        if !all.iter().any(|&it| function[it].op == Op::ReadLane) {
            return;
        }
        is_uniform.reset(function.value_count(), true);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &value in all {
                let holds = match function[value].op {
                    Op::Any
                    | Op::Ballot(_)
                    | Op::Reduce(..)
                    | Op::Input(Input::GroupId(_) | Input::GroupCount(_) | Input::SubgroupIndex) => {
                        true
                    }
                    Op::ReadLane => is_uniform[function[value].args[1]],
                    Op::Input(_) | Op::Atomic(..) | Op::GetLocal(_) | Op::Rank | Op::Scan(..) => {
                        false
                    }
                    Op::Phi(_) if self.source.may_diverge => false,
                    Op::Load(space, _) if space.is_per_lane() => false,
                    _ => function.args(value).iter().all(|&arg| is_uniform[arg]),
                };
                has_changed |= !holds && std::mem::replace(&mut is_uniform[value], false);
            }
        }
    }

    pub(super) fn across_lanes(&mut self, inst: &Ir) -> Operand {
        let ([x, y, ..], value) = (inst.args, self.scalar(inst.args[0]));
        match inst.op {
            Op::Derivative(kind) => self.derivative(kind, value),
            Op::QuadAny => self.quad_any(value),
            _ if !self.is_a6xx() => self.lacks("operations across lanes"),
            Op::Any => {
                let guard = Guard {
                    is_vote: true,
                    ..self.predicate(x)
                };
                let result = self.fresh(1);
                self.assign(result, &[0.into()]);
                self.push(Inst {
                    guard: Some(guard),
                    ..Inst::copy(result, 1.into())
                });
                result
            }
            Op::Ballot(half) => self.ballot(x).at(half.into()),
            Op::ReadLane => self.read_lane(value, y),
            Op::Rank => self.rank(x),
            Op::Swizzle(pattern) => self.shuffle(XOR, value, swizzle_masks(pattern)[2].into()),
            Op::Reduce(reduction, _) => self.reduce(reduction, None, value),
            Op::Scan(reduction, prefix) => self.reduce(reduction, Some(prefix), value),
            Op::QuadSwizzle(pattern) => self.quad_swizzle(pattern, value),
            op => unreachable!("{op:?} is not in thread IR"),
        }
    }

    /// Writes the scratch register in the lanes of a guard, if there are any.
    fn share(&mut self, value: Operand, guard: Guard) {
        let value = self.register(value);
        self.push(Inst {
            guard: Some(guard),
            ..Inst::copy(SCRATCH, value)
        });
    }

    fn ballot(&mut self, mask: Value) -> Operand {
        if self.recent.ballot.0 != mask {
            let (guard, bits) = (self.guard_of(mask), SCRATCH.part(0, 2));
            self.assign(bits, &[0.into(); 2]);
            self.push(Inst {
                guard,
                ..Inst::run(Movmsk, bits, []).with(REPEAT.put(1))
            });
            self.recent.ballot = (mask, self.collect(&[bits.at(0), bits.at(1)]));
        }
        self.recent.ballot.1
    }

    fn rank(&mut self, mask: Value) -> Operand {
        let (bits, own) = (self.ballot(mask), self.input(Input::SubgroupLane));
        let (one, place) = (self.register(1.into()), self.with(AndB, own, 31));
        let bit = self.alu(ShlB, [one, place]);
        let below = self.with(SubU, bit, 1);
        let is_low = self.compare(CmpsU, Relation::LT, [own, 32.into()]);
        let counted = [
            self.select(is_low, below, u32::MAX.into()),
            self.select(is_low, 0.into(), below),
        ];
        let counts = [0, 1].map(|half| {
            let lower = self.alu(AndB, [bits.at(half), counted[half]]);
            self.count_bits(lower)
        });
        self.alu(AddU, counts)
    }

    fn shuffle(&mut self, mode: u32, value: Operand, amount: Operand) -> Operand {
        let (value, result) = (self.register(value), self.fresh(1));
        let bits = memory::SHUFFLE_MODE.put(mode)
            | memory::TYPE.put(Type::U32 as u32)
            | memory::SECOND_IS_NUMBER.put(amount.bits().is_some().into());
        let inst = Inst::run(Shfl, result, [value, amount]).with(bits);
        self.access(inst, &[memory::VALUE, memory::SECOND], Order::Free);
        result
    }

    fn read_lane(&mut self, value: Operand, lane: Value) -> Operand {
        let own = self.input(Input::SubgroupLane);
        if self.s.is_uniform[lane] {
            let is_it = self.test(CmpsU, Relation::EQ, [own, self.scalar(lane)]);
            self.assign(SCRATCH, &[0.into()]);
            self.share(value, is_it);
            return self.register(SCRATCH);
        }
        // Each turn serves the lanes whose source is as far on as that of the first which waits.
        let distance = self.alu(SubU, [self.scalar(lane), own]);
        let distance = self.with(AndB, distance, WAVE_SIZE - 1);
        let [result, waiting] = [(); 2].map(|()| self.code.variable(1, Home::Anywhere));
        let again = self.code.label();
        self.assign(result, &[0.into()]);
        self.assign(waiting, &[1.into()]);
        self.place(again);
        let waits = self.test_operand(waiting);
        self.share(distance, waits);
        let read = self.shuffle(ROTATE, value, SCRATCH);
        let is_served = self.compare(CmpsU, Relation::EQ, [distance, SCRATCH]);
        let kept = self.select(is_served, read, result);
        let left = self.and(waiting, !is_served);
        self.assign(result, &[kept]);
        self.assign(waiting, &[left]);
        let waits = self.test_operand(left);
        self.branch(Bany, Some(waits), again);
        self.copy_of(result)[0]
    }

    /// One lane after the other adds its own, from the lowest. In a scan, each keeps what it saw.
    fn reduce(&mut self, reduction: Reduction, scan: Option<Prefix>, value: Operand) -> Operand {
        use Reduction::*;
        let opcode = match reduction {
            Add => AddU,
            UMin => MinU,
            UMax => MaxU,
            SMin => MinS,
            SMax => MaxS,
            BitAnd => AndB,
            BitOr => OrB,
            BitXor => XorB,
            FAdd => AddF,
            FMin | FMax => unreachable!("{reduction:?} is not in thread IR"),
        };
        let neutral = reduction.neutral().1.into();
        let [again, rest, done] = [(); 3].map(|()| self.code.label());
        let (value, kept) = (self.register(value), self.code.variable(1, Home::Anywhere));
        self.assign(SCRATCH, &[neutral]);
        self.place(again);
        self.branch(Getone, None, rest);
        let before = self.register(SCRATCH);
        let sum = self.alu(opcode, [before, value]);
        match scan {
            Some(Prefix::Inclusive) => self.assign(kept, &[sum]),
            Some(Prefix::Exclusive) => self.assign(kept, &[before]),
            None => {}
        }
        self.assign(SCRATCH, &[sum]);
        self.jump(done);
        self.place(rest);
        self.jump(again);
        self.place(done);
        match scan {
            Some(_) => self.copy_of(kept)[0],
            None => self.register(SCRATCH),
        }
    }

    fn in_quad(&mut self, opcode: Opcode, bits: u64, value: Operand) -> Operand {
        let (value, result) = (self.register(value), self.fresh(1));
        self.program.needs_helpers = true;
        let inst = Inst {
            fields: &texture::SOURCES,
            ..Inst::run(opcode, result, [value])
                .with(bits | texture::IS_FULL.mask() | texture::MASK.put(1))
        };
        self.push(inst);
        result
    }

    fn derivative(&mut self, kind: Derivative, value: Operand) -> Operand {
        let opcode = match kind {
            Derivative::CoarseX => Dsx,
            Derivative::CoarseY => Dsy,
            Derivative::FineX => Dsxpp,
            Derivative::FineY => Dsypp,
        };
        self.in_quad(opcode, texture::TYPE.put(Type::F32 as u32), value)
    }

    /// The value of the lane whose number in the quad differs in the bits of `way`.
    fn neighbour(&mut self, way: u32, value: Operand) -> Operand {
        match (way, self.source.module.stage) {
            (0, _) => value,
            (_, HostStage::Fragment) => self.in_quad(
                QuadShuffle,
                texture::LANES.put(way) | texture::TYPE.put(Type::U32 as u32),
                value,
            ),
            _ => self.shuffle(XOR, value, way.into()),
        }
    }

    fn quad_any(&mut self, mask: Operand) -> Operand {
        if self.is_a6xx() {
            return [1, 2].into_iter().fold(mask, |any, way| {
                let other = self.neighbour(way, any);
                self.or(any, other)
            });
        }
        let own = self.select(mask, 1f32.into(), 0.into());
        let any = [Derivative::FineX, Derivative::FineY]
            .into_iter()
            .fold(own, |any, kind| {
                let change = self.derivative(kind, any);
                self.alu(AddF, [any, change.abs()])
            });
        self.compare(CmpsF, Relation::NE, [any, 0f32.into()])
    }

    fn quad_swizzle(&mut self, pattern: u8, value: Operand) -> Operand {
        let ways = [0, 1, 2, 3].map(|lane| (u32::from(pattern) >> (2 * lane) ^ lane) & 3);
        let mut result = self.neighbour(ways[0], value);
        for way in (0..4).filter(|way| *way != ways[0] && ways.contains(way)) {
            let lanes: u32 = (0..4)
                .map(|lane| u32::from(ways[lane] == way) << lane)
                .sum();
            let other = self.neighbour(way, value);
            let own = self.quad_lane();
            let lanes = self.register(lanes.into());
            let takes_it = self.shift_and(Shrm, [lanes, own, 1.into()]);
            result = self.select(takes_it, other, result);
        }
        result
    }
}
