//! The built-in functions, and how each language spells them.

/// How a function may be moved and joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// It does the same to each lane of a vector.
    Lanewise,
    /// It only depends on its arguments.
    Pure,
    /// It is lanewise, and also depends on which invocations are there.
    Derivative,
    /// It depends on which invocations are there.
    Convergent,
    Effect,
}

macro_rules! functions {
    ($($function:ident: $nature:ident, $glsl:literal, $hlsl:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function { $($function),* }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$function),*];

            pub fn nature(self) -> Nature {
                match self { $(Self::$function => Nature::$nature),* }
            }

            /// In GLSL and in HLSL: a name, a template, or nothing if the language lacks it. In a
            /// template `$1` is an argument, and `$i1` is that as an `int`.
            pub fn spellings(self) -> [&'static str; 2] {
                match self { $(Self::$function => [$glsl, $hlsl]),* }
            }
        }
    };
}

functions! {
    Abs: Lanewise, "abs", "abs";
    Signum: Pure, "sign", "float(sign($0))";
    Min: Lanewise, "min", "min";
    Max: Lanewise, "max", "max";
    Clamp: Lanewise, "clamp", "clamp";
    MinNumber: Pure, "minNumber", "minNumber";
    MaxNumber: Pure, "maxNumber", "maxNumber";
    Fma: Lanewise, "fma", "mad";
    Floor: Lanewise, "floor", "floor";
    Ceil: Lanewise, "ceil", "ceil";
    Trunc: Lanewise, "trunc", "trunc";
    RoundEven: Lanewise, "roundEven", "round";
    Fract: Lanewise, "fract", "frac";
    Sqrt: Lanewise, "sqrt", "sqrt";
    InverseSqrt: Lanewise, "inversesqrt", "rsqrt";
    Exp2: Lanewise, "exp2", "exp2";
    Log2: Lanewise, "log2", "log2";
    Exp: Lanewise, "exp", "exp";
    Log: Lanewise, "log", "log";
    Sin: Lanewise, "sin", "sin";
    Cos: Lanewise, "cos", "cos";
    Pow: Lanewise, "pow", "pow";
    Mod: Lanewise, "mod", "mod";
    Mix: Lanewise, "mix", "lerp";
    Step: Lanewise, "step", "step";
    SmoothStep: Lanewise, "smoothstep", "smoothstep";
    Dot: Pure, "dot", "dot";
    Cross: Pure, "cross", "cross";
    Length: Pure, "length", "length";
    Normalize: Pure, "normalize", "normalize";
    NormalizeOrZero: Pure, "normalizeOrZero", "normalizeOrZero";
    Reflect: Pure, "reflect", "reflect";
    IsNan: Pure, "isnan", "isnan";
    MulHigh: Pure, "mulHigh", "mulHigh";
    Field: Pure, "bitfieldExtract($0, $i1, $i2)", "bitfieldExtract($0, $i1, $i2)";
    BitReverse: Pure, "bitfieldReverse", "reversebits";
    BitCount: Pure, "uint(bitCount($0))", "countbits";
    FindLsb: Pure, "uint(findLSB($0))", "firstbitlow";
    FindUMsb: Pure, "uint(findMSB($0))", "firstbithigh";
    FindSMsb: Pure, "uint(findMSB($i0))", "uint(firstbithigh($i0))";
    PackHalves: Pure, "packHalf2x16", "packHalf2x16";
    UnpackHalves: Pure, "unpackHalf2x16", "unpackHalf2x16";
    PackDouble: Pure, "packDouble2x32", "packDouble2x32";
    UnpackDouble: Pure, "unpackDouble2x32", "unpackDouble2x32";
    PackLong: Pure, "packUint2x32", "packUint2x32";
    UnpackLong: Pure, "unpackUint2x32", "unpackUint2x32";
    AtCentroid: Pure, "interpolateAtCentroid", "EvaluateAttributeAtCentroid";
    AtSample: Pure, "interpolateAtSample($0, $i1)", "EvaluateAttributeAtSample";
    AtVertex: Pure, "interpolateAtVertexAMD", "GetAttributeAtVertex";
    CoarseX: Derivative, "dFdxCoarse", "ddx_coarse";
    CoarseY: Derivative, "dFdyCoarse", "ddy_coarse";
    FineX: Derivative, "dFdxFine", "ddx_fine";
    FineY: Derivative, "dFdyFine", "ddy_fine";
    IsHelper: Convergent, "helperInvocationEXT", "IsHelperLane";
    Any: Convergent, "subgroupAny", "WaveActiveAnyTrue";
    Ballot: Convergent, "subgroupBallot", "WaveActiveBallot";
    Rank: Convergent, "subgroupBallotExclusiveBitCount(subgroupBallot($0))", "WavePrefixCountBits";
    Broadcast: Convergent, "subgroupBroadcast", "WaveReadLaneAt";
    Shuffle: Convergent, "subgroupShuffle", "WaveReadLaneAt";
    ShuffleXor: Convergent, "subgroupShuffleXor", "WaveReadLaneAt($0, WaveGetLaneIndex() ^ $1)";
    QuadBroadcast: Convergent, "subgroupQuadBroadcast", "QuadReadLaneAt";
    QuadSwapX: Convergent, "subgroupQuadSwapHorizontal", "QuadReadAcrossX";
    QuadSwapY: Convergent, "subgroupQuadSwapVertical", "QuadReadAcrossY";
    QuadSwapXY: Convergent, "subgroupQuadSwapDiagonal", "QuadReadAcrossDiagonal";
    AddAll: Convergent, "subgroupAdd", "WaveActiveSum";
    MinAll: Convergent, "subgroupMin", "WaveActiveMin";
    MaxAll: Convergent, "subgroupMax", "WaveActiveMax";
    AndAll: Convergent, "subgroupAnd", "WaveActiveBitAnd";
    OrAll: Convergent, "subgroupOr", "WaveActiveBitOr";
    XorAll: Convergent, "subgroupXor", "WaveActiveBitXor";
    AddUpTo: Convergent, "subgroupInclusiveAdd", "(WavePrefixSum($0) + ($0))";
    MinUpTo: Convergent, "subgroupInclusiveMin", "";
    MaxUpTo: Convergent, "subgroupInclusiveMax", "";
    AndUpTo: Convergent, "subgroupInclusiveAnd", "";
    OrUpTo: Convergent, "subgroupInclusiveOr", "";
    XorUpTo: Convergent, "subgroupInclusiveXor", "";
    AddBelow: Convergent, "subgroupExclusiveAdd", "WavePrefixSum";
    MinBelow: Convergent, "subgroupExclusiveMin", "";
    MaxBelow: Convergent, "subgroupExclusiveMax", "";
    AndBelow: Convergent, "subgroupExclusiveAnd", "";
    OrBelow: Convergent, "subgroupExclusiveOr", "";
    XorBelow: Convergent, "subgroupExclusiveXor", "";
    Barrier: Effect, "barrier", "GroupMemoryBarrierWithGroupSync";
    GroupFence: Effect, "groupMemoryBarrier", "AllMemoryBarrier";
    DeviceFence: Effect, "memoryBarrier", "DeviceMemoryBarrier";
    SubgroupBarrier: Effect, "subgroupBarrier", "";
    SubgroupFence: Effect, "subgroupMemoryBarrier", "DeviceMemoryBarrier";
    Demote: Effect, "demote$", "discard$";
    EmitVertex: Effect, "EmitVertex", "stream.Append(output)$";
    EmitStreamVertex: Effect, "EmitStreamVertex($i0)", "";
    EndPrimitive: Effect, "EndPrimitive", "stream.RestartStrip";
}

impl Function {
    /// The arguments that GLSL takes as scalars beside vectors, if all of them are: a bit for each.
    pub fn scalar_arguments(self) -> u8 {
        match self {
            Self::Min | Self::Max | Self::Mod => 0b10,
            Self::Clamp => 0b110,
            Self::Mix => 0b100,
            Self::Step => 0b1,
            Self::SmoothStep => 0b11,
            _ => 0,
        }
    }
}
