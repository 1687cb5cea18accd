//! The names that the printer and the assembler share, each list indexed by hardware code.

use crate::field::{Field, bits};
use crate::instruction::{DataFormat, HardwareValue, Isa, NumberFormat, Operand, Sgpr};

/// Special pairs of scalar registers. The halves add `_lo` and `_hi`.
pub(super) fn pairs(isa: Isa) -> &'static [(&'static str, Sgpr)] {
    const PAIRS: [(&str, Sgpr); 5] = [
        ("vcc", Sgpr::VCC_LO),
        ("exec", Sgpr::EXEC_LO),
        ("flat_scratch", Sgpr::FLAT_SCRATCH_LO),
        ("tba", Sgpr::TBA_LO),
        ("tma", Sgpr::TMA_LO),
    ];
    if isa.is_rdna() { &PAIRS[..2] } else { &PAIRS }
}

/// Sources that are neither registers nor constants. Each may have the prefix `src_`.
pub(super) const SPECIAL_SOURCES: [(&str, Operand); 9] = [
    ("vccz", Operand::Vccz),
    ("execz", Operand::Execz),
    ("scc", Operand::Scc),
    ("lds_direct", Operand::LdsDirect),
    ("shared_base", Operand::Hardware(HardwareValue::SharedBase)),
    (
        "shared_limit",
        Operand::Hardware(HardwareValue::SharedLimit),
    ),
    (
        "private_base",
        Operand::Hardware(HardwareValue::PrivateBase),
    ),
    (
        "private_limit",
        Operand::Hardware(HardwareValue::PrivateLimit),
    ),
    (
        "pops_exiting_wave_id",
        Operand::Hardware(HardwareValue::ExitingWaveId),
    ),
];

/// A counter of a wait, and its bits in the constant. With all of them set, it is not waited for.
#[derive(Clone, Copy)]
pub(super) struct Counter(pub(super) &'static str, u16);

impl Counter {
    /// Those of `s_waitcnt`. GFX10 has two more bits for two of them, and not always next to the others.
    pub(super) fn of_waitcnt(isa: Isa) -> &'static [Self] {
        if isa.is_rdna() {
            &[
                Self("vmcnt", 0xc00f),
                Self("expcnt", 0x70),
                Self("lgkmcnt", 0x3f00),
            ]
        } else {
            &[
                Self("vmcnt", 0xf),
                Self("expcnt", 0x70),
                Self("lgkmcnt", 0xf00),
            ]
        }
    }

    /// Those of `s_waitcnt_depctr`.
    pub(super) const OF_DEPCTR: &[Self] = &[
        Self("depctr_sa_sdst", 0x1),
        Self("depctr_va_vcc", 0x2),
        Self("depctr_vm_vsrc", 0x1c),
        Self("depctr_va_ssrc", 0x100),
        Self("depctr_va_sdst", 0xe00),
        Self("depctr_va_vdst", 0xf000),
    ];

    /// The constant that waits for none of them.
    pub(super) fn no_wait(counters: &[Self]) -> u16 {
        counters.iter().fold(0, |imm, counter| imm | counter.1)
    }

    fn places(self) -> impl DoubleEndedIterator<Item = u16> {
        (0..16).filter(move |place| self.1 >> place & 1 != 0)
    }

    pub(super) fn get(self, imm: u16) -> u16 {
        self.places()
            .rfold(0, |count, place| count << 1 | imm >> place & 1)
    }

    pub(super) fn replace(self, imm: u16, count: u16) -> u16 {
        let bits = self.places().enumerate();
        bits.fold(imm & !self.1, |imm, (index, place)| {
            imm | (count >> index & 1) << place
        })
    }
}

/// The arguments of `hwreg()`: the register, its first bit, and the bits less one.
pub(super) const HWREG_FIELDS: [Field; 3] = [bits(0, 5), bits(6, 10), bits(11, 15)];
pub(super) fn hardware_registers(isa: Isa) -> [&'static str; 26] {
    let mut names = [""; 26];
    names[1..4].copy_from_slice(&["HW_REG_MODE", "HW_REG_STATUS", "HW_REG_TRAPSTS"]);
    names[5..8].copy_from_slice(&["HW_REG_GPR_ALLOC", "HW_REG_LDS_ALLOC", "HW_REG_IB_STS"]);
    if !isa.is_rdna() {
        names[4] = "HW_REG_HW_ID";
        return names;
    }
    names[15..].copy_from_slice(&[
        "HW_REG_SH_MEM_BASES",
        "HW_REG_TBA_LO",
        "HW_REG_TBA_HI",
        "HW_REG_TMA_LO",
        "HW_REG_TMA_HI",
        "HW_REG_FLAT_SCR_LO",
        "HW_REG_FLAT_SCR_HI",
        "HW_REG_XNACK_MASK",
        "HW_REG_HW_ID1",
        "HW_REG_HW_ID2",
        "HW_REG_POPS_PACKER",
    ]);
    names
}

