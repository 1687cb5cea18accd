//! Addresses as sums: a constant, multiples of the thread's position, and multiples of other terms.
//!
//! All arithmetic wraps at 32 bits, as the guest's does. For example, `v1` in
//!
//! ```text
//!     s_lshl_b32      s4, s12, 8          ; the group's number
//!     v_mad_u32_u24   v1, v0, 4, s4
//! again:
//!     ...
//!     v_add_i32       v1, vcc, 0x400, v1
//! ```
//!
//! is `4 * x + 256 * s12 + 1024 * turn` within the loop.

use mersey_interface::HostStage;
use mersey_ir::{Block, Builder, Dominators, Exit, Graph, Input, Module, Op, Value, evaluate};
use smallvec::SmallVec;

use crate::proof::Facts;
use crate::proof::bdd::Formula;

/// The most instructions that are looked at for one sum.
const MAX_STEPS: u32 = 256;
/// The most turns of a loop that are counted.
const MAX_TURNS: u32 = 1024;

/// A number that a sum cannot see into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Value(Value),
    /// How often the loop with this header has gone round.
    Turn(Block),
    /// How far this phi has moved, by steps that all lanes share.
    Progress(Value),
    /// What this mask has cut off.
    Excess(Value),
    /// The wave's number in its group.
    Wave,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Sum {
    pub constant: u32,
    /// The factor of the thread's position along each axis.
    pub threads: [u32; 3],
    pub terms: SmallVec<[(Term, u32); 4]>,
}

impl Sum {
    fn of(term: Term) -> Self {
        Self::default().with(term, 1)
    }

    fn with(mut self, term: Term, factor: u32) -> Self {
        match self.terms.iter_mut().find(|it| it.0 == term) {
            Some(known) => known.1 = known.1.wrapping_add(factor),
            None => self.terms.push((term, factor)),
        }
        self.terms.retain(|it| it.1 != 0);
        self
    }

    /// This sum, plus `factor` times another.
    pub fn plus(mut self, factor: u32, other: &Self) -> Self {
        let add = |own: &mut u32, more: u32| *own = own.wrapping_add(more.wrapping_mul(factor));
        add(&mut self.constant, other.constant);
        self.threads
            .iter_mut()
            .zip(other.threads)
            .for_each(|(own, more)| add(own, more));
        other.terms.iter().fold(self, |sum, &(term, own)| {
            sum.with(term, own.wrapping_mul(factor))
        })
    }

    pub fn minus(self, other: &Self) -> Self {
        self.plus(u32::MAX, other)
    }

    /// The largest power of two that divides it.
    fn alignment(&self) -> u32 {
        let factors = self
            .threads
            .into_iter()
            .chain(self.terms.iter().map(|it| it.1));
        let bits = factors.fold(self.constant, |bits, factor| bits | factor);
        bits & bits.wrapping_neg()
    }

    pub fn factor(&self, term: Term) -> u32 {
        self.terms
            .iter()
            .find(|it| it.0 == term)
            .map_or(0, |it| it.1)
    }
}

/// Finds sums, as a lane that runs alone would compute them.
pub(super) struct Affine<'a> {
    pub graph: Graph<'a>,
    pub builder: &'a Builder,
    pub module: &'a Module,
    pub dominators: &'a Dominators,
    pub facts: &'a mut Facts,
}

/// The search for one sum.
struct Search<'s, 'a> {
    affine: &'s mut Affine<'a>,
    steps: u32,
    /// The mask of the lanes for which the sum matters.
    lanes: Value,
    /// The phis whose steps are being looked for.
    open: SmallVec<[Value; 4]>,
    /// The sums of the phis that have been met, since the last of those was opened.
    phis: Vec<((Value, Formula), Option<Sum>)>,
}

