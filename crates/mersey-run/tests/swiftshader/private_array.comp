#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };

// The optimiser runs out of ids for a long array that many branches store to.
#define TIMES_4(code) code code code code
#define TIMES_1024(code) TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(code)))))
uint array[1024];
void main() {
    uint turn = 0, bound = data[4];
    TIMES_1024(array[turn] = 0; if (bound > (turn & 7)) { array[turn] = bound; data[63] = turn; } turn++;)
    uint sum = 0;
    TIMES_1024(sum += array[--turn];)
    data[gl_LocalInvocationIndex] = uint(array[1] == 4 && sum != 1);
}
