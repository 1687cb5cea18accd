//! Source text, judged by glslang, Slang, `spirv-as` and a device.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

use mersey::{Cause, Compiler, HostStage, Input, Options, Overrides, Preset, Profile};
use mersey_gcn::{Isa, ShaderFile};
use mersey_job::{JOB_FILE, Job};
use mersey_run::{Device, DeviceOptions};
use mersey_view::{Language, Module, Names};

/// The reasons for which HLSL may be refused.
const BEYOND_HLSL: [&str; 5] = [
    "hull or domain",
    "has nothing like",
    "raw addresses",
    "atomics of 64 bits",
    "images with samples",
];

/// The module that `compile` makes of some text, given the paths of the two. It gives its messages.
fn build(
    extension: &str,
    text: &str,
    compile: impl FnOnce([&str; 3]) -> Vec<u8>,
) -> Result<Vec<u32>, String> {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] =
        [extension, "spv"].map(|it| folder.path().join("shader").with_extension(it));
    fs::write(&input, text).unwrap();
    let messages = compile([input.to_str().unwrap(), "-o", output.to_str().unwrap()]);
    let bytes = fs::read(output).map_err(|_| String::from_utf8_lossy(&messages))?;
    Ok(bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect())
}

fn tool(name: &str, flags: &[&str], files: [&str; 3]) -> Vec<u8> {
    let run = Command::new(name).args(flags).args(files).output().unwrap();
    [run.stdout, run.stderr].concat()
}

fn slang(stage: HostStage, files: [&str; 3]) -> Vec<u8> {
    const FLAGS: &str =
        "-target spirv -entry main -O0 -fp-mode precise -fvk-use-dx-position-w -stage";
    static SLANG: LazyLock<Mutex<Child>> = LazyLock::new(|| {
        let mut command = Command::new(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../scripts/with-slang"
        ));
        Mutex::new(
            command
                .arg("slang-batch")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    });
    let (mut slang, stage, mut messages) = (
        SLANG.lock().unwrap(),
        format!("{stage:?}").to_lowercase(),
        Vec::new(),
    );
    let line = Vec::from_iter(FLAGS.split(' ').chain([&*stage]).chain(files)).join("\t");
    writeln!(slang.stdin.as_mut().unwrap(), "{line}").unwrap();
    BufReader::new(slang.stdout.as_mut().unwrap())
        .read_until(0, &mut messages)
        .unwrap();
    messages
}

/// Slang drops `precise`, so all arithmetic is marked as such here. Debian's validator does not know
/// Slang as a source language.
fn mended(words: Vec<u32>) -> Vec<u32> {
    const SOURCE: u32 = 3;
    const DECORATE: u32 = 71;
    const ARITHMETIC: [u32; 4] = [129, 131, 133, 136];
    const NO_CONTRACTION: u32 = 42;
    let (header, mut rest) = words.split_at(5);
    let next = || rest.split_off(..(rest.first()? >> 16) as usize);
    let insts = Vec::from_iter(std::iter::from_fn(next));
    let opcode = |inst: &[u32]| inst[0] & 0xffff;
    let mut marks = Vec::from_iter(
        (insts.iter().filter(|it| ARITHMETIC.contains(&opcode(it))))
            .flat_map(|it| [3 << 16 | DECORATE, it[2], NO_CONTRACTION]),
    );
    let mut mended = header.to_vec();
    for inst in insts.into_iter().filter(|it| opcode(it) != SOURCE) {
        if opcode(inst) == DECORATE {
            mended.append(&mut marks);
        }
        mended.extend(inst);
    }
    mended
}

/// The module that a shader's text compiles to. `None` if HLSL cannot say what it does.
fn through_text(
    module: &Module<'_>,
    stage: HostStage,
    language: Language,
) -> Result<Option<Vec<u32>>, String> {
    let text = match (module.source(language), language) {
        (Err(reason), Language::Hlsl) if BEYOND_HLSL.iter().any(|it| reason.contains(it)) => {
            return Ok(None);
        }
        (text, _) => text?,
    };
    if let Some(line) = text.lines().find(|it| it.len() > 120) {
        return Err(format!("a line is too long: {line}"));
    }
    let built = match language {
        Language::Glsl => build(stage.short_name(), &text, |it| {
            tool("glslangValidator", &["--target-env", "vulkan1.2"], it)
        }),
        _ => build("hlsl", &text, |it| slang(stage, it)).map(mended),
    };
    built.map(Some).map_err(|it| format!("{language:?}: {it}"))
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
        Module::new(it, &Names::default(), &profile)?
            .source(Language::Msl)
            .map(drop)
    })
}

