//! The registers as a wave starts.

use mersey_gcn::{
    BarycCntl, ConservativeZ, DbShaderControl, PositionLocation, PsInput, PsInputs, Register,
    Rounding, Rsrc2, Sgpr, Stage, StagesEn, Vgpr, VsRole,
};
use mersey_interface::{Cause, Constant, Diagnostic, HostStage, Interpolation};
use mersey_ir::{DepthBound, Input, Op, Relation, Type, Value};

use super::{Lifter, note};
use crate::program::user_sgprs;

/// The most threads in a workgroup.
const MAX_THREADS: u64 = 1024;

/// What a compute shader may take for granted about its waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Launch {
    /// They are filled as the hardware fills them.
    AsOnHardware,
    /// Any of them may be partly filled.
    Partial,
}

/// The bits of `RSRC2` that say which SGPRs a stage starts with.
fn sgpr_bits(stage: Stage) -> u32 {
    match stage {
        Stage::Cs => 0x7bf,
        Stage::Ps => 0xbf,
        _ => 0x100_1fbf,
    }
}

/// The SGPR that starts with the wave's offset in scratch memory. The host keeps scratch private to
/// each invocation, so the offset is always 0.
pub fn scratch_offset_sgpr(stage: Stage, rsrc2: Rsrc2) -> Option<Sgpr> {
    let system = match stage {
        Stage::Cs => rsrc2.tgid_en().count_ones() + u32::from(rsrc2.tg_size_en(stage)),
        Stage::Ps => 1 + u32::from(rsrc2.wave_cnt_en()),
        _ => u32::from(rsrc2.dispatch_draw_en()),
    };
    rsrc2
        .scratch_en()
        .then(|| Sgpr(user_sgprs(rsrc2) + system as u8))
}

impl Lifter<'_, '_> {
    /// Sets up the module and the registers. False if the state rules out a translation.
    pub(super) fn start_wave(&mut self, launch: Launch) -> bool {
        let (stage, rsrc2) = (self.program.stage, self.program.rsrc2);
        if self.state.bits(stage.rsrc2(), sgpr_bits(stage)) != rsrc2.0 & sgpr_bits(stage) {
            return self.refuse(
                Cause::BadState,
                "the program was analysed for other user SGPRs",
            );
        }
        if [self.mode.rounding_f32(), self.mode.rounding_f64()] != [Rounding::NearestEven; 2] {
            self.concede(
                Cause::Precision,
                "floats round to nearest, not as RSRC1 says",
            );
        }
        self.w.load_user_data(user_sgprs(rsrc2));
        match stage {
            Stage::Cs => self.start_compute(launch),
            Stage::Vs => self.start_vertex(),
            Stage::Ps => self.start_pixel(),
            _ => {
                let message = "geometry and tessellation stages are not translated";
                self.refuse(Cause::UnsupportedState, message)
            }
        }
    }

    fn refuse(&mut self, cause: Cause, message: &str) -> bool {
        self.report.errors.push(Diagnostic::new(cause, message));
        false
    }

    pub(super) fn concede(&mut self, cause: Cause, message: &str) {
        note(&mut self.report.approximations, || {
            Diagnostic::new(cause, message)
        });
    }

    fn input(&mut self, input: Input) -> Value {
        self.w.b.input(input, Type::U32)
    }

    fn preload(&mut self, vgpr: Vgpr, value: Value) {
        self.w.write_lanes(vgpr, self.w.hold(value), Value::TRUE);
    }

    fn start_compute(&mut self, launch: Launch) -> bool {
        self.module.reset(HostStage::Compute);
        let size = [0, 1, 2].map(|axis| Register::COMPUTE_NUM_THREAD_X.plus(axis));
        let size = size.map(|register| self.state.bits(register, 0xffff));
        let threads: u64 = size.iter().map(|&count| u64::from(count)).product();
        if !(1..=MAX_THREADS).contains(&threads) {
            let [x, y, z] = size;
            let message = format!("a workgroup has 1 to {MAX_THREADS} threads, not {x}x{y}x{z}");
            return self.refuse(Cause::BadState, &message);
        }
        self.module.group_size = size;

        let is_full = threads.is_multiple_of(64) && launch == Launch::AsOnHardware;
        let launched = if is_full {
            Value::TRUE
        } else {
            self.w.b.input(Input::Launched, Type::Bool)
        };
        self.w.set_mask(Sgpr::EXEC_LO, launched);

        let rsrc2 = self.program.rsrc2;
        let mut sgpr = Sgpr(user_sgprs(rsrc2));
        for axis in (0..3).filter(|axis| rsrc2.tgid_en() >> axis & 1 != 0) {
            let group = self.input(Input::GroupId(axis));
            self.w.set_scalar(sgpr, group);
            sgpr = sgpr.plus(1);
        }
        if rsrc2.tg_size_en(Stage::Cs) {
            let information = self.group_information(threads.div_ceil(64) as u32);
            self.w.set_scalar(sgpr, information);
        }
        for axis in (0..3).filter(|&axis| size[usize::from(axis)] > 1) {
            let thread = self.input(Input::ThreadId(axis));
            self.w
                .write_lanes(Vgpr(axis), self.w.hold(thread), launched);
        }
        true
    }

    /// The count of waves in bits 0-5, the wave's number from bit 6, and bit 31 in the first wave.
    fn group_information(&mut self, waves: u32) -> Value {
        let wave = if waves == 1 {
            Value::ZERO
        } else {
            self.input(Input::WaveIndex)
        };
        let b = &mut self.w.b;
        let (is_first, first_bit) = (b.is(wave, Relation::EQ, 0), b.uint(1 << 31));
        let number = b.with(Op::Shl, wave, 6);
        let rest = b.select(is_first, first_bit, number);
        b.with(Op::BitOr, rest, waves)
    }

