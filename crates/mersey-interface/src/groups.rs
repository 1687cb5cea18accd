//! How a draw is cut into the workgroups that run a primitive shader.

use serde::{Deserialize, Serialize};

/// How to launch a mesh shader, or a compute shader that runs before its draw. `docs/primitives.md`
/// has the order of the commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Groups {
    /// The vertices of the draw that its first primitive takes.
    pub first: u32,
    /// Those that each further one takes.
    pub step: u32,
    /// The primitives of a workgroup.
    pub primitives: u32,
    /// The bytes of [`Resource::Exports`](crate::Resource::Exports) that a workgroup fills. A mesh
    /// shader has none.
    pub bytes: u32,
    /// The vertices to draw afterwards for each workgroup, without indices and in one instance.
    pub vertices: u32,
    /// A workgroup takes as many whole instances as fit in it, and not just one.
    pub packs_instances: bool,
}

impl Groups {
    /// The workgroups of a draw. More do no harm, so for an indirect draw give the most that it may have.
    pub fn count(&self, vertices: u32, instances: u32) -> u64 {
        let primitives = vertices
            .checked_sub(self.first)
            .map_or(0, |rest| rest / self.step.max(1) + 1);
        let packed = match self.packs_instances {
            true => self.primitives / primitives.max(1),
            false => 1,
        };
        u64::from(primitives.div_ceil(self.primitives.max(1)))
            * u64::from(instances.div_ceil(packed.max(1)))
    }
}

/// The words of [`Resource::Arguments`](crate::Resource::Arguments). The first says what the others
/// are, so that an indirect draw can copy its own behind it.
pub mod arguments {
    /// The words of a draw without indices: 0, and a `VkDrawIndirectCommand`.
    pub const fn plain(
        vertices: u32,
        instances: u32,
        first_vertex: u32,
        first_instance: u32,
    ) -> [u32; 6] {
        [0, vertices, instances, first_vertex, first_instance, 0]
    }

    /// Those of one with indices of 1, 2 or 4 bytes: that size, and a `VkDrawIndexedIndirectCommand`.
    pub const fn indexed(
        bytes: u32,
        [indices, instances]: [u32; 2],
        first_index: u32,
        vertex_offset: u32,
        first_instance: u32,
    ) -> [u32; 6] {
        [
            bytes,
            indices,
            instances,
            first_index,
            vertex_offset,
            first_instance,
        ]
    }
}
