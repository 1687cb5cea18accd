//! What stands around the body of `main` in HLSL.

use heck::ToUpperCamelCase;
use mersey::HostStage;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode as Mode};

use super::expressions::components;
use super::{Printer, brackets, built_ins, paragraphs, wrap};
use crate::source::tree::{Class, Global, GlobalId, Length, Sign};

const MODIFIERS: [(Decoration, &str); 7] = [
    (Decoration::Flat, "nointerpolation "),
    (Decoration::PerVertexKHR, "nointerpolation "),
    (Decoration::NoPerspective, "noperspective "),
    (Decoration::Centroid, "centroid "),
    (Decoration::Sample, "sample "),
    (Decoration::Invariant, "precise "),
    (Decoration::Coherent, "globallycoherent "),
];

const PRIMITIVES: [(Mode, &str, u32); 5] = [
    (Mode::InputPoints, "point", 1),
    (Mode::InputLines, "line", 2),
    (Mode::Triangles, "triangle", 3),
    (Mode::InputLinesAdjacency, "lineadj", 4),
    (Mode::InputTrianglesAdjacency, "triangleadj", 6),
];

const STREAMS: [(Mode, &str); 3] = [
    (Mode::OutputPoints, "Point"),
    (Mode::OutputLineStrip, "Line"),
    (Mode::OutputTriangleStrip, "Triangle"),
];

/// Vulkan counts vertices and instances from the draw's first, and HLSL from 0.
const BASES: [(BuiltIn, BuiltIn, &str); 2] = [
    (BuiltIn::VertexIndex, BuiltIn::BaseVertex, "base_vertex"),
    (
        BuiltIn::InstanceIndex,
        BuiltIn::BaseInstance,
        "base_instance",
    ),
];

