//! The answers about a descriptor that only the running shader has.
//!
//! Such a descriptor is taken to be of the plainest kind, and no variant is made of that. Instead the
//! code that comes of the answers is guarded by a test of the descriptor's traits.

use mersey_gcn::{ImageType, Select};
use mersey_interface::NumberClass;

use super::{ImageQuestion, SamplerQuestion, traits};

/// A kind of image that the host handles.
pub type Way = (ImageType, NumberClass);

#[derive(Clone, Copy, Debug, Default)]
pub struct Assumed {
    way: Option<Way>,
    /// The traits that the image, and those that the sampler, must not have.
    pub absent: [u32; 2],
    /// Something was asked that the traits do not tell, so the code must never run.
    pub is_void: bool,
}

impl Assumed {
    pub fn of(way: Way) -> Self {
        Self {
            way: Some(way),
            ..Self::default()
        }
    }

    pub(super) fn of_image(&mut self, question: ImageQuestion, otherwise: u32) -> u32 {
        let (shape, class) = self.way.unwrap_or((ImageType::D2, NumberClass::Float));
        let (absent, answer) = match question {
            // The array that the image is in says these.
            ImageQuestion::Type => (0, shape.bits()),
            ImageQuestion::SampledAs(_) | ImageQuestion::StoredAs(_) => (0, class as u32),
            ImageQuestion::IsDepth => (0, 1),
            ImageQuestion::HasFloor => (0, 0),
            ImageQuestion::HasLevels => (traits::HAS_LEVELS, 0),
            ImageQuestion::HasCubes => (traits::HAS_CUBES, 0),
            ImageQuestion::Selection => (
                traits::SELECTS,
                Select::IDENTITY
                    .iter()
                    .rev()
                    .fold(0, |all, it| all << 3 | it.bits()),
            ),
            ImageQuestion::Format | ImageQuestion::TexelBytes | ImageQuestion::Levels => {
                self.is_void = true;
                (0, otherwise)
            }
        };
        self.absent[0] |= absent;
        answer
    }

    pub(super) fn of_sampler(&mut self, question: SamplerQuestion) -> u32 {
        self.absent[1] |= 1 << question as u32;
        0
    }
}
