//! The verifier. It checks that, among the live instructions of a function:
//!
//! - edges and lists of predecessors agree, no edge is doubled, and none leads to the entry;
//! - every block is reached, except the merge block of a loop that never ends;
//! - before structuring, an edge that does not go forward goes to a block that dominates its
//!   source, and a loop's header dominates its whole range;
//! - a value is made before each of its uses, on every path;
//! - arguments and results have the types that their operation takes and gives;
//! - in wave IR, a branch's condition is uniform, and so are the arguments of a uniform value
//!   that does not read across lanes;
//! - in thread IR, no operation is one that only a wave has;
//! - once structured, a branch has a merge block unless it leaves a loop's body, no block is the
//!   merge block of two constructs, and only a loop's latch goes back to its header.

use crate::{
    Block, Dominators, Exit, Function, Level, Loops, Op, Output, Schedule, Space, Table, Type,
    Value, swizzle_masks,
};

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

/// Checks the rules of the IR, and describes the first one that is broken.
pub fn verify(function: &Function) -> Result<(), String> {
    let (mut schedule, mut dominators) = (Schedule::default(), Dominators::default());
    edges(function)?;
    schedule.compute(function);
    dominators.compute(function);
    match function.level {
        Level::Structured => constructs(function, &dominators)?,
        _ => numbering(function, &dominators)?,
    }

    let mut made: Table<Value, bool> = Table::default();
    made.reset(function.insts.len(), false);
    made[Value::NONE] = true;
    let reaches = |value: Value, block| dominators.dominates(function[value].block, block);
    for &block in &function.layout {
        for &value in schedule.block(block) {
            let inst = &function[value];
            for (at, &arg) in function.args(value).iter().enumerate() {
                let ready = match inst.op {
                    Op::Phi(_) => reaches(arg, function.blocks[block].preds[at]),
                    _ => made[arg] && reaches(arg, block),
                };
                ensure!(
                    ready,
                    "{value} uses {arg} where it may not have been made: {inst:?}"
                );
            }
            ensure!(
                well_typed(function, value),
                "{value} has the wrong types: {inst:?}"
            );
            ensure!(
                fits_level(function, value),
                "{value} does not fit its level: {inst:?}"
            );
            made[value] = true;
        }
        if let Exit::Branch(condition, _) = function.blocks[block].exit {
            let inst = &function[condition];
            let uniform = inst.uniform || function.level != Level::Wave;
            let fit = inst.ty == Type::Bool && uniform && reaches(condition, block);
            ensure!(fit, "{block} cannot branch on {condition}: {inst:?}");
        }
    }
    Ok(())
}

fn edges(function: &Function) -> Result<(), String> {
    for (block, data) in function.blocks.iter() {
        for edge in data.exit.edges() {
            let pred = function.blocks[edge.to].preds.get(edge.index as usize);
            ensure!(
                pred == Some(&block),
                "{} does not list its edge from {block}",
                edge.to
            );
            ensure!(edge.to != Block::ENTRY, "{block} leads to the entry");
        }
        if let [a, b] = data.exit.edges() {
            ensure!(a.to != b.to, "both edges of {block} lead to {}", a.to);
        }
        for &pred in &data.preds {
            let leads_here = function.blocks[pred]
                .exit
                .edges()
                .iter()
                .any(|edge| edge.to == block);
            ensure!(
                leads_here,
                "{block} lists {pred}, which does not lead to it"
            );
        }
    }
    ensure!(
        function.layout.len() == function.blocks.len(),
        "the layout leaves out a block"
    );
    Ok(())
}

fn numbering(function: &Function, dominators: &Dominators) -> Result<(), String> {
    let mut loops = Loops::default();
    loops.compute(function);
    for (block, data) in function.blocks.iter().skip(1) {
        ensure!(
            data.preds.iter().any(|&pred| pred < block),
            "{block} has no forward edge"
        );
        // The innermost loop of a header is its own.
        for header in loops.around(block).take(2) {
            ensure!(
                dominators.dominates(header, block),
                "{block} is entered past {header}"
            );
        }
    }
    Ok(())
}

