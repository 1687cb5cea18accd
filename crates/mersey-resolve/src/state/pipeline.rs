//! The questions about primitives and colour targets, whose answers take several registers.

use mersey_gcn::fields::PRIMITIVE_TYPE;
use mersey_gcn::{
    ColFormat, ColorInfo, ColorMask, ComponentSwap, DataFormat, ExportFormat, GsOutPrimType,
    NumberFormat, PrimitiveType, Register, StagesEn, TessTopology, TfParam,
};
use mersey_interface::{NumberClass, Registers};
use mersey_ir::Primitive;
use serde::{Deserialize, Serialize};

use super::{AnyRegisters, CLASSES, Draw, Question, State, class_of};

/// What a draw's vertices are put together as, where that shapes the last stage's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assembly {
    Plain,
    Points,
    Rectangles,
    Quads,
}

/// What puts a target's components in order, where a format of Vulkan could.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Swapper {
    Format,
    Shader,
}

/// Where a colour export goes.
#[derive(Clone, Copy, Debug)]
pub struct Destination {
    pub target: u8,
    pub format: ExportFormat,
    /// A bit for each component that reaches the target.
    pub components: u8,
    pub class: NumberClass,
    /// The target is normalised, with at most eight bits in a component.
    pub is_coarse: bool,
    /// Target 0 is blended with two sources, which are exports 0 and 1.
    pub is_dual: bool,
    /// The component for each of the target's fields, if the shader is to swap them.
    pub order: Option<&'static [u8]>,
}

fn primitive_type(draw: &Draw<'_>) -> PrimitiveType {
    PrimitiveType::of(draw.generation, draw.registers.get(PRIMITIVE_TYPE.dword))
}

fn stages(registers: &AnyRegisters<'_>) -> StagesEn {
    StagesEn(registers.get(Register::VGT_SHADER_STAGES_EN.0))
}

/// What a geometry shader is given, or would be.
pub(super) fn primitive(draw: &Draw<'_>) -> Primitive {
    let registers = &draw.registers;
    use PrimitiveType::*;
    if stages(registers).hs() {
        return match TfParam(registers.get(Register::VGT_TF_PARAM.0)).topology() {
            TessTopology::Points => Primitive::Points,
            TessTopology::Lines => Primitive::Lines,
            _ => Primitive::Triangles,
        };
    }
    match primitive_type(draw) {
        Points => Primitive::Points,
        Lines | LineStrip | LineLoop => Primitive::Lines,
        LinesAdjacency | LineStripAdjacency => Primitive::LinesWithAdjacency,
        Quads if stages(registers).gs() => Primitive::LinesWithAdjacency,
        TrianglesAdjacency | TriangleStripAdjacency => Primitive::TrianglesWithAdjacency,
        _ => Primitive::Triangles,
    }
}

pub(super) fn assembly(stage_is_last: bool, draw: &Draw<'_>) -> Assembly {
    let registers = &draw.registers;
    let enabled = stages(registers);
    if stage_is_last && enabled.gs() {
        let emitted = GsOutPrimType(registers.get(Register::VGT_GS_OUT_PRIM_TYPE.0));
        let is_points = emitted.stream(0) == mersey_gcn::GsPrimitive::Points;
        return if is_points {
            Assembly::Points
        } else {
            Assembly::Plain
        };
    }
    match primitive_type(draw) {
        _ if enabled.hs() && primitive(draw) == Primitive::Points => Assembly::Points,
        _ if enabled.hs() => Assembly::Plain,
        PrimitiveType::Points => Assembly::Points,
        PrimitiveType::Rectangles => Assembly::Rectangles,
        PrimitiveType::Quads => Assembly::Quads,
        _ => Assembly::Plain,
    }
}

/// The four factors of a target's blend, if it is blended.
fn blend_factors(registers: &AnyRegisters<'_>, target: u8) -> Option<[u32; 4]> {
    let control = registers.get(Register::CB_BLEND0_CONTROL.0 + u16::from(target));
    let alpha = if control >> 29 & 1 != 0 { 16 } else { 0 };
    (control >> 30 & 1 != 0).then(|| [0, 8, alpha, alpha + 8].map(|bit| control >> bit & 31))
}

