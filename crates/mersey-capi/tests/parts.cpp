// The calls that the examples do not make. It takes the folder of a job that draws with a vertex attribute,
// buffers, an image and a sampler.

#include <cassert>
#include <cstring>

#include "device.hpp"

using namespace mersey;

static bool has(const std::string &text, const char *part) { return text.find(part) != std::string::npos; }

// `buffer_store_dword v0, v0, s[0:3], 0 idxen`, then `s_endpgm`.
static const uint32_t STORE[] = {0xe0702000, 0x80000000, 0xbf810000};

static void files_and_adreno() {
    auto overrides = sized<mersey_overrides>();
    mersey_overrides_init(&overrides);
    overrides.stage = MERSEY_STAGE_CS;
    overrides.group_size[0] = 8, overrides.group_size[1] = 2, overrides.group_size[2] = 1;
    auto *code = reinterpret_cast<const uint8_t *>(STORE);
    Input input(checked(mersey_input_create, code, sizeof STORE, &overrides));
    assert(!mersey_input_profile(input.get()));

    auto host = sized<mersey_host>();
    assert(mersey_host_init(&host, "a6xx") && host.adreno == 6);
    Profile profile(checked(mersey_profile_create, &host, nullptr));
    assert(has(text(mersey_profile_json, profile.get()), "a6xx"));
    Compiler compiler(mersey_compiler_create());
    mersey_compiler_keep_ir(compiler.get());
    Shaders all(mersey_shaders_create(compiler.get(), profile.get(), input.get()));
    assert(text(mersey_shaders_error, all.get()).empty() && text(mersey_shaders_error_json, all.get()) == "null");
    const mersey_shader *shader = mersey_shaders_get(all.get(), 0);
    size_t count;
    assert(mersey_shader_machine_code(shader, &count) && count > 2 && info(shader).group_size[1] == 2);
    assert(has(text(mersey_shader_assembly, shader), "end") && has(text(mersey_shader_ir, shader), "buffer_store_dword"));
    auto value = [](void *, const char *) { return 4u; };
    auto contents = [](void *, uint32_t, size_t *count) { return *count = 3, &STORE[0]; };
    assert(has(text(mersey_shader_computerator, shader, +value, +contents, nullptr), "@localsize 8, 2, 1"));

    overrides.stage = 99;
    char why[64];
    assert(!mersey_input_create(code, sizeof STORE, &overrides, why, sizeof why) && has(why, "no stage"));
    checked(mersey_host_read_json, &host, "\xef\xbb\xbf{\"subgroup_size\": 16}");
    profile.reset(checked(mersey_profile_create, &host, nullptr));
    assert(mersey_profile_get_host(profile.get(), &(host = sized<mersey_host>())) && host.subgroup_size == 16 && !host.adreno);
}

static void pages() {
    Profile profile(checked(mersey_profile_create, nullptr, nullptr));
    PageTable table(mersey_page_table_create(profile.get()));
    mersey_page_table_map(table.get(), {0x4000, 0xc000}, 0x10000);
    size_t count;
    const uint32_t *words = mersey_page_table_words(table.get(), &count);
    mersey_range bytes;
    assert(words[words[0] + 4] == 0x14000 && mersey_page_table_take_change(table.get(), &bytes) && bytes.end == 4 * count);
    mersey_page_table_unmap(table.get(), {0x8000, 0x8001});
    assert(mersey_page_table_take_change(table.get(), &bytes) && bytes.start == 4 * (words[0] + 4) && bytes.end == bytes.start + 8);
    assert(!mersey_page_table_take_change(table.get(), &bytes));
}

