//! Scalars that a shader parks in the lanes of a VGPR. Each such lane has a cell, so they come back
//! as they were.

use mersey_gcn::{Operand, Vgpr};
use mersey_ir::{Input, Op, Relation, Type, Value};

use super::{Cell, Def, Wave};

impl Wave {
    #[inline]
    pub fn parks_scalars(&self) -> bool {
        !self.parking.is_empty()
    }

    /// The cell of the lane that a VGPR and a constant lane number name, if lanes of it are
    /// followed.
    pub fn parking_cell<const N: usize>(&self, operands: [Operand; N]) -> Option<Cell> {
        let [Operand::Vgpr(vgpr), lane, ..] = operands[..] else {
            return None;
        };
        let lanes = Cell::lanes(&self.parking, self.vgprs, vgpr)?;
        Some(Cell(
            lanes.start + (lane.constant32()? % self.b.lanes()) as usize,
        ))
    }

    /// Forgets the scalars that are parked in a VGPR.
    pub fn unpark(&mut self, vgpr: Vgpr) {
        if let Some(lanes) = Cell::lanes(&self.parking, self.vgprs, vgpr) {
            self.cells[lanes].fill(self.blank);
        }
    }

    /// Runs `v_writelane_b32`.
    pub fn write_lane(&mut self, vgpr: Vgpr, source: Operand, lane: Operand) {
        let value = self.def(source);
        let (own, number) = (self.b.input(Input::Lane, Type::U32), self.lane_number(lane));
        let mask = self.b.test(Op::UCmp(Relation::EQ), own, number);
        match self.parking_cell([Operand::Vgpr(vgpr), lane]) {
            Some(cell) => self.set(
                cell,
                if value == Def::BLANK {
                    self.hold(Value::ZERO)
                } else {
                    value
                },
            ),
            None => self.unpark(vgpr),
        }
        self.merge_into(vgpr, value, mask);
    }

    /// Runs `v_readlane_b32`.
    pub fn read_lane(&mut self, source: Operand, lane: Operand) -> Def {
        match self.parking_cell([source, lane]).map(|cell| self.get(cell)) {
            Some(parked) if parked != Def::BLANK => parked,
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
