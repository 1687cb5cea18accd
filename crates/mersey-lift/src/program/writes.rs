//! Which registers a program, and each of its loops, may write.

use std::ops::Range;

use mersey_gcn::{
    Access, Family, Fields, ImageKind, Instruction, Opcode, ScalarAlu, ScalarWrites, Sgpr, Vgpr,
};
use mersey_interface::{Cause, Diagnostic};
use smallvec::SmallVec;

use super::stores::synchronises;
use super::{Chore, Program, Site, Test};
use crate::wave::{Cell, MAX_CELLS, MAX_PARKING};

/// VGPRs that may hold something as a wave starts.
const INPUT_VGPRS: usize = 24;

/// Sets of the lifter's register cells, all of one width.
#[derive(Clone, Debug, Default)]
pub(crate) struct RegisterSets {
    stride: usize,
    bits: Vec<u64>,
}

impl RegisterSets {
    fn add(&mut self) -> u32 {
        self.bits.resize(self.bits.len() + self.stride, 0);
        (self.bits.len() / self.stride - 1) as u32
    }

    /// As `clone_from`, but it keeps its memory.
    pub fn copy(&mut self, other: &Self) {
        self.stride = other.stride;
        self.bits.clone_from(&other.bits);
    }

    /// Becomes as many sets as `other` has, all empty.
    pub fn clear_like(&mut self, other: &Self) {
        self.stride = other.stride;
        self.bits.clear();
        self.bits.resize(other.bits.len(), 0);
    }

    pub fn insert(&mut self, set: u32, cell: Cell) {
        self.bits[set as usize * self.stride + cell.0 / 64] |= 1 << (cell.0 % 64);
    }

    fn unite(&mut self, set: u32, with: u32) {
        for at in 0..self.stride {
            self.bits[set as usize * self.stride + at] |=
                self.bits[with as usize * self.stride + at];
        }
    }

    pub fn iter(&self, set: u32) -> impl Iterator<Item = Cell> {
        let words = &self.bits[set as usize * self.stride..][..self.stride];
        words.iter().enumerate().flat_map(|(at, &word)| {
            let rest = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rest.take_while(|&rest| rest != 0)
                .map(move |rest| Cell(64 * at + rest.trailing_zeros() as usize))
        })
    }
}

/// The numbers of the VGPRs that an instruction may write.
#[inline(always)]
pub fn vector_writes(instruction: &Instruction) -> Range<usize> {
    let opcode = instruction.opcode;
    let signature = opcode.signature();
    let result = signature.dst.map_or(0, |ty| ty.dwords());
    let (first, count) = match (&instruction.fields, opcode.family()) {
        (Fields::VectorAlu(alu), _) => match (alu.vdst, opcode) {
            (Some(first), Opcode::VMovreldB32 | Opcode::VMovrelsdB32) => return first.index()..256,
            (Some(first), _) => (first, result),
            (None, _) => return 0..0,
        },
        (Fields::Interp(interp), _) => (interp.vdst, 1),
        (Fields::DataShare(share), _) => (share.vdst, result),
        (Fields::Buffer(buffer), Family::Memory(Access::Atomic(..))) => {
            (buffer.vdata, result * u8::from(buffer.glc))
        }
        (Fields::Buffer(buffer), _) if result > 0 => (buffer.vdata, buffer.data_dwords(signature)),
        (Fields::Flat(flat), _) => (flat.vdst, flat.result_dwords(signature)),
        (Fields::Image(image), Family::Image(operation)) if operation.kind != ImageKind::Store => (
            image.vdata,
            image.components(operation.kind) + u8::from(image.tfe || image.lwe),
        ),
        _ => return 0..0,
    };
    first.index()..(first.index() + usize::from(count)).min(256)
}

