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
        let mut rounded = self.signed_like(ty, nearest, x);

        let correction = match op {
            Op::Floor => Some((Spv::FOrdGreaterThan, [rounded, x], -1.0)),
            Op::Ceil => Some((Spv::FOrdLessThan, [rounded, x], 1.0)),
            Op::Trunc => Some((Spv::FOrdGreaterThan, [nearest, size], -1.0)),
            _ => None,
        };
        if let Some((overshoots, compared @ [guess, _], step)) = correction {
            let is_off = self.value(overshoots, Type::Bool, &compared);
            let step = self.real(ty, step);
            let stepped = self.unfused(Spv::FAdd, ty, [guess, step]);
            let corrected = self.value(Spv::Select, ty, &[is_off, stepped, guess]);
            rounded = self.signed_like(ty, corrected, x);
        }
        let has_fraction = self.value(Spv::FOrdLessThan, Type::Bool, &[size, whole]);
        self.value(Spv::Select, ty, &[has_fraction, rounded, x])
    }

    fn signed_like(&mut self, ty: Type, value: Id, model: Id) -> Id {
        let high = match ty {
            Type::F64 => {
                let dwords = self.glsl(Glsl::UnpackDouble2x32, Type::U32x2, &[model]);
                self.extract(Type::U32, dwords, 1)
            }
            _ => self.value(Spv::Bitcast, Type::U32, &[model]),
        };
        let sign = self.uint(1 << 31);
        let is_negative = self.value(Spv::UGreaterThanEqual, Type::Bool, &[high, sign]);
        let size = self.glsl(Glsl::FAbs, ty, &[value]);
        let negative = self.value(Spv::FNegate, ty, &[size]);
        self.value(Spv::Select, ty, &[is_negative, negative, size])
    }

    /// An operation that must round even where floats are relaxed.
    fn unfused(&mut self, op: Spv, ty: Type, operands: [Id; 2]) -> Id {
        let id = self.value(op, ty, &operands);
        self.e.spv.decorate(id, Decoration::NoContraction, &[]);
        id
    }

    fn real(&mut self, ty: Type, value: f64) -> Id {
        if ty == Type::F32 {
            return self.constant(ty, (value as f32).to_bits());
        }
        let (ty, bits) = (self.ty(ty), value.to_bits());
        let dwords = [bits as u32, (bits >> 32) as u32];
        self.e.spv.constant(Spv::Constant, ty, &dwords)
    }
}
