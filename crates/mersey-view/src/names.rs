//! The names that a shader's source gave its resources, inputs and outputs, where its file has
//! them.

use std::collections::HashMap;

use mersey::{Chain, Content, HostStage, Reflection, Resource, Varying};
use mersey_gcn::{NamedBuffer, NamedMember, NamedVarying, ShaderFile, Usage};

/// The semantic of the varying that a file's names put at location 0.
const FIRST_VARYING: u8 = 15;
/// The dwords of user data that lie in registers.
const IN_REGISTERS: u32 = 16;

/// Names by binding number and by location. They are the file's own text: any characters may occur.
#[derive(Debug, Default)]
pub struct Names {
    pub(crate) bindings: HashMap<u32, String>,
    /// The members of constant buffers.
    #[cfg_attr(not(feature = "source"), expect(dead_code))]
    pub(crate) members: HashMap<u32, Vec<NamedMember>>,
    pub(crate) inputs: HashMap<u32, String>,
    pub(crate) outputs: HashMap<u32, String>,
}

/// What a chain leads to, and the slot to which the game binds that.
fn api_slot(file: &ShaderFile, chain: &Chain) -> Option<(Usage, u32)> {
    let at = |start: u32| file.usage.iter().find(|it| u32::from(it.start) == start);
    let (mut slot, mut offsets) = (at(chain.user_data?.into())?, &chain.offsets[..]);
    if slot.usage == Usage::ExtendedUserData {
        slot = at(IN_REGISTERS + offsets.split_off_first()? / 4)?;
    }
    match (slot.usage, offsets) {
        (usage, []) => Some((usage, slot.api_slot.into())),
        (Usage::ResourceTable, [offset]) => Some((Usage::Resource, offset / 32)),
        (Usage::SamplerTable, [offset]) => Some((Usage::Sampler, offset / 16)),
        (Usage::ConstantBufferTable, [offset]) => Some((Usage::ConstantBuffer, offset / 16)),
        _ => None,
    }
}

fn slot_of(file: &ShaderFile, reflection: &Reflection, resource: Resource) -> Option<(Usage, u32)> {
    let mut chains = reflection.state.as_ref()?.chains.iter();
    api_slot(
        file,
        chains.find(|it| Some(it.descriptor) == resource.descriptor())?,
    )
}

fn buffer_in(file: &ShaderFile, (usage, slot): (Usage, u32)) -> Option<&NamedBuffer> {
    let wanted = (slot, usage == Usage::ConstantBuffer);
    let mut buffers = file.names.buffers.iter();
    buffers
        .find(|it| (it.api_slot, it.is_constant_buffer) == wanted)
        .filter(|_| matches!(usage, Usage::Resource | Usage::ConstantBuffer))
}

fn name_in(file: &ShaderFile, slot: (Usage, u32)) -> Option<&String> {
    match slot {
        (Usage::Sampler, slot) => Some(
            &file
                .names
                .samplers
                .iter()
                .find(|it| it.api_slot == slot)?
                .name,
        ),
        _ => Some(&buffer_in(file, slot)?.name),
    }
}

fn at_location(names: &[NamedVarying], location: u8) -> Option<String> {
    Some(
        names
            .iter()
            .find(|it| it.is_user_defined && it.location == location)?
            .name
            .clone(),
    )
}

impl Names {
    /// The reflection must [describe](mersey::Options::describe) its state.
    pub fn of(file: &ShaderFile, reflection: &Reflection) -> Self {
        let varyings = |list: &[Varying], names, semantic: &dyn Fn(u8) -> Option<u8>| {
            let name = |it: &Varying| match it.content {
                Content::Parameter(parameter) => Some((
                    it.location,
                    at_location(names, semantic(parameter)?.checked_sub(FIRST_VARYING)?)?,
                )),
                _ => None,
            };
            list.iter().filter_map(name).collect()
        };
        let attributes = file
            .vertex_inputs
            .iter()
            .zip(0..)
            .filter_map(|(it, location)| {
                Some((location, at_location(&file.names.inputs, it.semantic)?))
            });
        let slots = reflection
            .bindings
            .iter()
            .filter_map(|it| Some((it.binding, slot_of(file, reflection, it.resource)?)));
        Self {
            bindings: slots
                .clone()
                .filter_map(|it| Some((it.0, name_in(file, it.1)?.clone())))
                .collect(),
            members: slots
                .filter_map(|it| Some((it.0, buffer_in(file, it.1)?.members.clone())))
                .collect(),
            inputs: match reflection.stage {
                HostStage::Vertex => attributes.collect(),
                _ => varyings(&reflection.inputs, &file.names.inputs, &|at| {
                    Some(file.pixel_inputs.get(usize::from(at))?.semantic)
                }),
            },
            outputs: varyings(&reflection.outputs, &file.names.outputs, &|at| {
                Some(
                    file.vertex_exports
                        .iter()
                        .find(|it| it.parameter == at)?
                        .semantic,
                )
            }),
        }
    }
}
