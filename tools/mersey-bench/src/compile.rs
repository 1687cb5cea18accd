//! What mersey's own compile costs, and how large its output is.

use std::hint::black_box;
use std::path::{Path, PathBuf};

use allocation_counter::measure;
use mersey::{Compiler, Host, Input, Profile};
use mersey_job::JOB_FILE;

use crate::report::Summary::{GeometricMean, Largest};
use crate::report::{Figures, Report};
use crate::sets::{self, Floats, Sets};
use crate::synthetic::Shape;
use crate::{Result, callgrind};

/// One whole compile, with the freeing of its result. Gives the words of all its modules.
fn compile(compiler: &mut Compiler, profile: &Profile, input: &Input) -> Result<usize> {
    let shaders = compiler.compile_input(profile, input)?;
    Ok(shaders.iter().map(|shader| shader.spirv().len()).sum())
}

pub fn under_callgrind(inputs: &[PathBuf], is_adreno: bool) -> Result<()> {
    let profile = if is_adreno {
        crate::adreno::a630()
    } else {
        Profile::default()
    };
    for path in inputs {
        let (input, mut compiler) = (sets::load(path)?, Compiler::default());
        // An emulator makes its profile once, so that is not counted.
        let profile = profile.for_guest(input.guest());
        compile(&mut compiler, &profile, &input)?;
        callgrind::counted(&mut || {
            compile(&mut compiler, &profile, &input).map(|it| _ = black_box(it))
        })?;
    }
    Ok(())
}

/// The CPU instructions of a warm compile of each input.
pub fn instructions(inputs: &[PathBuf]) -> Result<Vec<f64>> {
    instructions_for(inputs, false)
}

pub fn instructions_for(inputs: &[PathBuf], is_adreno: bool) -> Result<Vec<f64>> {
    let verb = ["count"].into_iter().chain(is_adreno.then_some("--adreno"));
    callgrind::of_self(
        verb.map(Path::new)
            .chain(inputs.iter().map(PathBuf::as_path)),
    )
}

pub fn cost(sets: &Sets, report: &Report) -> Result<()> {
    let (paths, rows): (Vec<_>, Vec<_>) = sets.ps4_shaders().into_iter().unzip();
    let mut ratios = Figures::default();
    for (count, row) in instructions(&paths)?.into_iter().zip(rows) {
        ratios.push(
            &row.input,
            count / row.shadps4_cpu_instructions.ok_or("shadPS4 has no count")?,
        );
    }
    report.row(
        "CPU instructions over shadPS4's, PS4 set",
        &ratios,
        GeometricMean,
        Some(0.1),
    );
    Report { each: false }.row(
        "the same, for the worst shader",
        &ratios,
        Largest,
        Some(0.25),
    );

    let jobs = sets.lane_jobs(&["llvm", "aco"])?;
    let paths = Vec::from_iter(jobs.iter().map(|it| it.folder.join(JOB_FILE)));
    let mut ratios = Figures::default();
    for (count, job) in instructions(&paths)?.into_iter().zip(&jobs) {
        let rows = sets
            .compiles
            .iter()
            .filter(|row| Path::new(&row.input).starts_with(&job.name));
        ratios.push(
            &job.name,
            count / rows.filter_map(|row| row.gcn_instructions).sum::<f64>(),
        );
    }
    report.row(
        "CPU instructions for a guest instruction, `llvm` and `aco`",
        &ratios,
        GeometricMean,
        Some(2000.0),
    );
    Ok(())
}

pub fn growth(_: &Sets, report: &Report) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut peaks = Figures::default();
    for shape in Shape::ALL {
        let ((small, few), (large, many)) = (
            shape.write(1000, folder.path())?,
            shape.write(100_000, folder.path())?,
        );
        let input = sets::load(&large)?;
        let counts = instructions(&[small, large])?;
        let (first, last) = (counts[0] / few as f64, counts[1] / many as f64);
        let ratio = Figures(vec![(
            format!("from {first:.0} to {last:.0}"),
            last / first,
        )]);
        let what = format!(
            "cost of an instruction at 100,000 over that at 1,000: {}",
            shape.name()
        );
        report.row(&what, &ratio, Largest, Some(1.5));
        let cold = measure(|| _ = compile(&mut Compiler::default(), &Profile::default(), &input));
        peaks.push(shape.name(), cold.bytes_max as f64 / many as f64);
    }
    report.row(
        "peak bytes for an instruction, at most",
        &peaks,
        Largest,
        Some(1024.0),
    );
    Ok(())
}

/// A job counts as one compile for each of its modules.
pub fn allocations(sets: &Sets, report: &Report) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut paths = Vec::from_iter(sets.ps4_shaders().into_iter().map(|it| it.0));
    paths.extend(
        sets.lane_jobs(&["llvm", "aco"])?
            .iter()
            .map(|it| it.folder.join(JOB_FILE)),
    );
    for shape in Shape::ALL {
        paths.push(shape.write(100_000, folder.path())?.0);
    }
    let mut counts = Figures::default();
    for path in paths {
        let (input, mut compiler, profile) =
            (sets::load(&path)?, Compiler::default(), Profile::default());
        let modules = compiler.compile_input(&profile, &input)?.len();
        let warm = measure(|| _ = compile(&mut compiler, &profile, &input));
        counts.push(
            path.display().to_string(),
            warm.count_total as f64 / modules as f64,
        );
    }
    report.row(
        "allocations for a shader in a warm compile, at most",
        &counts,
        Largest,
        Some(10.0),
    );
    Ok(())
}

pub fn words(sets: &Sets, report: &Report) -> Result<()> {
    let [mut exact, mut relaxed] = [(); 2].map(|()| Figures::default());
    for (path, row) in sets.ps4_shaders() {
        let input = sets::load(&path)?;
        let words = |floats: Floats| {
            compile(
                &mut Compiler::default(),
                &floats.profile(&Host::default()),
                &input,
            )
            .map(|it| it as f64)
        };
        exact.push(
            &row.input,
            words(Floats::Exact)? / row.shadps4_spirv_words.ok_or("shadPS4 has no module")?,
        );
        if let Some(theirs) = row.fpps4_spirv_words.filter(|_| row.fpps4_status == "ok") {
            relaxed.push(&row.input, words(Floats::Relaxed)? / theirs);
        }
    }
    report.row(
        "SPIR-V words over shadPS4's, PS4 set",
        &exact,
        GeometricMean,
        Some(0.5),
    );
    report.row(
        "SPIR-V words with relaxed floats over fpPS4's",
        &relaxed,
        GeometricMean,
        Some(1.0),
    );
    Ok(())
}
