//! The registers of one wave, and how operands read them.

use mersey_gcn::{Denormals, HardwareValue, Isa, Operand, Rounding, Rsrc1, Sgpr, Type, Vgpr};

use crate::memory::{Bits, low_bits};

pub(crate) const MAX_LANES: usize = 64;

/// The `MODE` register.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mode(pub u32);

impl Mode {
    const VSKIP: u32 = 28;
    const FORK_DEPTH: u32 = 29;

    fn at_launch(rsrc1: Rsrc1) -> Self {
        let float_mode = rsrc1.0 >> 12 & 0xff;
        Self(float_mode | u32::from(rsrc1.dx10_clamp()) << 8 | u32::from(rsrc1.ieee_mode()) << 9)
    }

    pub fn rounding(self, ty: Type) -> Rounding {
        Rounding::from_bits(self.0 >> if ty == Type::F64 { 2 } else { 0 } & 3)
    }

    /// Half floats keep their denormals, whatever the register says.
    pub fn denormals(self, ty: Type) -> Denormals {
        match ty {
            Type::F32 => Denormals::from_bits(self.0 >> 4 & 3),
            Type::F64 => Denormals::from_bits(self.0 >> 6 & 3),
            _ => Denormals::Kept,
        }
    }

    pub fn dx10_clamp(self) -> bool {
        self.0 >> 8 & 1 != 0
    }

    pub fn ieee(self) -> bool {
        self.0 >> 9 & 1 != 0
    }

    /// Whether vector instructions are skipped.
    pub fn vskip(self) -> bool {
        self.0 >> Self::VSKIP & 1 != 0
    }

    pub fn with_vskip(self, vskip: bool) -> Self {
        Self(self.0 & !(1 << Self::VSKIP) | u32::from(vskip) << Self::VSKIP)
    }

    /// How many entries the stack of forks has.
    pub fn fork_depth(self) -> u8 {
        (self.0 >> Self::FORK_DEPTH) as u8
    }

    pub fn with_fork_depth(self, depth: u8) -> Self {
        Self(self.0 & !(7 << Self::FORK_DEPTH) | u32::from(depth) << Self::FORK_DEPTH)
    }
}

/// The windows of flat addresses that lead to LDS and to scratch, by their high halves.
#[derive(Clone, Copy)]
pub(crate) struct Apertures {
    pub lds: Option<u32>,
    pub scratch: Option<u32>,
    /// Where GFX7's scratch memory starts.
    pub scratch_base: u64,
}

impl Apertures {
    /// `SH_MEM_BASES`, which has the top 16 bits of each.
    pub fn bases(self) -> u32 {
        self.lds.unwrap_or(0) | self.scratch.unwrap_or(0) >> 16
    }
}

/// One wave.
#[derive(Clone)]
pub(crate) struct Wave {
    pub isa: Isa,
    /// Its place in its group.
    pub number: u32,
    /// While an instruction runs, the address of the next one.
    pub pc: u64,
    /// By hardware number, so `VCC`, `M0` and `EXEC` are among them.
    pub sgprs: [u32; 128],
    pub vgprs: Vec<[u32; MAX_LANES]>,
    pub scc: bool,
    pub mode: Mode,
    /// GFX10's `FLAT_SCRATCH`, which is not among the SGPRs.
    pub flat_scratch: [u32; 2],
    pub apertures: Apertures,
    rsrc1: Rsrc1,
}

impl Wave {
    pub fn new(isa: Isa, number: u32, pc: u64, rsrc1: Rsrc1, apertures: Apertures) -> Self {
        Self {
            isa,
            number,
            pc,
            sgprs: [0; 128],
            vgprs: vec![[0; MAX_LANES]; 256],
            scc: false,
            mode: Mode::at_launch(rsrc1),
            flat_scratch: [0; 2],
            apertures,
            rsrc1,
        }
    }

    pub fn lanes(&self) -> usize {
        32 * usize::from(self.isa.mask_dwords())
    }

    /// How many SGPRs are allocated, which bounds relative moves.
    pub fn allocated_sgprs(&self) -> u32 {
        match self.isa.is_rdna() {
            true => self.isa.sgprs().into(),
            false => self.rsrc1.sgprs().min(self.isa.sgprs().into()),
        }
    }

    /// The same for VGPRs, of which a wave of 32 gets twice as many in a block.
    pub fn allocated_vgprs(&self) -> u32 {
        (self.rsrc1.vgprs() * (MAX_LANES / self.lanes()) as u32).min(256)
    }

