//! What a program stores to, and which of its instructions may run after it has.

use mersey_gcn::{DescriptorKind, Fields, Opcode};
use mersey_ir::Extent;
use mersey_resolve::{BufferLayout, State, extent_of};
use smallvec::SmallVec;

use crate::cfg::{Program, Site, invalidates, writes_memory};

/// Marks all from the first store or invalidation on, in the order of the nodes, and the loop
/// around it. A barrier counts too, since another wave may store on its way to one.
pub(crate) fn mark_late_sites(program: &mut Program) {
    if !program.writes_memory && !program.synchronises {
        return;
    }
    let starts = |at: u32| match program.sites[at as usize].instruction.opcode {
        Opcode::SBarrier => program.writes_memory,
        opcode => writes_memory(opcode) || invalidates(opcode),
    };
    let nodes = &program.nodes;
    let mut all = nodes.iter().zip(0..);
    let Some((number, first)) =
        all.find_map(|(node, number)| Some((number, node.sites.clone().find(|&at| starts(at))?)))
    else {
        return;
    };
    let outermost = nodes[..=number]
        .iter()
        .position(|node| node.heads.is_some_and(|(last, _)| last as usize >= number));
    let rest = first + 1..nodes[number].sites.end;
    let whole = nodes[outermost.unwrap_or(number + 1)..]
        .iter()
        .flat_map(|node| node.sites.clone());
    rest.chain(whole)
        .for_each(|at| program.sites[at as usize].is_late = true);
}

impl Program {
    /// The sites that store to memory that is neither scratch nor a ring.
    pub(crate) fn global_stores(&self, state: &mut State<'_>) -> Vec<u32> {
        let is_global = |&(site, _): &(&Site, u32)| {
            writes_memory(site.instruction.opcode) && site.is_global(self, state)
        };
        self.sites
            .iter()
            .zip(0..)
            .filter(is_global)
            .map(|it| it.1)
            .collect()
    }

    /// What some sites reach through the descriptors that the CPU finds, as those declare it.
    pub(crate) fn declared_extents(&self, sites: &[u32]) -> Vec<Extent> {
        let extents = sites
            .iter()
            .flat_map(|&at| self.extents(at).unwrap_or_default());
        let mut all = Vec::from_iter(extents.map(Extent::declared));
        all.sort_unstable();
        all.dedup();
        all
    }

    /// What a buffer or image instruction may reach, if the CPU finds its descriptors.
    pub(crate) fn extents(&self, at: u32) -> Option<SmallVec<[Extent; 1]>> {
        let site = &self.sites[at as usize];
        let extent = |descriptor| match &site.instruction.fields {
            Fields::Buffer(buffer) => extent_of(buffer, descriptor),
            _ => Some(Extent::texels(descriptor)),
        };
        match (
            site.descriptor,
            self.choices.get(at, DescriptorKind::Buffer),
        ) {
            (Some(descriptor), _) => Some([extent(descriptor)?].into()),
            (_, Some(all)) => all.iter().map(|it| extent(it.descriptor)).collect(),
            _ => None,
        }
    }
}

impl Site {
    /// Whether it goes neither to a ring, nor to the lane's own scratch memory.
    pub(crate) fn is_global(&self, program: &Program, state: &mut State<'_>) -> bool {
        let may_be_scratch = program.rsrc2.scratch_en()
            && matches!(self.instruction.fields, Fields::Buffer(it) if !it.idxen && !it.addr64);
        let is_scratch = |it| state.buffer_layout(it) == BufferLayout::scratch(program.guest);
        self.ring.is_none() && !(may_be_scratch && self.descriptor.is_some_and(is_scratch))
    }
}
