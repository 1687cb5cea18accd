//! What a mesh shader has that a compute shader lacks: arrays of outputs, and their counts.

use mersey_interface::Features;
use mersey_ir::{Inst, Mesh, Output};
use mersey_spv::Id;
use mersey_spv::spirv::{BuiltIn, Capability, ExecutionMode as Mode, ExecutionModel, Op as Spv};

use crate::Writer;

impl Writer<'_> {
    pub(super) fn corners_built_in(&self) -> BuiltIn {
        match self.module.mesh.map(|it| it.corners) {
            Some(1) => BuiltIn::PrimitivePointIndicesEXT,
            Some(2) => BuiltIn::PrimitiveLineIndicesEXT,
            _ => BuiltIn::PrimitiveTriangleIndicesEXT,
        }
    }

    /// The type of an output that has a `ty` for each vertex or primitive, and that type with the index of
    /// the export's own.
    pub(super) fn arrayed(
        &mut self,
        mesh: Mesh,
        output: Output,
        inst: &Inst,
        ty: Id,
    ) -> (Id, Option<(Id, Id)>) {
        let length = match output {
            Output::Corners => mesh.primitives,
            _ => mesh.vertices,
        };
        (self.array_ty(ty, length), Some((ty, self.id(inst.args[2]))))
    }

    /// Asks for all the room, before anything is written.
    pub(crate) fn allocate_mesh(&mut self, mesh: Mesh) {
        let counts = [mesh.vertices, mesh.primitives].map(|it| self.uint(it));
        self.spv.statement(Spv::SetMeshOutputsEXT, &counts);
    }

    pub(crate) fn write_mesh_modes(&mut self, main: Id, mesh: Mesh) -> ExecutionModel {
        self.spv.extension("SPV_EXT_mesh_shader");
        self.use_feature(Features::MESH, Capability::MeshShadingEXT);
        let kinds = [
            Mode::OutputPoints,
            Mode::OutputLinesEXT,
            Mode::OutputTrianglesEXT,
        ];
        self.spv
            .execution_mode(main, kinds[mesh.corners as usize - 1], &[]);
        self.spv
            .execution_mode(main, Mode::OutputVertices, &[mesh.vertices]);
        self.spv
            .execution_mode(main, Mode::OutputPrimitivesEXT, &[mesh.primitives]);
        ExecutionModel::MeshEXT
    }
}
