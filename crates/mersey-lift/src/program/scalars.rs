//! The scalar analysis: which descriptors and loaded words the CPU can compute before a draw.
//!
//! It runs the lifter's own scalar instructions over the graph, with every register that depends
//! on the launch or on a lane left unknown. A register that is known holds a resolved word or an
//! expression over such words. Equal loads and equal expressions are one value, so a descriptor
//! stays known across a join or a loop even if each path fetches it anew. The steps that the
//! descriptors and the loads through pointers need make up the program's [`Plan`].

use mersey_gcn::{
    Effects, Family, Fields, Flow, Instruction, Opcode, Operand, ScalarAlu, ScalarBase,
    ScalarMemory, ScalarOffset, Sgpr, VectorAlu, Vgpr,
};
use mersey_interface::{Cause, Constant, Diagnostic, Slot};
use mersey_ir::{EntityRef, Level, Op, Type, Value, evaluate};
use rustc_hash::FxHashMap;

use super::writes::{parks, scalar_writes, vector_writes};
use super::{Location, Program, RegisterSets, Site, scratch_offset_sgpr, user_sgprs};
use crate::resolve::{Action, DescriptorKind, Offset, Plan, ROOT_WORDS};
use crate::wave::{Cell, Def, Wave};

/// How often the analysis may be run again to learn which registers a loop really changes.
const MAX_ROUNDS: u32 = 8;
/// The most descriptors in a program.
const MAX_DESCRIPTORS: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Tracer {
    wave: Wave,
    /// The registers as each node is entered.
    entries: Vec<Def>,
    reached: Vec<bool>,
    fork_levels: u8,
    has_rings: bool,
    /// The registers that each loop is taken to change.
    changing: RegisterSets,
    /// Every action so far, each with its first slot, and the slot of each.
    actions: Vec<(Slot, Action)>,
    slots: FxHashMap<Action, Slot>,
    next_slot: u32,
    /// The slot of each value of the IR that has been asked for, or that is older than one.
    values: Vec<Option<Slot>>,
    needed: Vec<bool>,
    /// In this round: something was not known that had better be, a loop changed more than it
    /// was taken to, and the jumps that may not go where they were guessed to.
    missed: bool,
    unsettled: bool,
    stray_jumps: Vec<usize>,
}

impl Tracer {
    pub fn trace(
        &mut self,
        program: &mut Program,
        jumps: &[(u32, Location)],
    ) -> Result<(), Vec<Diagnostic>> {
        // Nearly always it is enough to take a loop to change every register that it writes.
        self.changing.clone_from(&program.loop_writes);
        (self.fork_levels, self.has_rings) = (program.fork_levels, program.has_rings());
        self.round(program, jumps);
        if self.missed && program.nodes.iter().any(|node| node.heads.is_some()) {
            self.changing.clear_like(&program.loop_writes);
            let settled = (0..MAX_ROUNDS).any(|_| {
                self.round(program, jumps);
                !self.unsettled
            });
            if !settled {
                self.changing.clone_from(&program.loop_writes);
                self.round(program, jumps);
            }
        }

        if !self.stray_jumps.is_empty() {
            let message = "the target depends on the path that leads here";
            let diagnose = |&at: &usize| program.sites[at].diagnose(Cause::UnknownJump, message);
            return Err(self.stray_jumps.iter().map(diagnose).collect());
        }
        program.plan = self.plan(program);
        if program.plan.descriptors().count() > MAX_DESCRIPTORS {
            let message = format!("the program uses more than {MAX_DESCRIPTORS} descriptors");
            return Err(vec![Diagnostic::new(Cause::Limit, message)]);
        }
        Ok(())
    }

    fn round(&mut self, program: &mut Program, jumps: &[(u32, Location)]) {
        self.wave.reset(program, Def::UNKNOWN);
        self.wave.b.reset(Level::Wave);
        self.wave.load_user_data(user_sgprs(program.rsrc2));
        if let Some(sgpr) = scratch_offset_sgpr(program.stage, program.rsrc2) {
            self.wave.set_scalar(sgpr, Value::ZERO);
        }
        self.actions.clear();
        self.slots.clear();
        self.values.clear();
        self.stray_jumps.clear();
        self.next_slot = program.plan.first.0 + ROOT_WORDS as u32;
        (self.missed, self.unsettled) = (false, false);
        let width = Cell::width(program);
        self.reached.clear();
        self.reached.resize(program.nodes.len(), false);
        if program.nodes.len() > 1 {
            self.entries.resize(
                self.entries.len().max(program.nodes.len() * width),
                Def::UNKNOWN,
            );
        }

        for (number, node) in program.nodes.iter().enumerate() {
            if number > 0 {
                let entry = &mut self.entries[number * width..][..width];
                if let Some((_, set)) = node.heads {
                    self.changing
                        .iter(set)
                        .for_each(|cell| entry[cell.0] = Def::UNKNOWN);
                }
                self.wave.cells_mut().copy_from_slice(entry);
            }
            for at in node.sites.start as usize..node.sites.end as usize {
                self.step(at, &mut program.sites[at], jumps);
            }
            for &to in &node.successors {
                let entry = &mut self.entries[to as usize * width..][..width];
                let cells = self.wave.cells_mut();
                match program.nodes[to as usize].heads {
                    Some((_, set)) if to as usize <= number => {
                        for cell in program.loop_writes.iter(set) {
                            if entry[cell.0] != Def::UNKNOWN && entry[cell.0] != cells[cell.0] {
                                self.changing.insert(set, cell);
                                self.unsettled = true;
                            }
                        }
                    }
                    _ if std::mem::replace(&mut self.reached[to as usize], true) => {
                        for (entry, &def) in entry.iter_mut().zip(&*cells) {
                            *entry = if *entry == def { def } else { Def::UNKNOWN };
                        }
                    }
                    _ => entry.copy_from_slice(cells),
                }
            }
        }
    }

