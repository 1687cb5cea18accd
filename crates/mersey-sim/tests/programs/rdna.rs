//! The PS5's additions, and what it does otherwise than the PS4.

use mersey_gcn::{
    BufferDescriptor, DataFormat, Generation::Gfx10, ImageDescriptor, ImageType, Isa, NumberFormat,
    RangeCheck, Register,
};
use mersey_sim::Settings;

use crate::{Case, DATA, WAVE};

const WAVE64: Case = Case {
    isa: Isa::Rdna64,
    ..WAVE
};
/// Two waves.
const WAVE32: Case = Case {
    isa: Isa::Rdna32,
    ..WAVE
};

/// Runs each instruction with its three words in `s4`-`s6` and `v1`-`v3`, in both sizes of wave.
fn check(cases: &[(&str, [u32; 3], u32)]) {
    for (instructions, user, expected) in cases {
        let code = &format!(
            "v_mov_b32 v1, s4 / v_mov_b32 v2, s5 / v_mov_b32 v3, s6 / v_mov_b32 v10, 0xaaaabbbb / {instructions}"
        );
        for wave in [WAVE32, WAVE64] {
            Case { code, user, ..wave }.gives(|_| *expected);
        }
    }
}

#[test]
fn scalar_arithmetic() {
    #[rustfmt::skip]
    check(&[
        ("s_lshl4_add_u32 s7, s4, s5 / s_addc_u32 s7, s7, 0 / v_mov_b32 v10, s7", [0x1000_0001, 2, 0], 19),
        ("s_pack_lh_b32_b16 s7, s4, s5 / v_mov_b32 v10, s7", [0x1111_2222, 0x3333_4444, 0], 0x3333_2222),
        ("s_mul_hi_i32 s7, s4, s5 / v_mov_b32 v10, s7", [0x8000_0000, 4, 0], 0xffff_fffe),
        ("s_bitreplicate_b64_b32 s[8:9], s4 / v_mov_b32 v10, s9", [0x8005_0000, 0, 0], 0xc000_0033),
        ("s_add_u32 null, s4, s4 / s_addc_u32 s7, null, 0 / v_mov_b32 v10, s7", [1 << 31, 0, 0], 1),
        ("s_mov_b64 null, 0", [0; 3], 0xaaaa_bbbb),
        ("s_mov_b32 m0, 0x20001 / s_movrelsd_2_b32 s7, s4 / v_mov_b32 v10, s9", [1, 2, 3], 2),
        ("s_andn1_wrexec_b32 s7, s4 / s_mov_b32 exec_lo, -1 / v_mov_b32 v10, s7", [0xff, 0, 0], !0xff),
        ("s_call_b64 s[8:9], f / s_branch end / f: / v_mov_b32 v10, 1 / s_setpc_b64 s[8:9] / end:", [0; 3], 1),
        ("s_round_mode 1 / v_add_f32 v10, v1, v2", [0x3f80_0000, 0x0080_0000, 0], 0x3f80_0001),
        ("s_denorm_mode 3 / v_add_f32 v10, v1, v1", [1, 0, 0], 2),
    ]);
}

#[test]
fn vector_arithmetic() {
    #[rustfmt::skip]
    check(&[
        ("v_add_nc_u32 v10, v1, v2 clamp", [0xffff_fffe, 5, 0], u32::MAX),
        ("v_sub_nc_i32 v10, v1, v2 clamp", [0x8000_0000, 1, 0], 0x8000_0000),
        ("v_mad_i32_i16 v10, v1, v2, v3 op_sel:[1,0,0,0]", [0xfffe_0000, 3, 1], -5i32 as u32),
        ("v_perm_b32 v10, v1, v2, v3", [0x8011_2233, 0x4455_6677, 0x0c0b_0401], 0x00ff_3366),
        ("v_sat_pk_u8_i16 v10, v1", [0x0100_ffff, 0, 0], 0xaaaa_ff00),
        ("v_cvt_f16_f32 v10, v1", [0x3f80_0000, 0, 0], 0xaaaa_3c00),
        ("v_cvt_f32_f16 v10, 2.0", [0; 3], 0x4000_0000),
        ("v_cvt_norm_i16_f16 v10, v1", [0xc000, 0, 0], 0xaaaa_8001),
        // The square of 1 + 2⁻¹², less its rounded self.
        ("v_fmaak_f32 v10, v1, v1, 0xbf801000", [0x3f80_0800, 0, 0], 0x3380_0000),
        ("v_fma_mix_f32 v10, v1, v1, v2 op_sel_hi:[0,0,1]", [0x3f80_0800, 0xbc00, 0], 0x3a00_0400),
        ("v_mov_b32 v10, v3 / v_pk_fmac_f16 v10, v1, v2", [0x4000_4200, 0x4000_4000, 0x3c00_0000], 0x4500_4600),
        ("v_dot2_f32_f16 v10, v1, v2, 1.0 neg_hi:[1,0,0]", [0x4000_4200, 0x4000_4000, 0], 0x4040_0000),
        // A denormal source is kept, and tips the sum upward, although a result would be flushed.
        ("s_round_mode 1 / s_denorm_mode 1 / v_dot2_f32_f16 v10, v1, v1, v2", [0x3c00_0000, 1, 0], 0x3f80_0001),
        ("v_dot4_i32_i8 v10, v1, v2, v3", [0xff02_0380, 0x0101_0101, 200], 76),
        ("v_dot8_u32_u4 v10, v1, v1, v3 clamp", [0xf000_000f, 0, 0xffff_ff00], u32::MAX),
        ("v_sin_f32 v10, v1", [0x4480_0800, 0, 0], 0x3f80_0000),
        ("v_max_f32 v10, v1, v2", [1, 0, 0], 0),
        ("v_swap_b32 v1, v10", [7, 0, 0], 7),
        ("s_mov_b32 m0, 0x90001 / v_swaprel_b32 v1, v2", [1, 2, 3], 3),
    ]);
}

