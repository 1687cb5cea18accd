#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };

// A shader whose values need over 512 KiB of stack is not compiled, and the driver then crashes.
#define TIMES_4(code) code code code code
#define TIMES_1024(code) TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(code)))))
void main() {
    uvec4 sum = uvec4(0, 1, 2, 3);
    TIMES_4(TIMES_1024(sum = sum.yzwx * 3 + data[4 + (sum.x & 3)];))
    data[gl_LocalInvocationIndex] = uint(sum != uvec4(0));
}
