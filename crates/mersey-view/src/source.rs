//! Source text, through SPIRV-Cross.

use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{BuiltIn, Capability, ExecutionModel, Op};
use spirv_cross2::Compiler;
use spirv_cross2::compile::CompilableTarget;
use spirv_cross2::compile::glsl::GlslVersion;
use spirv_cross2::compile::hlsl::HlslShaderModel;
use spirv_cross2::compile::msl::{ArgumentBuffersTier, MslVersion};
use spirv_cross2::targets::{Glsl, Hlsl, Msl};

use crate::Module;

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// GLSL 4.60 for Vulkan, with the module's sets and bindings.
    Glsl,
    /// HLSL for shader model 6.2.
    Hlsl,
    /// The Metal Shading Language 3.1.
    Msl,
}

fn translate<T: CompilableTarget>(
    words: &[u32],
    set_up: impl FnOnce(&mut T::Options),
) -> Result<String, String> {
    let mut options = T::options();
    set_up(&mut options);
    let compiled = Compiler::<T>::new(spirv_cross2::Module::from_words(words))
        .and_then(|it| it.compile(&options));
    compiled
        .map(|it| it.to_string())
        .map_err(|it| it.to_string())
}

/// GLSL picks an atomic by the type of its memory, which is unsigned. So a signed one becomes this
/// loop.
const SIGNED_ATOMIC: &str = "#define signedAtomic(old, pick, memory, value) \\
    for (old = memory;;) { \\
        uint seen = atomicCompSwap(memory, old, uint(pick(int(old), int(value)))); \\
        if (seen == old) break; \\
        old = seen; \\
    }
";
const SIGNED_NAME: &str = "signed_atomic_";

fn is_signed_atomic(instruction: &dr::Instruction) -> bool {
    matches!(instruction.class.opcode, Op::AtomicSMin | Op::AtomicSMax)
}

/// Respells each line that gives a value of [`SIGNED_NAME`].
fn with_signed_atomics(text: &str) -> Result<String, String> {
    let respell = |line: &str| {
        let Some((head, call)) = line
            .split_once(" = ")
            .filter(|it| it.0.contains(SIGNED_NAME) && it.1.to_lowercase().contains("atomicm"))
        else {
            return Ok(line.to_owned());
        };
        let spelt = [("atomicMin(", "min"), ("atomicMax(", "max")]
            .into_iter()
            .find_map(|(function, pick)| Some((pick, call.strip_prefix(function)?)));
        let (pick, operands) = spelt
            .filter(|_| !head.contains("64_t"))
            .ok_or("it has a signed atomic on an image or on 64 bits")?;
        let name = head.rsplit(' ').next().unwrap_or(head);
        Ok(format!("{head}; signedAtomic({name}, {pick}, {operands}"))
    };
    let lines: Vec<_> = text
        .split_inclusive('\n')
        .map(respell)
        .collect::<Result<_, String>>()?;
    let respelt = lines.concat();
    Ok(if respelt == text {
        respelt
    } else {
        respelt.replacen(
            "\nvoid main()",
            &format!("\n{SIGNED_ATOMIC}\nvoid main()"),
            1,
        )
    })
}

impl Module {
    fn glsl(&self) -> Result<String, String> {
        let mut module = self.0.clone();
        let signed = Vec::from_iter(
            self.0
                .all_inst_iter()
                .filter(|it| is_signed_atomic(it))
                .filter_map(|it| it.result_id),
        );
        let name = |&id| {
            dr::Instruction::new(
                Op::Name,
                None,
                None,
                vec![Operand::IdRef(id), format!("{SIGNED_NAME}{id}").into()],
            )
        };
        module.debug_names.extend(signed.iter().map(name));
        let text = translate::<Glsl>(&module.assemble(), |it| {
            (
                it.version,
                it.vulkan_semantics,
                it.common.emit_line_directives,
            ) = (GlslVersion::Glsl460, true, true)
        });
        with_signed_atomics(&text?)
    }

    /// What SPIRV-Cross would write text for, though the language cannot say it.
    fn beyond(&self, language: Language) -> Option<&'static str> {
        use ExecutionModel::*;
        let model = self.0.entry_points.first()?.operands[0].unwrap_execution_model();
        let needs = |capability| {
            self.0
                .capabilities
                .iter()
                .any(|it| it.operands[0].unwrap_capability() == capability)
        };
        match (language, model) {
            _ if needs(Capability::FloatControls2) => {
                Some("its floats are exact only by `FPFastMathDefault`, which source text loses")
            }
            (Language::Msl, Geometry) => Some("Metal has no geometry shaders"),
            (Language::Msl, _) if needs(Capability::Float64) => Some("Metal has no 64-bit floats"),
            (Language::Hlsl, TessellationControl | TessellationEvaluation) => {
                Some("SPIRV-Cross writes no hull or domain shaders")
            }
            (Language::Hlsl, _)
                if self
                    .0
                    .annotations
                    .iter()
                    .any(|it| it.operands.contains(&Operand::BuiltIn(BuiltIn::SubgroupId))) =>
            {
                Some("lanes that meet need the number of their subgroup, which HLSL lacks")
            }
            (Language::Hlsl, _) if needs(Capability::PhysicalStorageBufferAddresses) => {
                Some("HLSL has no raw addresses")
            }
            (Language::Hlsl, _) if self.0.all_inst_iter().any(is_signed_atomic) => {
                Some("HLSL has no signed minimum or maximum of unsigned memory")
            }
            _ => None,
        }
    }

    /// The module in a language, or why it cannot be had. Any `OpLine` becomes a `#line`.
    pub fn source(&self, language: Language) -> Result<String, String> {
        let words = self.0.assemble();
        let text = match (self.beyond(language), language) {
            (Some(reason), _) => Err(reason.into()),
            (_, Language::Glsl) => self.glsl(),
            (_, Language::Hlsl) => translate::<Hlsl>(&words, |it| {
                (it.shader_model, it.point_size_compat, it.point_coord_compat) =
                    (HlslShaderModel::ShaderModel6_2, true, true)
            }),
            (_, Language::Msl) => {
                translate::<Msl>(&words, |it| {
                    it.version = MslVersion::new(3, 1, 0);
                    // The heap's arrays need it.
                    it.argument_buffers_tier = ArgumentBuffersTier::Tier2;
                })
            }
        };
        text.map_err(|reason| {
            format!(
                "it cannot be written in {}: {reason}",
                format!("{language:?}").to_uppercase()
            )
        })
    }
}
