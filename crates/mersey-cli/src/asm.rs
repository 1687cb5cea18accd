//! `mersey asm`.

use std::path::PathBuf;

use crate::console::{Console, Result};
use crate::flags::ModeFlag;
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
    mode: ModeFlag,
}

pub fn asm(Arguments { file, out, mode }: &Arguments, console: &mut Console) -> Result<()> {
    let bytes = assemble(file, mode.isa())?;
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
