//! The float mode: denormals, rounding, and what a host can and cannot do about them.

use mersey::Form::Lane;
use mersey::{Cause, Denormals, Features, Host, Preset};
use rspirv::spirv::Op;

use crate::case::*;

const TINY: u32 = 0x40_0000;
const KEEP_DENORMALS: u32 = 0xf0;

fn in_mode(mode: u32, code: &str, sources: [u32; 3]) -> Case {
    with_sources(code, sources).with(|it| it.float_mode = mode)
}

#[test]
fn denormals_are_flushed_where_the_guest_flushes_them() {
    for (code, expected) in [
        ("v_add_f32 v10, v2, v2", 0),
        ("v_mul_f32 v10, 0.5, v3", 0),
        ("v_mul_f32 v10, v2, v4", 0),
        ("v_mul_f32 v10, 1.0, v2", 0),
        ("v_ceil_f32 v10, v2", 0),
        ("v_ceil_f32 v10, 1", 0),
        ("v_cmp_lt_f32 vcc, 0, v2 / v_cndmask_b32 v10, 0, 1, vcc", 0),
        ("v_max_f32 v10, 0, v2", TINY),
        ("v_mov_b32 v3, 1 / v_add_f64 v[10:11], v[2:3], v[2:3]", 0),
    ] {
        in_mode(0, code, [TINY, 2 * TINY, 1e30f32.to_bits()]).gives(Lane, |_| expected);
    }
}

#[test]
fn denormals_are_kept_or_the_shader_says_that_they_cannot_be() {
    let sum = || in_mode(KEEP_DENORMALS, "v_add_f32 v10, v2, v3", [TINY, 1, 0]);
    let flushing = sum().with(|it| {
        it.host.features -= Features::DENORM_PRESERVE32;
        it.host.denormals32 = Denormals::Flushed;
    });
    assert_eq!(flushing.causes(), [Cause::Precision]);
    assert!(
        sum()
            .with(|it| it.host = Host::default())
            .compile()
            .unwrap()
            .reflection()
            .features
            .contains(Features::DENORM_PRESERVE32)
    );
    let host = DEVICE.host();
    if host.has(Features::DENORM_PRESERVE32) || host.denormals32 == Denormals::Kept {
        sum().gives(Lane, |_| TINY + 1);
    } else {
        assert_eq!(sum().causes(), [Cause::Precision]);
    }
}

#[test]
fn a_flush_is_spelt_out_only_where_no_mode_does_it_and_it_is_seen() {
    let selects = |host: &Host, code| {
        in_mode(0, code, [0; 3])
            .with(|it| it.host = host.clone())
            .count(Op::Select)
    };
    let mut keeping = Host::default();
    keeping.features -= Features::DENORM_FLUSH32;
    keeping.denormals32 = Denormals::Kept;
    let (seen, unseen, plain) = (
        "v_mul_f32 v10, v2, v3",
        "v_exp_f32 v5, v2 / v_cmp_lt_f32 vcc, 1.0, v5 / v_addc_u32 v10, vcc, 0, v3, vcc",
        "v_xor_b32 v10, v2, v3",
    );
    for host in [Preset::Amd, Preset::Nvidia].map(Host::from) {
        assert_eq!(selects(&host, seen), selects(&host, plain));
    }
    assert_eq!(selects(&keeping, seen), selects(&keeping, plain) + 3);
    assert_eq!(selects(&keeping, unseen), selects(&Host::default(), unseen));
}

#[test]
fn sums_products_and_conversions_follow_the_rounding_mode() {
    let (one, third) = (1f32.to_bits(), (1.0f32 / 3.0).to_bits());
    // Nearest, up, down and toward zero.
    for (code, sources, expected) in [
        (
            "v_add_f32 v10, v2, v3",
            [one, 1e-9f32.to_bits(), 0],
            [one, one + 1, one, one],
        ),
        ("v_sub_f32 v10, v2, v2", [one, 0, 0], [0, 0, 1 << 31, 0]),
        (
            "v_mul_f32 v10, v2, v3",
            [third, 3f32.to_bits(), 0],
            [one, one + 1, one, one],
        ),
        (
            "v_mul_f32 v10, v2, v2",
            [1e30f32.to_bits(), 0, 0],
            [0x7f80_0000, 0x7f80_0000, 0x7f7f_ffff, 0x7f7f_ffff],
        ),
        (
            "v_cvt_f32_i32 v10, v2",
            [-0x100_0003i32 as u32, 0, 0],
            [0xcb80_0002, 0xcb80_0001, 0xcb80_0002, 0xcb80_0001],
        ),
    ] {
        for (mode, expected) in (0..).zip(expected) {
            in_mode(mode, code, sources).gives(Lane, |_| expected);
            let computed = format!("s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s8 / {code}");
            in_mode(0, &computed, sources)
                .user(&[mode])
                .gives(Lane, |_| expected);
        }
    }
}

