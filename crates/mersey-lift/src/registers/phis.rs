//! Makes the phis of the joins that are read.
//!
//! As in Braun et al., "Simple and Efficient Construction of SSA Form", a phi is made on demand;
//! unlike there, nothing is searched for and hardly any phi is trivial. It gets its arguments once
//! every block has been lifted. By then it is known [which lanes](super::demand) need it, and
//! whatever none of those can see is taken to be zero.

use mersey_ir::{Block, Exit, Op, Table, Type, Value};

use super::def::Kind;
use super::demand::Demand;
use super::{Def, RegisterFile};

#[derive(Clone, Copy, Debug)]
struct Phi {
    value: Value,
    /// Its join, and that of the high half if it is a mask.
    joins: [Def; 2],
    demand: Demand,
    /// How often its demand has grown, and whether that is yet to be passed on.
    growths: u8,
    is_pending: bool,
    /// The one before it in its block.
    older: Option<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Phis {
    all: Vec<Phi>,
    /// The newest of each block, which has at most a few for each register.
    newest: Table<Block, Option<u32>>,
    pending: Vec<u32>,
}

impl Phis {
    pub fn reset(&mut self, blocks: usize) {
        self.all.clear();
        self.newest.reset(blocks, None);
        self.pending.clear();
    }
}

/// How often a demand may grow before it is taken to be for all lanes.
const MAX_GROWTHS: u8 = 4;
/// What an argument is until it is made, if some lane needs it.
const NEEDED: Value = Value::TRUE;

impl RegisterFile {
    /// The phi for join number `index`, or for the mask whose halves are two `joins`.
    pub(super) fn phi(&mut self, index: u32, joins: [Def; 2], ty: Type, demand: Demand) -> Value {
        let ((block, reg), all) = (self.join_at(index), &mut self.phis.all);
        let older = self.phis.newest[block];
        let mut numbers = std::iter::successors(older, |&it| all[it as usize].older);
        if let Some(number) = numbers.find(|&it| all[it as usize].joins == joins) {
            let phi = &mut all[number as usize];
            let grown = phi.demand.or(&self.b, demand);
            if grown != phi.demand {
                phi.growths += 1;
                phi.demand = if phi.growths > MAX_GROWTHS {
                    Demand::ALL
                } else {
                    grown
                };
                if !std::mem::replace(&mut phi.is_pending, true) {
                    self.phis.pending.push(number);
                }
            }
            return phi.value;
        }
        let number = *self.phis.newest[block].insert(all.len() as u32);
        let (value, is_vector) = (self.b.phi(block, ty), reg.is_vgpr(self.vgprs));
        self.b
            .set_uniform(value, joins[1] == Def::BLANK && !is_vector);
        // A spill or an index may read any lane, and only as the phis are filled.
        let is_pending = is_vector && !self.has_spills() && self.array.is_none();
        let demand = if is_pending { demand } else { Demand::ALL };
        if is_pending {
            self.phis.pending.push(number);
        } else {
            self.b.args_mut(value).fill(NEEDED);
        }
        self.phis.all.push(Phi {
            value,
            joins,
            demand,
            growths: 0,
            is_pending,
            older,
        });
        value
    }

    /// The phi for a mask, if its halves are joins of one block.
    pub(super) fn mask_phi(&mut self, low: Def, high: Def) -> Option<Value> {
        let (Kind::Join(first), Kind::Join(second)) = (low.kind(), high.kind()) else {
            return None;
        };
        (self.join_at(first).0 == self.join_at(second).0)
            .then(|| self.phi(first, [low, high], Type::Bool, Demand::ALL))
    }

    /// Gives every phi its arguments, which may make more phis. Every block has been left.
    pub fn seal(&mut self) {
        if !self.phis.pending.is_empty() {
            while let Some(number) = self.phis.pending.pop() {
                self.pass_demand(number as usize);
            }
            self.forget_unneeded_lanes();
        }
        let mut next = 0;
        while let Some(&phi) = self.phis.all.get(next) {
            self.fill(phi.value, phi.joins);
            next += 1;
        }
    }

    fn pass_demand(&mut self, number: usize) {
        self.phis.all[number].is_pending = false;
        let phi = self.phis.all[number];
        let (block, ty) = (self.b[phi.value].block, self.b.ty(phi.value));
        self.b.set_origin(self.b[phi.value].origin);
        for at in 0..self.b[block].preds.len() {
            let pred = self.b[block].preds[at];
            if let Some(demand) = self.along_edge(phi.demand, pred, block) {
                self.b.set_phi_arg(phi.value, at, NEEDED);
                self.b.switch_to(pred);
                let def = self.leaving(phi.joins[0]);
                self.need(def, ty, demand);
            }
        }
    }

    /// Those lanes of a demand that there are if the wave takes an edge. A wave that skips a region has no
    /// lane in its mask.
    fn along_edge(&self, mut demand: Demand, from: Block, to: Block) -> Option<Demand> {
        if from >= to {
            return Some(demand.in_earlier_turn(&self.b, to));
        }
        if let Exit::Branch(condition, [_, none]) = self.b[from].exit
            && none.to == to
            && let Some([mask, _]) = self.b.made_by(condition, Op::Any)
        {
            demand = demand.without(&self.b, mask, self.whole)?;
        }
        Some(demand)
    }

    fn fill(&mut self, phi: Value, [low, high]: [Def; 2]) {
        let (block, ty) = (self.b[phi].block, self.b.ty(phi));
        self.b.set_origin(self.b[phi].origin);
        for at in 0..self.b[block].preds.len() {
            self.b.switch_to(self.b[block].preds[at]);
            let low = match self.b.phi_arg(phi, at) {
                NEEDED => self.leaving(low),
                _ => Def::BLANK,
            };
            let arg = match high {
                Def::BLANK => self.value(low, ty),
                _ => {
                    let high = self.leaving(high);
                    self.mask_of(low, high)
                }
            };
            self.b.set_phi_arg(phi, at, arg);
        }
    }
}
