//! Exports: positions, parameters, colours, depth, and the discarding of pixels.

use mersey_gcn::{
    ClipCntl, ColFormat, ColorMask, DbShaderControl, Export, ExportFormat, ExportTarget,
    PositionVector, Register, Stage, VsOutCntl,
};
use mersey_interface::{Cause, HostStage, NumberClass};
use mersey_ir::{Block, Input, Op, Output, Type, Value};

use super::{Lifter, float};

fn is_set(mask: impl Into<u32>, bit: usize) -> bool {
    mask.into() >> bit & 1 != 0
}

impl Lifter<'_, '_> {
    pub(super) fn export(&mut self, export: &Export) {
        if self.program.stage == Stage::Ps && export.valid_mask {
            let exec = self.w.exec();
            let b = &mut self.w.b;
            let (covered, inactive) = (b.input(Input::Covered, Type::Bool), b.not(exec));
            let dead = b.and(covered, inactive);
            b.op(Op::Discard, Type::Void, [dead]);
        }
        match (self.program.stage, export.target) {
            (_, ExportTarget::Null) => {}
            (Stage::Ps, _) if export.enable == 0 => {}
            (Stage::Ps, ExportTarget::Color(target)) => self.export_color(export, target),
            (Stage::Ps, ExportTarget::Depth) => self.export_depth(export),
            (Stage::Vs, ExportTarget::Position(index)) => self.export_position(export, index),
            (Stage::Vs, ExportTarget::Parameter(location)) => {
                self.exported |= 1 << location;
                if self.state.may_be_consumed(location) {
                    let components = self.components(export, Type::F32);
                    self.output(Output::Varying(location, export.enable), &components);
                }
            }
            _ => self.fail(Cause::BadState, "this stage has no such export target"),
        }
    }

    fn output(&mut self, output: Output, components: &[Value]) {
        let (exec, value) = (self.w.exec(), self.w.b.vector(components));
        self.w.b.op(Op::Export(output), Type::Void, [exec, value]);
    }

    /// Writes zeros to the parameters that the next stage reads and this one never exports.
    pub(super) fn pad_outputs(&mut self) {
        if self.module.stage != HostStage::Vertex {
            return;
        }
        self.w.b.block = Block::ENTRY;
        let missing = self.state.consumed_among(!self.exported);
        for location in (0..32).filter(|&location| is_set(missing, location)) {
            let zeros = self.w.b.zero(Type::F32x4);
            let op = Op::Export(Output::Varying(location as u8, 0xf));
            self.w.b.op(op, Type::Void, [Value::TRUE, zeros]);
        }
    }

    /// The four components of an export, with 0 for those that are not enabled.
    fn components(&mut self, export: &Export, ty: Type) -> [Value; 4] {
        if export.compressed {
            self.unsupported("only colours can be exported packed");
        }
        std::array::from_fn(|at| match is_set(export.enable, at) {
            true => self.w.vector(export.src[at], ty),
            false => self.w.b.zero(ty),
        })
    }

    fn export_position(&mut self, export: &Export, index: u8) {
        let mut components = self.components(export, Type::F32);
        if index == 0 {
            let clipping = ClipCntl(self.state.bits(Register::PA_CL_CLIP_CNTL, 0x9_003f));
            if clipping.user_planes() != 0 || clipping.clip_disable() {
                self.concede(
                    Cause::UnsupportedState,
                    "the clipping in PA_CL_CLIP_CNTL is not applied",
                );
            }
            if !clipping.dx_clip_space() {
                // Vulkan's depth runs from 0 to w, and the guest's from -w.
                let sum = self.w.b.apply(Op::FAdd, [components[2], components[3]]);
                components[2] = float::with(&mut self.w.b, Op::FMul, sum, 0.5);
            }
            return self.output(Output::Position, &components);
        }

        let control = VsOutCntl(self.state.bits(Register::PA_CL_VS_OUT_CNTL, 0xff_ffff));
        let first = match control.position_vector(index) {
            Some(PositionVector::Distances0) => 0,
            Some(PositionVector::Distances1) => 4,
            Some(PositionVector::Misc) => {
                if control.point_size() && is_set(export.enable, 0) {
                    self.output(Output::PointSize, &components[..1]);
                }
                if control.layer() || control.viewport() || control.kill_flag() {
                    self.unsupported("the layer, the viewport and the kill flag");
                }
                return;
            }
            _ => return,
        };
        // The host's arrays hold just the distances that are enabled.
        for (at, component) in (first..).zip(components) {
            let rank =
                |mask: u32| is_set(mask, at).then(|| (mask & ((1 << at) - 1)).count_ones() as u8);
            let clip = rank(control.clip_distances()).map(Output::ClipDistance);
            let cull = rank(control.cull_distances()).map(Output::CullDistance);
            clip.into_iter()
                .chain(cull)
                .for_each(|output| self.output(output, &[component]));
        }
    }

