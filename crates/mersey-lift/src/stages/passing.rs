//! A primitive shader that only passes its vertices through, as an ordinary vertex shader.
//!
//! ```asm
//! s_or_b32 m0, s0, s1                 ; as many vertices and primitives as s3 says it was given
//! s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
//! s_lshr_b64 exec, -1, s2             ; a lane for each primitive
//! exp prim v0, off, off, off done     ; as it came
//! s_lshr_b64 exec, -1, s4             ; a lane for each vertex, and the vertex shader follows
//! ```
//!
//! It is lifted as a group of one full wave, with the same corners in each lane. The builder then folds
//! all of the above, however it is spelled, and shows whether the counts and the corners come out as
//! they went in. `cfg/group.rs` shows that nothing else depends on the group.

use mersey_gcn::{Export, Operand, Register, Sgpr, StagesEn, Vgpr, fields};
use mersey_ir::{Type, Value};

use super::Interface;

/// Threads whose numbers differ in each bit, and are less than 32.
const CORNERS: [u32; 3] = [0b1_0101, 0b0_1110, 0b1_1011];
/// The bits of an exported primitive other than its edge flags.
const WITHOUT_EDGES: u32 = !(1 << 9 | 1 << 19 | 1 << 29);

fn packed(corners: [u32; 3]) -> u32 {
    corners[0] | corners[1] << 10 | corners[2] << 20
}

impl Interface<'_, '_, '_> {
    pub(super) fn start_passing(&mut self) {
        let lanes = self.w.b.lanes();
        for (sgpr, word) in [
            (2, lanes << 12 | lanes << 22),
            (3, lanes | lanes << 8 | 1 << 28),
        ] {
            let word = self.w.b.uint(word);
            self.w.set_scalar(Sgpr(sgpr), word);
        }
        let is_packed = self.state.bits(StagesEn::FIELDS.passthrough) != 0;
        let words = match is_packed {
            true => [packed(CORNERS), 0],
            false => {
                let [a, b, c] = CORNERS
                    .map(|it| it * self.state.field(fields::ESGS_RING_ITEMSIZE).max(1) % (1 << 16));
                [a | b << 16, c]
            }
        };
        for (word, at) in words.into_iter().chain([0; 3]).zip(0..) {
            let word = self.w.b.uint(word);
            self.w.write_lanes(Vgpr(at), self.w.hold(word), Value::TRUE);
        }
    }

    pub(super) fn pass_allocation(&mut self) {
        let counts = self.w.operand(Operand::Sgpr(Sgpr::M0), Type::U32);
        let lanes = self.w.b.lanes();
        if self.w.b.as_constant(counts) != Some(lanes | lanes << 12) {
            self.io.sees_group = true;
        }
    }

    pub(super) fn pass_primitive(&mut self, export: &Export) {
        let corners = match self.state.field(Register::VGT_GS_OUT_PRIM_TYPE.bits(0, 1)) {
            0 => 0x1ff,
            1 => 0x7_fdff,
            _ => WITHOUT_EDGES,
        } | 1 << 31;
        let value = self.w.vector(export.src[0], Type::U32);
        let is_same = self
            .w
            .b
            .as_constant(value)
            .is_some_and(|it| (it ^ packed(CORNERS)) & corners == 0);
        if !is_same || ![Value::TRUE, self.w.whole].contains(&self.w.exec()) {
            self.io.sees_group = true;
        }
    }
}
