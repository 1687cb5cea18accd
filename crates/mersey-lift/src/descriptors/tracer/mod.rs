//! The scalar analysis: which descriptors and loaded words the CPU can compute before a draw.
//!
//! It runs the lifter's own scalar instructions over the graph, with every register that depends
//! on the launch or on a lane left unknown. A register that is known holds a resolved word or an
//! expression over such words. Equal loads and equal expressions are one value, so a descriptor
//! stays known across a join or a loop even if each path fetches it anew. The steps that the
//! descriptors and the loads through pointers need make up the program's plan.
//!
//! [`guards`] finds what must hold for each block to be reached. If a descriptor stays unknown, the
//! analysis is run again with [`variables`] for what it may depend on, and [`choices`] lists the
//! descriptors that it can then be, if those are few.

mod actions;
mod choices;
mod guards;
mod jumps;
mod small_buffers;
mod variables;

use mersey_gcn::{
    DescriptorKind, Effects, Family, Fields, Flow, Instruction, Opcode, Operand, ScalarAlu,
    ScalarBase, ScalarMemory, ScalarOffset, Sgpr, VectorAlu, Vgpr,
};
use mersey_interface::{Cause, Diagnostic, Slot};
use mersey_ir::{EntityRef, Level, Op, Type, Value, evaluate};
use mersey_resolve::{Action, Offset};

use self::actions::Actions;
use self::choices::Pending;
use self::guards::Guards;
use self::small_buffers::SmallBuffers;
use self::variables::Variables;
use crate::cfg::{
    GuestInst, Jumps, LateLoad, Location, Mode, Program, RegisterSets, flow, is_hint,
    scalar_writes, spills, vector_writes,
};
use crate::registers::{Def, Register, RegisterFile};

/// How often the analysis may be run again to learn which registers a loop really changes.
const MAX_ROUNDS: u32 = 8;
/// The most descriptors in a program.
const MAX_DESCRIPTORS: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct Tracer {
    regs: RegisterFile,
    /// The registers as each block is entered.
    entries: Vec<Def>,
    reached: Vec<bool>,
    /// The next block has no other way in, so the registers stay where they are.
    falls_through: bool,
    fork_levels: u8,
    has_rings: bool,
    /// The registers that each loop is taken to change.
    changing: RegisterSets,
    actions: Actions,
    guards: Guards,
    small_buffers: SmallBuffers,
    variables: Variables,
    /// The uses of descriptors that depend on variables.
    pending: Vec<Pending>,
    late_loads: Vec<LateLoad>,
    /// The slot of each value of the IR that has been asked for, or that is older than one.
    values: Vec<Option<Slot>>,
    /// The instruction that is being run.
    inst: u32,
    /// In this round: something was not known that had better be, a loop changed more than it
    /// was taken to, and the jumps that may not go where they were guessed to.
    missed: bool,
    missed_descriptor: bool,
    unsettled: bool,
    stray_jumps: Vec<usize>,
}

/// The first of some instructions that may read or write a scalar which is followed.
#[inline(never)]
fn next_to_run(code: &[GuestInst], has_spills: bool) -> Option<usize> {
    code.iter().position(|inst| match inst.fields {
        Fields::VectorAlu(VectorAlu {
            sdst: None,
            vdst: Some(_),
            ..
        }) => has_spills,
        Fields::Interp(_) | Fields::DataShare(_) => has_spills,
        Fields::Export(_) => false,
        _ => !is_hint(inst.opcode),
    })
}

