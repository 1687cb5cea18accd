//! What GFX10 does otherwise than GFX7, in waves of 32 and of 64.

use mersey::Form::{Lane, Wave};
use mersey_gcn::Isa;
use rspirv::spirv::Op;

use crate::case::*;

fn narrow(code: &str) -> Case {
    case(code).with(|it| it.isa = Isa::Rdna32)
}

fn wide(code: &str) -> Case {
    case(code).with(|it| it.isa = Isa::Rdna64)
}

/// Checks what an instruction leaves in `v10`, which starts as 0xaaaa5555.
#[track_caller]
fn computes(code: &str, sources: [u32; 3], expected: u32) {
    with_sources(&format!("v_mov_b32 v10, 0xaaaa5555 / {code}"), sources)
        .with(|it| it.isa = Isa::Rdna32)
        .leaves("out", &[expected]);
}

#[test]
fn the_high_halves_are_data_in_a_wave_of_32() {
    let code = "s_mov_b32 vcc_hi, 7 / s_mov_b32 exec_hi, 9 / v_cmp_gt_u32 vcc_lo, 0, v0 / s_cbranch_vccnz done
        v_cmpx_lt_u32 3, v0 / s_add_u32 s20, vcc_hi, exec_hi / v_add_nc_u32 v10, s20, v0 / done:";
    narrow(code).gives(Wave, |thread| if thread > 3 { thread + 16 } else { 0 });
}

#[test]
fn cmpx_leaves_vcc_alone() {
    wide("s_mov_b64 vcc, 5 / v_cmpx_lt_u32 3, v0 / v_mov_b32 v10, vcc_lo")
        .gives(Lane, |thread| if thread > 3 { 5 } else { 0 });
}

#[test]
fn null_takes_a_pair_and_leaves_exec_alone() {
    wide("s_xor_b64 null, s[8:9], s[10:11] / s_cselect_b32 s20, 3, 4 / v_add_co_u32 v10, null, s20, v0")
        .user(&[0, 1, 0, 0])
        .gives(Lane, |thread| thread + 3);
}

#[test]
fn a_flag_is_a_mask_and_a_number() {
    let code = "s_cmp_eq_u32 s8, 1 / s_cselect_b32 s20, -1, 0 / s_and_b32 s21, s20, s9
        s_and_saveexec_b32 s22, s20 / v_mov_b32 v10, s21";
    narrow(code).user(&[1, 77]).gives(Lane, |_| 77);
}

#[test]
fn a_waterfall_of_32_lanes_keeps_the_lane_form() {
    let code =
        "v_and_b32 v2, 3, v0 / again: v_readfirstlane_b32 s20, v2 / v_cmp_eq_u32 vcc_lo, s20, v2
        s_and_saveexec_b32 s21, vcc_lo / s_mul_i32 s20, s20, 5 / v_mov_b32 v10, s20
        s_xor_b32 exec_lo, exec_lo, s21 / s_cbranch_execnz again";
    narrow(code).gives(Lane, |thread| thread % 4 * 5);
}

#[test]
fn a_thread_that_is_numbered_by_its_wave_is_as_any_other() {
    let code = "s_get_waveid_in_workgroup s20 / v_mbcnt_lo_u32_b32 v2, -1, 0 / v_lshl_or_b32 v2, s20, 5, v2
        v_lshlrev_b32 v3, 2, v2 / ds_write_b32 v3, v2 / s_barrier / v_xor_b32 v3, 252, v3 / ds_read_b32 v10, v3";
    narrow(code).gives(Lane, |thread| 63 - thread);
}

