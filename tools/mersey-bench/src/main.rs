//! Measures the three costs of a recompiler: its own compile, the driver's compile of its output,
//! and that output's time on a device. `scripts/bench` runs it, and `docs/performance.md` has the
//! methods.

mod adreno;
mod bindless;
mod callgrind;
mod compile;
mod draws;
mod driver;
mod guard;
mod patterns;
mod peers;
mod ps5;
mod report;
mod run_time;
mod sets;
mod synthetic;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

use crate::report::Report;
use crate::sets::Sets;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(about = "Measures mersey against its targets")]
enum Command {
    /// Prints the table of targets
    Table {
        /// The folder that has `corpus` and `reference`
        #[arg(long, default_value = "../shared")]
        shared: PathBuf,
        /// The folder into which the PS4 set was unpacked. Without it, its rows are left out
        #[arg(long)]
        ps4: Option<PathBuf>,
        /// Print the figure of each shader too
        #[arg(long)]
        each: bool,
        /// The parts to measure; by default all
        parts: Vec<Part>,
    },
    /// Fails if a figure of the project's own shaders has moved by more than 5%
    Guard {
        /// Record today's figures instead
        #[arg(long)]
        bless: bool,
    },
    #[command(flatten)]
    Inner(Inner),
}

#[derive(Subcommand)]
enum Inner {
    /// Compiles each input twice, for callgrind to count the second
    #[command(hide = true)]
    Count {
        inputs: Vec<PathBuf>,
        #[arg(long)]
        adreno: bool,
    },
    /// Compiles two variants of each draw, for callgrind to count
    #[command(hide = true)]
    CountVariants { jobs: Vec<PathBuf> },
    /// Has RADV compile one job. `RADV_DEBUG=shaders` then lists the code
    Code {
        job: PathBuf,
        #[arg(long)]
        relaxed_floats: bool,
        /// Compile for the `amd` preset with subgroups of this size, and not for the device
        #[arg(long)]
        subgroup_size: Option<u32>,
    },
    /// Prints the rows of a part that need a process with another driver
    #[command(hide = true)]
    Apart {
        part: Part,
        shared: PathBuf,
        ps4: Option<PathBuf>,
        #[arg(long)]
        each: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Compile,
    SecondVariant,
    Draw,
    Growth,
    Allocations,
    Words,
    RoundTrip,
    Bindless,
    Patterns,
    Stutter,
    RunTime,
    Forms,
    Ps5,
    Groups,
    Turnip,
    AdrenoCompile,
}

fn table(sets: &Sets, parts: &[Part], report: &Report) -> Result<()> {
    report.head();
    let all = Part::value_variants().iter();
    for part in all.filter(|part| parts.is_empty() || parts.contains(part)) {
        let measure = match part {
            Part::Compile => compile::cost,
            Part::SecondVariant => draws::second_variant,
            Part::Draw => draws::lookup,
            Part::Growth => compile::growth,
            Part::Allocations => compile::allocations,
            Part::Words => compile::words,
            Part::RoundTrip => driver::round_trip,
            Part::Bindless => bindless::round_trip,
            Part::Patterns => patterns::all,
            Part::Stutter => driver::stutter,
            Part::RunTime => run_time::against_originals,
            Part::Forms => run_time::of_forms,
            Part::Ps5 => ps5::all,
            Part::Groups => ps5::on_newer_lavapipe,
            Part::Turnip => adreno::against_turnip,
            Part::AdrenoCompile => adreno::cost,
        };
        measure(sets, report)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Table {
            shared,
            ps4,
            each,
            parts,
        } => Sets::open(&shared, ps4).and_then(|sets| table(&sets, &parts, &Report { each })),
        Command::Guard { bless: true } => guard::bless(),
        Command::Guard { .. } => guard::check(),
        Command::Inner(Inner::Count { inputs, adreno }) => {
            compile::under_callgrind(&inputs, adreno)
        }
        Command::Inner(Inner::CountVariants { jobs }) => draws::under_callgrind(&jobs),
        Command::Inner(Inner::Code {
            job,
            relaxed_floats,
            subgroup_size,
        }) => driver::show(
            &job,
            sets::Floats::ALL[usize::from(relaxed_floats)],
            subgroup_size,
        ),
        Command::Inner(Inner::Apart {
            part,
            shared,
            ps4,
            each,
        }) => {
            let measure = match part {
                Part::Patterns => patterns::round_trip,
                Part::Ps5 => ps5::round_trip,
                Part::Groups => ps5::groups,
                _ => driver::round_trip_on_navi21,
            };
            Sets::open(&shared, ps4).and_then(|sets| measure(&sets, &Report { each }))
        }
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
