//! The plan for stages that only the host needs.

use mersey_interface::HostStage;

use crate::{Output, Port, Primitive};

/// A kind of primitive that Vulkan lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub enum List {
    Rectangles,
    Quads,
}

/// The stages that are generated behind the guest's last before the rasteriser.
#[derive(Clone, Debug, Default)]
pub struct GeneratedStages {
    /// What a pair of tessellation stages draws.
    pub list: Option<List>,
    /// The primitive whose corners the fragment shader needs.
    pub corners: Option<Primitive>,
    /// What the guest's stage exports, each with the first of its ports.
    pub carried: Vec<(Output, u8)>,
}

impl GeneratedStages {
    /// The stages, in pipeline order.
    pub fn stages(&self) -> impl Iterator<Item = HostStage> + use<> {
        let pair = [
            HostStage::TessellationControl,
            HostStage::TessellationEvaluation,
        ];
        self.list
            .map(|_| pair)
            .into_iter()
            .flatten()
            .chain(self.corners.map(|_| HostStage::Geometry))
    }

    /// Whether there are any.
    pub fn exist(&self) -> bool {
        self.list.is_some() || self.corners.is_some()
    }

    /// The control points of a patch.
    pub fn patch_size(&self) -> u32 {
        if self.list == Some(List::Quads) { 4 } else { 3 }
    }

    /// The first port of an export, which is given some if it has none. `None` if there is no room.
    pub fn carry(&mut self, output: Output) -> Option<u8> {
        if let Some(&(_, first)) = self.carried.iter().find(|it| it.0 == output) {
            return Some(first);
        }
        let first = self
            .carried
            .last()
            .map_or(0, |&(output, first)| first + output.dwords());
        (first + output.dwords() <= Port::COUNT).then(|| self.carried.push((output, first)))?;
        Some(first)
    }
}

/// Which components and corners of a parameter a fragment shader reads. A generated stage passes on a
/// location for each corner, or one for each component if that takes fewer.
#[derive(Clone, Copy, Debug, Default)]
pub struct CornerUse {
    components: u8,
    corners: u8,
}

impl CornerUse {
    /// Adds one value that is read.
    pub fn note(&mut self, component: u8, corner: u8) {
        self.components |= 1 << component;
        self.corners |= 1 << corner;
    }

    /// Whether each location holds one component.
    pub fn is_by_component(self) -> bool {
        self.components.count_ones() < self.corners.count_ones()
    }

    /// How many locations it takes.
    pub fn locations(self) -> u32 {
        self.components.count_ones().min(self.corners.count_ones())
    }
}
