; The colour of a pixel is `texture(table[x], 0.5)`, as a compiler would write it.
;
;   s[0:1]  the address of the table of T#s
;   s[4:7]  the S#
;   v2      the pixel's x

    v_cvt_u32_f32 v2, v2
    v_mov_b32 v4, 0.5
    v_mov_b32 v5, 0.5
    s_mov_b64 s[16:17], exec

; A T# lies in SGPRs, so each turn serves the lanes that have the first lane's index.
waterfall:
    v_readfirstlane_b32 s2, v2
    v_cmp_eq_u32 vcc, s2, v2
    s_and_saveexec_b64 s[18:19], vcc
    s_lshl_b32 s2, s2, 5
    s_load_dwordx8 s[8:15], s[0:1], s2
    s_waitcnt lgkmcnt(0)
    image_sample_lz v[8:11], v[4:5], s[8:15], s[4:7] dmask:15
    s_xor_b64 exec, exec, s[18:19]
    s_cbranch_execnz waterfall

    s_mov_b64 exec, s[16:17]
    s_waitcnt vmcnt(0)
    exp mrt0 v8, v9, v10, v11 done vm
    s_endpgm
