//! Runs every job, and compiles every `.sb` file, under the folders in `MERSEY_CORPUS`:
//!
//! ```text
//! MERSEY_CORPUS=/a:/b cargo test --release -p mersey-vulkan --test corpus
//! ```
//!
//! Cargo runs a test in its crate's folder, so give absolute paths.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use mersey::{Cause, Compiler, Form, Host, Input, Options, Outcome, Overrides};
use mersey_job::{JOB_FILE, Job};
use mersey_vulkan::{Device, DeviceOptions, Error};

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let mut options = DeviceOptions::default();
    options.validate = true;
    let device = Arc::new(Device::open(&options).unwrap_or_else(|error| panic!("{error}")));
    eprintln!(
        "on {}, with subgroups of {}",
        device.name(),
        device.host().subgroup_size
    );
    let untranslated = untranslated();

    let mut trials = Vec::new();
    for root in env::split_paths(&env::var_os("MERSEY_CORPUS").expect("set MERSEY_CORPUS")) {
        let before = trials.len();
        for path in files_under(&root) {
            let name = |path: &Path| {
                let within = path.strip_prefix(root.parent().unwrap_or(&root));
                within.unwrap_or(path).display().to_string()
            };
            if path.ends_with(JOB_FILE) {
                let folder = path.parent().expect("a file is in a folder");
                let refusal = folder
                    .file_name()
                    .and_then(|name| untranslated.get(name.to_str()?));
                let (device, refusal) = (Arc::clone(&device), refusal.copied());
                trials.push(Trial::test(name(folder), move || {
                    job(&device, &path, refusal)
                }));
            } else if path.extension().is_some_and(|extension| extension == "sb") {
                trials.push(Trial::test(name(&path), move || shader_file(&path)));
            }
        }
        assert!(
            trials.len() > before,
            "{} holds no job or shader",
            root.display()
        );
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn untranslated() -> HashMap<&'static str, Cause> {
    let lines = include_str!("corpus-untranslated.txt").lines();
    let entries = lines.filter_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        let (name, cause) = (words.next()?, words.next().unwrap_or_default());
        let cause = serde_json::from_value(cause.into());
        Some((
            name,
            cause.unwrap_or_else(|error| panic!("{line}: {error}")),
        ))
    });
    entries.collect()
}

fn files_under(root: &Path) -> Vec<PathBuf> {
    let (mut files, mut pending) = (Vec::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else {
            files.push(path);
        }
    }
    files.sort();
    files
}

fn job(device: &Device, path: &Path, refusal: Option<Cause>) -> Result<(), Failed> {
    let job = Job::load(path)?;
    let mut compiler = Compiler::new(device.host().clone(), Options::default());
    let stages = match (mersey_vulkan::compile(&mut compiler, &job), refusal) {
        (Ok(stages), None) => stages,
        (Ok(_), Some(_)) => {
            return Err("it compiles: take it out of corpus-untranslated.txt".into());
        }
        (Err(Error::Compile(error)), Some(cause)) => {
            if error.diagnostics().iter().any(|it| it.cause == cause) {
                return Ok(());
            }
            return Err(format!("expected {cause:?}, but got {:#?}", error.diagnostics()).into());
        }
        (Err(error), _) => return Err(error.into()),
    };
    for stage in &stages {
        validate(&stage.spirv)?;
    }
    if job.expect.is_empty() {
        return Err("the job expects nothing".into());
    }
    let mismatches = job.check(&device.execute(&job, &stages)?);
    if mismatches.is_empty() {
        return Ok(());
    }
    Err(Vec::from_iter(mismatches.iter().map(ToString::to_string))
        .join("\n")
        .into())
}

fn shader_file(path: &Path) -> Result<(), Failed> {
    let input = Input::from_shader_file(&fs::read(path)?, &Overrides::default())?;
    let shaders = Compiler::new(Host::default(), Options::default()).compile_input(&input)?;
    let [shader] = &shaders[..] else {
        return Err(format!("one file gave {} shaders", shaders.len()).into());
    };
    validate(shader.spirv())?;
    let reflection = shader.reflection();
    if reflection.outcome != Outcome::Exact {
        return Err(format!("it is approximate: {:#?}", reflection.approximations).into());
    }
    if reflection.form != Form::Lane {
        return Err(format!("it is not in the lane form: {:#?}", reflection.form_reason).into());
    }
    Ok(())
}

fn validate(spirv: &[u32]) -> Result<(), Failed> {
    let mut module = tempfile::NamedTempFile::new()?;
    module.write_all(&Vec::from_iter(
        spirv.iter().flat_map(|word| word.to_le_bytes()),
    ))?;
    let output = Command::new("spirv-val")
        .args(["--target-env", "vulkan1.3"])
        .arg(module.path())
        .output()
        .map_err(|error| format!("cannot run spirv-val: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!("spirv-val: {}", String::from_utf8_lossy(&output.stderr)).into())
}
