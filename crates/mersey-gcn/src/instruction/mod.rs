//! A decoded instruction.
//!
//! Fields that an opcode does not use hold zero, whatever the machine words had there.

mod flow;
pub(crate) mod form;
mod format;
mod isa;
pub(crate) mod opcode;
mod operand;
mod shape;
mod types;

pub use self::flow::{Flow, ScalarWrites};
pub use self::form::*;
pub use self::format::{DataFormat, NumberFormat};
pub use self::isa::{Generation, Isa};
pub use self::opcode::*;
pub use self::operand::{HardwareValue, InlineFloat, Operand, Sgpr, Vgpr};
pub use self::shape::ImageType;
pub use self::types::Type;
use crate::field::field_enum;

/// One instruction, with every operand made explicit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// What it does.
    pub opcode: Opcode,
    /// The instruction set that it is in.
    pub isa: Isa,
    /// Its length in dwords, a literal included: from 1 to 5.
    pub size: u8,
    /// Its operands.
    pub fields: Fields,
}

/// The operands of an instruction, by the unit that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// Every pass tests the variant, which is quickest if that has a byte of its own.
#[repr(u8)]
pub enum Fields {
    /// SOP1, SOP2, SOPK, SOPC and SOPP.
    ScalarAlu(ScalarAlu),
    /// SMRD.
    ScalarMemory(ScalarMemory),
    /// VOP1, VOP2, VOP3, VOP3P and VOPC.
    VectorAlu(VectorAlu),
    /// VINTRP.
    Interp(Interp),
    /// DS.
    DataShare(DataShare),
    /// MUBUF and MTBUF.
    Buffer(Buffer),
    /// MIMG.
    Image(Image),
    /// FLAT.
    Flat(Flat),
    /// EXP.
    Export(Export),
}

/// The operands of a scalar ALU or program control instruction.
///
/// SOPK arithmetic looks like its SOP1, SOP2 or SOPC twin: the constant is an extended
/// [`Operand::Literal`], and `s_addk` and `s_mulk` have their destination as the first source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarAlu {
    /// The destination, if the signature has one and it is not `null`.
    pub sdst: Option<Sgpr>,
    /// The sources that the signature lists.
    pub src: [Operand; 2],
    /// The 16-bit field of SOPK and SOPP, as encoded.
    pub imm: u16,
}

/// The operands of a scalar memory instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarMemory {
    /// The first register of data, read or written; the number, for `s_atc_probe`.
    pub sdst: Sgpr,
    /// The first register of the pointer or descriptor.
    pub base: Sgpr,
    /// The distance from the base.
    pub offset: ScalarOffset,
    /// GFX10: be coherent across the chip; for an atomic, return the old value.
    pub glc: bool,
    /// GFX10: pass by the cache that a shader array shares.
    pub dlc: bool,
}

impl ScalarMemory {
    /// How many registers `sdst` names, for an opcode with this signature.
    pub const fn data_dwords(signature: &Signature) -> u8 {
        match signature.src_dwords[1] {
            0 => signature.dst_dwords,
            stored => stored,
        }
    }
}

/// The offset of a scalar load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarOffset {
    /// A constant number of dwords.
    Dwords(u32),
    /// A register that holds a number of bytes.
    Bytes(Sgpr),
    /// GFX10: any register's bytes plus a signed number of them, where neither of the above says that.
    Sum(Option<Sgpr>, i32),
}

impl ScalarOffset {
    /// The simplest way to say a register's bytes plus a number of them.
    #[inline]
    pub(crate) const fn sum(register: Option<Sgpr>, bytes: i32) -> Self {
        match (register, bytes) {
            (None, 0..) if bytes % 4 == 0 => Self::Dwords(bytes as u32 / 4),
            (Some(register), 0) => Self::Bytes(register),
            _ => Self::Sum(register, bytes),
        }
    }

    /// Its register, and its constant number of bytes.
    pub const fn terms(self) -> (Option<Sgpr>, i64) {
        match self {
            Self::Dwords(dwords) => (None, 4 * dwords as i64),
            Self::Bytes(register) => (Some(register), 0),
            Self::Sum(register, bytes) => (register, bytes as i64),
        }
    }
}

field_enum! {
    /// A scale on a float result, applied before the clamp.
    #[derive(Default)]
    OutputModifier {
        #[default]
        None = 0,
        Mul2 = 1,
        Mul4 = 2,
        Div2 = 3,
    } else None
}

