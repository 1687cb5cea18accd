//! Joins scalars that do the same thing into vectors: superword-level parallelism, from the uses down.
//! See Larsen and Amarasinghe, "Exploiting superword level parallelism with multimedia instruction sets".
//!
//! `vec3(a.x * k, a.y * k, a.z * k)` asks for three products. They are alike, so they become a pack, which
//! in turn asks for `(a.x, a.y, a.z)` and `(k, k, k)`. Any other use of `a.y * k` then takes a lane of the
//! pack. Requests are served from the last value to the first, so that the widest for a value comes first.

use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::kinship::{Kinship, are_alike, is_lanewise};
use super::packs::{Pack, Plan, Shape, sorted};
use crate::source::tree::{Kind, Lanes, Node, Op, Order, Program, Statement, Uses, Var};

/// How many operations deep strangers are searched for something in common.
const LOOK_AHEAD: u32 = 2;
/// From this many operations on, a value is packed with its kin even if nothing uses them together.
const WORTH_JOINING: u32 = 3;
/// How many values of the same shape are tried on each side.
const NEIGHBOURS: usize = 12;

struct Planner<'a> {
    program: &'a mut Program,
    kinship: &'a mut Kinship,
    uses: Uses,
    order: Order,
    sources: SecondaryMap<Var, Vec<Node>>,
    /// The longest way down from each value, and the least of that among its users.
    heights: SecondaryMap<Node, (u32, u32)>,
    /// The shape of each value and the operations in it, and the values that have each shape.
    shapes: SecondaryMap<Node, (u64, u32)>,
    by_shape: FxHashMap<u64, Vec<Node>>,
    requests: BinaryHeap<(Node, usize, Lanes)>,
    served: FxHashSet<Lanes>,
    plan: Plan,
}

