//! One instruction at a time.

use crate::first;

const ONE: u32 = 0x3f80_0000;
const MINUS: u32 = 0x8000_0000;
const INF: u32 = 0x7f80_0000;
const NAN: u32 = 0x7fc0_0000;
const MAX: u32 = 0x7f7f_ffff;

fn f(value: f32) -> u32 {
    value.to_bits()
}

/// Runs `code` with the operands in `v1` to `v4`.
fn vector(code: &str, operands: &[u32]) -> u32 {
    let moves = "v_mov_b32 v1, s4 / v_mov_b32 v2, s5 / v_mov_b32 v3, s6 / v_mov_b32 v4, s7";
    first(&format!("{moves} / {code}"), operands, &[0])
}

fn check(rows: &[(&str, &[u32], u32)]) {
    for &(code, operands, expected) in rows {
        let actual = vector(code, operands);
        assert!(
            actual == expected,
            "{code} on {operands:x?}: {actual:#x}, not {expected:#x}"
        );
    }
}

#[test]
fn scalar_results_and_flags() {
    #[rustfmt::skip]
    let rows: &[(&str, &[u32], u32, u32)] = &[
        ("s_add_u32 s20, s4, s5", &[!0, 2], 1, 1),
        ("s_add_i32 s20, s4, s5", &[!0, 2], 1, 0),
        ("s_sub_i32 s20, s4, s5", &[MINUS, 1], !MINUS, 1),
        ("s_cmp_eq_u32 0, 0 / s_subb_u32 s20, s4, s5", &[5, 5], !0, 1),
        ("s_max_i32 s20, s4, s5", &[7, 7], 7, 0),
        ("s_lshl_b32 s20, s4, s5", &[2, 63], 0, 0),
        ("s_ashr_i64 s[20:21], s[4:5], 36", &[0, MINUS], 0xf800_0000, 1),
        ("s_bfe_i32 s20, s4, s5", &[0xf0, 0x4_0004], !0, 1),
        ("s_bfe_u32 s20, s4, s5", &[!0, 0x7f_001c], 15, 1),
        ("s_absdiff_i32 s20, s4, s5", &[MINUS, 1], !MINUS, 1),
        ("s_wqm_b32 s20, s4", &[0x1204], 0xff0f, 1),
        ("s_quadmask_b64 s[20:21], s[4:5]", &[0x10, MINUS], 0x8002, 1),
        ("s_flbit_i32_i64 s20, s[4:5]", &[0, !0], 32, 0),
        ("s_ff0_i32_b32 s20, s4", &[!0], !0, 0),
        ("s_bitcmp1_b64 s[4:5], 33", &[0, 2], 0, 1),
        ("s_cmpk_gt_u32 s4, 0x8000", &[0x8001], 0, 1),
        ("s_mov_b32 m0, 1 / s_movrels_b32 s20, s4", &[8, 9], 9, 0),
        ("s_getreg_b32 s20, hwreg(HW_REG_MODE, 4, 5)", &[], 0x1c, 0),
    ];
    for &(code, operands, value, scc) in rows {
        let read = |source| vector(&format!("{code} / v_mov_b32 v10, {source}"), operands);
        assert_eq!([read("s20"), read("scc")], [value, scc], "{code}");
    }
}

#[test]
#[rustfmt::skip]
fn vector_integers() {
    check(&[
        ("v_mul_hi_i32_i24 v10, v1, v2", &[0x0180_0000, 0x40_0000], 0xffff_e000),
        ("v_bfe_i32 v10, v1, 28, 8", &[MINUS], 0xffff_fff8),
        ("v_bfe_u32 v10, v1, 0, 32", &[!0], 0),
        ("v_alignbyte_b32 v10, v1, v2, 5", &[0xaa, 0x1122_3344], 0xaa11_2233),
        ("v_ffbh_i32 v10, v1", &[!0], !0),
        ("v_lerp_u8 v10, v1, v2, v3", &[0xff01, 0xff02, 1], 0xff02),
        ("v_msad_u8 v10, v1, v2, 1", &[0x0a0a, 0x0003], 8),
        ("v_qsad_pk_u16_u8 v[10:11], v[1:2], v3, 0", &[0x0100, 2, 0], 0x3_0001),
        ("v_cvt_pk_i16_i32 v10, v1, v2", &[MINUS, 70000], 0x7fff_8000),
        ("v_mad_u64_u32 v[8:9], vcc, v1, v2, v[3:4] / v_mov_b32 v10, vcc_lo", &[1, 1, !0, !0], !0),
        ("v_cndmask_b32_e64 v10, -|v1|, v2, vcc", &[5], MINUS | 5),
        ("s_mov_b32 m0, 20 / v_movrels_b32 v10, v1", &[5], 0),
        ("s_mov_b32 m0, 2 / v_movrelsd_b32 v8, v1", &[5, 6, 7], 7),
    ]);
}

