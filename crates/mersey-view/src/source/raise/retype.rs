//! Declares as floats what the guest only moved about as bits: phis, and arrays that hold nothing else.

use cranelift_entity::SecondaryMap;

use crate::source::Floats;
use crate::source::tree::{
    Data, GlobalId, Graph, Kind, Lanes, Node, Op, Program, Statement, Type, Var,
};

fn is_float(graph: &Graph, value: Node) -> bool {
    match graph[value].op {
        Op::Construct => graph[value].args.iter().all(|&it| is_float(graph, it)),
        Op::Const(bits) => bits == 0 || f32::from_bits(bits as u32).is_normal(),
        op => op == Op::Cast,
    }
}

/// A phi is a float if it is both given one and used as one.
fn retype_phis(program: &mut Program) {
    let (uses, sources) = (program.prune(), program.sources());
    let graph = &program.graph;
    let mut is_retyped = SecondaryMap::<Var, bool>::new();
    for [value] in uses
        .live()
        .filter(|&it| graph[it].ty == Type::FLOAT)
        .filter_map(|it| graph.made_by(it, Op::Cast))
    {
        if let Some(var) = graph.as_var(value)
            && !is_retyped[var]
            && sources[var].iter().any(|&it| graph[it].op == Op::Cast)
        {
            (is_retyped[var], program.vars[var]) = (true, Type::FLOAT);
        }
    }
    program.rewrite(&uses, |graph, _, data| match data.op {
        Op::Var(var) if is_retyped[var] => {
            let value = graph.add(Data {
                ty: Type::FLOAT,
                ..data
            });
            graph.cast(value, Kind::Uint)
        }
        _ => graph.add(data),
    });
    for (var, value) in program
        .statements
        .values_mut()
        .filter_map(Statement::moves_mut)
        .flatten()
    {
        if is_retyped[*var] {
            *value = program.graph.cast(*value, Kind::Float);
        }
    }
}

pub fn retype(program: &mut Program) {
    if program.graph.floats == Floats::Relaxed {
        // The second round finds the phis that those of the first lead to.
        (0..2).for_each(|_| retype_phis(program));
    }
    let (uses, graph) = (program.prune(), &program.graph);
    let mut has_integers = SecondaryMap::<GlobalId, bool>::new();
    let mut has_floats = has_integers.clone();
    for node in uses.live() {
        let data = &graph[node];
        match (data.op, data.args.last()) {
            (Op::Load(id), _) => {
                let as_float = graph.find(&Data::new(Op::Cast, Type::FLOAT, &[node]));
                has_integers[id] |= uses.of(node) > 1 || as_float.is_none_or(|it| uses.of(it) == 0);
                has_floats[id] = true;
            }
            (Op::Store(id, _), Some(&value)) => {
                has_integers[id] |= !is_float(graph, value);
                has_floats[id] |= !graph.is_literal(value);
            }
            (Op::Atomic(id, _), _) => has_integers[id] = true,
            _ => {}
        }
    }
    for (id, global) in program.globals.iter_mut() {
        has_floats[id] &= global.is_memory() && global.ty == Type::UINT && !has_integers[id];
        if has_floats[id] {
            global.ty = Type::FLOAT;
        }
    }
    program.rewrite(&uses, |graph, _, mut data| match data.op {
        Op::Load(id) if has_floats[id] => {
            let loaded = graph.add(Data {
                ty: Type::FLOAT,
                ..data
            });
            graph.cast(loaded, Kind::Uint)
        }
        Op::Store(id, _) if has_floats[id] => {
            let lanes = Lanes::from_iter(
                graph
                    .lanes(data.args[1])
                    .into_iter()
                    .map(|it| graph.cast(it, Kind::Float)),
            );
            data.args[1] = graph.vector(&lanes);
            graph.add(data)
        }
        // One cast of a whole input serves all its lanes.
        Op::Cast
            if let (source, lanes) = graph.as_swizzle(data.args[0])
                && matches!(graph[source].op, Op::Load(_) | Op::Image(..)) =>
        {
            let whole = graph.cast(source, data.ty.kind);
            graph.swizzle(whole, &lanes)
        }
        _ => graph.add(data),
    });
}
