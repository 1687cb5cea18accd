//! Exports: built-in outputs, parameters, colours and transform feedback.

use mersey_interface::{Cause, Content, Features, HostStage, NumberClass, Varying};
use mersey_ir::{Inst, Output, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{BuiltIn, Capability, Decoration, Op as Spv, StorageClass};

use super::{Name, Slot};
use crate::Writer;

impl Writer<'_> {
    /// The variable of an output, and the components of it that are written.
    #[inline]
    fn name_of(&self, output: Output) -> (Name, u8) {
        let built_in = |built_in| Name::BuiltIn(StorageClass::Output, built_in);
        match output {
            Output::Position => (built_in(BuiltIn::Position), 0xf),
            Output::PointSize => (built_in(BuiltIn::PointSize), 1),
            Output::ClipDistance(at) => (built_in(BuiltIn::ClipDistance), 1 << at),
            Output::CullDistance(at) => (built_in(BuiltIn::CullDistance), 1 << at),
            Output::Layer => (built_in(BuiltIn::Layer), 1),
            Output::Viewport => (built_in(BuiltIn::ViewportIndex), 1),
            Output::TessFactor(edge @ ..4) => (built_in(BuiltIn::TessLevelOuter), 1 << edge),
            Output::TessFactor(inner) => (built_in(BuiltIn::TessLevelInner), 1 << (inner - 4)),
            Output::Stream(buffer, dword) => (Name::Stream(buffer, dword), 1),
            Output::Corners => (built_in(self.corners_built_in()), 1),

            Output::Depth => (built_in(BuiltIn::FragDepth), 1),
            Output::Stencil => (built_in(BuiltIn::FragStencilRefEXT), 1),
            Output::SampleMask => (built_in(BuiltIn::SampleMask), 1),
            Output::Varying(location, components) => {
                (Name::Location(StorageClass::Output, location), components)
            }
            Output::Color(number, components) => match self.module.targets[usize::from(number)] {
                target if target.second_source => (Name::SecondColor, components),
                target => (
                    Name::Location(StorageClass::Output, target.location as u8),
                    components,
                ),
            },
        }
    }

    pub(crate) fn note_export(&mut self, output: Output) {
        let named = self.name_of(output);
        self.e.interface.note_export(output, named);
    }

    /// What an output needs of the host.
    fn feature_of(&self, output: Output) -> Features {
        let stage = self.module.stage;
        match output {
            Output::PointSize if stage != HostStage::Vertex && self.module.mesh.is_none() => {
                Features::LATE_POINT_SIZE
            }
            Output::ClipDistance(_) => Features::CLIP_DISTANCE,
            Output::CullDistance(_) => Features::CULL_DISTANCE,
            Output::Layer | Output::Viewport if stage != HostStage::Geometry => {
                Features::VERTEX_LAYER
            }
            Output::Viewport => Features::MULTI_VIEWPORT,
            Output::Stream(..) => Features::TRANSFORM_FEEDBACK,
            Output::Stencil => Features::STENCIL_EXPORT,
            _ if self.name_of(output).0 == Name::SecondColor => Features::DUAL_SOURCE,
            _ => Features::empty(),
        }
    }

    /// An output that is exported once is undefined in the lanes that are off, so those may write
    /// it. A factor is the whole patch's, though.
    pub(crate) fn export(&mut self, output: Output, inst: &Inst) {
        let feature = self.feature_of(output);
        if !self.host.has(feature) {
            let message = format!(
                "an output is dropped, since the host lacks the feature `{}`",
                feature.names()
            );
            return self.approximate(Cause::MissingFeature, message);
        }
        let (name, components) = self.name_of(output);
        let at = self.e.interface.slot(name);
        let Slot {
            exports,
            components: all,
            ..
        } = self.e.interface.slots[at];
        let (mut value, value_ty) = (self.id(inst.args[1]), self.function[inst.args[1]].ty);
        let (mut ty, mut class) = (self.ty(value_ty), NumberClass::Float);
        let length = match output {
            Output::ClipDistance(_) | Output::CullDistance(_) => Some(all.ilog2() + 1),
            Output::TessFactor(factor) => Some(if factor < 4 { 4 } else { 2 }),
            Output::SampleMask => Some(1),
            _ => None,
        };
        if let Output::Color(number, _) = output {
            class = self.module.targets[usize::from(number)].class;
            (value, ty) = (self.texel_for_format(class, value), self.texel_ty(class));
        }
        let whole = length.map_or(ty, |length| self.array_ty(ty, length));
        let (whole, element) = match self.module.mesh {
            Some(mesh) => self.arrayed(mesh, output, inst, whole),
            None => (whole, None),
        };
        let (variable, is_new) = self.variable(name, whole);
        if is_new {
            self.reflection.features |= feature;
            self.declare_output(output, variable, all);
        }
        let is_masked = exports > 1 || element.is_some() || matches!(output, Output::TessFactor(_));
        self.when(
            self.condition(inst.args[0]).filter(|_| is_masked),
            Type::Void,
            |writer| {
                let variable = element.map_or(variable, |(ty, index)| {
                    writer.chain(StorageClass::Output, ty, &[variable, index])
                });
                if components == all && length.is_none() {
                    writer.spv.statement(Spv::Store, &[variable, value]);
                    return Id::default();
                }
                let scalar = if length.is_some() {
                    ty
                } else {
                    writer.class_ty(class)
                };
                for component in (0..8).filter(|component| components >> component & 1 != 0) {
                    let index = writer.uint(component);
                    let pointer = writer.chain(StorageClass::Output, scalar, &[variable, index]);
                    let part = if length.is_some() {
                        value
                    } else {
                        writer
                            .spv
                            .value(Spv::VectorExtractDynamic, scalar, &[value, index])
                    };
                    writer.spv.statement(Spv::Store, &[pointer, part]);
                }
                Id::default()
            },
        );
    }

    pub(super) fn use_vertex_layer(&mut self) {
        self.spv.extension("SPV_EXT_shader_viewport_index_layer");
        self.use_feature(
            Features::VERTEX_LAYER,
            Capability::ShaderViewportIndexLayerEXT,
        );
    }

    fn declare_output(&mut self, output: Output, variable: Id, components: u8) {
        let (module, spv) = (self.module, &mut self.spv);
        match (output, module.stage) {
            // A depth prepass and the main pass must compute the same position.
            (Output::Position, _) => spv.decorate(variable, Decoration::Invariant, &[]),
            (Output::PointSize, HostStage::Geometry) => {
                spv.capability(Capability::GeometryPointSize)
            }
            (Output::PointSize, HostStage::TessellationEvaluation) => {
                spv.capability(Capability::TessellationPointSize)
            }
            (Output::PointSize, _) | (Output::Layer, HostStage::Geometry) => {}
            (Output::Viewport, HostStage::Geometry) => spv.capability(Capability::MultiViewport),
            (Output::Layer | Output::Viewport, _) => self.use_vertex_layer(),
            (Output::ClipDistance(_), _) => spv.capability(Capability::ClipDistance),
            (Output::CullDistance(_), _) => spv.capability(Capability::CullDistance),
            (Output::TessFactor(_), _) => spv.decorate(variable, Decoration::Patch, &[]),
            (Output::Stream(buffer, dword), _) => self.declare_stream(variable, buffer, dword),
            (Output::Varying(location, _), _) => {
                let mut read = self
                    .source
                    .next
                    .iter()
                    .filter(|it| it.location == location.into());
                let content = read
                    .next()
                    .map_or(Content::Parameter(location), |it| it.content);
                Varying::new(location.into(), content, None)
                    .note_in(&mut self.reflection.outputs, components);
            }
            (Output::Color(number, _), _) => {
                let mut target = module.targets[usize::from(number)];
                target.components = components;
                if target.second_source {
                    spv.decorate(variable, Decoration::Index, &[1]);
                }
                self.reflection.targets.push(target);
            }
            (Output::Corners, _) => {}

            (Output::Depth, _) => self.reflection.writes_depth = true,
            (Output::SampleMask, _) => self.reflection.writes_sample_mask = true,
            (Output::Stencil, _) => {
                spv.extension("SPV_EXT_shader_stencil_export");
                spv.capability(Capability::StencilExportEXT);
                self.reflection.writes_stencil = true;
            }
        }
    }

    /// A streamed dword is an output like any other, and takes a quarter of a spare location.
    fn declare_stream(&mut self, variable: Id, buffer: u8, dword: u16) {
        let mut streams = self.module.streams.iter();
        let Some(&stream) = streams.find(|stream| stream.buffer == buffer.into()) else {
            return;
        };
        if !self.reflection.streams.contains(&stream) {
            self.reflection.streams.push(stream);
            // Lavapipe forgets the buffers above the one that was bound last.
            self.reflection.streams.sort_by_key(|it| it.buffer);
        }
        let number = self.module.geometry.buffer_streams[usize::from(buffer)];
        let (count, last) = self.e.interface.streamed[usize::from(number)];
        let location = if count % 4 == 0 {
            self.spare_location()
        } else {
            last
        };
        self.e.interface.streamed[usize::from(number)] = (count + 1, location);
        self.spv.capability(Capability::TransformFeedback);
        if number != 0 {
            self.spv
                .decorate(variable, Decoration::Stream, &[u32::from(number)]);
        }
        for (decoration, operand) in [
            (Decoration::Location, location.into()),
            (Decoration::Component, count % 4),
            (Decoration::XfbStride, stream.stride),
            (Decoration::Offset, 4 * u32::from(dword)),
        ] {
            self.spv.decorate(variable, decoration, &[operand]);
        }
    }
}
