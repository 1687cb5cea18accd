//! Places the LDS of a pixel or a vertex shader. Vulkan has no shared memory there, so each invocation
//! keeps its own copy of what it can reach.
//!
//! A shader cannot know which pixels or vertices share its wave, so we may choose. A vertex is a wave by
//! itself. For pixels we take the first of these that will do:
//!
//! 1. Every address has the lane's number in the same six bits, as `4 * lane + 256 * i` does. Then no
//!    lane sees another's words, and each stores only to its own copy.
//! 2. Nothing else in the shader sees beyond the quad. Then each quad is a wave, and each invocation
//!    repeats the stores of all four lanes on its own copy, so a load of `address ^ 4` finds its
//!    neighbour's word.
//! 3. Each invocation repeats the stores of the whole subgroup.
//!
//! A host may cut a triangle where the console does not, and so make helpers of covered lanes. Where no
//! lane stores but to its own words, and the code never wakes its helpers, they run as if covered.
//!
//! A copy is indexed by those bits of an address that can be set. In the first example, that is `i`.

use mersey_gcn::{Rsrc2, Stage};
use mersey_interface::{Cause, Diagnostic, Host};
use mersey_ir::{
    Array, Builder, Graph, Input, Inst, Level, Op, Relation, Shader, Space, Table, Type, Value,
};
use mersey_resolve::State;

use crate::cfg::Program;

/// The most dwords of LDS that there are.
pub(super) const MAX_DWORDS: u32 = 1 << 14;
/// The most stores, once each is repeated for the other lanes.
const MAX_STORES: usize = 1 << 16;
/// After so many passes over a function, nothing is taken to be known.
const MAX_PASSES: u32 = 100;

const LDS: Space = Space::Private(Array::Lds);

fn is_access(op: Op) -> bool {
    op.space() == Some(LDS)
}

/// How a number depends on the lane's.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Dependence {
    Free,
    /// The lane's number is in it from this bit on, and the other bits are free.
    Own(u32),
    Mixed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Number {
    /// The bits that may be set.
    bits: u32,
    lane: Dependence,
}

impl Number {
    const ANY: Self = Self {
        bits: u32::MAX,
        lane: Dependence::Mixed,
    };

    fn join(self, other: Self) -> Self {
        Self {
            bits: self.bits | other.bits,
            lane: if self.lane == other.lane {
                self.lane
            } else {
                Dependence::Mixed
            },
        }
    }

    /// What an integer operation gives, where a lane's number has the bits of `last`.
    fn apply(op: Op, [x, y]: [Self; 2], constant: Option<u32>, last: u32) -> Option<Self> {
        use Dependence::*;
        let keeps = |bits, holds: &dyn Fn(u32, u32, u32) -> Option<u32>| {
            let lane = match (x.lane, y.lane) {
                (Free, Free) => Some(Free),
                (Own(shift), Free) => holds(shift, x.bits, y.bits).map(Own),
                (Free, Own(shift)) if !matches!(op, Op::Sub | Op::Shl | Op::Shr) => {
                    holds(shift, y.bits, x.bits).map(Own)
                }
                _ => None,
            };
            Self {
                bits,
                lane: lane.unwrap_or(Mixed),
            }
        };
        let sum = |addend: u32| {
            keeps(
                x.bits.wrapping_add(addend) | x.bits | addend,
                &|shift, own, other| {
                    let (other, low) =
                        (if op == Op::Sub { addend } else { other }, (1 << shift) - 1);
                    (other & last << shift == 0 && (own & low) + (other & low) <= low)
                        .then_some(shift)
                },
            )
        };
        let raised = |count: u32| {
            keeps(x.bits << count, &|shift, _, _| {
                Some(shift + count).filter(|&it| it < last.leading_zeros())
            })
        };
        Some(match (op, constant) {
            (Op::Add, _) => sum(y.bits),
            (Op::Sub, _) => sum(y.bits | y.bits.wrapping_neg()),
            (Op::Shl, Some(count)) => raised(count % 32),
            (Op::Mul, Some(factor)) if factor.is_power_of_two() => raised(factor.ilog2()),
            (Op::Shr, Some(count)) => keeps(x.bits >> (count % 32), &|shift, _, _| {
                shift.checked_sub(count % 32)
            }),
            (Op::BitAnd, _) => keeps(x.bits & y.bits, &|shift, _, _| {
                constant
                    .filter(|it| it >> shift & last == last)
                    .map(|_| shift)
            }),
            (Op::BitOr | Op::BitXor, _) => keeps(x.bits | y.bits, &|shift, _, other| {
                (other >> shift & last == 0).then_some(shift)
            }),
            _ => return None,
        })
    }
}

