//! The regular families of opcodes as data, so that a consumer handles each in one place.

use crate::instruction::types::Type;

/// What an opcode does, where it differs from its neighbours only by a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Family {
    /// In no family: go by the opcode.
    Other,
    /// `s_and_b32` and its kin. The signature has the width.
    ScalarLogic(Logic),
    /// `s_and_saveexec_b64` and its kin: `dst = EXEC; EXEC = src OP EXEC; SCC = EXEC != 0`.
    SaveExec(Logic),
    /// `s_andn2_wrexec_b64` and its kin: `EXEC = src OP EXEC; dst = EXEC; SCC = EXEC != 0`.
    WriteExec(Logic),
    /// `s_cmp_*` and `s_cmpk_*`.
    ScalarCompare(ScalarCompare),
    /// `s_branch`, and `s_cbranch_*` apart from the forks and the join.
    Branch(BranchCondition),
    /// `s_load_*` and `s_buffer_load_*`.
    ScalarLoad(ScalarLoad),
    /// The scalar unit's stores and atomics, and its loads from scratch memory.
    ScalarAccess(ScalarBase, Access),
    /// `v_cmp_*`, `v_cmpx_*`, `v_cmps_*` and `v_cmpsx_*`.
    VectorCompare(VectorCompare),
    /// `ds_*`.
    DataShare(DsOperation),
    /// Loads, stores and atomics: `buffer_*`, `tbuffer_*` and `flat_*`.
    Memory(Access),
    /// `image_*`.
    Image(ImageOperation),
}

/// A bitwise operation on `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Logic {
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a & !b`
    AndNot,
    /// `a | !b`
    OrNot,
    /// `!a & b`
    NotAnd,
    /// `!a | b`
    NotOr,
    /// `!(a & b)`
    Nand,
    /// `!(a | b)`
    Nor,
    /// `!(a ^ b)`
    Xnor,
}

/// What a compare tests. Integers use only `Never` to `Ge`, and `Always`.
///
/// Up to `Always`, the discriminant has a bit for each outcome that passes: 1 less, 2 equal,
/// 4 greater, 8 unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// False.
    Never,
    /// Less.
    Lt,
    /// Equal.
    Eq,
    /// Less or equal.
    Le,
    /// Greater.
    Gt,
    /// Less or greater, which for integers is "not equal".
    Lg,
    /// Greater or equal.
    Ge,
    /// Neither is a NaN.
    Ordered,
    /// Either is a NaN.
    Unordered,
    /// Less, or unordered.
    Nge,
    /// Equal, or unordered.
    Nlg,
    /// Less, equal or unordered.
    Ngt,
    /// Greater, or unordered.
    Nle,
    /// Less, greater or unordered.
    Neq,
    /// Greater, equal or unordered.
    Nlt,
    /// True.
    Always,
    /// The first source is in one of the float classes whose bits the second has set.
    Class,
}

/// A compare that writes `SCC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScalarCompare {
    /// The test.
    pub condition: Condition,
    /// `I32`, `U32` or `U64`.
    pub ty: Type,
}

/// A compare that writes a lane mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorCompare {
    /// The test.
    pub condition: Condition,
    /// The type compared.
    pub ty: Type,
    /// The mask also goes to `EXEC`.
    pub writes_exec: bool,
    /// Any NaN raises an exception. The mask is the same.
    pub signalling: bool,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BranchCondition {
    /// Always.
    Always,
    /// `SCC` is clear.
    Scc0,
    /// `SCC` is set.
    Scc1,
    /// `VCC` is zero.
    Vccz,
    /// `VCC` is not zero.
    Vccnz,
    /// `EXEC` is zero.
    Execz,
    /// `EXEC` is not zero.
    Execnz,
    /// A debugger has set a status bit.
    Debug,
}

/// What a scalar load's base registers hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarBase {
    /// A 64-bit address.
    Pointer,
    /// A buffer descriptor.
    Buffer,
    /// The address of scratch memory. An offset in a register counts units of 64 bytes.
    Scratch,
}

/// A load into scalar registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScalarLoad {
    /// What it loads through.
    pub base: ScalarBase,
    /// 1, 2, 4, 8 or 16.
    pub dwords: u8,
}

/// How much an unformatted access moves for each lane, and how a short load is widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataSize {
    /// A stored byte.
    B8,
    /// A loaded byte, zero-extended.
    U8,
    /// A loaded byte, sign-extended.
    I8,
    /// Two stored bytes.
    B16,
    /// Two loaded bytes, zero-extended.
    U16,
    /// Two loaded bytes, sign-extended.
    I16,
    /// One dword.
    B32,
    /// Two dwords.
    B64,
    /// Three dwords.
    B96,
    /// Four dwords.
    B128,
}

