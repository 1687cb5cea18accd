//! `cargo bench -p mersey-spv`: the same modules from this crate and from rspirv, from nothing to
//! words.
//!
//! rspirv does not intern constants, so it gets a map of them, as its users have. It also has to be
//! told the capabilities and the interface.

use std::collections::HashMap;

use divan::Bencher;
use mersey_spv::operands::*;
use mersey_spv::{Builder, Id, Type, Version};
use rspirv::binary::Assemble;
use rspirv::{dr, spirv};

/// The calls that the modules are made of.
trait Build {
    type Id: Copy;

    fn start() -> Self;
    fn float(&mut self) -> Self::Id;
    fn vector(&mut self) -> Self::Id;
    fn number(&mut self, ty: Self::Id, value: f32) -> Self::Id;
    fn index(&mut self, value: u32) -> Self::Id;
    fn array(&mut self, element: Self::Id, length: Self::Id) -> Self::Id;
    /// An input, or else an output.
    fn port(&mut self, location: u32, input: Option<&str>) -> Self::Id;
    fn load(&mut self, ty: Self::Id, pointer: Self::Id) -> Self::Id;
    fn store(&mut self, pointer: Self::Id, value: Self::Id);
    fn extract(&mut self, ty: Self::Id, vector: Self::Id, index: u32) -> Self::Id;
    fn construct(&mut self, ty: Self::Id, parts: [Self::Id; 4]) -> Self::Id;
    fn multiply_add(&mut self, ty: Self::Id, operands: [Self::Id; 3]) -> Self::Id;
    fn root(&mut self, ty: Self::Id, value: Self::Id) -> Self::Id;
    /// `if a < b { then } else { a }`
    fn choose(
        &mut self,
        ty: Self::Id,
        pair: [Self::Id; 2],
        then: impl FnOnce(&mut Self) -> Self::Id,
    ) -> Self::Id;
    fn finish(self) -> Vec<u32>;
}

/// A fragment shader of about 500 instructions, with 8 branches and 24 constants.
fn typical<B: Build>() -> Vec<u32> {
    let mut b = B::start();
    let (float, vector) = (b.float(), b.vector());
    let mut color = [b.number(float, 0.0); 4];
    for light in 0..8 {
        let input = b.port(light, Some("light"));
        let input = b.load(vector, input);
        for (sum, part) in color.iter_mut().zip(0..) {
            let mut value = b.extract(float, input, part);
            for step in 0..4 {
                let weight = b.number(float, ((light + 5 * part + 7 * step) % 24) as f32);
                value = b.multiply_add(float, [value, weight, *sum]);
            }
            *sum = b.root(float, value);
        }
        color[0] = b.choose(float, [color[0], color[1]], |b| {
            b.multiply_add(float, [color[1], color[2], color[3]])
        });
    }
    let (color, output) = (b.construct(vector, color), b.port(0, None));
    b.store(output, color);
    b.finish()
}

/// 1,000 array types, and the 1,000 constants of their lengths.
fn many_types<B: Build>() -> Vec<u32> {
    let mut b = B::start();
    let float = b.float();
    for length in 1..=1000 {
        let length = b.index(length);
        b.array(float, length);
    }
    b.finish()
}

struct Ours(Builder, Id);

impl Build for Ours {
    type Id = Id;

    fn start() -> Self {
        let mut b = Builder::new(Version::V1_3);
        let void = b.type_void();
        let signature = b.type_function(void, &[]);
        let main = b.function(void, FunctionControl::NONE, signature);
        b.block();
        Self(b, main)
    }

    fn float(&mut self) -> Id {
        self.0.type_float(32, None).into()
    }

    fn vector(&mut self) -> Id {
        let float = self.0.type_float(32, None);
        self.0.type_vector(float, 4).into()
    }

    fn number(&mut self, ty: Id, value: f32) -> Id {
        self.0.constant(Type::from_id(ty), value)
    }

    fn index(&mut self, value: u32) -> Id {
        self.0.constant_of(value)
    }

