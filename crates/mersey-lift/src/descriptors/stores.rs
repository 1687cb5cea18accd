//! What a program stores to, and which of its instructions may run after it has.

use mersey_gcn::{DescriptorKind, Fields, Opcode, Segment};
use mersey_ir::Extent;
use mersey_resolve::{State, extent_of};
use smallvec::SmallVec;

use crate::cfg::{GuestInst, Program, invalidates, writes_memory};

/// Marks all from the first store or invalidation on, in the order of the blocks, and the loop
/// around it. A barrier counts too, since another wave may store on its way to one.
pub(crate) fn mark_late_insts(program: &mut Program) {
    if !program.writes_memory && !program.synchronises {
        return;
    }
    let starts = |at: u32| match program.insts[at as usize].opcode {
        // An L0 cache hides only the stores of its own workgroup.
        Opcode::SBarrier | Opcode::BufferGl0Inv => program.writes_memory,
        opcode => writes_memory(opcode) || invalidates(opcode),
    };
    let blocks = &program.blocks;
    let mut all = blocks.iter().zip(0..);
    let Some((number, first)) =
        all.find_map(|(block, number)| Some((number, block.insts.clone().find(|&at| starts(at))?)))
    else {
        return;
    };
    let outermost = blocks[..=number]
        .iter()
        .position(|block| block.heads.is_some_and(|(last, _)| last as usize >= number));
    let rest = first + 1..blocks[number].insts.end;
    let whole = blocks[outermost.unwrap_or(number + 1)..]
        .iter()
        .flat_map(|block| block.insts.clone());
    rest.chain(whole)
        .for_each(|at| program.insts[at as usize].is_late = true);
}

impl Program {
    /// The instructions that store to memory that is neither scratch nor a ring.
    pub(crate) fn global_stores(&self, state: &mut State<'_>) -> Vec<u32> {
        let is_global = |&(inst, _): &(&GuestInst, u32)| {
            writes_memory(inst.opcode) && inst.is_global(self, state)
        };
        self.accesses().filter(is_global).map(|it| it.1).collect()
    }

    /// What some instructions reach through the descriptors that the CPU finds, as those declare it.
    pub(crate) fn declared_extents(&self, insts: &[u32]) -> Vec<Extent> {
        let extents = insts
            .iter()
            .flat_map(|&at| self.extents(at).unwrap_or_default());
        let mut all = Vec::from_iter(extents.map(Extent::declared));
        all.sort_unstable();
        all.dedup();
        all
    }

    /// What a buffer or image instruction may reach, if the CPU finds its descriptors.
    pub(crate) fn extents(&self, at: u32) -> Option<SmallVec<[Extent; 1]>> {
        let inst = &self.insts[at as usize];
        let extent = |descriptor| match &inst.fields {
            Fields::Buffer(buffer) => extent_of(inst, buffer, descriptor),
            Fields::ScalarMemory(_) => Some(Extent::records(descriptor)),
            _ => Some(Extent::texels(descriptor)),
        };
        match (
            inst.descriptor,
            self.choices.get(at, DescriptorKind::Buffer),
        ) {
            (Some(descriptor), _) => Some([extent(descriptor)?].into()),
            (_, Some(all)) => all.iter().map(|it| extent(it.descriptor)).collect(),
            _ => None,
        }
    }
}

impl GuestInst {
    /// Whether it goes neither to a ring, nor to the lane's own scratch memory.
    pub(crate) fn is_global(&self, program: &Program, state: &mut State<'_>) -> bool {
        let may_be_scratch = program.rsrc2.scratch_en()
            && matches!(self.fields, Fields::Buffer(it) if !it.idxen && !it.addr64);
        let is_scratch = |it| state.buffer_layout(it).is_scratch(program.guest);
        let is_private = matches!(self.fields, Fields::Flat(it) if it.segment == Segment::Scratch);
        self.ring.is_none()
            && !is_private
            && !(may_be_scratch && self.descriptor.is_some_and(is_scratch))
    }
}
