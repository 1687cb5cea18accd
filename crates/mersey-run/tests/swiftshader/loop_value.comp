#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };

// A value that is loaded in a loop is lost to the invocations that leave it first.
void main() {
    uint own = gl_LocalInvocationIndex, at = 0, last;
    do { last = data[4 + at++]; } while (at <= own);
    data[own] = uint(last == 4 + own);
}