/// With exact floats and with relaxed ones.
fn profiles(device: &Device) -> [Profile; 2] {
    [false, true].map(|is_relaxed| {
        let mut options = device.gpu().options();
        (
            options.debug_names,
            options.describe,
            options.constants_on_gpu,
        ) = (true, true, true);
        options.relaxed_floats = is_relaxed;
        let mut host = device.host().clone();
        host.features -= mersey::Features::FLOAT_CONTROLS2;
        Profile::new(host, options)
    })
}

/// A job must give its results through each language, wherever its own module gives them. Its shaders take
/// the names and the types that they have among `files`.
fn check_job(device: &Device, path: &Path, files: &[ShaderFile]) -> Result<(), String> {
    let job = Job::load(path).unwrap();
    let input = Input::from_job(path, &Overrides::default()).unwrap();
    check_metal(&input)?;
    for profile in profiles(device) {
        let shaders = Compiler::default().compile_input(&profile, &input).unwrap();
        let mut stages = mersey_run::compile(&profile, &job).unwrap();
        let direct = device.execute(&job, &stages).unwrap();
        for language in [Language::Glsl, Language::Hlsl] {
            for (stage, shader) in stages.iter_mut().zip(&shaders) {
                let file = files
                    .iter()
                    .find(|it| it.hash == input.program_id(shader.stage()));
                let names = file
                    .map(|it| Names::of(it, shader.reflection()))
                    .unwrap_or_default();
                let module = Module::new(shader, &names, &profile)?;
                let built = through_text(&module, shader.reflection().stage, language)?;
                stage.spirv = built.unwrap_or_else(|| shader.spirv().into());
            }
            let results = device
                .execute(&job, &stages)
                .map_err(|it| format!("{language:?}: {it}"))?;
            let fault = match job.check(&results).first() {
                Some(fault) if job.check(&direct).is_empty() => fault.to_string(),
                None if job.expect.is_empty()
                    && direct != results
                    && !profile.options().relaxed_floats =>
                {
                    "the results differ from the module's".into()
                }
                _ => continue,
            };
            return Err(format!(
                "{language:?}, relaxed floats {}: {fault}",
                profile.options().relaxed_floats
            ));
        }
    }
    Ok(())
}

fn check_file(device: &Device, path: &Path) -> Result<(), String> {
    let bytes = fs::read(path).unwrap();
    let input = Input::from_shader_file(&bytes, &Overrides::default()).unwrap();
    for profile in profiles(device) {
        let shader = &Compiler::default().compile_input(&profile, &input).unwrap()[0];
        let names = Names::of(&ShaderFile::parse(&bytes).unwrap(), shader.reflection());
        let module = Module::new(shader, &names, &profile)?;
        build("spvasm", &module.assembly(), |it| tool("spirv-as", &[], it))?;
        for language in [Language::Glsl, Language::Hlsl] {
            through_text(&module, shader.reflection().stage, language)?;
            if let Some(token) = module.source(language).ok().as_deref().and_then(eyesore) {
                return Err(format!("{language:?} has `{token}`"));
            }
        }
    }
    Ok(())
}

/// The words and the symbols of some code, without its comments.
fn tokens(text: &str) -> Vec<String> {
    let is_word = |it: u8| it.is_ascii_alphanumeric() || it == b'_';
    let mut tokens = Vec::<String>::new();
    for line in text.lines().map(|it| it.split("//").next().unwrap()) {
        let mut is_open = false;
        for byte in line.bytes() {
            let joins = |last: &&mut String| match last.as_bytes() {
                [b'0'..=b'9', ..] => {
                    is_word(byte)
                        || byte == b'.'
                        || byte == b'-' && last.ends_with('e') && !last.contains('x')
                }
                [first, ..] if is_word(*first) => is_word(byte),
                [only] => b"+-*/&|^<>=!".contains(only) && (byte == b'=' || byte == *only),
                _ => false,
            };
            match tokens.last_mut().filter(|_| is_open).filter(joins) {
                Some(last) => last.push(byte.into()),
                None if !byte.is_ascii_whitespace() => tokens.push(char::from(byte).into()),
                None => {}
            }
            is_open = !byte.is_ascii_whitespace();
        }
    }
    tokens
}

/// A token that gives away where the text came from.
fn eyesore(text: &str) -> Option<String> {
    let is_numbered = |it: &str, stem| {
        it.strip_prefix(stem)
            .is_some_and(|it: &str| it.starts_with(|it: char| it.is_ascii_digit()))
    };
    tokens(text).into_iter().find(|it| {
        let digits = it
            .split('e')
            .next()
            .unwrap()
            .bytes()
            .filter(u8::is_ascii_digit)
            .count();
        let is_opcode = [
            "_f32",
            "_u32",
            "_i32",
            "_b32",
            "_b64",
            "_dword",
            "image_sample",
        ]
        .iter()
        .any(|part| it.contains(part));
        is_numbered(it, "") && digits > 10
            || is_numbered(it, "word")
            || is_numbered(it, "_m")
            || is_numbered(it, "_")
            || is_opcode
    })
}

