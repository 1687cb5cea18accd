; Discards the clear parts of a texture, and lights the rest.
;
;   s[0:7]  the image       s[8:11]  the sampler
;   s[12:14]  the direction of the light        s15  for M0

    s_mov_b64 s[16:17], exec
    s_wqm_b64 exec, exec
    s_mov_b32 m0, s15
    v_interp_p1_f32 v2, v0, attr1.x
    v_interp_p2_f32 v2, v1, attr1.x
    v_interp_p1_f32 v3, v0, attr1.y
    v_interp_p2_f32 v3, v1, attr1.y
    v_interp_p1_f32 v8, v0, attr0.x
    v_interp_p2_f32 v8, v1, attr0.x
    v_interp_p1_f32 v9, v0, attr0.y
    v_interp_p2_f32 v9, v1, attr0.y
    v_interp_p1_f32 v10, v0, attr0.z
    v_interp_p2_f32 v10, v1, attr0.z
    image_sample v[4:7], v[2:3], s[0:7], s[8:11] dmask:0xf
    s_waitcnt vmcnt(0)
    v_cmp_gt_f32 vcc, 0.5, v7
    s_andn2_b64 s[16:17], s[16:17], vcc
    s_cbranch_scc0 done
    v_mul_f32 v2, v8, v8
    v_mac_f32 v2, v9, v9
    v_mac_f32 v2, v10, v10
    v_rsq_clamp_f32 v2, v2
    v_mul_f32 v3, s12, v8
    v_mac_f32 v3, s13, v9
    v_mac_f32 v3, s14, v10
    v_mul_legacy_f32 v3, v3, v2 clamp
    v_log_f32 v2, v3
    v_mul_legacy_f32 v2, 0x41800000, v2
    v_exp_f32 v2, v2
    v_mad_f32 v4, v4, v3, v2
    v_mad_f32 v5, v5, v3, v2
    v_mad_f32 v6, v6, v3, v2
    v_cvt_pkrtz_f16_f32 v0, v4, v5
    v_cvt_pkrtz_f16_f32 v1, v6, v7
done:
    s_mov_b64 exec, s[16:17]
    exp mrt0 v0, v0, v1, v1 done compr vm
    s_endpgm