/// Direct3D has no such output, and the two compilers for Vulkan each have their own way to say it.
const POINT_SIZE: &str = "#ifdef __SLANG__
float point_size : SV_PointSize;
#else
[[vk::builtin(\"PointSize\")]] float point_size : PSIZE;
#endif";

fn modifiers(global: &Global) -> String {
    MODIFIERS
        .iter()
        .filter(|it| global.has(it.0))
        .map(|it| it.1)
        .collect()
}

impl Printer<'_> {
    fn hlsl_declaration(&mut self, (id, global): (GlobalId, &Global)) -> String {
        let (ty, name) = (
            self.type_name(global.ty, Sign::Either),
            format!("{}{}", global.name, brackets(global.length)),
        );
        let [binding, set, number] = [
            Decoration::Binding,
            Decoration::DescriptorSet,
            Decoration::SpecId,
        ]
        .map(|it| global.operand(it).unwrap_or(0));
        let bound = format!("[[vk::binding({binding}, {set})]] {}", modifiers(global));
        let text = match global.class {
            Class::Uniforms => {
                let packed = |member, offset: u32, _| match offset % 16 {
                    0 => format!("{member} : packoffset(c{})", offset / 16),
                    rest => format!(
                        "{member} : packoffset(c{}.{})",
                        offset / 16,
                        components([rest as u8 / 4])
                    ),
                };
                let block = self
                    .names
                    .distinct(&format!("{}Block", global.name.to_upper_camel_case()));
                return format!(
                    "{bound}cbuffer {block} {{\n{}}};\n",
                    self.members(id, packed)
                );
            }
            Class::PushConstants => {
                let members = self.members(id, |member, offset, follows| {
                    if follows {
                        member
                    } else {
                        format!("[[vk::offset({offset})]] {member}")
                    }
                });
                return format!(
                    "struct Constants {{\n{members}}};\n[[vk::push_constant]] ConstantBuffer<Constants> constants;\n"
                );
            }
            Class::Buffer => format!(
                "{bound}{}StructuredBuffer<{ty}> {}",
                if global.may_change() { "RW" } else { "" },
                global.name
            ),
            Class::Shared => format!("groupshared {ty} {name}"),
            Class::Private => format!(
                "static {ty} {name}{}",
                if global.length == Length::Single {
                    " = 0"
                } else {
                    ""
                }
            ),
            Class::Image(image) => {
                if image.is_multisampled && image.format.is_some() {
                    self.refuse("HLSL's compilers for Vulkan have no storage images with samples");
                }
                let format = image.format.map_or(String::new(), |it| {
                    format!("[[vk::image_format(\"{it:?}\")]] ").to_lowercase()
                });
                format!("{format}{bound}{} {name}", self.hlsl_type(global, image))
            }
            Class::Sampler => {
                let [compares, filters] = self.used.comparisons[id];
                if compares && filters {
                    self.refuse("a sampler of HLSL either compares or does not");
                }
                format!(
                    "{bound}Sampler{}State {name}",
                    if compares { "Comparison" } else { "" }
                )
            }
            Class::Specialization(default) => {
                format!("[[vk::constant_id({number})]] const uint {name} = {default:#x}u")
            }
            _ => {
                self.refuse("HLSL has no raw addresses");
                String::new()
            }
        };
        let mut line = String::new();
        wrap::add(&mut line, 0, &(text + ";"));
        line
    }

    /// A field or a parameter, with its semantic.
    fn port(&mut self, global: &Global) -> Option<String> {
        let (program, ty, name) = (
            self.program,
            self.type_name(global.ty, Sign::Either),
            &global.name,
        );
        if global.has(Decoration::XfbBuffer) {
            self.refuse("HLSL cannot say what is streamed out");
        }
        let Some(built_in) = global.built_in() else {
            let (location, source) = (
                global.operand(Decoration::Location)?,
                global.operand(Decoration::Index),
            );
            let is_color = (program.stage, global.class) == (HostStage::Fragment, Class::Output);
            let semantic = format!(
                "{}{}",
                if is_color { "SV_Target" } else { "TEXCOORD" },
                source.unwrap_or(location)
            );
            let source = source.map_or(String::new(), |it| format!(", vk::index({it})"));
            return Some(format!(
                "[[vk::location({location}){source}]] {}{ty} {name} : {semantic}",
                modifiers(global)
            ));
        };
        if name.is_empty() {
            self.refuse(format!(
                "HLSL has nothing like {}",
                built_ins::glsl_name(built_in)
            ));
        }
        let (before, length, after) = match built_in {
            BuiltIn::PointSize => return Some(POINT_SIZE.into()),
            BuiltIn::BaryCoordNoPerspKHR => ("noperspective ", global.length, ""),
            BuiltIn::FragDepth if program.mode(Mode::DepthLess).is_some() => {
                ("", global.length, "LessEqual")
            }
            BuiltIn::FragDepth if program.mode(Mode::DepthGreater).is_some() => {
                ("", global.length, "GreaterEqual")
            }
            BuiltIn::SampleMask => ("", Length::Single, ""),
            _ => ("", global.length, ""),
        };
        let precise = if global.has(Decoration::Invariant) {
            "precise "
        } else {
            ""
        };
        let semantic = Some(built_ins::semantic(built_in)).filter(|it| !it.is_empty())?;
        Some(format!(
            "{before}{precise}{ty} {name}{} : {semantic}{after}",
            brackets(length)
        ))
    }

    fn structure(&mut self, name: &str, fields: &[(GlobalId, &Global)]) -> String {
        let mut text = String::new();
        for field in fields.iter().filter_map(|it| self.port(it.1)) {
            let end = if field == POINT_SIZE { "" } else { ";" };
            field
                .lines()
                .for_each(|it| wrap::add(&mut text, 1, &format!("{it}{end}")));
        }
        if text.is_empty() {
            text
        } else {
            format!("struct {name} {{\n{text}}};\n")
        }
    }

    fn attributes(&self) -> String {
        let attribute = |(mode, operands): &(Mode, Vec<u32>)| match (mode, &operands[..]) {
            (Mode::LocalSize, [x, y, z]) => Some(format!("[numthreads({x}, {y}, {z})]\n")),
            (Mode::OutputVertices, [count]) => Some(format!("[maxvertexcount({count})]\n")),
            (Mode::Invocations, [count]) if *count > 1 => Some(format!("[instance({count})]\n")),
            (Mode::EarlyFragmentTests, _) => Some("[earlydepthstencil]\n".into()),
            _ => None,
        };
        self.program.modes.iter().filter_map(attribute).collect()
    }

    pub fn hlsl(&mut self, body: &str) -> String {
        let program = self.program;
        if matches!(
            program.stage,
            HostStage::TessellationControl | HostStage::TessellationEvaluation
        ) {
            self.refusal = Some("mersey writes no hull or domain shaders".into());
        }
        let resources = self.globals(|it| !matches!(it, Class::Input | Class::Output));
        let resources =
            String::from_iter(resources.into_iter().map(|it| self.hlsl_declaration(it)));
        let (built_in, located): (Vec<_>, Vec<_>) = self
            .globals(|it| it == Class::Input)
            .into_iter()
            .partition(|it| it.1.built_in().is_some());
        let outputs = self.globals(|it| it == Class::Output);
        let structures = [
            self.structure("Input", &located),
            self.structure("Output", &outputs),
        ];

        let (mut parameters, mut prologue) = (Vec::new(), String::new());
        match PRIMITIVES.iter().find(|it| program.mode(it.0).is_some()) {
            Some(_) if located.is_empty() || outputs.is_empty() => {
                self.refuse("a geometry shader of HLSL needs inputs and outputs")
            }
            Some((_, primitive, corners)) => {
                parameters.push(format!("{primitive} Input input[{corners}]"))
            }
            None => parameters.extend((!located.is_empty()).then(|| "Input input".into())),
        }
        parameters.extend(built_in.iter().filter_map(|it| self.port(it.1)));
        let find = |wanted| built_in.iter().find(|it| it.1.built_in() == Some(wanted));
        for (index, base, name) in BASES
            .iter()
            .filter_map(|it| Some((find(it.0)?, it.1, it.2)))
        {
            parameters.extend(
                find(base)
                    .is_none()
                    .then(|| format!("uint {name} : {}", built_ins::semantic(base))),
            );
            prologue += &format!("    {} += {name};\n", index.1.name);
        }
        if self.used.depth_divisor {
            prologue += "    frag_coord.w = 1.0 / frag_coord.w;\n";
        }
        let stream = STREAMS.iter().find(|it| program.mode(it.0).is_some());
        parameters.extend(stream.map(|it| format!("inout {}Stream<Output> stream", it.1)));
        if !outputs.is_empty() {
            prologue += "    Output output = (Output)0;\n";
        }
        let (result, epilogue) = if outputs.is_empty() || stream.is_some() {
            ("void", "")
        } else {
            ("Output", "    return output;\n")
        };
        let mut main = self.attributes();
        wrap::add(
            &mut main,
            0,
            &format!("{result} main({}) {{", parameters.join(", ")),
        );
        let helpers = self.used.helpers.iter().map(|it| it.2.clone());
        paragraphs(
            [resources]
                .into_iter()
                .chain(structures)
                .chain(helpers)
                .chain([format!("{main}{prologue}{body}{epilogue}}}\n")]),
        )
    }
}
