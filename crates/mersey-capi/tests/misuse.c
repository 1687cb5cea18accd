// What C callers get wrong, and callers that were compiled against an older or a newer header.

#undef NDEBUG
#include <assert.h>
#include <mersey.h>
#include <stdlib.h>

#include "../../../examples/embed/guest.h"

static void nulls_are_harmless(void) {
    char why[64];
    assert(!mersey_resolver_create(NULL) && !mersey_resolve(NULL, NULL, MERSEY_WORK_DRAW));
    assert(!mersey_compile(NULL, NULL) && !mersey_snapshot_create(NULL) && !mersey_variant_shader(NULL, 0));
    assert(!mersey_cache_lookup(NULL, NULL, NULL, 0) && !mersey_cache_insert(NULL, NULL));
    assert(!mersey_draw_descriptors(NULL, NULL, 0, NULL, 9) && !mersey_shader_get_info(NULL, NULL));
    assert(!mersey_identify(NULL, 0, NULL) && !mersey_reflect(NULL, 5, why, sizeof why));
    assert(!mersey_snapshot_save(NULL, "x", why, sizeof why) && !strcmp(why, "the snapshot is null"));
    mersey_variant_destroy(NULL);
}

static void structures_have_any_size(void) {
    // AddressSanitizer sees any access past these allocations.
    mersey_host *older = malloc(offsetof(mersey_host, quirks));
    memcpy(older, &(size_t){offsetof(mersey_host, quirks)}, sizeof(size_t));
    assert(mersey_host_init(older, NULL));
    struct { mersey_options known; uint64_t later; } newer = {{.size = sizeof newer}, 7};
    assert(mersey_options_init(&newer.known) && newer.later == 7 && newer.known.size == sizeof newer);

    mersey_profile *given = mersey_profile_create(older, &newer.known, NULL, 0);
    mersey_profile *plain = mersey_profile_create(NULL, NULL, NULL, 0);
    assert(given && mersey_profile_fingerprint(given) == mersey_profile_fingerprint(plain));
    mersey_profile_destroy(given);
    mersey_profile_destroy(plain);
    free(older);

    mersey_host unsized = {.size = 0};
    assert(!mersey_host_init(&unsized, NULL));
}

static void bad_options_say_why(void) {
    char why[12];
    mersey_host host = {.size = sizeof host};
    mersey_options options = {.size = sizeof options};
    assert(!mersey_host_init(&host, "voodoo") && mersey_host_init(&host, "Apple") && mersey_options_init(&options));
    host.subgroup_size = 3;
    assert(!mersey_profile_create(&host, NULL, why, sizeof why) && !strcmp(why, "the host's "));
    options.loop_turns = 9;
    assert(mersey_options_use_one_set(&options, 2, 10) && !mersey_options_use_one_set(NULL, 2, 10));
    const mersey_stage_layout *fragment = &options.layout[MERSEY_HOST_STAGE_FRAGMENT];
    assert(fragment->set == 2 && fragment->first_binding == 14 && options.loop_turns == 9);
    options.tweaks = "{";
    assert(!mersey_profile_create(NULL, &options, why, sizeof why) && !strcmp(why, "the tweaks:"));
}

