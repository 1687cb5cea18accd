//! Other ways to write single operations.

use mersey_interface::Quirks;
use mersey_ir::{Inst, Op, SIGN, Scope, Type, Value};
use mersey_spv::Id;
use mersey_spv::spirv::{self, GlslStd450Op as Glsl, Op as Spv};

use crate::Writer;

impl Writer<'_> {
    /// Two dwords as 64 bits of type `ty`, which `from_long` makes of an integer.
    pub(crate) fn join_dwords(&mut self, pair: Id, ty: Id, from_long: Spv) -> Id {
        if !self.host.quirks.contains(Quirks::CANNOT_JOIN_DWORDS) {
            return self.spv.value(Spv::Bitcast, ty, &[pair]);
        }
        let (long, count) = (self.long_ty(), self.uint(32));
        let [low, high] = [0, 1].map(|half| {
            let dword = self.extract(Type::U32, pair, half);
            self.spv.value(Spv::UConvert, long, &[dword])
        });
        let raised = self.spv.value(Spv::ShiftLeftLogical, long, &[high, count]);
        let sum = self.spv.value(Spv::IAdd, long, &[raised, low]);
        if ty == long {
            sum
        } else {
            self.spv.value(from_long, ty, &[sum])
        }
    }

    /// Another spelling for an instruction that the driver may fold wrongly.
    #[inline]
    pub(crate) fn safe_from_folding(&mut self, inst: &Inst, ids: &[Id]) -> Option<Id> {
        if !self.host.quirks.contains(Quirks::MISFOLDS_CONSTANTS) {
            return None;
        }
        match inst.op {
            Op::UnpackHalves => Some(self.unpack_halves(ids[0])),
            Op::Select => {
                let [a, b] = [1, 2].map(|at| self.function.as_constant(inst.args[at]));
                let [a, b] = [a?, b?];
                (a ^ b == (-1f32).to_bits()).then(|| {
                    let choice = [ids[0], self.uint(a ^ 1), self.uint(b ^ 1)];
                    let disguised = self.value(Spv::Select, Type::U32, &choice);
                    let bits = self.with(Spv::BitwiseXor, disguised, 1);
                    self.value(Spv::Bitcast, inst.ty, &[bits])
                })
            }
            _ => None,
        }
    }

    pub(crate) fn unpack_halves(&mut self, packed: Id) -> Id {
        if !self.host.quirks.contains(Quirks::MISFOLDS_CONSTANTS) {
            return self.glsl(Glsl::UnpackHalf2x16, Type::F32x2, &[packed]);
        }
        let dwords = [packed, self.with(Spv::ShiftRightLogical, packed, 16)];
        let halves = dwords.map(|dword| {
            let pair = self.glsl(Glsl::UnpackHalf2x16, Type::F32x2, &[dword]);
            self.extract(Type::F32, pair, 0)
        });
        self.value(Spv::CompositeConstruct, Type::F32x2, &halves)
    }

    /// A product with +0, or a quotient of it, as one with -0.
    #[inline]
    pub(crate) fn with_minus_zero(&mut self, op: Spv, inst: &Inst) -> Option<Id> {
        self.host
            .quirks
            .contains(Quirks::FOLDS_ZERO_PRODUCTS)
            .then_some(())?;
        let other = match [0, 1].map(|at| self.function.as_constant(inst.args[at]) == Some(0)) {
            [true, _] => inst.args[1],
            [_, true] if op == Spv::FMul => inst.args[0],
            _ => return None,
        };
        let negated = self.value(Spv::FNegate, Type::F32, &[self.id(other)]);
        let minus_zero = self.constant(Type::F32, SIGN);
        Some(self.unfused(op, Type::F32, [minus_zero, negated]))
    }

    /// A sum with +0. A driver that folds products with it may drop that too, and so leave a -0.
    #[inline]
    pub(crate) fn with_plus_zero(&mut self, inst: &Inst) -> Option<Id> {
        self.host
            .quirks
            .contains(Quirks::FOLDS_ZERO_PRODUCTS)
            .then_some(())?;
        let at = (0..2).find(|&at| self.function.as_constant(inst.args[at]) == Some(0))?;
        let [zero, other] = [at, 1 - at].map(|at| self.id(inst.args[at]));
        let sum = self.exactly(Spv::FAdd, inst);
        let vanishes = self.value(Spv::FOrdEqual, Type::Bool, &[other, zero]);
        Some(self.value(Spv::Select, Type::F32, &[vanishes, zero, sum]))
    }

    /// Two dwords as a double. SPIRV-Cross, and so Metal's drivers for Vulkan, know no such cast.
    pub(crate) fn pack_double(&mut self, pair: Id) -> Id {
        if !self.host.quirks.contains(Quirks::CANNOT_JOIN_DWORDS) {
            return self.glsl(Glsl::PackDouble2x32, Type::F64, &[pair]);
        }
        let ty = self.ty(Type::F64);
        self.join_dwords(pair, ty, Spv::Bitcast)
    }

    pub(crate) fn fence_scope(&self) -> spirv::Scope {
        match self.host.quirks.contains(Quirks::WAITS_AT_FENCES) {
            true => spirv::Scope::Subgroup,
            false => spirv::Scope::Device,
        }
    }

    /// Slows a loop that waits on a word, so that its turns outlast another thread's time off the CPU.
    pub(crate) fn pause(&mut self, word: Id) {
        const DELAYS: usize = 128;
        if self.host.quirks.contains(Quirks::CUTS_LOOPS) {
            let [scope, zero] = [spirv::Scope::Device as u32, 0].map(|it| self.uint(it));
            (0..DELAYS)
                .for_each(|_| _ = self.value(Spv::AtomicOr, Type::U32, &[word, scope, zero, zero]));
        }
    }

    /// Whether a barrier may wait, and not only order memory.
    pub(crate) fn may_wait(&self, scope: Scope) -> bool {
        scope == Scope::Workgroup || !self.host.quirks.contains(Quirks::COUNTS_SUBGROUP_BARRIERS)
    }

    /// A condition for a second branch around loads from a device `address`: one that has another
    /// within it is really skipped. The driver cannot know that it always holds.
    pub(crate) fn inner_condition(&mut self, address: Value) -> Option<Id> {
        self.host
            .quirks
            .contains(Quirks::LOADS_IN_SKIPPED_BRANCHES)
            .then(|| {
                let (low, odd) = (self.extract(Type::U32, self.id(address), 0), self.uint(1));
                self.value(Spv::INotEqual, Type::Bool, &[low, odd])
            })
    }
}
