//! The `mersey` command. `docs/command.md` is its manual.

#[cfg(feature = "adreno")]
mod adreno;
mod asm;
mod bench;
mod compile;
mod console;
mod disasm;
mod dumps;
mod flags;
mod inputs;
mod outputs;
mod picture;
mod run;
mod scan;
mod summary;

use std::process::ExitCode;

use clap::Parser;

use crate::console::Console;

/// Recompiles PlayStation 4 (AMD GCN) shaders to SPIR-V
#[derive(Parser)]
#[command(
    name = "mersey",
    version,
    after_help = "Exit status: 0 for success, 1 for a failed input or expectation, 2 for a wrong call."
)]
enum Command {
    /// Compile shaders or jobs to SPIR-V, with a reflection in JSON
    Compile(compile::Arguments),
    /// Run a job, write its results and check its expectations
    Run(run::Arguments),
    /// Print a shader as GCN assembly
    Disasm(disasm::Arguments),
    /// Assemble GCN assembly into raw code
    Asm(asm::Arguments),
    /// Extract the shaders that lie inside larger files
    Scan(scan::Arguments),
    /// Time the compiler
    Bench(bench::Arguments),
}

fn main() -> ExitCode {
    let mut console = Console::default();
    let outcome = match Command::parse() {
        Command::Compile(arguments) => compile::compile(&arguments, &mut console),
        Command::Run(arguments) => run::run(&arguments, &mut console),
        Command::Disasm(arguments) => disasm::disasm(&arguments, &mut console),
        Command::Asm(arguments) => asm::asm(&arguments),
        Command::Scan(arguments) => scan::scan(&arguments, &mut console),
        Command::Bench(arguments) => bench::bench(&arguments, &mut console),
    };
    console.report(outcome);
    console.status()
}
