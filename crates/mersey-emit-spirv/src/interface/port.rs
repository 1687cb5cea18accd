//! The dwords that pass between the stages before the rasteriser, four to a location.

use mersey_interface::{Content, HostStage, Varying};
use mersey_ir::{Port, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{Decoration, StorageClass};

use super::Name;
use crate::Writer;

/// The length of a tessellation stage's arrays of inputs: Vulkan's least
/// `maxTessellationPatchSize`.
const PATCH_POINTS: u32 = 32;

impl Writer<'_> {
    /// A pointer to a port of one vertex.
    pub(crate) fn port_pointer(&mut self, class: StorageClass, port: Port, vertex: Id) -> Id {
        let module = self.module;
        let vertices = match (class, module.stage) {
            _ if port.is_patch => None,
            (StorageClass::Input, HostStage::Geometry) => Some(module.geometry.input.vertices()),
            (StorageClass::Input, _) => Some(PATCH_POINTS),
            (_, HostStage::TessellationControl) => Some(module.group_size[0]),
            _ => None,
        };
        let (location, component) = (port.dword / 4, port.dword % 4);
        let [uint, vector] = [Type::U32, Type::U32x4].map(|ty| self.ty(ty));
        let ty = vertices.map_or(vector, |count| self.array_ty(vector, count));
        let (variable, is_new) = self.variable(Name::Location(class, location), ty);
        if is_new && port.is_patch {
            self.spv.decorate(variable, Decoration::Patch, &[]);
        }
        let content = if port.is_patch {
            Content::PatchDwords
        } else {
            Content::Dwords
        };
        let list = if class == StorageClass::Input {
            &mut self.reflection.inputs
        } else {
            &mut self.reflection.outputs
        };
        Varying::new(location.into(), content, None).note_in(list, 1 << component);
        let component = self.uint(component.into());
        match vertices {
            Some(_) => self.chain(class, uint, &[variable, vertex, component]),
            None => self.chain(class, uint, &[variable, component]),
        }
    }
}
