//! The operations that only compute.

use mersey_interface::Features;
use mersey_ir::{Inst, Op, Relation, Type, Value};
use mersey_spv::Id;
use mersey_spv::raw::Operand;
use mersey_spv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use crate::Writer;

/// How an operation is spelt, where it is one instruction.
enum Spelling {
    Core(Spv),
    Glsl(Glsl),
    Other,
}

/// The comparisons for a relation: unsigned, signed, ordered and unordered.
fn comparison(relation: Relation, kind: usize) -> Spelling {
    use Spv::*;
    let ops = match Relation(relation.0 & 7) {
        Relation::LT => [ULessThan, SLessThan, FOrdLessThan, FUnordLessThan],
        Relation::EQ => [IEqual, IEqual, FOrdEqual, FUnordEqual],
        Relation::LE => [
            ULessThanEqual,
            SLessThanEqual,
            FOrdLessThanEqual,
            FUnordLessThanEqual,
        ],
        Relation::GT => [
            UGreaterThan,
            SGreaterThan,
            FOrdGreaterThan,
            FUnordGreaterThan,
        ],
        Relation::NE => [INotEqual, INotEqual, FOrdNotEqual, FUnordNotEqual],
        Relation::GE => [
            UGreaterThanEqual,
            SGreaterThanEqual,
            FOrdGreaterThanEqual,
            FUnordGreaterThanEqual,
        ],
        _ => return Spelling::Other,
    };
    Spelling::Core(ops[kind])
}

#[inline]
fn spelling(op: Op) -> Spelling {
    use Spelling::{Core, Glsl as Ext};
    use Spv::*;
    match op {
        Op::Select => Core(Select),
        Op::Not => Core(LogicalNot),
        Op::And => Core(LogicalAnd),
        Op::Or => Core(LogicalOr),
        Op::Xor => Core(LogicalNotEqual),
        Op::Add => Core(IAdd),
        Op::Sub => Core(ISub),
        Op::Mul => Core(IMul),
        Op::UDiv => Core(UDiv),
        Op::BitNot => Core(Not),
        Op::BitAnd => Core(BitwiseAnd),
        Op::BitOr => Core(BitwiseOr),
        Op::BitXor => Core(BitwiseXor),
        Op::Shl => Core(ShiftLeftLogical),
        Op::Shr => Core(ShiftRightLogical),
        Op::Sar => Core(ShiftRightArithmetic),
        Op::UField => Core(BitFieldUExtract),
        Op::SField => Core(BitFieldSExtract),
        Op::BitReverse => Core(BitReverse),
        Op::BitCount => Core(BitCount),
        Op::FindLsb => Ext(Glsl::FindILsb),
        Op::FindUMsb => Ext(Glsl::FindUMsb),
        Op::FindSMsb => Ext(Glsl::FindSMsb),
        Op::UMin => Ext(Glsl::UMin),
        Op::UMax => Ext(Glsl::UMax),
        Op::SMin => Ext(Glsl::SMin),
        Op::SMax => Ext(Glsl::SMax),
        Op::UCmp(relation) => comparison(relation, 0),
        Op::SCmp(relation) => comparison(relation, 1),
        Op::FCmp(relation) => comparison(relation, 2 + usize::from(relation.holds(None))),
        Op::FNeg => Core(FNegate),
        Op::FAbs => Ext(Glsl::FAbs),

        Op::FDiv => Core(FDiv),
        Op::Fma => Ext(Glsl::Fma),
        Op::FMin => Ext(Glsl::NMin),
        Op::FMax => Ext(Glsl::NMax),
        Op::FClamp => Ext(Glsl::NClamp),
        Op::Floor => Ext(Glsl::Floor),
        Op::Ceil => Ext(Glsl::Ceil),
        Op::Trunc => Ext(Glsl::Trunc),
        Op::RoundEven => Ext(Glsl::RoundEven),
        Op::Fract => Ext(Glsl::Fract),
        Op::Sqrt => Ext(Glsl::Sqrt),
        Op::InverseSqrt => Ext(Glsl::InverseSqrt),
        Op::Exp2 => Ext(Glsl::Exp2),
        Op::Log2 => Ext(Glsl::Log2),
        Op::Sin => Ext(Glsl::Sin),
        Op::Cos => Ext(Glsl::Cos),
        Op::UToF => Core(ConvertUToF),
        Op::SToF => Core(ConvertSToF),
        Op::FToU => Core(ConvertFToU),
        Op::FToS => Core(ConvertFToS),
        Op::FConvert => Core(FConvert),
        Op::UnpackHalves => Ext(Glsl::UnpackHalf2x16),
        _ => Spelling::Other,
    }
}

