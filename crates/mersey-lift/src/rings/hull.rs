//! Lays out what a hull shader writes.
//!
//! Where each thread writes a dword of its own, at a fixed distance from its neighbour's, those are
//! one output of the control points. Every other dword that is written is an output of the patch.
//! The inputs follow, since the domain shader may find them in LDS as the vertex shader left them.

use std::collections::{BTreeMap, BTreeSet};

use mersey_gcn::Ring;
use mersey_ir::Port;

use super::addresses::{Access, Numbers};
use super::ranges::{Home, RingRange, RingRanges, Vertex};

/// A bit for each thread that may use a dword.
type Users = BTreeMap<(Ring, u32), u64>;

fn users<'a>(accesses: impl Iterator<Item = &'a Access>) -> Users {
    let mut users = Users::new();
    for access in accesses {
        for (addresses, thread) in access.threads.iter().zip(0..) {
            if let Numbers::Listed(list) = addresses {
                list.iter().for_each(|&address| {
                    *users.entry((access.ring, address)).or_default() |= 1 << thread
                });
            }
        }
    }
    users
}

/// How far the addresses of an access move from one thread to the next, if they move forward.
pub(super) fn stride(access: &Access) -> Option<u32> {
    let mut least = access
        .threads
        .iter()
        .zip(0..)
        .filter_map(|(it, thread)| Some((it.spacing()?.0, thread)));
    let ((a, first), (b, second)): ((u32, u32), _) = (least.next()?, least.next()?);
    Some(b.checked_sub(a)? / (second - first)).filter(|&stride| stride > 0)
}

/// The ring, the base and the stride of each output that a store suggests.
fn columns(store: &Access) -> impl Iterator<Item = (Ring, u32, u32)> {
    let first = store
        .threads
        .iter()
        .zip(0..)
        .find_map(|(addresses, thread)| match addresses {
            Numbers::Listed(list) if !list.is_empty() => Some((list, thread)),
            _ => None,
        });
    first
        .zip(stride(store))
        .into_iter()
        .flat_map(move |((list, thread), stride): ((_, u32), _)| {
            list.iter().filter_map(move |address| {
                let first = address.checked_sub(thread.checked_mul(stride)?)?;
                Some((store.ring, first, stride))
            })
        })
}

/// The ranges that the `threads` of a hull shader write, and then its `inputs` as outputs.
pub(super) fn outputs(
    accesses: &[Access],
    threads: u32,
    inputs: &[RingRange],
) -> (RingRanges, Vec<RingRange>) {
    let stores = || {
        accesses
            .iter()
            .filter(|it| it.is_store && it.ring != Ring::Factors)
    };
    let writers = users(stores());
    let mut ranges = RingRanges::default();
    let port = |dword: usize, is_patch| {
        Home::Output(Port {
            dword: dword.min(Port::COUNT.into()) as u8,
            is_patch,
        })
    };
    for (ring, base, stride) in BTreeSet::from_iter(stores().flat_map(columns)) {
        let range = RingRange {
            ring,
            base,
            stride,
            count: threads,
            home: port(ranges.list.len(), false),
        };
        let is_own = |vertex| {
            let address = range.address(vertex);
            ranges.at(ring, address).is_none()
                && writers
                    .get(&(ring, address))
                    .is_none_or(|&it| it == 1 << vertex)
        };
        if (0..threads).all(is_own) {
            ranges.extend([range]);
        }
    }
    let others = Vec::from_iter(
        writers
            .keys()
            .filter(|&&(ring, address)| ranges.at(ring, address).is_none()),
    );
    let first = ranges.list.len().next_multiple_of(4);
    let single = |(&&(ring, at), dword)| RingRange::single(ring, at, port(dword, true));
    ranges.extend(others.iter().zip(first..).map(single));
    let first = (first + others.len()).next_multiple_of(4);
    let forwarded = inputs.iter().zip(first..).map(|(&range, dword)| RingRange {
        home: port(dword, false),
        ..range
    });
    (ranges, forwarded.collect())
}

/// A bit for each output that the hull shader reads back, and for each that one thread may read
/// after another has written it. `readable` has the outputs and the inputs.
pub(super) fn read_back(
    accesses: &[Access],
    readable: &RingRanges,
    inputs: &RingRanges,
) -> [u128; 2] {
    let writers = users(accesses.iter().filter(|it| it.is_store));
    let (mut read, mut shared) = (0, 0);
    for load in accesses.iter().filter(|it| it.is_load) {
        let readers = load
            .threads
            .iter()
            .zip(0..)
            .filter(|it| *it.0 != Numbers::NONE);
        let readers = readers.fold(0u64, |readers, (_, thread)| readers | 1 << thread);
        for (range, vertex) in readable.reach(load.ring, &load.threads).ranges {
            let Home::Output(port) = range.home else {
                continue;
            };
            // The first thread gives a dword of the patch its first value, if an input lies there.
            let starter = u64::from(inputs.at(range.ring, range.base).is_some());
            let writers = writers
                .get(&(range.ring, range.base))
                .map_or(starter, |it| it | starter);
            let is_shared = if port.is_patch {
                (readers | writers).count_ones() > 1
            } else {
                vertex != Vertex::Own
            };
            let bit = 1u128.checked_shl(port.dword.into()).unwrap_or(0);
            read |= bit;
            shared |= bit * u128::from(is_shared);
        }
    }
    [read, shared]
}