static void stored_states(const mersey_profile *profile, const mersey_variant *variant) {
    auto bytes = array<uint8_t>(mersey_variant_bytes, variant);
    for (uint8_t byte : array<uint8_t>(mersey_variant_state_bytes, variant, "mine", 4)) bytes.push_back(byte);
    Cache cache(mersey_cache_create());
    assert(mersey_cache_load(cache.get(), profile, bytes.data(), bytes.size(), nullptr, nullptr) == 1);
    assert(states(cache.get(), mersey_variant_id(variant)) == std::vector<std::string>{"mine"});
    assert(array<uint8_t>(mersey_cache_bytes, cache.get()) == bytes);
    bytes.push_back(0);
    assert(mersey_cache_lost_bytes(bytes.data(), bytes.size()) == 1);
}

// One descriptor at a time. Gives a bit for each `MERSEY_RESOURCE_` that it has met.
static uint32_t descriptors(const mersey_vk_gpu *gpu, const mersey_draw *draw, const mersey_shader *shader) {
    uint32_t met = 0, index = 0;
    for (const mersey_binding &binding : list(mersey_shader_get_binding, shader)) {
        auto words = array<uint32_t>(mersey_draw_descriptors, draw, shader, index);
        auto buffer = sized<mersey_vk_buffer>();
        auto image = sized<mersey_vk_image>();
        auto sampler = sized<mersey_vk_sampler>();
        if (binding.resource == MERSEY_RESOURCE_SAMPLED_IMAGE) {
            checked(mersey_vk_describe_image, gpu, shader, index, words.data(), &image);
            assert(image.address == uint64_t(words[0]) << 8 && image.view.viewType == VK_IMAGE_VIEW_TYPE_2D);
        } else if (binding.resource == MERSEY_RESOURCE_SAMPLER) {
            // It takes the minimum.
            words[0] |= 1 << 29;
            checked(mersey_vk_describe_sampler, gpu, shader, index, words.data(), nullptr, &sampler);
            assert(sampler.info.pNext == &sampler.reduction && sampler.reduction.reductionMode == VK_SAMPLER_REDUCTION_MODE_MIN);
        } else if (!words.empty()) {
            assert(mersey_vk_describe_buffer(gpu, shader, index, words.data(), &buffer) && uint32_t(buffer.address) == words[0]);
        }
        met |= 1 << binding.resource, index++;
    }
    return met;
}

struct Handles {
    static VkDescriptorBufferInfo any(uint64_t bytes = 16) { return {reinterpret_cast<VkBuffer>(8), 0, bytes}; }
    VkDescriptorBufferInfo buffer(const mersey_vk_buffer &request) { return any(request.bytes); }
    VkDescriptorBufferInfo copy(const mersey_vk_buffer &, uint32_t bytes) { return any(bytes); }
    VkDescriptorBufferInfo upload(const uint32_t *, size_t) { return any(); }
    VkDescriptorBufferInfo own(const mersey_binding &) { return any(); }
    VkDescriptorImageInfo image(const mersey_vk_image &) { return {.imageView = reinterpret_cast<VkImageView>(8)}; }
    VkSampler sampler(const mersey_vk_sampler &) { return reinterpret_cast<VkSampler>(8); }
};

