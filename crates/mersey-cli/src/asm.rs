//! `mersey asm`.

use std::path::PathBuf;

use mersey_job::limits::TEXT_BYTES;

use crate::console::{At, Failure, Result};
use crate::flags::ModeFlag;
use crate::inputs::read_up_to;
use crate::outputs::{Output, Outputs, little_endian};

#[derive(clap::Args)]
pub struct Arguments {
    /// GCN assembly, in the syntax of llvm-mc
    file: PathBuf,
    /// Where the code goes
    #[arg(short, long = "output", value_name = "OUT")]
    out: PathBuf,
    #[command(flatten)]
    mode: ModeFlag,
}

pub fn asm(Arguments { file, out, mode }: &Arguments) -> Result<()> {
    let bytes = read_up_to(file, TEXT_BYTES)?;
    if bytes.len() as u64 > TEXT_BYTES {
        let message = format_args!("it is larger than the limit of {} MiB", TEXT_BYTES >> 20);
        return Err(Failure::at(file, message));
    }
    let text = str::from_utf8(&bytes)
        .map_err(|_| "it is not UTF-8 text")
        .at(file)?;
    let code = mode.isa().assemble(text).at(file)?;
    let output = Output {
        path: out.clone(),
        bytes: little_endian(&code),
    };
    Outputs::sparing([file.clone()]).write(file, &[output])
}
