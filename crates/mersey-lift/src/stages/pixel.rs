//! How a pixel shader starts.

use mersey_gcn::{
    BarycCntl, ConservativeZ, DbShaderControl, PositionLocation, PsInput, PsInputs, VsOutCntl,
    fields,
};
use mersey_interface::{Cause, Features, Interpolation};
use mersey_ir::{DepthBound, Input, Op, Type, Value};
use mersey_resolve::Question;

use super::Interface;
use crate::ops::in_guest_pixels;

impl Interface<'_, '_, '_> {
    pub(super) fn start_pixel(&mut self) {
        self.w.b.assume_quads();
        self.start_graphics(Input::Covered);
        self.module.is_linked = self.io.links.has_previous;
        let it = DbShaderControl::FIELDS;
        let control = DbShaderControl(
            self.state
                .bits(it.depth_before_shader.and(it.conservative_z)),
        );
        self.module.early_tests = control.depth_before_shader();
        self.module.depth_bound = match control.conservative_z() {
            ConservativeZ::Any => DepthBound::Any,
            ConservativeZ::Less => DepthBound::Less,
            ConservativeZ::Greater => DepthBound::Greater,
        };
        let inputs = PsInputs(self.state.bits(fields::PS_INPUT_ADDR));
        for (input, first) in inputs.layout() {
            for at in 0..input.vgprs() {
                let value = self.pixel_input(input, at);
                self.w
                    .write_lanes(first.plus(at), self.w.hold(value), Value::TRUE);
            }
        }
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
            PsInput::PerspPullModel => {
                let reciprocal = self.w.b.input(Input::FragCoord(3), Type::F32);
                if at == 2 {
                    return reciprocal;
                }
                let weight = self.weight(Interpolation::PerspectiveCenter, at);
                return self.w.b.apply(Op::FMul, [weight, reciprocal]);
            }
            PsInput::LineStipple => {
                if self.state.bits(fields::LINE_STIPPLE_ENABLE) != 0 {
                    self.concede(
                        Cause::UnsupportedState,
                        "the coordinate along a stippled line reads as 0",
                    );
                }
                return Value::ZERO;
            }
            PsInput::PosX | PsInput::PosY | PsInput::PosZ | PsInput::PosW => {
                let component = input as u8 - PsInput::PosX as u8;
                let position = self.position(component);
                return if component < 2 {
                    in_guest_pixels(&mut self.w.b, self.options, component, position)
                } else {
                    position
                };
            }
            PsInput::FrontFace => return self.facing(),
            PsInput::SampleCoverage => return self.input(Input::SampleMask),
            PsInput::Ancillary => return self.ancillary(),
            PsInput::PosFixed => {
                let [x, y] = [0, 1].map(|axis| {
                    let position = self.w.b.input(Input::FragCoord(axis), Type::F32);
                    let position = in_guest_pixels(&mut self.w.b, self.options, axis, position);
                    self.w.b.op(Op::FToU, Type::U32, [position])
                });
                let b = &mut self.w.b;
                let y = b.with(Op::Shl, y, 16);
                return b.apply(Op::BitOr, [x, y]);
            }
        };
        self.weight(mode, at)
    }

    fn is_multisampled(&mut self) -> bool {
        let it = fields::MSAA_NUM_SAMPLES;
        self.state.holds(Question::AnyBit(it.dword, it.mask()))
    }

    /// The sample's number from bit 8, and the layer from bit 16. Reading the first makes the host
    /// shade each sample.
    fn ancillary(&mut self) -> Value {
        let mut layer = Value::ZERO;
        if self.state.bits(VsOutCntl::FIELDS.layer) != 0 {
            if self
                .host
                .features
                .intersects(Features::GEOMETRY | Features::VERTEX_LAYER)
            {
                layer = self.input(Input::Layer);
            } else {
                self.concede(
                    Cause::MissingFeature,
                    "the host has no layer to read, so it reads as 0",
                );
            }
        }
        let sample = self.input(Input::SampleIndex);
        let fields =
            [(sample, 8), (layer, 16)].map(|(value, bit)| self.w.b.with(Op::Shl, value, bit));
        self.w.b.apply(Op::BitOr, fields)
    }

    /// The host's position is that of the sample if it shades each, and otherwise the centre.
    fn position(&mut self, component: u8) -> Value {
        let mut position = self.w.b.input(Input::FragCoord(component), Type::F32);
        if component >= 2 {
            let location =
                BarycCntl(self.state.bits(BarycCntl::FIELDS.position_location)).position_location();
            if location == PositionLocation::Centroid && self.is_multisampled() {
                position = self.at_centroid(position);
            }
            let one = self.w.b.float(1.0);
            return if component == 2 {
                position
            } else {
                self.w.b.apply(Op::FDiv, [one, position])
            };
        }
        let it = BarycCntl::FIELDS;
        let control = BarycCntl(
            self.state
                .bits(it.position_location.and(it.position_upper_left)),
        );
        let corner = |it: &mut Self| it.w.b.apply(Op::Floor, [position]);
        match control.position_location() {
            _ if control.position_upper_left() => corner(self),
            _ if !self.is_multisampled() => position,
            PositionLocation::Sample => {
                let terms = [
                    corner(self),
                    self.w.b.input(Input::SamplePosition(component), Type::F32),
                ];
                self.w.b.apply(Op::FAdd, terms)
            }
            location => {
                let corner = corner(self);
                let within = match location {
                    PositionLocation::Centroid => self.centroid()[usize::from(component)],
                    _ => self.w.b.float(0.5),
                };
                self.w.b.apply(Op::FAdd, [corner, within])
            }
        }
    }

    fn facing(&mut self) -> Value {
        let control = BarycCntl(self.state.bits(BarycCntl::FIELDS.front_face_all_bits));
        let b = &mut self.w.b;
        let is_front = b.input(Input::FrontFacing, Type::Bool);
        if control.front_face_all_bits() {
            return b.bit(is_front);
        }
        let [front, back] = [1.0, -1.0].map(|sign| b.float(sign));
        b.select(is_front, front, back)
    }
}