    fn step(&mut self, at: usize, site: &mut Site, jumps: &[(u32, Location)]) {
        let instruction = &site.instruction;
        let is_vector_only = matches!(
            instruction.fields,
            Fields::VectorAlu(VectorAlu { sdst: None, .. }) | Fields::Interp(_) | Fields::Export(_)
        );
        if is_vector_only && !self.wave.parks_scalars() {
            return;
        }
        match (&instruction.fields, instruction.opcode.family()) {
            (Fields::ScalarAlu(alu), _) => {
                let target = match instruction.flow(0) {
                    Flow::SetPc(to) | Flow::SwapPc { target: to, .. } => Some(to),
                    Flow::Fork(None) => Some(alu.src[1]),
                    _ => None,
                };
                if let Some(to) = target {
                    let guess = jumps[jumps.partition_point(|jump| (jump.0 as usize) < at)].1;
                    if !self.points_to(to, guess) {
                        self.missed = true;
                        self.stray_jumps.push(at);
                    }
                }
                let known = self.reads_known(instruction, alu);
                if !(known && self.wave.scalar_alu(instruction, alu, site.location)) {
                    self.forget(site);
                }
                return;
            }
            (Fields::ScalarMemory(load), Family::ScalarLoad(kind)) => {
                (site.descriptor, site.words) = self.load(load, kind.base, kind.dwords);
                return;
            }
            (Fields::VectorAlu(alu), _) if instruction.opcode == Opcode::VReadlaneB32 => {
                if let (Some(sgpr), Some(cell)) = (alu.sdst, self.wave.parking_cell(alu.src)) {
                    return self.wave.set(Cell::sgpr(sgpr), self.wave.get(cell));
                }
            }
            (Fields::VectorAlu(alu), _) => {
                if let Some((vgpr, _)) = parks(instruction)
                    && let Some(cell) = self.wave.parking_cell([Operand::Vgpr(vgpr), alu.src[1]])
                {
                    let def = if self.is_known(alu.src[0], 1) {
                        self.wave.def(alu.src[0])
                    } else {
                        Def::UNKNOWN
                    };
                    return self.wave.set(cell, def);
                }
            }
            (Fields::Buffer(buffer), _) => {
                site.descriptor = self.descriptor(DescriptorKind::Buffer, buffer.resource, 4);
            }
            (Fields::Image(image), Family::Image(operation)) => {
                let dwords = image.resource_dwords();
                site.descriptor = self.descriptor(DescriptorKind::Image, image.resource, dwords);
                if operation.uses_sampler() {
                    site.words = self.descriptor(DescriptorKind::Sampler, image.sampler, 4);
                }
            }
            _ => {}
        }
        self.forget(site);
    }

    /// Makes all that an instruction writes unknown.
    fn forget(&mut self, site: &Site) {
        let writes = scalar_writes(site, self.fork_levels);
        writes
            .iter()
            .for_each(|sgpr| self.wave.set(Cell::sgpr(sgpr), Def::UNKNOWN));
        if writes.scc {
            self.wave.set(Cell::SCC, Def::UNKNOWN);
        }
        if self.wave.parks_scalars() {
            vector_writes(&site.instruction).for_each(|vgpr| self.wave.unpark(Vgpr(vgpr as u8)));
        }
    }

    fn is_known(&self, operand: Operand, dwords: u8) -> bool {
        let known = |cell| self.wave.get(cell) != Def::UNKNOWN;
        match operand {
            Operand::Sgpr(first) => (0..dwords).all(|at| known(Cell::sgpr(first.plus(at)))),
            Operand::Scc => known(Cell::SCC),
            _ => operand.constant32().is_some(),
        }
    }

    fn reads_known(&self, instruction: &Instruction, alu: &ScalarAlu) -> bool {
        let signature = instruction.opcode.signature();
        let has = |effects| signature.effects.intersects(effects);
        let old_is_known = |(sgpr, ty): (_, mersey_gcn::Type)| {
            !has(Effects::READS_DST) || self.is_known(Operand::Sgpr(sgpr), ty.dwords())
        };
        !has(Effects::WRITES_EXEC | Effects::READS_M0)
            && (!has(Effects::READS_SCC) || self.is_known(Operand::Scc, 1))
            && signature
                .src
                .iter()
                .zip(alu.src)
                .all(|(ty, src)| self.is_known(src, ty.dwords()))
            && alu.sdst.zip(signature.dst).is_none_or(old_is_known)
    }