    fn array(&mut self, element: Id, length: Id) -> Id {
        self.0.type_array(Type::from_id(element), length).into()
    }

    fn port(&mut self, location: u32, input: Option<&str>) -> Id {
        let (class, vector) = (
            input.map_or(StorageClass::Output, |_| StorageClass::Input),
            self.vector(),
        );
        let pointer = self.0.type_pointer(class, Type::from_id(vector));
        let port = self.0.variable(pointer, class, None);
        self.0.decorate(port, Decoration::Location(location));
        self.0.name(port, input.unwrap_or("color"));
        port
    }

    fn load(&mut self, ty: Id, pointer: Id) -> Id {
        self.0.load(Type::from_id(ty), pointer, None)
    }

    fn store(&mut self, pointer: Id, value: Id) {
        self.0.store(pointer, value, None);
    }

    fn extract(&mut self, ty: Id, vector: Id, index: u32) -> Id {
        self.0
            .composite_extract(Type::from_id(ty), vector, &[index])
    }

    fn construct(&mut self, ty: Id, parts: [Id; 4]) -> Id {
        self.0.composite_construct(Type::from_id(ty), &parts)
    }

    fn multiply_add(&mut self, ty: Id, [a, b, c]: [Id; 3]) -> Id {
        let product = self.0.f_mul(Type::from_id(ty), a, b);
        self.0.f_add(Type::from_id(ty), product, c)
    }

    fn root(&mut self, ty: Id, value: Id) -> Id {
        self.0.glsl_sqrt(Type::from_id(ty), value)
    }

    fn choose(&mut self, ty: Id, [a, b]: [Id; 2], then: impl FnOnce(&mut Self) -> Id) -> Id {
        let (boolean, before) = (self.0.type_bool(), self.0.current_block().unwrap());
        let [inside, after] = [(); 2].map(|()| self.0.reserve_label());
        let test = self.0.f_ord_less_than(boolean, a, b);
        self.0.selection_merge(after, SelectionControl::NONE);
        self.0.branch_conditional(test, inside, after, &[]);
        self.0.label(inside);
        let value = then(self);
        self.0.branch(after);
        self.0.label(after);
        self.0
            .phi(Type::from_id(ty), &[(a, before), (value, inside)])
    }

    fn finish(self) -> Vec<u32> {
        let Self(mut b, main) = self;
        b.ret();
        b.function_end();
        b.entry_point(ExecutionModel::Fragment, main, "main", &[]);
        b.execution_mode(main, ExecutionMode::OriginUpperLeft);
        b.finish().unwrap()
    }
}

struct Theirs {
    b: dr::Builder,
    constants: HashMap<(u32, u32), u32>,
    interface: Vec<u32>,
    glsl: Option<u32>,
    main: u32,
    block: u32,
}

impl Theirs {
    fn constant(&mut self, ty: u32, bits: u32) -> u32 {
        *self
            .constants
            .entry((ty, bits))
            .or_insert_with(|| self.b.constant_bit32(ty, bits))
    }
}

impl Build for Theirs {
    type Id = u32;

    fn start() -> Self {
        let mut b = dr::Builder::new();
        b.set_version(1, 3);
        b.capability(spirv::Capability::Shader);
        b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
        let void = b.type_void();
        let signature = b.type_function(void, []);
        let main = b
            .begin_function(void, None, spirv::FunctionControl::NONE, signature)
            .unwrap();
        let block = b.begin_block(None).unwrap();
        Self {
            b,
            constants: HashMap::new(),
            interface: Vec::new(),
            glsl: None,
            main,
            block,
        }
    }

    fn float(&mut self) -> u32 {
        self.b.type_float(32, None)
    }

    fn vector(&mut self) -> u32 {
        let float = self.float();
        self.b.type_vector(float, 4)
    }

    fn number(&mut self, ty: u32, value: f32) -> u32 {
        self.constant(ty, value.to_bits())
    }

    fn index(&mut self, value: u32) -> u32 {
        let uint = self.b.type_int(32, 0);
        self.constant(uint, value)
    }

