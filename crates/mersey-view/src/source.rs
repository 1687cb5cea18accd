//! Source text, through SPIRV-Cross.

use rspirv::binary::Assemble;
use rspirv::spirv::{Capability, ExecutionModel};
use spirv_cross2::compile::CompilableTarget;
use spirv_cross2::compile::glsl::GlslVersion;
use spirv_cross2::compile::hlsl::HlslShaderModel;
use spirv_cross2::compile::msl::MslVersion;
use spirv_cross2::targets::{Glsl, Hlsl, Msl};
use spirv_cross2::{Compiler, SpirvCrossError};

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
) -> Result<String, SpirvCrossError> {
    let mut options = T::options();
    set_up(&mut options);
    Ok(Compiler::<T>::new(spirv_cross2::Module::from_words(words))?
        .compile(&options)?
        .to_string())
}

impl Module {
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
            (Language::Msl, Geometry) => Some("Metal has no geometry shaders"),
            (Language::Msl, _) if needs(Capability::Float64) => Some("Metal has no 64-bit floats"),
            (Language::Hlsl, TessellationControl | TessellationEvaluation) => {
                Some("SPIRV-Cross writes no hull or domain shaders")
            }
            _ => None,
        }
    }

    /// The module in a language, or why it cannot be had. Any `OpLine` becomes a `#line`.
    pub fn source(&self, language: Language) -> Result<String, String> {
        let words = self.0.assemble();
        let text = match (self.beyond(language), language) {
            (Some(reason), _) => Err(reason.into()),
            (_, Language::Glsl) => translate::<Glsl>(&words, |it| {
                (
                    it.version,
                    it.vulkan_semantics,
                    it.common.emit_line_directives,
                ) = (GlslVersion::Glsl460, true, true)
            })
            .map_err(|it| it.to_string()),
            (_, Language::Hlsl) => translate::<Hlsl>(&words, |it| {
                (it.shader_model, it.point_size_compat, it.point_coord_compat) =
                    (HlslShaderModel::ShaderModel6_2, true, true)
            })
            .map_err(|it| it.to_string()),
            (_, Language::Msl) => {
                translate::<Msl>(&words, |it| it.version = MslVersion::new(3, 1, 0))
                    .map_err(|it| it.to_string())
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