/// The target of a colour export. Drivers may leave disabled targets out of the exports' numbers.
fn target_of(export: u8, formats: u32, mask: ColorMask) -> u8 {
    let used = |nibbles: u32| (nibbles | nibbles >> 1 | nibbles >> 2 | nibbles >> 3) & 0x1111_1111;
    let (exports, targets) = (used(formats), used(mask.0));
    let is_dense = || exports.count_ones() == (32 - exports.leading_zeros()).div_ceil(4);
    if exports == targets || !is_dense() || exports.count_ones() != targets.count_ones() {
        return export;
    }
    let mut enabled = (0..8).filter(|&target| mask.target(target) != 0);
    enabled.nth(export.into()).unwrap_or(export)
}

/// Whether a Vulkan format stores its components in the order of a target.
fn host_swaps(info: ColorInfo) -> bool {
    use {ComponentSwap::*, DataFormat::*};
    matches!(
        (info.swap(), info.data_format()),
        (Alternate, F8_8_8_8 | F2_10_10_10 | F1_5_5_5) | (StandardReversed, F5_6_5)
    )
}

/// A [`Destination`] in one word.
pub(super) fn destination(registers: &AnyRegisters<'_>, export: u8, swapper: Swapper) -> u32 {
    let is_dual = export < 2
        && blend_factors(registers, 0).is_some_and(|it| it.iter().any(|it| (15..=18).contains(it)));
    let formats = registers.get(Register::SPI_SHADER_COL_FORMAT.0);
    let mask = ColorMask(registers.get(Register::CB_SHADER_MASK.0));
    let (export, target) = if is_dual {
        (0, 0)
    } else {
        (export, target_of(export, formats, mask))
    };
    let format = ColFormat(formats).target(export);
    let components = format.component_mask() & mask.target(target);
    if components == 0 {
        return 0;
    }
    let info = ColorInfo(registers.get(Register::cb_color_info(target).0));
    let (data, number) = (info.data_format(), info.number_format());
    let has_bytes = || {
        data == DataFormat::F8_8_8_8
            || data
                .component_bits()
                .iter()
                .max()
                .is_some_and(|&bits| bits <= 8)
    };
    let is_coarse = format == ExportFormat::Fp16
        && matches!(number, NumberFormat::Unorm | NumberFormat::Snorm)
        && has_bytes();
    let swap = if info.swap() == ComponentSwap::Standard
        || swapper == Swapper::Format && host_swaps(info)
    {
        0
    } else {
        info.swap().bits() | (data.component_bits().len() as u32) << 2
    };
    u32::from(target)
        | format.bits() << 4
        | u32::from(components) << 8
        | (class_of(number) as u32) << 12
        | u32::from(is_coarse) << 14
        | u32::from(is_dual) << 15
        | swap << 16
}

/// Whether a target's blend treats alpha otherwise than the colours, or has a constant.
pub(super) fn blend_tells_alpha(registers: &AnyRegisters<'_>, target: u8) -> bool {
    // Zero, one, and the colours of the source and the destination with their complements.
    let is_plain = |factor: &u32| matches!(factor, 0..=3 | 8 | 9);
    blend_factors(registers, target)
        .is_some_and(|it| !it.iter().all(is_plain) || it[..2] != it[2..])
}

/// Whether a target's blend has the constant colour, or its complement.
pub(super) fn blend_tells_colors(registers: &AnyRegisters<'_>, target: u8) -> bool {
    blend_factors(registers, target)
        .is_some_and(|it| it[..2].iter().any(|it| matches!(it, 13 | 14)))
}

impl State<'_> {
    /// What a geometry shader is given.
    pub fn primitive(&mut self) -> Primitive {
        Primitive::ALL[self.ask(Question::Primitive) as usize]
    }

    /// How the vertices of the last stage before the rasteriser are put together, or those that a
    /// geometry shader is given.
    pub fn assembly(&mut self, question: Question) -> Assembly {
        use Assembly::*;
        [Plain, Points, Rectangles, Quads][self.ask(question) as usize]
    }

    /// Where a colour export goes. Nowhere, if it has no components.
    pub fn destination(&mut self, export: u8, swapper: Swapper) -> Destination {
        let bits = self.ask(Question::Destination(export, swapper));
        let swap = ComponentSwap::from_bits(bits >> 16 & 3);
        Destination {
            target: bits as u8 & 7,
            format: ExportFormat::from_bits(bits >> 4 & 15),
            components: (bits >> 8 & 15) as u8,
            class: CLASSES[bits as usize >> 12 & 3],
            is_coarse: bits >> 14 & 1 != 0,
            is_dual: bits >> 15 & 1 != 0,
            order: (swap != ComponentSwap::Standard).then(|| swap.order(bits >> 18)),
        }
    }
}
