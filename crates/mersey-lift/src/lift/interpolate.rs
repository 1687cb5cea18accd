//! Interpolation.
//!
//! The hardware interpolates in two steps, and the mode lies only in which weights they are given.
//! With the weights that the wave started with, the pair is one of the host's inputs.

use mersey_gcn::{Interp, InterpParameter, InterpSource, Opcode, PsInputCntl, Register, Stage};
use mersey_interface::Interpolation;
use mersey_ir::{Input, Op, Type, Value};

use super::Lifter;

/// The bits of `SPI_PS_INPUT_CNTL` that matter without point sprites or halves.
const CONTROL_BITS: u32 = 0x2_073f;

impl Lifter<'_, '_> {
    pub(super) fn interpolate(&mut self, opcode: Opcode, interp: &Interp) {
        if self.program.stage != Stage::Ps || interp.attribute >= 32 {
            return self.unsupported("only a pixel shader's 32 attributes can be interpolated");
        }
        let register = Register::ps_input_cntl(interp.attribute);
        let control = PsInputCntl(self.state.bits(register, CONTROL_BITS));
        if control.point_sprite() {
            return self.unsupported("point sprites");
        }
        let read = |lifter: &mut Self, mode| {
            if control.uses_default() {
                let components = control.default_value().components();
                return lifter.w.b.float(components[usize::from(interp.channel)]);
            }
            let input = Input::Varying(control.parameter() as u8, interp.channel, mode);
            lifter.w.b.input(input, Type::F32)
        };
        let is_constant = control.flat() || control.uses_default();
        let value = match interp.src {
            InterpSource::Parameter(InterpParameter::P0) => read(self, Interpolation::Flat),
            InterpSource::Parameter(_) if control.flat() != control.uses_default() => {
                self.w.b.float(0.0)
            }
            InterpSource::Parameter(_) => return self.unsupported("the values at other vertices"),
            InterpSource::Barycentric(_) if is_constant => read(self, Interpolation::Flat),
            InterpSource::Barycentric(weight) => {
                let weight = self.w.vector(weight, Type::F32);
                let is_second = opcode == Opcode::VInterpP2F32;
                match self.w.b.function[weight].op {
                    Op::Input(Input::Barycentric(mode, axis)) if axis == u8::from(is_second) => {
                        let whole = read(self, mode);
                        self.step(interp, whole, is_second)
                    }
                    _ => {
                        return self
                            .unsupported("weights other than those that the wave starts with");
                    }
                }
            }
        };
        self.w.set_vector(interp.vdst, value);
    }

    /// The first step gives a value that means nothing by itself, and names the input in its
    /// argument so that the second can check it.
    fn step(&mut self, interp: &Interp, whole: Value, is_second: bool) -> Value {
        if !is_second {
            let partial = self.w.b.unknown(Type::F32);
            self.w.b.function.insts[partial].args[0] = whole;
            return partial;
        }
        let partial = self.w.vector(interp.vdst, Type::F32);
        if self.w.b.function.made_by(partial, Op::Unknown) != Some([whole, Value::NONE]) {
            self.unsupported("it does not continue a first step for the same attribute");
        }
        whole
    }
}
