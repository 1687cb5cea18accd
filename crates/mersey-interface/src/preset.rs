//! Hosts that stand for a family of devices, for compiling where the device is not at hand.

use crate::{Denormals, Features, Host};

/// A family of devices. Its host has only what all of the family have, by the source of their driver.
/// None has an extension of 2024 or later, which older releases of that driver lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preset {
    /// NVIDIA, from Turing on, after NVK in Mesa 25.0.
    Nvidia,
    /// AMD, from GCN on, with subgroups of 64, after RADV in Mesa 25.0.
    Amd,
    /// Intel, from Xe on, with subgroups of 32, after Anv in Mesa 25.0.
    Intel,
    /// Apple silicon, after MoltenVK 1.4.
    Apple,
    /// Qualcomm Adreno, from the 600 series on, with subgroups of 128, after Turnip in Mesa 25.0.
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

    /// What it lacks of the default host's features. `docs/hosts.md` names the file that says so.
    fn lacks(self) -> Features {
        use Features as F;
        let doubles = F::FLOAT64 | F::PRESERVE_FLOAT64;
        let wide_atomics = F::BUFFER_INT64_ATOMICS | F::SHARED_INT64_ATOMICS;
        let modes32 = F::DENORM_FLUSH32 | F::DENORM_PRESERVE32;
        let modes64 = F::DENORM_FLUSH64 | F::DENORM_PRESERVE64;
        let own = match self {
            Self::Nvidia => F::STENCIL_EXPORT | F::CUSTOM_BORDER | F::RECONVERGES | modes32,
            // Before GFX8 it has no modes for doubles, and before GFX10.3 it splits `Fma`.
            Self::Amd => F::BARYCENTRICS | F::FUSED_FMA | F::PRESERVE_FLOAT64,
            Self::Intel => {
                let images =
                    F::STORAGE_MULTISAMPLE | F::STORAGE_READ_WITHOUT_FORMAT | F::CUSTOM_BORDER;
                doubles | images | F::SHARED_INT64_ATOMICS | F::BARYCENTRICS
            }
            // It reports barycentrics, but its translator cannot read a corner's value.
            Self::Apple => {
                let stages = F::GEOMETRY
                    | F::TESSELLATED_LINES
                    | F::TRANSFORM_FEEDBACK
                    | F::GEOMETRY_STREAMS;
                let memory = wide_atomics | F::ROBUST_BUFFER_ACCESS2 | F::STORAGE_MULTISAMPLE;
                let rest =
                    F::CULL_DISTANCE | F::BARYCENTRICS | F::CUSTOM_BORDER | F::UNIFORM_CONTROL_FLOW;
                doubles | stages | memory | modes32 | rest
            }
            // Quads, and subgroups outside compute shaders, come with the a660.
            Self::Adreno => {
                let images = F::MIN_LOD | F::STORAGE_MULTISAMPLE | F::CUSTOM_BORDER;
                let outputs = F::STENCIL_EXPORT | F::LATE_POINT_SIZE | F::VERTEX_LAYER;
                let subgroups = F::FRAGMENT_SUBGROUPS | F::COMPUTE_QUADS;
                let floats = F::FUSED_FMA | F::DENORM_PRESERVE32;
                doubles | wide_atomics | images | subgroups | floats | outputs | F::BARYCENTRICS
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
        let (subgroup_size, buffer_alignment, shared_kib, max_locations) = match preset {
            Preset::Nvidia => (32, 16, 48, 32),
            Preset::Amd => (64, 4, 32, 32),
            Preset::Intel => (32, 64, 32, 29),
            Preset::Apple => (32, 16, 32, 31),
            Preset::Adreno => (128, 64, 16, 31),
        };
        let mut features = Self::default().features - preset.lacks();
        features.set(Features::EXPLICIT_VERTEX, preset == Preset::Amd);
        Self {
            features,
            subgroup_size,
            buffer_alignment,
            max_shared_bytes: shared_kib << 10,
            max_locations,
            denormals32: match preset {
                Preset::Nvidia => Denormals::Flushed,
                _ => Denormals::Unknown,
            },
            ..Self::default()
        }
    }
}
