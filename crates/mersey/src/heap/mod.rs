//! The caller's side of the heap.

mod misses;
mod table;

use std::ops::Range;

pub use mersey_interface::heap::{
    DRY_RUN_CONSTANT, MISSES_BINDING, REPORTING_WAY, TABLE_BINDING, WAYS_CONSTANT,
};

use mersey_resolve::heap::Entry;

pub use self::misses::Misses;
use self::table::{Row, Table};
use crate::{HeapArray, Profile, Resource};

/// A descriptor, and what a shader wants it for. One texture may have several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]

pub struct Key {
    /// The T#, or the S# and four zeros.
    pub words: [u32; 8],
    /// A number that only mersey reads.
    pub usage: u32,
}

/// The view or the sampler that a key stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Element {
    /// The array that holds it.
    pub array: HeapArray,
    /// Its place there. Places are used from 0 up, and a free one is used before a new one.
    pub index: u32,
    /// What to make of the key's words: the same as for a binding of this resource.
    pub resource: Resource,
}

/// The places of one array.
#[derive(Clone, Debug, Default)]
struct Places {
    length: u32,
    free: Vec<u32>,
}

/// The table in which shaders look up the T#s and S#s that have no bindings. One serves all the
/// shaders of a profile, and what it holds never makes a variant.
///
/// It starts empty. A shader reads a descriptor that is not in it as null, and lists that among its
/// [`Misses`]. [Insert](Self::insert) those, make their elements, upload the
/// [changes](Self::take_changes), and run the draw again.
#[derive(Clone, Debug)]
pub struct Heap {
    profile: Profile,
    table: Table,
    arrays: Vec<Places>,
    ways: u32,
}

impl Heap {
    /// An empty heap.
    pub fn new(profile: &Profile) -> Self {
        let arrays = vec![Places::default(); HeapArray::all().len()];
        Self {
            profile: profile.clone(),
            table: Table::new(),
            arrays,
            ways: REPORTING_WAY,
        }
    }

    /// Adds a key, and gives the element that the caller must now make.
    ///
    /// There is none if the key is there already, or if a shader needs no element for it. There is
    /// none either if its array has a [fixed length](HeapArray::fixed_length) and is full: shaders
    /// then read it as null, and list it as [approximated](Misses::approximated).
    pub fn insert(&mut self, key: Key) -> Option<Element> {
        let host = self.profile.host();
        let entry = Entry::of(host, self.profile.guest(), key.usage, key.words)
            .filter(|_| self.table.find(key).is_none())?;
        let element = entry.element.and_then(|(array, resource)| {
            let places = &mut self.arrays[array.number() as usize];
            let index = places.free.pop().unwrap_or(places.length);
            (index < array.fixed_length(host).unwrap_or(u32::MAX)).then(|| {
                places.length = places.length.max(index + 1);
                Element {
                    array,
                    index,
                    resource,
                }
            })
        });
        self.ways |= entry.ways | element.map_or(0, |it| 1 << it.array.number());
        let index = element.map_or(u32::MAX, |it| it.index);
        let traits = entry.traits(element.map(|it| it.array));
        self.table.insert(Row {
            key,
            widths: entry.widths,
            index,
            traits,
        });
        element
    }

    /// Takes a key out, and gives its element. A later key may get the same place, so let the draws
    /// that use the old element finish first.
    pub fn remove(&mut self, key: Key) -> Option<Element> {
        let index = Some(self.table.remove(key)?.index).filter(|&it| it != u32::MAX)?;
        let (array, resource) = Entry::of(
            self.profile.host(),
            self.profile.guest(),
            key.usage,
            key.words,
        )?
        .element?;
        self.arrays[array.number() as usize].free.push(index);
        Some(Element {
            array,
            index,
            resource,
        })
    }

    /// Whether it has a key.
    pub fn contains(&self, key: Key) -> bool {
        self.table.find(key).is_some()
    }

    /// The contents of [`Resource::HeapTable`]. They grow by doubling, to at most 192 bytes for each
    /// key.
    pub fn words(&self) -> &[u32] {
        self.table.words()
    }

    /// The ranges of bytes in [those](Self::words) that have changed since the last call, in order.
    /// At first, and when the table has grown, that is all of them.
    pub fn take_changes(&mut self) -> Vec<Range<usize>> {
        self.table.take_changes()
    }

    /// The value for [`WAYS_CONSTANT`] that serves every key that it has had. A pipeline that was made
    /// with an older value reads the keys of newer ways as null, and lists them.
    pub fn ways(&self) -> u32 {
        self.ways
    }
}
