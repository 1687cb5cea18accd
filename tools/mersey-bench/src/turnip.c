// Has Turnip compile pipelines, and prints the issue slots and the registers of each stage.
// It is built for ARM64, and runs under QEMU. Standard input has these commands, in numbers of Vulkan:
//
//   m STAGE SUBGROUP_SIZE COUNT WORD...   a module          b SET BINDING TYPE COUNT   a binding
//   a LOCATION FORMAT                     an attribute      t LOCATION FORMAT          a colour target
//   p TOPOLOGY CONTROL_POINTS             compiles all that, and prints a line

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define CHECK(call) ((call) == VK_SUCCESS ? (void)0 : (fprintf(stderr, "failed: %s\n", #call), exit(1)))
#define FUNCTION(name) ((PFN_##name)vkGetDeviceProcAddr(device, #name))
#define INFO(type) .sType = VK_STRUCTURE_TYPE_##type##_CREATE_INFO

enum { SETS = 4, MOST = 256 };

static VkDevice device;
static struct {
    VkPipelineShaderStageCreateInfo stages[5];
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup;
    VkDescriptorSetLayoutBinding bindings[SETS][MOST];
    VkVertexInputAttributeDescription attributes[MOST];
    VkFormat targets[8];
    uint32_t stage_count, binding_counts[SETS], attribute_count, target_count;
} given;

static uint32_t number(void) {
    uint32_t value;
    CHECK(scanf("%u", &value) == 1 ? VK_SUCCESS : VK_INCOMPLETE);
    return value;
}

static void open_device(void) {
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstance instance;
    CHECK(vkCreateInstance(&(VkInstanceCreateInfo){INFO(INSTANCE), .pApplicationInfo = &application}, NULL, &instance));
    VkPhysicalDevice physical;
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    const char *extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
    VkDeviceQueueCreateInfo queue = {INFO(DEVICE_QUEUE), .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {INFO(DEVICE), .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension};
    CHECK(vkCreateDevice(physical, &info, NULL, &device));
}

static void read_module(void) {
    VkPipelineShaderStageCreateInfo *stage = &given.stages[given.stage_count++];
    *stage = (VkPipelineShaderStageCreateInfo){INFO(PIPELINE_SHADER_STAGE), .stage = number(), .pName = "main"};
    given.subgroup.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO;
    if ((given.subgroup.requiredSubgroupSize = number()))
        stage->pNext = &given.subgroup;
    uint32_t count = number(), *words = calloc(count, 4);
    for (uint32_t at = 0; at < count; at++)
        words[at] = number();
    VkShaderModuleCreateInfo info = {INFO(SHADER_MODULE), .codeSize = 4 * count, .pCode = words};
    CHECK(vkCreateShaderModule(device, &info, NULL, &stage->module));
    free(words);
}

static VkPipelineLayout layout(void) {
    VkDescriptorSetLayout sets[SETS];
    for (int at = 0; at < SETS; at++) {
        VkDescriptorSetLayoutCreateInfo info = {INFO(DESCRIPTOR_SET_LAYOUT), .bindingCount = given.binding_counts[at],
                                                .pBindings = given.bindings[at]};
        CHECK(vkCreateDescriptorSetLayout(device, &info, NULL, &sets[at]));
    }
    VkPipelineLayoutCreateInfo info = {INFO(PIPELINE_LAYOUT), .setLayoutCount = SETS, .pSetLayouts = sets,
                                       .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, 128}};
    VkPipelineLayout made;
    CHECK(vkCreatePipelineLayout(device, &info, NULL, &made));
    return made;
}

static VkPipeline compile(uint32_t topology, uint32_t control_points) {
    VkPipelineCreateFlags flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
    VkPipeline made;
    if (given.stages[0].stage == VK_SHADER_STAGE_COMPUTE_BIT) {
        VkComputePipelineCreateInfo info = {INFO(COMPUTE_PIPELINE), .flags = flags, .stage = given.stages[0], .layout = layout()};
        CHECK(vkCreateComputePipelines(device, NULL, 1, &info, NULL, &made));
        return made;
    }
    VkPipelineColorBlendAttachmentState blends[8];
    for (int at = 0; at < 8; at++)
        blends[at] = (VkPipelineColorBlendAttachmentState){.colorWriteMask = 15};
    VkGraphicsPipelineCreateInfo info = {
        INFO(GRAPHICS_PIPELINE), .flags = flags, .stageCount = given.stage_count, .pStages = given.stages, .layout = layout(),
        .pNext = &(VkPipelineRenderingCreateInfo){INFO(PIPELINE_RENDERING), .colorAttachmentCount = given.target_count,
            .pColorAttachmentFormats = given.targets, .depthAttachmentFormat = VK_FORMAT_D32_SFLOAT},
        .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){INFO(PIPELINE_VERTEX_INPUT_STATE),
            .vertexBindingDescriptionCount = 1, .pVertexBindingDescriptions = &(VkVertexInputBindingDescription){.stride = 16},
            .vertexAttributeDescriptionCount = given.attribute_count, .pVertexAttributeDescriptions = given.attributes},
        .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){INFO(PIPELINE_INPUT_ASSEMBLY_STATE), .topology = topology},
        .pTessellationState = &(VkPipelineTessellationStateCreateInfo){INFO(PIPELINE_TESSELLATION_STATE), .patchControlPoints = control_points},
        .pViewportState = &(VkPipelineViewportStateCreateInfo){INFO(PIPELINE_VIEWPORT_STATE), .viewportCount = 1, .scissorCount = 1,
            .pViewports = &(VkViewport){.width = 1, .height = 1}, .pScissors = &(VkRect2D){.extent = {1, 1}}},
        .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){INFO(PIPELINE_RASTERIZATION_STATE), .lineWidth = 1},
        .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){INFO(PIPELINE_MULTISAMPLE_STATE), .rasterizationSamples = 1},
        .pDepthStencilState = &(VkPipelineDepthStencilStateCreateInfo){INFO(PIPELINE_DEPTH_STENCIL_STATE)},
        .pColorBlendState = &(VkPipelineColorBlendStateCreateInfo){INFO(PIPELINE_COLOR_BLEND_STATE),
            .attachmentCount = given.target_count, .pAttachments = blends},
    };
    CHECK(vkCreateGraphicsPipelines(device, NULL, 1, &info, NULL, &made));
    return made;
}

