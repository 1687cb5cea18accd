//! The operations. Each one's comment lists its arguments in order.

use std::mem::discriminant;

use serde::Deserialize;

use crate::place::ResourceId;
use crate::{Input, Output, Space, Type, Word};

/// The dwords that every Vulkan device allows a uniform buffer.
pub const UNIFORM_DWORDS: u32 = 4096;

/// The outcomes of a comparison for which it is true.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
pub struct Relation(pub u8);

#[allow(missing_docs, reason = "each constant is the relation of its name")]
impl Relation {
    pub const LT: Self = Self(1);
    pub const EQ: Self = Self(2);
    pub const LE: Self = Self(3);
    pub const GT: Self = Self(4);
    pub const NE: Self = Self(5);
    pub const GE: Self = Self(6);
    pub const ORDERED: Self = Self(7);
    pub const UNORDERED: Self = Self(8);

    /// Whether the relation is true when two values compare as `ordering`.
    pub fn holds(self, ordering: Option<std::cmp::Ordering>) -> bool {
        let outcome = ordering.map_or(3, |ordering| ordering as i8 + 1);
        self.0 >> outcome & 1 != 0
    }
}

impl std::fmt::Debug for Relation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ordered = ["never", "lt", "eq", "le", "gt", "ne", "ge", "ordered"];
        let unordered = if self.0 & Self::UNORDERED.0 == 0 {
            ""
        } else {
            " or nan"
        };
        write!(f, "{}{unordered}", ordered[usize::from(self.0 & 7)])
    }
}

/// Whether a load must see what other workgroups store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub enum Caching {
    Cached,
    Coherent,
}

/// What an atomic operation stores, given the `old` value, its `value` and its `extra`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(
    missing_docs,
    reason = "the plain ones apply the operation of their name"
)]
pub enum AtomicOp {
    Swap,
    /// `value` if `old == extra`.
    CompareSwap,
    Add,
    Sub,
    /// `value - old`.
    ReverseSub,
    SMin,
    UMin,
    SMax,
    UMax,
    And,
    Or,
    Xor,
    /// `old & !extra | value`.
    MaskOr,
    /// `0` if `old >= value`, otherwise `old + 1`.
    Increment,
    /// `value` if `old == 0` or `old > value`, otherwise `old - 1`.
    Decrement,
    /// `old - value` if `old >= value`, otherwise `old + extra`.
    Wrap,
    /// `old - value` if `old >= value`, otherwise `0`.
    ClampedSub,
    /// `old + value`, as singles.
    FAdd,
    /// `value` if it is less than `old`, as floats.
    FMin,
    /// `value` if it is greater than `old`, as floats.
    FMax,
    /// `value` if `old == extra`, as floats.
    FCompareSwap,
    /// Nothing. It waits until `old == value`.
    Await,
}

/// Who meets at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(missing_docs, reason = "each variant is the scope of its name")]
pub enum Scope {
    Subgroup,
    Workgroup,
}

/// How the values of many lanes are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(missing_docs, reason = "each variant is the operation of its name")]
pub enum Reduction {
    Add,
    UMin,
    UMax,
    SMin,
    SMax,
    BitAnd,
    BitOr,
    BitXor,
    FAdd,
    FMin,
    FMax,
}

impl Reduction {
    /// The one that repeats an operation.
    pub fn of(op: Op) -> Option<Self> {
        use Reduction::*;
        let all = [
            Add, UMin, UMax, SMin, SMax, BitAnd, BitOr, BitXor, FAdd, FMin, FMax,
        ];
        all.into_iter().find(|it| it.op().is(op))
    }

    /// The operation that it repeats.
    pub fn op(self) -> Op {
        match self {
            Self::Add => Op::Add,
            Self::UMin => Op::UMin,
            Self::UMax => Op::UMax,
            Self::SMin => Op::SMin,
            Self::SMax => Op::SMax,
            Self::BitAnd => Op::BitAnd,
            Self::BitOr => Op::BitOr,
            Self::BitXor => Op::BitXor,
            Self::FAdd => Op::FAdd,
            Self::FMin => Op::FMin,
            Self::FMax => Op::FMax,
        }
    }

