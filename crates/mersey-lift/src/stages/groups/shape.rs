//! The size of a group, and where it leaves its results.

use mersey_gcn::{ExportTarget, LsHsConfig, Register, Role, Rsrc2, VsOutCntl, fields};
use mersey_interface::{Features, Groups, Host, Topology};
use mersey_ir::GeneratedStages;
use mersey_resolve::State;

use super::assembly::{Assembly, restarts};
use crate::cfg::{Program, Route};
use crate::rings::{Links, Vertices};

/// The most threads in a group of the guest's.
const MAX_THREADS: u32 = 256;
/// What every host with mesh shaders has: invocations, bytes of LDS, and bytes of outputs.
pub const MESH_THREADS: u32 = 128;
const MESH_LDS_BYTES: u32 = 24 << 10;
const MESH_OUTPUT_BYTES: u32 = 16 << 10;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub assembly: Assembly,
    /// The assembly's primitives in a group.
    pub primitives: u32,
    /// The threads of the later stage for each of their parts: instances of a geometry shader, or the control
    /// points of a hull shader.
    pub copies: u32,
    /// The vertices that each of those may emit, in a geometry shader.
    pub emitted: Option<u32>,
    /// Small instances of the draw share a group.
    pub packs_instances: bool,
}

impl Shape {
    /// As large as the registers allow, for vertices that no two primitives share.
    pub fn of(program: &Program, state: &mut State<'_>) -> Self {
        let assembly = Assembly::of(program, state);
        let mut shape = Self {
            assembly,
            primitives: 1,
            copies: 1,
            emitted: None,
            packs_instances: false,
        };
        let mut most = MAX_THREADS;
        if program.role == Role::Hull {
            shape.copies = state.field(LsHsConfig::FIELDS.output_points).max(1);
            // The program's addresses are made for this many.
            shape.primitives = state.field(LsHsConfig::FIELDS.patches).max(1);
            return shape;
        } else if !program.is_primitive_shader() {
            let it = Vertices::of(state);
            (shape.primitives, shape.copies) = (it.primitives, it.copies);
            return shape;
        } else if program.role == Role::Geometry {
            let instances = state.bits(Register::VGT_GS_INSTANCE_CNT.bits(0, 8));
            shape.copies = ((instances >> 2) * (instances & 1)).max(1);
            shape.emitted = Some(state.field(fields::GS_MAX_VERT_OUT).max(1));
        }
        if program.is_tessellated {
            return shape;
        } else if program.route == Route::Mesh {
            let vertex_bytes = 16 * (program.vertex_exports().len() as u32 + 2);
            most = MESH_THREADS.min(MESH_OUTPUT_BYTES / vertex_bytes);
        }
        let [vertices, primitives, outputs] = [
            Register::VGT_GS_ONCHIP_CNTL.bits(0, 10),
            Register::VGT_GS_ONCHIP_CNTL.bits(11, 21),
            Register::GE_MAX_OUTPUT_PER_SUBGROUP.bits(0, 9),
        ]
        // A register that was never written sets no limit but that of a wave.
        .map(|it| {
            Some(state.field(it))
                .filter(|&it| it > 0)
                .unwrap_or(program.guest.lanes)
        });
        let limits = [
            vertices / assembly.corners,
            primitives / assembly.parts,
            outputs / shape.vertices(),
            most / shape.threads(),
        ];
        shape.primitives = limits.into_iter().fold(MAX_THREADS, u32::min).max(1);
        shape.packs_instances =
            !restarts(program, state) && state.bits(fields::BREAK_WAVE_AT_EOI) == 0;
        shape
    }

    /// The threads of the earlier stage.
    pub fn inputs(&self) -> u32 {
        self.primitives * self.assembly.corners
    }

    /// The vertices that a group may export.
    pub fn vertices(&self) -> u32 {
        self.emitted
            .map_or(self.inputs(), |_| self.exported_primitives())
    }

    /// The primitives that it may export.
    pub fn exported_primitives(&self) -> u32 {
        self.primitives * self.assembly.parts * self.copies * self.emitted.unwrap_or(1)
    }

    pub fn threads(&self) -> u32 {
        self.inputs().max(self.exported_primitives())
    }

    pub fn is_possible(&self) -> bool {
        self.threads() <= MAX_THREADS
    }

    /// What the caller is told, if each group leaves `dwords` and is drawn with `vertices`.
    pub fn groups(&self, dwords: u32, vertices: u32) -> Groups {
        let mut it = Groups::default();
        (it.first, it.step, it.primitives) =
            (self.assembly.first, self.assembly.step, self.primitives);
        (it.bytes, it.vertices) = (4 * dwords, vertices);
        it.packs_instances = self.packs_instances;
        it
    }
}

/// The corners of the primitives that are exported.
pub(super) fn exported_corners(program: &Program, shape: &Shape, state: &mut State<'_>) -> u32 {
    match program.role {
        Role::Geometry => (state.field(fields::GS_OUT_PRIM_TYPE) + 1).min(3),
        _ => shape.assembly.corners / shape.assembly.parts,
    }
}

/// The list whose primitives have so many corners.
pub(super) fn list(corners: u32) -> Topology {
    [Topology::Points, Topology::Lines, Topology::Triangles][corners as usize - 1]
}

/// What a group of a primitive shader leaves in memory: a dword for each primitive, and then for each
/// vertex four for each target.
#[derive(Clone, Copy)]
pub(super) struct Record {
    /// A bit for each.
    targets: u64,
    first_vertex: u32,
    pub dwords: u32,
}

fn bit(target: ExportTarget) -> u64 {
    match target {
        ExportTarget::Position(index) => 1 << index,
        ExportTarget::Parameter(number) => 1 << 8 << number,
        _ => 0,
    }
}

impl Record {
    pub fn of(program: &Program, shape: &Shape, links: Links<'_>) -> Self {
        let is_read = |it: &ExportTarget| !matches!(*it, ExportTarget::Parameter(number) if links.consumed_components(number) == 0);
        let exported = program.vertex_exports().into_iter().map(|it| it.0);
        let targets = exported.filter(is_read).fold(0, |all, it| all | bit(it));
        let first_vertex = shape.exported_primitives().next_multiple_of(4);
        let dwords = first_vertex + 4 * targets.count_ones() * shape.vertices();
        Self {
            targets,
            first_vertex,
            dwords,
        }
    }

    pub fn vertex_dwords(&self) -> u32 {
        4 * self.targets.count_ones()
    }

    /// Where the first vertex has a target, if anything reads that.
    pub fn offset(&self, target: ExportTarget) -> Option<u32> {
        let earlier = (self.targets & bit(target).wrapping_sub(1)).count_ones();
        (self.targets & bit(target) != 0).then_some(self.first_vertex + 4 * earlier)
    }
}

/// Whether a primitive shader can be a mesh shader, with these stages behind it.
pub fn fits_mesh(
    program: &Program,
    state: &mut State<'_>,
    host: &Host,
    behind: &GeneratedStages,
) -> bool {
    if !host.has(Features::MESH) || behind.exist() || program.route != Route::Mesh {
        return false;
    }
    let (shape, control) = (
        Shape::of(program, state),
        VsOutCntl(state.bits(VsOutCntl::ALL)),
    );
    // A mesh shader has a layer and a viewport for each primitive, and not for each vertex.
    !(control.layer() || control.viewport())
        && shape.threads() <= MESH_THREADS
        && 16 * (program.vertex_exports().len() as u32 + 2) * shape.vertices() <= MESH_OUTPUT_BYTES
        && 512 * state.field(Rsrc2::lds_field(program.stage)) <= MESH_LDS_BYTES
}
