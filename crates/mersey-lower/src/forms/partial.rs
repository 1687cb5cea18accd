//! What a wave that is only partly filled can tell of its idle lanes.
//!
//! The subgroup form has no invocations for those lanes. That is exact if they are never looked at,
//! or only by a reduction that gives them a neutral value first: a tree of swizzles and lane reads,
//! which is found here by working out the lanes that reach its result.
//!
//! For a minimum, the guest sets the idle lanes to -1, takes the minimum with the lane at `^ 1`, at
//! `^ 2` and so on up to `^ 16`, and then that of lanes 0 and 32. Every lane reaches that result, so
//! it is the host's minimum over the invocations that exist.

use mersey_interface::{Cause, HostStage};
use mersey_ir::{Function, Input, Lanes, Op, Reduction, Schedule, Shader, Table, Value};

use super::spread::Layout;

/// How many instructions one reduction may take to follow. A tree over a whole wave takes some 400.
const MAX_STEPS: u32 = 1024;

/// What [`idle_masks`](mersey_ir::Graph::idle_masks) gives.
struct Idle(Table<Value, bool>);

impl Idle {
    /// Whether an instruction may give another result for want of the idle lanes.
    pub fn is_missed_by(&self, function: &Function, value: Value) -> bool {
        let [first, second, ..] = function[value].args;
        match function[value].op {
            Op::Any | Op::Ballot(_) => self.0[first],
            Op::ReadFirstLane => self.0[second],
            Op::ReadLane => !self.is_found_lane(function, second, 8),
            Op::Swizzle(_) => true,
            _ => false,
        }
    }

    /// Whether a lane's number comes from a search among lanes that exist, as in a waterfall loop.
    fn is_found_lane(&self, function: &Function, lane: Value, depth: u32) -> bool {
        let inst = &function[lane];
        match inst.op {
            Op::FindLsb | Op::FindUMsb => !self.0[inst.args[0]],
            Op::BitAnd | Op::BitOr | Op::UMin | Op::Select if depth > 0 => inst
                .args
                .iter()
                .any(|&arg| self.is_found_lane(function, arg, depth - 1)),
            _ => false,
        }
    }
}

fn reduction_of(op: Op) -> Option<Reduction> {
    Some(match op {
        Op::Add => Reduction::Add,
        Op::UMin => Reduction::UMin,
        Op::UMax => Reduction::UMax,
        Op::SMin => Reduction::SMin,
        Op::SMax => Reduction::SMax,
        Op::BitAnd => Reduction::BitAnd,
        Op::BitOr => Reduction::BitOr,
        Op::BitXor => Reduction::BitXor,
        Op::FAdd => Reduction::FAdd,
        Op::FMin => Reduction::FMin,
        Op::FMax => Reduction::FMax,
        _ => return None,
    })
}

/// One tree, as far as it has been followed.
struct Tree<'a> {
    function: &'a Function,
    reduction: Option<Reduction>,
    leaf: Option<Value>,
    /// The lanes of the leaf that reach the result.
    lanes: u64,
    steps: u32,
}

impl Tree<'_> {
    /// Follows what `value` is in `lane`.
    fn follow(&mut self, value: Value, lane: u32) -> Option<()> {
        self.steps = self.steps.checked_sub(1)?;
        let inst = &self.function[value];
        let [a, b, ..] = inst.args;
        match (inst.op, reduction_of(inst.op)) {
            (Op::Cast, _) => self.follow(a, lane),
            (Op::ReadLane, _) => self.follow(a, self.function.as_constant(b)?),
            (Op::QuadSwizzle(pattern), _) => {
                self.follow(a, lane & !3 | u32::from(pattern) >> (2 * (lane & 3)) & 3)
            }
            (Op::Swizzle(pattern), _) => {
                let [and, or, xor] = [0, 5, 10].map(|bit| u32::from(pattern) >> bit & 31);
                self.follow(a, (lane & (and | 32) | or) ^ xor)
            }
            (_, Some(reduction)) if *self.reduction.get_or_insert(reduction) == reduction => {
                self.follow(a, lane)?;
                self.follow(b, lane)
            }
            _ => {
                let counts_twice = matches!(
                    self.reduction?,
                    Reduction::Add | Reduction::FAdd | Reduction::BitXor
                );
                let is_repeated = self.lanes >> lane & 1 != 0;
                self.lanes |= 1 << lane;
                (*self.leaf.get_or_insert(value) == value && !(is_repeated && counts_twice))
                    .then_some(())
            }
        }
    }
}