/// What is known of each value, where a lane's number has the bits of `last`. If `wakes_helpers`, they
/// run as the covered lanes do.
fn survey(
    b: &Builder,
    graph: Graph<'_>,
    last: u32,
    wakes_helpers: bool,
) -> Table<Value, Option<Number>> {
    let mut all = Table::filled(b.value_count(), None);
    all[Value::NONE] = Some(Number {
        bits: 0,
        lane: Dependence::Free,
    });
    for _ in 0..MAX_PASSES {
        let mut has_changed = false;
        for &value in graph.schedule.all() {
            let (inst, known) = (&b[value], |it: Value| all[it].unwrap_or(Number::ANY));
            let [x, y, z, _] = inst.args;
            let number = match inst.op {
                Op::Input(Input::Lane) => Some(Number {
                    bits: last,
                    lane: Dependence::Own(0),
                }),
                Op::Phi(_) => b
                    .args(value)
                    .iter()
                    .filter_map(|&it| all[it])
                    .reduce(Number::join),
                Op::Select if wakes_helpers && b[x].op == Op::Input(Input::Covered) => all[y],
                Op::Select if known(x).lane == Dependence::Free => Some(known(y).join(known(z))),
                Op::Select => Some(Number {
                    lane: Dependence::Mixed,
                    ..known(y).join(known(z))
                }),
                Op::Cast => all[x],
                Op::UField
                    if let (Some(0), Some(count @ ..32)) = (b.as_constant(y), b.as_constant(z)) =>
                {
                    let mask = Number {
                        bits: (1 << count) - 1,
                        lane: Dependence::Free,
                    };
                    Number::apply(Op::BitAnd, [known(x), mask], Some(mask.bits), last)
                }
                op => Number::apply(op, [x, y].map(known), b.as_constant(y), last),
            };
            let number = number.unwrap_or_else(|| {
                // What a lane finds at its own address does not follow from its number.
                let is_free = is_access(inst.op)
                    || inst
                        .args
                        .iter()
                        .all(|&it| known(it).lane == Dependence::Free);
                let bits = if inst.ty == Type::U32 {
                    b.possible_bits(value)
                } else {
                    u32::MAX
                };
                Number {
                    bits,
                    lane: if is_free {
                        Dependence::Free
                    } else {
                        Dependence::Mixed
                    },
                }
            });
            let number = Some(all[value].map_or(number, |old| old.join(number)));
            has_changed |= std::mem::replace(&mut all[value], number) != number;
        }
        if !has_changed {
            return all;
        }
    }
    Table::filled(b.value_count(), Some(Number::ANY))
}

/// The lanes whose stores each invocation repeats.
#[derive(Clone, Copy, PartialEq)]
enum Sharers {
    /// Only its own. An address has the lane's number in these bits.
    Lane(u32),
    Quad,
    Subgroup(u32),
}

/// How the addresses of a shader become indices.
struct Indexing {
    sharers: Sharers,
    /// The bits of an address that are kept, and the first address that is out of range.
    kept: u32,
    end: Option<u32>,
    dwords: u32,
}

/// The runs of bits that are set in a mask, each with how far it moves down to close the gaps.
fn runs(mut mask: u32) -> impl Iterator<Item = (u32, u32)> {
    let mut filled = 0;
    std::iter::from_fn(move || {
        let run = (mask != 0).then(|| mask & !mask.wrapping_add(mask & mask.wrapping_neg()))?;
        let distance = run.trailing_zeros() - filled;
        (mask, filled) = (mask & !run, filled + run.count_ones());
        Some((run, distance))
    })
}

impl Indexing {
    fn new(
        sharers: Sharers,
        addresses: &[u32],
        has_pairs: bool,
        allocated: impl FnOnce() -> u32,
    ) -> Self {
        let bounded = addresses
            .iter()
            .copied()
            .filter(|&it| it < MAX_DWORDS)
            .max()
            .unwrap_or(0);
        let end = addresses
            .iter()
            .any(|&it| it >= MAX_DWORDS)
            .then(|| allocated().max(bounded + 1));
        let dropped = if let Sharers::Lane(bits) = sharers {
            bits
        } else {
            0
        };
        let all = addresses
            .iter()
            .fold(u32::from(has_pairs), |all, it| all | it);
        let highest = end.map_or(bounded | u32::from(has_pairs), |end| {
            end.next_power_of_two().max(2) - 1
        });
        let kept = all & !dropped & ((highest + 1).next_power_of_two() - 1);
        let last = end.map_or_else(
            || addresses.iter().map(|it| it & kept).max().unwrap_or(0) | u32::from(has_pairs),
            |_| kept,
        );
        Self {
            sharers,
            kept,
            end,
            dwords: runs(kept)
                .map(|(run, distance)| (last & run) >> distance)
                .sum::<u32>()
                + 1,
        }
    }

