//! Structured thread IR to machine code for Adreno. This crate is internal: it may change in any
//! release.
//!
//! ```text
//! select ─ prune ─ schedule ─ allocate ─ schedule ─ flatten ─ legalise ─ encode
//! ```
//!
//! Every step works on one list of [`code::Inst`], in which each instruction is nearly its word
//! already.

mod allocate;
mod code;
mod encode;
mod flatten;
mod legalise;
mod listing;
mod occupancy;
mod operand;
mod schedule;
mod select;

use mersey_interface::adreno::{Adreno, Program};
use mersey_interface::{HostStage, Options, Reflection, Varying};
use mersey_ir::{Builder, Diagnostic, Module, Schedule, ThreadShader};

pub use self::listing::{assembly, computerator, gpu};

/// The invocations of an a6xx's wave, as we launch it. It is the host's, whatever the guest's is.
const WAVE_SIZE: u32 = 64;

/// A function that is ready to be compiled.
#[derive(Clone, Copy)]
struct Source<'a> {
    /// Structured thread IR, with what is known of its numbers.
    pub ir: &'a Builder,
    /// Its live instructions.
    pub schedule: &'a Schedule,
    /// Its declarations.
    pub module: &'a Module,
    /// The stage that it passes its vertices to through local memory, if it does.
    pub feeds: Option<HostStage>,
    /// What the next stage reads, if that is known.
    pub next: Option<&'a [Varying]>,
    /// The lanes of a wave may take different branches.
    pub may_diverge: bool,
}

/// Compiles functions, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Backend {
    code: code::Code,
    selection: select::Selection,
    scheduler: schedule::Scheduler,
    allocator: allocate::Allocator,
    legaliser: legalise::Legaliser,
    encoder: encode::Encoder,
}

/// How many constants a stage has.
fn constant_count(stage: HostStage) -> u32 {
    match stage {
        HostStage::Compute => 4 * 256,
        _ => 4 * 100,
    }
}

impl Backend {
    /// Gives the words of the code, each low half first, and completes the reflection.
    pub fn compile(
        &mut self,
        shader: &ThreadShader,
        (feeds, next): (Option<HostStage>, Option<&[Varying]>),
        (adreno, options): (Adreno, &Options),
        reflection: &mut Reflection,
    ) -> Result<(Vec<u32>, Vec<Diagnostic>), Vec<Diagnostic>> {
        let source = Source {
            ir: &shader.code,
            schedule: &shader.schedule,
            module: &shader.module,
            feeds,
            next,
            may_diverge: shader.may_diverge,
        };
        let mut program = Box::<Program>::default();
        program.generation = adreno.generation;
        let budget = occupancy::Budget::of(source, adreno.generation);
        program.wave_size = budget.wave_size;

        let code = &mut self.code;
        let results = (&mut *code, &mut *program, &mut *reflection);
        let approximations =
            self.selection
                .select(source, (adreno, options), budget.registers, results)?;
        code.prune();
        self.scheduler.order(code);
        self.allocator
            .allocate(code, budget.registers, &mut program)
            .map_err(|it| vec![it])?;
        self.scheduler.mend(code);
        flatten::flatten(code, budget.branch_stack, &mut program).map_err(|it| vec![it])?;
        self.legaliser
            .legalise(code, (&program, source.module.stage), &mut self.encoder);
        let words = self.encoder.finish(&mut program).map_err(|it| vec![it])?;
        reflection.adreno = Some(program);
        Ok((words, approximations))
    }
}
