// A tiny guest: triangles whose positions come from one buffer, and whose grey and alpha come from another.

#include <stdint.h>
#include <string.h>

enum { GUEST_ADDRESS = 0x10000, CB_COLOR0_INFO = 0xa31c };

static uint32_t registers[0x10000];
static uint32_t memory[0x80];

static void start_guest(void) {
    // buffer_load_format_xyzw v[4:7], v0, s[0:3], 0 idxen; s_waitcnt; exp pos0; s_endpgm
    const uint32_t vertex[] = {0xe00c2000, 0x80000400, 0xbf8c0f70, 0xf80008cf, 0x07060504, 0xbf810000};
    // buffer_load_dword v1, off, s[0:3], 0 offset:4; s_buffer_load_dword s0, s[0:3], 0; s_waitcnt;
    // v_mov_b32 v0, s0; exp mrt0 v0, v0, v0, v1; s_endpgm
    const uint32_t pixel[] = {0xe0300004, 0x80000100, 0xc2000100, 0xbf8c0070, 0x7e000200,
                              0xf800180f, 1 << 24, 0xbf810000};
    const float color[] = {0.5f, 1.0f};
    // From SPI_SHADER_PGM_LO on: the address, RSRC1, RSRC2, and a V# in the user data.
    const uint32_t vs[] = {0x100, 0, 0x2c0041, 4 << 1, 0x40000, 16 << 16, 3, 0x77fac};
    const uint32_t ps[] = {0x101, 0, 0x2c0040, 4 << 1, GUEST_ADDRESS + 0x180, 16 << 16, 1, 0x77fac};
    memcpy(memory, vertex, sizeof vertex);
    memcpy(memory + 0x40, pixel, sizeof pixel);
    memcpy(memory + 0x60, color, sizeof color);
    memcpy(registers + 0x2c48, vs, sizeof vs);
    memcpy(registers + 0x2c08, ps, sizeof ps);
    registers[0xa08f] = 0xf;     // CB_SHADER_MASK
    registers[0xa1c5] = 9;       // SPI_SHADER_COL_FORMAT
    registers[0xa204] = 1 << 19; // PA_CL_CLIP_CNTL
    registers[0xc242] = 4;       // VGT_PRIMITIVE_TYPE
    registers[CB_COLOR0_INFO] = 0x28;
}
