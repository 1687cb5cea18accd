//! The one walk over a program's blocks that lifts them.

use std::ops::Range;

use mersey_gcn::{Fields, Opcode};
use mersey_ir::{Block, EntityRef, Level, Loops, Op};
use smallvec::SmallVec;

use crate::cfg::{Epilogue, GuestInst};
use crate::ops::Lifter;
use crate::ops::alu::Alu;
use crate::ops::alu::float::is_usual;
use crate::registers::Def;
use crate::stages::{Interface, Io};

/// Starts a function with a block for each of the program's, and finds its loops.
pub(crate) fn add_blocks(lifter: &mut Lifter<'_, '_>, loops: &mut Loops) {
    let (program, w) = (lifter.program, &mut *lifter.w);
    w.reset(program, Def::BLANK);
    w.b.reset(Level::Wave, program.guest.lanes, program.insts.len() / 4);
    (1..program.blocks.len()).for_each(|_| _ = w.b.add_block());
    for (number, block) in program.blocks.iter().enumerate() {
        let targets = block.successors.iter().map(|&to| Block::from_u32(to));
        w.b.set_exit(Block::new(number), &SmallVec::<[_; 2]>::from_iter(targets));
    }
    loops.compute(&w.b);
}

/// Lifts the first of some instructions while they are the commonest kinds of arithmetic, and says how many
/// those were. No fence comes before one.
#[inline(never)]
fn lift_usual(lifter: &mut Lifter<'_, '_>, origins: Range<u32>) -> u32 {
    let insts = &lifter.program.insts[origins.start as usize..origins.end as usize];
    let (w, floats) = (&mut *lifter.w, &mut lifter.floats);
    let usual = insts.iter().zip(origins).take_while(|&(inst, origin)| {
        w.b.set_origin(origin);
        match &inst.fields {
            Fields::VectorAlu(alu) => Alu::new(w, floats, inst.opcode).run_usual(alu),
            _ => false,
        }
    });
    usual.count() as u32
}

/// Lifts an instruction of a program that may skip it, or that picks descriptors by what it writes.
#[inline(never)]
fn lift_with_care(lifter: &mut Lifter<'_, '_>, io: &mut Io<'_>, inst: &GuestInst) {
    let lift = |it: &mut Lifter<'_, '_>| Interface::lift(it, io, inst);
    match inst.fields {
        Fields::ScalarAlu(_) | Fields::ScalarMemory(_) => lifter.capturing(lift),
        _ => lifter.capturing(|it| it.unless_skipped(inst, lift)),
    }
}

/// Gives every guest instruction its exact meaning for a wave, or notes why it cannot.
pub(crate) fn fill_blocks(lifter: &mut Lifter<'_, '_>, io: &mut Io<'_>, loops: &Loops) {
    let program = lifter.program;
    if program.synchronises {
        lifter.find_fences();
    }
    let is_plain = !program.skips_vectors && program.choices.variables == 0;
    for (number, block) in program.blocks.iter().enumerate() {
        if number > 0 {
            lifter.w.enter(program, loops, Block::new(number));
        }
        if program.sets_mode {
            lifter.alu(Opcode::SNop).enter_mode(Block::new(number));
        }
        if program.turns.is_some() && !block.insts.is_empty() {
            lifter.w.b.set_origin(block.insts.start);
            lifter.pass_turns();
        }
        let mut rest = block.insts.clone();
        loop {
            if is_plain
                && program
                    .insts
                    .get(rest.start as usize)
                    .is_some_and(|it| is_usual(it.opcode))
            {
                rest.start += lift_usual(lifter, rest.clone());
            }
            let Some(origin) = rest.next() else { break };
            lifter.w.b.set_origin(origin);
            if lifter.memory.fences.binary_search(&origin).is_ok() {
                lifter.w.b.effect(Op::Fence, []);
            }
            let inst = &program.insts[origin as usize];
            match is_plain {
                true => Interface::lift(lifter, io, inst),
                false => lift_with_care(lifter, io, inst),
            }
        }
        match block.epilogue {
            Some(Epilogue::Launch(step)) => Interface::new(lifter, io).launch_group(step),
            Some(epilogue) => lifter.epilogue(epilogue),
            None => {}
        }
        if let Some(test) = block.test {
            lifter.branch(test);
        }
        if program.sets_mode {
            lifter.alu(Opcode::SNop).leave_mode(Block::new(number));
        }
        if program.blocks.len() > 1 {
            lifter.w.leave(program);
        }
    }
    lifter.w.seal();
    Interface::new(lifter, io).pad_outputs();
}
