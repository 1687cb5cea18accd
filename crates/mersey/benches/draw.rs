//! `cargo bench -p mersey --bench draw`: the calls of every draw, and the loading of a cache.

#[path = "../tests/embedding/guest.rs"]
mod guest;

use std::hint::black_box;

use divan::Bencher;
use mersey::{Cache, CacheFile, Compiler, FlatMemory, Profile, Resolver, Variant, Work};
use mersey_gcn::{DataFormat, ImageDescriptor, ImageType, NumberFormat, Register, Rsrc2};
use mersey_job::Job;

use crate::guest::Guest;

const EXAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../examples/mandelbrot/job.json"
);

fn main() {
    divan::main();
}

/// Profilers select it by this name.
#[inline(never)]
fn resolve_and_look_up<'a>(
    resolver: &mut Resolver,
    cache: &'a Cache,
    registers: &[u32; 1 << 16],
    memory: &FlatMemory<'_>,
) -> &'a Variant {
    cache
        .lookup(&resolver.resolve(Work::Dispatch, registers, memory))
        .unwrap()
}

#[divan::bench(sample_count = 100, sample_size = 1000)]
fn eight_resources(bencher: Bencher) {
    let (guest, mut resolver) = (
        Guest::with_eight_resources(),
        Resolver::new(&Profile::default()),
    );
    let (memory, mut cache) = (guest.memory(), Cache::default());
    let snapshot = resolver
        .resolve(Work::Dispatch, &*guest.registers, &memory)
        .snapshot();
    cache.insert(Compiler::default().compile(&snapshot));
    bencher.bench_local(|| {
        resolve_and_look_up(&mut resolver, &cache, black_box(&guest.registers), &memory)
    });
}

/// Each is the example's draw, with another instruction before its pixel shader.
#[divan::bench(sample_count = 10)]
fn load_ten_thousand_variants(bencher: Bencher) {
    let (mut job, profile) = (Job::load(EXAMPLE.as_ref()).unwrap(), Profile::default());
    let folder = tempfile::tempdir().unwrap();
    let (path, mut compiler) = (folder.path().join("cache"), Compiler::default());
    let (mut file, _) = CacheFile::open(&path).unwrap();
    let stage = mersey_gcn::Stage::Ps;
    let address = u64::from(job.registers.get(stage.pgm_lo().0)) << 8;
    let code = job.memory.bytes_at(address).to_vec();
    for number in 0..10_000u32 {
        let (moved, first) = (
            0x7000_0000,
            mersey_gcn::assemble(&format!("s_mov_b32 vcc_hi, {}", 1000 + number)).unwrap(),
        );
        let bytes = Vec::from_iter(
            first
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .chain(code.iter().copied()),
        );
        if number == 0 {
            job.memory.insert("moved", moved, bytes.clone()).unwrap();
            job.registers.extend([
                (stage.pgm_lo().0, (moved >> 8) as u32),
                (stage.pgm_hi().0, 0),
            ]);
        }
        job.memory.write(moved, &bytes);
        let snapshot = Resolver::new(&profile)
            .resolve(Work::Draw, &job.registers, &job.memory)
            .snapshot();
        let variant = compiler.compile(&snapshot);
        assert!(variant.shaders().is_ok());
        file.append(&variant).unwrap();
    }
    bencher.bench_local(|| {
        let mut cache = Cache::default();
        assert_eq!(
            cache
                .load(&profile, CacheFile::open(&path).unwrap().1)
                .variants,
            10_000
        );
        cache
    });
}

/// A guest with a compute shader at every 256 bytes, whose `s[0:1]` point to its first.
fn programs(code: &str, count: usize) -> (Box<[u32; 1 << 16]>, Vec<u8>) {
    let mut program = mersey_gcn::assemble(code).unwrap();
    program.resize(64, 0);
    let mut registers: Box<[u32; 1 << 16]> = vec![0; 1 << 16].try_into().unwrap();
    let rsrc2 = Rsrc2(0).with_user_sgprs(2).with_tgid_en(1);
    registers[usize::from(Register::COMPUTE_PGM_RSRC2.0)] = rsrc2.0;
    (
        registers,
        Vec::from_iter(program.iter().flat_map(|it| it.to_le_bytes())).repeat(count),
    )
}

/// The table lies behind the code, and has so many T#s.
#[divan::bench(args = [10, 100_000], sample_size = 1000)]
fn resolve_with_a_table(bencher: Bencher, entries: usize) {
    let code = "s_lshl_b32 s2, s2, 5\n s_load_dwordx8 s[8:15], s[0:1], s2
        image_store v0, v[0:3], s[8:15] dmask:1\n s_endpgm";
    let (mut registers, mut bytes) = programs(code, 1);
    let image = ImageDescriptor::new(ImageType::D2, DataFormat::F32, NumberFormat::Float);
    bytes.extend(image.0.map(u32::to_le_bytes).as_flattened().repeat(entries));
    registers[usize::from(mersey_gcn::Stage::Cs.user_data(0).0)] = 256;
    let (memory, mut resolver) = (
        FlatMemory::new(0, &bytes),
        Resolver::new(&Profile::default()),
    );
    bencher.bench_local(|| {
        resolver
            .resolve(Work::Dispatch, black_box(&*registers), &memory)
            .programs_id()
    });
}

/// The guest writes between two of so many programs.
#[divan::bench(args = [100, 10_000], sample_size = 1000)]
fn invalidate(bencher: Bencher, count: usize) {
    let ((mut registers, bytes), mut resolver) = (
        programs("s_endpgm", count),
        Resolver::new(&Profile::default()),
    );
    for number in 0..count as u32 {
        registers[usize::from(Register::COMPUTE_PGM_LO.0)] = number;
        resolver.resolve(Work::Dispatch, &*registers, &FlatMemory::new(0, &bytes));
    }
    bencher.bench_local(|| resolver.invalidate(black_box(0x3080..0x3090)));
}