#[test]
fn a_wave_of_32_has_masks_of_one_register() {
    let code = "s_mov_b32 vcc_hi, 5 / s_mov_b32 exec_hi, 2 / v_cmp_gt_u32 vcc_lo, 0, v0 / s_cbranch_vccnz end
                v_cmpx_le_u32 0, v0 / s_add_u32 s4, vcc_lo, vcc_hi / s_add_u32 s4, s4, exec_hi
                s_get_waveid_in_workgroup s5 / v_lshl_add_u32 v10, s5, 8, s4 / end:";
    Case { code, ..WAVE32 }.gives(|thread| thread / 32 * 256 + 7);
}

#[test]
fn a_subvector_loop_runs_each_half_that_has_lanes() {
    let code = |start| {
        format!("s_mov_b32 exec_lo, {start} / s_subvector_loop_begin s8, end / top: / s_add_u32 s4, s4, 1
                 v_mov_b32 v10, s4 / s_subvector_loop_end s8, top / end: / v_add_nc_u32 v10, 10, v10")
    };
    Case {
        code: &code(-1),
        ..WAVE64
    }
    .gives(|lane| 11 + lane / 32);
    Case {
        code: &code(0),
        ..WAVE64
    }
    .gives(|lane| 11 * (lane / 32));
}

#[test]
fn sources_from_other_lanes() {
    type Expected = fn(u32) -> u32;
    #[rustfmt::skip]
    let cases: &[(&str, Expected)] = &[
        ("v_mov_b32 v10, v0 row_share:3", |lane| lane & !15 | 3),
        ("v_mov_b32 v10, v0 row_xmask:9", |lane| lane ^ 9),
        ("v_mov_b32 v10, v0 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7),
        ("v_cmpx_gt_u32 1, v0 / v_mov_b32 v10, v0 row_shl:2 fi:1", |lane| if lane == 0 { 2 } else { 0 }),
        ("v_permlanex16_b32 v10, v0, 0x22222222, -1", |lane| (lane & !15 ^ 16) + [2, 15][lane as usize / 8 % 2]),
        ("v_mov_b32 v10, 9 / v_cmpx_ne_u32 0, v0 / v_permlane16_b32 v10, v0, 0, 0", |lane| if lane < 16 { 9 } else { lane & !15 }),
        ("v_lshlrev_b32 v1, 2, v0 / ds_bpermute_b32 v10, v1, v0 offset:4", |lane| lane & 32 | ((lane + 1) % 32)),
        ("v_mov_b32 v1, 8 / ds_permute_b32 v10, v1, v0", |lane| if lane % 32 == 2 { lane | 31 } else { 0 }),
        ("ds_swizzle_b32 v10, v0 offset:0xc420", |lane| lane & 32 | ((lane + 31) % 32)),
    ];
    for (code, expected) in cases {
        for wave in [WAVE32, WAVE64] {
            Case { code, ..wave }.gives(expected);
        }
    }
}

#[test]
fn an_ordered_count_may_have_a_counter_for_each_of_its_first_lanes() {
    let code =
        "s_mov_b32 m0, 0 / v_add_nc_u32 v1, 5, v0 / ds_ordered_count v10, v1 offset:0x4000 gds
                ds_ordered_count v10, v1 offset:0x4000 gds";
    Case { code, ..WAVE64 }.gives(|lane| if lane < 2 { lane + 5 } else { 0 });
}

#[test]
fn the_four_range_checks() {
    let buffer = BufferDescriptor::raw(DATA, 12).with_stride(4).to(Gfx10);
    let data = &Vec::from_iter(1..=80);
    let code = "buffer_load_dword v10, v0, s[4:7], 4 idxen offset:4";
    for (check, records, lanes) in [
        (RangeCheck::Record, 12, 0),
        (RangeCheck::Index, 12, 12),
        (RangeCheck::Empty, 12, 64),
        (RangeCheck::Empty, 0, 0),
        (RangeCheck::Bytes, 12, 1),
    ] {
        let user = &buffer.with_range_check(check).with_records(records).0;
        Case {
            code,
            user,
            data,
            ..WAVE32
        }
        .gives(|lane| if lane < lanes { lane + 3 } else { 0 });
    }
}

#[test]
fn memory() {
    let buffer = BufferDescriptor::typed(DATA, 4, 1, DataFormat::F2_10_10_10, NumberFormat::Sint);
    let user = &[&buffer.to(Gfx10).0[..], &[DATA as u32, 0xffff_0000]].concat();
    let data = &[0xc000_0bff, 0x3f80_3fff, 7, 0];
    #[rustfmt::skip]
    let cases = [
        ("buffer_load_format_xyzw v[7:10], off, s[4:7], 0", u32::MAX),
        ("buffer_load_format_d16_xy v10, off, s[4:7], 0", 0x0002_ffff),
        ("v_mov_b32 v10, 5 / buffer_load_sbyte_d16_hi v10, off, s[4:7], 0", 0xffff_0005),
        ("s_add_u32 s4, s4, 4 / tbuffer_load_format_d16_x v10, off, s[4:7], 0 format:22", 0x3c01),
        ("v_mov_b32 v1, 12 / global_load_dword v10, v1, s[8:9] offset:-4", 7),
        ("s_mov_b32 s10, 13 / s_load_dword s10, s[8:9], s10 offset:-2 / v_mov_b32 v10, s10", 7),
        ("s_mov_b32 exec_lo, 0 / s_mov_b32 s10, 9 / s_atomic_umax s10, s[8:9], 8 / s_mov_b32 exec_lo, -1
          global_load_dword v10, v1, s[8:9] offset:8", 9),
        ("v_mov_b32 v2, 9 / global_atomic_csub v2, v1, v2, s[8:9] offset:8 glc
          global_load_dword v10, v1, s[8:9] offset:8", 0),
        ("s_mov_b32 m0, 8 / v_mov_b32 v2, 6 / ds_write_addtid_b32 v2 offset:4 / ds_read_b32 v10, v1 offset:12", 6),
    ];
    for (code, expected) in cases {
        Case {
            code,
            user,
            data,
            ..WAVE32
        }
        .gives(|_| expected);
    }
}

#[test]
fn scratch_memory_is_interleaved_by_lane() {
    let code = "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s4 / v_mov_b32 v2, 4 / scratch_store_dword v2, v0, off
                s_mov_b64 s[6:7], src_private_base / v_mov_b32 v3, s7 / flat_load_dword v10, v[2:3]";
    for (wave, lanes) in [(WAVE32, 32), (WAVE64, 64)] {
        let mut job = Case {
            code,
            user: &[DATA as u32],
            data: &[0; 128],
            threads: lanes,
            ..wave
        }
        .job();
        job.registers.set(Register::SH_MEM_BASES.0, 0x1000_2000);
        let mut settings = Settings::default();
        settings.isa = wave.isa;
        let (results, numbers) = (
            mersey_sim::run(&job, &settings).unwrap(),
            Vec::from_iter(0..lanes),
        );
        assert_eq!(
            results.words("data").unwrap()[lanes as usize..][..lanes as usize],
            numbers
        );
        assert_eq!(results.words("out").unwrap(), numbers);
    }
}

#[test]
fn images() {
    use ImageType::*;
    // Each texel is its own index in memory.
    let data = &Vec::from_iter((0..64u8).map(|index| f32::from(index).to_bits()));
    #[rustfmt::skip]
    let cases = [
        (D2, "image_load v10, [v2, v1], s[4:11] dmask:1 dim:SQ_RSRC_IMG_2D", [1, 2], 6f32.to_bits()),
        (D2, "image_load v10, v1, s[4:11] dmask:1 dim:SQ_RSRC_IMG_1D", [1, 2], 1f32.to_bits()),
        (D1Array, "image_load v10, v[1:2], s[4:11] dmask:1 dim:SQ_RSRC_IMG_2D", [1, 2], 1f32.to_bits()),
        (D2, "image_load v10, v1, s[4:11] dmask:9 dim:SQ_RSRC_IMG_2D a16 d16", [0x2_0001, 0], 0x3c00_4880),
        (D2, "image_sample_lz v10, v1, s[4:11], s[12:15] dmask:1 dim:SQ_RSRC_IMG_2D a16", [0x3a00_3800, 0], 14f32.to_bits()),
        (D2, "image_gather4h v[7:10], v1, s[4:11], s[12:15] dmask:1 dim:SQ_RSRC_IMG_2D a16", [0x3600_3800, 0], 7f32.to_bits()),
        (D2Msaa, "image_msaa_load v[8:11], v[1:3], s[4:11] dmask:1 dim:SQ_RSRC_IMG_2D_MSAA", [1, 0], 33f32.to_bits()),
    ];
    for (ty, instruction, [first, second], expected) in cases {
        let image = ImageDescriptor::new(ty, DataFormat::F32, NumberFormat::Float)
            .with_base(DATA)
            .with_width(4)
            .with_height(4)
            .with_last_level(if ty == D2Msaa { 2 } else { 0 })
            .with_tiling_index(ImageDescriptor::LINEAR_TILING);
        let code = &format!("v_mov_b32 v1, {first} / v_mov_b32 v2, {second} / {instruction}");
        Case {
            code,
            user: &image.to(Gfx10).0,
            data,
            ..WAVE32
        }
        .gives(|_| expected);
    }
}
