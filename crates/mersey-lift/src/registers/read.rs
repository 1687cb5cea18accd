//! Reads of registers and operands, each with the type and in the lanes that its reader wants.

use mersey_gcn::{self as gcn, HardwareValue, Operand, Sgpr, Vgpr};
use mersey_interface::Constant;
use mersey_ir::{Op, Type, Value};

use super::def::Kind;
use super::demand::Demand;
use super::{Def, Register, RegisterFile};

/// How the lanes of one mask plainly lie to those of another.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Nesting {
    Within,
    Apart,
    #[default]
    Unknown,
}

pub(super) const RECENT_MASKS: usize = 8;

impl RegisterFile {
    /// What a VGPR holds. One that the program never writes has no register.
    #[inline]
    fn vector_def(&mut self, vgpr: Vgpr) -> Def {
        match self.get(Register::vgpr(vgpr)) {
            _ if vgpr.index() >= self.vgprs => Def::BLANK,
            Def::STORED => self.load_stored(vgpr),
            def => def,
        }
    }

    /// What a VGPR holds as far as the lanes of `mask` can tell.
    #[inline(always)]
    fn seen_by(&mut self, vgpr: Vgpr, mask: Value) -> Def {
        let def = self.vector_def(vgpr);
        match self.as_write(def) {
            None => def,
            Some((value, written, _)) if written == mask => value,
            Some(_) => self.look_past_writes(def, mask),
        }
    }

    fn look_past_writes(&mut self, mut def: Def, mask: Value) -> Def {
        /// How many writes to other lanes a read looks past.
        const MAX_WRITES: u32 = 4;
        for _ in 0..MAX_WRITES {
            let Some((value, written, previous)) = self.as_write(def) else {
                break;
            };
            match self.nesting(mask, written) {
                Nesting::Within => return value,
                Nesting::Apart => def = previous,
                Nesting::Unknown => break,
            }
        }
        def
    }

    fn nesting(&mut self, mask: Value, other: Value) -> Nesting {
        let recent = &mut self.nestings[other.as_u32() as usize % RECENT_MASKS];
        if recent.0 != [mask, other] {
            let nesting = match () {
                _ if self.b.implies(mask, other) => Nesting::Within,
                _ if self.b.excludes(mask, other) => Nesting::Apart,
                _ => Nesting::Unknown,
            };
            *recent = ([mask, other], nesting);
        }
        recent.1
    }

    /// What an operand holds in the active lanes, without giving it a type.
    #[inline(always)]
    pub fn def(&mut self, operand: Operand) -> Def {
        match operand {
            Operand::Vgpr(vgpr) => {
                let exec = self.exec();
                self.seen_by(vgpr, exec)
            }
            Operand::Sgpr(sgpr @ (Sgpr::EXEC_LO | Sgpr::EXEC_HI)) => self.exec_half(sgpr),
            Operand::Sgpr(sgpr) => self.get(Register::sgpr(sgpr)),
            _ => {
                let value = self.immediate(operand, Type::U32);
                self.hold(value)
            }
        }
    }

    /// The value of a 32-bit operand in the active lanes.
    #[inline(always)]
    pub fn operand(&mut self, operand: Operand, ty: Type) -> Value {
        match operand {
            Operand::Vgpr(vgpr) => {
                let exec = self.exec();
                self.vector_in(vgpr, ty, exec)
            }
            Operand::Sgpr(_) => {
                let def = self.def(operand);
                self.value(def, ty)
            }
            _ => self.immediate(operand, ty),
        }
    }

    /// The value of a VGPR in the active lanes.
    #[inline]
    pub fn vector(&mut self, vgpr: Vgpr, ty: Type) -> Value {
        self.operand(Operand::Vgpr(vgpr), ty)
    }

    /// The value of a VGPR in the lanes of `mask`.
    #[inline(always)]
    pub fn vector_in(&mut self, vgpr: Vgpr, ty: Type, mask: Value) -> Value {
        let def = self.seen_by(vgpr, mask);
        self.value_in(def, ty, mask)
    }

    /// A value that equals that of a def in the lanes of `mask`.
    #[inline(always)]
    pub(super) fn value_in(&mut self, def: Def, ty: Type, mask: Value) -> Value {
        match def.kind() {
            Kind::Value(value) if self.b.ty(value) == ty => value,
            _ => self.materialise_in(def, ty, mask),
        }
    }

