//! `ds_ordered_count`, which serves waves in the order of their launch.

use mersey::Form::Wave;
use mersey::{Cause, Features};

use crate::case::*;

/// The first wave of each group has the most to do before it counts.
const DELAY: &str = "v_readfirstlane_b32 s20, v0 / s_lshr_b32 s20, s20, 6 / s_and_b32 s21, s20, 3 / s_sub_u32 s21, 3, s21
    s_mul_i32 s21, s21, 50 / again: / s_sub_u32 s21, s21, 1 / s_cbranch_scc0 again / v_mov_b32 v3, s20";
const COUNT: &str = "s_mov_b32 m0, 0 / ds_ordered_count v10, v3 offset:772 gds";

/// `s20` and `v3` have the number of the wave.
fn waves(code: &str, threads: u32) -> Case {
    case(&format!("{DELAY} / {code}"))
        .threads(threads)
        .with(|it| it.groups = 5)
}

#[test]
fn waves_count_in_the_order_of_their_launch() {
    for threads in [64, 256] {
        waves(COUNT, threads).gives(Wave, |thread| (0..thread / 64).sum());
    }
}

#[test]
fn a_wave_that_passes_the_counter_by_lets_the_next_go_on() {
    let code = format!("s_bitcmp1_b32 s20, 0 / s_cbranch_scc0 over / {COUNT} / over: / s_barrier");
    let expected = |wave: u32| wave % 2 * (0..wave).filter(|it| it % 2 == 1).sum::<u32>();
    waves(&code, 128).gives(Wave, |thread| expected(thread / 64));
}

#[test]
fn a_wave_keeps_its_turn_until_its_last_use() {
    let code = format!(
        "s_mov_b32 m0, 0 / ds_ordered_count v10, v3 offset:4 gds / ds_ordered_count v4, v3 offset:8 gds / {COUNT}"
    );
    waves(&code, 128).gives(Wave, |thread| {
        2 * (0..thread / 64).sum::<u32>() + thread / 64
    });
}

#[test]
fn waves_do_not_wait_where_they_might_wait_for_ever() {
    let late = waves(
        &format!("s_bitcmp1_b32 s20, 0 / s_cbranch_scc1 over / s_barrier / {COUNT} / over:"),
        128,
    );
    assert_eq!(late.causes(), [Cause::Ordering]);
    let partial = waves(COUNT, 64).with(|it| it.host.features -= Features::FULL_SUBGROUPS);
    assert!(partial.causes().contains(&Cause::Ordering));
}

#[test]
fn no_wave_waits_for_one_that_has_spent_its_turns() {
    // Only the first wave of all has that much to do.
    let endless = format!(
        "s_cmp_eq_u32 s20, 0 / for_ever: / s_cbranch_scc1 for_ever / {COUNT} / v_mov_b32 v10, 1"
    );
    let case = waves(&endless, 64).with(|it| it.options.loop_turns = Some(1000));
    assert_eq!(case.on_vulkan()[64..], [1; 256]);
}
