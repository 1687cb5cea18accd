//! `mersey info`.

use std::path::PathBuf;

use mersey::{Compiler, Input, Overrides, Shader};
use mersey_gcn::ShaderFile;
use mersey_view::{Names, Table, constants, facts, registers, resources};
use serde_json::json;

use crate::console::{At, Console, Result};
use crate::emit::Emit;
use crate::explain::explain;
use crate::flags::{CompilerFlags, GuestFlags};
use crate::inputs::generation;
use crate::inputs::{self, Source};

#[derive(clap::Args)]
pub struct Arguments {
    /// Shader files, jobs, folders to search for them, or `-` for standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Print JSON, with the whole reflection of each stage: an object for each input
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

fn header(input: &Input, file: Option<&ShaderFile>) -> Table<2> {
    let mut rows = vec![(
        "kind",
        file.map_or("job".into(), |it| it.container.to_string()),
    )];
    rows.push(("guest", generation(input.guest()).to_string()));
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

fn stage(input: &Input, shader: &Shader, file: Option<&ShaderFile>) -> String {
    let reflection = shader.reflection();
    let names = file.map(|it| Names::of(it, reflection)).unwrap_or_default();

    let id = input
        .program_id(shader.stage())
        .map(|it| ["id".into(), format!("{it:#018x}")]);
    let title = format!("\n{} as {}", shader.stage(), reflection.stage.short_name());
    [
        aligned(
            &title,
            &Vec::from_iter(id.into_iter().chain(facts(reflection))),
        ),
        aligned("registers", &registers(reflection)),
        aligned("resources", &resources(reflection, &names)),
        aligned("constants", &constants(reflection)),
    ]
    .concat()
}

pub fn info(arguments: &Arguments, console: &mut Console) -> Result<()> {
    let overrides = arguments.guest.overrides(&arguments.compiler.mode)?;
    for (at, source) in inputs::find(&arguments.inputs, console).iter().enumerate() {
        if at > 0 && !arguments.json {
            console.print("\n");
        }
        let shown = show(arguments, source, &overrides, console);
        console.report(shown);
    }
    Ok(())
}

fn show(
    arguments: &Arguments,
    source: &Source,
    overrides: &Overrides,
    console: &mut Console,
) -> Result<()> {
    let (input, file) = (
        source.load(overrides, console)?,
        source.shader_file(overrides).ok(),
    );
    let (profile, header) = (
        Emit::Spvasm.profile(
            &arguments
                .compiler
                .profile(input.profile())
                .for_guest(input.guest()),
        ),
        header(&input, file.as_ref()),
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
        let all = json!({ "path": source.path.to_string_lossy(), "header": header, "stages": stages, "errors": errors });
        console.print(serde_json::to_string_pretty(&all).at(&source.path)? + "\n");
    } else {
        console.print(aligned(&source.path.display().to_string(), &header));
        shaders
            .iter()
            .for_each(|shader| console.print(stage(&input, shader, file.as_ref())));
    }
    compiled
        .map(drop)
        .map_err(|error| explain(source, &profile, &error))
}