/// The arguments of `sendmsg()`: the message, its operation, and the stream.
pub(super) const MESSAGE_FIELDS: [Field; 3] = [bits(0, 3), bits(4, 6), bits(8, 9)];
pub(super) fn messages(isa: Isa) -> [&'static str; 16] {
    let mut names = [""; 16];
    names[1..4].copy_from_slice(&["MSG_INTERRUPT", "MSG_GS", "MSG_GS_DONE"]);
    names[15] = "MSG_SYSMSG";
    if isa.is_rdna() {
        names[4..12].copy_from_slice(&[
            "MSG_SAVEWAVE",
            "MSG_STALL_WAVE_GEN",
            "MSG_HALT_WAVES",
            "MSG_ORDERED_PS_DONE",
            "MSG_EARLY_PRIM_DEALLOC",
            "MSG_GS_ALLOC_REQ",
            "MSG_GET_DOORBELL",
            "MSG_GET_DDID",
        ]);
    }
    names
}
pub(super) const GS_OPERATIONS: [&str; 4] =
    ["GS_OP_NOP", "GS_OP_CUT", "GS_OP_EMIT", "GS_OP_EMIT_CUT"];
pub(super) const SYSTEM_OPERATIONS: [&str; 5] = [
    "",
    "SYSMSG_OP_ECC_ERR_INTERRUPT",
    "SYSMSG_OP_REG_RD",
    "SYSMSG_OP_HOST_TRAP_ACK",
    "SYSMSG_OP_TTRACE_PC",
];

/// Marks a `ds_swizzle_b32` offset whose low byte picks a lane of the quad for each lane.
pub(super) const QUAD_PERM: u16 = 0x8000;

/// SDWA's parts of a dword, and what becomes of the rest of a destination.
pub(super) const PARTS: [&str; 7] = [
    "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD",
];
pub(super) const FILLS: [&str; 3] = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];

pub(super) const INTERP_PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];
pub(super) const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];

pub(super) const DATA_FORMATS: [&str; 15] = [
    "BUF_DATA_FORMAT_INVALID",
    "BUF_DATA_FORMAT_8",
    "BUF_DATA_FORMAT_16",
    "BUF_DATA_FORMAT_8_8",
    "BUF_DATA_FORMAT_32",
    "BUF_DATA_FORMAT_16_16",
    "BUF_DATA_FORMAT_10_11_11",
    "BUF_DATA_FORMAT_11_11_10",
    "BUF_DATA_FORMAT_10_10_10_2",
    "BUF_DATA_FORMAT_2_10_10_10",
    "BUF_DATA_FORMAT_8_8_8_8",
    "BUF_DATA_FORMAT_32_32",
    "BUF_DATA_FORMAT_16_16_16_16",
    "BUF_DATA_FORMAT_32_32_32",
    "BUF_DATA_FORMAT_32_32_32_32",
];
pub(super) const NUMBER_FORMATS: [&str; 8] = [
    "BUF_NUM_FORMAT_UNORM",
    "BUF_NUM_FORMAT_SNORM",
    "BUF_NUM_FORMAT_USCALED",
    "BUF_NUM_FORMAT_SSCALED",
    "BUF_NUM_FORMAT_UINT",
    "BUF_NUM_FORMAT_SINT",
    "BUF_NUM_FORMAT_SNORM_OGL",
    "BUF_NUM_FORMAT_FLOAT",
];

/// GFX10's name for two formats together.
pub(super) fn unified_format(data: DataFormat, number: NumberFormat) -> String {
    let last =
        |names: &[&'static str], code: usize| Some(names.get(code)?.split_once("FORMAT_")?.1);
    match (
        last(&DATA_FORMATS, data as usize),
        last(&NUMBER_FORMATS, number as usize),
    ) {
        (Some(data @ "INVALID"), _) => format!("BUF_FMT_{data}"),
        (data, number) => format!("BUF_FMT_{}_{}", data.unwrap_or("?"), number.unwrap_or("?")),
    }
}

/// The first word of a flat instruction's mnemonic.
pub(super) const SEGMENTS: [&str; 3] = ["flat", "scratch", "global"];

/// The values of `dim:`, with or without the prefix.
pub(super) const DIM_PREFIX: &str = "SQ_RSRC_IMG_";
pub(super) const DIMS: [&str; 8] = [
    "1D",
    "2D",
    "3D",
    "CUBE",
    "1D_ARRAY",
    "2D_ARRAY",
    "2D_MSAA",
    "2D_MSAA_ARRAY",
];

/// The 16-bit constant with these arguments of `hwreg()` or `sendmsg()`.
pub(super) fn pack(fields: [Field; 3], arguments: [u32; 3]) -> u16 {
    let parts = fields.into_iter().zip(arguments);
    parts.fold(0, |imm, (field, value)| imm | field.put(value) as u16)
}
