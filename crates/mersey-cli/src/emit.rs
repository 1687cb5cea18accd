//! The files that each kind of output makes of an input's shaders.

use mersey::{Options, Overrides, Profile, Shader};
#[cfg(feature = "source")]
use mersey_view::Language;
use mersey_view::{Module, Names};

use crate::console::wrong_call;
use crate::inputs::Source;
use crate::outputs::little_endian;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Emit {
    /// A SPIR-V module; for an Adreno, the machine code and its assembly
    #[value(aliases = ["spirv", "spir-v"])]
    Spv,
    /// SPIR-V as the text that spirv-as reads
    Spvasm,
    /// GLSL for Vulkan
    #[cfg(feature = "source")]
    Glsl,
    /// HLSL
    #[cfg(feature = "source")]
    Hlsl,
    /// The Metal Shading Language
    #[cfg(feature = "source")]
    #[value(alias = "metal")]
    Msl,
    /// mersey's IR, as text
    Ir,
    /// One page with the guest's code, the IR and the output side by side
    Html,
}

/// A step of a compile.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Step {
    Decoding,
    Lifting,
    Lowering,
    Structuring,
}

/// What follows an input's name in that of a file, and the bytes.
pub type File = (String, Vec<u8>);

fn name_of(value: impl clap::ValueEnum) -> String {
    value
        .to_possible_value()
        .expect("no value is skipped")
        .get_name()
        .into()
}

impl Emit {
    /// The kind that a file's extension stands for, if it stands for any.
    pub fn of_extension(extension: &str) -> Option<Self> {
        let extension = extension.to_lowercase();
        let name = match &*extension {
            "vert" | "frag" | "comp" | "geom" | "tesc" | "tese" => "glsl",
            "htm" => "html",
            other => other,
        };
        let kind = clap::ValueEnum::from_str(name, false).ok();
        if kind.is_none() && ["glsl", "hlsl", "msl", "metal"].contains(&name) {
            wrong_call("source text needs a build with the feature `source`");
        }
        kind
    }

    pub fn needs_ir(self) -> bool {
        matches!(self, Self::Ir | Self::Html)
    }

    pub fn needs_spirv(self) -> bool {
        self != Self::Spv && !self.needs_ir()
    }

    /// The profile, with what this output needs besides.
    pub fn profile(self, profile: &Profile) -> Profile {
        let mut options: Options = profile.options().clone();
        if !matches!(self, Self::Spv | Self::Ir) {
            (options.debug_names, options.describe) = (true, true);
            options.debug_info |= self == Self::Html;
        }
        let mut host = profile.host().clone();
        // Source text keeps floats exact by `precise`, which the other way of asking for that turns into.
        if !matches!(self, Self::Spv | Self::Spvasm | Self::Ir) {
            host.features -= mersey::Features::FLOAT_CONTROLS2;
        }
        // A port fills the guest's buffers, so their words must stay there.
        options.constants_on_gpu |= self.needs_spirv() && self != Self::Spvasm;
        Profile::new(host, options)
    }

    /// The main file of each stage comes before its others.
    pub fn files(
        self,
        after: Option<Step>,
        source: &Source,
        profile: &Profile,
        shaders: &[Shader],
    ) -> Result<Vec<File>, String> {
        let file = (self.needs_spirv() || self == Self::Html)
            .then(|| source.shader_file(&Overrides::default()).ok())
            .flatten();
        let names = |shader: &Shader| {
            file.as_ref()
                .map(|it| Names::of(it, shader.reflection()))
                .unwrap_or_default()
        };
        if self == Self::Html {
            let page = mersey_view::report(
                &source.name().to_string_lossy(),
                profile,
                shaders.iter().map(|it| (it, names(it))),
            );
            return Ok(vec![(".html".into(), page.into())]);
        }
        let mut files = Vec::new();
        for shader in shaders {
            let names = names(shader);
            let (stage, ir, module) = (
                shader.reflection().stage.short_name(),
                shader.ir().unwrap_or_default(),
                || Module::new(shader, &names, profile),
            );
            // A draw may have several compute passes.
            let is_pass = stage == "comp" && shader.reflection().groups.is_some();
            let owner = if is_pass {
                format!(".{}", shader.stage())
            } else {
                String::new()
            };
            let mut add = |extension: &str, bytes| {
                files.push((format!("{owner}.{stage}.{extension}"), bytes))
            };
            #[cfg(feature = "source")]
            let text = |language| {
                module()?
                    .source(language)
                    .map_err(|reason| format!("{stage}: {reason}"))
            };
            match self {
                #[cfg(feature = "adreno")]
                Self::Spv if shader.machine_code().is_some() => {
                    crate::adreno::files(source, profile, shader).for_each(|it| add(it.0, it.1))
                }
                Self::Spvasm => add("spvasm", module()?.assembly().into()),
                #[cfg(feature = "source")]
                Self::Glsl => add("glsl", text(Language::Glsl)?.into()),
                #[cfg(feature = "source")]
                Self::Hlsl => add("hlsl", text(Language::Hlsl)?.into()),
                #[cfg(feature = "source")]
                Self::Msl => add("msl", text(Language::Msl)?.into()),
                Self::Ir => add(
                    "ir",
                    after
                        .map_or(ir, |step| {
                            mersey_view::ir_after(ir, &name_of(step))
                                .unwrap_or("; a generated stage lacks this step\n")
                        })
                        .into(),
                ),
                _ => add("spv", little_endian(shader.spirv())),
            }
            add(
                "json",
                (serde_json::to_string_pretty(shader.reflection()).map_err(|it| it.to_string())?
                    + "\n")
                    .into(),
            );
        }
        Ok(files)
    }
}
