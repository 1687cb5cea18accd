//! Reads that may have to see what the shader itself has stored, through another descriptor.
//!
//! Two buffers are the same memory on the host, and so are two storage views of an image. But a
//! buffer and an image are separate objects, and Vulkan does not show a store to a sampler.

use mersey_interface::Cause;
use mersey_ir::{Address, Aliasing, Extent, Overlap, Region, Size};
use smallvec::SmallVec;

use super::Lifter;
use crate::cfg::writes_memory;

/// The most stored extents that a read is proved apart from. Each costs a question at every draw.
const MAX_EXTENTS: usize = 8;

impl Lifter<'_, '_> {
    /// The extents that the shader may have stored to by now, of those that `count`, and that
    /// overlap what this instruction `reads`.
    fn stores_among(&mut self, reads: Extent, counts: fn(Extent) -> bool) -> SmallVec<[Extent; 2]> {
        if !self.inst().is_late {
            return SmallVec::new();
        }
        let stored = self.stored_extents().iter().copied();
        let mut candidates = SmallVec::from_iter(stored.filter(|&it| counts(it)));
        candidates.retain(|it| self.state.overlap(*it, reads) != Overlap::Apart);
        candidates
    }

    /// All that the program stores to through descriptors that the CPU finds.
    pub(super) fn stored_extents(&mut self) -> &[Extent] {
        let program = self.program;
        self.memory
            .stored
            .get_or_insert_with(|| program.declared_extents(&program.global_stores(self.state)))
    }

    /// Whether no store of the program reaches an extent, before this instruction or after it.
    pub(super) fn is_never_stored(&mut self, reads: Extent) -> bool {
        let program = self.program;
        if !self.memory.is_written {
            return true;
        }
        let all = self.memory.reached.get_or_insert_with(|| {
            let stores = program.global_stores(self.state);
            let extents: Option<Vec<_>> = stores.iter().map(|&at| program.extents(at)).collect();
            let mut all = extents?.concat();
            all.sort_unstable();
            all.dedup();
            (all.len() <= MAX_EXTENTS && !program.synchronises).then_some(all)
        });
        let is_apart = |&it: &Extent| self.state.overlap(it, reads) == Overlap::Apart;
        all.as_ref().is_some_and(|all| all.iter().all(is_apart))
    }

    pub(super) fn stores_before(&mut self, reads: Extent) -> SmallVec<[Extent; 2]> {
        self.stores_among(reads, |_| true)
    }

    pub(super) fn report_unseen_store(&mut self) {
        let message = "it may read what the shader has stored, and on the host a store to a buffer \
                       reaches only buffers, and one to an image only loads from images";
        self.approximate(Cause::Ordering, message);
    }

    pub(super) fn check_buffer_sees_stores(&mut self, reads: Extent) {
        if !self.stores_among(reads, Extent::is_image).is_empty() {
            self.report_unseen_store();
        }
    }

    /// Notes a sample of an image, which is one of the heap if it has no extent.
    pub(super) fn note_sample(&mut self, reads: Option<Extent>) {
        let region = reads.map_or(Region::Heap, Region::Bound);
        self.touch(region, Address::Unknown, Size::ONE);
        let follows_store = match reads {
            Some(reads) => !self.stores_before(reads).is_empty() || self.follows_store_to_heap(),
            None => self.inst().is_late && self.program.writes_images,
        };
        if follows_store {
            self.report_unseen_store();
        }
    }

    /// Whether the shader may by now have stored to an image that could be any.
    pub(super) fn follows_store_to_heap(&mut self) -> bool {
        let program = self.program;
        let stores =
            |at: u32| program.looks_up(at) && writes_memory(program.insts[at as usize].opcode);
        program.picks_images
            && self.inst().is_late
            && *self
                .memory
                .stores_to_heap
                .get_or_insert_with(|| (0..program.insts.len() as u32).any(stores))
    }
}