    fn access(
        &self,
        b: &mut Builder,
        inst: &Inst,
        [mut lanes, address, value, extra]: [Value; 4],
    ) -> Value {
        let index = runs(self.kept).fold(Value::ZERO, |index, (run, distance)| {
            let bits = b.with(Op::BitAnd, address, run);
            let moved = b.with(Op::Shr, bits, distance);
            b.apply(Op::BitOr, [index, moved])
        });
        if let Some(end) = self.end {
            let in_range = b.is(address, Relation::LT, end);
            lanes = b.and(lanes, in_range);
        }
        let count = match self.sharers {
            Sharers::Quad if inst.op.has_effect() => 4,
            Sharers::Subgroup(size) if inst.op.has_effect() => size,
            _ => return b.build(inst.op, inst.ty, [lanes, index, value, extra]),
        };
        let nowhere = b.uint(self.dwords);
        let (index, own) = (b.select(lanes, index, nowhere), self.lane(b));
        (0..count).fold(b.zero(inst.ty), |result, lane| {
            let [index, value, extra] = [index, value, extra].map(|it| self.broadcast(b, it, lane));
            let writes = match self.sharers {
                Sharers::Quad => b.is(index, Relation::LT, self.dwords),
                _ => {
                    let bits = b.op(Op::Ballot((lane / 32) as u8), Type::U32, [lanes]);
                    let bit = b.field(bits, lane % 32, 1);
                    b.is(bit, Relation::NE, 0)
                }
            };
            let old = b.build(inst.op, inst.ty, [writes, index, value, extra]);
            let is_own = b.is(own, Relation::EQ, lane);
            if inst.ty == Type::Void {
                result
            } else {
                for_dwords(b, [old, result], |b, [x, y]| b.select(is_own, x, y))
            }
        })
    }

    fn lane(&self, b: &mut Builder) -> Value {
        if let Sharers::Subgroup(_) = self.sharers {
            return b.input(Input::Lane, Type::U32);
        }
        let invocation = b.input(Input::SubgroupLane, Type::U32);
        b.with(Op::BitAnd, invocation, 3)
    }

    fn broadcast(&self, b: &mut Builder, value: Value, lane: u32) -> Value {
        if value == Value::NONE {
            return value;
        }
        for_dwords(b, [value], |b, [dword]| match self.sharers {
            Sharers::Quad => b.apply(Op::QuadSwizzle(0x55 * lane as u8), [dword]),
            _ => b.with(Op::ReadLane, dword, lane),
        })
    }
}

/// Applies `make` to each dword of some values of one type.
fn for_dwords<const N: usize>(
    b: &mut Builder,
    values: [Value; N],
    make: impl Fn(&mut Builder, [Value; N]) -> Value,
) -> Value {
    let dwords = Vec::from_iter((0..b.ty(values[0]).components().1).map(|at| {
        let parts = values.map(|it| b.extract(it, at as u8));
        make(b, parts)
    }));
    b.vector(&dwords)
}

/// Whether the lane's number matters otherwise than for the address of an access.
fn sees_lane(graph: Graph<'_>, numbers: &Table<Value, Option<Number>>) -> bool {
    let depends = |it: Value| numbers[it].is_some_and(|it| it.lane != Dependence::Free);
    graph.function.conditions().any(depends)
        || graph
            .schedule
            .all()
            .iter()
            .map(|&it| &graph.function[it])
            .any(|inst| {
                let mut args = inst.args.iter().zip(0..);
                (inst.op.has_effect() || is_access(inst.op))
                    && args.any(|(&it, at)| depends(it) && !(at == 1 && is_access(inst.op)))
            })
}

