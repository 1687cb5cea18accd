//! Rebuilds a program so that each image instruction whose descriptor is looked up can branch on
//! what it finds.
//!
//! ```text
//! look up ─ way 0? ─ way 1? ─ … ─ general? ───────────── miss
//!             │        │             │                    │
//!           host     host         general (─ taps ⟲ ─ filtered)
//!             └────────┴─────────────┴────────────────────┴─ join
//! ```

use mersey_gcn::{Family, ImageKind};
use mersey_interface::{Cause, Diagnostic, Host};

use super::{Chore, Node, Program, Site, Test, writes};
use crate::heap::host_ways;
use crate::resolve::DescriptorKind;

/// Each costs thousands of instructions, for all the ways in which it may be done.
const MAX_LOOK_UPS: usize = 512;

/// What one node does for such an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// The host does the work, in the way with this number.
    Host(u8),
    /// The shader does it. A sample then goes on with the next two.
    General,
    Taps,
    Filtered,
    Miss,
    /// Writes the result of the way that was taken.
    Join,
}

impl Site {
    /// Whether the CPU finds the one T# of an image instruction, and any S#.
    #[inline]
    pub(crate) fn has_single_descriptors(&self) -> bool {
        let has_sampler =
            matches!(self.instruction.opcode.family(), Family::Image(it) if it.uses_sampler());
        self.descriptor.is_some() && self.words.is_some() == has_sampler
    }
}

impl Program {
    /// Whether a site is an image instruction with a descriptor that has no bindings.
    pub(crate) fn is_unbound(&self, at: u32) -> bool {
        let site = &self.sites[at as usize];
        let Family::Image(operation) = site.instruction.opcode.family() else {
            return false;
        };
        let lacks =
            |single: Option<_>, kind| single.is_none() && self.choices.get(at, kind).is_none();
        lacks(site.descriptor, DescriptorKind::Image)
            || operation.uses_sampler() && lacks(site.words, DescriptorKind::Sampler)
    }

    /// Whether a site needs the heap. The size of an image is in its T#.
    pub(crate) fn looks_up(&self, at: u32) -> bool {
        let family = self.sites[at as usize].instruction.opcode.family();
        self.is_unbound(at)
            && !matches!(family, Family::Image(it) if it.kind == ImageKind::ResourceInfo)
    }

    pub(crate) fn has_look_ups(&self) -> bool {
        self.picks_images && (0..self.sites.len() as u32).any(|at| self.looks_up(at))
    }

    /// Gives each look-up its nodes.
    pub(crate) fn branch_on_look_ups(&mut self, host: &Host) -> Result<(), Diagnostic> {
        let mut look_ups = (0..self.sites.len() as u32).filter(|&at| self.looks_up(at));
        if let Some(at) = look_ups.nth(MAX_LOOK_UPS) {
            let message = format!("more than {MAX_LOOK_UPS} image instructions use the heap");
            return Err(self.sites[at as usize].diagnose(Cause::Limit, message));
        }
        let mut nodes = Vec::new();
        // For each old node, the first and the last of those that it becomes.
        let mut ranges = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let (first, mut start) = (nodes.len(), node.sites.start);
            for at in node.sites.clone().filter(|&at| self.looks_up(at)) {
                let sites = std::mem::replace(&mut start, at + 1)..at + 1;
                nodes.push(Node {
                    sites,
                    ..Node::jump(nodes.len() as u32 + 1)
                });
                self.add_ways(&mut nodes, at, host);
            }
            nodes.push(Node {
                sites: start..node.sites.end,
                heads: None,
                ..node.clone()
            });
            ranges.push([first, nodes.len() - 1]);
        }
        for (old, &[first, last]) in self.nodes.iter().zip(&ranges) {
            nodes[last]
                .successors
                .iter_mut()
                .for_each(|to| *to = ranges[*to as usize][0] as u32);
            nodes[first].heads = old
                .heads
                .map(|(end, set)| (ranges[end as usize][1] as u32, set));
        }
        self.nodes = nodes;
        writes::survey(self)
    }

    fn add_ways(&self, nodes: &mut Vec<Node>, at: u32, host: &Host) {
        let site = &self.sites[at as usize];
        let ways = host_ways(self, site, host).len() as u32;
        let has_taps = matches!(site.instruction.opcode.family(),
            Family::Image(it) if matches!(it.kind, ImageKind::Sample | ImageKind::Gather));
        let general = nodes.len() as u32 + 2 * ways + 1;
        let miss = general + if has_taps { 3 } else { 1 };
        let part = |part, node| Node {
            chore: Some(Chore::LookUp(at, part)),
            ..node
        };
        for way in 0..ways {
            let test = nodes.len() as u32;
            nodes.push(Node::branch(Test::OfLookUp, [test + 1, test + 2]));
            nodes.push(part(Part::Host(way as u8), Node::jump(miss + 1)));
        }
        nodes.push(Node::branch(Test::OfLookUp, [general, miss]));
        nodes.push(part(
            Part::General,
            Node::jump(if has_taps { general + 1 } else { miss + 1 }),
        ));
        if has_taps {
            let taps = Node::branch(Test::OfLookUp, [general + 1, general + 2]);
            nodes.push(Node {
                heads: Some((general + 1, 0)),
                ..part(Part::Taps, taps)
            });
            nodes.push(part(Part::Filtered, Node::jump(miss + 1)));
        }
        nodes.push(part(Part::Miss, Node::jump(miss + 1)));
        nodes.push(part(Part::Join, Node::jump(miss + 2)));
    }
}
