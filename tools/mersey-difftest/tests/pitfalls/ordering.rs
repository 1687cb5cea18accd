//! Lanes that rely on the wave's step, words that the shader overwrites, and other workgroups.

use mersey::Form::{Lane, Wave};
use mersey::{Cause, Features};
use mersey_gcn::{
    BufferDescriptor, DataFormat, ImageDescriptor, ImageType, NumberFormat, Register,
};
use mersey_job::TextureLayout;
use rspirv::spirv::Op;

use crate::case::*;

/// The offsets of the lane's own dword, and of that of the lane 32 away.
const PAIR: &str = "v_lshlrev_b32 v2, 2, v0 / v_xor_b32 v3, 0x80, v2";

fn paired(code: &str) -> Case {
    case(&format!("{PAIR} / {code}"))
}

#[test]
fn a_read_a_write_and_an_atomic_each_follow_another_lanes_access() {
    let [store, load] = ["store_dword v0, v2", "load_dword v10, v3"]
        .map(|it| format!("buffer_{it}, s[4:7], 0 offen"));
    for threads in [64, 128] {
        paired(&format!("{store} / {load}"))
            .threads(threads)
            .gives(Lane, |it| it ^ 32);
        paired(&format!("{load} / {store}"))
            .threads(threads)
            .gives(Lane, |it| 100 + (it ^ 32));
        for (second, expected) in [("store_dword", 0), ("atomic_add", 1)] {
            paired(&format!(
                "{store} / buffer_{second} v0, v3, s[4:7], 0 offen"
            ))
            .threads(threads)
            .leaves(
                "data",
                &Vec::from_iter((0..threads).map(|it| (it ^ 32) + expected * it)),
            );
        }
    }
}

#[test]
fn lanes_that_keep_apart_need_no_barrier() {
    let raw = BufferDescriptor::raw(DATA, 1024);
    let update = |place| format!("buffer_load_dword v10, {place} / buffer_store_dword v0, {place}");
    let strides = format!(
        "s_mov_b32 s20, 2 / turn: / {} / v_add_i32 v2, vcc, 0x100, v2
        s_sub_u32 s20, s20, 1 / s_cbranch_scc0 turn",
        update("v2, s[4:7], 0 offen")
    );
    let slices =
        "v_lshlrev_b32 v2, 4, v0 / buffer_load_dword v4, v2, s[4:7], 0 offen / v_and_b32 v4, 12, v4
        v_or_b32 v4, v4, v2 / buffer_store_dword v0, v4, s[4:7], 0 offen";
    // The dword within a lane's slice comes from more arithmetic than the proof will read.
    let after_much = format!(
        "v_mov_b32 v4, v0 / {} v_and_b32 v4, 3, v4 / v_lshlrev_b32 v2, 2, v0
        v_or_b32 v4, v4, v2 / v_lshlrev_b32 v4, 2, v4 / {}",
        "v_mul_lo_u32 v5, v4, 3 / v_add_i32 v4, vcc, v5, v4 / ".repeat(200),
        update("v4, s[4:7], 0 offen")
    );
    let alone = format!("v_cmpx_eq_u32 vcc, 0, v0 / {}", update("off, s[4:7], 0"));
    let counts =
        "buffer_atomic_add v0, v2, s[4:7], 0 offen / buffer_atomic_sub v0, v3, s[4:7], 0 offen";
    let copy = "buffer_load_dword v10, v3, s[4:7], 0 offen";
    for code in [
        &update("v2, s[4:7], 0 offen"),
        &strides,
        slices,
        &after_much,
        &alone,
        counts,
        copy,
    ] {
        assert_eq!(paired(code).count(Op::ControlBarrier), 0, "{code}");
    }
    let records = paired(&update("v0, s[4:7], 0 idxen"));
    assert_eq!(
        records
            .buffer(raw.with_stride(4).with_records(64))
            .count(Op::ControlBarrier),
        0
    );
    // Without a stride, every index names the same record.
    assert_eq!(
        paired(&update("v0, s[4:7], 0 idxen")).count(Op::ControlBarrier),
        1
    );
}

#[test]
fn whether_two_descriptors_overlap_is_asked_of_the_draw() {
    let moved = |base: u64| {
        paired("buffer_store_dword v0, v2, s[4:7], 0 offen / buffer_load_dword v10, v2, s[8:11], 0 offen")
            .buffer(BufferDescriptor::raw(DATA, 256))
            .user(&BufferDescriptor::raw(DATA + base, 256).0)
    };
    assert_eq!(
        [0, 128, 256].map(|it| moved(it).count(Op::ControlBarrier)),
        [0, 1, 0]
    );
    moved(128).gives(Lane, |lane| if lane < 32 { lane + 32 } else { 132 + lane });
}

