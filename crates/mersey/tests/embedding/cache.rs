//! Variants that outlive a run.

use std::fs;
use std::io::ErrorKind;

use mersey::{CacheFile, Loaded};
use mersey_gcn::{DataFormat, NumberFormat, Register};

use crate::guest::{BUFFERS, records};
use crate::*;

fn guests() -> Vec<Guest> {
    let width = |width| {
        changed(&Guest::with_eight_resources(), |it| {
            it.set(Register::COMPUTE_NUM_THREAD_X, &[width])
        })
    };
    vec![
        width(8),
        width(16),
        Guest::dispatching(".long 0xffffffff"),
        width(32),
    ]
}

fn variants() -> Vec<Variant> {
    guests()
        .iter()
        .map(|guest| with_dispatch(&Profile::default(), guest, compile))
        .collect()
}

fn load(bytes: &[u8]) -> (Cache, Loaded) {
    let mut cache = Cache::default();
    let loaded = cache.load(&Profile::default(), bytes.into());
    (cache, loaded)
}

#[test]
fn results_and_failures_come_back_whole() {
    let variants = variants();
    let (cache, loaded) = load(&Vec::from_iter(variants.iter().map(Variant::to_bytes)).concat());
    assert_eq!(
        (loaded.variants, loaded.stale.len(), loaded.lost_bytes),
        (4, 0, 0)
    );
    for (guest, variant) in guests().iter().zip(&variants) {
        let found = with_dispatch(&Profile::default(), guest, |draw| {
            cache.lookup(draw).unwrap().clone()
        });
        assert_eq!(
            (found.shaders(), found.id()),
            (variant.shaders(), variant.id())
        );
    }
}

#[test]
fn a_variant_is_found_by_its_id() {
    let variants = variants();
    let (cache, _) = load(&Vec::from_iter(variants.iter().map(Variant::to_bytes)).concat());
    for variant in &variants {
        assert_eq!(
            cache.get(variant.id()).unwrap().shaders(),
            variant.shaders()
        );
    }
    assert!(cache.get(0).is_none());
}

#[test]
fn a_tweak_makes_only_its_own_programs_entries_stale() {
    let guests = [
        Guest::dispatching("s_nop 0\n s_endpgm"),
        Guest::with_eight_resources(),
    ];
    let id = mersey::identify(&guests[0].memory(), crate::guest::CODE)
        .unwrap()
        .id();
    let (plain, tweaked) = (
        Profile::default(),
        profile(|it| it.tweaks.entry(id).or_default().spirv = Some(vec![7])),
    );
    assert_ne!(plain.fingerprint(), tweaked.fingerprint());
    for [before, after] in [[&plain, &tweaked], [&tweaked, &plain]] {
        let stored = guests
            .each_ref()
            .map(|it| with_dispatch(before, it, compile).to_bytes());
        let mut cache = Cache::default();
        let loaded = cache.load(after, stored.concat());
        assert_eq!((loaded.variants, loaded.stale.len()), (1, 1));
        let served = |cache: &Cache| {
            guests
                .each_ref()
                .map(|it| with_dispatch(after, it, |draw| cache.lookup(draw).is_ok()))
        };
        assert_eq!(served(&cache), [false, true]);
        cache.insert(Compiler::default().compile(&loaded.stale[0]));
        assert_eq!(served(&cache), [true, true]);
    }
}

#[test]
fn the_bytes_depend_on_neither_order_nor_threads_nor_what_was_compiled_before() {
    let bytes = |variants: Vec<Variant>| {
        let mut cache = Cache::default();
        variants
            .into_iter()
            .for_each(|variant| assert!(cache.insert(variant)));
        cache.to_bytes()
    };
    let snapshots = Vec::from_iter(
        guests()
            .iter()
            .map(|it| with_dispatch(&Profile::default(), it, |draw| draw.snapshot())),
    );
    let mut compiler = Compiler::default();
    let in_turn = bytes(
        snapshots
            .iter()
            .rev()
            .map(|it| compiler.compile(it))
            .collect(),
    );
    let workers = Vec::from_iter(
        snapshots
            .into_iter()
            .map(|it| std::thread::spawn(move || Compiler::default().compile(&it))),
    );
    assert!(bytes(workers.into_iter().map(|it| it.join().unwrap()).collect()) == in_turn);
    assert!(load(&in_turn).0.to_bytes() == in_turn);
}

#[test]
fn damage_costs_only_the_entry_that_it_hits() {
    let entries = Vec::from_iter(variants().iter().map(Variant::to_bytes));
    let (whole, second) = (
        entries.concat(),
        entries[0].len()..entries[0].len() + entries[1].len(),
    );
    for at in second.clone().take(64).chain(second.clone().step_by(97)) {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        let (_, loaded) = load(&flipped);
        assert_eq!(
            (loaded.variants, loaded.lost_bytes),
            (3, second.len()),
            "a bit of byte {at}"
        );
        // A writer was killed there, and another went on.
        let (_, loaded) = load(&[&whole[..at], &whole[second.end..]].concat());
        assert_eq!(
            (loaded.variants, loaded.lost_bytes),
            (3, at - second.start),
            "a kill at byte {at}"
        );
        assert_eq!(load(&whole[..at]).1.variants, 1);
    }
}

