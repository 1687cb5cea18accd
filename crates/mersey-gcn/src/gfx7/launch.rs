//! What a hardware stage runs, and the registers that it starts with.

use mersey_interface::HostStage;
use smallvec::SmallVec;

use crate::instruction::Vgpr;
use crate::register::geometry::{EsRole, VsRole};
use crate::register::{Rsrc2, StagesEn};
use crate::stage::Stage;

/// The kind of shader that a program is. One hardware stage may run several kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the shader of its name")]
pub enum Role {
    Compute,
    Pixel,
    Vertex,
    Hull,
    Domain,
    Geometry,
    Copy,
}

impl Role {
    /// What `stage` runs.
    pub fn of(stage: Stage, enabled: StagesEn) -> Self {
        match (stage, enabled.vs()) {
            (Stage::Cs, _) => Self::Compute,
            (Stage::Ps, _) => Self::Pixel,
            (Stage::Hs, _) => Self::Hull,
            (Stage::Gs, _) => Self::Geometry,
            (Stage::Es, _) if enabled.es() == EsRole::Domain => Self::Domain,
            (Stage::Vs, VsRole::Domain) => Self::Domain,
            (Stage::Vs, VsRole::Copy) => Self::Copy,
            _ => Self::Vertex,
        }
    }

    /// The stage of the host that runs it.
    pub fn host_stage(self) -> HostStage {
        match self {
            Self::Compute => HostStage::Compute,
            Self::Pixel => HostStage::Fragment,
            Self::Vertex => HostStage::Vertex,
            Self::Hull => HostStage::TessellationControl,
            Self::Domain => HostStage::TessellationEvaluation,
            Self::Geometry | Self::Copy => HostStage::Geometry,
        }
    }
}

/// Memory through which stages talk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the others are what their names say")]
pub enum Ring {
    /// The buffer that holds a hull shader's outputs.
    OffChip,
    /// The LDS that the three stages of tessellation share.
    Lds,
    Factors,
    /// The two rings of a geometry shader, on chip or off.
    EsGs,
    GsVs,
    Stream(u8),
}

/// An SGPR that follows the user data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the others are what their names say")]
pub enum SystemSgpr {
    GroupId(u8),
    GroupInformation,
    /// Where the wave's part of a ring starts.
    Offset(Ring),
    /// How many of the wave's vertices are streamed out.
    StreamState,
    /// Something that is 0 in the first wave, or that only the hardware reads.
    Zero,
}

#[inline]
pub(crate) fn sgpr_bits(stage: Stage) -> u32 {
    match stage {
        Stage::Cs => 0x7bf,
        Stage::Ps | Stage::Es => 0xbf,
        Stage::Hs => 0x1bf,
        Stage::Gs | Stage::Ls => 0x3f,
        Stage::Vs => 0x100_1fbf,
    }
}

pub(crate) fn system_sgprs(stage: Stage, rsrc2: Rsrc2) -> SmallVec<[SystemSgpr; 8]> {
    use SystemSgpr::*;
    let mut sgprs = SmallVec::new();
    let mut add = |exists: bool, sgpr| {
        if exists {
            sgprs.push(sgpr);
        }
    };
    match stage {
        Stage::Cs => {
            (0..3).for_each(|axis| add(rsrc2.tgid_en() >> axis & 1 != 0, GroupId(axis)));
            add(rsrc2.tg_size_en(stage), GroupInformation);
        }
        Stage::Ps => {
            add(true, Zero);
            add(rsrc2.wave_cnt_en(), Zero);
        }
        Stage::Vs => {
            add(
                rsrc2.so_en() || rsrc2.oc_lds_en(),
                if rsrc2.so_en() { StreamState } else { Zero },
            );
            add(rsrc2.so_en(), Zero);
            (0..4).for_each(|buffer| {
                add(
                    rsrc2.so_base_en() >> buffer & 1 != 0,
                    Offset(Ring::Stream(buffer)),
                )
            });
            add(rsrc2.oc_lds_en(), Offset(Ring::OffChip));
            add(rsrc2.dispatch_draw_en(), Zero);
        }
        Stage::Es => {
            add(rsrc2.oc_lds_en(), Offset(Ring::OffChip));
            add(rsrc2.oc_lds_en(), Zero);
            add(true, Offset(Ring::EsGs));
        }
        Stage::Gs => {
            add(true, Offset(Ring::GsVs));
            add(true, Zero);
        }
        Stage::Hs => {
            add(rsrc2.oc_lds_en(), Offset(Ring::OffChip));
            add(rsrc2.tg_size_en(stage), Zero);
            add(true, Offset(Ring::Factors));
        }
        Stage::Ls => {}
    }
    sgprs
}

/// A VGPR that a wave starts with. A pixel shader's are in [`PsInputs`](crate::PsInputs).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the others are what their names say")]
pub enum SystemVgpr {
    ThreadId(u8),
    VertexIndex,
    InstanceIndex,
    /// The instance's index over one of the two step rates.
    Step(u8),
    Primitive,
    /// A hull shader's control point, or a geometry shader's instance.
    Invocation,
    TessCoord(u8),
    /// Where one of the thread's vertices lies in its ring.
    RingVertex(u8),
}

pub(crate) fn system_vgpr(stage: Stage, role: Role, vgpr: SystemVgpr) -> Vgpr {
    use SystemVgpr::*;
    Vgpr(match (vgpr, role) {
        (ThreadId(axis) | TessCoord(axis), _) => axis,
        (VertexIndex, _) | (Primitive, Role::Hull) | (RingVertex(_), Role::Copy) => 0,
        (Invocation, Role::Hull) | (RingVertex(_), Role::Vertex) => 1,
        (InstanceIndex, _) | (Primitive, Role::Domain) => 3,
        (Step(rate), _) => 1 + u8::from(stage == Stage::Ls) + rate,
        (Primitive, _) => 2,
        (RingVertex(vertex), _) => vertex + u8::from(vertex >= 2),
        (Invocation, _) => 7,
    })
}