#[test]
fn the_same_goes_for_two_pointers() {
    let moved = |base: u32| {
        let address = |to: u32, first: u32| {
            format!(
                "v_add_i32 v{to}, vcc, s{first}, v2 / v_mov_b32 v{}, 0",
                to + 1
            )
        };
        paired(&format!(
            "{} / {} / flat_store_dword v[4:5], v0 / flat_load_dword v10, v[6:7]",
            address(4, 8),
            address(6, 9)
        ))
        .user(&[DATA as u32, DATA as u32 + base])
    };
    // The store of the result may be anywhere to a raw address, and so has a barrier.
    assert_eq!(
        [0, 128, 768].map(|it| moved(it).count(Op::ControlBarrier)),
        [1, 2, 1]
    );
    moved(128).gives(Lane, |lane| if lane < 32 { lane + 32 } else { 132 + lane });
}

fn with_image(code: &str) -> Case {
    let image =
        ImageDescriptor::new(ImageType::D2, DataFormat::F32, NumberFormat::Uint).with_base(DATA);
    let image = image
        .with_width(64)
        .with_pitch(64)
        .with_tiling_index(TextureLayout::LINEAR_TILING);
    case(&format!(
        "v_mov_b32 v2, v0 / v_mov_b32 v3, 0 / v_xor_b32 v4, 32, v0 / v_mov_b32 v5, 0
        image_store v0, v[2:3], s[8:15] dmask:1 unorm / {code}"
    ))
    .user(&image.0)
}

#[test]
fn lanes_exchange_through_an_image_by_one_descriptor_or_two() {
    with_image("image_load v10, v[4:5], s[8:15] dmask:1 unorm").gives(Lane, |lane| lane ^ 32);
    let copied =
        String::from_iter((0..8).map(|at| format!("s_mov_b32 s{}, s{} / ", 16 + at, 8 + at)));
    with_image(&format!(
        "{copied} s_bitset1_b32 s19, 25 / image_load v10, v[4:5], s[16:23] dmask:1 unorm"
    ))
    .gives(Lane, |lane| lane ^ 32);
    assert_eq!(
        with_image("image_load v10, v[2:3], s[8:15] dmask:1 unorm").count(Op::ControlBarrier),
        0
    );
}

#[test]
fn a_store_that_the_host_cannot_show_is_reported() {
    for reader in [
        "buffer_load_dword v10, off, s[4:7], 0",
        "s_mov_b64 s[16:17], 0 / s_mov_b64 s[18:19], 0 / image_sample_lz v10, v[4:5], s[8:15], s[16:19] dmask:1",
    ] {
        assert_eq!(with_image(reader).causes(), [Cause::Ordering], "{reader}");
    }
}

#[test]
fn only_a_later_wave_overwrites_what_its_lanes_have_read() {
    let code = "ds_write_b32 v2, v0 / s_barrier / v_cmp_le_u32 vcc, 64, v0 / s_and_saveexec_b64 s[20:21], vcc
        ds_read_b32 v4, v2 / ds_write_b32 v3, v4 / s_mov_b64 exec, s[20:21] / s_barrier / ds_read_b32 v10, v2";
    paired(code)
        .threads(128)
        .gives(Lane, |it| if it < 64 { it } else { it ^ 32 });
}

#[test]
fn a_barrier_under_a_branch_has_every_lane_enter() {
    let case = paired(
        "v_and_b32 v4, 1, v0 / v_cmpx_eq_u32 vcc, 1, v4 / s_cbranch_execz over
        ds_write_b32 v2, v0 / ds_read_b32 v10, v3 / over:",
    );
    case.gives(Lane, |lane| (lane ^ 32) * (lane % 2));
    assert_eq!(case.count(Op::ControlBarrier), 1);
}

/// A lane and its partner swap as many times as their two low bits say, plus one.
const SWAPS: &str =
    "v_and_b32 v4, 3, v0 / v_mov_b32 v10, v0 / turn: / ds_write_b32 v2, v10 / ds_read_b32 v10, v3
    v_subrev_i32 v4, vcc, 1, v4 / s_andn2_b64 exec, exec, vcc / s_cbranch_execnz turn";

#[test]
fn a_barrier_in_a_loop_that_lanes_leave_has_the_group_vote() {
    let expected = |it| if it % 2 == 0 { it ^ 32 } else { it };
    for threads in [64, 192] {
        paired(SWAPS).threads(threads).gives(Lane, expected);
    }
    // The vote has no room beside the guest's LDS.
    paired(SWAPS)
        .with(|it| it.host.max_shared_bytes = 2048)
        .gives(Wave, expected);
}

#[test]
fn a_wave_that_waits_for_another_is_not_held_at_a_new_barrier() {
    let code = "v_mov_b32 v5, 0x400 / v_mov_b32 v6, 0 / ds_write_b32 v5, v6 / s_barrier / v_lshrrev_b32 v7, 6, v0
        wait: / ds_read_b32 v6, v5 / v_cmp_ne_u32 vcc, v6, v7 / s_cbranch_vccnz wait
        ds_write_b32 v2, v0 / ds_read_b32 v10, v3 / v_mov_b32 v6, 1 / ds_write_b32 v5, v6";
    assert_eq!(
        paired(code)
            .threads(128)
            .compile()
            .unwrap()
            .reflection()
            .form,
        Wave
    );
}

