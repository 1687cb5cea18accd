//! The registers that a wave of GFX10 starts with. Compute and pixel shaders have those of GFX7.

use smallvec::SmallVec;

use crate::gfx7::{self, Role, SystemSgpr, SystemVgpr};
use crate::instruction::Vgpr;
use crate::register::Rsrc2;
use crate::stage::Stage;

/// The SGPRs that a merged stage has before its user data.
pub(crate) const MERGED_SGPRS: u8 = 8;

pub(crate) fn system_sgprs(stage: Stage, rsrc2: Rsrc2) -> SmallVec<[SystemSgpr; 8]> {
    match stage {
        Stage::Gs | Stage::Hs => SmallVec::new(),
        _ => gfx7::system_sgprs(stage, rsrc2),
    }
}

pub(crate) fn system_vgpr(stage: Stage, role: Role, vgpr: SystemVgpr) -> Vgpr {
    use SystemVgpr::*;
    Vgpr(match (stage, vgpr) {
        (Stage::Gs, VertexIndex) => 5,
        (Stage::Gs, Step(rate)) => 6 + rate,
        (Stage::Gs, InstanceIndex | Primitive) => 8,
        (Stage::Gs, TessCoord(axis)) => 5 + axis,
        (Stage::Gs, RingVertex(_)) => 7,
        (Stage::Hs, VertexIndex) => 2,
        (Stage::Hs, RingVertex(_)) => 3,
        (Stage::Hs, InstanceIndex) => 5,
        _ => return gfx7::system_vgpr(stage, role, vgpr),
    })
}
