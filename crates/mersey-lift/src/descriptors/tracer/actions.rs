//! Every action that the analysis has thought of, each once.

use mersey_gcn::DescriptorKind;
use mersey_interface::Slot;
use mersey_ir::{Op, evaluate};
use mersey_resolve::{Action, Plan, Step};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most variables that one word is followed through.
pub(super) const MAX_SUPPORT: usize = 4;
/// The most steps of one descriptor that may depend on variables.
const MAX_VARYING: usize = 256;

/// The variables that a word depends on, in order. One more than [`MAX_SUPPORT`] stands for many.
pub(super) type Support = SmallVec<[u16; MAX_SUPPORT + 1]>;

#[derive(Debug, Default)]
pub(super) struct Actions {
    steps: Vec<Step>,
    /// The index of each action's step.
    known: FxHashMap<Action, u32>,
    /// By step, from the first variable on.
    supports: Vec<Support>,
    first_step: u32,
    next_slot: u32,
    needed: Vec<bool>,
}

impl Actions {
    pub fn reset(&mut self, first_step: Slot) {
        self.steps.clear();
        self.known.clear();
        self.supports.clear();
        self.first_step = first_step.0;
        self.next_slot = self.first_step;
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    #[inline]
    pub fn slot(&mut self, action: Action) -> Slot {
        self.guarded(action, None)
    }

    /// The slot of an action that matters only if `guard` holds.
    pub fn guarded(&mut self, mut action: Action, guard: Option<Slot>) -> Slot {
        let new = self.steps.len();
        let index = *self.known.entry(action).or_insert(new as u32) as usize;
        if let Some(step) = self.steps.get_mut(index) {
            step.guard = guard.filter(|_| step.guard == guard);
            return step.slot;
        }
        if !self.supports.is_empty() || matches!(action, Action::Variable(_)) {
            let mut support = Support::new();
            if let Action::Variable(variable) = action {
                support.push(variable);
            }
            action.for_each_source(|&mut source| support.extend_from_slice(self.support(source)));
            support.sort_unstable();
            support.dedup();
            support.truncate(MAX_SUPPORT + 1);
            self.supports.resize(new, Support::new());
            self.supports.push(support);
        }
        let slot = Slot(self.next_slot);
        self.next_slot += action.size();
        self.steps.push(Step {
            slot,
            action,
            guard,
        });
        slot
    }

    /// The index of the step that fills a word, unless that comes from a register.
    fn index(&self, word: Slot) -> Option<usize> {
        self.steps
            .partition_point(|step| step.slot <= word)
            .checked_sub(1)
    }

    pub fn support(&self, word: Slot) -> &[u16] {
        self.index(word)
            .and_then(|index| self.supports.get(index))
            .map_or(&[], |it| it)
    }

    /// Whether a word depends on no variable.
    #[inline]
    pub fn is_fixed(&self, word: Slot) -> bool {
        self.supports.is_empty() || self.support(word).is_empty()
    }

    fn literal(&self, word: Slot) -> Option<u32> {
        match self.steps[self.index(word)?].action {
            Action::Literal(bits) => Some(bits),
            _ => None,
        }
    }

    /// A V# for the memory from which a load has filled `words`.
    pub fn source_of(&mut self, words: Slot) -> Slot {
        match self.index(words).map(|index| self.steps[index].action) {
            Some(Action::Load {
                base,
                offset,
                dwords,
            }) => self.slot(Action::Source {
                base,
                offset,
                dwords,
            }),
            Some(Action::LoadFromBuffer { buffer, .. }) => buffer,
            _ => unreachable!("no load fills {words:?}"),
        }
    }

    /// The slot of an operation, which is folded where literals decide it.
    pub fn compute(&mut self, op: Op, args: [Slot; 3]) -> Slot {
        let action = match args.map(|arg| self.literal(arg)) {
            [Some(test), ..] if op == Op::Select => return args[if test != 0 { 1 } else { 2 }],
            [Some(a), Some(b), Some(c)] => Action::Literal(evaluate(op, [a, b, c]).unwrap_or(0)),
            _ => Action::Compute { op, args },
        };
        self.slot(action)
    }

    /// The first slot of a run of these words, which one step or the registers fill.
    pub fn side_by_side(&mut self, words: [Slot; 8], dwords: u8) -> Slot {
        let run = &words[..usize::from(dwords)];
        let is_run = run
            .iter()
            .zip(words[0].0..)
            .all(|(word, slot)| word.0 == slot);
        let last = run[run.len() - 1];
        if is_run && (last.0 < self.first_step || self.index(words[0]) == self.index(last)) {
            return words[0];
        }
        self.slot(Action::Gather { dwords, words })
    }

    /// The steps that lead to a word and depend on variables, in order, unless they are too many.
    pub fn varying(&self, word: Slot) -> Option<Vec<Step>> {
        let mut found = vec![self.index(word)?];
        for next in 0.. {
            let Some(&index) = found.get(next) else { break };
            let mut action = self.steps[index].action;
            action.for_each_source(|&mut source| {
                let index = self.index(source).filter(|_| !self.is_fixed(source));
                found.extend(index.filter(|index| !found.contains(index)));
            });
            if found.len() > MAX_VARYING {
                return None;
            }
        }
        found.sort_unstable();
        Some(found.into_iter().map(|index| self.steps[index]).collect())
    }

    /// The last of some [varying](Self::varying) steps, where each variable has a value.
    pub fn specialise(
        &mut self,
        steps: &[Step],
        values: &[(u16, u32)],
        guard: Option<Slot>,
    ) -> Slot {
        let mut copies: Vec<Slot> = Vec::with_capacity(steps.len());
        for step in steps {
            let mut action = step.action;
            action.for_each_source(|source| {
                if !self.is_fixed(*source) {
                    let at = steps.partition_point(|step| step.slot <= *source) - 1;
                    source.0 = copies[at].0 + (source.0 - steps[at].slot.0);
                }
            });
            copies.push(match action {
                Action::Variable(variable) => {
                    let value = values
                        .iter()
                        .find(|it| it.0 == variable)
                        .map_or(0, |it| it.1);
                    self.slot(Action::Literal(value))
                }
                Action::Compute { op, args } => self.compute(op, args),
                Action::Gather { dwords, words } => self.side_by_side(words, dwords),
                _ => self.guarded(action, guard),
            });
        }
        copies[steps.len() - 1]
    }

    pub fn forget_needs(&mut self) {
        self.needed.clear();
        self.needed.resize(self.next_slot as usize, false);
    }

    #[inline]
    pub fn need(&mut self, word: Slot) {
        self.needed[word.0 as usize] = true;
    }

    pub fn is_needed(&self, word: Slot) -> bool {
        self.needed[word.0 as usize]
    }

    /// Adds to the steps that are needed those that they, and the plan's vetoes, need.
    pub fn close_needs(&mut self, plan: &Plan) {
        for veto in &plan.vetoes {
            self.need(veto.guard);
        }

        for step in self.steps.iter_mut().rev() {
            let first = step.slot.0 as usize;
            if self.needed[first..][..step.action.size() as usize].contains(&true) {
                self.needed[first] = true;
                step.action
                    .for_each_source(|source| self.needed[source.0 as usize] = true);
                step.guard
                    .into_iter()
                    .for_each(|guard| self.needed[guard.0 as usize] = true);
            }
        }
    }

    /// Gives a plan the steps that are needed.
    pub fn slice(&self, plan: &mut Plan) {
        let needed = self.steps.iter().filter(|it| self.is_needed(it.slot));
        plan.steps.reserve_exact(needed.count());
        for &(mut step) in self.steps.iter().filter(|step| self.is_needed(step.slot)) {
            self.note_arrival(&mut step.action);
            plan.end = plan.end.max(Slot(step.slot.0 + step.action.size()));
            plan.steps.push(step);
        }
    }

    /// Tells an S# which word says whether its load succeeded.
    #[inline]
    fn note_arrival(&self, action: &mut Action) {
        let Action::Descriptor {
            kind: DescriptorKind::Sampler,
            first,
            arrived,
            ..
        } = action
        else {
            return;
        };
        let step = |word| self.index(word).map(|index| self.steps[index]);
        let flag = |step: Step| {
            let is_load = matches!(
                step.action,
                Action::Load { .. } | Action::LoadFromBuffer { .. }
            );
            is_load.then(|| Slot(step.slot.0 + step.action.size() - 1))
        };
        *arrived = step(*first).and_then(|source| match source.action {
            Action::Gather { words, .. } => words[..4].iter().find_map(|&word| flag(step(word)?)),
            _ => flag(source),
        });
    }
}
