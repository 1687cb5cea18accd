//! Lane numbers, lane reads, and 64 lanes on a narrower host.

use mersey::Form::{self, Lane, Wave};
use mersey::{Cause, Features, Outcome};

use crate::case::*;

const LANE: &str = "v_mbcnt_lo_u32_b32 v10, -1, 0 / v_mbcnt_hi_u32_b32 v10, -1, v10";

#[test]
fn the_lane_is_the_flat_index_modulo_64() {
    case(LANE)
        .with(|it| it.size = [10, 13])
        .gives(Lane, |thread| thread % 64);
}

#[test]
fn each_half_of_mbcnt_stands_alone() {
    case("v_mbcnt_hi_u32_b32 v10, -1, v0 / v_mbcnt_lo_u32_b32 v10, -1, v10")
        .gives(Lane, |lane| 2 * lane);
    case("v_mbcnt_lo_u32_b32 v10, -1, 7").gives(Lane, |lane| lane.min(32) + 7);
    let rank = "v_and_b32 v2, 3, v0 / v_cmpx_eq_u32 vcc, 0, v2 / v_mbcnt_hi_u32_b32 v10, exec_hi, 1
        v_mbcnt_lo_u32_b32 v10, exec_lo, v10";
    case(rank).gives(Wave, |lane| if lane % 4 == 0 { lane / 4 + 1 } else { 0 });
}

#[test]
fn one_lane_does_the_atomic_for_all() {
    let code = format!(
        "{LANE} / s_bcnt1_i32_b64 s20, exec / v_cmpx_eq_u32 vcc, 0, v10 / v_mov_b32 v2, s20
         buffer_atomic_add v2, off, s[4:7], 0 glc
         s_mov_b64 exec, s[70:71] / v_readfirstlane_b32 s20, v2 / v_add_i32 v10, vcc, s20, v10"
    );
    case(&code).threads(50).gives(Wave, |lane| 100 + lane);
    case(&code).threads(50).leaves("data", &[150]);
}

#[test]
fn a_reduction_wakes_the_idle_lanes_of_a_partial_wave() {
    let steps = [1, 2, 4, 8, 16].map(|bit| {
        format!(
            "ds_swizzle_b32 v3, v2 offset:{} / v_add_i32 v2, vcc, v2, v3",
            bit << 10 | 31
        )
    });
    let code = format!(
        "s_mov_b64 exec, -1 / v_cndmask_b32 v2, 0, v0, s[70:71] / {} / v_readlane_b32 s20, v2, 31
         v_readlane_b32 s21, v2, 63 / s_add_u32 s20, s20, s21 / v_mov_b32 v10, s20",
        steps.join(" / ")
    );
    case(&code).threads(70).gives(Wave, |thread| {
        if thread < 64 {
            (0..64).sum()
        } else {
            (64..70).sum()
        }
    });
}

#[test]
fn the_least_float_of_a_wave_ignores_nans_and_may_be_denormal() {
    let steps = [1, 2, 4, 8, 16].map(|bit| {
        format!(
            "ds_swizzle_b32 v3, v2 offset:{} / v_min_f32 v2, v2, v3",
            bit << 10 | 31
        )
    });
    let code = format!(
        "v_lshlrev_b32 v2, 2, v0 / buffer_load_dword v2, v2, s[4:7], 0 offen / {}
         v_readlane_b32 s20, v2, 31 / v_readlane_b32 s21, v2, 63 / v_mov_b32 v2, s21 / v_min_f32 v10, s20, v2",
        steps.join(" / ")
    );
    for least in [0x8000_0003, 5, (-2.5f32).to_bits(), f32::INFINITY.to_bits()] {
        let mut data =
            Vec::from_iter((0..64).map(|lane| [0xffc0_0000, 0x7f80_0000, 0x7fc0_0000][lane % 3]));
        data[45] = least;
        case(&code).with(|it| it.data = data).gives(Wave, |_| least);
    }
}

#[test]
fn parked_scalars_and_masks_fold_away_across_a_loop() {
    let code = "v_cmp_gt_u32 vcc, 40, v0 / v_writelane_b32 v5, vcc_lo, 3
        v_writelane_b32 v5, vcc_hi, 4
        v_writelane_b32 v5, s4, 0 / v_writelane_b32 v5, s5, 1 / s_mov_b64 s[4:5], 0
        s_mov_b32 s20, 3 / turn: / v_add_i32 v10, vcc, 1, v10 / s_sub_u32 s20, s20, 1
        s_cbranch_scc0 turn
        v_readlane_b32 s4, v5, 0 / v_readlane_b32 s5, v5, 1 / v_readlane_b32 s22, v5, 3
        v_readlane_b32 s23, v5, 4
        s_and_b64 exec, exec, s[22:23] / buffer_load_dword v2, off, s[4:7], 0
        v_add_i32 v10, vcc, v2, v10";
    let reflection = case(code).gives(Lane, |lane| if lane < 40 { 104 } else { 4 });
    assert!(
        !reflection
            .features
            .contains(Features::BUFFER_DEVICE_ADDRESS)
    );
}

