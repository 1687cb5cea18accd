//! Buffers, flat addresses and the data shares.

use mersey_gcn::{BufferDescriptor, DataFormat as D, NumberFormat as N, Select};

use crate::{Case, DATA, WAVE, first};

const WORDS: &[u32] = &[0x8765_4321, 11, 12, 13, 14, 15, 16, 17];

#[test]
fn buffer_addresses_and_ranges() {
    let raw = BufferDescriptor::raw(DATA, 12);
    let records = raw.with_stride(8).with_records(2);
    #[rustfmt::skip]
    let rows = [
        (raw, "buffer_load_dword v10, off, s[4:7], 0 offset:7", 11),
        (raw, "buffer_load_sshort v10, off, s[4:7], 0 offset:2", 0xffff_8765),
        (raw, "buffer_load_dwordx2 v[10:11], off, s[4:7], 8", 12),
        (raw, "buffer_load_dwordx2 v[9:10], off, s[4:7], 8", 0),
        (raw, "v_mov_b32 v2, 16 / buffer_load_dword v10, v[2:3], s[4:7], 4 addr64", 15),
        (raw, "s_buffer_load_dwordx2 s[20:21], s[4:7], 2 / v_add_i32 v10, vcc, s21, v0", 0),
        (records, "v_mov_b32 v2, 1 / buffer_load_dword v10, v2, s[4:7], 0 idxen offset:4", 13),
        (records, "v_mov_b32 v2, 2 / buffer_load_dword v10, v2, s[4:7], 0 idxen", 0),
        (records, "buffer_load_dword v10, v2, s[4:7], 0 idxen offset:8", 0),
        (raw, "buffer_load_dword off, s[4:7], 4 lds / s_mov_b32 m0, -1 / ds_read_b32 v10, v2", 11),
        (raw, "v_mov_b32 v2, s4 / flat_load_ubyte v10, v[2:3]", 0x21),
        (raw, "v_mov_b32 v10, 1 / flat_load_dword v10, v[2:3]", 0),
    ];
    for (buffer, code, expected) in rows {
        let code = format!("s_mov_b32 m0, 0 / {code}");
        assert_eq!(first(&code, &buffer.0, WORDS), expected, "{code}");
    }
}

#[test]
fn formats_convert_both_ways() {
    #[rustfmt::skip]
    let rows = [
        (D::F8_8_8_8, N::Snorm, 0x007f_8100, [0.0, -1.0, 1.0, 0.0]),
        (D::F2_10_10_10, N::Unorm, 0x4000_03ff, [1.0, 0.0, 0.0, 1.0 / 3.0]),
        (D::F10_11_11, N::Float, 0x7020_03c0, [1.0, 2.0, 0.5, 1.0]),
        (D::F16_16, N::Float, 0xc000_0001, [2f32.powi(-24), -2.0, 0.0, 1.0]),
        (D::F16_16, N::Sscaled, 0xffff_0005, [5.0, -1.0, 0.0, 1.0]),
    ];
    for (data, number, bits, values) in rows {
        let buffer = BufferDescriptor::typed(DATA, 0, 8, data, number).0;
        let load = "buffer_load_format_xyzw v[4:7], off, s[4:7], 0";
        for (register, value) in (4..).zip(values) {
            let code = format!("{load} / v_mov_b32 v10, v{register}");
            assert_eq!(
                f32::from_bits(first(&code, &buffer, &[bits])),
                value,
                "{data:?}"
            );
        }
        let code = format!(
            "{load} / buffer_store_format_xyzw v[4:7], off, s[4:7], 4
             buffer_load_dword v10, off, s[4:7], 4"
        );
        assert_eq!(first(&code, &buffer, &[bits, 0]), bits, "{data:?}");
    }
}

#[test]
fn a_store_inverts_the_swizzle() {
    use Select::*;
    let buffer = BufferDescriptor::typed(DATA, 0, 4, D::F8_8_8_8, N::Uint);
    let code = "v_mov_b32 v4, 1 / v_mov_b32 v5, 2 / v_mov_b32 v6, 3 / v_mov_b32 v7, 4
        buffer_store_format_xyzw v[4:7], off, s[4:7], 0 / buffer_load_dword v10, off, s[4:7], 0";
    assert_eq!(
        first(code, &buffer.with_dst_sel([Y, Z, W, X]).0, &[0]),
        0x0302_0104
    );
}

#[test]
fn atomics_serve_lanes_in_order() {
    let user = &BufferDescriptor::raw(DATA, 4).0;
    let case = |code| Case { code, user, ..WAVE };
    case("v_mov_b32 v10, 4 / buffer_atomic_inc v10, off, s[4:7], 0 glc").gives(|lane| lane % 5);
    case("v_mov_b32 v2, 2 / ds_dec_rtn_u32 v10, v1, v2").gives(|lane| (66 - lane) % 3);
    let next = "v_add_i32 v10, vcc, 1, v0 / v_mov_b32 v11, v0";
    for swap in [
        "buffer_atomic_cmpswap v[10:11], off, s[4:7], 0 glc",
        "ds_cmpst_rtn_b32 v10, v1, v11, v10",
    ] {
        Case {
            code: &format!("{next} / {swap}"),
            user,
            ..WAVE
        }
        .gives(|lane| lane);
    }
}

#[test]
fn m0_and_the_allocation_bound_the_data_shares() {
    let case = |code| Case { code, ..WAVE };
    case("v_lshlrev_b32 v1, 4, v0 / ds_write_b32 v1, v0 / ds_read_b32 v10, v1 offset:3")
        .gives(|lane| if lane < 32 { lane } else { 0 });
    case("v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, v0 / s_mov_b32 m0, 40 / ds_read_b32 v10, v1")
        .gives(|lane| if lane < 10 { lane } else { 0 });
    case(
        "s_mov_b32 m0, 0x100008 / ds_append v2 offset:4 gds
          s_mov_b32 m0, 0x100 / ds_read_b32 v10, v1 offset:20 gds",
    )
    .gives(|_| 64);
    case(
        "v_lshlrev_b32 v1, 2, v0 / ds_write2st64_b32 v1, v0, v1 offset1:1
          ds_add_src2_u32 v1 offset:64 / ds_read_b32 v10, v1",
    )
    .gives(|lane| 5 * lane);
    case(
        "v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, v0
          s_mov_b32 m0, 0x20014 / v_mov_b32 v10, lds_direct",
    )
    .gives(|_| 5);
}
