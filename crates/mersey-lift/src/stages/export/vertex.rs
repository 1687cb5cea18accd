//! Positions and parameters, and the fixed state that Vulkan needs as code.

use mersey_gcn::{ClipCntl, ExportTarget, PositionVector, Register, VsOutCntl, fields};
use mersey_interface::{Cause, Constant, Content};
use mersey_ir::{Op, Output, Relation, Type, Value};
use mersey_resolve::{Assembly, Question};

use super::is_set;
use crate::ops::{alu::float, in_host_pixels};
use crate::stages::Interface;
use crate::stages::groups::NOWHERE;

/// The side of a viewport that holds the guest's whole window.
const WINDOW: u32 = 16384;
/// The clip and cull distances that every host with any has.
const MAX_DISTANCES: u32 = 8;

/// The place of a distance in the host's array, which holds just those that are enabled.
fn rank(mask: u32, at: usize) -> Option<u8> {
    is_set(mask, at).then(|| (mask & ((1 << at) - 1)).count_ones() as u8)
}

impl Interface<'_, '_, '_> {
    fn out_control(&mut self) -> VsOutCntl {
        VsOutCntl(self.state.bits(VsOutCntl::ALL))
    }

    /// If the pipeline follows the guest's range of depth, the shader takes it for Vulkan's.
    fn clipping(&mut self) -> ClipCntl {
        let it = ClipCntl::FIELDS;
        match self.options.depth_clip_control {
            true => ClipCntl(self.state.bits(it.user_planes.and(it.clip_disable)))
                .with_dx_clip_space(true),
            false => ClipCntl(self.state.bits(ClipCntl::ALL)),
        }
    }

    fn float_register(&mut self, register: Register) -> Value {
        let constant = Constant::Register(register.0);
        self.w.b.word_as(constant.into(), Type::F32)
    }

    pub(in crate::stages) fn export_vertex(
        &mut self,
        target: ExportTarget,
        enable: u8,
        components: [Value; 4],
    ) {
        match target {
            ExportTarget::Position(index) => self.export_position(index, components),
            ExportTarget::Parameter(parameter) => {
                self.export_parameter(parameter, enable, &components)
            }
            _ => {}
        }
    }

    pub(super) fn export_parameter(&mut self, parameter: u8, enable: u8, components: &[Value; 4]) {
        self.io.exported.parameters |= 1 << parameter;
        match self.io.links.next {
            _ if self.module.generated.exist() => {
                self.output(Output::Varying(parameter, 0xf), components)
            }
            None => self.output(Output::Varying(parameter, enable), components),
            Some(next) => {
                for input in next
                    .iter()
                    .filter(|it| it.content == Content::Parameter(parameter))
                {
                    self.output(Output::Varying(input.location as u8, enable), components);
                }
            }
        }
    }

    pub(super) fn export_position(&mut self, index: u8, components: [Value; 4]) {
        self.io.exported.vectors |= 1 << index;
        if index == 0 {
            return self.place_vertex(components);
        }
        let control = self.out_control();
        let first = match control.position_vector(index) {
            Some(PositionVector::Distances0) => 0,
            Some(PositionVector::Distances1) => 4,
            Some(PositionVector::Misc) => return self.export_misc(control, components),
            _ => return,
        };
        for (at, component) in (first..).zip(components) {
            // What a distance clips away whole, it need not also cull.
            let clip = rank(control.clip_distances(), at).map(Output::ClipDistance);
            let cull = rank(control.cull_distances() & !control.clip_distances(), at)
                .map(Output::CullDistance);
            if let Some(output) = clip.or(cull) {
                self.output(output, &[component]);
            }
        }
    }

    fn export_misc(&mut self, control: VsOutCntl, [size, _, layer, viewport]: [Value; 4]) {
        if control.point_size() {
            self.size_point(size);
        }
        for (is_used, output, value) in [
            (control.layer(), Output::Layer, layer),
            (control.viewport(), Output::Viewport, viewport),
        ] {
            if is_used {
                let number = self.w.b.cast(value, Type::U32);
                self.output(output, &[number]);
            }
        }
        if control.kill_flag() {
            self.kill_vertex(control, layer);
        }
    }

    fn size_point(&mut self, pixels: Value) {
        let size = in_host_pixels(&mut self.w.b, self.options, 0, pixels);
        self.output(Output::PointSize, &[size]);
    }

    /// A distance below zero culls a primitive if all its vertices have it. If the others have zero, it
    /// clips all of one in which any vertex has it.
    fn kill_vertex(&mut self, control: VsOutCntl, flag: Value) {
        let clipping = self.clipping();
        let planes = if clipping.clip_disable() {
            0
        } else {
            clipping.user_planes().count_ones()
        };
        let clips = control.clip_distances().count_ones() + planes;
        let culls = (control.cull_distances() & !control.clip_distances()).count_ones();
        if clips + culls >= MAX_DISTANCES {
            return self.approximate(
                Cause::Limit,
                "no distance is left for the flag that kills a vertex",
            );
        }
        let output = match self.state.bits(fields::VTX_KILL_OR) {
            0 => Output::CullDistance(culls as u8),
            _ => Output::ClipDistance(clips as u8),
        };
        let b = &mut self.w.b;
        let bits = b.cast(flag, Type::U32);
        let is_killed = b.is(bits, Relation::NE, 0);
        let [killed, kept] = [-1.0, 0.0].map(|it| b.float(it));
        let distance = b.select(is_killed, killed, kept);
        self.output(output, &[distance]);
    }

    fn place_vertex(&mut self, mut position: [Value; 4]) {
        let clipping = self.clipping();
        if clipping.clip_disable() {
            self.move_to_window(&mut position);
        } else if clipping.user_planes() != 0 {
            self.clip_to_planes(clipping.user_planes(), position);
        }
        if !clipping.dx_clip_space() {
            // Vulkan's depth runs from 0 to w, and the guest's from -w.
            let sum = self.w.b.apply(Op::FAdd, [position[2], position[3]]);
            position[2] = float::with(&mut self.w.b, Op::FMul, sum, 0.5);
        }
        if self.io.is_kept != Value::TRUE {
            for (coordinate, nowhere) in position.iter_mut().zip(NOWHERE) {
                let nowhere = self.w.b.float(nowhere);
                *coordinate = self.w.b.select(self.io.is_kept, *coordinate, nowhere);
            }
        }
        self.output(Output::Position, &position);
    }

    /// The user's planes follow the distances that the shader exports.
    fn clip_to_planes(&mut self, planes: u32, position: [Value; 4]) {
        let control = self.out_control();
        let room =
            MAX_DISTANCES - (control.clip_distances() | control.cull_distances()).count_ones();
        if planes.count_ones() > room {
            self.approximate(
                Cause::Limit,
                "only eight distances and planes together can clip",
            );
        }
        let enabled = (0..6)
            .filter(|&plane| is_set(planes, plane.into()))
            .take(room as usize);
        for (plane, rank) in enabled.zip(control.clip_distances().count_ones() as u8..) {
            let terms = [0, 1, 2, 3].map(|axis: u16| {
                let factor = self.float_register(Register::PA_CL_UCP_0_X.plus(4 * plane + axis));
                self.w.b.apply(Op::FMul, [position[axis as usize], factor])
            });
            let distance = terms[1..]
                .iter()
                .fold(terms[0], |sum, &term| self.w.b.apply(Op::FAdd, [sum, term]));
            self.output(Output::ClipDistance(rank), &[distance]);
        }
    }

    /// Without clipping, the guest draws beyond its viewport. Vulkan cannot, so the shader applies
    /// that viewport, and the host's is the whole window. A `PA_CL_VTE_CNTL` of 0 is taken for
    /// state that was left out.
    fn move_to_window(&mut self, position: &mut [Value; 4]) {
        let control = self.state.bits(fields::VPORT_XY_ENA.and(fields::VTX_FMT));
        if control == 0 {
            return;
        }
        self.module.draw.window_size = Some(WINDOW);
        let (w, is_divided) = (position[3], fields::VTX_FMT.get(control.into()) & 1 != 0);
        for (coordinate, axis) in position.iter_mut().zip(0..2) {
            let [scale, offset] = [0, 1].map(|at| {
                let register = Register::PA_CL_VPORT_XSCALE.plus(2 * axis + at);
                is_set(control, (2 * axis + at).into()).then(|| self.float_register(register))
            });
            let b = &mut self.w.b;
            let factors = [is_divided.then_some(w), scale].into_iter().flatten();
            let mut scaled = factors.fold(*coordinate, |product, factor| {
                b.apply(Op::FMul, [product, factor])
            });
            if let Some(offset) = offset {
                let shift = b.apply(Op::FMul, [offset, w]);
                scaled = b.apply(Op::FAdd, [scaled, shift]);
            }
            let scaled = in_host_pixels(b, self.options, axis as u8, scaled);
            let share = float::with(b, Op::FMul, scaled, 2.0 / f64::from(WINDOW));
            *coordinate = b.apply(Op::FSub, [share, w]);
        }
    }

    pub(in crate::stages) fn pad_vertex(&mut self) {
        let (zeros, stream) = ([self.w.b.zero(Type::F32); 4], self.io.links.stream());
        if stream.host != 0 {
            return;
        }
        if !stream.is_drawn {
            let beyond = [2.0, 2.0, 2.0, 1.0].map(|it| self.w.b.float(it));
            self.output(Output::Position, &beyond);
        }
        let consumed = self
            .io
            .links
            .next
            .into_iter()
            .flatten()
            .filter_map(|it| it.content.parameter());
        for parameter in consumed {
            if !is_set(self.io.exported.parameters, parameter.into()) {
                self.export_parameter(parameter, 0xf, &zeros);
            }
        }
        let control = self.out_control();
        for index in 1..4 {
            if control.position_vector(index).is_some()
                && !is_set(self.io.exported.vectors, index.into())
            {
                self.export_position(index, zeros);
            }
        }
        let has_size = control.point_size() && control.misc_vector();
        if !has_size && self.state.assembly(Question::DrawnAssembly) == Assembly::Points {
            // The register has half the height, with four bits of fraction.
            let b = &mut self.w.b;
            let register = b.word(Constant::Register(Register::PA_SU_POINT_SIZE.0));
            let eighths = b.field(register, 0, 16);
            let eighths = b.with(Op::UMax, eighths, 8);
            let eighths = b.op(Op::UToF, Type::F32, [eighths]);
            let size = float::with(b, Op::FMul, eighths, 0.125);
            self.size_point(size);
        }
    }
}
