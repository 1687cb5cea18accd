; What people write, and the printer does not: both assemblers must agree on it.
	.text
	.globl main
main:	s_mov_b32 s0, 0x3f800000        // an inline float, by its bits
	s_mov_b32 s[1], 0xffffffff          /* an inline integer,
	                                       by its bits */
	s_mov_b32 s2, -17
	s_mov_b32 s2, 1.5e-3
	s_mov_b32 s2, 1 + 2 * 3 << 1 | 0b1000000 ^ 017
	s_mov_b32 s2, ~(7 / 2 % 2) & 0xff0
	s_mov_b64 s[2:3], -1
	s_mov_b64 s[2:3], 0xffffffff
	s_mov_b64 vcc, 0x3ff0000000000000
	s_add_u32 s0 s1 scc
	s_add_u32 s0, 100, 100
	s_movk_i32 s0, -2
	s_cmpk_lt_u32 m0, 65535
	s_getpc_b64 s[0:1]
here:	s_add_u32 s0, s0, table - here
	s_load_dword s0, s[2:3]
	s_load_dwordx2 vcc, s[2:3], 255
	s_buffer_load_dwordx4 s[4:7], s[8:11], 256
	s_waitcnt vmcnt(1) & lgkmcnt(2), expcnt(3)
	s_waitcnt 0
	s_getreg_b32 s0, hwreg(HW_REG_STATUS)
	s_setreg_imm32_b32 hwreg(1, 4, 2), 3
	s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT)
	s_sendmsg sendmsg(MSG_SYSMSG, SYSMSG_OP_REG_RD)
	s_sendmsg sendmsg(2, 3, 1)
again:
	v_add_f32 v0, 0.0, v1
	v_add_f32 v0, -0.0, v1
	v_add_f32 v0, .25, v1
	v_add_f32 v0, v1, -4.0
	v_add_f32 v0, neg(abs(v1)), -|s0| mul:4
	v_add_f32 v0, abs(v1), v2 clamp div:2
	v_add_f32_e64 v0, v1, v2
	v_rcp_f64 v[0:1], 1.5
	v_rcp_f64 v[0:1], -2.0
	v_cvt_f32_f16 v0, 0x3c00
	v_cvt_f32_f16 v0, 0.5
	v_madak_f32 v0, v1, v2, 1.0
	v_cmp_lt_f32 v0, v1
	v_cmp_lt_f32 vcc, v0, 1.0
	v_cmp_eq_u32 s[2:3], 0, v1
	v_cndmask_b32 v0, 0, v1
	v_addc_u32 v0, vcc, 0, v1, s[2:3]
	s_cbranch_vccnz again
	s_cbranch_scc0 past
	s_branch -1
	ds_swizzle_b32 v0, v1 offset:swizzle(SWAP, 4)
	ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE, 8)
	ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST, 16, 3)
	ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pip")
	ds_read2_b32 v[0:1], v2 offset1:4 * 2
	tbuffer_load_format_x v0, off, s[0:3], 0
	tbuffer_load_format_x v0, v1, s[0:3], dfmt:4, nfmt:7, s4 offen
	tbuffer_load_format_x v0, off, s[0:3], 0 format:0x74
	tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_NUM_FORMAT_SINT]
	image_sample v[0:1], v[4:6], s[0:7], s[8:11] dmask:5
	image_load v0, v[4:5], s[0:7] dmask:1 r128
	exp mrt0, v0, off, v1, off compr vm
past:	s_endpgm
	.p2align 5
table:	.long 1, -1, past - again
	.short 0xffff, -2
	.byte 1, 2, 3
	.ascii "a;\t\"\101\x41"
	.asciz "//"
	.balign 16
	.quad 0x123456789abcdef0
	.float 1, -0.1
