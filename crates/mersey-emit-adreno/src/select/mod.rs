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
mod flow;
mod half;
mod input;
mod integer;
mod locals;
mod memory;
mod output;
mod port;
mod preamble;
mod prefetch;
mod private;
mod resources;
mod slots;
mod texture;
mod wave;

use mersey_interface::adreno::{Adreno, Generation, Program};
use mersey_interface::{Cause, Options, Reflection};
use mersey_ir::{Block, Diagnostic, Exit, Function, Inst as Ir, Op, Table, Type, Value};

use crate::Source;
use crate::code::{Code, Guard, Inst};
use crate::operand::Operand;

/// The components of a value.
type Parts = [Operand; 4];

/// Where a value is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// In the main code.
    #[default]
    Varying,
    /// Nowhere: it is a constant or an immediate, which a preamble can read too.
    Given,
    /// In the preamble.
    Hoisted,
}

/// What the walk knows of a value before it starts.
#[derive(Clone, Copy, Debug, Default)]
struct Use {
    readers: u32,
    /// A bit for each component that is read.
    components: u8,
    class: Class,
    /// The preamble leaves it in the constants.
    is_stored: bool,
}

/// The memory that selection keeps.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    values: Table<Value, Parts>,
    uses: Table<Value, Use>,
    /// What the edges bring to each phi.
    arriving: Table<Value, Operand>,
    /// The converted branch that ends at each block.
    converted: Table<Block, Option<flow::Converted>>,
    hoisted: Vec<Value>,
    locals: locals::Locals,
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
    writes_buffers: bool,
    has_early_end: bool,
    is_in_preamble: bool,
    current: Block,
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
        self.values.grow(function.value_count(), one(Operand::NONE));
        self.arriving.grow(function.value_count(), Operand::NONE);
        self.values[Value::NONE] = one(Operand::NONE);
        self.values[Value::TRUE] = one(1.into());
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
            writes_buffers: false,
            origin: 0,
            current: Block::ENTRY,
            has_early_end: false,
            is_in_preamble: false,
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
            let mut components = 0xf;
            match function[value].op {
                Op::Extract(index) => components = 1 << index,
                Op::Phi(_) => self.arriving[value] = Operand::NONE,
                // These may be selected before their turn.
                Op::Load(..) | Op::Sample(..) => self.values[value] = one(Operand::NONE),
                _ => {}
            }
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

impl<'a> Selector<'a> {
    fn is_a6xx(&self) -> bool {
        self.adreno.generation == Generation::A6xx
    }

    fn run(&mut self, budget: u32) {
        if let Some(value) = self.first_double() {
            self.origin = self.function[value].origin;
            return self.fail(Cause::MissingFeature, "Adreno has no 64-bit floats");
        }
        self.declare_resources();
        if self.is_a6xx() {
            self.preamble();
        }
        self.place_arrays(budget);
        self.find_uniform_values();
        self.declare_locals();
        self.open_stage();
        self.prefetch();
        self.blocks();
        self.place_fetches();
        self.close_stage();
        self.code.insts.splice(..0, self.s.prologue.drain(..));
    }

    /// The value to blame if there are doubles.
    fn first_double(&self) -> Option<Value> {
        let (all, function) = (self.source.schedule.all(), self.function);
        let is_double = |it: &Value| function[*it].ty == Type::F64;
        let first = all.iter().copied().find(is_double)?;
        let is_user = |it: &Value| {
            !matches!(function[*it].op, Op::Cast | Op::Phi(_))
                && (is_double(it) || function.args(*it).iter().any(is_double))
        };
        Some(all.iter().copied().find(is_user).unwrap_or(first))
    }

    /// The one component of a value.
    #[inline]
    fn scalar(&self, value: Value) -> Operand {
        self.s.values[value][0]
    }

    /// The instruction of a value, if its arguments are within reach: the preamble keeps its own.
    #[inline]
    fn maker(&self, value: Value) -> Option<&'a Ir> {
        (self.is_in_preamble || self.s.uses[value].class != Class::Hoisted)
            .then(|| &self.function[value])
    }

    /// The first two arguments of a value that `op` has made, if they are within reach.
    fn made_by(&self, value: Value, op: Op) -> Option<[Value; 2]> {
        self.maker(value).and(self.function.made_by(value, op))
    }

    /// The instruction of a value that nothing else reads.
    fn sole_use(&self, value: Value) -> Option<&'a Ir> {
        self.maker(value)
            .filter(|_| self.s.uses[value].readers == 1)
    }

    /// `later` are the values that follow it in straight code.
    #[inline]
    fn select_value(&mut self, value: Value, later: &[Value]) {
        self.origin = self.function[value].origin;
        self.s.values[value] = self.value(value, later);
    }

    fn select_parts(&mut self, condition: Value, sides: [Value; 2]) -> Parts {
        let (test, mut parts) = (self.scalar(condition), one(Operand::NONE));
        let count = self.function[sides[0]].ty.components().1;
        for (at, part) in parts.iter_mut().enumerate().take(count) {
            let [if_true, if_false] = sides.map(|it| self.s.values[it][at]);
            *part = self.select(test, if_true, if_false);
        }
        parts
    }

    fn value(&mut self, value: Value, later: &[Value]) -> Parts {
        let inst = &self.function[value];
        let [a, b, c, _] = inst.args;
        if self.store.is_some()
            && (inst.op.has_effect() && !matches!(inst.op, Op::Store(_))
                || matches!(inst.op, Op::Load(..) | Op::ImageLoad(_)))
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
            Op::GetLocal(local) => return self.copy_of(self.s.locals.variables[local as usize]),
            Op::SetLocal(local) => {
                return self.effect(|it| {
                    it.assign(it.s.locals.variables[local as usize], &{ it.s.values[a] })
                });
            }
            Op::Select => return self.select_parts(a, [b, c]),
            Op::Not | Op::And | Op::Or | Op::Xor | Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_) => {
                self.boolean(inst)
            }
            Op::PackHalves | Op::PackHalvesTowardZero => self.pack_halves(inst),
            Op::UnpackHalves => return self.unpack_halves(value),
            Op::Load(space, _) => self.load(value, space, later),
            Op::Store(space) => return self.effect(|it| it.queue_store(inst, space, later)),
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
