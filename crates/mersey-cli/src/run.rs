//! `mersey run`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use mersey::{Host, Options, Profile};
use mersey_gcn::{Guest, Isa};
use mersey_job::{Job, Results};
use mersey_run::{Device, DeviceOptions};
use mersey_sim::{Settings, Watch};

use crate::console::{At, Console, Failure, Result, wrong_call};
use crate::explain::explain;
use crate::flags::CompilerFlags;
use crate::inputs::{Source, check_guest};
use crate::outputs::{Output, Outputs};
use crate::{compare, picture};

#[derive(clap::Args)]
pub struct Arguments {
    /// A job.json, or its folder
    job: PathBuf,
    /// Where each region and target goes, as NAME.bin; targets also as NAME.png, and a wrong one as
    /// NAME.diff.png [default: nowhere]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// What runs the job
    #[arg(long, value_enum, ignore_case = true, default_value = "vulkan")]
    engine: Engine,
    /// The Vulkan device, by index or by part of its name [default: a GPU, or else lavapipe]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Run under the Vulkan validation layer, and fail if it reports anything
    #[arg(long)]
    validate: bool,
    /// How long the device may take [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// Run a compute job on the interpreter too, and name the first store that differs
    #[arg(long)]
    compare: bool,
    /// With the interpreter, print each instruction of one wave and the registers that it changed
    #[arg(long, value_name = "X,Y,Z:WAVE:LANE", value_parser = watch)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    trace: Option<Watch>,
    /// How many instructions the interpreter may run [default: 10000000], or an Adreno [default:
    /// 100000000]
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    #[command(flatten)]
    compiler: CompilerFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Engine {
    /// The compiled SPIR-V, on a Vulkan device
    Vulkan,
    /// The reference interpreter, which runs compute jobs and needs no device
    Interpreter,
    /// The compiled machine code, on a simulated Adreno a630
    #[cfg(feature = "adreno")]
    A6xx,
    /// The same, on a simulated a420
    #[cfg(feature = "adreno")]
    A4xx,
}

/// Parses a group, a wave and a lane. Numbers that are left off the end of either list are 0.
fn watch(text: &str) -> std::result::Result<Watch, String> {
    fn numbers<const N: usize>(text: &str, separator: char) -> Option<[u32; N]> {
        let mut numbers = [0; N];
        for (index, part) in text.split(separator).enumerate() {
            *numbers.get_mut(index)? = part.trim().parse().ok()?;
        }
        Some(numbers)
    }
    let (group, within) = text.split_once(':').unwrap_or((text, "0"));
    let parsed = numbers(group, ',').zip(numbers(within, ':'));
    let (group, [wave, lane]) =
        parsed.ok_or("give a group, a wave and a lane, as in 2,0,0:1:17")?;
    Ok(Watch { group, wave, lane })
}

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<()> {
    if arguments.trace.is_some() && !matches!(arguments.engine, Engine::Interpreter) {
        wrong_call("--trace needs --engine interpreter");
    }
    if arguments.compare && matches!(arguments.engine, Engine::Interpreter) {
        wrong_call("--compare sets another engine against the interpreter");
    }
    let source = Source::named(&arguments.job);
    let path = &source.path;
    if !source.is_job() {
        return Err(Failure::at(
            path,
            "only a job can be run: give a job.json or its folder",
        ));
    }
    let job = Job::load(path)?;
    check_guest(path, &job, arguments.compiler.mode.guest)?;
    if arguments.compiler.mode.wave_size.is_some() {
        console.warn(path, "--wave-size does not apply to a job");
    }
    let results = match arguments.engine {
        Engine::Vulkan => on_vulkan(arguments, path, &job, console)?,
        Engine::Interpreter => interpret(arguments, &job, console).at(path)?,
        #[cfg(feature = "adreno")]
        Engine::A6xx | Engine::A4xx => on_adreno(arguments, path, &job, console).at(path)?,
    };

    for &words in &results.approximated {
        let address = Guest::of_console(job.guest).image(words).base();
        console.warn(
            path,
            format_args!("the texture at {address:#x} was looked up, and its use is approximate"),
        );
    }
    for page in &results.faults {
        console.warn(
            path,
            format_args!("the page at {page:#x} was touched, and is not mapped"),
        );
    }
    if let Some(folder) = &arguments.out_dir {
        let files = files(&job, &results, folder)?;
        if console
            .report(Outputs::sparing(source.files()).write(path, &files))
            .is_some()
        {
            for file in files {
                console.print(format_args!("{}\n", file.path.display()));
            }
        }
    }
    if arguments.compare {
        match compare::first_wrong_store(&job, &settings(arguments), &results).at(path)? {
            Some(text) => console.error(Failure::at(path, text)),
            None => console.print("the interpreter gives the same results\n"),
        }
    }
    let mismatches = job.check(&results);
    for mismatch in &mismatches {
        console.error(Failure::at(path, mismatch));
    }
    let total = job.expect.len();
    if total > 0 {
        console.print(format_args!(
            "expectations met: {} of {total}\n",
            total - mismatches.len()
        ));
    }
    Ok(())
}

fn settings(arguments: &Arguments) -> Settings {
    let mut settings = Settings::default();
    settings.isa = if arguments.compiler.mode.neo {
        Isa::Neo
    } else {
        Isa::Base
    };
    settings.step_limit = arguments.step_limit.unwrap_or(settings.step_limit);
    settings
}

fn interpret(
    arguments: &Arguments,
    job: &Job,
    console: &mut Console,
) -> std::result::Result<Results, mersey_sim::Error> {
    let settings = settings(arguments);
    let mut print = |line: &str| console.print(format_args!("{line}\n"));
    match arguments.trace {
        Some(watch) => mersey_sim::trace(job, &settings, watch, &mut print),
        None => mersey_sim::run(job, &settings),
    }
}

#[cfg(feature = "adreno")]
fn on_adreno(
    arguments: &Arguments,
    path: &Path,
    job: &Job,
    console: &mut Console,
) -> std::result::Result<Results, mersey_adreno_sim::Error> {
    use mersey::adreno::Generation;
    let host = arguments
        .compiler
        .adreno(if matches!(arguments.engine, Engine::A4xx) {
            Generation::A4xx
        } else {
            Generation::A6xx
        });
    let pipeline = mersey_adreno_sim::Pipeline::compile(
        &profile(arguments, host, job, Options::default()),
        job,
    )?;
    for shader in pipeline.shaders() {
        console.warn_if_approximate(path, shader.reflection());
    }
    let mut settings = mersey_adreno_sim::Settings::default();
    (settings.step_limit, settings.astc_srgb) = (
        arguments.step_limit.unwrap_or(settings.step_limit),
        arguments.compiler.astc_srgb,
    );
    pipeline.run(&settings)
}

/// A snapshot keeps its options on any host.
fn profile(arguments: &Arguments, host: Host, job: &Job, default: Options) -> Profile {
    let options = job
        .compile
        .as_ref()
        .map(|recipe| recipe.options.clone())
        .unwrap_or(default);
    Profile::new(host, arguments.compiler.options(options)).for_guest(job.guest)
}

fn on_vulkan(
    arguments: &Arguments,
    path: &Path,
    job: &Job,
    console: &mut Console,
) -> Result<Results> {
    let mut options = DeviceOptions::default();
    options.selector.clone_from(&arguments.device);
    options.validate = arguments.validate;
    if let Some(host) = &arguments.compiler.host {
        options.without = !host.features;
    }
    options.subgroup_size = arguments.compiler.subgroup_size;
    options.timeout = arguments
        .timeout
        .map_or(options.timeout, Duration::from_secs);
    let device = Device::open(&options)?;
    console.print(format_args!("running on {}\n", device.name()));

    let mut host = device.host().clone();
    host.quirks |= arguments.compiler.host.iter().map(|it| it.quirks).collect();
    let profile = profile(arguments, host, job, device.options());
    let stages = mersey_run::compile(&profile, job).map_err(|error| match error {
        mersey_run::Error::Compile(error) => explain(&Source::named(path), &profile, &error),
        other => Failure::at(path, other),
    })?;
    for stage in &stages {
        console.warn_if_approximate(path, stage.reflection());
    }
    if profile.options().loop_turns.is_none() {
        device.check_that_it_ends(job, profile.options()).at(path)?;
    }
    device.execute(job, &stages).at(path)
}

fn files(job: &Job, results: &Results, folder: &Path) -> Result<Vec<Output>> {
    let raw = |name: &str, bytes: &[u8]| Output {
        path: folder.join(format!("{name}.bin")),
        bytes: bytes.to_vec(),
    };
    let regions = results.memory.regions().iter();
    let mut files = Vec::from_iter(regions.map(|region| raw(region.name(), region.bytes())));
    files.extend(results.planes().map(|(name, bytes)| raw(name, bytes)));
    for (name, target) in results.named_targets() {
        let path = folder.join(format!("{name}.png"));
        let bytes = picture::png(target).at(&path)?;
        files.extend([raw(&name, &target.bytes), Output { path, bytes }]);
        if let Some(marked) = job
            .expect
            .iter()
            .find(|it| it.name == name)
            .and_then(|it| picture::differences(target, it.differences(results)))
        {
            let path = folder.join(format!("{name}.diff.png"));
            files.push(Output {
                bytes: picture::png(&marked).at(&path)?,
                path,
            });
        }
    }
    Ok(files)
}
