//! Rounding to whole numbers, for a driver whose own is wrong.

use mersey_interface::{Features, Quirks};
use mersey_ir::{Inst, Op, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use crate::Writer;

impl Writer<'_> {
    /// Another spelling for a rounding of `x`, if the driver needs one.
    pub(crate) fn safely_rounded(&mut self, inst: &Inst, x: Id) -> Option<Id> {
        let ty = if self.host.has(Features::FLOAT64) {
            inst.ty
        } else {
            Type::F32
        };
        let quirk = match ty {
            Type::F64 => Quirks::MISROUNDS_DOUBLES,
            _ => Quirks::MISROUNDS_SINGLES,
        };
        self.host.quirks.contains(quirk).then(|| match inst.op {
            Op::Fract => {
                let floor = self.rounded(Op::Floor, ty, x);
                self.unfused(Spv::FSub, ty, [x, floor])
            }
            op => self.rounded(op, ty, x),
        })
    }

    /// From some power of two upwards, floats have no fraction. Adding it and taking it away
    /// again gives the nearest whole number, and the other roundings are at most 1 from that.
    fn rounded(&mut self, op: Op, ty: Type, x: Id) -> Id {
        let digits = match ty {
            Type::F64 => f64::MANTISSA_DIGITS,
            _ => f32::MANTISSA_DIGITS,
        };
        let whole = self.real(ty, (1u64 << (digits - 1)) as f64);
        let size = self.glsl(Glsl::FAbs, ty, &[x]);
        let raised = self.unfused(Spv::FAdd, ty, [size, whole]);
        let nearest = self.unfused(Spv::FSub, ty, [raised, whole]);
        let is_negative = self.has_sign(ty, x);
        let mut corrected = |overshoots, step| {
            let is_off = self.value(overshoots, Type::Bool, &[nearest, size]);
            let step = self.real(ty, step);
            let stepped = self.unfused(Spv::FAdd, ty, [nearest, step]);
            self.value(Spv::Select, ty, &[is_off, stepped, nearest])
        };
        let rounded = match op {
            Op::Trunc => corrected(Spv::FOrdGreaterThan, -1.0),
            Op::Floor | Op::Ceil => {
                let below = corrected(Spv::FOrdGreaterThan, -1.0);
                let above = corrected(Spv::FOrdLessThan, 1.0);
                let choice = match op {
                    Op::Floor => [is_negative, above, below],
                    _ => [is_negative, below, above],
                };
                self.value(Spv::Select, ty, &choice)
            }
            _ => nearest,
        };
        let negated = self.value(Spv::FNegate, ty, &[rounded]);
        let signed = self.value(Spv::Select, ty, &[is_negative, negated, rounded]);
        let has_fraction = self.value(Spv::FOrdLessThan, Type::Bool, &[size, whole]);
        self.value(Spv::Select, ty, &[has_fraction, signed, x])
    }

    /// Unlike a comparison with 0, it holds for -0.
    fn has_sign(&mut self, ty: Type, x: Id) -> Id {
        let high = match ty {
            Type::F64 => {
                let dwords = self.glsl(Glsl::UnpackDouble2x32, Type::U32x2, &[x]);
                self.extract(Type::U32, dwords, 1)
            }
            _ => self.value(Spv::Bitcast, Type::U32, &[x]),
        };
        let sign = self.uint(1 << 31);
        self.value(Spv::UGreaterThanEqual, Type::Bool, &[high, sign])
    }

    /// An operation that must round even where floats are relaxed.
    pub(super) fn unfused(&mut self, op: Spv, ty: Type, operands: [Id; 2]) -> Id {
        let id = self.value(op, ty, &operands);
        self.spv.decorate(id, Decoration::NoContraction, &[]);
        id
    }

    fn real(&mut self, ty: Type, value: f64) -> Id {
        if ty == Type::F32 {
            return self.constant(ty, (value as f32).to_bits());
        }
        let (ty, bits) = (self.ty(ty), value.to_bits());
        let dwords = [bits as u32, (bits >> 32) as u32];
        self.spv.constant(Spv::Constant, ty, &dwords)
    }
}