#[test]
fn rows_and_permlane_make_the_hosts_reductions_and_scans() {
    let steps = |pattern| {
        let step = |it| format!("v_add_nc_u32_dpp v10, v10, v10 {pattern}:{it} fi:1");
        [1, 2, 4, 8].map(step).join(" / ")
    };
    let sum = narrow(&format!(
        "v_mov_b32 v10, v0 / {} / v_permlanex16_b32 v2, v10, -1, -1 / v_add_nc_u32 v10, v10, v2",
        steps("row_xmask")
    ));
    sum.gives(Wave, |thread| (0..32).map(|it| thread & 32 | it).sum());
    let exclusive = wide(&format!(
        "v_mov_b32_dpp v10, v0 row_shr:1 bound_ctrl:1 fi:1 / s_mov_b32 exec_lo, 0x10000 / s_mov_b32 exec_hi, 0x10000
         v_permlanex16_b32 v10, v0, -1, -1 op_sel:[1,0] / s_mov_b64 exec, -1
         v_readlane_b32 s20, v0, 31 / v_writelane_b32 v10, s20, 32 / {}
         s_bfm_b32 exec_lo, 16, 16 / s_bfm_b32 exec_hi, 16, 16
         v_permlanex16_b32 v2, v10, -1, -1 op_sel:[1,0] / v_add_nc_u32 v10, v10, v2
         s_bfm_b64 exec, 32, 32 / v_readlane_b32 s20, v10, 31 / v_add_nc_u32 v10, s20, v10",
        steps("row_shr")
    ));
    exclusive.gives(Wave, |thread| (0..thread).sum());
    for case in [sum, exclusive] {
        assert!(case.count(Op::GroupNonUniformIAdd) > 0);
        assert_eq!(case.count(Op::GroupNonUniformShuffleXor), 0);
    }
}

#[track_caller]
fn moves(code: &str, expected: impl Fn(u32) -> u32) {
    wide(&format!("v_add_nc_u32 v2, 100, v0 / {code}"))
        .leaves("out", &Vec::from_iter((0..64).map(expected)));
}

#[test]
fn any_lane_of_a_row_can_be_read() {
    moves("v_mov_b32_dpp v10, v2 row_share:5", |lane| {
        105 + (lane & !15)
    });
    moves("v_mov_b32_dpp v10, v2 dpp8:[1,2,3,4,5,6,7,0]", |lane| {
        100 + (lane & !7) + (lane + 1) % 8
    });
    let selectors = "s_mov_b32 s20, 0x87654321 / s_mov_b32 s21, 0x0fedcba9";
    moves(
        &format!("{selectors} / v_permlanex16_b32 v10, v2, s20, s21"),
        |lane| 100 + (lane & !15 ^ 16) + (lane + 1) % 16,
    );
}

#[test]
fn an_inactive_lane_is_read_only_under_fi() {
    let odd = "v_and_b32 v3, 1, v0 / v_mov_b32 v10, 7 / v_cmpx_eq_u32 1, v3 / v_mov_b32_dpp v10, v2 row_xmask:1";
    moves(odd, |_| 7);
    moves(&format!("{odd} bound_ctrl:1"), |lane| {
        if lane % 2 == 1 { 0 } else { 7 }
    });
    moves(&format!("{odd} fi:1"), |lane| {
        if lane % 2 == 1 { 99 + lane } else { 7 }
    });
}

#[test]
fn permutes_stay_in_their_half() {
    moves(
        "v_mul_u32_u24 v3, 12, v0 / ds_bpermute_b32 v10, v3, v2 offset:4",
        |lane| 100 + (lane & 32) + (3 * lane + 1) % 32,
    );
    // Two lanes send to each even one.
    moves(
        "v_lshlrev_b32 v3, 3, v0 / ds_permute_b32 v10, v3, v2",
        |lane| {
            if lane % 2 == 0 {
                116 + (lane & 32) + lane % 32 / 2
            } else {
                0
            }
        },
    );
    moves("ds_swizzle_b32 v10, v2 offset:0xc060", |lane| {
        100 + (lane & 32) + (lane + 3) % 32
    });
    moves("ds_swizzle_b32 v10, v2 offset:0xe000", |lane| {
        100 + (lane & 32) + ((lane % 32).reverse_bits() >> 27)
    });
}

#[test]
fn m0_does_not_limit_lds() {
    moves(
        "s_mov_b32 m0, 8 / ds_write_addtid_b32 v2 offset:4 / v_lshlrev_b32 v3, 2, v0 / ds_read_b32 v10, v3 offset:12",
        |lane| 100 + lane,
    );
}

#[test]
fn lds_adds_floats() {
    let code = "v_mov_b32 v3, 0 / ds_write_b32 v3, v3 / v_mov_b32 v4, 0.5 / ds_add_f32 v3, v4 / ds_read_b32 v10, v3";
    moves(code, |_| 32f32.to_bits());
}

