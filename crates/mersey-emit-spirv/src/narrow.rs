//! Doubles on a host that has none. They are computed as singles, and only their bits in registers
//! and in memory are those of doubles.

use mersey_ir::{Inst, Op, Type};
use mersey_spv::Id;
use mersey_spv::spirv::Op as Spv;

use crate::Writer;

const SIGN: u32 = 1 << 31;
/// The difference between the two biases, at the place of a double's exponent.
const REBIAS: u32 = (1023 - 127) << 20;

impl Writer<'_> {
    /// An instruction that makes a double of something else or the reverse, if this is one.
    #[cold]
    pub(crate) fn narrowed(&mut self, inst: &Inst, argument: Id) -> Option<Id> {
        match (inst.op, inst.ty, self.function[inst.args[0]].ty) {
            (Op::FConvert, ..) => {
                self.ty(Type::F64);
                Some(argument)
            }
            (Op::Cast, Type::F64, _) => Some(self.narrow(argument)),
            (Op::Cast, _, Type::F64) => Some(self.widen(argument)),
            _ => None,
        }
    }

    /// `if_below` where `value` is below `limit`, and elsewhere `otherwise`.
    fn below(&mut self, value: Id, limit: u32, if_below: Id, otherwise: Id) -> Id {
        let limit = self.uint(limit);
        let is_below = self.value(Spv::ULessThan, Type::Bool, &[value, limit]);
        self.value(Spv::Select, Type::U32, &[is_below, if_below, otherwise])
    }

    fn with_sign_of(&mut self, size: Id, signed: Id) -> Id {
        let sign = self.with(Spv::BitwiseAnd, signed, SIGN);
        self.value(Spv::BitwiseOr, Type::U32, &[size, sign])
    }

    /// It truncates the fraction, and gives 0 or an infinity beyond a single's range.
    fn narrow(&mut self, pair: Id) -> Id {
        let [low, high] = [0, 1].map(|half| self.extract(Type::U32, pair, half));
        let size = self.with(Spv::BitwiseAnd, high, !SIGN);
        let rebiased = self.with(Spv::ISub, size, REBIAS);
        let parts = [
            self.with(Spv::ShiftLeftLogical, rebiased, 3),
            self.with(Spv::ShiftRightLogical, low, 29),
        ];
        let normal = self.value(Spv::BitwiseOr, Type::U32, &parts);
        let [zero, infinity, nan] =
            [0.0, f32::INFINITY, f32::NAN].map(|it| self.uint(it.to_bits()));
        let beyond = self.below(size, 0x7ff0_0001, infinity, nan);
        let large = self.below(size, REBIAS + (255 << 20), normal, beyond);
        let any = self.below(size, REBIAS + (1 << 20), zero, large);
        let bits = self.with_sign_of(any, high);
        self.value(Spv::Bitcast, Type::F64, &[bits])
    }

    fn widen(&mut self, single: Id) -> Id {
        let bits = self.value(Spv::Bitcast, Type::U32, &[single]);
        let (size, zero) = (self.with(Spv::BitwiseAnd, bits, !SIGN), self.uint(0));
        let shifted = self.with(Spv::ShiftRightLogical, size, 3);
        let normal = self.with(Spv::IAdd, shifted, REBIAS);
        let beyond = self.with(Spv::BitwiseOr, shifted, 0x7ff0_0000);
        let halves = [
            self.with(Spv::ShiftLeftLogical, bits, 29),
            self.below(size, f32::INFINITY.to_bits(), normal, beyond),
        ];
        let [low, high] =
            halves.map(|half| self.below(size, f32::MIN_POSITIVE.to_bits(), zero, half));
        let high = self.with_sign_of(high, bits);
        self.value(Spv::CompositeConstruct, Type::U32x2, &[low, high])
    }
}
