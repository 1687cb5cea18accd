#include "frame.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <png.h>

constexpr uint64_t PAGE = 1 << 14;
// An image's layout while it is filled, while shaders use it, and while it is read back.
constexpr VkImageLayout FILLING = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, LAYOUT = VK_IMAGE_LAYOUT_GENERAL,
                        READING = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;

static uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

// Makes all earlier writes visible to all later commands and to the CPU. It can change an image's layout too.
static void barrier(VkCommandBuffer commands, VkImage image = {}, VkImageAspectFlags aspect = 0, VkImageLayout from = {},
                    VkImageLayout to = {}) {
    VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, any, any | VK_ACCESS_HOST_READ_BIT};
    VkImageMemoryBarrier layout{
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, .srcAccessMask = any, .dstAccessMask = any,
        .oldLayout = from, .newLayout = to, .image = image,
        .subresourceRange = {aspect, 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS}};
    VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    vkCmdPipelineBarrier(commands, all, all | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory, 0, nullptr, image ? 1 : 0, &layout);
}

template <class Handle, class Info, class Destroy>
Handle Frame::make(VkResult (*create)(VkDevice, const Info *, const VkAllocationCallbacks *, Handle *), Destroy destroy,
                   const Info &info) {
    Handle handle;
    must(create(device.handle, &info, nullptr, &handle));
    cleanups.push_back([=, this] { destroy(device.handle, handle, nullptr); });
    return handle;
}

Frame::Frame(const Device &device, const mersey_profile *profile, const Job &job, const mersey_heap *heap)
    : device(device), profile(profile), job(job), heap(heap) {
    VkCommandPool command_pool = make(vkCreateCommandPool, vkDestroyCommandPool,
        {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = device.family});
    for (VkCommandBuffer *each : {&uploads, &commands}) {
        VkCommandBufferAllocateInfo one{
            .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = command_pool, .commandBufferCount = 1};
        VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        must(vkAllocateCommandBuffers(device.handle, &one, each));
        must(vkBeginCommandBuffer(*each, &begin));
    }
    const VkDescriptorPoolSize sizes[] = {
        {VK_DESCRIPTOR_TYPE_SAMPLER, 1024},        {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 4096},
        {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 2048},  {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 64},
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1024}};
    pool = make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
        {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 16, .poolSizeCount = std::size(sizes), .pPoolSizes = sizes});

    // The guest's pages lie in one buffer, behind a page that nothing maps to.
    uint64_t size = PAGE;
    for (const Region &region : job.regions) {
        uint64_t page = region.address / PAGE * PAGE;
        if (spans.empty() || page > round_up(spans.back().end, PAGE)) spans.push_back({page, 0, size});
        spans.back().end = region.address + region.bytes.size();
        size = spans.back().offset + round_up(spans.back().end - spans.back().start, PAGE);
    }
    memory = zeros(size);
    for (const Region &region : job.regions) std::ranges::copy(region.bytes, guest_memory(region.address, 1).bytes);
}

Frame::~Frame() {
    std::for_each(cleanups.rbegin(), cleanups.rend(), [](auto &cleanup) { cleanup(); });
}

VkDeviceMemory Frame::allocate(const VkMemoryRequirements &needs, VkMemoryPropertyFlags wanted) {
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(device.physical, &all);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (all.memoryTypes[type].propertyFlags & wanted) != wanted) type++;
    VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO};
    if (device.host.features & MERSEY_FEATURE_BUFFER_DEVICE_ADDRESS) flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    return make(vkAllocateMemory, vkFreeMemory, {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type});
}

Frame::Buffer Frame::zeros(uint64_t size) {
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
        VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    if (device.host.features & MERSEY_FEATURE_BUFFER_DEVICE_ADDRESS) usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    VkBuffer buffer = make(vkCreateBuffer, vkDestroyBuffer, {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage});
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device.handle, buffer, &needs);
    VkDeviceMemory place = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    void *bytes;
    must(vkBindBufferMemory(device.handle, buffer, place, 0));
    must(vkMapMemory(device.handle, place, 0, size, 0, &bytes));
    return {{buffer, 0, size}, static_cast<uint8_t *>(std::memset(bytes, 0, size))};
}

// As much of it as is mapped, in whole dwords.
Frame::Buffer Frame::guest_memory(uint64_t address, uint64_t bytes) const {
    auto span = std::ranges::upper_bound(spans, address, {}, &Span::end);
    if (span == spans.end() || address < span->start) return {};
    uint64_t offset = span->offset + address - span->start;
    return {{memory.range.buffer, offset, std::min(bytes, round_up(span->end, 4) - address)}, memory.bytes + offset};
}

VkDescriptorBufferInfo Frame::buffer(const mersey_vk_buffer &request) {
    // Emulators copy small buffers, which is cheaper than watching their pages.
    VkDescriptorBufferInfo own = guest_memory(request.address, request.bytes).range;
    bool is_small = own.buffer && own.range <= 1024;
    return is_small && request.flags & MERSEY_VK_BUFFER_CAN_BE_COPIED ? copy(request, own.range) : own;
}