impl Planner<'_> {
    fn request(&mut self, lanes: &[Node]) {
        let mut wanted = Lanes::new();
        for &lane in lanes {
            if self.program.graph.as_bits(lane).is_none() && !wanted.contains(&lane) {
                wanted.push(lane);
            }
        }
        if let Some(&last) = wanted.iter().max()
            && self.served.insert(sorted(&wanted))
        {
            self.requests.push((last, wanted.len(), wanted));
        }
    }

    fn serve_scalar(&mut self, node: Node) {
        let data = self.program.graph[node].clone();
        match data.op {
            _ if self.plan.homes[node].is_some() => {}
            Op::Construct => self.request(&data.args),
            _ if self.pack([node][..].into()) => {}
            Op::Var(var) => self.sources[var]
                .clone()
                .iter()
                .for_each(|&it| self.request(&[it])),
            _ => data.args.iter().for_each(|&it| self.request(&[it])),
        }
    }

    /// Whether a vector for both is shorter to write than the two are.
    fn pays(&mut self, a: Node, b: Node, depth: u32) -> bool {
        let graph = &self.program.graph;
        if self.kinship.compare(graph, a, b).is_some() {
            return true;
        }
        match (graph[a].op, graph[b].op) {
            (Op::Var(_), Op::Var(_)) => {
                graph[a].at == graph[b].at
                    && [a, b].iter().all(|&it| graph[it].ty.kind == Kind::Float)
            }
            _ if depth > 0 && are_alike(graph, a, b) => {
                let converts = matches!(graph[a].op, Op::Cast | Op::Convert);
                let pairs = Vec::from_iter(
                    graph[a]
                        .args
                        .iter()
                        .copied()
                        .zip(self.kinship.align(graph, a, b)),
                );
                let pairs = Vec::from_iter(
                    pairs
                        .into_iter()
                        .filter(|it| !graph.is_literal(it.0) || !graph.is_literal(it.1)),
                );
                let good = pairs
                    .iter()
                    .filter(|it| self.pays(it.0, it.1, depth - 1))
                    .count();
                2 * good >= pairs.len() || converts && depth == LOOK_AHEAD
            }
            _ => false,
        }
    }

    fn may_join(&mut self, a: Node, b: Node, depth: u32) -> bool {
        let graph = &self.program.graph;
        let is_possible = match (graph[a].op, graph[b].op) {
            (Op::Var(_), Op::Var(_)) => matches!(graph[a].ty.kind, Kind::Float | Kind::Uint),
            (Op::Load(_), Op::Load(_)) => graph[a].ty.kind != Kind::Long,
            _ => are_alike(graph, a, b),
        };
        is_possible
            && [a, b].iter().all(|&it| self.plan.homes[it].is_none())
            && self.pays(a, b, depth)
    }

    /// Whether a lane that has other uses can give them the pack's. The pack must be there as early as the
    /// lane, and must not depend on any of them.
    fn is_safe(&self, lanes: &[Node], are_used_together: bool) -> bool {
        let height = lanes.iter().map(|&it| self.heights[it].0).max();
        let ready = |&it: &Node| self.order.position(self.order.ready(it));
        let last = lanes.iter().map(ready).max();
        lanes.iter().all(|lane| {
            are_used_together && self.uses.of(*lane) == 1
                || Some(self.heights[*lane].1) > height && Some(ready(lane)) == last
        })
    }

    /// Puts lanes in the source's order, and says whether that is known.
    fn arrange(&mut self, lanes: &mut Lanes) -> bool {
        let distance =
            |&it: &Node| Some((self.kinship.compare(&self.program.graph, lanes[0], it)?, it));
        let Some(mut placed) = lanes.iter().map(distance).collect::<Option<Vec<_>>>() else {
            return false;
        };
        placed.sort_unstable();
        let are_distinct = placed.is_sorted_by(|a, b| a.0 < b.0);
        if are_distinct {
            *lanes = placed.iter().map(|it| it.1).collect();
        }
        are_distinct
    }

    /// Adds the other lanes of the source's vector, though their uses are elsewhere.
    fn widen(&mut self, lanes: &mut Lanes) {
        let (shape, operations) = self.shapes[lanes[0]];
        let is_short =
            operations < WORTH_JOINING && (operations == 0 || self.uses.of(lanes[0]) == 1);
        // Integers that look alike are mostly addresses.
        if is_short || self.program.graph[lanes[0]].ty.kind != Kind::Float {
            return;
        }
        let all = &self.by_shape[&shape];
        let at = all.partition_point(|&it| it < lanes[0]);
        let mut near = all[at.saturating_sub(NEIGHBOURS)..all.len().min(at + NEIGHBOURS)].to_vec();
        near.sort_by_key(|it| it.as_u32().abs_diff(lanes[0].as_u32()));
        for other in near {
            let mut wider = lanes.clone();
            wider.push(other);
            let is_free = lanes.len() < 4
                && self.plan.homes[other].is_none()
                && are_alike(&self.program.graph, lanes[0], other);
            if is_free && self.is_safe(&wider, false) && self.arrange(&mut wider) {
                *lanes = wider;
            }
        }
    }

    fn pack(&mut self, mut lanes: Lanes) -> bool {
        self.arrange(&mut lanes);
        self.widen(&mut lanes);
        if lanes.len() < 2 || !self.is_safe(&lanes, true) {
            return false;
        }
        let graph = &self.program.graph;
        let first = graph[lanes[0]].clone();
        let columns = |rows: Vec<Vec<Node>>| {
            Vec::from_iter(
                (0..rows[0].len()).map(|at| Lanes::from_iter(rows.iter().map(|it| it[at]))),
            )
        };
        let (shape, wanted) = match first.op {
            Op::Var(_) => {
                let sources = |&it: &Node| {
                    graph
                        .as_var(it)
                        .map(|it| self.sources[it].clone())
                        .unwrap_or_default()
                };
                let wanted = columns(lanes.iter().map(sources).collect());
                (
                    Shape::Phi(self.program.vars.push(first.ty.kind.times(lanes.len()))),
                    wanted,
                )
            }
            Op::Load(_) => {
                let offset = |node: Node| graph.as_offset(graph[node].args[0]).1;
                if !lanes.is_sorted_by(|&a, &b| offset(a).wrapping_add(1) == offset(b)) {
                    return false;
                }
                (Shape::Load, vec![first.args])
            }
            _ => {
                let wanted = columns(
                    lanes
                        .iter()
                        .map(|&it| self.kinship.align(graph, lanes[0], it).to_vec())
                        .collect(),
                );
                (Shape::Operation(wanted.clone()), wanted)
            }
        };
        wanted.iter().for_each(|it| self.request(it));
        let id = self.plan.packs.next_key();
        lanes
            .iter()
            .zip(0..)
            .for_each(|(&lane, at)| self.plan.homes[lane] = Some((id, at)));
        self.plan.packs.push(Pack { lanes, shape });
        true
    }

    fn groups(&mut self, lanes: &[Node], depth: u32) -> Vec<Lanes> {
        let mut groups = Vec::<Lanes>::new();
        for &lane in lanes {
            match groups
                .iter()
                .position(|it| self.may_join(it[0], lane, depth))
            {
                Some(at) => groups[at].push(lane),
                None => groups.push([lane][..].into()),
            }
        }
        groups
    }

    fn serve(&mut self, mut lanes: Lanes) {
        // Lanes of two vectors may have been packed into one varying.
        let mut groups = self.groups(&lanes, 0);
        let is_vector = |group: &&Lanes| {
            let mut all = Lanes::clone(group);
            self.widen(&mut all);
            all.len() > 1 && self.shapes[all[0]].1 >= WORTH_JOINING
        };
        if groups.iter().filter(is_vector).count() < 2 {
            groups = self.groups(&lanes, LOOK_AHEAD);
        }
        if groups.len() == 1 && self.pack(lanes.clone()) {
            return;
        }
        if groups.len() > 1 {
            groups.iter().for_each(|it| self.request(it));
        }
        lanes.iter().for_each(|&it| self.request(&[it]));
        if self.arrange(&mut lanes) {
            let key = sorted(&lanes);
            self.plan.gathered.insert(
                key,
                self.plan.packs.push(Pack {
                    lanes,
                    shape: Shape::Gathered,
                }),
            );
        }
    }
}

