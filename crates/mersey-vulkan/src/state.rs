//! What a draw adds to its variant to make a pipeline.

use ash::vk;

use mersey::{Draw, HostStage, Registers, Shader, Topology};
use mersey_gcn::{ClipCntl, ColorMask, Guest, PrimitiveType, Register, fields};

use crate::error::{Result, require, unsupported, within};
use crate::{Attribute, Gpu, blend_state, color_format, depth_format, pipelines};

/// What a pipeline takes from the V# of a vertex input.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct AttributeState {
    /// The attribute's format.
    pub format: vk::Format,
    /// The stride of its binding.
    pub stride: u32,
}

/// All that a pipeline takes from a draw, besides its variant. It has no padding and no pointers, so its
/// bytes serve as a key, and can be stored with the variant.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PipelineState {
    /// Its size in bytes, by which a later release knows one that was stored.
    pub size: usize,
    /// The ways of the heap that it serves. They start as all, or as 0 if no shader uses the heap's set. Keep
    /// those that the heap has, and the driver drops the code of the rest.
    pub ways: u32,
    /// The shaders store nothing but their misses, and no target is written.
    pub dry_run: vk::Bool32,
    /// What the vertices are drawn as.
    pub topology: vk::PrimitiveTopology,
    /// The control points of a patch, or 0.
    pub patch_control_points: u32,
    /// The vertex attributes, by location.
    pub attributes: [AttributeState; 32],
    /// Depth is clamped, and not clipped.
    pub depth_clamp: vk::Bool32,
    /// The range of depth starts at -1, by `VK_EXT_depth_clip_control`.
    pub negative_one_to_one: vk::Bool32,
    /// The samples of a pixel.
    pub samples: vk::SampleCountFlags,
    /// The format of the depth target, if there is one.
    pub depth_format: vk::Format,
    /// The same for the stencil target.
    pub stencil_format: vk::Format,
    /// How many colour attachments there are.
    pub color_count: u32,
    /// Their formats. That of one without an image is undefined.
    pub color_formats: [vk::Format; 8],
    /// Their write masks and blends.
    pub blends: [vk::PipelineColorBlendAttachmentState; 8],
}

/// The state of a dispatch, or of a draw that has no attributes and no targets.
impl Default for PipelineState {
    fn default() -> Self {
        Self {
            size: size_of::<Self>(),
            ways: u32::MAX,
            samples: vk::SampleCountFlags::TYPE_1,
            // SAFETY: it has only numbers.
            ..unsafe { std::mem::zeroed() }
        }
    }
}

impl PipelineState {
    /// The state of a draw or a dispatch, which these shaders serve. It is that of each of their pipelines.
    pub fn of(gpu: &Gpu, draw: &Draw<'_>, shaders: &[Shader]) -> Result<Self> {
        let mut state = Self::default();
        let mut bindings = shaders.iter().flat_map(|it| &it.reflection().bindings);
        if bindings.all(|it| it.resource.heap_binding().is_none()) {
            state.ways = 0;
        }
        let shaders = pipelines(shaders).last().unwrap_or_default();
        if shaders
            .iter()
            .all(|it| it.reflection().stage != HostStage::Compute)
        {
            state.set_geometry(gpu, draw, shaders)?;
            state.set_targets(gpu, &draw.registers(), shaders)?;
        }
        Ok(state)
    }

    /// Sets only the topology, the attributes and the treatment of depth.
    pub fn set_geometry(&mut self, gpu: &Gpu, draw: &Draw<'_>, shaders: &[Shader]) -> Result<()> {
        let registers = &draw.registers();
        (self.topology, self.patch_control_points) = topology(registers, shaders)?;
        for shader in shaders {
            for input in &shader.reflection().vertex_inputs {
                let most = gpu
                    .limits
                    .max_vertex_input_attributes
                    .min(gpu.limits.max_vertex_input_bindings);
                within(
                    "the number of vertex inputs",
                    input.location + 1,
                    most.min(self.attributes.len() as u32),
                )?;
                let Attribute { format, stride, .. } = Attribute::new(
                    gpu,
                    shader.guest(),
                    input,
                    draw.buffer(shader, input.descriptor),
                )?;
                self.attributes[input.location as usize] = AttributeState { format, stride };
            }
        }
        let clipping = ClipCntl(registers.get(Register::PA_CL_CLIP_CNTL.0));
        self.depth_clamp = is_unclipped(gpu, clipping)?.into();
        let is_ours = draw.profile().options().depth_clip_control && !clipping.dx_clip_space();
        self.negative_one_to_one = is_ours.into();
        Ok(())
    }

