//! `mersey bench`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use mersey::{Compiler, Input, Profile};

use crate::console::{At, Console, Result};
use crate::flags::{CompilerFlags, GuestFlags};
use crate::inputs;

#[derive(clap::Args)]
pub struct Arguments {
    /// Shader files, jobs, or folders to search for them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// How many times to compile each input
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    iterations: u32,
    #[command(flatten)]
    compiler: CompilerFlags,
    #[command(flatten)]
    guest: GuestFlags,
}

pub fn bench(arguments: &Arguments, console: &mut Console) -> Result<()> {
    let overrides = arguments.guest.overrides(&arguments.compiler.mode)?;
    let sources = inputs::find(&arguments.inputs, console);
    let mut compiler = Compiler::default();
    let mut times = vec![Duration::ZERO; arguments.iterations as usize];

    console.print(format_args!(
        "{:>10} {:>10} {:>8}  input\n",
        "min us", "median us", "words"
    ));
    for source in sources {
        if console.is_closed() {
            break;
        }
        let measured = (source.load(&overrides, console)).and_then(|input| {
            measure(
                &mut compiler,
                &arguments
                    .compiler
                    .profile(input.profile())
                    .for_guest(input.guest()),
                &input,
                &mut times,
            )
            .at(&source.path)
        });
        if let Some(words) = console.report(measured) {
            times.sort_unstable();
            let [min, median] = [0, times.len() / 2].map(|index| times[index].as_secs_f64() * 1e6);
            let path = source.path.display();
            console.print(format_args!("{min:10.1} {median:10.1} {words:8}  {path}\n"));
        }
    }
    Ok(())
}

/// Fills `times`, and gives the SPIR-V words of all stages.
fn measure(
    compiler: &mut Compiler,
    profile: &Profile,
    input: &Input,
    times: &mut [Duration],
) -> std::result::Result<usize, mersey::Error> {
    let mut words = 0;
    for time in times {
        let start = Instant::now();
        words = compile_once(compiler, profile, input)?;
        *time = start.elapsed();
    }
    Ok(words)
}

/// One whole compile, with the freeing of its result. Profilers select it by this name.
#[inline(never)]
fn compile_once(
    compiler: &mut Compiler,
    profile: &Profile,
    input: &Input,
) -> std::result::Result<usize, mersey::Error> {
    let shaders = compiler.compile_input(profile, input)?;
    Ok(shaders.iter().map(|shader| shader.spirv().len()).sum())
}
