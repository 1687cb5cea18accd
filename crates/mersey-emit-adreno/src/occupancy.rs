//! What a wave may take of its core. The waves that meet at a barrier must all be resident, or the
//! first would wait for ever, so they share the core's registers and its branch stack.

use mersey_adreno_isa::Register;
use mersey_interface::HostStage;
use mersey_interface::adreno::Generation;
use mersey_ir::{Op, Scope, Value};

use crate::{Source, WAVE_SIZE};

/// The most waves that a core holds. It starts them in pairs.
const MAX_WAVES: u32 = 16;
/// The entries of the branch stack that the pairs share.
pub(crate) const STACK_ENTRIES: u32 = 64;

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub wave_size: u32,
    /// The registers of a lane, in components.
    pub registers: u32,
    pub branch_stack: u32,
}

impl Budget {
    pub fn of(source: Source<'_>, generation: Generation) -> Self {
        let is_compute = source.module.stage == HostStage::Compute;
        let threads = if is_compute {
            source.module.threads()
        } else {
            1
        };
        // The rows of four registers that the pairs share. A doubled wave takes two for each.
        let (wave_size, rows) = match generation {
            Generation::A4xx if threads <= MAX_WAVES * 32 => (32, 48),
            Generation::A4xx => (64, 24),
            _ => (WAVE_SIZE, 96),
        };
        let is_barrier = |&it: &Value| source.ir[it].op == Op::Barrier(Scope::Workgroup);
        let pairs = match threads.div_ceil(2 * wave_size) {
            pairs @ 2.. if source.schedule.all().iter().any(is_barrier) => pairs,
            _ => 1,
        };
        Self {
            wave_size,
            registers: Register::SHARED.min(rows / pairs * 4),
            branch_stack: STACK_ENTRIES / pairs,
        }
    }
}
