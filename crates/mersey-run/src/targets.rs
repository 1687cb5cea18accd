//! The attachments of a draw.

use ash::vk;
use mersey::{NumberClass, Target};
use mersey_job::{Draw, Picture, RegisterFile, Results, TargetFormat};
use mersey_vulkan::{Gpu, PipelineState, blend_state, color_format, write_mask};

use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::error::{Error, Result, unsupported, within};
use crate::image::{Image, LAYOUT, StagedLevel};
use crate::scope::Scope;

struct Attachment<'s> {
    format: vk::Format,
    blend: vk::PipelineColorBlendAttachmentState,
    pixel_bytes: u32,
    resolve: vk::ResolveModeFlags,
    /// The image that is read back, and then any with several samples, which is drawn to.
    images: Vec<(Image<'s>, vk::ImageView)>,
}

pub(crate) struct Targets<'s> {
    /// The draw's targets, then spare attachments for any more that the shader writes.
    colors: Vec<Attachment<'s>>,
    /// The depths, and the stencil values if there are any.
    depth: Option<Attachment<'s>>,
}

impl<'s> Targets<'s> {
    /// `written` is what the pixel shader exports.
    pub fn new(
        scope: &'s Scope<'_>,
        draw: &Draw,
        registers: &RegisterFile,
        written: &[Target],
    ) -> Result<Self> {
        let (gpu, limits) = (&scope.device.gpu, scope.device.gpu.limits());
        let count = written
            .iter()
            .map(|target| target.location + 1)
            .fold(draw.targets.len() as u32, u32::max);
        within("the number of targets", count, limits.max_color_attachments)?;
        within(
            "the width of a draw",
            draw.width,
            limits.max_framebuffer_width,
        )?;
        within(
            "the height of a draw",
            draw.height,
            limits.max_framebuffer_height,
        )?;
        let colors = (0..count as u8).map(|location| {
            let output = written
                .iter()
                .find(|it| it.location == u32::from(location) && !it.second_source);
            let (format, pixel_bytes) = format(gpu, (draw, registers), location, output)?;
            let mut attachment = Attachment::new(format, pixel_bytes);
            attachment.blend.color_write_mask = write_mask(registers, location, output);
            if draw.blend {
                attachment.blend = blend_state(gpu, registers, (location, format), output)?;
            }
            let is_float = draw
                .targets
                .get(usize::from(location))
                .is_some_and(|&it| target_format(it).1 == NumberClass::Float);
            if is_float
                || location as usize >= draw.targets.len()
                    && output.is_none_or(|it| it.class == NumberClass::Float)
            {
                attachment.resolve = vk::ResolveModeFlags::AVERAGE;
            }
            Ok(attachment)
        });
        let depth = match (draw.depth, draw.stencil) {
            (_, true) => Some(Attachment::new(vk::Format::D32_SFLOAT_S8_UINT, 5)),
            (Some(_), _) => Some(Attachment::new(vk::Format::D32_SFLOAT, 4)),
            _ => None,
        };
        Ok(Self {
            colors: colors.collect::<Result<_>>()?,
            depth,
        })
    }

    /// Gives a pipeline the job's formats, which need not be those of the registers.
    pub fn describe(&self, draw: &Draw, state: &mut PipelineState) {
        state.samples = vk::SampleCountFlags::from_raw(draw.samples);
        state.color_count = self.colors.len() as u32;
        for (at, color) in self.colors.iter().enumerate() {
            (state.color_formats[at], state.blends[at]) = (color.format, color.blend);
        }
        state.depth_format = self
            .depth
            .as_ref()
            .map_or(vk::Format::UNDEFINED, |it| it.format);
        if draw.stencil {
            state.stencil_format = state.depth_format;
        }
    }

    /// Makes the images, which a pipeline does not need.
    pub fn allocate(&mut self, scope: &'s Scope<'_>, draw: &Draw) -> Result<()> {
        self.colors
            .iter_mut()
            .chain(&mut self.depth)
            .try_for_each(|it| it.allocate(scope, draw))
    }

    fn all(&self) -> impl Iterator<Item = &Attachment<'s>> {
        self.colors.iter().chain(&self.depth)
    }

    /// Starts rendering, with every attachment cleared.
    pub fn begin(&self, commands: Commands<'_>, draw: &Draw) {
        self.all()
            .flat_map(|it| &it.images)
            .for_each(|(image, _)| image.open(commands));
        let colors = Vec::from_iter(self.colors.iter().map(Attachment::rendering_info));
        let depth_stencil = vk::ClearDepthStencilValue {
            depth: draw.depth.unwrap_or(0.0),
            stencil: 0,
        };
        let depth = self.depth.as_ref().map(|it| {
            it.rendering_info()
                .clear_value(vk::ClearValue { depth_stencil })
        });
        let area = vk::Extent2D {
            width: draw.width,
            height: draw.height,
        };
        let mut rendering = vk::RenderingInfo::default()
            .render_area(area.into())
            .layer_count(draw.layers)
            .color_attachments(&colors);
        if let Some(depth) = &depth {
            rendering = rendering.depth_attachment(depth);
            if draw.stencil {
                rendering = rendering.stencil_attachment(depth);
            }
        }
        // SAFETY: the attachments have this size, and are in the layout that is named.
        unsafe {
            commands
                .device
                .cmd_begin_rendering(commands.raw, &rendering)
        };
    }

    /// Ends rendering, and fetches the results.
    pub fn end(&self, commands: Commands<'_>) {
        // SAFETY: `begin` came before.
        unsafe { commands.device.cmd_end_rendering(commands.raw) };
        self.all()
            .for_each(|attachment| attachment.images[0].0.download(commands));
    }

    pub fn read(&self, draw: &Draw, results: &mut Results) {
        let (width, height) = (draw.width, draw.height * draw.layers);
        let picture = |(&format, attachment): (_, &Attachment<'_>)| Picture {
            format,
            width,
            height,
            bytes: attachment.bytes().to_vec(),
        };
        results.targets = draw.targets.iter().zip(&self.colors).map(picture).collect();
        if let Some(attachment) = &self.depth {
            let (depths, stencil) = attachment
                .bytes()
                .split_at(4 * width as usize * height as usize);
            results.depth = draw.depth.map(|_| depths.to_vec());
            results.stencil = draw.stencil.then(|| stencil.to_vec());
        }
    }
}

