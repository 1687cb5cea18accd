//! The buffer descriptor.

use super::Select;
use crate::field::{DescriptorKind, accessors};
use crate::instruction::{DataFormat, NumberFormat};

/// A buffer descriptor (V#). The default is the null descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BufferDescriptor(pub [u32; 4]);

accessors! {
    BufferDescriptor in BufferFields at (Some(DescriptorKind::Buffer), 0) {
        /// The bytes from one record to the next.
        stride / with_stride: u32 = 1[16..=29];
        /// Whether records are interleaved.
        swizzled / with_swizzled: bool = 1[31];
        /// The number of records, or of bytes if the stride is 0.
        records / with_records: u32 = 2[0..=31];
        /// What a component's bits mean.
        number_format / with_number_format: NumberFormat = 3[12..=14];
        /// How an element's bits are divided.
        data_format / with_data_format: DataFormat = 3[15..=18];
        /// The stored form of [`element_size`](Self::element_size).
        element_size_code / with_element_size_code: u32 = 3[19..=20];
        /// The stored form of [`index_stride`](Self::index_stride).
        index_stride_code / with_index_stride_code: u32 = 3[21..=22];
        /// Whether the lane's number is added to the index.
        add_tid / with_add_tid: bool = 3[23];
        /// The bits of the [`base`](Self::base) from 32 on.
        base_high / with_base_high: u32 = 1[0..=11];
        /// The stored form of [`dst_sel`](Self::dst_sel).
        dst_sel_code: u32 = 3[0..=11];
    }
}

impl BufferDescriptor {
    /// A buffer of `bytes` untyped bytes, with a stride of 0.
    pub fn raw(base: u64, bytes: u32) -> Self {
        Self::typed(base, 0, bytes, DataFormat::F32, NumberFormat::Uint)
            .with_dst_sel(Select::IDENTITY)
    }

    /// A buffer of formatted records, whose missing components read as (0, 0, 0, 1).
    pub fn typed(
        base: u64,
        stride: u32,
        records: u32,
        data: DataFormat,
        number: NumberFormat,
    ) -> Self {
        Self::default()
            .with_base(base)
            .with_stride(stride)
            .with_records(records)
            .with_data_format(data)
            .with_number_format(number)
            .with_dst_sel(Select::padded(data.components()))
    }

    /// The byte address of the first record.
    #[inline]
    pub const fn base(self) -> u64 {
        self.0[0] as u64 | (self.base_high() as u64) << 32
    }

    /// A copy with another [`base`](Self::base), of which 44 bits are kept.
    #[must_use]
    pub const fn with_base(mut self, base: u64) -> Self {
        self.0[0] = base as u32;
        self.with_base_high((base >> 32) as u32)
    }

    /// Where each component of a formatted load comes from.
    #[inline]
    pub fn dst_sel(self) -> [Select; 4] {
        Select::unpack(self.0[3])
    }

    /// A copy with another [`dst_sel`](Self::dst_sel).
    #[must_use]
    pub fn with_dst_sel(mut self, dst_sel: [Select; 4]) -> Self {
        self.0[3] = Select::pack(dst_sel, self.0[3]);
        self
    }

    /// In a swizzled buffer, how many bytes of a record lie together.
    #[inline]
    pub const fn element_size(self) -> u32 {
        2 << self.element_size_code()
    }

    /// In a swizzled buffer, how many records are interleaved.
    #[inline]
    pub const fn index_stride(self) -> u32 {
        8 << self.index_stride_code()
    }

    /// The bytes that the records span.
    #[inline]
    pub const fn bytes(self) -> u64 {
        match self.stride() {
            0 => self.records() as u64,
            stride => self.records() as u64 * stride as u64,
        }
    }

    /// Whether the type field says "buffer". An image descriptor's does not.
    #[inline]
    pub const fn is_buffer(self) -> bool {
        self.0[3] >> 30 == 0
    }
}
