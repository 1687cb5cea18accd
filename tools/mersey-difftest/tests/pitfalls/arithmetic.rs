//! Where the plain SPIR-V for an instruction is wrong.

use mersey::Form::Lane;

use crate::case::*;

const NAN: f32 = f32::NAN;
const INFINITY: f32 = f32::INFINITY;

#[track_caller]
fn bits(code: &str, sources: [u32; 3], expected: u32) {
    with_sources(code, sources).gives(Lane, |_| expected);
}

#[track_caller]
fn floats(code: &str, sources: [f32; 3], expected: f32) {
    bits(code, sources.map(f32::to_bits), expected.to_bits());
}

#[test]
fn mad_rounds_twice() {
    let near_one = 1.0 + 2f32.powi(-12);
    floats(
        "v_mad_f32 v10, v2, v3, v4",
        [near_one, near_one, -1.0],
        2f32.powi(-11),
    );
    floats(
        "v_mac_f32 v4, v2, v3 / v_mov_b32 v10, v4",
        [near_one, near_one, -1.0],
        2f32.powi(-11),
    );
}

#[test]
fn a_legacy_product_with_zero_is_zero() {
    floats("v_mul_legacy_f32 v10, v2, v3", [-0.0, INFINITY, 0.0], 0.0);
    floats("v_mad_legacy_f32 v10, v2, v3, v4", [NAN, 0.0, 3.0], 3.0);
}

#[test]
fn minima_and_maxima_of_a_nan() {
    floats("v_min_f32 v10, v2, v3", [2.0, NAN, 0.0], 2.0);
    floats("v_max_f32 v10, v2, v3", [NAN, 2.0, 0.0], 2.0);
    floats("v_med3_f32 v10, v2, v3, v4", [5.0, NAN, 2.0], 2.0);
    floats("v_min_legacy_f32 v10, v2, v3", [NAN, 2.0, 0.0], 2.0);
    floats(
        "v_max_legacy_f32 v5, v2, v3 / v_cmp_u_f32 vcc, v5, v5 / v_cndmask_b32 v10, 0, 1.0, vcc",
        [2.0, NAN, 0.0],
        1.0,
    );
}

#[test]
fn output_modifiers() {
    floats("v_add_f32 v10, v2, v3 clamp", [NAN, 1.0, 0.0], 0.0);
    floats("v_add_f32 v10, v2, v3 clamp div:2", [1.0, 0.5, 0.0], 0.75);
    let keeping_denormals =
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3 / v_add_f32 v10, v2, v3 mul:4";
    let case = with_sources(keeping_denormals, [1.0, 0.5, 0.0].map(f32::to_bits));
    assert_eq!(case.on_vulkan(), [1.5f32.to_bits()]);
}

#[test]
fn abs_and_neg_touch_only_the_sign() {
    bits(
        "s_mov_b64 vcc, -1 / v_cndmask_b32 v10, v3, -v2, vcc",
        [0x7f80_0001, 0, 0],
        0xff80_0001,
    );
    bits(
        "s_mov_b64 vcc, 0 / v_cndmask_b32 v10, |v2|, v3, vcc",
        [0x8000_0005, 0, 0],
        5,
    );
    floats("v_mul_f32 v10, -v2, v3", [0.0, 2.0, 0.0], -0.0);
}

#[test]
fn only_the_negated_compares_hold_for_a_nan() {
    for (test, holds) in [("lg", 0), ("ge", 0), ("neq", 1), ("nlt", 1), ("nlg", 1)] {
        bits(
            &format!("v_cmp_{test}_f32 vcc, v2, v3 / v_cndmask_b32 v10, 0, 1, vcc"),
            [NAN.to_bits(), 0, 0],
            holds,
        );
    }
}

#[test]
fn clamped_and_legacy_functions_have_no_infinity() {
    floats("v_rcp_clamp_f32 v10, v2", [-0.0; 3], f32::MIN);
    floats("v_rsq_clamp_f32 v10, v2", [0.0; 3], f32::MAX);
    floats("v_log_clamp_f32 v10, v2", [0.0; 3], f32::MIN);
    floats("v_rcp_legacy_f32 v10, v2", [0.0; 3], 0.0);
}

