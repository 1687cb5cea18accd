//! Emits a geometry shader's vertices when it ends.
//!
//! They are kept in a private array, and the messages only count. Then a loop runs the copy shader on
//! each vertex, and emits it. If all stores have fixed places, that loop is unrolled, so that the driver
//! can keep the array in registers.

use mersey_ir::{
    Array, Block, Builder, EntityRef, Exit, Function, Geometry, Graph, Input, Op, Primitive,
    Relation, Shader, Space, ThreadShader, Type, Value,
};

use super::VERTICES;

const PROGRESS: Space = Space::Private(Array::Progress);
const CUTS: Space = Space::Private(Array::Cuts);

/// The most instructions that a loop is unrolled to.
const MAX_UNROLLED: usize = 4096;

/// `copies` has a copy shader for each stream.
pub(super) fn emit(shader: &mut Shader, copies: &[ThreadShader], first_origin: u32) {
    let (geometry, streams) = (shader.module.geometry, copies.len() as u32);
    let (code, mut all) = (&shader.code, shader.schedule.all().iter());
    let has_fixed_places = all.all(|&it| {
        code[it].op.space() != Some(VERTICES) || code.as_constant(code[it].args[1]).is_some()
    });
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
        let (b, copy) = (&mut shader.code, copy.graph());
        let Some(count) = join_ends(b, stream, geometry) else {
            return;
        };
        let size = copy.schedule.all().len() * geometry.vertices as usize;
        if has_fixed_places && size <= MAX_UNROLLED && super::direct::loads_of(copy).is_some() {
            add_unrolled(b, copy, first_origin, geometry, (stream, count));
        } else {
            add_loop(b, copy, first_origin, geometry, (stream, count));
        }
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

/// Goes on in a new block behind all ends, and gives the number of a stream's vertices.
fn join_ends(b: &mut Builder, stream: u8, geometry: Geometry) -> Option<Value> {
    let ends = Some(ends(b)).filter(|it| !it.is_empty())?;
    let start = b.add_block();
    ends.into_iter().for_each(|end| b.set_exit(end, &[start]));
    b.switch_to(start);
    let own = b.uint(stream.into());
    let progress = b.load(PROGRESS, [Value::TRUE, own]);
    let count = b.with(Op::Shr, progress, 1);
    Some(b.with(Op::UMin, count, geometry.vertices))
}

/// Ends a strip, if a cut came before a vertex.
fn cut_before(b: &mut Builder, vertex: Value, exists: Value, geometry: Geometry) {
    if geometry.output != Primitive::Points {
        let cut = b.load(CUTS, [Value::TRUE, vertex]);
        let is_cut = b.is(cut, Relation::NE, 0);
        let ends = b.and(exists, is_cut);
        b.effect(Op::EndStrip, [ends]);
    }
}

fn add_unrolled(
    b: &mut Builder,
    copy: Graph<'_>,
    first_origin: u32,
    geometry: Geometry,
    (stream, count): (u8, Value),
) {
    for number in 0..geometry.vertices {
        let (vertex, exists) = (b.uint(number), b.is(count, Relation::GT, number));
        cut_before(b, vertex, exists, geometry);
        super::inline(b, copy, first_origin, |_, value| {
            (copy.function[value].op == Op::Input(Input::RingVertex)).then_some(vertex)
        });
        b.effect(Op::EmitVertex(stream), [exists]);
    }
}

fn add_loop(
    b: &mut Builder,
    copy: Graph<'_>,
    first_origin: u32,
    geometry: Geometry,
    (stream, count): (u8, Value),
) {
    let copy_ends = ends(copy.function);
    if copy_ends.is_empty() {
        return;
    }
    let (start, [header, body]) = (b.block(), [(); 2].map(|()| b.add_block()));
    b.set_exit(start, &[header]);
    b.switch_to(header);
    let vertex = b.phi(header, Type::U32);
    let goes_on = b.test(Op::UCmp(Relation::LT), vertex, count);

    b.switch_to(body);
    cut_before(b, vertex, Value::TRUE, geometry);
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
