//! The calls of every draw, and the code that they remember.

use mersey::{Cause, Input, Overrides, Resource, identify};
use mersey_gcn::{ImageType, NumberFormat};

use crate::guest::*;
use crate::*;

#[test]
fn a_known_draw_allocates_nothing() {
    let (job, guest) = (example(), Guest::with_eight_resources());
    let (memory, mut resolver, mut cache) = (
        guest.memory(),
        Resolver::new(&Profile::default()),
        Cache::default(),
    );
    cache.insert(compile(&resolver.resolve(
        Work::Draw,
        &job.registers,
        &job.memory,
    )));
    cache.insert(compile(&resolver.resolve(
        Work::Dispatch,
        &*guest.registers,
        &memory,
    )));
    let bind = |draw: Draw<'_>| {
        let shaders = cache.lookup(&draw).unwrap().shaders().unwrap().iter();
        let words = |shader: &Shader| {
            let descriptors = shader
                .reflection()
                .bindings
                .iter()
                .flat_map(|it| draw.descriptors(shader, it));
            descriptors.flatten().count() + draw.constants(shader).count()
        };
        assert!(shaders.map(words).sum::<usize>() > 0);
    };
    let counted = allocation_counter::measure(|| {
        bind(resolver.resolve(Work::Draw, &job.registers, &job.memory));
        bind(resolver.resolve(Work::Dispatch, &*guest.registers, &memory));
    });
    assert_eq!(counted.count_total, 0);
    assert_ne!(
        allocation_counter::measure(|| drop(guest.clone())).count_total,
        0
    );
}

#[test]
fn descriptors_come_with_their_patches_and_the_ranges_that_were_read() {
    let guest = Guest::dispatching(
        "s_load_dwordx2 s[4:5], s[0:1], 0\n s_load_dwordx8 s[8:15], s[4:5], 8\n s_and_b32 s8, s8, \
         0xffff7fff
         s_getpc_b64 s[16:17]\n s_mov_b32 s18, 16\n s_mov_b32 s19, 0x24fac
         image_load v4, v[0:1], s[8:15] dmask:1\n buffer_store_dword v4, off, s[16:19], 0\n \
         s_endpgm",
    );
    with_dispatch(&Profile::default(), &guest, |draw| {
        let variant = compile(draw);
        let shader = &variant.shaders().unwrap()[0];
        let bindings = &shader.reflection().bindings;
        let found = Vec::from_iter(
            bindings
                .iter()
                .flat_map(|binding| draw.descriptors(shader, binding)),
        );
        let image = image(ImageType::D2, NumberFormat::Unorm).with_base(0);
        assert_eq!(found, [&image.0[..], &[CODE as u32 + 20, 0, 16, 0x24fac]]);
        assert!(
            matches!(bindings[1].resource, Resource::Buffer { .. }) && bindings[1].reach == Some(4)
        );
        assert_eq!(
            draw.ranges_read(),
            [ROOT..ROOT + 8, IMAGES + 32..IMAGES + 64]
        );
        assert!(!draw.missed_memory());
    });
    let dangling = changed(&guest, |it| it.write(ROOT, &[8]));
    assert!(with_dispatch(&Profile::default(), &dangling, |draw| draw.missed_memory()));
}

#[test]
fn any_overwritten_word_of_code_is_seen() {
    let (mut guest, mut resolver) = (
        Guest::dispatching(&("s_nop 0\n".repeat(200) + "s_endpgm")),
        Resolver::new(&Profile::default()),
    );
    let mut id = |guest: &Guest| {
        resolver
            .resolve(Work::Dispatch, &*guest.registers, &guest.memory())
            .programs_id()
    };
    let (first, [old, new]) = (
        id(&guest),
        ["s_nop 0", "s_nop 1"].map(|it| mersey_gcn::assemble(it).unwrap()),
    );
    for address in (CODE..CODE + 800).step_by(4) {
        guest.write(address, &new);
        assert_ne!(id(&guest), first);
        guest.write(address, &old);
        assert_eq!(id(&guest), first);
    }
}

#[test]
fn trusted_code_is_read_again_once_it_is_invalidated() {
    let (mut guest, mut resolver) = (
        Guest::with_eight_resources(),
        Resolver::new(&Profile::default()),
    );
    let id = |resolver: &mut Resolver, guest: &Guest| {
        resolver
            .resolve(Work::Dispatch, &*guest.registers, &guest.memory())
            .programs_id()
    };
    resolver.trust_code();
    let first = id(&mut resolver, &guest);
    let end = with_dispatch(&Profile::default(), &guest, |draw| {
        draw.code_ranges().map(|it| it.end).max().unwrap()
    });
    guest.write(CODE, &mersey_gcn::assemble("s_endpgm").unwrap());
    resolver.invalidate(end..end + 0x1000);
    assert_eq!(id(&mut resolver, &guest), first);
    resolver.invalidate(end - 1..end);
    assert_ne!(id(&mut resolver, &guest), first);

    // The same code is the same program at any address.
    let mut moved = Guest::dispatching("s_nop 0\n s_endpgm");
    moved.write(CODE + 0x100, &mersey_gcn::assemble("s_endpgm").unwrap());
    moved.registers[0x2e0c] += 1;
    assert_eq!(id(&mut resolver, &moved), id(&mut resolver, &guest));
}

