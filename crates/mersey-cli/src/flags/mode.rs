//! The flags that say which console some code is for, and in which of its modes.

use mersey::Console;
use mersey_gcn::{Generation, Isa};

use super::{Parsed, one_of};
use crate::console::wrong_call;

/// The console and its mode.
#[derive(clap::Args)]
pub struct ModeFlags {
    /// The console that bare code and assembly are for: ps4 or ps5 [default: what the input says, or ps4]
    #[arg(long, value_parser = guest)]
    pub guest: Option<Console>,
    /// The lanes of a wave in a PS5's code: 32 or 64 [default: what the input says or its code suggests]
    #[arg(long, value_name = "N", value_parser = wave_size)]
    pub wave_size: Option<u32>,
    /// The code is for a PS4 Pro in Neo mode
    #[arg(long)]
    pub neo: bool,
}

impl ModeFlags {
    /// The instruction set that the flags choose of a generation's two, unless they leave it open.
    pub fn isa(&self, generation: Generation) -> Option<Isa> {
        match (generation, self.wave_size) {
            (Generation::Gfx7, Some(32)) => {
                wrong_call("only a PS5 has waves of 32 lanes (--guest ps5)")
            }
            (Generation::Gfx7, _) => Some(if self.neo { Isa::Neo } else { Isa::Base }),
            (Generation::Gfx10, lanes) => Some(if lanes? == 32 {
                Isa::Rdna32
            } else {
                Isa::Rdna64
            }),
        }
    }
}

pub fn guest(text: &str) -> Parsed<Console> {
    one_of(text, &[("ps4", Console::Ps4), ("ps5", Console::Ps5)])
}

fn wave_size(text: &str) -> Parsed<u32> {
    one_of(text, &[("32", 32), ("64", 64)])
}