#[test]
fn a_mode_that_a_branch_sets_outlives_it() {
    let code =
        "s_cmp_eq_u32 s8, 0 / s_cbranch_scc1 over / s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1
        over: / v_add_f32 v10, v2, v3";
    for taken in 0..2 {
        in_mode(0, code, [1.0, 1e-9, 0.0].map(f32::to_bits))
            .user(&[taken])
            .gives(Lane, |_| 1f32.to_bits() + taken);
    }
}

#[test]
fn a_host_that_cannot_fuse_says_so() {
    let residue = || {
        in_mode(
            0,
            "v_fma_f32 v10, v2, v2, v3",
            [1.0 + 2f32.powi(-12), -1.0 - 2f32.powi(-11), 0.0].map(f32::to_bits),
        )
    };
    assert_eq!(
        residue()
            .with(|it| it.host.features -= Features::FUSED_FMA)
            .causes(),
        [Cause::Precision]
    );
    if DEVICE.host().has(Features::FUSED_FMA) {
        residue().gives(Lane, |_| 2f32.powi(-24).to_bits());
    }
}

#[test]
fn an_angle_past_256_turns_is_zero_and_a_fraction_needs_no_test_for_that() {
    for (code, expected) in [("v_sin_f32 v10, v2", 0.0f32), ("v_cos_f32 v10, v2", 1.0)] {
        in_mode(0, code, [300.25f32.to_bits(); 3]).gives(Lane, |_| expected.to_bits());
    }
    let compares = |code| {
        in_mode(0, code, [0; 3])
            .with(|it| it.host = Host::default())
            .count(Op::FOrdGreaterThan)
    };
    assert_eq!(
        [
            compares("v_sin_f32 v10, v2"),
            compares("v_fract_f32 v2, v2 / v_sin_f32 v10, v2")
        ],
        [1, 0]
    );
}

#[test]
fn what_the_sources_settle() {
    let scale = "v_div_scale_f32 v10, vcc, v2, v3, v4";
    in_mode(0, scale, [1.0, 1.0, 2f32.powi(-112)].map(f32::to_bits))
        .gives(Lane, |_| 1f32.to_bits());
    for (nan, expected) in [(0x7fc0_0000, i32::MAX), (0xffc0_0000, i32::MIN)] {
        in_mode(0, "v_cvt_flr_i32_f32 v10, v2", [nan; 3]).gives(Lane, |_| expected as u32);
    }
    let signed = "tbuffer_load_format_xyzw v[7:10], off, s[4:7], 0 format:[BUF_DATA_FORMAT_2_10_10_10,BUF_NUM_FORMAT_SINT]";
    in_mode(0, signed, [3 << 30; 3]).gives(Lane, |_| 3);
}

#[test]
fn every_ten_bit_code_is_converted_exactly_and_with_no_division() {
    let load = "v_lshlrev_b32 v2, 2, v0 / tbuffer_load_format_x v10, v2, s[4:7], 0 format:[BUF_DATA_FORMAT_2_10_10_10,BUF_NUM_FORMAT_UNORM] offen";
    let case = case(load)
        .threads(1024)
        .with(|it| it.data = (0..1024).collect());
    case.gives(Lane, |code| (code as f32 / 1023.0).to_bits());
    assert_eq!(case.count(Op::FDiv), 0);
}

#[test]
fn a_power_overflows_as_the_rounding_mode_says() {
    for (mode, expected) in [f32::INFINITY, f32::INFINITY, f32::MAX, f32::MAX]
        .into_iter()
        .enumerate()
    {
        let code = format!(
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), {mode}
            v_cvt_f32_u32 v2, v0 / v_add_f32 v2, 200.0, v2 / v_exp_f32 v10, v2"
        );
        case(&code).gives(mersey::Form::Lane, |_| expected.to_bits());
    }
}

#[test]
fn a_legacy_minimum_that_is_known_still_keeps_a_negated_denormal() {
    let case = in_mode(0, "v_min_legacy_f32 v10, 0.5, -|v2|", [TINY; 3]);
    case.gives(Lane, |_| TINY | 1 << 31);
}

/// Only lowering finds that the phi is a constant.
#[test]
fn a_denormal_that_is_known_late_is_still_flushed() {
    for (code, expected) in [
        (
            "v_cmp_lt_f32 vcc, 0, |v5| / v_cndmask_b32 v10, 0, 1, vcc",
            0,
        ),
        ("v_ceil_f32 v10, v5", 0),
        ("v_mul_f32 v10, 0x70000000, v5", 0),
        ("v_mov_b32 v10, v5", 0x116c2),
    ] {
        let code = format!(
            "v_mov_b32 v5, 0x116c2 / s_mov_b32 s20, 2 / s_bitcmp1_b32 s20, 1 / s_cbranch_scc1 known
            v_mov_b32 v5, v2 / known: / {code}"
        );
        in_mode(0, &code, [1 << 30; 3]).gives(Lane, |_| expected);
    }
}

#[test]
fn a_sum_with_a_constant_zero_clears_the_sign_of_a_zero() {
    for code in ["v_add_f32 v10, 0, v2", "v_madak_f32 v10, v2, v3, 0x1268"] {
        in_mode(0, code, [1 << 31, 0, 0]).gives(Lane, |_| 0);
    }
}