static void overwritten_code_fails_and_the_failure_is_stored(void) {
    mersey_profile *profile = mersey_profile_create(NULL, NULL, NULL, 0);
    mersey_resolver *resolver = mersey_resolver_create(profile);
    mersey_guest guest = {sizeof guest, registers, 0x10000, (uint8_t *)memory, sizeof memory, GUEST_ADDRESS, NULL, NULL, NULL};
    mersey_identity identity = {.size = sizeof identity};
    assert(mersey_identify(&guest, GUEST_ADDRESS, &identity) && identity.bytes == 24);
    assert(!mersey_resolve(resolver, &guest, 99));
    mersey_range code;
    const mersey_draw *draw = mersey_resolve(resolver, &guest, MERSEY_WORK_ALONE + MERSEY_STAGE_VS);
    assert(mersey_draw_code_ranges(draw, &code, 1) > 0 && code.start == GUEST_ADDRESS && !mersey_draw_flags(draw));

    memory[0] = 0xffffffff;
    mersey_resolver_invalidate(resolver, code);
    draw = mersey_resolve(resolver, &guest, MERSEY_WORK_DRAW);
    mersey_snapshot *snapshot = mersey_snapshot_create(draw);
    mersey_compiler *compiler = mersey_compiler_create();
    mersey_variant *variant = mersey_compile(compiler, snapshot);
    char text[512];
    assert(!mersey_variant_shader(variant, 0) && mersey_variant_error(variant, text, sizeof text) == strlen(text));
    assert(mersey_variant_error_json(variant, text, sizeof text) && strstr(text, "\"bad_code\""));

    size_t count = mersey_variant_bytes(variant, NULL, 0);
    uint8_t *bytes = malloc(count);
    mersey_cache *cache = mersey_cache_create();
    assert(mersey_variant_bytes(variant, bytes, count) == count);
    assert(mersey_cache_load(cache, profile, bytes, count - 1, NULL, NULL) == 0);
    assert(mersey_cache_load(cache, profile, bytes, count, NULL, NULL) == 1);
    assert(mersey_variant_id(mersey_cache_lookup(cache, draw, NULL, 0)) == mersey_variant_id(variant));

    uint64_t id;
    assert(mersey_cache_ids(cache, &id, 1) == 1 && mersey_variant_id(mersey_cache_get(cache, id)) == mersey_variant_id(variant));
    assert(!mersey_cache_get(cache, id + 1) && !mersey_cache_get(NULL, id) && !mersey_cache_ids(NULL, &id, 1));

    free(bytes);
    mersey_profile_destroy(profile);
    mersey_cache_destroy(cache);
    mersey_compiler_destroy(compiler);
    mersey_variant_destroy(variant);
    mersey_snapshot_destroy(snapshot);
    mersey_resolver_destroy(resolver);
}

static void a_heap_gives_places_and_changes(void) {
    mersey_profile *profile = mersey_profile_create(NULL, NULL, NULL, 0);
    mersey_heap *heap = mersey_heap_create(profile);
    mersey_binding element = {.size = sizeof element}, array = {.size = sizeof array};
    mersey_range change;
    size_t count;
    assert(mersey_heap_words(heap, &count) && mersey_heap_take_change(heap, &change) && change.end == 4 * count);

    // The list of a shader that has missed one flat image, in its second record.
    uint32_t list[22];
    const uint32_t record[10] = {1, 3, 0x1000, 10 << 20, 0, 0x90000fac};
    assert(mersey_misses_blank(2, list, 22) == 22 && !mersey_misses_descriptors(list, 22, NULL, 0));
    memcpy(&list[12], record, sizeof record);
    mersey_heap_key key;
    assert(mersey_misses_descriptors(list, 22, &key, 1) == 1 && key.words[0] == 0x1000);
    assert(!mersey_misses_pages(list, 22, NULL, 0) && !mersey_misses_approximated(list, 22, NULL, 0));
    assert(!mersey_misses_overflowed(list, 22) && !mersey_misses_overflowed(NULL, 22));

    assert(mersey_heap_ways(heap) == MERSEY_REPORTING_WAY);
    assert(mersey_heap_insert(heap, &key, &element) == 0 && mersey_heap_insert(heap, &key, NULL) == MERSEY_NONE);
    assert(element.resource == MERSEY_RESOURCE_SAMPLED_IMAGE && element.view == MERSEY_VIEW_D2 && element.set == 4);
    assert(mersey_profile_get_heap_binding(profile, element.binding, &array) && !mersey_profile_get_heap_binding(profile, 99, &array));
    assert(array.flags & MERSEY_BINDING_ARRAY && array.count == 0 && array.view == element.view);
    assert(mersey_heap_ways(heap) != MERSEY_REPORTING_WAY);
    assert(mersey_heap_take_change(heap, &change) && change.end - change.start == 48 && !mersey_heap_take_change(heap, &change));
    assert(mersey_heap_words(heap, NULL)[change.start / 4] == 0x1000);
    assert(mersey_heap_remove(heap, &key, NULL) == 0 && mersey_heap_remove(heap, &key, NULL) == MERSEY_NONE);
    assert(mersey_heap_insert(NULL, &key, NULL) == MERSEY_NONE && mersey_heap_insert(heap, NULL, NULL) == MERSEY_NONE);

    mersey_heap_destroy(heap);
    mersey_profile_destroy(profile);
}

int main(void) {
    start_guest();
    nulls_are_harmless();
    structures_have_any_size();
    bad_options_say_why();
    a_heap_gives_places_and_changes();
    overwritten_code_fails_and_the_failure_is_stored();
}
