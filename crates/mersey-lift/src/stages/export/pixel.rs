//! Colours, depth, stencil and coverage, and the discarding of pixels.

use mersey_gcn::{DbShaderControl, Export, ExportFormat, fields};
use mersey_interface::{Cause, NumberClass, Target};
use mersey_ir::{Input, Op, Output, Relation, Type, Value, wide};
use mersey_resolve::{Destination, Question, Swapper};

use super::is_set;
use crate::ops::alu::{convert, float};
use crate::ops::format;
use crate::stages::Interface;

/// A bit for each component that an export carries. A packed one enables them in pairs.
fn enabled(export: &Export) -> u8 {
    let partners = (export.enable & 0b0101) << 1 | (export.enable & 0b1010) >> 1;
    if export.compressed {
        export.enable | partners
    } else {
        export.enable
    }
}

fn component_type(to: Destination) -> Type {
    if to.class == NumberClass::Float {
        Type::F32
    } else {
        Type::U32
    }
}

impl Interface<'_, '_, '_> {
    pub(super) fn discard_inactive(&mut self) {
        let exec = self.w.exec();
        let b = &mut self.w.b;
        let (covered, inactive) = (b.input(Input::Covered, Type::Bool), b.not(exec));
        let dead = b.and(covered, inactive);
        b.effect(Op::Discard, [dead]);
    }

    fn destination(&mut self, export: u8) -> Destination {
        let swapper = if self.options.swap_in_shader {
            Swapper::Shader
        } else {
            Swapper::Format
        };
        self.state.destination(export, swapper)
    }

    pub(super) fn export_color(&mut self, export: &Export, number: u8) {
        let to = self.destination(number);
        let enable = enabled(export) & to.components;
        if enable == 0 {
            return;
        }
        if export.compressed != to.format.is_packed() {
            return self.fail(
                Cause::BadState,
                "its packing is not that of SPI_SHADER_COL_FORMAT",
            );
        }
        let ty = component_type(to);
        let components = std::array::from_fn(|at| {
            let value = match is_set(enable, at) {
                false => self.w.b.zero(ty),
                true if export.compressed => self.unpack(export, to, at),
                true => self.w.vector(export.src[at], ty),
            };
            self.w.b.cast(value, ty)
        });
        self.write_color(number, to, enable, components);
    }

    fn write_color(&mut self, number: u8, to: Destination, mut enable: u8, mut rgba: [Value; 4]) {
        self.io.exported.vectors |= 1 << number;
        let mut target = Target::new(to.target.into(), to.class);
        target.second_source = to.is_dual && number == 1;
        target.swapped = to.order.is_some();
        self.module.targets[usize::from(number)] = target;
        if let Some(order) = to.order {
            // A target without alpha may still blend by it.
            let source = |at: usize| order.get(at).map_or(at, |&it| it.into());
            let tells = if source(3) == 3 {
                Question::BlendTellsColors
            } else {
                Question::BlendTellsAlpha
            };
            if self.state.holds(tells(to.target)) {
                self.approximate(
                    Cause::UnsupportedState,
                    "the components are swapped before the blend, and not after it",
                );
            }
            enable = (0..4)
                .map(|at| u8::from(is_set(enable, source(at))) << at)
                .sum();
            rgba = std::array::from_fn(|at| rgba[source(at)]);
        }
        if enable != 0 {
            self.output(Output::Color(number, enable), &rgba);
        }
    }

    /// A blend with two sources reads both, whichever the guest exports.
    pub(super) fn pad_colors(&mut self) {
        let missing = match self.io.exported.vectors & 3 {
            0b01 => 1,
            0b10 => 0,
            _ => return,
        };
        let to = self.destination(1 - missing);
        if to.is_dual {
            let zero = self.w.b.zero(component_type(to));
            self.write_color(missing, to, to.components, [zero; 4]);
        }
    }

    /// Component `at` of a packed export.
    fn unpack(&mut self, export: &Export, to: Destination, at: usize) -> Value {
        let (dword, half) = (self.w.vector(export.src[at / 2], Type::U32), at % 2);
        let b = &mut self.w.b;
        let offset = 16 * half as u32;
        match to.format {
            ExportFormat::Fp16 => {
                // A coarse target's own conversion may be further off than a half's rounding is.
                let packed = b[dword];
                let is_idle = match packed.op {
                    Op::PackHalvesTowardZero => to.is_coarse,
                    op => op == Op::PackHalves && self.options.relaxed_floats,
                };
                if is_idle {
                    return packed.args[half];
                }
                // Packing is a little cheaper than two truncations of any float.
                if packed.op == Op::PackHalvesTowardZero
                    && packed.args[..2].iter().any(|&it| convert::fits_half(b, it))
                {
                    return convert::truncate_to_half(b, packed.args[half]);
                }
                let halves = b.op(Op::UnpackHalves, Type::F32x2, [dword]);
                b.extract(halves, half as u8)
            }
            ExportFormat::Uint16 => b.field(dword, offset, 16),
            ExportFormat::Sint16 => b.signed_field(dword, offset, 16),
            ExportFormat::Unorm16 => {
                let bits = b.field(dword, offset, 16);
                let whole = b.op(Op::UToF, Type::F32, [bits]);
                let bits = b.uint(16);
                format::over_ones(b, whole, bits)
            }
            _ => {
                let bits = b.signed_field(dword, offset, 16);
                let whole = b.op(Op::SToF, Type::F32, [bits]);
                let bits = b.uint(15);
                let ratio = format::over_ones(b, whole, bits);
                float::with(b, Op::FMax, ratio, -1.0)
            }
        }
    }

    /// The components are the depth, the stencil value, the sample mask and an alpha for coverage.
    /// Packed, there is no depth, and the others are 16 bits each.
    pub(super) fn export_depth(&mut self, export: &Export) {
        let it = DbShaderControl::FIELDS;
        let stencil = it.stencil_test_export.and(it.stencil_op_export);
        let control = DbShaderControl(
            self.state
                .bits(it.z_export.and(stencil).and(it.mask_export)),
        );
        let enable = enabled(export);
        let field = |it: &mut Self, at: usize, offset: u32, count: u32| {
            let (register, first) = if export.compressed {
                (at / 2, 16 * (at as u32 % 2))
            } else {
                (at, 0)
            };
            let bits = it.w.vector(export.src[register], Type::U32);
            it.w.b.field(bits, first + offset, count)
        };
        if control.z_export() && is_set(enable, 0) && !export.compressed {
            let depth = self.w.vector(export.src[0], Type::F32);
            self.output(Output::Depth, &[depth]);
        }
        if (control.stencil_test_export() || control.stencil_op_export()) && is_set(enable, 1) {
            if control.stencil_op_export() {
                self.approximate(
                    Cause::UnsupportedState,
                    "the host has one stencil value for both the test and the operation",
                );
            }
            let low = if control.stencil_test_export() { 0 } else { 8 };
            let reference = field(self, 1, low, 8);
            self.output(Output::Stencil, &[reference]);
        }
        let mut samples =
            (control.mask_export() && is_set(enable, 2)).then(|| field(self, 2, 0, 16));
        if is_set(export.enable, 3)
            && !export.compressed
            && self.state.bits(fields::ALPHA_TO_MASK_ENABLE) != 0
            && self.state.bits(fields::ALPHA_TO_MASK_DISABLE) == 0
        {
            let alpha = self.w.vector(export.src[3], Type::F32);
            let own = self.coverage(alpha);
            samples = Some(samples.map_or(own, |it| self.w.b.apply(Op::BitAnd, [it, own])));
        }
        if let Some(samples) = samples {
            self.output(Output::SampleMask, &[samples]);
        }
    }

    /// The samples that an alpha covers: the nearest whole number of them.
    fn coverage(&mut self, alpha: Value) -> Value {
        self.module.draw.has_own_coverage = true;
        let count = 1 << self.state.field(fields::MSAA_NUM_SAMPLES).min(4);
        let b = &mut self.w.b;
        let (is_positive, zero) = (float::is(b, alpha, Relation::GT, 0.0), b.float(0.0));
        let share = b.select(is_positive, alpha, zero);
        let share = float::with(b, Op::FMin, share, 1.0);
        let samples = float::with(b, Op::FMul, share, count.into());
        let samples = float::with(b, Op::FAdd, samples, 0.5);
        let samples = b.op(Op::FToU, Type::U32, [samples]);
        wide::ones(b, samples, Value::ZERO)
    }
}
