//! Selection: one walk over the blocks of thread IR, in their structured order.
//!
//! A value becomes an [`Operand`] for each of its components. That may be a constant, an immediate
//! or a register with modifiers, and an instruction is spent on those only where a reader cannot
//! take them. A reader may also look through its argument and do that work itself; pruning then
//! drops the first.

mod atomic;
mod boolean;
mod emit;
mod float;
mod input;
mod integer;
mod memory;
mod output;
mod port;
mod prefetch;
mod private;
mod resources;
mod slots;
mod texture;
mod wave;

use mersey_adreno_isa::Opcode;
use mersey_interface::adreno::{Adreno, Generation, Program};
use mersey_interface::{Cause, Options, Reflection};
use mersey_ir::{
    Block, Diagnostic, EntityRef, Exit, Function, Inst as Ir, Op, Relation, Table, Type, Value,
};

use crate::Source;
use crate::code::{Action, Code, Guard, Home, Inst, Label, Operand};

/// The components of a value.
type Parts = [Operand; 4];

/// What the walk knows of a value before it starts.
#[derive(Clone, Copy, Debug, Default)]
struct Use {
    readers: u32,
    /// A bit for each component that is read.
    components: u8,
}

/// The memory that selection keeps.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    values: Table<Value, Parts>,
    uses: Table<Value, Use>,
    /// What the edges bring to each phi.
    arriving: Table<Value, Operand>,
    locals: Vec<Operand>,
    resources: resources::Resources,
    is_uniform: Table<Value, bool>,
    /// The instructions that go before all others.
    prologue: Vec<Inst>,
}

struct Selector<'a> {
    s: &'a mut Selection,
    code: &'a mut Code,
    source: Source<'a>,
    function: &'a Function,
    adreno: Adreno,
    options: &'a Options,
    program: &'a mut Program,
    reflection: &'a mut Reflection,
    /// The way of this generation to reach buffers and images.
    slots: &'static dyn slots::Slots,
    origin: u32,
    has_no_loops: bool,
    current: Block,
    /// The values of that block that follow the one being selected.
    later: &'a [Value],
    /// The guard of the next access to memory.
    guard: Option<Guard>,
    recent: emit::Recent,
    store: Option<memory::Store>,
    arrays: private::Arrays,
    inputs: input::Inputs,
    outputs: output::Outputs,
    /// How often loops have gone round.
    turns: Operand,
    errors: Vec<Diagnostic>,
    approximations: Vec<Diagnostic>,
}

impl Selection {
    /// Gives what is not exact. `budget` is the registers that there are.
    pub fn select(
        &mut self,
        source: Source<'_>,
        (adreno, options): (Adreno, &Options),
        budget: u32,
        (code, program, reflection): (&mut Code, &mut Program, &mut Reflection),
    ) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        let function = &source.ir;
        code.reset(function.block_count() as u32 + 1);
        self.values
            .reset(function.value_count(), [Operand::NONE; 4]);
        self.arriving.reset(function.value_count(), Operand::NONE);
        self.values[Value::TRUE][0] = 1.into();
        self.prologue.clear();
        self.count_uses(source);
        let mut selector = Selector {
            s: self,
            code,
            source,
            function,
            adreno,
            options,
            program,
            reflection,
            slots: slots::of(adreno.generation),
            has_no_loops: function.blocks().all(|(_, it)| it.heads_loop.is_none()),
            origin: 0,
            current: Block::ENTRY,
            later: &[],
            guard: None,
            recent: Default::default(),
            store: None,
            arrays: Default::default(),
            inputs: Default::default(),
            outputs: Default::default(),
            turns: Operand::NONE,
            errors: Vec::new(),
            approximations: Vec::new(),
        };
        selector.run(budget);
        if selector.errors.is_empty() {
            Ok(selector.approximations)
        } else {
            Err(selector.errors)
        }
    }

    fn count_uses(&mut self, source: Source<'_>) {
        let function = &source.ir;
        self.uses.reset(function.value_count(), Use::default());
        let mut note = |value: Value, components| {
            self.uses[value].readers += 1;
            self.uses[value].components |= components;
        };
        for &value in source.schedule.all() {
            let components = if let Op::Extract(index) = function[value].op {
                1 << index
            } else {
                0xf
            };
            function
                .args(value)
                .iter()
                .for_each(|&arg| note(arg, components));
        }
        for (_, data) in function.blocks() {
            if let Exit::Branch(condition, _) = data.exit {
                note(condition, 1);
            }
        }
    }
}

