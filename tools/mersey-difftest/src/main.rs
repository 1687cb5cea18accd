//! Runs random programs on the interpreter and compiled, and saves each failure as a small job.

use std::collections::BTreeMap;
use std::error::Error;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;
use std::{fmt, thread};

use clap::{Parser, ValueEnum};
use mersey::adreno::Generation;
use mersey::{Console, Host};
use mersey_difftest::{Engine, Fault, Program, Run, STATEMENTS, Style, Tester, random_in};
use mersey_run::{Device, DeviceOptions};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Vulkan,
    A6xx,
    A4xx,
}

impl Target {
    fn generation(self) -> Option<Generation> {
        match self {
            Self::Vulkan => None,
            Self::A6xx => Some(Generation::A6xx),
            Self::A4xx => Some(Generation::A4xx),
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Guest {
    Ps4,
    Ps5,
}

/// Compares mersey's shaders with the reference interpreter, on random programs.
#[derive(Parser)]
struct Arguments {
    /// What runs the compiled programs.
    #[arg(long, default_value = "vulkan")]
    engine: Target,
    /// The console that the programs are for [default: a PS5 for one seed in four]
    #[arg(long)]
    guest: Option<Guest>,
    /// The seed of the first program. Each later program has the next seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many programs to run [default: 1000, or no limit with --minutes]
    #[arg(long)]
    count: Option<u64>,
    /// Start no program after this many minutes.
    #[arg(long)]
    minutes: Option<f64>,
    /// Where each failure is saved, in a folder named after its seed.
    #[arg(long, default_value = "target/difftest")]
    out_dir: PathBuf,
    /// The most statements at the top of a program. Fewer are quicker for the driver.
    #[arg(long, default_value_t = STATEMENTS)]
    statements: usize,
    /// Run only the form that the compiler chooses.
    #[arg(long)]
    chosen_form: bool,
    /// Go on after a failure.
    #[arg(long)]
    keep_going: bool,
    /// How many programs run at once [default: one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// The Vulkan device: its index, or a part of its name.
    #[arg(long)]
    device: Option<String>,
    /// Run under the validation layer.
    #[arg(long)]
    validate: bool,
    /// Print the assembly of the first program, and run nothing.
    #[arg(long)]
    print: bool,
}

impl Arguments {
    fn program(&self, host: &Host, seed: u64) -> (Program, Style) {
        let guest = match (self.guest, seed % 4) {
            (Some(Guest::Ps5), _) | (None, 2) => Console::Ps5,
            _ => Console::Ps4,
        };
        random_in(guest, host, seed, self.statements)
    }
}

#[derive(Default)]
struct Summary {
    programs: u64,
    /// How many shaders of each description were compared, and how many were approximate or
    /// refused.
    shaders: BTreeMap<String, [u64; 2]>,
    /// The seeds that failed, by the opcodes that were left after shrinking.
    failures: BTreeMap<String, Vec<u64>>,
}

impl Summary {
    fn count(&mut self, style: Style, run: Run) {
        let description = match (run.forced, run.form) {
            (_, None) => "beyond the target".into(),
            (Some(form), _) => format!("forced {form}"),
            (None, Some(form)) => format!("{style:?} style, {form} form").to_lowercase(),
        };
        self.shaders.entry(description).or_default()[usize::from(!run.compared)] += 1;
    }

    fn failed(&self) -> usize {
        self.failures.values().map(Vec::len).sum()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:32}{:>10}{:>14}", "shaders", "agreed", "not compared")?;
        for (description, [agreed, approximate]) in &self.shaders {
            writeln!(f, "{description:32}{agreed:10}{approximate:14}")?;
        }
        for (opcodes, seeds) in &self.failures {
            writeln!(
                f,
                "{} failed with [{opcodes}]; first seed {}",
                seeds.len(),
                seeds[0]
            )?;
        }
        write!(f, "{} programs, {} failed", self.programs, self.failed())
    }
}

/// What the threads share.
struct Campaign {
    arguments: Arguments,
    start: Instant,
    started: AtomicU64,
    stopped: AtomicBool,
    summary: Mutex<Summary>,
}

impl Campaign {
    fn next_seed(&self) -> Option<u64> {
        let Arguments {
            seed,
            count,
            minutes,
            ..
        } = self.arguments;
        let count = count.unwrap_or(if minutes.is_some() { u64::MAX } else { 1000 });
        let late = minutes.is_some_and(|it| self.start.elapsed().as_secs_f64() >= 60.0 * it);
        let index = self.started.fetch_add(1, Relaxed);
        (index < count && !late && !self.stopped.load(Relaxed)).then(|| seed.wrapping_add(index))
    }

    fn summary(&self) -> MutexGuard<'_, Summary> {
        self.summary.lock().expect("counting does not panic")
    }

    /// An Adreno needs none.
    fn open_device(&self) -> Result<Option<Device>> {
        if self.arguments.engine.generation().is_some() {
            return Ok(None);
        }
        let mut options = DeviceOptions::default();
        options.selector = self.arguments.device.clone();
        options.validate = self.arguments.validate;
        Ok(Some(Device::open(&options)?))
    }

    /// Each thread has a device of its own, since runs on one device take turns.
    fn work(&self) -> Result<()> {
        let mut device = self.open_device()?;
        while let Some(seed) = self.next_seed() {
            if let Some(Fault::Device(_)) = self.try_seed(self.engine(device.as_ref()), seed)? {
                // The device may have hung.
                device = self.open_device()?;
            }
            let mut summary = self.summary();
            summary.programs += 1;
            if summary.programs.is_multiple_of(1000) {
                eprintln!("{} programs, {} failed", summary.programs, summary.failed());
            }
        }
        Ok(())
    }

    fn engine<'a>(&self, device: Option<&'a Device>) -> Engine<'a> {
        device.map_or_else(
            || Engine::Adreno(self.arguments.engine.generation().unwrap_or_default()),
            Engine::Vulkan,
        )
    }

    fn try_seed(&self, engine: Engine<'_>, seed: u64) -> Result<Option<Fault>> {
        let ((program, style), tester) = (
            self.arguments.program(&engine.host(), seed),
            Tester::new(engine),
        );
        let checked = match self.arguments.chosen_form {
            true => tester.check_chosen(&program).map(|run| vec![run]),
            false => tester.check(&program),
        };
        let failure = match checked {
            Ok(runs) => {
                runs.into_iter()
                    .for_each(|run| self.summary().count(style, run));
                return Ok(None);
            }
            Err(failure) => failure,
        };
        self.stopped.fetch_or(!self.arguments.keep_going, Relaxed);
        let (program, failure) = tester.shrink(program, failure);
        let folder = self.arguments.out_dir.join(format!("seed-{seed}"));
        failure.save(&program, &folder)?;
        println!("{}: {failure}", folder.display());
        let opcodes = Vec::from_iter(program.mnemonics()).join(" ");
        self.summary()
            .failures
            .entry(opcodes)
            .or_default()
            .push(seed);
        Ok(Some(failure.fault))
    }

    /// Whether every program agreed.
    fn run(&self) -> Result<bool> {
        let threads = self
            .arguments
            .threads
            .map_or_else(thread::available_parallelism, Ok)?;
        if let Some(device) = self.open_device()? {
            println!(
                "{}, subgroups of {}",
                device.name(),
                device.host().subgroup_size
            );
        }
        let work = || {
            self.work()
                .inspect_err(|_| self.stopped.store(true, Relaxed))
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..threads.get()).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .try_for_each(|it| it.join().map_err(|_| "the tester panicked")?)
        })?;
        let summary = self.summary();
        println!("{summary}, in {:.0?}", self.start.elapsed());
        Ok(summary.failures.is_empty())
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if arguments.print {
        let host = arguments
            .engine
            .generation()
            .map(Into::into)
            .unwrap_or_default();
        print!("{}", arguments.program(&host, arguments.seed).0);
        return ExitCode::SUCCESS;
    }
    let campaign = Campaign {
        arguments,
        start: Instant::now(),
        started: AtomicU64::new(0),
        stopped: AtomicBool::new(false),
        summary: Mutex::default(),
    };
    match campaign.run() {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
