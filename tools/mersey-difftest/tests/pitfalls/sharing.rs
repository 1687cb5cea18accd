//! LDS, GDS, counters, atomics and barriers.

use mersey::Form::{Lane, Wave};
use mersey::Resource;
use mersey_gcn::BufferDescriptor;

use crate::case::*;

const OWN: &str = "v_lshlrev_b32 v2, 2, v0";

#[test]
fn append_and_consume_give_every_lane_the_old_count() {
    let code = "s_mov_b32 m0, 0x100 / v_cmpx_gt_u32 vcc, 40, v0 / ds_append v2 gds
        ds_append v2 gds / v_cmpx_gt_u32 vcc, 10, v0
        ds_consume v3 gds / ds_append v4 gds / v_mad_u32_u24 v10, v2, 64, v4";
    case(code).gives(Wave, |lane| if lane < 10 { 40 * 64 + 70 } else { 0 });
}

#[test]
fn m0_places_and_limits_the_global_share() {
    let code = format!(
        "{OWN} / s_lshl_b32 m0, s8, 16 / s_or_b32 m0, m0, 16 / v_add_i32 v3, vcc, 1, v0
         ds_write_b32 v2, v3 gds / s_mov_b32 m0, 0xffff / ds_read_b32 v10, v2 gds"
    );
    case(&code).user(&[8]).gives(
        Lane,
        |lane| if (2..6).contains(&lane) { lane - 1 } else { 0 },
    );
}

#[test]
fn inc_and_dec_wrap_at_their_operand() {
    let counted = |op: &str| {
        case(&format!(
            "v_mov_b32 v2, 9 / buffer_atomic_{op} v2, off, s[4:7], 0"
        ))
        .with(|it| it.data = vec![0])
    };
    counted("inc").leaves("data", &[64 % 10]);
    counted("dec").leaves("data", &[10 - 64 % 10]);
}

#[test]
fn the_two_compare_and_swaps_take_their_operands_in_opposite_orders() {
    case(&format!(
        "{OWN} / v_mov_b32 v3, 7 / v_mov_b32 v4, 101
        buffer_atomic_cmpswap v[3:4], v2, s[4:7], 0 offen"
    ))
    .leaves("data", &[100, 7, 102]);
    case(&format!(
        "{OWN} / ds_write_b32 v2, v0 / v_mov_b32 v3, 1 / v_mov_b32 v4, 7
        ds_cmpst_b32 v2, v3, v4 / ds_read_b32 v10, v2"
    ))
    .gives(Lane, |lane| if lane == 1 { 7 } else { lane });
}

#[test]
fn float_atomics_need_nothing_of_the_host() {
    let code =
        "v_cvt_f32_u32 v2, v0 / v_sub_f32 v2, 1.0, v2 / buffer_atomic_fmin v2, off, s[4:7], 0
        buffer_atomic_fmax v2, off, s[4:7], 0 offset:4";
    case(code)
        .with(|it| it.data = vec![0, (-99f32).to_bits()])
        .leaves("data", &[-62f32, 1.0].map(f32::to_bits));
}

const EXCHANGE: &str =
    "v_lshlrev_b32 v2, 2, v0 / v_xor_b32 v3, 0x80, v2 / ds_write_b32 v2, v0 / ds_read_b32 v10, v3";

#[test]
fn one_wave_exchanges_with_no_barrier() {
    case(EXCHANGE).gives(Lane, |lane| lane ^ 32);
    case(EXCHANGE)
        .threads(128)
        .gives(Lane, |thread| thread ^ 32);
    let turns = format!(
        "{EXCHANGE} / s_mov_b32 s20, 2 / turn: / v_add_i32 v10, vcc, v0, v10 / ds_write_b32 v2, v10
         ds_read_b32 v10, v3 / s_sub_u32 s20, s20, 1 / s_cbranch_scc0 turn"
    );
    case(&turns).gives(Lane, |lane| 2 * (lane ^ 32) + 2 * lane);
}