/// The format at a location to which the shader writes `output`, and a pixel's bytes.
fn format(
    gpu: &Gpu,
    (draw, registers): (&Draw, &RegisterFile),
    location: u8,
    output: Option<&Target>,
) -> Result<(vk::Format, u32)> {
    let Some(&target) = draw.targets.get(usize::from(location)) else {
        let spare = match output.map(|it| it.class).unwrap_or_default() {
            NumberClass::Float => vk::Format::R32_SFLOAT,
            NumberClass::Uint => vk::Format::R32_UINT,
            NumberClass::Sint => vk::Format::R32_SINT,
        };
        return Ok((spare, 4));
    };
    let (format, taken) = target_format(target);
    match output {
        Some(Target { class, .. }) if *class != taken => Err(Error::BadJob(format!(
            "target {location} is {target}, but by its registers the shader writes {class:?}"
        ))),
        Some(Target { swapped: false, .. }) if registers.swaps(location) => {
            match color_format(gpu, registers, location, output)? {
                own @ vk::Format::B8G8R8A8_UNORM if target == TargetFormat::Rgba8 => Ok((own, 4)),
                own => unsupported!("target {location} as {target}, with the order of {own:?}"),
            }
        }
        _ => Ok((format, target.pixel_bytes())),
    }
}

impl<'s> Attachment<'s> {
    fn new(format: vk::Format, pixel_bytes: u32) -> Self {
        Self {
            format,
            blend: Default::default(),
            pixel_bytes,
            resolve: vk::ResolveModeFlags::SAMPLE_ZERO,
            images: Vec::new(),
        }
    }

    fn allocate(&mut self, scope: &'s Scope<'_>, draw: &Draw) -> Result<()> {
        let Self {
            format,
            pixel_bytes,
            ..
        } = *self;
        let usage = match format {
            vk::Format::D32_SFLOAT | vk::Format::D32_SFLOAT_S8_UINT => {
                vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT
            }
            _ => vk::ImageUsageFlags::COLOR_ATTACHMENT,
        };
        let image = |samples: u32| {
            let info = vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::TYPE_2D)
                .format(format)
                .array_layers(draw.layers)
                .samples(vk::SampleCountFlags::from_raw(samples))
                .usage(usage);
            let level = StagedLevel {
                offset: 0,
                pitch: draw.width,
                extent: [draw.width, draw.height, 1],
            };
            let size = [draw.width, draw.height, draw.layers, pixel_bytes]
                .map(u64::from)
                .iter()
                .product();
            let image = Image::new(
                scope,
                info,
                &[level],
                Buffer::zeroed(scope, if samples == 1 { size } else { 0 })?,
            )?;
            let info = vk::ImageViewCreateInfo::default()
                .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
                .format(format)
                .subresource_range(image.whole);
            let view = image.view(scope, info, usage)?;
            Ok((image, view))
        };
        self.images = [1]
            .into_iter()
            .chain(Some(draw.samples).filter(|&it| it > 1))
            .map(image)
            .collect::<Result<_>>()?;
        Ok(())
    }

    fn bytes(&self) -> &[u8] {
        self.images[0].0.staging.bytes()
    }

    fn rendering_info(&self) -> vk::RenderingAttachmentInfo<'static> {
        let info = vk::RenderingAttachmentInfo::default()
            .image_layout(LAYOUT)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .store_op(vk::AttachmentStoreOp::STORE);
        match self.images[..] {
            [(_, resolved), (_, drawn)] => info
                .image_view(drawn)
                .resolve_mode(self.resolve)
                .resolve_image_view(resolved)
                .resolve_image_layout(LAYOUT),
            _ => info.image_view(self.images[0].1),
        }
    }
}

fn target_format(format: TargetFormat) -> (vk::Format, NumberClass) {
    match format {
        TargetFormat::Rgba32f => (vk::Format::R32G32B32A32_SFLOAT, NumberClass::Float),
        TargetFormat::Rgba8 => (vk::Format::R8G8B8A8_UNORM, NumberClass::Float),
        TargetFormat::Rgba32i => (vk::Format::R32G32B32A32_SINT, NumberClass::Sint),
        TargetFormat::Rgba32ui => (vk::Format::R32G32B32A32_UINT, NumberClass::Uint),
    }
}
