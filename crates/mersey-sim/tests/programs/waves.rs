//! Masks, lanes, control flow, barriers, errors and the trace.

use mersey_gcn::Isa;
use mersey_sim::{Error, Settings, Watch};

use crate::{Case, WAVE};

fn case(code: &str) -> Case<'_> {
    Case { code, ..WAVE }
}

#[test]
fn lanes_exchange_values() {
    case("v_mbcnt_hi_u32_b32 v1, -1, v1 / v_mbcnt_lo_u32_b32 v10, -1, v1").gives(|lane| lane);
    case("ds_swizzle_b32 v10, v0 offset:0x801b").gives(|lane| lane ^ 3);
    case("v_cmpx_gt_u32 vcc, 40, v0 / ds_swizzle_b32 v10, v0 offset:0x401f")
        .gives(|lane| if lane < 32 { lane ^ 16 } else { 0 });
    case("s_mov_b64 exec, 0 / v_writelane_b32 v10, 7, 3").gives(|lane| 7 * u32::from(lane == 3));
    case(
        "v_add_i32 v1, vcc, 9, v0 / s_mov_b64 exec, 0 / v_readfirstlane_b32 s20, v1
          s_mov_b64 exec, -1 / v_mov_b32 v10, s20",
    )
    .gives(|_| 9);
}

#[test]
fn a_partial_wave_has_idle_lanes_that_can_be_woken() {
    let code = "s_bcnt1_i32_b64 s20, exec / s_mov_b64 exec, -1 / v_mov_b32 v1, s20
                v_readlane_b32 s20, v1, 63 / v_mov_b32 v10, s20";
    Case {
        threads: 70,
        ..case(code)
    }
    .gives(|thread| if thread < 64 { 64 } else { 6 });
}

#[test]
fn a_barrier_does_not_wait_for_a_wave_that_has_ended() {
    let code = "v_readfirstlane_b32 s20, v0 / s_cmp_eq_u32 s20, 64 / s_cbranch_scc0 stay / s_endpgm
                stay: ds_max_u32 v1, v0 / s_barrier / ds_read_b32 v10, v1";
    Case {
        threads: 192,
        ..case(code)
    }
    .gives(|thread| if thread / 64 == 1 { 0 } else { 191 });
}

#[test]
fn a_wave_may_spin_on_another() {
    let code = "ds_max_u32 v1, v0
                spin: ds_read_b32 v10, v1 / v_cmp_eq_u32 vcc, 0x7f, v10 / s_cbranch_vccz spin";
    Case {
        threads: 128,
        ..case(code)
    }
    .gives(|_| 127);
}

#[test]
fn calls_forks_and_skips() {
    case(
        "s_getpc_b64 s[20:21] / s_add_u32 s20, s20, 12 / s_swappc_b64 s[22:23], s[20:21]
          s_branch done / v_mov_b32 v10, 5 / s_setpc_b64 s[22:23] / done:",
    )
    .gives(|_| 5);
    // The stack of forks lies over the descriptor of the results.
    case(
        "s_mov_b64 s[20:21], s[0:1] / s_mov_b64 s[22:23], s[2:3]
          v_cmp_gt_u32 vcc, 10, v0 / s_cbranch_i_fork vcc, low
          v_mov_b32 v10, 2 / s_cbranch_join s24
          s_branch done
          low: v_mov_b32 v10, 1 / s_cbranch_join s24
          done: s_mov_b64 s[0:1], s[20:21] / s_mov_b64 s[2:3], s[22:23]",
    )
    .gives(|lane| if lane < 10 { 1 } else { 2 });
    case("v_mov_b32 v10, 1 / s_setvskip 1, 0 / v_mov_b32 v10, 2 / s_setvskip 0, 0").gives(|_| 1);
}

#[test]
fn errors_name_their_cause() {
    let message = |code| case(code).try_run().unwrap_err().to_string();
    assert_eq!(
        message("ds_gws_barrier v0 gds").split_once(": ").unwrap().0,
        "at byte 0x8, `ds_gws_barrier v0 gds`"
    );
    assert_eq!(
        message("again: s_branch again"),
        "the dispatch does not end within 100000 instructions"
    );
    assert_eq!(
        message("s_setpc_b64 s[20:21]"),
        "control leaves the job's memory at address 0x0"
    );
    assert!(message(".long 0xffffffff").starts_with("at byte 0x8: 0xffffffff is in no"));
}

#[test]
fn the_trace_shows_one_lane_of_one_wave() {
    let job = Case {
        threads: 128,
        ..case("v_add_i32 v10, vcc, -1, v0")
    }
    .job();
    let mut watch = Watch {
        group: [0; 3],
        wave: 1,
        lane: 2,
    };
    let mut lines = Vec::new();
    let mut keep = |line: &str| lines.push(line.to_string());
    mersey_sim::trace(&job, &Settings::default(), watch, &mut keep).unwrap();
    let line: Vec<_> = lines[2].split_whitespace().collect();
    assert_eq!(
        line.join(" "),
        "0x0008 v_add_i32_e32 v10, vcc, -1, v0 vcc_lo=0xffffffff vcc_hi=0xffffffff v10=0x00000041"
    );
    assert_eq!(lines.len(), 7);

    watch.wave = 2;
    let result = mersey_sim::trace(&job, &Settings::default(), watch, &mut |_| ());
    assert_eq!(result, Err(Error::NotWatchable(watch)));
}

#[test]
fn any_instruction_on_any_values_runs_or_is_refused() {
    let gfx7 = [
        0x00, 0x7c, 0x80, 0xbc, 0xc0, 0xd0, 0xd8, 0xdc, 0xe0, 0xe8, 0xf0,
    ];
    let gfx10 = [
        0x00, 0x7c, 0x80, 0xbc, 0xf4, 0xd4, 0xcc, 0xd8, 0xdc, 0xe0, 0xe8, 0xf0,
    ];
    run_at_random(Isa::Base, &gfx7, 8);
    run_at_random(Isa::Rdna32, &gfx10, 0);
    run_at_random(Isa::Rdna64, &gfx10, 0);
}

fn run_at_random(isa: Isa, encodings: &[u32], linear_tiling: u32) {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut ran = 0;
    for _ in 0..3000 {
        let mut word = || [0, !0, 1 << 31, rng.u32(..), rng.u32(..)][rng.usize(..5)];
        let mut user = [(); 12].map(|()| word());
        // Often the descriptor of a linear image.
        user[3] = user[3] & !(31 << 20) | linear_tiling << 20;
        let moves = (1..10).map(|it| format!("v_mov_b32 v{it}, {:#x} / ", word()));
        let moves = String::from_iter(moves);
        let encoding = encodings[rng.usize(..encodings.len())];
        let first = encoding << 24 | rng.u32(..1 << 26);
        let second = [rng.u32(..), 0x0061_0101, 0x0416_0301][rng.usize(..3)];
        let code = &format!("{moves} s_mov_b32 m0, s4 / .long {first:#x}, {second:#x}");
        ran += u32::from(
            Case {
                code,
                user: &user,
                isa,
                ..WAVE
            }
            .try_run()
            .is_ok(),
        );
    }
    assert!((800..3000).contains(&ran), "{ran} ran in {isa:?}");
}
