; The code of `shader.frag`, as a console's compiler would write it.
;
;   s[0:1]  the table of textures
;   s[4:7]  the sampler

    s_mov_b64 s[10:11], exec
    s_wqm_b64 exec, exec
    s_mov_b32 m0, s8
    v_interp_p1_f32 v2, v0, attr0.x
    v_interp_p2_f32 v2, v1, attr0.x
    v_interp_p1_f32 v3, v0, attr0.y
    v_interp_p2_f32 v3, v1, attr0.y
    v_interp_p1_f32 v4, v0, attr0.z
    v_interp_p2_f32 v4, v1, attr0.z
    v_interp_p1_f32 v5, v0, attr0.w
    v_interp_p2_f32 v5, v1, attr0.w
    v_interp_mov_f32 v6, p0, attr1.x
    s_mov_b64 s[12:13], exec
material:
    v_readfirstlane_b32 s9, v6
    v_cmp_eq_u32 vcc, s9, v6
    s_and_saveexec_b64 s[14:15], vcc
    s_mul_i32 s9, s9, 96
    s_load_dwordx16 s[16:31], s[0:1], s9
    s_add_u32 s9, s9, 64
    s_load_dwordx8 s[32:39], s[0:1], s9
    s_waitcnt lgkmcnt(0)
    image_sample v[8:11], v[2:3], s[16:23], s[4:7] dmask:15     ; the colour
    image_sample v[12:13], v[2:3], s[24:31], s[4:7] dmask:3     ; the normal
    image_sample v[14:15], v[2:3], s[32:39], s[4:7] dmask:3     ; gloss and occlusion
    s_andn2_b64 exec, s[14:15], exec
    s_cbranch_execnz material
    s_mov_b64 exec, s[10:11]
    s_waitcnt vmcnt(0)
    v_mad_f32 v12, v12, 2.0, -1.0
    v_mad_f32 v13, v13, 2.0, -1.0
    v_mad_f32 v0, -v12, v12, 1.0
    v_mad_f32 v0, -v13, v13, v0 clamp
    v_sqrt_f32 v0, v0
    v_mac_f32 v0, v12, v4
    v_mad_f32 v0, v13, v5, v0 clamp
    v_log_f32 v1, v0
    v_mul_f32 v1, v1, v14
    v_exp_f32 v1, v1
    v_mul_f32 v0, v0, v15
    v_mad_f32 v8, v8, v0, v1
    v_mad_f32 v9, v9, v0, v1
    v_mad_f32 v10, v10, v0, v1
    v_cvt_pkrtz_f16_f32 v0, v8, v9
    v_cvt_pkrtz_f16_f32 v1, v10, v11
    exp mrt0 v0, v0, v1, v1 done compr vm
    s_endpgm