impl Tracer {
    /// Makes the program's plan, or gives the jumps that may not go where they were guessed to.
    pub fn trace(
        &mut self,
        program: &mut Program,
        guesses: &[(u32, Location)],
        mode: Mode,
    ) -> Result<Option<Vec<usize>>, Diagnostic> {
        (self.fork_levels, self.has_rings) = (program.fork_levels, program.has_rings());
        self.guards.prepare(program, mode);
        self.variables.are_allowed = false;
        // Nearly always it is enough to take a loop to change every register that it writes.
        self.changing.copy(&program.loop_writes);
        self.round(program, guesses);
        if self.missed && program.blocks.iter().any(|block| block.heads.is_some()) {
            self.settle(program, guesses);
        }
        if self.missed_descriptor {
            self.variables.are_allowed = true;
            self.settle(program, guesses);
        }

        if !self.stray_jumps.is_empty() {
            return Ok(Some(std::mem::take(&mut self.stray_jumps)));
        }
        if !self.pending.is_empty() {
            self.choose(program)?;
        }
        self.veto(&mut program.plan.vetoes);
        if !self.has_rings {
            self.small_buffers.choose(program, mode);
        }
        self.finish_plan(program);
        if program.plan.descriptors().count() > MAX_DESCRIPTORS {
            let message = format!("the program uses more than {MAX_DESCRIPTORS} descriptors");
            return Err(Diagnostic::new(Cause::Limit, message));
        }
        Ok(None)
    }

    /// Learns which registers each loop really changes.
    fn settle(&mut self, program: &mut Program, guesses: &[(u32, Location)]) {
        self.changing.clear_like(&program.loop_writes);
        let settled = (0..MAX_ROUNDS).any(|_| {
            self.round(program, guesses);
            !self.unsettled
        });
        if !settled {
            self.changing.copy(&program.loop_writes);
            self.round(program, guesses);
        }
    }

    fn round(&mut self, program: &mut Program, guesses: &[(u32, Location)]) {
        self.regs.reset(program, Def::UNKNOWN);
        self.regs.b.reset(Level::Wave, program.guest.lanes, 0);
        self.regs.load_user_data(program);
        if let Some(sgpr) = program.scratch_offset_sgpr() {
            self.regs.set_scalar(sgpr, Value::ZERO);
        }
        self.actions.reset(program.plan.first_step);
        self.variables.reset(program);
        self.pending.clear();
        self.late_loads.clear();
        self.values.clear();
        self.stray_jumps.clear();
        (self.missed, self.missed_descriptor, self.unsettled) = (false, false, false);
        self.start_guards(program);
        if let Some(jumps) = &mut program.jumps {
            self.load_pointers(jumps);
        }
        let width = Register::width(program);
        self.reached.clear();
        self.reached.resize(program.blocks.len(), false);
        if program.blocks.len() > 1 {
            let regs = program.blocks.len() * width;
            self.entries
                .reserve_exact(regs.saturating_sub(self.entries.len()));
            self.entries
                .resize(self.entries.len().max(regs), Def::UNKNOWN);
        }

        for number in 0..program.blocks.len() {
            if number > 0 {
                self.enter(program, number, width);
            }
            let insts = &program.blocks[number].insts;
            let first = insts.start;
            let code = &mut program.insts[insts.start as usize..insts.end as usize];
            let spills = self.regs.has_spills();
            let mut at = 0;
            while let Some(skipped) = next_to_run(&code[at..], spills) {
                at += skipped;
                self.inst = first + at as u32;
                self.step(&mut code[..=at], guesses, program.jumps.as_deref_mut());
                at += 1;
            }
            if !program.blocks[number].successors.is_empty() {
                self.leave(program, number, width);
            } else if !program.faults.is_empty() {
                self.guard_fault(program, number);
            }
        }
    }

    fn enter(&mut self, program: &Program, number: usize, width: usize) {
        self.guards.enter(number);
        if std::mem::take(&mut self.falls_through) {
            return;
        }
        let entry = &mut self.entries[number * width..][..width];
        self.regs.defs_mut().copy_from_slice(entry);
        if let Some((_, set)) = program.blocks[number].heads {
            for reg in self.changing.iter(set).map(Register) {
                self.regs.set(reg, Def::UNKNOWN);
                self.entries[number * width + reg.0] = Def::UNKNOWN;
            }
        }
    }

