//! Every way in which a shader gets a descriptor, on the device and on the interpreter.

use std::sync::LazyLock;

use mersey::{
    Cache, Features, Form, Host, Options, Outcome, Profile, Reflection, Resource, SpirvVersion,
};
use mersey_gcn::{
    BufferDescriptor, DataFormat, ImageDescriptor, ImageType, NumberFormat, Register, Rsrc2, Stage,
};
use mersey_job::{Job, Results, TextureLayout, Work};
use mersey_run::{Device, DeviceOptions, Error};

mod heap;
#[path = "../judges/mod.rs"]
mod judges;
mod misses;
mod samplers;

const OUT: u64 = 0x10_0000;
const TEXELS: u64 = 0x20_0000;
const TABLE: u64 = 0x1_0030_0000;
/// An entry of the table is a T#, an S# and a V#.
const ENTRY_BYTES: u64 = 64;
const GROUPS: u32 = 4;

static DEVICE: LazyLock<Device> = LazyLock::new(|| {
    let mut options = DeviceOptions::default();
    options.validate = true;
    Device::open(&options).unwrap_or_else(|error| panic!("{error}"))
});

fn image(entry: u64) -> ImageDescriptor {
    let image = ImageDescriptor::new(ImageType::D2, DataFormat::F32, NumberFormat::Float);
    image
        .with_base(TEXELS + 256 * entry)
        .with_width(2)
        .with_pitch(2)
        .with_tiling_index(TextureLayout::LINEAR_TILING)
}

/// What the first texel of an entry's image, and the first dword of its buffer, hold.
fn texel(entry: u32) -> u32 {
    (10.0 * entry as f32 + 10.0).to_bits()
}

/// Four groups of 64 threads, each of which stores `v10`. `s[4:5]` point to a table, and `s[8:11]`
/// are a V# over it. The group's number is in `s12`.
fn job(entries: u64, code: &str) -> Job {
    let source = format!(
        "v_mov_b32 v10, 0 / v_mov_b32 v4, 0 / v_mov_b32 v5, 0 / v_mov_b32 v6, 0
         s_mov_b64 s[70:71], exec
         {code} / s_mov_b64 exec, s[70:71] / v_mad_u32_u24 v0, s12, 64, v0
         buffer_store_dword v10, v0, s[0:3], 0 idxen / s_endpgm"
    );
    let entry = |number| {
        // Past its edge, an even entry's sampler repeats and an odd one's clamps.
        let sampler = [if number % 2 == 0 { 0 } else { 0x92 }, 0, 0, 0];
        [
            &image(number).0[..],
            &sampler,
            &BufferDescriptor::raw(TEXELS + 256 * number, 8).0,
        ]
        .concat()
    };
    let texels = (0..entries as u32).flat_map(|entry| (0..64).map(move |at| texel(entry) + at));
    let mut job = Job::default();
    for (name, address, words) in [
        (
            "code",
            0x1000,
            mersey_gcn::assemble(&source.replace(" / ", "\n")).unwrap(),
        ),
        ("out", OUT, vec![0; 64 * GROUPS as usize]),
        ("texels", TEXELS, texels.collect()),
        ("table", TABLE, (0..entries).flat_map(entry).collect()),
    ] {
        job.memory.insert_words(name, address, &words).unwrap();
    }
    let out = BufferDescriptor::raw(OUT, 64 * GROUPS).with_stride(4);
    let table = BufferDescriptor::raw(TABLE, (entries * ENTRY_BYTES) as u32);
    let user_data = [out.0, [TABLE as u32, (TABLE >> 32) as u32, 0, 0], table.0].concat();
    let registers = [
        (Register::COMPUTE_PGM_LO, 0x10),
        (Register::COMPUTE_PGM_RSRC1, 0x2c_0247),
        (
            Register::COMPUTE_PGM_RSRC2,
            Rsrc2(0).with_user_sgprs(12).with_tgid_en(1).0,
        ),
        (Register::COMPUTE_NUM_THREAD_X, 64),
        (Register::COMPUTE_NUM_THREAD_Y, 1),
        (Register::COMPUTE_NUM_THREAD_Z, 1),
    ];
    let user_data = (0..).map(|at| Stage::Cs.user_data(at)).zip(user_data);
    job.registers.extend(
        user_data
            .chain(registers)
            .map(|(register, value)| (register.0, value)),
    );
    job.work = Some(Work::Dispatch([GROUPS, 1, 1]));
    job
}

