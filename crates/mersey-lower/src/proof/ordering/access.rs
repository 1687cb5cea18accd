//! A function as its accesses to memory that lanes share, and the barriers between them.

use std::ops::Range;

use mersey_interface::Resource;
use mersey_ir::{
    Address, AtomicOp, Block, Footprint, Graph, Module, Op, Region, Size, Space, Table, Value,
};

use crate::proof::Facts;
use crate::proof::bdd::Formula;
use crate::read_only::footprints_of;

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Read,
    Write,
    /// An atomic whose result is not used, and which commutes with others of its operation.
    Update(AtomicOp),
    /// A compare and swap. The lanes of a loop that retries one may succeed in any order.
    Exchange,
}

impl Kind {
    /// Whether two accesses to one address must keep their order.
    pub fn conflicts_with(self, other: Self) -> bool {
        self != other || matches!(self, Self::Write | Self::Exchange)
    }
}

/// What one guest instruction does in one region.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    /// Its first operation.
    pub first: Value,
    pub kind: Kind,
    pub footprint: Footprint,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Access(Access),
    Barrier,
    Fence,
}

/// The events of a function, block by block.
#[derive(Debug, Default)]
pub(super) struct Events {
    pub all: Vec<Event>,
    pub blocks: Table<Block, Range<u32>>,
}

/// What an operation does to memory that lanes share. Any of guest memory is [`Region::Global`].
#[inline]
pub(super) fn classify(graph: Graph<'_>, module: &Module, value: Value) -> Option<(Region, Kind)> {
    use AtomicOp::*;
    let (space, kind) = match graph.function[value].op {
        Op::Load(space, _) => (space, Kind::Read),
        Op::Store(space) => (space, Kind::Write),
        Op::Atomic(space, CompareSwap | FCompareSwap) => (space, Kind::Exchange),
        Op::Atomic(space, _) if graph.schedule.is_used(value) => (space, Kind::Write),
        Op::Atomic(space, Sub) => (space, Kind::Update(Add)),
        Op::Atomic(space, op @ (Add | SMin | UMin | SMax | UMax | And | Or | Xor)) => {
            (space, Kind::Update(op))
        }
        Op::Atomic(space, _) => (space, Kind::Write),
        Op::ImageLoad(_) | Op::Sample(..) | Op::Gather(..) => {
            return Some((Region::Global, Kind::Read));
        }
        Op::ImageStore(_) => return Some((Region::Global, Kind::Write)),
        _ => return None,
    };
    let region = match space {
        Space::Shared => Region::Lds,
        Space::Image(_) | Space::Guest(_) => Region::Global,
        Space::Buffer(id) if module.is_read_only(id) => return None,
        Space::Buffer(id) => match module.resources[usize::from(id.0)] {
            Resource::Gds => Region::Gds,
            Resource::LdsOverflow { .. } => Region::Lds,
            Resource::Buffer { .. } | Resource::Pages => Region::Global,
            _ => return None,
        },
        Space::Output(port) if module.shared_ports.unbounded_shr(port.dword.into()) & 1 != 0 => {
            Region::Port(port.dword)
        }
        _ => return None,
    };
    Some((region, kind))
}

fn is_within(region: Region, class: Region) -> bool {
    if matches!(class, Region::Global) {
        region.is_global()
    } else {
        region == class
    }
}

impl Events {
    /// `footprints` are in order of their origins.
    pub fn collect(
        &mut self,
        graph: Graph<'_>,
        module: &Module,
        facts: &Facts,
        footprints: &[Footprint],
    ) {
        self.all.clear();
        self.blocks.reset(graph.function.block_count(), 0..0);
        for block in graph
            .function
            .block_numbers()
            .filter(|&it| facts.reach[it] != Formula::FALSE)
        {
            let start = self.all.len();
            for &value in graph.schedule.special_in(block) {
                match (graph.function[value].op, classify(graph, module, value)) {
                    (Op::Barrier(_), _) => self.all.push(Event::Barrier),
                    (Op::Fence, _) => self.all.push(Event::Fence),
                    (_, Some(class)) if !self.extends(start, graph, value, class) => {
                        self.add(graph, value, class, footprints)
                    }
                    _ => {}
                }
            }
            self.blocks[block] = start as u32..self.all.len() as u32;
        }
    }

    /// Adds an operation to the accesses that its guest instruction has made, if it has made any
    /// since event number `start`. A port has an operation for each dword, and no footprint.
    fn extends(
        &mut self,
        start: usize,
        graph: Graph<'_>,
        value: Value,
        (class, kind): (Region, Kind),
    ) -> bool {
        let own = self.all[start..]
            .iter_mut()
            .rev()
            .map_while(|event| match event {
                Event::Access(it) if it.footprint.origin == graph.function[value].origin => {
                    Some(it)
                }
                _ => None,
            });
        let is_port = matches!(class, Region::Port(_));
        let mut found = false;
        for access in own.filter(|it| !is_port && is_within(it.footprint.region, class)) {
            access.kind = if access.kind == kind {
                kind
            } else {
                Kind::Write
            };
            found = true;
        }
        found
    }

    fn add(
        &mut self,
        graph: Graph<'_>,
        first: Value,
        (class, kind): (Region, Kind),
        footprints: &[Footprint],
    ) {
        let (inst, count) = (&graph.function[first], self.all.len());
        let own = footprints_of(footprints, inst.origin);
        let access = |footprint| {
            Event::Access(Access {
                first,
                kind,
                footprint,
            })
        };
        self.all.extend(
            own.copied()
                .filter(|it| is_within(it.region, class))
                .map(access),
        );
        if self.all.len() == count {
            let (lanes, address) = match class {
                Region::Port(_) => (
                    inst.args[0],
                    Address::Coordinates([inst.args[1], Value::ZERO, Value::ZERO]),
                ),
                _ => (Value::TRUE, Address::Unknown),
            };
            self.all.push(access(Footprint {
                origin: inst.origin,
                lanes,
                region: class,
                address,
                size: Size::ONE,
            }));
        }
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.all.iter().filter_map(|event| match event {
            Event::Access(access) => Some(access),
            _ => None,
        })
    }
}
