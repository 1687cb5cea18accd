//! Tells the accesses to rings from those to other buffers.
//!
//! The address of an access to a ring derives from an *anchor*: an offset that the hardware gives
//! the wave. Its flags say nothing. A register that once held an anchor may also reach another
//! address, through a merge whose old lanes are never used, and in such a case the descriptor
//! decides.

use mersey_interface::Slot;
use mersey_ir::{Graph, Input, Inst, Op, Space, Table, Value};

use super::Ring;
use crate::program::Program;

pub(super) struct Anchors<'a> {
    program: &'a Program,
    /// The ring that each value may derive from, and whether it does so on every path.
    values: Table<Value, Option<(Ring, bool)>>,
    /// The descriptors that surely go to a ring.
    sure: Vec<(Ring, Option<Slot>)>,
}

/// The arguments whose bits reach the result.
fn sources(graph: Graph<'_>, value: Value) -> &[Value] {
    let args = graph.function.args(value);
    match graph.function[value].op {
        Op::Load(..) | Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_) => &[],
        Op::Select => &args[1..3],
        _ => args,
    }
}

impl<'a> Anchors<'a> {
    pub fn of(graph: Graph<'_>, program: &'a Program) -> Self {
        let (function, live) = (graph.function, graph.schedule.all());
        let mut edges = Vec::from_iter(
            live.iter()
                .flat_map(|&user| sources(graph, user).iter().map(move |&arg| (arg, user))),
        );
        edges.sort_unstable();
        let users = |value| {
            let own = edges[edges.partition_point(|it| it.0 < value)..].iter();
            own.take_while(move |it| it.0 == value).map(|it| it.1)
        };
        let mut values: Table<Value, Option<(Ring, bool)>> = Table::default();
        values.reset(function.value_count(), None);

        let mut pending =
            Vec::from_iter(live.iter().filter_map(|&value| match function[value].op {
                Op::Input(Input::Anchor(number, _)) => {
                    Some((value, Ring::ALL[usize::from(number)]))
                }
                _ => None,
            }));
        while let Some((value, ring)) = pending.pop() {
            if values[value].is_none() {
                values[value] = Some((ring, true));
                pending.extend(users(value).map(|user| (user, ring)));
            }
        }

        let mut pending = live.to_vec();
        while let Some(value) = pending.pop() {
            let Some((ring, true)) = values[value] else {
                continue;
            };
            let mut args = sources(graph, value)
                .iter()
                .map(|&arg| values[arg] == Some((ring, true)));
            let is_sure = match function[value].op {
                Op::Input(_) => true,
                Op::Phi(_) | Op::Select => args.all(|it| it),
                _ => args.any(|it| it),
            };
            if !is_sure {
                values[value] = Some((ring, false));
                pending.extend(users(value));
            }
        }

        let mut sure = Vec::from_iter(live.iter().filter_map(|&value| {
            match (function[value], values[function[value].args[1]]) {
                (
                    Inst {
                        op: Op::Load(Space::Probe(_), _) | Op::Store(Space::Probe(_)),
                        origin,
                        ..
                    },
                    Some((ring, true)),
                ) => Some((ring, program.sites[origin as usize].descriptor)),
                _ => None,
            }
        }));
        sure.sort_unstable();
        sure.dedup();
        Self {
            program,
            values,
            sure,
        }
    }

    /// The ring that a probe of a buffer goes to.
    pub fn ring(&self, probe: &Inst) -> Option<Ring> {
        let (ring, _) = self.values[probe.args[1]]?;
        let descriptor = self.program.sites[probe.origin as usize].descriptor;
        let is_other =
            self.sure.iter().any(|it| it.0 == ring) && !self.sure.contains(&(ring, descriptor));
        (!is_other).then_some(ring)
    }
}
