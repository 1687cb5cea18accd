//! The registers of a target as its format and its blend.

use ash::vk::{self, Format as F};
use mersey::{Features, Registers, Target};
use mersey_gcn::{ColorInfo, ColorMask, ComponentSwap, DataFormat, NumberFormat, Register, fields};

use crate::Gpu;
use crate::error::{Result, unsupported};
use crate::formats::HostFormat;

fn color_info(registers: &impl Registers, number: u8) -> ColorInfo {
    ColorInfo(registers.get(Register::cb_color_info(number % 8).0))
}

/// The format of a colour target, from 0 to 7. It is `UNDEFINED` if the guest has no such target.
/// `written` is what the pixel shader's reflection says of it, if that writes it.
pub fn color_format(
    gpu: &Gpu,
    registers: &impl Registers,
    number: u8,
    written: Option<&Target>,
) -> Result<F> {
    use {ComponentSwap::*, DataFormat::*, NumberFormat::*};
    let info = color_info(registers, number);
    let swap = if written.is_some_and(|it| it.swapped) {
        Standard
    } else {
        info.swap()
    };
    let format = match (info.data_format(), swap, info.number_format()) {
        (Invalid, ..) => return Ok(F::UNDEFINED),
        (F8_8_8_8, Alternate, Unorm) => F::B8G8R8A8_UNORM,
        (F8_8_8_8, Alternate, Snorm) => F::B8G8R8A8_SNORM,
        (F8_8_8_8, Alternate, Uint) => F::B8G8R8A8_UINT,
        (F8_8_8_8, Alternate, Sint) => F::B8G8R8A8_SINT,
        (F8_8_8_8, Alternate, Srgb) => F::B8G8R8A8_SRGB,
        (F2_10_10_10, Alternate, Unorm) => F::A2R10G10B10_UNORM_PACK32,
        (F2_10_10_10, Alternate, Snorm) => F::A2R10G10B10_SNORM_PACK32,
        (F2_10_10_10, Alternate, Uint) => F::A2R10G10B10_UINT_PACK32,
        (F2_10_10_10, Alternate, Sint) => F::A2R10G10B10_SINT_PACK32,
        (F1_5_5_5, Alternate, Unorm) => F::A1R5G5B5_UNORM_PACK16,
        (F5_6_5, StandardReversed, Unorm) => F::R5G6B5_UNORM_PACK16,
        (F5_6_5, _, Unorm) => F::B5G6R5_UNORM_PACK16,
        // The shader has made any other swap, or else it does not write the target.
        (data, _, number) => HostFormat::unswizzled(data, number)?,
    };
    if !gpu
        .format(format)
        .optimal_tiling_features
        .contains(vk::FormatFeatureFlags::COLOR_ATTACHMENT)
    {
        unsupported!("{format:?} as a target on this device");
    }
    Ok(format)
}

/// The components of a colour target that are written.
pub fn write_mask(
    registers: &impl Registers,
    number: u8,
    written: Option<&Target>,
) -> vk::ColorComponentFlags {
    let (info, Some(written)) = (color_info(registers, number), written) else {
        return vk::ColorComponentFlags::empty();
    };
    let mask = ColorMask(registers.get(Register::CB_TARGET_MASK.0)).target(number % 8);
    let swap = if written.swapped {
        info.swap()
    } else {
        ComponentSwap::Standard
    };
    let order = swap.order(info.data_format().components());
    let swapped = (0..4).map(|to| (mask >> order.get(usize::from(to)).unwrap_or(&to) & 1) << to);
    vk::ColorComponentFlags::from_raw((swapped.sum::<u8>() & written.components).into())
}