/// The operands of a vector ALU instruction, in one shape for all of its encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorAlu {
    /// The vector destination, if there is one.
    pub vdst: Option<Vgpr>,
    /// The scalar destination: a compare's mask, a carry, or the value of a lane read. GFX10's
    /// `v_cmpx` has none, and nor has an instruction that names `null`.
    pub sdst: Option<Sgpr>,
    /// The sources that the signature lists, in their arithmetic positions. They include the
    /// mask of `v_cndmask` and `v_addc`, the constant of `v_madak` and `v_madmk`, and the addend
    /// of `v_mac`.
    pub src: [Operand; 3],
    /// Bit `i`: clear the sign of source `i`.
    pub abs: u8,
    /// Bit `i`: then flip the sign of source `i`.
    pub neg: u8,
    /// Clamp a float result to 0..=1, or saturate an integer.
    pub clamp: bool,
    /// Scale a float result.
    pub omod: OutputModifier,
    /// How it was encoded.
    pub form: VectorForm,
}

field_enum! {
    /// What `v_interp_mov_f32` reads of an attribute.
    InterpParameter {
        /// Its value at vertex 1 less that at vertex 0.
        P10 = 0,
        /// Its value at vertex 2 less that at vertex 0.
        P20 = 1,
        /// Its value at vertex 0.
        P0 = 2,
    }
}

/// The source of an interpolation instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterpSource {
    /// The barycentric I for `v_interp_p1_f32`, or J for `v_interp_p2_f32`.
    Barycentric(Vgpr),
    /// For `v_interp_mov_f32`.
    Parameter(InterpParameter),
}

/// The operands of an interpolation instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interp {
    /// The destination.
    pub vdst: Vgpr,
    /// The source.
    pub src: InterpSource,
    /// The attribute, 0 to 32.
    pub attribute: u8,
    /// Its component, 0 to 3.
    pub channel: u8,
    /// What GFX10's VOP3 form adds.
    pub long: Option<LongInterp>,
}

/// The operands that an interpolation has only as VOP3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LongInterp {
    /// The signature's second source, if it has one.
    pub addend: Vgpr,
    /// A half-precision attribute is the high half of its dword.
    pub high: bool,
    /// As in [`VectorAlu`]. Bit 0 is for the barycentric, and bit 1 for the addend.
    pub abs: u8,
    /// The same.
    pub neg: u8,
    /// Clamp the result to 0..=1.
    pub clamp: bool,
    /// Scale the result.
    pub omod: OutputModifier,
}

impl Interp {
    /// There are 32 parameters, and one more that the hardware generates.
    pub(crate) const LAST_ATTRIBUTE: u8 = 32;
}

/// The operands of a data share instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DataShare {
    /// The first register written.
    pub vdst: Vgpr,
    /// The byte address; the value for `ds_swizzle_b32`, `ds_ordered_count` and `ds_gws_*`.
    pub address: Vgpr,
    /// The first register of each value of data.
    pub data: [Vgpr; 2],
    /// Bytes added to the address, two [offsets](Self::offsets), or a swizzle pattern.
    pub offset: u16,
    /// Use the global data share instead of the local one.
    pub gds: bool,
}

impl DataShare {
    /// How many registers the address and each value of data name, for an opcode with this signature.
    pub(crate) const fn source_dwords(signature: &Signature) -> [u8; 3] {
        match (signature.layout, signature.src_dwords) {
            (Layout::AddsLane, [_, first, second]) => [0, first, second],
            (_, dwords) => dwords,
        }
    }

    /// The two offsets of a paired access, in units of its [`Stride`](crate::Stride).
    pub const fn offsets(&self) -> [u8; 2] {
        self.offset.to_le_bytes()
    }
}

/// The operands of a buffer instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The first register of data, read or written.
    pub vdata: Vgpr,
    /// The index, then the byte offset, each only if enabled; or a 64-bit address.
    pub vaddr: Vgpr,
    /// The first of the descriptor's four registers.
    pub resource: Sgpr,
    /// A byte offset for the whole wave. Never a vector register or a literal.
    pub soffset: Operand,
    /// A constant byte offset, below 4096.
    pub offset: u16,
    /// The format of a `tbuffer_*` instruction, which replaces the descriptor's.
    pub format: Option<(DataFormat, NumberFormat)>,
    /// `vaddr` has an index.
    pub idxen: bool,
    /// `vaddr` has a byte offset.
    pub offen: bool,
    /// `vaddr` is a 64-bit address. Never set together with `idxen` or `offen`.
    pub addr64: bool,
    /// Be coherent across the chip; for an atomic, return the old value.
    pub glc: bool,
    /// Stream through the second-level cache.
    pub slc: bool,
    /// GFX10: pass by the cache that a shader array shares.
    pub dlc: bool,
    /// Load into LDS instead of `vdata`.
    pub lds: bool,
    /// Write a residency status after the loaded data.
    pub tfe: bool,
}

impl Buffer {
    /// How many registers `vaddr` names.
    pub const fn address_dwords(&self) -> u8 {
        self.idxen as u8 + self.offen as u8 + 2 * self.addr64 as u8
    }