/// The reduction that a lane read ends, and what it is of.
fn recognise(function: &Function, idle: &Idle, read: Value) -> Option<(Op, Value)> {
    let mut tree = Tree {
        function,
        reduction: None,
        leaf: None,
        lanes: 0,
        steps: MAX_STEPS,
    };
    tree.follow(read, 0)?;
    let (reduction, leaf) = (tree.reduction?, &function[tree.leaf?]);
    let lanes = match tree.lanes {
        all if all.count_ones() == function.lanes() => Lanes::All,
        0xffff_ffff => Lanes::Low,
        0xffff_ffff_0000_0000 => Lanes::High,
        _ => return None,
    };
    let [mask, _, otherwise, _] = leaf.args;
    let is_neutral = |bits| {
        bits == reduction.neutral().1 || reduction == Reduction::FAdd && bits == (-0f32).to_bits()
    };
    let is_sound =
        leaf.op == Op::Select && !idle.0[mask] && is_neutral(function.as_constant(otherwise)?);
    is_sound.then_some((Op::Reduce(reduction, lanes), tree.leaf?))
}

/// Replaces each lane read that ends a reduction, and brings the schedule up to date.
fn raise_reductions(function: &mut Function, schedule: &mut Schedule, idle: &Idle) {
    let reads = schedule
        .all()
        .iter()
        .filter(|&&value| function[value].op == Op::ReadLane);
    let found =
        Vec::from_iter(reads.filter_map(|&read| Some((read, recognise(function, idle, read)?))));
    for &(read, (op, leaf)) in &found {
        function.replace(read, op, [leaf, Value::NONE, Value::NONE, Value::NONE]);
    }
    if !found.is_empty() {
        schedule.compute(function);
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Subgroups {
    /// They are larger than a wave.
    pub are_wide: bool,
    /// Lanes pass data through memory.
    pub need_barriers: bool,
}

/// Prepares a shader for the subgroup form, and notes what will not be exact in it.
pub(crate) fn prepare(shader: &mut Shader, layout: Layout, subgroups: Subgroups) {
    let idle = Idle(shader.graph().idle_masks());
    raise_reductions(&mut shader.code, &mut shader.schedule, &idle);
    let (graph, is_compute) = (shader.graph(), shader.module.stage == HostStage::Compute);
    let is_partial = layout == Layout::Partial;
    let is_wide = is_partial && subgroups.are_wide;
    let is_inexact = |&value: &Value| {
        idle.is_missed_by(graph.function, value)
            || match graph.function[value].op {
                Op::QuadSwizzle(_) | Op::QuadAny => !is_partial,
                Op::Input(Input::WaveIndex) => is_compute,
                Op::Input(Input::Lane) | Op::InverseBallot | Op::Ballot(_) | Op::Reduce(..) => {
                    is_compute || is_wide
                }
                Op::ReadFirstLane => is_wide,
                Op::Barrier(_) => graph.function.block_count() > 1,
                Op::Store(_) | Op::Atomic(..) | Op::ImageStore(_) => {
                    is_compute && subgroups.need_barriers
                }
                _ => false,
            }
    };
    let inexact = graph.schedule.all().iter().copied().find(is_inexact);
    let sum = graph.find(|op| is_partial && matches!(op, Op::Reduce(Reduction::FAdd, _)));
    let message = "a subgroup of the host is not the guest's wave";
    shader.approximate(inexact, Cause::CrossLane, message);
    let message = "the host adds the lanes' floats in an order of its own";
    shader.approximate(sum, Cause::Precision, message);
}