fn one(operand: Operand) -> Parts {
    [operand, Operand::NONE, Operand::NONE, Operand::NONE]
}

/// The cells of a group.
fn split(group: Operand) -> Parts {
    std::array::from_fn(|at| {
        if at < group.count.into() {
            group.at(at)
        } else {
            Operand::NONE
        }
    })
}

impl Selector<'_> {
    fn is_a6xx(&self) -> bool {
        self.adreno.generation == Generation::A6xx
    }

    fn end_label(&self) -> Label {
        Label(self.function.block_count() as u32)
    }

    fn run(&mut self, budget: u32) {
        if let Some(&value) = self
            .source
            .schedule
            .all()
            .iter()
            .find(|&&it| self.function[it].ty == Type::F64)
        {
            let is_user = |&&it: &&Value| {
                !matches!(self.function[it].op, Op::Cast | Op::Phi(_))
                    && (self.function[it].ty == Type::F64
                        || self
                            .function
                            .args(it)
                            .iter()
                            .any(|&arg| self.function[arg].ty == Type::F64))
            };
            self.origin = self.function[*self
                .source
                .schedule
                .all()
                .iter()
                .find(is_user)
                .unwrap_or(&value)]
            .origin;
            return self.fail(Cause::MissingFeature, "Adreno has no 64-bit floats");
        }
        self.declare_resources();
        self.place_arrays(budget);
        self.find_uniform_values();
        self.s.locals.clear();
        for ty in self.function.locals() {
            let local = self.zeroed(ty.components().1, Home::Anywhere);
            self.s.locals.push(local);
        }
        self.open_stage();
        self.prefetch();
        for &block in self.function.layout() {
            self.block(block);
        }
        self.place(self.end_label());
        self.place_fetches();
        self.close_stage();
        self.code.insts.splice(..0, self.s.prologue.drain(..));
    }

    fn block(&mut self, block: Block) {
        let (data, label) = (&self.function[block], |block: Block| {
            Label(block.index() as u32)
        });
        if block != Block::ENTRY {
            if data.preds.is_empty() {
                return;
            }
            self.place(label(block));
        }
        for &phi in self.source.schedule.phis(block) {
            let arriving = self.arriving(phi);
            self.s.values[phi] = self.copy_of(arriving);
        }
        if let Some(most) = self
            .options
            .loop_turns
            .filter(|_| data.heads_loop.is_some())
        {
            self.count_turn(most);
        }
        (self.current, self.later) = (block, self.source.schedule.body(block));
        while let Some(&value) = self.later.split_off_first() {
            self.origin = self.function[value].origin;
            self.s.values[value] = self.value(value);
        }
        self.flush_store();

        for edge in data.exit.edges() {
            for &phi in self.source.schedule.phis(edge.to) {
                let arriving = self.arriving(phi);
                self.assign(arriving, &{
                    self.s.values[self.function.args(phi)[edge.index as usize]]
                });
            }
        }
        match data.exit {
            Exit::Return => self.jump(self.end_label()),
            Exit::Jump(edge) => self.jump(label(edge.to)),
            Exit::Branch(condition, [taken, other]) => {
                self.branch_if(condition, label(taken.to));
                self.jump(label(other.to));
            }
        }
    }

    /// The variable into which each edge copies its argument of a phi (Sreedhar's first method).
    fn arriving(&mut self, phi: Value) -> Operand {
        if self.s.arriving[phi] == Operand::NONE {
            self.s.arriving[phi] = self
                .code
                .variable(self.function[phi].ty.components().1, Home::Anywhere);
        }
        self.s.arriving[phi]
    }

    fn count_turn(&mut self, most: u32) {
        if self.turns == Operand::NONE {
            self.turns = self.zeroed(1, Home::Anywhere);
            self.approximate(
                Cause::Limit,
                format!("an invocation ends after {most} turns of its loops"),
            );
        }
        let is_over = self.test(Opcode::CmpsU, Relation::GE, [self.turns, most.into()]);
        let next = self.alu(Opcode::AddU, [self.turns, 1.into()]);
        self.assign(self.turns, &[next]);
        self.branch(Opcode::Br, Some(is_over), self.end_label());
    }

    /// The one component of a value.
    #[inline]
    fn scalar(&self, value: Value) -> Operand {
        self.s.values[value][0]
    }

    /// The instruction of a value that nothing else reads.
    fn sole_use(&self, value: Value) -> Option<&Ir> {
        (self.s.uses[value].readers == 1).then(|| &self.function[value])
    }

    fn value(&mut self, value: Value) -> Parts {
        let inst = &self.function[value];
        let [a, b, c, _] = inst.args;
        if inst.op.has_effect() && !matches!(inst.op, Op::Store(_))
            || matches!(inst.op, Op::Load(..) | Op::ImageLoad(_))
        {
            self.flush_store();
        }
        one(match inst.op {
            Op::Const(bits) => bits.into(),
            Op::Cast | Op::InArrays => return self.s.values[a],
            Op::Vector => return inst.args.map(|arg| self.scalar(arg)),
            Op::Extract(index) => self.s.values[a][usize::from(index)],
            Op::Constant(word) => self.word(word.into()),
            Op::Uniform(id, dword) => self.uniform(id, dword.into()),
            Op::Input(input) => self.input(input),
            Op::GetLocal(local) => return self.copy_of(self.s.locals[local as usize]),
            Op::SetLocal(local) => {
                return self
                    .effect(|it| it.assign(it.s.locals[local as usize], &{ it.s.values[a] }));
            }
            Op::Select => {
                let [sides, others] = [b, c].map(|arg| self.s.values[arg]);
                let count = inst.ty.components().1;
                return std::array::from_fn(|at| {
                    if at < count {
                        self.select(self.scalar(a), sides[at], others[at])
                    } else {
                        Operand::NONE
                    }
                });
            }
            Op::Not | Op::And | Op::Or | Op::Xor | Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_) => {
                self.boolean(inst)
            }
            Op::UnpackHalves => return self.unpack_halves(value),
            Op::Load(space, _) => self.load(value, space),
            Op::Store(space) => return self.effect(|it| it.queue_store(inst, space)),
            Op::Atomic(space, op) => return self.atomic(value, space, op),
            Op::Barrier(scope) => return self.effect(|it| it.barrier(scope)),
            // That of a wave is only a fence.
            Op::Fence => return self.effect(|it| it.barrier(mersey_ir::Scope::Subgroup)),
            Op::Sample(..) | Op::Gather(..) | Op::QueryLod(_) | Op::ImageLoad(_) => {
                return self.read_image(value);
            }
            Op::ImageStore(id) => return self.effect(|it| it.store_texel(inst, id)),
            Op::Export(output) => return self.effect(|it| it.export(output, a, b)),
            Op::Discard => return self.effect(|it| it.discard(a)),
            Op::EmitVertex(_) => return self.effect(|it| it.emit_vertex(a)),
            Op::EndStrip => return self.effect(|it| it.end_strip(a)),
            op if op.is_convergent() => self.across_lanes(inst),
            _ => match self.integer(inst) {
                Some(result) => result,
                None => self.float(inst),
            },
        })
    }

    fn effect(&mut self, run: impl FnOnce(&mut Self)) -> Parts {
        run(self);
        one(Operand::NONE)
    }

    /// Starts a block.
    fn place(&mut self, label: Label) {
        self.push(Inst::new(Action::Label(label)));
        self.recent = Default::default();
        self.inputs.is_past_start = true;
    }

    fn branch(&mut self, opcode: Opcode, guard: Option<Guard>, to: Label) {
        self.inputs.is_past_start = true;
        self.push(Inst {
            guard,
            ..Inst::new(Action::Branch(opcode, to))
        });
    }

    fn jump(&mut self, to: Label) {
        self.branch(Opcode::Jump, None, to);
    }

    fn fail(&mut self, cause: Cause, message: &str) {
        if self.errors.iter().all(|known| known.message != message) {
            self.errors
                .push(Diagnostic::new(self.origin, cause, message));
        }
    }

    /// Fails, and gives something to go on with.
    fn lacks(&mut self, what: &str) -> Operand {
        let name = if self.is_a6xx() { "a6xx" } else { "a4xx" };
        self.fail(Cause::MissingFeature, &format!("an {name} has no {what}"));
        0.into()
    }

    fn approximate(&mut self, cause: Cause, message: String) {
        if self
            .approximations
            .iter()
            .all(|known| known.message != message)
        {
            self.approximations
                .push(Diagnostic::new(self.origin, cause, message));
        }
    }
}
