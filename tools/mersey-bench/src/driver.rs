//! What mersey's output costs RADV, which compiles it back to GFX7 without a GPU.

use std::path::Path;
use std::time::{Duration, Instant};

use mersey::{Compiler, Host, HostStage, Preset, Profile};
use mersey_job::{JOB_FILE, Job};
use mersey_run::{Code, Device, DeviceOptions, Shaders};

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
pub const CHIP: &str = "RADV_FORCE_FAMILY";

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
    Ok(device.code(
        job,
        Shaders {
            stages,
            original: None,
        },
    )?)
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

pub fn round_trip(sets: &Sets, report: &Report) -> Result<()> {
    let device = radv()?;
    for (set, title) in [("ps4/", "PS4 set"), ("aco/", "`aco`")] {
        let own = Floats::ALL.map(|it| (it.name().to_string(), it.profile(device.host())));
        let presets = [Preset::Amd, Preset::Nvidia].map(|it| {
            (
                format!("exact floats, preset `{}`", it.name()),
                Floats::Exact.profile(&it.into()),
            )
        });
        let settings = own
            .into_iter()
            .chain(presets.into_iter().filter(|_| set == "ps4/"));
        for ((setting, profile), target) in settings.zip([1.10, 1.03, 1.10, 1.10]) {
            let [mut instructions, mut vgprs] = [(); 2].map(|()| Figures::default());
            for row in sets
                .round_trips
                .iter()
                .filter(|row| row.in_mean == 1 && row.job.starts_with(set))
            {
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
                let (name, codes) = (
                    format!("{} {}", row.job, row.stage),
                    code_for(&device, &Job::load(&path)?, &profile)?,
                );
                let code = codes
                    .iter()
                    .find(|it| it.stage == stage)
                    .ok_or_else(|| format!("{name} has no code"))?;
                instructions.push(
                    format!("{name} {}", row.original_instructions),
                    code.instructions as f64 / row.original_instructions,
                );
                vgprs.push(name, code.vgprs as f64 / row.original_vgprs);
            }
            let what = format!("{title}, {setting}");
            report.row(
                &format!("round trip, instructions: {what}"),
                &instructions,
                GeometricMean,
                Some(target),
            );
            report.row(
                &format!("round trip, VGPRs: {what}"),
                &vgprs,
                GeometricMean,
                Some(1.0),
            );
        }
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
                driver = driver.min(device.pipeline_time(
                    job,
                    Shaders {
                        stages,
                        original: None,
                    },
                )?);
                yardstick = yardstick.min(device.pipeline_time(
                    job,
                    Shaders {
                        stages,
                        original: Some(&original),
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
            Some(1.15),
        );
    }
    Ok(())
}
