//! The resources that a shader needs at each draw.

pub mod heap;

use serde::{Deserialize, Serialize};

use self::heap::{HeapArray, MISSES_BINDING, TABLE_BINDING};

/// An index into the words that resolving a program gives. A descriptor's words start there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(pub u32);

bitflags::bitflags! {
    /// What a shader does with a resource. In JSON, the sum of the flags.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Access: u8 {
        /// It loads or samples.
        const READ = 1;
        /// It stores.
        const WRITE = 2;
        /// It uses atomic operations, which both read and write.
        const ATOMIC = 4;
    }
}

impl Serialize for Access {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.bits().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Access {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u8::deserialize(deserializer).map(Self::from_bits_retain)
    }
}

/// The type of the numbers that a format gives to a shader. Vulkan has these three, so the list is
/// closed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NumberClass {
    /// Floats, from a float, normalised, scaled or sRGB format.
    #[default]
    Float,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
}

/// The `VkImageViewType` of an image binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ImageView {
    /// `VK_IMAGE_VIEW_TYPE_1D`.
    #[serde(rename = "1d")]
    D1,
    /// `VK_IMAGE_VIEW_TYPE_2D`.
    #[serde(rename = "2d")]
    D2,
    /// `VK_IMAGE_VIEW_TYPE_3D`.
    #[serde(rename = "3d")]
    D3,
    /// `VK_IMAGE_VIEW_TYPE_CUBE`.
    #[serde(rename = "cube")]
    Cube,
    /// `VK_IMAGE_VIEW_TYPE_1D_ARRAY`.
    #[serde(rename = "1d_array")]
    D1Array,
    /// `VK_IMAGE_VIEW_TYPE_2D_ARRAY`.
    #[serde(rename = "2d_array")]
    D2Array,
    /// `VK_IMAGE_VIEW_TYPE_CUBE_ARRAY`.
    #[serde(rename = "cube_array")]
    CubeArray,
    /// A 2D view of a multisampled image, which may have more samples than the T#.
    /// `VK_IMAGE_VIEW_TYPE_2D`, of an image with several samples.
    #[serde(rename = "2d_multisampled")]
    D2Multisampled,
    /// The same for a 2D array.
    /// `VK_IMAGE_VIEW_TYPE_2D_ARRAY`, of an image with several samples.
    #[serde(rename = "2d_multisampled_array")]
    D2MultisampledArray,
}

/// The format of an image's view.
///
/// The integer formats have the size of the T#'s texel. Through them the shader reads and writes
/// plain bits, so their views have no swizzle, and their images need a mutable format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ViewFormat {
    /// The T#'s own.
    #[default]
    Guest,
    /// The sRGB form of the T#'s, which is normalised.
    Srgb,
    /// `VK_FORMAT_R8_UINT`, whose bits the shader converts.
    R8Uint,
    /// `VK_FORMAT_R16_UINT`, whose bits the shader converts.
    R16Uint,
    /// `VK_FORMAT_R32_UINT`, whose bits the shader converts.
    R32Uint,
    /// `VK_FORMAT_R32G32_UINT`, whose bits the shader converts.
    Rg32Uint,
    /// `VK_FORMAT_R32G32B32_UINT`, whose bits the shader converts.
    Rgb32Uint,
    /// `VK_FORMAT_R32G32B32A32_UINT`, whose bits the shader converts.
    Rgba32Uint,
}

impl ViewFormat {
    const SIZES: [(Self, u32); 6] = [
        (Self::R8Uint, 1),
        (Self::R16Uint, 2),
        (Self::R32Uint, 4),
        (Self::Rg32Uint, 8),
        (Self::Rgb32Uint, 12),
        (Self::Rgba32Uint, 16),
    ];

    /// The bytes of a texel, if this is one of the integer formats.
    pub fn bytes(self) -> Option<u32> {
        Self::SIZES.iter().find(|it| it.0 == self).map(|it| it.1)
    }

    #[doc(hidden)]
    pub fn of_bytes(bytes: u32) -> Option<Self> {
        Self::SIZES.iter().find(|it| it.1 == bytes).map(|it| it.0)
    }
}

/// How much of an S# a sampler follows. The shader does the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SamplerControl {
    /// All of it.
    #[default]
    Guest,
    /// The shader names the level. The sampler has the nearest mipmap mode, and no bias, no bounds
    /// on the level of detail and no anisotropy.
    Level,
    /// The shader names the texel. As for `Level`, and both filters are nearest, with no reduction.
    /// It needs no colour from the table, and an address mode that Vulkan lacks may be any other.
    Texel,
}

/// An array of images or samplers, in a reflection that was stored before there was a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Array {
    /// The most elements.
    pub length: u32,
    /// The kind of the table's entries that it holds. The others are null in it.
    pub kind: u8,
}

/// A `VkDescriptorType`, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the type of its name")]
pub enum DescriptorType {
    Sampler = 0,
    SampledImage = 2,
    StorageImage = 3,
    UniformBuffer = 6,
    StorageBuffer = 7,
}