    fn export_color(&mut self, export: &Export, target: u8) {
        let nibble = 0xf << (4 * target);
        let format =
            ColFormat(self.state.bits(Register::SPI_SHADER_COL_FORMAT, nibble)).target(target);
        let shown = ColorMask(self.state.bits(Register::CB_SHADER_MASK, nibble)).target(target);
        let mut enable = export.enable;
        if export.compressed {
            enable |= (enable & 0b0101) << 1 | (enable & 0b1010) >> 1;
        }
        enable &= format.component_mask() & shown;
        if enable == 0 {
            return;
        }
        if export.compressed != format.is_packed() {
            return self.fail(
                Cause::BadState,
                "its packing is not that of SPI_SHADER_COL_FORMAT",
            );
        }
        let class = self.state.target_class(target);
        self.module.target_classes[usize::from(target)] = class;
        let ty = if class == NumberClass::Float {
            Type::F32
        } else {
            Type::U32
        };
        let components: [Value; 4] = std::array::from_fn(|at| {
            let value = match is_set(enable, at) {
                false => self.w.b.zero(ty),
                true if export.compressed => self.unpack(export, format, target, at),
                true => self.w.vector(export.src[at], ty),
            };
            self.w.b.cast(value, ty)
        });
        self.output(Output::Color(target, enable), &components);
    }

    /// Component `at` of a packed export.
    fn unpack(&mut self, export: &Export, format: ExportFormat, target: u8, at: usize) -> Value {
        let (dword, half) = (self.w.vector(export.src[at / 2], Type::U32), at % 2);
        let b = &mut self.w.b;
        let offset = 16 * half as u32;
        match format {
            ExportFormat::Fp16 => {
                // A coarse target's own conversion may be further off than a half's rounding is.
                let packed = b.function[dword];
                let is_idle = match packed.op {
                    Op::PackHalvesTowardZero => self.state.target_is_coarse(target),
                    op => op == Op::PackHalves && self.options.relaxed_floats,
                };
                if is_idle {
                    return packed.args[half];
                }
                let halves = b.op(Op::UnpackHalves, Type::F32x2, [dword]);
                b.extract(halves, half as u8)
            }
            ExportFormat::Uint16 => b.field(dword, offset, 16),
            ExportFormat::Sint16 => b.signed_field(dword, offset, 16),
            ExportFormat::Unorm16 => {
                let bits = b.field(dword, offset, 16);
                let whole = b.op(Op::UToF, Type::F32, [bits]);
                float::with(b, Op::FDiv, whole, 65535.0)
            }
            _ => {
                let bits = b.signed_field(dword, offset, 16);
                let whole = b.op(Op::SToF, Type::F32, [bits]);
                let ratio = float::with(b, Op::FDiv, whole, 32767.0);
                float::with(b, Op::FMax, ratio, -1.0)
            }
        }
    }

    fn export_depth(&mut self, export: &Export) {
        let control = DbShaderControl(self.state.bits(Register::DB_SHADER_CONTROL, 0x107));
        let [depth, _, samples, _] = self.components(export, Type::F32);
        if control.z_export() && is_set(export.enable, 0) {
            self.output(Output::Depth, &[depth]);
        }
        if control.mask_export() && is_set(export.enable, 2) {
            let samples = self.w.b.cast(samples, Type::U32);
            self.output(Output::SampleMask, &[samples]);
        }
        if control.stencil_test_export() || control.stencil_op_export() {
            self.approximate(Cause::UnsupportedState, "the stencil value is not exported");
        }
    }
}