    fn leave(&mut self, program: &Program, number: usize, width: usize) {
        let block = &program.blocks[number];
        if block.epilogue.is_some() {
            self.regs.set(Register::SELECTOR, Def::UNKNOWN);
        }
        for (&to, reach) in block.successors.iter().zip(self.edge_guards(block)) {
            let (to, row) = (to as usize, to as usize * width);
            if let Some((_, set)) = program.blocks[to].heads.filter(|_| to <= number) {
                for reg in program.loop_writes.iter(set).map(Register) {
                    let entered = self.entries[row + reg.0];
                    if entered != Def::UNKNOWN && entered != self.regs.get(reg) {
                        self.changing.insert(set, reg.0);
                        self.unsettled = true;
                    }
                }
                continue;
            }
            self.arrive_at(to, reach);
            if self.variables.are_allowed {
                self.variables.note_arrival(program, number, to, reach);
            }
            let is_first = !std::mem::replace(&mut self.reached[to], true);
            let is_only_way = || {
                let edges = block.successors.iter().filter(|&&it| it as usize == to);
                edges.count() == 1 && program.blocks[to].heads.is_none()
            };
            if is_first && to == number + 1 && is_only_way() {
                self.falls_through = true;
            } else if is_first {
                self.entries[row..][..width].copy_from_slice(self.regs.defs_mut());
            } else if self.variables.are_allowed {
                self.join_with_variable(to, width);
            } else {
                for (entry, &def) in self.entries[row..][..width]
                    .iter_mut()
                    .zip(&*self.regs.defs_mut())
                {
                    *entry = if *entry == def { def } else { Def::UNKNOWN };
                }
            }
        }
    }

    /// Runs the last of `code`, which is a block as far as that instruction.
    #[inline(never)]
    fn step(
        &mut self,
        code: &mut [GuestInst],
        guesses: &[(u32, Location)],
        jumps: Option<&mut Jumps>,
    ) {
        let [before @ .., inst] = code else {
            return;
        };
        let instruction = &inst.instruction;
        match (&instruction.fields, instruction.opcode.family()) {
            (Fields::ScalarAlu(alu), _) => {
                let target = match flow(instruction) {
                    Flow::SetPc(to) | Flow::SwapPc { target: to, .. } => Some(to),
                    Flow::Fork(None) => Some(alu.src[1]),
                    _ => None,
                };
                if let Some(to) = target {
                    self.jump(to, guesses, jumps.as_deref());
                }
                if self.variables.are_allowed && self.vary(instruction, alu) {
                    return;
                }
                let known =
                    self.reads_masks(instruction, alu) || self.reads_known(instruction, alu);
                if !(known && self.regs.scalar_alu(instruction, alu, inst.location)) {
                    self.forget(inst);
                }
                return;
            }
            (Fields::ScalarMemory(load), Family::ScalarLoad(kind)) => {
                self.guards.note_load(inst, kind.base);
                (inst.descriptor, inst.words) = self.load(load, kind.base, kind.dwords);
                if let Some(jumps) = jumps {
                    self.load_table(jumps, inst, kind.dwords);
                }
                if let (Some(words), true) = (inst.words, inst.is_late) {
                    let source = self.actions.source_of(words);
                    self.late_loads.push(LateLoad { words, source });
                }
                return;
            }
            (Fields::VectorAlu(alu), Family::VectorCompare(compare))
                if self.compare(compare, alu, before).is_some() =>
            {
                return;
            }
            (Fields::VectorAlu(_), Family::VectorCompare(_)) => {}
            (Fields::VectorAlu(alu), _) if instruction.opcode == Opcode::VReadlaneB32 => {
                if let (Some(sgpr), Some(reg)) = (alu.sdst, self.regs.spill_slot(alu.src)) {
                    return self.regs.set(Register::sgpr(sgpr), self.regs.get(reg));
                }
            }
            (Fields::VectorAlu(alu), _) => {
                if let Some((vgpr, _)) = spills(instruction)
                    && let Some(reg) = self.regs.spill_slot([Operand::Vgpr(vgpr), alu.src[1]])
                {
                    let def = if self.is_known(alu.src[0], 1) {
                        self.regs.def(alu.src[0])
                    } else {
                        Def::UNKNOWN
                    };
                    return self.regs.set(reg, def);
                }
            }
            (Fields::ScalarMemory(access), Family::ScalarAccess(ScalarBase::Buffer, _)) => {
                inst.descriptor =
                    self.used(DescriptorKind::Buffer, access.base, 4, self.guards.reach);
            }
            (Fields::Buffer(buffer), _) => {
                let guard = self.vector_guard();
                inst.descriptor = self.used(DescriptorKind::Buffer, buffer.resource, 4, guard);
            }
            (Fields::Image(image), Family::Image(operation)) if inst.has_image() => {
                let (dwords, guard) = (image.resource_dwords(), self.vector_guard());
                inst.descriptor = self.used(DescriptorKind::Image, image.resource, dwords, guard);
                if operation.uses_sampler() {
                    inst.words = self.used(DescriptorKind::Sampler, image.sampler, 4, guard);
                }
            }

            _ => {}
        }
        self.forget(inst);
    }