impl Affine<'_> {
    /// What `value` is where `care` holds.
    pub fn sum(&mut self, value: Value, care: Formula) -> Sum {
        self.sum_in(value, Value::TRUE, care)
    }

    /// The same, in the lanes of a mask.
    pub fn sum_in(&mut self, value: Value, lanes: Value, care: Formula) -> Sum {
        Search {
            affine: self,
            lanes,
            steps: MAX_STEPS,
            open: SmallVec::new(),
            phis: Vec::new(),
        }
        .sum(value, care)
    }

    /// The block in which a term gets its value, if all lanes there share it.
    pub fn shared_from(&self, term: Term) -> Option<Block> {
        let function = self.graph.function;
        match term {
            Term::Value(value) => function[value].uniform.then_some(function[value].block),
            Term::Turn(header) => Some(header),
            Term::Progress(phi) => Some(function[phi].block),
            Term::Excess(_) => None,
            Term::Wave => Some(Block::ENTRY),
        }
    }

    /// The most that a term can be.
    pub fn largest(&mut self, term: Term) -> u32 {
        match term {
            Term::Value(value) => self.builder.largest(value),
            Term::Turn(header) => self.last_turn(header).unwrap_or(u32::MAX),
            _ => u32::MAX,
        }
    }

    /// The turn in which a loop must end, if it ends by a test of a counter against a constant.
    fn last_turn(&mut self, header: Block) -> Option<u32> {
        let (function, loops) = (self.graph.function, self.graph.loops);
        let latches = || {
            function[header]
                .preds
                .iter()
                .copied()
                .filter(|&it| it >= header)
        };
        let mut block = latches().next()?;
        while loops.contains(header, block) {
            if let Exit::Branch(condition, edges) = function[block].exit
                && let Some(exit) = edges.iter().position(|it| !loops.contains(header, it.to))
                && latches().all(|latch| self.dominators.dominates(block, latch))
                && let Some(turn) = self.first_turn(header, condition, exit == 0)
            {
                return Some(turn);
            }
            block = self.dominators.parent(block);
        }
        None
    }

    /// The first turn in which a comparison has some `outcome`.
    fn first_turn(&mut self, header: Block, comparison: Value, outcome: bool) -> Option<u32> {
        let inst = &self.graph.function[comparison];
        matches!(inst.op, Op::UCmp(_) | Op::SCmp(_)).then_some(())?;
        let [a, b] = [0, 1].map(|at| {
            let sum = self.sum(inst.args[at], Formula::TRUE);
            let is_counter =
                sum.threads == [0; 3] && sum.terms.iter().all(|it| it.0 == Term::Turn(header));
            is_counter.then_some((sum.constant, sum.factor(Term::Turn(header))))
        });
        let sides = [a?, b?];
        (0..MAX_TURNS).find(|turn| {
            let [a, b] = sides.map(|(first, step)| first.wrapping_add(turn.wrapping_mul(step)));
            evaluate(inst.op, [a, b, 0]) == Some(outcome.into())
        })
    }
}

impl Search<'_, '_> {
    fn sum(&mut self, value: Value, care: Formula) -> Sum {
        self.see_into(value, care)
            .unwrap_or_else(|| Sum::of(Term::Value(value)))
    }

    fn see_into(&mut self, value: Value, care: Formula) -> Option<Sum> {
        let (function, schedule) = (self.affine.graph.function, self.affine.graph.schedule);
        let [a, b, c, _] = function[value].args;
        if let Some(constant) = function.as_constant(value) {
            return Some(Sum {
                constant,
                ..Sum::default()
            });
        }
        self.steps = self.steps.checked_sub(1)?;
        let mut scaled = |value, factor| Sum::default().plus(factor, &self.sum(value, care));
        Some(match function[value].op {
            Op::Input(input) => self.input(input)?,
            Op::Cast => scaled(a, 1),
            Op::Add => scaled(a, 1).plus(1, &scaled(b, 1)),
            Op::Sub => scaled(a, 1).minus(&scaled(b, 1)),
            Op::Mul => scaled(a, function.as_constant(b)?),
            Op::Shl => scaled(a, 1 << function.as_constant(b)?),
            Op::BitOr | Op::BitXor => {
                let [a, b] = [a, b].map(|it| (scaled(it, 1), it));
                let bits = [&a, &b].map(|(sum, it)| {
                    self.possible_bits(sum) & self.affine.builder.possible_bits(*it)
                });
                (bits[0] & bits[1] == 0).then(|| a.0.plus(1, &b.0))?
            }
            Op::UField if b == Value::ZERO => {
                self.low_bits(value, function.as_constant(c)?, care)?
            }
            Op::BitAnd => {
                let mask = function.as_constant(b)?;
                (mask & mask.wrapping_add(1) == 0).then_some(())?;
                self.low_bits(value, mask.count_ones(), care)?
            }
            Op::Select if schedule.is_live(a) => {
                // The lane has passed the select's block, which `care` may have forgotten.
                let facts = &mut self.affine.facts;
                let known = facts.bdd.and(care, facts.reach[function[value].block]);
                let holds = facts
                    .given(a, known)
                    .constant()
                    .or_else(|| self.has_lanes(a).then_some(true))?;
                self.sum(if holds { b } else { c }, care)
            }
            Op::Phi(_) if self.open.contains(&value) => return None,
            Op::Phi(_) => self.phi(value, care)?,
            _ => return None,
        })
    }

    /// Whether the lanes that matter can only have come from a mask that is made outside all loops.
    /// The facts may have forgotten that, where many masks lie between.
    fn has_lanes(&self, mask: Value) -> bool {
        let (function, loops) = (self.affine.graph.function, self.affine.graph.loops);
        let mut users = SmallVec::<[_; 16]>::from_iter([self.lanes]);
        for next in 0..MAX_STEPS as usize {
            let Some(&value) = users.get(next) else {
                return loops.innermost(function[mask].block).is_none();
            };
            let sources = match function[value].op {
                _ if value == mask || value == Value::FALSE => &[][..],
                Op::Or | Op::Xor | Op::Phi(_) => function.args(value),
                // Either side would do. One that is no test or negation comes from `EXEC`.
                Op::And => {
                    let is_test = |it: Value| {
                        !matches!(function[it].op, Op::And | Op::Or | Op::Xor | Op::Phi(_))
                            && it != mask
                    };
                    let side = usize::from(is_test(function[value].args[0]));
                    &function[value].args[side..=side]
                }
                _ => return false,
            };
            for &source in sources {
                if source != Value::NONE && !users.contains(&source) {
                    users.push(source);
                }
            }
        }
        false
    }

