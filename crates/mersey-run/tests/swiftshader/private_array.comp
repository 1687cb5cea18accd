#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };

// The optimiser runs out of ids for a long array that many branches store to.
uint array[4096];
void main() {
    uint bound = data[4], sum = 0;
#define AT(n) if (bound > (n & 7)) { array[n] = bound; }
#define A(f, n) f((4 * n)) f((4 * n + 1)) f((4 * n + 2)) f((4 * n + 3))
#define B(f, n) A(f, (4 * n)) A(f, (4 * n + 1)) A(f, (4 * n + 2)) A(f, (4 * n + 3))
#define C(f, n) B(f, (4 * n)) B(f, (4 * n + 1)) B(f, (4 * n + 2)) B(f, (4 * n + 3))
#define D(f, n) C(f, (4 * n)) C(f, (4 * n + 1)) C(f, (4 * n + 2)) C(f, (4 * n + 3))
#define E(f, n) D(f, (4 * n)) D(f, (4 * n + 1)) D(f, (4 * n + 2)) D(f, (4 * n + 3))
#define ADD(n) sum += array[n];
    E(AT, 0) E(AT, 1) E(AT, 2) E(ADD, 0) E(ADD, 1) E(ADD, 2)
    data[gl_LocalInvocationIndex] = uint(array[1] == 4 && sum != 1);
}
