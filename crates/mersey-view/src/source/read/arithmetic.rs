//! The instructions that only compute.

use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, GroupOperation, Op as Spv};

use super::{Reader, result, unknown, word};
use crate::source::tree::{
    Binary, Data, Function, Kind, Lanes, Nature, Node, Op, Relation, Sign, Type,
};
use crate::source::{Floats, Result};

const EITHER: Sign = Sign::Either;
const SIGNED: Sign = Sign::Signed;
const UNSIGNED: Sign = Sign::Unsigned;

/// An instruction that does the same in each lane.
fn core(op: Spv) -> Option<(Op, Sign)> {
    use {Binary::*, Relation::*};
    let (binary, compare, call) = (Op::Binary, Op::Compare, Op::Call);
    Some(match op {
        Spv::FAdd | Spv::IAdd => (binary(Add), EITHER),
        Spv::FSub | Spv::ISub => (binary(Sub), EITHER),
        Spv::FMul | Spv::IMul => (binary(Mul), EITHER),
        Spv::FDiv => (binary(Div), EITHER),
        Spv::UDiv => (binary(Div), UNSIGNED),
        Spv::BitwiseAnd | Spv::LogicalAnd => (binary(And), EITHER),
        Spv::BitwiseOr | Spv::LogicalOr => (binary(Or), EITHER),
        Spv::BitwiseXor | Spv::LogicalNotEqual => (binary(Xor), EITHER),
        Spv::ShiftLeftLogical => (binary(Shl), EITHER),
        Spv::ShiftRightLogical => (binary(Shr), UNSIGNED),
        Spv::ShiftRightArithmetic => (binary(Shr), SIGNED),
        Spv::Not | Spv::LogicalNot => (Op::Not, EITHER),
        Spv::FNegate => (Op::Neg, EITHER),
        Spv::Select => (Op::Select, EITHER),
        Spv::IEqual | Spv::FOrdEqual | Spv::LogicalEqual => (compare(Eq), EITHER),
        Spv::INotEqual | Spv::FUnordNotEqual => (compare(Ne), EITHER),
        Spv::FOrdLessThan => (compare(Lt), EITHER),
        Spv::FOrdLessThanEqual => (compare(Le), EITHER),
        Spv::FOrdGreaterThan => (compare(Gt), EITHER),
        Spv::FOrdGreaterThanEqual => (compare(Ge), EITHER),
        Spv::ULessThan => (compare(Lt), UNSIGNED),
        Spv::ULessThanEqual => (compare(Le), UNSIGNED),
        Spv::UGreaterThan => (compare(Gt), UNSIGNED),
        Spv::UGreaterThanEqual => (compare(Ge), UNSIGNED),
        Spv::SLessThan => (compare(Lt), SIGNED),
        Spv::SLessThanEqual => (compare(Le), SIGNED),
        Spv::SGreaterThan => (compare(Gt), SIGNED),
        Spv::SGreaterThanEqual => (compare(Ge), SIGNED),
        Spv::ConvertUToF | Spv::ConvertFToU | Spv::UConvert => (Op::Convert, UNSIGNED),
        Spv::ConvertSToF | Spv::ConvertFToS => (Op::Convert, SIGNED),
        Spv::FConvert => (Op::Convert, EITHER),
        Spv::IsNan => (call(Function::IsNan), EITHER),
        Spv::BitFieldUExtract => (call(Function::Field), UNSIGNED),
        Spv::BitFieldSExtract => (call(Function::Field), SIGNED),
        Spv::BitReverse => (call(Function::BitReverse), UNSIGNED),
        Spv::BitCount => (call(Function::BitCount), UNSIGNED),
        Spv::DPdxCoarse => (call(Function::CoarseX), EITHER),
        Spv::DPdyCoarse => (call(Function::CoarseY), EITHER),
        Spv::DPdxFine => (call(Function::FineX), EITHER),
        Spv::DPdyFine => (call(Function::FineY), EITHER),
        Spv::IsHelperInvocationEXT => (call(Function::IsHelper), EITHER),
        _ => return None,
    })
}

/// The ordered comparison that fails where an unordered one holds.
fn opposite(op: Spv) -> Option<Spv> {
    Some(match op {
        Spv::FUnordLessThan => Spv::FOrdGreaterThanEqual,
        Spv::FUnordLessThanEqual => Spv::FOrdGreaterThan,
        Spv::FUnordGreaterThan => Spv::FOrdLessThanEqual,
        Spv::FUnordGreaterThanEqual => Spv::FOrdLessThan,
        Spv::FUnordEqual => Spv::FOrdNotEqual,
        _ => return None,
    })
}

