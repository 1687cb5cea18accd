//! What tells one console from another. Nothing after the lifter sees it.

use mersey_interface::{Console, Options, Registers};
use smallvec::SmallVec;

use crate::gfx7::{self, Role, SystemSgpr, SystemVgpr};
use crate::register::{Register, Rsrc2, StagesEn};
use crate::{BufferDescriptor, Field, Generation, ImageDescriptor, Isa, Sgpr, Stage, Vgpr, gfx10};

/// A console, in one of its modes.
#[derive(Clone, Copy, Debug)]
pub struct Guest {
    /// Its decoder, which also tells the layout of its descriptors.
    pub isa: Isa,
    /// The lanes of a wave.
    pub lanes: u32,
    /// How many registers of user data a graphics stage has.
    pub user_data: u8,
    /// The bits of a pointer that count.
    pub address_bits: u32,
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
        system_sgprs: gfx7::system_sgprs,
        system_vgpr: gfx7::system_vgpr,
    };
    /// A PS4 Pro in Neo mode.
    pub const NEO: Self = Self {
        isa: Isa::Neo,
        ..Self::PS4
    };
    /// A PS5, in a stage whose waves have 64 lanes.
    pub const PS5: Self = Self {
        isa: Isa::Rdna64,
        user_data: 32,
        system_sgprs: gfx10::launch::system_sgprs,
        system_vgpr: gfx10::launch::system_vgpr,
        ..Self::PS4
    };
    /// The same with 32.
    pub const PS5_WAVE32: Self = Self {
        isa: Isa::Rdna32,
        lanes: 32,
        ..Self::PS5
    };

    /// The guest that has an instruction set.
    pub const fn with_isa(isa: Isa) -> &'static Self {
        match isa {
            Isa::Base => &Self::PS4,
            Isa::Neo => &Self::NEO,
            Isa::Rdna32 => &Self::PS5_WAVE32,
            Isa::Rdna64 => &Self::PS5,
        }
    }

    /// A console in its usual mode.
    pub const fn of_console(console: Console) -> &'static Self {
        match console {
            Console::Ps5 => &Self::PS5,
            _ => &Self::PS4,
        }
    }

    /// The guest that options name. See [`Self::in_stage`] for the size of its waves.
    pub const fn of(options: &Options) -> &'static Self {
        match options.guest {
            Console::Ps4 if options.neo => &Self::NEO,
            console => Self::of_console(console),
        }
    }

    /// The bit that gives a stage of a PS5 waves of 32.
    pub const fn wave32_field(stage: Stage) -> Field {
        match stage {
            Stage::Cs => Register::COMPUTE_DISPATCH_INITIATOR.bits(15, 15),
            Stage::Ps => Register::SPI_PS_IN_CONTROL.bits(15, 15),
            Stage::Ls | Stage::Hs => Register::VGT_SHADER_STAGES_EN.bits(21, 21),
            Stage::Es | Stage::Gs => Register::VGT_SHADER_STAGES_EN.bits(22, 22),
            Stage::Vs => Register::VGT_SHADER_STAGES_EN.bits(23, 23),
        }
    }

    /// The same console, with the size of wave that the registers give a stage.
    #[inline]
    pub fn in_stage(
        &'static self,
        stage: Stage,
        registers: &(impl Registers + ?Sized),
    ) -> &'static Self {
        if !self.isa.is_rdna() {
            return self;
        }
        let field = Self::wave32_field(stage);
        match registers.get(field.dword) & field.mask() {
            0 => &Self::PS5,
            _ => &Self::PS5_WAVE32,
        }
    }

    /// The layout of its descriptors and registers.
    #[inline]
    pub const fn generation(&self) -> Generation {
        self.isa.generation()
    }

    /// Some words as one of its V#s.
    #[inline]
    pub const fn buffer(&self, words: [u32; 4]) -> BufferDescriptor {
        BufferDescriptor(words, self.generation())
    }

    /// Some words as one of its T#s.
    #[inline]
    pub const fn image(&self, words: [u32; 8]) -> ImageDescriptor {
        ImageDescriptor(words, self.generation())
    }

    /// Whether a stage runs the one before it too, as one program.
    #[inline]
    pub const fn is_merged(&self, stage: Stage) -> bool {
        self.isa.is_rdna() && matches!(stage, Stage::Gs | Stage::Hs)
    }

    /// The stage whose registers hold the address of a stage's program.
    #[inline]
    pub const fn entry_stage(&self, stage: Stage) -> Stage {
        match stage {
            Stage::Gs if self.isa.is_rdna() => Stage::Es,
            Stage::Hs if self.isa.is_rdna() => Stage::Ls,
            _ => stage,
        }
    }

    /// The register that is added to each vertex's index.
    pub const fn index_offset(&self) -> Register {
        match self.generation() {
            Generation::Gfx7 => Register::VGT_INDX_OFFSET,
            Generation::Gfx10 => Register::GE_INDX_OFFSET,
        }
    }

    /// What a stage runs.
    #[inline]
    pub fn role(&self, stage: Stage, enabled: StagesEn) -> Role {
        match stage {
            Stage::Gs if self.isa.is_rdna() && !enabled.gs() => Role::of(Stage::Es, enabled),
            _ => Role::of(stage, enabled),
        }
    }

    /// The bits of `RSRC2` that say which SGPRs a stage starts with.
    #[inline]
    pub fn sgpr_bits(&self, stage: Stage) -> u32 {
        match self.generation() {
            Generation::Gfx10 if stage != Stage::Cs => {
                gfx7::sgpr_bits(stage) | Rsrc2::FIELDS.user_sgprs_top.mask()
            }
            _ => gfx7::sgpr_bits(stage),
        }
    }

    /// The SGPR that starts with the first word of user data.
    pub const fn first_user_sgpr(&self, stage: Stage) -> Sgpr {
        Sgpr(gfx10::launch::MERGED_SGPRS * self.is_merged(stage) as u8)
    }

    /// How many SGPRs start with user data.
    pub fn user_sgprs(&self, stage: Stage, rsrc2: Rsrc2) -> u8 {
        match stage {
            _ if !self.isa.is_rdna() => rsrc2.user_sgprs().min(self.user_data.into()) as u8,
            Stage::Cs => rsrc2.user_sgprs().min(Stage::USER_DATA_DWORDS.into()) as u8,
            _ if rsrc2.user_sgprs_top() => self.user_data,
            _ => rsrc2.user_sgprs() as u8,
        }
    }

    /// The SGPR that starts with the wave's offset in scratch memory.
    pub fn scratch_offset_sgpr(&self, stage: Stage, rsrc2: Rsrc2) -> Option<Sgpr> {
        let before = || match self.is_merged(stage) {
            true => 5,
            false => self.user_sgprs(stage, rsrc2) + (self.system_sgprs)(stage, rsrc2).len() as u8,
        };
        rsrc2.scratch_en().then(|| Sgpr(before()))
    }

    /// The address in a pair of registers.
    #[inline]
    pub fn pointer(&self, low: u32, high: u32) -> u64 {
        (u64::from(high) << 32 | u64::from(low)) & ((1 << self.address_bits) - 1)
    }
}
