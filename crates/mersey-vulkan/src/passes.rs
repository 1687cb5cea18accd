//! The variants that take more than one command: those whose stages run in [`Groups`](mersey::Groups).

use mersey::{HostStage, Shader};

use crate::error::{Result, within};

/// The most workgroups along an axis that every device takes.
const MAX_SIDE: u64 = 65_535;

/// The shaders of each of a variant's pipelines, in the order in which they run. Most variants have one. Before
/// the last come compute passes, each of which must be followed by a barrier for its stores.
pub fn pipelines(shaders: &[Shader]) -> impl Iterator<Item = &[Shader]> {
    shaders.split_inclusive(|it| it.reflection().stage == HostStage::Compute)
}

/// The counts of a draw that is not indirect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Its vertices, or its indices.
    pub vertices: u32,
    /// Its instances.
    pub instances: u32,
    /// The bytes of an index: 1, 2 or 4, or 0 if it has none.
    pub index_bytes: u32,
    /// Where its indices start in the buffer of [`Resource::Indices`](mersey::Resource::Indices).
    pub first_index: u32,
}

/// The command that runs a pipeline in place of the draw's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// `vkCmdDispatch` outside the render pass, and then a barrier for its stores.
    Dispatch,
    /// `vkCmdDrawMeshTasksEXT`.
    DrawMeshTasks,
    /// `vkCmdDraw` from vertex 0, in one instance.
    Draw,
}

/// What takes the place of a draw's own command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// What to record.
    pub command: Command,
    /// The workgroups of a compute pass, or of a mesh shader.
    pub groups: [u32; 3],
    /// The size of [`Resource::Exports`](mersey::Resource::Exports).
    pub exports_bytes: u64,
    /// The vertices that the pipeline behind a pass draws.
    pub vertices: u32,
}

impl Launch {
    /// That of a pipeline's shaders, unless they take the draw as it is. For an indirect draw, give the most
    /// vertices and instances that it may have.
    pub fn of(shaders: &[Shader], vertices: u32, instances: u32) -> Result<Option<Self>> {
        let Some((stage, groups)) = shaders
            .first()
            .map(Shader::reflection)
            .and_then(|it| Some((it.stage, it.groups?)))
        else {
            return Ok(None);
        };
        let count = groups.count(vertices, instances);
        let rows = count.div_ceil(MAX_SIDE).max(1);
        let width = count.div_ceil(rows);
        let vertices = (rows * width).saturating_mul(groups.vertices.into());
        // A mesh shader may have this many.
        within("the number of a draw's groups", rows * width, 1u32 << 22)?;
        within(
            "the number of vertices behind a pass",
            vertices,
            i32::MAX as u32,
        )?;
        Ok(Some(Self {
            command: match stage {
                HostStage::Compute => Command::Dispatch,
                HostStage::Mesh => Command::DrawMeshTasks,
                _ => Command::Draw,
            },
            groups: [width as u32, rows as u32, 1],
            exports_bytes: rows * width * u64::from(groups.bytes),
            vertices: vertices as u32,
        }))
    }
}
