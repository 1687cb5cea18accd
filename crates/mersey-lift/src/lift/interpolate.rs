//! Interpolation.
//!
//! The hardware interpolates in two steps, and the mode lies only in which weights they are given.
//! With the weights that the wave started with, the pair is one of the host's inputs, and nearly
//! every shader does no more. So a shader is first lifted on that hope, and all else is
//! [`Op::Unknown`]. If such a value is seen, it is lifted again with the real weights and the
//! values at the corners.

use mersey_gcn::{Interp, InterpParameter, InterpSource, Opcode, PsInputCntl, Register, Stage};
use mersey_interface::{Features, Interpolation};
use mersey_ir::{Input, Op, Type, Value};

use super::Lifter;
use crate::state::{Assembly, Question};

/// The bits of `SPI_PS_INPUT_CNTL` that matter without halves.
const CONTROL_BITS: u32 = 0x2_073f;

/// What a pixel shader may know of its primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weights {
    /// Only what the host interpolates.
    Hidden,
    /// The weights, and the corners of the parameters with a bit here.
    Known(u32),
}

impl Lifter<'_, '_> {
    pub(super) fn weight(&mut self, mode: Interpolation, axis: u8) -> Value {
        let input = match self.task.weights {
            Weights::Hidden => Input::Barycentric(mode, axis),
            Weights::Known(_) => Input::Weight(mode, axis),
        };
        self.w.b.input(input, Type::F32)
    }

    pub(super) fn interpolate(&mut self, opcode: Opcode, interp: &Interp) {
        if self.program.stage != Stage::Ps || interp.attribute >= 32 {
            return self.unsupported("only a pixel shader's 32 attributes can be interpolated");
        }
        let control = PsInputCntl(
            self.state
                .bits(Register::ps_input_cntl(interp.attribute), CONTROL_BITS),
        );
        let parameter = control.parameter() as u8;
        let value = if let Some(value) = self.same_everywhere(control, interp) {
            let is_difference =
                matches!(interp.src, InterpSource::Parameter(it) if it != InterpParameter::P0);
            if is_difference {
                self.w.b.float(0.0)
            } else {
                value
            }
        } else if matches!(self.task.weights, Weights::Known(parameters) if parameters >> parameter & 1 != 0)
        {
            self.by_corners(opcode, interp, control)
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
            (_, false) if self.task.links.primitive_numbers() >> component & 1 != 0 => {
                Some(self.w.b.input(Input::Primitive, Type::U32))
            }
            (true, false) => Some(self.varying(
                control.parameter() as u8,
                interp.channel,
                Interpolation::Flat,
            )),
            (false, true) => Some(
                self.w
                    .b
                    .float(control.default_value().components()[usize::from(interp.channel)]),
            ),
            _ => None,
        }
    }

    /// What replaces a component of an attribute within a point.
    fn sprite(&mut self, channel: u8) -> Option<Value> {
        let control = self.state.bits(Register::SPI_INTERP_CONTROL_0, 0x7ffe);
        if control & 2 == 0 || self.state.assembly(Question::DrawnAssembly) != Assembly::Points {
            return None;
        }
        let (b, starts_at_bottom) = (&mut self.w.b, control >> 14 != 0);
        Some(match control >> (2 + 3 * channel) & 7 {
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
        let modes = &mut self.modes[usize::from(parameter)];
        *modes |= 1 << mode as u8;
        self.report.mixed |= u32::from(!modes.is_power_of_two()) << parameter;
        self.w
            .b
            .input(Input::Varying(parameter, channel, mode), Type::F32)
    }

    /// The hardware adds differences to the first corner's value, so equal corners give just that.
    /// Another host's result snaps to a flat copy.
    #[inline]
    fn snapped(&mut self, interpolated: Value, parameter: u8, channel: u8) -> Value {
        if self.host.has(Features::EXACT_EQUAL_CORNERS) || self.options.relaxed_floats {
            return interpolated;
        }
        self.report.has_corrections = true;
        let corner = self.w.b.input(
            Input::Varying(parameter, channel, Interpolation::Flat),
            Type::F32,
        );
        self.w.b.apply(Op::Snap, [interpolated, corner])
    }

    pub(super) fn count_locations(&mut self) {
        let (count, flat) = &mut self.report.locations;
        (*count, *flat) = (0, 0);
        if self.report.has_corrections {
            for (modes, parameter) in self.modes.into_iter().zip(0..) {
                *count += modes.count_ones();
                *flat |= u32::from(modes >> Interpolation::Flat as u8 & 1) << parameter;
            }
        }
    }

    /// The first step gives a value that means nothing by itself, and names the input in its
    /// argument so that the second can check it.
    fn by_host(&mut self, opcode: Opcode, interp: &Interp, parameter: u8) -> Value {
        let is_second = opcode == Opcode::VInterpP2F32;
        let weight = match interp.src {
            InterpSource::Barycentric(weight) => self.w.vector(weight, Type::F32),
            InterpSource::Parameter(InterpParameter::P0) => {
                return self.varying(parameter, interp.channel, Interpolation::Flat);
            }
            InterpSource::Parameter(_) => {
                self.report.irregular |= 1 << parameter;
                return self.w.b.unknown([Value::NONE, Value::NONE]);
            }
        };
        let mode = match self.w.b[weight].op {
            Op::Input(Input::Barycentric(mode, axis) | Input::Weight(mode, axis))
                if axis == u8::from(is_second) =>
            {
                Some(mode)
            }
            _ => None,
        };
        let whole = self.varying(
            parameter,
            interp.channel,
            mode.unwrap_or(Interpolation::PerspectiveCenter),
        );
        let is_regular = mode.is_some() && {
            let partial = is_second.then(|| self.w.vector(interp.vdst, Type::F32));
            partial.is_none_or(|it| self.w.b.made_by(it, Op::Unknown) == Some([whole, Value::NONE]))
        };
        self.report.irregular |= u32::from(!is_regular) << parameter;
        match (is_regular, is_second) {
            (true, true) => self.snapped(whole, parameter, interp.channel),
            (true, false) => self.w.b.unknown([whole, Value::NONE]),
            // A second step must not take this for a regular first.
            (false, _) => self.w.b.unknown([whole, Value::ZERO]),
        }
    }

    /// As the hardware does it. An attribute that is both flat and default has the values
    /// themselves in place of their differences from the first.
    fn by_corners(&mut self, opcode: Opcode, interp: &Interp, control: PsInputCntl) -> Value {
        let term = |lifter: &mut Self, corner: u8| {
            let b = &mut lifter.w.b;
            let values = [corner, 0].map(|it| {
                b.input(
                    Input::Corner(control.parameter() as u8, interp.channel, it),
                    Type::F32,
                )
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
        let [slope, start] = match opcode {
            Opcode::VInterpP2F32 => [term(self, 2), self.w.vector(interp.vdst, Type::F32)],
            _ => [term(self, 1), term(self, 0)],
        };
        let product = self.w.b.apply(Op::FMul, [slope, weight]);
        self.w.b.apply(Op::FAdd, [product, start])
    }
}
