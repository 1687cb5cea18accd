//! Most instructions have nothing to do with lanes, and were folded as they were lifted. Unless an
//! argument has become something else, the lane form copies them as they are.

use mersey_ir::{Builder, Function, Input, Inst, Op, Table, Type, Value};

const CHANGED: u32 = 1 << 31;

/// What a value has become, and whether that gives its users a new chance to be simplified.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lowered(u32);

impl Lowered {
    /// An instruction with these `args` has become the value `new`, which `made` makes.
    #[inline]
    pub fn of(old: &Inst, args: [Self; 4], new: Value, made: &Inst) -> Self {
        let is_alike = match made.op {
            // No rule looks into these.
            Op::FAdd | Op::FMul | Op::FClamp | Op::Sample(..) | Op::Load(..) | Op::Phi(_) => true,
            Op::Const(_) => old.op.is(made.op),
            Op::QuadSwizzle(_) => false,
            op => made.origin == old.origin && op.is(old.op) && !Self::has_changed(args),
        };
        Self(
            new.as_u32()
                | if is_alike && made.ty == old.ty {
                    0
                } else {
                    CHANGED
                },
        )
    }

    #[inline(always)]
    pub fn value(self) -> Value {
        Value::from_u32(self.0 & !CHANGED)
    }

    #[inline(always)]
    fn has_changed([a, b, c, d]: [Self; 4]) -> bool {
        (a.0 | b.0 | c.0 | d.0) & CHANGED != 0
    }
}

/// Whether an operation has nothing to do with lanes, memory or corrections.
#[inline(always)]
pub(super) fn may_stay(op: Op) -> bool {
    op.is_arithmetic() && !op.is_correction()
        || matches!(
            op,
            Op::Cast | Op::Input(Input::Varying(..) | Input::Attribute(..))
        )
}

/// Copies the first of some `values` for as long as they need nothing else, and says how many those were.
/// If a branch has given a number a bound, any integer may have become simpler.
#[inline(never)]
pub(super) fn copy_unchanged(
    function: &Function,
    values: &[Value],
    is_bounded: bool,
    lowered: &mut Table<Value, Lowered>,
    b: &mut Builder,
) -> usize {
    let lowered = lowered.as_mut_slice();
    for (count, &value) in values.iter().enumerate() {
        let inst = &function[value];
        // The first few values are in every function.
        let stays = may_stay(inst.op)
            && value > Value::ZERO
            && !(is_bounded && inst.ty == Type::U32 && inst.args[1] != Value::NONE);
        let args = inst.args.map(|arg| lowered[arg.as_u32() as usize]);
        if !stays || Lowered::has_changed(args) {
            return count;
        }
        let new = b.copy(inst, args.map(|it| Value::from_u32(it.0)));
        lowered[value.as_u32() as usize] = Lowered(new.as_u32());
    }
    values.len()
}