VkDescriptorBufferInfo Frame::copy(const mersey_vk_buffer &request, uint32_t bytes) {
    Buffer from = guest_memory(request.address, std::min<uint64_t>(request.bytes, bytes)), to = zeros(bytes);
    std::copy_n(from.bytes, from.range.range, to.bytes);
    return to.range;
}

VkDescriptorBufferInfo Frame::upload(const uint32_t *words, size_t count) {
    Buffer buffer = zeros(4 * count);
    std::memcpy(buffer.bytes, words, 4 * count);
    return buffer.range;
}

VkDescriptorBufferInfo Frame::page_table() {
    VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = memory.range.buffer};
    uint64_t base = device.host.features & MERSEY_FEATURE_BUFFER_DEVICE_ADDRESS ? vkGetBufferDeviceAddress(device.handle, &query) : 0;
    mersey::PageTable table(mersey_page_table_create(profile));
    for (const Span &span : spans) mersey_page_table_map(table.get(), {span.start, span.end}, base + span.offset);
    size_t count;
    const uint32_t *words = mersey_page_table_words(table.get(), &count);
    return upload(words, count);
}

VkDescriptorBufferInfo Frame::own(const mersey_binding &binding) {
    switch (binding.resource) {
    case MERSEY_RESOURCE_HEAP_TABLE: {
        size_t count;
        const uint32_t *words = mersey_heap_words(heap, &count);
        return upload(words, count);
    }
    case MERSEY_RESOURCE_MISSES: {
        constexpr size_t RECORDS = 4096;
        Buffer list = zeros(4 * mersey_misses_blank(RECORDS, nullptr, 0));
        misses = {reinterpret_cast<uint32_t *>(list.bytes), list.range.range / 4};
        mersey_misses_blank(RECORDS, misses.data(), misses.size());
        return list.range;
    }
    case MERSEY_RESOURCE_PAGE_TABLE: return page_table();
    case MERSEY_RESOURCE_PAGES: return memory.range;
    case MERSEY_RESOURCE_LDS_OVERFLOW: return zeros(uint64_t(binding.bytes) * groups()[0] * groups()[1] * groups()[2]).range;
    case MERSEY_RESOURCE_EXPORTS:
        if (!exports.bytes) exports = zeros(std::max<uint64_t>(launch.exports_bytes, 4));
        return exports.range;
    // The rest start as zeros, and none is larger than the global data share.
    default: return zeros(64 << 10).range;
    }
}

std::pair<VkImage, VkImageView> Frame::blank_image(VkImageCreateInfo info, VkImageViewCreateInfo view) {
    info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    view.image = make(vkCreateImage, vkDestroyImage, info);
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device.handle, view.image, &needs);
    must(vkBindImageMemory(device.handle, view.image, allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0));
    VkImageAspectFlags aspect = view.subresourceRange.aspectMask;
    barrier(uploads, view.image, aspect, VK_IMAGE_LAYOUT_UNDEFINED, FILLING);
    images.push_back({view.image, aspect});
    return {view.image, make(vkCreateImageView, vkDestroyImageView, view)};
}

VkDescriptorImageInfo Frame::image(const mersey_vk_image &info) {
    bool is_null = info.flags & MERSEY_VK_IMAGE_NULL;
    if (!is_null && !guest_memory(info.address, 1).bytes) return {};
    auto [image, view] = blank_image(info.image, info.view);
    const VkImageSubresourceRange &range = info.view.subresourceRange;
    if (is_null) {
        VkClearValue zero{};
        if (range.aspectMask == VK_IMAGE_ASPECT_COLOR_BIT) vkCmdClearColorImage(uploads, image, FILLING, &zero.color, 1, &range);
        else vkCmdClearDepthStencilImage(uploads, image, FILLING, &zero.depthStencil, 1, &range);
        return {.imageView = view, .imageLayout = LAYOUT};
    }
    if (info.image.samples != VK_SAMPLE_COUNT_1_BIT) fail("this example has no multisampled textures");

    // A job's textures are linear, and their levels follow one another. An emulator would detile here.
    uint64_t address = info.address;
    for (uint32_t level = 0; level < info.image.mipLevels; level++) {
        auto halved = [&](uint32_t size) { return std::max(size >> level, 1u); };
        VkExtent3D size{halved(info.image.extent.width), halved(info.image.extent.height), halved(info.image.extent.depth)};
        uint32_t side = info.block_side, pitch = round_up(halved(info.pitch), side);
        uint64_t bytes = pitch / side * (round_up(size.height, side) / side) * size.depth * info.image.arrayLayers * info.block_bytes;
        VkDescriptorBufferInfo texels = guest_memory(address, bytes).range;
        if (texels.range < bytes) fail("a texture goes past the end of its mapping");
        VkBufferImageCopy part{texels.offset, pitch, 0, {range.aspectMask, level, 0, info.image.arrayLayers}, {}, size};
        vkCmdCopyBufferToImage(uploads, texels.buffer, image, FILLING, 1, &part);
        if (info.access != MERSEY_ACCESS_READ && level == range.baseMipLevel) {
            downloads.push_back([=, this, image = image] { vkCmdCopyImageToBuffer(commands, image, READING, texels.buffer, 1, &part); });
        }
        address += bytes;
    }
    return {.imageView = view, .imageLayout = LAYOUT};
}

