//! Blocks, branches and phis, and the small selections that masks become.

use mersey_interface::{Cause, Features};
use mersey_ir::{Block, Exit, Op, Space, Type, Value};
use mersey_spv::Id;
use mersey_spv::raw::Operand;
use mersey_spv::spirv::{Capability, LoopControl, Op as Spv, SelectionControl, StorageClass};

use crate::Writer;
use crate::arithmetic::is_simple;
use crate::memory::Element;

/// The deepest that constructs may nest. SPIR-V allows 1023, and a masked atomic adds a few.
const MAX_NESTING: usize = 1020;

impl Writer<'_> {
    pub(crate) fn write_body(&mut self, entry: Id) {
        let function = self.function;
        self.e.labels.reset(function.block_count(), (entry, entry));
        for &block in &function.layout()[1..] {
            self.e.labels[block].0 = self.spv.id();
        }
        self.e.locals.clear();
        for &ty in function.locals() {
            // A local may be read on a path that then does not use it.
            let (zero, ty) = (self.null(ty), self.ty(ty));
            self.e
                .locals
                .push(self.spv.variable(StorageClass::Function, ty, Some(zero)));
        }

        self.label = entry;
        self.e.open.clear();
        if let Some(mesh) = self.module.mesh {
            self.allocate_mesh(mesh);
        }
        if self.module.margin_zeros > 0 {
            self.clear_margin();
        }
        function
            .layout()
            .iter()
            .for_each(|&block| self.write_block(block));

        while let Some((value, phi)) = self.e.phis.pop() {
            let preds = &function[function[value].block].preds;
            for (at, (&pred, &arg)) in preds.iter().zip(function.args(value)).enumerate() {
                self.spv
                    .set_incoming(phi, at, self.e.ids[arg], self.e.labels[pred].1);
            }
        }
    }

    pub(crate) fn start(&mut self, label: Id) {
        self.label = label;
        self.spv.label(label);
    }

    pub(crate) fn jump(&mut self, to: Id) {
        self.spv.statement(Spv::Branch, &[to]);
    }

    fn write_block(&mut self, block: Block) {
        let data = &self.function[block];
        let label = |writer: &Self, block: Block| writer.e.labels[block].0;
        if block != Block::ENTRY {
            self.start(label(self, block));
            self.check_nesting(block);
            if data.preds.is_empty() {
                return self.spv.statement(Spv::Unreachable, Id::NONE);
            }
        }
        self.e.layout.rows.clear();
        if let phis @ [_, ..] = self.schedule.phis(block) {
            self.write_all(phis);
        }
        if let Some(exits) = data.heads_loop {
            let merge = label(self, exits.merge);
            let latch = label(self, exits.latch);
            let body = self.spv.id();
            // The guest's compiler has unrolled what was worth it.
            let control = LoopControl::DONT_UNROLL.bits();
            self.spv
                .statement(Spv::LoopMerge, &[merge.word(), latch.word(), control]);
            self.jump(body);
            self.start(body);
            if let Some(most) = self.options.loop_turns {
                self.count_turn(most);
            }
        }
        self.write_all(self.schedule.body(block));
        self.flush_stores();

        self.e.labels[block].1 = self.label;
        self.e.open.extend(data.heads_loop.map(|exits| exits.merge));
        self.e.open.extend(data.merge);
        if let Some(merge) = data.merge {
            self.spv
                .statement(Spv::SelectionMerge, &[label(self, merge).word(), 0]);
        }
        match data.exit {
            Exit::Return => self.spv.statement(Spv::Return, Id::NONE),
            Exit::Jump(edge) => self.jump(label(self, edge.to)),
            Exit::Branch(condition, [a, b]) => {
                let operands = [self.id(condition), label(self, a.to), label(self, b.to)];
                self.spv.statement(Spv::BranchConditional, &operands);
            }
        }
    }

    /// Ends the invocation if its loops have gone round `most` times.
    fn count_turn(&mut self, most: u32) {
        if self.e.turns == Id::default() {
            let (ty, zero) = (self.ty(Type::U32), self.uint(0));
            self.e.turns = self.global(StorageClass::Private, ty, Some(zero));
            self.approximate(
                Cause::Limit,
                format!("an invocation ends after {most} turns of its loops"),
            );
        }
        let turns = self.value(Spv::Load, Type::U32, &[self.e.turns]);
        let (next, most) = (self.with(Spv::IAdd, turns, 1), self.uint(most));
        self.spv.statement(Spv::Store, &[self.e.turns, next]);
        let is_over = self.value(Spv::UGreaterThanEqual, Type::Bool, &[turns, most]);
        let merge = self.open_if(is_over, SelectionControl::empty());
        if self.options.flags_overrun {
            let (zero, one) = (self.uint(0), self.uint(1));
            let flag = self.buffer_pointer(self.overrun_flag(), Element::Uint, zero);
            self.spv.statement(Spv::Store, &[flag, one]);
        }
        self.release_waiters();
        self.spv.statement(Spv::Return, Id::NONE);
        self.start(merge);
    }

    fn check_nesting(&mut self, block: Block) {
        self.e.open.pop_if(|merge| *merge == block);
        if self.e.open.len() > MAX_NESTING && self.e.errors.is_empty() {
            self.fail(
                Cause::Limit,
                format!("control flow nests more than {MAX_NESTING} deep"),
            );
        }
    }

    fn write_all(&mut self, mut values: &[Value]) {
        let is_plain = self.source.listing.is_none() && !self.options.debug_names;
        loop {
            let [value, ..] = *values else { return };
            let inst = &self.function[value];
            if is_plain
                && is_simple(inst.op)
                && let count @ 1.. = self.write_simple(values)
            {
                values = &values[count..];
                continue;
            }
            self.come_from(inst);
            match inst.op {
                Op::Load(Space::Guest(_), _) if self.e.ids[value] != Id::default() => {}
                Op::Load(Space::Guest(_), _) => self.write_device_loads(values),
                _ => self.e.ids[value] = self.instruction(value),
            }
            if self.options.debug_names {
                self.name_result(value);
            }
            values = &values[1..];
        }
    }

    #[cold]
    fn name_result(&mut self, value: Value) {
        use Op::{Const, Constant, GetLocal, InArrays, Input, Phi, Vector};
        let inst = &self.function[value];
        let is_computed = !matches!(
            inst.op,
            Const(_) | Input(_) | Constant(_) | Vector | InArrays | Phi(_) | GetLocal(_)
        );
        if inst.ty != Type::Void && is_computed {
            self.spv
                .name(self.e.ids[value], &(self.source.describe)(inst.origin));
        }
    }

    pub(crate) fn phi(&mut self, value: Value) -> Id {
        let ty = self.ty(self.function[value].ty);
        let phi = self.spv.phi(ty, self.function.args(value).len());
        self.e.phis.push((value, phi));
        phi.id
    }

    /// The id of a mask, unless it is always set.
    pub(crate) fn condition(&self, mask: Value) -> Option<Id> {
        (mask != Value::TRUE).then(|| self.id(mask))
    }

    /// Opens an `if`, and gives the label that ends it.
    pub(crate) fn open_if(&mut self, condition: Id, control: SelectionControl) -> Id {
        let (then, merge) = (self.spv.id(), self.spv.id());
        self.spv
            .statement(Spv::SelectionMerge, &[merge.word(), control.bits()]);
        self.spv
            .statement(Spv::BranchConditional, &[condition, then, merge]);
        self.start(then);
        merge
    }

    /// Writes `body` under a condition. Its result, of type `ty`, is zero where that is false.
    pub(crate) fn when(
        &mut self,
        condition: Option<Id>,
        ty: Type,
        body: impl FnOnce(&mut Self) -> Id,
    ) -> Id {
        let Some(condition) = condition else {
            return body(self);
        };
        let before = self.label;
        let merge = self.open_if(condition, SelectionControl::empty());
        let (result, last) = (body(self), self.label);
        self.jump(merge);
        self.start(merge);
        if ty == Type::Void {
            return result;
        }
        let zero = self.null(ty);
        self.value(Spv::Phi, ty, &[result, last, zero, before])
    }

    pub(crate) fn use_demotion(&mut self) {
        self.require(Features::DEMOTE);
        self.spv.extension("SPV_EXT_demote_to_helper_invocation");
        self.spv.capability(Capability::DemoteToHelperInvocation);
    }

    pub(crate) fn discard(&mut self, mask: Value) {
        self.flush_stores();
        self.reflection.discards = true;
        if self.host.has(Features::DEMOTE) {
            self.use_demotion();
            self.when(self.condition(mask), Type::Void, |writer| {
                writer
                    .spv
                    .statement(Spv::DemoteToHelperInvocation, Id::NONE);
                Id::default()
            });
        } else {
            let merge = self.open_if(self.id(mask), SelectionControl::empty());
            self.spv.statement(Spv::Kill, Id::NONE);
            self.start(merge);
        }
    }
}