    /// Makes all that an instruction writes unknown.
    fn forget(&mut self, inst: &GuestInst) {
        if !matches!(inst.fields, Fields::Buffer(_) | Fields::Image(_)) {
            let writes = scalar_writes(inst, self.fork_levels);
            writes
                .iter()
                .for_each(|sgpr| self.regs.set(Register::sgpr(sgpr), Def::UNKNOWN));
            if writes.scc {
                self.regs.set(Register::SCC, Def::UNKNOWN);
            }
        }
        if self.regs.has_spills() {
            vector_writes(&inst.instruction)
                .for_each(|vgpr| self.regs.drop_spills(Vgpr(vgpr as u8)));
        }
    }

    fn is_known(&self, operand: Operand, dwords: u8) -> bool {
        let known = |reg| self.regs.get(reg) != Def::UNKNOWN;
        match operand {
            Operand::Sgpr(first) => (0..dwords).all(|at| known(Register::sgpr(first.plus(at)))),
            Operand::Scc => known(Register::SCC),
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

    /// Runs a scalar load. Gives its descriptor and its words.
    fn load(
        &mut self,
        load: &ScalarMemory,
        base: ScalarBase,
        dwords: u8,
    ) -> (Option<Slot>, Option<Slot>) {
        let offset = match load.offset {
            ScalarOffset::Dwords(count) => Some(Offset::Constant(count.wrapping_mul(4))),
            ScalarOffset::Bytes(sgpr) => self.word(sgpr).map(Offset::Word),
            ScalarOffset::Sum(Some(sgpr), bytes) => {
                self.word(sgpr).map(|it| Offset::Sum(it, bytes))
            }
            ScalarOffset::Sum(None, bytes) => {
                self.computed(Value::ZERO).map(|it| Offset::Sum(it, bytes))
            }
        };
        let (descriptor, action) = match base {
            ScalarBase::Buffer => {
                let found = self.descriptor(DescriptorKind::Buffer, load.base, 4);
                let action = |(buffer, offset)| Action::LoadFromBuffer {
                    buffer,
                    offset,
                    dwords,
                };
                let descriptor = self.note_use(DescriptorKind::Buffer, found, self.guards.reach);
                (descriptor, found.zip(offset).map(action))
            }
            ScalarBase::Pointer | ScalarBase::Scratch => {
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
        let guard = self.load_guard(self.guards.reach);
        let first = action.map(|action| self.actions.guarded(action, guard));
        for at in 0..dwords {
            let def = first.map_or(Def::UNKNOWN, |slot| Def::word(Slot(slot.0 + u32::from(at))));
            self.regs.set(Register::sgpr(load.sdst.plus(at)), def);
        }
        (
            descriptor,
            first.filter(|&slot| self.actions.is_fixed(slot)),
        )
    }

    /// Finds a descriptor that the instruction uses if `guard` holds. Gives its slot if it has just one.
    fn used(
        &mut self,
        kind: DescriptorKind,
        first: Sgpr,
        dwords: u8,
        guard: Value,
    ) -> Option<Slot> {
        let found = self.descriptor(kind, first, dwords);
        self.note_use(kind, found, guard)
    }

    #[inline]
    fn note_use(
        &mut self,
        kind: DescriptorKind,
        found: Option<Slot>,
        guard: Value,
    ) -> Option<Slot> {
        let descriptor = found?;
        if !self.actions.is_fixed(descriptor) {
            self.pending.push(Pending {
                inst: self.inst,
                kind,
                descriptor,
                guard,
            });
            return None;
        }
        self.guard_descriptor(descriptor, kind, guard);
        found
    }

    fn descriptor(&mut self, kind: DescriptorKind, first: Sgpr, dwords: u8) -> Option<Slot> {
        let mut words = [Slot(0); 8];
        for at in 0..dwords {
            let Some(word) = self.word(first.plus(at)) else {
                self.missed = true;
                // The V# of a ring must not be a choice, and cannot be told from any other yet.
                self.missed_descriptor |= kind != DescriptorKind::Buffer || !self.has_rings;
                return None;
            };
            words[usize::from(at)] = word;
        }
        let first = self.actions.side_by_side(words, dwords);
        Some(self.actions.slot(Action::Descriptor {
            kind,
            dwords,
            first,
            arrived: None,
        }))
    }

    /// The slot that will hold the value of a register, if it is known.
    #[inline]
    fn word(&mut self, sgpr: Sgpr) -> Option<Slot> {
        self.word_of(self.regs.get(Register::sgpr(sgpr)))
    }

    #[inline]
    fn word_of(&mut self, def: Def) -> Option<Slot> {
        match def.as_word() {
            None if def != Def::UNKNOWN => {
                let value = self.regs.value(def, Type::U32);
                self.computed(value)
            }
            word => word,
        }
    }

    /// The slot that will hold a value, if the CPU can compute it.
    fn computed(&mut self, value: Value) -> Option<Slot> {
        while self.values.len() <= value.index() {
            let inst = self.regs.b[Value::new(self.values.len())];
            let slot = match inst.op {
                Op::Const(bits) => Some(self.actions.slot(Action::Literal(bits))),
                Op::Constant(word) => word.slot(),
                op => match inst.args.map(|arg| self.values[arg.index()]) {
                    [Some(a), Some(b), Some(c), _] if evaluate(op, [1; 3]).is_some() => {
                        Some(self.actions.slot(Action::Compute {
                            op,
                            args: [a, b, c],
                        }))
                    }
                    _ => None,
                },
            };
            self.values.push(slot);
        }
        self.values[value.index()]
    }

    /// Gives the plan the steps that the instructions need.
    fn finish_plan(&mut self, program: &mut Program) {
        self.actions.forget_needs();
        self.need_for_jumps(program);
        let Program {
            insts,
            accesses,
            plan,
            choices,
            picks_images,
            ..
        } = program;
        for inst in accesses.iter().map(|&at| &insts[at as usize]) {
            *picks_images |= inst.has_image() && !inst.has_single_descriptors();
            inst.descriptor
                .into_iter()
                .chain(inst.words)
                .for_each(|slot| self.actions.need(slot));
        }
        choices
            .single_slots()
            .for_each(|slot| self.actions.need(slot));
        self.actions.close_needs(plan);
        self.late_loads
            .retain(|it| self.actions.is_needed(it.words));
        self.late_loads
            .iter()
            .for_each(|it| self.actions.need(it.source));
        program.late_loads.clone_from(&self.late_loads);
        self.actions.slice(plan);
    }
}