VkSampler Frame::sampler(const mersey_vk_sampler &sampler) { return make(vkCreateSampler, vkDestroySampler, sampler.info); }

static uint32_t pixel_bytes(VkFormat format) {
    if (format >= VK_FORMAT_R8G8B8A8_UNORM && format <= VK_FORMAT_B8G8R8A8_SRGB) return 4;
    if (format >= VK_FORMAT_R32G32B32A32_UINT && format <= VK_FORMAT_R32G32B32A32_SFLOAT) return 16;
    fail("this example has only targets of four bytes or of four dwords");
}

void Frame::dispatch() {
    vkCmdDispatch(commands, groups()[0], groups()[1], groups()[2]);
    barrier(commands);
}

void Frame::begin_rendering(const mersey_vk_pipeline_state &state, VkExtent2D size) {
    std::vector<VkRenderingAttachmentInfo> colors(state.color_count, {
        .sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, .imageLayout = LAYOUT,
        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR, .storeOp = VK_ATTACHMENT_STORE_OP_STORE});
    for (uint32_t number = 0; number < state.color_count; number++) {
        VkFormat format = state.color_formats[number];
        if (format == VK_FORMAT_UNDEFINED) continue;
        auto [image, view] = blank_image(
            {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D, .format = format,
             .extent = {size.width, size.height, 1}, .mipLevels = 1, .arrayLayers = 1, .samples = VK_SAMPLE_COUNT_1_BIT,
             .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT},
            {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format,
             .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}});
        colors[number].imageView = view;
        Buffer pixels = zeros(uint64_t(pixel_bytes(format)) * size.width * size.height);
        targets.push_back({number, format, size, pixels});
        downloads.push_back([=, this, image = image] {
            VkBufferImageCopy all{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {size.width, size.height, 1}};
            vkCmdCopyImageToBuffer(commands, image, READING, pixels.range.buffer, 1, &all);
        });
    }
    VkRenderingInfo rendering{
        .sType = VK_STRUCTURE_TYPE_RENDERING_INFO, .renderArea = {{}, size}, .layerCount = 1,
        .colorAttachmentCount = state.color_count, .pColorAttachments = colors.data()};
    vkCmdBeginRendering(commands, &rendering);
}

void Frame::finish() {
    for (auto [image, aspect] : images) {
        barrier(uploads, image, aspect, FILLING, LAYOUT);
        barrier(commands, image, aspect, LAYOUT, READING);
    }
    for (auto &download : downloads) download();
    const VkCommandBuffer both[] = {uploads, commands};
    for (VkCommandBuffer each : both) {
        barrier(each);
        must(vkEndCommandBuffer(each));
    }
    VkSubmitInfo submission{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 2, .pCommandBuffers = both};
    must(vkQueueSubmit(device.queue, 1, &submission, VK_NULL_HANDLE));
    must(vkQueueWaitIdle(device.queue));
}

static void write_png(const std::filesystem::path &path, VkFormat format, VkExtent2D size, const uint8_t *pixels) {
    std::vector<uint8_t> bytes(size_t(4) * size.width * size.height);
    for (size_t at = 0; at < bytes.size(); at++) {
        // Of an integer, the picture shows the low byte.
        bytes[at] = pixels[at * pixel_bytes(format) / 4];
        if (format == VK_FORMAT_R32G32B32A32_SFLOAT) {
            float value = reinterpret_cast<const float *>(pixels)[at];
            bytes[at] = value > 0 ? uint8_t(255 * std::min(value, 1.0f) + 0.5f) : 0;
        }
    }
    bool is_bgra = format >= VK_FORMAT_B8G8R8A8_UNORM && format <= VK_FORMAT_B8G8R8A8_SRGB;
    png_image png{.version = PNG_IMAGE_VERSION, .width = size.width, .height = size.height,
                  .format = is_bgra ? PNG_FORMAT_BGRA : PNG_FORMAT_RGBA};
    if (!png_image_write_to_file(&png, path.string().c_str(), 0, bytes.data(), 0, nullptr)) fail(png.message);
}

void Frame::save(const std::filesystem::path &folder) const {
    std::filesystem::create_directories(folder);
    auto write = [&](const std::string &name, const uint8_t *bytes, size_t count) {
        std::ofstream file(folder / (name + ".bin"), std::ios::binary);
        if (!file.write(reinterpret_cast<const char *>(bytes), count).flush()) fail("cannot write to " + folder.string());
    };
    for (const Region &region : job.regions) write(region.name, guest_memory(region.address, 1).bytes, region.bytes.size());
    for (const Target &target : targets) {
        std::string name = "color" + std::to_string(target.number);
        write(name, target.pixels.bytes, target.pixels.range.range);
        write_png(folder / (name + ".png"), target.format, target.size, target.pixels.bytes);
    }
}
