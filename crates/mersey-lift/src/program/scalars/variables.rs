//! Variables: the numbers, known only to the running shader, by which it picks a descriptor.
//!
//! A variable is an index that is about to be scaled or has just been bounded, the condition of a
//! select, the way by which a join was reached, or the turn of a loop that steps through a table.
//! Registers are then expressions over variables, and the lifter can capture each one's value.

use mersey_gcn::{Effects, Fields, Instruction, Opcode, Operand, ScalarAlu, Sgpr};
use mersey_interface::Slot;
use mersey_ir::{Op, Relation, Type, Value};

use super::Tracer;
use super::actions::MAX_SUPPORT;
use crate::program::Program;
use crate::program::choice::Captured;
use crate::program::writes::scalar_writes;
use crate::resolve::Action;
use crate::wave::{Cell, Def, wide};

/// The most descriptors that a use may choose among by their bindings.
const MAX_ALTERNATIVES: u32 = 8;
/// Past this many actions no more variables are made, so that the work stays in proportion.
const MAX_ACTIONS: usize = 1 << 15;
/// The least distance between two descriptors of a table.
const DESCRIPTOR_ALIGNMENT: u32 = 16;

#[derive(Clone, Copy, Debug)]
pub(super) enum Variable {
    /// What this site leaves, which is below the bound if there is one.
    Result {
        site: u32,
        captured: Captured,
        bound: Option<u32>,
    },
    /// Which of its arrivals led to this node.
    Way { node: usize },
    /// How often the loop that this node heads has gone round.
    Turn { node: usize },
}

/// An edge into a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival {
    /// A site that runs just before the edge is taken, and before no other edge to the node.
    pub marker: Option<u32>,
    pub guard: Value,
}

#[derive(Debug, Default)]
pub(super) struct Variables {
    pub are_allowed: bool,
    pub all: Vec<Variable>,
    /// By node: its forward edges so far, and the variable that tells them apart.
    pub arrivals: Vec<Vec<Arrival>>,
    ways: Vec<Option<Slot>>,
}

/// A site of a node that is run whenever the node is. A barrier is not: it may become a meeting.
pub(super) fn own_marker(program: &Program, node: usize) -> Option<u32> {
    let is_kept = |&at: &u32| program.sites[at as usize].instruction.opcode != Opcode::SBarrier;
    program.nodes[node].sites.clone().find(is_kept)
}

/// The constant source of an instruction that commutes, and its other source.
fn constant_and_other(alu: &ScalarAlu) -> Option<(u32, Operand)> {
    let [x, y] = alu.src;
    (y.constant32().zip(Some(x))).or(x.constant32().zip(Some(y)))
}

impl Variables {
    #[inline]
    pub fn reset(&mut self, program: &Program) {
        if self.are_allowed {
            self.all.clear();
            self.arrivals.clear();
            self.arrivals.resize(program.nodes.len(), Vec::new());
            self.ways.clear();
            self.ways.resize(program.nodes.len(), None);
        }
    }

    pub fn note_arrival(&mut self, program: &Program, from: usize, to: usize, guard: Value) {
        let inherited = match self.arrivals[from][..] {
            [only] if program.nodes[from].heads.is_none() => only.marker,
            _ => None,
        };
        let marker = own_marker(program, from).or(inherited);
        let arrivals = &mut self.arrivals[to];
        // More arrivals than this make no choice, so they need not be compared.
        let is_new = arrivals.len() < MAX_ALTERNATIVES as usize
            && arrivals.iter().all(|it| it.marker != marker);
        arrivals.push(Arrival {
            marker: marker.filter(|_| is_new),
            guard,
        });
    }

    fn is_marked(&self, node: usize) -> bool {
        self.arrivals[node].iter().all(|it| it.marker.is_some())
    }

    /// How many values a variable can have, if that is known.
    pub fn bound(&self, variable: u16) -> Option<u32> {
        match self.all[usize::from(variable)] {
            Variable::Result { bound, .. } => bound,
            Variable::Way { node } => Some(self.arrivals[node].len() as u32),
            Variable::Turn { .. } => None,
        }
    }

    /// Whether some variables have few enough combinations of values for a binding each.
    pub fn are_few(&self, support: &[u16]) -> bool {
        let multiply = |all: u32, &variable: &u16| all.checked_mul(self.bound(variable)?);
        support.len() <= MAX_SUPPORT
            && support
                .iter()
                .try_fold(1, multiply)
                .is_some_and(|it| it <= MAX_ALTERNATIVES)
    }
}

impl Tracer {
    fn variable(&mut self, variable: Variable) -> Option<Slot> {
        (self.actions.len() < MAX_ACTIONS).then(|| {
            self.variables.all.push(variable);
            self.actions
                .slot(Action::Variable(self.variables.all.len() as u16 - 1))
        })
    }