fn write(job: &mut Job, address: u64, words: &[u32]) {
    job.memory.write(
        address,
        &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())),
    );
}

fn words(results: &Results, region: &str) -> Vec<u32> {
    results.words(region).unwrap()
}

fn compile(job: &Job, host: Host) -> Result<Reflection, Error> {
    let mut options = Options::default();
    options.spirv_version = SpirvVersion::V1_6;
    let stage = mersey_run::compile(&Profile::new(host.clone(), options), job)?.remove(0);
    judges::validate(&stage.spirv)
        .and_then(|()| judges::fits(&stage.spirv, stage.reflection(), &host))
        .unwrap();
    Ok(stage.reflection().clone())
}

/// Checks what each thread of each group stores, in both forms, with the device's descriptor arrays
/// and without. Gives the reflection for a host that has them.
#[track_caller]
fn gives(job: &Job, expected: impl Fn(u32, u32) -> u32) -> Reflection {
    let interpreted = mersey_sim::run(job, &Default::default()).unwrap();
    let expected =
        Vec::from_iter((0..64 * GROUPS).map(|thread| expected(thread / 64, thread % 64)));
    assert_eq!(words(&interpreted, "out"), expected, "on the interpreter");
    let mut lacks = vec![Features::DESCRIPTOR_ARRAYS];
    lacks.extend(DEVICE.host().has(lacks[0]).then_some(Features::empty()));
    for (lacks, form) in lacks
        .into_iter()
        .flat_map(|it| [(it, None), (it, Some(Form::Wave))])
    {
        let (mut host, mut options) = (DEVICE.host().clone(), Options::default());
        host.features -= lacks;
        options.form = form;
        let stages = mersey_run::compile(&Profile::new(host, options), job).unwrap();
        let reflection = stages[0].reflection();
        assert_eq!(
            reflection.outcome == Outcome::Exact,
            lacks.is_empty() || !reflection.can_miss,
            "{:?}",
            reflection.approximations
        );
        let results = DEVICE.execute(job, &stages).unwrap();
        for region in ["out", "texels"] {
            assert_eq!(
                words(&results, region),
                words(&interpreted, region),
                "without {lacks:?}, in {form:?}"
            );
        }
    }
    let reflection = compile(job, Host::default()).unwrap();
    assert_eq!(reflection.outcome, Outcome::Exact);
    reflection
}

fn count(reflection: &Reflection, is_so: impl Fn(&Resource) -> bool) -> usize {
    reflection
        .bindings
        .iter()
        .filter(|it| is_so(&it.resource))
        .count()
}

/// Whether every descriptor has a binding.
fn is_bound(reflection: &Reflection) -> bool {
    count(reflection, |it| {
        matches!(it, Resource::PageTable | Resource::HeapTable)
    }) == 0
}

const LOAD: &str = "image_load v10, v[4:6], s[16:23] dmask:1";
const AT_S13: &str = "s_load_dwordx8 s[16:23], s[4:5], s13";

#[test]
fn read_from_a_buffer_built_from_literals_or_patched() {
    gives(
        &job(
            3,
            &format!("s_buffer_load_dwordx8 s[16:23], s[8:11], 32 / {LOAD}"),
        ),
        |_, _| texel(2),
    );
    gives(
        &job(
            3,
            &format!("s_load_dwordx8 s[16:23], s[4:5], 0 / s_add_u32 s16, s16, 1 / {LOAD}"),
        ),
        |_, _| texel(1),
    );
    let literals = String::from_iter(
        (16..)
            .zip(image(1).0)
            .map(|(sgpr, word)| format!("s_mov_b32 s{sgpr}, {word:#x} / ")),
    );
    gives(&job(3, &(literals + LOAD)), |_, _| texel(1));
}