impl DataSize {
    /// The size in memory.
    pub const fn bytes(self) -> u8 {
        match self {
            Self::B8 | Self::U8 | Self::I8 => 1,
            Self::B16 | Self::U16 | Self::I16 => 2,
            Self::B32 => 4,
            Self::B64 => 8,
            Self::B96 => 12,
            Self::B128 => 16,
        }
    }

    /// The size in registers.
    pub const fn dwords(self) -> u8 {
        self.bytes().div_ceil(4)
    }

    /// Whether a load extends the sign.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16)
    }
}

/// What an atomic stores, given the `old` value in memory and its data `a` (and `b`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// `a`
    Swap,
    /// Buffers, images and flat: `a` if `old == b`. Data share: `b` if `old == a`.
    CmpSwap,
    /// `old + a`
    Add,
    /// `old - a`
    Sub,
    /// `a - old`
    RSub,
    /// The signed minimum.
    SMin,
    /// The unsigned minimum.
    UMin,
    /// The signed maximum.
    SMax,
    /// The unsigned maximum.
    UMax,
    /// `old & a`
    And,
    /// `old | a`
    Or,
    /// `old ^ a`
    Xor,
    /// `if old >= a { 0 } else { old + 1 }`
    Inc,
    /// `if old == 0 || old > a { a } else { old - 1 }`
    Dec,
    /// As `CmpSwap`, comparing floats.
    FCmpSwap,
    /// The float minimum.
    FMin,
    /// The float maximum.
    FMax,
    /// `(old & !a) | b`
    MaskOr,
    /// `if old >= a { old - a } else { old + b }`
    Wrap,
    /// Each dword of `a` whose top bit is set, with that bit cleared.
    CondSwap,
    /// The float sum.
    FAdd,
    /// `old - a`, or 0 if that would be negative.
    ClampedSub,
}

impl AtomicOp {
    /// How many values of data it takes: 1 or 2.
    pub const fn operands(self) -> u8 {
        match self {
            Self::CmpSwap | Self::FCmpSwap | Self::MaskOr | Self::Wrap => 2,
            _ => 1,
        }
    }
}

/// The unit of the two offsets of a paired data share access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stride {
    /// One element.
    Element = 1,
    /// 64 elements (`st64`).
    Elements64 = 64,
}

impl Stride {
    /// The unit in bytes, for elements of `size`.
    pub const fn bytes(self, size: DataSize) -> u32 {
        self as u32 * size.bytes() as u32
    }
}

/// What a data share opcode does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DsOperation {
    /// One load.
    Read(DataSize),
    /// One store.
    Write(DataSize),
    /// Two loads, each of this size.
    Read2(DataSize, Stride),
    /// Two stores.
    Write2(DataSize, Stride),
    /// Two atomic swaps, which return the old values.
    Exchange2(DataSize, Stride),
    /// An atomic whose data are in registers.
    Atomic {
        /// What it stores.
        op: AtomicOp,
        /// `B32` or `B64`.
        size: DataSize,
        /// The old value goes to the destination.
        returns: bool,
    },
    /// An atomic whose data come from a second address. `ds_write_src2` is `Swap`.
    AtomicSrc2 {
        /// What it stores.
        op: AtomicOp,
        /// `B32` or `B64`.
        size: DataSize,
    },
    /// Moves the address register's value between lanes, and touches no memory.
    Swizzle,
    /// `ds_permute_b32`: sends the data to the lane that the address names.
    Push,
    /// `ds_bpermute_b32`: takes the data of the lane that the address names.
    Pull,
    /// Adds the number of active lanes to a counter.
    Append,
    /// Subtracts the number of active lanes from a counter.
    Consume,
    /// Updates a counter in the order in which waves were launched.
    OrderedCount,
    /// One of `ds_gws_*`. Any value is in the address register.
    WaveSync,
    /// Nothing.
    Nop,
}

impl DsOperation {
    /// Whether the offset field is two offsets of eight bits.
    pub const fn is_paired(self) -> bool {
        matches!(
            self,
            Self::Read2(..) | Self::Write2(..) | Self::Exchange2(..)
        )
    }
}

/// Where a `_d16` opcode has its 16 bits of data. A load keeps the rest of the register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    /// From bit 0. Components after the first follow, two to a register.
    Low,
    /// From bit 16.
    High,
}