    /// How many registers `vdata` names, for an opcode with this signature.
    pub const fn data_dwords(&self, signature: &Signature) -> u8 {
        match signature.src_dwords[0] {
            0 if self.lds => 0,
            0 => signature.dst_dwords + self.tfe as u8,
            stored => stored,
        }
    }
}

/// The operands of an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The first register of data, read or written.
    pub vdata: Vgpr,
    /// The first address register. Their number depends on the image's type
    /// ([`address_dwords`](crate::ImageOperation::address_dwords)), so the decoder has checked
    /// only the fewest that the opcode can read.
    pub vaddr: Vgpr,
    /// The first of the descriptor's registers: eight, or four under `r128`.
    pub resource: Sgpr,
    /// The first of the sampler's four registers, if the opcode uses one.
    pub sampler: Sgpr,
    /// The components moved, which lie in consecutive registers.
    pub dmask: u8,
    /// Coordinates are in texels.
    pub unorm: bool,
    /// Be coherent across the chip; for an atomic, return the old value.
    pub glc: bool,
    /// Stream through the second-level cache.
    pub slc: bool,
    /// GFX10: pass by the cache that a shader array shares.
    pub dlc: bool,
    /// The address has an array layer. On GFX10 this follows from `dim`.
    pub da: bool,
    /// GFX10: the type that the address is laid out for, whatever the descriptor's is.
    pub dim: Option<ImageType>,
    /// GFX10: the address registers after the first, unless they follow it.
    pub scattered: Scattered,
    /// The descriptor has only its first four dwords.
    pub r128: bool,
    /// Write a residency status after the data.
    pub tfe: bool,
    /// Write a level-of-detail warning after the data.
    pub lwe: bool,
    /// The address has 16-bit components.
    pub a16: bool,
    /// The data have 16-bit components, two to a register.
    pub d16: bool,
}

/// The registers of an image's address that need not be consecutive (NSA).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scattered {
    /// How many more dwords the instruction has, each with four registers: at most 3.
    pub dwords: u8,
    /// Those beyond the address are `v0`.
    pub registers: [Vgpr; 12],
}

impl Image {
    /// Register number `index` of the address.
    #[inline]
    pub const fn address(&self, index: u8) -> Vgpr {
        match self.scattered.dwords {
            1.. if index > 0 => self.scattered.registers[(index as usize - 1) % 12],
            _ => self.vaddr.plus(index),
        }
    }

    /// How many registers the address fills, for an image of this type.
    ///
    /// Under `a16` the offset and the reference keep a register each, the bias is the low half of its own,
    /// and the coordinates with the level, mip or clamp lie two to a register. Under `_g16` so do the
    /// derivatives, of which those by y start a new register.
    pub fn address_dwords(&self, operation: ImageOperation, ty: ImageType) -> u8 {
        use ImageModifiers as M;
        let has = |these: M| (operation.modifiers & these).bits().count_ones() as u8;
        let pack = |count: u8, is_narrow: bool| count.div_ceil(1 + u8::from(is_narrow));
        match operation.kind {
            ImageKind::ResourceInfo => 1,
            ImageKind::Ray => 11 + has(M::WIDE_NODE) - 3 * u8::from(self.a16),
            _ => {
                let derivatives = pack(ty.dimensions(), has(M::G16) != 0);
                let body = pack(ty.coordinates() + has(M::LOD | M::CLAMP | M::MIP), self.a16);
                has(M::OFFSET | M::BIAS | M::COMPARE) + 2 * has(M::DERIVATIVES) * derivatives + body
            }
        }
    }

    /// How many components an opcode of this kind moves. An empty `dmask` acts as 1.
    pub const fn components(&self, operation: ImageOperation) -> u8 {
        match (operation.kind, self.dmask) {
            (ImageKind::Gather | ImageKind::Ray, _) => 4,
            _ if operation.modifiers.contains(ImageModifiers::SAMPLES) => 4,
            (_, 0) => 1,
            (_, dmask) => dmask.count_ones() as u8,
        }
    }

    /// How many registers those components fill.
    pub const fn data_dwords(&self, operation: ImageOperation) -> u8 {
        self.components(operation).div_ceil(1 + self.d16 as u8)
    }

    /// How many registers LLVM's text has for the data. It leaves out the status of `lwe`, and
    /// goes by `dmask` even for `image_msaa_load`.
    pub(crate) fn written_data_dwords(&self, mut operation: ImageOperation) -> u8 {
        operation.modifiers -= ImageModifiers::SAMPLES;
        self.data_dwords(operation) + u8::from(self.tfe)
    }

    /// How many registers `resource` names.
    pub const fn resource_dwords(&self) -> u8 {
        if self.r128 { 4 } else { 8 }
    }
}

