//! A draw, and the pictures that it makes.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Invalid, limits};

pub(crate) const DEPTH: &str = "depth";
pub(crate) const STENCIL: &str = "stencil";

/// A draw without culling, into targets that start as zeros.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Draw {
    /// The vertices of each instance, or its indices.
    pub vertices: u32,
    /// The number of instances.
    pub instances: u32,
    /// The width of the viewport and of each target.
    pub width: u32,
    /// The height of the viewport and of each target.
    pub height: u32,
    /// The colour targets, from target 0 up.
    pub targets: Vec<TargetFormat>,
    /// The region that holds the indices, if there are any. `VGT_INDEX_TYPE` gives their size.
    pub indices: Option<String>,
    /// The samples of a pixel. The results are resolved.
    pub samples: u32,
    /// The layers of each target. In a result they lie one below the other.
    pub layers: u32,
    /// The left, top, width and height of each viewport. With none, there is one over the whole
    /// target.
    pub viewports: Vec<[u32; 4]>,
    /// If set, there is a depth target that starts with this value, and `DB_DEPTH_CONTROL` applies.
    pub depth: Option<f32>,
    /// There is a stencil target, in which each fragment that passes leaves its reference.
    pub stencil: bool,
    /// `CB_BLENDn_CONTROL` applies.
    pub blend: bool,
}

/// The format of a colour target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetFormat {
    /// Four 32-bit floats.
    Rgba32f,
    /// Four normalised bytes.
    Rgba8,
    /// Four 32-bit unsigned integers.
    Rgba32ui,
    /// Four 32-bit signed integers.
    Rgba32i,
}

impl TargetFormat {
    /// The bytes of one pixel.
    pub fn pixel_bytes(self) -> u32 {
        match self {
            Self::Rgba8 => 4,
            _ => 16,
        }
    }
}

impl fmt::Display for TargetFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

pub(crate) fn target_name(index: usize) -> String {
    format!("color{index}")
}

impl Draw {
    /// A draw of one instance.
    pub fn new(vertices: u32, [width, height]: [u32; 2], targets: Vec<TargetFormat>) -> Self {
        Self {
            vertices,
            instances: 1,
            width,
            height,
            targets,
            indices: None,
            samples: 1,
            layers: 1,
            viewports: Vec::new(),
            depth: None,
            stencil: false,
            blend: false,
        }
    }

    /// Checks the targets against the [`limits`].
    pub fn validate(&self) -> Result<(), Invalid> {
        let sides = 1..=limits::TARGET_SIDE;
        if !sides.contains(&self.width) || !sides.contains(&self.height) {
            return Err(Invalid::TargetSize);
        }
        if self.targets.len() > limits::TARGETS {
            return Err(Invalid::TargetLimit);
        }
        let is_sound = |&[x, y, width, height]: &[u32; 4]| {
            [[x, width], [y, height]]
                .iter()
                .all(|&[start, size]| size > 0 && start.saturating_add(size) <= limits::TARGET_SIDE)
        };
        for (holds, rule) in [
            (
                matches!(self.samples, 1 | 2 | 4 | 8),
                "`samples` must be 1, 2, 4 or 8",
            ),
            (
                (1..=256).contains(&self.layers),
                "`layers` must be from 1 to 256",
            ),
            (
                self.viewports.len() <= 16 && self.viewports.iter().all(is_sound),
                "there can be 16 `viewports`, each not empty and within 16,384 pixels",
            ),
            (
                self.depth.is_none_or(|depth| (0.0..=1.0).contains(&depth)),
                "`depth` must be from 0 to 1",
            ),
        ] {
            if !holds {
                return Err(Invalid::Draw(rule));
            }
        }
        if self
            .results()
            .map(|(_, bytes)| bytes * u64::from(self.samples))
            .sum::<u64>()
            > limits::MEMORY_BYTES
        {
            return Err(Invalid::MemoryLimit);
        }
        Ok(())
    }

    /// The name and the bytes of each result.
    pub(crate) fn results(&self) -> impl Iterator<Item = (String, u64)> {
        let pixels: u64 = [self.width, self.height, self.layers]
            .map(u64::from)
            .iter()
            .product();
        let colors = self
            .targets
            .iter()
            .enumerate()
            .map(|(index, format)| (target_name(index), format.pixel_bytes()));
        let others = [
            self.depth.map(|_| (DEPTH.into(), 4)),
            self.stencil.then(|| (STENCIL.into(), 1)),
        ];
        colors
            .chain(others.into_iter().flatten())
            .map(move |(name, bytes)| (name, pixels * u64::from(bytes)))
    }
}