/// What to bind. A descriptor whose resolved words are all zero is null: bind a null descriptor,
/// or any resource of the right type that holds zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resource {
    /// A storage buffer over the memory of a V#: from its address rounded down to
    /// `Host::buffer_alignment`, to its end rounded up to 4 bytes.
    #[non_exhaustive]
    Buffer {
        /// The V#.
        descriptor: Slot,
        /// If the V# has records, the hardware may let these accesses pass the last: on a PS4 if it has a
        /// stride, and on a PS5 unless it checks bytes. Then bind on to the end of the guest's mapping, or as far as is practical.
        open_ended: bool,
    },
    /// A uniform buffer that holds the first bytes of a V#, with zeros past the V#'s end. Bind the
    /// guest's memory if it is aligned and long enough, and otherwise a copy.
    #[non_exhaustive]
    UniformBuffer {
        /// The V#.
        descriptor: Slot,
        /// How many bytes the shader declares: a multiple of 16, up to 16 KiB.
        bytes: u32,
    },
    /// A sampled image. The view has the T#'s levels, layers and least level of detail, and its
    /// swizzle unless the format is one of bits.
    #[non_exhaustive]
    SampledImage {
        /// The T#.
        descriptor: Slot,
        /// The view's type.
        view: ImageView,
        /// The numbers that the view's format must give.
        class: NumberClass,
        /// The view's format.
        #[serde(default)]
        format: ViewFormat,
        /// The shader compares depths with it, so the view needs a depth format.
        compare: bool,
        /// Set only in a reflection that was stored before there was a heap.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        array: Option<Array>,
    },
    /// A storage image. The view has the T#'s layers, and no swizzle: the shader applies that.
    #[non_exhaustive]
    StorageImage {
        /// The T#.
        descriptor: Slot,
        /// The view's type.
        view: ImageView,
        /// The numbers that the view's format must give.
        class: NumberClass,
        /// The view's format.
        #[serde(default)]
        format: ViewFormat,
        /// The view's one level, counted from the T#'s first. If the T# has no such level, any
        /// other will do: the shader does not write to it.
        #[serde(default)]
        level: u8,
        /// Set only in a reflection that was stored before there was a heap.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        array: Option<Array>,
    },
    /// A sampler, always with normalised coordinates: the shader divides the others.
    #[non_exhaustive]
    Sampler {
        /// The S#.
        descriptor: Slot,
        /// The sampler must have its depth comparison enabled.
        compare: bool,
        /// Its images give integers, so its border does too, and every filter is nearest.
        #[serde(default)]
        integer: bool,
        /// How much of the S# it follows.
        #[serde(default)]
        control: SamplerControl,
        /// Set only in a reflection that was stored before there was a heap.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        array: Option<Array>,
    },
    /// A uniform buffer that holds [`Constants::words`](crate::Constants::words), padded to a
    /// multiple of 16 bytes.
    Constants,
    /// As [`Resource::Constants`], but a storage buffer: the layout allows no uniform buffer.
    StorageConstants,
    /// A table of descriptors, in a reflection that was stored before there was a heap.
    #[non_exhaustive]
    Table {
        /// The table.
        descriptor: Slot,
        /// The words of each of its elements.
        stride: u32,
    },
    /// A storage buffer of 64 KiB that is the global data share. It outlives a dispatch.
    Gds,
    /// A storage buffer that maps guest addresses to device addresses: see [`page_table`].
    PageTable,
    /// A storage buffer in place of workgroup memory that the host is too small for. Its contents
    /// do not matter.
    #[non_exhaustive]
    LdsOverflow {
        /// Its size is this, times the workgroups of the dispatch.
        bytes_per_group: u32,
    },
    /// A storage buffer of one dword, for
    /// [`Options::flags_overrun`](crate::Options::flags_overrun).
    Overrun,
    /// A storage buffer that holds `Heap::words`.
    HeapTable,
    /// A storage buffer to which the shader adds what it has missed. It starts as `Misses::blank`.
    Misses,
    /// The images or the samplers that `Heap::insert` has put in one array.
    #[non_exhaustive]
    HeapArray {
        /// Which array.
        array: HeapArray,
        /// Its [fixed length](HeapArray::fixed_length), if it has one.
        length: Option<u32>,
    },
    /// On a host without device addresses, the storage buffer that holds every page. The page table
    /// then gives offsets in it.
    Pages,
    /// A storage buffer of 64 bytes, through which waves take turns. It must hold zeros as a dispatch
    /// starts, and does so again when that ends, unless an invocation has spent its `loop_turns`.
    /// Dispatches that overlap need one each.
    Tickets,
    /// A storage buffer with the draw's [counts and offsets](crate::arguments).
    Arguments,
    /// A storage buffer with the draw's indices. If it has none, any buffer will do.
    Indices,
    /// A storage buffer that one pass of a draw fills, and those after it read. Its size is
    /// [`Groups::bytes`](crate::Groups::bytes) for each workgroup. Its contents at the start do not matter.
    Exports,
}

impl Resource {
    /// The word of [`Resource::Tickets`] that tells waves to wait no more, since one has ended early.
    #[doc(hidden)]
    pub const LAST_TICKET_WORD: u32 = 15;

