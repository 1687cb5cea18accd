//! How a compute shader starts.

use mersey_gcn::{Register, Sgpr, Vgpr};
use mersey_interface::Cause;
use mersey_ir::{Input, Op, Relation, Type, Value};

use crate::lift::Lifter;

/// The most threads in a workgroup.
const MAX_THREADS: u64 = 1024;

/// The most threads along z that every Vulkan device takes.
const MAX_DEPTH: u32 = 64;

/// What a compute shader may take for granted about its waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Launch {
    /// They are filled as the hardware fills them.
    AsOnHardware,
    /// Any of them may be partly filled.
    Partial,
}

impl Lifter<'_, '_> {
    pub(super) fn start_compute(&mut self) -> bool {
        let size = [0, 1, 2].map(|axis| Register::COMPUTE_NUM_THREAD_X.plus(axis));
        let size = size.map(|register| self.state.bits(register, 0xffff));
        let threads: u64 = size.iter().map(|&count| u64::from(count)).product();
        if !(1..=MAX_THREADS).contains(&threads) {
            let [x, y, z] = size;
            let message = format!("a workgroup has 1 to {MAX_THREADS} threads, not {x}x{y}x{z}");
            return self.refuse(Cause::BadState, &message);
        }
        let is_flattened = size[2] > MAX_DEPTH;
        self.module.group_size = if is_flattened {
            [threads as u32, 1, 1]
        } else {
            size
        };

        let is_full = threads.is_multiple_of(64) && self.task.launch == Launch::AsOnHardware;
        let launched = if is_full {
            Value::TRUE
        } else {
            self.w.b.input(Input::Launched, Type::Bool)
        };
        self.w.set_mask(Sgpr::EXEC_LO, launched);
        // A lane without a thread may have a position beyond the group.
        if is_full {
            self.w.b.assume_group(self.module.group_size);
        }

        for axis in (0..3).filter(|&axis| size[usize::from(axis)] > 1) {
            let thread = if is_flattened {
                self.position_in(size, axis.into())
            } else {
                self.input(Input::ThreadId(axis))
            };
            self.w
                .write_lanes(Vgpr(axis), self.w.hold(thread), launched);
        }
        true
    }

    /// A thread's position in a group of some size, which the host runs as one row.
    fn position_in(&mut self, size: [u32; 3], axis: usize) -> Value {
        let thread = self.input(Input::ThreadId(0));
        let b = &mut self.w.b;
        let along = b.with(Op::UDiv, thread, size[..axis].iter().product());
        let rows = if axis == 2 {
            Value::ZERO
        } else {
            b.with(Op::UDiv, along, size[axis])
        };
        let start = b.with(Op::Mul, rows, size[axis]);
        b.apply(Op::Sub, [along, start])
    }

    /// The count of waves in bits 0-5, the wave's number from bit 6, and bit 31 in the first wave.
    pub(super) fn group_information(&mut self) -> Value {
        let waves = self.module.group_size.iter().product::<u32>().div_ceil(64);
        let wave = if waves == 1 {
            Value::ZERO
        } else {
            self.input(Input::WaveIndex)
        };
        let b = &mut self.w.b;
        let (is_first, first_bit) = (b.is(wave, Relation::EQ, 0), b.uint(1 << 31));
        let number = b.with(Op::Shl, wave, 6);
        let rest = b.select(is_first, first_bit, number);
        b.with(Op::BitOr, rest, waves)
    }
}