#[test]
fn a_fetch_shader_is_compared_at_each_draw() {
    let (mut job, mut resolver) = (example(), Resolver::new(&Profile::default()));
    let mut id = |job: &Job| {
        resolver
            .resolve(Work::Draw, &job.registers, &job.memory)
            .programs_id()
    };
    let (first, fetch) = (id(&job), job.memory.region("fetch").unwrap().clone());
    job.memory.write(fetch.address(), &[fetch.bytes()[0] ^ 4]);
    assert_ne!(id(&job), first);
    job.memory.write(fetch.address(), fetch.bytes());
    assert_eq!(id(&job), first);
}

#[test]
fn bad_code_is_a_cached_failure_until_it_changes() {
    let (mut guest, mut resolver) = (
        Guest::dispatching("s_nop 0\n .long 0xffffffff"),
        Resolver::new(&Profile::default()),
    );
    let mut cache = Cache::default();
    let mut outcome = |guest: &Guest| {
        let memory = guest.memory();
        let draw = resolver.resolve(Work::Dispatch, &*guest.registers, &memory);
        let is_new = cache.lookup(&draw).is_err() && cache.insert(compile(&draw));
        (
            is_new,
            cache
                .lookup(&draw)
                .unwrap()
                .shaders()
                .err()
                .map(|error| error.diagnostics()[0].cause),
        )
    };
    assert_eq!(
        [outcome(&guest), outcome(&guest)],
        [(true, Some(Cause::BadCode)), (false, Some(Cause::BadCode))]
    );
    guest.write(CODE + 4, &mersey_gcn::assemble("s_endpgm").unwrap());
    assert_eq!(outcome(&guest), (true, None));
    guest.registers[0x2e0c] = 0x7777;
    assert_eq!(outcome(&guest), (true, Some(Cause::BadCode)));
}

#[test]
fn a_program_is_identified_by_its_trailer_or_by_its_code() {
    let plain =
        Guest::dispatching("s_cbranch_scc1 more\n s_endpgm\n more:\n s_nop 0\n s_endpgm\n s_nop 1");
    let found = identify(&plain.memory(), CODE).unwrap();
    assert_eq!(
        (found.bytes, found.game_hash, found.id()),
        (16, None, found.hash)
    );
    let mut marked = Guest::dispatching(".long 0xbeeb03ff, 2\n s_endpgm");
    marked.write(
        CODE + 24,
        &[
            0x5362_724f,
            0x0772_6468,
            12 << 8 | 4 << 2,
            0,
            0x5566_7788,
            0x1122_3344,
            0,
        ],
    );
    let found = identify(&marked.memory(), CODE).unwrap();
    assert_eq!((found.bytes, found.id()), (12, 0x1122_3344_5566_7788));
    assert_eq!(identify(&plain.memory(), 0), None);
}

#[test]
fn a_snapshot_compiles_on_another_thread_and_replays_from_a_job() {
    let profile =
        profile(|it| (it.relaxed_floats, it.layout) = (true, mersey::Layout::in_one_set(2, 7)));
    for work in [Work::Draw, Work::Alone(mersey::Stage::Vs)] {
        let snapshot = {
            let job = example();
            Resolver::new(&profile)
                .resolve(work, &job.registers, &job.memory)
                .snapshot()
        };
        let folder = tempfile::tempdir().unwrap();
        snapshot.save(folder.path()).unwrap();
        let variant = std::thread::spawn(move || Compiler::default().compile(&snapshot))
            .join()
            .unwrap();
        let input =
            Input::from_job(&folder.path().join("job.json"), &Overrides::default()).unwrap();
        let replayed = Compiler::default()
            .compile_input(input.profile().unwrap(), &input)
            .unwrap();
        assert_eq!(variant.shaders().unwrap(), replayed);
        assert_eq!(replayed.len(), if work == Work::Draw { 2 } else { 1 });
    }
}

