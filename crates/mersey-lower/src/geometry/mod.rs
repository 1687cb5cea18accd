//! Puts a copy shader into its geometry shader.
//!
//! The guest's geometry shader stores vertices to a ring, and counts each with a message. The copy
//! shader exports them later, so a store may follow the message for its vertex. Where none does, the
//! copy shader runs [at each message](direct). Otherwise it runs [at the end](deferred).

mod deferred;
mod direct;
mod promote;

use mersey_interface::{Cause, Form};
use mersey_ir::{
    Array, Builder, Diagnostic, Graph, Level, Op, Shader, Space, Table, ThreadShader, Value,
};
use rustc_hash::FxHashSet;

pub use self::promote::promote_arrays;

const VERTICES: Space = Space::Private(Array::Vertices);

/// The most vertices, and components of them all, that every host lets a geometry shader emit.
const MAX_EMITTED: [u32; 2] = [256, 1024];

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
    geometry.analyse();
    let most = geometry.module.geometry.vertices;
    if let [copy] = copies
        && let Some(slots) = direct::slots(geometry.graph(), copy.graph(), most)
    {
        return direct::emit(geometry, copy.graph(), first_origin, &slots);
    }
    deferred::emit(geometry, copies, first_origin);
}

/// Builds a shader's code again. `rewrite` may put something else in the place of an instruction.
fn rebuild(
    shader: &mut Shader,
    mut rewrite: impl FnMut(&mut Builder, Value, Op, [Value; 4]) -> Option<Value>,
    prologue: impl FnOnce(&mut Builder),
) {
    let (old @ Graph { function, .. }, _, b) = shader.parts();
    b.reset(Level::Thread, function.lanes(), 0);
    prologue(b);
    b.append(old, 0, |b, value, args| {
        rewrite(b, value, function[value].op, args)
    });
    shader.swap_code();
}

/// Adds a copy shader of one block to the current one. `rewrite` may give a value in the place of one of
/// its own. An export needs no mask, since it only counts if a vertex is emitted.
fn inline(
    b: &mut Builder,
    copy: Graph<'_>,
    first_origin: u32,
    mut rewrite: impl FnMut(&mut Builder, Value) -> Option<Value>,
) {
    let message = b.origin();
    let mut values = Table::filled(copy.function.value_count(), Value::NONE);
    for &value in copy.schedule.all() {
        let inst = &copy.function[value];
        b.set_origin(first_origin + inst.origin);
        let args = inst.args.map(|it| values[it]);
        values[value] = rewrite(b, value).unwrap_or_else(|| b.build(inst.op, inst.ty, args));
    }
    b.set_origin(message);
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
