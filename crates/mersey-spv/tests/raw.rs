//! Modules from the raw builder, read back by rspirv's parser.

use mersey_spv::raw::Builder;
use mersey_spv::spirv::{Capability, Decoration, ExecutionModel, Op, StorageClass};
use mersey_spv::{Error, Id, Version};

/// A small module whose parts are added in an order that the specification does not allow.
fn scrambled(module: &mut Builder) -> Vec<u32> {
    let void = module.ty(Op::TypeVoid, Id::NONE);
    let signature = module.ty(Op::TypeFunction, &[void]);
    let main = module.begin_function(void, signature);
    let float = module.ty(Op::TypeFloat, &[32]);
    let one = module.constant(Op::Constant, float, &[1f32.to_bits()]);
    let sum = module.value(Op::FAdd, float, &[one, one]);
    let local = module.variable(StorageClass::Function, float, None);
    module.statement(Op::Store, &[local, sum]);
    module.statement(Op::Return, Id::NONE);
    module.end_function();
    module.decorate(sum, Decoration::NoContraction, &[]);
    module.name(sum, "four");
    module.entry_point(ExecutionModel::Vertex, main.id, "main", &[]);
    module.capability(Capability::Shader);
    module.capability(Capability::Shader);
    module.finish().unwrap()
}

#[test]
fn calls_in_any_order_give_the_order_of_the_specification() {
    let words = scrambled(&mut Builder::new(Version::V1_3));
    let module = rspirv::dr::load_words(&words).unwrap();
    assert_eq!(rspirv::binary::Assemble::assemble(&module)[5..], words[5..]);
    assert_eq!(module.header.unwrap().version(), (1, 3));
    assert_eq!(module.capabilities.len(), 1);
    assert_eq!(
        module.debug_names[0].operands[1].unwrap_literal_string(),
        "four"
    );
    let body = &module.functions[0].blocks[0].instructions;
    let ops: Vec<Op> = body
        .iter()
        .map(|instruction| Op::from_code(instruction.class.opcode as u32).unwrap())
        .collect();
    assert_eq!(ops, [Op::Variable, Op::FAdd, Op::Store, Op::Return]);
}

#[test]
fn a_reset_builder_gives_the_same_words() {
    let mut module = Builder::new(Version::V1_3);
    let first = scrambled(&mut module);
    module.reset(Version::V1_3);
    assert_eq!(scrambled(&mut module), first);
}

#[test]
fn types_and_constants_are_interned_by_their_bits() {
    let mut module = Builder::new(Version::V1_3);
    let float = module.ty(Op::TypeFloat, &[32]);
    let uint = module.ty(Op::TypeInt, &[32, 0]);
    assert_eq!(module.ty(Op::TypeFloat, &[32]), float);
    assert_ne!(
        module.distinct_ty(Op::TypeStruct, &[uint]),
        module.ty(Op::TypeStruct, &[uint])
    );
    let zero = module.constant(Op::Constant, float, &[0]);
    assert_eq!(module.constant(Op::Constant, float, &[0]), zero);
    assert_ne!(
        module.constant(Op::Constant, float, &[(-0f32).to_bits()]),
        zero
    );
    assert_ne!(module.constant(Op::Constant, uint, &[0]), zero);
}

#[test]
fn what_cannot_be_encoded_is_an_error() {
    let mut module = Builder::new(Version::V1_3);
    let id = module.id();
    module.name(id, "a\0b");
    assert_eq!(module.finish(), Err(Error::NulInString));

    module.reset(Version::V1_3);
    module.ty(Op::TypeStruct, &vec![id; 65_534]);
    assert_eq!(module.finish(), Err(Error::InstructionTooLong));

    module.reset(Version::V1_3);
    (0..4_194_303).for_each(|_| _ = module.id());
    assert_eq!(module.finish(), Err(Error::TooManyIds));
}
