//! Denormals: what the host is told to do with them, and the corrections for the rest.
//!
//! A module has one mode for each width, and the guest may have another at each instruction. So the
//! host flushes unless live code keeps denormals, and then it keeps them. An [`Op::Flush`] stands
//! wherever the guest flushes what may be a denormal and the host may not. Those that nothing can
//! see are dropped later, by [`crate::ops::corrections`].

use mersey_gcn::Opcode;
use mersey_interface::{Denormals, Interpolation};
use mersey_ir::{Function, Input, Op, Relation, Type, Value};

use super::{Flag, Need, width};
use crate::ops::alu::Alu;

/// How many instructions deep a value is searched for a denormal.
const DEPTH: u32 = 4;

/// A sum with a number this large is zero or normal, since its last bit is: 2⁻¹⁰⁰.
const COARSE: f32 = f32::from_bits(27 << 23);

/// What an opcode does with denormals.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Handling {
    ByMode,
    /// Its unit has none.
    Flushes,
    /// It gives one of its sources as it is.
    Picks,
    /// So does a minimum or a maximum, unless it is GFX10's and the mode flushes.
    Compares,
}

fn handling(opcode: Opcode) -> Handling {
    use Opcode::*;
    match opcode {
        VMadF32 | VMacF32 | VMadakF32 | VMadmkF32 | VMadLegacyF32 | VMacLegacyF32 | VMadMixF32
        | VMadMixloF16 | VMadMixhiF16 | VRcpF32 | VRcpIflagF32 | VRcpClampF32 | VRcpLegacyF32
        | VRsqF32 | VRsqClampF32 | VRsqLegacyF32 | VSqrtF32 | VLogF32 | VLogClampF32
        | VLogLegacyF32 | VExpF32 | VExpLegacyF32 => Handling::Flushes,
        VMinF32 | VMaxF32 | VMinF64 | VMaxF64 | VMin3F32 | VMax3F32 | VMed3F32 | VMinLegacyF32
        | VMaxLegacyF32 => Handling::Compares,
        VCndmaskB32 => Handling::Picks,
        _ => Handling::ByMode,
    }
}

/// Whether the host's arithmetic makes the result of an operation, so that its mode applies.
#[inline]
pub(super) fn computes(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        FAdd | FSub | FMul | FDiv | Fma | Fract | Exp2 | Sin | FConvert
    ) || is_never_denormal(op)
}

#[inline]
fn is_never_denormal(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        UToF | SToF | Floor | Ceil | Trunc | RoundEven | Sqrt | InverseSqrt | Log2 | Cos
    )
}

/// Whether a value may be a denormal, on a host that treats them so.
fn may_be_denormal(function: &Function, value: Value, host: Denormals, depth: u32) -> bool {
    let inst = &function[value];
    let arg = |at: usize| depth == 0 || may_be_denormal(function, inst.args[at], host, depth - 1);
    // The size of a constant operand, and the place of the other.
    let constant = || {
        let size = |at: usize| Some((size_of_constant(function, inst.args[at])?, 1 - at));
        size(1).or_else(|| size(0))
    };
    let is_computed_so = host != Denormals::Flushed;
    match inst.op {
        Op::FAdd | Op::FSub => match constant() {
            // A driver may drop an operation that changes no normal number.
            Some((0.0, other)) => arg(other),
            Some((size, _)) if size >= COARSE.into() => false,
            _ => is_computed_so,
        },
        Op::FMul => match constant() {
            Some((1.0, other)) => arg(other),
            Some((1.0.., other)) => is_computed_so && arg(other),
            _ => is_computed_so,
        },
        Op::Flush | Op::Input(Input::FragCoord(..2)) => false,
        Op::Const(bits) => f32::from_bits(bits).is_subnormal(),
        Op::Cast => size_of_constant(function, value).is_none_or(f64::is_subnormal),
        Op::FConvert if inst.ty == Type::F64 => false,
        Op::Extract(_) => function[inst.args[0]].op != Op::UnpackHalves,
        Op::FNeg | Op::FAbs | Op::QuadSwizzle(_) | Op::Snap => arg(0),
        Op::Fract => is_computed_so && arg(0),
        Op::FMin | Op::FMax => arg(0) || arg(1),
        Op::FClamp => arg(0) || arg(1) || arg(2),
        Op::Select | Op::Pick(_) => arg(1) || arg(2),
        Op::Input(Input::Varying(.., mode)) if mode != Interpolation::Flat => is_computed_so,
        op => !is_never_denormal(op) && (is_computed_so || !computes(op)),
    }
}

