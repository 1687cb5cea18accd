//! The PS5's jobs, each against its twin: the PS4's job that was compiled from the same source.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use mersey::{Features, Form, Host, Options, Profile};
use mersey_gcn::{Guest, Opcode, Stage};
use mersey_job::{JOB_FILE, Job, Work};
use mersey_run::{CompiledStage, Error, Setup};

use crate::report::Summary::{GeometricMean, Largest};
use crate::report::{Figures, Report};
use crate::sets::{self, Floats, LaneJob, Sets};
use crate::{Result, compile, driver, run_time};

/// The regions that hold code.
const PROGRAMS: [(&str, Stage); 9] = [
    ("code", Stage::Cs),
    ("cs", Stage::Cs),
    ("fetch", Stage::Vs),
    ("vs", Stage::Vs),
    ("ps", Stage::Ps),
    ("gs", Stage::Gs),
    ("hs", Stage::Hs),
    ("es", Stage::Es),
    ("ls", Stage::Ls),
];

struct Twins {
    name: String,
    path: PathBuf,
    job: Job,
    ps4: LaneJob,
}

/// Those whose twin is in some sets, and has the lane form.
fn twins(sets: &Sets, of: &[&str]) -> Result<Vec<Twins>> {
    let (mut all, ps4) = (Vec::new(), sets.lane_jobs(of)?);
    for entry in fs::read_dir(sets.corpus.join("rdna"))? {
        let entry = entry?;
        let (name, path) = (
            entry.file_name().display().to_string(),
            entry.path().join(JOB_FILE),
        );
        let ends = ["-w32", "-w64", "-navi10", "-navi21", "-gfx1013"];
        let source = ends
            .iter()
            .fold(&name[..], |name, end| name.trim_end_matches(end));
        if let Some(ps4) = ps4.iter().find(|it| it.folder.ends_with(source)) {
            all.push(Twins {
                job: Job::load(&path)?,
                ps4: ps4.clone(),
                name,
                path,
            });
        }
    }
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

fn is_grouped(stages: &[CompiledStage]) -> bool {
    stages.iter().any(|it| it.reflection().groups.is_some())
}

/// The instructions of a job's programs, without the padding and the constants behind each.
fn guest_instructions(job: &Job) -> f64 {
    let count = |(name, stage)| {
        let guest = Guest::of_console(job.guest).in_stage(stage, &job.registers);
        let (words, isa) = (job.memory.region(name)?.bytes().as_chunks().0, guest.isa);
        let words = Vec::from_iter(words.iter().map(|&it| u32::from_le_bytes(it)));
        let (mut at, mut seen, mut count) = (0, 0, 0);
        while let Some(inst) = isa
            .decode(&words[at..])
            .ok()
            .filter(|it| it.opcode != Opcode::SCodeEnd)
        {
            (at, seen) = (at + usize::from(inst.size), seen + 1);
            if matches!(
                inst.opcode,
                Opcode::SEndpgm | Opcode::SSetpcB64 | Opcode::SBranch
            ) {
                count = seen;
            }
        }
        Some(f64::from(count))
    };
    PROGRAMS.into_iter().filter_map(count).sum()
}

pub fn all(sets: &Sets, report: &Report) -> Result<()> {
    let (pairs, [mut plain, mut grouped]) = (
        twins(sets, &["llvm", "aco"])?,
        [(); 2].map(|()| Figures::default()),
    );
    let paths = Vec::from_iter(
        pairs
            .iter()
            .flat_map(|it| [it.path.clone(), it.ps4.folder.join(JOB_FILE)]),
    );
    for (counts, it) in compile::instructions(&paths)?.chunks(2).zip(&pairs) {
        let ratio =
            counts[0] / guest_instructions(&it.job) / (counts[1] / guest_instructions(&it.ps4.job));
        let figures = if is_grouped(&mersey_run::compile(&Profile::default(), &it.job)?) {
            &mut grouped
        } else {
            &mut plain
        };
        figures.push(&it.name, ratio);
    }
    report.row(
        "PS5: CPU instructions for a guest instruction, over the twin's",
        &plain,
        GeometricMean,
        Some(1.2),
    );
    report.row(
        "the same, for the draws that run in groups",
        &grouped,
        GeometricMean,
        None,
    );
    driver::on_navi21("ps5", sets, report)
}

pub fn round_trip(sets: &Sets, report: &Report) -> Result<()> {
    let (device, pairs) = (driver::radv()?, twins(sets, &["aco"])?);
    for floats in Floats::ALL {
        let (profile, mut ratios) = (floats.profile(device.host()), Figures::default());
        for Twins { name, job, ps4, .. } in &pairs {
            let (stages, theirs) = (
                mersey_run::compile(&profile, job)?,
                mersey_run::compile(&profile, &ps4.job)?,
            );
            if is_grouped(&stages) || stages.iter().any(|it| it.reflection().form != Form::Lane) {
                continue;
            }
            let native = device.code(
                &ps4.job,
                Setup {
                    original: Some(&ps4.original()?),
                    ..Setup::of(&theirs)
                },
            )?;
            for ours in device.code(job, Setup::of(&stages))? {
                if let Some(native) = native.iter().find(|it| it.stage == ours.stage) {
                    ratios.push(
                        format!("{name} {:?}", ours.stage),
                        ours.instructions as f64 / native.instructions as f64,
                    );
                }
            }
        }
        let what = format!(
            "PS5: round trip on `navi21` over the GLSL's, {}",
            floats.name()
        );
        report.row(&what, &ratios, GeometricMean, Some(1.1));
    }
    Ok(())
}

/// Only the newer lavapipe has mesh shaders, so that takes another process.
pub fn on_newer_lavapipe(sets: &Sets, report: &Report) -> Result<()> {
    let mut child = Command::new(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../scripts/on-lavapipe"
    ));
    child
        .args(["8", "env", "-u", "GALLIVM_PERF"])
        .arg(std::env::current_exe()?);
    child
        .args(["apart", "groups"])
        .arg(sets.corpus.with_file_name(""));
    sets::run(child.args(report.each.then_some("--each")))
}

