//! Puts a copy shader into its geometry shader.
//!
//! A geometry shader may store a vertex after the message that emits it, so nothing is emitted
//! until it ends. Then a loop runs the copy shader on each vertex that was stored, and emits that.

use mersey_ir::{
    Array, Block, Builder, Caching, EntityRef, Exit, Function, Geometry, Input, Op, Primitive,
    Relation, Schedule, Space, Table, Type, Value,
};

fn jump(function: &mut Function, from: Block, to: Block) {
    function.blocks[from].exit = Exit::Jump(function.add_edge(from, to));
}

fn ends(function: &Function) -> Vec<Block> {
    function
        .block_numbers()
        .filter(|&block| function.blocks[block].exit == Exit::Return)
        .collect()
}

fn load(b: &mut Builder, array: Array, index: Value) -> Value {
    b.op(
        Op::Load(Space::Private(array), Caching::Cached),
        Type::U32,
        [Value::TRUE, index],
    )
}

/// Adds the loop to the geometry shader in `b`. Both functions are thread IR, not yet structured.
/// The origins of `copy` are counted on from `first_origin`.
pub(crate) fn append(
    b: &mut Builder,
    copy: &Function,
    schedule: &Schedule,
    first_origin: u32,
    geometry: Geometry,
) {
    let (own_ends, copy_ends) = (ends(&b.function), ends(copy));
    if own_ends.is_empty() || copy_ends.is_empty() {
        return;
    }
    let [start, header] = [(); 2].map(|()| b.function.add_block());
    own_ends
        .into_iter()
        .for_each(|end| jump(&mut b.function, end, start));
    jump(&mut b.function, start, header);

    let first = b.function.blocks.len();
    let moved = |block: Block| Block::new(first + block.index());
    for data in copy.blocks.values() {
        let block = b.function.add_block();
        let new = &mut b.function.blocks[block];
        new.preds = data.preds.iter().copied().map(moved).collect();
        new.exit = data.exit;
        new.exit
            .edges_mut()
            .iter_mut()
            .for_each(|edge| edge.to = moved(edge.to));
    }
    let [latch, end] = [(); 2].map(|()| b.function.add_block());
    copy_ends
        .into_iter()
        .for_each(|end| jump(&mut b.function, moved(end), latch));
    jump(&mut b.function, latch, header);

    b.block = start;
    let progress = load(b, Array::Progress, Value::ZERO);
    let count = b.with(Op::Shr, progress, 1);
    let count = b.with(Op::UMin, count, geometry.vertices);
    b.block = header;
    let vertex = b.function.add_phi(header, Type::U32);
    let goes_on = b.test(Op::UCmp(Relation::LT), vertex, count);
    let edges = [moved(Block::ENTRY), end].map(|to| b.function.add_edge(header, to));
    b.function.blocks[header].exit = Exit::Branch(goes_on, edges);
    if geometry.output != Primitive::Points {
        b.block = moved(Block::ENTRY);
        let cut = load(b, Array::Cuts, vertex);
        let is_cut = b.is(cut, Relation::NE, 0);
        b.op(Op::EndStrip, Type::Void, [is_cut]);
    }

    let mut values: Table<Value, Value> = Table::default();
    values.reset(copy.insts.len(), Value::NONE);
    for &value in schedule.all() {
        let inst = &copy[value];
        (b.block, b.origin) = (moved(inst.block), first_origin + inst.origin);
        values[value] = match inst.op {
            Op::Phi(_) => b.function.add_phi(b.block, inst.ty),
            Op::Input(Input::CopiedVertex) => vertex,
            op => b.build(op, inst.ty, inst.args.map(|arg| values[arg])),
        };
    }
    for (block, data) in copy.blocks.iter() {
        for &phi in schedule.phis(block) {
            for (new, &old) in b
                .function
                .args_mut(values[phi])
                .iter_mut()
                .zip(copy.args(phi))
            {
                *new = values[old];
            }
        }
        if let Exit::Branch(condition, _) = data.exit {
            b.function.set_condition(moved(block), values[condition]);
        }
    }

    b.block = latch;
    b.op(Op::EmitVertex, Type::Void, [Value::TRUE]);
    let next = b.with(Op::Add, vertex, 1);
    b.function
        .args_mut(vertex)
        .copy_from_slice(&[Value::ZERO, next]);
}
