//! What a module must be, or declare, to use an instruction or an enumerant.

use std::fmt;

use crate::spirv::Capability;

/// A version of SPIR-V.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Version {
    /// For Vulkan 1.0.
    #[default]
    V1_0,
    /// For Vulkan 1.1.
    V1_1,
    /// For Vulkan 1.1.
    V1_2,
    /// For Vulkan 1.1.
    V1_3,
    /// For Vulkan 1.2.
    V1_4,
    /// For Vulkan 1.2.
    V1_5,
    /// For Vulkan 1.3.
    V1_6,
}

impl Version {
    /// The version with these numbers, if there is one.
    pub fn new(major: u8, minor: u8) -> Option<Self> {
        use Version::*;
        let minors = [V1_0, V1_1, V1_2, V1_3, V1_4, V1_5, V1_6];
        minors
            .get(usize::from(minor))
            .copied()
            .filter(|_| major == 1)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", *self as u8)
    }
}

/// The versions that have something without an extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Core {
    Always,
    Since(Version),
    Until(Version),
    Never,
}

impl Core {
    pub fn includes(self, version: Version) -> bool {
        match self {
            Self::Always => true,
            Self::Since(first) => version >= first,
            Self::Until(last) => version <= last,
            Self::Never => false,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Need {
    /// The name of what has the need.
    pub what: &'static str,
    pub core: Core,
    /// Any one of these. For a capability they are instead all those that it implies.
    pub capabilities: &'static [Capability],
    /// Any one of these, where it is not core.
    pub extensions: &'static [&'static str],
}

/// An `Option<&'static Need>`, from a name and the `needs(...)` of a table's row.
macro_rules! need {
    ($what:expr) => {
        None
    };
    ($what:expr, $core:ident $(($version:ident))?, [$($capability:ident),*], [$($extension:literal),*]) => {
        Some(&$crate::spirv::need::Need {
            what: $what,
            core: $crate::spirv::need::Core::$core $(($crate::Version::$version))?,
            capabilities: &[$($crate::spirv::Capability::$capability),*],
            extensions: &[$($extension),*],
        })
    };
}
pub(crate) use need;
