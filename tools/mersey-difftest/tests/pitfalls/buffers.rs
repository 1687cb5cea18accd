//! Addresses, ranges and formats of buffers.

use mersey::Features;
use mersey::Form::Lane;
use mersey_gcn::{BufferDescriptor, DataFormat, NumberFormat, Select};

use crate::case::*;

fn records(stride: u32, count: u32) -> BufferDescriptor {
    BufferDescriptor::typed(DATA, stride, count, DataFormat::F32, NumberFormat::Uint)
}

#[test]
fn the_terms_of_an_address() {
    let code = "v_and_b32 v2, 7, v0 / v_mov_b32 v3, 4
        buffer_load_dword v10, v[2:3], s[4:7], 12 idxen offen offset:4";
    case(code)
        .buffer(records(16, 64))
        .gives(Lane, |lane| 100 + 3 + 4 * (lane % 8) + 2);
    case("buffer_load_dword v10, off, s[4:7], 0")
        .buffer(records(8, 64).with_add_tid(true))
        .gives(Lane, |lane| 100 + 2 * lane);
}

#[test]
fn a_swizzled_buffer_leaves_the_scalar_offset_outside() {
    let swizzled = records(8, 64)
        .with_swizzled(true)
        .with_element_size_code(1)
        .with_index_stride_code(1);
    case("buffer_load_dword v10, v0, s[4:7], 4 idxen offset:4")
        .buffer(swizzled)
        .gives(Lane, |lane| 100 + 1 + (lane / 16 * 2 + 1) * 16 + lane % 16);
}

#[test]
fn a_swizzled_buffer_that_only_the_shader_knows() {
    let swizzled = records(8, 64)
        .with_swizzled(true)
        .with_element_size_code(1)
        .with_index_stride_code(1);
    let code = "v_mov_b32 v2, s7 / v_readfirstlane_b32 s7, v2
        buffer_load_dword v10, v0, s[4:7], 0 idxen offset:4";
    case(code)
        .buffer(swizzled)
        .gives(Lane, |lane| 100 + (lane / 16 * 2 + 1) * 16 + lane % 16);
}

#[test]
fn scratch_is_private_and_needs_no_binding() {
    let scratch = BufferDescriptor::raw(DATA, u32::MAX)
        .with_swizzled(true)
        .with_add_tid(true)
        .with_element_size_code(1)
        .with_index_stride_code(3);
    let code = "v_and_b32 v2, 12, v0 / buffer_store_dword v0, v2, s[4:7], s16 offen
        buffer_load_dword v10, v2, s[4:7], s16 offen";
    assert_eq!(
        case(code)
            .buffer(scratch)
            .gives(Lane, |lane| lane)
            .bindings
            .len(),
        1
    );
}

#[test]
fn each_rule_of_range_with_and_without_the_hosts_robustness() {
    for without in [Features::empty(), Features::ROBUST_BUFFER_ACCESS2] {
        let load = |code: &str, buffer, expected: fn(u32) -> u32| {
            case(code)
                .buffer(buffer)
                .with(|it| it.host.features -= without)
                .gives(Lane, expected)
        };
        load(
            "v_lshlrev_b32 v2, 2, v0 / buffer_load_dword v10, v2, s[4:7], 16 offen",
            records(0, 48),
            |lane| if lane < 8 { 104 + lane } else { 0 },
        );
        load(
            "buffer_load_dword v10, v0, s[4:7], 0 idxen",
            records(8, 5),
            |lane| if lane < 5 { 100 + 2 * lane } else { 0 },
        );
        load(
            "v_mov_b32 v2, 0 / v_lshlrev_b32 v3, 2, v0
             buffer_load_dword v10, v[2:3], s[4:7], 0 idxen offen",
            records(8, 5),
            |lane| if lane < 2 { 100 + lane } else { 0 },
        );
        load(
            "v_lshlrev_b32 v2, 2, v0 / v_mov_b32 v3, 0
             buffer_load_dword v10, v[2:3], s[4:7], 0 addr64",
            records(0, 0),
            |lane| 100 + lane,
        );
        let store = case("buffer_store_dword v0, v0, s[4:7], 0 idxen").buffer(records(4, 2));
        store
            .with(|it| it.host.features -= without)
            .leaves("data", &[0, 1, 102]);
    }
}

#[test]
fn formats_come_from_the_descriptor_or_from_the_instruction() {
    let packed =
        BufferDescriptor::typed(DATA, 4, 1, DataFormat::F2_10_10_10, NumberFormat::Uscaled)
            .with_dst_sel([Select::W, Select::X, Select::Y, Select::Z]);
    let of = |code: &str| {
        case(code)
            .threads(1)
            .buffer(packed)
            .with(|it| it.data = vec![3 << 30 | 9 << 10 | 5])
    };
    of("buffer_load_format_xy v[9:10], off, s[4:7], 0").gives(Lane, |_| 5f32.to_bits());
    of("tbuffer_load_format_x v10, off, s[4:7], 0 format:[BUF_DATA_FORMAT_16,BUF_NUM_FORMAT_UINT]")
        .gives(Lane, |_| 9 << 10 | 5);
    let store = "v_mov_b32 v2, 1.0 / v_mov_b32 v3, 2.0 / v_mov_b32 v4, 4.0 / v_mov_b32 v5, 0
        buffer_store_format_xyzw v[2:5], off, s[4:7], 0";
    of(store).leaves("data", &[1 << 30 | 4 << 10 | 2]);
    let unbound = BufferDescriptor::typed(DATA, 4, 1, DataFormat::Invalid, NumberFormat::Uint);
    case("v_mov_b32 v10, 1 / buffer_load_format_x v10, off, s[4:7], 0")
        .buffer(unbound)
        .gives(Lane, |_| 0);
}

#[test]
fn addresses_that_are_not_aligned() {
    case("buffer_load_dword v10, v0, s[4:7], 0 offen")
        .buffer(BufferDescriptor::raw(DATA + 4, 256))
        .gives(Lane, |lane| 101 + lane / 4);
    let bytes = case("buffer_store_byte v0, v0, s[4:7], 0 offen")
        .threads(4)
        .buffer(BufferDescriptor::raw(DATA + 3, 16));
    bytes
        .with(|it| it.data = vec![u32::MAX; 8])
        .leaves("data", &[0x00ff_ffff, 0xff03_0201, u32::MAX]);
}

#[test]
fn an_inactive_lane_does_not_follow_its_garbage() {
    let code = "v_cmp_eq_u32 vcc, 3, v0 / v_mov_b32 v2, s8 / v_cndmask_b32 v3, -1, 0, vcc
        s_mov_b64 exec, vcc / flat_load_dword v10, v[2:3]";
    case(code)
        .user(&[DATA as u32])
        .gives(Lane, |lane| if lane == 3 { 100 } else { 0 });
}

#[test]
fn a_scalar_load_counts_dwords_or_bytes_and_may_overwrite_its_base() {
    let code = "s_buffer_load_dword s20, s[4:7], 8 / s_mov_b32 s21, 8
        s_buffer_load_dwordx4 s[4:7], s[4:7], s21 / s_add_u32 s20, s20, s5 / v_mov_b32 v10, s20";
    case(code).gives(Lane, |_| 108 + 103);
}
