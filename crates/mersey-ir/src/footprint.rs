//! What each guest instruction touches in memory that lanes share.
//!
//! The lifter notes this in the guest's terms, before range checks and the host's alignment bury
//! them, so that the proof can tell when two lanes keep apart.

#![allow(missing_docs, reason = "the types' comments say it")]

use mersey_interface::Slot;
use serde::{Deserialize, Serialize};

use crate::Value;
use crate::table::Table;

/// The memory that an instruction can reach through a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Extent {
    pub descriptor: Slot,
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    /// The bytes that a V# has.
    Records,
    /// The hardware checks an offset only if the V# has no stride. With one, it reaches this power
    /// of two.
    Offset(u8),
    /// The levels and the layers that a T# shows.
    Texels,
    /// A field of any record, in a V# that may not keep it within its record. It ends at this byte, if that
    /// is known, and then further on by an element of the V#'s own format, if the flag is set.
    Field(Option<u16>, bool),
}

/// How two extents lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Apart,
    /// An index, an offset or a texel's coordinates name the same memory in both.
    Aligned,
    Other,
}

impl Extent {
    pub fn records(descriptor: Slot) -> Self {
        Self {
            descriptor,
            reach: Reach::Records,
        }
    }

    pub fn texels(descriptor: Slot) -> Self {
        Self {
            descriptor,
            reach: Reach::Texels,
        }
    }

    pub fn is_image(self) -> bool {
        self.reach == Reach::Texels
    }

    /// The same, without what lies past the end that the descriptor declares.
    pub fn declared(self) -> Self {
        if self.is_image() {
            self
        } else {
            Self::records(self.descriptor)
        }
    }
}

/// What only the draw can say of two accesses. Each answer joins the variant's key.
pub trait Aliasing {
    fn overlap(&mut self, a: Extent, b: Extent) -> Overlap;
    /// Whether each index of a V# names a record of its own, for accesses aligned to `unit`.
    fn has_records(&mut self, descriptor: Slot, unit: u8) -> bool;
    /// How two pointers lie, given their low words. They are apart from 2 to the `bits` on.
    fn distance(&mut self, a: Slot, b: Slot, bits: u8) -> Overlap;
}

/// Memory in which addresses can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Lds,
    Gds,
    /// An output of a hull shader.
    Port(u8),
    Bound(Extent),
    /// Guest memory by a raw address, of which only the low half is compared.
    Raw,
    /// Any image of the heap.
    Heap,
    /// Any buffer or image.
    Global,
}

impl Region {
    /// Whether it is in guest memory, which other workgroups can reach too.
    pub fn is_global(self) -> bool {
        matches!(self, Self::Bound(_) | Self::Raw | Self::Heap | Self::Global)
    }
}

/// Where in a region an access goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// An offset in bytes, which is the sum of the two values.
    Bytes([Value; 2]),
    /// The index of a record, and an offset within it.
    Record(Value, Value),
    /// The coordinates of a texel, or the number of a vertex.
    Coordinates([Value; 3]),
    Unknown,
}

/// What one lane touches.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The guest instruction.
    pub origin: u32,
    /// Its `EXEC`.
    pub lanes: Value,
    pub region: Region,
    pub address: Address,
    pub size: Size,
}

/// How much an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub bytes: u8,
    /// The address is first rounded down to a multiple of this.
    pub unit: u8,
}

impl Size {
    pub const ONE: Self = Self::in_memory(1);

    /// Guest memory aligns an access to its size, up to a dword.
    pub const fn in_memory(bytes: u8) -> Self {
        Self {
            bytes,
            unit: if bytes < 4 { bytes } else { 4 },
        }
    }

    /// A data share aligns it to all of its size.
    pub const fn in_share(bytes: u8) -> Self {
        Self {
            bytes: bytes.next_power_of_two(),
            unit: bytes.next_power_of_two(),
        }
    }

    pub fn dwords(self) -> u8 {
        self.bytes.div_ceil(4)
    }
}

impl Footprint {
    /// Follows its function into a copy. What was dead there, and so has no new name, is forgotten.
    pub fn rename(&mut self, values: &Table<Value, Value>) {
        let new = |old: Value| {
            Some(if old <= Value::ZERO { old } else { values[old] }).filter(|&it| it != Value::NONE)
        };
        let address = || {
            Some(match self.address {
                Address::Bytes([a, b]) => Address::Bytes([new(a)?, new(b)?]),
                Address::Record(a, b) => Address::Record(new(a)?, new(b)?),
                Address::Coordinates([a, b, c]) => {
                    Address::Coordinates([new(a)?, new(b)?, new(c)?])
                }
                Address::Unknown => return None,
            })
        };
        self.address = address().unwrap_or(Address::Unknown);
        self.lanes = new(self.lanes).unwrap_or(Value::TRUE);
    }
}