/// The scalar state that an instruction may change, in a program whose forks use so many levels.
#[inline]
pub(super) fn scalar_writes(site: &Site, fork_levels: u8) -> ScalarWrites {
    let mut writes = site.instruction.scalar_writes();
    let end = match (site.instruction.opcode, site.instruction.fields) {
        (Opcode::SCbranchIFork | Opcode::SCbranchGFork, _) => 4 * fork_levels,
        (
            Opcode::SMovreldB32 | Opcode::SMovreldB64,
            Fields::ScalarAlu(ScalarAlu {
                sdst: Some(first), ..
            }),
        ) => (first.0 + 2)
            .saturating_add(site.last_index)
            .min(Sgpr::GENERAL),
        _ => return writes,
    };
    writes.registers &= u128::MAX << Sgpr::GENERAL | ((1 << end) - 1);
    writes
}

#[inline]
pub(super) fn is_indexed_write(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::SMovreldB32 | Opcode::SMovreldB64)
}

/// If straight code ends with an `s_movreld`, bounds its index by the write to `M0` before it.
/// Otherwise it would spoil every pointer and return address in a higher register.
#[cold]
pub(super) fn bound_index(code: &mut [Site]) {
    /// How far back the write is looked for.
    const PATIENCE: usize = 16;
    let [before @ .., last] = code else { return };
    if !is_indexed_write(last.instruction.opcode) {
        return;
    }
    let mut recent = before
        .iter()
        .rev()
        .take(PATIENCE)
        .map(|site| site.instruction);
    let write = recent.find(|it| it.scalar_writes().contains(Sgpr::M0));
    let bound = write.and_then(|write| match (write.opcode, write.fields) {
        (Opcode::SMovB32, Fields::ScalarAlu(alu)) => alu.src[0].constant32(),
        (Opcode::SAndB32, Fields::ScalarAlu(alu)) => alu.src.iter().find_map(|it| it.constant32()),
        _ => None,
    });
    last.last_index = bound
        .and_then(|bound| bound.try_into().ok())
        .unwrap_or(u8::MAX);
}

/// The VGPR and the lane that a `v_writelane_b32` with a constant lane writes.
pub(crate) fn parks(instruction: &Instruction) -> Option<(Vgpr, u32)> {
    match (instruction.opcode, &instruction.fields) {
        (Opcode::VWritelaneB32, Fields::VectorAlu(alu)) => alu.vdst.zip(alu.src[1].constant32()),
        _ => None,
    }
}

/// Whether an instruction may store to a buffer, an image or a raw address.
pub fn writes_memory(opcode: Opcode) -> bool {
    match opcode.family() {
        Family::Memory(access) => !matches!(access, Access::Load(_) | Access::LoadFormat(_)),
        Family::Image(image) => matches!(image.kind, ImageKind::Store | ImageKind::Atomic(_)),
        _ => false,
    }
}

/// Fills in what `program` writes.
pub(super) fn survey(program: &mut Program) -> Result<(), Diagnostic> {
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
    sets.stride = width.div_ceil(64);
    sets.bits.clear();
    let mut open = SmallVec::<[(u32, u32); 16]>::new();
    for number in 0..program.nodes.len() {
        if let Some((last, set)) = &mut program.nodes[number].heads {
            *set = sets.add();
            open.push((*last, *set));
        }
        if let Some(&(_, set)) = open.last() {
            let node = &program.nodes[number];
            match (node.chore, node.test) {
                (Some(Chore::Select(_)), _) => sets.insert(set, Cell::SELECTOR),
                (Some(Chore::Pause(_)), _) => sets.insert(set, Cell::STRETCH),
                (_, Some(Test::Meeting)) => sets.insert(set, Cell::BOARD_HALF),
                _ => {}
            }
            for at in node.sites.clone() {
                written_cells(program, &program.sites[at as usize], |cell| {
                    sets.insert(set, cell)
                });
                for capture in program.choices.captures_at(at) {
                    sets.insert(set, Cell::variable(program, capture.variable));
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
                Some((_, lane)) => write(Cell(lanes.start + lane as usize % 64)),
                None => lanes.map(Cell).for_each(&mut write),
            }
        }
    }
}
