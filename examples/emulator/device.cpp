#include "device.hpp"

#include <cstdlib>
#include <iostream>

void fail(const std::string &message) {
    std::cerr << "error: " << message << std::endl;
    std::_Exit(1);
}

#define EXTENSION(name) reinterpret_cast<PFN_##name>(vkGetInstanceProcAddr(instance, #name))

Device::Device(bool validates, bool may_use_meshes) {
    const char *layer = "VK_LAYER_KHRONOS_validation", *debug = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info{
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application,
        .enabledLayerCount = validates, .ppEnabledLayerNames = &layer,
        .enabledExtensionCount = validates, .ppEnabledExtensionNames = &debug};
    must(vkCreateInstance(&instance_info, nullptr, &instance));
    if (validates) {
        VkDebugUtilsMessengerCreateInfoEXT info{
            .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
            .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
            .pfnUserCallback = [](auto, auto, auto *data, void *) -> VkBool32 { fail(data->pMessage); }};
        must(EXTENSION(vkCreateDebugUtilsMessengerEXT)(instance, &info, nullptr, &messenger));
    }

    uint32_t count = 1;
    if (vkEnumeratePhysicalDevices(instance, &count, &physical) < 0 || count == 0) fail("there is no Vulkan device");
    VkQueueFamilyProperties families[16];
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &(count = std::size(families)), families);
    while (family + 1 < count && !(families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT)) family++;

    gpu.reset(mersey::checked(mersey_vk_gpu_create, vkGetInstanceProcAddr, instance, physical, nullptr));
    size_t extension_count;
    const char *const *extensions = mersey_vk_gpu_extensions(gpu.get(), &extension_count);
    float priority = 1;
    VkDeviceQueueCreateInfo queue_info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
        .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo device_info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pNext = mersey_vk_gpu_features(gpu.get()),
        .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue_info,
        .enabledExtensionCount = uint32_t(extension_count), .ppEnabledExtensionNames = extensions};
    must(vkCreateDevice(physical, &device_info, nullptr, &handle));
    kit.reset(mersey_vk_device_create(gpu.get(), handle));
    mersey_vk_gpu_get_host(gpu.get(), &host);
    if (!may_use_meshes) host.features &= ~MERSEY_FEATURE_MESH;
    draw_mesh_tasks = EXTENSION(vkCmdDrawMeshTasksEXT);
    vkGetDeviceQueue(handle, family, 0, &queue);
}

Device::~Device() {
    vkDestroyDevice(handle, nullptr);
    if (messenger) EXTENSION(vkDestroyDebugUtilsMessengerEXT)(instance, messenger, nullptr);
    vkDestroyInstance(instance, nullptr);
}