    fn possible_bits(&self, sum: &Sum) -> u32 {
        let largest = sum
            .terms
            .iter()
            .try_fold(sum.constant, |most, &(term, factor)| match term {
                Term::Value(value) => {
                    most.checked_add(self.affine.builder.largest(value).checked_mul(factor)?)
                }
                _ => None,
            });
        let bounded = largest
            .filter(|_| sum.threads == [0; 3])
            .map_or(u32::MAX, |most| {
                u32::MAX.unbounded_shr(most.leading_zeros())
            });
        bounded & sum.alignment().wrapping_neg()
    }

    fn input(&self, input: Input) -> Option<Sum> {
        let module = self.affine.module;
        let ([width, height, _], mut sum) = (module.group_size, Sum::default());
        match (module.stage, input) {
            (HostStage::Compute, Input::ThreadId(axis)) => sum.threads[usize::from(axis)] = 1,
            (HostStage::TessellationControl, Input::Invocation) => sum.threads[0] = 1,
            (HostStage::Compute, Input::WaveIndex) => sum = Sum::of(Term::Wave),
            (HostStage::Compute, Input::Lane) => {
                sum = sum.with(Term::Wave, self.affine.builder.lanes().wrapping_neg());
                sum.threads = [1, width, width * height];
            }
            _ => return None,
        }
        Some(sum)
    }

    /// `masked` has the low `count` bits of its argument. That tells lanes apart only if the argument
    /// does, and otherwise its bound says more.
    fn low_bits(&mut self, masked: Value, count: u32, care: Formula) -> Option<Sum> {
        // Fewer bits cannot, and a search behind them would use up the steps for the rest of the sum.
        (count >= self.affine.builder.lanes().ilog2()).then_some(())?;
        let whole = self.sum(self.affine.graph.function[masked].args[0], care);
        (whole.threads != [0; 3])
            .then(|| whole.with(Term::Excess(masked), 1u32.unbounded_shl(count)))
    }

    fn phi(&mut self, phi: Value, care: Formula) -> Option<Sum> {
        let is_header = self
            .affine
            .graph
            .loops
            .last(self.affine.graph.function[phi].block)
            .is_some();
        let key = (phi, if is_header { Formula::TRUE } else { care });
        if let Some(known) = self.phis.iter().find(|it| it.0 == key) {
            return known.1.clone();
        }
        let sum = if is_header {
            self.induction(phi)
        } else {
            self.agreed(phi, care, |_| true)
        };
        self.phis.push((key, sum.clone()));
        sum
    }

    /// The one sum that a phi gets along those of its edges that `count`.
    fn agreed(&mut self, phi: Value, care: Formula, counts: impl Fn(Block) -> bool) -> Option<Sum> {
        let (graph, mut agreed) = (self.affine.graph, None);
        let block = graph.function[phi].block;
        for (&pred, &arg) in graph.function[block]
            .preds
            .iter()
            .zip(graph.function.args(phi))
        {
            let along = self.affine.facts.on_edge(graph, pred, block);
            if counts(pred) && self.affine.facts.bdd.meet(care, along) {
                // Only a select needs the edge, and without it the ways share what they find.
                let care = match graph.function[arg].op {
                    Op::Phi(_) => care,
                    _ => self.affine.facts.bdd.and(care, along),
                };
                let sum = self.sum(arg, care);
                (*agreed.get_or_insert_with(|| sum.clone()) == sum).then_some(())?;
            }
        }
        agreed
    }

    /// A phi of a loop's header that moves by the same step in every lane and every turn.
    fn induction(&mut self, phi: Value) -> Option<Sum> {
        let (function, loops) = (self.affine.graph.function, self.affine.graph.loops);
        let header = function[phi].block;
        let inside = self.affine.facts.reach[header];
        let start = self.agreed(phi, inside, |pred| pred < header)?;
        let latches = function[header]
            .preds
            .iter()
            .filter(|&&pred| pred >= header);
        let going_round = latches.fold(Formula::FALSE, |any, &pred| {
            let along = self.affine.facts.on_edge(self.affine.graph, pred, header);
            self.affine.facts.bdd.or(any, along)
        });
        if going_round == Formula::FALSE {
            return Some(start);
        }
        self.open.push(phi);
        let outer = std::mem::take(&mut self.phis);
        let next = self.agreed(phi, going_round, |pred| pred >= header);
        self.open.pop();
        self.phis = outer;
        let step = next?.minus(&Sum::of(Term::Value(phi)));
        let is_invariant = |&(term, _): &(Term, u32)| {
            self.affine.shared_from(term).is_some_and(|block| {
                !loops.contains(header, block)
                    && loops.around(block).all(|it| loops.contains(it, header))
            })
        };
        if step.threads != [0; 3] || !step.terms.iter().all(is_invariant) {
            return None;
        }

        Some(match step.terms.is_empty() {
            true => start.with(Term::Turn(header), step.constant),
            false => start.with(Term::Progress(phi), step.alignment()),
        })
    }
}
