//! Which registers a program, and each of its loops, may write.

use mersey_gcn::{Effects, Fields, Opcode, VectorAlu, Vgpr};
use mersey_interface::{Cause, Diagnostic};
use smallvec::SmallVec;

use super::def::MAX_DEFS;
use crate::cfg::{
    Epilogue, GuestInst, HardwareField, Program, SKIP_BIT, Test, bound_index, mode_writes,
    scalar_writes, spills, synchronises, vector_writes, writes_memory, writes_unnamed_vgpr,
};
use crate::registers::{MAX_SPILLS, Register};

/// VGPRs that may hold something as a wave starts.
const INPUT_VGPRS: usize = 24;

/// The next instruction that does more than write a VGPR that it names, and up to three after that. The
/// `highest` of those is noted.
#[inline(never)]
fn skip_arithmetic<'a>(
    insts: &mut std::slice::Iter<'a, GuestInst>,
    highest: &mut u8,
) -> Option<&'a GuestInst> {
    insts.find(|inst| {
        let first = match inst.fields {
            Fields::VectorAlu(_)
                if inst.opcode == Opcode::VWritelaneB32 || writes_unnamed_vgpr(inst.opcode) =>
            {
                return true;
            }
            Fields::VectorAlu(VectorAlu { vdst, .. }) => vdst.unwrap_or_default(),
            Fields::Interp(interp) => interp.vdst,
            _ => return true,
        };
        *highest = first.0.max(*highest);
        false
    })
}

/// Fills in what `program` writes.
pub(crate) fn survey_writes(program: &mut Program) -> Result<(), Diagnostic> {
    program.vgprs = INPUT_VGPRS;
    program.accesses.clear();
    let (mut has_indexed_writes, mut has_indexed_moves, mut highest) = (false, false, 0);
    let mut rest = program.insts.iter();
    while let Some(inst) = skip_arithmetic(&mut rest, &mut highest) {
        let at = (program.insts.len() - rest.len() - 1) as u32;
        match (&inst.fields, inst.opcode) {
            (Fields::ScalarAlu(_), opcode) => {
                has_indexed_writes |= inst.last_index != u8::MAX;

                if opcode == Opcode::SSetvskip {
                    program.skips_vectors = true;
                } else if let bits @ 1.. = mode_writes(inst) {
                    program.skips_vectors |= bits >> SKIP_BIT & 1 != 0;
                    program.sets_mode = true;
                }
                continue;
            }
            (_, opcode) if writes_unnamed_vgpr(opcode) => has_indexed_moves = true,
            (Fields::Export(_), _) => continue,
            (Fields::ScalarMemory(_), opcode) => {
                program.accesses.push(at);
                program.synchronises |= synchronises(inst);
                program.writes_memory |= writes_memory(opcode);
                continue;
            }
            (Fields::Buffer(_) | Fields::Image(_) | Fields::Flat(_), _) => {
                program.accesses.push(at)
            }
            _ => {}
        }
        program.vgprs = program.vgprs.max(vector_writes(&inst.instruction).end);
        program.has_ordered_count |= inst.opcode == Opcode::DsOrderedCount;
        if writes_memory(inst.opcode) {
            program.writes_memory = true;
            program.writes_images |= matches!(inst.fields, Fields::Image(_));
        }
        program.synchronises |= synchronises(&inst.instruction);
        if let Some((vgpr, _)) = spills(&inst.instruction)
            && !program.spills.contains(&vgpr)
            && program.spills.len() < MAX_SPILLS
        {
            program.spills.push(vgpr);
        }
    }
    program.vgprs = program.vgprs.max(usize::from(highest) + 4).min(256);
    // The walk saw runs, which a later branch may have entered between the bound and its use.
    for block in program.blocks.iter().filter(|_| has_indexed_writes) {
        let insts = &mut program.insts[block.insts.start as usize..block.insts.end as usize];
        (0..insts.len()).for_each(|last| bound_index(&mut insts[..=last]));
    }
    if program.skips_vectors {
        program.spills.clear();
    }
    let width = Register::width(program);
    if program.blocks.len() * width > MAX_DEFS {
        let message = "the program has too many blocks for the registers that it uses";
        return Err(Diagnostic::new(Cause::Limit, message));
    }

    let mut sets = std::mem::take(&mut program.loop_writes);
    sets.reset(width);
    let is_plain = program.spills.is_empty() && !has_indexed_moves;
    let mut open = SmallVec::<[(u32, u32); 16]>::new();
    for number in 0..program.blocks.len() {
        if let Some((last, set)) = &mut program.blocks[number].heads {
            *set = sets.add();
            open.push((*last, *set));
        }
        if let Some(&(_, set)) = open.last() {
            let block = &program.blocks[number];
            match (block.epilogue, block.test) {
                (Some(Epilogue::SetSelector(_)), _) | (_, Some(Test::SelectorBelow(_))) => {
                    sets.insert(set, Register::SELECTOR.0)
                }
                (Some(Epilogue::SetSegment(_)), _) => sets.insert(set, Register::SEGMENT.0),
                (_, Some(Test::Rendezvous)) => sets.insert(set, Register::MAILBOX_HALF.0),
                _ => {}
            }
            if program.has_ordered_count {
                sets.insert(set, Register::TURNS_TAKEN.0);
            }
            for at in block.insts.clone() {
                let inst = &program.insts[at as usize];
                match (
                    inst.fields,
                    inst.opcode.signature().dst.map_or(0, |it| it.dwords()),
                ) {
                    (
                        Fields::VectorAlu(VectorAlu {
                            vdst: Some(vgpr),
                            sdst: None,
                            ..
                        }),
                        1,
                    ) if is_plain => sets.insert(set, Register::vgpr(vgpr).0),
                    _ => {
                        sets.insert_low(set, scalar_writes(inst, program.fork_levels).registers);
                        written_registers(program, inst, |reg| sets.insert(set, reg.0));
                    }
                }
                for capture in program.choices.captures_at(at) {
                    sets.insert(set, Register::variable(program, capture.variable).0);
                }
            }
        }
        while let Some(&(_, inner)) = open.last().filter(|(last, _)| *last as usize == number) {
            open.pop();
            if let Some(&(_, outer)) = open.last() {
                sets.unite(outer, inner);
            }
        }
    }
    program.loop_writes = sets;
    Ok(())
}