int main(int, char **argv) {
    files_and_adreno();
    pages();

    Device device(false);
    const mersey_vk_gpu *gpu = device.gpu.get();
    assert(has(text(mersey_vk_gpu_driver, gpu), "llvmpipe"));
    auto options = sized<mersey_options>();
    mersey_vk_gpu_get_options(gpu, &options);
    mersey_options_use_one_set(&options, 0, 0);
    options.flags = MERSEY_OPTION_SCALING | MERSEY_OPTION_CONSTANTS_ON_GPU;
    options.layout[MERSEY_HOST_STAGE_VERTEX].push_bytes = options.layout[MERSEY_HOST_STAGE_FRAGMENT].push_bytes = 64;
    Profile profile(checked(mersey_profile_create, &device.host, &options));
    Input input(checked(mersey_input_open_job, (std::string(argv[1]) + "/job.json").c_str(), nullptr));
    auto guest = sized<mersey_guest>();
    mersey_input_get_guest(input.get(), &guest);
    Resolver resolver(mersey_resolver_create(profile.get()));
    const mersey_draw *draw = mersey_resolve(resolver.get(), &guest, MERSEY_WORK_DRAW);
    Variant variant(mersey_compile(Compiler(mersey_compiler_create()).get(), Snapshot(mersey_snapshot_create(draw)).get()));
    const mersey_shader *vertex = shaders(variant.get()).front(), *pixel = shaders(variant.get()).back();
    stored_states(profile.get(), variant.get());

    uint32_t wanted = 1 << MERSEY_RESOURCE_UNIFORM_BUFFER | 1 << MERSEY_RESOURCE_SAMPLED_IMAGE | 1 << MERSEY_RESOURCE_SAMPLER;
    assert(((descriptors(gpu, draw, vertex) | descriptors(gpu, draw, pixel)) & wanted) == wanted);
    auto state = sized<mersey_vk_pipeline_state>();
    checked(mersey_vk_get_pipeline_state, gpu, draw, variant.get(), &state);
    mersey_vertex_input first = list(mersey_shader_get_vertex_input, vertex).at(0);
    auto attribute = sized<mersey_vk_attribute>();
    checked(mersey_vk_describe_attribute, gpu, vertex, 0, array<uint32_t>(mersey_draw_buffer, draw, vertex, first.slot).data(), &attribute);
    assert(attribute.format == state.attributes[first.location].format && attribute.stride > 0);
    VkFormat color, depth, stencil;
    VkPipelineColorBlendAttachmentState blend;
    checked(mersey_vk_describe_target, gpu, &guest, 0, pixel, &color, &blend);
    checked(mersey_vk_describe_depth, gpu, &guest, &depth, &stencil);
    assert(color && color == state.color_formats[0] && blend.colorWriteMask == 15 && depth == state.depth_format);

    // As for push descriptors: the caller makes the layout, and records the writes.
    vk::LayoutInfo layout(checked(mersey_vk_layout_info_create, gpu, variant.get(), 0, nullptr));
    VkDescriptorSetLayoutCreateInfo set;
    assert(!mersey_vk_layout_info_get_set(layout.get(), 1, &set) && mersey_vk_layout_info_get_set(layout.get(), 0, &set));
    Handles handles;
    mersey_vk_resources callbacks = vk::resources(handles);
    vk::Bindings bindings(mersey_vk_bindings_create());
    checked(mersey_vk_bindings_fill, bindings.get(), gpu, draw, variant.get(), 0, &callbacks, nullptr);
    size_t count;
    assert(mersey_vk_bindings_writes(bindings.get(), 0, VK_NULL_HANDLE, &count) && count == set.bindingCount);
    const VkPushConstantRange *ranges = mersey_vk_layout_info_push_ranges(layout.get(), &count);
    VkPushConstantRange range;
    const uint32_t *pushed = mersey_vk_bindings_push(bindings.get(), count - 1, &range);
    assert(pushed && !std::memcmp(&range, &ranges[count - 1], sizeof range) && !mersey_vk_bindings_push(bindings.get(), count, &range));
    auto placement = sized<mersey_placement>();
    const mersey_shader *pusher = range.stageFlags == VK_SHADER_STAGE_VERTEX_BIT ? vertex : pixel;
    assert(array<uint32_t>(mersey_draw_placed_constants, draw, pusher, &placement) == std::vector(pushed, pushed + range.size / 4));

    char why[64];
    callbacks.sampler = nullptr;
    assert(!mersey_vk_bindings_fill(bindings.get(), gpu, draw, variant.get(), 0, &callbacks, nullptr, why, sizeof why) && has(why, "`sampler` is null"));
    assert(!mersey_vk_gpu_create(nullptr, device.instance, device.physical, nullptr, why, sizeof why) && has(why, "loader"));
    assert(!mersey_vk_program_create(device.kit.get(), nullptr, 0, nullptr, why, sizeof why) && has(why, "variant"));
    assert(!mersey_vk_program_create(device.kit.get(), variant.get(), 1, nullptr, why, sizeof why) && has(why, "no pipeline 1"));
}