#[test]
#[rustfmt::skip]
fn vector_floats() {
    let (above_one, square) = (ONE + 1, (ONE + 2) | MINUS);
    check(&[
        ("v_mad_f32 v10, v1, v1, v2", &[above_one, square], 0),
        ("v_fma_f32 v10, v1, v1, v2", &[above_one, square], f(2f32.powi(-46))),
        ("v_mul_legacy_f32 v10, v1, v2", &[MINUS, INF], 0),
        ("v_min_f32 v10, v1, v2", &[NAN, ONE], ONE),
        ("v_max_f32 v10, v1, v2", &[MINUS, 0], 0),
        ("v_min_legacy_f32 v10, v1, v2", &[ONE, NAN], NAN),
        ("v_med3_f32 v10, v1, v2, v3", &[f(2.0), NAN, ONE], ONE),
        ("v_add_f32_e64 v10, v1, v1 clamp", &[NAN], 0),
        ("v_add_f32_e64 v10, v1, v1 clamp div:2", &[f(0.75)], f(0.75)),
        ("v_fract_f32 v10, v1", &[f(-1e-20)], ONE - 1),
        ("v_rcp_clamp_f32 v10, v1", &[MINUS], MAX | MINUS),
        ("v_rsq_legacy_f32 v10, v1", &[0], 0),
        ("v_log_clamp_f32 v10, v1", &[1], MAX | MINUS),
        ("v_sin_f32 v10, v1", &[f(-1.25)], ONE | MINUS),
        ("v_cos_f32 v10, v1", &[f(0.5)], ONE | MINUS),
        ("v_cvt_i32_f32 v10, v1", &[f(-3e9)], MINUS),
        ("v_cvt_u32_f32 v10, v1", &[NAN], 0),
        ("v_cvt_rpi_i32_f32 v10, v1", &[f(-2.5)], !1),
        ("v_cvt_off_f32_i4 v10, v1", &[0x18], f(-0.5)),
        ("v_cvt_f16_f32 v10, v1", &[f(65520.0)], 0x7c00),
        ("v_cvt_pkrtz_f16_f32 v10, v1, v2", &[f(1e9), f(-1.0009)], 0xbc00_7bff),
        ("v_cvt_pknorm_i16_f32 v10, v1, v2", &[f(-2.0), NAN], 0x8001),
        ("v_cvt_pk_u8_f32 v10, v1, 1, v2", &[f(2.5), !0], 0xffff_02ff),
        ("v_ldexp_f32 v10, v1, v2", &[ONE, !MINUS], INF),
        ("v_frexp_exp_i32_f32 v10, v1", &[f(8.0)], 4),
        ("v_frexp_mant_f64 v[9:10], v[1:2]", &[1, 0], 0x3fe0_0000),
        ("v_trig_preop_f64 v[9:10], 1.0, 0", &[], 0x3fe4_5f30),
        ("v_cubetc_f32 v10, v1, v2, v3", &[0, f(-2.0), ONE], ONE | MINUS),
        ("v_cmp_class_f32 vcc, v1, v2 / v_mov_b32 v10, vcc_hi", &[MINUS | 1, 1 << 4], !0),
        ("v_cmp_lg_f32 vcc, v1, v2 / v_mov_b32 v10, vcc_hi", &[NAN, 0], 0),
    ]);
}

#[test]
fn the_mode_register_governs_rounding_and_denormals() {
    #[rustfmt::skip]
    let rows = [
        (0x00, "v_add_f32 v10, v1, v2", [1, 1], 0),
        (0x30, "v_add_f32 v10, v1, v2", [1, 1], 2),
        (0x30, "v_mad_f32 v10, v1, 1.0, v2", [1, 1], 0),
        (0x10, "v_mul_f32 v10, v1, v2", [0x40_0000, f(2.0)], 0x80_0000),
        (0x20, "v_mul_f32 v10, v1, v2", [0x80_0000, f(0.5)], 0x40_0000),
        (0x30, "v_add_f32_e64 v10, v1, v2 mul:2", [ONE, 0], ONE),
        (0x01, "v_add_f32 v10, v1, v2", [ONE, 0x80_0000], ONE + 1),
        (0x02, "v_sub_f32 v10, v1, v2", [ONE, ONE], MINUS),
        (0x03, "v_mul_f32 v10, v1, v2", [MAX, MAX], MAX),
        (0x03, "v_cvt_f32_u32 v10, v1", [!0, 0], 0x4f7f_ffff),
        (0x04, "v_add_f64 v[10:11], 1.0, v[1:2]", [0, 0x10_0000], 1),
        (0x00, "v_add_f32_e64 v10, v1, v2 clamp", [NAN, 0], NAN),
    ];
    for (mode, code, operands, expected) in rows {
        let code = format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 9), {mode} / {code}");
        check(&[(&code, &operands, expected)]);
    }
}

#[test]
fn the_division_sequence_rounds_correctly_at_the_extremes() {
    let code = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3
        v_div_scale_f32 v3, vcc, v2, v2, v1 / v_div_scale_f32 v4, vcc, v1, v2, v1
        v_rcp_f32 v5, v3 / v_fma_f32 v6, -v3, v5, 1.0 / v_fma_f32 v5, v6, v5, v5
        v_mul_f32 v6, v4, v5 / v_fma_f32 v7, -v3, v6, v4 / v_fma_f32 v6, v7, v5, v6
        v_fma_f32 v7, -v3, v6, v4 / v_div_fmas_f32 v7, v7, v5, v6
        v_div_fixup_f32 v10, v7, v2, v1";
    let values = [
        1e-44, -3e-39, 1.3e-37, 7e-20, 1.0, -3.0, 9e19, 2e37, 3.1e38f32,
    ];
    for numerator in values.into_iter().chain([0.0, f32::INFINITY]) {
        for denominator in values {
            check(&[(
                code,
                &[f(numerator), f(denominator)],
                f(numerator / denominator),
            )]);
        }
    }
}
