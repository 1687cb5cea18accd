//! Puts a copy shader into its geometry shader.
//!
//! A geometry shader may store a vertex after the message that emits it, so nothing is emitted
//! until it ends. Then a loop runs the copy shader on each vertex that was stored, and emits that.

use mersey_interface::{Cause, Form};
use mersey_ir::{
    Array, Block, Builder, Diagnostic, EntityRef, Exit, Function, Geometry, Graph, Input, Op,
    Primitive, Relation, Shader, Space, ThreadShader, Type, Value,
};
use rustc_hash::FxHashSet;

/// The most vertices, and components of them all, that every host lets a geometry shader emit.
const MAX_EMITTED: [u32; 2] = [256, 1024];

fn ends(function: &Function) -> Vec<Block> {
    function
        .block_numbers()
        .filter(|&block| function[block].exit == Exit::Return)
        .collect()
}

/// Makes one shader of a geometry shader and a copy shader for each stream. None is structured yet, each
/// one's module has grown from that before it, and the copies' origins are counted on from `first_origin`.
pub fn append_copies(geometry: &mut ThreadShader, copies: &mut [ThreadShader], first_origin: u32) {
    let moved = |it: &Diagnostic| Diagnostic {
        origin: it.origin.map(|it| first_origin + it),
        seen_at: it.seen_at.map(|it| first_origin + it),
        ..it.clone()
    };
    for copy in copies.iter_mut() {
        copy.analyse();
        std::mem::swap(&mut geometry.module, &mut copy.module);
        geometry
            .approximations
            .0
            .extend(copy.approximations.0.iter().map(moved));
        if geometry.form == Form::Lane {
            (geometry.form, geometry.reason) = (copy.form, copy.reason.as_ref().map(moved));
        }
    }
    limit_vertices(geometry, copies);
    let primitives = geometry.module.geometry;
    for (copy, stream) in copies.iter().zip(0..) {
        add_loop(
            &mut geometry.code,
            copy.graph(),
            first_origin,
            primitives,
            stream,
        );
    }
}

fn limit_vertices(geometry: &mut Shader, copies: &[ThreadShader]) {
    let ops = copies
        .iter()
        .flat_map(|copy| copy.schedule.all().iter().map(|&it| copy.code[it].op));
    let outputs = FxHashSet::from_iter(ops.filter_map(|op| match op {
        Op::Export(output) => Some(output),
        _ => None,
    }));
    let dwords: u32 = outputs.iter().map(|it| u32::from(it.dwords())).sum();
    let most = (MAX_EMITTED[0].min(MAX_EMITTED[1] / dwords.max(1)) / copies.len() as u32).max(1);
    if geometry.module.geometry.vertices > most {
        geometry.module.geometry.vertices = most;
        let message = format!("only the first {most} vertices of an invocation are emitted");
        geometry.approximations.note(None, Cause::Limit, &message);
    }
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
    let progress = b.load(Space::Private(Array::Progress), [Value::TRUE, own]);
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