pub fn pack(program: &mut Program, kinship: &mut Kinship) {
    let uses = program.prune();
    kinship.survey(program);
    let mut heights = SecondaryMap::with_default((0, u32::MAX));
    let (mut shapes, mut by_shape) = (
        SecondaryMap::<Node, (u64, u32)>::new(),
        FxHashMap::<_, Vec<_>>::default(),
    );
    for node in uses.live() {
        let args = &program.graph[node].args;
        let operations = args
            .iter()
            .fold(1, |sum, &it| WORTH_JOINING.min(sum + shapes[it].1));
        let shape = kinship.shape(&program.graph, node, |it| shapes[it].0);
        shapes[node] = (
            shape,
            if is_lanewise(&program.graph[node]) {
                operations
            } else {
                0
            },
        );
        by_shape.entry(shape).or_default().push(node);
        let height = args
            .iter()
            .map(|&it: &Node| heights[it].0 + 1)
            .max()
            .unwrap_or(0);
        // An element with no offset is as high as its neighbours.
        let has_no_offset = matches!((program.graph[node].op, &args[..]), (Op::Load(_), &[it]) if program.graph.as_offset(it) == (Some(it), 0));
        let height = height + u32::from(has_no_offset);
        heights[node].0 = height;
        args.iter()
            .for_each(|&it| heights[it].1 = heights[it].1.min(height));
    }
    let roots = Vec::from_iter(program.statements.values().filter_map(Statement::operand));
    let (order, sources) = (Order::of(program, &uses), program.sources());
    let (requests, served, plan) = Default::default();
    let mut planner = Planner {
        program,
        kinship,
        uses,
        order,
        sources,
        heights,
        shapes,
        by_shape,
        requests,
        served,
        plan,
    };
    roots.into_iter().for_each(|it| planner.request(&[it]));
    while let Some((node, count, lanes)) = planner.requests.pop() {
        if count == 1 {
            planner.serve_scalar(node)
        } else {
            planner.serve(lanes)
        }
    }

    let Planner { plan, .. } = planner;
    plan.carry_out(program);
}