    pub fn set_mask(&mut self, first: Sgpr, mask: u64) {
        self.set_sgpr(first, self.isa.mask_dwords(), mask.into());
    }

    pub fn exec(&self) -> u64 {
        self.sgpr(Sgpr::EXEC_LO, self.isa.mask_dwords()) as u64
    }

    pub fn set_exec(&mut self, mask: u64) {
        self.set_mask(Sgpr::EXEC_LO, mask);
    }

    pub fn is_active(&self, lane: usize) -> bool {
        self.exec() >> lane & 1 != 0
    }

    pub fn vcc(&self) -> u64 {
        self.sgpr(Sgpr::VCC_LO, self.isa.mask_dwords()) as u64
    }

    /// What `M0` adds to the source and to the destination of a relative move that has an index for each.
    pub fn two_indices(&self) -> [u32; 2] {
        [0, 16].map(|shift| self.m0() >> shift & 0x3ff)
    }

    pub fn m0(&self) -> u32 {
        self.sgprs[Sgpr::M0.index()]
    }

    /// The lanes that are on now, lowest first.
    pub fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.exec();
        (0..MAX_LANES).filter(move |lane| exec >> lane & 1 != 0)
    }

    pub fn sgpr(&self, first: Sgpr, dwords: u8) -> Bits {
        match first {
            Sgpr::NULL => 0,
            _ => join(dwords, |i| self.sgprs[first.plus(i).index()]),
        }
    }

    pub fn set_sgpr(&mut self, first: Sgpr, dwords: u8, bits: Bits) {
        if first == Sgpr::NULL {
            return;
        }
        for i in 0..dwords {
            self.sgprs[first.plus(i).index()] = (bits >> (32 * i)) as u32;
        }
    }

    /// The first `dwords` words of a descriptor; the rest are zero.
    pub fn descriptor<const N: usize>(&self, first: Sgpr, dwords: u8) -> [u32; N] {
        let mut words = [0; N];
        let dwords = usize::from(dwords);
        words[..dwords].copy_from_slice(&self.sgprs[first.index()..][..dwords]);
        words
    }

    pub fn vgpr(&self, first: Vgpr, dwords: u8, lane: usize) -> Bits {
        join(dwords, |i| self.vgprs[first.plus(i).index()][lane])
    }

    pub fn set_vgpr(&mut self, first: Vgpr, dwords: u8, lane: usize, bits: Bits) {
        for i in 0..dwords {
            self.vgprs[first.plus(i).index()][lane] = (bits >> (32 * i)) as u32;
        }
    }

    /// The value that `lane` reads from an operand of type `ty`. `lds_direct` needs the data
    /// share, so the vector ALU replaces it first.
    pub fn operand(&self, operand: Operand, ty: Type, lane: usize) -> Bits {
        let ty = match ty {
            Type::Mask if self.isa == Isa::Rdna32 => Type::B32,
            _ => ty,
        };
        match operand {
            Operand::Sgpr(first) => self.sgpr(first, ty.dwords()),
            Operand::Vgpr(first) => self.vgpr(first, ty.dwords(), lane),
            Operand::Vccz => (self.vcc() == 0).into(),
            Operand::Execz => (self.exec() == 0).into(),
            Operand::Scc => self.scc.into(),
            Operand::Hardware(value) => {
                self.hardware_value(value) & low_bits(32 * u32::from(ty.dwords()))
            }
            constant if ty.dwords() == 1 => constant.constant32().map_or(0, Bits::from),
            constant => constant.constant64(ty).map_or(0, Bits::from),
        }
    }

    fn hardware_value(&self, value: HardwareValue) -> Bits {
        let base = |window: Option<u32>| Bits::from(window.unwrap_or(0)) << 32;
        match value {
            HardwareValue::SharedBase => base(self.apertures.lds),
            HardwareValue::SharedLimit => base(self.apertures.lds) | low_bits(32),
            HardwareValue::PrivateBase => base(self.apertures.scratch),
            HardwareValue::PrivateLimit => base(self.apertures.scratch) | low_bits(32),
            HardwareValue::ExitingWaveId => 0,
        }
    }
}

/// The value whose dword `i` is `dword(i)`.
pub(crate) fn join(dwords: u8, dword: impl Fn(u8) -> u32) -> Bits {
    (0..dwords).fold(0, |bits, i| bits | Bits::from(dword(i)) << (32 * i))
}
