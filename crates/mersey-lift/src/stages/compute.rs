//! How a compute shader starts.

use mersey_gcn::{NumThreads, Register, Sgpr, SystemVgpr};
use mersey_interface::Cause;
use mersey_ir::{Input, Launch, Op, Relation, Type, Value};

use super::Interface;

/// The most threads in a workgroup.
const MAX_THREADS: u64 = 1024;

/// The most threads along z that every Vulkan device takes.
const MAX_DEPTH: u32 = 64;

impl Interface<'_, '_, '_> {
    pub(super) fn start_compute(&mut self, launch: Launch) {
        let size = [0, 1, 2].map(|axis| Register::COMPUTE_NUM_THREAD_X.plus(axis));
        let size = size.map(|register| self.state.field(register.field(NumThreads::FIELDS.full)));
        let threads: u64 = size.iter().map(|&count| u64::from(count)).product();
        if !(1..=MAX_THREADS).contains(&threads) {
            let [x, y, z] = size;
            let message = format!("a workgroup has 1 to {MAX_THREADS} threads, not {x}x{y}x{z}");
            return self.errors.note(None, Cause::BadState, &message);
        }
        let is_flattened = size[2] > MAX_DEPTH;
        self.module.group_size = if is_flattened {
            [threads as u32, 1, 1]
        } else {
            size
        };

        let is_full = threads.is_multiple_of(self.w.b.lanes().into()) && launch != Launch::Partial;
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
            let vgpr = self.program.system_vgpr(SystemVgpr::ThreadId(axis));
            self.w.write_lanes(vgpr, self.w.hold(thread), launched);
        }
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

    /// The count of waves, above it the wave's number, and bit 31 in the first wave.
    pub(super) fn group_information(&mut self) -> Value {
        const COUNT_BITS: u32 = 6;
        let waves = self.module.threads().div_ceil(self.w.b.lanes());
        let wave = if waves == 1 {
            Value::ZERO
        } else {
            self.input(Input::WaveIndex)
        };
        let b = &mut self.w.b;
        let is_first = b.is(wave, Relation::EQ, 0);
        let [first, other] = [1 << 31 | waves, waves].map(|it| b.uint(it));
        let parts = [
            b.with(Op::Shl, wave, COUNT_BITS),
            b.select(is_first, first, other),
        ];
        b.apply(Op::BitOr, parts)
    }
}
