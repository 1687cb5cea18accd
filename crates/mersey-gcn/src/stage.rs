//! The hardware's shader stages.

use std::fmt;

/// A hardware stage. Which API stage runs in it depends on the draw: see
/// [`StagesEn`](crate::StagesEn).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// The last stage before the rasteriser: a vertex, domain or copy shader.
    Vs,
    /// A pixel shader.
    Ps,
    /// A compute shader.
    Cs,
    /// A vertex or domain shader that feeds a geometry shader.
    Es,
    /// A geometry shader.
    Gs,
    /// A vertex shader that feeds a hull shader.
    Ls,
    /// A hull shader.
    Hs,
}

impl Stage {
    /// Every stage, in the order of its discriminant.
    pub const ALL: [Self; 7] = {
        use Stage::*;
        [Vs, Ps, Cs, Es, Gs, Ls, Hs]
    };

    /// How many user data registers a stage of GFX7 has.
    pub const USER_DATA_DWORDS: u8 = 16;

    /// The name in lower case, such as `vs`.
    pub const fn name(self) -> &'static str {
        ["vs", "ps", "cs", "es", "gs", "ls", "hs"][self as usize]
    }

    /// The stage with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        (Self::ALL.into_iter()).find(|stage| stage.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
