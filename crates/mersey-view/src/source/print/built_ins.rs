//! The built-in variables, as each language has them.

use mersey::HostStage;
use rspirv::spirv::BuiltIn::{self, *};

use super::Dialect;
use crate::source::tree::{Class, Kind, Program};

/// Its name in GLSL, and whether it is signed there. Its name in HLSL and its semantic, if it has those.
type Spelling = (BuiltIn, &'static str, bool, &'static str, &'static str);

const SPELLINGS: &[Spelling] = &[
    (Position, "gl_Position", false, "position", "SV_Position"),
    (PointSize, "gl_PointSize", false, "point_size", "PSIZE"),
    (
        ClipDistance,
        "gl_ClipDistance",
        false,
        "clip",
        "SV_ClipDistance",
    ),
    (
        CullDistance,
        "gl_CullDistance",
        false,
        "cull",
        "SV_CullDistance",
    ),
    (
        VertexIndex,
        "gl_VertexIndex",
        true,
        "vertex_id",
        "SV_VertexID",
    ),
    (
        InstanceIndex,
        "gl_InstanceIndex",
        true,
        "instance_id",
        "SV_InstanceID",
    ),
    (
        BaseVertex,
        "gl_BaseVertex",
        true,
        "base_vertex",
        "SV_StartVertexLocation",
    ),
    (
        BaseInstance,
        "gl_BaseInstance",
        true,
        "base_instance",
        "SV_StartInstanceLocation",
    ),
    (
        PrimitiveId,
        "gl_PrimitiveID",
        true,
        "primitive_id",
        "SV_PrimitiveID",
    ),
    (
        InvocationId,
        "gl_InvocationID",
        true,
        "invocation_id",
        "SV_GSInstanceID",
    ),
    (
        Layer,
        "gl_Layer",
        true,
        "layer",
        "SV_RenderTargetArrayIndex",
    ),
    (
        ViewportIndex,
        "gl_ViewportIndex",
        true,
        "viewport",
        "SV_ViewportArrayIndex",
    ),
    (TessLevelOuter, "gl_TessLevelOuter", false, "", ""),
    (TessLevelInner, "gl_TessLevelInner", false, "", ""),
    (TessCoord, "gl_TessCoord", false, "", ""),
    (
        FragCoord,
        "gl_FragCoord",
        false,
        "frag_coord",
        "SV_Position",
    ),
    (PointCoord, "gl_PointCoord", false, "", ""),
    (
        FrontFacing,
        "gl_FrontFacing",
        false,
        "is_front",
        "SV_IsFrontFace",
    ),
    (SampleId, "gl_SampleID", true, "sample_id", "SV_SampleIndex"),
    (SamplePosition, "gl_SamplePosition", false, "", ""),
    (SampleMask, "gl_SampleMask", true, "coverage", "SV_Coverage"),
    (FragDepth, "gl_FragDepth", false, "depth", "SV_Depth"),
    (
        FragStencilRefEXT,
        "gl_FragStencilRefARB",
        true,
        "stencil",
        "SV_StencilRef",
    ),
    (
        HelperInvocation,
        "gl_HelperInvocation",
        false,
        "IsHelperLane()",
        "",
    ),
    (NumWorkgroups, "gl_NumWorkGroups", false, "", ""),
    (
        WorkgroupId,
        "gl_WorkGroupID",
        false,
        "group_id",
        "SV_GroupID",
    ),
    (
        LocalInvocationId,
        "gl_LocalInvocationID",
        false,
        "local_id",
        "SV_GroupThreadID",
    ),
    (
        GlobalInvocationId,
        "gl_GlobalInvocationID",
        false,
        "global_id",
        "SV_DispatchThreadID",
    ),
    (
        LocalInvocationIndex,
        "gl_LocalInvocationIndex",
        false,
        "local_index",
        "SV_GroupIndex",
    ),
    (SubgroupId, "gl_SubgroupID", false, "", ""),
    (
        SubgroupLocalInvocationId,
        "gl_SubgroupInvocationID",
        false,
        "WaveGetLaneIndex()",
        "",
    ),
    (
        BaryCoordKHR,
        "gl_BaryCoordEXT",
        false,
        "weights",
        "SV_Barycentrics",
    ),
    (
        BaryCoordNoPerspKHR,
        "gl_BaryCoordNoPerspEXT",
        false,
        "linear_weights",
        "SV_Barycentrics1",
    ),
    (BaryCoordSmoothAMD, "gl_BaryCoordSmoothAMD", false, "", ""),
    (
        BaryCoordSmoothCentroidAMD,
        "gl_BaryCoordSmoothCentroidAMD",
        false,
        "",
        "",
    ),
    (
        BaryCoordSmoothSampleAMD,
        "gl_BaryCoordSmoothSampleAMD",
        false,
        "",
        "",
    ),
    (BaryCoordNoPerspAMD, "gl_BaryCoordNoPerspAMD", false, "", ""),
    (
        BaryCoordNoPerspCentroidAMD,
        "gl_BaryCoordNoPerspCentroidAMD",
        false,
        "",
        "",
    ),
    (
        BaryCoordNoPerspSampleAMD,
        "gl_BaryCoordNoPerspSampleAMD",
        false,
        "",
        "",
    ),
];

fn spelling(built_in: BuiltIn) -> &'static Spelling {
    SPELLINGS
        .iter()
        .find(|it| it.0 == built_in)
        .expect("the emitter has no other")
}

pub fn semantic(built_in: BuiltIn) -> &'static str {
    spelling(built_in).4
}

pub fn glsl_name(built_in: BuiltIn) -> &'static str {
    spelling(built_in).1
}

/// Gives each built-in variable the name and the type that it has in a language.
pub fn declare(program: &mut Program, dialect: Dialect) {
    for global in program.globals.values_mut() {
        let Some(&(built_in, glsl, is_signed, hlsl, _)) = global.built_in().map(spelling) else {
            continue;
        };
        if dialect == Dialect::Hlsl {
            global.name = hlsl.into();
            continue;
        }
        let has_twin = built_in == SampleMask
            || (built_in, program.stage) == (PrimitiveId, HostStage::Geometry);
        let is_input = global.class == Class::Input;
        global.name = format!("{glsl}{}", if has_twin && is_input { "In" } else { "" });
        if is_signed {
            global.ty.kind = Kind::Int;
        }
    }
}
