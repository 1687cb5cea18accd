; Only the pixel shader is measured. This gives it something to read.

    v_cvt_f32_u32 v1, v0
    exp pos0 v1, v1, v1, v1 done
    exp param0 v1, v1, v1, v1
    exp param1 v0, off, off, off
    s_endpgm
