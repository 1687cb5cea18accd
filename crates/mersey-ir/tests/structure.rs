//! Structuring must keep what any reducible graph does, and copy none of it.

use mersey_interface::Form;
use mersey_ir::{
    Block, Builder, EntityRef, Exit, Function, Input, Level, Op, Relation, Schedule, Shader, Space,
    Structurer, Table, ThreadShader, Type, Value, evaluate, verify,
};

/// A graph in which each block stirs one number, stores it, and branches on it. `None` if the edges
/// that were drawn break a rule of the IR.
fn random_graph(rng: &mut fastrand::Rng) -> Option<Builder> {
    let (mut b, count) = (Builder::default(), rng.usize(3..14));
    b.reset(Level::Thread, 64, 0);
    (1..count).for_each(|_| _ = b.add_block());
    for from in 0..count - 1 {
        let other = if rng.u8(..4) == 0 {
            rng.usize(1..=from.max(1))
        } else {
            rng.usize(from + 1..count)
        };
        let targets = [other, from + 1].map(Block::new);
        b.set_exit(Block::new(from), &targets[usize::from(other == from + 1)..]);
        b.set_condition(Block::new(from), Value::TRUE);
    }
    verify(&b).ok()?;
    let (mut phis, mut results) = (Vec::new(), Vec::new());
    for block in b.block_numbers() {
        b.switch_to(block);
        let number = if block == Block::ENTRY {
            b.input(Input::ThreadIndex, Type::U32)
        } else {
            b.phi(block, Type::U32)
        };
        let product = b.with(Op::Mul, number, 0x9e37_79b9);
        let stirred = b.with(Op::Add, product, block.as_u32() + 1);
        b.effect(
            Op::Store(Space::Shared),
            [Value::TRUE, Value::ZERO, stirred],
        );
        let condition = b.is(stirred, Relation::LT, 1 << 31);
        b.set_condition(block, condition);
        phis.push(number);
        results.push(stirred);
    }
    for block in b.block_numbers().skip(1) {
        let args = Vec::from_iter(b[block].preds.iter().map(|pred| results[pred.index()]));
        b.args_mut(phis[block.index()]).copy_from_slice(&args);
    }
    Some(b)
}

/// The first numbers that a thread stores.
fn trace(function: &Function, thread: u32) -> Vec<u32> {
    let (mut schedule, mut values) = (Schedule::default(), Table::<Value, u32>::default());
    schedule.compute(function);
    values.reset(function.value_count(), 0);
    let (mut locals, mut stored, mut block) =
        (vec![0; function.locals().len()], Vec::new(), Block::ENTRY);
    while stored.len() < 200 {
        for &value in schedule.body(block) {
            let args = [0, 1, 2].map(|at| values[function[value].args[at]]);
            match function[value].op {
                Op::Store(_) => stored.push(args[2]),
                Op::SetLocal(local) => locals[local as usize] = args[0],
                Op::GetLocal(local) => values[value] = locals[local as usize],
                Op::Const(bits) => values[value] = bits,
                Op::Input(_) => values[value] = thread,
                op => values[value] = evaluate(op, args).unwrap(),
            }
        }
        let edge = match function[block].exit {
            Exit::Return => break,
            Exit::Jump(edge) => edge,
            Exit::Branch(condition, edges) => edges[usize::from(values[condition] == 0)],
        };
        block = edge.to;
        let arriving = Vec::from_iter(
            schedule
                .phis(block)
                .iter()
                .map(|&phi| (phi, values[function.args(phi)[edge.index as usize]])),
        );
        arriving
            .into_iter()
            .for_each(|(phi, number)| values[phi] = number);
    }
    stored
}

#[test]
fn random_graphs_store_the_same_numbers_once_structured() {
    let (mut rng, mut structurer) = (fastrand::Rng::with_seed(1), Structurer::default());
    let mut with_locals = 0;
    for b in std::iter::repeat_with(|| random_graph(&mut rng))
        .flatten()
        .take(2000)
    {
        let before = b.clone();
        let mut shader = ThreadShader {
            shader: Box::default(),
            form: Form::Lane,
            reason: None,
            may_diverge: true,
        };
        shader.code = b;
        structurer.run(&mut shader);
        let Shader {
            code: b, schedule, ..
        } = *shader.shader;
        verify(&b).unwrap_or_else(|fault| panic!("{fault}\n{before}"));
        (0..8).for_each(|thread| assert_eq!(trace(&b, thread), trace(&before, thread), "{before}"));
        let stores = schedule
            .all()
            .iter()
            .filter(|&&value| matches!(b[value].op, Op::Store(_)));
        assert_eq!(stores.count(), before.block_count(), "{before}");
        with_locals += usize::from(!b.locals().is_empty());
    }
    assert!(
        with_locals > 200,
        "only {with_locals} graphs had no structure of their own"
    );
}
