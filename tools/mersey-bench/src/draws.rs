//! What a real draw costs: to find its variant through the C ABI, and to compile one more.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mersey::{Compiler, Profile, Resolver, Work};
use mersey_job::Job;

use crate::report::Summary::{GeometricMean, Median};
use crate::report::{Figures, Report};
use crate::sets::{self, Sets};
use crate::{Result, callgrind};

/// The name and the file of each draw of the PS4 set.
fn draws(sets: &Sets) -> Result<(Vec<String>, Vec<PathBuf>)> {
    let mut jobs = sets.all_jobs()?;
    let is_draw = |path: &Path| {
        Job::load(path).is_ok_and(|it| matches!(it.work, Some(mersey_job::Work::Draw(_))))
    };
    jobs.retain(|(name, path)| name.starts_with("ps4/") && is_draw(path));
    Ok(jobs.into_iter().unzip())
}

/// A job's state as `draws.c` reads it.
fn state(job: &Job) -> Vec<u8> {
    let mut registers = vec![0; 1 << 16];
    job.registers
        .iter()
        .for_each(|(offset, value)| registers[usize::from(offset)] = value);
    let mut bytes = Vec::from_iter(registers.into_iter().flat_map(u32::to_ne_bytes));
    for region in job.memory.regions() {
        bytes.extend(
            [region.address(), region.bytes().len() as u64]
                .map(u64::to_ne_bytes)
                .as_flattened(),
        );
        bytes.extend(region.bytes());
    }
    bytes
}

/// Builds `draws.c` in a folder, with the C library in the profile of this program.
fn build(folder: &Path) -> Result<PathBuf> {
    let (root, program) = (Path::new(env!("CARGO_MANIFEST_DIR")), folder.join("draws"));
    let own = std::env::current_exe()?.with_file_name("");
    let profile = match own.file_name().unwrap_or_default() {
        name if name == "debug" => "dev".as_ref(),
        name => name,
    };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root).args([
        "rustc",
        "--quiet",
        "--package=mersey-capi",
        "--crate-type=staticlib",
    ]);
    sets::run(cargo.arg("--profile").arg(profile))?;
    let mut cc = Command::new("cc");
    cc.args(["-O2", "-I"]).arg(root.join("../../include"));
    cc.arg(root.join("src/draws.c"))
        .arg(own.join("libmersey_c.a"));
    sets::run(cc.args(["-lm", "-o"]).arg(&program))?;
    Ok(program)
}

pub fn lookup(sets: &Sets, report: &Report) -> Result<()> {
    let ((names, jobs), folder) = (draws(sets)?, tempfile::tempdir()?);
    if jobs.is_empty() {
        return Ok(());
    }
    let (program, mut states) = (build(folder.path())?, Vec::new());
    for (number, path) in jobs.iter().enumerate() {
        states.push(folder.path().join(number.to_string()));
        fs::write(&states[number], state(&Job::load(path)?))?;
    }
    let ways = [
        (
            "array",
            "registers from an array and memory from a callback",
        ),
        ("callback", "both from callbacks"),
    ];
    let figures = |all: Vec<f64>| Figures(names.iter().cloned().zip(all).collect());
    for (way, title) in ways {
        let counts = callgrind::of(
            "counted",
            Command::new(&program).args(["count", way]).args(&states),
        )?;
        let what = format!("resolve and lookup through C, {title}: CPU instructions");
        report.row(&what, &figures(counts), Median, Some(2500.0));

        let output = Command::new(&program)
            .args(["time", way])
            .args(&states)
            .output()?;
        let times = String::from_utf8(output.stdout)?
            .lines()
            .map(str::parse)
            .collect::<std::result::Result<_, _>>()?;
        report.row("the same: nanoseconds", &figures(times), Median, None);
    }
    Ok(())
}

/// Counts the way from a draw to its variant twice: for programs that are new, and for known ones.
pub fn under_callgrind(jobs: &[PathBuf]) -> Result<()> {
    let (mut resolver, mut compiler) = (Resolver::new(&Profile::default()), Compiler::default());
    for path in jobs {
        let job = Job::load(path)?;
        let mut compile = |resolver: &mut Resolver| {
            let snapshot = resolver
                .resolve(Work::Draw, &job.registers, &job.memory)
                .snapshot();
            compiler
                .compile(&snapshot)
                .shaders()
                .map_err(Clone::clone)?;
            Ok(())
        };
        compile(&mut resolver)?;
        resolver.invalidate(0..u64::MAX);
        for _ in 0..2 {
            callgrind::counted(&mut || compile(&mut resolver))?;
        }
    }
    Ok(())
}

pub fn second_variant(sets: &Sets, report: &Report) -> Result<()> {
    let (names, jobs) = draws(sets)?;
    if !jobs.is_empty() {
        let counts = callgrind::of_self([PathBuf::from("count-variants")].into_iter().chain(jobs))?;
        let ratios = counts
            .as_chunks()
            .0
            .iter()
            .map(|[first, second]| second / first);
        let what = "a second variant of known programs over the first, PS4 set";
        report.row(
            what,
            &Figures(names.into_iter().zip(ratios).collect()),
            GeometricMean,
            Some(0.8),
        );
    }
    Ok(())
}
