//! `mersey compile`.

use std::path::PathBuf;

use mersey::Shader;

use crate::console::{At, Console, Result};
use crate::flags::{CompilerFlags, GuestFlags};
use crate::inputs::{self, Source};
use crate::outputs::{Output, Outputs, little_endian};

#[derive(clap::Args)]
pub struct Arguments {
    /// Shader files, jobs, or folders to search for them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Where NAME.STAGE.spv and NAME.STAGE.json go [default: beside each input]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// What to write beside the reflection
    #[arg(long, value_enum, ignore_case = true, default_value = "spv")]
    emit: Emit,
    #[command(flatten)]
    compiler: CompilerFlags,
    #[command(flatten)]
    guest: GuestFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// A SPIR-V module
    Spv,
    /// mersey's IR, as text
    Ir,
}

pub fn compile(arguments: &Arguments, console: &mut Console) -> Result<()> {
    let overrides = arguments.guest.overrides()?;
    let sources = inputs::find(&arguments.inputs, console);
    let read = sources.iter().flat_map(Source::files);
    let mut outputs = Outputs::sparing(
        read.chain(arguments.guest.fetch_shader.clone())
            .chain(arguments.guest.copy_shader.clone()),
    );
    let mut compiler = arguments.compiler.compiler();
    if arguments.emit == Emit::Ir {
        compiler.keep_ir();
    }

    for source in &sources {
        let outcome = source.load(&overrides, console).and_then(|input| {
            let mut files = Vec::new();
            for shader in compiler.compile_input(&input).at(&source.path)? {
                console.warn_if_approximate(&source.path, shader.reflection());
                files.extend(arguments.files(source, &shader)?);
            }
            outputs.write(&source.path, &files)?;
            Ok(files)
        });
        for file in console.report(outcome).into_iter().flatten() {
            console.print(format_args!("{}\n", file.path.display()));
        }
    }
    Ok(())
}

impl Arguments {
    fn files(&self, source: &Source, shader: &Shader) -> Result<[Output; 2]> {
        let file = |extension: &str, bytes| {
            let mut name = source.name();
            name.push(format!(
                ".{}.{extension}",
                shader.reflection().stage.short_name()
            ));
            let path = match &self.out_dir {
                Some(folder) => folder.join(name),
                None => source.path.with_file_name(name),
            };
            Output { path, bytes }
        };
        let code = match self.emit {
            Emit::Spv => file("spv", little_endian(shader.spirv())),
            Emit::Ir => file(
                "ir",
                shader
                    .ir()
                    .ok_or("the compiler kept no IR")
                    .at(&source.path)?
                    .into(),
            ),
        };
        let reflection = serde_json::to_string_pretty(shader.reflection()).at(&source.path)? + "\n";
        Ok([code, file("json", reflection.into())])
    }
}
