//! The trace of one wave: a line for each instruction, with the registers that it changed.

use mersey_gcn::{Instruction, Sgpr};

use crate::wave::Wave;

/// Whose instructions a trace shows. The default is the very first lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Watch {
    /// The workgroup's x, y and z.
    pub group: [u32; 3],
    /// The wave's number in its group.
    pub wave: u32,
    /// The lane whose vector registers are shown.
    pub lane: u32,
}

/// One write of one lane to guest memory.
#[derive(Clone, Debug)]
pub struct Store {
    /// The bytes that were written.
    pub addresses: std::ops::Range<u64>,
    /// The instruction's offset in bytes.
    pub offset: i64,
    /// The instruction.
    pub instruction: Instruction,
    /// The workgroup's x, y and z.
    pub group: [u32; 3],
    /// The wave's number in its group.
    pub wave: u32,
}

pub(crate) struct Tracer<'a> {
    pub watch: Watch,
    pub out: &'a mut dyn FnMut(&str),
}

impl Tracer<'_> {
    pub fn line(&mut self, offset: i64, instruction: &Instruction, before: &Wave, after: &Wave) {
        let lane = self.watch.lane as usize;
        let mut changes = Vec::new();
        for (number, (old, new)) in (0..).zip(before.sgprs.iter().zip(after.sgprs)) {
            let name = || match number < after.isa.sgprs() {
                true => format!("s{number}"),
                false => Sgpr(number).to_string(),
            };
            changes.extend((*old != new).then(|| format!("{}={new:#010x}", name())));
        }
        for (number, (old, new)) in before.vgprs.iter().zip(&after.vgprs).enumerate() {
            changes
                .extend((old[lane] != new[lane]).then(|| format!("v{number}={:#010x}", new[lane])));
        }
        changes.extend((before.scc != after.scc).then(|| format!("scc={}", u8::from(after.scc))));
        changes.extend((before.mode != after.mode).then(|| format!("mode={:#010x}", after.mode.0)));
        let line = format!(
            "{offset:#06x}  {:<56} {}",
            instruction.to_string(),
            changes.join(" ")
        );
        (self.out)(line.trim_end());
    }
}
