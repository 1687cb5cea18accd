//! Calls in progress. A subroutine is another piece of code for each chain of calls that leads to it.

use mersey_gcn::{Fields, Flow, Instruction, Isa, Opcode};
use rustc_hash::FxHashMap;

use super::source::Location;

/// The deepest that calls may nest.
pub(super) const MAX_CALL_DEPTH: u32 = 16;

/// An instruction within one call. Frame 0 is the program itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub frame: u32,
    pub location: Location,
}

impl Place {
    pub const ENTRY: Self = Self {
        frame: 0,
        location: Location::ENTRY,
    };

    pub fn plus(self, dwords: i64) -> Self {
        Self {
            location: self.location.plus(4 * dwords as i32),
            ..self
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Frames {
    /// For each frame after the first, where it returns to and its depth.
    calls: Vec<(Place, u32)>,
    by_return: FxHashMap<Place, u32>,
}

impl Frames {
    pub fn clear(&mut self) {
        self.calls.clear();
        self.by_return.clear();
    }

    fn call(&self, frame: u32) -> Option<(Place, u32)> {
        Some(self.calls[frame.checked_sub(1)? as usize])
    }

    pub fn returns_to(&self, frame: u32) -> Option<Location> {
        self.call(frame).map(|it| it.0.location)
    }

    /// Where a jump to `location` leads, if the instruction after it is `next`. `None` if it is a call
    /// that would nest too deep.
    pub fn follow(&mut self, flow: Flow, next: Place, location: Location) -> Option<Place> {
        let frame = match (self.call(next.frame), flow) {
            (Some((back, _)), _) if back.location == location => back.frame,
            (Some((_, MAX_CALL_DEPTH)), Flow::SwapPc { .. } | Flow::Call(..)) => return None,
            (call, Flow::SwapPc { .. } | Flow::Call(..)) => {
                *self.by_return.entry(next).or_insert_with(|| {
                    self.calls.push((next, call.map_or(1, |it| it.1 + 1)));
                    self.calls.len() as u32
                })
            }
            _ => next.frame,
        };
        Some(Place { frame, location })
    }
}

/// Where control goes after an instruction, in dwords from its start, with no debugger and no trap
/// handler.
#[inline]
pub(crate) fn flow(instruction: &Instruction) -> Flow {
    match (instruction.flow(0), instruction.opcode, &instruction.fields) {
        (Flow::Branch(mersey_gcn::BranchCondition::Debug, _), ..) => Flow::Next,
        (_, Opcode::SSetkill, Fields::ScalarAlu(alu)) if alu.imm & 1 != 0 => Flow::End,
        (Flow::ReturnFromTrap, _, Fields::ScalarAlu(alu)) => Flow::SetPc(alu.src[0]),
        (flow, ..) => flow,
    }
}

/// The most dwords that an instruction has.
#[inline]
pub(super) fn longest(isa: Isa) -> u8 {
    if isa.is_rdna() { 5 } else { 2 }
}
