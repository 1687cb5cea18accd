//! What a fragment shader reads of its primitive. Without barycentrics, the corners and the weights
//! are inputs like any other, which a generated stage writes.

use mersey_interface::{Cause, Content, Features, Interpolation, Varying};
use mersey_ir::{Input, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{
    BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, Op as Spv, StorageClass,
};

use super::Name;
use crate::Writer;

impl Writer<'_> {
    /// The location of an input. A parameter has its own for the first way in which it is read.
    pub(super) fn place(&mut self, content: Content, mode: Interpolation, component: u8) -> u8 {
        let (most, inputs) = (self.locations(), &mut self.reflection.inputs);
        if let Some(known) = inputs
            .iter_mut()
            .find(|it| it.content == content && it.interpolation == Some(mode))
        {
            known.components |= 1 << component;
            return known.location as u8;
        }
        let location = match content {
            Content::Parameter(own) if u32::from(own) >= most && !self.module.is_linked => {
                let message = format!(
                    "parameter {own} lies past the host's {most} locations: compile the whole draw"
                );
                self.fail(Cause::Limit, message);
                own
            }
            _ if let Some(own) = content.parameter()
                && u32::from(own) < most
                && inputs.iter().all(|it| it.location != own.into()) =>
            {
                own
            }
            Content::Parameter(own) if !self.module.is_linked => {
                let message = format!(
                    "parameter {own} is interpolated in two ways, and only the first is used"
                );
                self.approximate(Cause::MissingFeature, message);
                own
            }
            _ => self.spare_location(),
        };
        Varying::new(location.into(), content, Some(mode))
            .note_in(&mut self.reflection.inputs, 1 << component);
        location
    }

    fn read_location(&mut self, content: Content, component: u8, mode: Interpolation) -> Id {
        use Decoration::{Centroid, Flat, NoPerspective, Sample};
        let name = Name::Location(StorageClass::Input, self.place(content, mode, component));
        self.component(name, Type::F32, component, |writer| {
            let ty = writer.ty(Type::F32x4);
            let (variable, _) = writer.variable(name, ty);
            let decorations: &[Decoration] = match mode {
                Interpolation::Flat => &[Flat],
                Interpolation::PerspectiveSample => &[Sample],
                Interpolation::PerspectiveCentroid => &[Centroid],
                Interpolation::LinearSample => &[NoPerspective, Sample],
                Interpolation::LinearCenter => &[NoPerspective],
                Interpolation::LinearCentroid => &[NoPerspective, Centroid],
                _ => &[],
            };
            decorations
                .iter()
                .for_each(|&decoration| writer.spv.decorate(variable, decoration, &[]));
            if decorations.contains(&Sample) {
                writer.use_sample_rate();
            }
            writer.spv.value(Spv::Load, ty, &[variable])
        })
    }

    pub(super) fn read_varying(&mut self, parameter: u8, component: u8, mode: Interpolation) -> Id {
        self.read_location(Content::Parameter(parameter), component, mode)
    }

    fn use_barycentrics(&mut self) {
        self.spv.extension("SPV_KHR_fragment_shader_barycentric");
        self.use_feature(Features::BARYCENTRICS, Capability::FragmentBarycentricKHR);
    }

    pub(super) fn read_corner(&mut self, parameter: u8, component: u8, corner: u8) -> Id {
        if !self.host.features.intersects(Features::CORNERS) {
            let (content, part) =
                match self.e.interface.corners[usize::from(parameter)].is_by_component() {
                    true => (Content::Corners(parameter, component), corner),
                    false => (Content::Corner(parameter, corner), component),
                };
            return self.read_location(content, part, Interpolation::Flat);
        }
        if !self.host.has(Features::BARYCENTRICS) {
            return self.read_explicit_corner(parameter, component, corner);
        }
        self.use_barycentrics();
        let content = Content::Parameter(parameter);
        let location = self.place(content, Interpolation::PerVertex, component);
        let [float, vector] = [Type::F32, Type::F32x4].map(|ty| self.ty(ty));
        let array = self.array_ty(vector, 3);
        let (variable, is_new) =
            self.variable(Name::Location(StorageClass::Input, location), array);
        if is_new {
            self.spv.decorate(variable, Decoration::PerVertexKHR, &[]);
        }
        let [corner, component] = [corner, component].map(|index| self.uint(index.into()));
        let pointer = self.chain(StorageClass::Input, float, &[variable, corner, component]);
        self.value(Spv::Load, Type::F32, &[pointer])
    }

    /// Each of the two built-ins may be declared only once, so it is interpolated anew for a mode.
    pub(super) fn read_weight(&mut self, mode: Interpolation, axis: u8) -> Id {
        use Interpolation::*;
        if !self.host.features.intersects(Features::CORNERS) {
            return self.read_location(Content::Weights, axis, mode);
        }
        if !self.host.has(Features::BARYCENTRICS) {
            return self.read_explicit_weight(mode, axis);
        }
        self.use_barycentrics();
        let built_in = match mode {
            LinearSample | LinearCenter | LinearCentroid => BuiltIn::BaryCoordNoPerspKHR,
            _ => BuiltIn::BaryCoordKHR,
        };
        let ty = self.ty(Type::F32x3);
        let (variable, _) = self.variable(Name::BuiltIn(StorageClass::Input, built_in), ty);
        if !matches!(mode, PerspectiveCenter | LinearCenter) {
            self.use_feature(
                Features::SAMPLE_RATE_SHADING,
                Capability::InterpolationFunction,
            );
        }
        let weights = match mode {
            PerspectiveCentroid | LinearCentroid => {
                self.glsl(Glsl::InterpolateAtCentroid, Type::F32x3, &[variable])
            }
            PerspectiveSample | LinearSample => {
                let sample = self.load_input(Input::SampleIndex, Type::U32);
                self.glsl(Glsl::InterpolateAtSample, Type::F32x3, &[variable, sample])
            }
            _ => self.value(Spv::Load, Type::F32x3, &[variable]),
        };
        self.extract(Type::F32, weights, u32::from(axis) + 1)
    }
}
