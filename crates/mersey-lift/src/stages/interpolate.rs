//! Interpolation.
//!
//! The hardware interpolates in two steps, and the mode lies only in which weights they are given.
//! With the weights that the wave started with, the pair is one of the host's inputs, and nearly
//! every shader does no more. So a shader is first lifted on that hope, and all else is
//! [`Op::Unknown`]. If such a value is seen, it is lifted again with the real weights and the
//! values at the corners.
//!
//! A register may hold a weight in some lanes only, since another branch has used it for something
//! else. The lifter then names the weight in an [`Op::Expect`], and the proof checks that.

use mersey_gcn::{
    InlineFloat, Interp, InterpParameter, InterpSource, Layout, LongInterp, Opcode, Operand,
    OutputModifier, PsInputCntl, Register, VectorAlu, VectorForm, Vgpr, fields,
};
use mersey_interface::{Features, Interpolation};
use mersey_ir::{Builder, Input, Op, Type, Value};
use mersey_resolve::{Assembly, Question};

use super::weights::Weights;
use super::{Interface, Io};
use crate::ops::Lifter;

/// Which half of its attribute a 16-bit interpolation reads.
fn half_of(opcode: Opcode, interp: &Interp) -> Option<u8> {
    interp
        .long
        .filter(|_| opcode.signature().layout == Layout::Interp)
        .map(|it| it.high.into())
}

fn unpacked(b: &mut Builder, dword: Value, half: Option<u8>) -> Value {
    half.map_or(dword, |index| {
        let bits = b.cast(dword, Type::U32);
        let halves = b.op(Op::UnpackHalves, Type::F32x2, [bits]);
        b.extract(halves, index)
    })
}

/// Lifts the VOP3 form, whose result then passes through the ALU for its modifiers and its rounding.
#[cold]
pub(super) fn interpolate_long(
    lifter: &mut Lifter<'_, '_>,
    io: &mut Io<'_>,
    opcode: Opcode,
    interp: &Interp,
    long: LongInterp,
) {
    let (vdst, before) = (interp.vdst, lifter.w.vector(interp.vdst, Type::U32));
    Interface::new(lifter, io).interpolate(opcode, interp);
    let mut alu = VectorAlu {
        vdst: Some(vdst),
        sdst: None,
        src: [
            Operand::Vgpr(vdst),
            Operand::Float(InlineFloat::One),
            Operand::UNUSED,
        ],
        abs: 0,
        neg: 0,
        clamp: long.clamp,
        omod: long.omod,
        form: VectorForm::Long,
    };
    if long.clamp || long.omod != OutputModifier::None {
        lifter.alu(Opcode::VMulF32).run(&alu);
    }
    if opcode == Opcode::VInterpP2F16 {
        (alu.clamp, alu.omod) = (false, OutputModifier::None);
        lifter.alu(Opcode::VCvtF16F32).run(&alu);
        let half = lifter.w.vector(vdst, Type::U32);
        lifter.w.set_vector(vdst, before);
        lifter.set_halves(vdst, 0, &[half]);
    }
}