fn extended(op: Glsl, floats: Floats) -> Option<(Function, Sign)> {
    use Function::*;
    Some(match op {
        Glsl::NMin if floats == Floats::Exact => (MinNumber, EITHER),
        Glsl::NMax if floats == Floats::Exact => (MaxNumber, EITHER),
        Glsl::NMin => (Min, EITHER),
        Glsl::NMax => (Max, EITHER),
        Glsl::NClamp => (Clamp, EITHER),
        Glsl::UMin => (Min, UNSIGNED),
        Glsl::UMax => (Max, UNSIGNED),
        Glsl::SMin => (Min, SIGNED),
        Glsl::SMax => (Max, SIGNED),
        Glsl::FAbs => (Abs, EITHER),
        Glsl::Fma => (Fma, EITHER),
        Glsl::Floor => (Floor, EITHER),
        Glsl::Ceil => (Ceil, EITHER),
        Glsl::Trunc => (Trunc, EITHER),
        Glsl::RoundEven => (RoundEven, EITHER),
        Glsl::Fract => (Fract, EITHER),
        Glsl::Sqrt => (Sqrt, EITHER),
        Glsl::InverseSqrt => (InverseSqrt, EITHER),
        Glsl::Exp2 => (Exp2, EITHER),
        Glsl::Log2 => (Log2, EITHER),
        Glsl::Sin => (Sin, EITHER),
        Glsl::Cos => (Cos, EITHER),
        Glsl::FindILsb => (FindLsb, UNSIGNED),
        Glsl::FindUMsb => (FindUMsb, UNSIGNED),
        Glsl::FindSMsb => (FindSMsb, UNSIGNED),
        Glsl::PackHalf2x16 => (PackHalves, UNSIGNED),
        Glsl::UnpackHalf2x16 => (UnpackHalves, UNSIGNED),
        Glsl::PackDouble2x32 => (PackDouble, UNSIGNED),
        Glsl::UnpackDouble2x32 => (UnpackDouble, UNSIGNED),
        _ => return None,
    })
}

/// The function for a reduction, an inclusive scan and an exclusive one.
fn reduction(op: Spv) -> Option<([Function; 3], Sign)> {
    use Function::*;
    let (least, most) = ([MinAll, MinUpTo, MinBelow], [MaxAll, MaxUpTo, MaxBelow]);
    Some(match op {
        Spv::GroupNonUniformIAdd | Spv::GroupNonUniformFAdd => {
            ([AddAll, AddUpTo, AddBelow], UNSIGNED)
        }
        Spv::GroupNonUniformUMin => (least, UNSIGNED),
        Spv::GroupNonUniformUMax => (most, UNSIGNED),
        Spv::GroupNonUniformSMin => (least, SIGNED),
        Spv::GroupNonUniformSMax => (most, SIGNED),
        Spv::GroupNonUniformBitwiseAnd => ([AndAll, AndUpTo, AndBelow], UNSIGNED),
        Spv::GroupNonUniformBitwiseOr => ([OrAll, OrUpTo, OrBelow], UNSIGNED),
        Spv::GroupNonUniformBitwiseXor => ([XorAll, XorUpTo, XorBelow], UNSIGNED),
        _ => return None,
    })
}

