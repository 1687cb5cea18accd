#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };

// A shader whose spilled values need over 512 KiB of stack is not compiled, and the driver then crashes.
#define TIMES_4(code) code code code code
#define TIMES_1024(code) TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(code)))))
void main() {
    mat4 sum = mat4(data[4]), step = mat4(data[5]) / 5;
    TIMES_4(TIMES_1024(sum = matrixCompMult(sum, step);))
    data[gl_LocalInvocationIndex] = uint(determinant(sum) == 256);
}
