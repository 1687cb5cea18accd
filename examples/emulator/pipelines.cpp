#include "pipelines.hpp"

#include <cstring>

using mersey::checked;

Pipelines::Pipelines(const Device &device, const mersey_profile *profile, const mersey_vk_heap_set *heap,
                     const std::string &path)
    : device(device), heap(heap) {
    auto stale = [](void *self, mersey_snapshot *snapshot) { static_cast<Pipelines *>(self)->compile(0, snapshot); };
    file.reset(checked(mersey_cache_file_open, cache.get(), profile, path.c_str(), +stale, this));
    collect(true);
    for (uint64_t id : mersey::array<uint64_t>(mersey_cache_ids, cache.get())) {
        for (const std::string &bytes : mersey::states(cache.get(), id)) {
            // A state that an older release stored may be shorter.
            auto state = mersey::sized<mersey_vk_pipeline_state>();
            mersey_vk_get_pipeline_state(nullptr, nullptr, nullptr, &state, nullptr, 0);
            std::memcpy(&state, bytes.data(), std::min(bytes.size(), sizeof state));
            state.size = sizeof state;
            const mersey_variant *variant = mersey_cache_get(cache.get(), id);
            for (size_t number = 0; number < mersey_vk_pipeline_count(variant); number++) pipeline(variant, number, state);
        }
    }
}

Pipelines::~Pipelines() {
    for (auto &[key, entry] : entries) {
        for (auto &[state, pipeline] : entry.pipelines) vkDestroyPipeline(device.handle, pipeline, nullptr);
    }
}

void Pipelines::compile(uint64_t programs, mersey_snapshot *snapshot) {
    workers.emplace(programs, std::async(std::launch::async, [owned = mersey::Snapshot(snapshot)] {
        mersey::Compiler compiler(mersey_compiler_create());
        return mersey::Variant(mersey_compile(compiler.get(), owned.get()));
    }));
}

void Pipelines::collect(bool waits) {
    for (auto worker = workers.begin(); worker != workers.end();) {
        if (!waits && worker->second.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
            ++worker;
            continue;
        }
        mersey::Variant variant = worker->second.get();
        checked(mersey_cache_file_append, file.get(), variant.get());
        mersey_cache_insert(cache.get(), variant.get());
        worker = workers.erase(worker);
        compiled++;
    }
}

const mersey_variant *Pipelines::variant(const mersey_draw *draw) {
    const mersey_variant *variant = mersey_cache_lookup(cache.get(), draw, nullptr, 0);
    if (!variant && !workers.contains(mersey_draw_programs_id(draw))) {
        compile(mersey_draw_programs_id(draw), mersey_snapshot_create(draw));
    }
    return variant;
}

Pipelines::Pipeline Pipelines::pipeline(const mersey_variant *variant, size_t number, const mersey_vk_pipeline_state &state) {
    Entry &entry = entries[{mersey_variant_shader(variant, 0), number}];
    if (!entry.program) entry.program.reset(checked(mersey_vk_program_create, device.kit.get(), variant, number, heap));
    std::string_view key(reinterpret_cast<const char *>(&state), sizeof state);
    auto known = entry.pipelines.find(key);
    if (known == entry.pipelines.end()) {
        known = entry.pipelines.emplace(key, build(variant, number, entry.program.get(), state)).first;
        if (mersey_cache_insert_state(cache.get(), mersey_variant_id(variant), &state, sizeof state)) {
            checked(mersey_cache_file_append_state, file.get(), variant, &state, sizeof state);
        }
    }
    return {entry.program.get(), known->second};
}

VkPipeline Pipelines::build(const mersey_variant *variant, size_t number, const mersey_vk_program *program,
                            const mersey_vk_pipeline_state &state) {
    mersey::vk::PipelineInfo info(checked(mersey_vk_pipeline_info_create, device.gpu.get(), variant, number,
                                          mersey_vk_program_modules(program), mersey_vk_program_layout(program), &state));
    VkPipeline pipeline;
    VkComputePipelineCreateInfo compute = mersey_vk_pipeline_info_compute(info.get());
    if (compute.stage.stage == VK_SHADER_STAGE_COMPUTE_BIT) {
        must(vkCreateComputePipelines(device.handle, VK_NULL_HANDLE, 1, &compute, nullptr, &pipeline));
    } else {
        // An emulator would add its culling, and its tests of depth and stencil.
        VkGraphicsPipelineCreateInfo graphics = mersey_vk_pipeline_info_graphics(info.get());
        must(vkCreateGraphicsPipelines(device.handle, VK_NULL_HANDLE, 1, &graphics, nullptr, &pipeline));
    }
    built++;
    return pipeline;
}
