//! Dry runs, page faults, and the kinds of page table.

use mersey::{Features, Options, Outcome, Profile};
use mersey_job::{Job, Results};

use crate::{AT_S13, DEVICE, LOAD, TABLE, job, texel, words};

fn run(job: &Job, lacks: Features, change: impl FnOnce(&mut Options)) -> (Outcome, Results) {
    let (mut host, mut options) = (DEVICE.host().clone(), Options::default());
    host.features -= lacks;
    change(&mut options);
    let stages = mersey_run::compile(&Profile::new(host, options), job).unwrap();
    (
        stages[0].reflection().outcome,
        DEVICE.execute(job, &stages).unwrap(),
    )
}

#[test]
fn a_dry_run_stores_nothing_and_still_lists_its_misses() {
    let code = format!(
        "s_lshl_b32 s13, s12, 6 / {AT_S13} / s_add_u32 s14, s13, 0x100000 / s_load_dword s15, s[4:5], s14 / v_mov_b32 v10, s15
        image_store v10, v[4:6], s[16:23] dmask:1 / buffer_atomic_add v0, off, s[8:11], 0 offset:60"
    );
    let (job, mut options) = (job(4, &code), Options::default());
    options.page_faults = true;
    let stages = mersey_run::compile(&Profile::new(DEVICE.host().clone(), options), &job).unwrap();
    assert!(stages[0].reflection().has_dry_run);
    for is_dry in [true, false] {
        let setup = mersey_run::Setup {
            is_dry,
            ..mersey_run::Setup::of(&stages)
        };
        let results = DEVICE.execute_with(&job, setup).unwrap();
        assert_eq!(results.faults, [TABLE + 0x10_0000]);
        for region in ["texels", "table"] {
            assert_eq!(
                results.memory.region(region).unwrap().bytes()
                    == job.memory.region(region).unwrap().bytes(),
                is_dry
            );
        }
    }
}

#[test]
fn each_unmapped_page_is_listed_once_and_only_if_a_lane_touches_it() {
    // Lanes 0 to 47 touch three pages behind the table's, and the others are off.
    let code = "v_lshrrev_b32 v2, 4, v0 / v_lshlrev_b32 v2, 14, v2 / v_add_i32 v2, vcc, s4, v2 / v_add_i32 v2, vcc, 0x4000, v2
        v_mov_b32 v3, s5 / v_cmpx_gt_u32 vcc, 48, v0 / flat_load_dword v10, v[2:3]";
    let (_, mut results) = run(&job(1, code), Features::empty(), |it| it.page_faults = true);
    results.faults.sort_unstable();
    assert_eq!(results.faults, [1, 2, 3].map(|page| TABLE + page * 0x4000));
    assert_eq!(
        run(&job(1, code), Features::empty(), |_| {}).1.faults.len(),
        0
    );
}

#[test]
fn a_table_is_reached_through_a_flat_page_table_or_without_device_addresses() {
    // Entries 255 and 256 lie in two pages, and the T# that is read is made of both.
    let code = format!("s_lshl_b32 s13, s12, 6 / s_add_u32 s13, s13, 0x3fb0 / s_load_dwordx16 s[32:47], s[4:5], s13
        s_mov_b64 s[16:17], s[36:37] / s_mov_b64 s[18:19], s[38:39] / s_mov_b64 s[20:21], s[40:41] / s_mov_b64 s[22:23], s[42:43] / {LOAD}");
    let (job, expected) = (
        job(260, &code),
        Vec::from_iter((0..256).map(|thread| texel(255 + thread / 64))),
    );
    assert_eq!(
        words(&run(&job, Features::empty(), |_| {}).1, "out"),
        expected
    );
    assert_eq!(
        words(
            &run(&job, Features::empty(), |it| it.flat_page_table = Some(33)).1,
            "out"
        ),
        expected
    );
    assert_eq!(
        words(
            &run(&job, Features::empty(), |it| it.flat_page_table = Some(32)).1,
            "out"
        ),
        [0; 256]
    );
    let (outcome, results) = run(&job, Features::BUFFER_DEVICE_ADDRESS, |_| {});
    assert_eq!(
        (outcome, words(&results, "out")),
        (Outcome::Approximate, expected)
    );
}

#[test]
fn a_scalar_load_keeps_the_part_that_is_mapped() {
    // Each group starts one dword further on, towards the table's one page or out of it.
    for (start, last) in [(-12, 3), (0x3ff0, 0)] {
        let code = format!(
            "s_lshl_b32 s13, s12, 2 / s_add_i32 s13, s13, {start} / s_add_u32 s4, s4, s13 / s_load_dwordx4 s[16:19], s[4:5], 0
            s_xor_b32 s16, s16, s17 / s_add_u32 s18, s18, s19 / s_mul_i32 s16, s16, 3 / s_add_u32 s16, s16, s18 / v_mov_b32 v10, s16"
        );
        let mut job = job(256, &code);
        crate::write(&mut job, TABLE + 0x3ff0, &[1, 20, 300, 4000]);
        let expected = words(&mersey_sim::run(&job, &Default::default()).unwrap(), "out");
        assert_ne!(expected[64 * last], expected[64]);
        assert_eq!(
            words(&run(&job, Features::empty(), |_| {}).1, "out"),
            expected
        );
    }
}

#[test]
fn an_image_of_the_heap_is_listed_if_a_buffer_passes_data_to_or_from_it() {
    // The V# covers the first texels of the third image, and none of its neighbours.
    let start = format!("s_load_dwordx4 s[28:31], s[4:5], 44 / s_lshl_b32 s13, s12, 6 / {AT_S13}");
    let buffer = |verb| format!("buffer_{verb}_dword v10, off, s[28:31], 0");
    let image = |verb| format!("image_{verb} v10, v[4:6], s[16:23] dmask:1");
    for (steps, is_listed) in [
        ([buffer("store"), image("load")], true),
        ([image("store"), buffer("load")], true),
        ([buffer("load"), image("load")], false),
    ] {
        let job = job(4, &format!("{start} / {}", steps.join(" / ")));
        let listed = run(&job, Features::empty(), |_| {}).1.approximated;
        assert_eq!(
            listed,
            Vec::from_iter(is_listed.then(|| crate::image(2).0)),
            "{steps:?}"
        );
    }
}
