//! A primitive's corners and weights, through AMD's explicit vertex parameters. Those are the very
//! registers that the guest's shader reads.

use mersey_interface::{Content, Features, Interpolation};
use mersey_ir::Type;
use mersey_spv::Id;
use mersey_spv::spirv::{BuiltIn, Decoration, Op as Spv, StorageClass};

use super::Name;
use crate::Writer;

/// The name of the extension and of its set of instructions, and the one instruction of that.
const EXTENSION: &str = "SPV_AMD_shader_explicit_vertex_parameter";
const INTERPOLATE_AT_VERTEX: u32 = 1;

impl Writer<'_> {
    fn use_explicit_vertex(&mut self) {
        self.require(Features::EXPLICIT_VERTEX);
        self.spv.extension(EXTENSION);
    }

    pub(super) fn read_explicit_corner(&mut self, parameter: u8, component: u8, corner: u8) -> Id {
        self.use_explicit_vertex();
        let location = self.place(
            Content::Parameter(parameter),
            Interpolation::PerVertex,
            component,
        );
        let ty = self.ty(Type::F32x4);
        let (variable, is_new) = self.variable(Name::Location(StorageClass::Input, location), ty);
        if is_new {
            self.spv
                .decorate(variable, Decoration::ExplicitInterpAMD, &[]);
        }
        let (set, corner) = (self.spv.import(EXTENSION), self.uint(corner.into()));
        let values = self
            .spv
            .extended(set, INTERPOLATE_AT_VERTEX, ty, &[variable, corner]);
        self.extract(Type::F32, values, component.into())
    }

    pub(super) fn read_explicit_weight(&mut self, mode: Interpolation, axis: u8) -> Id {
        use Interpolation::*;
        self.use_explicit_vertex();
        let built_in = match mode {
            PerspectiveSample => BuiltIn::BaryCoordSmoothSampleAMD,
            PerspectiveCentroid => BuiltIn::BaryCoordSmoothCentroidAMD,
            LinearSample => BuiltIn::BaryCoordNoPerspSampleAMD,
            LinearCentroid => BuiltIn::BaryCoordNoPerspCentroidAMD,
            LinearCenter => BuiltIn::BaryCoordNoPerspAMD,
            _ => BuiltIn::BaryCoordSmoothAMD,
        };
        if matches!(mode, PerspectiveSample | LinearSample) {
            self.use_sample_rate();
        }
        let ty = self.ty(Type::F32x2);
        let (variable, _) = self.variable(Name::BuiltIn(StorageClass::Input, built_in), ty);
        let weights = self.value(Spv::Load, Type::F32x2, &[variable]);
        self.extract(Type::F32, weights, axis.into())
    }
}
