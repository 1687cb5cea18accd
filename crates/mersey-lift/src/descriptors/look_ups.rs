//! Rebuilds a program so that each image instruction whose descriptor is looked up can branch on
//! what it finds.
//!
//! ```text
//! look up ─ way 0? ─ way 1? ─ … ─ general? ───────────── miss
//!             │        │             │                    │
//!           host     host         general (─ taps ⟲ ─ filtered)
//!             └────────┴─────────────┴────────────────────┴─ join
//! ```

use mersey_gcn::{DescriptorKind, Family, Fields, ImageKind, ImageModifiers as Has};
use mersey_interface::{Cause, Diagnostic, Features, Host};
use mersey_resolve::Way;
use mersey_resolve::heap::Usage;

use crate::cfg::{Epilogue, GuestBlock, GuestInst, Part, Program, Test};
use crate::registers::survey_writes;

/// Each costs thousands of instructions, for all the ways in which it may be done.
const MAX_LOOK_UPS: usize = 512;

impl GuestInst {
    /// Whether it has a T#. The descriptor of a ray's nodes is only read as numbers.
    #[inline]
    pub(crate) fn has_image(&self) -> bool {
        matches!(self.opcode.family(), Family::Image(it) if it.kind != ImageKind::Ray)
    }

    /// Whether the CPU finds the one T# of an image instruction, and any S#.
    #[inline]
    pub(crate) fn has_single_descriptors(&self) -> bool {
        let has_sampler = matches!(self.opcode.family(), Family::Image(it) if it.uses_sampler());
        self.descriptor.is_some() && self.words.is_some() == has_sampler
    }
}

impl Program {
    /// Whether an instruction is an image instruction with a descriptor that has no bindings.
    pub(crate) fn is_unbound(&self, at: u32) -> bool {
        let inst = &self.insts[at as usize];
        let Family::Image(operation) = inst.opcode.family() else {
            return false;
        };
        let lacks =
            |single: Option<_>, kind| single.is_none() && self.choices.get(at, kind).is_none();
        inst.has_image() && lacks(inst.descriptor, DescriptorKind::Image)
            || operation.uses_sampler() && lacks(inst.words, DescriptorKind::Sampler)
    }

    /// Whether an instruction needs the heap. The size of an image is in its T#.
    pub(crate) fn looks_up(&self, at: u32) -> bool {
        let family = self.insts[at as usize].opcode.family();
        self.is_unbound(at)
            && !matches!(family, Family::Image(it) if it.kind == ImageKind::ResourceInfo)
    }

    pub(crate) fn has_look_ups(&self) -> bool {
        self.picks_images && (0..self.insts.len() as u32).any(|at| self.looks_up(at))
    }

    /// Gives each look-up its blocks.
    pub(crate) fn branch_on_look_ups(&mut self, host: &Host) -> Result<(), Diagnostic> {
        let mut look_ups = (0..self.insts.len() as u32).filter(|&at| self.looks_up(at));
        if let Some(at) = look_ups.nth(MAX_LOOK_UPS) {
            let message = format!("more than {MAX_LOOK_UPS} image instructions use the heap");
            return Err(self.insts[at as usize].diagnose(Cause::Limit, message));
        }
        let mut blocks = Vec::new();
        // For each old block, the first and the last of those that it becomes.
        let mut ranges = Vec::with_capacity(self.blocks.len());
        for block in &self.blocks {
            let (first, mut start) = (blocks.len(), block.insts.start);
            for at in block.insts.clone().filter(|&at| self.looks_up(at)) {
                let insts = std::mem::replace(&mut start, at + 1)..at + 1;
                blocks.push(GuestBlock {
                    insts,
                    ..GuestBlock::jump(blocks.len() as u32 + 1)
                });
                self.add_ways(&mut blocks, at, host);
            }
            blocks.push(GuestBlock {
                insts: start..block.insts.end,
                heads: None,
                ..block.clone()
            });
            ranges.push([first, blocks.len() - 1]);
        }
        for (old, &[first, last]) in self.blocks.iter().zip(&ranges) {
            blocks[last]
                .successors
                .iter_mut()
                .for_each(|to| *to = ranges[*to as usize][0] as u32);
            blocks[first].heads = old
                .heads
                .map(|(end, set)| (ranges[end as usize][1] as u32, set));
        }
        self.blocks = blocks;
        survey_writes(self)
    }

    fn add_ways(&self, blocks: &mut Vec<GuestBlock>, at: u32, host: &Host) {
        let inst = &self.insts[at as usize];
        let ways = host_ways(self, inst, host).len() as u32;
        let has_taps = matches!(inst.opcode.family(),
            Family::Image(it) if matches!(it.kind, ImageKind::Sample | ImageKind::Gather));
        let general = blocks.len() as u32 + 2 * ways + 1;
        let miss = general + if has_taps { 3 } else { 1 };
        let part = |part, block| GuestBlock {
            epilogue: Some(Epilogue::LookUp(at, part)),
            ..block
        };
        for way in 0..ways {
            let test = blocks.len() as u32;
            blocks.push(GuestBlock::branch(Test::OfEpilogue, [test + 1, test + 2]));
            blocks.push(part(Part::Host(way as u8), GuestBlock::jump(miss + 1)));
        }
        blocks.push(GuestBlock::branch(Test::OfEpilogue, [general, miss]));
        blocks.push(part(
            Part::General,
            GuestBlock::jump(if has_taps { general + 1 } else { miss + 1 }),
        ));
        if has_taps {
            let taps = GuestBlock::branch(Test::OfEpilogue, [general + 1, general + 2]);
            blocks.push(GuestBlock {
                heads: Some((general + 1, 0)),
                ..part(Part::Taps, taps)
            });
            blocks.push(part(Part::Filtered, GuestBlock::jump(miss + 1)));
        }
        blocks.push(part(Part::Miss, GuestBlock::jump(miss + 1)));
        blocks.push(part(Part::Join, GuestBlock::jump(miss + 2)));
    }
}

/// What an instruction asks of the host, unless only the general way can serve it.
pub(crate) fn host_usage(program: &Program, inst: &GuestInst, host: &Host) -> Option<Usage> {
    let Family::Image(operation) = inst.opcode.family() else {
        return None;
    };
    let has = |modifier| operation.modifiers.contains(modifier);
    // Without arrays, each pair of an image and a sampler would need code of its own.
    Some(match operation.kind {
        _ if !host.has(Features::DESCRIPTOR_ARRAYS)
            || has(Has::PACKED)
            || has(Has::ROW)
            || has(Has::SAMPLES) =>
        {
            return None;
        }
        _ if has(Has::COMPARE) => Usage::Compare,
        _ if operation.uses_sampler() => Usage::Sample,
        ImageKind::Load if !(inst.is_late && program.writes_images) => Usage::Load,
        ImageKind::Store if host.has(Features::STORAGE_WRITE_WITHOUT_FORMAT) => Usage::Store,
        _ => return None,
    })
}

/// The ways in which the host may do the work of an instruction. An image that is bound needs only one.
pub(crate) fn host_ways(program: &Program, inst: &GuestInst, host: &Host) -> &'static [Way] {
    let has_layer = matches!(inst.fields, Fields::Image(it) if it.da);
    let ways = host_usage(program, inst, host).map_or(&[][..], |it| it.ways(has_layer));
    &ways[..if inst.descriptor.is_some() {
        ways.len().min(1)
    } else {
        ways.len()
    }]
}
