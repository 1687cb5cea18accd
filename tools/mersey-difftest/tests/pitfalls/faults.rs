//! Traps, and code that cannot be translated but may never run.

use mersey::Cause;
use mersey::Form::Lane;

use crate::case::*;

#[test]
fn the_debuggers_opcodes_do_nothing() {
    let code = "v_mov_b32 v10, 1 / s_trap 2 / s_sethalt 1 / s_setkill 0 / s_sendmsghalt 0
        s_setreg_imm32_b32 hwreg(HW_REG_TRAPSTS), 0 / v_add_i32 v10, vcc, v10, v0";
    case(code).gives(Lane, |lane| lane + 1);
    case("v_mov_b32 v10, 1 / s_setkill 1").leaves("out", &[0; 64]);
}

#[test]
fn a_trap_with_a_handler_is_approximate() {
    let rsrc2 = (mersey_gcn::Register::COMPUTE_PGM_RSRC2, 16 << 1 | 1 << 6);
    let causes = case("s_trap 1")
        .with(|it| it.registers.push(rsrc2))
        .causes();
    assert_eq!(causes, [Cause::UnsupportedState]);
}

#[test]
fn the_mode_register_can_skip_vectors() {
    let skip = "s_setreg_b32 hwreg(HW_REG_MODE, 28, 1)";
    let code = format!("v_mov_b32 v10, 1 / {skip}, s8 / v_mov_b32 v10, 2 / {skip}, s9");
    case(&code).user(&[1, 0]).gives(Lane, |_| 1);
    case(&code).user(&[0, 0]).gives(Lane, |_| 2);
}

const FAULTS: [(&str, Cause); 4] = [
    (".long 0xffffffff", Cause::BadCode),
    ("exp mrt0 v0, v0, v0, v0", Cause::BadState),
    (
        "v_interp_mov_f32 v1, p0, attr0.x",
        Cause::UnsupportedInstruction,
    ),
    (
        "s_memtime s[20:21] / s_setpc_b64 s[20:21]",
        Cause::UnknownJump,
    ),
];

#[test]
fn a_fault_counts_only_if_the_draw_may_reach_it() {
    let tests = [
        "s_cmp_eq_u32 s8, 0 / s_cbranch_scc1 over",
        "v_cmp_eq_f32 vcc, s8, 0 / s_cbranch_vccnz over",
        "v_cmp_ne_u32 vcc, s8, 0 / s_and_saveexec_b64 s[22:23], vcc / s_cbranch_execz over",
    ];
    for (test, (fault, cause)) in tests
        .iter()
        .flat_map(|test| FAULTS[..3].iter().map(move |it| (test, it)))
    {
        let code = format!("v_mov_b32 v10, v0 / {test} / {fault} / over:");
        case(&code).user(&[0]).gives(Lane, |lane| lane);
        let reached = case(&code).user(&[1f32.to_bits()]);
        assert_eq!(reached.causes(), [*cause]);
        assert_eq!(reached.on_vulkan(), [0; 64], "the wave ends at {fault}");
    }
}

#[test]
fn a_fault_that_only_lanes_rule_out_is_approximate() {
    let code = "v_cmp_lt_u32 vcc, 99, v0 / s_cbranch_vccz over / .long 0xffffffff / over: / v_mov_b32 v10, 7";
    let data = case(&format!("buffer_load_dword v0, off, s[4:7], 0 / {code}"))
        .with(|it| it.data = vec![3]);
    assert_eq!(
        (data.causes(), data.on_vulkan()),
        (vec![Cause::BadCode], vec![7; 64])
    );
}

#[test]
fn what_every_wave_must_run_fails() {
    for (fault, cause) in FAULTS {
        for code in [
            fault.into(),
            format!("s_cbranch_scc1 other / {fault} / other: / {fault}"),
        ] {
            let Err(mersey_run::Error::Compile(error)) = case(&code).compile() else {
                panic!("{code} compiles")
            };
            assert!(
                error.diagnostics().iter().all(|it| it.cause == cause),
                "{error}"
            );
        }
    }
}
