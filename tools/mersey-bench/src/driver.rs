//! What mersey's output costs RADV, which compiles it back to GFX7 without a GPU.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use mersey::{Compiler, Host, HostStage, Preset, Profile};
use mersey_job::{JOB_FILE, Job};
use mersey_run::{Code, Device, DeviceOptions, Setup};

use crate::Result;
use crate::report::Summary::GeometricMean;
use crate::report::{Figures, Report};
use crate::sets::{self, Floats, Sets};

/// A time is the shortest of so many.
const TURNS: usize = 20;

pub fn open(name: &str) -> Result<Device> {
    let mut options = DeviceOptions::default();
    options.selector = Some(name.into());
    Ok(Device::open(&options)?)
}

/// The variable that names the chip for which RADV compiles.
const CHIP: &str = "RADV_FORCE_FAMILY";

/// Measures a part's round trips for `navi21`. RADV reads its chip once, so that takes another process.
pub fn on_navi21(part: &str, sets: &Sets, report: &Report) -> Result<()> {
    let mut child = Command::new(std::env::current_exe()?);
    child.env(CHIP, "navi21").args(["apart", part]);
    child.arg(sets.corpus.with_file_name("")).args(&sets.ps4);
    sets::run(child.args(report.each.then_some("--each")))
}

/// RADV, as `scripts/bench` sets it up.
pub fn radv() -> Result<Device> {
    open(&std::env::var(CHIP)?)
}

/// RADV with subgroups of some size, and the `amd` preset with the same.
pub fn radv_with_subgroups(size: u32) -> Result<(Device, Host)> {
    let mut options = DeviceOptions::default();
    (options.selector, options.subgroup_size) = (Some(std::env::var(CHIP)?), Some(size));
    let mut host = Host::from(Preset::Amd);
    host.subgroup_size = size;
    Ok((Device::open(&options)?, host))
}

pub fn code(device: &Device, job: &Job, floats: Floats) -> Result<Vec<Code>> {
    code_for(device, job, &floats.profile(device.host()))
}

pub fn code_for(device: &Device, job: &Job, profile: &Profile) -> Result<Vec<Code>> {
    let stages = &mersey_run::compile(profile, job)?;
    Ok(device.code(job, Setup::of(stages))?)
}

pub fn show(path: &Path, floats: Floats, subgroup_size: Option<u32>) -> Result<()> {
    let (device, host) = match subgroup_size {
        Some(size) => radv_with_subgroups(size)?,
        None => radv().map(|it| {
            let host = it.host().clone();
            (it, host)
        })?,
    };
    for Code {
        stage,
        instructions,
        vgprs,
    } in code_for(
        &device,
        &Job::load(&path.join(JOB_FILE))?,
        &floats.profile(&host),
    )? {
        println!("{stage:?}: {instructions} instructions, {vgprs} VGPRs");
    }
    Ok(())
}

/// The instructions and the VGPRs of a set's shaders, over those of the guest's code.
fn over_guest(sets: &Sets, set: &str, device: &Device, profile: &Profile) -> Result<[Figures; 2]> {
    let [mut instructions, mut vgprs] = [(); 2].map(|()| Figures::default());
    let rows = sets.round_trips.iter();
    for row in rows.filter(|row| row.in_mean == 1 && row.job.starts_with(set)) {
        let Some(path) = sets.job(&row.job) else {
            continue;
        };
        if !sets::is_in_lane_form(&path)? {
            continue;
        }
        let stage = match &row.stage[..] {
            "vs" => HostStage::Vertex,
            "ps" => HostStage::Fragment,
            _ => HostStage::Compute,
        };
        let name = format!("{} {}", row.job, row.stage);
        let codes = code_for(device, &Job::load(&path)?, profile)?;
        let code = codes.iter().find(|it| it.stage == stage);
        let code = code.ok_or_else(|| format!("{name} has no code"))?;
        instructions.push(
            format!("{name} {}", row.original_instructions),
            code.instructions as f64 / row.original_instructions,
        );
        vgprs.push(name, code.vgprs as f64 / row.original_vgprs);
    }
    Ok([instructions, vgprs])
}

fn print(report: &Report, what: &str, figures: &[Figures; 2], targets: [Option<f64>; 2]) {
    for (at, measure) in ["instructions", "VGPRs"].into_iter().enumerate() {
        let title = format!("round trip, {measure}: {what}");
        report.row(&title, &figures[at], GeometricMean, targets[at]);
    }
}