impl Reader<'_> {
    fn operation(&mut self, data: Data) -> Node {
        match data.op {
            Op::Call(it) if matches!(it.nature(), Nature::Derivative | Nature::Convergent) => {
                self.here(data)
            }
            Op::Select
                if let Some(phi) =
                    self.merged_choice(data.args[0], [data.args[1], data.args[2]]) =>
            {
                phi
            }
            _ => self.graph().add(data),
        }
    }

    fn scalar(&mut self, op: Spv, data: Data) -> Option<Node> {
        let graph = self.graph();
        Some(match (op, opposite(op)) {
            (_, Some(op)) => {
                let fails = self.scalar(op, data)?;
                self.graph().not(fails)
            }
            (Spv::FOrdNotEqual, _) => {
                let [below, above] = [Relation::Lt, Relation::Gt]
                    .map(|it| graph.make(Op::Compare(it), data.ty, &data.args));
                graph.binary(Binary::Or, below, above)
            }
            _ => {
                let (op, sign) = core(op)?;
                self.operation(Data { op, sign, ..data })
            }
        })
    }

    fn function(&mut self, function: Function, data: Data) -> Node {
        if let (Function::Clamp, Floats::Exact, &[value, least, most]) =
            (function, self.graph().floats, &data.args[..])
        {
            let raised = self.graph().call(Function::MaxNumber, &[value, least]);
            return self.graph().call(Function::MinNumber, &[raised, most]);
        }
        self.operation(Data {
            op: Op::Call(function),
            ..data
        })
    }

    /// Defines a result lane by lane. An operand that is a scalar serves every lane.
    fn lanewise(
        &mut self,
        instruction: &Instruction,
        skipped: usize,
        mut lane: impl FnMut(&mut Self, Data) -> Option<Node>,
    ) -> Result<()> {
        let operands = Vec::from_iter(
            instruction.operands[skipped..]
                .iter()
                .map(|it| self.lanes(it)),
        );
        let ty = self.result_type(instruction);
        let mut decorations = self
            .decorations
            .get(&result(instruction))
            .into_iter()
            .flatten();
        let is_exact = decorations.any(|it| it.0 == Decoration::NoContraction);
        let lanes = (0..ty.lanes.into()).map(|at: usize| {
            let args = Lanes::from_iter(operands.iter().map(|it| it[at % it.len()]));
            lane(
                self,
                Data {
                    is_exact,
                    ..Data::new(Op::Construct, ty.scalar(), &args)
                },
            )
        });
        let Some(lanes) = lanes.collect() else {
            return unknown(instruction);
        };
        self.define(instruction, lanes);
        Ok(())
    }

    /// A function whose operands and result are taken whole.
    fn whole(&mut self, instruction: &Instruction, function: Function, sign: Sign, args: &[Node]) {
        let data = Data::new(Op::Call(function), self.result_type(instruction), args);
        let node = self.operation(data.with_sign(sign));
        self.define_as(instruction, node);
    }

    fn read_extended(&mut self, instruction: &Instruction) -> Result<()> {
        use Function::*;
        let operands = &instruction.operands[..];
        let op = Glsl::from_u32(word(&operands[1]));
        if let Some(input) = self.input_itself(&operands[2]) {
            let function = match op {
                Some(Glsl::InterpolateAtCentroid) => AtCentroid,
                Some(Glsl::InterpolateAtSample) => AtSample,
                _ => AtVertex,
            };
            let args = Lanes::from_iter(
                [input]
                    .into_iter()
                    .chain(operands.get(3).map(|it| self.node(it))),
            );
            self.whole(instruction, function, UNSIGNED, &args);
            return Ok(());
        }
        let Some((function, sign)) = op.and_then(|it| extended(it, self.program.graph.floats))
        else {
            return unknown(instruction);
        };
        if matches!(
            function,
            PackHalves | UnpackHalves | PackDouble | UnpackDouble
        ) {
            let argument = self.node(&operands[2]);
            self.whole(instruction, function, sign, &[argument]);
            return Ok(());
        }
        self.lanewise(instruction, 2, |reader, data| {
            Some(reader.function(function, data.with_sign(sign)))
        })
    }

    fn read_subgroup(&mut self, instruction: &Instruction) -> Result<()> {
        use Function::*;
        let (op, operands) = (instruction.class.opcode, &instruction.operands[1..]);
        let mut args = Lanes::from_iter(
            operands
                .iter()
                .filter(|it| it.id_ref_any().is_some())
                .map(|it| self.node(it)),
        );
        let (function, sign) = match (op, reduction(op)) {
            (_, Some(([all, up_to, below], sign))) => match operands[0].unwrap_group_operation() {
                GroupOperation::InclusiveScan => (up_to, sign),
                GroupOperation::ExclusiveScan => (below, sign),
                _ => (all, sign),
            },
            (Spv::GroupNonUniformAny, _) => (Any, EITHER),
            (Spv::GroupNonUniformBallot, _) => (Ballot, UNSIGNED),
            (Spv::GroupNonUniformBroadcast, _) => (Broadcast, UNSIGNED),
            (Spv::GroupNonUniformShuffle, _) => (Shuffle, UNSIGNED),
            (Spv::GroupNonUniformShuffleXor, _) => (ShuffleXor, UNSIGNED),
            (Spv::GroupNonUniformQuadBroadcast, _) => (QuadBroadcast, UNSIGNED),
            (Spv::GroupNonUniformQuadSwap, _) => {
                let direction = args
                    .pop()
                    .and_then(|it| self.graph().as_uint(it))
                    .unwrap_or(0);
                (
                    [QuadSwapX, QuadSwapY, QuadSwapXY][direction as usize],
                    UNSIGNED,
                )
            }
            // It always follows its ballot at once.
            (Spv::GroupNonUniformBallotBitCount, _) => {
                let first = self.lanes(&operands[1])[0];
                let (ballot, _) = self.graph().as_swizzle(first);
                args = self.graph()[ballot].args.clone();
                (Rank, UNSIGNED)
            }
            _ => return unknown(instruction),
        };
        self.whole(instruction, function, sign, &args);
        Ok(())
    }

    /// `if_so` where `index` is `lane`, and elsewhere `otherwise`.
    fn at_lane(&mut self, index: Node, lane: usize, [if_so, otherwise]: [Node; 2]) -> Node {
        let graph = self.graph();
        let lane = graph.uint(lane as u32);
        let is_it = graph.make(Op::Compare(Relation::Eq), Type::BOOL, &[index, lane]);
        graph.make(Op::Select, graph[if_so].ty, &[is_it, if_so, otherwise])
    }

    pub(super) fn read_arithmetic(&mut self, instruction: &Instruction) -> Result<()> {
        let (op, operands) = (instruction.class.opcode, &instruction.operands[..]);
        let lanes = match op {
            Spv::ExtInst => return self.read_extended(instruction),
            _ if instruction.class.opname.starts_with("GroupNonUniform") => {
                return self.read_subgroup(instruction);
            }
            Spv::CompositeConstruct | Spv::SampledImage => {
                operands.iter().flat_map(|it| self.lanes(it)).collect()
            }
            Spv::CompositeExtract => {
                [self.lanes(&operands[0])[word(&operands[1]) as usize]][..].into()
            }
            Spv::VectorShuffle => {
                let all = Lanes::from_iter(operands[..2].iter().flat_map(|it| self.lanes(it)));
                operands[2..]
                    .iter()
                    .map(|it| all[word(it) as usize])
                    .collect()
            }
            Spv::VectorExtractDynamic => {
                let (all, index) = (self.lanes(&operands[0]), self.node(&operands[1]));
                let pick = |others, at| self.at_lane(index, at, [all[at], others]);
                [(1..all.len()).fold(all[0], pick)][..].into()
            }
            Spv::VectorInsertDynamic => {
                let (all, new, index) = (
                    self.lanes(&operands[0]),
                    self.node(&operands[1]),
                    self.node(&operands[2]),
                );
                (0..all.len())
                    .map(|at| self.at_lane(index, at, [new, all[at]]))
                    .collect()
            }
            Spv::UMulExtended | Spv::SMulExtended => {
                let factors = [0, 1].map(|at| self.node(&operands[at]));
                let sign = if op == Spv::UMulExtended {
                    UNSIGNED
                } else {
                    SIGNED
                };
                let mut factors = factors;
                factors.sort_by_key(|&it| self.program.graph.is_literal(it));
                let ops = [
                    (Op::Binary(Binary::Mul), EITHER),
                    (Op::Call(Function::MulHigh), sign),
                ];
                ops.iter()
                    .map(|it| {
                        self.graph()
                            .add(Data::new(it.0, Type::UINT, &factors).with_sign(it.1))
                    })
                    .collect()
            }
            Spv::Bitcast => {
                let (source, to) = (self.node(&operands[0]), self.result_type(instruction).kind);
                let function = match (self.graph()[source].ty.kind, to) {
                    (Kind::Uint, Kind::Long) => Function::PackLong,
                    (Kind::Long, Kind::Uint) => Function::UnpackLong,
                    _ => {
                        return self.lanewise(instruction, 0, |reader, it| {
                            Some(reader.graph().cast(it.args[0], to))
                        });
                    }
                };
                self.whole(instruction, function, UNSIGNED, &[source]);
                return Ok(());
            }
            _ => return self.lanewise(instruction, 0, |reader, data| reader.scalar(op, data)),
        };
        self.define(instruction, lanes);
        Ok(())
    }
}