// For each stage: its flag, its issue slots and its registers.
static void report(VkPipeline pipeline) {
    VkPipelineExecutablePropertiesKHR parts[8] = {0};
    uint32_t count = 8;
    VkPipelineInfoKHR whole = {VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, .pipeline = pipeline};
    CHECK(FUNCTION(vkGetPipelineExecutablePropertiesKHR)(device, &whole, &count, parts));
    for (uint32_t part = 0; part < count; part++) {
        VkPipelineExecutableStatisticKHR figures[64] = {0};
        uint32_t length = 64;
        VkPipelineExecutableInfoKHR info = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, NULL, pipeline, part};
        CHECK(FUNCTION(vkGetPipelineExecutableStatisticsKHR)(device, &info, &length, figures));
        printf("%u ", parts[part].stages);
        const char *names[] = {"Instruction Count", "Registers used"};
        for (int name = 0; name < 2; name++)
            for (uint32_t at = 0; at < length; at++)
                if (!strcmp(figures[at].name, names[name]))
                    printf("%u ", (uint32_t)figures[at].value.u64);
    }
    putchar('\n');
}

int main(void) {
    open_device();
    for (char command; scanf(" %c", &command) == 1;) {
        if (command == 'm') {
            read_module();
            continue;
        }
        uint32_t first = number(), second = number();
        if (command == 'b') {
            uint32_t type = number(), count = number();
            given.bindings[first][given.binding_counts[first]++] = (VkDescriptorSetLayoutBinding){second, type, count, VK_SHADER_STAGE_ALL};
        } else if (command == 'a') {
            given.attributes[given.attribute_count++] = (VkVertexInputAttributeDescription){first, 0, second};
        } else if (command == 't') {
            given.targets[first] = second;
            given.target_count = first < given.target_count ? given.target_count : first + 1;
        } else {
            report(compile(first, second));
            memset(&given, 0, sizeof given);
        }
    }
}
