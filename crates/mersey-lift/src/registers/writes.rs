//! Which registers a program, and each of its loops, may write.

use mersey_gcn::{Fields, Opcode, Vgpr};
use mersey_interface::{Cause, Diagnostic};
use smallvec::SmallVec;

use super::def::MAX_CELLS;
use crate::cfg::{
    Chore, Program, Site, Test, bound_index, parks, scalar_writes, synchronises, vector_writes,
    writes_memory,
};
use crate::registers::{Cell, MAX_PARKING};

/// VGPRs that may hold something as a wave starts.
const INPUT_VGPRS: usize = 24;

/// Fills in what `program` writes.
pub(crate) fn survey_writes(program: &mut Program) -> Result<(), Diagnostic> {
    program.vgprs = INPUT_VGPRS;
    let (mut has_indexed_writes, mut highest) = (false, 0);
    for site in &program.sites {
        // Most instructions are these, and have nothing more to tell. None writes more than four
        // VGPRs.
        if let Fields::VectorAlu(alu) = &site.instruction.fields
            && !matches!(
                site.instruction.opcode,
                Opcode::VWritelaneB32 | Opcode::VMovreldB32 | Opcode::VMovrelsdB32
            )
        {
            highest = highest.max(alu.vdst.map_or(0, |it| it.0));
            continue;
        }
        program.vgprs = program.vgprs.max(vector_writes(&site.instruction).end);
        has_indexed_writes |= site.last_index != u8::MAX;
        program.skips_vectors |= site.instruction.opcode == Opcode::SSetvskip;
        program.sets_mode |= matches!(
            site.instruction.opcode,
            Opcode::SSetregB32 | Opcode::SSetregImm32B32
        );
        program.writes_memory |= writes_memory(site.instruction.opcode);
        program.writes_images |= matches!(site.instruction.fields, Fields::Image(_))
            && writes_memory(site.instruction.opcode);
        program.synchronises |= synchronises(&site.instruction);
        if let Some((vgpr, _)) = parks(&site.instruction)
            && !program.parking.contains(&vgpr)
            && program.parking.len() < MAX_PARKING
        {
            program.parking.push(vgpr);
        }
    }
    program.vgprs = program.vgprs.max(usize::from(highest) + 4).min(256);
    // The walk saw runs, which a later branch may have entered between the bound and its use.
    for node in program.nodes.iter().filter(|_| has_indexed_writes) {
        let sites = &mut program.sites[node.sites.start as usize..node.sites.end as usize];
        (0..sites.len()).for_each(|last| bound_index(&mut sites[..=last]));
    }
    if program.skips_vectors {
        program.parking.clear();
    }
    let width = Cell::width(program);
    if program.nodes.len() * width > MAX_CELLS {
        let message = "the program has too many blocks for the registers that it uses";
        return Err(Diagnostic::new(Cause::Limit, message));
    }

    let mut sets = std::mem::take(&mut program.loop_writes);
    sets.reset(width);
    let mut open = SmallVec::<[(u32, u32); 16]>::new();
    for number in 0..program.nodes.len() {
        if let Some((last, set)) = &mut program.nodes[number].heads {
            *set = sets.add();
            open.push((*last, *set));
        }
        if let Some(&(_, set)) = open.last() {
            let node = &program.nodes[number];
            match (node.chore, node.test) {
                (Some(Chore::Select(_)), _) => sets.insert(set, Cell::SELECTOR.0),
                (Some(Chore::Pause(_)), _) => sets.insert(set, Cell::STRETCH.0),
                (_, Some(Test::Meeting)) => sets.insert(set, Cell::BOARD_HALF.0),
                _ => {}
            }
            for at in node.sites.clone() {
                written_cells(program, &program.sites[at as usize], |cell| {
                    sets.insert(set, cell.0)
                });
                for capture in program.choices.captures_at(at) {
                    sets.insert(set, Cell::variable(program, capture.variable).0);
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

fn written_cells(program: &Program, site: &Site, mut write: impl FnMut(Cell)) {
    let instruction = &site.instruction;
    match instruction.opcode {
        Opcode::SCbranchIFork | Opcode::SCbranchGFork | Opcode::SCbranchJoin => {
            [Cell::FORK_DEPTH, Cell::LEAPS, Cell::RESUMES_AT]
                .into_iter()
                .for_each(&mut write)
        }
        Opcode::SSetvskip => write(Cell::VECTOR_SKIP),
        Opcode::SSetregB32 | Opcode::SSetregImm32B32 => write(Cell::MODE),
        _ => {}
    }
    let scalars = scalar_writes(site, program.fork_levels);
    scalars.iter().for_each(|sgpr| write(Cell::sgpr(sgpr)));
    if scalars.scc {
        write(Cell::SCC);
    }
    for vgpr in vector_writes(instruction).map(|number| Vgpr(number as u8)) {
        write(Cell::vgpr(vgpr));
        if let Some(lanes) = Cell::lanes(&program.parking, program.vgprs, vgpr) {
            match parks(instruction) {
                Some((_, lane)) => write(Cell(lanes.start + (lane % program.guest.lanes) as usize)),
                None => lanes.map(Cell).for_each(&mut write),
            }
        }
    }
}
