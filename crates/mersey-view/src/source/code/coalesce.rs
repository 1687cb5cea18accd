//! Makes one variable of two that are copied to each other and never live at once.
//!
//! Lifetimes are intervals with holes, found in one walk backwards, as in Wimmer and Franz, "Linear scan
//! register allocation on SSA form".

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Line, reads, walk};
use crate::source::tree::{Data, Graph, Node, Op, Target, Var};

/// Time runs from the last line to the first.
struct Liveness<'a> {
    graph: &'a Graph,
    is_copied: SecondaryMap<Var, bool>,
    now: u32,
    /// The variables that are live, and since when.
    live: FxHashMap<Var, u32>,
    intervals: SecondaryMap<Var, Vec<(u32, u32)>>,
    /// For each loop around: what is live behind it, and what it carries.
    loops: Vec<[Vec<Var>; 2]>,
}

impl Liveness<'_> {
    fn record(&mut self, var: Var, mut start: u32) {
        let intervals = &mut self.intervals[var];
        while let Some(last) = intervals.pop_if(|it| it.1 >= start) {
            start = start.min(last.0);
        }
        intervals.push((start, self.now));
    }

    fn open(&mut self, vars: impl IntoIterator<Item = Var>) {
        for var in vars.into_iter().filter(|&it| self.is_copied[it]) {
            self.live.entry(var).or_insert(self.now);
        }
    }

    fn close_all(&mut self) -> Vec<Var> {
        let live = std::mem::take(&mut self.live);
        live.iter()
            .for_each(|(&var, &start)| self.record(var, start));
        live.into_keys().collect()
    }

    fn visit(&mut self, lines: &[Line]) {
        for line in lines.iter().rev() {
            self.now += 1;
            match line {
                Line::If(_, [then, otherwise]) => {
                    let behind = Vec::from_iter(self.live.keys().copied());
                    self.visit(otherwise);
                    let for_otherwise = self.close_all();
                    self.open(behind);
                    self.visit(then);
                    self.open(for_otherwise);
                }
                Line::Loop(it) => {
                    let (end, behind) = (self.now, self.close_all());
                    self.loops.push([behind, it.carried.clone()]);
                    self.visit(&it.body);
                    self.loops.pop();
                    self.live
                        .iter_mut()
                        .filter(|live| !it.carried.contains(live.0))
                        .for_each(|it| *it.1 = end);
                    self.open(it.carried.iter().copied());
                }
                Line::Jump(target) => {
                    self.close_all();
                    if let (Target::Break | Target::Continue, Some(around)) =
                        (target, self.loops.last())
                    {
                        self.open(around[usize::from(*target == Target::Continue)].clone());
                    }
                }
                _ => {}
            }
            self.now += 1;
            for (assigned, value) in line.values() {
                if let Some(var) = assigned.filter(|&it| self.is_copied[it]) {
                    let start = self.live.remove(&var).unwrap_or(self.now - 1);
                    self.record(var, start);
                }
                self.open(reads(self.graph, value));
            }
        }
    }
}

/// Sets of variables, each with the ends of its intervals by their starts.
#[derive(Default)]
struct Classes {
    leaders: SecondaryMap<Var, Option<Var>>,
    intervals: SecondaryMap<Var, BTreeMap<u32, u32>>,
}

impl Classes {
    fn leader(&self, mut var: Var) -> Var {
        while let Some(leader) = self.leaders[var] {
            var = leader;
        }
        var
    }

    fn join(&mut self, pair: [Var; 2]) {
        let mut pair = pair.map(|it| self.leader(it));
        pair.sort_by_key(|&it| self.intervals[it].len());
        let [small, large] = pair;
        let overlaps = |(&start, &end): (&u32, &u32)| {
            self.intervals[large]
                .range(..end)
                .next_back()
                .is_some_and(|it| *it.1 > start)
        };
        if small != large && !self.intervals[small].iter().any(overlaps) {
            let moved = std::mem::take(&mut self.intervals[small]);
            self.intervals[large].extend(moved);
            self.leaders[small] = Some(large);
        }
    }

    fn renamed(&self, graph: &mut Graph, node: Node) -> Node {
        let data = graph[node].clone();
        let args = data
            .args
            .iter()
            .map(|&it| self.renamed(graph, it))
            .collect();
        let op = graph
            .as_var(node)
            .map_or(data.op, |it| Op::Var(self.leader(it)));
        graph.replacing(node).insert(Data { op, args, ..data })
    }

    fn rename(&self, graph: &mut Graph, lines: &mut Vec<Line>) {
        for line in lines.iter_mut() {
            match line {
                Line::Assign(var, value) => {
                    (*var, *value) = (self.leader(*var), self.renamed(graph, *value))
                }
                Line::Do(value, result) => {
                    (*result, *value) = (
                        result.map(|it| self.leader(it)),
                        self.renamed(graph, *value),
                    )
                }
                Line::If(condition, _) => *condition = self.renamed(graph, *condition),
                Line::Loop(it) => it.carried.iter_mut().for_each(|it| *it = self.leader(*it)),
                _ => {}
            }
            line.blocks_mut()
                .iter_mut()
                .for_each(|it| self.rename(graph, it));
        }
        lines.retain(
            |it| !matches!(*it, Line::Assign(var, value) if graph.as_var(value) == Some(var)),
        );
    }
}

pub fn coalesce(graph: &mut Graph, lines: &mut Vec<Line>) {
    let (mut copies, mut is_copied) = (Vec::new(), SecondaryMap::new());
    walk(lines, &mut |line| {
        if let Line::Assign(to, value) = *line
            && let Some(from) = graph.as_var(value)
        {
            copies.push([to, from]);
            (is_copied[to], is_copied[from]) = (true, true);
        }
    });
    let (live, intervals, loops) = Default::default();
    let mut liveness = Liveness {
        graph,
        is_copied,
        now: 0,
        live,
        intervals,
        loops,
    };
    liveness.visit(lines);
    let mut classes = Classes::default();
    for (var, intervals) in liveness.intervals.iter() {
        classes.intervals[var] = intervals.iter().copied().filter(|it| it.0 < it.1).collect();
    }
    // Those within a loop come before the one that enters it.
    copies.into_iter().rev().for_each(|it| classes.join(it));
    classes.rename(graph, lines);
}
