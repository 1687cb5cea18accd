// One draw through mersey, twice. It prints what an emulator would hand to Vulkan.
//
//   draw CACHE_FILE

#include <mersey.h>
#include <stdio.h>

#include "guest.h"

static void print_words(const uint32_t *words, size_t count) {
    for (size_t at = 0; at < count; at++) {
        printf(" %x", words[at]);
    }
    printf("\n");
}

static void bind(const mersey_draw *draw, const mersey_shader *shader) {
    mersey_shader_info info = {.size = sizeof info};
    mersey_shader_get_info(shader, &info);
    printf("stage %u: SPIR-V %x\n", info.host_stage, info.spirv[1]);

    uint32_t words[64];
    mersey_binding binding = {.size = sizeof binding};
    for (size_t index = 0; mersey_shader_get_binding(shader, index, &binding); index++) {
        size_t count = mersey_draw_descriptors(draw, shader, index, words, 64);
        printf("  set %u, binding %u, type %u:", binding.set, binding.binding, binding.descriptor_type);
        print_words(words, count);
    }
    mersey_vertex_input input = {.size = sizeof input};
    for (size_t index = 0; mersey_shader_get_vertex_input(shader, index, &input); index++) {
        size_t count = mersey_draw_buffer(draw, shader, input.slot, words, 64);
        printf("  vertex input %u:", input.location);
        print_words(words, count);
    }
    if (info.push_offset != MERSEY_NONE) {
        size_t count = mersey_draw_constants(draw, shader, words, 64);
        printf("  push constants at %u:", info.push_offset);
        print_words(words, count);
    }
}

// Adds to the heap what the GPU has left in the buffer of misses.
static void fill_heap(mersey_heap *heap, const uint32_t *read_back, size_t length) {
    mersey_heap_key keys[64];
    size_t missed = mersey_misses_descriptors(read_back, length, keys, 64);
    for (size_t at = 0; at < missed && at < 64; at++) {
        mersey_binding element = {.size = sizeof element};
        uint32_t index = mersey_heap_insert(heap, &keys[at], &element);
        if (index != MERSEY_NONE) {
            printf("binding %u[%u]: view %u\n", element.binding, index, element.view);
        }
    }
    for (mersey_range bytes; mersey_heap_take_change(heap, &bytes);) {
        printf("upload %zu bytes at %zu\n", (size_t)(bytes.end - bytes.start), (size_t)bytes.start);
    }
}

int main(int argc, char **argv) {
    char why[256] = "give the path of a cache file";
    start_guest();

    mersey_host host = {.size = sizeof host};
    mersey_options options = {.size = sizeof options};
    mersey_host_init(&host, "amd");
    mersey_options_init(&options);
    options.spirv_minor_version = 6;
    mersey_profile *profile = mersey_profile_create(&host, &options, why, sizeof why);
    mersey_resolver *resolver = mersey_resolver_create(profile);
    mersey_compiler *compiler = mersey_compiler_create();
    mersey_cache *cache = mersey_cache_create();
    mersey_cache_file *file = NULL;
    if (argc == 2) {
        file = mersey_cache_file_open(cache, profile, argv[1], NULL, NULL, why, sizeof why);
    }

    mersey_guest guest = {
        .size = sizeof guest,
        .registers = registers,
        .register_count = 0x10000,
        .memory = (const uint8_t *)memory,
        .memory_bytes = sizeof memory,
        .memory_address = GUEST_ADDRESS,
    };
    mersey_heap *heap = mersey_heap_create(profile);
    uint32_t misses[1024];
    size_t miss_words = mersey_misses_blank(64, misses, 1024);

    bool works = file != NULL;
    for (int frame = 0; frame < 2 && works; frame++) {
        fill_heap(heap, misses, miss_words);
        const mersey_draw *draw = mersey_resolve(resolver, &guest, MERSEY_WORK_DRAW);
        const mersey_variant *variant = mersey_cache_lookup(cache, draw, why, sizeof why);
        if (!variant) {
            printf("compiling: %s\n", why);
            mersey_snapshot *snapshot = mersey_snapshot_create(draw);
            mersey_variant *compiled = mersey_compile(compiler, snapshot);
            mersey_cache_insert(cache, compiled);
            mersey_cache_file_append(file, compiled, NULL, 0);
            mersey_variant_destroy(compiled);
            mersey_snapshot_destroy(snapshot);
            variant = mersey_cache_lookup(cache, draw, NULL, 0);
        }
        works = mersey_variant_error(variant, why, sizeof why) == 0;
        const mersey_shader *shader;
        for (size_t index = 0; (shader = mersey_variant_shader(variant, index)); index++) {
            bind(draw, shader);
        }
    }
    if (!works) {
        fprintf(stderr, "error: %s\n", why);
    }

    mersey_heap_destroy(heap);
    mersey_cache_file_destroy(file);
    mersey_cache_destroy(cache);
    mersey_compiler_destroy(compiler);
    mersey_resolver_destroy(resolver);
    mersey_profile_destroy(profile);
    return works ? 0 : 1;
}
