//! Guest state and options, made from a fuzzer's bytes.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use mersey::adreno::Generation;
use mersey::{Form, Host, Options, Preset, Profile, SpirvVersion};
use mersey_gcn::{Register, Stage};
use mersey_job::{JOB_FILE, Job, Work};

/// The project's own jobs, some generated ones, and those in the folders of `MERSEY_CORPUS`.
static JOBS: LazyLock<Vec<Job>> = LazyLock::new(|| {
    let own = ["examples", "tools/mersey-bench/shaders"].map(|it| {
        PathBuf::from(env!("CARGO_MANIFEST_DIR"))
            .join("../..")
            .join(it)
    });
    let more = env::var_os("MERSEY_CORPUS").unwrap_or_default();
    let entries = own
        .into_iter()
        .chain(env::split_paths(&more))
        .flat_map(fs::read_dir)
        .flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path().join(JOB_FILE)));
    paths.sort();
    let generated = (0..64).map(|seed| {
        mersey_difftest::random_for(&Host::default(), seed, 3)
            .0
            .job()
    });
    paths
        .iter()
        .flat_map(|path| Job::load(path))
        .chain(generated)
        .collect()
});

/// The dwords of a program that may be edited.
fn code(job: &mut Job, which: u8) -> &mut [[u8; 4]] {
    let addresses = Stage::ALL.map(|stage| {
        u64::from(job.registers.get(stage.pgm_hi().0) & 0xff) << 40
            | u64::from(job.registers.get(stage.pgm_lo().0)) << 8
    });
    let address = addresses
        .into_iter()
        .filter(|&it| it != 0)
        .cycle()
        .nth(which.into());
    job.memory
        .bytes_at_mut(address.unwrap_or(0))
        .as_chunks_mut()
        .0
}

/// Two bytes pick a job, and each eight after them change a register, or a dword of code or data.
pub fn edited_job(bytes: &[u8]) -> Job {
    let (first, edits) = bytes.split_first_chunk().unwrap_or((&[0; 2], &[]));
    let mut job = JOBS[usize::from(u16::from_le_bytes(*first)) % JOBS.len()].clone();
    for &[kind, which, low, high, a, b, c, d] in edits.as_chunks().0 {
        let (index, value) = (
            usize::from(u16::from_le_bytes([low, high])),
            u32::from_le_bytes([a, b, c, d]),
        );
        let change = |old: u32| {
            if kind & 8 == 0 {
                old ^ 1 << (value % 32)
            } else {
                value
            }
        };
        let register = match kind % 8 {
            0 => job.registers.iter().cycle_nth(index).map(|it| it.0),
            1 => Register::named().cycle_nth(index).map(|it| it.0.0),
            _ => None,
        };
        if let Some(register) = register {
            job.registers
                .set(register, change(job.registers.get(register)));
            continue;
        }
        let dwords = match job
            .memory
            .regions()
            .iter()
            .cycle_nth(which.into())
            .map(|it| it.address())
        {
            Some(address) if kind % 8 == 2 => job.memory.bytes_at_mut(address).as_chunks_mut().0,
            _ => code(&mut job, which % 8),
        };
        if let Some(at) = index.checked_rem(dwords.len()) {
            let source = value as usize % dwords.len();
            match kind % 8 {
                3 => dwords.copy_within(
                    source..dwords.len().min(source + 2.min(dwords.len() - at)),
                    at,
                ),
                _ => dwords[at] = change(u32::from_le_bytes(dwords[at])).to_le_bytes(),
            }
        }
    }
    job
}

trait Cycle: Iterator + Sized {
    fn cycle_nth(self, index: usize) -> Option<Self::Item> {
        let mut all = Vec::from_iter(self);
        index.checked_rem(all.len()).map(|at| all.swap_remove(at))
    }
}

impl<T: Iterator> Cycle for T {}

/// What a job starts.
pub fn work(job: &Job) -> mersey::Work {
    if matches!(job.work, Some(Work::Draw(_))) {
        mersey::Work::Draw
    } else {
        mersey::Work::Dispatch
    }
}

/// The first three bytes choose a host and options. Gives the rest too.
pub fn profile(bytes: &[u8]) -> (Profile, &[u8]) {
    let (&[host, flags, more], rest) = bytes.split_first_chunk().unwrap_or((&[0; 3], &[]));
    let mut host: Host = match usize::from(host % 10) {
        0..3 => Host::default(),
        3 => Generation::A6xx.into(),
        4 => Generation::A4xx.into(),
        preset => Preset::ALL[preset - 5].into(),
    };
    if host == Host::default() {
        host.subgroup_size = 128 >> (more >> 6);
    }
    let mut options = Options::default();
    [
        options.relaxed_floats,
        options.flush_denormals,
        options.fetch_in_shader,
        options.debug_names,
        options.neo,
        options.describe,
        options.formats_at_run_time,
        options.constants_on_gpu,
    ] = std::array::from_fn(|bit| flags >> bit & 1 != 0);
    options.form = [Form::Lane, Form::Subgroup, Form::Wave]
        .get(usize::from(7 - more % 8))
        .copied();
    options.loop_turns = (more & 8 != 0).then_some(100);
    options.spirv_version = if more & 16 == 0 {
        SpirvVersion::V1_3
    } else {
        SpirvVersion::V1_6
    };
    (Profile::new(host, options), rest)
}
