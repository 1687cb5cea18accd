; What people write for GFX10 and no listing has. `VCC` and `MASK` stand for masks of the wave's size.
s_load_dword s0, s[2:3]
s_load_dword s0, s[2:3] glc
s_load_dword s0, s[2:3], -4
s_load_dword s0, s[2:3], null
s_load_dword s0, s[2:3], m0 offset:6 glc dlc
s_mov_b64 s[104:105], shared_base
s_mov_b32 null, ttmp15
s_waitcnt vmcnt(33) & lgkmcnt(40)
s_waitcnt_vscnt null, 0
s_waitcnt_depctr depctr_vm_vsrc(0) depctr_va_vdst(3)
s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s0
s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
v_cmp_lt_f32 VCC, v0, v1
v_cmp_lt_f32 MASK, v0, 0.3
v_cmp_lt_f32 null, v0, v1
v_cmp_lt_f32_sdwa MASK, v0, s1 src0_sel:WORD_1
v_cmpx_lt_f32 v0, v1
v_cmpx_lt_f32 s0, s1
v_cndmask_b32 v0, v1, v2, VCC
v_cndmask_b32 v0, s0, 1.0, MASK
v_add_co_ci_u32 v0, VCC, v1, v2, VCC
v_add_co_ci_u32 v0, MASK, v1, v2, null clamp
v_add_co_u32 v0, null, v1, 0x1234
v_fma_f32 v0, 0.3, s1, 0.3
v_add_nc_u16 v0, 1.0, 0xffef op_sel:[1,0,1]
v_pk_add_f16 v0, 0x3c003c00, 0x3c00
v_pk_add_u16 v0, 0xffff, -1
v_mov_b32 v0, v1 row_share:3 fi:1
v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,0] fi:1
v_readlane_b32 s0, v1, 33
v_ldexp_f32 v0, v1, v2
v_permlanex16_b32 v0, v1, s2, 0x1234 op_sel:[1,0]
v_interp_p1_f32 v0, v1, attr1.x
v_interp_p1_f32 v0, -v1, attr1.x clamp
tbuffer_load_format_x v0, off, s[0:3], null format:22
tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]
tbuffer_load_format_d16_xyz v[0:1], off, s[0:3], 0
global_load_dword v0, v[1:2], off offset:-2048
scratch_store_dword off, v0, s1
image_sample v[0:3], [v4, v6], s[0:7], s[8:11] dmask:15 dim:2D
image_sample_d v[0:3], v[4:11], s[0:7], s[8:11] dmask:15 dim:2D
image_load v0, v[4:5], s[0:7] dmask:3 dim:2D_MSAA_ARRAY a16 d16
