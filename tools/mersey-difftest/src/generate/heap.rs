//! Heaps of random descriptors, and the arithmetic by which a program picks from them.

use mersey_gcn::{
    AddressMode, DataFormat, Family, Filter, ImageDescriptor, ImageType, MipFilter, NumberFormat,
    Opcode, SamplerDescriptor, Select, Type, UnifiedFormat,
};
use mersey_job::TextureLayout;

use super::builder::{Builder, Flow};
use super::operand::RESULT;
use super::{Style, values, vgprs};
use crate::tolerance::Comparison;

/// The entries of a heap. Every way of indexing can reach all of them.
const ENTRIES: u32 = 16;
const SIDE: u32 = 4;
/// Enough for two levels of six layers of the widest texels.
const IMAGE_DWORDS: u32 = 4 * 6 * SIDE * SIDE * 5 / 4;

const TYPES: [ImageType; 7] = {
    use ImageType::*;
    [D1, D2, D2, D2, D3, D1Array, D2Array]
};

/// Formats whose numbers are at most 1, and have no NaN.
const FRACTIONS: [(DataFormat, NumberFormat); 10] = {
    use {DataFormat::*, NumberFormat::*};
    [
        (F8_8_8_8, Unorm),
        (F8_8_8_8, Unorm),
        (F8_8_8_8, Srgb),
        (F8, Snorm),
        (F16_16, Unorm),
        (F2_10_10_10, Unorm),
        (F10_10_10_2, Unorm),
        (F5_6_5, Unorm),
        (F6_5_5, Unorm),
        (F8_8, SnormNoZero),
    ]
};
/// Formats whose bits come out the same everywhere.
const WHOLE: [(DataFormat, NumberFormat); 8] = {
    use {DataFormat::*, NumberFormat::*};
    [
        (F32, Uint),
        (F32, Uint),
        (F8_8_8_8, Sint),
        (F16_16, Uint),
        (F32_32_32_32, Sint),
        (F8_8, Uscaled),
        (F16, Sscaled),
        (F11_11_10, Uint),
    ]
};

