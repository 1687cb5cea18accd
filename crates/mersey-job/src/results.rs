//! What a run leaves behind, whichever engine ran it.

use crate::draw::{DEPTH, STENCIL, target_name};
use crate::{GuestMemory, TargetFormat};

/// A colour target after a draw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// The format of a pixel.
    pub format: TargetFormat,
    /// The pixels in a row.
    pub width: u32,
    /// The number of rows, those of all layers together.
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
    /// A float for each pixel, if the draw has a depth target.
    pub depth: Option<Vec<u8>>,
    /// A byte for each pixel, if it has a stencil target.
    pub stencil: Option<Vec<u8>>,
    /// The T#s of the heap that the host could not use as the guest's hardware would.
    pub approximated: Vec<[u32; 8]>,
    /// The unmapped pages that shaders have listed.
    pub faults: Vec<u64>,
}

impl Results {
    /// Each target with its name: `color0`, `color1` and so on.
    pub fn named_targets(&self) -> impl Iterator<Item = (String, &Picture)> {
        (0..).map(target_name).zip(&self.targets)
    }

    /// The depth and the stencil target, with their names, as far as there are any.
    pub fn planes(&self) -> impl Iterator<Item = (&'static str, &[u8])> {
        [(DEPTH, &self.depth), (STENCIL, &self.stencil)]
            .into_iter()
            .filter_map(|(name, bytes)| Some((name, bytes.as_deref()?)))
    }

    /// The target of this name.
    pub fn target(&self, name: &str) -> Option<&Picture> {
        self.named_targets()
            .find_map(|(own, picture)| (own == name).then_some(picture))
    }

    /// The contents of the region or the target of this name.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        let color = self.target(name).map(|picture| &picture.bytes[..]);
        let plane = self
            .planes()
            .find_map(|(own, bytes)| (own == name).then_some(bytes));
        color
            .or(plane)
            .or_else(|| self.memory.region(name).map(|region| region.bytes()))
    }

    /// The same, as dwords.
    pub fn words(&self, name: &str) -> Option<Vec<u32>> {
        let (dwords, _) = self.bytes(name)?.as_chunks();
        Some(dwords.iter().copied().map(u32::from_le_bytes).collect())
    }
}