/// The jobs and the `.sb` files below the folders of `MERSEY_CORPUS`.
fn corpus() -> Vec<PathBuf> {
    let mut pending = Vec::from_iter(env::split_paths(
        &env::var_os("MERSEY_CORPUS").expect("MERSEY_CORPUS is not set"),
    ));
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(&path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if path.ends_with(JOB_FILE) || path.extension().is_some_and(|it| it == "sb") {
            found.push(path);
        }
    }
    found
}

fn check_all(paths: &[PathBuf]) {
    let device = Device::open(&DeviceOptions::default()).unwrap();
    let files = paths.iter().filter(|it| !it.ends_with(JOB_FILE));
    let files = Vec::from_iter(files.map(|it| ShaderFile::parse(&fs::read(it).unwrap()).unwrap()));
    let failure = |path: &PathBuf| {
        let outcome = if path.ends_with(JOB_FILE) {
            check_job(&device, path, &files)
        } else {
            check_file(&device, path)
        };
        Some(format!("{}: {}", path.display(), outcome.err()?))
    };
    let failures = Vec::from_iter(paths.iter().filter_map(failure));
    println!("{} inputs", paths.len());
    assert!(
        !paths.is_empty() && failures.is_empty(),
        "{}",
        failures.join("\n")
    );
}

#[test]
fn the_example_draws_the_same_through_text() {
    check_all(&[concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../examples/mandelbrot/job.json"
    )
    .into()]);
}

/// `MERSEY_PROGRAMS` asks for more of them.
#[test]
fn random_programs_compute_the_same_through_text() {
    let device = Device::open(&DeviceOptions::default()).unwrap();
    let [plain, _] = profiles(&device);
    for seed in 0..env::var("MERSEY_PROGRAMS").map_or(12, |it| it.parse().unwrap()) {
        let (program, _) =
            mersey_difftest::random_for(plain.host(), seed, mersey_difftest::STATEMENTS);
        let (job, mut options) = (program.job(), plain.options().clone());
        options.neo = program.isa() == Isa::Neo;
        let (profile, folder) = (
            Profile::new(plain.host().clone(), options),
            tempfile::tempdir().unwrap(),
        );
        job.save(folder.path()).unwrap();
        let input = Input::from_job(&folder.path().join(JOB_FILE), &Overrides::default()).unwrap();
        let shader = &Compiler::default().compile_input(&profile, &input).unwrap()[0];
        let (mut stages, names) = (
            mersey_run::compile(&profile, &job).unwrap(),
            Names::default(),
        );
        let (direct, module) = (
            device.execute(&job, &stages).unwrap(),
            Module::new(shader, &names, &profile).unwrap(),
        );
        for language in [Language::Glsl, Language::Hlsl] {
            let built = through_text(&module, HostStage::Compute, language);
            let Some(words) = built.unwrap_or_else(|it| panic!("seed {seed}: {it}")) else {
                continue;
            };
            stages[0].spirv = words;
            if let Some(difference) =
                program.difference(&device.execute(&job, &stages).unwrap(), &direct)
            {
                panic!("seed {seed}, {language:?}: {difference}");
            }
        }
    }
}

#[test]
#[ignore = "needs MERSEY_CORPUS: folders of jobs, separated by colons"]
fn corpus_compiles_and_runs_through_text() {
    check_all(&corpus());
}

/// It counts the jobs that have their GLSL beside them.
#[test]
#[ignore = "needs MERSEY_CORPUS: folders of jobs, separated by colons"]
fn corpus_is_at_most_twice_as_long_as_its_source() {
    let mut options = Options::default();
    (
        options.debug_names,
        options.describe,
        options.constants_on_gpu,
        options.relaxed_floats,
    ) = (true, true, true, true);
    let (profile, names, mut logarithms) = (
        Profile::new(Default::default(), options),
        Names::default(),
        Vec::new(),
    );
    for path in corpus()
        .iter()
        .filter(|it| it.with_file_name("source.json").exists())
    {
        let input = Input::from_job(path, &Overrides::default()).unwrap();
        for shader in Compiler::default()
            .compile_input(&profile, &input)
            .unwrap()
            .iter()
        {
            if let Ok(source) = fs::read_to_string(
                path.with_file_name(format!("shader.{}", shader.reflection().stage.short_name())),
            ) {
                let text = Module::new(shader, &names, &profile)
                    .unwrap()
                    .source(Language::Glsl)
                    .unwrap();
                logarithms.push((tokens(&text).len() as f64 / tokens(&source).len() as f64).ln());
            }
        }
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    println!(
        "{} shaders, with {mean:.2} times the tokens of their sources",
        logarithms.len()
    );
    assert!(!logarithms.is_empty(), "no job has its source");
    assert!(mean <= 2.0);
}
