//! The first step: what can be known of a program without the contents of any descriptor.

use mersey_gcn::{Register, Role, Rsrc2, Stage, StagesEn};
use mersey_interface::{Cause, Diagnostic, Memory, Registers, Slot};
use mersey_resolve::{ROOT_WORDS, read_roots};

use crate::cfg::{Method, Mode, Nester, Program, Reads, Source, Walker};
use crate::descriptors::{Tracer, mark_late_insts};
use crate::registers::survey_writes;
use crate::rings::mark_ring_accesses;

/// Analyses programs, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Analyser {
    walker: Walker,
    nester: Nester,
    tracer: Tracer,
    /// Programs that are done with, for their memory.
    spares: Vec<Program>,
    /// If set, it is given all that each analysis reads, even one that fails.
    pub reads: Option<Reads>,
}

impl Analyser {
    /// Analyses the program that the registers of `stage` point to, and its copy shader if it has
    /// one.
    pub fn analyse(
        &mut self,
        mode: Mode,
        stage: Stage,
        registers: &dyn Registers,
        memory: &dyn Memory,
    ) -> Result<Program, Vec<Diagnostic>> {
        let mode = Mode {
            guest: mode.guest.in_stage(stage, registers),
            ..mode
        };
        let enabled = StagesEn(registers.get(Register::VGT_SHADER_STAGES_EN.0));
        let role = mode.guest.role(stage, enabled);
        let is_merged = mode.guest.is_merged(stage);
        if is_merged && stage == Stage::Gs && !enabled.ngg() {
            let message = "a PS5's geometry shader is only translated as a primitive shader";
            return Err(vec![Diagnostic::new(Cause::UnsupportedState, message)]);
        }
        if role == Role::Copy {
            let message = "this is a copy shader, which is compiled as a part of the gs stage";
            return Err(vec![Diagnostic::new(Cause::BadState, message)]);
        }
        let mut program = self.analyse_one(mode, (stage, role), Slot(0), registers, memory)?;
        if program.is_large() {
            (self.walker, self.nester, self.tracer) = Default::default();
        }
        if is_merged {
            program.is_tessellated = stage == Stage::Gs && enabled.hs();
            if enabled.hs() {
                mark_ring_accesses(&mut program);
            }
        } else if role == Role::Geometry {
            let stage = (Stage::Vs, Role::Copy);
            let copy = self.analyse_one(mode, stage, program.plan.end, registers, memory);
            program.copy = Some(Box::new(copy.map_err(in_copy_shader)?));
        }
        Ok(program)
    }

    /// Takes back a program, so that a later analysis need not allocate. The last to come back is
    /// the first to be used.
    pub fn recycle(&mut self, mut program: Program) {
        self.spares.extend(program.copy.take().map(|copy| *copy));
        self.spares.extend((!program.is_large()).then_some(program));
    }

    #[inline]
    fn analyse_one(
        &mut self,
        mode: Mode,
        (stage, role): (Stage, Role),
        first: Slot,
        registers: &dyn Registers,
        memory: &dyn Memory,
    ) -> Result<Program, Vec<Diagnostic>> {
        let rsrc2 = Rsrc2(registers.get(stage.rsrc2().0));
        let mut roots = [0; ROOT_WORDS];
        read_roots(
            (mode.guest, stage),
            mode.guest.user_sgprs(stage, rsrc2),
            registers,
            &mut roots,
        );
        let source = Source {
            guest: mode.guest,
            stage,
            roots: &roots,
            user_sgprs: mode.guest.user_sgprs(stage, rsrc2),
            memory,
        };
        let mut program =
            Program::empty((mode.guest, stage, role), rsrc2, first, self.spares.pop());
        let mut strays = self
            .fill(&mut program, source, Method::Guess, mode)
            .map_err(|it| vec![it])?;
        if strays.is_some() {
            program = Program::empty((mode.guest, stage, role), rsrc2, first, Some(program));
            strays = self
                .fill(&mut program, source, Method::Search, mode)
                .map_err(|it| vec![it])?;
        }
        if let Some(forks @ [_, ..]) = strays.as_deref() {
            let message = "the target depends on the path that leads here";
            return Err(forks
                .iter()
                .map(|&at| program.insts[at].diagnose(Cause::UnknownJump, message))
                .collect());
        }
        program.check_faults()?;
        if program.is_primitive_shader() {
            program.sees_group = program.depends_on_group();
        }
        if program.guest.isa.is_rdna() && rsrc2.scratch_en() {
            program.moves_flat_scratch = program.sets_flat_scratch_again();
        }
        if program.has_ordered_count && stage == Stage::Cs {
            program.turns = program.find_turns().map(Box::new);
        }
        if program.has_rings() {
            mark_ring_accesses(&mut program);
        }
        Ok(program)
    }

    /// Fills an empty program. If a guess was missing or wrong, it gives the instructions with wrong ones.
    #[inline]
    fn fill(
        &mut self,
        program: &mut Program,
        source: Source<'_>,
        method: Method,
        mode: Mode,
    ) -> Result<Option<Vec<usize>>, Diagnostic> {
        let walk = self
            .walker
            .walk(source, method, program, self.reads.as_mut())?;
        if !walk.is_whole && method == Method::Guess {
            return Ok(Some(Vec::new()));
        }
        if walk.has_barrier
            && (program.stage == Stage::Cs || program.guest.is_merged(program.stage))
        {
            program.plain_blocks.clone_from(walk.blocks);
        }
        self.nester.order(walk.blocks, &mut program.blocks)?;
        survey_writes(program)?;
        mark_late_insts(program);
        self.tracer.trace(program, walk.guesses, mode)
    }
}

/// Says of each diagnostic that it is about a copy shader.
pub fn in_copy_shader(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics
        .iter_mut()
        .for_each(|it| it.message += " (in the copy shader)");
    diagnostics
}
