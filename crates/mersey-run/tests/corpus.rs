//! Checks every job and `.sb` file under the folders in `MERSEY_CORPUS`:
//!
//! ```text
//! MERSEY_CORPUS=/a:/b cargo test -p mersey-run --test corpus -- [FILTER]
//! ```
//!
//! | a trial's name starts with | it checks that |
//! | --- | --- |
//! | `run/dispatch`, `run/draw` | the job gives its expected results, in the expected form |
//! | `hosts` | it compiles to valid modules that fit each preset, and each larger subgroup size |
//! | `keys` | with a bit of a register or a table changed, the same key means the same shaders |
//! | `options` | it gives its results with SPIR-V 1.6, one set, only storage buffers, moved buffers and every other option that should change nothing |
//! | `scaled/targets`, `scaled/textures` | at twice the size, a draw agrees with its GLSL, and loads and stores keep their results |
//! | `file` | the shader compiles with no flags: valid, exact and in the lane form |
//!
//! Cargo runs a test in its crate's folder, so give absolute paths.

mod judges;
mod scaling;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use mersey::{
    Cache, Cause, Compiler, Features, Form, Host, HostStage, Input, Layout, Options, Outcome,
    Overrides, Preset, Profile, Resolver, SpirvVersion,
};
use mersey_gcn::{Register, StagesEn};
use mersey_job::{Expectation, JOB_FILE, Job, Results, Tolerance, Work};
use mersey_run::{Device, DeviceOptions, Error, Setup};

