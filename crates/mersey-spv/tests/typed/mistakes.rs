//! What cannot be encoded is an error.

use mersey_spv::operands::*;
use mersey_spv::spirv::Op;
use mersey_spv::{Builder, Error, Id, Version};

use crate::{end, procedure, shader, valid, variable};

/// Each is made in a block, and gives the error that it should cause.
const MISTAKES: &[fn(&mut Builder) -> Error] = &[
    |b| {
        let boolean = b.type_bool();
        b.type_struct(&[boolean; 65_534]);
        Error::InstructionTooLong
    },
    |b| {
        let (boolean, block) = (b.type_bool(), b.current_block().unwrap());
        let phi = b.phi(boolean, &[]);
        (0..32_767).for_each(|_| b.add_incoming(phi, phi, block));
        Error::InstructionTooLong
    },
    |b| {
        let boolean = b.type_bool();
        for _ in 0..65_535 {
            let input = variable(b, StorageClass::Input, boolean);
            b.load(boolean, input, None);
        }
        Error::InstructionTooLong
    },
    |b| {
        b.string("a\0b");
        Error::NulInString
    },
    |b| {
        b.extension("a\0b");
        Error::NulInString
    },
    |b| {
        (0..4_194_303).for_each(|_| _ = b.reserve());
        Error::TooManyIds
    },
    |b| {
        let nowhere = b.reserve_label();
        b.branch(nowhere);
        b.block();
        Error::NeverDefined(nowhere.into())
    },
    |b| {
        let own = b.current_block().unwrap();
        b.branch(own);
        b.label(own);
        Error::DefinedTwice(own.into())
    },
    |b| {
        b.name(Id::default(), "none");
        Error::UnknownId(Id::default())
    },
    |b| {
        b.ret();
        Error::OutsideBlock(Op::Return)
    },
    |b| {
        let first = b.current_block().unwrap();
        b.block();
        Error::UnendedBlock(first.into())
    },
    |b| {
        end(b);
        let boolean = b.type_bool();
        variable(b, StorageClass::Function, boolean);
        Error::OutsideFunction(Op::Variable)
    },
    |b| {
        end(b);
        let [outer, _] = [procedure(b), procedure(b)];
        Error::UnendedFunction(outer)
    },
    |b| {
        let (one, block) = (b.constant_of(1), b.current_block().unwrap());
        b.add_incoming(one, one, block);
        Error::NotAPhi(one)
    },
    |b| {
        b.source(SourceLanguage::GLSL, 450, None, Some("void main() {}"));
        Error::OperandGap(Op::Source)
    },
];

#[test]
fn each_mistake_is_named_and_a_reset_forgets_it() {
    for mistake in MISTAKES {
        let mut expected = None;
        let b = &mut shader(Version::V1_3, ExecutionModel::Vertex, |b| {
            expected = Some(mistake(b))
        });
        let mut words = vec![1];
        assert_eq!(
            (b.finish_into(&mut words).err(), words.len()),
            (expected, 0)
        );

        b.reset(Version::V1_3);
        let main = procedure(b);
        end(b);
        b.entry_point(ExecutionModel::Vertex, main, "main", &[]);
        assert_eq!(
            b.finish(),
            shader(Version::V1_3, ExecutionModel::Vertex, |_| {}).finish()
        );
    }
}

#[test]
fn the_longest_instruction_and_an_unused_label_are_no_mistakes() {
    let module = valid(&mut shader(Version::V1_3, ExecutionModel::Vertex, |b| {
        b.reserve_label();
        b.string(&"x".repeat(4 * 65_533 - 1));
    }));
    assert_eq!(module.debug_string_source.len(), 1);
}

/// Calls that make no sense together, with ids of the wrong kinds and of other modules.
#[test]
fn no_run_of_calls_panics_or_gives_a_module_that_cannot_be_split() {
    use mersey_spv::{Label, Type};
    let (mut random, mut finished) = (fastrand::Rng::with_seed(6), 0);
    let ids = {
        let mut other = Builder::new(Version::V1_6);
        Vec::from_iter((0..8).map(|_| other.reserve()).chain([Id::default()]))
    };
    let b = &mut Builder::new(Version::V1_6);
    for _ in 0..100_000 {
        b.reset(Version::V1_6);
        b.constant_of(1u16);
        for _ in 0..random.usize(..12) {
            let [x, y] = [(); 2].map(|()| ids[random.usize(..ids.len())]);
            let (ty, label) = (Type::from_id(x), Label::from_id(y));
            match random.u32(..20) {
                0 => _ = b.function(ty, FunctionControl::NONE, ty),
                1 => b.function_end(),
                2 => _ = b.block(),
                3 => b.label(label),
                4 => b.ret(),
                5 => _ = b.phi(ty, &[]),
                6 => b.add_incoming(x, x, label),
                7 => _ = b.define(x),
                8 => _ = b.reserve(),
                9 => _ = b.constant(ty, 1),
                10 => _ = b.variable(ty, StorageClass::Function, None),
                11 => _ = b.variable(ty, StorageClass::Uniform, Some(y)),
                12 => b.entry_point(ExecutionModel::Vertex, x, "", &[y]),
                13 => b.switch(x, label, &[(0, label)]),
                14 => _ = b.type_struct(&[ty, Type::from_id(y)]),
                15 => b.image_write(x, y, y, None),
                16 => _ = b.graph_arm(ty),
                17 => b.graph_end_arm(),
                18 => b.line(x, 1, 1),
                _ => _ = b.glsl_sqrt(ty, y),
            }
        }
        if let Ok(words) = b.finish() {
            let mut at = 5;
            while let Some(&opening) = words
                .get(at)
                .filter(|&&it| it >> 16 > 0 && Op::from_code(it & 0xffff).is_some())
            {
                at += opening as usize >> 16;
            }
            assert_eq!(at, words.len());
            finished += 1;
        }
    }
    assert!(finished > 5000);
}