impl Writer<'_> {
    /// A float operation that the driver must not fuse or reorder.
    #[inline(always)]
    pub(crate) fn exactly(&mut self, op: Spv, inst: &Inst) -> Id {
        let ty = self.ty(inst.ty);
        let operands = [self.id(inst.args[0]), self.id(inst.args[1])];
        let id = self.spv.value(op, ty, &operands);
        if !self.options.relaxed_floats {
            self.spv.decorate(id, Decoration::NoContraction, &[]);
        }
        id
    }

    #[inline(always)]
    pub(crate) fn arithmetic(&mut self, value: Value) -> Id {
        let inst = &self.function[value];
        let ids = inst.args.map(|arg| self.id(arg));
        let ids = &ids[..inst.args.iter().filter(|&&arg| arg != Value::NONE).count()];
        let other_way = match inst.op {
            Op::Select | Op::UnpackHalves => self.safe_from_folding(inst, ids),
            Op::Cast | Op::FConvert if !self.host.has(Features::FLOAT64) => {
                self.narrowed(inst, ids[0])
            }
            Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven | Op::Fract => {
                self.safely_rounded(inst, ids[0])
            }
            _ => None,
        };
        if let Some(id) = other_way {
            return id;
        }
        match spelling(inst.op) {
            Spelling::Core(op) => self.value(op, inst.ty, ids),
            // Vulkan lets a driver split it otherwise.
            Spelling::Glsl(Glsl::Fma) if !self.options.relaxed_floats => {
                let id = self.glsl(Glsl::Fma, inst.ty, ids);
                self.spv.decorate(id, Decoration::NoContraction, &[]);
                id
            }
            Spelling::Glsl(op) => self.glsl(op, inst.ty, ids),
            Spelling::Other => self.compound(inst, ids),
        }
    }

    fn compound(&mut self, inst: &Inst, ids: &[Id]) -> Id {
        let bits = |value: Value| self.function.as_constant(value);
        match inst.op {
            Op::Cast => match self
                .function
                .made_by(inst.args[0], Op::Vector)
                .map(|halves| halves.map(bits))
            {
                Some([Some(low), Some(high)]) => {
                    let ty = self.ty(inst.ty);
                    self.spv.constant(Spv::Constant, ty, &[low, high])
                }
                // SPIRV-Cross, and so Metal's drivers for Vulkan, know these and not a cast.
                _ if self.function[inst.args[0]].ty == Type::F64 => {
                    self.glsl(Glsl::UnpackDouble2x32, inst.ty, ids)
                }
                _ if inst.ty == Type::F64 => self.pack_double(ids[0]),
                _ => self.value(Spv::Bitcast, inst.ty, ids),
            },
            Op::Vector if inst.args.iter().all(|&arg| bits(arg).is_some()) => {
                let ty = self.ty(inst.ty);
                self.spv.constant(Spv::ConstantComposite, ty, ids)
            }
            Op::Vector => self.value(Spv::CompositeConstruct, inst.ty, ids),
            Op::UMulHigh => {
                let uint = self.ty(Type::U32);
                self.high_product(Spv::UMulExtended, uint, ids)
            }
            // SPIRV-Cross goes by the type, and not by the instruction.
            Op::SMulHigh => {
                let int = self.class_ty(mersey_interface::NumberClass::Sint);
                let factors = [ids[0], ids[1]].map(|id| self.spv.value(Spv::Bitcast, int, &[id]));
                let high = self.high_product(Spv::SMulExtended, int, &factors);
                self.value(Spv::Bitcast, Type::U32, &[high])
            }
            Op::FCmp(relation) => {
                let first = self.value(Spv::IsNan, Type::Bool, &ids[..1]);
                let mut either = first;
                if ids[0] != ids[1] {
                    let second = self.value(Spv::IsNan, Type::Bool, &ids[1..]);
                    either = self.value(Spv::LogicalOr, Type::Bool, &[first, second]);
                }
                if relation.holds(None) {
                    either
                } else {
                    self.value(Spv::LogicalNot, Type::Bool, &[either])
                }
            }
            Op::PackHalves | Op::PackHalvesTowardZero => {
                let floats = self.value(Spv::CompositeConstruct, Type::F32x2, ids);
                let packed = self.glsl(Glsl::PackHalf2x16, Type::U32, &[floats]);
                if inst.op == Op::PackHalves {
                    packed
                } else {
                    self.toward_zero(floats, packed)
                }
            }
            op => unreachable!("{op:?} is not in thread IR"),
        }
    }

    fn high_product(&mut self, op: Spv, ty: Id, operands: &[Id]) -> Id {
        let pair = self.spv.ty(Spv::TypeStruct, &[ty, ty]);
        let both = self.spv.value(op, pair, operands);
        self.spv.value(Spv::CompositeExtract, ty, &[both.word(), 1])
    }

    /// Steps each half of `packed` back if it was rounded away from zero. From an infinity that
    /// gives the largest half.
    fn toward_zero(&mut self, floats: Id, packed: Id) -> Id {
        let rounded = self.unpack_halves(packed);
        let sizes = [rounded, floats].map(|pair| self.glsl(Glsl::FAbs, Type::F32x2, &[pair]));
        let boolean = self.ty(Type::Bool);
        let (booleans, uints) = (self.vector_ty(boolean, 2), self.ty(Type::U32x2));
        let grew = self.spv.value(Spv::FOrdGreaterThan, booleans, &sizes);
        let units = [1, 1 << 16].map(|unit| self.uint(unit));
        let units = self.spv.constant(Spv::ConstantComposite, uints, &units);
        let none = self.null(Type::U32x2);
        let steps = self.value(Spv::Select, Type::U32x2, &[grew, units, none]);
        (0..2).fold(packed, |packed, half| {
            let step = self.extract(Type::U32, steps, half);
            self.value(Spv::ISub, Type::U32, &[packed, step])
        })
    }
}
