; Neo's modifiers, on opcodes that have the same number and name on GFX10.
v_mov_b32_sdwa v1, v2
v_mov_b32_sdwa v1, sext(s3) dst_sel:BYTE_2 dst_unused:UNUSED_SEXT src0_sel:BYTE_3
v_and_b32 v1, v2, sext(v3) dst_sel:WORD_0 dst_unused:UNUSED_PAD src0_sel:BYTE_0 src1_sel:WORD_1
v_add_f16_sdwa v1, -v2, |s3| clamp mul:2 dst_sel:WORD_1 src0_sel:BYTE_1 src1_sel:WORD_0
v_mul_f32_sdwa v1, |1.0|, -v3 div:2
v_cmp_lt_f16_sdwa vcc, v1, v2 src0_sel:WORD_1
v_cmp_eq_u32_sdwa s[6:7], v1, 5 src0_sel:BYTE_2
v_mov_b32_dpp v1, v2 quad_perm:[3,0,2,1]
v_mov_b32 v1, v2 row_shl:1 row_mask:0x3 bank_mask:0xe
v_add_f32_dpp v1, -v2, |v3| row_shr:15 bound_ctrl:0
v_max_f16_dpp v1, |v2|, -v3 row_ror:8 bound_ctrl:1
v_or_b32_dpp v1, v2, v3 row_mirror
v_not_b32_dpp v1, v2 row_half_mirror bank_mask:0x5
v_pk_add_f16 v1, v2, 1.0 op_sel:[1,0] op_sel_hi:[0,1] neg_lo:[1,0] neg_hi:[0,1] clamp
v_pk_fma_f16 v1, s2, v3, v4 op_sel:[0,1,1] op_sel_hi:[1,0,0] neg_lo:[0,0,1] neg_hi:[1,1,0]
v_mad_mix_f32 v1, -v2, |v3|, v4 op_sel:[1,0,0] op_sel_hi:[1,0,1] clamp
v_max3_f16 v1, v2, -v3, |v4| op_sel:[1,0,0,1] clamp
v_med3_i16 v1, v2, v3, v4 op_sel:[0,1,1,0]
v_add_i16 v1, v2, v3 op_sel:[0,1,1]
v_mul_f32 v1, 0.15915494, v2
v_mul_f32 v1, 0x3e22f983, v2
v_mul_f16 v1, 0.15915494, v2
v_mul_f16 v1, 0x3118, v2
v_mul_f16 v1, 0xc400, v2
v_rcp_f64 v[1:2], 0.15915494309189532
v_rcp_f64 v[1:2], 0x3fc45f30