#[test]
fn chosen_by_a_select_or_by_a_branch() {
    let odd_or = |even| move |group: u32, _| texel(if group % 2 == 1 { 2 } else { even });
    let branch = "s_load_dwordx8 s[16:23], s[4:5], 0 / s_bitcmp0_b32 s12, 0 / s_cbranch_scc1 on";
    for (code, even) in [
        (
            format!("s_bitcmp1_b32 s12, 0 / s_cselect_b32 s13, 128, 64 / {AT_S13}"),
            1,
        ),
        (
            format!("{branch} / s_load_dwordx8 s[16:23], s[4:5], 32 / on:"),
            0,
        ),
        (
            format!(
                "{branch} / s_add_u32 s4, s4, 128 / s_barrier / on:
                 s_load_dwordx8 s[16:23], s[4:5], 0"
            ),
            0,
        ),
    ] {
        let reflection = gives(&job(3, &format!("{code} / {LOAD}")), odd_or(even));
        assert_eq!(
            (is_bound(&reflection), reflection.bindings.len()),
            (true, 3)
        );
    }
}

#[test]
fn a_buffer_is_chosen_among_bindings_or_else_reached_by_its_address() {
    let load = "s_lshl_b32 s13, s13, 6 / s_add_u32 s13, s13, 48
        s_load_dwordx4 s[16:19], s[4:5], s13
        buffer_load_dword v10, off, s[16:19], 0 / s_buffer_load_dword s16, s[16:19], 1
        v_add_i32 v10, vcc, s16, v10";
    let sum = |entry| texel(entry).wrapping_mul(2) + 1;
    assert!(is_bound(&gives(
        &job(4, &format!("s_and_b32 s13, s12, 1 / {load}")),
        |group, _| sum(group % 2)
    )));
    let unbounded = gives(
        &job(4, &format!("s_mov_b32 s13, s12 / {load}")),
        |group, _| sum(group),
    );
    assert_eq!(count(&unbounded, |it| *it == Resource::PageTable), 1);
}

#[test]
fn indexed_at_run_time_with_its_sampler_and_past_the_end() {
    let code =
        "s_mul_i32 s13, s12, 64 / s_load_dwordx16 s[16:31], s[4:5], s13 / v_mov_b32 v4, 0x3fa00000
        image_sample_lz v10, v[4:5], s[16:23], s[24:27] dmask:1";
    let reflection = gives(&job(3, code), |group, _| {
        if group < 3 {
            texel(group) + group % 2
        } else {
            0
        }
    });
    assert!(reflection.can_miss && reflection.assumptions.is_empty());
}

#[test]
fn a_table_has_holes_garbage_and_several_kinds_of_image() {
    let mut mixed = job(4, &format!("s_lshl_b32 s13, s12, 6 / {AT_S13} / {LOAD}"));
    write(
        &mut mixed,
        TABLE,
        &image(0).with_number_format(NumberFormat::Uint).0,
    );
    write(&mut mixed, TABLE + ENTRY_BYTES, &[0x0123_4567; 8]);
    write(
        &mut mixed,
        TABLE + 2 * ENTRY_BYTES,
        &image(2).with_image_type(ImageType::D3).0,
    );
    gives(&mixed, |group, _| if group == 1 { 0 } else { texel(group) });
}