    /// Sets only the samples, the formats of the targets and their blends.
    pub fn set_targets(
        &mut self,
        gpu: &Gpu,
        registers: &impl Registers,
        shaders: &[Shader],
    ) -> Result<()> {
        let samples = fields::MSAA_NUM_SAMPLES;
        self.samples =
            vk::SampleCountFlags::from_raw(1 << samples.get(registers.get(samples.dword).into()));
        [self.depth_format, self.stencil_format] = depth_format(gpu, registers)?;

        let enabled = ColorMask(registers.get(Register::CB_TARGET_MASK.0));
        for number in 0..8 {
            let own = shaders.last().and_then(|it| it.reflection().target(number));
            if own.is_none() && enabled.target(number) == 0 {
                continue;
            }
            let (at, format) = (
                usize::from(number),
                color_format(gpu, registers, number, own)?,
            );
            if format != vk::Format::UNDEFINED {
                self.blends[at] = blend_state(gpu, registers, (number, format), own)?;
                (self.color_formats[at], self.color_count) = (format, u32::from(number) + 1);
            }
        }
        Ok(())
    }

    /// Its bytes, to compare or to [store](mersey::Cache::insert_state).
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: it is `repr(C)`, and has only numbers, with no padding.
        unsafe { std::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>()) }
    }

    /// The state that has these bytes, unless they are something else.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let whole: &[u8; size_of::<Self>()] = bytes.try_into().ok()?;
        // SAFETY: there are enough bytes, and any are valid for each field.
        let state = unsafe { whole.as_ptr().cast::<Self>().read_unaligned() };
        (state.size == bytes.len()).then_some(state)
    }
}

const _: () = assert!(size_of::<PipelineState>() == size_of::<usize>() + 4 * (10 + 2 * 32 + 9 * 8));

/// The topology, and the control points of a patch.
fn topology(
    registers: &impl Registers,
    shaders: &[Shader],
) -> Result<(vk::PrimitiveTopology, u32)> {
    use {Option::None, PrimitiveType::*, vk::PrimitiveTopology as Host};
    let code = registers.get(fields::PRIMITIVE_TYPE.dword) & fields::PRIMITIVE_TYPE.mask();
    let own = shaders.iter().find_map(|it| it.reflection().topology);
    let guest = shaders.first().map(Shader::guest).unwrap_or_default();
    let topology = match (
        own,
        PrimitiveType::of(Guest::of_console(guest).generation(), code),
    ) {
        (Some(Topology::Patches(points)), _) => return Ok((Host::PATCH_LIST, points)),
        (Some(Topology::Triangles), _) | (None, Triangles) => Host::TRIANGLE_LIST,
        (Some(Topology::LinesWithAdjacency), _) | (None, LinesAdjacency) => {
            Host::LINE_LIST_WITH_ADJACENCY
        }
        // A mesh pipeline has no topology.
        _ if shaders
            .iter()
            .any(|it| it.reflection().stage == HostStage::Mesh) =>
        {
            Host::TRIANGLE_LIST
        }
        (Some(Topology::Points), _) | (None, Points) => Host::POINT_LIST,
        (Some(Topology::Lines), _) | (None, Lines) => Host::LINE_LIST,
        (None, LineStrip) => Host::LINE_STRIP,
        (None, TriangleFan | Polygon) => Host::TRIANGLE_FAN,
        (None, TriangleStrip | QuadStrip) => Host::TRIANGLE_STRIP,
        (None, LineStripAdjacency) => Host::LINE_STRIP_WITH_ADJACENCY,
        (None, TrianglesAdjacency) => Host::TRIANGLE_LIST_WITH_ADJACENCY,
        (None, TriangleStripAdjacency) => Host::TRIANGLE_STRIP_WITH_ADJACENCY,
        (_, other) => unsupported!("VGT_PRIMITIVE_TYPE {code} ({other:?}) with these stages"),
    };
    Ok((topology, 0))
}

/// Whether depth is not clipped, which Vulkan ties to clamping it.
fn is_unclipped(gpu: &Gpu, control: ClipCntl) -> Result<bool> {
    /// `ZCLIP_NEAR_DISABLE` and `ZCLIP_FAR_DISABLE`.
    const PLANES_OFF: u32 = 0b11 << 26;
    match control.0 & PLANES_OFF {
        0 if !control.clip_disable() => return Ok(false),
        planes if planes == PLANES_OFF || control.clip_disable() => {}
        _ => unsupported!("clipping at only one of the near and far planes"),
    }
    require(
        gpu.enabled.core.depth_clamp,
        "drawing without depth clipping",
    )?;
    Ok(true)
}