    /// Whether a number that is combined twice counts once.
    pub fn is_idempotent(self) -> bool {
        !matches!(self, Self::Add | Self::FAdd | Self::BitXor)
    }
    /// The type of the numbers that it combines, and the bits of the one that changes nothing.
    pub fn neutral(self) -> (Type, u32) {
        match self {
            Self::Add | Self::UMax | Self::BitOr | Self::BitXor => (Type::U32, 0),
            Self::UMin | Self::BitAnd => (Type::U32, u32::MAX),
            Self::SMin => (Type::U32, i32::MAX as u32),
            Self::SMax => (Type::U32, i32::MIN as u32),
            Self::FAdd => (Type::F32, 0),
            Self::FMin => (Type::F32, f32::INFINITY.to_bits()),
            Self::FMax => (Type::F32, f32::NEG_INFINITY.to_bits()),
        }
    }
}

/// A wave, or one of its halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub enum Lanes {
    All,
    Low,
    High,
}

/// Whether a lane's own value counts in its scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub enum Prefix {
    Inclusive,
    Exclusive,
}

/// A difference between neighbours in a pixel quad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(missing_docs, reason = "each variant is the derivative of its name")]
pub enum Derivative {
    CoarseX,
    CoarseY,
    FineX,
    FineY,
}

/// How a sample finds its level of detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Lod {
    /// From the coordinates in the quad, plus the bias `a` and at least `b`, if they are there.
    Implicit,
    /// It is `a`.
    Explicit,
    /// From the derivatives `a` in x and `b` in y. If `b` has a component more, it is at least
    /// that.
    Gradient,
}

/// An image and the sampler that reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub struct Sampling {
    pub image: ResourceId,
    pub sampler: ResourceId,
    pub offset: TexelOffset,
}

/// Texels to add along each axis, from -8 to 7. A cube has none.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "[i8; 3]")]
pub struct TexelOffset(u16);

impl TexelOffset {
    /// It moves nothing.
    pub const NONE: Self = Self(0);

    /// The texels along each axis.
    pub fn axes(self) -> [i8; 3] {
        [0, 4, 8].map(|bit| ((self.0 >> bit) as i8) << 4 >> 4)
    }
}

impl From<[i8; 3]> for TexelOffset {
    fn from(axes: [i8; 3]) -> Self {
        Self(axes.iter().rfold(0, |bits, &it| bits << 4 | it as u16 & 15))
    }
}

impl std::fmt::Debug for TexelOffset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.axes().fmt(f)
    }
}

/// An operation. Float operations work on `F32` or `F64`, and the rest on `U32` unless they say
/// otherwise. Arguments in brackets may be absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(
    missing_docs,
    reason = "the plain ones apply the operation of their name"
)]
// The arithmetic ones are in one run, and so are the effects, so that a test for either is quick.
pub enum Op {
    /// Its arguments, one for each predecessor, start at this index of the function's pool.
    Phi(u32),
    /// The value of a local, as the block is entered.
    GetLocal(u32),
    Input(Input),
    /// Wave IR. `[stand_in]`: a value that is not known. Lowering makes it `stand_in`, or zero.
    Unknown,
    /// Wave IR. `stand_in, value, mask`: `stand_in` in those lanes of `mask` in which `value` is a
    /// copy of this input. Elsewhere it is not known.
    Expect(Input),

    /// `value`: the same bits as another type.
    Cast,
    /// `condition, if_true, if_false`.
    Select,

    Not,
    And,
    Or,
    Xor,
    UCmp(Relation),
    SCmp(Relation),
    FCmp(Relation),
    /// `a, b`, where `b` is not zero.
    UDiv,

    /// These bits, as a `Bool`, `U32` or `F32`.
    Const(u32),
    /// A dword that the CPU computes at each draw.
    Constant(Word),
    /// The dword with this index in a uniform buffer.
    Uniform(ResourceId, u16),
    /// Two to four scalars as a vector.
    Vector,
    /// `vector`: one of its components.
    Extract(u8),