#[test]
fn a_subvector_loop_runs_each_half_in_turn() {
    let code = "s_mov_b32 s21, 0 / s_subvector_loop_begin s20, done / again: s_add_u32 s21, s21, 1
        v_mov_b32 v10, s21 / s_subvector_loop_end s20, again / done: v_add_nc_u32 v10, 10, v10";
    moves(code, |lane| 11 + lane / 32);
}

#[test]
fn a_call_returns_to_each_caller() {
    let code = "s_call_b64 s[20:21], twice / s_call_b64 s[20:21], twice / s_branch done
        twice: v_lshl_add_u32 v10, v10, 1, v0 / s_setpc_b64 s[20:21] / done:";
    narrow(code).gives(Lane, |thread| 3 * thread);
}

#[test]
fn a_16_bit_result_keeps_the_other_half() {
    let two = 2f32.to_bits();
    computes("v_cvt_f16_f32 v10, v2", [two, 0, 0], 0xaaaa_4000);
    computes("v_sat_pk_u8_i16 v10, v2", [0x0123_ffff, 0, 0], 0xaaaa_ff00);
    if DEVICE.host().has(mersey::Features::FUSED_FMA) {
        computes("v_fma_mixhi_f16 v10, v2, v3, v4", [two; 3], 0x4600_5555);
    }
    computes("v_cvt_f32_f16 v10, 2.0", [0; 3], two);
}

#[test]
fn clamp_saturates_integers() {
    let (least, most) = (i32::MIN as u32, i32::MAX as u32);
    computes(
        "v_add_nc_u32 v10, v2, v3 clamp",
        [u32::MAX - 1, 5, 0],
        u32::MAX,
    );
    computes("v_sub_nc_u32 v10, v2, v3 clamp", [3, 5, 0], 0);
    computes("v_sub_nc_i32 v10, v2, v3 clamp", [0, least, 0], most);
    computes(
        "v_mad_i32_i24 v10, v2, v3, v4 clamp",
        [0x80_0000, 0x1000, 5],
        least,
    );
    computes(
        "v_dot2_i32_i16 v10, v2, v3, v4 clamp",
        [0x8000_8000, 0x8000_8000, u32::MAX - 1],
        most - 1,
    );
}

#[test]
fn bytes_are_picked_and_registers_swapped() {
    computes(
        "v_perm_b32 v10, v2, v3, v4",
        [0x1122_3344, 0x8566_7788, 0x090c_0502],
        0xff00_3366,
    );
    computes(
        "v_swap_b32 v10, v2 / v_sub_nc_u32 v10, v2, v10",
        [0x5555, 0, 0],
        0xaaaa_0000,
    );
    computes(
        "s_mov_b32 m0, 0x10002 / v_movrelsd_2_b32 v9, v2",
        [1, 2, 3],
        3,
    );
}

#[test]
fn a_minimum_obeys_the_denormal_mode() {
    computes("v_max_f32 v10, v2, v3", [5, 0, 0], 0);
    computes("s_denorm_mode 15 / v_max_f32 v10, v2, v3", [5, 0, 0], 5);
}

#[test]
fn a_loop_that_reads_nothing_waits_for_no_other_wave() {
    let code = "v_lshlrev_b32 v3, 2, v0 / ds_write_b32 v3, v0 / s_barrier / v_mov_b32 v5, 0 / s_mov_b32 s20, 0
        outer: ds_read_b32 v4, v5 offset:12 / v_readfirstlane_b32 s21, v4
        inner: v_add_nc_u32 v10, v0, v10 / s_sub_u32 s21, s21, 1 / s_cmp_gt_i32 s21, 0 / s_cbranch_scc1 inner
        ds_or_b32 v3, v0 / s_add_u32 s20, s20, 1 / s_cmp_lt_u32 s20, 2 / s_cbranch_scc1 outer";
    narrow(code).gives(Lane, |thread| 6 * thread);
}

#[test]
fn only_a_cache_beyond_the_workgroup_makes_a_fence() {
    let code = |wait| {
        narrow(&format!(
            "buffer_store_dword v0, off, s[4:7], 0 / {wait} / buffer_load_dword v10, off, s[4:7], 0 offset:4"
        ))
    };
    assert!(code("s_waitcnt_vscnt null, 0 / buffer_gl1_inv / buffer_gl0_inv").has_device_fence());
    assert!(!code("s_waitcnt_vscnt null, 0 / s_barrier / buffer_gl0_inv").has_device_fence());
}
