//! Image accesses.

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
        let texels = side * side * image.depth() * image.samples() * 5 / 4;
        let address = self.region(name, texels, values::tame_word);
        self.load_words(16, &image.with_base(address).to(self.isa.generation()).0);
    }

    /// The modifier that says what an address is laid out for.
    pub fn dim(&self, ty: ImageType) -> &'static str {
        match ty {
            _ if !self.isa.is_rdna() => {
                if ty.is_array() {
                    " da"
                } else {
                    ""
                }
            }
            ImageType::D1 => " dim:SQ_RSRC_IMG_1D",
            ImageType::D1Array => " dim:SQ_RSRC_IMG_1D_ARRAY",
            ImageType::D2Array => " dim:SQ_RSRC_IMG_2D_ARRAY",
            ImageType::D2Msaa => " dim:SQ_RSRC_IMG_2D_MSAA",
            ImageType::D3 => " dim:SQ_RSRC_IMG_3D",
            _ => " dim:SQ_RSRC_IMG_2D",
        }
    }

    /// Each thread has a texel to itself in each level.
    fn write_image(&mut self, opcode: Opcode, operation: ImageOperation) {
        let image = ImageDescriptor::new(ImageType::D2, DataFormat::F32, NumberFormat::Uint);
        self.load_image("canvas", image.with_last_level(1), 32);
        self.lines("v_and_b32 v40, 15, v1 / v_lshrrev_b32 v41, 4, v1");
        let dim = self.dim(ImageType::D2);
        let ImageKind::Atomic(op) = operation.kind else {
            emit!(self, "v_mov_b32 v42, {}", self.rng.u8(..2));
            let address =
                self.texel_address(40, 2 + u8::from(operation.modifiers.contains(M::MIP)));
            let d16 = if !operation.modifiers.contains(M::PACKED) && self.gfx10_one_in(3) {
                " d16"
            } else {
                ""
            };
            return emit!(
                self,
                "{opcode} v{}, {}, s[16:23] dmask:1 unorm glc{dim}{}{d16}",
                self.exact(1),
                address.registers,
                address.a16
            );
        };
        self.atomic_operands(op, DataSize::B32);
        let (data, dmask) = (
            vgprs(self.swap_order(op, 1), op.operands()),
            2 * op.operands() - 1,
        );
        emit!(
            self,
            "image_store v4, v[40:41], s[16:23] dmask:1 unorm glc{dim} / s_waitcnt 0
             {opcode} {data}, v[40:41], s[16:23] dmask:{dmask} unorm glc{dim} / s_waitcnt 0"
        );
        self.absorb("v36");
    }

    fn read_image(&mut self, opcode: Opcode, operation: ImageOperation) {
        use ImageType::*;
        let ImageOperation { kind, modifiers } = operation;
        let compares = modifiers.contains(M::COMPARE);
        let has_four = kind == ImageKind::Gather || modifiers.contains(M::SAMPLES);
        let ty = match compares || kind == ImageKind::Gather {
            _ if modifiers.contains(M::SAMPLES) => D2Msaa,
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
            D2Msaa => image.with_last_level(2),
            D3 => image.with_depth(8),
            _ => image.with_depth(2).with_last_layer(1),
        };
        let name = format!(
            "texture-{ty:?}-{}-{}",
            image.data_format().bits(),
            image.levels()
        );
        self.load_image(&name.to_lowercase(), image, 8);

        let is_raw = kind == ImageKind::ResourceInfo || modifiers.contains(M::PACKED);
        let is_d16 = !is_raw && self.gfx10_one_in(3);
        let filters = kind == ImageKind::Sample && !compares && !is_d16 && self.rng.bool();
        let address = self.image_address(operation, ty);
        let mut operands = format!("{}, s[16:23]", address.registers);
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
            _ if has_four => 1 << self.rng.u8(..4),
            ImageKind::ResourceInfo if ty == D2 => 0b1011,
            _ => self.rng.u8(1..16),
        };
        let count = if has_four {
            4
        } else {
            dmask.count_ones() as u8
        };
        let (count, d16) = if is_d16 {
            (count.div_ceil(2), " d16")
        } else {
            (count, "")
        };
        if is_d16 {
            emit!(self, "v_mov_b32 v{}, v12", RESULT + count - 1);
        }
        let unorm = if operation.uses_sampler() {
            ""
        } else {
            " unorm"
        };
        let (dim, a16) = (self.dim(ty), address.a16);
        emit!(
            self,
            "{opcode} {}, {operands} dmask:{dmask}{unorm}{dim}{a16}{d16} / s_waitcnt 0",
            vgprs(RESULT, count)
        );
        let comparison = match is_raw {
            true => Comparison::Bits,
            false if is_d16 => Comparison::Halves(1),
            false => Comparison::Near {
                ty: Type::F32,
                abs: if filters { 0.02 } else { 1e-6 },
                rel: 0.0,
            },
        };
        (RESULT..RESULT + count).for_each(|register| self.observe(register, comparison));
    }
}
