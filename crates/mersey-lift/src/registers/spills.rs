//! Scalars that a shader spills in the lanes of a VGPR. Each such lane has a register, so they come back
//! as they were.

use mersey_gcn::{Operand, Vgpr};
use mersey_ir::{Input, Op, Relation, Type, Value};

use super::{Def, Register, RegisterFile};

impl RegisterFile {
    #[inline]
    pub fn has_spills(&self) -> bool {
        !self.spills.is_empty()
    }

    /// The register of the lane that a VGPR and a constant lane number name, if lanes of it are
    /// followed.
    pub fn spill_slot<const N: usize>(&self, operands: [Operand; N]) -> Option<Register> {
        let [Operand::Vgpr(vgpr), lane, ..] = operands[..] else {
            return None;
        };
        let lanes = Register::lanes(&self.spills, self.vgprs, vgpr)?;
        Some(Register(
            lanes.start + (lane.constant32()? % self.b.lanes()) as usize,
        ))
    }

    /// Forgets the scalars that are spilled in a VGPR.
    pub fn drop_spills(&mut self, vgpr: Vgpr) {
        if let Some(lanes) = Register::lanes(&self.spills, self.vgprs, vgpr) {
            self.regs[lanes].fill(self.blank);
        }
    }

    /// Runs `v_writelane_b32`.
    pub fn write_lane(&mut self, vgpr: Vgpr, source: Operand, lane: Operand) {
        let value = self.def(source);
        let (own, number) = (self.b.input(Input::Lane, Type::U32), self.lane_number(lane));
        let mask = self.b.test(Op::UCmp(Relation::EQ), own, number);
        match self.spill_slot([Operand::Vgpr(vgpr), lane]) {
            Some(reg) => {
                let value = if value == Def::BLANK {
                    self.hold(Value::ZERO)
                } else {
                    value
                };
                self.set(reg, value)
            }
            None => self.drop_spills(vgpr),
        }
        self.merge_into(vgpr, value, mask);
    }

    /// Runs `v_readlane_b32`.
    pub fn read_lane(&mut self, source: Operand, lane: Operand) -> Def {
        match self.spill_slot([source, lane]).map(|reg| self.get(reg)) {
            Some(spilled) if spilled != Def::BLANK => spilled,
            _ => {
                let value = self.in_all_lanes(source, Type::U32);
                let lane = self.lane_number(lane);
                let value = self.b.apply(Op::ReadLane, [value, lane]);
                self.hold(value)
            }
        }
    }

    fn lane_number(&mut self, lane: Operand) -> Value {
        let lane = self.operand(lane, Type::U32);
        let last = self.b.lanes() - 1;
        self.b.with(Op::BitAnd, lane, last)
    }
}
