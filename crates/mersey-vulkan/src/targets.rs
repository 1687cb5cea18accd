//! The colour attachments of a draw.

use ash::vk;
use mersey::{NumberClass, Target};
use mersey_gcn::DataFormat;
use mersey_job::{Draw, Picture};

use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::error::{Error, Result, within};
use crate::formats::{HostFormat, number_format, target_format};
use crate::image::{Image, LAYOUT, StagedLevel};
use crate::scope::Scope;

pub(crate) struct Attachment<'s> {
    pub format: vk::Format,
    pub write_mask: vk::ColorComponentFlags,
    view: vk::ImageView,
    image: Image<'s>,
}

/// The draw's targets, then spare attachments for any more that the shader writes.
pub(crate) struct Targets<'s> {
    pub attachments: Vec<Attachment<'s>>,
}

impl<'s> Targets<'s> {
    /// `target_mask` is `CB_TARGET_MASK`, and `written` is what the pixel shader exports.
    pub fn new(
        scope: &'s Scope<'_>,
        draw: &Draw,
        target_mask: u32,
        written: &[Target],
    ) -> Result<Self> {
        let limits = &scope.device.abilities.limits;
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

        let attachments = (0..count).map(|location| {
            let output = written.iter().find(|target| target.location == location);
            let class = output.map(|output| output.class);
            let (format, pixel_bytes) = format(draw, location, class)?;
            let exported = output.map_or(0, |output| u32::from(output.components));
            let mask = target_mask >> (4 * location) & exported & 0xf;
            Attachment::new(
                scope,
                draw,
                format,
                pixel_bytes,
                vk::ColorComponentFlags::from_raw(mask),
            )
        });
        Ok(Self {
            attachments: attachments.collect::<Result<_>>()?,
        })
    }

    /// Sets every attachment to zero.
    pub fn clear(&self, commands: Commands<'_>) {
        for attachment in &self.attachments {
            attachment.image.upload(commands);
        }
    }

    pub fn download(&self, commands: Commands<'_>) {
        for attachment in &self.attachments {
            attachment.image.download(commands);
        }
    }

    pub fn pictures(&self, draw: &Draw) -> Vec<Picture> {
        let pictures = draw
            .targets
            .iter()
            .zip(&self.attachments)
            .map(|(&format, attachment)| Picture {
                format,
                width: draw.width,
                height: draw.height,
                bytes: attachment.image.staging.bytes().to_vec(),
            });
        pictures.collect()
    }
}

/// The format at a location to which the shader writes numbers of `class`, and a pixel's bytes.
fn format(draw: &Draw, location: u32, class: Option<NumberClass>) -> Result<(vk::Format, u32)> {
    let Some(&target) = draw.targets.get(location as usize) else {
        let spare = DataFormat::F32;
        let number = number_format(class.unwrap_or_default());
        return Ok((HostFormat::unswizzled(spare, number)?, spare.bytes()));
    };
    let (format, taken) = target_format(target);
    match class {
        Some(class) if class != taken => Err(Error::BadJob(format!(
            "target {location} is {target}, but by its registers the shader writes {class:?}"
        ))),
        _ => Ok((format, target.pixel_bytes())),
    }
}

impl<'s> Attachment<'s> {
    fn new(
        scope: &'s Scope<'_>,
        &Draw { width, height, .. }: &Draw,
        format: vk::Format,
        pixel_bytes: u32,
        write_mask: vk::ColorComponentFlags,
    ) -> Result<Self> {
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .array_layers(1)
            .usage(usage);
        let level = StagedLevel {
            offset: 0,
            pitch: width,
            extent: [width, height, 1],
        };
        let size = [width, height, pixel_bytes].map(u64::from).iter().product();
        let image = Image::new(scope, info, &[level], Buffer::zeroed(scope, size)?)?;
        let info = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(image.whole);
        Ok(Self {
            format,
            write_mask,
            view: image.view(scope, info, usage)?,
            image,
        })
    }

    pub fn rendering_info(&self) -> vk::RenderingAttachmentInfo<'static> {
        vk::RenderingAttachmentInfo::default()
            .image_view(self.view)
            .image_layout(LAYOUT)
            .load_op(vk::AttachmentLoadOp::LOAD)
            .store_op(vk::AttachmentStoreOp::STORE)
    }
}