    /// The type of its Vulkan descriptor.
    pub fn descriptor_type(&self) -> DescriptorType {
        match self.element() {
            Self::UniformBuffer { .. } | Self::Constants => DescriptorType::UniformBuffer,
            Self::SampledImage { .. } => DescriptorType::SampledImage,
            Self::StorageImage { .. } => DescriptorType::StorageImage,
            Self::Sampler { .. } => DescriptorType::Sampler,
            _ => DescriptorType::StorageBuffer,
        }
    }

    /// The guest's descriptor behind it, unless it is one of mersey's own resources.
    pub fn descriptor(&self) -> Option<Slot> {
        match *self {
            Self::Buffer { descriptor, .. }
            | Self::UniformBuffer { descriptor, .. }
            | Self::SampledImage { descriptor, .. }
            | Self::StorageImage { descriptor, .. }
            | Self::Sampler { descriptor, .. }
            | Self::Table { descriptor, .. } => Some(descriptor),
            _ => None,
        }
    }

    /// Its binding, if it is in the [heap's set](crate::Options::heap_set).
    pub fn heap_binding(&self) -> Option<u32> {
        match self {
            Self::HeapTable => Some(TABLE_BINDING),
            Self::Misses => Some(MISSES_BINDING),
            Self::HeapArray { array, .. } => Some(array.binding()),
            _ => None,
        }
    }
}

#[doc(hidden)]
impl Resource {
    pub fn heap_array(array: HeapArray, length: Option<u32>) -> Self {
        Self::HeapArray { array, length }
    }

    /// What each element of an array is. Any other resource is its own element.
    #[inline]
    pub fn element(self) -> Self {
        match self {
            Self::HeapArray { array, .. } => array.element(),
            _ => self,
        }
    }

    pub fn buffer(descriptor: Slot) -> Self {
        Self::Buffer {
            descriptor,
            open_ended: false,
        }
    }

    pub fn open_ended_buffer(descriptor: Slot) -> Self {
        Self::Buffer {
            descriptor,
            open_ended: true,
        }
    }

    pub fn uniform_buffer(descriptor: Slot, bytes: u32) -> Self {
        Self::UniformBuffer { descriptor, bytes }
    }

    pub fn lds_overflow(bytes_per_group: u32) -> Self {
        Self::LdsOverflow { bytes_per_group }
    }

    pub fn sampled_image(
        descriptor: Slot,
        view: ImageView,
        (format, class): (ViewFormat, NumberClass),
        compare: bool,
    ) -> Self {
        Self::SampledImage {
            descriptor,
            view,
            class,
            format,
            compare,
            array: None,
        }
    }

    pub fn storage_image(
        descriptor: Slot,
        view: ImageView,
        (format, class): (ViewFormat, NumberClass),
        level: u32,
    ) -> Self {
        Self::StorageImage {
            descriptor,
            view,
            class,
            format,
            level: level as u8,
            array: None,
        }
    }

    pub fn sampler(
        descriptor: Slot,
        compare: bool,
        class: NumberClass,
        control: SamplerControl,
    ) -> Self {
        Self::Sampler {
            descriptor,
            compare,
            integer: class != NumberClass::Float,
            control,
            array: None,
        }
    }
}

/// The layout of [`Resource::PageTable`], through which a shader reaches raw guest addresses.
///
/// The buffer is an array of dwords. It opens with a directory of `1 << DIRECTORY_BITS` entries,
/// indexed by the top bits of a 40-bit guest address. An entry is the dword index of a leaf in the
/// same buffer. A leaf has `1 << LEAF_BITS` entries of two dwords, low first: the device address
/// of a page of `1 << PAGE_BITS` bytes, or 0 where nothing is mapped. Every directory entry must
/// name a leaf; the unused ones can share a leaf of zeros. In an unmapped page, loads give 0 and
/// stores vanish.
///
/// A [flat table](crate::Options::flat_page_table) has no directory: it is one leaf, with an entry
/// for every page.
pub mod page_table {
    /// The address bits that lie within a page.
    pub const PAGE_BITS: u32 = 14;
    /// The address bits that index a leaf.
    pub const LEAF_BITS: u32 = 14;
    /// The address bits that index the directory.
    pub const DIRECTORY_BITS: u32 = 12;
}

/// One descriptor of the pipeline layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// The descriptor set, as the [`Layout`](crate::Layout) says.
    pub set: u32,
    /// The number within the set.
    pub binding: u32,
    /// What to bind.
    #[serde(flatten)]
    pub resource: Resource,
    /// What the shader does with it.
    pub access: Access,
    /// It is a buffer whose elements the shader converts, so its memory may be that of an image.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub formatted: bool,
    /// For a buffer, how many bytes from the V#'s address the shader can reach, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<u32>,
}

impl Binding {
    #[doc(hidden)]
    pub fn new(set: u32, binding: u32, resource: Resource, access: Access) -> Self {
        Self {
            set,
            binding,
            resource,
            access,
            formatted: false,
            reach: None,
        }
    }
}
