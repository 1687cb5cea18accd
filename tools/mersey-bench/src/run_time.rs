//! How long mersey's output runs on lavapipe.

use std::time::Duration;

use mersey::{Form, Options, Profile};
use mersey_job::{Job, Work};
use mersey_run::{CompiledStage, Device, Error, Original, Setup};

use crate::report::Summary::{GeometricMean, Largest};
use crate::report::{Figures, Report};
use crate::sets::{Floats, LaneJob, Sets};
use crate::{Result, driver};

/// A job is enlarged until it runs this long.
const LONG_ENOUGH: Duration = Duration::from_millis(20);
/// How often each of two shaders takes its turn, and how often it runs in one.
const ROUNDS: usize = 2;
const TURNS: u32 = 4;
/// No translation of a shader runs in so small a part of its source's time.
const IMPLAUSIBLE: f64 = 0.01;

/// The job with four times the work: more pixels, or more layers of the same groups.
fn enlarged(job: &Job) -> Option<Job> {
    let mut job = job.clone();
    match job.work.as_mut()? {
        Work::Dispatch([_, _, layers @ ..16_000]) => *layers *= 4,
        Work::Draw(draw) if draw.width.max(draw.height) <= 1024 => {
            (draw.width, draw.height) = (2 * draw.width, 2 * draw.height)
        }
        _ => return None,
    }
    Some(job)
}

fn compile(device: &Device, lane: &LaneJob, options: Options) -> Result<Vec<CompiledStage>> {
    Ok(mersey_run::compile(
        &Profile::new(device.host().clone(), options),
        &lane.job,
    )?)
}

/// The job, large enough to time by `shaders`. They must give its expected results.
pub fn workload(device: &Device, lane: &LaneJob, shaders: Setup<'_>) -> Result<Job> {
    let mut job = lane.job.clone();
    let (mut time, results) = device.run_time(&job, shaders, 1)?;
    if let Some(mismatch) = job.check(&results).first() {
        return Err(format!("{}: {mismatch}", lane.name).into());
    }
    // A dispatch that has layers of its own uses them, and more would not repeat its work.
    let has_layers = matches!(job.work, Some(Work::Dispatch([_, _, (2..)])));
    while let Some(larger) = enlarged(&job).filter(|_| time < LONG_ENOUGH && !has_layers) {
        job = larger;
        time = device.run_time(&job, shaders, 1)?.0;
    }
    Ok(job)
}

/// The time of each of `measured` over that of the yardstick, each with its job.
pub fn ratios<const N: usize>(
    device: &Device,
    (job, measured): (&Job, [&[CompiledStage]; N]),
    (its_job, yardstick): (&Job, Setup<'_>),
) -> Result<[f64; N]> {
    let (mut times, mut base) = ([Duration::MAX; N], Duration::MAX);
    for _ in 0..ROUNDS {
        base = base.min(device.run_time(its_job, yardstick, TURNS)?.0);
        for (time, stages) in times.iter_mut().zip(measured) {
            *time = (*time).min(device.run_time(job, Setup::of(stages), TURNS)?.0);
        }
    }
    Ok(times.map(|time| time.div_duration_f64(base)))
}

/// Whether a module decorates something as `HelperInvocation`. Mesa 22 aborts on glslang's volatile one.
fn asks_for_helpers(module: &[u32]) -> bool {
    const DECORATE: u32 = 4 << 16 | 71;
    module
        .windows(4)
        .any(|it| matches!(it, [DECORATE, _, 11, 23]))
}

pub fn against_originals(sets: &Sets, report: &Report) -> Result<()> {
    let device = &driver::open("lavapipe")?;
    let [mut exact, mut relaxed] = [(); 2].map(|()| Figures::default());
    for lane in &sets.lane_jobs(&["aco"])? {
        let original = lane.original()?;
        if let Original {
            needs_subgroup_size: Some(_),
            ..
        } = original
        {
            continue;
        }
        if original.modules.iter().any(|it| asks_for_helpers(it)) {
            eprintln!(
                "{} is left out: the driver aborts on its original",
                lane.name
            );
            continue;
        }
        let stages = [
            compile(device, lane, Floats::Exact.options())?,
            compile(device, lane, Floats::Relaxed.options())?,
        ];
        let yardstick = Setup {
            original: Some(&original),
            ..Setup::of(&stages[0])
        };
        if let Err(Error::Unsupported(what)) = device.run_time(&lane.job, yardstick, 0) {
            eprintln!("{} is left out: its original needs {what}", lane.name);
            continue;
        }
        let job = &workload(device, lane, yardstick)?;
        let ratios = ratios(device, (job, [&stages[0], &stages[1]]), (job, yardstick))?;
        if ratios[0] < IMPLAUSIBLE {
            eprintln!(
                "{} is left out: the driver is at fault with its original",
                lane.name
            );
            continue;
        }
        exact.push(&lane.name, ratios[0]);
        relaxed.push(&lane.name, ratios[1]);
    }
    report.row(
        "run time over the GLSL's: relaxed floats",
        &relaxed,
        GeometricMean,
        Some(1.1),
    );
    Report { each: false }.row("the same, for the worst job", &relaxed, Largest, Some(1.5));
    report.row(
        "run time over the GLSL's: exact floats",
        &exact,
        GeometricMean,
        None,
    );
    Ok(())
}

pub fn of_forms(sets: &Sets, report: &Report) -> Result<()> {
    let (device, mut figures) = (&driver::open("lavapipe")?, Figures::default());
    for lane in sets
        .lane_jobs(&["llvm", "aco"])?
        .iter()
        .filter(|it| matches!(it.job.work, Some(Work::Dispatch(_))))
    {
        let mut options = Options::default();
        options.form = Some(Form::Wave);
        let (wave, stages) = (
            compile(device, lane, options)?,
            &compile(device, lane, Options::default())?,
        );
        let job = &workload(device, lane, Setup::of(stages))?;
        figures.push(
            &lane.name,
            ratios(device, (job, [&wave]), (job, Setup::of(stages)))?[0],
        );
    }
    report.row(
        "run time of the wave form over the lane form's",
        &figures,
        GeometricMean,
        Some(1.5),
    );
    Ok(())
}
