//! Literals and interning.

use mersey_spv::operands::*;
use mersey_spv::spirv::Op;
use mersey_spv::{Builder, Error, Literal, Type, Version};
use rspirv::dr::Operand;

use crate::{shader, valid};

#[test]
fn equal_things_are_one() {
    let b = &mut Builder::new(Version::V1_6);
    let float = b.type_float(32, None);
    assert_eq!(b.type_of::<f32>(), float);
    assert_eq!(b.type_struct(&[float]), b.type_struct(&[float]));
    assert_eq!(b.constant(float, 0.5), b.constant_of(0.5f32));
    assert_eq!(b.string("a"), b.string("a"));
    assert_eq!(b.ext_inst_import("a"), b.ext_inst_import("a"));
    assert_ne!(b.ext_inst_import("a"), b.string("a"));
}

#[test]
fn things_that_only_look_equal_are_not() {
    let b = &mut Builder::new(Version::V1_6);
    let (float, boolean) = (b.type_of::<f32>(), b.type_bool());
    let [quiet, other] = [0x7fc0_0000, 0x7fc0_0001].map(f32::from_bits);
    assert_ne!(b.constant_of(0f32), b.constant_of(-0f32));
    assert_ne!(b.constant_of(quiet), b.constant_of(other));
    assert_ne!(b.constant_of(0f32), b.constant_of(0u32));
    assert_ne!(b.spec_constant(float, 1.0), b.spec_constant(float, 1.0));
    assert_ne!(b.spec_constant_true(boolean), b.spec_constant_true(boolean));
    assert_ne!(b.distinct().type_struct(&[float]), b.type_struct(&[float]));
    assert_ne!(b.type_struct(&[float]), b.distinct().type_struct(&[float]));
    assert_ne!(b.distinct().constant_of(1u8), b.constant_of(1u8));
}

#[test]
fn a_constant_has_the_words_of_its_type_or_is_an_error() {
    type Declare = fn(&mut Builder) -> Type;
    let half: Declare = |b| b.type_float(16, None);
    let cases: [(Declare, Literal, &[u32]); 14] = [
        (Builder::type_of::<i16>, (-2).into(), &[0xffff_fffe]),
        (Builder::type_of::<i16>, 0x8000.into(), &[0xffff_8000]),
        (Builder::type_of::<u16>, (-2).into(), &[0xfffe]),
        (Builder::type_of::<u64>, u64::MAX.into(), &[u32::MAX; 2]),
        (Builder::type_of::<i64>, 7.into(), &[7, 0]),
        (Builder::type_of::<f64>, 1f32.into(), &[0, 0x3ff0_0000]),
        (
            Builder::type_of::<f32>,
            f32::from_bits(0x7f80_0001).into(),
            &[0x7f80_0001],
        ),
        (half, Literal::Bits(0xbc00), &[0xbc00]),
        (half, 1.0.into(), &[]),
        (Builder::type_of::<u8>, 256.into(), &[]),
        (Builder::type_of::<i8>, (-129).into(), &[]),
        (Builder::type_of::<f32>, 1.into(), &[]),
        (Builder::type_of::<u32>, 1.0.into(), &[]),
        (Builder::type_bool, 1.into(), &[]),
    ];
    for (declare, value, expected) in cases {
        let b = &mut Builder::new(Version::V1_6);
        let ty = declare(b);
        let id = b.constant(ty, value);
        match expected {
            [] => assert_eq!(b.finish(), Err(Error::Literal(Op::Constant))),
            _ => assert!(
                b.finish()
                    .unwrap()
                    .ends_with(&[&[id.into()], expected].concat()),
                "{value:?}"
            ),
        }
    }
}

#[test]
fn the_cases_of_a_switch_are_as_wide_as_its_selector() {
    let module = valid(&mut shader(Version::V1_3, ExecutionModel::GLCompute, |b| {
        let long = b.type_of::<i64>();
        let chosen = b.spec_constant(long, 3);
        let doubled = b.spec_constant_op(long, Op::IAdd, &[chosen, chosen], &[]);
        let [case, merge] = [(); 2].map(|()| b.reserve_label());
        b.selection_merge(merge, SelectionControl::NONE);
        b.switch(doubled, merge, &[(-1, case)]);
        b.label(case);
        b.branch(merge);
        b.label(merge);
    }));
    assert_eq!(
        module.functions[0].blocks[0].instructions[1].operands[2],
        Operand::LiteralBit64(u64::MAX)
    );
}