#[test]
fn lane_reads_and_writes_ignore_exec_and_wrap() {
    case("s_mov_b64 exec, 0 / v_readlane_b32 s20, v0, s8 / v_writelane_b32 v10, s20, 2")
        .user(&[64 + 45])
        .gives(Wave, |lane| if lane == 2 { 45 } else { 0 });
}

#[test]
fn the_first_lane_is_the_lowest_active_or_lane_0() {
    let first = |exec: &str| {
        case(&format!(
            "v_add_i32 v2, vcc, 7, v0 / {exec} / v_readfirstlane_b32 s20, v2
             s_mov_b64 exec, s[70:71] / v_mov_b32 v10, s20"
        ))
    };
    first("v_cmpx_lt_u32 vcc, 40, v0").gives(Wave, |_| 48);
    first("s_mov_b64 exec, 0").gives(Wave, |_| 7);
    case("v_mov_b32 v2, s8 / v_readfirstlane_b32 s20, v2 / v_mov_b32 v10, s20")
        .user(&[9])
        .gives(Lane, |_| 9);
}

fn waterfall(pick: &str) -> Case {
    case(&format!(
        "v_and_b32 v2, 7, v0 / turn: / {pick} / v_cmp_eq_u32 vcc, s22, v2
         s_and_saveexec_b64 s[24:25], vcc
         s_lshl_b32 s23, s22, 2 / s_buffer_load_dword s23, s[4:7], s23 / v_mov_b32 v10, s23
         s_andn2_b64 exec, s[24:25], exec / s_cbranch_execnz turn"
    ))
}

#[test]
fn a_waterfall_loop_in_both_spellings() {
    for pick in [
        "v_readfirstlane_b32 s22, v2",
        "s_ff1_i32_b64 s22, exec / v_readlane_b32 s22, v2, s22",
    ] {
        waterfall(pick).gives(Lane, |lane| 100 + lane % 8);
    }
}

#[test]
fn a_host_without_full_subgroups_gets_usable_code_unless_that_is_refused() {
    // The proof does not see that the mask changes nothing.
    let case = waterfall("v_readfirstlane_b32 s22, v2 / s_and_b32 s22, s22, 7")
        .with(|it| it.host.features -= Features::FULL_SUBGROUPS);
    let reflection = case.compile().unwrap().reflection().clone();
    assert_eq!(
        (reflection.form, reflection.outcome),
        (Form::Subgroup, Outcome::Approximate)
    );
    assert_eq!(
        case.on_vulkan(),
        Vec::from_iter((0..64).map(|lane| 100 + lane % 8))
    );
    let Err(mersey_run::Error::Compile(error)) = case.with(|it| it.options.strict = true).compile()
    else {
        panic!("a strict compile gave an approximate shader");
    };
    assert_eq!(error.diagnostics()[0].cause, Cause::CrossLane);
}

#[test]
fn a_swizzle_reads_zero_from_an_inactive_lane() {
    let active = ballot(|lane| lane % 3 != 0);
    let swizzle = |form, pattern: u32, source: fn(u32) -> u32| {
        let case = case(&format!(
            "s_mov_b64 exec, s[8:9] / ds_swizzle_b32 v10, v0 offset:{pattern}"
        ))
        .user(&[active as u32, (active >> 32) as u32]);
        case.gives(form, |lane| {
            if [lane, source(lane)].iter().all(|it| active >> it & 1 != 0) {
                source(lane)
            } else {
                0
            }
        });
    };
    swizzle(Lane, 0x8000 | 0b00_01_10_11, |lane| lane ^ 3);
    swizzle(Wave, 17 << 10 | 2 << 5 | 0x1d, |lane| (lane | 2) ^ 17);
}

#[test]
fn a_group_deeper_than_vulkan_allows_is_run_as_one_row() {
    let deep = case(
        "v_lshlrev_b32 v3, 1, v2 / v_add_i32 v3, vcc, v3, v0
        buffer_store_dword v2, v3, s[4:7], 0 idxen",
    )
    .buffer(mersey_gcn::BufferDescriptor::typed(
        crate::case::DATA,
        4,
        200,
        mersey_gcn::DataFormat::F32,
        mersey_gcn::NumberFormat::Uint,
    ))
    .with(|it| (it.size, it.depth) = ([2, 1], 100));
    let reflection = deep.leaves("data", &Vec::from_iter((0..200).map(|at| at / 2)));
    assert_eq!(reflection.workgroup.unwrap().size, [200, 1, 1]);
}

#[test]
fn a_forced_subgroup_form_does_not_vouch_for_a_quad_that_is_short_of_threads() {
    let causes = |threads| {
        case("ds_swizzle_b32 v10, v0 offset:0x801b / s_waitcnt 0")
            .threads(threads)
            .with(|it| it.options.form = Some(mersey::Form::Subgroup))
            .causes()
    };
    assert_eq!(causes(8), []);
    assert_eq!(causes(5), [mersey::Cause::CrossLane]);
}