#[test]
fn an_entry_is_patched_measured_and_stored_to() {
    let patch = "s_bfe_u32 s14, s18, 0xe0000 / s_add_u32 s15, s16, 1 / s_cmp_eq_u32 s14, 1
        s_cselect_b32 s16, s15, s16";
    gives(
        &job(
            5,
            &format!("s_lshl_b32 s13, s12, 6 / {AT_S13} / {patch} / {LOAD}"),
        ),
        |group, _| texel(group + 1),
    );
    let mut sized = job(
        4,
        &format!("s_lshl_b32 s13, s12, 6 / {AT_S13} / image_get_resinfo v10, v4, s[16:23] dmask:1"),
    );
    write(
        &mut sized,
        TABLE + ENTRY_BYTES,
        &image(1).with_width(7).with_pitch(8).0,
    );
    gives(&sized, |group, _| if group == 1 { 7 } else { 2 });
    for write in [
        "image_store v10, v[4:6], s[16:23] dmask:1",
        "image_atomic_add v10, v[4:6], s[16:23] dmask:1",
    ] {
        let code = format!(
            "s_lshl_b32 s13, s12, 6 / {AT_S13} / v_mov_b32 v10, 2.0 / v_cmpx_eq_u32 vcc, s12, v0
             {write}"
        );
        gives(&job(4, &code), |_, _| 2f32.to_bits());
    }
}

#[test]
fn indexed_by_the_counter_the_offset_or_the_pointer_of_a_loop() {
    let body = "image_load v11, v[4:6], s[16:23] dmask:1 / v_add_f32 v10, v10, v11";
    let end = "s_add_u32 s14, s14, 1 / s_cmp_le_u32 s14, s12 / s_cbranch_scc1 again";
    for step in [
        format!("s_lshl_b32 s13, s14, 6 / {AT_S13} / {body}"),
        format!("{AT_S13} / {body} / s_add_u32 s13, s13, 64"),
        format!(
            "s_load_dwordx8 s[16:23], s[4:5], 0 / s_add_u32 s4, s4, 64 / s_addc_u32 s5, s5, 0
             {body}"
        ),
    ] {
        let job = job(
            4,
            &format!("s_mov_b32 s13, 0 / s_mov_b32 s14, 0 / again: / {step} / {end}"),
        );
        gives(&job, |group, _| {
            [10f32, 30.0, 60.0, 100.0][group as usize].to_bits()
        });
    }
}

#[test]
fn indexed_by_each_lane_in_a_waterfall() {
    for (scale_lanes, scale_scalar) in [
        ("", "s_lshl_b32 s13, s13, 6"),
        ("v_lshlrev_b32 v1, 6, v1", ""),
    ] {
        let code = format!(
            "v_and_b32 v1, 1, v0 / {scale_lanes} / again: / v_readfirstlane_b32 s13, v1
             v_cmp_eq_u32 vcc, s13, v1
             s_and_saveexec_b64 s[40:41], vcc / {scale_scalar} / {AT_S13} / {LOAD}
             s_xor_b64 exec, exec, s[40:41] / s_cbranch_execnz again"
        );
        gives(&job(2, &code), |_, lane| texel(lane % 2));
    }
}

#[test]
fn an_index_keeps_its_bindings_only_where_it_is_proved_small() {
    // The group's number, with high bits that no bound on the first instruction would allow.
    let wide = "s_or_b32 s13, s12, 0x7fff0000";
    for (code, entry, has_bindings) in [
        (
            "s_lshl_b32 s13, s13, 6 / s_and_b32 s13, s13, 0xc0",
            (|group| group) as fn(u32) -> u32,
            true,
        ),
        (
            "s_mul_i32 s13, s13, 0x9e3779b1 / s_lshr_b32 s13, s13, 24 / s_and_b32 s13, s13, 0xc0",
            |group| (group | 0x7fff_0000).wrapping_mul(0x9e37_79b1) >> 30,
            true,
        ),
        (
            "s_add_u32 s13, s13, 0x80010001 / s_lshl_b32 s13, s13, 6 / s_sub_i32 s13, s13, 64",
            |group| group,
            false,
        ),
        (
            "s_lshl_b32 s14, s12, 7 / s_and_b32 s13, s13, 0xffff / s_mul_i32 s13, s13, 64 / s_add_u32 s13, s13, s14",
            |group| 3 * group,
            false,
        ),
    ] {
        let reflection = gives(
            &job(10, &format!("{wide} / {code} / {AT_S13} / {LOAD}")),
            |group, _| texel(entry(group)),
        );
        assert_eq!(!reflection.can_miss, has_bindings, "{code}");
    }
}