    Add,
    Sub,
    Mul,
    UMulHigh,
    SMulHigh,
    BitNot,
    BitAnd,
    BitOr,
    BitXor,
    /// `value, count`, where the count is below 32.
    Shl,
    /// As [`Op::Shl`], to the right with zeros.
    Shr,
    /// As [`Op::Shl`], to the right with the sign.
    Sar,
    /// `value, offset, count`, where offset plus count is at most 32: that field, zero-extended.
    UField,
    /// As [`Op::UField`], sign-extended.
    SField,
    BitReverse,
    BitCount,
    /// The lowest bit that is set, or -1.
    FindLsb,
    /// The highest bit that is set, or -1.
    FindUMsb,
    /// The highest bit that differs from the sign, or -1.
    FindSMsb,
    UMin,
    UMax,
    SMin,
    SMax,

    FNeg,
    FAbs,
    FAdd,
    FSub,
    FMul,
    FDiv,
    Fma,
    /// The smaller argument; a NaN is ignored.
    FMin,
    /// The larger argument; a NaN is ignored.
    FMax,
    /// `value, low, high`: `min(max(value, low), high)`, so a NaN gives `low`.
    FClamp,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// `value - floor(value)`.
    Fract,
    Sqrt,
    InverseSqrt,
    Exp2,
    Log2,
    Sin,
    Cos,
    UToF,
    SToF,
    /// A float, truncated. The result is meaningless if it does not fit.
    FToU,
    /// As [`Op::FToU`], signed.
    FToS,
    /// A float of the other width.
    FConvert,
    /// `low, high`: two floats as halves in a dword, rounded in either direction.
    PackHalves,
    /// As [`Op::PackHalves`], rounded toward zero.
    PackHalvesTowardZero,
    /// `dword`: its two halves as floats.
    UnpackHalves,

    /// Wave IR, a correction. `value`: a zero of its sign if it is a denormal.
    Flush,
    /// Wave IR, a correction. `picked, a, b`: the host has picked `a` if it bears this relation to
    /// `b`, and otherwise `b`, but may have taken denormals for zeros. A NaN is ignored.
    Pick(Relation),
    /// Wave IR, a correction. `interpolated, corner`: the corner's value, if the two are as near as
    /// a host's interpolation of equal corners can leave them.
    Snap,

    /// `mask`: whether it is set in any lane.
    Any,
    /// `mask`: its bits for the 32 lanes or invocations from 32 times this number.
    Ballot(u8),
    /// Wave IR. `mask`: in how many lanes it is set.
    Count,
    /// `mask`: in how many lower lanes it is set.
    Rank,
    /// Wave IR. `mask`: the lowest lane in which it is set, or -1.
    FirstLane,
    /// Wave IR. `mask`: the mask of that one lane.
    Elect,
    /// Wave IR. `low, high`: the mask with these bits. A wave of 32 lanes ignores `high`.
    InverseBallot,
    /// `value, lane`: the value in that lane, whose number is below the size of the wave.
    ReadLane,
    /// Wave IR. `value, mask, idle`: `value` in the first lane of `mask`, or else `idle` in lane 0.
    ReadFirstLane,
    /// `value`: from lane `(lane & and | or) ^ xor` of the same 32, with five bits each. In thread
    /// IR only the `xor` changes anything.
    Swizzle(u16),
    /// `value`: its values in those of some lanes that exist, combined. In thread IR they are all,
    /// and no minimum or maximum is of floats.
    Reduce(Reduction, Lanes),
    /// `value`: the same, for the lanes up to each.
    Scan(Reduction, Prefix),
    /// `value`: from the lane of the same quad that two bits for each lane name.
    QuadSwizzle(u8),
    /// `mask`: whether it is set in any lane of the quad.
    QuadAny,
    /// `value`: how it changes across the quad.
    Derivative(Derivative),

    /// `mask, address`: a dword, or 0 outside the mask.
    Load(Space, Caching),
    /// `coordinates, [image], [sampler], [mask]`: the same coordinates, for an operation of the same
    /// block whose image or sampler is this element of an array. With a mask, an [`Op::ImageLoad`]
    /// reads nothing outside it, and gives zeros.
    InArrays,
    /// `coordinates, [reference], [a], [b]`: four components, or one if depths are compared.
    Sample(Sampling, Lod),
    /// `coordinates, [reference]`: this component of four texels of the first level.
    Gather(Sampling, u8),
    /// `coordinates`: the level that would be read, and the level of detail before clamping.
    QueryLod(Sampling),
    /// `coordinates, [level]`: a texel's four components. The last coordinate in a multisampled
    /// image is the sample, here and wherever a texel is named.
    ImageLoad(ResourceId),
    /// `level`, which [`Op::InArrays`] may hold as it would coordinates: the width and the height of that
    /// level of a view. It only serves an access to the same view.
    ImageSize(ResourceId),

