//! The dwords that the CPU computes for a shader at each draw.

use serde::{Deserialize, Serialize};

use crate::Slot;

/// One dword that the CPU computes for the shader at each draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Constant {
    /// A resolved word: user data, or a word of a table.
    Word(Slot),
    /// The bytes between the start of a V#'s binding and its address.
    BufferSkip(Slot),
    /// A V#'s size in bytes.
    BufferBytes(Slot),
    /// A V#'s stride.
    BufferStride(Slot),
    /// The first offset that is out of a V#'s range: none, if it has a stride and any records.
    BufferEnd(Slot),
    /// The same within a record, which is the whole buffer if it has no stride.
    RecordEnd(Slot),
    /// The last index that is in a V#'s range.
    LastRecord(Slot),
    /// 0 if a V# or a T# is null, and otherwise 1.
    IsBound(Slot),
    /// The raw value of the guest register at this dword offset.
    Register(u16),
    /// With `d` the register at this offset, or 1 for 0, a number `n` below 2³¹ over `d` is
    /// `(n + (n * factor >> 32)) >> shift`. This is the factor.
    DivisorFactor(u16),
    /// This is that shift.
    DivisorShift(u16),
    /// With [scaling](crate::Options::scaling), the host's pixels to each of the guest's along an axis,
    /// as a float.
    TargetScale(u8),
    /// One over that.
    InverseTargetScale(u8),
}

/// Where a shader expects its [`Constants`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConstantPlace {
    /// It has none.
    #[default]
    Nowhere,
    /// In push constants, from this byte offset.
    Push(u32),
    /// In the binding of [`Resource::Constants`](crate::Resource::Constants) or
    /// [`Resource::StorageConstants`](crate::Resource::StorageConstants).
    Buffer,
}

/// The dwords that the CPU computes for the shader at each draw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Constants {
    /// Where they go.
    pub place: ConstantPlace,
    /// What each of them is, in order.
    pub words: Vec<Constant>,
}
