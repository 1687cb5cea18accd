// mersey with callbacks, and with compiles on worker threads. It first compiles again what is stale in
// a cache file, and saves the snapshot of its last miss.
//
//   workers CACHE_FILE SNAPSHOT_FOLDER

#include <future>
#include <iostream>
#include <mersey.hpp>

#include "guest.h"

using Pending = std::vector<std::future<mersey::Variant>>;

static void compile_later(void *pending, mersey_snapshot *snapshot) {
    auto compile = [owned = mersey::Snapshot(snapshot)] {
        mersey::Compiler compiler(mersey_compiler_create());
        return mersey::Variant(mersey_compile(compiler.get(), owned.get()));
    };
    static_cast<Pending *>(pending)->push_back(std::async(std::launch::async, std::move(compile)));
}

static const uint8_t *map_memory(void *, uint64_t address, size_t *bytes) {
    uint64_t offset = address - GUEST_ADDRESS;
    if (offset >= sizeof memory) {
        return nullptr;
    }
    *bytes = sizeof memory - offset;
    return reinterpret_cast<const uint8_t *>(memory) + offset;
}

int main(int argc, char **argv) {
    start_guest();
    auto options = mersey::sized<mersey_options>();
    mersey_options_init(&options);
    options.flags = MERSEY_OPTION_DESCRIBE;
    mersey::Profile profile(mersey_profile_create(nullptr, &options, nullptr, 0));
    mersey::Resolver resolver(mersey_resolver_create(profile.get()));
    mersey::Cache cache(mersey_cache_create());

    Pending pending;
    char why[256] = "give the paths of a cache file and of a folder";
    mersey::CacheFile file(argc != 3 ? nullptr
                                     : mersey_cache_file_open(cache.get(), profile.get(), argv[1],
                                                              compile_later, &pending, why, sizeof why));
    if (!file) {
        std::cerr << "error: " << why << "\n";
        return 1;
    }
    auto collect = [&] {
        for (auto &worker : pending) {
            mersey::Variant variant = worker.get();
            mersey_cache_insert(cache.get(), variant.get());
            mersey_cache_file_append(file.get(), variant.get(), nullptr, 0);
        }
        pending.clear();
    };
    std::cout << "stale entries: " << pending.size() << "\n";
    collect();

    auto guest = mersey::sized<mersey_guest>();
    guest.read_register = [](void *, uint16_t offset) { return registers[offset]; };
    guest.map_memory = map_memory;
    // The target gives floats, and then unsigned integers.
    for (uint32_t target : {0x28, 0x428}) {
        registers[CB_COLOR0_INFO] = target;
        const mersey_draw *draw = mersey_resolve(resolver.get(), &guest, MERSEY_WORK_DRAW);
        if (!mersey_cache_lookup(cache.get(), draw, why, sizeof why)) {
            std::cout << "compiling: " << why << "\n";
            mersey_snapshot *snapshot = mersey_snapshot_create(draw);
            mersey_snapshot_save(snapshot, argv[2], nullptr, 0);
            compile_later(&pending, snapshot);
            collect();
        }
        for (auto shader : mersey::shaders(mersey_cache_lookup(cache.get(), draw, nullptr, 0))) {
            mersey_shader_info info = mersey::info(shader);
            bool describes_itself = mersey::text(mersey_reflect, info.spirv, info.spirv_words) ==
                                    mersey::text(mersey_shader_json, shader);
            std::cout << "stage " << info.host_stage << ", bindings: "
                      << mersey::list(mersey_shader_get_binding, shader).size() << ", constants: "
                      << mersey::array<uint32_t>(mersey_draw_constants, draw, shader).size()
                      << (describes_itself ? ", described" : "");
            for (auto written : mersey::list(mersey_shader_get_target, shader)) {
                std::cout << ", a target of class " << written.number_class;
            }
            std::cout << "\n";
        }
    }
}