    /// `mask, address, value`.
    Store(Space),
    /// `mask, address, value, [extra]`: the old dword, or 0 outside the mask. Its type may be
    /// `U32x2`, for 64 bits.
    Atomic(Space, AtomicOp),
    /// `mask, coordinates, texel, [size]`. With a width and a height, it fills a block of texels.
    ImageStore(ResourceId),
    /// `mask, value`.
    ///
    /// In a mesh shader, a third argument is the number of the vertex or the primitive.
    Export(Output),
    /// `mask`: these pixels are not written. Their lanes go on as helpers.
    Discard,
    /// `mask`: a geometry shader's outputs become a vertex, and are then undefined.
    EmitVertex(u8),
    /// `mask`: a geometry shader's strip ends.
    EndStrip,
    /// Waits for the others, and orders all accesses to memory.
    Barrier(Scope),
    /// Orders the accesses to buffers and images before it and after it, as the whole device sees
    /// them. It waits for nobody.
    Fence,
    /// Wave IR. `condition, tag, words, [more words]`: adds a record to a list of misses. The guest
    /// cannot see that, so it is ordered with nothing. The builder of thread IR spells it out.
    Miss(ResourceId),
    /// `value`.
    SetLocal(u32),
}

// It is passed in one register.
const _: () = assert!(size_of::<Op>() == 8);

/// The `and`, the `or` and the `xor` of an [`Op::Swizzle`].
pub fn swizzle_masks(pattern: u16) -> [u32; 3] {
    [0, 5, 10].map(|bit| u32::from(pattern) >> bit & 31)
}

impl Op {
    /// The swizzle that has this `and`, `or` and `xor`, which are below 32.
    pub fn swizzle([and, or, xor]: [u32; 3]) -> Self {
        Self::Swizzle((xor << 10 | or << 5 | and) as u16)
    }

    /// The swizzle that reads the lane whose number differs in these `bits`, which are below 32.
    pub fn exchange(bits: u32) -> Self {
        Self::swizzle([31, 0, bits])
    }

    /// The swizzle, if there is one, in which each of 32 lanes reads its `source`.
    pub fn with_sources(source: impl Fn(u32) -> u32) -> Option<Self> {
        let quad = (0..4).map(|lane| (source(lane) & 3) << (2 * lane));
        let candidates = [
            Self::swizzle([source(0) ^ source(31), 0, source(0)]),
            Self::QuadSwizzle(quad.sum::<u32>() as u8),
        ];
        let fits = |op: &Self| (0..32).all(|lane| op.source_lane(lane) == Some(source(lane)));
        candidates.into_iter().find(fits)
    }

    /// The lane that `lane` reads, if this is a swizzle.
    #[inline]
    pub fn source_lane(self, lane: u32) -> Option<u32> {
        match self {
            Op::QuadSwizzle(pattern) => {
                Some(lane & !3 | u32::from(pattern) >> (2 * (lane & 3)) & 3)
            }
            Op::Swizzle(pattern) => {
                let [and, or, xor] = swizzle_masks(pattern);
                Some((lane & (and | !31) | or) ^ xor)
            }
            _ => None,
        }
    }
    /// As `==`, but the usual answer of no takes one comparison.
    #[inline(always)]
    pub fn is(&self, other: Op) -> bool {
        use Op::*;
        discriminant(self) == discriminant(&other)
            && match (*self, other) {
                (Const(a), Const(b)) => a == b,
                (Extract(a), Extract(b)) => a == b,
                (UCmp(a), UCmp(b)) | (SCmp(a), SCmp(b)) | (FCmp(a), FCmp(b)) => a == b,
                (
                    _,
                    Cast | Select | Not | And | Or | Vector | Add | Sub | Mul | BitAnd | BitOr
                    | Shl | Shr,
                ) => true,
                _ => *self == other,
            }
    }

