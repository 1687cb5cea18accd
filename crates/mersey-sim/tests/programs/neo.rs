//! The PS4 Pro's additions.

use mersey_gcn::Isa;
use mersey_sim::{Error, Unsupported};

use crate::{Case, WAVE};

const NEO: Case = Case {
    isa: Isa::Neo,
    ..WAVE
};

#[test]
fn parts_of_dwords() {
    #[rustfmt::skip]
    let cases: &[(&str, [u32; 3], u32)] = &[
        ("v_add_f16 v10, v1, v2", [0x3c00, 0x4000, 0], 0xaaaa_4200),
        ("v_mul_f16 v10, 0.15915494, v1", [0x4000, 0, 0], 0xaaaa_3518),
        ("v_add_f16 v10, v1, v2 op_sel:[1,0,1] mul:2", [0x3c00_0000, 0x4000, 0], 0x4600_bbbb),
        // The product lies halfway between two halves, and the least addend decides.
        ("v_fma_f16 v10, v1, v2, v3", [0x3e00, 0x6556, 0x0001], 0xaaaa_6801),
        ("v_mad_f16 v10, v1, v2, v3", [0x3e00, 0x6556, 0x0001], 0xaaaa_6800),
        ("v_fract_f16 v10, v1", [0x8001, 0, 0], 0xaaaa_3bff),
        ("v_ldexp_f16 v10, v1, v2", [0x3c00, 0xffe8, 0], 0xaaaa_0001),
        ("v_cvt_i16_f16 v10, v1", [0xfbff, 0, 0], 0xaaaa_8000),
        ("v_sub_u16 v10, v1, v2", [1, 2, 0], 0xaaaa_ffff),
        ("v_sub_u16 v10, v1, v2 clamp", [1, 2, 0], 0xaaaa_0000),
        ("v_ashrrev_i16 v10, v1, v2", [17, 0x8000, 0], 0xaaaa_c000),
        ("v_pk_add_i16 v10, v1, v2 clamp", [0x7fff_8000, 0x0001_ffff, 0], 0x7fff_8000),
        ("v_pk_mul_f16 v10, v1, 2.0 op_sel:[1,0] op_sel_hi:[0,0] neg_hi:[1,0]", [0x3c00_4200, 0, 0], 0xc600_4000),
        ("v_mad_mix_f32 v10, |v1|, v2, v3 op_sel:[1,0,0] op_sel_hi:[1,0,1]", [0xc000_0000, 0x4040_0000, 0x3c00], 0x40e0_0000),
        ("v_mad_mixhi_f16 v10, v1, v1, 1.0", [0x4000_0000, 0, 0], 0x4500_bbbb),
        ("v_pack_b32_f16 v10, -v1, v2 op_sel:[0,1,0]", [0x3c00, 0x7e01_0000, 0], 0x7e01_bc00),
        ("v_mov_b32 v10, sext(v1) src0_sel:BYTE_1", [0x8000, 0, 0], 0xffff_ff80),
        ("v_mov_b32 v10, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", [0x181, 0, 0], 0xffff_8100),
        ("v_mov_b32 v10, v1 dst_sel:BYTE_2", [0x181, 0, 0], 0xaa81_bbbb),
        ("v_add_lshl_u32 v10, v1, v2, v3", [1, 2, 36], 48),
        ("v_lshl_add_u32 v10, v1, v2, v3", [1, 2, 36], 40),
    ];
    for (instruction, user, expected) in cases {
        let code = &format!(
            "v_mov_b32 v1, s4 / v_mov_b32 v2, s5 / v_mov_b32 v3, s6
             v_mov_b32 v10, 0xaaaabbbb / {instruction}"
        );
        Case { code, user, ..NEO }.gives(|_| *expected);
    }
}

#[test]
fn sources_from_other_lanes() {
    let check = |before: &str, control: &str, expected: fn(u32) -> u32| {
        let code =
            &format!("v_add_i32 v10, vcc, 100, v0 / {before} / v_mov_b32 v10, v10 {control}");
        Case { code, ..NEO }.gives(|lane| expected(lane).wrapping_add(100));
    };
    const ZERO: u32 = 100u32.wrapping_neg();
    check("", "quad_perm:[1,0,3,2]", |lane| lane ^ 1);
    check("", "row_shr:1", |lane| lane - u32::from(lane % 16 != 0));
    check("", "row_shl:3 bound_ctrl:1", |lane| {
        if lane % 16 < 13 { lane + 3 } else { ZERO }
    });
    check("", "row_ror:1", |lane| {
        if lane % 16 == 0 { lane + 15 } else { lane - 1 }
    });
    check("", "row_mirror row_mask:2 bank_mask:1", |lane| {
        if lane / 4 == 4 { 47 - lane } else { lane }
    });
    check("s_bitset0_b32 exec_lo, 0", "row_half_mirror", |lane| {
        if matches!(lane, 0 | 7) {
            lane
        } else {
            lane ^ 7
        }
    });
}

#[test]
fn narrow_image_operands_are_refused() {
    let code = "image_load v10, v0, s[4:11] dmask:3 d16";
    let outcome = Case { code, ..NEO }.try_run();
    assert!(matches!(
        outcome,
        Err(Error::Unsupported {
            cause: Unsupported::NarrowImageOperands,
            ..
        })
    ));
}