#[test]
fn angles_are_turns_and_a_fraction_stays_below_one() {
    floats(
        "v_sin_f32 v5, v2 / v_mul_f32 v5, v3, v5 / v_rndne_f32 v10, v5",
        [3.25, 100.0, 0.0],
        100.0,
    );
    floats(
        "v_cos_f32 v5, v2 / v_mul_f32 v5, v3, v5 / v_rndne_f32 v10, v5",
        [0.5, 100.0, 0.0],
        -100.0,
    );
    floats("v_fract_f32 v10, v2", [-1e-20; 3], 1f32.next_down());
}

#[test]
fn conversions_saturate() {
    for (source, signed, unsigned) in [
        (NAN, 0, 0),
        (-1.9, -1, 0),
        (3e9, i32::MAX, 3_000_000_000),
        (-INFINITY, i32::MIN, 0),
        (1e20, i32::MAX, u32::MAX),
    ] {
        bits(
            "v_cvt_i32_f32 v10, v2",
            [source.to_bits(); 3],
            signed as u32,
        );
        bits("v_cvt_u32_f32 v10, v2", [source.to_bits(); 3], unsigned);
    }
    bits(
        "v_cvt_pkrtz_f16_f32 v10, v2, v3",
        [1e9, 1.0 + 0.9 / 1024.0, 0.0].map(f32::to_bits),
        0x3c00_7bff,
    );
}

#[test]
fn counts_and_factors_are_masked() {
    bits("v_lshlrev_b32 v10, v2, v3", [33, 3, 0], 6);
    bits("v_lshr_b64 v[10:11], v[2:3], v4", [0, 12, 64 + 33], 6);
    bits("v_bfe_u32 v10, v2, v3, v4", [0xabcd, 32 + 4, 32 + 8], 0xbc);
    bits(
        "v_mul_i32_i24 v10, v2, v3",
        [0x12ff_ffff, 0x3400_0005, 0],
        -5i32 as u32,
    );
}

#[test]
fn relaxed_floats_leave_denormals_to_the_host_unless_they_are_asked_for() {
    let sum = || {
        with_sources("v_add_f32 v10, v2, v3", [0x40_0000, 0x40_0000, 0])
            .with(|it| it.options.relaxed_floats = true)
    };
    assert!(
        !sum()
            .with(|it| it.options.flush_denormals = true)
            .gives(Lane, |_| 0)
            .denormals_left_to_host
    );
    assert!(sum().compile().unwrap().reflection().denormals_left_to_host);
}

#[test]
fn moves_and_selects_keep_the_bits_of_a_denormal() {
    let code = "v_add_f32 v5, v3, v3 / v_cmp_eq_u32 vcc, 0, v4 / v_cndmask_b32 v6, v5, v2, vcc
        v_mov_b32 v10, v6";
    with_sources(code, [7, 0, 0]).gives(Lane, |_| 7);
}

#[test]
fn the_run_of_an_exact_division_is_one_division() {
    let code = "v_div_scale_f32 v5, vcc, v3, v3, v2 / v_rcp_f32 v6, v5
        v_div_scale_f32 v7, vcc, v2, v3, v2
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3
        v_fma_f32 v8, -v5, v6, 1.0 / v_fma_f32 v6, v8, v6, v6 / v_mul_f32 v8, v7, v6
        v_fma_f32 v9, -v5, v8, v7
        v_fma_f32 v8, v9, v6, v8 / v_fma_f32 v5, -v5, v8, v7
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0
        v_div_fmas_f32 v5, v5, v6, v8 / v_div_fixup_f32 v10, v5, v3, v2";
    floats(
        code,
        [3.0 * 2f32.powi(100), 3.0 * 2f32.powi(-20), 0.0],
        2f32.powi(120),
    );
    let of_zero = format!(
        "v_mov_b32 v2, 0 / {code} / v_cmp_u_f32 vcc, v10, v10 / v_cndmask_b32 v10, 0, 1.0, vcc"
    );
    floats(&of_zero, [0.0, NAN, 0.0], 1.0);
}

