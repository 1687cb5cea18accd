//! Image accesses. Coordinates stay clear of texel edges, where hosts may round either way.

use mersey_gcn::{
    AddressMode, DataFormat, DataSize, DepthCompare, Filter, ImageDescriptor, ImageKind,
    ImageModifiers as M, ImageOperation, ImageType, MipFilter, NumberFormat, Opcode,
    SamplerDescriptor, Type,
};
use mersey_job::TextureLayout;

use super::builder::Builder;
use super::operand::RESULT;
use super::{values, vgprs};
use crate::tolerance::Comparison;

/// The first address register.
const ADDRESS: u8 = 32;

impl Builder {
    pub fn image(&mut self, opcode: Opcode, operation: ImageOperation) {
        match operation.kind {
            ImageKind::Store | ImageKind::Atomic(_) => self.write_image(opcode, operation),
            _ => self.read_image(opcode, operation),
        }
    }

    /// Loads the descriptor of a square image with one or two levels, whose texels are dwords.
    pub fn load_image(&mut self, name: &str, image: ImageDescriptor, side: u32) {
        let image = (image.with_width(side).with_height(side).with_pitch(side))
            .with_tiling_index(TextureLayout::LINEAR_TILING);
        let texels = side * side * image.depth() * 5 / 4;
        let address = self.region(name, texels, values::tame_word);
        self.load_words(16, &image.with_base(address).0);
    }

    /// Each thread has a texel to itself in each level.
    fn write_image(&mut self, opcode: Opcode, operation: ImageOperation) {
        let image = ImageDescriptor::new(ImageType::D2, DataFormat::F32, NumberFormat::Uint);
        self.load_image("canvas", image.with_last_level(1), 32);
        self.lines("v_and_b32 v40, 15, v1 / v_lshrrev_b32 v41, 4, v1");
        let ImageKind::Atomic(op) = operation.kind else {
            let mip = operation.modifiers.contains(M::MIP);
            emit!(self, "v_mov_b32 v42, {}", self.rng.u8(..2));
            let address = vgprs(40, 2 + u8::from(mip));
            return emit!(
                self,
                "{opcode} v{}, {address}, s[16:23] dmask:1 unorm glc",
                self.exact(1)
            );
        };
        self.atomic_operands(op, DataSize::B32);
        let (data, dmask) = (
            vgprs(self.swap_order(op, 1), op.operands()),
            2 * op.operands() - 1,
        );
        emit!(
            self,
            "image_store v4, v[40:41], s[16:23] dmask:1 unorm glc / s_waitcnt 0
             {opcode} {data}, v[40:41], s[16:23] dmask:{dmask} unorm glc / s_waitcnt 0"
        );
        self.absorb("v36");
    }

