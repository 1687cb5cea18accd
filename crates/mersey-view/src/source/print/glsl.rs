//! What stands around the body of `main` in GLSL.

use std::collections::BTreeSet;

use heck::ToUpperCamelCase;
use mersey::HostStage;
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode as Mode, ImageFormat};

use super::{Printer, brackets, images, paragraphs, wrap};
use crate::source::tree::{Class, Global, GlobalId, Kind, Length, Sign};

/// The extension that a word needs, by how it starts. The first that fits counts.
const EXTENSIONS: &[(&[&str], &str)] = &[
    (&["subgroupAny"], "KHR_shader_subgroup_vote"),
    (
        &["subgroupBallot", "subgroupBroadcast"],
        "KHR_shader_subgroup_ballot",
    ),
    (&["subgroupShuffle"], "KHR_shader_subgroup_shuffle"),
    (&["subgroupQuad"], "KHR_shader_subgroup_quad"),
    (
        &["subgroupBarrier", "subgroupMemory", "gl_Subgroup"],
        "KHR_shader_subgroup_basic",
    ),
    (
        &["subgroup_uniform_control_flow"],
        "EXT_subgroup_uniform_control_flow",
    ),
    (
        &[
            "subgroupAdd",
            "subgroupM",
            "subgroupAnd",
            "subgroupOr",
            "subgroupXor",
            "subgroupIn",
            "subgroupEx",
        ],
        "KHR_shader_subgroup_arithmetic",
    ),
    (&["maximally_reconverges"], "EXT_maximal_reconvergence"),
    (
        &["demote", "helperInvocationEXT"],
        "EXT_demote_to_helper_invocation",
    ),
    (
        &["texelFetch", "textureSize"],
        "EXT_samplerless_texture_functions",
    ),
    (
        &[
            "textureClampARB",
            "textureOffsetClampARB",
            "textureGradClampARB",
            "textureGradOffsetClampARB",
        ],
        "ARB_sparse_texture_clamp",
    ),
    (&["nonuniformEXT"], "EXT_nonuniform_qualifier"),
    (&["buffer_reference"], "EXT_buffer_reference_uvec2"),
    (
        &["uint64_t", "int64_t", "packUint2x32"],
        "EXT_shader_explicit_arithmetic_types_int64",
    ),
    (
        &["gl_BaryCoordEXT", "gl_BaryCoordNoPerspEXT", "pervertexEXT"],
        "EXT_fragment_shader_barycentric",
    ),
    (
        &["gl_BaryCoord", "interpolateAtVertexAMD"],
        "AMD_shader_explicit_vertex_parameter",
    ),
    (&["gl_FragStencilRefARB"], "ARB_shader_stencil_export"),
    (&["spirv_execution_mode"], "EXT_spirv_intrinsics"),
];

const LAYOUTS: [(Decoration, &str); 10] = [
    (Decoration::DescriptorSet, "set"),
    (Decoration::Binding, "binding"),
    (Decoration::Location, "location"),
    (Decoration::Component, "component"),
    (Decoration::Index, "index"),
    (Decoration::Stream, "stream"),
    (Decoration::XfbBuffer, "xfb_buffer"),
    (Decoration::XfbStride, "xfb_stride"),
    (Decoration::Offset, "xfb_offset"),
    (Decoration::SpecId, "constant_id"),
];

const QUALIFIERS: [(Decoration, &str); 12] = [
    (Decoration::Flat, "flat "),
    (Decoration::NoPerspective, "noperspective "),
    (Decoration::Centroid, "centroid "),
    (Decoration::Sample, "sample "),
    (Decoration::Patch, "patch "),
    (Decoration::PerVertexKHR, "pervertexEXT "),
    (Decoration::ExplicitInterpAMD, "__explicitInterpAMD "),
    (Decoration::Restrict, "restrict "),
    (Decoration::Coherent, "coherent "),
    (Decoration::Volatile, "volatile "),
    (Decoration::NonWritable, "readonly "),
    (Decoration::NonReadable, "writeonly "),
];

/// Such as `layout(location = 0) flat `.
fn qualifiers(global: &Global, more: Option<String>) -> String {
    let numbered = LAYOUTS
        .iter()
        .filter_map(|it| Some(format!("{} = {}", it.1, global.operand(it.0)?)));
    let layout = Vec::from_iter(numbered.chain(more)).join(", ");
    format!(
        "layout({layout}) {}",
        String::from_iter(
            QUALIFIERS
                .iter()
                .filter(|it| global.has(it.0))
                .map(|it| it.1)
        )
    )
}

