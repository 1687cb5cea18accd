//! The heap: the descriptor set through which a shader reaches the images and samplers that it
//! picks as it runs. It is the same for every shader of a profile.

use serde::{Deserialize, Serialize};

use crate::{Features, Host, ImageView, NumberClass, Resource, SamplerControl, Slot, ViewFormat};

/// The binding of [`Resource::HeapTable`] in the heap's set.
pub const TABLE_BINDING: u32 = 0;
/// The binding of [`Resource::Misses`] in the heap's set.
pub const MISSES_BINDING: u32 = 1;

/// The `SpecId` of a 32-bit constant with a bit for each way of reading or writing an image. All are
/// on by default. With the value of `Heap::ways`, the driver drops the code that the heap has no use
/// for.
pub const WAYS_CONSTANT: u32 = 0;
/// The `SpecId` of a 32-bit constant that is 0 by default. With 1, the shader stores nothing but its
/// misses.
pub const DRY_RUN_CONSTANT: u32 = 1;

/// The way in which a shader does the work of views and samplers by itself. The lower bits are
/// those of the arrays.
#[doc(hidden)]
pub const GENERAL_WAY: u32 = 1 << 30;
/// The way that reports misses. A caller who knows that there are none may clear it.
pub const REPORTING_WAY: u32 = 1 << 31;

/// The layout of [`Resource::Misses`]: a header, and then records that are claimed by their hashes.
#[doc(hidden)]
pub mod misses {
    /// One less than the number of records, which is a power of two.
    pub const MASK: u32 = 0;
    pub const OVERFLOWED: u32 = 1;
    pub const HEADER_WORDS: u32 = 2;
    /// A record is its hash, which is never 0, then a tag and up to eight words.
    pub const RECORD_WORDS: u32 = 10;
    /// The tag of a page's address. Those of descriptors are below both of these.
    pub const PAGE: u32 = 0x100;
    /// The tag of a T# whose use was not exact.
    pub const INEXACT: u32 = 0x101;
}

/// What the elements of an array are.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Samplers,
    ComparingSamplers,
    /// Sampled images.
    Floats,
    Depths,
    Uints,
    /// Storage images. Those of dwords have the format `R32_UINT`.
    StoredFloats,
    StoredUints,
    StoredDwords,
}

macro_rules! arrays {
    ($($holds:ident: $($view:ident)*;)*) => { [$($((Holds::$holds, ImageView::$view),)*)*] };
}

const ARRAYS: [(Holds, ImageView); 28] = arrays! {
    Samplers: D2;
    ComparingSamplers: D2;
    Floats: D1Array D2 D2Array D3 Cube CubeArray D2MultisampledArray;
    Depths: D2 D2Array Cube CubeArray;
    Uints: D1Array D2 D2Array D3 D2MultisampledArray;
    StoredFloats: D2;
    StoredUints: D1Array D2 D2Array D3 D2MultisampledArray;
    StoredDwords: D1Array D2Array D3 D2MultisampledArray;
};

/// One of the heap's arrays. Vulkan wants one for each type of view and class of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "u8")]
pub struct HeapArray(u8);

impl TryFrom<u8> for HeapArray {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        Self::all()
            .nth(number.into())
            .ok_or("the heap has no such array")
    }
}

impl HeapArray {
    /// Every array, in the order of their bindings.
    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        (0..ARRAYS.len() as u8).map(Self)
    }

    /// Its binding in the heap's set.
    pub fn binding(self) -> u32 {
        MISSES_BINDING + 1 + self.number()
    }

    /// What each element is, as if it had a binding of its own. Its format and level may differ.
    pub fn element(self) -> Resource {
        let ((holds, view), slot) = (ARRAYS[usize::from(self.0)], Slot(0));
        let [floats, uints] =
            [NumberClass::Float, NumberClass::Uint].map(|it| (ViewFormat::Guest, it));
        match holds {
            Holds::Samplers | Holds::ComparingSamplers => Resource::sampler(
                slot,
                holds != Holds::Samplers,
                NumberClass::Float,
                SamplerControl::Guest,
            ),
            Holds::Floats | Holds::Depths => {
                Resource::sampled_image(slot, view, floats, holds == Holds::Depths)
            }
            Holds::Uints => Resource::sampled_image(slot, view, uints, false),
            Holds::StoredFloats => Resource::storage_image(slot, view, floats, 0),
            Holds::StoredUints => Resource::storage_image(slot, view, uints, 0),
            Holds::StoredDwords => {
                Resource::storage_image(slot, view, (ViewFormat::R32Uint, NumberClass::Uint), 0)
            }
        }
    }

    /// How many elements it has on a host without
    /// [descriptor arrays](Features::DESCRIPTOR_ARRAYS). On any other, the caller chooses.
    pub fn fixed_length(self, host: &Host) -> Option<u32> {
        (!host.has(Features::DESCRIPTOR_ARRAYS)).then_some(match ARRAYS[usize::from(self.0)] {
            (Holds::Floats | Holds::Uints, ImageView::D2Array) => 16,
            (_, ImageView::D2Array) => 8,
            _ => 2,
        })
    }
}

#[doc(hidden)]
impl HeapArray {
    pub fn of(holds: Holds, view: ImageView) -> Option<Self> {
        ARRAYS
            .iter()
            .position(|&it| it == (holds, view))
            .map(|at| Self(at as u8))
    }

    /// The array for a plain resource.
    pub fn holding(resource: Resource) -> Option<Self> {
        Self::all().find(|it| it.element() == resource)
    }

    pub fn number(self) -> u32 {
        self.0.into()
    }
}