field_enum! {
    /// The memory that a flat instruction reaches. GFX7 has only the first.
    #[derive(Default)]
    Segment {
        /// Guest memory, LDS or scratch memory, by its address.
        #[default]
        Flat = 0,
        Scratch = 1,
        Global = 2,
    }
}

impl Segment {
    /// Whether GFX10 has a flat opcode for this memory.
    pub const fn has(self, opcode: Opcode) -> bool {
        match (opcode.signature().layout, opcode.family()) {
            (Layout::AddsLane, _)
            | (_, Family::Memory(Access::Atomic(AtomicOp::ClampedSub, _))) => {
                matches!(self, Self::Global)
            }
            (_, Family::Memory(Access::Atomic(..))) => !matches!(self, Self::Scratch),
            _ => true,
        }
    }
}

/// The operands of a flat, global or scratch instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flat {
    /// The first register written.
    pub vdst: Vgpr,
    /// The first of the address's [registers](Self::address_dwords).
    pub address: Vgpr,
    /// The memory that the address is in.
    pub segment: Segment,
    /// A scalar term of the address: a pair for global memory, and one register for scratch, where
    /// [`Sgpr::NULL`] says that the offset is the only term.
    pub base: Option<Sgpr>,
    /// Bytes added to the address.
    pub offset: i16,
    /// Load into LDS instead of `vdst`.
    pub lds: bool,
    /// The first register of data.
    pub data: Vgpr,
    /// Be coherent across the chip; for an atomic, return the old value.
    pub glc: bool,
    /// Stream through the second-level cache.
    pub slc: bool,
    /// GFX10: pass by the cache that a shader array shares.
    pub dlc: bool,
    /// Write a residency status after the loaded data.
    pub tfe: bool,
}

impl Flat {
    pub(crate) const MAX_OFFSET: i16 = 2047;

    /// How many registers `address` names. One holds an unsigned offset.
    pub const fn address_dwords(&self, signature: &Signature) -> u8 {
        match (signature.layout, self.segment, self.base) {
            (Layout::AddsLane, ..) | (_, Segment::Scratch, Some(_)) => 0,
            (_, Segment::Scratch, None) | (_, _, Some(_)) => 1,
            _ => 2,
        }
    }

    /// How many registers `vdst` names, for an opcode with this signature.
    pub const fn result_dwords(&self, signature: &Signature) -> u8 {
        match signature.src {
            [] if self.lds => 0,
            [] => signature.dst_dwords + self.tfe as u8,
            _ if self.glc => signature.dst_dwords,
            _ => 0,
        }
    }
}

/// Where an export goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ExportTarget {
    /// A colour target, 0 to 7.
    Color(u8),
    /// Depth, stencil, sample mask and alpha for coverage.
    Depth,
    /// Nowhere.
    Null,
    /// 0 is the position; those above are the vectors that `PA_CL_VS_OUT_CNTL` enables.
    Position(u8),
    /// A parameter, 0 to 31.
    Parameter(u8),
    /// GFX10: the corners of a primitive.
    Primitive,
}

impl ExportTarget {
    /// The target with this code, unless the code is reserved.
    #[inline]
    pub const fn from_bits(code: u32) -> Option<Self> {
        Some(match code {
            0..8 => Self::Color(code as u8),
            8 => Self::Depth,
            9 => Self::Null,
            12..=16 => Self::Position(code as u8 - 12),
            20 => Self::Primitive,
            32..64 => Self::Parameter(code as u8 - 32),
            _ => return None,
        })
    }

    /// Whether only GFX10 has it.
    pub(crate) const fn is_new(self) -> bool {
        matches!(self, Self::Position(4) | Self::Primitive)
    }

    /// The hardware's code for this target.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Color(index) => index as u32,
            Self::Depth => 8,
            Self::Null => 9,
            Self::Position(index) => 12 + index as u32,
            Self::Primitive => 20,
            Self::Parameter(index) => 32 + index as u32,
        }
    }
}

/// The operands of an export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// Where the data go.
    pub target: ExportTarget,
    /// One bit for each component that is written.
    pub enable: u8,
    /// One register for each component; under `compressed`, one for each pair.
    pub src: [Vgpr; 4],
    /// The components are 16 bits wide, packed in `src[0]` and `src[1]`.
    pub compressed: bool,
    /// This is the last export of its kind.
    pub done: bool,
    /// `EXEC` is the mask of the pixels that live.
    pub valid_mask: bool,
}

impl Export {
    /// Bit `i`: `src[i]` is read.
    pub const fn sources_read(&self) -> u8 {
        if self.compressed {
            (self.enable & 0b0011 != 0) as u8 | ((self.enable & 0b1100 != 0) as u8) << 1
        } else {
            self.enable
        }
    }
}
