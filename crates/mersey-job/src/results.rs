//! What a run leaves behind, whichever engine ran it.

use crate::job::target_name;
use crate::{GuestMemory, TargetFormat};

/// A colour target after a draw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// The format of a pixel.
    pub format: TargetFormat,
    /// The pixels in a row.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
    /// The rows from the top, without padding.
    pub bytes: Vec<u8>,
}

/// The regions and the targets after a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results {
    /// Every region of the job.
    pub memory: GuestMemory,
    /// The targets of a draw, from target 0 up.
    pub targets: Vec<Picture>,
}

impl Results {
    /// Each target with its name: `color0`, `color1` and so on.
    pub fn named_targets(&self) -> impl Iterator<Item = (String, &Picture)> {
        (0..).map(target_name).zip(&self.targets)
    }

    /// The target of this name.
    pub fn target(&self, name: &str) -> Option<&Picture> {
        self.named_targets()
            .find_map(|(own, picture)| (own == name).then_some(picture))
    }

    /// The contents of the region or the target of this name.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        match self.target(name) {
            Some(picture) => Some(&picture.bytes),
            None => self.memory.region(name).map(|region| region.bytes()),
        }
    }
}