    /// Lanes without a thread do not exist on the host in a graphics stage.
    fn start_graphics(&mut self, stage: HostStage, active: Input) {
        self.module.reset(stage);
        self.w.whole = self.w.b.input(Input::Launched, Type::Bool);
        let exec = self.w.b.input(active, Type::Bool);
        self.w.set_mask(Sgpr::EXEC_LO, exec);
    }

    fn start_vertex(&mut self) -> bool {
        if StagesEn(self.state.bits(Register::VGT_SHADER_STAGES_EN, 0xc0)).vs() != VsRole::Vertex {
            return self.refuse(
                Cause::UnsupportedState,
                "domain and copy shaders are not translated",
            );
        }
        let rsrc2 = self.program.rsrc2;
        if rsrc2.so_en() || rsrc2.so_base_en() != 0 || rsrc2.oc_lds_en() {
            return self.refuse(Cause::UnsupportedState, "stream-out is not translated");
        }
        self.start_graphics(HostStage::Vertex, Input::Launched);
        let (vertex, instance) = (
            self.input(Input::VertexIndex),
            self.input(Input::InstanceIndex),
        );
        self.preload(Vgpr(0), vertex);
        self.preload(Vgpr(3), instance);
        for at in 0..2 {
            let rate = Constant::Register(Register::VGT_INSTANCE_STEP_RATE_0.0 + u16::from(at));
            let rate = self.w.b.op(Op::Constant(rate), Type::U32, []);
            let rate = self.w.b.with(Op::UMax, rate, 1);
            let step = self.w.b.apply(Op::UDiv, [instance, rate]);
            self.preload(Vgpr(1 + at), step);
        }
        true
    }

    fn start_pixel(&mut self) -> bool {
        self.start_graphics(HostStage::Fragment, Input::Covered);
        let control = DbShaderControl(self.state.bits(Register::DB_SHADER_CONTROL, 0x7000));
        self.module.early_tests = control.depth_before_shader();
        self.module.depth_bound = match control.conservative_z() {
            ConservativeZ::Any => DepthBound::Any,
            ConservativeZ::Less => DepthBound::Less,
            ConservativeZ::Greater => DepthBound::Greater,
        };
        let inputs = PsInputs(self.state.bits(Register::SPI_PS_INPUT_ADDR, 0xffff));
        for (input, first) in inputs.layout() {
            for at in 0..input.vgprs() {
                let value = self.pixel_input(input, at);
                self.preload(first.plus(at), value);
            }
        }
        true
    }

    /// Register number `at` of a pixel shader's input.
    fn pixel_input(&mut self, input: PsInput, at: u8) -> Value {
        let mode = match input {
            PsInput::PerspSample => Interpolation::PerspectiveSample,
            PsInput::PerspCenter => Interpolation::PerspectiveCenter,
            PsInput::PerspCentroid => Interpolation::PerspectiveCentroid,
            PsInput::LinearSample => Interpolation::LinearSample,
            PsInput::LinearCenter => Interpolation::LinearCenter,
            PsInput::LinearCentroid => Interpolation::LinearCentroid,
            PsInput::PerspPullModel | PsInput::LineStipple => return self.w.b.unknown(Type::F32),
            PsInput::PosX | PsInput::PosY | PsInput::PosZ | PsInput::PosW => {
                return self.position(input as u8 - PsInput::PosX as u8);
            }
            PsInput::FrontFace => return self.facing(),
            PsInput::SampleCoverage => return self.input(Input::SampleMask),
            // The layer is 0, since no stage before can export another.
            PsInput::Ancillary => {
                let sample = self.input(Input::SampleIndex);
                return self.w.b.with(Op::Shl, sample, 8);
            }
            PsInput::PosFixed => {
                let b = &mut self.w.b;
                let [x, y] = [0, 1].map(|axis| {
                    let position = b.input(Input::FragCoord(axis), Type::F32);
                    b.op(Op::FToU, Type::U32, [position])
                });
                let y = b.with(Op::Shl, y, 16);
                return b.apply(Op::BitOr, [x, y]);
            }
        };
        self.w.b.input(Input::Barycentric(mode, at), Type::F32)
    }

    fn position(&mut self, component: u8) -> Value {
        let control = BarycCntl(self.state.bits(Register::SPI_BARYC_CNTL, 0x13_0000));
        if control.position_location() != PositionLocation::Center {
            let message = "with several samples, the position is the host's and not the guest's";
            self.concede(Cause::UnsupportedState, message);
        }
        let b = &mut self.w.b;
        let position = b.input(Input::FragCoord(component), Type::F32);
        match component {
            0 | 1 if control.position_upper_left() => b.apply(Op::Floor, [position]),
            3 => {
                let one = b.float(1.0);
                b.apply(Op::FDiv, [one, position])
            }
            _ => position,
        }
    }

    fn facing(&mut self) -> Value {
        let control = BarycCntl(self.state.bits(Register::SPI_BARYC_CNTL, 1 << 24));
        let b = &mut self.w.b;
        let is_front = b.input(Input::FrontFacing, Type::Bool);
        if control.front_face_all_bits() {
            return b.bit(is_front);
        }
        let [front, back] = [1.0, -1.0].map(|sign| b.float(sign));
        b.select(is_front, front, back)
    }
}