    /// What it loads from, stores to or updates.
    #[inline]
    pub fn space(self) -> Option<Space> {
        match self {
            Self::Load(space, _) | Self::Store(space) | Self::Atomic(space, _) => Some(space),
            _ => None,
        }
    }

    /// Whether it computes a number from numbers of its own lane, whatever those are.
    #[inline(always)]
    pub fn is_arithmetic(self) -> bool {
        use Op::*;
        matches!(
            self,
            Const(_)
                | Constant(_)
                | Uniform(..)
                | Vector
                | Extract(_)
                | Add
                | Sub
                | Mul
                | UMulHigh
                | SMulHigh
                | BitNot
                | BitAnd
                | BitOr
                | BitXor
                | Shl
                | Shr
                | Sar
                | UField
                | SField
                | BitReverse
                | BitCount
                | FindLsb
                | FindUMsb
                | FindSMsb
                | UMin
                | UMax
                | SMin
                | SMax
                | FNeg
                | FAbs
                | FAdd
                | FSub
                | FMul
                | FDiv
                | Fma
                | FMin
                | FMax
                | FClamp
                | Floor
                | Ceil
                | Trunc
                | RoundEven
                | Fract
                | Sqrt
                | InverseSqrt
                | Exp2
                | Log2
                | Sin
                | Cos
                | UToF
                | SToF
                | FToU
                | FToS
                | FConvert
                | PackHalves
                | PackHalvesTowardZero
                | UnpackHalves
                | Flush
                | Pick(_)
                | Snap
        )
    }

    /// Whether it must run even if its result is not used.
    #[inline]
    pub fn has_effect(self) -> bool {
        use Op::*;
        self.is_masked_effect() || matches!(self, Barrier(_) | Fence | Miss(_) | SetLocal(_))
    }

    /// Whether it has an effect in just the lanes of its first argument.
    #[inline]
    pub fn is_masked_effect(self) -> bool {
        use Op::*;
        matches!(
            self,
            Store(_) | Atomic(..) | ImageStore(_) | Export(_) | Discard | EmitVertex(_) | EndStrip
        )
    }

    /// Whether it reads other lanes of the quad, and no others.
    #[inline]
    pub fn reads_quad(self) -> bool {
        use Op::*;
        matches!(
            self,
            QuadSwizzle(_) | QuadAny | Derivative(_) | Sample(_, Lod::Implicit) | QueryLod(_)
        )
    }

    /// Whether it may read any lane of the wave.
    #[inline]
    pub fn reads_wave(self) -> bool {
        use Op::*;
        matches!(
            self,
            Any | Ballot(_)
                | Count
                | Rank
                | FirstLane
                | Elect
                | ReadLane
                | ReadFirstLane
                | Swizzle(_)
                | Reduce(..)
                | Scan(..)
        )
    }

    /// The size of the aligned groups of lanes that it keeps within, if it only moves values in some.
    pub fn cluster(self) -> Option<u32> {
        match self {
            Op::QuadSwizzle(_) | Op::QuadAny => Some(4),
            Op::Swizzle(pattern) => {
                let [and, or, xor] = swizzle_masks(pattern);
                Some((((!and | or | xor) & 31) + 1).next_power_of_two())
            }
            _ => None,
        }
    }

    /// Whether it matters which invocations run it together.
    pub fn is_convergent(self) -> bool {
        self.reads_quad() || self.reads_wave() || matches!(self, Op::Barrier(_))
    }

    /// Whether it mends its first argument where the host's floats differ from the guest's. The
    /// builder of thread IR spells it out.
    #[inline]
    pub fn is_correction(self) -> bool {
        matches!(self, Op::Flush | Op::Pick(_) | Op::Snap)
    }

    /// Whether lowering to thread IR must remove it.
    pub fn is_wave_only(self) -> bool {
        use Input::{Barycentric, Covered, Lane, Launched, WaveIndex};
        matches!(
            self,
            Op::Unknown
                | Op::Miss(_)
                | Op::InverseBallot
                | Op::ReadFirstLane
                | Op::Expect(_)
                | Op::Count
                | Op::FirstLane
                | Op::Elect
                | Op::Input(Launched | Covered | Lane | WaveIndex | Barycentric(..))
        )
    }
}
