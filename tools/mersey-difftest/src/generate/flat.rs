//! The ways to give a raw address. On GFX10 they lead to scratch memory and to LDS too.

use mersey_gcn::{Access, DataSize, Opcode};

use super::buffer::Place;
use super::builder::Builder;
use super::values;

/// Where a lane's 16 bytes of scratch memory start. Those before them are reached through a V#.
const PRIVATE: u32 = 16;

fn place(segment: &'static str, address: &'static str, base: &str, offset: i32) -> Place {
    let rest = match offset {
        0 => base.into(),
        _ => format!("{base} offset:{offset}"),
    };
    Place::Flat {
        segment,
        address,
        rest,
    }
}

impl Builder {
    /// The byte whose offset from the pointer in `s[16:17]` is in `v2`.
    pub fn flat_place(&mut self, opcode: Opcode) -> Place {
        let is_global = opcode == Opcode::GlobalAtomicCsub || self.isa.is_rdna() && !self.one_in(3);
        let offset = if is_global {
            self.pick(&[0, 0, -2048, -4, 4, 2044])
        } else {
            0
        };
        if offset != 0 {
            emit!(
                self,
                "s_sub_u32 s16, s16, {offset} / s_subb_u32 s17, s17, {}",
                offset >> 31
            );
        }
        if is_global && self.rng.bool() {
            return place("global", "v2", ", s[16:17]", offset);
        }
        self.lines(
            "v_add_i32 v2, vcc, s16, v2 / v_mov_b32 v3, s17 / v_addc_u32 v3, vcc, 0, v3, vcc",
        );
        match is_global {
            true => place("global", "v[2:3]", ", off", offset),
            false => place("flat", "v[2:3]", "", 0),
        }
    }

    /// Stores the lane's dword of a row and loads it, by the lane's number alone.
    pub fn global_row(&mut self) {
        let address = self.region("rows", self.slots(), values::word);
        self.load_pointer(16, address - 8);
        self.lines("v_readlane_b32 s44, v1, 0 / s_lshl_b32 s44, s44, 2 / s_add_u32 s16, s16, s44 / s_addc_u32 s17, s17, 0");
        self.exact_result(1, |it, dst| {
            emit!(
                it,
                "global_load_dword_addtid {dst}, s[16:17] offset:8 / s_waitcnt 0"
            )
        });
        emit!(
            self,
            "global_store_dword_addtid v{}, s[16:17] offset:8 / s_waitcnt 0",
            self.exact(1)
        );
    }

    pub fn set_flat_scratch(&mut self) {
        let address = self.scratch_region();
        self.load_pointer(16, address);
        self.lines(
            "s_add_u32 s16, s16, s15 / s_addc_u32 s17, s17, 0
    s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s16 / s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s17",
        );
    }

    /// Leaves in `v2` an aligned offset within 16 bytes.
    fn within_cell(&mut self, size: DataSize) {
        self.masked(2, 16 - u32::from(size.bytes()).next_power_of_two());
    }

    fn aperture(&mut self, name: &str) -> Place {
        emit!(
            self,
            "s_mov_b64 s[44:45], src_{name}_base / v_mov_b32 v3, s45"
        );
        place("flat", "v[2:3]", "", 0)
    }

    /// A flat address in the thread's cell of LDS.
    pub fn lds_aperture(&mut self, size: DataSize) -> Place {
        self.uses_lds = true;
        self.within_cell(size);
        self.lines("v_lshl_add_u32 v2, v0, 4, v2");
        self.aperture("shared")
    }

    fn private_place(&mut self, size: DataSize) -> Place {
        self.uses_flat_scratch = true;
        self.within_cell(size);
        match self.rng.u8(..3) {
            0 => place("scratch", "v2", ", off", PRIVATE as i32),
            1 => {
                let aligned = 16 - u32::from(size.bytes()).next_power_of_two();
                emit!(
                    self,
                    "s_and_b32 s44, s{}, {aligned} / s_add_u32 s44, s44, {}",
                    self.scalar(1),
                    PRIVATE + 4
                );
                place("scratch", "off", ", s44", -4)
            }
            _ => {
                emit!(self, "v_add v2, {PRIVATE}, v2");
                self.aperture("private")
            }
        }
    }

    /// A load or a store in 16 bytes of LDS or scratch memory. They are filled first, and read afterwards.
    pub fn transient_access(&mut self, action: &str, access: Access, size: DataSize) {
        let filler = self.exact_vgprs(4);
        let (place, read) = if self.one_in(3) {
            emit!(self, "v_lshlrev_b32 v4, 4, v0 / ds_write_b128 v4, {filler}");
            (self.lds_aperture(size), "ds_read_b128 v[32:35], v4")
        } else {
            emit!(
                self,
                "v_mov_b32 v4, {PRIVATE} / scratch_store_dwordx4 v4, {filler}, off"
            );
            (
                self.private_place(size),
                "scratch_load_dwordx4 v[32:35], v4, off",
            )
        };
        if let Access::Load(_) = access {
            return self.exact_result(size.dwords(), |it, dst| {
                it.lines(&place.instruction(action, Some(&dst), None))
            });
        }
        let data = self.exact_vgprs(size.dwords());
        emit!(
            self,
            "{} / {read} / s_waitcnt 0",
            place.instruction(action, None, Some(&data))
        );
        (32..36).for_each(|register| self.absorb(&format!("v{register}")));
    }
}
