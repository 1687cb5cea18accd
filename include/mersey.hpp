// mersey for C++17: handles that own, and arrays and text as containers. MIT OR Apache-2.0.
// Every function of mersey.h takes a handle's get().

#ifndef MERSEY_HPP
#define MERSEY_HPP

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "mersey.h"

namespace mersey {

template <auto Destroy> struct Deleter {
    template <class T> void operator()(T *handle) const noexcept { Destroy(handle); }
};

using Profile = std::unique_ptr<mersey_profile, Deleter<mersey_profile_destroy>>;
using Resolver = std::unique_ptr<mersey_resolver, Deleter<mersey_resolver_destroy>>;
using Snapshot = std::unique_ptr<mersey_snapshot, Deleter<mersey_snapshot_destroy>>;
using Compiler = std::unique_ptr<mersey_compiler, Deleter<mersey_compiler_destroy>>;
using Variant = std::unique_ptr<mersey_variant, Deleter<mersey_variant_destroy>>;
using Cache = std::unique_ptr<mersey_cache, Deleter<mersey_cache_destroy>>;
using CacheFile = std::unique_ptr<mersey_cache_file, Deleter<mersey_cache_file_destroy>>;
using Heap = std::unique_ptr<mersey_heap, Deleter<mersey_heap_destroy>>;
using PageTable = std::unique_ptr<mersey_page_table, Deleter<mersey_page_table_destroy>>;
using Input = std::unique_ptr<mersey_input, Deleter<mersey_input_destroy>>;
using Shaders = std::unique_ptr<mersey_shaders, Deleter<mersey_shaders_destroy>>;

// A structure of zeros that knows its size.
template <class T> T sized() {
    T structure{};
    structure.size = sizeof(T);
    return structure;
}

// What a function with `out` and `capacity` gives: array<uint32_t>(mersey_draw_constants, draw, shader).
template <class T, class Function, class... Arguments>
std::vector<T> array(Function function, Arguments... arguments) {
    std::vector<T> items(function(arguments..., nullptr, 0));
    function(arguments..., items.data(), items.size());
    return items;
}

// The same for text: text(mersey_variant_error, variant).
template <class Function, class... Arguments>
std::string text(Function function, Arguments... arguments) {
    std::string letters(function(arguments..., nullptr, 0), '\0');
    function(arguments..., letters.data(), letters.size() + 1);
    return letters;
}

// What a function with `why` and `capacity` gives, or else std::runtime_error with that text:
// checked(mersey_profile_create, &host, &options).
template <class Function, class... Arguments> auto checked(Function function, Arguments... arguments) {
    char why[1024];
    auto result = function(arguments..., why, sizeof why);
    if (!result) {
        throw std::runtime_error(why);
    }
    return result;
}

// The bytes of each pipeline state of a variant.
inline std::vector<std::string> states(const mersey_cache *cache, uint64_t id) {
    std::vector<std::string> all;
    for (size_t count; const void *state = mersey_cache_state(cache, id, all.size(), &count);) {
        all.emplace_back(static_cast<const char *>(state), count);
    }
    return all;
}

// All of a shader's bindings, vertex inputs, targets or streams: list(mersey_shader_get_binding, shader).
template <class T>
std::vector<T> list(bool (*get)(const mersey_shader *, size_t, T *), const mersey_shader *shader) {
    std::vector<T> items;
    for (T item = sized<T>(); get(shader, items.size(), &item);) {
        items.push_back(item);
    }
    return items;
}

inline std::vector<const mersey_shader *> shaders(const mersey_variant *variant) {
    std::vector<const mersey_shader *> all;
    while (const mersey_shader *shader = mersey_variant_shader(variant, all.size())) {
        all.push_back(shader);
    }
    return all;
}

inline mersey_shader_info info(const mersey_shader *shader) {
    auto described = sized<mersey_shader_info>();
    mersey_shader_get_info(shader, &described);
    return described;
}

} // namespace mersey

#endif
