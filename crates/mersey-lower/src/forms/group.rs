//! What the invocations of the lane form do together, where the wave was simply in step.

use mersey_interface::HostStage;
use mersey_ir::{AtomicOp, Builder, Caching, Module, Op, Relation, Scope, Space, Type, Value};

use crate::plan::Grouping;

fn wait(b: &mut Builder, scope: Scope) {
    b.effect(Op::Barrier(scope), []);
}

/// A barrier that the wave did not need. What one lane has heard from other groups, all have.
pub(super) fn barrier(b: &mut Builder, module: &Module, grouping: Grouping) {
    if module.is_coherent {
        b.effect(Op::Fence, []);
    }
    let scope = if module.stage == HostStage::Fragment || grouping.has_waves() {
        Scope::Subgroup
    } else {
        Scope::Workgroup
    };
    wait(b, scope);
}

fn counter(b: &mut Builder, module: &Module) -> Value {
    b.uint(module.all_shared_dwords() - module.vote_dwords)
}

/// Gives the counter of votes a value.
pub(super) fn prepare_votes(b: &mut Builder, module: &Module) {
    let counter = counter(b, module);
    b.effect(
        Op::Store(Space::Shared),
        [Value::TRUE, counter, Value::ZERO],
    );
    wait(b, Scope::Workgroup);
}

/// Whether `own` holds in any invocation of the workgroup. Each that has it adds to a counter. That
/// is never cleared, which saves a third barrier.
pub(super) fn any(b: &mut Builder, module: &Module, own: Value) -> Value {
    let (counter, one) = (counter(b, module), b.uint(1));
    let load = |b: &mut Builder| {
        let load = Op::Load(Space::Shared, Caching::Coherent);
        b.op(load, Type::U32, [Value::TRUE, counter])
    };
    let before = load(b);
    wait(b, Scope::Workgroup);
    let add = Op::Atomic(Space::Shared, AtomicOp::Add);
    b.op(add, Type::U32, [own, counter, one]);
    wait(b, Scope::Workgroup);
    let after = load(b);
    b.test(Op::UCmp(Relation::NE), before, after)
}