#[test]
fn integer_division_by_a_reciprocal() {
    for reciprocal in ["v_rcp_f32", "v_rcp_iflag_f32"] {
        let code = format!(
            "v_mad_u32_u24 v3, v0, s9, 1 / v_cvt_f32_u32 v4, v3 / {reciprocal} v4, v4
             v_mul_f32 v4, 0x4f7ffffe, v4 / v_cvt_u32_f32 v4, v4
             v_sub_i32 v5, vcc, 0, v3 / v_mul_lo_u32 v5, v5, v4 / v_mul_hi_u32 v5, v4, v5
             v_add_i32 v4, vcc, v4, v5
             v_mul_hi_u32 v10, s8, v4 / v_mul_lo_u32 v5, v10, v3 / v_sub_i32 v5, vcc, s8, v5
             v_sub_i32 v6, vcc, v5, v3 / v_cndmask_b32 v5, v6, v5, vcc
             v_subbrev_u32 v10, vcc, -1, v10, vcc
             v_sub_i32 v6, vcc, v5, v3 / v_subbrev_u32 v10, vcc, -1, v10, vcc"
        );
        case(&code)
            .user(&[u32::MAX - 1, 1021])
            .gives(Lane, |lane| (u32::MAX - 1) / (1021 * lane + 1));
    }
}

#[test]
fn relaxed_floats_give_less_code_and_the_same_plain_results() {
    let code = "v_mad_legacy_f32 v5, v2, v3, v4 / v_cvt_i32_f32 v10, v5";
    let [exact, relaxed] = [false, true].map(|relaxed| {
        let case = with_sources(code, [2f32, 3.0, 4.0].map(f32::to_bits))
            .with(|it| it.options.relaxed_floats = relaxed);
        case.gives(Lane, |_| 10);
        case.compile().unwrap().spirv.len()
    });
    assert!(relaxed + 30 < exact, "{relaxed} words against {exact}");
}

#[test]
fn a_host_without_doubles_computes_them_as_singles() {
    let code = "v_cvt_f64_f32 v[6:7], v4 / v_mul_f64 v[6:7], v[2:3], v[6:7]
        v_add_f64 v[6:7], v[6:7], 0.5 / v_mov_b32 v10, v7";
    let case = with_sources(code, [0, ((-3f64).to_bits() >> 32) as u32, 5f32.to_bits()])
        .with(|it| it.host.features -= mersey::Features::FLOAT64);
    assert_eq!(
        case.compile().unwrap().reflection().approximations[0].cause,
        mersey::Cause::MissingFeature
    );
    assert_eq!(case.on_vulkan(), [((-14.5f64).to_bits() >> 32) as u32]);
}

#[test]
fn an_atomic_on_doubles_needs_none_of_the_host() {
    let code = "v_mov_b32 v2, 0 / v_mov_b32 v3, 0xc0000000
        buffer_atomic_fmin_x2 v[2:3], off, s[4:7], 0";
    case(code)
        .with(|it| it.host.features -= mersey::Features::FLOAT64)
        .leaves("data", &[0, 0xc000_0000]);
}

#[test]
fn a_constant_signalling_nan_is_ignored_like_any_other() {
    let start = "s_mov_b32 s20, 0x7f800001 / s_mov_b32 s21, 0x7ff00000";
    for (code, expected) in [
        ("v_cvt_u32_f64 v10, s[20:21]", 0),
        ("v_cvt_u32_f32 v10, s20", 0),
        ("v_min_f32 v10, s20, 1.0", 1f32.to_bits()),
    ] {
        bits(&format!("{start} / {code}"), [0; 3], expected);
    }
}

#[test]
fn a_mad_is_fused_only_if_its_product_needs_no_rounding() {
    let (whole, addend) = (0xff_fffd, -5.0f32);
    for factor in [0.25, 0.3, f32::from_bits(120 << 24)] {
        let code = format!(
            "v_cvt_f32_u32 v2, v2 / v_madmk_f32 v10, v2, {:#x}, v3",
            factor.to_bits()
        );
        let sum = whole as f32 * factor + addend;
        with_sources(&code, [whole, addend.to_bits(), 0]).gives(Lane, |_| sum.to_bits());
    }
    let cancels = -(whole as f32 * 0.3);
    let code = format!(
        "v_cvt_f32_u32 v2, v2 / v_madmk_f32 v10, v2, {:#x}, v3",
        0.3f32.to_bits()
    );
    with_sources(&code, [whole, cancels.to_bits(), 0]).gives(Lane, |_| 0);
}
