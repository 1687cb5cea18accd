//! Source text, judged by glslang, `spirv-as` and a device.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use mersey::{Cause, Compiler, Form, Input, Options, Overrides, Preset, Profile, Shader};
use mersey_job::{JOB_FILE, Job};
use mersey_run::{Device, DeviceOptions};
use mersey_view::{Language, Module, Names};

/// The module that a tool makes of some text.
fn build(tool: &str, arguments: &[&str], extension: &str, text: &str) -> Result<Vec<u32>, String> {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] =
        [extension, "spv"].map(|it| folder.path().join("shader").with_extension(it));
    fs::write(&input, text).unwrap();
    let run = Command::new(tool)
        .args(arguments)
        .arg(&input)
        .arg("-o")
        .arg(&output)
        .output()
        .unwrap();
    if !run.status.success() {
        return Err(String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into());
    }
    Ok(fs::read(output)
        .unwrap()
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect())
}

/// Checks every text of a shader, and gives the module that its GLSL compiles to.
fn through_text(shader: &Shader, names: &Names) -> Result<Vec<u32>, String> {
    let module = Module::new(shader, names)?;
    build("spirv-as", &[], "spvasm", &module.assembly())?;
    for language in [Language::Hlsl, Language::Msl] {
        match module.source(language) {
            Ok(text) => assert!(text.contains("main")),
            Err(reason) => println!("{reason}"),
        }
    }
    build(
        "glslangValidator",
        &["--target-env", "vulkan1.3"],
        shader.reflection().stage.short_name(),
        &module.source(Language::Glsl)?,
    )
}

/// MoltenVK must be able to translate every module for its preset, which may refuse a stage.
fn check_metal(input: &Input) -> Result<(), String> {
    let profile = Profile::new(Preset::Apple.into(), Options::default());
    let shaders = match Compiler::default().compile_input(&profile, input) {
        Err(error)
            if error
                .diagnostics()
                .iter()
                .all(|it| it.cause == Cause::MissingFeature) =>
        {
            return Ok(());
        }
        result => result.map_err(|it| it.to_string())?,
    };
    shaders.iter().try_for_each(|it| {
        Module::new(it, &Names::default())?
            .source(Language::Msl)
            .map(drop)
    })
}

fn profile(device: &Device) -> Profile {
    let mut options = Options::default();
    (options.debug_names, options.describe) = (true, true);
    let mut host = device.host().clone();
    host.features -= mersey::Features::FLOAT_CONTROLS2;
    Profile::new(host, options)
}

/// A job in the lane form must give the same results through its GLSL.
fn check_job(device: &Device, path: &Path) -> Result<(), String> {
    let (job, profile) = (Job::load(path).unwrap(), profile(device));
    let shaders = Compiler::default()
        .compile_input(
            &profile,
            &Input::from_job(path, &Overrides::default()).unwrap(),
        )
        .unwrap();
    check_metal(&Input::from_job(path, &Overrides::default()).unwrap())?;
    let mut stages = mersey_run::compile(&profile, &job).unwrap();
    let is_exact = stages
        .iter()
        .all(|it| it.reflection().outcome == mersey::Outcome::Exact);
    let direct =
        (job.expect.is_empty() || !is_exact).then(|| device.execute(&job, &stages).unwrap());
    for (stage, shader) in stages.iter_mut().zip(&shaders) {
        stage.spirv = through_text(shader, &Names::default())?;
    }
    if stages.iter().any(|it| it.reflection().form != Form::Lane) {
        return Ok(());
    }
    let results = device.execute(&job, &stages).map_err(|it| it.to_string())?;
    match direct {
        Some(direct) if direct != results => Err("the results differ from the module's".into()),
        Some(_) => Ok(()),
        None => job
            .check(&results)
            .first()
            .map_or(Ok(()), |it| Err(it.to_string())),
    }
}

fn check_file(device: &Device, path: &Path) -> Result<(), String> {
    let bytes = fs::read(path).unwrap();
    let shaders = Compiler::default()
        .compile_input(
            &profile(device),
            &Input::from_shader_file(&bytes, &Overrides::default()).unwrap(),
        )
        .unwrap();
    through_text(
        &shaders[0],
        &Names::of(
            &mersey_gcn::ShaderFile::parse(&bytes).unwrap(),
            shaders[0].reflection(),
        ),
    )
    .map(drop)
}

/// Checks the jobs and the `.sb` files below some folders.
fn check_all(mut pending: Vec<PathBuf>) {
    let (device, mut outcomes) = (Device::open(&DeviceOptions::default()).unwrap(), Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(&path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if path.ends_with(JOB_FILE) {
            outcomes.push((check_job(&device, &path), path));
        } else if path.extension().is_some_and(|it| it == "sb") {
            outcomes.push((check_file(&device, &path), path));
        }
    }
    println!("{} inputs", outcomes.len());
    assert!(!outcomes.is_empty());
    let failures = Vec::from_iter(outcomes.iter().filter_map(|(outcome, path)| {
        Some(format!("{}: {}", path.display(), outcome.as_ref().err()?))
    }));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_example_draws_the_same_through_glsl() {
    check_all(vec![
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/mandelbrot").into(),
    ]);
}

#[test]
#[ignore = "needs MERSEY_CORPUS: folders of jobs, separated by colons"]
fn corpus_compiles_and_runs_through_glsl() {
    check_all(
        env::split_paths(&env::var_os("MERSEY_CORPUS").expect("MERSEY_CORPUS is not set"))
            .collect(),
    );
}
