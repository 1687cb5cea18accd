//! Runs the jobs in the folders of `MERSEY_CORPUS` on both simulators, and has Mesa read their
//! code.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use mersey::adreno::Generation;
use mersey::{Cause, Options, Profile};
use mersey_adreno_isa::disassemble_instruction;
use mersey_adreno_sim::{Error, Pipeline, Settings};
use mersey_job::{JOB_FILE, Job, Work};

fn jobs() -> Vec<(PathBuf, Job)> {
    let folders = env::var_os("MERSEY_CORPUS").expect("MERSEY_CORPUS is not set");
    let entries = env::split_paths(&folders).flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = entries
        .map(|entry| entry.unwrap().path().join(JOB_FILE))
        .filter(|path| path.is_file());
    paths
        .map(|path| (path.clone(), Job::load(&path).unwrap()))
        .collect()
}

/// `None` if the target lacks a feature or has too few registers, and the error says so.
fn compile(generation: Generation, job: &Job) -> Option<Pipeline<'_>> {
    let mut options = Options::default();
    options.guest = job.guest;
    match Pipeline::compile(&Profile::new(generation.into(), options), job) {
        Err(Error::Compile(error))
            if error
                .diagnostics()
                .iter()
                .all(|it| matches!(it.cause, Cause::MissingFeature | Cause::Limit)) =>
        {
            println!(
                "{generation:?} refuses `{}`: {}",
                job.about,
                error.diagnostics()[0].message
            );
            None
        }
        compiled => Some(compiled.unwrap_or_else(|error| panic!("{}: {error}", job.about))),
    }
}

/// Gives the share of the compute jobs that the target can express.
fn run_all(generation: Generation) -> f64 {
    let (mut counts, mut failures) = ([[0; 2]; 2], Vec::new());
    for (path, job) in jobs() {
        let pipeline = compile(generation, &job);
        counts[usize::from(matches!(job.work, Some(Work::Draw(_))))]
            [usize::from(pipeline.is_none())] += 1;
        let is_exact = |it: &Pipeline<'_>| {
            it.shaders()
                .all(|it| it.reflection().approximations.is_empty())
        };
        let is_excused = path
            .parent()
            .is_some_and(|it| it.ends_with("denormals_kept") || it.ends_with("fused_residue"));
        let faults = match pipeline
            .filter(|it| is_exact(it) || !is_excused)
            .map(|it| it.run(&Settings::default()))
        {
            None => Vec::new(),
            Some(Ok(results)) => job
                .check(&results)
                .iter()
                .map(ToString::to_string)
                .collect(),
            Some(Err(error)) => vec![error.to_string()],
        };
        failures.extend(faults.iter().map(|it| format!("{}: {it}", path.display())));
    }
    let [[dispatches, refused], draws] = counts;
    println!(
        "{generation:?}, run and refused: dispatches {:?}, draws {draws:?}",
        counts[0]
    );
    assert!(dispatches + draws[0] > 0, "no job was run");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    1.0 - f64::from(refused) / f64::from(1.max(dispatches + refused))
}

#[test]
#[ignore = "needs MERSEY_CORPUS: folders of jobs, separated by colons"]
fn adreno_a6xx_gives_the_expected_results() {
    assert!(run_all(Generation::A6xx) >= 0.85);
}

#[test]
#[ignore = "needs MERSEY_CORPUS"]
fn adreno_a4xx_gives_the_expected_results() {
    run_all(Generation::A4xx);
}

#[test]
#[ignore = "needs MERSEY_CORPUS"]
fn adreno_code_reads_the_same_to_mesa() {
    let jobs = jobs();
    for (generation, number) in [(Generation::A6xx, "630"), (Generation::A4xx, "420")] {
        let mut words = BTreeSet::new();
        for pipeline in jobs.iter().filter_map(|it| compile(generation, &it.1)) {
            let pairs = pipeline
                .shaders()
                .flat_map(|it| it.machine_code().unwrap().as_chunks().0);
            words.extend(pairs.map(|&[low, high]| u64::from(high) << 32 | u64::from(low)));
        }
        let mut code = tempfile::tempfile().unwrap();
        code.write_all(&Vec::from_iter(
            words.iter().flat_map(|word| word.to_le_bytes()),
        ))
        .unwrap();
        code.rewind().unwrap();
        let script = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../scripts/mesa-disassemble"
        );
        let output = Command::new(script)
            .arg(number)
            .stdin(code)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let listing = String::from_utf8(output.stdout).unwrap();
        assert_eq!(listing.lines().count(), words.len());
        for (&word, theirs) in words.iter().zip(listing.lines()) {
            let ours = disassemble_instruction(mersey_emit_adreno::gpu(generation), word).unwrap();
            assert_eq!(
                (ours.text.as_str(), ours.stray_bits),
                (theirs.trim(), 0),
                "{word:016x} on an a{number}"
            );
        }
        println!("a{number}: {} different words", words.len());
    }
}