pub fn round_trip(sets: &Sets, report: &Report) -> Result<()> {
    let device = radv()?;
    let rows = [
        ("ps4/", "PS4 set", Floats::Exact, None, [1.08, 1.0]),
        ("ps4/", "PS4 set", Floats::Relaxed, None, [1.0, 1.0]),
        (
            "ps4/",
            "PS4 set",
            Floats::Exact,
            Some(Preset::Amd),
            [1.08, 1.0],
        ),
        (
            "ps4/",
            "PS4 set",
            Floats::Exact,
            Some(Preset::Nvidia),
            [1.1, 1.0],
        ),
        ("aco/", "`aco`", Floats::Exact, None, [1.1, 1.02]),
        ("aco/", "`aco`", Floats::Relaxed, None, [1.03, 1.02]),
    ];
    for (set, title, floats, preset, targets) in rows {
        let host = preset.map_or_else(|| device.host().clone(), Host::from);
        let figures = over_guest(sets, set, &device, &floats.profile(&host))?;
        let preset = preset.map(|it| format!(", preset `{}`", it.name()));
        let what = format!("{title}, {}{}", floats.name(), preset.unwrap_or_default());
        print(report, &what, &figures, targets.map(Some));
    }
    let mut options = Floats::Exact.options();
    options.scaling = true;
    for (set, title) in [("ps4/", "PS4 set"), ("aco/", "`aco`")] {
        let figures = over_guest(
            sets,
            set,
            &device,
            &Profile::new(device.host().clone(), options.clone()),
        )?;
        print(
            report,
            &format!("{title}, exact floats, scaling"),
            &figures,
            [None; 2],
        );
    }
    on_navi21("round-trip", sets, report)
}

/// The PS4 set has no source, so it is set against its code for GFX7. `aco` is set against its GLSL.
pub fn round_trip_on_navi21(sets: &Sets, report: &Report) -> Result<()> {
    let (device, lanes) = (radv()?, sets.lane_jobs(&["aco"])?);
    for floats in Floats::ALL {
        let (profile, name) = (floats.profile(device.host()), floats.name());
        let figures = over_guest(sets, "ps4/", &device, &profile)?;
        print(
            report,
            &format!("PS4 set on `navi21`, {name}"),
            &figures,
            [None; 2],
        );

        let [mut instructions, mut vgprs] = [(); 2].map(|()| Figures::default());
        for lane in &lanes {
            let (stages, original) = (&mersey_run::compile(&profile, &lane.job)?, lane.original()?);
            let code = |original| {
                device.code(
                    &lane.job,
                    Setup {
                        original,
                        ..Setup::of(stages)
                    },
                )
            };
            let native = code(Some(&original))?;
            for ours in code(None)? {
                if let Some(theirs) = native.iter().find(|it| it.stage == ours.stage) {
                    let name = format!("{} {:?}", lane.name, ours.stage);
                    instructions.push(&name, ours.instructions as f64 / theirs.instructions as f64);
                    vgprs.push(name, ours.vgprs as f64 / theirs.vgprs as f64);
                }
            }
        }
        let what = format!("`aco` on `navi21` over its GLSL, {name}");
        print(report, &what, &[instructions, vgprs], [None; 2]);
    }
    Ok(())
}

pub fn stutter(sets: &Sets, report: &Report) -> Result<()> {
    let (device, mut compiler) = (radv()?, Compiler::default());
    let mut ratios = Floats::ALL.map(|_| Figures::default());
    for lane in sets.lane_jobs(&["aco"])? {
        let (job, original, input) = (
            &lane.job,
            lane.original()?,
            sets::load(&lane.folder.join(JOB_FILE))?,
        );
        for (floats, ratios) in Floats::ALL.into_iter().zip(&mut ratios) {
            let profile = floats.profile(device.host());
            let stages = &mersey_run::compile(&profile, job)?;
            let [mut ours, mut driver, mut yardstick] = [Duration::MAX; 3];
            for _ in 0..TURNS {
                let start = Instant::now();
                compiler.compile_input(&profile, &input)?;
                ours = ours.min(start.elapsed());
                driver = driver.min(device.pipeline_time(job, Setup::of(stages))?);
                yardstick = yardstick.min(device.pipeline_time(
                    job,
                    Setup {
                        original: Some(&original),
                        ..Setup::of(stages)
                    },
                )?);
            }
            ratios.push(
                format!("{} {ours:.0?} + {driver:.0?}", lane.name),
                (ours + driver).div_duration_f64(yardstick),
            );
        }
    }
    for (floats, ratios) in Floats::ALL.into_iter().zip(&ratios) {
        report.row(
            &format!("stutter over the GLSL's: {}", floats.name()),
            ratios,
            GeometricMean,
            Some(1.1),
        );
    }
    Ok(())
}
