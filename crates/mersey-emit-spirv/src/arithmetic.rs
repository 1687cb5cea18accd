//! The operations that only compute.

use mersey_interface::{Features, Quirks};
use mersey_ir::{EntityRef, Inst, Op, Relation, Type, Value};
use mersey_spv::Id;
use mersey_spv::raw::Operand;
use mersey_spv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use crate::Writer;
use crate::floats::Strictness;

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

/// The instruction for an operation on two integers or booleans.
#[inline(always)]
fn binary(op: Op) -> Option<Spv> {
    Some(match op {
        Op::And => Spv::LogicalAnd,
        Op::Or => Spv::LogicalOr,
        Op::Xor => Spv::LogicalNotEqual,
        Op::Add => Spv::IAdd,
        Op::Sub => Spv::ISub,
        Op::Mul => Spv::IMul,
        Op::UDiv => Spv::UDiv,
        Op::BitAnd => Spv::BitwiseAnd,
        Op::BitOr => Spv::BitwiseOr,
        Op::BitXor => Spv::BitwiseXor,
        Op::Shl => Spv::ShiftLeftLogical,
        Op::Shr => Spv::ShiftRightLogical,
        Op::Sar => Spv::ShiftRightArithmetic,
        _ => return None,
    })
}

/// Whether [`Writer::write_simple`] knows an operation.
#[inline(always)]
pub(crate) fn is_simple(op: Op) -> bool {
    matches!(op, Op::FAdd | Op::FSub | Op::FMul) || binary(op).is_some()
}

#[inline(always)]
fn spelling(op: Op) -> Spelling {
    use Spelling::{Core, Glsl as Ext};
    use Spv::*;
    match op {
        Op::Select => Core(Select),
        Op::Not => Core(LogicalNot),
        _ if let Some(op) = binary(op) => Core(op),
        Op::BitNot => Core(Not),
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
    /// Writes the first of some values for as long as each is one instruction on two others, in a type that
    /// has been declared, and says how many those were. They are most of a module.
    #[inline(never)]
    pub(crate) fn write_simple(&mut self, values: &[Value]) -> usize {
        let (function, ids, spv) = (self.function, self.e.ids.as_mut_slice(), &mut *self.spv);
        let is_exact = self.strictness == Strictness::Decorated;
        let folds_zeros = self.host.quirks.contains(Quirks::FOLDS_ZERO_PRODUCTS);
        for (count, &value) in values.iter().enumerate() {
            let inst = &function[value];
            let ([a, b, ..], ty) = (inst.args, self.types.declared(inst.ty));
            let is_zero = |it| function.as_constant(it) == Some(0);
            let (op, is_exact) = match inst.op {
                Op::FMul | Op::FAdd if folds_zeros && (is_zero(a) || is_zero(b)) => return count,
                Op::FMul => (Spv::FMul, is_exact),
                Op::FAdd => (Spv::FAdd, is_exact),
                Op::FSub => (Spv::FSub, is_exact),
                op if let Some(op) = binary(op) => (op, false),
                _ => return count,
            };
            if ty == Id::default() {
                return count;
            }
            let id = spv.value(op, ty, &[ids[a.index()], ids[b.index()]]);
            if is_exact {
                spv.decorate(id, Decoration::NoContraction, &[]);
            }
            ids[value.index()] = id;
        }
        values.len()
    }

    /// A float operation that the driver must not fuse or reorder.
    #[inline(always)]
    pub(crate) fn exactly(&mut self, op: Spv, inst: &Inst) -> Id {
        let ty = self.ty(inst.ty);
        let operands = [self.id(inst.args[0]), self.id(inst.args[1])];
        let id = self.spv.value(op, ty, &operands);
        if self.strictness == Strictness::Decorated {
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
            Op::UnpackHalves if self.may_lose_specials() => Some(self.unpack_any_halves(ids[0])),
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
            Spelling::Glsl(op)
                if self.may_lose_specials()
                    && let Some(id) = self.keeping_specials(op, inst.ty, ids) =>
            {
                id
            }
            Spelling::Glsl(op) => self.function_of(op, inst.ty, ids),
            Spelling::Other => self.compound(inst, ids),
        }
    }

    /// A function of GLSL.std.450.
    pub(crate) fn function_of(&mut self, op: Glsl, ty: Type, operands: &[Id]) -> Id {
        let id = self.glsl(op, ty, operands);
        // Vulkan lets a driver split it otherwise.
        if op == Glsl::Fma && self.strictness == Strictness::Decorated {
            self.spv.decorate(id, Decoration::NoContraction, &[]);
        }
        id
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
            Op::PackHalves | Op::PackHalvesTowardZero if self.may_lose_specials() => {
                self.pack_any_halves(inst.op, [ids[0], ids[1]])
            }
            Op::PackHalves | Op::PackHalvesTowardZero => self.pack_halves(inst.op, ids),
            op => unreachable!("{op:?} is not in thread IR"),
        }
    }

    fn high_product(&mut self, op: Spv, ty: Id, operands: &[Id]) -> Id {
        let pair = self.spv.ty(Spv::TypeStruct, &[ty, ty]);
        let both = self.spv.value(op, pair, operands);
        self.spv.value(Spv::CompositeExtract, ty, &[both.word(), 1])
    }

    pub(crate) fn pack_halves(&mut self, op: Op, pair: &[Id]) -> Id {
        let floats = self.value(Spv::CompositeConstruct, Type::F32x2, pair);
        let packed = self.glsl(Glsl::PackHalf2x16, Type::U32, &[floats]);
        match op {
            Op::PackHalves => packed,
            _ => self.toward_zero(floats, packed),
        }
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