fn mode(mode: Mode, operands: &[u32], stage: HostStage) -> Option<String> {
    let (layout, side) = match (mode, operands) {
        (Mode::LocalSize, sizes) => {
            let axes = sizes
                .iter()
                .zip(["x", "y", "z"])
                .filter(|it| *it.0 > 1 || it.1 == "x");
            (
                Vec::from_iter(axes.map(|(size, axis)| format!("local_size_{axis} = {size}")))
                    .join(", "),
                "in",
            )
        }
        (Mode::OutputVertices, [count]) if stage == HostStage::Geometry => {
            (format!("max_vertices = {count}"), "out")
        }
        (Mode::OutputVertices, [count]) => (format!("vertices = {count}"), "out"),
        (Mode::Invocations, [count]) if *count > 1 => (format!("invocations = {count}"), "in"),
        (Mode::DepthLess, _) => ("depth_less".into(), "out float gl_FragDepth"),
        (Mode::DepthGreater, _) => ("depth_greater".into(), "out float gl_FragDepth"),
        (Mode::OutputPoints, _) => ("points".into(), "out"),
        (Mode::OutputLineStrip, _) => ("line_strip".into(), "out"),
        (Mode::OutputTriangleStrip, _) => ("triangle_strip".into(), "out"),
        (
            Mode::SignedZeroInfNanPreserve | Mode::DenormFlushToZero | Mode::DenormPreserve,
            [width],
        ) => {
            let capability = match mode {
                Mode::DenormFlushToZero => Capability::DenormFlushToZero,
                Mode::DenormPreserve => Capability::DenormPreserve,
                _ => Capability::SignedZeroInfNanPreserve,
            };
            let operands = format!(
                "capabilities = [{}], {}, {width}",
                capability as u32, mode as u32
            );
            return Some(format!(
                "// {mode:?}\nspirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], {operands});\n"
            ));
        }
        _ => (input_layout(mode)?.into(), "in"),
    };
    Some(format!("layout({layout}) {side};\n"))
}

fn input_layout(mode: Mode) -> Option<&'static str> {
    Some(match mode {
        Mode::EarlyFragmentTests => "early_fragment_tests",
        Mode::InputPoints => "points",
        Mode::InputLines => "lines",
        Mode::InputLinesAdjacency => "lines_adjacency",
        Mode::Triangles => "triangles",
        Mode::InputTrianglesAdjacency => "triangles_adjacency",
        Mode::Quads => "quads",
        Mode::Isolines => "isolines",
        Mode::SpacingEqual => "equal_spacing",
        Mode::SpacingFractionalEven => "fractional_even_spacing",
        Mode::SpacingFractionalOdd => "fractional_odd_spacing",
        Mode::VertexOrderCw => "cw",
        Mode::VertexOrderCcw => "ccw",
        Mode::PointMode => "point_mode",
        _ => return None,
    })
}