/// Those other than SGPRs.
fn written_registers(program: &Program, inst: &GuestInst, mut write: impl FnMut(Register)) {
    let instruction = &inst.instruction;
    match instruction.opcode {
        Opcode::SCbranchIFork | Opcode::SCbranchGFork | Opcode::SCbranchJoin => {
            [Register::FORK_DEPTH, Register::LEAPS, Register::RESUMES_AT]
                .into_iter()
                .for_each(&mut write)
        }
        Opcode::SSetvskip => write(Register::VECTOR_SKIP),
        Opcode::SSubvectorLoopBegin | Opcode::SSubvectorLoopEnd => write(Register::LEAPS),
        Opcode::SRoundMode | Opcode::SDenormMode => write(Register::MODE),
        Opcode::SSetregB32 | Opcode::SSetregImm32B32 => {
            write(Register::MODE);
            if let Some(half) = HardwareField::of(instruction).and_then(|it| it.flat_scratch_half())
            {
                write(Register::FLAT_SCRATCH[half]);
            }
            if mode_writes(instruction) >> SKIP_BIT != 0 {
                [Register::VECTOR_SKIP, Register::FORK_DEPTH]
                    .into_iter()
                    .for_each(&mut write)
            }
        }
        _ => {}
    }
    if instruction
        .opcode
        .signature()
        .effects
        .contains(Effects::WRITES_SCC)
    {
        write(Register::SCC);
    }
    for vgpr in vector_writes(instruction).map(|number| Vgpr(number as u8)) {
        write(Register::vgpr(vgpr));
        if let Some(lanes) = Register::lanes(&program.spills, program.vgprs, vgpr) {
            match spills(instruction) {
                Some((_, lane)) => write(Register(
                    lanes.start + (lane % program.guest.lanes) as usize,
                )),
                None => lanes.map(Register).for_each(&mut write),
            }
        }
    }
}
