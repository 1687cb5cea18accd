//! Picks the constant buffers that the CPU reads for the shader. Their words fit among the push
//! constants, so the shader needs neither their binding nor the load of its descriptor.

use mersey_gcn::{Family, ScalarBase};
use mersey_interface::Slot;

use crate::cfg::{Mode, Program};

#[derive(Debug, Default)]
pub(super) struct SmallBuffers {
    /// Each load from a buffer: its V#, its words, how many those are, and its instruction.
    loads: Vec<(Option<Slot>, Option<Slot>, u8, u32)>,
}

impl SmallBuffers {
    /// Takes the words away from the loads of every other buffer.
    pub fn choose(&mut self, program: &mut Program, mode: Mode) {
        self.loads.clear();
        for (inst, at) in program.accesses() {
            if let Family::ScalarLoad(load) = inst.opcode.family()
                && load.base == ScalarBase::Buffer
            {
                self.loads
                    .push((inst.descriptor, inst.words, load.dwords, at));
            }
        }
        self.loads.sort_unstable();
        let may_read = !mode.constants_on_gpu && !program.writes_memory;
        let mut room = if may_read {
            mode.layout[program.role.host_stage()].push_bytes / 4
        } else {
            0
        };
        for loads in self.loads.chunk_by(|a, b| a.0 == b.0) {
            let distinct = loads.chunk_by(|a, b| a.1 == b.1);
            let dwords: Option<u32> = distinct.map(|it| it[0].1.map(|_| u32::from(it[0].2))).sum();
            match dwords.and_then(|dwords| room.checked_sub(dwords)) {
                Some(rest) => room = rest,
                None => loads
                    .iter()
                    .for_each(|it| program.insts[it.3 as usize].words = None),
            }
        }
    }
}