#[test]
fn a_stale_entry_is_compiled_again_from_its_snapshot() {
    let (mut bytes, other) = (
        Vec::from_iter(variants().iter().flat_map(Variant::to_bytes)),
        profile(|it| it.debug_names = true),
    );
    let mut cache = Cache::default();
    let loaded = cache.load(&other, bytes.clone());
    assert_eq!((loaded.variants, loaded.stale.len()), (0, 4));
    for snapshot in &loaded.stale {
        bytes.extend(Compiler::default().compile(snapshot).to_bytes());
    }
    let loaded = cache.load(&other, bytes);
    assert_eq!((loaded.variants, loaded.stale.len()), (4, 0));
    for guest in guests() {
        with_dispatch(&other, &guest, |draw| {
            assert_eq!(
                cache.lookup(draw).unwrap().shaders(),
                compile(draw).shaders()
            )
        });
    }
}

/// The file holds the variant of `Guest::with_eight_resources`, with one buffer for all three.
/// Never write it again.
#[test]
fn a_cache_of_the_first_format_opens() {
    let (mut cache, loaded) = load(include_bytes!("format-1.cache"));
    assert_eq!(
        (loaded.variants + loaded.stale.len(), loaded.lost_bytes),
        (1, 0)
    );
    loaded
        .stale
        .iter()
        .for_each(|snapshot| assert!(cache.insert(Compiler::default().compile(snapshot))));
    let mut guest = Guest::with_eight_resources();
    guest.write(
        BUFFERS,
        [records(DataFormat::F32_32_32_32, NumberFormat::Float).0; 3].as_flattened(),
    );
    let found = with_dispatch(&Profile::default(), &guest, |draw| {
        cache.lookup(draw).cloned()
    });
    assert_eq!(
        found.unwrap().shaders().unwrap()[0]
            .reflection()
            .bindings
            .len(),
        8
    );
}

#[test]
fn writers_that_share_a_file_lose_nothing() {
    let (folder, variants) = (tempfile::tempdir().unwrap(), variants());
    let path = &folder.path().join("variants");
    // Each opens the file for itself, so they meet only in the system's lock, as processes do.
    std::thread::scope(|scope| {
        for variant in &variants {
            scope.spawn(move || {
                for _ in 0..50 {
                    let (mut file, bytes) = CacheFile::open(path).unwrap();
                    assert_eq!(load(&bytes).1.lost_bytes, 0);
                    file.append(variant).unwrap();
                }
            });
        }
    });
    let (_, bytes) = CacheFile::open(path).unwrap();
    assert_eq!(
        bytes.len(),
        50 * variants.iter().map(|it| it.to_bytes().len()).sum::<usize>()
    );
    assert_eq!(load(&bytes).1.variants, 4);
}

#[test]
fn another_file_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("save game");
    fs::write(&path, "level 9").unwrap();
    assert_eq!(
        CacheFile::open(&path).unwrap_err().kind(),
        ErrorKind::InvalidData
    );
    fs::write(&path, &variants()[0].to_bytes()[..3]).unwrap();
    assert!(CacheFile::open(&path).is_ok());
}

/// These files came from the first release, and must never be written again.
#[test]
fn a_job_and_reflections_of_the_first_format_open_whole() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/embedding/format-1/job.json"
    );
    let input = mersey::Input::from_job(path.as_ref(), &Default::default()).unwrap();
    assert_eq!(
        Compiler::default()
            .compile_input(&Profile::default(), &input)
            .unwrap()
            .len(),
        2
    );

    for text in [
        include_str!("format-1/vulkan.json"),
        include_str!("format-1/a6xx.json"),
        include_str!("format-1/table.json"),
    ] {
        let stored: serde_json::Map<_, _> = serde_json::from_str(text).unwrap();
        let again = serde_json::to_value(serde_json::from_str::<mersey::Reflection>(text).unwrap())
            .unwrap();
        stored
            .iter()
            .for_each(|(key, value)| assert_eq!(&again[key], value, "{key}"));
    }
}

#[test]
fn pipeline_states_are_stored_and_outlive_a_stale_entry() {
    let (variants, mut cache) = (variants(), Cache::default());
    assert!(!cache.insert_state(variants[0].id(), b"no variant"));
    variants.iter().for_each(|it| _ = cache.insert(it.clone()));
    let added = [(0, "opaque"), (0, "blended"), (0, "opaque"), (1, "")];
    let are_new = added.map(|(at, state)| cache.insert_state(variants[at].id(), state.as_bytes()));
    assert_eq!(are_new, [true, true, false, true]);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cache");
    fs::write(&path, cache.to_bytes()).unwrap();
    CacheFile::open(&path)
        .unwrap()
        .0
        .append_state(&variants[3], b"late")
        .unwrap();

    for (profile, stale) in [
        (Profile::default(), 0),
        (profile(|it| it.debug_names = true), 4),
    ] {
        let mut cache = Cache::default();
        let loaded = cache.load(&profile, fs::read(&path).unwrap());
        assert_eq!((loaded.stale.len(), loaded.lost_bytes), (stale, 0));
        loaded
            .stale
            .iter()
            .for_each(|it| _ = cache.insert(Compiler::default().compile(it)));
        let states = Vec::from_iter(guests().iter().map(|guest| {
            let id = with_dispatch(&profile, guest, |draw| cache.lookup(draw).unwrap().id());
            Vec::from_iter(cache.states(id).map(|it| str::from_utf8(it).unwrap()))
        }));
        assert_eq!(states, [&["blended", "opaque"][..], &[""], &[], &["late"]]);
    }
}
