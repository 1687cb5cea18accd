; Each group of 128 threads sums its floats in LDS, and scales the sum.
;
;   s[0:3]  the floats      s[4:7]  the sums
;   s8      the scale       s9      the group

    s_mov_b32 m0, -1
    s_lshl_b32 s10, s9, 9
    v_lshlrev_b32 v1, 2, v0
    buffer_load_dword v2, v1, s[0:3], s10 offen
    s_mov_b32 s11, 64
    s_waitcnt vmcnt(0)
    ds_write_b32 v1, v2
halve:
    s_waitcnt lgkmcnt(0)
    s_barrier
    v_cmp_gt_u32 vcc, s11, v0
    s_and_saveexec_b64 s[12:13], vcc
    s_cbranch_execz next
    s_lshl_b32 s14, s11, 2
    v_add_i32 v3, vcc, s14, v1
    ds_read_b32 v3, v3
    s_waitcnt lgkmcnt(0)
    v_add_f32 v2, v2, v3
    ds_write_b32 v1, v2
next:
    s_mov_b64 exec, s[12:13]
    s_lshr_b32 s11, s11, 1
    s_cbranch_scc1 halve
    v_cmpx_eq_u32 vcc, 0, v0
    v_mul_f32 v2, s8, v2
    s_lshl_b32 s10, s9, 2
    buffer_store_dword v2, off, s[4:7], s10
    s_endpgm
