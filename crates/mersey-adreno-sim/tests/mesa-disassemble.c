// Has Mesa list the code on standard input. The argument is the GPU's number.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// As much of Mesa's `isa_decode_options` as is set here, and room for the rest.
struct options {
    uint32_t gpu;
    uint8_t shows_errors;
    uint8_t rest[75];
};

void ir3_isa_disasm(void *code, int bytes, FILE *out, const struct options *options);

int main(int count, char **arguments) {
    static uint64_t code[1 << 22];
    if (count != 2) {
        fputs("error: name the GPU: 420 or 630\n", stderr);
        return 2;
    }
    _Alignas(8) struct options options = {.gpu = atoi(arguments[1]), .shows_errors = 1};
    ir3_isa_disasm(code, fread(code, 1, sizeof code, stdin), stdout, &options);
    return 0;
}