/// Rebuilds a shader with indices in place of its addresses in LDS, and gives what each value has become.
#[cold]
pub(crate) fn place_lds(
    shader: &mut Shader,
    program: &Program,
    state: &mut State<'_>,
    host: &Host,
) -> Result<Table<Value, Value>, Diagnostic> {
    let (graph, code, lanes) = (shader.graph(), &shader.code, shader.code.lanes());
    let accesses = Vec::from_iter(
        graph
            .schedule
            .all()
            .iter()
            .copied()
            .filter(|&it| is_access(code[it].op)),
    );
    let stores = Vec::from_iter(
        accesses
            .iter()
            .copied()
            .filter(|&it| code[it].op.has_effect()),
    );
    let addresses = |numbers: &Table<Value, Option<Number>>| {
        Vec::from_iter(
            accesses
                .iter()
                .map(|&it| numbers[code[it].args[1]].unwrap_or(Number::ANY)),
        )
    };
    let is_pixel = program.stage == Stage::Ps;
    let sees_wave = graph
        .find(|op| op.reads_wave() && op != Op::Any || op == Op::InverseBallot)
        .is_some();
    let idle = graph.idle_masks();
    let woken = stores.iter().copied().find(|&it| idle[code[it].args[0]]);
    let sees_helpers = |op| matches!(op, Op::QuadAny | Op::QuadSwizzle(_) | Op::Atomic(..));
    let mut wakes_helpers =
        is_pixel && !sees_wave && woken.is_none() && graph.find(sees_helpers).is_none();
    let last = if is_pixel { lanes - 1 } else { 0 };
    let mut numbers = survey(code, graph, last, wakes_helpers);
    let stored = stores
        .iter()
        .filter_map(|&it| numbers[code[it].args[1]])
        .reduce(Number::join);
    if wakes_helpers && !stored.is_some_and(|it| matches!(it.lane, Dependence::Own(_))) {
        wakes_helpers = false;
        numbers = survey(code, graph, last, wakes_helpers);
    }
    let sharers = match addresses(&numbers)
        .into_iter()
        .reduce(Number::join)
        .map(|it| it.lane)
    {
        Some(Dependence::Own(shift)) if is_pixel => Sharers::Lane((lanes - 1) << shift),
        _ if !is_pixel || stores.is_empty() => Sharers::Lane(0),
        _ if sees_wave => Sharers::Subgroup(host.subgroup_size.min(lanes)),
        _ => Sharers::Quad,
    };
    let is_alone =
        !is_pixel || matches!(sharers, Sharers::Lane(1..)) && !sees_lane(graph, &numbers);
    let repeats = match sharers {
        Sharers::Lane(_) => 0,
        Sharers::Quad => {
            numbers = survey(code, graph, 3, wakes_helpers);
            4
        }
        Sharers::Subgroup(size) => size as usize,
    };
    if stores.len() * repeats > MAX_STORES {
        let message = format!(
            "its stores to LDS are more than {MAX_STORES}, once each lane repeats those of the others"
        );
        return Err(Diagnostic::new(Cause::Limit, message));
    }
    let bits = Vec::from_iter(addresses(&numbers).iter().map(|it| it.bits));
    let has_pairs = stores.iter().any(|&it| code[it].ty == Type::U32x2);
    let copy = Indexing::new(sharers, &bits, has_pairs, || allocation(program, state));

    let woken = woken.filter(|_| repeats > 0);
    let unwritten = accesses.first().copied().filter(|_| stores.is_empty());
    let message = "Vulkan has no invocations for the lanes without a pixel, so they store nothing";
    shader.approximate(woken, Cause::CrossLane, message);
    let message = "it reads LDS that it has not written, and Vulkan keeps no attributes there";
    shader.approximate(unwritten, Cause::UnsupportedInstruction, message);

    let (graph, module, b) = shader.parts();
    module.reserve(Array::Lds, copy.dwords);
    b.reset(Level::Wave, lanes, 0);
    if is_pixel {
        b.assume_quads();
    }
    let values = b.append(graph, 0, |b, value, args| match graph.function[value].op {
        Op::Input(Input::Covered) if wakes_helpers => Some(b.input(Input::Launched, Type::Bool)),
        Op::Input(Input::Lane) if is_alone => Some(Value::ZERO),
        Op::Input(Input::Lane) if !sees_wave => Some(copy.lane(b)),
        Op::Unknown => Some(b.unknown(Type::F32, [args[0], args[1]])),
        op if is_access(op) && unwritten.is_some() => Some(Value::ZERO),
        op if is_access(op) => Some(copy.access(b, &graph.function[value], args)),
        _ => None,
    });
    shader
        .footprints
        .iter_mut()
        .for_each(|it| it.rename(&values));
    shader.swap_code();
    shader.analyse();
    Ok(values)
}

/// The dwords that a stage has. Only a pixel shader's registers say, and they may have been left out.
fn allocation(program: &Program, state: &mut State<'_>) -> u32 {
    let size = Rsrc2::FIELDS.extra_lds_size;
    match program.stage {
        Stage::Ps if let bits @ 1.. = state.bits(Stage::Ps.rsrc2().field(size)) => {
            (Rsrc2(bits).lds_bytes(Stage::Ps) / 4).min(MAX_DWORDS)
        }
        _ => MAX_DWORDS,
    }
}
