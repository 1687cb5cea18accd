//! The shaders with the traits of real engines: what they cost, and what they ask of a host.

use std::path::{Path, PathBuf};

use mersey::{Compiler, Features, Form, Host, HostStage, Outcome, Preset};
use mersey_job::{JOB_FILE, Job, Work};

use crate::peers::{self, Baseline};
use crate::report::Summary::{GeometricMean, Largest, Sum};
use crate::report::{Figures, Report};
use crate::sets::{self, Floats, Sets};
use crate::{Result, compile, driver};

const WAVE_LANES: u32 = 64;

/// Each job's file, and its row.
fn jobs(corpus: &Path) -> Result<(Vec<PathBuf>, Vec<Baseline>)> {
    let folder = corpus.join("patterns");
    let rows: Vec<Baseline> = peers::read(&folder.join("baseline.tsv"))?;
    let path = |row: &Baseline| folder.join(&row.job).join(JOB_FILE);
    Ok((rows.iter().map(path).collect(), rows))
}

pub fn all(sets: &Sets, report: &Report) -> Result<()> {
    driver::on_navi21("patterns", sets, report)?;
    let (paths, rows) = jobs(&sets.corpus)?;
    let [mut costs, mut needy] = [(); 2].map(|()| Figures::default());
    for ((path, row), count) in paths.iter().zip(&rows).zip(compile::instructions(&paths)?) {
        costs.push(&row.job, count / row.instructions);
        needy.push(&row.job, f64::from(is_needy(path)?));
    }
    let what = "`patterns`: CPU instructions for a guest instruction";
    report.row(what, &costs, GeometricMean, Some(2500.0));
    let brief = Report { each: false };
    brief.row("the same, for the worst job", &costs, Largest, Some(5000.0));
    let what = "`patterns`: jobs that are approximate, or need barycentrics";
    brief.row(what, &needy, Sum, Some(0.0));
    Ok(())
}

/// Whether a job is approximate or needs barycentrics, on a host with them or on one without.
fn is_needy(path: &Path) -> Result<bool> {
    let (input, mut shaders) = (sets::load(path)?, Vec::new());
    for host in [Host::default(), Preset::Amd.into()] {
        shaders.extend(Compiler::default().compile_input(&Floats::Exact.profile(&host), &input)?);
    }
    Ok(shaders.iter().map(|it| it.reflection()).any(|it| {
        it.outcome != Outcome::Exact
            || it
                .features
                .intersects(Features::CORNERS | Features::GEOMETRY)
    }))
}

pub fn round_trip(sets: &Sets, report: &Report) -> Result<()> {
    let (paths, rows) = jobs(&sets.corpus)?;
    let plain = driver::radv()?;
    let settings = [
        (64, Floats::Exact, 1.2),
        (32, Floats::Exact, 1.35),
        (64, Floats::Relaxed, 1.2),
    ];
    for (size, floats, target) in settings {
        let (sized, host) = driver::radv_with_subgroups(size)?;
        let (profile, mut ratios) = (floats.profile(&host), Figures::default());
        for (path, row) in paths.iter().zip(&rows) {
            let job = Job::load(path)?;
            // Only a compute shader can be given a size.
            let device = if matches!(job.work, Some(Work::Draw(_))) {
                &plain
            } else {
                &sized
            };
            let (stages, codes) = (
                mersey_run::compile(&profile, &job)?,
                driver::code_for(device, &job, &profile)?,
            );
            let is_measured = |stage| matches!(stage, HostStage::Compute | HostStage::Fragment);
            let code = codes.iter().find(|it| is_measured(it.stage));
            let code = code.ok_or_else(|| format!("{} has no code", row.job))?;
            let is_spread = stages.iter().any(|it| it.reflection().form == Form::Wave);
            let lanes = if is_spread { WAVE_LANES / size } else { 1 };
            ratios.push(
                &row.job,
                code.instructions as f64 / f64::from(lanes) / row.navi21_instructions,
            );
        }
        let what = format!(
            "`patterns`: round trip on `navi21` for each lane, subgroups of {size}, {}",
            floats.name()
        );
        report.row(&what, &ratios, GeometricMean, Some(target));
        Report { each: false }.row("the same, for the worst job", &ratios, Largest, Some(2.0));
    }
    Ok(())
}
