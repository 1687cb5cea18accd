; Assembles to a PS5's .sb file. It holds a primitive shader for waves of 32, which passes its
; vertices through and reads their positions from the buffer in its first four words of user data.
        .ascii "\x7fELF"
        .byte 2, 1, 1, 0
        .quad 0
        .short 2, 224                   ; an executable for AMDGPU
        .long 1
        .quad 0, 0, sections
        .long 0
        .short 64, 56, 0, 64, 4, 3

        .p2align 8
text:   s_bfe_u32 s0, s3, 0x80008       ; primitives
        s_and_b32 s1, s3, 0xff          ; vertices
        s_lshl_b32 s2, s0, 12
        s_or_b32 m0, s1, s2
        s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
        s_bfm_b64 s[4:5], s0, 0
        s_mov_b32 exec_lo, s4
        exp prim v0, off, off, off done
        s_bfm_b64 s[4:5], s1, 0
        s_mov_b32 exec_lo, s4
        buffer_load_dwordx4 v[0:3], v5, s[8:11], 0 idxen
        s_waitcnt vmcnt(0)
        exp pos0 v0, v1, v2, v3 done
        exp param0 v0, v1, off, off
        s_endpgm
        s_code_end
        s_code_end
padded: .p2align 4
block:  .ascii "sl00"
        .long 7, footer - block - 3, 0, 0, 0, 0, 0
footer: .ascii "barefoot"
        .quad 0x5eed1234
        .long 1, padded - text, 0, footer - block - 3, 0, 0, 0, 0

header: .ascii "1234"
        .long 0x18
        .quad 0, 0, context - ., shader - ., specials - ., 0, outputs - .
        .long names - header, header - text, 0, 0, 0
        .short 5, 1, 40                 ; dwords of scratch memory, outputs, bytes of specials
        .byte 2, 1, 3, 0, 0, 0          ; a GS, and the two counts of registers
specials:
        .long 0x25b, 0x8040, 0x2d5, 0x02402000, 0, 0x40000, 0, 0, 0x29b, 0
outputs:
        .long 0x000f
shader: .long 0xc8, 0, 0x8a, 0x002c0001, 0x8b, 0x30008
context:
        .long 0x1c3, 4

names:  .byte 0
first:  .asciz ".shader_text"
second: .asciz ".shader_header"
third:  .asciz ".shstrtab"
        .p2align 3
sections:
        .quad 0, 0, 0, 0, 0, 0, 0, 0
        .long first - names, 1
        .quad 6, 0, text, header - text, 0, 256, 0
        .long second - names, 1
        .quad 3, 0, header, names - header, 0, 8, 0
        .long third - names, 3
        .quad 0, 0, names, sections - names, 0, 1, 0
