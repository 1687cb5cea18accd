//! The scalar unit's loads, and GFX10's stores and atomics. For those, each wave has a cell to itself.

use mersey_gcn::{Access, BufferDescriptor, Opcode, ScalarBase, ScalarLoad};

use super::builder::Builder;
use super::{sgprs, values};

/// The first register of data.
const DATA: u8 = 80;
/// The unit of an offset in scratch memory.
const CELL_BYTES: u32 = 64;
/// The most waves in a group.
const WAVES: u32 = 6;

impl Builder {
    /// Loads a pointer or a V#, and names its registers.
    fn scalar_base(
        &mut self,
        base: ScalarBase,
        address: u64,
        bytes: impl FnOnce(&mut Self) -> u32,
    ) -> &'static str {
        if base != ScalarBase::Buffer {
            self.load_pointer(16, address);
            return "s[16:17]";
        }
        let buffer = BufferDescriptor::raw(address, bytes(self));
        self.load_checked_buffer(buffer);
        "s[16:19]"
    }

    pub fn scalar_load(&mut self, opcode: Opcode, load: ScalarLoad) {
        let goes_back = load.base == ScalarBase::Pointer && self.gfx10_one_in(3);
        let address = self.source_region() + 64 * u64::from(goes_back);
        let base = self.scalar_base(load.base, address, |it| 4 * it.rng.u32(..96));
        let offset = match self.rng.u8(..3) {
            0 => {
                emit!(self, "s_and_b32 s44, s{}, 0xfd", self.scalar(1));
                match self.gfx10_one_in(2) {
                    true => format!(
                        "s44 offset:{}",
                        self.rng.i32(0..64) - 64 * i32::from(goes_back)
                    ),
                    false => "s44".into(),
                }
            }
            _ if goes_back => (4 * self.rng.i32(-16..0)).to_string(),
            choice => {
                let dwords = self.rng.u32(if choice == 1 { 256..300 } else { 0..64 });
                self.scalar_offset(dwords).to_string()
            }
        };
        let dst = sgprs(DATA, load.dwords);
        emit!(self, "{opcode} {dst}, {base}, {offset} / s_waitcnt 0");
        for dword in [self.rng.u8(..load.dwords), load.dwords - 1] {
            match self.keeps_scalars() && self.rng.bool() {
                true => emit!(self, "s_mov_b32 s{}, s{}", self.scalar(1), DATA + dword),
                false => self.absorb(&sgprs(DATA + dword, 1)),
            }
        }
    }

    pub fn scalar_access(&mut self, opcode: Opcode, base: ScalarBase, access: Access) {
        let cells = self.shape.groups * WAVES;
        let address = self.region("cells", cells * CELL_BYTES / 4, values::word);
        let place = self.scalar_base(base, address, |it| it.pick(&[cells, cells, 2]) * CELL_BYTES);
        let offset = 16 * self.rng.u8(..4);
        emit!(
            self,
            "s_get_waveid_in_workgroup s44 / s_mul_i32 s45, s14, {WAVES} / s_waitcnt 0
    s_add_u32 s44, s44, s45 / s_mul_i32 s45, s44, {CELL_BYTES}"
        );
        let cell = if base == ScalarBase::Scratch {
            "s44"
        } else {
            "s45"
        };
        let signature = opcode.signature();
        let given = signature.src.get(1).map_or(0, |ty| ty.dwords());
        let dwords = signature.dst.map_or(given, |ty| ty.dwords());
        for register in 0..given {
            // What is compared is often what the cell holds.
            let source = match self.rng.bool() {
                true => 32 + register % dwords,
                false => self.scalar(1),
            };
            emit!(self, "s_mov_b32 s{}, s{source}", DATA + register);
        }
        let mut glc = "";
        if let Access::Atomic(..) = access {
            let kind = if base == ScalarBase::Buffer {
                "s_buffer"
            } else {
                "s"
            };
            emit!(
                self,
                "{kind}_store_dwordx2 s[32:33], {place}, s45 offset:{offset} / s_waitcnt 0"
            );
            glc = self.pick(&["", " glc", " glc"]);
        }
        let data = sgprs(DATA, dwords.max(given));
        emit!(
            self,
            "{opcode} {data}, {place}, {cell} offset:{offset}{glc} / s_waitcnt 0 / s_dcache_wb"
        );
        (DATA..DATA + dwords).for_each(|register| self.absorb(&sgprs(register, 1)));
    }

    /// The opcodes of this encoding that move no data.
    pub fn scalar_memory_control(&mut self, opcode: Opcode) {
        use Opcode::*;
        match opcode {
            SGetWaveidInWorkgroup => {
                emit!(self, "{opcode} s44 / s_waitcnt 0");
                self.absorb("s44");
            }
            SAtcProbe => emit!(self, "{opcode} 7, s[12:13], 0"),
            SAtcProbeBuffer => emit!(self, "{opcode} 7, s[4:7], 0"),
            SDcacheDiscard | SDcacheDiscardX2 => emit!(self, "{opcode} s[12:13], 0"),
            _ => emit!(self, "{opcode}"),
        }
    }
}