impl Builder {
    /// Reads an image that is picked from a heap of mixed types and formats.
    pub fn heap_access(&mut self) {
        let (is_sample, stride) = (self.rng.bool(), self.pick(&[48, 52, 64, 128]));
        let has_fractions = is_sample || self.rng.bool();
        self.place_heap(has_fractions, stride);
        for axis in 0..5 {
            let register = 2 + axis;
            self.masked(register, if is_sample { 7 } else { 3 >> (axis / 2) });
            if is_sample {
                // The centre of a texel of either level is clear of the edges of both.
                emit!(self, "v_cvt_f32_u32 v{register}, v{register} / v_add_f32 v{register}, -1.75, v{register}
                    v_mul_f32 v{register}, 0.25, v{register}");
            }
            emit!(self, "v_mov_b32 v{}, v{register}", 32 + axis);
        }
        let dim = match self.isa.is_rdna() {
            true => self.pick(&TYPES),
            false => self.pick(&[ImageType::D2, ImageType::D2Array]),
        };
        let (opcode, sampler, unorm) = match is_sample {
            true => (
                self.pick(&[Opcode::ImageSampleLz, Opcode::ImageSampleL]),
                ", s[24:27]",
                "",
            ),
            false => (
                self.pick(&[
                    Opcode::ImageLoad,
                    Opcode::ImageLoadMip,
                    Opcode::ImageGetResinfo,
                ]),
                "",
                " unorm",
            ),
        };
        let dwords = match opcode.family() {
            Family::Image(it) if self.isa.is_rdna() => {
                it.address_dwords(dim.coordinates(), dim.dimensions())
            }
            _ => 4,
        };
        let access = format!(
            "{opcode} v[24:27], {}, s[16:23]{sampler} dmask:15{unorm}{}",
            vgprs(32, dwords),
            self.dim(dim)
        );
        let comparison = match has_fractions && !access.contains("resinfo") {
            true => Comparison::Near {
                ty: Type::F32,
                abs: if is_sample { 0.03 } else { 0.005 },
                rel: 0.0,
            },
            false => Comparison::Bits,
        };
        let has_waterfall =
            self.style == Style::Wild && self.flow != Flow::Divergent && self.rng.bool();
        let again = self.label();
        if has_waterfall {
            self.masked(7, ENTRIES - 1);
            emit!(self, "s_mov_mask s[80:81], exec / {again}: / v_readfirstlane_b32 s44, v7 / v_cmp_eq_u32 vcc, s44, v7
                s_and_saveexec_mask s[82:83], vcc / s_mul_i32 s44, s44, {stride}");
        } else {
            self.heap_offset(stride);
        }
        self.load_entry();
        emit!(self, "s_waitcnt 0 / {access} / s_waitcnt 0");
        if has_waterfall {
            emit!(
                self,
                "s_andn2_mask exec, s[82:83], exec / s_cbranch_execnz {again} / s_mov_mask exec, s[80:81]"
            );
        }
        (RESULT..RESULT + 4).for_each(|register| self.observe(register, comparison));
    }

    /// Makes a heap whose entries are a T# and an S#, and points `s[46:47]` to it.
    fn place_heap(&mut self, has_fractions: bool, stride: u32) {
        let name = format!("heap-{}", self.label());
        let texels = self.region(
            "heap-texels",
            ENTRIES * IMAGE_DWORDS.next_multiple_of(64),
            values::word,
        );
        let mut words = Vec::new();
        for entry in 0..ENTRIES {
            let address = texels + 4 * u64::from(entry * IMAGE_DWORDS.next_multiple_of(64));
            words.extend(match self.rng.u8(..8) {
                0 => [0; 8],
                // Whatever has no type is null.
                1 => std::array::from_fn(|_| self.rng.u32(..) >> 1),
                _ => {
                    self.any_image(has_fractions)
                        .with_base(address)
                        .to(self.isa.generation())
                        .0
                }
            });
            words.extend(self.any_sampler().0);
            words.resize(((entry + 1) * stride / 4) as usize, 0x3f80_0000);
        }
        let address = self.filled(&name, words);
        self.load_pointer(46, address);
    }

    fn any_image(&mut self, has_fractions: bool) -> ImageDescriptor {
        use ImageType::*;
        let ty = self.pick(&TYPES);
        let (data, number) = if has_fractions {
            self.pick(&FRACTIONS)
        } else {
            self.pick(&WHOLE)
        };
        if self.isa.is_rdna() && UnifiedFormat::of(data, number).is_none() {
            return self.any_image(has_fractions);
        }
        let mut image = ImageDescriptor::new(ty, data, number)
            .with_width(SIDE)
            .with_pitch(SIDE)
            .with_height(if ty.dimensions() > 1 { SIDE } else { 1 })
            .with_last_level(self.rng.u32(..2))
            .with_tiling_index(TextureLayout::LINEAR_TILING);
        if self.one_in(3) {
            let selects = [
                Select::Zero,
                Select::One,
                Select::X,
                Select::Y,
                Select::Z,
                Select::W,
            ];
            image = image.with_dst_sel([(); 4].map(|()| self.pick(&selects)));
        }
        match ty {
            D3 => image.with_depth(SIDE),
            _ if ty.is_array() => image
                .with_depth(3)
                .with_base_layer(self.rng.u32(..2))
                .with_last_layer(2),
            _ => image,
        }
    }

    fn any_sampler(&mut self) -> SamplerDescriptor {
        let filter = self.pick(&[Filter::Point, Filter::Linear]);
        let [x, y, z] =
            [(); 3].map(|()| AddressMode::from_bits(self.pick(&[0, 0, 1, 2, 2, 3, 4, 5, 6, 7])));
        SamplerDescriptor([0, 0xfff << 12, 0, 0])
            .with_address_x(x)
            .with_address_y(y)
            .with_address_z(z)
            .with_mag_filter(filter)
            .with_min_filter(filter)
            .with_mip_filter(self.pick(&[MipFilter::None, MipFilter::Point, MipFilter::Linear]))
    }

    /// Puts the offset of some entry into `s44`, in one of the ways of compilers.
    fn heap_offset(&mut self, stride: u32) {
        // With the group's number in it, the CPU cannot know the index.
        let [index, other] = ["s44", "s45"];
        for register in [index, other] {
            emit!(self, "s_xor_b32 {register}, s{}, s14", self.rng.u8(32..40));
        }
        match self.rng.u8(..6) {
            0 => emit!(self, "s_mul_i32 s44, {index}, 0x9e3779b1 / s_lshr_b32 s44, s44, 28 / s_mul_i32 s44, s44, {stride}"),
            // From 1, and the entry before the first is not mapped.
            1 => emit!(self, "s_and_b32 s44, {index}, 15 / s_mul_i32 s44, s44, {stride} / s_sub_i32 s44, s44, {stride}"),
            2 => emit!(self, "s_and_b32 s44, {index}, 3 / s_mul_i32 s44, s44, {} / s_bfe_u32 s45, {other}, 0x20003
                s_mul_i32 s45, s45, {stride} / s_add_u32 s44, s44, s45", 4 * stride),
            3 if stride.is_power_of_two() => emit!(self, "s_lshl_b32 s44, {index}, {} / s_and_b32 s44, s44, {}", stride.ilog2(), 15 * stride),
            4 => emit!(self, "s_min_u32 s44, {index}, 15 / s_mul_i32 s44, s44, {stride}"),
            _ => emit!(self, "s_bfe_u32 s44, {index}, 0x40001 / s_mul_i32 s44, s44, {stride}"),
        }
    }

    /// Loads the entry at that offset.
    fn load_entry(&mut self) {
        if self.rng.bool() {
            emit!(
                self,
                "s_ashr_i32 s45, s44, 31 / s_add_u32 s44, s46, s44 / s_addc_u32 s45, s47, s45
                s_load_dwordx8 s[16:23], s[44:45], 0 / s_load_dwordx4 s[24:27], s[44:45], {}",
                self.scalar_offset(8)
            );
        } else {
            self.lines("s_load_dwordx8 s[16:23], s[46:47], s44 / s_add_u32 s44, s44, 32 / s_load_dwordx4 s[24:27], s[46:47], s44");
        }
    }
}