    fn points_to(&mut self, target: Operand, location: Location) -> bool {
        self.is_known(target, 2)
            && self.wave.operand(target, Type::U32) == self.wave.address_of(location)[0]
    }

    /// Runs a scalar load. Gives its descriptor, and its words if they come through a pointer.
    fn load(
        &mut self,
        load: &ScalarMemory,
        base: ScalarBase,
        dwords: u8,
    ) -> (Option<Slot>, Option<Slot>) {
        let offset = match load.offset {
            ScalarOffset::Dwords(count) => Some(Offset::Constant(count.wrapping_mul(4))),
            ScalarOffset::Bytes(sgpr) => self.word(sgpr).map(Offset::Word),
        };
        let (descriptor, action) = match base {
            ScalarBase::Buffer => {
                let descriptor = self.descriptor(DescriptorKind::Buffer, load.base, 4);
                let action = |(buffer, offset)| Action::LoadFromBuffer {
                    buffer,
                    offset,
                    dwords,
                };
                (descriptor, descriptor.zip(offset).map(action))
            }
            ScalarBase::Pointer => {
                let base = self.word(load.base).zip(self.word(load.base.plus(1)));
                let action = |(base, offset)| Action::Load {
                    base: <[_; 2]>::from(base),
                    offset,
                    dwords,
                };
                self.missed |= base.zip(offset).is_none();
                (None, base.zip(offset).map(action))
            }
        };
        let first = action.map(|action| self.slot_of(action));
        for at in 0..dwords {
            let def = first.map_or(Def::UNKNOWN, |slot| Def::word(Slot(slot.0 + u32::from(at))));
            self.wave.set(Cell::sgpr(load.sdst.plus(at)), def);
        }
        (
            descriptor,
            first.filter(|_| base == ScalarBase::Pointer || self.has_rings),
        )
    }

    fn descriptor(&mut self, kind: DescriptorKind, first: Sgpr, dwords: u8) -> Option<Slot> {
        let mut words = [Slot(0); 8];
        for at in 0..dwords {
            let word = self.word(first.plus(at));
            self.missed |= word.is_none();
            words[usize::from(at)] = word?;
        }
        Some(self.slot_of(Action::Descriptor {
            kind,
            dwords,
            words,
        }))
    }

    fn slot_of(&mut self, action: Action) -> Slot {
        *self.slots.entry(action).or_insert_with(|| {
            let slot = Slot(self.next_slot);
            self.next_slot += action.size();
            self.actions.push((slot, action));
            slot
        })
    }

    /// The slot that will hold the value of a register, if it is known.
    #[inline]
    fn word(&mut self, sgpr: Sgpr) -> Option<Slot> {
        let def = self.wave.get(Cell::sgpr(sgpr));
        def.as_word()
            .or_else(|| (def != Def::UNKNOWN).then(|| self.computed_word(sgpr))?)
    }

    fn computed_word(&mut self, sgpr: Sgpr) -> Option<Slot> {
        let value = self.wave.operand(Operand::Sgpr(sgpr), Type::U32);
        while self.values.len() <= value.index() {
            let inst = self.wave.b.function[Value::new(self.values.len())];
            let slot = match inst.op {
                Op::Const(bits) => Some(self.slot_of(Action::Literal(bits))),
                Op::Constant(Constant::Word(slot)) => Some(slot),
                op => {
                    let [a, b, c, _] = inst.args.map(|arg| self.values[arg.index()]);
                    let args = a.zip(b).zip(c).filter(|_| evaluate(op, [1; 3]).is_some());
                    args.map(|((a, b), c)| {
                        self.slot_of(Action::Compute {
                            op,
                            args: [a, b, c],
                        })
                    })
                }
            };
            self.values.push(slot);
        }
        self.values[value.index()]
    }

    /// The actions that the sites need, in order.
    fn plan(&mut self, program: &Program) -> Plan {
        self.needed.clear();
        self.needed.resize(self.next_slot as usize, false);
        for site in &program.sites {
            for slot in [site.descriptor, site.words].into_iter().flatten() {
                self.needed[slot.0 as usize] = true;
            }
        }
        let mut count = 0;
        for (slot, action) in self.actions.iter().rev() {
            if self.needed[slot.0 as usize..][..action.size() as usize].contains(&true) {
                count += 1;
                self.needed[slot.0 as usize] = true;
                action.for_each_source(|source| self.needed[source.0 as usize] = true);
            }
        }
        let mut actions = Vec::with_capacity(count);
        actions.extend(
            self.actions
                .iter()
                .filter(|(slot, _)| self.needed[slot.0 as usize]),
        );
        Plan::new(program.plan.first, actions)
    }
}
