#include "emulator.hpp"

using mersey::checked;

static mersey_profile *make_profile(const Device &device, bool is_ps5, uint32_t scale) {
    auto options = mersey::sized<mersey_options>();
    mersey_vk_gpu_get_options(device.gpu.get(), &options);
    if (is_ps5) options.flags |= MERSEY_OPTION_PS5;
    if (scale != 1) options.flags |= MERSEY_OPTION_SCALING;
    return checked(mersey_profile_create, &device.host, &options);
}

// The length of each of the heap's arrays. A game would need thousands in some.
constexpr uint32_t HEAP_LENGTH = 64;

Emulator::Emulator(const Device &device, const std::string &cache, bool is_ps5, uint32_t scale)
    : device(device), scale(scale), profile(make_profile(device, is_ps5, scale)),
      resolver(mersey_resolver_create(profile.get())), heap_set(mersey_vk_heap_set_create(profile.get(), &HEAP_LENGTH, 1)),
      pipelines(device, profile.get(), heap_set.get(), cache) {
    auto arrays = mersey::array<VkDescriptorSetLayoutBinding>(mersey_vk_heap_set_bindings, heap_set.get());
    VkDescriptorSetLayoutCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = uint32_t(arrays.size()), .pBindings = arrays.data()};
    must(vkCreateDescriptorSetLayout(device.handle, &info, nullptr, &heap_layout));
    heap.reset(mersey_heap_create(profile.get()));
    mersey_vk_bindings_scale_targets(bindings.get(), scale, scale);
}

Emulator::~Emulator() { vkDestroyDescriptorSetLayout(device.handle, heap_layout, nullptr); }

// From the guest's registers to vkCmdDraw.
bool Emulator::record(const Job &job, Frame &frame) {
    const mersey_vk_gpu *gpu = device.gpu.get();
    const mersey_draw *draw = mersey_resolve(resolver.get(), &job.guest, job.is_draw ? MERSEY_WORK_DRAW : MERSEY_WORK_DISPATCH);
    const mersey_variant *variant = pipelines.variant(draw);
    if (!variant) return false;

    auto state = mersey::sized<mersey_vk_pipeline_state>();
    checked(mersey_vk_get_pipeline_state, gpu, draw, variant, &state);
    VkDescriptorSet heap_handle = state.ways ? write_heap(frame) : VK_NULL_HANDLE;
    state.ways &= mersey_heap_ways(heap.get());

    // A variant may have compute passes before its last pipeline.
    mersey_vk_bindings_set_counts(bindings.get(), job.vertices, job.instances, 0, 0);
    auto call = mersey::sized<mersey_vk_draw>();
    for (size_t number = 0; number < mersey_vk_pipeline_count(variant); number++) {
        checked(mersey_vk_get_launch, variant, number, job.vertices, job.instances, &frame.launch);
        auto [program, pipeline] = pipelines.pipeline(variant, number, state);
        checked(mersey_vk_bindings_fill, bindings.get(), gpu, draw, variant, number, &frame.resources, &call);
        checked(mersey_vk_bindings_record, bindings.get(), program, frame.commands, frame.pool, heap_handle);
        bool is_compute = !job.is_draw || frame.launch.command == MERSEY_VK_COMMAND_DISPATCH;
        vkCmdBindPipeline(frame.commands, is_compute ? VK_PIPELINE_BIND_POINT_COMPUTE : VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
        if (is_compute) frame.dispatch();
    }
    if (!job.is_draw) return true;

    VkRect2D area{.extent = {scale * job.width, scale * job.height}};
    VkExtent2D view = call.window_size ? VkExtent2D{call.window_size, call.window_size} : area.extent;
    VkViewport viewport{.width = float(view.width), .height = float(view.height), .maxDepth = 1};
    frame.begin_rendering(state, area.extent);
    vkCmdSetViewport(frame.commands, 0, 1, &viewport);
    vkCmdSetScissor(frame.commands, 0, 1, &area);
    auto [x, y, z] = frame.launch.groups;
    if (frame.launch.command == MERSEY_VK_COMMAND_DRAW_MESH_TASKS) device.draw_mesh_tasks(frame.commands, x, y, z);
    else if (frame.launch.command == MERSEY_VK_COMMAND_DRAW) vkCmdDraw(frame.commands, frame.launch.vertices, 1, 0, 0);
    else vkCmdDraw(frame.commands, job.vertices, job.instances, call.first_vertex, call.first_instance);
    vkCmdEndRendering(frame.commands);
    return true;
}

// The views of a frame end with it, so each frame has a new set. An emulator would keep its set, and
// write only what has changed.
VkDescriptorSet Emulator::write_heap(Frame &frame) {
    VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, frame.pool, 1, &heap_layout};
    VkDescriptorSet set;
    must(vkAllocateDescriptorSets(device.handle, &info, &set));
    mersey_vk_heap_set_reset(heap_set.get());
    size_t count;
    auto *writes = checked(mersey_vk_heap_set_writes, heap_set.get(), device.gpu.get(), set, &frame.resources, &count);
    vkUpdateDescriptorSets(device.handle, count, writes, 0, nullptr);
    return set;
}

bool Emulator::play(const Job &job, const std::filesystem::path &folder) {
    // A frame that has missed a texture is played again, from the job's own memory.
    std::vector<mersey_heap_key> keys;
    for (bool has_grown = true; has_grown;) {
        Frame frame(device, profile.get(), job, heap.get());
        if (!record(job, frame)) return false;
        frame.finish();
        checked(mersey_vk_heap_set_insert, heap_set.get(), heap.get(), frame.misses.data(), frame.misses.size(), &has_grown);
        for (auto &key : mersey::array<mersey_heap_key>(mersey_misses_descriptors, frame.misses.data(), frame.misses.size())) {
            keys.push_back(key);
        }
        if (!has_grown) frame.save(folder);
    }
    // The next job has other memory, and so other textures.
    for (auto &key : keys) mersey_vk_heap_set_remove(heap_set.get(), heap.get(), &key);
    return true;
}
