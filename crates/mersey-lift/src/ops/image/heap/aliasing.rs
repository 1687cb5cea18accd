//! An image of the heap and a buffer over the same memory, which are separate objects on the host.
//!
//! For a binding, the draw is asked whether the two overlap. Here only the running shader knows, so it
//! makes the same test, in units of 256 bytes, and lists the T# as approximated.

use mersey_gcn::{DataFormat, Fields, ImageType};
use mersey_interface::heap::misses;
use mersey_interface::{Constant, Slot};
use mersey_ir::{Extent, Op, Relation, Value};

use super::shape::VOLUME;
use crate::cfg::writes_memory;
use crate::ops::Lifter;
use crate::ops::image::IMAGE;

/// With more buffers than this to test, the shader is approximate.
const MAX_BUFFERS: usize = 16;

impl Lifter<'_, '_> {
    pub(super) fn report_aliased_buffers(&mut self) {
        let buffers = self.buffers_in_exchange();
        if buffers.is_empty() {
            return;
        }
        if buffers.len() > MAX_BUFFERS {
            return self.report_unseen_store();
        }
        let [start, end] = self.first_level();
        let mut overlaps = Value::FALSE;
        for buffer in buffers {
            let (other, b) = (self.records_of(buffer.descriptor), &mut self.w.b);
            let tests = [(start, other[1]), (other[0], end)]
                .map(|(x, y)| b.test(Op::UCmp(Relation::LT), x, y));
            let meets = b.and(tests[0], tests[1]);
            overlaps = b.or(overlaps, meets);
        }
        let (is_image, words, b) = (self.is_image(), self.look_ups().words[0], &mut self.w.b);
        let (overlaps, tag) = (b.and(is_image, overlaps), b.uint(misses::INEXACT));
        self.report_miss(overlaps, tag, &words);
    }

    /// The buffers that may have been stored to by now, and if this instruction stores, those that
    /// may be used after a store.
    fn buffers_in_exchange(&mut self) -> Vec<Extent> {
        let (program, inst) = (self.program, self.inst());
        let mut all = match inst.is_late {
            true => self.stored_extents().to_vec(),
            false => Vec::new(),
        };
        if writes_memory(inst.opcode) {
            let loads = program.insts.iter().zip(0..).filter(|&(it, _)| {
                it.is_late && matches!(it.fields, Fields::Buffer(_)) && it.ring.is_none()
            });
            all.extend(program.declared_extents(&Vec::from_iter(loads.map(|it| it.1))));
        }
        all.retain(|it| !it.is_image());
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Where a V#'s records start and end.
    fn records_of(&mut self, slot: Slot) -> [Value; 2] {
        let [low, high] = [0, 1].map(|at| self.w.b.word(Constant::Word(Slot(slot.0 + at))));
        let (bytes, b) = (self.w.b.word(Constant::BufferBytes(slot)), &mut self.w.b);
        let parts = [b.with(Op::Shr, low, 8), b.with(Op::Shl, high, 24)];
        let start = b.apply(Op::BitOr, parts);
        let odd = [low, bytes].map(|it| b.with(Op::BitAnd, it, 0xff));
        let odd = b.apply(Op::Add, odd);
        let lengths = [b.with(Op::Shr, bytes, 8), self.units(odd, 8)];
        let length = self.w.b.apply(Op::Add, lengths);
        [start, self.w.b.apply(Op::Add, [start, length])]
    }

    /// The same for the image's first level, if it had no padding.
    fn first_level(&mut self) -> [Value; 2] {
        let [width, height, depth] = [0, 1, 2].map(|axis| self.full_extent(VOLUME.handle, axis));
        let kind = IMAGE.image_type;
        let is_volume = self.field_is(kind, Relation::EQ, ImageType::D3.bits());
        let (start, shift) = (self.look_ups().words[0][0], self.texel_shift());
        let texels = self.w.b.apply(Op::Mul, [width, height]);
        // In two steps, so that the largest slice does not overflow.
        let sixteens = self.units(texels, 4);
        let sixteens = self.w.b.apply(Op::Shl, [sixteens, shift]);
        let (slice, b) = (self.units(sixteens, 4), &mut self.w.b);
        let volume = b.apply(Op::Mul, [slice, depth]);
        let length = b.select(is_volume, volume, slice);
        [start, b.apply(Op::Add, [start, length])]
    }

    /// The base-2 logarithm of the bytes in a texel, rounded up. Each of its bits is read from a mask
    /// over all formats.
    fn texel_shift(&mut self) -> Value {
        let shift_of = |format: &DataFormat| match format.is_block_compressed() {
            true => 0,
            false => format.bytes().next_power_of_two().ilog2(),
        };
        let (field, formats) = self.data_formats();
        let code = self.field(field);
        (0..3).fold(Value::ZERO, |shift, bit| {
            let own = self.flag_at(code, formats.iter().map(|it| shift_of(it) >> bit & 1 != 0));
            let b = &mut self.w.b;
            let own = b.with(Op::Shl, own, bit);
            b.apply(Op::BitOr, [shift, own])
        })
    }

    /// How many units of 2 to the `bits` hold a count.
    fn units(&mut self, count: Value, bits: u32) -> Value {
        let rounded = self.w.b.with(Op::Add, count, (1 << bits) - 1);
        self.w.b.with(Op::Shr, rounded, bits)
    }
}
