// mersey's Vulkan kit for C++17: handles that own, and resources as an object. MIT OR Apache-2.0.

#ifndef MERSEY_VULKAN_HPP
#define MERSEY_VULKAN_HPP

#include "mersey.hpp"
#include "mersey_vulkan.h"

namespace mersey::vk {

using Gpu = std::unique_ptr<mersey_vk_gpu, Deleter<mersey_vk_gpu_destroy>>;
using Device = std::unique_ptr<mersey_vk_device, Deleter<mersey_vk_device_destroy>>;
using LayoutInfo = std::unique_ptr<mersey_vk_layout_info, Deleter<mersey_vk_layout_info_destroy>>;
using Program = std::unique_ptr<mersey_vk_program, Deleter<mersey_vk_program_destroy>>;
using PipelineInfo = std::unique_ptr<mersey_vk_pipeline_info, Deleter<mersey_vk_pipeline_info_destroy>>;
using Bindings = std::unique_ptr<mersey_vk_bindings, Deleter<mersey_vk_bindings_destroy>>;
using HeapSet = std::unique_ptr<mersey_vk_heap_set, Deleter<mersey_vk_heap_set_destroy>>;

// The callbacks for an object that has a method of each one's name. No method may throw.
template <class T> mersey_vk_resources resources(T &object) {
    auto all = sized<mersey_vk_resources>();
    all.user = &object;
    all.buffer = [](void *it, auto *request) { return static_cast<T *>(it)->buffer(*request); };
    all.copy = [](void *it, auto *request, uint32_t bytes) { return static_cast<T *>(it)->copy(*request, bytes); };
    all.upload = [](void *it, const uint32_t *words, size_t count) { return static_cast<T *>(it)->upload(words, count); };
    all.own = [](void *it, auto *binding) { return static_cast<T *>(it)->own(*binding); };
    all.image = [](void *it, auto *image) { return static_cast<T *>(it)->image(*image); };
    all.sampler = [](void *it, auto *sampler) { return static_cast<T *>(it)->sampler(*sampler); };
    return all;
}

} // namespace mersey::vk

#endif
