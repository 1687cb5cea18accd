//! What is known of a device from its properties, and of its driver where Vulkan has no query.

use ash::vk::{self, DriverId as Driver};
use mersey::{Denormals, Features, Quirks};

/// The numbers of vendors.
const AMD: u32 = 0x1002;
const APPLE: u32 = 0x106b;
const INTEL: u32 = 0x8086;
const NVIDIA: u32 = 0x10de;

#[derive(Default)]
pub(crate) struct Properties {
    pub core: vk::PhysicalDeviceProperties,
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Properties<'static>,
    /// It has `VK_KHR_fragment_shading_rate`, as AMD's chips do from GFX10.3 on.
    pub has_shading_rate: bool,
}

impl Properties {
    fn is_lavapipe(&self) -> bool {
        self.v12.driver_id == Driver::MESA_LLVMPIPE
    }

    /// Lavapipe's version is Mesa's, or 0.0.1 in old releases.
    fn is_old_lavapipe(&self) -> bool {
        self.is_lavapipe() && self.core.driver_version < vk::make_api_version(0, 25, 0, 0)
    }

    pub fn driver(&self) -> String {
        let parts = [
            self.v12.driver_name_as_c_str(),
            self.v12.driver_info_as_c_str(),
        ];
        parts
            .map(|it| it.unwrap_or_default().to_string_lossy())
            .join(" ")
            .trim()
            .into()
    }

    /// Mesa's compiler keeps the structure of a shader, and has one float mode for all its instructions.
    fn is_mesa(&self) -> bool {
        [
            Driver::MESA_RADV,
            Driver::INTEL_OPEN_SOURCE_MESA,
            Driver::MESA_LLVMPIPE,
            Driver::MESA_TURNIP,
            Driver::MESA_NVK,
        ]
        .contains(&self.v12.driver_id)
    }

    /// Whether compute subgroups have the size that it reports, though it admits others and none can be asked for.
    /// Metal runs 32 threads together on all Apple silicon.
    pub fn keeps_subgroup_size(&self) -> bool {
        (self.v12.driver_id, self.core.vendor_id) == (Driver::MOLTENVK, APPLE)
    }

    /// The features that it may report, and that are better left alone.
    pub fn distrusted(&self) -> Features {
        match self.v12.driver_id {
            // Its translator cannot read a corner's value.
            Driver::MOLTENVK => Features::BARYCENTRICS,
            _ => Features::empty(),
        }
    }

    fn fuses(&self) -> bool {
        match self.v12.driver_id {
            Driver::MESA_LLVMPIPE => !self.is_old_lavapipe(),
            Driver::MESA_RADV => self.has_shading_rate,
            _ => matches!(self.core.vendor_id, AMD | APPLE | INTEL | NVIDIA),
        }
    }

    /// What it does with denormal singles and doubles when it is not told. Those of lavapipe were
    /// measured in Mesa 22 and 26.
    pub fn denormals(&self) -> [Denormals; 2] {
        match (
            self.core.vendor_id,
            vk::api_version_major(self.core.driver_version),
        ) {
            (_, ..=22) if self.is_lavapipe() => [Denormals::Kept; 2],
            (_, 26..) if self.is_lavapipe() => [Denormals::Flushed; 2],
            (NVIDIA, _) => [Denormals::Flushed, Denormals::Kept],
            (AMD, _) => [Denormals::Unknown, Denormals::Kept],
            _ => [Denormals::Unknown; 2],
        }
    }

    pub fn quirks(&self) -> Quirks {
        let mut quirks = Quirks::empty();
        quirks.set(
            Quirks::LOSES_LOOP_VALUES,
            self.core.device_type == vk::PhysicalDeviceType::CPU,
        );
        quirks.set(
            Quirks::MISFOLDS_CONSTANTS
                | Quirks::DRAWS_FLUSH_DENORMALS
                | Quirks::WAITS_AT_FENCES
                | Quirks::CUTS_LOOPS,
            self.is_old_lavapipe(),
        );
        // Whether lavapipe rounds well depends on the CPU, which Vulkan does not tell.
        quirks.set(
            Quirks::COUNTS_SUBGROUP_BARRIERS
                | Quirks::MISROUNDS_DOUBLES
                | Quirks::LOADS_IN_SKIPPED_BRANCHES
                | Quirks::FOLDS_ZERO_PRODUCTS,
            self.is_lavapipe(),
        );
        quirks.set(
            Quirks::CANNOT_JOIN_DWORDS | Quirks::MISROUNDS_SINGLES,
            self.is_lavapipe() && self.v11.subgroup_size == 16,
        );
        quirks
    }

    /// The features that need no switch.
    pub fn features(&self) -> Features {
        use vk::{ShaderStageFlags as Stage, SubgroupFeatureFlags as Operation};

        let usual = Operation::BASIC
            | Operation::VOTE
            | Operation::BALLOT
            | Operation::SHUFFLE
            | Operation::ARITHMETIC;
        let subgroups = |stage, operations| {
            self.v11.subgroup_supported_stages.contains(stage)
                && self.v11.subgroup_supported_operations.contains(operations)
        };
        let v12 = &self.v12;
        let is_apart =
            v12.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE;
        [
            (
                Features::DENORM_FLUSH32,
                v12.shader_denorm_flush_to_zero_float32 == vk::TRUE,
            ),
            (
                Features::DENORM_PRESERVE32,
                v12.shader_denorm_preserve_float32 == vk::TRUE,
            ),
            (
                Features::DENORM_FLUSH64,
                is_apart && v12.shader_denorm_flush_to_zero_float64 == vk::TRUE,
            ),
            (
                Features::DENORM_PRESERVE64,
                is_apart && v12.shader_denorm_preserve_float64 == vk::TRUE,
            ),
            (
                Features::WIDE_DOMAINS,
                self.is_lavapipe() || matches!(self.core.vendor_id, AMD | NVIDIA),
            ),
            (Features::EXACT_EQUAL_CORNERS, self.core.vendor_id == AMD),
            (
                Features::PRESERVE_FLOAT32,
                self.v12.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE,
            ),
            (
                Features::PRESERVE_FLOAT64,
                self.v12.shader_signed_zero_inf_nan_preserve_float64 == vk::TRUE,
            ),
            (Features::FUSED_FMA, self.fuses()),
            (
                Features::PRESERVE_IN_FUNCTIONS,
                self.is_mesa()
                    || v12.driver_id == Driver::MOLTENVK
                    || matches!(self.core.vendor_id, AMD | NVIDIA),
            ),
            // NVIDIA's threads are scheduled one by one, whatever the compiler does.
            (
                Features::RECONVERGES,
                self.core.vendor_id != NVIDIA && self.is_mesa()
                    || self.core.vendor_id == AMD
                    || v12.driver_id == Driver::GOOGLE_SWIFTSHADER,
            ),
            (
                Features::COMPUTE_SUBGROUPS,
                subgroups(Stage::COMPUTE, usual),
            ),
            (
                Features::COMPUTE_QUADS,
                subgroups(Stage::COMPUTE, usual | Operation::QUAD),
            ),
            (
                Features::FRAGMENT_SUBGROUPS,
                subgroups(Stage::FRAGMENT, usual | Operation::QUAD),
            ),
            (Features::STENCIL_EXPORT | Features::EXPLICIT_VERTEX, true),
        ]
        .into_iter()
        .filter_map(|(feature, present)| present.then_some(feature))
        .collect()
    }
}