    fn times(&mut self, variable: Slot, step: u32) -> Value {
        let value = self.wave.value(Def::word(variable), Type::U32);
        self.wave.b.with(Op::Mul, value, step)
    }

    /// Makes a register hold a new variable times `step`, from this site on.
    fn scale(&mut self, sgpr: Sgpr, step: u32, bound: Option<u32>) -> Option<Value> {
        let (site, captured) = (self.site, Captured::Quotient(sgpr, step));
        let variable = self.variable(Variable::Result {
            site,
            captured,
            bound,
        })?;
        Some(self.times(variable, step))
    }

    /// Whether an operand is known as a function of one variable, or of few values of several.
    fn is_listable(&mut self, operand: Operand) -> bool {
        let Operand::Sgpr(sgpr) = operand else {
            return operand.constant32().is_some();
        };
        self.word(sgpr).is_some_and(|word| {
            let support = self.actions.support(word);
            support.len() == 1 || self.variables.are_few(support)
        })
    }

    /// Gives an instruction a variable if it needs one. True if that is all that it does.
    pub(super) fn vary(&mut self, instruction: &Instruction, alu: &ScalarAlu) -> bool {
        use Opcode::*;
        let in_order = alu.src[1].constant32().zip(Some(alu.src[0]));
        let index = match instruction.opcode {
            SCselectB32 | SCselectB64 | SCmovB32 | SCmovB64 | SCmovkI32 => {
                self.vary_condition(alu);
                None
            }
            SLshlB32 => in_order.map(|(count, source)| (source, 1 << (count % 32), None)),
            SMulI32 | SMulkI32 => {
                constant_and_other(alu).map(|(step, source)| (source, step, None))
            }
            SAndB32 => constant_and_other(alu)
                .filter(|it| it.0 != 0)
                .map(|(mask, source)| {
                    let zeros = mask.trailing_zeros();
                    (source, 1 << zeros, (mask >> zeros).checked_add(1))
                }),
            SMinU32 => {
                constant_and_other(alu).map(|(most, source)| (source, 1, most.checked_add(1)))
            }
            SLshrB32 => in_order
                .map(|(count, source)| (source, 1, (u32::MAX >> (count % 32)).checked_add(1))),
            SBfeU32 => {
                in_order.map(|(field, source)| (source, 1, 1u32.checked_shl(field >> 16 & 127)))
            }
            _ => None,
        };
        let (Some((source, step @ 1.., bound)), Some(dst)) = (index, alu.sdst) else {
            return false;
        };
        // A bound as wide as an address limits no table, and would keep its index from being
        // scaled.
        let bound = bound.filter(|&bound| bound <= 1 << 20);
        if self.is_listable(source) {
            return false;
        }
        let Some(value) = self.scale(dst, step, bound) else {
            return false;
        };
        self.wave.set_scalar(dst, value);
        if instruction
            .opcode
            .signature()
            .effects
            .contains(Effects::WRITES_SCC)
        {
            self.wave.set(Cell::SCC, Def::UNKNOWN);
        }
        true
    }

    fn vary_condition(&mut self, alu: &ScalarAlu) {
        let scc = self.is_known(Operand::Scc, 1).then(|| self.wave.scc());
        if let Some(word) = scc.and_then(|scc| self.computed(scc)) {
            let sides = alu.src.map(|side| {
                if let Operand::Sgpr(sgpr) = side {
                    self.word(sgpr)
                } else {
                    None
                }
            });
            // The entry of a table may be patched according to its own bits.
            let support = self.actions.support(word);
            let is_patch = sides
                .into_iter()
                .flatten()
                .any(|side| self.actions.support(side) == support);
            if is_patch || self.variables.are_few(support) {
                return;
            }
        }
        let (site, captured) = (self.site, Captured::Scc);
        if let Some(variable) = self.variable(Variable::Result {
            site,
            captured,
            bound: Some(2),
        }) {
            let number = self.times(variable, 1);
            let scc = self.wave.b.is(number, Relation::NE, 0);
            self.wave.set_cell(Cell::SCC, scc);
        }
    }

    /// The unknown offset of a load that may be of a descriptor. It was scaled in a VGPR, if at
    /// all.
    pub(super) fn vary_offset(&mut self, sgpr: Sgpr, dwords: u8) -> Option<Slot> {
        if !self.variables.are_allowed || dwords < 4 {
            return None;
        }
        let value = self.scale(sgpr, DESCRIPTOR_ALIGNMENT, None)?;
        self.wave.set_scalar(sgpr, value);
        self.computed(value)
    }

