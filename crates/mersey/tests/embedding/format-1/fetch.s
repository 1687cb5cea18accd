; The fetch shader. GCN has no fixed vertex fetch: a game's driver makes a routine like this one
; for each vertex layout, and the vertex shader calls it.
;
;   s[0:1]  the return address
;   s[2:3]  the table of vertex buffer descriptors
;   v0      the vertex index

    s_load_dwordx4 s[4:7], s[2:3], 0
    s_load_dwordx4 s[8:11], s[2:3], 4
    s_waitcnt lgkmcnt(0)
    buffer_load_format_xyzw v[4:7], v0, s[4:7], 0 idxen     ; the position
    buffer_load_format_xy v[8:9], v0, s[8:11], 0 idxen      ; the place in the picture
    s_waitcnt vmcnt(0)
    s_setpc_b64 s[0:1]
