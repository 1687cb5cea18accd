//! The first step: what can be known of a program without the contents of any descriptor.

use mersey_gcn::{Opcode, Register, Role, Rsrc2, Stage, StagesEn};
use mersey_interface::{Cause, Diagnostic, Memory, Registers, Slot};
use mersey_resolve::{ROOT_WORDS, read_roots};

use crate::cfg::{Mode, Nester, Program, Source, Span, Walker};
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
    /// If set, it is given the code that each analysis reads, even one that fails.
    pub spans: Option<Vec<Span>>,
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
        let role = Role::of(
            stage,
            StagesEn(registers.get(Register::VGT_SHADER_STAGES_EN.0)),
        );
        if role == Role::Copy {
            let message = "this is a copy shader, which is compiled as a part of the gs stage";
            return Err(vec![Diagnostic::new(Cause::BadState, message)]);
        }
        let mut program = self.analyse_one(mode, (stage, role), Slot(0), registers, memory)?;
        if role == Role::Geometry {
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
        self.spares.push(program);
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
        read_roots(stage, registers, &mut roots);
        let source = Source {
            guest: mode.guest,
            roots: &roots,
            user_sgprs: mode.guest.user_sgprs(rsrc2),
            memory,
        };
        let mut program =
            Program::empty((mode.guest, stage, role), rsrc2, first, self.spares.pop());
        let spans = self.spans.as_mut().map(|spans| (stage, spans));
        let walk = self.walker.walk(source, &mut program.insts, spans)?;
        program.fork_levels = walk.fork_levels;
        if stage == Stage::Cs
            && program
                .insts
                .iter()
                .any(|inst| inst.opcode == Opcode::SBarrier)
        {
            program.plain_blocks.clone_from(walk.blocks);
        }
        self.nester
            .order(walk.blocks, &mut program.blocks)
            .map_err(|limit| vec![limit])?;
        survey_writes(&mut program).map_err(|limit| vec![limit])?;
        mark_late_insts(&mut program);
        self.tracer.trace(&mut program, walk.jumps, mode)?;

        if program.has_rings() {
            mark_ring_accesses(&mut program);
        }
        Ok(program)
    }
}

/// Says of each diagnostic that it is about a copy shader.
pub fn in_copy_shader(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics
        .iter_mut()
        .for_each(|it| it.message += " (in the copy shader)");
    diagnostics
}