    /// Merges the registers into those of a node that has been reached before.
    pub(super) fn join_with_variable(&mut self, node: usize, width: usize) {
        for cell in (0..width).map(Cell) {
            let (old, new) = (self.entries[node * width + cell.0], self.wave.get(cell));
            if old != new {
                let is_general = cell.0 < usize::from(Sgpr::GENERAL);
                let chosen = is_general.then(|| self.by_way(node, old, new)).flatten();
                self.entries[node * width + cell.0] = chosen.map_or(Def::UNKNOWN, Def::word);
            }
        }
    }

    /// `new` if a node was reached by its latest arrival, and otherwise `old`.
    fn by_way(&mut self, node: usize, old: Def, new: Def) -> Option<Slot> {
        if !self.variables.is_marked(node) || self.actions.len() >= MAX_ACTIONS {
            return None;
        }
        let (old, new) = (self.word_of(old)?, self.word_of(new)?);
        let way = match self.variables.ways[node] {
            Some(way) => way,
            None => self.variable(Variable::Way { node })?,
        };
        self.variables.ways[node] = Some(way);
        let latest = self.actions.slot(Action::Literal(
            self.variables.arrivals[node].len() as u32 - 1,
        ));
        let is_latest = self
            .actions
            .compute(Op::UCmp(Relation::EQ), [way, latest, latest]);
        Some(self.actions.compute(Op::Select, [is_latest, new, old]))
    }

    /// As an innermost loop is entered, finds the offsets and pointers that each turn moves by a
    /// constant, and makes them functions of the turn.
    pub(super) fn count_turns(
        &mut self,
        program: &Program,
        header: usize,
        width: usize,
    ) -> Option<()> {
        let body = &program.nodes[header..=program.nodes[header].heads?.0 as usize];
        let marker = &program.sites[own_marker(program, header)? as usize];
        let mut latches = body
            .iter()
            .filter(|node| node.successors.contains(&(header as u32)));
        // The turn is counted after the marker, which therefore must not need it.
        if body[1..].iter().any(|node| node.heads.is_some())
            || matches!(
                marker.instruction.fields,
                Fields::Image(_) | Fields::Buffer(_)
            )
            || !self.variables.is_marked(header)
        {
            return None;
        }
        let (Some(latch), None) = (latches.next(), latches.next()) else {
            return None;
        };
        let (mut written, mut rewritten) = (0, 0);
        for at in body.iter().flat_map(|node| node.sites.clone()) {
            let writes = scalar_writes(&program.sites[at as usize], self.fork_levels).registers;
            rewritten |= written & writes;
            written |= writes;
        }
        // The register and the constant of an instruction that alone changes the one by the other.
        let bump = |instruction: &Instruction| {
            let Fields::ScalarAlu(alu) = &instruction.fields else {
                return None;
            };
            let (dst, (step, source)) = (alu.sdst?, constant_and_other(alu)?);
            (source == Operand::Sgpr(dst) && rewritten >> dst.0 & 1 == 0).then_some((dst, step))
        };

        let mut turn = None;
        for node in [&body[0], latch] {
            let sites = &program.sites[node.sites.start as usize..node.sites.end as usize];
            for (at, site) in sites.iter().enumerate() {
                let adds = matches!(
                    site.instruction.opcode,
                    Opcode::SAddU32 | Opcode::SAddI32 | Opcode::SAddkI32
                );
                let is_stride = |it: &(Sgpr, u32)| {
                    adds && it.1 < 1 << 16 && it.1.is_multiple_of(DESCRIPTOR_ALIGNMENT)
                };
                let Some((low, step)) = bump(&site.instruction).filter(is_stride) else {
                    continue;
                };
                let carries = site.instruction.opcode == Opcode::SAddU32;
                let next = sites
                    .get(at + 1)
                    .filter(|it| carries && it.instruction.opcode == Opcode::SAddcU32);
                let high = next
                    .and_then(|it| bump(&it.instruction))
                    .filter(|it| it.1 == 0)
                    .map(|it| it.0);
                let entered = |sgpr: Sgpr| {
                    Some(self.entries[header * width + Cell::sgpr(sgpr).0])
                        .filter(|&def| def != Def::UNKNOWN)
                };
                let (Some(low_def), high) =
                    (entered(low), high.and_then(|it| Some((it, entered(it)?))))
                else {
                    continue;
                };
                let variable = turn.or_else(|| self.variable(Variable::Turn { node: header }))?;
                turn = Some(variable);
                let start = [low_def, high.map_or(Def::BLANK, |it| it.1)]
                    .map(|def| self.wave.value(def, Type::U32));
                let distance = [self.times(variable, step), Value::ZERO];
                let [low_value, high_value] = wide::add(&mut self.wave.b, start, distance);
                self.wave.set_scalar(low, low_value);
                if let Some((high, _)) = high {
                    self.wave.set_scalar(high, high_value);
                }
            }
        }
        Some(())
    }
}
