// The Vulkan device, made with what the kit says to enable.

#pragma once

#include <mersey_vulkan.hpp>

// Ends the program with a message. The kit's callbacks cannot throw.
[[noreturn]] void fail(const std::string &message);

inline void must(VkResult result) {
    if (result != VK_SUCCESS) fail("Vulkan gave the error " + std::to_string(result));
}

struct Device {
    VkInstance instance{};
    VkDebugUtilsMessengerEXT messenger{};
    VkPhysicalDevice physical{};
    VkDevice handle{};
    uint32_t family = 0;
    VkQueue queue{};
    PFN_vkCmdDrawMeshTasksEXT draw_mesh_tasks{};
    mersey::vk::Gpu gpu;
    mersey::vk::Device kit;
    mersey_host host = mersey::sized<mersey_host>();

    // With validation, any message of the layer ends the program.
    explicit Device(bool validates, bool may_use_meshes = true);
    Device(const Device &) = delete;
    ~Device();
};
