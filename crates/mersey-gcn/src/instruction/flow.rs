//! What a scalar analysis asks of any instruction: where control goes next, and which scalar
//! registers change.

use crate::instruction::opcode::{BranchCondition, Effects, Family, Opcode};
use crate::instruction::operand::{Operand, Sgpr};
use crate::instruction::{Fields, Instruction};

/// Where control goes after an instruction. A target is a dword index, and may lie outside the
/// program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To this target.
    Jump(i64),
    /// To the target or to the next instruction. The condition is never `Always`.
    Branch(BranchCondition, i64),
    /// Nowhere: the wave ends.
    End,
    /// `s_setpc_b64`: to the address in the operand.
    SetPc(Operand),
    /// `s_swappc_b64`: to the address in `target`, leaving the return address in `link`.
    SwapPc {
        /// The pair that gets the next instruction's address.
        link: Sgpr,
        /// The address called.
        target: Operand,
    },
    /// `s_call_b64`: to this target, leaving the return address in the pair.
    Call(Sgpr, i64),
    /// `s_subvector_loop_*`: to the target or to the next instruction, by what it finds in `EXEC`.
    HalfWave(i64),
    /// A fork, which runs both the next instruction and its target, with part of `EXEC` each.
    /// The target is known for `s_cbranch_i_fork`.
    Fork(Option<i64>),
    /// `s_cbranch_join`: to a fork's other side, or else to the next instruction.
    Join,
    /// `s_rfe_b64`: out of a trap handler.
    ReturnFromTrap,
}

impl Flow {
    /// The target that the instruction itself states.
    #[inline]
    pub const fn target(self) -> Option<i64> {
        match self {
            Self::Jump(target)
            | Self::Branch(_, target)
            | Self::Fork(Some(target))
            | Self::Call(_, target)
            | Self::HalfWave(target) => Some(target),
            _ => None,
        }
    }

    /// Whether the next instruction can run afterwards, at once or when a call returns.
    #[inline]
    pub const fn falls_through(self) -> bool {
        !matches!(
            self,
            Self::Jump(_) | Self::End | Self::SetPc(_) | Self::ReturnFromTrap
        )
    }
}

/// The scalar state that an instruction may change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ScalarWrites {
    /// One bit for each [`Sgpr`], by hardware number.
    pub registers: u128,
    /// Whether `SCC` is written.
    pub scc: bool,
}

impl ScalarWrites {
    /// Whether `register` may change.
    #[inline]
    pub const fn contains(self, register: Sgpr) -> bool {
        self.registers >> (register.0 % 128) & 1 != 0
    }

    /// The registers that may change, in order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Sgpr> {
        let mut rest = self.registers;
        std::iter::from_fn(move || {
            let lowest = (rest != 0).then(|| Sgpr(rest.trailing_zeros() as u8))?;
            rest &= rest - 1;
            Some(lowest)
        })
    }
}

impl Instruction {
    /// Where control goes after this instruction, which starts at dword `index`.
    #[inline]
    pub fn flow(&self, index: u32) -> Flow {
        let Fields::ScalarAlu(alu) = &self.fields else {
            return Flow::Next;
        };
        let target = i64::from(index) + 1 + i64::from(alu.imm as i16);
        match (self.opcode, alu.sdst) {
            (
                Opcode::SEndpgm
                | Opcode::SEndpgmSaved
                | Opcode::SEndpgmOrderedPsDone
                | Opcode::SCodeEnd,
                _,
            ) => Flow::End,
            (Opcode::SCallB64, Some(link)) => Flow::Call(link, target),
            (Opcode::SCallB64, None) => Flow::Jump(target),
            (Opcode::SSwappcB64, None) => Flow::SetPc(alu.src[0]),
            (Opcode::SSubvectorLoopBegin | Opcode::SSubvectorLoopEnd, _) => Flow::HalfWave(target),
            (Opcode::SSetpcB64, _) => Flow::SetPc(alu.src[0]),
            (Opcode::SSwappcB64, Some(link)) => Flow::SwapPc {
                link,
                target: alu.src[0],
            },
            (Opcode::SCbranchIFork, _) => Flow::Fork(Some(target)),
            (Opcode::SCbranchGFork, _) => Flow::Fork(None),
            (Opcode::SCbranchJoin, _) => Flow::Join,
            (Opcode::SRfeB64, _) => Flow::ReturnFromTrap,
            (opcode, _) => match opcode.family() {
                Family::Branch(BranchCondition::Always) => Flow::Jump(target),
                Family::Branch(condition) => Flow::Branch(condition, target),
                _ => Flow::Next,
            },
        }
    }

    /// The scalar state that this instruction may change. Where the register is chosen at run
    /// time (`s_movreld`, and the stack of a fork), that is every one that it could be.
    #[inline]
    pub fn scalar_writes(&self) -> ScalarWrites {
        let range = |first: Sgpr, dwords: u8| ((1u128 << dwords) - 1) << (first.0 % 128);
        let signature = self.opcode.signature();
        let (first, dwords) = match &self.fields {
            Fields::ScalarAlu(alu) => match (self.opcode, alu.sdst) {
                (
                    Opcode::SMovreldB32 | Opcode::SMovreldB64 | Opcode::SMovrelsd2B32,
                    Some(first),
                ) => match self.isa.sgprs().saturating_sub(first.0) {
                    0 => (first, first.room(self.isa)),
                    general => (first, general),
                },
                (Opcode::SCbranchIFork | Opcode::SCbranchGFork, _) => (Sgpr(0), Sgpr::GENERAL),
                (_, Some(first)) => (first, signature.dst_dwords),
                (_, None) => (Sgpr(0), 0),
            },
            Fields::ScalarMemory(atomic) if signature.src.len() > 1 && !atomic.glc => (Sgpr(0), 0),
            Fields::ScalarMemory(load) => (load.sdst, signature.dst_dwords),
            Fields::VectorAlu(alu) => match alu.sdst {
                Some(mask) if signature.effects.contains(Effects::WRITES_MASK) => {
                    (mask, self.isa.mask_dwords())
                }
                Some(value) => (value, 1),
                None if signature.effects.contains(Effects::WRITES_EXEC) => (Sgpr(0), 0),
                None => return ScalarWrites::default(),
            },
            _ => return ScalarWrites::default(),
        };
        let mut registers = range(first, dwords);
        if signature.effects.contains(Effects::WRITES_EXEC) {
            let halves = match self.opcode.family() {
                Family::SaveExec(_) | Family::WriteExec(_) => signature.dst_dwords,
                Family::VectorCompare(_) => self.isa.mask_dwords(),
                _ => 2,
            };
            registers |= if halves == 1 {
                range(Sgpr::EXEC_LO, 1)
            } else {
                range(Sgpr::EXEC_LO, 2)
            };
        }
        ScalarWrites {
            registers,
            scc: signature.effects.contains(Effects::WRITES_SCC),
        }
    }
}