    fn read_image(&mut self, opcode: Opcode, operation: ImageOperation) {
        use ImageType::*;
        let ImageOperation { kind, modifiers } = operation;
        let compares = modifiers.contains(M::COMPARE);
        let ty = match compares || kind == ImageKind::Gather {
            true => self.pick(&[D2, D2Array]),
            false => self.pick(&[D2, D2Array, D3]),
        };
        let mut image = match compares {
            true => ImageDescriptor::new(ty, DataFormat::F32, NumberFormat::Float),
            false => ImageDescriptor::new(ty, DataFormat::F8_8_8_8, NumberFormat::Unorm),
        };
        // Compute shaders on Vulkan have no implicit level.
        let has_levels = !operation.has_implicit_derivatives();
        image = image.with_last_level(has_levels.into());
        image = match ty {
            D2 => image,
            D3 => image.with_depth(8),
            _ => image.with_depth(2).with_last_layer(1),
        };
        let name = format!(
            "texture-{ty:?}-{}-{}",
            image.data_format().bits(),
            image.levels()
        );
        self.load_image(&name.to_lowercase(), image, 8);

        let filters = kind == ImageKind::Sample && !compares && self.rng.bool();
        let mut operands = format!("{}, s[16:23]", self.image_address(operation, ty));
        if operation.uses_sampler() {
            let filter = if filters {
                Filter::Linear
            } else {
                Filter::Point
            };
            let modes = [
                AddressMode::Repeat,
                AddressMode::Mirror,
                AddressMode::ClampToEdge,
            ];
            let sampler = SamplerDescriptor([0, 0xfff << 12, 0, 0])
                .with_address_x(self.pick(&modes))
                .with_address_y(self.pick(&modes))
                .with_depth_compare(DepthCompare::from_bits(self.rng.u32(1..7)))
                .with_mag_filter(filter)
                .with_min_filter(filter)
                .with_mip_filter(MipFilter::Point);
            self.load_words(24, &sampler.0);
            operands += ", s[24:27]";
        }
        let dmask: u8 = match kind {
            _ if compares || modifiers.contains(M::PACKED) => 1,
            ImageKind::Gather => 1 << self.rng.u8(..4),
            ImageKind::ResourceInfo if ty == D2 => 0b1011,
            _ => self.rng.u8(1..16),
        };
        let count = if kind == ImageKind::Gather {
            4
        } else {
            dmask.count_ones() as u8
        };
        let unorm = if operation.uses_sampler() {
            ""
        } else {
            " unorm"
        };
        let da = if ty == D2Array { " da" } else { "" };
        emit!(
            self,
            "{opcode} {}, {operands} dmask:{dmask}{unorm}{da} / s_waitcnt 0",
            vgprs(RESULT, count)
        );
        let comparison = match kind == ImageKind::ResourceInfo || modifiers.contains(M::PACKED) {
            true => Comparison::Bits,
            false => Comparison::Near {
                ty: Type::F32,
                abs: if filters { 0.02 } else { 1e-6 },
                rel: 0.0,
            },
        };
        (RESULT..RESULT + count).for_each(|register| self.observe(register, comparison));
    }

    /// Fills the address registers, and returns their range.
    fn image_address(&mut self, operation: ImageOperation, ty: ImageType) -> String {
        let modifiers = operation.modifiers;
        let level = self.rng.u8(..2);
        let mut sources = Vec::new();
        let mut add = |modifier, source: String| {
            sources.extend(modifiers.contains(modifier).then_some(source))
        };
        add(
            M::OFFSET,
            format!("{:#x}", self.pick(&[0x3f01, 0x0102, 0x003e, 0x02_350b])),
        );
        add(M::BIAS, "1.0".into());
        add(M::COMPARE, "v6".into());
        for index in 0..2 * ty.dimensions() {
            let texel = f32::from(1u8 << level) / 8.0;
            add(
                M::DERIVATIVES,
                format!("{:?}", if index == 0 { texel } else { 0.0 }),
            );
        }
        if modifiers.contains(M::COMPARE) {
            self.masked(6, 0x9fff_ffff);
            self.lines("v_or_b32 v6, 0x10000000, v6");
        }
        let coordinates = if operation.kind == ImageKind::ResourceInfo {
            0
        } else {
            ty.coordinates()
        };
        for axis in 0..coordinates {
            let (register, is_layer) = (2 + axis, axis >= ty.dimensions());
            let range = match operation.uses_sampler() {
                _ if is_layer => 1,
                true => 15,
                false => 3,
            };
            self.masked(register, range);
            if operation.uses_sampler() {
                emit!(self, "v_cvt_f32_u32 v{register}, v{register}");
            }
            if operation.uses_sampler() && !is_layer {
                emit!(
                    self,
                    "v_add_f32 v{register}, -3.75, v{register}
                     v_mul_f32 v{register}, 0.125, v{register}"
                );
            }
            sources.push(vgprs(register, 1));
        }
        if modifiers.intersects(M::LOD | M::CLAMP) {
            sources.push(format!("{level}.0"));
        } else if modifiers.contains(M::MIP) {
            sources.push(level.to_string());
        }
        for (register, source) in (ADDRESS..).zip(&sources) {
            emit!(self, "v_mov_b32 v{register}, {source}");
        }
        vgprs(ADDRESS, sources.len() as u8)
    }
}
