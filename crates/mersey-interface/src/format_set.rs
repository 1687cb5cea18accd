//! Sets of Vulkan's formats.

use serde::{Deserialize, Serialize};

/// `VK_FORMAT_R8_SRGB` and `VK_FORMAT_R8G8_SRGB`.
const NARROW_SRGB: [u32; 2] = [15, 22];

/// A set of the formats of Vulkan 1.0, each named by its `VkFormat`. In JSON, a list of numbers.
///
/// ```
/// # use mersey_interface::FormatSet;
/// const VK_FORMAT_R8_SRGB: u32 = 15;
/// let has_it = |format| format != VK_FORMAT_R8_SRGB; // Ask the device.
/// let formats = FormatSet::from_iter((0..FormatSet::END).filter(|&it| has_it(it)));
/// assert!(!formats.contains(VK_FORMAT_R8_SRGB));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<u32>", into = "Vec<u32>")]
pub struct FormatSet([u64; 3]);

impl FormatSet {
    /// The number after the last format of Vulkan 1.0. Later ones are left out of every set.
    pub const END: u32 = 185;

    /// Every format.
    pub const fn all() -> Self {
        Self([u64::MAX, u64::MAX, (1 << (Self::END - 128)) - 1])
    }

    /// Whether it has a format.
    #[inline]
    pub fn contains(&self, format: u32) -> bool {
        let word = self.0.get(format as usize / 64);
        word.is_some_and(|word| word >> (format % 64) & 1 != 0)
    }

    /// Its formats, in order.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..Self::END).filter(move |&format| self.contains(format))
    }

    /// Of the formats that the shader could convert, desktop devices lack only these.
    pub(crate) fn usually_sampled() -> Self {
        let mut set = Self::all();
        set.0[0] &= !Self::from_iter(NARROW_SRGB).0[0];
        set
    }

    #[doc(hidden)]
    pub fn from_bits(bits: [u64; 3]) -> Self {
        Self(std::array::from_fn(|at| bits[at] & Self::all().0[at]))
    }

    #[doc(hidden)]
    pub fn bits(self) -> [u64; 3] {
        self.0
    }
}

impl FromIterator<u32> for FormatSet {
    fn from_iter<I: IntoIterator<Item = u32>>(formats: I) -> Self {
        let mut set = Self::default();
        for format in formats.into_iter().filter(|&it| it < Self::END) {
            set.0[format as usize / 64] |= 1 << (format % 64);
        }
        set
    }
}

impl From<Vec<u32>> for FormatSet {
    fn from(formats: Vec<u32>) -> Self {
        Self::from_iter(formats)
    }
}

impl From<FormatSet> for Vec<u32> {
    fn from(set: FormatSet) -> Self {
        set.iter().collect()
    }
}
