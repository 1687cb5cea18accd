//! Prints a hash of every module and reflection that some jobs and the generated programs compile
//! to. Two builds that print the same lines have the same output.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use clap::Parser;
use mersey::adreno::Generation;
use mersey::{Compiler, Console, Features, Form, Host, Options, Preset, Profile, Resolver, Work};
use mersey_difftest::{STATEMENTS, directed, random_for};
use mersey_gcn::{Isa, Opcode};
use mersey_job::Job;
use mersey_run::{Device, DeviceOptions};

#[derive(Parser)]
struct Arguments {
    /// Folders of jobs.
    sets: Vec<PathBuf>,
    /// How many random programs to compile.
    #[arg(long, default_value_t = 200)]
    count: u64,
    /// Compiles for the presets and the Adrenos, and not for the device.
    #[arg(long)]
    presets: bool,
}

type Change = fn(&mut Host, &mut Options);

/// The settings that are tried on each job. A generated program gets the first two.
const SETTINGS: [(&str, Change); 7] = [
    ("default", |_, _| {}),
    ("wave", |_, it| it.form = Some(Form::Wave)),
    ("subgroup", |_, it| it.form = Some(Form::Subgroup)),
    ("relaxed", |_, it| it.relaxed_floats = true),
    ("described", |_, it| {
        (it.describe, it.debug_info) = (true, true)
    }),
    ("at-run-time", |_, it| {
        (it.formats_at_run_time, it.page_faults) = (true, true)
    }),
    ("lacking", |it, _| {
        it.features -= Features::FULL_SUBGROUPS | Features::DEMOTE | Features::BARYCENTRICS
    }),
];

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The hashes of the code, and of the reflections or the error.
fn record(compiler: &mut Compiler, profile: &Profile, job: &Job) -> [u64; 2] {
    let work = match job.work {
        Some(mersey_job::Work::Dispatch(_)) => Work::Dispatch,
        _ => Work::Draw,
    };
    let mut resolver = Resolver::new(profile);
    let snapshot = resolver
        .resolve(work, &job.registers, &job.memory)
        .snapshot();
    let variant = compiler.compile(&snapshot);
    let shaders = variant.shaders().unwrap_or_default().iter();
    let code = Vec::from_iter(shaders.clone().map(|it| (it.spirv(), it.machine_code())));
    let told = (
        variant.shaders().err(),
        Vec::from_iter(shaders.map(|it| it.reflection())),
    );
    [hash(code), hash(format!("{told:?}"))]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Arguments::parse();
    let mut hosts = Vec::new();
    if arguments.presets {
        hosts.extend(
            Preset::ALL
                .iter()
                .map(|&it| (it.name().to_owned(), Host::from(it))),
        );
        hosts.extend([Generation::A6xx, Generation::A4xx].map(|it| (format!("{it:?}"), it.into())));
    } else {
        hosts.push((
            "device".into(),
            Device::open(&DeviceOptions::default())?.host().clone(),
        ));
    }

    // Each job with its name, its instruction set, and how many of the settings it gets.
    let mut jobs = Vec::new();
    for set in &arguments.sets {
        for entry in std::fs::read_dir(set)? {
            let path = entry?.path().join("job.json");
            if let Ok(job) = Job::load(&path) {
                jobs.push((path.display().to_string(), job, Isa::Base, SETTINGS.len()));
            }
        }
    }
    jobs.sort_by(|a, b| a.0.cmp(&b.0));
    let host = &hosts[0].1;
    let random =
        (0..arguments.count).map(|it| (it.to_string(), random_for(host, it, STATEMENTS).0));
    let directed = Opcode::ALL
        .iter()
        .filter_map(|&it| Some((it.to_string(), directed(Console::Ps4, it, host).pop()?)));
    jobs.extend(
        random
            .chain(directed)
            .map(|(name, it)| (name, it.job(), it.isa(), 2)),
    );

    let mut compiler = Compiler::default();
    for (name, job, isa, settings) in &jobs {
        for (at, (host_name, host)) in hosts.iter().enumerate() {
            for (setting, change) in &SETTINGS[..if at == 0 { *settings } else { 1 }] {
                let (mut host, mut options) = (host.clone(), Options::default());
                (options.guest, options.neo) = (job.guest, *isa == Isa::Neo);
                change(&mut host, &mut options);
                let [code, told] = record(&mut compiler, &Profile::new(host, options), job);
                println!("{name}\t{host_name}\t{setting}\t{code:016x}\t{told:016x}");
            }
        }
    }
    Ok(())
}
