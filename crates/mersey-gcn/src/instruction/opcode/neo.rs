//! The opcodes that a PS4 Pro adds in Neo mode, in the gaps of GFX7's numbering. `docs/neo.md` says
//! where the numbers come from.
//!
//! The types of a packed opcode are those of one half.

/// Makes the table from GFX7's rows and these.
macro_rules! with_neo_opcodes {
    ($($base:tt)*) => {
        with_rdna_opcodes! { Base { $($base)* } Neo {
            Vop1 {
                80 VCvtF16U16 "v_cvt_f16_u16" op(F16, &[U16]);
                81 VCvtF16I16 "v_cvt_f16_i16" op(F16, &[I16]);
                82 VCvtU16F16 "v_cvt_u16_f16" op(U16, &[F16]);
                83 VCvtI16F16 "v_cvt_i16_f16" op(I16, &[F16]);
                84 VRcpF16 "v_rcp_f16" op(F16, &[F16]);
                85 VSqrtF16 "v_sqrt_f16" op(F16, &[F16]);
                86 VRsqF16 "v_rsq_f16" op(F16, &[F16]);
                87 VLogF16 "v_log_f16" op(F16, &[F16]);
                88 VExpF16 "v_exp_f16" op(F16, &[F16]);
                89 VFrexpMantF16 "v_frexp_mant_f16" op(F16, &[F16]);
                90 VFrexpExpI16F16 "v_frexp_exp_i16_f16" op(I16, &[F16]);
                91 VFloorF16 "v_floor_f16" op(F16, &[F16]);
                92 VCeilF16 "v_ceil_f16" op(F16, &[F16]);
                93 VTruncF16 "v_trunc_f16" op(F16, &[F16]);
                94 VRndneF16 "v_rndne_f16" op(F16, &[F16]);
                95 VFractF16 "v_fract_f16" op(F16, &[F16]);
                96 VSinF16 "v_sin_f16" op(F16, &[F16]);
                97 VCosF16 "v_cos_f16" op(F16, &[F16]);
            }
            Vop2 {
                50 VAddF16 "v_add_f16" op(F16, &[F16, F16]);
                51 VSubF16 "v_sub_f16" op(F16, &[F16, F16]);
                52 VSubrevF16 "v_subrev_f16" op(F16, &[F16, F16]);
                53 VMulF16 "v_mul_f16" op(F16, &[F16, F16]);
                57 VMaxF16 "v_max_f16" op(F16, &[F16, F16]);
                58 VMinF16 "v_min_f16" op(F16, &[F16, F16]);
                59 VLdexpF16 "v_ldexp_f16" op(F16, &[F16, I16]);
            }
            Vop3 {
                771 VAddU16 "v_add_u16" op(U16, &[U16, U16]);
                772 VSubU16 "v_sub_u16" op(U16, &[U16, U16]);
                773 VMulLoU16 "v_mul_lo_u16" op(U16, &[U16, U16]);
                775 VLshrrevB16 "v_lshrrev_b16" op(U16, &[U16, U16]);
                776 VAshrrevI16 "v_ashrrev_i16" op(I16, &[U16, I16]);
                777 VMaxU16 "v_max_u16" op(U16, &[U16, U16]);
                778 VMaxI16 "v_max_i16" op(I16, &[I16, I16]);
                779 VMinU16 "v_min_u16" op(U16, &[U16, U16]);
                780 VMinI16 "v_min_i16" op(I16, &[I16, I16]);
                781 VAddI16 "v_add_i16" op(I16, &[I16, I16]);
                782 VSubI16 "v_sub_i16" op(I16, &[I16, I16]);
                783 VAddCoU32 "v_add_co_u32" op(U32, &[U32, U32]).with(E::WRITES_MASK);
                784 VSubCoU32 "v_sub_co_u32" op(U32, &[U32, U32]).with(E::WRITES_MASK);
                785 VPackB32F16 "v_pack_b32_f16" op(B32, &[F16, F16]);
                788 VLshlrevB16 "v_lshlrev_b16" op(U16, &[U16, U16]);
                793 VSubrevCoU32 "v_subrev_co_u32" op(U32, &[U32, U32]).with(E::WRITES_MASK);
                832 VMadU16 "v_mad_u16" op(U16, &[U16, U16, U16]);
                833 VMadF16 "v_mad_f16" op(F16, &[F16, F16, F16]);
                838 VLshlAddU32 "v_lshl_add_u32" op(U32, &[U32, U32, U32]);
                839 VAddLshlU32 "v_add_lshl_u32" op(U32, &[U32, U32, U32]);
                843 VFmaF16 "v_fma_f16" op(F16, &[F16, F16, F16]);
                849 VMin3F16 "v_min3_f16" op(F16, &[F16, F16, F16]);
                850 VMin3I16 "v_min3_i16" op(I16, &[I16, I16, I16]);
                851 VMin3U16 "v_min3_u16" op(U16, &[U16, U16, U16]);
                852 VMax3F16 "v_max3_f16" op(F16, &[F16, F16, F16]);
                853 VMax3I16 "v_max3_i16" op(I16, &[I16, I16, I16]);
                854 VMax3U16 "v_max3_u16" op(U16, &[U16, U16, U16]);
                855 VMed3F16 "v_med3_f16" op(F16, &[F16, F16, F16]);
                856 VMed3I16 "v_med3_i16" op(I16, &[I16, I16, I16]);
                857 VMed3U16 "v_med3_u16" op(U16, &[U16, U16, U16]);
                862 VMadI16 "v_mad_i16" op(I16, &[I16, I16, I16]);
                877 VAdd3U32 "v_add3_u32" op(U32, &[U32, U32, U32]);
                879 VLshlOrB32 "v_lshl_or_b32" op(B32, &[B32, B32, B32]);
                881 VAndOrB32 "v_and_or_b32" op(B32, &[B32, B32, B32]);
                882 VOr3B32 "v_or3_b32" op(B32, &[B32, B32, B32]);
            }
            Vop3p {
                0 VPkMadI16 "v_pk_mad_i16" op(I16, &[I16, I16, I16]);
                1 VPkMulLoU16 "v_pk_mul_lo_u16" op(U16, &[U16, U16]);
                2 VPkAddI16 "v_pk_add_i16" op(I16, &[I16, I16]);
                3 VPkSubI16 "v_pk_sub_i16" op(I16, &[I16, I16]);
                4 VPkLshlrevB16 "v_pk_lshlrev_b16" op(U16, &[U16, U16]);
                5 VPkLshrrevB16 "v_pk_lshrrev_b16" op(U16, &[U16, U16]);
                6 VPkAshrrevI16 "v_pk_ashrrev_i16" op(I16, &[U16, I16]);
                7 VPkMaxI16 "v_pk_max_i16" op(I16, &[I16, I16]);
                8 VPkMinI16 "v_pk_min_i16" op(I16, &[I16, I16]);
                9 VPkMadU16 "v_pk_mad_u16" op(U16, &[U16, U16, U16]);
                10 VPkAddU16 "v_pk_add_u16" op(U16, &[U16, U16]);
                11 VPkSubU16 "v_pk_sub_u16" op(U16, &[U16, U16]);
                12 VPkMaxU16 "v_pk_max_u16" op(U16, &[U16, U16]);
                13 VPkMinU16 "v_pk_min_u16" op(U16, &[U16, U16]);
                14 VPkFmaF16 "v_pk_fma_f16" op(F16, &[F16, F16, F16]);
                15 VPkAddF16 "v_pk_add_f16" op(F16, &[F16, F16]);
                16 VPkMulF16 "v_pk_mul_f16" op(F16, &[F16, F16]);
                17 VPkMinF16 "v_pk_min_f16" op(F16, &[F16, F16]);
                18 VPkMaxF16 "v_pk_max_f16" op(F16, &[F16, F16]);
                32 VMadMixF32 "v_mad_mix_f32" op(F32, &[F32, F32, F32]).laid(L::Mixed);
                33 VMadMixloF16 "v_mad_mixlo_f16" op(F16, &[F32, F32, F32]).laid(L::Mixed);
                34 VMadMixhiF16 "v_mad_mixhi_f16" op(F16, &[F32, F32, F32]).laid(L::Mixed);
            }
            Vopc {
                137 VCmpLtI16 "v_cmp_lt_i16" cmp(C::Lt, I16);
                138 VCmpEqI16 "v_cmp_eq_i16" cmp(C::Eq, I16);
                139 VCmpLeI16 "v_cmp_le_i16" cmp(C::Le, I16);
                140 VCmpGtI16 "v_cmp_gt_i16" cmp(C::Gt, I16);
                141 VCmpNeI16 "v_cmp_ne_i16" cmp(C::Lg, I16);
                142 VCmpGeI16 "v_cmp_ge_i16" cmp(C::Ge, I16);
                143 VCmpClassF16 "v_cmp_class_f16" cmp(C::Class, F16);
                153 VCmpxLtI16 "v_cmpx_lt_i16" cmpx(C::Lt, I16);
                154 VCmpxEqI16 "v_cmpx_eq_i16" cmpx(C::Eq, I16);
                155 VCmpxLeI16 "v_cmpx_le_i16" cmpx(C::Le, I16);
                156 VCmpxGtI16 "v_cmpx_gt_i16" cmpx(C::Gt, I16);
                157 VCmpxNeI16 "v_cmpx_ne_i16" cmpx(C::Lg, I16);
                158 VCmpxGeI16 "v_cmpx_ge_i16" cmpx(C::Ge, I16);
                159 VCmpxClassF16 "v_cmpx_class_f16" cmpx(C::Class, F16);
                169 VCmpLtU16 "v_cmp_lt_u16" cmp(C::Lt, U16);
                170 VCmpEqU16 "v_cmp_eq_u16" cmp(C::Eq, U16);
                171 VCmpLeU16 "v_cmp_le_u16" cmp(C::Le, U16);
                172 VCmpGtU16 "v_cmp_gt_u16" cmp(C::Gt, U16);
                173 VCmpNeU16 "v_cmp_ne_u16" cmp(C::Lg, U16);
                174 VCmpGeU16 "v_cmp_ge_u16" cmp(C::Ge, U16);
                185 VCmpxLtU16 "v_cmpx_lt_u16" cmpx(C::Lt, U16);
                186 VCmpxEqU16 "v_cmpx_eq_u16" cmpx(C::Eq, U16);
                187 VCmpxLeU16 "v_cmpx_le_u16" cmpx(C::Le, U16);
                188 VCmpxGtU16 "v_cmpx_gt_u16" cmpx(C::Gt, U16);
                189 VCmpxNeU16 "v_cmpx_ne_u16" cmpx(C::Lg, U16);
                190 VCmpxGeU16 "v_cmpx_ge_u16" cmpx(C::Ge, U16);
                200 VCmpFF16 "v_cmp_f_f16" cmp(C::Never, F16);
                201 VCmpLtF16 "v_cmp_lt_f16" cmp(C::Lt, F16);
                202 VCmpEqF16 "v_cmp_eq_f16" cmp(C::Eq, F16);
                203 VCmpLeF16 "v_cmp_le_f16" cmp(C::Le, F16);
                204 VCmpGtF16 "v_cmp_gt_f16" cmp(C::Gt, F16);
                205 VCmpLgF16 "v_cmp_lg_f16" cmp(C::Lg, F16);
                206 VCmpGeF16 "v_cmp_ge_f16" cmp(C::Ge, F16);
                207 VCmpOF16 "v_cmp_o_f16" cmp(C::Ordered, F16);
                216 VCmpxFF16 "v_cmpx_f_f16" cmpx(C::Never, F16);
                217 VCmpxLtF16 "v_cmpx_lt_f16" cmpx(C::Lt, F16);
                218 VCmpxEqF16 "v_cmpx_eq_f16" cmpx(C::Eq, F16);
                219 VCmpxLeF16 "v_cmpx_le_f16" cmpx(C::Le, F16);
                220 VCmpxGtF16 "v_cmpx_gt_f16" cmpx(C::Gt, F16);
                221 VCmpxLgF16 "v_cmpx_lg_f16" cmpx(C::Lg, F16);
                222 VCmpxGeF16 "v_cmpx_ge_f16" cmpx(C::Ge, F16);
                223 VCmpxOF16 "v_cmpx_o_f16" cmpx(C::Ordered, F16);
                232 VCmpUF16 "v_cmp_u_f16" cmp(C::Unordered, F16);
                233 VCmpNgeF16 "v_cmp_nge_f16" cmp(C::Nge, F16);
                234 VCmpNlgF16 "v_cmp_nlg_f16" cmp(C::Nlg, F16);
                235 VCmpNgtF16 "v_cmp_ngt_f16" cmp(C::Ngt, F16);
                236 VCmpNleF16 "v_cmp_nle_f16" cmp(C::Nle, F16);
                237 VCmpNeqF16 "v_cmp_neq_f16" cmp(C::Neq, F16);
                238 VCmpNltF16 "v_cmp_nlt_f16" cmp(C::Nlt, F16);
                239 VCmpTruF16 "v_cmp_tru_f16" cmp(C::Always, F16);
                248 VCmpxUF16 "v_cmpx_u_f16" cmpx(C::Unordered, F16);
                249 VCmpxNgeF16 "v_cmpx_nge_f16" cmpx(C::Nge, F16);
                250 VCmpxNlgF16 "v_cmpx_nlg_f16" cmpx(C::Nlg, F16);
                251 VCmpxNgtF16 "v_cmpx_ngt_f16" cmpx(C::Ngt, F16);
                252 VCmpxNleF16 "v_cmpx_nle_f16" cmpx(C::Nle, F16);
                253 VCmpxNeqF16 "v_cmpx_neq_f16" cmpx(C::Neq, F16);
                254 VCmpxNltF16 "v_cmpx_nlt_f16" cmpx(C::Nlt, F16);
                255 VCmpxTruF16 "v_cmpx_tru_f16" cmpx(C::Always, F16);
            }
        } }
    };
}
pub(super) use with_neo_opcodes;
