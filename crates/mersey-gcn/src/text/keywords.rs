//! The names that the printer and the assembler share, each list indexed by hardware code.

use crate::field::{Field, bits};
use crate::instruction::{Operand, Sgpr};

/// Special pairs of scalar registers. The halves add `_lo` and `_hi`.
pub(super) const PAIRS: [(&str, Sgpr); 5] = [
    ("vcc", Sgpr::VCC_LO),
    ("exec", Sgpr::EXEC_LO),
    ("flat_scratch", Sgpr::FLAT_SCRATCH_LO),
    ("tba", Sgpr::TBA_LO),
    ("tma", Sgpr::TMA_LO),
];

/// Sources that are neither registers nor constants. Each may have the prefix `src_`.
pub(super) const SPECIAL_SOURCES: [(&str, Operand); 4] = [
    ("vccz", Operand::Vccz),
    ("execz", Operand::Execz),
    ("scc", Operand::Scc),
    ("lds_direct", Operand::LdsDirect),
];

/// The counters of `s_waitcnt`. One with all of its bits set is not waited for.
pub(super) const COUNTERS: [(&str, Field); 3] = [
    ("vmcnt", bits(0, 3)),
    ("expcnt", bits(4, 6)),
    ("lgkmcnt", bits(8, 11)),
];
pub(super) const NO_WAIT: u16 = 0x0f7f;

/// The arguments of `hwreg()`: the register, its first bit, and the bits less one.
pub(super) const HWREG_FIELDS: [Field; 3] = [bits(0, 5), bits(6, 10), bits(11, 15)];
pub(super) const HARDWARE_REGISTERS: [&str; 8] = [
    "",
    "HW_REG_MODE",
    "HW_REG_STATUS",
    "HW_REG_TRAPSTS",
    "HW_REG_HW_ID",
    "HW_REG_GPR_ALLOC",
    "HW_REG_LDS_ALLOC",
    "HW_REG_IB_STS",
];

/// The arguments of `sendmsg()`: the message, its operation, and the stream.
pub(super) const MESSAGE_FIELDS: [Field; 3] = [bits(0, 3), bits(4, 6), bits(8, 9)];
pub(super) const MESSAGES: [&str; 16] = {
    let mut names = [""; 16];
    names[1] = "MSG_INTERRUPT";
    names[2] = "MSG_GS";
    names[3] = "MSG_GS_DONE";
    names[15] = "MSG_SYSMSG";
    names
};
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

/// The 16-bit constant with these arguments of `hwreg()` or `sendmsg()`.
pub(super) fn pack(fields: [Field; 3], arguments: [u32; 3]) -> u16 {
    let parts = fields.into_iter().zip(arguments);
    parts.fold(0, |imm, (field, value)| imm | field.put(value) as u16)
}