#[test]
fn a_barrier_counts_the_waves_that_are_left_wherever_they_wait() {
    let code = format!(
        "{OWN} / ds_write_b32 v2, v0 / v_readfirstlane_b32 s20, v0 / s_cmp_eq_u32 s20, 128
         s_cbranch_scc0 stay / s_endpgm
         stay: / s_cmp_eq_u32 s20, 0 / s_cbranch_scc0 other / s_mov_b64 exec, 0 / s_barrier
         s_branch met / other: / s_barrier
         met: / s_mov_b64 exec, s[70:71] / v_xor_b32 v2, 0x100, v2 / ds_read_b32 v10, v2"
    );
    case(&code)
        .threads(192)
        .gives(Wave, |thread| if thread < 128 { thread ^ 64 } else { 0 });
}

#[test]
fn m0_limits_the_local_share() {
    let code = format!(
        "{OWN} / v_mov_b32 v3, 1 / ds_write_b32 v2, v3 / s_mov_b32 m0, s8 / v_mov_b32 v3, 2
         ds_write_b32 v2, v3 / ds_read_b32 v4, v2 / s_mov_b32 m0, -1 / ds_read_b32 v10, v2
         v_mad_u32_u24 v10, v4, 16, v10"
    );
    case(&code)
        .user(&[40])
        .gives(Lane, |lane| if lane < 10 { 0x22 } else { 1 });
    case("v_mov_b32 v2, 0x4000 / ds_write_b32 v2, v0 / ds_read_b32 v10, v2").gives(Lane, |_| 0);
}

#[test]
fn paired_offsets_count_elements_and_all_sizes_alias() {
    let code = format!(
        "{OWN} / v_mov_b32 v3, 0x1100 / ds_write2st64_b32 v2, v0, v3 offset0:1 offset1:3
         ds_write_b8 v2, v0 offset:768 / ds_read2_b32 v[4:5], v2 offset0:64 offset1:192
         v_add_i32 v10, vcc, v4, v5"
    );
    case(&code).gives(Lane, |lane| 0x1100 + 2 * lane);
}

#[test]
fn lds_that_the_host_has_no_room_for_lies_in_a_buffer() {
    let reflection = case(EXCHANGE)
        .with(|it| it.host.max_shared_bytes = 1024)
        .gives(Lane, |lane| lane ^ 32);
    assert!(reflection.bindings.iter().any(|it| matches!(
        it.resource,
        Resource::LdsOverflow {
            bytes_per_group: 2048,
            ..
        }
    )));
}

#[test]
fn another_descriptor_and_another_wave_see_a_store() {
    let code = format!(
        "{OWN} / buffer_store_dword v0, v2, s[4:7], 0 offen glc / s_barrier
         v_xor_b32 v2, 0x100, v2 / buffer_load_dword v10, v2, s[8:11], 0 offen glc"
    );
    case(&code)
        .threads(128)
        .user(&BufferDescriptor::raw(DATA, 512).0)
        .gives(Lane, |thread| thread ^ 64);
}

#[test]
fn a_wave_of_a_larger_group_overwrites_what_its_lanes_have_just_read() {
    let code = format!(
        "{OWN} / ds_write_b32 v2, v0 / s_barrier / v_xor_b32 v3, 0x80, v2 / ds_read_b32 v10, v3
         ds_write_b32 v2, v3 / s_barrier / ds_read_b32 v4, v2 / v_add_i32 v10, vcc, v4, v10"
    );
    case(&code)
        .threads(128)
        .gives(Lane, |thread| 5 * (thread ^ 32));
}

#[test]
fn lds_direct_is_read_in_any_place() {
    let code = "v_mov_b32 v2, 0 / v_mov_b32 v3, 7 / ds_write_b32 v2, v3 / s_mov_b32 m0, 0x20000
        v_mad_u32_u24 v10, v0, 1, src_lds_direct";
    assert_eq!(case(code).on_vulkan(), Vec::from_iter(7..71));
}
