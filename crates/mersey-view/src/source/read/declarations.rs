//! Types, constants and variables.

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, Op as Spv, StorageClass, Word as Id};
use rustc_hash::FxHashMap;

use super::{Reader, Value, result, unknown, word};
use crate::source::Result;
use crate::source::tree::{Class, Global, GlobalId, ImageType, Kind, Lanes, Length, Op, Type};

impl<'a> Reader<'a> {
    pub(super) fn definition(&self, operand: &Operand) -> &'a Instruction {
        self.definitions[&word(operand)]
    }

    /// The type of a number or a vector. An array or an image has that of what it holds.
    pub(super) fn declared(&self, ty: Id) -> Type {
        let definition = self.definitions[&ty];
        let operand = |at: usize| word(&definition.operands[at]);
        let kind = match definition.class.opcode {
            Spv::TypeBool => Kind::Bool,
            Spv::TypeInt if operand(0) == 64 => Kind::Long,
            Spv::TypeInt if operand(1) != 0 => Kind::Int,
            Spv::TypeInt => Kind::Uint,
            Spv::TypeFloat if operand(0) == 64 => Kind::Double,
            Spv::TypeFloat => Kind::Float,
            Spv::TypeVector => return self.declared(operand(0)).kind.times(operand(1) as usize),
            Spv::TypeImage => return self.declared(operand(0)).kind.times(4),
            Spv::TypeArray | Spv::TypeRuntimeArray | Spv::TypeStruct => {
                return self.declared(operand(0));
            }
            _ => Kind::Void,
        };
        kind.times(1)
    }

    pub(super) fn result_type(&self, instruction: &Instruction) -> Type {
        instruction
            .result_type
            .map_or(Type::VOID, |it| self.declared(it).of_values())
    }

    pub(super) fn declare_all(&mut self, module: &'a dr::Module) -> Result<()> {
        for annotation in &module.annotations {
            let (id, decoration, operand) = match &annotation.operands[..] {
                [id, Operand::Decoration(decoration), rest @ ..] => (id, decoration, rest.first()),
                // A block of push constants starts where its first member does.
                [
                    id,
                    Operand::LiteralBit32(0),
                    Operand::Decoration(decoration),
                    offset,
                ] => (id, decoration, Some(offset)),
                _ => continue,
            };
            self.decorations
                .entry(word(id))
                .or_default()
                .push((*decoration, operand.map_or(0, word)));
        }
        let names =
            FxHashMap::from_iter(module.debug_names.iter().filter_map(
                |it| match &it.operands[..] {
                    [id, Operand::LiteralString(name)] => Some((word(id), name)),
                    _ => None,
                },
            ));
        for instruction in &module.types_global_values {
            let name = || {
                names
                    .get(&result(instruction))
                    .map_or(String::new(), |&it| it.clone())
            };
            let ty = self.result_type(instruction);
            let bits = match (instruction.class.opcode, instruction.operands.first()) {
                (Spv::Constant, Some(&Operand::LiteralBit64(bits))) => bits,
                (Spv::Constant, Some(bits)) => word(bits).into(),
                (Spv::ConstantTrue, _) => 1,
                (Spv::ConstantFalse | Spv::ConstantNull, _) => 0,
                (Spv::ConstantComposite, _) => {
                    let lanes = instruction
                        .operands
                        .iter()
                        .flat_map(|it| self.lanes(it))
                        .collect();
                    self.define(instruction, lanes);
                    continue;
                }
                (Spv::SpecConstant, Some(default)) => {
                    let class = Class::Specialization(word(default));
                    let id =
                        self.add_global(result(instruction), name(), class, ty, Length::Single);
                    let value = self.graph().make(Op::Load(id), ty, &[]);
                    self.define_as(instruction, value);
                    continue;
                }
                (Spv::Variable, _) => {
                    self.declare(instruction, name())?;
                    continue;
                }
                _ => continue,
            };
            let lane = self.graph().constant(ty.kind, bits);
            self.define(instruction, Lanes::from_elem(lane, ty.lanes.into()));
        }
        Ok(())
    }

    pub(super) fn add_global(
        &mut self,
        id: Id,
        name: String,
        class: Class,
        ty: Type,
        length: Length,
    ) -> GlobalId {
        let decorations = self.decorations.remove(&id).unwrap_or_default();
        let new = Global {
            name,
            class,
            ty,
            length,
            decorations,
        };
        // A binding has a variable for each type that it is read as.
        let place = |it: &Global| {
            [Decoration::DescriptorSet, Decoration::Binding].map(|kind| it.operand(kind))
        };
        let is_shared = new.has(Decoration::Binding) || class == Class::Address;
        let globals = &mut self.program.globals;
        let known = globals
            .iter()
            .find(|(_, it)| is_shared && (it.class, it.ty, place(it)) == (class, ty, place(&new)));
        known.map(|it| it.0).unwrap_or_else(|| globals.push(new))
    }

    /// The element of memory that is declared as `ty`.
    pub(super) fn element(ty: Type) -> Type {
        if ty.kind == Kind::Long {
            ty
        } else {
            Type::UINT
        }
    }

    /// Every variable that has a first value starts as 0.
    pub(super) fn declare(&mut self, variable: &Instruction, name: String) -> Result<()> {
        let pointer = self.definitions[&variable.result_type.unwrap_or(0)];
        let mut held = self.definition(&pointer.operands[1]);
        let (mut ty, whole) = (self.declared(result(held)), result(held));
        if held.class.opcode == Spv::TypeStruct {
            held = self.definition(&held.operands[0]);
        }
        let length = match held.class.opcode {
            Spv::TypeArray => Length::Fixed(word(&self.definition(&held.operands[1]).operands[0])),
            Spv::TypeRuntimeArray => Length::Open,
            _ => Length::Single,
        };
        if length != Length::Single {
            held = self.definition(&held.operands[0]);
        }
        let class = match (
            variable.operands[0].unwrap_storage_class(),
            &held.operands[..],
        ) {
            (StorageClass::Input, _) => Class::Input,
            (StorageClass::Output, _) => Class::Output,
            (StorageClass::Uniform, _) => Class::Uniforms,
            (StorageClass::PushConstant, _) => Class::PushConstants,
            (StorageClass::StorageBuffer, _) => Class::Buffer,
            (StorageClass::Workgroup, _) => Class::Shared,
            (StorageClass::Private | StorageClass::Function, _) => Class::Private,
            (_, []) => Class::Sampler,
            (
                _,
                [
                    _,
                    Operand::Dim(dim),
                    _,
                    is_array,
                    is_multisampled,
                    usage,
                    Operand::ImageFormat(format),
                ],
            ) => Class::Image(ImageType {
                dim: *dim,
                is_array: word(is_array) != 0,
                is_multisampled: word(is_multisampled) != 0,
                format: (word(usage) == 2).then_some(*format),
            }),
            _ => return unknown(variable),
        };
        if matches!(
            class,
            Class::Uniforms | Class::PushConstants | Class::Buffer
        ) {
            ty = Self::element(ty);
        }
        let id = self.add_global(result(variable), name, class, ty, length);
        if class == Class::PushConstants {
            self.program.globals[id].decorations =
                self.decorations.remove(&whole).unwrap_or_default();
        }
        self.values
            .insert(result(variable), Value::Pointer(id, Lanes::new()));
        Ok(())
    }
}