impl Interface<'_, '_, '_> {
    /// Source number `at` after any modifiers.
    #[inline]
    fn modified(&mut self, interp: &Interp, at: u8, mut value: Value) -> Value {
        if let Some(long) = interp.long {
            for (bits, op) in [(long.abs, Op::FAbs), (long.neg, Op::FNeg)] {
                if bits >> at & 1 != 0 {
                    value = self.w.b.apply(op, [value]);
                }
            }
        }
        value
    }

    pub(super) fn weight(&mut self, mode: Interpolation, axis: u8) -> Value {
        let input = match self.io.weights {
            Weights::Hidden | Weights::Crowded => Input::Barycentric(mode, axis),
            Weights::Known(_) => Input::Weight(mode, axis),
        };
        self.w.b.input(input, Type::F32)
    }

    #[inline(never)]
    pub(super) fn interpolate(&mut self, opcode: Opcode, interp: &Interp) {
        let control = PsInputCntl(
            self.state
                .bits(Register::ps_input_cntl(interp.attribute).field(PsInputCntl::ALL)),
        );
        let parameter = control.parameter() as u8;
        let half = half_of(opcode, interp);
        let value = if let Some(mut value) = self.same_everywhere(control, interp) {
            if control.flat() {
                value = unpacked(&mut self.w.b, value, half);
            }
            let is_difference =
                matches!(interp.src, InterpSource::Parameter(it) if it != InterpParameter::P0);
            if is_difference {
                self.w.b.float(0.0)
            } else {
                value
            }
        } else if matches!(self.io.weights, Weights::Known(parameters) if parameters >> parameter & 1 != 0)
        {
            self.by_corners(opcode, interp, control)
        } else if half.is_some() {
            // The host would interpolate both halves as one number.
            self.io.parameters.irregular |= 1 << parameter;
            self.w.b.unknown(Type::F32, [Value::NONE, Value::NONE])
        } else {
            self.by_host(opcode, interp, parameter)
        };
        self.w.set_vector(interp.vdst, value);
    }

    /// The value of an attribute that the vertices of its primitive do not differ in.
    fn same_everywhere(&mut self, control: PsInputCntl, interp: &Interp) -> Option<Value> {
        if control.point_sprite()
            && let Some(value) = self.sprite(interp.channel)
        {
            return Some(value);
        }
        let component = 4 * control.parameter() + u32::from(interp.channel);
        match (control.flat(), control.uses_default()) {
            (_, false) if self.io.links.primitive_numbers() >> component & 1 != 0 => {
                Some(self.w.b.input(Input::Primitive, Type::U32))
            }
            (true, false) => Some(self.varying(
                control.parameter() as u8,
                interp.channel,
                Interpolation::Flat,
            )),
            (false, true) => {
                let defaults = control.default_value().components();
                Some(self.w.b.float(defaults[usize::from(interp.channel)]))
            }
            _ => None,
        }
    }

    /// What replaces a component of an attribute within a point.
    fn sprite(&mut self, channel: u8) -> Option<Value> {
        let all = [
            fields::PNT_SPRITE_ENA,
            fields::PNT_SPRITE_OVRD,
            fields::PNT_SPRITE_TOP_1,
        ];
        let control = self.state.bits(all[0].and(all[1]).and(all[2]));
        let [is_on, sources, from_bottom] = all.map(|it| it.get(control.into()));
        if is_on == 0 || self.state.assembly(Question::DrawnAssembly) != Assembly::Points {
            return None;
        }
        let (b, starts_at_bottom) = (&mut self.w.b, from_bottom != 0);
        Some(match sources >> (3 * channel) & 7 {
            fixed @ (0 | 1) => b.float(fixed as f32),
            3 if starts_at_bottom => {
                let terms = [b.float(1.0), b.input(Input::PointCoord(1), Type::F32)];
                b.apply(Op::FSub, terms)
            }
            axis @ (2 | 3) => b.input(Input::PointCoord(axis as u8 - 2), Type::F32),
            _ => return None,
        })
    }

    #[inline]
    fn varying(&mut self, parameter: u8, channel: u8, mode: Interpolation) -> Value {
        let modes = &mut self.io.parameters.modes[usize::from(parameter)];
        *modes |= 1 << mode as u8;
        self.io.parameters.mixed |= u32::from(!modes.is_power_of_two()) << parameter;
        let varying = Input::Varying(parameter, channel, mode);
        self.w.b.input(varying, Type::F32)
    }

    /// The hardware adds differences to the first corner's value, so equal corners give just that.
    /// Another host's result snaps to a flat copy.
    #[inline]
    fn snapped(&mut self, interpolated: Value, parameter: u8, channel: u8) -> Value {
        if self.host.has(Features::EXACT_EQUAL_CORNERS) || self.options.relaxed_floats {
            return interpolated;
        }
        self.io.parameters.are_snapped = true;
        let corner = self.w.b.input(
            Input::Varying(parameter, channel, Interpolation::Flat),
            Type::F32,
        );
        self.w.b.apply(Op::Snap, [interpolated, corner])
    }

    /// The weight along an axis that a VGPR holds in some lanes, if it seems to hold any.
    fn likely_weight(
        &mut self,
        vgpr: Vgpr,
        value: Value,
        axis: u8,
    ) -> Option<(Input, Interpolation)> {
        let as_weight = |op| match op {
            Op::Input(it @ (Input::Barycentric(mode, own) | Input::Weight(mode, own)))
                if own == axis =>
            {
                Some((it, mode))
            }
            _ => None,
        };
        if let Some(weight) = as_weight(self.w.b[value].op) {
            return Some(weight);
        }
        let last = &mut self.io.parameters.likely[usize::from(axis)];
        if last.0 != value {
            *last = (value, self.w.find_source(vgpr, as_weight));
        }
        last.1
    }

    /// The first step gives a value that means nothing by itself, and names the input and its weight
    /// in its arguments so that the second can check them.
    fn by_host(&mut self, opcode: Opcode, interp: &Interp, parameter: u8) -> Value {
        let is_second = opcode == Opcode::VInterpP2F32;
        let vgpr = match interp.src {
            InterpSource::Barycentric(vgpr) => vgpr,
            InterpSource::Parameter(InterpParameter::P0) => {
                return self.varying(parameter, interp.channel, Interpolation::Flat);
            }
            InterpSource::Parameter(_) => {
                self.io.parameters.irregular |= 1 << parameter;
                return self.w.b.unknown(Type::F32, [Value::NONE, Value::NONE]);
            }
        };
        let weight = self.w.vector(vgpr, Type::F32);
        let weight = self.modified(interp, 0, weight);
        let likely = self.likely_weight(vgpr, weight, is_second.into());
        let mode = likely.map_or(Interpolation::PerspectiveCenter, |it| it.1);
        let whole = self.varying(parameter, interp.channel, mode);
        let partial = is_second.then(|| self.w.vector(interp.vdst, Type::F32));
        let first = partial.and_then(|it| self.w.b.made_by(it, Op::Unknown));
        match (likely, first) {
            (Some(_), _) if !is_second => self.w.b.unknown(Type::F32, [whole, weight]),
            (Some((input, _)), Some([named, other])) if named == whole && other != Value::NONE => {
                let first_input = match input {
                    Input::Weight(..) => Input::Weight(mode, 0),
                    _ => Input::Barycentric(mode, 0),
                };
                let mut value = self.snapped(whole, parameter, interp.channel);
                for (weight, input) in [(other, first_input), (weight, input)] {
                    if !self.w.b[weight].op.is(Op::Input(input)) {
                        self.io.parameters.irregular |= 1 << parameter;
                        let exec = self.w.exec();
                        value = self.w.b.apply(Op::Expect(input), [value, weight, exec]);
                    }
                }
                value
            }
            _ => {
                self.io.parameters.irregular |= 1 << parameter;
                self.w.b.unknown(Type::F32, [whole, Value::NONE])
            }
        }
    }

    /// As the hardware does it. An attribute that is both flat and default has the values
    /// themselves in place of their differences from the first.
    fn by_corners(&mut self, opcode: Opcode, interp: &Interp, control: PsInputCntl) -> Value {
        let half = half_of(opcode, interp);
        let term = |it: &mut Self, corner: u8| {
            let b = &mut it.w.b;
            let values = [corner, 0].map(|at| {
                let dword = b.input(
                    Input::Corner(control.parameter() as u8, interp.channel, at),
                    Type::F32,
                );
                unpacked(b, dword, half)
            });
            if corner == 0 || control.flat() {
                values[0]
            } else {
                b.apply(Op::FSub, values)
            }
        };
        let weight = match interp.src {
            InterpSource::Parameter(InterpParameter::P0) => return term(self, 0),
            InterpSource::Parameter(InterpParameter::P10) => return term(self, 1),
            InterpSource::Parameter(_) => return term(self, 2),
            InterpSource::Barycentric(weight) => self.w.vector(weight, Type::F32),
        };
        let weight = self.modified(interp, 0, weight);
        let addend = |it: &mut Self, half| {
            let dword =
                it.w.vector(interp.long.map_or(interp.vdst, |it| it.addend), Type::F32);
            let value = unpacked(&mut it.w.b, dword, half);
            it.modified(interp, 1, value)
        };
        let [slope, start] = match opcode {
            Opcode::VInterpP1lvF16 => [term(self, 1), addend(self, half)],
            Opcode::VInterpP2F16 => [term(self, 2), addend(self, None)],
            Opcode::VInterpP2F32 => [term(self, 2), self.w.vector(interp.vdst, Type::F32)],
            _ => [term(self, 1), term(self, 0)],
        };
        let product = self.w.b.apply(Op::FMul, [slope, weight]);
        self.w.b.apply(Op::FAdd, [product, start])
    }
}