/// The run time of the draws that run in groups: with more pixels, and with more instances on one pixel.
pub fn groups(sets: &Sets, report: &Report) -> Result<()> {
    let device = &driver::open("lavapipe")?;
    let mut plain: Host = device.host().clone();
    plain.features -= Features::MESH;
    let mut figures = [[(); 2]; 2].map(|it| it.map(|()| Figures::default()));
    for Twins { name, job, ps4, .. } in twins(sets, &["aco"])? {
        let compile = |host: &Host, job| {
            mersey_run::compile(&Profile::new(host.clone(), Options::default()), job)
        };
        let (ways, theirs) = (
            [compile(device.host(), &job)?, compile(&plain, &job)?],
            compile(&plain, &ps4.job)?,
        );
        let original = ps4.original()?;
        let yardstick = Setup {
            original: Some(&original),
            ..Setup::of(&theirs)
        };
        if !is_grouped(&ways[1])
            || matches!(
                device.run_time(&ps4.job, yardstick, 0),
                Err(Error::Unsupported(_))
            )
        {
            continue;
        }
        let (large, mut many) = (
            run_time::workload(device, &ps4, yardstick)?,
            ps4.job.clone(),
        );
        if let Some(Work::Draw(draw)) = &mut many.work {
            (draw.width, draw.height, draw.instances) = (1, 1, 2048);
        }
        for (figures, twin) in figures.iter_mut().zip([large, many]) {
            let mut job = job.clone();
            job.work.clone_from(&twin.work);
            let ratios =
                run_time::ratios(device, (&job, [&ways[0], &ways[1]]), (&twin, yardstick))?;
            figures
                .iter_mut()
                .zip(ratios)
                .for_each(|(it, ratio)| it.push(&name, ratio));
        }
    }
    for (load, figures) in ["enlarged", "2,048 instances on one pixel"]
        .into_iter()
        .zip(&figures)
    {
        for ((way, target), figures) in [("mesh shaders", Some(1.5)), ("compute passes", None)]
            .into_iter()
            .zip(figures)
        {
            report.row(
                &format!("PS5: run time over the GLSL's, {way}, {load}"),
                figures,
                GeometricMean,
                target,
            );
            Report { each: false }.row("the same, for the worst job", figures, Largest, None);
        }
    }
    Ok(())
}
