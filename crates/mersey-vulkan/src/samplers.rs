//! Samplers from an S#.

use ash::vk;
use mersey::{Features, Resource, SamplerControl};
use mersey_gcn::{AddressMode, BorderColor, Filter, MipFilter, Reduction, SamplerDescriptor};

use crate::error::{Result, invalid, require, unsupported};
use crate::{DeviceFeatures, Gpu};

/// The sampler that a binding needs.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct SamplerInfo {
    /// Words that are equal only for equal samplers, by which to keep them.
    pub key: [u32; 9],
    /// The sampler, without the two structures that may follow it.
    pub info: vk::SamplerCreateInfo<'static>,
    /// Its colour from the table of borders.
    pub border: Option<vk::SamplerCustomBorderColorCreateInfoEXT<'static>>,
    /// Its minimum or maximum.
    pub reduction: Option<vk::SamplerReductionModeCreateInfo<'static>>,
}

impl SamplerInfo {
    /// Links its structures.
    pub fn create_info(&mut self) -> vk::SamplerCreateInfo<'_> {
        let mut info = self.info;
        if let Some(border) = &mut self.border {
            (border.p_next, info.p_next) = (info.p_next, (&raw const *border).cast());
        }
        if let Some(reduction) = &mut self.reduction {
            (reduction.p_next, info.p_next) = (info.p_next, (&raw const *reduction).cast());
        }
        info
    }

    /// What a binding's resource makes of an S#, and of its [colour](mersey::Draw::border_color) from the
    /// table of borders.
    pub fn new(gpu: &Gpu, resource: Resource, words: [u32; 4], color: [u32; 4]) -> Result<Self> {
        let Resource::Sampler {
            compare,
            integer,
            control,
            ..
        } = resource
        else {
            invalid!("{resource:?} is no sampler");
        };
        let (guest, usage) = (
            SamplerDescriptor(words),
            u32::from(compare) | u32::from(integer) << 1 | (control as u32) << 2,
        );
        let guest = match integer || control == SamplerControl::Texel {
            true => unfiltered(guest),
            false => guest,
        };
        let (enabled, limits) = (&gpu.enabled, &gpu.limits);
        let bias = limits.max_sampler_lod_bias;
        let mut info = vk::SamplerCreateInfo::default()
            .mag_filter(filter(guest.mag_filter()))
            .min_filter(filter(guest.min_filter()))
            .address_mode_u(address_mode(guest.address_x(), enabled)?)
            .address_mode_v(address_mode(guest.address_y(), enabled)?)
            .address_mode_w(address_mode(guest.address_z(), enabled)?)
            .mip_lod_bias(guest.lod_bias().clamp(-bias, bias))
            .min_lod(guest.min_lod())
            .max_lod(guest.max_lod().max(guest.min_lod()))
            .compare_enable(compare)
            // Both number the eight tests alike.
            .compare_op(vk::CompareOp::from_raw(guest.depth_compare().bits() as i32));

        let follows_guest = control == SamplerControl::Guest;
        match guest.mip_filter() {
            _ if !follows_guest => {
                info = info
                    .mip_lod_bias(0.0)
                    .min_lod(0.0)
                    .max_lod(vk::LOD_CLAMP_NONE)
            }
            // Stays on the first level, yet still tells minifying from magnifying.
            MipFilter::None => info = info.min_lod(0.0).max_lod(info.max_lod.min(0.25)),
            MipFilter::Point => {}
            MipFilter::Linear => info.mipmap_mode = vk::SamplerMipmapMode::LINEAR,
            MipFilter::Reserved => unsupported!("a sampler with the reserved mip filter"),
        }
        let modes = [
            info.address_mode_u,
            info.address_mode_v,
            info.address_mode_w,
        ];
        let (mut custom, mut reduction) = (None, None);
        if modes.contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER) {
            let is_custom = guest.border_color() == BorderColor::Table;
            // Otherwise the shader puts in the colour.
            if !is_custom
                || control != SamplerControl::Texel && gpu.host.has(Features::CUSTOM_BORDER)
            {
                info.border_color = border(guest.border_color())[usize::from(integer)];
                custom = is_custom.then(|| {
                    vk::SamplerCustomBorderColorCreateInfoEXT::default()
                        .custom_border_color(vk::ClearColorValue { uint32: color })
                });
            }
        }
        if follows_guest && guest.min_filter().is_anisotropic() && guest.max_anisotropy() > 1 {
            require(enabled.core.sampler_anisotropy, "anisotropic filtering")?;
            let ratio = (guest.max_anisotropy() as f32).min(limits.max_sampler_anisotropy);
            info = info.anisotropy_enable(true).max_anisotropy(ratio);
        }
        if guest.disable_cube_wrap() {
            require(
                enabled.cube_seams.non_seamless_cube_map,
                "filtering within a cube's face",
            )?;
            info.flags |= vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT;
        }

        if guest.reduction() != Reduction::Blend {
            require(
                enabled.v12.sampler_filter_minmax,
                "minimum and maximum filtering",
            )?;
            let mode = match (guest.reduction(), compare) {
                (Reduction::Min, false) => vk::SamplerReductionMode::MIN,
                (Reduction::Max, false) => vk::SamplerReductionMode::MAX,
                (_, false) => unsupported!("a sampler with the reserved reduction"),
                (other, true) => unsupported!("a depth comparison with a {other:?} filter"),
            };
            reduction = Some(vk::SamplerReductionModeCreateInfo::default().reduction_mode(mode));
        }
        let ([a, b, c, d], [e, f, g, h]) = (words, color);
        Ok(Self {
            key: [a, b, c, d, e, f, g, h, usage],
            info,
            border: custom,
            reduction,
        })
    }
}

