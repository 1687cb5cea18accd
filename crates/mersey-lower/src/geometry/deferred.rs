//! Emits a geometry shader's vertices when it ends.
//!
//! They are kept in a private array, and the messages only count. Then a loop runs the copy shader on
//! each vertex, and emits it.

use mersey_ir::{
    Array, Block, Builder, EntityRef, Exit, Function, Geometry, Graph, Input, Op, Primitive,
    Relation, Shader, Space, ThreadShader, Type, Value,
};

const PROGRESS: Space = Space::Private(Array::Progress);
const CUTS: Space = Space::Private(Array::Cuts);

/// `copies` has a copy shader for each stream.
pub(super) fn emit(shader: &mut Shader, copies: &[ThreadShader], first_origin: u32) {
    let (geometry, streams) = (shader.module.geometry, copies.len() as u32);
    shader.module.reserve(Array::Progress, streams);
    shader.module.reserve(Array::Cuts, geometry.vertices);
    let start = |b: &mut Builder| {
        for stream in 0..streams {
            let stream = b.uint(stream);
            b.effect(Op::Store(PROGRESS), [Value::TRUE, stream, Value::ZERO]);
        }
    };
    super::rebuild(
        shader,
        |b, _, op, [mask, ..]| count(b, op, mask, geometry),
        start,
    );
    for (copy, stream) in copies.iter().zip(0..) {
        add_loop(
            &mut shader.code,
            copy.graph(),
            first_origin,
            geometry,
            stream,
        );
    }
}

/// Counts a message, if `op` is one. Only the first stream has strips.
fn count(b: &mut Builder, op: Op, mask: Value, geometry: Geometry) -> Option<Value> {
    let stream = match op {
        Op::EmitVertex(stream) => b.uint(stream.into()),
        Op::EndStrip => Value::ZERO,
        _ => return None,
    };
    let before = b.load(PROGRESS, [Value::TRUE, stream]);
    let mut after = b.with(Op::BitOr, before, 1);
    if op != Op::EndStrip {
        let count = b.with(Op::Shr, before, 1);
        let has_room = b.is(count, Relation::LT, geometry.vertices);
        let advanced = b.with(Op::Add, after, 1);
        after = b.select(has_room, advanced, before);
        if geometry.output != Primitive::Points {
            let (lanes, follows_cut) = (b.and(mask, has_room), b.with(Op::BitAnd, before, 1));
            b.effect(Op::Store(CUTS), [lanes, count, follows_cut]);
        }
    }
    b.effect(Op::Store(PROGRESS), [mask, stream, after]);
    Some(Value::NONE)
}

fn ends(function: &Function) -> Vec<Block> {
    function
        .block_numbers()
        .filter(|&block| function[block].exit == Exit::Return)
        .collect()
}

fn add_loop(b: &mut Builder, copy: Graph<'_>, first_origin: u32, geometry: Geometry, stream: u8) {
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
    let own = b.uint(stream.into());
    let progress = b.load(PROGRESS, [Value::TRUE, own]);
    let count = b.with(Op::Shr, progress, 1);
    let count = b.with(Op::UMin, count, geometry.vertices);
    b.switch_to(header);
    let vertex = b.phi(header, Type::U32);
    let goes_on = b.test(Op::UCmp(Relation::LT), vertex, count);

    b.switch_to(body);
    if geometry.output != Primitive::Points {
        let cut = b.load(CUTS, [Value::TRUE, vertex]);
        let is_cut = b.is(cut, Relation::NE, 0);
        b.effect(Op::EndStrip, [is_cut]);
    }
    b.append(copy, first_origin, |_, value, _| {
        (copy.function[value].op == Op::Input(Input::RingVertex)).then_some(vertex)
    });

    let [latch, end] = [(); 2].map(|()| b.add_block());
    for block in copy_ends {
        b.set_exit(Block::new(body.index() + block.index()), &[latch]);
    }
    b.set_exit(latch, &[header]);
    b.set_exit(header, &[body, end]);
    b.set_condition(header, goes_on);
    b.switch_to(latch);
    b.effect(Op::EmitVertex(stream), [Value::TRUE]);
    let next = b.with(Op::Add, vertex, 1);
    b.set_phi_args(vertex, &[Value::ZERO, next]);
}
