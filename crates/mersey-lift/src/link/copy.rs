//! Puts a copy shader into its geometry shader.
//!
//! A geometry shader may store a vertex after the message that emits it, so nothing is emitted
//! until it ends. Then a loop runs the copy shader on each vertex that was stored, and emits that.

use mersey_ir::{
    Array, Block, Builder, EntityRef, Exit, Function, Geometry, Graph, Input, Op, Primitive,
    Relation, Space, Type, Value,
};

fn ends(function: &Function) -> Vec<Block> {
    function
        .block_numbers()
        .filter(|&block| function[block].exit == Exit::Return)
        .collect()
}

/// Adds the loop to the geometry shader in `b`. Both functions are thread IR, not yet structured.
/// The origins of `copy` are counted on from `first_origin`.
pub(crate) fn append(b: &mut Builder, copy: Graph<'_>, first_origin: u32, geometry: Geometry) {
    let (own_ends, copy_ends) = (ends(b), ends(copy.function));
    if own_ends.is_empty() || copy_ends.is_empty() {
        return;
    }
    let [start, header, body] = [(); 3].map(|()| b.add_block());
    own_ends
        .into_iter()
        .for_each(|end| b.set_exit(end, &[start]));
    b.set_exit(start, &[header]);

    b.switch_to(start);
    let progress = b.load(Space::Private(Array::Progress), [Value::TRUE, Value::ZERO]);
    let count = b.with(Op::Shr, progress, 1);
    let count = b.with(Op::UMin, count, geometry.vertices);
    b.switch_to(header);
    let vertex = b.phi(header, Type::U32);
    let goes_on = b.test(Op::UCmp(Relation::LT), vertex, count);

    b.switch_to(body);
    if geometry.output != Primitive::Points {
        let cut = b.load(Space::Private(Array::Cuts), [Value::TRUE, vertex]);
        let is_cut = b.is(cut, Relation::NE, 0);
        b.effect(Op::EndStrip, [is_cut]);
    }
    b.append(copy, first_origin, |_, value, _| {
        (copy.function[value].op == Op::Input(Input::CopiedVertex)).then_some(vertex)
    });

    let [latch, end] = [(); 2].map(|()| b.add_block());
    for block in copy_ends {
        b.set_exit(Block::new(body.index() + block.index()), &[latch]);
    }
    b.set_exit(latch, &[header]);
    b.set_exit(header, &[body, end]);
    b.set_condition(header, goes_on);
    b.switch_to(latch);
    b.effect(Op::EmitVertex, [Value::TRUE]);
    let next = b.with(Op::Add, vertex, 1);
    b.set_phi_args(vertex, &[Value::ZERO, next]);
}
