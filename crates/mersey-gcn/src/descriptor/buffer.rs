//! The buffer descriptor.

use super::{Select, UnifiedFormat};
use crate::field::{DescriptorKind, Field, accessors, bits, field_enum};
use crate::instruction::Generation::{self, Gfx7, Gfx10};
use crate::instruction::{DataFormat, NumberFormat};

/// A buffer descriptor (V#). The default is the null descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BufferDescriptor(pub [u32; 4], pub Generation);

field_enum! {
    /// What puts an access out of range on GFX10 (`OOB_SELECT`). Only the last looks at the scalar offset.
    RangeCheck {
        /// An index past the records, or an offset past the stride.
        Record = 0,
        /// An index past the records.
        Index = 1,
        /// Having no records.
        Empty = 2,
        /// A byte whose place in the buffer is past the number of records.
        Bytes = 3,
    } else Record
}

accessors! {
    BufferDescriptor in BufferFields at (Some(DescriptorKind::Buffer), 0) {
        /// The bytes from one record to the next.
        stride / with_stride: u32 = 1[16..=29];
        /// Whether records are interleaved.
        swizzled / with_swizzled: bool = 1[31];
        /// The number of records, or of bytes if the stride is 0 or the range check says so.
        records / with_records: u32 = 2[0..=31];
        /// GFX7's [`number_format`](Self::number_format).
        gfx7_number_format / with_number_format: NumberFormat = 3[12..=14];
        /// GFX7's [`data_format`](Self::data_format).
        gfx7_data_format / with_data_format: DataFormat = 3[15..=18];
        /// GFX7's form of [`element_size`](Self::element_size).
        element_size_code / with_element_size_code: u32 = 3[19..=20];
        /// The stored form of [`index_stride`](Self::index_stride).
        index_stride_code / with_index_stride_code: u32 = 3[21..=22];
        /// Whether the lane's number is added to the index.
        add_tid / with_add_tid: bool = 3[23];
        /// GFX7's bits of the [`base`](Self::base) from 32 on.
        base_high / with_base_high: u32 = 1[0..=11];
        /// The stored form of [`dst_sel`](Self::dst_sel).
        dst_sel_code: u32 = 3[0..=11];
    }
}

const fn field(dword: u16, low: u32, high: u32) -> Field {
    bits(low, high).of(Some(DescriptorKind::Buffer), dword)
}

impl BufferDescriptor {
    /// GFX10's [`UnifiedFormat`].
    pub const FORMAT: Field = field(3, 12, 18);
    /// GFX10's [`RangeCheck`].
    pub const RANGE_CHECK: Field = field(3, 28, 29);
    /// GFX10 wants this bit set.
    const RESOURCE_LEVEL: Field = field(3, 24, 24);

    /// The bits of the address from 32 on.
    #[inline]
    pub const fn base_high_field(generation: Generation) -> Field {
        match generation {
            Gfx7 => Self::FIELDS.base_high,
            Gfx10 => field(1, 0, 15),
        }
    }

    /// A V# of GFX7 as one of `generation`. On GFX10 it checks records if it has a stride, and bytes if not.
    #[must_use]
    pub fn to(self, generation: Generation) -> Self {
        let [low, _, records, last] = self.0;
        if generation == self.1 || self.0 == [0; 4] {
            return Self(self.0, generation);
        }
        let format = UnifiedFormat::of(self.data_format(), self.number_format());
        let it = Self::FIELDS;
        let second = self.0[1] & it.base_high.and(it.stride).and(it.swizzled).mask();
        let last = last
            & it.dst_sel_code
                .and(it.index_stride_code)
                .and(it.add_tid)
                .mask();
        let last =
            Self::FORMAT.replace(last, format.map_or(0, |it| it.0)) | Self::RESOURCE_LEVEL.mask();
        let check = if self.stride() == 0 {
            RangeCheck::Bytes
        } else {
            RangeCheck::Record
        };
        Self([low, second, records, last], generation).with_range_check(check)
    }

    /// How an element's bits are divided, and what they mean.
    #[inline]
    pub const fn format(self) -> (DataFormat, NumberFormat) {
        match self.1 {
            Gfx7 => (self.gfx7_data_format(), self.gfx7_number_format()),
            Gfx10 => UnifiedFormat(Self::FORMAT.get(self.0[3] as u64)).split(),
        }
    }

    /// How an element's bits are divided.
    #[inline]
    pub const fn data_format(self) -> DataFormat {
        self.format().0
    }

    /// What a component's bits mean.
    #[inline]
    pub const fn number_format(self) -> NumberFormat {
        self.format().1
    }

    /// GFX10's check. GFX7 has only one, which goes by whether there is a stride.
    #[inline]
    pub const fn range_check(self) -> Option<RangeCheck> {
        match self.1 {
            Gfx7 => None,
            Gfx10 => Some(RangeCheck::from_bits(
                Self::RANGE_CHECK.get(self.0[3] as u64),
            )),
        }
    }

    /// A copy of a V# of GFX10 with another check.
    #[must_use]
    pub const fn with_range_check(mut self, check: RangeCheck) -> Self {
        self.0[3] = Self::RANGE_CHECK.replace(self.0[3], check.bits());
        self
    }

    /// Whether an access that passes its check may lie beyond its [`bytes`](Self::bytes).
    #[inline]
    pub const fn is_open_ended(self) -> bool {
        match self.range_check() {
            None | Some(RangeCheck::Record) => self.stride() != 0,
            Some(check) => !matches!(check, RangeCheck::Bytes),
        }
    }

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
        self.0[0] as u64 | (Self::base_high_field(self.1).get(self.0[1] as u64) as u64) << 32
    }

    /// A copy with another [`base`](Self::base), of which GFX7 keeps 44 bits and GFX10 48.
    #[must_use]
    pub const fn with_base(mut self, base: u64) -> Self {
        self.0[0] = base as u32;
        self.0[1] = Self::base_high_field(self.1).replace(self.0[1], (base >> 32) as u32);
        self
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
        match self.1 {
            Gfx7 => 2 << self.element_size_code(),
            Gfx10 => 4,
        }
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
