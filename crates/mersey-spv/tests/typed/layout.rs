//! Calls in any order, and references forward.

use mersey_spv::operands::*;
use mersey_spv::{Builder, Version};
use rspirv::dr::Operand;
use rspirv::spirv::Op;

use crate::{end, procedure, shader, valid, validate, variable};

fn opcodes(words: &[u32]) -> String {
    let (mut rest, mut names) = (&words[5..], Vec::new());
    while let Some(first) = rest.first() {
        names.push(format!("{:?}", Op::from_u32(first & 0xffff).unwrap()));
        rest = &rest[*first as usize >> 16..];
    }
    names.join(" ")
}

#[test]
fn calls_in_the_reverse_order_give_that_of_the_specification() {
    let b = &mut Builder::new(Version::V1_4);
    let main = procedure(b);
    let (float, one) = (b.type_of::<f32>(), b.constant_of(1f32));
    let root = b.glsl_sqrt(float, one);
    let next = b.reserve_label();
    b.branch(next);
    b.label(next);
    let local = variable(b, StorageClass::Function, float);
    b.store(local, root, None);
    end(b);
    let group = b.decoration_group();
    b.group_decorate(group, &[local]);
    b.decorate(group, Decoration::RelaxedPrecision);
    b.decorate(local, Decoration::UserSemantic("x"));
    b.module_processed("by a test");
    b.name(float, "float");
    let file = b.string("file");
    b.source(SourceLanguage::GLSL, 450, Some(file), None);
    let size = b.constant_of(1u32);
    b.execution_mode(main, ExecutionMode::LocalSizeId(size, size, size));
    b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
    b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    b.extension("SPV_KHR_multiview");

    let words = b.finish().unwrap();
    validate("spv1.4", &words);
    assert_eq!(
        opcodes(&words),
        "Capability Extension ExtInstImport MemoryModel EntryPoint ExecutionModeId String Source \
         Name \
         ModuleProcessed Decorate DecorateString DecorationGroup GroupDecorate TypeVoid \
         TypeFunction TypeFloat \
         Constant TypePointer TypeInt Constant Function Label Variable ExtInst Branch Label Store \
         Return FunctionEnd"
    );
}

#[test]
fn a_phi_can_name_a_value_that_is_defined_later_or_be_given_it() {
    let mut expected = Vec::new();
    let module = valid(&mut shader(Version::V1_0, ExecutionModel::GLCompute, |b| {
        let (uint, boolean, one) = (b.type_of::<u32>(), b.type_bool(), b.constant_of(1u32));
        let (entry, body, exit, next) = (
            b.current_block().unwrap(),
            b.reserve_label(),
            b.reserve_label(),
            b.reserve(),
        );
        b.branch(body);
        b.label(body);
        let given = b.phi(uint, &[]);
        let named = b.phi(uint, &[(one, entry), (next, body)]);
        b.add_incoming(given, one, entry);
        b.define(next).i_add(uint, named, given);
        b.add_incoming(given, next, body);
        let again = b.i_equal(boolean, next, one);
        b.loop_merge(exit, body, LoopControl::NONE.dont_unroll());
        b.branch_conditional(again, body, exit, &[]);
        b.label(exit);
        expected.extend([one, entry.into(), next, body.into()].map(|id| Operand::IdRef(id.into())));
    }));
    for phi in &module.functions[0].blocks[1].instructions[..2] {
        assert_eq!(phi.operands, expected);
    }
}

#[test]
fn a_structure_can_point_to_itself() {
    let module = valid(&mut shader(Version::V1_5, ExecutionModel::GLCompute, |b| {
        let link = b.reserve_type();
        b.type_forward_pointer(link, StorageClass::PhysicalStorageBuffer);
        let node = b.type_struct(&[link]);
        b.member_decorate(node, 0, Decoration::Offset(0));
        assert_eq!(
            b.define(link)
                .type_pointer(StorageClass::PhysicalStorageBuffer, node),
            link
        );
    }));
    let addressing = module.memory_model.unwrap().operands[0].unwrap_addressing_model();
    assert_eq!(
        addressing,
        rspirv::spirv::AddressingModel::PhysicalStorageBuffer64
    );
}

#[test]
fn a_conditional_entry_point_gets_an_interface_too() {
    let b = &mut Builder::new(Version::V1_6);
    let boolean = b.type_bool();
    let (condition, private, main) = (
        b.spec_constant_true(boolean),
        variable(b, StorageClass::Private, boolean),
        procedure(b),
    );
    b.store(private, condition, None);
    end(b);
    b.conditional_entry_point_intel(condition, ExecutionModel::Vertex, main, "abc", &[]);
    let opening = 6 << 16 | Op::ConditionalEntryPointINTEL as u32;
    let expected = [
        opening,
        condition.into(),
        0,
        main.into(),
        u32::from_le_bytes(*b"abc\0"),
        private.into(),
    ];
    assert!(
        b.finish()
            .unwrap()
            .windows(6)
            .any(|words| words == expected)
    );
}