/// The absolute value of a float that is a constant.
#[inline]
pub(crate) fn size_of_constant(function: &Function, value: Value) -> Option<f64> {
    let inst = &function[value];
    match inst.op {
        Op::Const(bits) => Some(f32::from_bits(bits).abs().into()),
        Op::FNeg | Op::FAbs if inst.ty == Type::F64 => size_of_constant(function, inst.args[0]),
        Op::Cast if inst.ty == Type::F64 => {
            let [low, high] = function
                .made_by(inst.args[0], Op::Vector)?
                .map(|it| function.as_constant(it).map(u64::from));
            Some(f64::from_bits(high? << 32 | low?).abs())
        }
        _ => None,
    }
}

impl Alu<'_> {
    pub(super) fn need(&mut self, need: Need) {
        self.floats.needs.push((self.w.b.origin(), need));
    }

    /// What the host does with the denormals of a value's type, if the value may be one there.
    #[inline]
    fn denormal_on_host(&self, value: Value) -> Option<Denormals> {
        let host = self.floats.host[width(self.w.b.ty(value))]?;
        may_be_denormal(&self.w.b, value, host, DEPTH).then_some(host)
    }

    /// `value`, with a denormal made zero.
    #[inline]
    pub(crate) fn flushed(&mut self, value: Value) -> Value {
        if self.denormal_on_host(value).is_none() {
            return value;
        }
        self.floats.has_corrections = true;
        self.w.b.apply(Op::Flush, [value])
    }

    /// The same for a value that only the host's arithmetic reads.
    #[inline(always)]
    pub(crate) fn flushed_operand(&mut self, value: Value) -> Value {
        if self.is_read_natively(value) {
            value
        } else {
            self.flushed(value)
        }
    }

    /// A driver that computes with a constant need not flush it.
    #[inline(always)]
    fn is_read_natively(&self, value: Value) -> bool {
        self.floats.is_native
            && self.w.b.ty(value) == Type::F32
            && !self.floats.are_halves
            && !self.w.b.is_plainly_denormal(value)
    }

    /// A source as the instruction sees it.
    #[inline(always)]
    pub(crate) fn flushed_source(&mut self, value: Value) -> Value {
        if self.is_read_natively(value) {
            return value;
        }
        let keeps = match self.opcode {
            // A division's remainder may be a denormal.
            Opcode::VDivFmasF32 | Opcode::VDivFmasF64 => Value::TRUE,
            _ => self.flag(Flag::keeps_sources(self.w.b.ty(value))),
        };
        self.by_mode(value, keeps)
    }

    /// A result as the instruction leaves it.
    #[inline(always)]
    pub(super) fn flushed_result(&mut self, value: Value) -> Value {
        if self.floats.is_native
            && self.w.b.ty(value) == Type::F32
            && self.denormal_on_host(value).is_none()
        {
            return value;
        }
        let keeps = self.flag(Flag::keeps_results(self.w.b.ty(value)));
        self.by_mode(value, keeps)
    }

    #[inline(never)]
    fn by_mode(&mut self, value: Value, keeps: Value) -> Value {
        let keeps = match handling(self.opcode) {
            Handling::Picks => return value,
            Handling::Compares if self.extremes_pick(value) => return value,
            Handling::Flushes => Value::FALSE,
            Handling::ByMode | Handling::Compares => keeps,
        };
        let at = width(self.w.b.ty(value));
        if keeps != Value::FALSE
            && self.floats.host[at].is_some_and(|host| host != Denormals::Kept)
            && may_be_denormal(&self.w.b, value, Denormals::Kept, DEPTH)
        {
            self.need(Need::Denormals(at));
        }
        if keeps == Value::TRUE {
            return value;
        }
        let flushed = self.flushed(value);
        self.w.b.select(keeps, value, flushed)
    }

    /// Whether the minimum of floats like `value` is one of them as it is.
    fn extremes_pick(&mut self, value: Value) -> bool {
        let ty = self.w.b.ty(value);
        !self.w.isa.is_rdna()
            || [Flag::keeps_sources(ty), Flag::keeps_results(ty)].map(|it| self.flag(it))
                == [Value::TRUE; 2]
    }

    /// Whether the host's minimum of these may not be one of them, where the guest's is.
    pub(super) fn may_lose_denormal(&mut self, sources: &[Value]) -> bool {
        self.extremes_pick(sources[0])
            && sources.iter().any(|&it| {
                self.denormal_on_host(it)
                    .is_some_and(|host| host != Denormals::Kept)
            })
    }

    /// What the host has `picked` of two sources by a relation, mended if they may be denormals.
    pub(super) fn with_denormals(
        &mut self,
        picked: Value,
        relation: Relation,
        [x, y]: [Value; 2],
    ) -> Value {
        if !self.may_lose_denormal(&[x, y]) {
            return picked;
        }
        self.floats.has_corrections = true;
        self.w.b.apply(Op::Pick(relation), [picked, x, y])
    }
}
