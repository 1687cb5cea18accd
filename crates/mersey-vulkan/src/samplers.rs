//! Samplers from an S#.

use ash::vk;
use mersey::{Features, SamplerControl};
use mersey_gcn::{AddressMode, BorderColor, Filter, MipFilter, Reduction, SamplerDescriptor};

use crate::error::{Result, require, unsupported};
use crate::features::{Abilities, Switches};

/// What the reflection says of a sampler.
#[derive(Clone, Copy)]
pub struct Use {
    pub compare: bool,
    pub integer: bool,
    pub control: SamplerControl,
}

/// Gives `create` the description of the sampler for an S#, whose colour from the table is `color`.
pub fn with_sampler_info<T>(
    abilities: &Abilities,
    (guest, color): (SamplerDescriptor, [u32; 4]),
    Use {
        compare,
        integer,
        control,
    }: Use,
    create: impl FnOnce(&vk::SamplerCreateInfo<'_>) -> T,
) -> Result<T> {
    let guest = match integer || control == SamplerControl::Texel {
        true => unfiltered(guest),
        false => guest,
    };
    let (enabled, limits) = (&abilities.enabled, &abilities.limits);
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
    let mut custom = vk::SamplerCustomBorderColorCreateInfoEXT::default()
        .custom_border_color(vk::ClearColorValue { uint32: color });
    if modes.contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER) {
        let is_custom = guest.border_color() == BorderColor::Table;
        // Otherwise the shader puts in the colour.
        if !is_custom
            || control != SamplerControl::Texel && abilities.host.has(Features::CUSTOM_BORDER)
        {
            info.border_color = border(guest.border_color())[usize::from(integer)];
            if is_custom {
                info = info.push_next(&mut custom);
            }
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
    let mut reduction = vk::SamplerReductionModeCreateInfo::default();
    if guest.reduction() != Reduction::Blend {
        require(
            enabled.v12.sampler_filter_minmax,
            "minimum and maximum filtering",
        )?;
        reduction.reduction_mode = match (guest.reduction(), compare) {
            (Reduction::Min, false) => vk::SamplerReductionMode::MIN,
            (Reduction::Max, false) => vk::SamplerReductionMode::MAX,
            (_, false) => unsupported!("a sampler with the reserved reduction"),
            (other, true) => unsupported!("a depth comparison with a {other:?} filter"),
        };
        info = info.push_next(&mut reduction);
    }
    Ok(create(&info))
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

fn address_mode(mode: AddressMode, enabled: &Switches) -> Result<vk::SamplerAddressMode> {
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
