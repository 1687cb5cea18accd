//! What a hardware stage runs, and the SGPRs that it starts with.

use mersey_gcn::{EsRole, Rsrc2, Sgpr, Stage, StagesEn, VsRole};
use mersey_interface::HostStage;
use smallvec::SmallVec;

use super::user_sgprs;
use crate::link::Ring;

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

/// An SGPR that follows the user data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum System {
    GroupId(u8),
    GroupInformation,
    /// Where the wave's part of a ring starts.
    Offset(Ring),
    /// How many of the wave's vertices are streamed out.
    StreamState,
    /// Something that is 0 in the first wave, or that only the hardware reads.
    Zero,
}

/// The bits of `RSRC2` that say which SGPRs a stage starts with.
pub fn sgpr_bits(stage: Stage) -> u32 {
    match stage {
        Stage::Cs => 0x7bf,
        Stage::Ps | Stage::Es => 0xbf,
        Stage::Hs => 0x1bf,
        Stage::Gs | Stage::Ls => 0x3f,
        Stage::Vs => 0x100_1fbf,
    }
}

/// The SGPRs between the user data and the offset in scratch memory.
pub(crate) fn system_sgprs(stage: Stage, rsrc2: Rsrc2) -> SmallVec<[System; 8]> {
    use System::*;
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

/// The SGPR that starts with the wave's offset in scratch memory. The host keeps scratch private to
/// each invocation, so the offset is always 0.
pub fn scratch_offset_sgpr(stage: Stage, rsrc2: Rsrc2) -> Option<Sgpr> {
    (rsrc2.scratch_en()).then(|| Sgpr(user_sgprs(rsrc2) + system_sgprs(stage, rsrc2).len() as u8))
}
