; Transforms a position, and passes on a normal and texture coordinates.
;
;   s[0:3]  the vertices    s[4:7]  the matrix

    s_buffer_load_dwordx16 s[8:23], s[4:7], 0
    tbuffer_load_format_xyz v[4:6], v0, s[0:3], 0 format:[BUF_DATA_FORMAT_32_32_32,BUF_NUM_FORMAT_FLOAT] idxen
    tbuffer_load_format_xyz v[7:9], v0, s[0:3], 0 format:[BUF_DATA_FORMAT_32_32_32,BUF_NUM_FORMAT_FLOAT] idxen offset:12
    tbuffer_load_format_xy v[10:11], v0, s[0:3], 0 format:[BUF_DATA_FORMAT_32_32,BUF_NUM_FORMAT_FLOAT] idxen offset:24
    s_waitcnt vmcnt(0) lgkmcnt(0)
    v_mov_b32 v0, s11
    v_mac_f32 v0, s8, v4
    v_mac_f32 v0, s9, v5
    v_mac_f32 v0, s10, v6
    v_mov_b32 v1, s15
    v_mac_f32 v1, s12, v4
    v_mac_f32 v1, s13, v5
    v_mac_f32 v1, s14, v6
    v_mov_b32 v2, s19
    v_mac_f32 v2, s16, v4
    v_mac_f32 v2, s17, v5
    v_mac_f32 v2, s18, v6
    v_mov_b32 v3, s23
    v_mac_f32 v3, s20, v4
    v_mac_f32 v3, s21, v5
    v_mac_f32 v3, s22, v6
    exp pos0 v0, v1, v2, v3 done
    exp param0 v7, v8, v9, off
    exp param1 v10, v11, off, off
    s_endpgm
