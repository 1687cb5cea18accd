//! The guest's hardware stages.

use std::fmt;

use mersey_gcn::{self as gcn, EsRole, Register, StagesEn};

use crate::Registers;

/// A hardware stage of the guest. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// The last stage before the rasteriser: a vertex or a domain shader.
    Vs,
    /// A pixel shader.
    Ps,
    /// A compute shader.
    Cs,
    /// A vertex or domain shader that feeds a geometry shader.
    Es,
    /// A geometry shader, with the copy shader that the VS stage runs for it.
    Gs,
    /// A vertex shader that feeds a hull shader.
    Ls,
    /// A hull shader.
    Hs,
}

impl Stage {
    pub(crate) fn of(stage: gcn::Stage) -> Self {
        use Stage::*;
        [Vs, Ps, Cs, Es, Gs, Ls, Hs][stage as usize]
    }

    pub(crate) fn hardware(self) -> gcn::Stage {
        gcn::Stage::ALL[self as usize]
    }

    pub(crate) fn has_program(self, registers: &dyn Registers) -> bool {
        let stage = self.hardware();
        registers.get(stage.pgm_lo().0) | registers.get(stage.pgm_hi().0) & 0xff != 0
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hardware().fmt(f)
    }
}

/// The stages that a draw with these registers runs, in pipeline order. A copy shader is a part of
/// [`Stage::Gs`].
pub fn draw_stages(registers: &dyn Registers) -> Vec<Stage> {
    let enabled = StagesEn(registers.get(Register::VGT_SHADER_STAGES_EN.0));
    let stages = [
        (Stage::Ls, enabled.ls()),
        (Stage::Hs, enabled.hs()),
        (Stage::Es, enabled.es() != EsRole::Off),
        (Stage::Gs, enabled.gs()),
        (Stage::Vs, !enabled.gs()),
        (Stage::Ps, Stage::Ps.has_program(registers)),
    ];
    stages
        .into_iter()
        .filter_map(|(stage, runs)| runs.then_some(stage))
        .collect()
}
