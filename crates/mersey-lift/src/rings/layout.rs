//! What the hardware and the registers fix of the layout of rings.

use mersey_gcn::{GsMode, LsHsConfig, Register, Ring, Role, Stage, fields};
use mersey_ir::Port;
use mersey_resolve::State;

use crate::cfg::Program;

/// The most control points in a patch, and dwords in a streamed vertex, that every host takes.
const MAX_POINTS: u32 = 32;
const MAX_STREAMED_DWORDS: u32 = 128;
/// Off chip, each dword of an emitted vertex lies in a row with those of other lanes.
pub(crate) const GSVS_ROW: u32 = 16;

/// The control points that enter a hull shader, and its threads.
pub(crate) fn patch_size(state: &mut State<'_>) -> [u32; 2] {
    let fields = LsHsConfig::FIELDS;
    let config = LsHsConfig(state.bits(fields.input_points.and(fields.output_points)));
    [config.input_points(), config.output_points()].map(|count| count.clamp(1, MAX_POINTS))
}

pub(crate) fn geometry_is_on_chip(state: &mut State<'_>) -> bool {
    state.field(GsMode::FIELDS.on_chip) != 0
}

/// The dwords of a vertex that ES writes.
pub(crate) fn vertex_dwords(state: &mut State<'_>) -> u32 {
    state.field(fields::ESGS_RING_ITEMSIZE)
}

/// The dwords between the vertices that a geometry shader is given.
pub(crate) fn vertex_stride(state: &mut State<'_>) -> u32 {
    if geometry_is_on_chip(state) {
        vertex_dwords(state).clamp(1, Port::COUNT.into())
    } else {
        1
    }
}

/// The bytes of an address that make one dword of a ring, in a program's access to a buffer. The
/// dwords of a lane lie apart in the rings of a geometry shader, with other lanes' between them.
pub(crate) fn dword_bytes(program: &Program, is_store: bool) -> u32 {
    match (program.stage, program.role, is_store) {
        (Stage::Es, _, true) => 4 * program.guest.lanes,
        (_, Role::Geometry, true) | (_, Role::Copy, false) => 4 * GSVS_ROW,
        _ => 4,
    }
}

/// The ring that a program's LDS is.
pub(super) fn ring_in_lds(program: &Program, is_store: bool) -> Ring {
    match (program.stage, program.role, is_store) {
        (Stage::Es, _, true) | (_, Role::Geometry, false) => Ring::EsGs,
        (_, Role::Geometry | Role::Copy, _) => Ring::GsVs,
        _ => Ring::Lds,
    }
}

/// The dwords of a vertex in a stream-out buffer.
pub(crate) fn stream_dwords(state: &mut State<'_>, buffer: u8) -> u32 {
    let stride = Register::VGT_STRMOUT_VTX_STRIDE_0.plus(4 * u16::from(buffer));
    state
        .field(stride.field(fields::STRMOUT_VTX_STRIDE))
        .min(MAX_STREAMED_DWORDS)
}

/// Whether a program's LDS is a ring.
pub(crate) fn lds_is_ring(program: &Program, state: &mut State<'_>) -> bool {
    match (program.stage, program.role) {
        (Stage::Ls, _) | (_, Role::Hull | Role::Domain) => true,
        (Stage::Es, _) | (_, Role::Geometry | Role::Copy) => geometry_is_on_chip(state),
        _ => false,
    }
}
