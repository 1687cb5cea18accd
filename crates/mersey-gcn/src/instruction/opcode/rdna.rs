//! The opcodes that GFX10 adds, under its numbers. `gfx10/numbering.rs` has those that it drops, moves
//! or renames.
//!
//! A `flat_*` row also stands for its `global_*` and `scratch_*` forms. The samples that end in `_a` are
//! Sony's, and LLVM lacks them.

/// Makes the table from the PS4's rows and these.
macro_rules! with_rdna_opcodes {
    ($($earlier:tt)*) => {
        opcodes! { $($earlier)* Rdna {
            Sop2 {
                46 SLshl1AddU32 "s_lshl1_add_u32" op(U32, &[U32, U32]).with(E::WRITES_SCC);
                47 SLshl2AddU32 "s_lshl2_add_u32" op(U32, &[U32, U32]).with(E::WRITES_SCC);
                48 SLshl3AddU32 "s_lshl3_add_u32" op(U32, &[U32, U32]).with(E::WRITES_SCC);
                49 SLshl4AddU32 "s_lshl4_add_u32" op(U32, &[U32, U32]).with(E::WRITES_SCC);
                50 SPackLlB32B16 "s_pack_ll_b32_b16" op(B32, &[B32, B32]);
                51 SPackLhB32B16 "s_pack_lh_b32_b16" op(B32, &[B32, B32]);
                52 SPackHhB32B16 "s_pack_hh_b32_b16" op(B32, &[B32, B32]);
                53 SMulHiU32 "s_mul_hi_u32" op(U32, &[U32, U32]);
                54 SMulHiI32 "s_mul_hi_i32" op(I32, &[I32, I32]);
            }
            Sopk {
                1 SVersion "s_version" reads(&[]).laid(L::Number);
                22 SCallB64 "s_call_b64" op(B64, &[]).laid(L::Branch);
                23 SWaitcntVscnt "s_waitcnt_vscnt" reads(&[B32]).laid(L::Number);
                24 SWaitcntVmcnt "s_waitcnt_vmcnt" reads(&[B32]).laid(L::Number);
                25 SWaitcntExpcnt "s_waitcnt_expcnt" reads(&[B32]).laid(L::Number);
                26 SWaitcntLgkmcnt "s_waitcnt_lgkmcnt" reads(&[B32]).laid(L::Number);
                27 SSubvectorLoopBegin "s_subvector_loop_begin"
                    op(B32, &[]).laid(L::Branch).with(E::WRITES_EXEC);
                28 SSubvectorLoopEnd "s_subvector_loop_end"
                    op(B32, &[]).laid(L::Branch).with(E::WRITES_EXEC).with(E::READS_DST);
            }
            Sop1 {
                55 SAndn1SaveexecB64 "s_andn1_saveexec_b64" save_exec(Logic::NotAnd, B64);
                56 SOrn1SaveexecB64 "s_orn1_saveexec_b64" save_exec(Logic::NotOr, B64);
                57 SAndn1WrexecB64 "s_andn1_wrexec_b64" write_exec(Logic::NotAnd, B64);
                58 SAndn2WrexecB64 "s_andn2_wrexec_b64" write_exec(Logic::AndNot, B64);
                59 SBitreplicateB64B32 "s_bitreplicate_b64_b32" op(B64, &[B32]);
                60 SAndSaveexecB32 "s_and_saveexec_b32" save_exec(Logic::And, B32);
                61 SOrSaveexecB32 "s_or_saveexec_b32" save_exec(Logic::Or, B32);
                62 SXorSaveexecB32 "s_xor_saveexec_b32" save_exec(Logic::Xor, B32);
                63 SAndn2SaveexecB32 "s_andn2_saveexec_b32" save_exec(Logic::AndNot, B32);
                64 SOrn2SaveexecB32 "s_orn2_saveexec_b32" save_exec(Logic::OrNot, B32);
                65 SNandSaveexecB32 "s_nand_saveexec_b32" save_exec(Logic::Nand, B32);
                66 SNorSaveexecB32 "s_nor_saveexec_b32" save_exec(Logic::Nor, B32);
                67 SXnorSaveexecB32 "s_xnor_saveexec_b32" save_exec(Logic::Xnor, B32);
                68 SAndn1SaveexecB32 "s_andn1_saveexec_b32" save_exec(Logic::NotAnd, B32);
                69 SOrn1SaveexecB32 "s_orn1_saveexec_b32" save_exec(Logic::NotOr, B32);
                70 SAndn1WrexecB32 "s_andn1_wrexec_b32" write_exec(Logic::NotAnd, B32);
                71 SAndn2WrexecB32 "s_andn2_wrexec_b32" write_exec(Logic::AndNot, B32);
                73 SMovrelsd2B32 "s_movrelsd_2_b32" op(B32, &[B32]).with(E::READS_M0);
            }
            Sopc {
                18 SCmpEqU64 "s_cmp_eq_u64" scalar_cmp(C::Eq, U64);
                19 SCmpLgU64 "s_cmp_lg_u64" scalar_cmp(C::Lg, U64);
            }
            Sopp {
                3 SWakeup "s_wakeup" reads(&[]);
                27 SEndpgmSaved "s_endpgm_saved" reads(&[]);
                30 SEndpgmOrderedPsDone "s_endpgm_ordered_ps_done" reads(&[]);
                31 SCodeEnd "s_code_end" reads(&[]);
                32 SInstPrefetch "s_inst_prefetch" reads(&[]).laid(L::Number);
                33 SClause "s_clause" reads(&[]).laid(L::Number);
                34 SWaitIdle "s_wait_idle" reads(&[]);
                35 SWaitcntDepctr "s_waitcnt_depctr" reads(&[]).laid(L::Number);
                36 SRoundMode "s_round_mode" reads(&[]).laid(L::Number);
                37 SDenormMode "s_denorm_mode" reads(&[]).laid(L::Number);
                40 STtracedataImm "s_ttracedata_imm" reads(&[]).laid(L::Number);
            }
            Smrd {
                5 SScratchLoadDword "s_scratch_load_dword"
                    scalar_access(Base::Scratch, Access::Load(S::B32));
                6 SScratchLoadDwordx2 "s_scratch_load_dwordx2"
                    scalar_access(Base::Scratch, Access::Load(S::B64));
                7 SScratchLoadDwordx4 "s_scratch_load_dwordx4"
                    scalar_access(Base::Scratch, Access::Load(S::B128));
                16 SStoreDword "s_store_dword" scalar_access(Base::Pointer, Access::Store(S::B32));
                17 SStoreDwordx2 "s_store_dwordx2"
                    scalar_access(Base::Pointer, Access::Store(S::B64));
                18 SStoreDwordx4 "s_store_dwordx4"
                    scalar_access(Base::Pointer, Access::Store(S::B128));
                21 SScratchStoreDword "s_scratch_store_dword"
                    scalar_access(Base::Scratch, Access::Store(S::B32));
                22 SScratchStoreDwordx2 "s_scratch_store_dwordx2"
                    scalar_access(Base::Scratch, Access::Store(S::B64));
                23 SScratchStoreDwordx4 "s_scratch_store_dwordx4"
                    scalar_access(Base::Scratch, Access::Store(S::B128));
                24 SBufferStoreDword "s_buffer_store_dword"
                    scalar_access(Base::Buffer, Access::Store(S::B32));
                25 SBufferStoreDwordx2 "s_buffer_store_dwordx2"
                    scalar_access(Base::Buffer, Access::Store(S::B64));
                26 SBufferStoreDwordx4 "s_buffer_store_dwordx4"
                    scalar_access(Base::Buffer, Access::Store(S::B128));
                31 SGl1Inv "s_gl1_inv" reads(&[]);
                33 SDcacheWb "s_dcache_wb" reads(&[]);
                37 SMemrealtime "s_memrealtime" op(U64, &[]);
                38 SAtcProbe "s_atc_probe" reads(&[U64]).laid(L::Number);
                39 SAtcProbeBuffer "s_atc_probe_buffer" reads(&[B128]).laid(L::Number);
                40 SDcacheDiscard "s_dcache_discard" reads(&[U64]);
                41 SDcacheDiscardX2 "s_dcache_discard_x2" reads(&[U64]);
                42 SGetWaveidInWorkgroup "s_get_waveid_in_workgroup" op(U32, &[]);
                64 SBufferAtomicSwap "s_buffer_atomic_swap"
                    scalar_access(Base::Buffer, Access::Atomic(A::Swap, S::B32));
                65 SBufferAtomicCmpswap "s_buffer_atomic_cmpswap"
                    scalar_access(Base::Buffer, Access::Atomic(A::CmpSwap, S::B32));
                66 SBufferAtomicAdd "s_buffer_atomic_add"
                    scalar_access(Base::Buffer, Access::Atomic(A::Add, S::B32));
                67 SBufferAtomicSub "s_buffer_atomic_sub"
                    scalar_access(Base::Buffer, Access::Atomic(A::Sub, S::B32));
                68 SBufferAtomicSmin "s_buffer_atomic_smin"
                    scalar_access(Base::Buffer, Access::Atomic(A::SMin, S::B32));
                69 SBufferAtomicUmin "s_buffer_atomic_umin"
                    scalar_access(Base::Buffer, Access::Atomic(A::UMin, S::B32));
                70 SBufferAtomicSmax "s_buffer_atomic_smax"
                    scalar_access(Base::Buffer, Access::Atomic(A::SMax, S::B32));
                71 SBufferAtomicUmax "s_buffer_atomic_umax"
                    scalar_access(Base::Buffer, Access::Atomic(A::UMax, S::B32));
                72 SBufferAtomicAnd "s_buffer_atomic_and"
                    scalar_access(Base::Buffer, Access::Atomic(A::And, S::B32));
                73 SBufferAtomicOr "s_buffer_atomic_or"
                    scalar_access(Base::Buffer, Access::Atomic(A::Or, S::B32));
                74 SBufferAtomicXor "s_buffer_atomic_xor"
                    scalar_access(Base::Buffer, Access::Atomic(A::Xor, S::B32));
                75 SBufferAtomicInc "s_buffer_atomic_inc"
                    scalar_access(Base::Buffer, Access::Atomic(A::Inc, S::B32));
                76 SBufferAtomicDec "s_buffer_atomic_dec"
                    scalar_access(Base::Buffer, Access::Atomic(A::Dec, S::B32));
                96 SBufferAtomicSwapX2 "s_buffer_atomic_swap_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::Swap, S::B64));
                97 SBufferAtomicCmpswapX2 "s_buffer_atomic_cmpswap_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::CmpSwap, S::B64));
                98 SBufferAtomicAddX2 "s_buffer_atomic_add_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::Add, S::B64));
                99 SBufferAtomicSubX2 "s_buffer_atomic_sub_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::Sub, S::B64));
                100 SBufferAtomicSminX2 "s_buffer_atomic_smin_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::SMin, S::B64));
                101 SBufferAtomicUminX2 "s_buffer_atomic_umin_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::UMin, S::B64));
                102 SBufferAtomicSmaxX2 "s_buffer_atomic_smax_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::SMax, S::B64));
                103 SBufferAtomicUmaxX2 "s_buffer_atomic_umax_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::UMax, S::B64));
                104 SBufferAtomicAndX2 "s_buffer_atomic_and_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::And, S::B64));
                105 SBufferAtomicOrX2 "s_buffer_atomic_or_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::Or, S::B64));
                106 SBufferAtomicXorX2 "s_buffer_atomic_xor_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::Xor, S::B64));
                107 SBufferAtomicIncX2 "s_buffer_atomic_inc_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::Inc, S::B64));
                108 SBufferAtomicDecX2 "s_buffer_atomic_dec_x2"
                    scalar_access(Base::Buffer, Access::Atomic(A::Dec, S::B64));
                128 SAtomicSwap "s_atomic_swap"
                    scalar_access(Base::Pointer, Access::Atomic(A::Swap, S::B32));
                129 SAtomicCmpswap "s_atomic_cmpswap"
                    scalar_access(Base::Pointer, Access::Atomic(A::CmpSwap, S::B32));
                130 SAtomicAdd "s_atomic_add"
                    scalar_access(Base::Pointer, Access::Atomic(A::Add, S::B32));
                131 SAtomicSub "s_atomic_sub"
                    scalar_access(Base::Pointer, Access::Atomic(A::Sub, S::B32));
                132 SAtomicSmin "s_atomic_smin"
                    scalar_access(Base::Pointer, Access::Atomic(A::SMin, S::B32));
                133 SAtomicUmin "s_atomic_umin"
                    scalar_access(Base::Pointer, Access::Atomic(A::UMin, S::B32));
                134 SAtomicSmax "s_atomic_smax"
                    scalar_access(Base::Pointer, Access::Atomic(A::SMax, S::B32));
                135 SAtomicUmax "s_atomic_umax"
                    scalar_access(Base::Pointer, Access::Atomic(A::UMax, S::B32));
                136 SAtomicAnd "s_atomic_and"
                    scalar_access(Base::Pointer, Access::Atomic(A::And, S::B32));
                137 SAtomicOr "s_atomic_or"
                    scalar_access(Base::Pointer, Access::Atomic(A::Or, S::B32));
                138 SAtomicXor "s_atomic_xor"
                    scalar_access(Base::Pointer, Access::Atomic(A::Xor, S::B32));
                139 SAtomicInc "s_atomic_inc"
                    scalar_access(Base::Pointer, Access::Atomic(A::Inc, S::B32));
                140 SAtomicDec "s_atomic_dec"
                    scalar_access(Base::Pointer, Access::Atomic(A::Dec, S::B32));
                160 SAtomicSwapX2 "s_atomic_swap_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::Swap, S::B64));
                161 SAtomicCmpswapX2 "s_atomic_cmpswap_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::CmpSwap, S::B64));
                162 SAtomicAddX2 "s_atomic_add_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::Add, S::B64));
                163 SAtomicSubX2 "s_atomic_sub_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::Sub, S::B64));
                164 SAtomicSminX2 "s_atomic_smin_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::SMin, S::B64));
                165 SAtomicUminX2 "s_atomic_umin_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::UMin, S::B64));
                166 SAtomicSmaxX2 "s_atomic_smax_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::SMax, S::B64));
                167 SAtomicUmaxX2 "s_atomic_umax_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::UMax, S::B64));
                168 SAtomicAndX2 "s_atomic_and_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::And, S::B64));
                169 SAtomicOrX2 "s_atomic_or_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::Or, S::B64));
                170 SAtomicXorX2 "s_atomic_xor_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::Xor, S::B64));
                171 SAtomicIncX2 "s_atomic_inc_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::Inc, S::B64));
                172 SAtomicDecX2 "s_atomic_dec_x2"
                    scalar_access(Base::Pointer, Access::Atomic(A::Dec, S::B64));
            }
            Vop2 {
                2 VDot2cF32F16 "v_dot2c_f32_f16" op(F32, &[F16x2, F16x2, F32]).laid(L::Accumulate);
                13 VDot4cI32I8 "v_dot4c_i32_i8" op(I32, &[B32, B32, I32]).laid(L::Accumulate);
                30 VXnorB32 "v_xnor_b32" op(B32, &[B32, B32]);
                37 VAddNcU32 "v_add_nc_u32" op(U32, &[U32, U32]);
                38 VSubNcU32 "v_sub_nc_u32" op(U32, &[U32, U32]);
                39 VSubrevNcU32 "v_subrev_nc_u32" op(U32, &[U32, U32]);
                43 VFmacF32 "v_fmac_f32" op(F32, &[F32, F32, F32]).laid(L::Accumulate);
                44 VFmamkF32 "v_fmamk_f32" op(F32, &[F32, F32, F32]).laid(L::ConstantFactor);
                45 VFmaakF32 "v_fmaak_f32" op(F32, &[F32, F32, F32]).laid(L::ConstantAddend);
                54 VFmacF16 "v_fmac_f16" op(F16, &[F16, F16, F16]).laid(L::Accumulate);
                55 VFmamkF16 "v_fmamk_f16" op(F16, &[F16, F16, F16]).laid(L::ConstantFactor);
                56 VFmaakF16 "v_fmaak_f16" op(F16, &[F16, F16, F16]).laid(L::ConstantAddend);
                60 VPkFmacF16 "v_pk_fmac_f16" op(F16x2, &[F16x2, F16x2, F16x2]).laid(L::Accumulate);
            }
            Vop1 {
                27 VPipeflush "v_pipeflush" reads(&[]);
                72 VMovrelsd2B32 "v_movrelsd_2_b32" op(B32, &[B32]).with(E::READS_M0);
                98 VSatPkU8I16 "v_sat_pk_u8_i16" op(U16, &[B32]);
                99 VCvtNormI16F16 "v_cvt_norm_i16_f16" op(I16, &[F16]);
                100 VCvtNormU16F16 "v_cvt_norm_u16_f16" op(U16, &[F16]);
                101 VSwapB32 "v_swap_b32" op(B32, &[B32]).laid(L::Swap).with(E::READS_DST);
                104 VSwaprelB32 "v_swaprel_b32"
                    op(B32, &[B32]).laid(L::Swap).with(E::READS_DST).with(E::READS_M0);
            }
            Vop3 {
                376 VXor3B32 "v_xor3_b32" op(B32, &[B32, B32, B32]);
                767 VLshlrevB64 "v_lshlrev_b64" op(B64, &[U32, B64]);
                768 VLshrrevB64 "v_lshrrev_b64" op(B64, &[U32, B64]);
                769 VAshrrevI64 "v_ashrrev_i64" op(I64, &[U32, I64]);
                786 VCvtPknormI16F16 "v_cvt_pknorm_i16_f16" op(B32, &[F16, F16]);
                787 VCvtPknormU16F16 "v_cvt_pknorm_u16_f16" op(B32, &[F16, F16]);
                834 VInterpP1llF16 "v_interp_p1ll_f16"
                    op(F32, &[F32]).laid(L::Interp).with(E::READS_M0);
                835 VInterpP1lvF16 "v_interp_p1lv_f16"
                    op(F32, &[F32, F16]).laid(L::Interp).with(E::READS_M0);
                836 VPermB32 "v_perm_b32" op(B32, &[B32, B32, B32]);
                837 VXadU32 "v_xad_u32" op(U32, &[U32, U32, U32]);
                858 VInterpP2F16 "v_interp_p2_f16"
                    op(F16, &[F32, F32]).laid(L::Interp).with(E::READS_M0);
                863 VDivFixupF16 "v_div_fixup_f16" op(F16, &[F16, F16, F16]);
                883 VMadU32U16 "v_mad_u32_u16" op(U32, &[U16, U16, U32]);
                885 VMadI32I16 "v_mad_i32_i16" op(I32, &[I16, I16, I32]);
                886 VSubNcI32 "v_sub_nc_i32" op(I32, &[I32, I32]);
                887 VPermlane16B32 "v_permlane16_b32"
                    op(B32, &[B32, B32, B32]).laid(L::Permute).with(E::READS_DST);
                888 VPermlanex16B32 "v_permlanex16_b32"
                    op(B32, &[B32, B32, B32]).laid(L::Permute).with(E::READS_DST);
                895 VAddNcI32 "v_add_nc_i32" op(I32, &[I32, I32]);
            }
            Vop3p {
                19 VDot2F32F16 "v_dot2_f32_f16" op(F32, &[F16x2, F16x2, F32]).laid(L::Dot);
                20 VDot2I32I16 "v_dot2_i32_i16" op(I32, &[B32, B32, I32]).laid(L::Dot);
                21 VDot2U32U16 "v_dot2_u32_u16" op(U32, &[B32, B32, U32]).laid(L::Dot);
                22 VDot4I32I8 "v_dot4_i32_i8" op(I32, &[B32, B32, I32]).laid(L::Dot);
                23 VDot4U32U8 "v_dot4_u32_u8" op(U32, &[B32, B32, U32]).laid(L::Dot);
                24 VDot8I32I4 "v_dot8_i32_i4" op(I32, &[B32, B32, I32]).laid(L::Dot);
                25 VDot8U32U4 "v_dot8_u32_u4" op(U32, &[B32, B32, U32]).laid(L::Dot);
                32 VFmaMixF32 "v_fma_mix_f32" op(F32, &[F32, F32, F32]).laid(L::Mixed);
                33 VFmaMixloF16 "v_fma_mixlo_f16" op(F16, &[F32, F32, F32]).laid(L::Mixed);
                34 VFmaMixhiF16 "v_fma_mixhi_f16" op(F16, &[F32, F32, F32]).laid(L::Mixed);
            }
            Ds {
                21 DsAddF32 "ds_add_f32" ds_atomic(A::FAdd, S::B32);
                85 DsAddRtnF32 "ds_add_rtn_f32" ds_rtn(A::FAdd, S::B32);
                149 DsAddSrc2F32 "ds_add_src2_f32" ds_src2(A::FAdd, S::B32);
                160 DsWriteB8D16Hi "ds_write_b8_d16_hi" ds(Ds::Write(S::B8)).d16(Half::High);
                161 DsWriteB16D16Hi "ds_write_b16_d16_hi" ds(Ds::Write(S::B16)).d16(Half::High);
                162 DsReadU8D16 "ds_read_u8_d16" ds(Ds::Read(S::U8)).d16(Half::Low);
                163 DsReadU8D16Hi "ds_read_u8_d16_hi" ds(Ds::Read(S::U8)).d16(Half::High);
                164 DsReadI8D16 "ds_read_i8_d16" ds(Ds::Read(S::I8)).d16(Half::Low);
                165 DsReadI8D16Hi "ds_read_i8_d16_hi" ds(Ds::Read(S::I8)).d16(Half::High);
                166 DsReadU16D16 "ds_read_u16_d16" ds(Ds::Read(S::U16)).d16(Half::Low);
                167 DsReadU16D16Hi "ds_read_u16_d16_hi" ds(Ds::Read(S::U16)).d16(Half::High);
                176 DsWriteAddtidB32 "ds_write_addtid_b32" ds(Ds::Write(S::B32)).laid(L::AddsLane);
                177 DsReadAddtidB32 "ds_read_addtid_b32" ds(Ds::Read(S::B32)).laid(L::AddsLane);
                178 DsPermuteB32 "ds_permute_b32" ds(Ds::Push);
                179 DsBpermuteB32 "ds_bpermute_b32" ds(Ds::Pull);
            }
            Flat {
                22 GlobalLoadDwordAddtid "global_load_dword_addtid"
                    memory(Access::Load(S::B32)).laid(L::AddsLane);
                23 GlobalStoreDwordAddtid "global_store_dword_addtid"
                    memory(Access::Store(S::B32)).laid(L::AddsLane);
                25 FlatStoreByteD16Hi "flat_store_byte_d16_hi"
                    memory(Access::Store(S::B8)).d16(Half::High);
                27 FlatStoreShortD16Hi "flat_store_short_d16_hi"
                    memory(Access::Store(S::B16)).d16(Half::High);
                32 FlatLoadUbyteD16 "flat_load_ubyte_d16"
                    memory(Access::Load(S::U8)).d16(Half::Low);
                33 FlatLoadUbyteD16Hi "flat_load_ubyte_d16_hi"
                    memory(Access::Load(S::U8)).d16(Half::High);
                34 FlatLoadSbyteD16 "flat_load_sbyte_d16"
                    memory(Access::Load(S::I8)).d16(Half::Low);
                35 FlatLoadSbyteD16Hi "flat_load_sbyte_d16_hi"
                    memory(Access::Load(S::I8)).d16(Half::High);
                36 FlatLoadShortD16 "flat_load_short_d16"
                    memory(Access::Load(S::U16)).d16(Half::Low);
                37 FlatLoadShortD16Hi "flat_load_short_d16_hi"
                    memory(Access::Load(S::U16)).d16(Half::High);
                52 GlobalAtomicCsub "global_atomic_csub" atomic(A::ClampedSub, S::B32);
            }
            Mubuf {
                25 BufferStoreByteD16Hi "buffer_store_byte_d16_hi"
                    memory(Access::Store(S::B8)).d16(Half::High);
                27 BufferStoreShortD16Hi "buffer_store_short_d16_hi"
                    memory(Access::Store(S::B16)).d16(Half::High);
                32 BufferLoadUbyteD16 "buffer_load_ubyte_d16"
                    memory(Access::Load(S::U8)).d16(Half::Low);
                33 BufferLoadUbyteD16Hi "buffer_load_ubyte_d16_hi"
                    memory(Access::Load(S::U8)).d16(Half::High);
                34 BufferLoadSbyteD16 "buffer_load_sbyte_d16"
                    memory(Access::Load(S::I8)).d16(Half::Low);
                35 BufferLoadSbyteD16Hi "buffer_load_sbyte_d16_hi"
                    memory(Access::Load(S::I8)).d16(Half::High);
                36 BufferLoadShortD16 "buffer_load_short_d16"
                    memory(Access::Load(S::U16)).d16(Half::Low);
                37 BufferLoadShortD16Hi "buffer_load_short_d16_hi"
                    memory(Access::Load(S::U16)).d16(Half::High);
                38 BufferLoadFormatD16HiX "buffer_load_format_d16_hi_x"
                    memory(Access::LoadFormat(1)).d16(Half::High);
                39 BufferStoreFormatD16HiX "buffer_store_format_d16_hi_x"
                    memory(Access::StoreFormat(1)).d16(Half::High);
                52 BufferAtomicCsub "buffer_atomic_csub" atomic(A::ClampedSub, S::B32);
                113 BufferGl0Inv "buffer_gl0_inv" reads(&[]);
                114 BufferGl1Inv "buffer_gl1_inv" reads(&[]);
                128 BufferLoadFormatD16X "buffer_load_format_d16_x"
                    memory(Access::LoadFormat(1)).d16(Half::Low);
                129 BufferLoadFormatD16Xy "buffer_load_format_d16_xy"
                    memory(Access::LoadFormat(2)).d16(Half::Low);
                130 BufferLoadFormatD16Xyz "buffer_load_format_d16_xyz"
                    memory(Access::LoadFormat(3)).d16(Half::Low);
                131 BufferLoadFormatD16Xyzw "buffer_load_format_d16_xyzw"
                    memory(Access::LoadFormat(4)).d16(Half::Low);
                132 BufferStoreFormatD16X "buffer_store_format_d16_x"
                    memory(Access::StoreFormat(1)).d16(Half::Low);
                133 BufferStoreFormatD16Xy "buffer_store_format_d16_xy"
                    memory(Access::StoreFormat(2)).d16(Half::Low);
                134 BufferStoreFormatD16Xyz "buffer_store_format_d16_xyz"
                    memory(Access::StoreFormat(3)).d16(Half::Low);
                135 BufferStoreFormatD16Xyzw "buffer_store_format_d16_xyzw"
                    memory(Access::StoreFormat(4)).d16(Half::Low);
            }
            Mtbuf {
                8 TbufferLoadFormatD16X "tbuffer_load_format_d16_x"
                    memory(Access::LoadFormat(1)).d16(Half::Low);
                9 TbufferLoadFormatD16Xy "tbuffer_load_format_d16_xy"
                    memory(Access::LoadFormat(2)).d16(Half::Low);
                10 TbufferLoadFormatD16Xyz "tbuffer_load_format_d16_xyz"
                    memory(Access::LoadFormat(3)).d16(Half::Low);
                11 TbufferLoadFormatD16Xyzw "tbuffer_load_format_d16_xyzw"
                    memory(Access::LoadFormat(4)).d16(Half::Low);
                12 TbufferStoreFormatD16X "tbuffer_store_format_d16_x"
                    memory(Access::StoreFormat(1)).d16(Half::Low);
                13 TbufferStoreFormatD16Xy "tbuffer_store_format_d16_xy"
                    memory(Access::StoreFormat(2)).d16(Half::Low);
                14 TbufferStoreFormatD16Xyz "tbuffer_store_format_d16_xyz"
                    memory(Access::StoreFormat(3)).d16(Half::Low);
                15 TbufferStoreFormatD16Xyzw "tbuffer_store_format_d16_xyzw"
                    memory(Access::StoreFormat(4)).d16(Half::Low);
            }
            Mimg {
                97 ImageGather4h "image_gather4h" image(I::Gather, &[M::ROW]);
                128 ImageMsaaLoad "image_msaa_load" image(I::Load, &[M::SAMPLES]);
                160 ImageSampleA "image_sample_a" image(I::Sample, &[M::ADJUST]);
                161 ImageSampleClA "image_sample_cl_a" image(I::Sample, &[M::CLAMP, M::ADJUST]);
                162 ImageSampleDG16 "image_sample_d_g16"
                    image(I::Sample, &[M::DERIVATIVES, M::G16]);
                163 ImageSampleDClG16 "image_sample_d_cl_g16"
                    image(I::Sample, &[M::DERIVATIVES, M::CLAMP, M::G16]);
                164 ImageSampleLA "image_sample_l_a" image(I::Sample, &[M::LOD, M::ADJUST]);
                165 ImageSampleBA "image_sample_b_a" image(I::Sample, &[M::BIAS, M::ADJUST]);
                166 ImageSampleBClA "image_sample_b_cl_a"
                    image(I::Sample, &[M::BIAS, M::CLAMP, M::ADJUST]);
                167 ImageSampleLzA "image_sample_lz_a" image(I::Sample, &[M::LOD_ZERO, M::ADJUST]);
                168 ImageSampleCA "image_sample_c_a" image(I::Sample, &[M::COMPARE, M::ADJUST]);
                169 ImageSampleCClA "image_sample_c_cl_a"
                    image(I::Sample, &[M::COMPARE, M::CLAMP, M::ADJUST]);
                170 ImageSampleCDG16 "image_sample_c_d_g16"
                    image(I::Sample, &[M::COMPARE, M::DERIVATIVES, M::G16]);
                171 ImageSampleCDClG16 "image_sample_c_d_cl_g16"
                    image(I::Sample, &[M::COMPARE, M::DERIVATIVES, M::CLAMP, M::G16]);
                172 ImageSampleCLA "image_sample_c_l_a"
                    image(I::Sample, &[M::COMPARE, M::LOD, M::ADJUST]);
                173 ImageSampleCBA "image_sample_c_b_a"
                    image(I::Sample, &[M::COMPARE, M::BIAS, M::ADJUST]);
                174 ImageSampleCBClA "image_sample_c_b_cl_a"
                    image(I::Sample, &[M::COMPARE, M::BIAS, M::CLAMP, M::ADJUST]);
                175 ImageSampleCLzA "image_sample_c_lz_a"
                    image(I::Sample, &[M::COMPARE, M::LOD_ZERO, M::ADJUST]);
                176 ImageSampleOA "image_sample_o_a" image(I::Sample, &[M::OFFSET, M::ADJUST]);
                177 ImageSampleClOA "image_sample_cl_o_a"
                    image(I::Sample, &[M::CLAMP, M::OFFSET, M::ADJUST]);
                178 ImageSampleDOG16 "image_sample_d_o_g16"
                    image(I::Sample, &[M::DERIVATIVES, M::OFFSET, M::G16]);
                179 ImageSampleDClOG16 "image_sample_d_cl_o_g16"
                    image(I::Sample, &[M::DERIVATIVES, M::CLAMP, M::OFFSET, M::G16]);
                180 ImageSampleLOA "image_sample_l_o_a"
                    image(I::Sample, &[M::LOD, M::OFFSET, M::ADJUST]);
                181 ImageSampleBOA "image_sample_b_o_a"
                    image(I::Sample, &[M::BIAS, M::OFFSET, M::ADJUST]);
                182 ImageSampleBClOA "image_sample_b_cl_o_a"
                    image(I::Sample, &[M::BIAS, M::CLAMP, M::OFFSET, M::ADJUST]);
                183 ImageSampleLzOA "image_sample_lz_o_a"
                    image(I::Sample, &[M::LOD_ZERO, M::OFFSET, M::ADJUST]);
                184 ImageSampleCOA "image_sample_c_o_a"
                    image(I::Sample, &[M::COMPARE, M::OFFSET, M::ADJUST]);
                185 ImageSampleCClOA "image_sample_c_cl_o_a"
                    image(I::Sample, &[M::COMPARE, M::CLAMP, M::OFFSET, M::ADJUST]);
                186 ImageSampleCDOG16 "image_sample_c_d_o_g16"
                    image(I::Sample, &[M::COMPARE, M::DERIVATIVES, M::OFFSET, M::G16]);
                187 ImageSampleCDClOG16 "image_sample_c_d_cl_o_g16"
                    image(I::Sample, &[M::COMPARE, M::DERIVATIVES, M::CLAMP, M::OFFSET, M::G16]);
                188 ImageSampleCLOA "image_sample_c_l_o_a"
                    image(I::Sample, &[M::COMPARE, M::LOD, M::OFFSET, M::ADJUST]);
                189 ImageSampleCBOA "image_sample_c_b_o_a"
                    image(I::Sample, &[M::COMPARE, M::BIAS, M::OFFSET, M::ADJUST]);
                190 ImageSampleCBClOA "image_sample_c_b_cl_o_a"
                    image(I::Sample, &[M::COMPARE, M::BIAS, M::CLAMP, M::OFFSET, M::ADJUST]);
                230 ImageBvhIntersectRay "image_bvh_intersect_ray" image(I::Ray, &[]);
                231 ImageBvh64IntersectRay "image_bvh64_intersect_ray"
                    image(I::Ray, &[M::WIDE_NODE]);
                232 ImageSampleCdG16 "image_sample_cd_g16"
                    image(I::Sample, &[M::COARSE_DERIVATIVES, M::G16]);
                233 ImageSampleCdClG16 "image_sample_cd_cl_g16"
                    image(I::Sample, &[M::COARSE_DERIVATIVES, M::CLAMP, M::G16]);
                234 ImageSampleCCdG16 "image_sample_c_cd_g16"
                    image(I::Sample, &[M::COMPARE, M::COARSE_DERIVATIVES, M::G16]);
                235 ImageSampleCCdClG16 "image_sample_c_cd_cl_g16"
                    image(I::Sample, &[M::COMPARE, M::COARSE_DERIVATIVES, M::CLAMP, M::G16]);
                236 ImageSampleCdOG16 "image_sample_cd_o_g16"
                    image(I::Sample, &[M::COARSE_DERIVATIVES, M::OFFSET, M::G16]);
                237 ImageSampleCdClOG16 "image_sample_cd_cl_o_g16"
                    image(I::Sample, &[M::COARSE_DERIVATIVES, M::CLAMP, M::OFFSET, M::G16]);
                238 ImageSampleCCdOG16 "image_sample_c_cd_o_g16"
                    image(I::Sample, &[M::COMPARE, M::COARSE_DERIVATIVES, M::OFFSET, M::G16]);
                239 ImageSampleCCdClOG16 "image_sample_c_cd_cl_o_g16"
                    image(I::Sample, &[M::COMPARE, M::COARSE_DERIVATIVES, M::CLAMP, M::OFFSET, M::G16]);
            }
        } }
    };
}
pub(super) use with_rdna_opcodes;
