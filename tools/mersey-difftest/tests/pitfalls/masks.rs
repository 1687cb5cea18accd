//! `EXEC` and other masks.

use mersey::Form::{Lane, Wave};

use crate::case::*;

const BELOW_40: &str = "v_cmp_gt_u32 vcc, 40, v0";

#[test]
fn a_mask_is_64_ordinary_bits() {
    case(&format!("{BELOW_40} / v_mov_b32 v10, vcc_hi")).gives(Wave, |_| 0xff);
    case(&format!(
        "{BELOW_40} / s_bcnt1_i32_b64 s20, vcc / s_flbit_i32_b64 s21, vcc
        v_mov_b32 v10, s21 / v_mad_u32_u24 v10, v10, 64, s20"
    ))
    .gives(Wave, |_| 24 * 64 + 40);
    case(&format!(
        "{BELOW_40} / s_bfm_b64 s[20:21], 40, 0 / v_mov_b32 v2, s20 / v_mov_b32 v3, s21
        v_cmp_eq_u64 vcc, vcc, v[2:3] / v_cndmask_b32 v10, 0, 1, vcc"
    ))
    .gives(Wave, |_| 1);
    case(&format!(
        "{BELOW_40} / s_and_b32 vcc_lo, vcc_lo, 0xf0 / v_cndmask_b32 v10, 0, 1, vcc"
    ))
    .gives(Wave, |lane| matches!(lane, 4..8 | 32..40).into());
}

#[test]
fn mask_registers_also_hold_numbers_and_pointers() {
    case("s_mov_b32 vcc_lo, 5 / s_add_u32 vcc_hi, vcc_lo, 2 / v_mov_b32 v10, vcc_hi")
        .gives(Lane, |_| 7);
    case("s_mov_b64 vcc, s[8:9] / s_load_dword s20, vcc, 3 / v_mov_b32 v10, s20")
        .user(&[DATA as u32, 0])
        .gives(Lane, |_| 103);
}

#[test]
fn a_compare_clears_inactive_lanes_and_cmpx_narrows_exec() {
    let code = "v_cmpx_gt_u32 vcc, 40, v0 / v_cmp_lt_u32 s[20:21], 9, v0 / v_mov_b32 v10, 2
        s_mov_b64 exec, s[70:71] / v_addc_u32 v10, vcc, 0, v10, s[20:21]";
    case(code).gives(Lane, |lane| match lane {
        ..10 => 2,
        10..40 => 3,
        _ => 0,
    });
}

#[test]
fn the_carry_of_a_signed_add_is_unsigned() {
    case("v_add_i32 v2, vcc, -3, v0 / v_cndmask_b32 v10, 0, 1, vcc")
        .gives(Lane, |lane| (lane >= 3).into());
}

#[test]
fn scc_after_logic_on_masks_is_a_vote() {
    case(
        "v_cmp_eq_u32 vcc, 50, v0 / s_and_b64 s[20:21], vcc, exec / s_cselect_b32 s22, 7, 9
        v_mov_b32 v10, s22",
    )
    .gives(Wave, |_| 7);
}

#[test]
fn scalars_run_in_a_region_with_no_lane_and_no_branch() {
    case(
        "s_mov_b32 s20, 1 / v_cmpx_lt_u32 vcc, 64, v0 / s_mov_b32 s20, 2 / s_mov_b64 exec, s[70:71]
        v_mov_b32 v10, s20",
    )
    .gives(Lane, |_| 2);
}

#[test]
fn a_skipped_scalar_write_matters_only_to_a_lane_that_sees_it() {
    let region = "s_mov_b32 s20, 1 / v_cmpx_lt_u32 vcc, 60, v0 / s_cbranch_execz over
        s_mov_b32 s20, 2 / v_mov_b32 v10, s20 / over: / s_mov_b64 exec, s[70:71]";
    case(region).gives(Lane, |lane| if lane > 60 { 2 } else { 0 });
    let seen = case(&format!("{region} / v_mov_b32 v10, s20")).threads(96);
    let reason = seen
        .gives(
            Wave,
            |thread| if thread < 64 || thread > 60 { 2 } else { 1 },
        )
        .form_reason
        .unwrap();
    assert!(reason.instruction.unwrap().starts_with("s_cbranch_execz"));
}

#[test]
fn a_scalar_counter_of_a_loop_that_lanes_leave() {
    let turns = "s_mov_b32 s20, 0 / turn: / s_add_u32 s20, s20, 1 / v_mov_b32 v10, s20
        v_cmpx_le_u32 vcc, s20, v0 / s_cbranch_execnz turn / s_mov_b64 exec, s[70:71]";
    case(turns).gives(Lane, |lane| lane + 1);
    case(&format!("{turns} / v_mov_b32 v10, s20")).gives(Wave, |_| 64);
}

#[test]
fn a_float_test_is_uniform_only_if_its_vgpr_is() {
    let test = |source: &str| {
        case(&format!(
            "{source} / v_cmp_lt_f32 vcc, s8, v2 / s_cbranch_vccz over / v_mov_b32 v10, 5 / over:"
        ))
        .user(&[62f32.to_bits(), 63f32.to_bits()])
    };
    test("v_mov_b32 v2, s9").gives(Lane, |_| 5);
    test("v_cvt_f32_u32 v2, v0").gives(Wave, |_| 5);
}

#[test]
fn whole_quad_mode_wakes_lanes_that_were_not_launched() {
    let code = "s_or_saveexec_b64 s[20:21], -1 / v_mov_b32 v2, 5 / s_mov_b64 exec, s[20:21]
        v_mov_b32 v2, 7
        s_wqm_b64 exec, exec / v_add_i32 v3, vcc, 1, v2 / v_readlane_b32 s22, v3, 33
        v_mov_b32 v10, s22";
    case(code).threads(33).gives(mersey::Form::Wave, |_| 6);
}

#[test]
fn a_mask_that_is_written_to_a_lane_is_read_in_a_later_block() {
    let code =
        "v_cmp_gt_u32 s[20:21], 3, v0 / v_mov_b32 v2, 1 / v_mov_b32 v10, 0 / s_mov_b32 s22, 0
        turn: / v_writelane_b32 v2, s20, 10
        v_cmpx_gt_u32 vcc, 32, v0 / s_cbranch_execz done
        v_add_i32 v10, vcc, v2, v10
        s_add_u32 s22, s22, 1 / s_cmp_lt_u32 s22, 2 / s_cbranch_scc1 turn
        done: / s_mov_b64 exec, s[70:71]";
    case(code).gives(Wave, |lane| match lane {
        10 => 14,
        ..32 => 2,
        _ => 0,
    });
}
