//! Rounding to whole numbers, for a driver whose own is wrong.

use mersey_interface::Quirks;
use mersey_ir::{Inst, Op, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use crate::Writer;

impl Writer<'_> {
    /// Another spelling for a rounding of `x`, if the driver needs one.
    pub(crate) fn safely_rounded(&mut self, inst: &Inst, x: Id) -> Option<Id> {
        let ty = self.on_host(inst.ty);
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
}
