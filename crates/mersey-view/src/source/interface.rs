//! The names of what a shader is given: those of its source where its file has them, and otherwise ones
//! that say where it is bound or where it comes from.

use mersey::{ConstantPlace, HostStage, Resource};
use rspirv::spirv::Decoration;

use super::raise::Declared;
use super::tree::{Class, Global, GlobalId, Kind, Length, Member, Program};
use crate::module::identifier;
use crate::{Module, describe};

fn resource(module: &Module<'_>, global: &Global) -> Option<Resource> {
    let place = [Decoration::DescriptorSet, Decoration::Binding].map(|it| global.operand(it));
    Some(
        module
            .reflection
            .bindings
            .iter()
            .find(|it| [Some(it.set), Some(it.binding)] == place)?
            .resource,
    )
}

pub fn name_globals(program: &mut Program, module: &Module<'_>) {
    for global in program.globals.values_mut() {
        let (binding, location) = (
            global.operand(Decoration::Binding),
            global.operand(Decoration::Location),
        );
        let has_own_name = binding.is_some_and(|it| {
            module
                .names
                .bindings
                .get(&it)
                .is_some_and(|it| identifier(it).is_some())
        });
        let family = match (global.class, resource(module, global)) {
            (_, Some(_)) if has_own_name => continue,
            (_, Some(Resource::Buffer { .. })) => "buffer",
            (_, Some(Resource::UniformBuffer { .. })) => "cb",
            (_, Some(Resource::SampledImage { .. })) => "texture",
            (_, Some(Resource::StorageImage { .. })) => "image",
            (_, Some(Resource::Sampler { .. })) => "sampler",
            (Class::Output, _)
                if program.stage == HostStage::Fragment && global.name.starts_with("out") =>
            {
                "color"
            }
            (Class::Address, _) if global.ty.kind == Kind::Long => "LongMemory",
            (Class::Address, _) => "Memory",
            _ if global.name.is_empty() => "state",
            _ => continue,
        };
        global.name = format!(
            "{family}{}",
            binding
                .or(location)
                .map_or(String::new(), |it| it.to_string())
        );
    }
}

/// The members that a block of uniforms is known to have.
pub fn members(module: &Module<'_>, program: &Program, block: GlobalId) -> Declared {
    let (global, constants) = (&program.globals[block], &module.reflection.constants);
    let start = match (constants.place, resource(module, global)) {
        (ConstantPlace::Push(offset), None) => offset,
        (_, Some(Resource::Constants)) => 0,
        _ => return from_file(module, block, global),
    };
    let word = |(&constant, at): (_, u32)| {
        let (name, origin) = describe::origin(module.reflection, constant);
        let (ty, length) = (Kind::Void.times(1), Length::Single);
        Member {
            block,
            name,
            offset: start + 4 * at,
            ty,
            columns: 1,
            length,
            // Some compilers take only ASCII, even in a comment.
            origin: Some(origin.replace('→', "->")),
            is_inferred: true,
        }
    };
    constants.words.iter().zip(0..).map(word).collect()
}

fn from_file(module: &Module<'_>, block: GlobalId, global: &Global) -> Declared {
    use mersey_gcn::Scalar;
    let declared = global
        .operand(Decoration::Binding)
        .and_then(|it| module.names.members.get(&it));
    let member = |it: &mersey_gcn::NamedMember| {
        let kind = match it.scalar {
            Scalar::Float => Kind::Float,
            Scalar::Int => Kind::Int,
            _ => Kind::Uint,
        };
        Some(Member {
            block,
            name: identifier(&it.name)?,
            offset: it.offset,
            ty: kind.times(it.rows.into()),
            columns: it.columns,
            length: it.length.map_or(Length::Single, Length::Fixed),
            origin: None,
            is_inferred: false,
        })
    };
    declared.into_iter().flatten().filter_map(member).collect()
}