#[test]
fn a_scalar_load_sees_the_shaders_own_store() {
    let reading = |pointer: u64, code: &str| {
        case(&format!("v_mov_b32 v2, 7 / buffer_store_dword v2, off, s[4:7], 0 offset:8 glc / s_waitcnt 0 / {code}"))
            .buffer(BufferDescriptor::raw(DATA, 64))
            .user(&[pointer as u32, 0])
    };
    let word = "s_load_dword s20, s[8:9], 2 / v_mov_b32 v10, s20";
    let needs_addresses = |reflection: mersey::Reflection| {
        reflection
            .features
            .contains(Features::BUFFER_DEVICE_ADDRESS)
    };
    assert!(needs_addresses(reading(DATA, word).gives(Lane, |_| 7)));
    assert!(!needs_addresses(
        reading(DATA + 64, word).gives(Lane, |_| 118)
    ));
    let lacking =
        reading(DATA, word).with(|it| it.host.features -= Features::BUFFER_DEVICE_ADDRESS);
    assert_eq!(lacking.causes(), [Cause::MissingFeature]);

    // The store gives a V# its size.
    let descriptor = "s_dcache_inv / s_load_dwordx4 s[20:23], s[8:9], 0 / v_lshlrev_b32 v2, 2, v0
        buffer_load_dword v10, v2, s[20:23], 0 offen";
    reading(DATA, descriptor)
        .with(|it| it.data[..4].copy_from_slice(&BufferDescriptor::raw(DATA + 64, 256).0))
        .gives(Lane, |lane| if lane < 2 { 116 + lane } else { 0 });
}

#[test]
fn a_wait_is_a_fence_only_where_another_group_may_listen() {
    let (store, count) = (
        "buffer_store_dword v0, v2, s[4:7], 0 offen",
        "buffer_atomic_add v0, off, s[8:11], 0",
    );
    // What the second atomic returns is a slot, unless the shader stores it or tests it.
    let two = "v_mov_b32 v3, 4 / buffer_atomic_add v3, off, s[8:11], 0 glc / s_waitcnt vmcnt(0)
        v_mov_b32 v4, 4 / buffer_atomic_add v4, off, s[8:11], 0 offset:4 glc / s_waitcnt vmcnt(0)
        buffer_store_dword v0, v3, s[4:7], 0 offen";
    for (code, is_fenced) in [
        (format!("{store} / s_waitcnt vmcnt(0) / {count}"), true),
        ("buffer_wbinvl1 / buffer_load_dword v10, v2, s[4:7], 0 offen".into(), true),
        ("buffer_load_dword v4, off, s[8:11], 0 glc / s_waitcnt vmcnt(0) / buffer_load_dword v10, v4, s[4:7], 0 offen glc".into(), true),
        (format!("{store} / {count}"), false),
        (format!("{two} / buffer_store_dword v0, v4, s[4:7], 0 offen"), false),
        (format!("{two} / buffer_store_dword v4, v2, s[4:7], 0 offen"), true),
        (format!("{two} / v_cmpx_eq_u32 vcc, 7, v4 / {store}"), true),
        (format!("{store} / buffer_load_dword v0, v2, s[4:7], 0 offen / s_waitcnt vmcnt(0) / {count}"), false),
    ] {
        for form in [Lane, Wave] {
            let case = paired(&code).user(&BufferDescriptor::raw(DATA + 1024, 4).0).with(|it| it.options.form = Some(form));
            assert_eq!(case.has_device_fence(), is_fenced, "{form}: {code}");
        }
    }
}

#[test]
fn waves_may_pass_different_numbers_of_fences() {
    let code = "v_lshrrev_b32 v4, 6, v0 / v_lshlrev_b32 v4, 2, v4 / v_mov_b32 v10, 0 / s_mov_b64 s[20:21], exec
        turn: / buffer_wbinvl1 / buffer_atomic_or v4, off, s[4:7], 0 / v_add_i32 v10, vcc, 1, v10
        v_cmpx_le_u32 vcc, v10, v4 / s_cbranch_execnz turn / s_mov_b64 exec, s[20:21]";
    case(code)
        .threads(192)
        .gives(Lane, |thread| 1 + thread / 64 * 4);
}

#[test]
fn a_flat_address_may_lead_to_lds_or_to_scratch() {
    let through = |high: &str| {
        paired(&format!("s_mov_b64 flat_scratch, 0 / v_mov_b32 v4, 8 / v_mov_b32 v5, {high} / flat_store_dword v[4:5], v0
            v_mov_b32 v6, 8 / v_mov_b32 v7, v5 / flat_load_dword v10, v[6:7]"))
    };
    let bases = [
        (Register::SH_MEM_BASES, 0x2000_3000),
        (Register::SH_HIDDEN_PRIVATE_BASE_VMID, (DATA >> 16) as u32),
    ];
    through("0x30000001")
        .with(|it| (it.registers, it.data) = (bases.into(), vec![0; 1024]))
        .gives(Lane, |lane| lane);
    paired("ds_write_b32 v2, v0 / v_mov_b32 v4, 0x20000000 / flat_load_dword v10, v[3:4]")
        .with(|it| it.registers = bases.into())
        .gives(Lane, |lane| lane ^ 32);
}