#[test]
fn taken_from_lanes_from_a_linked_list_or_from_its_own_store() {
    let from_lanes = String::from_iter(
        (0..8).map(|at| format!("v_readfirstlane_b32 s{}, v{} / ", 16 + at, 20 + at)),
    );
    let loads = "v_lshlrev_b32_e64 v1, 6, s12 / buffer_load_dwordx4 v[20:23], v1, s[8:11], 0 offen
    buffer_load_dwordx4 v[24:27], v1, s[8:11], 0 offen offset:16";
    gives(
        &job(4, &format!("{loads} / {from_lanes} {LOAD}")),
        |group, _| texel(group),
    );

    // The S# of each entry is replaced by a pointer to the one before.
    let walk =
        "s_add_u32 s4, s4, 192 / s_mov_b32 s14, s12 / again: / s_load_dwordx8 s[16:23], s[4:5], 0
    s_load_dwordx2 s[4:5], s[4:5], 8 / s_sub_u32 s14, s14, 1 / s_cbranch_scc0 again";
    let mut list = job(4, &format!("{walk} / {LOAD}"));
    for entry in 1..4 {
        let before = TABLE + (entry - 1) * ENTRY_BYTES;
        write(
            &mut list,
            before + ENTRY_BYTES + 32,
            &[before as u32, (before >> 32) as u32],
        );
    }
    gives(&list, |group, _| texel(3 - group));

    let overwrite = format!("v_mov_b32 v1, {:#x} / buffer_store_dword v1, off, s[8:11], 0 glc / s_waitcnt 0 / s_dcache_inv
    s_load_dwordx8 s[16:23], s[4:5], 0", image(2).0[0]);
    let reflection = gives(&job(3, &format!("{overwrite} / {LOAD}")), |_, _| texel(2));
    assert!(reflection.can_miss && !reflection.has_dry_run);
}

/// A format without a fourth component gives 1 there, and a null descriptor gives 0.
#[test]
fn the_variant_of_a_real_descriptor_reads_a_null_one_as_zeros() {
    for (code, at, real) in [
        (
            "s_load_dwordx4 s[16:19], s[4:5], 12
             buffer_load_format_xyzw v[7:10], off, s[16:19], 0",
            48,
            vec![
                TEXELS as u32,
                0,
                8,
                BufferDescriptor::typed(0, 0, 0, DataFormat::F32, NumberFormat::Float).0[3],
            ],
        ),
        (
            "s_load_dwordx8 s[16:23], s[4:5], 0 / image_load v10, v[4:6], s[16:23] dmask:8
             s_mov_b64 exec, 0 / image_store v4, v[4:6], s[16:23] dmask:1",
            0,
            image(0).0.into(),
        ),
    ] {
        let (mut job, mut cache) = (job(1, code), Cache::default());
        for (descriptor, expected) in [(&real[..], 1f32.to_bits()), (&[0; 4], 0)] {
            write(&mut job, TABLE + at, descriptor);
            let profile = Profile::new(DEVICE.host().clone(), Options::default());
            let stages = mersey_run::compile_with(&mut cache, &profile, &job).unwrap();
            assert_eq!(
                (
                    words(&DEVICE.execute(&job, &stages).unwrap(), "out")[0],
                    cache.len()
                ),
                (expected, 1),
                "{code}"
            );
        }
    }
}

#[test]
fn a_loop_that_never_ends_is_stopped_on_request() {
    let mut options = Options::default();
    options.loop_turns = Some(25);
    let endless = job(
        1,
        "v_mov_b32 v1, 1 / again: / buffer_atomic_add v1, off, s[0:3], 0 / s_cmp_eq_u32 s12, 9
         s_cbranch_scc0 again",
    );
    assert_eq!(
        words(&DEVICE.run(&endless, &options).unwrap(), "out")[0],
        25 * 64 * GROUPS
    );
}
