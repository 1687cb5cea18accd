//! What tells one console from another. Nothing after the lifter sees it.

use smallvec::SmallVec;

use crate::gfx7::{self, *};
use crate::{Isa, Sgpr, Stage, Vgpr};

/// A console, in one of its modes.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the tables are what their types say")]
pub struct Guest {
    /// Its decoder.
    pub isa: Isa,
    /// The lanes of a wave.
    pub lanes: u32,
    /// How many registers of user data a stage has.
    pub user_data: u8,
    /// The bits of a pointer that count.
    pub address_bits: u32,
    pub buffer: BufferFields,
    pub image: ImageFields,
    pub sampler: SamplerFields,
    /// The SGPRs between the user data and the offset in scratch memory.
    pub system_sgprs: fn(Stage, Rsrc2) -> SmallVec<[SystemSgpr; 8]>,
    /// Where a program finds one of the VGPRs that it starts with.
    pub system_vgpr: fn(Stage, Role, SystemVgpr) -> Vgpr,
}

impl Guest {
    /// A PS4, or a PS4 Pro in base mode.
    pub const PS4: Self = Self {
        isa: Isa::Base,
        lanes: 64,
        user_data: Stage::USER_DATA_DWORDS,
        address_bits: 48,
        buffer: BufferDescriptor::FIELDS,
        image: ImageDescriptor::FIELDS,
        sampler: SamplerDescriptor::FIELDS,
        system_sgprs: gfx7::system_sgprs,
        system_vgpr: gfx7::system_vgpr,
    };
    /// A PS4 Pro in Neo mode.
    pub const NEO: Self = Self {
        isa: Isa::Neo,
        ..Self::PS4
    };

    /// How many SGPRs start with user data.
    pub fn user_sgprs(&self, rsrc2: Rsrc2) -> u8 {
        rsrc2.user_sgprs().min(self.user_data.into()) as u8
    }

    /// The SGPR that starts with the wave's offset in scratch memory.
    pub fn scratch_offset_sgpr(&self, stage: Stage, rsrc2: Rsrc2) -> Option<Sgpr> {
        let before = || self.user_sgprs(rsrc2) + (self.system_sgprs)(stage, rsrc2).len() as u8;
        rsrc2.scratch_en().then(|| Sgpr(before()))
    }

    /// The address in a pair of registers.
    #[inline]
    pub fn pointer(&self, low: u32, high: u32) -> u64 {
        (u64::from(high) << 32 | u64::from(low)) & ((1 << self.address_bits) - 1)
    }
}