    fn materialise_in(&mut self, def: Def, ty: Type, mask: Value) -> Value {
        let value = match def.kind() {
            Kind::Join(index) => self.phi(index, [def, Def::BLANK], ty, Demand::of(mask)),
            Kind::Deferred(index) => self.make_in(index, ty, mask),
            _ => return self.materialise(def, ty),
        };
        self.b.cast(value, ty)
    }

    /// The value of a 32-bit operand, active lanes or not.
    pub fn in_all_lanes(&mut self, operand: Operand, ty: Type) -> Value {
        match operand {
            Operand::Vgpr(vgpr) => {
                let def = self.vector_def(vgpr);
                self.value(def, ty)
            }
            _ => self.operand(operand, ty),
        }
    }

    fn immediate(&mut self, operand: Operand, ty: Type) -> Value {
        let flag = match operand {
            Operand::Scc => self.scc(),
            Operand::Vccz => self.is_zero(Sgpr::VCC_LO),
            Operand::Execz => self.is_zero(Sgpr::EXEC_LO),
            Operand::LdsDirect => return self.b.cast(self.lds_direct, ty),
            Operand::Hardware(value) => {
                let [low, _] = self.hardware_value(value);
                return self.b.cast(low, ty);
            }
            _ => return self.b.constant(ty, operand.constant32().unwrap_or(0)),
        };
        let bit = self.b.bit(flag);
        self.b.cast(bit, ty)
    }

    /// The top 16 bits of both apertures: that of LDS, and below it that of scratch memory.
    pub fn apertures(&mut self) -> Value {
        self.b
            .word(Constant::Register(gcn::Register::SH_MEM_BASES.0))
    }

    #[cold]
    fn hardware_value(&mut self, value: HardwareValue) -> [Value; 2] {
        use HardwareValue::*;
        let (tops, b) = (self.apertures(), &mut self.b);
        let high = match value {
            SharedBase | SharedLimit => b.with(Op::BitAnd, tops, 0xffff_0000),
            PrivateBase | PrivateLimit => b.with(Op::Shl, tops, 16),
            ExitingWaveId => Value::ZERO,
        };
        match value {
            SharedLimit | PrivateLimit => [b.uint(u32::MAX), high],
            _ => [Value::ZERO, high],
        }
    }

    /// The two dwords of a 64-bit operand, low first.
    pub fn pair(&mut self, operand: Operand, ty: gcn::Type) -> [Value; 2] {
        let high = match (operand, operand.constant64(ty)) {
            (_, Some(bits)) => {
                return [bits as u32, (bits >> 32) as u32].map(|half| self.b.uint(half));
            }
            (Operand::Hardware(value), _) => return self.hardware_value(value),
            (Operand::Sgpr(first), _) => Operand::Sgpr(first.plus(1)),
            (Operand::Vgpr(first), _) => Operand::Vgpr(first.plus(1)),
            _ => Operand::Int(0),
        };
        [operand, high].map(|half| self.operand(half, Type::U32))
    }

    /// The value of a def in all lanes.
    #[inline(always)]
    pub fn value(&mut self, def: Def, ty: Type) -> Value {
        match def.kind() {
            Kind::Value(value) if self.b.ty(value) == ty => value,
            _ => self.materialise(def, ty),
        }
    }

    fn materialise(&mut self, def: Def, ty: Type) -> Value {
        let value = match def.kind() {
            Kind::Value(Value::NONE) => self.b.constant(ty, 0),
            Kind::Value(value) => value,
            Kind::Word(slot) => self.b.word_as(Constant::Word(slot).into(), ty),
            Kind::Join(index) => self.phi(index, [def, Def::BLANK], ty, Demand::ALL),
            Kind::Deferred(index) => match self.deferred[index as usize].made {
                Value::NONE => self.make(index, ty),
                made => made,
            },
            Kind::Mask(half, mask) => self.ballot(half, mask),
            Kind::DeferredMask(half, index) => {
                let mask = self.make(index, Type::Bool);
                self.ballot(half, mask)
            }
        };
        self.b.cast(value, ty)
    }
}
