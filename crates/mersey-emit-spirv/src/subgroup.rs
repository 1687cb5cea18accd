//! Operations across the invocations of a subgroup or a quad.

use mersey_interface::{Features, HostStage};
use mersey_ir::{Derivative, Input, Inst, Op, Prefix, Reduction, Type, swizzle_masks};
use mersey_spv::Id;
use mersey_spv::raw::Operand;
use mersey_spv::spirv::{Capability, GroupOperation, Op as Spv, Scope};

use crate::Writer;

/// The swizzles that swap across a quad horizontally, vertically and diagonally.
const SWAPS: [u8; 3] = [0b10_11_00_01, 0b01_00_11_10, 0b00_01_10_11];

impl Writer<'_> {
    pub(crate) fn use_subgroups(&mut self, capability: Capability) {
        self.require(match self.module.stage {
            HostStage::Compute => Features::COMPUTE_SUBGROUPS,
            _ => Features::FRAGMENT_SUBGROUPS,
        });
        if (self.module.stage, capability) == (HostStage::Compute, Capability::GroupNonUniformQuad)
        {
            self.require(Features::COMPUTE_QUADS);
        }
        self.spv.capability(capability);
    }

    fn in_subgroup(&mut self, capability: Capability, op: Spv, ty: Type, operands: &[Id]) -> Id {
        self.use_subgroups(capability);
        let mut all = [self.uint(Scope::Subgroup as u32); 3];
        all[1..=operands.len()].copy_from_slice(operands);
        self.value(op, ty, &all[..=operands.len()])
    }

    pub(crate) fn across_lanes(&mut self, inst: &Inst) -> Id {
        let (value, lane) = (self.id(inst.args[0]), self.id(inst.args[1]));
        match inst.op {
            Op::Any => self.in_subgroup(
                Capability::GroupNonUniformVote,
                Spv::GroupNonUniformAny,
                inst.ty,
                &[value],
            ),
            Op::Ballot(half) => {
                let bits = self.ballot(value);
                self.extract(inst.ty, bits, half.into())
            }
            Op::Rank => {
                let bits = self.ballot(value);
                let count = Spv::GroupNonUniformBallotBitCount;
                self.group_operation(count, inst.ty, GroupOperation::ExclusiveScan, bits)
            }
            Op::ReadLane => {
                let (capability, op) = match self.function.as_constant(inst.args[1]) {
                    Some(_) => (
                        Capability::GroupNonUniformBallot,
                        Spv::GroupNonUniformBroadcast,
                    ),
                    None => (
                        Capability::GroupNonUniformShuffle,
                        Spv::GroupNonUniformShuffle,
                    ),
                };
                self.in_subgroup(capability, op, inst.ty, &[value, lane])
            }
            Op::Swizzle(pattern) => {
                let (capability, bits) = (
                    Capability::GroupNonUniformShuffle,
                    self.uint(swizzle_masks(pattern)[2]),
                );
                self.in_subgroup(
                    capability,
                    Spv::GroupNonUniformShuffleXor,
                    inst.ty,
                    &[value, bits],
                )
            }
            Op::Reduce(reduction, _) => self.reduce(reduction, GroupOperation::Reduce, value),
            Op::Scan(reduction, Prefix::Inclusive) => {
                self.reduce(reduction, GroupOperation::InclusiveScan, value)
            }
            Op::Scan(reduction, Prefix::Exclusive) => {
                self.reduce(reduction, GroupOperation::ExclusiveScan, value)
            }
            Op::QuadSwizzle(pattern) if self.lacks_quads() => {
                self.swizzle_by_derivatives(pattern, inst.ty, value)
            }
            Op::QuadSwizzle(pattern) => self.quad_swizzle(pattern, inst.ty, value),
            Op::Derivative(kind) => self.derivative(kind, value),
            Op::QuadAny => self.quad_any(value),
            op => unreachable!("{op:?} is not in thread IR"),
        }
    }

    /// Helpers are sure to take part in quad operations, and in derivatives, which need no feature.
    fn quad_any(&mut self, mask: Id) -> Id {
        if self.host.has(Features::FRAGMENT_SUBGROUPS) {
            let [zero, one] = [0, 1].map(|number| self.uint(number));
            let own = self.value(Spv::Select, Type::U32, &[mask, one, zero]);
            let any = SWAPS[..2].iter().fold(own, |any, &swap| {
                let other = self.quad_swizzle(swap, Type::U32, any);
                self.value(Spv::BitwiseOr, Type::U32, &[any, other])
            });
            return self.value(Spv::INotEqual, Type::Bool, &[any, zero]);
        }
        self.any_by_derivatives(mask)
    }

    fn ballot(&mut self, mask: Id) -> Id {
        let capability = Capability::GroupNonUniformBallot;
        self.in_subgroup(capability, Spv::GroupNonUniformBallot, Type::U32x4, &[mask])
    }

    fn group_operation(&mut self, op: Spv, ty: Type, operation: GroupOperation, value: Id) -> Id {
        let (ty, scope) = (self.ty(ty), self.uint(Scope::Subgroup as u32));
        self.spv
            .value(op, ty, &[scope.word(), operation as u32, value.word()])
    }

    fn reduce(&mut self, reduction: Reduction, operation: GroupOperation, value: Id) -> Id {
        let op = match reduction {
            Reduction::Add => Spv::GroupNonUniformIAdd,
            Reduction::UMin => Spv::GroupNonUniformUMin,
            Reduction::UMax => Spv::GroupNonUniformUMax,
            Reduction::SMin => Spv::GroupNonUniformSMin,
            Reduction::SMax => Spv::GroupNonUniformSMax,
            Reduction::BitAnd => Spv::GroupNonUniformBitwiseAnd,
            Reduction::BitOr => Spv::GroupNonUniformBitwiseOr,
            Reduction::BitXor => Spv::GroupNonUniformBitwiseXor,
            Reduction::FAdd => Spv::GroupNonUniformFAdd,
            Reduction::FMin | Reduction::FMax => unreachable!("{reduction:?} is not in thread IR"),
        };
        self.use_subgroups(Capability::GroupNonUniformArithmetic);
        self.group_operation(op, reduction.neutral().0, operation, value)
    }

    pub(crate) fn derivative(&mut self, kind: Derivative, value: Id) -> Id {
        self.spv.capability(Capability::DerivativeControl);
        let op = match kind {
            Derivative::CoarseX => Spv::DPdxCoarse,
            Derivative::CoarseY => Spv::DPdyCoarse,
            Derivative::FineX => Spv::DPdxFine,
            Derivative::FineY => Spv::DPdyFine,
        };
        self.value(op, Type::F32, &[value])
    }

    /// Quad operations take only constant lanes, so each lane picks among broadcasts.
    fn quad_swizzle(&mut self, pattern: u8, ty: Type, value: Id) -> Id {
        let quad = |writer: &mut Self, op, index: u32| {
            let index = writer.uint(index);
            writer.in_subgroup(Capability::GroupNonUniformQuad, op, ty, &[value, index])
        };
        if let Some(direction) = SWAPS.iter().position(|&swap| swap == pattern) {
            return quad(self, Spv::GroupNonUniformQuadSwap, direction as u32);
        }
        let sources = [0, 1, 2, 3].map(|lane| usize::from(pattern >> (2 * lane) & 3));
        let mut broadcasts = [None; 4];
        let mut result = quad(self, Spv::GroupNonUniformQuadBroadcast, sources[0] as u32);
        let mut own = None;
        for (source, lane) in sources
            .into_iter()
            .zip(0..)
            .filter(|&(source, _)| source != sources[0])
        {
            let own = *own.get_or_insert_with(|| {
                let invocation = self.load_input(Input::SubgroupLane, Type::U32);
                self.with(Spv::BitwiseAnd, invocation, 3)
            });
            let other = *broadcasts[source].get_or_insert_with(|| {
                quad(self, Spv::GroupNonUniformQuadBroadcast, source as u32)
            });
            let lane = self.uint(lane);
            let is_this = self.value(Spv::IEqual, Type::Bool, &[own, lane]);
            result = self.value(Spv::Select, ty, &[is_this, other, result]);
        }
        result
    }
}
