// The part of an emulator that turns the guest's draws into Vulkan's.

#pragma once

#include "frame.hpp"
#include "pipelines.hpp"

class Emulator {
    const Device &device;
    const uint32_t scale;
    mersey::Profile profile;
    mersey::Resolver resolver;
    mersey::Heap heap;
    mersey::vk::HeapSet heap_set;
    VkDescriptorSetLayout heap_layout{};
    mersey::vk::Bindings bindings{mersey_vk_bindings_create()};

    VkDescriptorSet write_heap(Frame &);
    bool record(const Job &, Frame &);

public:
    Pipelines pipelines;

    // It draws at `scale` times the guest's size.
    Emulator(const Device &, const std::string &cache, bool is_ps5, uint32_t scale);
    ~Emulator();

    // Plays a job as a frame, and saves its results. False if its shaders are not ready yet.
    bool play(const Job &, const std::filesystem::path &folder);
};