/// The write mask and the blend of a colour target that has this format.
pub fn blend_state(
    gpu: &Gpu,
    registers: &impl Registers,
    (number, format): (u8, F),
    written: Option<&Target>,
) -> Result<vk::PipelineColorBlendAttachmentState> {
    const SEPARATE_ALPHA_BLEND: u32 = 1 << 29;
    const ENABLE: u32 = 1 << 30;
    let mask = write_mask(registers, number, written);
    let mut state = vk::PipelineColorBlendAttachmentState::default().color_write_mask(mask);
    let control = registers.get(Register::CB_BLEND0_CONTROL.plus((number % 8).into()).0);
    if control & ENABLE == 0
        || mask.is_empty()
        || color_info(registers, number).number_format().is_integer()
    {
        return Ok(state);
    }
    if !gpu
        .format(format)
        .optimal_tiling_features
        .contains(vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND)
    {
        unsupported!("blending {format:?} on this device");
    }
    let alpha = if control & SEPARATE_ALPHA_BLEND != 0 {
        control >> 16
    } else {
        control
    };
    state.blend_enable = vk::TRUE;
    (
        state.src_color_blend_factor,
        state.color_blend_op,
        state.dst_color_blend_factor,
    ) = equation(gpu, control)?;
    (
        state.src_alpha_blend_factor,
        state.alpha_blend_op,
        state.dst_alpha_blend_factor,
    ) = equation(gpu, alpha)?;
    Ok(state)
}

/// One half of `CB_BLENDn_CONTROL`.
fn equation(gpu: &Gpu, bits: u32) -> Result<(vk::BlendFactor, vk::BlendOp, vk::BlendFactor)> {
    use vk::BlendOp as Op;
    /// Vulkan's number for each of the guest's factors. Two of those are obsolete.
    const FACTORS: [i32; 21] = [
        0, 1, 2, 3, 6, 7, 8, 9, 4, 5, 14, -1, -1, 10, 11, 15, 16, 17, 18, 12, 13,
    ];
    const FUNCTIONS: [Op; 5] = [
        Op::ADD,
        Op::SUBTRACT,
        Op::MIN,
        Op::MAX,
        Op::REVERSE_SUBTRACT,
    ];
    let factor = |code: u32| match FACTORS.get(code as usize) {
        Some(15..) if !gpu.host.has(Features::DUAL_SOURCE) => {
            unsupported!("a blend with two sources on this device")
        }
        Some(&raw @ 0..) => Ok(vk::BlendFactor::from_raw(raw)),
        _ => unsupported!("the blend factor {code}"),
    };
    let Some(&op) = FUNCTIONS.get(bits as usize >> 5 & 7) else {
        unsupported!("the blend function {}", bits >> 5 & 7);
    };
    Ok((factor(bits & 31)?, op, factor(bits >> 8 & 31)?))
}

/// The formats of the depth and of the stencil target. Each is `UNDEFINED` if the guest has no such
/// target, and otherwise the two are equal. It has more bits than the guest's if the device needs that.
pub fn depth_format(gpu: &Gpu, registers: &impl Registers) -> Result<[F; 2]> {
    let [depth, stencil] =
        [fields::Z_FORMAT, fields::STENCIL_FORMAT].map(|it| it.get(registers.get(it.dword).into()));
    let candidates: &[F] = match (depth, stencil) {
        (0, 0) => return Ok([F::UNDEFINED; 2]),
        (0, _) => &[F::S8_UINT, F::D24_UNORM_S8_UINT, F::D32_SFLOAT_S8_UINT],
        (1, 0) => &[F::D16_UNORM],
        (1, _) => &[
            F::D16_UNORM_S8_UINT,
            F::D24_UNORM_S8_UINT,
            F::D32_SFLOAT_S8_UINT,
        ],
        (2, 0) => &[F::X8_D24_UNORM_PACK32, F::D32_SFLOAT],
        (2, _) => &[F::D24_UNORM_S8_UINT, F::D32_SFLOAT_S8_UINT],
        (_, 0) => &[F::D32_SFLOAT],
        _ => &[F::D32_SFLOAT_S8_UINT],
    };
    let is_had = |&&it: &&F| {
        gpu.format(it)
            .optimal_tiling_features
            .contains(vk::FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT)
    };
    let Some(&format) = candidates.iter().find(is_had) else {
        unsupported!("{:?} as a target on this device", candidates[0]);
    };
    Ok([depth, stencil].map(|code| if code == 0 { F::UNDEFINED } else { format }))
}