fn constructs(function: &Function, dominators: &Dominators) -> Result<(), String> {
    let mut merges: Table<Block, bool> = Table::default();
    merges.reset(function.blocks.len(), false);
    let mut open = Vec::new();
    for &block in &function.layout {
        let data = &function.blocks[block];
        let ended = open.pop_if(|exits: &mut crate::LoopExits| exits.merge == block);
        let reached = block == Block::ENTRY || !data.preds.is_empty();
        ensure!(reached || ended.is_some(), "{block} is never reached");
        open.extend(data.heads_loop);
        for merge in data
            .merge
            .into_iter()
            .chain(data.heads_loop.map(|exits| exits.merge))
        {
            ensure!(
                !std::mem::replace(&mut merges[merge], true),
                "{merge} merges two constructs"
            );
        }
        let leaves = |to| {
            open.last()
                .is_some_and(|exits| to == exits.merge || to == exits.latch)
        };
        if let [a, b] = data.exit.edges() {
            ensure!(
                data.merge.is_some() || leaves(a.to) || leaves(b.to),
                "{block} has no merge"
            );
        }
        for edge in data
            .exit
            .edges()
            .iter()
            .filter(|edge| dominators.dominates(edge.to, block))
        {
            let latch = function.blocks[edge.to].heads_loop.map(|exits| exits.latch);
            ensure!(
                latch == Some(block),
                "{block} goes back to {}, but is no latch",
                edge.to
            );
        }
    }
    Ok(())
}

fn fits_level(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    match function.level {
        Level::Wave => {
            let from_uniform = || {
                function
                    .args(value)
                    .iter()
                    .all(|&arg| function[arg].uniform)
            };
            !inst.uniform || inst.op.reads_wave() || from_uniform()
        }
        _ => match inst.op {
            Op::Swizzle(pattern) => swizzle_masks(pattern)[..2] == [31, 0],
            op => !op.is_wave_only() && !op.is_correction(),
        },
    }
}

