; The pixel shader draws a spiral at the edge of the Mandelbrot set, with four samples a pixel.
;
;   s[0:3]  the descriptor of the constant buffer
;   s4      where the triangle's attributes lie
;   v0, v1  the pixel's barycentric coordinates
;
; The constant buffer holds floats:
;
;   s8, s9    the centre of the picture in the complex plane
;   s10       half its width
;   s11       the most steps to take
;   s[12:14]  the phases of red, green and blue, in turns
;   s15       the turns through the palette each time the steps double
;   then      x and y of each sample's offset from the pixel's centre

    s_mov_b32 m0, s4
    s_buffer_load_dwordx8 s[8:15], s[0:3], 0
    v_interp_p1_f32 v2, v0, attr0.x         ; v2, v3: the place in the picture, from -1 to 1
    v_interp_p2_f32 v2, v1, attr0.x
    v_interp_p1_f32 v3, v0, attr0.y
    v_interp_p2_f32 v3, v1, attr0.y
    v_mov_b32 v4, 0                         ; v[4:6]: the colour so far
    v_mov_b32 v5, 0
    v_mov_b32 v6, 0
    s_mov_b64 s[16:17], exec                ; s[16:17]: the lanes that have a pixel
    s_mov_b32 s5, 32                        ; s5: the byte offset of the next sample

; All lanes go round this loop together, on a scalar counter.
sample:
    s_buffer_load_dwordx2 s[6:7], s[0:3], s5
    s_waitcnt lgkmcnt(0)
    v_add_f32 v7, s6, v2                    ; v7, v8: c
    v_add_f32 v8, s7, v3
    v_mul_f32 v7, s10, v7
    v_mul_f32 v8, s10, v8
    v_add_f32 v7, s8, v7
    v_add_f32 v8, s9, v8
    v_mov_b32 v9, 0                         ; v9, v10: z
    v_mov_b32 v10, 0
    v_mov_b32 v11, 0                        ; v11: the steps taken

; Lanes leave this loop one by one, by dropping out of exec. The wave goes on while any is left.
step:
    v_mad_f32 v12, v9, v9, v7               ; z = z * z + c
    v_add_f32 v13, v9, v9
    v_mad_f32 v9, -v10, v10, v12
    v_mad_f32 v10, v13, v10, v8
    v_mul_f32 v12, v9, v9                   ; v12: the square of |z|
    v_mac_f32 v12, v10, v10
    v_add_f32 v11, 1.0, v11
    v_cmpx_gt_f32 vcc, 256.0, v12
    v_cmpx_gt_f32 vcc, s11, v11
    s_cbranch_execnz step

    s_mov_b64 exec, s[16:17]
    v_cmpx_le_f32 vcc, 256.0, v12           ; a point that never escaped adds black
    s_cbranch_execz next

    v_log_f32 v12, v12                      ; how far z overshot gives a fraction of a step
    v_log_f32 v12, v12
    v_add_f32 v11, 4.0, v11
    v_sub_f32 v11, v11, v12
    v_log_f32 v11, v11
    v_mul_f32 v11, s15, v11                 ; v11: the place in the palette

    v_add_f32 v12, s12, v11                 ; each channel adds (1 + cos) / 8
    v_add_f32 v13, s13, v11
    v_add_f32 v14, s14, v11
    v_cos_f32 v12, v12                      ; GCN measures angles in turns
    v_cos_f32 v13, v13
    v_cos_f32 v14, v14
    v_add_f32 v12, 1.0, v12
    v_add_f32 v13, 1.0, v13
    v_add_f32 v14, 1.0, v14
    v_mac_f32 v4, 0.125, v12
    v_mac_f32 v5, 0.125, v13
    v_mac_f32 v6, 0.125, v14

next:
    s_mov_b64 exec, s[16:17]
    s_add_u32 s5, s5, 8
    s_cmp_lt_u32 s5, 64
    s_cbranch_scc1 sample

    v_cvt_pkrtz_f16_f32 v0, v4, v5          ; the colour leaves as four halves
    v_cvt_pkrtz_f16_f32_e64 v1, v6, 1.0
    exp mrt0 v0, v0, v1, v1 done compr vm
    s_endpgm
