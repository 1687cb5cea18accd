//! Values. Each is stored once, after its arguments.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::op::Swizzle;
use super::range::Range;
use super::{Binary, Data, Function, Kind, Lanes, Node, Op, Type, Var};
use crate::module::Floats;

pub struct Graph {
    nodes: PrimaryMap<Node, (Data, Range, Option<u32>)>,
    known: FxHashMap<Data, Node>,
    pub floats: Floats,
    /// The line of the guest's listing that new values come from, if the module says.
    pub line: Option<u32>,
}

impl Index<Node> for Graph {
    type Output = Data;

    fn index(&self, node: Node) -> &Data {
        &self.nodes[node].0
    }
}

impl Graph {
    pub fn new(floats: Floats) -> Self {
        Self {
            nodes: PrimaryMap::new(),
            known: FxHashMap::default(),
            floats,
            line: None,
        }
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn range(&self, node: Node) -> Range {
        self.nodes[node].1
    }

    pub fn line_of(&self, node: Node) -> Option<u32> {
        self.nodes[node].2
    }

    /// The values that are made next stand for this one.
    pub fn replacing(&mut self, node: Node) -> &mut Self {
        self.line = self.line_of(node);
        self
    }

    /// Says that an input is at most this.
    pub fn bound(&mut self, node: Node, most: u32) {
        self.nodes[node].1.most = most;
    }

    pub fn find(&self, data: &Data) -> Option<Node> {
        self.known.get(data).copied()
    }

    /// A value just as it is given.
    pub fn insert(&mut self, data: Data) -> Node {
        if let Some(known) = self.find(&data) {
            return known;
        }
        let node = self.nodes.push((
            data.clone(),
            Range::of(&data, |it| (&self[it], self.range(it))),
            self.line,
        ));
        self.known.insert(data, node);
        node
    }

    /// A value in its simplest form.
    pub fn add(&mut self, data: Data) -> Node {
        self.fold(&data).unwrap_or_else(|| self.insert(data))
    }

    pub fn make(&mut self, op: Op, ty: Type, args: &[Node]) -> Node {
        self.add(Data::new(op, ty, args))
    }

    /// The type of an operation whose scalar arguments stand for every lane.
    pub fn widest(&self, args: &[Node]) -> Type {
        let types = args.iter().map(|&it| self[it].ty);
        types.max_by_key(|it| it.lanes).expect("it has an argument")
    }

    pub fn binary(&mut self, op: Binary, a: Node, b: Node) -> Node {
        self.make(Op::Binary(op), self.widest(&[b, a]), &[a, b])
    }

    pub fn call(&mut self, function: Function, args: &[Node]) -> Node {
        self.make(Op::Call(function), self.widest(args), args)
    }

    pub fn not(&mut self, value: Node) -> Node {
        self.make(Op::Not, self[value].ty, &[value])
    }

    pub fn cast(&mut self, value: Node, kind: Kind) -> Node {
        self.make(
            Op::Cast,
            Type {
                kind,
                ..self[value].ty
            },
            &[value],
        )
    }

    pub fn constant(&mut self, kind: Kind, bits: u64) -> Node {
        self.insert(Data::new(Op::Const(bits), kind.times(1), &[]))
    }

    pub fn uint(&mut self, value: u32) -> Node {
        self.constant(Kind::Uint, value.into())
    }

    pub fn float(&mut self, value: f32) -> Node {
        self.constant(Kind::Float, value.to_bits().into())
    }

    pub fn as_bits(&self, node: Node) -> Option<u64> {
        match self[node].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn as_var(&self, node: Node) -> Option<Var> {
        match self[node].op {
            Op::Var(var) => Some(var),
            _ => None,
        }
    }

    pub fn as_uint(&self, node: Node) -> Option<u32> {
        let bits = self.as_bits(node).filter(|_| self[node].ty == Type::UINT)?;
        Some(bits as u32)
    }

    pub fn as_float(&self, node: Node) -> Option<f32> {
        let bits = self
            .as_bits(node)
            .filter(|_| self[node].ty == Type::FLOAT)?;
        Some(f32::from_bits(bits as u32))
    }

    /// Whether it is a constant, or a vector of them.
    pub fn is_literal(&self, node: Node) -> bool {
        match self[node].op {
            Op::Construct => self[node].args.iter().all(|&it| self.as_bits(it).is_some()),
            op => matches!(op, Op::Const(_)),
        }
    }

    /// The arguments, if this is what makes a value.
    pub fn made_by<const N: usize>(&self, node: Node, op: Op) -> Option<[Node; N]> {
        let data = &self[node];
        data.args[..].try_into().ok().filter(|_| data.op == op)
    }

    pub fn swizzle(&mut self, source: Node, lanes: &[u8]) -> Node {
        let mut swizzle = Swizzle::default();
        swizzle[..lanes.len()].copy_from_slice(lanes);
        self.make(
            Op::Swizzle(swizzle),
            self[source].ty.kind.times(lanes.len()),
            &[source],
        )
    }

    /// A value as some lanes of another, which may be itself.
    pub fn as_swizzle(&self, node: Node) -> (Node, SmallVec<[u8; 4]>) {
        let data = &self[node];
        match data.op {
            Op::Swizzle(lanes) => (data.args[0], lanes[..data.ty.lanes.into()].into()),
            _ => (node, (0..data.ty.lanes).collect()),
        }
    }

    pub fn lanes(&mut self, vector: Node) -> Lanes {
        (0..self[vector].ty.lanes)
            .map(|lane| self.swizzle(vector, &[lane]))
            .collect()
    }

    /// A vector that lists its lanes one by one.
    pub fn vector(&mut self, lanes: &[Node]) -> Node {
        self.make(
            Op::Construct,
            self[lanes[0]].ty.kind.times(lanes.len()),
            lanes,
        )
    }

    /// A vector in as few parts as can be: `vec4(a.x, a.y, a.z, b)` is `vec4(a.xyz, b)`.
    pub fn gather(&mut self, lanes: &[Node]) -> Node {
        let ty = self[lanes[0]].ty.kind.times(lanes.len());
        if lanes.iter().all(|&it| it == lanes[0]) {
            return self.make(Op::Construct, ty, &lanes[..1]);
        }
        let taken = Vec::from_iter(lanes.iter().map(|&it| self.as_swizzle(it)));
        let mut parts = Lanes::new();
        for run in taken.chunk_by(|a, b| a.0 == b.0) {
            let source = run[0].0;
            match self[source].ty.lanes {
                1 => parts.extend(run.iter().map(|_| source)),
                _ => {
                    parts.push(self.swizzle(source, &Vec::from_iter(run.iter().map(|it| it.1[0]))))
                }
            }
        }
        self.make(Op::Construct, ty, &parts)
    }
}