static DEVICE: LazyLock<Device> = LazyLock::new(|| {
    let mut options = DeviceOptions::default();
    options.validate = true;
    let device = Device::open(&options).unwrap_or_else(|error| panic!("{error}"));
    eprintln!(
        "on {}, with subgroups of {}",
        device.name(),
        device.host().subgroup_size
    );
    device
});

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for root in env::split_paths(&env::var_os("MERSEY_CORPUS").expect("set MERSEY_CORPUS")) {
        let before = trials.len();
        for path in files_under(&root) {
            let name = |kind: &str, path: &Path| {
                let within = path.strip_prefix(root.parent().unwrap_or(&root));
                format!("{kind}/{}", within.unwrap_or(path).display())
            };
            if path.ends_with(JOB_FILE) {
                let job = Job::load(&path).unwrap_or_else(|error| panic!("{error}"));
                let folder = path.parent().expect("a file is in a folder");
                let kind = if matches!(job.work, Some(Work::Draw(_))) {
                    "run/draw"
                } else {
                    "run/dispatch"
                };
                let (job, listed) = (Arc::new(job), Listed::of(folder));
                let trial = |kind, check: fn(&Job, Listed) -> Result<(), Failed>| {
                    let job = job.clone();
                    Trial::test(name(kind, folder), move || check(&job, listed))
                };
                trials.extend([
                    trial(kind, |job, listed| run(job, DEVICE.options(), listed)),
                    trial("options", |job, listed| run(job, other_options(), listed)),
                    trial("hosts", compile_for_hosts),
                    trial("keys", |job, _| flip_bits(job)),
                ]);
                if !scaling::unfiltered_textures(&job).is_empty() && !listed.may_be_approximate {
                    trials.push(trial("scaled/textures", |job, _| {
                        scaling::with_larger_textures(&DEVICE, job)
                    }));
                }
                if kind == "run/draw" && folder.join("source.json").exists() {
                    let (name, folder) = (name("scaled/targets", folder), folder.to_owned());
                    trials.push(Trial::test(name, move || {
                        scaling::against_source(&DEVICE, &job, &folder)
                    }));
                }
            } else if path.extension().is_some_and(|extension| extension == "sb") {
                trials.push(Trial::test(name("file", &path), move || shader_file(&path)));
            }
        }
        assert!(
            trials.len() > before,
            "{} holds no job or shader",
            root.display()
        );
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Which of the lists beside this file has a job.
#[derive(Clone, Copy)]
struct Listed {
    crosses_lanes: bool,
    may_be_approximate: bool,
    trips_swiftshader: bool,
    /// It is only there for its modules.
    may_expect_nothing: bool,
}

impl Listed {
    fn of(folder: &Path) -> Self {
        // A PS5's job is named after its source, its chip and its size of wave.
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let source = ["-w32", "-w64", "-navi10", "-navi21", "-gfx1013"]
            .iter()
            .fold(&*name, |name, end| name.trim_end_matches(end));
        let has = |list: &str| {
            list.lines()
                .filter_map(|line| line.split_whitespace().next())
                .any(|name| folder.ends_with(name) || name.rsplit('/').next() == Some(source))
        };
        Self {
            crosses_lanes: has(include_str!("corpus-forms.txt")),
            may_be_approximate: has(include_str!("corpus-approximate.txt")),
            trips_swiftshader: has(include_str!("corpus-swiftshader.txt")),
            may_expect_nothing: folder
                .parent()
                .is_some_and(|it| it.ends_with("faults/hosts")),
        }
    }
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

fn other_options() -> Options {
    let mut options = DEVICE.options();
    (options.spirv_version, options.layout) = (SpirvVersion::V1_6, Layout::in_one_set(1, 3));
    (options.describe, options.formats_at_run_time) = (true, true);
    (
        options.scaling,
        options.swap_in_shader,
        options.depth_clip_control,
    ) = (true, true, true);
    options
        .layout
        .stages_mut()
        .for_each(|it| (it.push_bytes, it.uniform_buffers) = (0, 0));
    options
}

fn flip_bits(job: &Job) -> Result<(), Failed> {
    const FLIPS: usize = 300;
    let is_draw = matches!(job.work, Some(Work::Draw(_)));
    let work = if is_draw {
        mersey::Work::Draw
    } else {
        mersey::Work::Dispatch
    };
    let (mut job, profile, random) = (
        job.clone(),
        Profile::default(),
        &mut fastrand::Rng::with_seed(5),
    );
    let (mut compiler, mut cache) = (Compiler::default(), Cache::default());
    let profile = profile.for_guest(job.guest);
    let mut resolver = Resolver::new(&profile);
    let draw = resolver.resolve(work, &job.registers, &job.memory);
    cache.insert(compiler.compile(&draw.snapshot()));
    let (ranges, registers) = (
        draw.ranges_read().to_vec(),
        Vec::from_iter(job.registers.iter().map(|it| it.0)),
    );

    let mut compared = 0;
    for _ in 0..FLIPS {
        let (bit, any) = (
            1u32 << random.u32(..32),
            Register::named().nth(random.usize(..1000)),
        );
        let register = any.map_or(registers[random.usize(..registers.len())], |it| it.0.0);
        let address = random
            .choice(&ranges)
            .filter(|_| random.bool())
            .map(|it| random.u64(it.clone()));
        let flip = |job: &mut Job| match address {
            Some(address) => job.memory.bytes_at_mut(address)[0] ^= 1 << (bit.ilog2() % 8),
            None => job
                .registers
                .set(register, job.registers.get(register) ^ bit),
        };
        flip(&mut job);
        let draw = resolver.resolve(work, &job.registers, &job.memory);
        // A variant also serves a null descriptor, for which a compile has another key.
        if let Ok(served) = cache.lookup(&draw)
            && let fresh = compiler.compile(&draw.snapshot())
            && fresh.id() == served.id()
        {
            if fresh.shaders() != served.shaders() {
                return Err(format!(
                    "{bit:#x} of {address:x?} or else of {} is not in the key",
                    Register(register)
                )
                .into());
            }
            compared += 1;
        }
        flip(&mut job);
    }
    if compared < FLIPS / 4 {
        Err(format!("only {compared} changed draws were served").into())
    } else {
        Ok(())
    }
}

/// A job that is drawn by a mesh shader is drawn without one too.
fn run(job: &Job, options: Options, listed: Listed) -> Result<(), Failed> {
    let mut host = DEVICE.host().clone();
    if run_on(&host, job, options.clone(), listed)?.contains(&HostStage::Mesh) {
        host.features -= Features::MESH;
        run_on(&host, job, options, listed)
            .map_err(|it| format!("without mesh shaders: {}", it.message().unwrap_or_default()))?;
    }
    Ok(())
}

/// Gives the stages that were run.
fn run_on(
    host: &Host,
    job: &Job,
    options: Options,
    listed: Listed,
) -> Result<Vec<HostStage>, Failed> {
    // It lacks much that lavapipe has, and must then be refused by name, or approximate.
    let is_swiftshader = DEVICE.name().contains("SwiftShader");
    let has_geometry = StagesEn(job.registers.get(Register::VGT_SHADER_STAGES_EN.0)).gs();
    let moves_buffers = options != DEVICE.options();
    let stages = match mersey_run::compile(&Profile::new(host.clone(), options), job) {
        Err(Error::Compile(error))
            if is_swiftshader
                && (!has_geometry || needs_geometry_stage(job))
                && error
                    .diagnostics()
                    .iter()
                    .all(|it| it.cause == Cause::MissingFeature) =>
        {
            return Ok(Vec::new());
        }
        result => result?,
    };
    let kinds = Vec::from_iter(stages.iter().map(|it| it.reflection().stage));
    for stage in &stages {
        judges::validate(&stage.spirv)?;
        judges::fits(&stage.spirv, stage.reflection(), host)?;
    }
    match stages
        .iter()
        // The threads of a group work together.
        .find(|it| it.reflection().form != Form::Lane && it.reflection().groups.is_none())
    {
        Some(stage) if !listed.crosses_lanes => {
            return Err(format!(
                "it is not in the lane form: {:?}",
                stage.reflection().form_reason
            )
            .into());
        }
        None if listed.crosses_lanes => {
            return Err("it is in the lane form: take it out of corpus-forms.txt".into());
        }
        _ => {}
    }
    if job.expect.is_empty() && !listed.may_expect_nothing {
        return Err("the job expects nothing".into());
    }
    let mut approximations = stages.iter().flat_map(|it| &it.reflection().approximations);
    let is_approximate = approximations.clone().next().is_some();
    let lacks_feature =
        is_swiftshader && approximations.any(|it| it.cause == Cause::MissingFeature);
    let results = match is_swiftshader && listed.trips_swiftshader {
        true => return Ok(kinds),
        false => match DEVICE.execute_with(
            job,
            Setup {
                moves_buffers,
                ..Setup::of(&stages)
            },
        ) {
            Err(Error::Unsupported(_)) if lacks_feature => return Ok(kinds),
            result => result?,
        },
    };
    let mismatches = Vec::from_iter(job.check(&results).iter().map(ToString::to_string));
    // A device without descriptor arrays has a small heap, and says when that was too small.
    let is_excused = is_approximate
        && (listed.may_be_approximate || !results.approximated.is_empty())
        || lacks_feature
        || is_swiftshader && job.expect.iter().all(|it| is_coarsely_met(it, &results));
    if mismatches.is_empty() || is_excused {
        Ok(kinds)
    } else {
        Err(mismatches.join("\n").into())
    }
}

/// Whether a result is right, or is a picture that a coarser rasteriser and filter explain: at most one
/// pixel in a hundred is off by over 2%, as where an edge has moved.
fn is_coarsely_met(expected: &Expectation, results: &Results) -> bool {
    let Some(picture) = results.target(&expected.name) else {
        return expected.check(results).is_ok();
    };
    let tolerance = match expected.tolerance {
        Tolerance::F32 { abs, rel } => Tolerance::F32 {
            abs: abs.max(0.02),
            rel,
        },
        Tolerance::U8(steps) => Tolerance::U8(steps.max(5)),
        other => other,
    };
    let coarse = Expectation {
        tolerance,
        ..expected.clone()
    };
    let wrong: HashSet<_> = coarse.differences(results).map(|it| it.pixel).collect();
    picture.bytes.len() == expected.bytes.len()
        && 100 * wrong.len() <= (picture.width * picture.height) as usize
}

/// Whether compute passes cannot stand for a job's geometry stage.
fn needs_geometry_stage(job: &Job) -> bool {
    let stages = StagesEn(job.registers.get(Register::VGT_SHADER_STAGES_EN.0));
    matches!(job.work, Some(Work::Draw(_))) && stages.hs() && (stages.gs() || stages.ngg())
}

/// A host with every feature must get exact shaders. Another may only refuse a stage that it lacks.
fn compile_for_hosts(job: &Job, listed: Listed) -> Result<(), Failed> {
    let wide = [32, 64, 128].map(|size| {
        let mut host = Host::default();
        host.subgroup_size = size;
        (format!("subgroups of {size}"), host)
    });
    let presets = Preset::ALL
        .iter()
        .map(|&preset| (preset.name().into(), Host::from(preset)));
    let mut validated = HashSet::new();
    for (name, host) in wide.into_iter().chain(presets) {
        let blame = |fault: String| format!("for {name}: {fault}");
        let stages = match mersey_run::compile(&Profile::new(host.clone(), Options::default()), job)
        {
            Err(Error::Compile(error))
                if needs_geometry_stage(job)
                    && !host.has(Features::GEOMETRY)
                    && error
                        .diagnostics()
                        .iter()
                        .all(|it| it.cause == Cause::MissingFeature) =>
            {
                continue;
            }
            result => result.map_err(|error| blame(error.to_string()))?,
        };
        for stage in stages {
            judges::fits(&stage.spirv, stage.reflection(), &host).map_err(blame)?;
            if host == Host::default()
                && stage.reflection().outcome != Outcome::Exact
                && !listed.may_be_approximate
            {
                return Err(blame(format!("{:#?}", stage.reflection().approximations)).into());
            }
            if validated.insert(stage.spirv.clone()) {
                judges::validate(&stage.spirv).map_err(blame)?;
            }
        }
    }
    Ok(())
}

fn shader_file(path: &Path) -> Result<(), Failed> {
    let input = Input::from_shader_file(&fs::read(path)?, &Overrides::default())?;
    let shaders = Compiler::default().compile_input(&Profile::default(), &input)?;
    let [shader] = &shaders[..] else {
        return Err(format!("one file gave {} shaders", shaders.len()).into());
    };
    judges::validate(shader.spirv())?;
    let reflection = shader.reflection();
    if reflection.outcome != Outcome::Exact {
        return Err(format!("it is approximate: {:#?}", reflection.approximations).into());
    }
    if reflection.form != Form::Lane {
        return Err(format!("it is not in the lane form: {:#?}", reflection.form_reason).into());
    }
    Ok(())
}
