//! Judges of a module that need no device.

use std::io::Write;
use std::process::Command;

use mersey::{Features, Host, Reflection};
use rspirv::dr::Operand;
use rspirv::spirv::Capability;

/// The features of which Vulkan asks one for a capability. Empty for one that every device has.
fn enablers(capability: Capability) -> Result<Features, String> {
    use {Capability::*, Features as F};
    Ok(match capability {
        Shader
        | Sampled1D
        | Image1D
        | ImageQuery
        | DerivativeControl
        | StorageImageExtendedFormats => F::empty(),
        Float64 => F::FLOAT64,
        Int64 | Int64Atomics => F::BUFFER_INT64_ATOMICS | F::SHARED_INT64_ATOMICS,
        SignedZeroInfNanPreserve => F::PRESERVE_FLOAT32 | F::PRESERVE_FLOAT64,
        FloatControls2 => F::FLOAT_CONTROLS2,
        DenormFlushToZero => F::DENORM_FLUSH32 | F::DENORM_FLUSH64,
        DenormPreserve => F::DENORM_PRESERVE32 | F::DENORM_PRESERVE64,
        DemoteToHelperInvocation => F::DEMOTE,
        PhysicalStorageBufferAddresses => F::BUFFER_DEVICE_ADDRESS,
        GroupNonUniform
        | GroupNonUniformVote
        | GroupNonUniformBallot
        | GroupNonUniformShuffle
        | GroupNonUniformArithmetic => F::COMPUTE_SUBGROUPS | F::FRAGMENT_SUBGROUPS,
        GroupNonUniformQuad => F::COMPUTE_QUADS | F::FRAGMENT_SUBGROUPS,
        StorageImageReadWithoutFormat => F::STORAGE_READ_WITHOUT_FORMAT,
        StorageImageWriteWithoutFormat => F::STORAGE_WRITE_WITHOUT_FORMAT,
        StorageImageMultisample | ImageMSArray => F::STORAGE_MULTISAMPLE,
        SampledCubeArray | ImageCubeArray => F::CUBE_ARRAY,
        ImageGatherExtended => F::GATHER_EXTENDED,
        MinLod => F::MIN_LOD,
        SampleRateShading | InterpolationFunction => F::SAMPLE_RATE_SHADING,
        ClipDistance => F::CLIP_DISTANCE,
        CullDistance => F::CULL_DISTANCE,
        DrawParameters => F::DRAW_PARAMETERS,
        Geometry => F::GEOMETRY,
        MeshShadingEXT => F::MESH,
        Tessellation => F::TESSELLATION,
        GeometryPointSize | TessellationPointSize => F::LATE_POINT_SIZE,
        MultiViewport => F::MULTI_VIEWPORT,
        ShaderViewportIndexLayerEXT => F::VERTEX_LAYER,
        FragmentBarycentricKHR => F::BARYCENTRICS,
        StencilExportEXT => F::STENCIL_EXPORT,
        GeometryStreams => F::GEOMETRY_STREAMS,
        TransformFeedback => F::TRANSFORM_FEEDBACK,
        RuntimeDescriptorArray
        | ShaderNonUniform
        | SampledImageArrayNonUniformIndexing
        | StorageImageArrayNonUniformIndexing => F::DESCRIPTOR_ARRAYS,
        other => return Err(format!("no feature is known for the capability {other:?}")),
    })
}

/// Checks that the reflection names a feature for each capability, and that the host has them all.
pub fn fits(spirv: &[u32], reflection: &Reflection, host: &Host) -> Result<(), String> {
    if !host.has(reflection.features) {
        return Err(format!(
            "the host lacks {:?}",
            reflection.features - host.features
        ));
    }
    let module = mersey_view::load(spirv).map_err(|error| error.to_string())?;
    for operand in module.capabilities.iter().flat_map(|it| &it.operands) {
        let &Operand::Capability(capability) = operand else {
            continue;
        };
        // A quirk's other spelling uses 64-bit integers, and says so.
        let is_for_quirk = capability == Capability::Int64 && !host.quirks.is_empty();
        let enablers = enablers(capability)?;
        if !(enablers.is_empty() || enablers.intersects(reflection.features) || is_for_quirk) {
            return Err(format!(
                "{capability:?} is declared, and the reflection has none of {enablers:?}"
            ));
        }
    }
    Ok(())
}

/// Runs `spirv-val`.
pub fn validate(spirv: &[u32]) -> Result<(), String> {
    let run = || {
        let mut module = tempfile::NamedTempFile::new()?;
        module.write_all(&Vec::from_iter(
            spirv.iter().flat_map(|word| word.to_le_bytes()),
        ))?;
        Command::new("spirv-val")
            .args(["--target-env", "vulkan1.3"])
            .arg(module.path())
            .output()
    };
    match run() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!(
            "spirv-val: {}",
            String::from_utf8_lossy(&output.stderr)
        )),
        Err(error) => Err(format!("cannot run spirv-val: {error}")),
    }
}
