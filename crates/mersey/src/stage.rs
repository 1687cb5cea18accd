//! The guest's hardware stages, and which of them some work runs.

use std::fmt;

use mersey_gcn::{self as gcn, EsRole, Guest, Register, StagesEn};

use mersey_resolve::program_address;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::Registers;

/// A hardware stage of the guest. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// A geometry shader, with the copy shader that the VS stage runs for it. On a PS5 it is the primitive
    /// shader, which holds the vertex or domain shader too.
    Gs,
    /// A vertex shader that feeds a hull shader.
    Ls,
    /// A hull shader. On a PS5 it holds the vertex shader too.
    Hs,
}

impl Stage {
    pub(crate) fn of(stage: gcn::Stage) -> Self {
        use Stage::*;
        [Vs, Ps, Cs, Es, Gs, Ls, Hs][stage as usize]
    }

    #[inline]
    pub(crate) fn hardware(self) -> gcn::Stage {
        gcn::Stage::ALL[self as usize]
    }

    #[inline]
    pub(crate) fn has_program(self, guest: &Guest, registers: &(impl Registers + ?Sized)) -> bool {
        program_address(guest, self.hardware(), registers) != 0
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hardware().fmt(f)
    }
}

/// What the guest starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Work {
    /// The stages of a draw, linked: an output that the next stage does not read is dropped, one
    /// that it misses is zero, and stages that the host needs besides are generated.
    Draw,
    /// The compute stage.
    Dispatch,
    /// One stage, to run beside shaders from elsewhere. It keeps every output, at its documented
    /// location.
    Alone(Stage),
}

/// In pipeline order.
pub(crate) type Stages = SmallVec<[Stage; 6]>;

impl Work {
    /// The stages that it needs, of which all but the last are only context if it is
    /// [`Work::Alone`].
    #[inline]
    pub(crate) fn stages(self, guest: &Guest, registers: &(impl Registers + ?Sized)) -> Stages {
        match self {
            Self::Draw => draw_stages(guest, registers),
            Self::Dispatch => smallvec![Stage::Cs],
            Self::Alone(stage) => {
                // Tessellation's earlier stages lay out the control points that a later one reads.
                let draw = draw_stages(guest, registers);
                match draw.iter().position(|&it| it == stage) {
                    Some(at @ 1..) if matches!(draw[at - 1], Stage::Ls | Stage::Hs) => {
                        draw[..=at].into()
                    }
                    _ => smallvec![stage],
                }
            }
        }
    }

    /// How a job names it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Draw => "draw",
            Self::Dispatch => "dispatch",
            Self::Alone(stage) => stage.hardware().name(),
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let alone = gcn::Stage::ALL.map(|stage| Self::Alone(Stage::of(stage)));
        alone
            .into_iter()
            .chain([Self::Draw, Self::Dispatch])
            .find(|work| work.name().eq_ignore_ascii_case(name))
    }
}

#[inline]
fn draw_stages(guest: &Guest, registers: &(impl Registers + ?Sized)) -> Stages {
    let enabled = StagesEn(registers.get(Register::VGT_SHADER_STAGES_EN.0));
    let (mut stages, mut count) = ([Stage::Vs; 6], 0);
    let are_apart = !guest.is_merged(gcn::Stage::Gs);
    let ends_in_gs = enabled.gs() || !are_apart && enabled.ngg();
    for (stage, runs) in [
        (Stage::Ls, enabled.ls() && are_apart),
        (Stage::Hs, enabled.hs()),
        (Stage::Es, enabled.es() != EsRole::Off && are_apart),
        (if ends_in_gs { Stage::Gs } else { Stage::Vs }, true),
        (Stage::Ps, Stage::Ps.has_program(guest, registers)),
    ] {
        stages[count] = stage;
        count += usize::from(runs);
    }
    Stages::from_buf_and_len(stages, count)
}
