// The variants and their pipelines. They are compiled on workers, and kept in a file for the next start.

#pragma once

#include <future>
#include <map>

#include "device.hpp"

class Pipelines {
public:
    struct Pipeline {
        const mersey_vk_program *program;
        VkPipeline handle;
    };
    // How many variants have been compiled, and how many pipelines have been built.
    size_t compiled = 0, built = 0;

    // Builds every pipeline that the file knows of.
    Pipelines(const Device &, const mersey_profile *, const mersey_vk_heap_set *, const std::string &path);
    ~Pipelines();

    // The variant for a draw. If there is none, a worker compiles it, and a later frame gets it.
    const mersey_variant *variant(const mersey_draw *);
    Pipeline pipeline(const mersey_variant *, size_t number, const mersey_vk_pipeline_state &);
    // Takes in what the workers have finished. It can wait for them all.
    void collect(bool waits);

private:
    const Device &device;
    const mersey_vk_heap_set *heap;
    mersey::Cache cache{mersey_cache_create()};
    mersey::CacheFile file;
    // By the id of their programs. The entries that were stale have 0.
    std::multimap<uint64_t, std::future<mersey::Variant>> workers;

    struct Entry {
        mersey::vk::Program program;
        // By the bytes of their state.
        std::map<std::string, VkPipeline, std::less<>> pipelines;
    };
    // By a variant's first shader, which stays where it is for as long as the cache, and the pipeline's number.
    std::map<std::pair<const mersey_shader *, size_t>, Entry> entries;

    void compile(uint64_t programs, mersey_snapshot *);
    VkPipeline build(const mersey_variant *, size_t number, const mersey_vk_program *, const mersey_vk_pipeline_state &);
};