/// The sampler that reads the nearest texel of the nearest level.
fn unfiltered(guest: SamplerDescriptor) -> SamplerDescriptor {
    let levels = match guest.mip_filter() {
        MipFilter::Linear => MipFilter::Point,
        other => other,
    };
    guest
        .with_mag_filter(Filter::Point)
        .with_min_filter(Filter::Point)
        .with_mip_filter(levels)
        .with_reduction(Reduction::Blend)
}

fn filter(filter: Filter) -> vk::Filter {
    if filter.is_linear() {
        vk::Filter::LINEAR
    } else {
        vk::Filter::NEAREST
    }
}

fn address_mode(mode: AddressMode, enabled: &DeviceFeatures) -> Result<vk::SamplerAddressMode> {
    Ok(match mode {
        AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
        AddressMode::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
        AddressMode::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        AddressMode::ClampToBorder => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        AddressMode::MirrorOnceToEdge => {
            require(enabled.v12.sampler_mirror_clamp_to_edge, "mirroring once")?;
            vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE
        }
        // The shader does these.
        AddressMode::ClampToHalfBorder
        | AddressMode::MirrorOnceToHalfBorder
        | AddressMode::MirrorOnceToBorder => vk::SamplerAddressMode::CLAMP_TO_EDGE,
    })
}

/// The border for images of floats, and for images of integers.
fn border(color: BorderColor) -> [vk::BorderColor; 2] {
    use vk::BorderColor as Host;

    match color {
        BorderColor::TransparentBlack => {
            [Host::FLOAT_TRANSPARENT_BLACK, Host::INT_TRANSPARENT_BLACK]
        }
        BorderColor::OpaqueBlack => [Host::FLOAT_OPAQUE_BLACK, Host::INT_OPAQUE_BLACK],
        BorderColor::White => [Host::FLOAT_OPAQUE_WHITE, Host::INT_OPAQUE_WHITE],
        BorderColor::Table => [Host::FLOAT_CUSTOM_EXT, Host::INT_CUSTOM_EXT],
    }
}
