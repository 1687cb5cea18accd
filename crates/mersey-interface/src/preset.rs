//! Hosts that stand for a family of devices, for compiling where the device is not at hand.

use crate::{Denormals, Features, Host};

/// A family of devices. Its host has only what all of the family's recent members have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preset {
    /// NVIDIA, from Turing on.
    Nvidia,
    /// AMD, from GCN on, with subgroups of 64.
    Amd,
    /// Intel, from Xe on, with subgroups of 32.
    Intel,
    /// Apple silicon under MoltenVK.
    Apple,
    /// Qualcomm Adreno, from the 600 series on, with subgroups of 64.
    Adreno,
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] = &[
        Self::Nvidia,
        Self::Amd,
        Self::Intel,
        Self::Apple,
        Self::Adreno,
    ];

    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        ["nvidia", "amd", "intel", "apple", "adreno"][self as usize]
    }

    fn lacks(self) -> Features {
        use Features as F;
        let doubles = F::FLOAT64 | F::PRESERVE_FLOAT64;
        let wide_atomics = F::BUFFER_INT64_ATOMICS | F::SHARED_INT64_ATOMICS;
        let modes32 = F::DENORM_FLUSH32 | F::DENORM_PRESERVE32;
        let modes64 = F::DENORM_FLUSH64 | F::DENORM_PRESERVE64;
        let own = match self {
            Self::Nvidia => F::STENCIL_EXPORT | modes32,
            Self::Amd => F::BARYCENTRICS,
            Self::Intel => {
                doubles | F::SHARED_INT64_ATOMICS | F::BARYCENTRICS | F::STORAGE_MULTISAMPLE
            }
            Self::Apple => {
                let stages = F::GEOMETRY
                    | F::TESSELLATED_LINES
                    | F::TRANSFORM_FEEDBACK
                    | F::GEOMETRY_STREAMS;
                let memory = wide_atomics | F::ROBUST_BUFFER_ACCESS2 | F::STORAGE_MULTISAMPLE;
                doubles
                    | stages
                    | memory
                    | modes32
                    | F::CULL_DISTANCE
                    | F::BARYCENTRICS
                    | F::CUSTOM_BORDER
            }
            Self::Adreno => {
                let images = F::MIN_LOD | F::STORAGE_MULTISAMPLE | F::CUSTOM_BORDER;
                let outputs = F::STENCIL_EXPORT | F::LATE_POINT_SIZE | F::VERTEX_LAYER;
                let floats = F::FUSED_FMA | F::DENORM_PRESERVE32;
                doubles | wide_atomics | images | outputs | floats | F::BARYCENTRICS
            }
        };
        match self {
            Self::Amd => own | modes64,
            _ => own | modes64 | F::EXACT_EQUAL_CORNERS,
        }
    }
}

impl From<Preset> for Host {
    fn from(preset: Preset) -> Self {
        let (subgroup_size, buffer_alignment, shared_kib) = match preset {
            Preset::Nvidia => (32, 16, 48),
            Preset::Amd => (64, 4, 32),
            Preset::Intel => (32, 64, 32),
            Preset::Apple => (32, 16, 32),
            Preset::Adreno => (64, 64, 32),
        };
        Self {
            features: Features::all() - preset.lacks(),
            subgroup_size,
            buffer_alignment,
            max_shared_bytes: shared_kib << 10,
            denormals32: match preset {
                Preset::Nvidia => Denormals::Flushed,
                _ => Denormals::Unknown,
            },
            ..Self::default()
        }
    }
}
