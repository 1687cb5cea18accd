//! VGPRs in a private array, for a program that indexes more of them than selects should pick among.
//!
//! Nothing says where the guest's array ends, so ours has every VGPR from the lowest that is indexed.
//! A register is written back lazily: before an indexed move, and at the end of each block between the
//! first such move and the last. It is then [`Def::STORED`], and a read loads it. So a register is stored
//! at most once for each write, it needs no phi, and a move costs the same however many are live.
//!
//! ```text
//! v_mov_b32      v9, 1       ; no code yet
//! v_movreld_b32  v8, v0      ; array[1] = 1; array[m0] = v0
//! v_movrels_b32  v2, v8      ; v2 = array[m0]
//! v_add_f32      v3, v9, v2  ; loads array[1]
//! ```

use std::ops::{Range, RangeInclusive};

use mersey_gcn::Vgpr;
use mersey_ir::{Array, Op, Space, Type, Value};

use super::{Def, Register, RegisterFile};

pub(crate) const SPACE: Space = Space::Private(Array::Registers);

#[derive(Clone, Debug)]
pub(crate) struct VgprArray {
    pub vgprs: Range<usize>,
    /// Whole loops, from the first that has an indexed move to the last.
    pub blocks: RangeInclusive<u32>,
    /// For each register, the def that was loaded to be written over in some lanes.
    loaded: Vec<Option<Def>>,
}

impl VgprArray {
    pub fn new(vgprs: Range<usize>, blocks: RangeInclusive<u32>) -> Self {
        Self {
            loaded: vec![None; vgprs.len()],
            vgprs,
            blocks,
        }
    }
}

impl RegisterFile {
    fn index_of(&self, vgpr: Vgpr) -> usize {
        vgpr.index() - self.array.as_ref().map_or(0, |it| it.vgprs.start)
    }

    /// What a VGPR that is stored holds now.
    #[cold]
    pub(super) fn load_stored(&mut self, vgpr: Vgpr) -> Def {
        let index = self.b.uint(self.index_of(vgpr) as u32);
        let value = self.b.load(SPACE, [Value::TRUE, index]);
        self.hold(value)
    }

    /// The same, for a write that leaves some lanes alone.
    #[cold]
    pub(super) fn load_to_merge(&mut self, vgpr: Vgpr) -> Def {
        let (def, index) = (self.load_stored(vgpr), self.index_of(vgpr));
        if let Some(array) = &mut self.array {
            array.loaded[index] = Some(def);
        }
        def
    }

    /// Brings the array up to date.
    pub fn store_vgprs(&mut self) {
        let Some(mut array) = self.array.take() else {
            return;
        };
        for ((vgpr, loaded), index) in array.vgprs.clone().zip(&mut array.loaded).zip(0..) {
            let whole = std::mem::replace(
                &mut self.regs[Register::vgpr(Vgpr(vgpr as u8)).0],
                Def::STORED,
            );
            if whole == Def::STORED {
                continue;
            }
            // Lanes that are off store nothing, so that the lane form can leave them out.
            let (mut writes, mut def, loaded) = (Vec::new(), whole, loaded.take());
            while loaded.is_some()
                && let Some((value, mask, previous)) = self.as_write(def)
            {
                writes.push((mask, value));
                def = previous;
            }
            if loaded != Some(def) {
                writes = vec![(Value::TRUE, whole)];
            }
            for (mask, value) in writes.into_iter().rev() {
                let args = [mask, self.b.uint(index), self.value(value, Type::U32)];
                self.b.effect(Op::Store(SPACE), args);
            }
        }
        self.array = Some(array);
    }
}