fn well_typed(function: &Function, value: Value) -> bool {
    use Type::{Bool, F32, F32x2, F32x4, F64, U32, U32x2, Void};
    let inst = &function[value];
    let (ty, args) = (inst.ty, inst.args.map(|arg| function[arg].ty));
    let takes = |types: &[Type]| {
        args[..types.len()] == *types && args[types.len()..].iter().all(|&arg| arg == Void)
    };
    let is = |result: Type, types: &[Type]| ty == result && takes(types);
    let float = |ty: Type| matches!(ty, F32 | F64);
    let dword = |ty: Type| matches!(ty, U32 | F32);
    let floats = |ty: Type| ty.components().0 == F32;
    let address = |space| match space {
        Space::Guest(_) => args[1] == Type::U32x3,
        Space::Image(_) => args[1].components().0 == U32,
        _ => args[1] == U32,
    };
    let size = |ty: Type| if ty == F64 { 2 } else { ty.components().1 };

    match inst.op {
        Op::Const(_) => matches!(ty, Bool | U32 | F32),
        Op::Constant(_) | Op::Uniform(..) => dword(ty),
        Op::Input(_) | Op::Unknown => ty != Void,
        Op::Phi(_) => function
            .args(value)
            .iter()
            .all(|&arg| function[arg].ty == ty),
        Op::GetLocal(local) => is(function.locals[local as usize], &[]),
        Op::SetLocal(local) => is(Void, &[function.locals[local as usize]]),
        Op::Cast => ty != args[0] && size(ty) == size(args[0]) && ty != Bool && args[0] != Bool,
        Op::Vector => size(ty) > 1 && takes(&[ty.components().0; 4][..ty.components().1]),
        Op::Extract(at) => ty == args[0].components().0 && usize::from(at) < size(args[0]),
        Op::Select => takes(&[Bool, ty, ty]) && ty.components().1 == 1,
        Op::Not | Op::Any | Op::Elect | Op::QuadAny => is(Bool, &[Bool]),
        Op::And | Op::Or | Op::Xor => is(Bool, &[Bool; 2]),
        Op::BitNot | Op::BitReverse | Op::BitCount | Op::FindLsb | Op::FindUMsb | Op::FindSMsb => {
            is(U32, &[U32])
        }
        Op::Add | Op::Sub | Op::Mul | Op::UMulHigh | Op::SMulHigh | Op::UDiv => is(U32, &[U32; 2]),
        Op::BitAnd | Op::BitOr | Op::BitXor | Op::Shl | Op::Shr | Op::Sar => is(U32, &[U32; 2]),
        Op::UMin | Op::UMax | Op::SMin | Op::SMax => is(U32, &[U32; 2]),
        Op::UField | Op::SField => is(U32, &[U32; 3]),
        Op::UCmp(_) | Op::SCmp(_) | Op::InverseBallot => is(Bool, &[U32; 2]),
        Op::FCmp(_) => float(args[0]) && is(Bool, &[args[0]; 2]),
        Op::FNeg | Op::FAbs | Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven | Op::Fract => {
            float(ty) && takes(&[ty])
        }
        Op::Sqrt | Op::InverseSqrt => float(ty) && takes(&[ty]),
        Op::Exp2 | Op::Log2 | Op::Sin | Op::Cos | Op::Derivative(_) => is(F32, &[F32]),
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FMin | Op::FMax => {
            float(ty) && takes(&[ty; 2])
        }
        Op::Fma | Op::FClamp | Op::Pick(_) => float(ty) && takes(&[ty; 3]),
        Op::UToF | Op::SToF => float(ty) && takes(&[U32]),
        Op::FToU | Op::FToS => float(args[0]) && is(U32, &[args[0]]),
        Op::FConvert => is(F32, &[F64]) || is(F64, &[F32]),
        Op::PackHalves | Op::PackHalvesTowardZero => is(U32, &[F32; 2]),
        Op::UnpackHalves => is(F32x2, &[U32]),
        Op::Ballot(_) | Op::Count | Op::Rank | Op::FirstLane => is(U32, &[Bool]),
        Op::ReadLane => dword(ty) && takes(&[ty, U32]),
        Op::ReadFirstLane => dword(ty) && takes(&[ty, Bool, ty]),
        Op::Swizzle(_) | Op::QuadSwizzle(_) => dword(ty) && takes(&[ty]),
        Op::Reduce(..) | Op::Scan(..) => dword(ty) && dword(args[0]),
        Op::Expect(_) => is(F32, &[F32, F32, Bool]),
        Op::Load(space, _) => dword(ty) && address(space) && takes(&[Bool, args[1]]),
        Op::Store(space) => address(space) && is(Void, &[Bool, args[1], U32]),
        Op::Atomic(space, _) => {
            let operands = args[0] == Bool && args[2] == ty && (args[3] == ty || args[3] == Void);
            matches!(ty, U32 | U32x2) && address(space) && operands
        }
        Op::Barrier(_) | Op::Fence => is(Void, &[]),
        Op::Flush => float(ty) && takes(&[ty]),
        Op::Snap => is(F32, &[F32; 2]),
        Op::Miss(_) => args[..2] == [Bool, U32] && args[2].components().0 == U32,
        Op::InArrays => {
            ty == args[0]
                && matches!(args[3], Bool | Void)
                && args[1..3].iter().all(|it| matches!(it, U32 | Void))
        }
        Op::Sample(..) => floats(args[0]) && size(ty) == if args[1] == Void { 4 } else { 1 },
        Op::Gather(..) => floats(args[0]) && size(ty) == 4,
        Op::QueryLod(_) => floats(args[0]) && ty == F32x2,
        Op::ImageLoad(_) => args[0].components().0 == U32 && size(ty) == 4,
        Op::ImageSize(_) => is(U32x2, &[U32]),
        Op::ImageStore(_) => {
            args[0] == Bool
                && args[1].components().0 == U32
                && size(args[2]) == 4
                && matches!(args[3], Void | U32x2)
        }
        Op::Export(Output::Corners) => args[0] == Bool && args[2] == U32,
        Op::Export(output) if args.get(2) == Some(&U32) => {
            args[0] == Bool && (args[1] == U32) == output.is_integer()
        }
        Op::Export(Output::Color(..)) => args[0] == Bool && size(args[1]) == 4,
        Op::Export(Output::Position | Output::Varying(..)) => is(Void, &[Bool, F32x4]),
        Op::Export(output) if output.is_integer() => is(Void, &[Bool, U32]),
        Op::Export(_) => is(Void, &[Bool, F32]),
        Op::Discard | Op::EmitVertex(_) | Op::EndStrip => is(Void, &[Bool]),
    }
}
