//! Where the caller wants each stage's bindings and push constants.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::HostStage;

/// The part of a pipeline layout that one stage may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StageLayout {
    /// The descriptor set.
    pub set: u32,
    /// The number of the first binding.
    pub first_binding: u32,
    /// How far each binding's number is above the last.
    pub binding_step: u32,
    /// The most bindings. A shader that needs more fails to compile.
    pub max_bindings: u32,
    /// Where its push constants start, in bytes: a multiple of 4.
    pub push_offset: u32,
    /// The most bytes of push constants. A shader with more constants has them all in a buffer.
    pub push_bytes: u32,
    /// The most uniform buffers, with that of the constants. Storage buffers serve past this.
    pub uniform_buffers: u32,
}

impl Default for StageLayout {
    fn default() -> Self {
        Self {
            set: 0,
            first_binding: 0,
            binding_step: 1,
            max_bindings: u32::MAX,
            push_offset: 0,
            push_bytes: 0,
            uniform_buffers: 12,
        }
    }
}

/// A [`StageLayout`] for each [`HostStage`], which indexes it. No stage's numbers depend on
/// another's.
///
/// The default fits the limits of every Vulkan device, and leaves the last 16 of 128 bytes of push
/// constants to the caller:
///
/// | stage | set | bindings | bytes of push constants |
/// | --- | --- | --- | --- |
/// | vertex; mesh | 0 | all | 0 to 63 |
/// | fragment | 1 | all | 64 to 111 |
/// | tessellation control; evaluation | 2 | the even ones; the odd ones | none |
/// | geometry | 3 | all | none |
/// | compute | 0 | all | 0 to 111 |
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout([StageLayout; 6]);

impl Default for Layout {
    fn default() -> Self {
        let stage = |set, first_binding, binding_step, push_offset, push_bytes| StageLayout {
            set,
            first_binding,
            binding_step,
            push_offset,
            push_bytes,
            ..StageLayout::default()
        };
        Self([
            stage(0, 0, 1, 0, 64),
            stage(2, 0, 2, 0, 0),
            stage(2, 1, 2, 0, 0),
            stage(3, 0, 1, 0, 0),
            stage(1, 0, 1, 64, 48),
            stage(0, 0, 1, 0, 112),
        ])
    }
}

impl Layout {
    /// Every stage in one set, as push descriptors need. The five stages of a draw take turns: in
    /// pipeline order, they start at `first_binding` and the four numbers after it, and step by 5.
    pub fn in_one_set(set: u32, first_binding: u32) -> Self {
        let mut layout = Self::default();
        for (stage, turn) in layout.0.iter_mut().zip([0, 1, 2, 3, 4, 0]) {
            (stage.set, stage.first_binding, stage.binding_step) =
                (set, first_binding.saturating_add(turn), 5);
        }
        layout[HostStage::Compute].binding_step = 1;
        layout
    }

    /// Every stage's part, to change them all alike.
    pub fn stages_mut(&mut self) -> impl Iterator<Item = &mut StageLayout> {
        self.0.iter_mut()
    }
}

#[inline]
fn place(stage: HostStage) -> usize {
    (if stage == HostStage::Mesh {
        HostStage::Vertex
    } else {
        stage
    }) as usize
}

impl Index<HostStage> for Layout {
    type Output = StageLayout;

    #[inline]
    fn index(&self, stage: HostStage) -> &StageLayout {
        &self.0[place(stage)]
    }
}

impl IndexMut<HostStage> for Layout {
    fn index_mut(&mut self, stage: HostStage) -> &mut StageLayout {
        &mut self.0[place(stage)]
    }
}
