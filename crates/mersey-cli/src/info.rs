//! `mersey info`.

use std::path::PathBuf;

use mersey::{Compiler, Shader};
use mersey_gcn::ShaderFile;
use mersey_view::{Names, Table, facts, registers, resources};
use serde_json::json;

use crate::console::{At, Console, Result};
use crate::emit::Emit;
use crate::explain::explain;
use crate::flags::{CompilerFlags, GuestFlags};
use crate::inputs::Source;

#[derive(clap::Args)]
pub struct Arguments {
    /// A shader file, a job, or `-` for standard input
    input: PathBuf,
    /// Print JSON, with the whole reflection of each stage
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compiler: CompilerFlags,
    #[command(flatten)]
    guest: GuestFlags,
}

/// Rows in columns. A file's own text cannot steer the terminal.
fn aligned<const N: usize>(title: &str, rows: &[[String; N]]) -> String {
    let widths: [usize; N] = std::array::from_fn(|at| {
        rows.iter()
            .map(|row| row[at].chars().count())
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = String::from_iter(
            row.iter()
                .zip(widths)
                .map(|(cell, width)| format!("  {cell:width$}")),
        );
        cells.trim_end().replace(char::is_control, "?") + "\n"
    };
    if rows.is_empty() {
        String::new()
    } else {
        format!("{title}\n{}", String::from_iter(rows.iter().map(line)))
    }
}

fn header(file: Option<&ShaderFile>) -> Table<2> {
    let mut rows = vec![(
        "kind",
        file.map_or("job".into(), |it| it.container.to_string()),
    )];
    rows.extend(
        file.and_then(|it| it.stage)
            .map(|it| ("stage", it.to_string())),
    );
    rows.extend(file.map(|it| ("code", format!("{} bytes", 4 * it.code.len()))));
    rows.extend(
        file.and_then(|it| it.hash)
            .map(|it| ("hash", format!("{it:#018x}"))),
    );
    rows.into_iter()
        .map(|(name, text)| [name.into(), text])
        .collect()
}

fn stage(shader: &Shader, file: Option<&ShaderFile>) -> String {
    let reflection = shader.reflection();
    let names = file.map(|it| Names::of(it, reflection)).unwrap_or_default();

    let title = format!("\n{} as {}", shader.stage(), reflection.stage.short_name());
    [
        aligned(&title, &facts(reflection)),
        aligned("registers", &registers(reflection)),
        aligned("resources", &resources(reflection, &names)),
    ]
    .concat()
}

pub fn info(arguments: &Arguments, console: &mut Console) -> Result<()> {
    let source = Source::named(&arguments.input);
    let (input, file) = (
        source.load(&arguments.guest.overrides()?, console)?,
        source.shader_file(),
    );
    let (profile, header) = (
        Emit::Spvasm.profile(&arguments.compiler.profile(input.profile())),
        header(file.as_ref()),
    );
    let compiled = Compiler::default().compile_input(&profile, &input);
    let shaders = compiled.as_deref().unwrap_or_default();
    if arguments.json {
        let header =
            serde_json::Map::from_iter(header.into_iter().map(|[name, text]| (name, text.into())));
        let errors = compiled
            .as_ref()
            .err()
            .map_or(&[][..], |it| it.diagnostics());
        let stages = Vec::from_iter(shaders.iter().map(Shader::reflection));
        let all = json!({ "header": header, "stages": stages, "errors": errors });
        console.print(serde_json::to_string_pretty(&all).at(&source.path)? + "\n");
    } else {
        console.print(aligned(&source.path.display().to_string(), &header));
        shaders
            .iter()
            .for_each(|shader| console.print(stage(shader, file.as_ref())));
    }
    compiled
        .map(drop)
        .map_err(|error| explain(&source, &profile, &error))
}