impl Printer<'_> {
    fn glsl_declaration(&mut self, (id, global): (GlobalId, &Global)) -> String {
        let (ty, name) = (
            self.type_name(global.ty, Sign::Either),
            format!("{}{}", global.name, brackets(global.length)),
        );
        let mut block = || {
            self.names
                .distinct(&format!("{}Block", global.name.to_upper_camel_case()))
        };
        let at_offset = |member, offset, follows| {
            if follows {
                member
            } else {
                format!("layout(offset = {offset}) {member}")
            }
        };
        let text = match (global.class, global.built_in()) {
            (_, Some(BuiltIn::Position)) => "invariant gl_Position".into(),
            (_, Some(BuiltIn::ClipDistance | BuiltIn::CullDistance)) => format!("out float {name}"),
            (_, Some(_)) => return String::new(),
            (Class::Input, _) if global.length != Length::Single => {
                format!("{}in {ty} {}[]", qualifiers(global, None), global.name)
            }
            (Class::Input, _) => format!("{}in {ty} {name}", qualifiers(global, None)),
            (Class::Output, _) => format!("{}out {ty} {name}", qualifiers(global, None)),
            (Class::Uniforms, _) => {
                return format!(
                    "{}uniform {} {{\n{}}};\n",
                    qualifiers(global, None),
                    block(),
                    self.members(id, at_offset)
                );
            }
            (Class::PushConstants, _) => {
                return format!(
                    "layout(push_constant) uniform Constants {{\n{}}};\n",
                    self.members(id, at_offset)
                );
            }
            (Class::Buffer, _) => format!(
                "{}buffer {} {{ {ty} {name}; }}",
                qualifiers(global, None),
                block()
            ),
            (Class::Address, _) => {
                let layout = format!(
                    "buffer_reference, buffer_reference_align = {}",
                    if global.ty.kind == Kind::Long { 8 } else { 4 }
                );
                format!(
                    "{}buffer {} {{ {ty} at[]; }}",
                    qualifiers(global, Some(layout)),
                    global.name
                )
            }
            (Class::Shared, _) => format!("shared {ty} {name}"),
            (Class::Private, _) if global.length == Length::Single => {
                format!("{ty} {name} = {ty}(0)")
            }
            (Class::Private, _) => format!("{ty} {name}"),
            (Class::Image(image), _) => {
                let format = image
                    .format
                    .filter(|&it| it != ImageFormat::Unknown)
                    .map(|it| format!("{it:?}").to_lowercase());
                let family = if image.format.is_some() {
                    "image"
                } else {
                    "texture"
                };
                format!(
                    "{}uniform {} {name}",
                    qualifiers(global, format),
                    images::glsl_type(global, image, family)
                )
            }
            (Class::Sampler, _) => format!(
                "{}uniform sampler{} {name}",
                qualifiers(global, None),
                if self.used.comparisons[id][0] {
                    "Shadow"
                } else {
                    ""
                }
            ),
            (Class::Specialization(default), _) => format!(
                "{}const uint {name} = {default:#x}u",
                qualifiers(global, None)
            ),
        };
        let mut line = String::new();
        wrap::add(&mut line, 0, &(text + ";"));
        line
    }

    fn glsl_extensions(&self, text: &str) -> String {
        let words =
            BTreeSet::from_iter(text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'));
        let extension = |word: &&str| {
            Some(
                EXTENSIONS
                    .iter()
                    .find(|it| it.0.iter().any(|start| word.starts_with(start)))?
                    .1,
            )
        };
        let used = self.globals(|_| true);
        let any = |holds: fn(&Global) -> bool| used.iter().any(|it| holds(it.1));
        let is_unformatted = |it: &Global| {
            matches!(it.class, Class::Image(it) if it.format == Some(ImageFormat::Unknown))
                && !it.has(Decoration::NonReadable)
        };
        let sets_layer = |it: &Global| {
            it.class == Class::Output
                && matches!(it.built_in(), Some(BuiltIn::Layer | BuiltIn::ViewportIndex))
        };
        let others = [
            (self.used.shadow_levels, "EXT_texture_shadow_lod"),
            (any(|it| it.class == Class::Address), "EXT_buffer_reference"),
            (
                any(|it| it.ty.kind == Kind::Long),
                "EXT_shader_atomic_int64",
            ),
            (any(is_unformatted), "EXT_shader_image_load_formatted"),
            (
                any(sets_layer) && self.program.stage != HostStage::Geometry,
                "ARB_shader_viewport_layer_array",
            ),
        ];
        let all = words
            .iter()
            .filter_map(extension)
            .chain(others.into_iter().filter(|it| it.0).map(|it| it.1));
        BTreeSet::from_iter(all)
            .iter()
            .map(|it| format!("#extension GL_{it} : require\n"))
            .collect()
    }

    pub fn glsl(&mut self, body: &str) -> String {
        let program = self.program;
        let is_port = |class| matches!(class, Class::Input | Class::Output);
        let declared = [self.globals(|it| !is_port(it)), self.globals(is_port)];
        let declarations = declared
            .map(|it| String::from_iter(it.into_iter().map(|it| self.glsl_declaration(it))));
        let attribute = match () {
            _ if program.mode(Mode::MaximallyReconvergesKHR).is_some() => {
                " [[maximally_reconverges]]"
            }
            _ if program.mode(Mode::SubgroupUniformControlFlowKHR).is_some() => {
                " [[subgroup_uniform_control_flow]]"
            }
            _ => "",
        };
        let modes = String::from_iter(
            program
                .modes
                .iter()
                .filter_map(|it| mode(it.0, &it.1, program.stage)),
        );
        let helpers = self.used.helpers.iter().map(|it| it.2.clone());
        let text = paragraphs(
            [modes]
                .into_iter()
                .chain(declarations)
                .chain(helpers)
                .chain([format!("void main(){attribute} {{\n{body}}}\n")]),
        );
        format!("#version 460\n{}\n{text}", self.glsl_extensions(&text))
    }
}