/// The id of a draw's variant, if it is exact, after a compile from its snapshot alone.
fn exact_variant(resolver: &mut mersey::Resolver, guest: &Guest) -> Option<u64> {
    let memory = guest.memory();
    let draw = resolver.resolve(mersey::Work::Dispatch, &*guest.registers, &memory);
    let mut cache = mersey::Cache::default();
    cache.insert(mersey::Compiler::default().compile(&draw.snapshot()));
    let variant = cache
        .lookup(&draw)
        .expect("the variant serves its own draw");
    let is_exact = variant.shaders().ok()?[0]
        .reflection()
        .approximations
        .is_empty();
    is_exact.then(|| draw.programs_id())
}

#[test]
fn a_routine_behind_pointers_is_known_by_its_code() {
    let mut guest = Guest::dispatching(
        "s_load_dwordx2 s[4:5], s[0:1], 0\ns_load_dwordx2 s[4:5], s[4:5], 2\ns_swappc_b64 s[6:7], s[4:5]\ns_endpgm",
    );
    let resolver = &mut mersey::Resolver::new(&mersey::Profile::default());
    let mut id = |address: u64, first: &str| {
        guest.write(
            address,
            &mersey_gcn::assemble(&format!("{first}\ns_setpc_b64 s[6:7]")).unwrap(),
        );
        guest.write(IMAGES + 8, &[address as u32, 0]);
        exact_variant(resolver, &guest)
    };
    let first = id(CODE + 0x400, "s_nop 0").unwrap();
    assert_eq!(id(CODE + 0x800, "s_nop 0"), Some(first));
    assert!(id(CODE + 0x800, "s_nop 1").is_some_and(|it| it != first));
    assert_eq!(id(CODE + 0x800, ".long -1"), None);
}

#[test]
fn only_an_index_with_no_bound_makes_another_program() {
    for (bound, are_equal) in [("s_and_b32 s2, s2, 4", true), ("s_nop 0", false)] {
        let mut guest = Guest::dispatching(&format!(
            "{bound}\ns_getpc_b64 s[4:5]\ns_add_u32 s4, s4, s2\ns_add_u32 s4, s4, 12\ns_setpc_b64 s[4:5]\ns_endpgm\ns_endpgm"
        ));
        let resolver = &mut mersey::Resolver::new(&mersey::Profile::default());
        let [a, b, again] = [0, 4, 0].map(|index| {
            guest.set(mersey_gcn::Stage::Cs.user_data(2), &[index]);
            exact_variant(resolver, &guest).unwrap()
        });
        assert_eq!((a == b, a), (are_equal, again));
    }
}

#[test]
fn a_snapshot_holds_all_the_code_that_was_read() {
    let switch = "s_and_b32 s2, s2, 8\ns_getpc_b64 s[4:5]\ns_sub_u32 s4, s4, s2\ns_sub_u32 s4, s4, 8\ns_setpc_b64 s[4:5]";
    // One target lies just before the mapping. In the second, only the search gets past the fork.
    for code in [
        format!("{switch}\ns_endpgm"),
        format!("s_cbranch_g_fork 21, 21\ns_nop 0\ns_nop 0\n{switch}"),
    ] {
        let resolver = &mut mersey::Resolver::new(&mersey::Profile::default());
        assert_eq!(exact_variant(resolver, &Guest::dispatching(&code)), None);
    }
}

#[test]
fn a_border_colour_comes_from_the_table_and_makes_no_variant() {
    let code = "s_load_dwordx2 s[0:1], s[0:1], 0\ns_load_dwordx8 s[8:15], s[0:1], 0\ns_load_dwordx4 s[16:19], s[0:1], 8
        image_sample_lz v1, v[0:1], s[8:15], s[16:19] dmask:1\nimage_store v1, v[2:3], s[8:15] dmask:1 unorm\ns_endpgm";
    let mut guest = Guest::dispatching(code);
    guest.write(IMAGES + 256, &[1, 2, 3, 4, 5, 6, 7, 8]);
    guest.set(
        mersey_gcn::Register::TA_CS_BC_BASE_ADDR,
        &[(IMAGES >> 8) as u32 + 1],
    );
    let [first, second] = [0, 1].map(|index| {
        changed(&guest, |it| {
            it.write(IMAGES + 32, &[6, 0, 0, 3 << 30 | index])
        })
    });
    assert_eq!(miss(&first, &second), None);
    with_dispatch(&mersey::Profile::default(), &second, |draw| {
        let variant = compile(draw);
        let shader = &variant.shaders().unwrap()[0];
        let colors = shader
            .reflection()
            .bindings
            .iter()
            .filter_map(|it| draw.border_color(shader, it));
        assert_eq!(Vec::from_iter(colors), [[5, 6, 7, 8]]);
        assert!(
            draw.ranges_read()
                .iter()
                .any(|it| it.contains(&(IMAGES + 272)))
        );
    });
}