/// What a buffer or flat opcode does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Loads raw bytes.
    Load(DataSize),
    /// Stores raw bytes.
    Store(DataSize),
    /// Loads this many components, converted from a format.
    LoadFormat(u8),
    /// Stores this many components, converted to a format.
    StoreFormat(u8),
    /// An atomic on `B32` or `B64`, which returns the old value under `glc`.
    Atomic(AtomicOp, DataSize),
}

/// The main action of an image opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    /// Reads a texel.
    Load,
    /// Writes a texel.
    Store,
    /// An atomic on a texel, which returns the old value under `glc`.
    Atomic(AtomicOp),
    /// Filters through a sampler.
    Sample,
    /// Reads one component of four texels through a sampler.
    Gather,
    /// Gives the size and the number of levels.
    ResourceInfo,
    /// Gives the level of detail that a sample would use.
    Lod,
    /// Tests a ray against one node of a bounding volume hierarchy.
    Ray,
}

bitflags::bitflags! {
    /// The suffixes of an image opcode.
    ///
    /// Address registers come in this order: offset, bias, reference, derivatives, coordinates,
    /// then the level, mip or clamp.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ImageModifiers: u16 {
        /// `_c`: compares with a reference value.
        const COMPARE = 1 << 0;
        /// `_o`: adds packed texel offsets.
        const OFFSET = 1 << 1;
        /// `_b`: biases the level of detail.
        const BIAS = 1 << 2;
        /// `_l`: takes the level of detail.
        const LOD = 1 << 3;
        /// `_lz`: uses level 0.
        const LOD_ZERO = 1 << 4;
        /// `_d`: takes derivatives.
        const DERIVATIVES = 1 << 5;
        /// Only `_cd` has this bit: the derivatives are one set for each quad.
        const COARSE = 1 << 6;
        /// `_cd`, which includes `DERIVATIVES`.
        const COARSE_DERIVATIVES = Self::COARSE.bits() | Self::DERIVATIVES.bits();
        /// `_cl`: takes a lower bound for the level of detail.
        const CLAMP = 1 << 7;
        /// `_mip`, and `image_get_resinfo`: takes an integer level.
        const MIP = 1 << 8;
        /// `_pck`: no format conversion.
        const PACKED = 1 << 9;
        /// `_sgn`: packed data are sign-extended.
        const SIGNED = 1 << 10;
        /// `_g16`: the derivatives are halves.
        const G16 = 1 << 11;
        /// `_a`: one of Sony's forms, which is taken to act as the plain one.
        const ADJUST = 1 << 12;
        /// `image_gather4h`: the four texels lie in a row.
        const ROW = 1 << 13;
        /// `image_msaa_load`: gives one component of four samples.
        const SAMPLES = 1 << 14;
        /// `bvh64`: a node's pointer has 64 bits.
        const WIDE_NODE = 1 << 15;
    }
}

/// What an image opcode does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageOperation {
    /// The main action.
    pub kind: ImageKind,
    /// Its suffixes.
    pub modifiers: ImageModifiers,
}

impl ImageOperation {
    /// Whether the instruction names a sampler.
    pub const fn uses_sampler(self) -> bool {
        matches!(
            self.kind,
            ImageKind::Sample | ImageKind::Gather | ImageKind::Lod
        )
    }

    /// Whether the level of detail comes from the other lanes of the quad.
    pub const fn has_implicit_derivatives(self) -> bool {
        let explicit = ImageModifiers::LOD
            .union(ImageModifiers::LOD_ZERO)
            .union(ImageModifiers::DERIVATIVES);
        self.uses_sampler() && !self.modifiers.intersects(explicit)
    }

    /// How many address registers it reads for an image with this many `coordinates` (a layer,
    /// face or sample number included), of which `dimensions` have derivatives.
    pub fn address_dwords(self, coordinates: u8, dimensions: u8) -> u8 {
        use ImageModifiers as M;
        let single = M::COMPARE | M::OFFSET | M::BIAS | M::LOD | M::CLAMP | M::MIP;
        let extras = (self.modifiers & single).bits().count_ones() as u8;
        match self.kind {
            ImageKind::ResourceInfo => extras,
            ImageKind::Ray => 11 + u8::from(self.modifiers.contains(M::WIDE_NODE)),
            _ if self.modifiers.contains(M::DERIVATIVES) => extras + coordinates + 2 * dimensions,
            _ => extras + coordinates,
        }
    }
}
