// The memory and the commands of one frame. It stands for an emulator's caches of buffers and textures, and
// is as simple as it can be: it makes all that is asked for afresh, and keeps it until the frame ends.

#pragma once

#include <functional>

#include "device.hpp"
#include "job.hpp"

class Frame {
public:
    VkCommandBuffer commands{};
    VkDescriptorPool pool{};
    // The words of MERSEY_RESOURCE_MISSES.
    std::span<uint32_t> misses;
    // How the pipeline that is being recorded runs.
    mersey_vk_launch launch = mersey::sized<mersey_vk_launch>();
    // The callbacks below, for the kit.
    const mersey_vk_resources resources = mersey::vk::resources(*this);

    Frame(const Device &, const mersey_profile *, const Job &, const mersey_heap *);
    Frame(const Frame &) = delete;
    ~Frame();

    VkDescriptorBufferInfo buffer(const mersey_vk_buffer &);
    VkDescriptorBufferInfo copy(const mersey_vk_buffer &, uint32_t bytes);
    VkDescriptorBufferInfo upload(const uint32_t *words, size_t count);
    VkDescriptorBufferInfo own(const mersey_binding &);
    VkDescriptorImageInfo image(const mersey_vk_image &);
    VkSampler sampler(const mersey_vk_sampler &);

    // Runs the compute pipeline that is bound, and makes its stores visible.
    void dispatch();
    // Starts rendering to new targets of zeros, which have the formats of a pipeline's state.
    void begin_rendering(const mersey_vk_pipeline_state &, VkExtent2D);
    // Runs the commands, and waits for them.
    void finish();
    // Writes each region and target as NAME.bin, and each target also as NAME.png.
    void save(const std::filesystem::path &folder) const;

private:
    struct Buffer {
        VkDescriptorBufferInfo range;
        uint8_t *bytes;
    };
    // Guest memory from the start of a page to the end of a region, and its offset in `memory`.
    struct Span {
        uint64_t start, end, offset;
    };
    struct Target {
        uint32_t number;
        VkFormat format;
        VkExtent2D size;
        Buffer pixels;
    };

    const Device &device;
    const mersey_profile *profile;
    const Job &job;
    const mersey_heap *heap;
    // It runs before `commands`, and fills the images.
    VkCommandBuffer uploads{};
    std::vector<std::function<void()>> downloads, cleanups;
    Buffer memory{}, exports{};
    std::vector<Span> spans;
    std::vector<Target> targets;
    std::vector<std::pair<VkImage, VkImageAspectFlags>> images;

    template <class Handle, class Info, class Destroy>
    Handle make(VkResult (*create)(VkDevice, const Info *, const VkAllocationCallbacks *, Handle *), Destroy, const Info &);
    VkDeviceMemory allocate(const VkMemoryRequirements &, VkMemoryPropertyFlags);
    Buffer zeros(uint64_t bytes);
    std::pair<VkImage, VkImageView> blank_image(VkImageCreateInfo, VkImageViewCreateInfo);
    Buffer guest_memory(uint64_t address, uint64_t bytes) const;
    VkDescriptorBufferInfo page_table();
    const uint32_t *groups() const { return job.is_draw ? launch.groups : job.groups; }
};
