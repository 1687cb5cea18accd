//! Finds `gl_GlobalInvocationID`, which the guest computes, and narrows attributes to what is read.

use cranelift_entity::SecondaryMap;
use mersey::HostStage;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode};

use crate::source::tree::{
    Binary, Class, Global, GlobalId, Graph, Kind, Length, Node, Op, Program,
};

pub fn rejoin(program: &mut Program) {
    match program.stage {
        HostStage::Compute => find_global_id(program),
        HostStage::Vertex => narrow_attributes(program),
        _ => {}
    }
}

fn find_global_id(program: &mut Program) {
    let find = |built_in| {
        Some(
            program
                .globals
                .iter()
                .find(|it| it.1.built_in() == Some(built_in))?
                .0,
        )
    };
    let (Some(group), Some(local), Some(size)) = (
        find(BuiltIn::WorkgroupId),
        find(BuiltIn::LocalInvocationId),
        program.mode(ExecutionMode::LocalSize).map(<[u32]>::to_vec),
    ) else {
        return;
    };
    let ty = Kind::Uint.times(3);
    let global = program.globals.push(Global {
        name: String::new(),
        class: Class::Input,
        ty,
        length: Length::Single,
        decorations: vec![(Decoration::BuiltIn, BuiltIn::GlobalInvocationId as u32)],
    });
    let graph = &mut program.graph;
    let [group, local, global] = [group, local, global].map(|id| {
        let whole = graph.make(Op::Load(id), ty, &[]);
        graph.lanes(whole)
    });
    let axis_of = |graph: &Graph, start: Node, offset: Node| {
        let axis = local.iter().position(|&it| it == offset)?;
        (graph.as_multiple(start) == (group[axis], size[axis])).then_some(global[axis])
    };
    let uses = program.prune();
    program.rewrite(&uses, |graph, _, data| {
        let found = match (data.op, &data.args[..]) {
            (Op::Binary(Binary::Add), &[a, b]) => axis_of(graph, a, b).or(axis_of(graph, b, a)),
            _ => None,
        };
        found.unwrap_or_else(|| graph.add(data))
    });
}

/// A varying keeps its four lanes, since Vulkan wants the same type on both sides.
fn narrow_attributes(program: &mut Program) {
    let uses = program.prune();
    let mut widths = SecondaryMap::<GlobalId, u8>::new();
    for node in uses.live() {
        let (source, lanes) = program.graph.as_swizzle(node);
        if let Op::Load(id) = program.graph[source].op
            && source != node
            && program.globals[id].class == Class::Input
        {
            widths[id] = widths[id].max(lanes[0] + 1);
        }
    }
    for (id, &width) in widths.iter().filter(|it| *it.1 > 0) {
        program.globals[id].ty.lanes = width;
    }
    program.rewrite(&uses, |graph, _, mut data| {
        if let Op::Load(id) = data.op
            && widths[id] > 0
        {
            data.ty.lanes = widths[id];
        }
        graph.add(data)
    });
}
