//! The `mersey` command. `docs/command.md` is its manual.

#[cfg(feature = "adreno")]
mod adreno;
mod asm;
mod bench;
mod check;
mod compare;
mod compile;
mod console;
mod devices;
mod disasm;
mod dumps;
mod emit;
mod explain;
mod flags;
mod info;
mod inputs;
mod outputs;
mod picture;
mod run;
mod scan;
mod summary;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use crate::console::Console;

/// Recompiles PlayStation 4 and 5 (AMD GCN and RDNA) shaders to SPIR-V, source text or Adreno machine code
#[derive(Parser)]
#[command(
    name = "mersey",
    version,
    after_help = "Examples:
  mersey info shader.sb
  mersey compile shader.sb --emit html
  mersey run examples/mandelbrot --out-dir out

Exit status: 0 for success, 1 for a failed input or expectation, 2 for a wrong call."
)]
enum Command {
    /// Compile shaders or jobs, with a reflection in JSON
    #[command(after_help = "Examples:
  mersey compile shader.sb                          writes shader.frag.spv and shader.frag.json
  mersey compile shader.sb --emit glsl -o -         prints GLSL
  mersey compile dumps --emit html --out-dir pages  writes a page for each, and pages/index.html
  mersey compile job --target a6xx                  writes machine code for an Adreno")]
    Compile(compile::Arguments),
    /// Show the header, registers, resources and assumptions of a shader
    #[command(after_help = "Examples:
  mersey info shader.sb
  mersey info job --json")]
    Info(info::Arguments),
    /// Run a job, write its results and check its expectations
    #[command(after_help = "Examples:
  mersey run job --out-dir out                     writes each region and target
  mersey run job --compare                         finds the first store that the device gets wrong
  mersey run job --engine interpreter --trace=0:0:5")]
    Run(run::Arguments),
    /// Print a shader as GCN assembly
    #[command(after_help = "Examples:
  mersey disasm shader.sb
  echo 7e0002f2 bf810000 | mersey disasm -")]
    Disasm(disasm::Arguments),
    /// Assemble GCN assembly into raw code
    #[command(after_help = "Examples:
  mersey asm shader.s -o shader.bin
  mersey asm shader.s -o shader.bin --guest ps5")]
    Asm(asm::Arguments),
    /// Extract the shaders that lie inside larger files
    #[command(after_help = "Example:
  mersey scan eboot.elf --out-dir found")]
    Scan(scan::Arguments),
    /// Time the compiler
    #[command(after_help = "Example:
  mersey bench dumps --iterations 1000")]
    Bench(bench::Arguments),
    /// List the Vulkan devices, with what each lacks
    Devices,
    /// Test a Vulkan device, and write a report and a description for --host
    #[command(after_help = "Example:
  mersey check && mersey compile shader.sb --host mersey-host.json")]
    Check(check::Arguments),
    /// Print completions for a shell
    #[command(after_help = "Example:
  source <(mersey completions bash)")]
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

fn completions(shell: Shell, console: &mut Console) {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "mersey", &mut script);
    console.write(&script);
}

fn main() -> ExitCode {
    let mut console = Console::default();
    let outcome = match Command::parse() {
        Command::Compile(arguments) => compile::compile(&arguments, &mut console),
        Command::Info(arguments) => info::info(&arguments, &mut console),
        Command::Run(arguments) => run::run(&arguments, &mut console),
        Command::Disasm(arguments) => disasm::disasm(&arguments, &mut console),
        Command::Asm(arguments) => asm::asm(&arguments, &mut console),
        Command::Scan(arguments) => scan::scan(&arguments, &mut console),
        Command::Bench(arguments) => bench::bench(&arguments, &mut console),
        Command::Check(arguments) => check::check(&arguments, &mut console),
        Command::Devices => devices::devices(&mut console),
        Command::Completions { shell } => {
            completions(shell, &mut console);
            Ok(())
        }
    };
    console.report(outcome);
    console.status()
}
