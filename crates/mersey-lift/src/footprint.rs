//! What each guest instruction touches in memory that lanes share.
//!
//! The lifter notes this in the guest's terms, before range checks and the host's alignment bury
//! them, so that the proof can tell when two lanes keep apart.

use mersey_ir::Value;

use crate::state::Extent;

/// Memory in which addresses can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Region {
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
pub(crate) enum Address {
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
pub(crate) struct Footprint {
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
pub(crate) struct Size {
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
