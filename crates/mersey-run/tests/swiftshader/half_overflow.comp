#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };

// An infinity is packed as a NaN.
void main() {
    float infinity = uintBitsToFloat(0x7f800000 + data[4] - 4);
    data[gl_LocalInvocationIndex] = uint(packHalf2x16(vec2(infinity, 0)) == 0x7c00);
}
