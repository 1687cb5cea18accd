//! What passes from one step to the next.

use std::ops::{Deref, DerefMut};

use mersey_interface::{Cause, Denormals, Form, HostStage};

use crate::{
    Builder, Diagnostic, Diagnostics, Footprint, Function, Input, Inst, Loops, Module, Op,
    Schedule, Table, Type, Value,
};

/// A function with its analyses.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each field is what its type says")]
pub struct Graph<'a> {
    pub function: &'a Function,
    pub schedule: &'a Schedule,
    pub loops: &'a Loops,
}

impl Graph<'_> {
    /// The first live value whose operation passes a test.
    pub fn find(self, test: impl Fn(Op) -> bool) -> Option<Value> {
        let mut live = self.schedule.all().iter().copied();
        live.find(|&value| test(self.function[value].op))
    }

    /// Marks the masks of wave IR, and the halves of masks, that may be set for a lane that has no thread.
    pub fn idle_masks(self) -> Table<Value, bool> {
        let (function, schedule) = (self.function, self.schedule);
        let is_bits = |&it: &Value| function[it].ty == Type::Bool || function[it].uniform;
        let mut masks = Vec::with_capacity(schedule.all().len());
        masks.extend(schedule.all().iter().copied().filter(is_bits));
        let mut may = Table::filled(function.value_count(), true);
        masks
            .iter()
            .chain([&Value::NONE])
            .for_each(|&it| may[it] = false);
        let is_set = |may: &Table<Value, bool>, value: Value| {
            let args = function.args(value);
            match function[value].op {
                Op::Const(0) | Op::Input(Input::Launched | Input::Covered) => false,
                Op::And | Op::BitAnd => may[args[0]] && may[args[1]],
                Op::Or
                | Op::Xor
                | Op::BitOr
                | Op::BitXor
                | Op::QuadAny
                | Op::Elect
                | Op::Phi(_)
                | Op::Ballot(_)
                | Op::InverseBallot => args.iter().any(|&arg| may[arg]),
                Op::Select => may[args[1]] || may[args[2]],
                _ => true,
            }
        };
        loop {
            masks.iter().for_each(|&it| may[it] = is_set(&may, it));
            if !self.header_phis().any(|phi| !may[phi] && is_set(&may, phi)) {
                return may;
            }
        }
    }

    /// The live phis of the headers of loops.
    fn header_phis(self) -> impl Iterator<Item = Value> {
        let headers = self
            .function
            .block_numbers()
            .filter(move |&it| self.loops.last(it).is_some());
        headers.flat_map(move |it| self.schedule.phis(it)).copied()
    }

    /// Marks the values that depend on a `source`, through the instructions that it `passes`.
    pub fn taint(
        self,
        tainted: &mut Table<Value, bool>,
        source: impl Fn(Value) -> bool,
        passes: impl Fn(&Inst) -> bool,
    ) {
        let function = self.function;
        tainted.reset(function.value_count(), false);
        let (mut has_any, mut has_grown) = (false, true);
        while has_grown {
            for &value in self.schedule.all() {
                let inst = &function[value];
                let is_reached = || match inst.op {
                    Op::Phi(_) => function.args(value).iter().any(|&it| tainted[it]),
                    _ => inst.args.iter().fold(false, |any, &it| any | tainted[it]) && passes(inst),
                };
                if has_any && is_reached() || source(value) {
                    (tainted[value], has_any) = (true, true);
                }
            }
            has_grown = self
                .header_phis()
                .any(|phi| !tainted[phi] && function.args(phi).iter().any(|&it| tainted[it]));
        }
    }
}

/// A function with all that goes with it. A step hands its memory on to the next.
#[derive(Debug, Default)]
#[allow(missing_docs, reason = "the other fields are what their types say")]
pub struct Shader {
    pub code: Builder,
    pub schedule: Schedule,
    /// They are not kept up to date once the code is structured.
    pub loops: Loops,
    pub module: Module,
    /// What the guest instructions of wave IR touch, in order of their origins.
    pub footprints: Vec<Footprint>,
    /// What is not exact so far.
    pub approximations: Diagnostics,
    /// A step that rebuilds the code does so here, and then [swaps](Self::swap_code) the two.
    pub spare: Builder,
    is_swapped: bool,
}

impl Shader {
    /// Starts an empty shader in the memory of this one.
    pub fn reset(&mut self, stage: HostStage) {
        self.module.reset(stage);
        self.footprints.clear();
        self.approximations.0.clear();
        // Each builder keeps its job, and so its size.
        if self.is_swapped {
            self.swap_code();
        }
    }

    /// Makes the spare function the shader's. The analyses are then stale.
    pub fn swap_code(&mut self) {
        std::mem::swap(&mut self.code, &mut self.spare);
        self.is_swapped ^= true;
        self.code.host_flushes = false;
    }

    /// What a step needs to rebuild the code: the old, the module, and the builder for the new.
    pub fn parts(&mut self) -> (Graph<'_>, &mut Module, &mut Builder) {
        let graph = Graph {
            function: &self.code,
            schedule: &self.schedule,
            loops: &self.loops,
        };
        self.spare.host_flushes = self.module.host_denormals[0] == Some(Denormals::Flushed);
        (graph, &mut self.module, &mut self.spare)
    }

    /// The function and its analyses.
    pub fn graph(&self) -> Graph<'_> {
        Graph {
            function: &self.code,
            schedule: &self.schedule,
            loops: &self.loops,
        }
    }

    /// Brings the analyses up to date.
    pub fn analyse(&mut self) {
        self.schedule.compute(&self.code);
        self.loops.compute(&self.code);
    }

    /// The guest instruction that made a value. One that the wave starts with has none.
    pub fn origin_of(&self, value: Value) -> Option<u32> {
        let inst = &self.code[value];
        (!matches!(inst.op, Op::Input(_))).then_some(inst.origin)
    }

    /// Notes that a value, if there is one, is not exact.
    pub fn approximate(&mut self, value: Option<Value>, cause: Cause, message: &str) {
        if let Some(value) = value {
            self.approximations
                .note(self.origin_of(value), cause, message);
        }
    }
}

/// What a compute shader may take for granted about its waves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Launch {
    /// They are filled as the hardware fills them, and any barrier counts for any other.
    #[default]
    AsOnHardware,
    /// Any of them may be partly filled.
    Partial,
    /// They must all wait at the same barrier, equally often.
    OneBarrier,
}

/// A shader in wave IR.
#[derive(Debug, Default)]
pub struct WaveShader(pub Box<Shader>);

/// A shader in thread IR.
#[derive(Debug)]
pub struct ThreadShader {
    /// All but the other fields.
    pub shader: Box<Shader>,
    /// How it stands for the wave.
    pub form: Form,
    /// What ruled out the lane form.
    pub reason: Option<Diagnostic>,
    /// The invocations of a subgroup may take different branches.
    pub may_diverge: bool,
}

macro_rules! deref_to_shader {
    ($($level:ident.$field:tt),*) => {$(
        impl Deref for $level {
            type Target = Shader;

            fn deref(&self) -> &Shader {
                &self.$field
            }
        }

        impl DerefMut for $level {
            fn deref_mut(&mut self) -> &mut Shader {
                &mut self.$field
            }
        }
    )*};
}

deref_to_shader!(WaveShader.0, ThreadShader.shader);
