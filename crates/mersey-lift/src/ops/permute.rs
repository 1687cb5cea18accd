//! The data share instructions that only move values between lanes. None leaves its half of a wave of 64,
//! and an inactive lane offers 0.

use mersey_gcn::{DataShare, DsOperation, Operand, Stage, Vgpr};
use mersey_ir::{Builder, Input, Op, Relation, Type, Value};

use super::Lifter;

/// The offsets at which the modes of a swizzle start. Below the first, it has three masks. GFX7 lacks the
/// last two.
const QUAD_MODE: u16 = 0x8000;
const ROTATE_MODE: u16 = 0xc000;
const FFT_MODE: u16 = 0xe000;

/// The lane of its 32 that each lane reads in one of GFX10's modes. Both keep the bits of a mask.
fn swizzle_source(b: &mut Builder, pattern: u16) -> Value {
    let (kept, lane) = (u32::from(pattern & 31), b.input(Input::Lane, Type::U32));
    let moved = if pattern >= FFT_MODE {
        let own = b.with(Op::BitAnd, lane, 31);
        let reversed = b.apply(Op::BitReverse, [own]);
        let reversed = b.with(Op::Shr, reversed, 32 - 5);
        b.with(Op::Shr, reversed, kept.count_ones())
    } else {
        let count = u32::from(pattern >> 5 & 31);
        let turned = b.with(
            if pattern >> 10 & 1 == 0 {
                Op::Add
            } else {
                Op::Sub
            },
            lane,
            count,
        );
        b.with(Op::BitAnd, turned, 31 & !kept)
    };
    let kept = b.with(Op::BitAnd, lane, kept);
    b.apply(Op::BitOr, [moved, kept])
}

/// The bits of a mask for the lane's own 32.
fn bits_of_own_half(b: &mut Builder, mask: Value) -> Value {
    let [low, high] = [0, 1].map(|half| b.op(Op::Ballot(half), Type::U32, [mask]));
    let lane = b.input(Input::Lane, Type::U32);
    let is_low = b.is(lane, Relation::LT, 32);
    b.select(is_low, low, high)
}

/// `value` in lane `source` of the same 32 if that `exists`, and otherwise 0.
fn read(b: &mut Builder, value: Value, source: Value, exists: Value) -> Value {
    let lane = b.input(Input::Lane, Type::U32);
    let parts = [b.with(Op::BitAnd, source, 31), b.with(Op::BitAnd, lane, 32)];
    let source = b.apply(Op::BitOr, parts);
    let (moved, zero) = (b.apply(Op::ReadLane, [value, source]), b.zero(b.ty(value)));
    b.select(exists, moved, zero)
}

/// The same if the source, which is below 32, is active.
fn pull(b: &mut Builder, exec: Value, value: Value, source: Value) -> Value {
    if exec == Value::TRUE {
        return read(b, value, source, Value::TRUE);
    }
    let active = bits_of_own_half(b, exec);
    let shifted = b.apply(Op::Shr, [active, source]);
    let bit = b.with(Op::BitAnd, shifted, 1);
    let is_active = b.is(bit, Relation::NE, 0);
    read(b, value, source, is_active)
}

/// `value` in the highest active lane whose `target` is this one. A vote on each bit of the targets
/// leaves those lanes.
fn push(b: &mut Builder, exec: Value, value: Value, target: Value) -> Value {
    let (lane, active) = (b.input(Input::Lane, Type::U32), bits_of_own_half(b, exec));
    let senders = (0..5).fold(active, |senders, bit| {
        let wanted = b.field(target, bit, 1);
        let is_clear = b.is(wanted, Relation::EQ, 0);
        let (clear, own) = (bits_of_own_half(b, is_clear), b.signed_field(lane, bit, 1));
        let agreeing = b.apply(Op::BitXor, [clear, own]);
        b.apply(Op::BitAnd, [senders, agreeing])
    });
    let (source, exists) = (
        b.apply(Op::FindUMsb, [senders]),
        b.is(senders, Relation::NE, 0),
    );
    read(b, value, source, exists)
}

impl Lifter<'_, '_> {
    /// A VGPR that is to be moved, and `EXEC`.
    fn offered(&mut self, vgpr: Vgpr) -> [Value; 2] {
        let is_float =
            self.w.def(Operand::Vgpr(vgpr)).seems_float() || self.program.stage == Stage::Ps;
        [
            self.w
                .vector(vgpr, if is_float { Type::F32 } else { Type::U32 }),
            self.w.exec(),
        ]
    }

    pub(super) fn swizzle(&mut self, fields: &DataShare) {
        let ([value, exec], b) = (self.offered(fields.address), &mut self.w.b);
        let result = if fields.offset >= ROTATE_MODE && self.guest.isa.is_rdna() {
            let source = swizzle_source(b, fields.offset);
            pull(b, exec, value, source)
        } else {
            let op = match fields.offset {
                pattern @ ..QUAD_MODE => Op::Swizzle(pattern),
                pattern => Op::QuadSwizzle(pattern as u8),
            };
            let zero = b.zero(b.ty(value));
            let offered = b.select(exec, value, zero);
            b.apply(op, [offered])
        };
        self.w.set_vector(fields.vdst, result);
    }

    /// `ds_permute_b32` and `ds_bpermute_b32`, whose address is four times the number of a lane.
    pub(super) fn permute(&mut self, fields: &DataShare, operation: DsOperation) {
        let address = self.w.vector(fields.address, Type::U32);
        let ([value, exec], b) = (self.offered(fields.data[0]), &mut self.w.b);
        let address = b.with(Op::Add, address, fields.offset.into());
        let other = b.field(address, 2, 5);
        let result = match operation {
            DsOperation::Push => push(b, exec, value, other),
            _ => pull(b, exec, value, other),
        };
        self.w.set_vector(fields.vdst, result);
    }
}
