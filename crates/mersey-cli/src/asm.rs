//! `mersey asm`.

use std::path::PathBuf;

use crate::console::{Console, Result};
use crate::flags::ModeFlags;
use crate::inputs::generation;
use crate::inputs::{assemble, is_standard};
use crate::outputs::{Output, Outputs};

#[derive(clap::Args)]
pub struct Arguments {
    /// GCN assembly, in the syntax of llvm-mc; `-` for standard input
    file: PathBuf,
    /// Where the code goes; `-` for standard output
    #[arg(short, long = "output", value_name = "OUT")]
    out: PathBuf,
    #[command(flatten)]
    mode: ModeFlags,
}

pub fn asm(Arguments { file, out, mode }: &Arguments, console: &mut Console) -> Result<()> {
    let generation = generation(mode.guest.unwrap_or_default());
    let isa = mode.isa(generation);
    let bytes = assemble(file, |text| {
        isa.map_or_else(|| generation.assemble(text), |isa| isa.assemble(text))
    })?;
    if is_standard(out) {
        console.write(&bytes);
        return Ok(());
    }
    Outputs::sparing([file.clone()]).write(
        file,
        &[Output {
            path: out.clone(),
            bytes,
        }],
    )
}