    fn array(&mut self, element: u32, length: u32) -> u32 {
        self.b.type_array(element, length)
    }

    fn port(&mut self, location: u32, input: Option<&str>) -> u32 {
        let (class, vector) = (
            input.map_or(spirv::StorageClass::Output, |_| spirv::StorageClass::Input),
            self.vector(),
        );
        let (pointer, port) = (self.b.type_pointer(None, class, vector), self.b.id());
        // Its own method would put the variable in the open block.
        let variable = dr::Instruction::new(
            spirv::Op::Variable,
            Some(pointer),
            Some(port),
            vec![class.into()],
        );
        self.b.module_mut().types_global_values.push(variable);
        self.b
            .decorate(port, spirv::Decoration::Location, [location.into()]);
        self.b.name(port, input.unwrap_or("color"));
        self.interface.push(port);
        port
    }

    fn load(&mut self, ty: u32, pointer: u32) -> u32 {
        self.b.load(ty, None, pointer, None, []).unwrap()
    }

    fn store(&mut self, pointer: u32, value: u32) {
        self.b.store(pointer, value, None, []).unwrap();
    }

    fn extract(&mut self, ty: u32, vector: u32, index: u32) -> u32 {
        self.b.composite_extract(ty, None, vector, [index]).unwrap()
    }

    fn construct(&mut self, ty: u32, parts: [u32; 4]) -> u32 {
        self.b.composite_construct(ty, None, parts).unwrap()
    }

    fn multiply_add(&mut self, ty: u32, [a, b, c]: [u32; 3]) -> u32 {
        let product = self.b.f_mul(ty, None, a, b).unwrap();
        self.b.f_add(ty, None, product, c).unwrap()
    }

    fn root(&mut self, ty: u32, value: u32) -> u32 {
        let glsl = *self
            .glsl
            .get_or_insert_with(|| self.b.ext_inst_import("GLSL.std.450"));
        self.b
            .ext_inst(
                ty,
                None,
                glsl,
                spirv::GlslStd450Op::Sqrt as u32,
                [dr::Operand::IdRef(value)],
            )
            .unwrap()
    }

    fn choose(&mut self, ty: u32, [a, b]: [u32; 2], then: impl FnOnce(&mut Self) -> u32) -> u32 {
        let (boolean, before) = (self.b.type_bool(), self.block);
        let [inside, after] = [(); 2].map(|()| self.b.id());
        let test = self.b.f_ord_less_than(boolean, None, a, b).unwrap();
        self.b
            .selection_merge(after, spirv::SelectionControl::NONE)
            .unwrap();
        self.b.branch_conditional(test, inside, after, []).unwrap();
        self.b.begin_block(Some(inside)).unwrap();
        let value = then(self);
        self.b.branch(after).unwrap();
        self.block = self.b.begin_block(Some(after)).unwrap();
        self.b
            .phi(ty, None, [(a, before), (value, inside)])
            .unwrap()
    }

    fn finish(mut self) -> Vec<u32> {
        self.b.ret().unwrap();
        self.b.end_function().unwrap();
        self.b.entry_point(
            spirv::ExecutionModel::Fragment,
            self.main,
            "main",
            &self.interface,
        );
        self.b
            .execution_mode(self.main, spirv::ExecutionMode::OriginUpperLeft, []);
        self.b.module().assemble()
    }
}

fn main() {
    assert_eq!(typical::<Ours>()[3..], typical::<Theirs>()[3..]);
    assert_eq!(many_types::<Ours>()[3..], many_types::<Theirs>()[3..]);
    divan::main();
}

#[divan::bench(types = [Ours, Theirs], sample_count = 2000)]
fn typical_shader<B: Build>(bencher: Bencher) {
    bencher.bench_local(|| drop(divan::black_box(typical::<B>())));
}

#[divan::bench(types = [Ours, Theirs], sample_count = 200)]
fn two_thousand_types_and_constants<B: Build>(bencher: Bencher) {
    bencher.bench_local(|| drop(divan::black_box(many_types::<B>())));
}
