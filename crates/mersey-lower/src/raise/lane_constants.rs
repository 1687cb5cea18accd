//! Values that follow from the lane's number alone, such as the masks of the steps of a scan.

use std::array::from_fn;

use mersey_ir::{Function, Input, MAX_LANES, Op, Type, Value, evaluate};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(super) const LANES: usize = MAX_LANES as usize;
/// How many instructions deep a value is followed.
const DEPTH: u32 = 48;
/// How many phis are looked at to show that a mask is never changed.
const MAX_PHIS: usize = 16;

type Row = [u32; LANES];

#[derive(Debug, Default)]
pub(super) struct LaneConstants {
    places: FxHashMap<Value, Option<usize>>,
    rows: Vec<Row>,
}

/// The one constant that phis pass round, as they do the `EXEC` of a uniform loop.
fn passed_constant(function: &Function, phi: Value) -> Option<u32> {
    let (mut phis, mut at, mut bits): (SmallVec<[Value; MAX_PHIS]>, _, _) =
        (smallvec![phi], 0, None);
    while let Some(&phi) = phis.get(at) {
        for &arg in function.args(phi) {
            match function[arg].op {
                Op::Const(own) if *bits.get_or_insert(own) == own => {}
                Op::Phi(_) if phis.contains(&arg) => {}
                Op::Phi(_) if phis.len() < MAX_PHIS => phis.push(arg),
                _ => return None,
            }
        }
        at += 1;
    }
    bits
}

impl LaneConstants {
    pub fn clear(&mut self) {
        self.places.clear();
        self.rows.clear();
    }

    /// A bit for each lane in which a mask is set.
    pub fn mask(&mut self, function: &Function, mask: Value) -> Option<u64> {
        if let Some(halves) = function.made_by(mask, Op::InverseBallot)
            && let [Some(low), Some(high)] = halves.map(|it| function.as_constant(it))
        {
            return Some(u64::from(high) << 32 | u64::from(low));
        }
        let place = self.place(function, mask, DEPTH)?;
        Some(
            self.rows[place]
                .iter()
                .rev()
                .fold(0, |bits, &it| bits << 1 | u64::from(it)),
        )
    }

    fn place(&mut self, function: &Function, value: Value, depth: u32) -> Option<usize> {
        if let Some(&known) = self.places.get(&value) {
            return known;
        }
        let place = self
            .compute(function, value, depth.checked_sub(1)?)
            .map(|row| {
                self.rows.push(row);
                self.rows.len() - 1
            });
        self.places.insert(value, place);
        place
    }

    fn compute(&mut self, function: &Function, value: Value, depth: u32) -> Option<Row> {
        let inst = &function[value];
        match inst.op {
            Op::Const(bits) => return Some([bits; LANES]),
            Op::Input(Input::Lane) => return Some(from_fn(|lane| lane as u32)),
            Op::Phi(_) => return Some([passed_constant(function, value)?; LANES]),
            Op::InverseBallot | Op::Swizzle(_) | Op::QuadSwizzle(_) => {}
            op if matches!(inst.ty, Type::Bool | Type::U32) => _ = evaluate(op, [1; 3])?,
            _ => return None,
        }
        let mut places = [0; 3];
        for (place, arg) in places.iter_mut().zip(inst.args) {
            *place = self.place(function, arg, depth)?;
        }
        let [a, b, c] = places.map(|it| &self.rows[it]);
        Some(from_fn(|lane| match inst.op {
            Op::InverseBallot => [a[lane], b[lane]][lane / 32] >> (lane % 32) & 1,
            op if let Some(source) = op.source_lane(lane as u32) => a[source as usize],
            op => evaluate(op, [a[lane], b[lane], c[lane]]).unwrap_or(0),
        }))
    }
}
