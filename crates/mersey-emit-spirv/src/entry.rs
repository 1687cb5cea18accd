//! The entry point, and the execution modes of each stage.

use mersey_interface::{Cause, Denormals, Features, HostStage, SpirvVersion};
use mersey_ir::{Block, DepthBound, Domain, Primitive, Spacing, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{Capability, ExecutionMode as Mode, ExecutionModel};

use crate::Writer;
use crate::floats::Strictness;

impl Writer<'_> {
    pub(crate) fn write_entry_point(&mut self, main: Id) {
        let module = self.module;
        let model = match module.stage {
            HostStage::Compute => {
                self.spv
                    .execution_mode(main, Mode::LocalSize, &module.group_size);
                module.mesh.map_or(ExecutionModel::GLCompute, |it| {
                    self.write_mesh_modes(main, it)
                })
            }
            HostStage::Fragment => self.write_fragment_modes(main),
            HostStage::TessellationControl => {
                self.use_feature(Features::TESSELLATION, Capability::Tessellation);
                self.spv
                    .execution_mode(main, Mode::OutputVertices, &module.group_size[..1]);
                ExecutionModel::TessellationControl
            }
            HostStage::TessellationEvaluation => self.write_tessellation_modes(main),
            HostStage::Geometry => self.write_geometry_modes(main),
            _ => ExecutionModel::Vertex,
        };
        if !self.reflection.streams.is_empty() {
            self.spv.execution_mode(main, Mode::Xfb, &[]);
        }
        self.write_float_modes(main);
        self.ask_for_reconvergence(main);
        // Before 1.4 the interface is only the inputs and the outputs.
        if self.options.spirv_version < SpirvVersion::V1_4 {
            self.e.globals.clear();
        }
        self.e
            .globals
            .extend_from_slice(self.e.interface.variables());
        self.spv.entry_point(model, main, "main", &self.e.globals);
        self.name(main, || "main".into());
    }

    /// Vulkan alone lets a subgroup stay apart behind a branch, unless its whole workgroup came there.
    fn ask_for_reconvergence(&mut self, main: Id) {
        use Features as F;
        let used = self.reflection.features;
        if !used.intersects(F::COMPUTE_SUBGROUPS | F::FRAGMENT_SUBGROUPS)
            || self.label == self.e.labels[Block::ENTRY].0
        {
            return;
        }
        let ways = [
            (
                F::MAXIMAL_RECONVERGENCE,
                "SPV_KHR_maximal_reconvergence",
                Mode::MaximallyReconvergesKHR,
            ),
            (
                F::UNIFORM_CONTROL_FLOW,
                "SPV_KHR_subgroup_uniform_control_flow",
                Mode::SubgroupUniformControlFlowKHR,
            ),
        ];
        if let Some((feature, extension, mode)) = ways.into_iter().find(|it| self.host.has(it.0)) {
            self.require(feature);
            self.spv.extension(extension);
            self.spv.execution_mode(main, mode, &[]);
        } else if used.contains(F::COMPUTE_SUBGROUPS) && !self.host.has(F::RECONVERGES) {
            let message =
                "the host does not promise that a subgroup comes together again behind a branch";
            self.approximate(Cause::MissingFeature, message.into());
        }
    }

    fn write_float_modes(&mut self, main: Id) {
        use Features as F;
        let widths = [
            (
                Type::F32,
                32,
                [F::PRESERVE_FLOAT32, F::DENORM_FLUSH32, F::DENORM_PRESERVE32],
            ),
            (
                Type::F64,
                64,
                [F::PRESERVE_FLOAT64, F::DENORM_FLUSH64, F::DENORM_PRESERVE64]
                    .map(|it| it | F::FLOAT64),
            ),
        ];
        let modes = [
            (
                Capability::SignedZeroInfNanPreserve,
                Mode::SignedZeroInfNanPreserve,
            ),
            (Capability::DenormFlushToZero, Mode::DenormFlushToZero),
            (Capability::DenormPreserve, Mode::DenormPreserve),
        ];
        for ((ty, width, features), denormals) in widths.into_iter().zip(self.module.denormals) {
            if self.strictness == Strictness::ByDefault
                && self.types.is_declared(ty)
                && self.host.has(features[0])
            {
                self.spv.extension("SPV_KHR_float_controls2");
                self.use_feature(F::FLOAT_CONTROLS2 | features[0], Capability::FloatControls2);
                let no_fast_math = [self.ty(ty), self.uint(0)];
                self.spv
                    .execution_mode_id(main, Mode::FPFastMathDefault, &no_fast_math);
            }
            let wanted = [
                self.strictness == Strictness::Decorated,
                denormals == Denormals::Flushed,
                denormals == Denormals::Kept,
            ];
            for ((feature, (capability, mode)), is_wanted) in
                features.into_iter().zip(modes).zip(wanted)
            {
                if is_wanted && self.types.is_declared(ty) && self.host.has(feature) {
                    self.spv.extension("SPV_KHR_float_controls");
                    self.use_feature(feature, capability);
                    self.spv.execution_mode(main, mode, &[width]);
                }
            }
        }
    }

    fn write_fragment_modes(&mut self, main: Id) -> ExecutionModel {
        let (module, writes_depth) = (self.module, self.reflection.writes_depth);
        let modes = [
            (true, Mode::OriginUpperLeft),
            (module.early_tests, Mode::EarlyFragmentTests),
            (writes_depth, Mode::DepthReplacing),
            (
                writes_depth && module.depth_bound == DepthBound::Less,
                Mode::DepthLess,
            ),
            (
                writes_depth && module.depth_bound == DepthBound::Greater,
                Mode::DepthGreater,
            ),
            (self.reflection.writes_stencil, Mode::StencilRefReplacingEXT),
        ];
        for (_, mode) in modes.into_iter().filter(|&(applies, _)| applies) {
            self.spv.execution_mode(main, mode, &[]);
        }
        ExecutionModel::Fragment
    }

    fn write_tessellation_modes(&mut self, main: Id) -> ExecutionModel {
        let tessellation = self.module.tessellation;
        self.use_feature(Features::TESSELLATION, Capability::Tessellation);
        if tessellation.makes_points || tessellation.domain == Domain::Lines {
            self.require(Features::TESSELLATED_LINES);
        }
        let modes = [
            match tessellation.domain {
                Domain::Lines => Mode::Isolines,
                Domain::Triangles => Mode::Triangles,
                Domain::Quads => Mode::Quads,
            },
            match tessellation.spacing {
                Spacing::Equal => Mode::SpacingEqual,
                Spacing::FractionalOdd => Mode::SpacingFractionalOdd,
                Spacing::FractionalEven => Mode::SpacingFractionalEven,
            },
            if tessellation.is_clockwise {
                Mode::VertexOrderCw
            } else {
                Mode::VertexOrderCcw
            },
        ];
        for mode in modes
            .into_iter()
            .chain(tessellation.makes_points.then_some(Mode::PointMode))
        {
            self.spv.execution_mode(main, mode, &[]);
        }
        ExecutionModel::TessellationEvaluation
    }

    fn write_geometry_modes(&mut self, main: Id) -> ExecutionModel {
        let geometry = self.module.geometry;
        self.use_feature(Features::GEOMETRY, Capability::Geometry);
        if geometry.last_stream > 0 {
            self.use_feature(Features::GEOMETRY_STREAMS, Capability::GeometryStreams);
        }
        let input = match geometry.input {
            Primitive::Points => Mode::InputPoints,
            Primitive::Lines => Mode::InputLines,
            Primitive::Triangles => Mode::Triangles,
            Primitive::LinesWithAdjacency => Mode::InputLinesAdjacency,
            Primitive::TrianglesWithAdjacency => Mode::InputTrianglesAdjacency,
        };
        let output = match geometry.output {
            Primitive::Points => Mode::OutputPoints,
            Primitive::Lines => Mode::OutputLineStrip,
            _ => Mode::OutputTriangleStrip,
        };
        let spv = &mut self.spv;
        spv.execution_mode(main, input, &[]);
        spv.execution_mode(main, output, &[]);
        spv.execution_mode(
            main,
            Mode::OutputVertices,
            &[geometry.vertices * (u32::from(geometry.last_stream) + 1)],
        );
        spv.execution_mode(main, Mode::Invocations, &[geometry.invocations]);
        ExecutionModel::Geometry
    }
}
