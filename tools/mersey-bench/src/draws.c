// Finds the variants of real draws through the C ABI, as an emulator would.
//
//   draws count|time array|callback STATE...
//
// A state is 65,536 registers, and then each region of memory as its address, its size and its bytes.
// With `count`, each draw is found once in `counted`. With `time`, its nanoseconds are printed.

#include <mersey.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { REGISTERS = 1 << 16, MAX_REGIONS = 255, RECENT = 4093, BATCHES = 50, DRAWS = 200 };

struct region {
    uint64_t address, size;
    uint8_t *bytes;
};

static uint32_t registers[REGISTERS];
static struct region regions[MAX_REGIONS + 1];
static size_t region_count;
static uint8_t recent[RECENT];

static void require(bool is_so, const char *what) {
    if (!is_so) {
        fprintf(stderr, "draws: %s\n", what);
        exit(1);
    }
}

static void load(const char *path) {
    while (region_count > 0) {
        free(regions[--region_count].bytes);
        regions[region_count].size = 0;
    }
    FILE *file = fopen(path, "rb");
    require(file && fread(registers, sizeof registers, 1, file) == 1, "cannot read the registers");
    for (uint64_t head[2]; fread(head, sizeof head, 1, file) == 1;) {
        require(region_count < MAX_REGIONS, "there are too many regions");
        struct region region = {head[0], head[1], malloc(head[1])};
        require(region.bytes && fread(region.bytes, 1, region.size, file) == region.size, "cannot read a region");
        regions[region_count++] = region;
    }
    fclose(file);
}

static uint32_t read_register(void *user, uint16_t offset) {
    (void)user;
    return registers[offset];
}

static bool holds(const struct region *region, uint64_t address) {
    return address - region->address < region->size;
}

// An emulator has a table of pages, so a region is searched for only once.
static const uint8_t *map_memory(void *user, uint64_t address, size_t *bytes) {
    (void)user;
    uint8_t *number = &recent[(address >> 4) % RECENT];
    if (!holds(&regions[*number], address)) {
        for (*number = 0; *number < region_count && !holds(&regions[*number], address); ++*number) {
        }
        if (*number == region_count) {
            return NULL;
        }
    }
    const struct region *it = &regions[*number];
    *bytes = it->size - (address - it->address);
    return it->bytes + (address - it->address);
}

static bool find(mersey_resolver *resolver, const mersey_cache *cache, const mersey_guest *guest) {
    return mersey_cache_lookup(cache, mersey_resolve(resolver, guest, MERSEY_WORK_DRAW), NULL, 0);
}

__attribute__((noipa)) bool counted(mersey_resolver *resolver, const mersey_cache *cache, const mersey_guest *guest) {
    return find(resolver, cache, guest);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

// The least time of a draw, among some batches.
static double least_time(mersey_resolver *resolver, const mersey_cache *cache, const mersey_guest *guest) {
    double least = 1e18;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now();
        for (int draw = 0; draw < DRAWS; draw++) {
            find(resolver, cache, guest);
        }
        double time = (now() - start) / DRAWS;
        least = time < least ? time : least;
    }
    return least;
}

int main(int argc, char **argv) {
    require(argc > 3, "usage: draws count|time array|callback STATE...");
    mersey_guest guest = {.size = sizeof guest, .read_register = read_register, .map_memory = map_memory};
    if (strcmp(argv[2], "array") == 0) {
        guest.registers = registers;
        guest.register_count = REGISTERS;
    }
    mersey_profile *profile = mersey_profile_create(NULL, NULL, NULL, 0);
    mersey_resolver *resolver = mersey_resolver_create(profile);
    mersey_compiler *compiler = mersey_compiler_create();
    mersey_cache *cache = mersey_cache_create();

    for (int at = 3; at < argc; at++) {
        load(argv[at]);
        mersey_snapshot *snapshot = mersey_snapshot_create(mersey_resolve(resolver, &guest, MERSEY_WORK_DRAW));
        mersey_variant *variant = mersey_compile(compiler, snapshot);
        require(mersey_variant_shader(variant, 0), "a draw does not compile");
        mersey_cache_insert(cache, variant);
        mersey_variant_destroy(variant);
        mersey_snapshot_destroy(snapshot);

        require(find(resolver, cache, &guest), "a draw has no variant");
        if (strcmp(argv[1], "count") == 0) {
            counted(resolver, cache, &guest);
        } else {
            printf("%.1f\n", least_time(resolver, cache, &guest));
        }
    }
    mersey_cache_destroy(cache);
    mersey_compiler_destroy(compiler);
    mersey_resolver_destroy(resolver);
    mersey_profile_destroy(profile);
    return 0;
}
