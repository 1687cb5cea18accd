//! The address of an image instruction. Coordinates stay clear of texel edges, where hosts may round either way.

use mersey_gcn::{ImageKind, ImageModifiers as M, ImageOperation, ImageType};

use super::builder::Builder;
use super::vgprs;

/// The registers that an address may have.
const REGISTERS: std::ops::Range<u8> = 32..44;

/// An address that is ready in its registers.
pub(super) struct Address {
    pub registers: String,
    /// The modifier, if its components have 16 bits.
    pub a16: &'static str,
}

/// How some values of an address lie in registers.
#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Dwords,
    Halves,
    Shorts,
}

impl Builder {
    pub fn image_address(&mut self, operation: ImageOperation, ty: ImageType) -> Address {
        use Packing::*;
        let modifiers = operation.modifiers;
        let level = self.rng.u8(..2);
        let packing = match self.gfx10_one_in(3) {
            false => Dwords,
            true if operation.uses_sampler() => Halves,
            true => Shorts,
        };
        let mut groups = Vec::new();
        let mut add = |modifier, packing, sources: Vec<String>| {
            groups.extend(modifiers.contains(modifier).then_some((packing, sources)))
        };
        add(
            M::OFFSET,
            Dwords,
            vec![format!(
                "{:#x}",
                self.pick(&[0x3f01, 0x0102, 0x003e, 0x02_350b])
            )],
        );
        add(M::BIAS, packing, vec!["1.0".into()]);
        add(M::COMPARE, Dwords, vec!["v6".into()]);
        for first in [f32::from(1u8 << level) / 8.0, 0.0] {
            let changes = (0..ty.dimensions())
                .map(|axis| format!("{:?}", if axis == 0 { first } else { 0.0 }));
            add(
                M::DERIVATIVES,
                if modifiers.contains(M::G16) {
                    Halves
                } else {
                    Dwords
                },
                changes.collect(),
            );
        }
        let mut sources = Vec::new();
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
                _ if is_layer && !ty.is_multisampled() => 1,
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
        groups.push((packing, sources));
        self.fill_address(&groups, packing, REGISTERS)
    }

    /// The address of a store, whose coordinates and level are in `count` registers from `first` on.
    pub fn texel_address(&mut self, first: u8, count: u8) -> Address {
        if !self.isa.is_rdna() {
            return Address {
                registers: vgprs(first, count),
                a16: "",
            };
        }
        let sources = Vec::from_iter((first..first + count).map(|it| vgprs(it, 1)));
        let packing = if self.gfx10_one_in(3) {
            Packing::Shorts
        } else {
            Packing::Dwords
        };
        self.fill_address(&[(packing, sources)], packing, REGISTERS.start..first)
    }

    /// On GFX10 the registers are often in no order.
    fn fill_address(
        &mut self,
        groups: &[(Packing, Vec<String>)],
        body: Packing,
        free: std::ops::Range<u8>,
    ) -> Address {
        let dwords = Vec::from_iter(groups.iter().flat_map(|(packing, sources)| {
            sources
                .chunks(if *packing == Packing::Dwords { 1 } else { 2 })
                .map(move |it| (*packing, it))
        }));
        let mut registers = Vec::from_iter(free);
        let is_scattered = dwords.len() > 1 && self.gfx10_one_in(2);
        if is_scattered {
            self.rng.shuffle(&mut registers);
        }
        registers.truncate(dwords.len());
        for (register, (packing, sources)) in registers.iter().zip(dwords) {
            // A half that holds nothing must not count.
            let (low, high) = (&sources[0], sources.get(1).map_or("v12", String::as_str));
            match packing {
                Packing::Dwords => emit!(self, "v_mov_b32 v{register}, {low}"),
                Packing::Halves => emit!(self, "v_cvt_pkrtz_f16_f32 v{register}, {low}, {high}"),
                Packing::Shorts => emit!(self, "v_lshl_or_b32 v{register}, {high}, 16, {low}"),
            }
        }
        Address {
            registers: match is_scattered {
                true => format!(
                    "[{}]",
                    Vec::from_iter(registers.iter().map(|&it| vgprs(it, 1))).join(", ")
                ),
                false => vgprs(registers[0], registers.len() as u8),
            },
            a16: if body == Packing::Dwords { "" } else { " a16" },
        }
    }
}
