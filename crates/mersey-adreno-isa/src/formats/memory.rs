//! Category 6: memory, and shuffles.

use super::*;
use crate::Gpu;
use crate::field::DESTINATION;
use crate::field::memory::*;

fn head(name: Name) -> Syntax {
    all![short_prefix(), name, ".", type_name(TYPE), " "]
}

fn value() -> Syntax {
    all![half_if_type(TYPE), register(VALUE)]
}

fn count() -> Syntax {
    all![", ", unsigned(COUNT)]
}

/// The letter of a memory, which is the third of each mnemonic that names it.
fn at(name: Name, address: Field, offset: Syntax) -> Syntax {
    all![&name[2..3], "[", register(address), offset, "]"]
}

fn offset(field: Field) -> Syntax {
    unless_zero(field, number(field, Spelling::Offset))
}

/// An index that is scaled by the size of the type.
fn index(field: Field) -> Syntax {
    const COUNTS: [&str; 6] = ["0", "1", "2", "3", "4", "5"];
    let (index, addend) = (register(field), unsigned(INDEX_ADDEND));
    let scaled = |ty: Type| {
        let scale = ty.bytes().ilog2() as usize;
        let shifted = |by: usize| {
            let whole = if by + scale == 0 {
                index.clone()
            } else {
                all!["(", index.clone(), "<<", COUNTS[by + scale], ")"]
            };
            let first = if by == 0 {
                index.clone()
            } else {
                all!["(", index.clone(), "<<", COUNTS[by], ")"]
            };
            let sum = all!["(", first, "+", addend.clone(), ")"];
            let scaled = all![
                is(INDEX_ADDEND, 0),
                "(",
                index.clone(),
                ")<<",
                COUNTS[by + scale]
            ];
            // The last way is how Mesa 25.0 spells it.
            either![
                all![is(INDEX_ADDEND, 0), whole],
                all!["(", sum, "<<", COUNTS[scale], ")"],
                scaled
            ]
        };
        cases(INDEX_SHIFT, [0, 1, 2, 3].map(shifted))
    };
    all!["+", cases(TYPE, Type::ALL.map(scaled))]
}

pub(crate) fn load(name: Name) -> Syntax {
    let place = at(name, LOAD_ADDRESS, offset(LOAD_OFFSET));
    all![head(name), typed_destination(TYPE), ", ", place, count()]
}

pub(crate) fn indexed_load(name: Name) -> Syntax {
    let place = at(name, LOAD_ADDRESS, index(VALUE));
    all![head(name), typed_destination(TYPE), ", ", place, count()]
}

pub(crate) fn store(name: Name) -> Syntax {
    let place = at(name, STORE_ADDRESS, offset(STORE_OFFSET));
    all![head(name), place, ", ", value(), count()]
}

pub(crate) fn indexed_store(name: Name) -> Syntax {
    let place = at(name, STORE_ADDRESS, index(DESTINATION));
    all![head(name), place, ", ", value(), count()]
}

pub(crate) fn load_varying(name: Name) -> Syntax {
    all![
        head(name),
        typed_destination(TYPE),
        ", l[",
        unsigned(LOAD_OFFSET),
        "]",
        count()
    ]
}

pub(crate) fn store_constant(name: Name) -> Syntax {
    let relative = all![
        "a1.x",
        unless_zero(DESTINATION, all!["+", unsigned(DESTINATION)])
    ];
    let place = cases(DESTINATION_IS_NUMBER, [unsigned(DESTINATION), relative]);
    all![head(name), "c[", place, "], ", value(), count()]
}

fn general(field: Field, is_number: Field) -> Syntax {
    all![", ", cases(is_number, [register(field), unsigned(field)])]
}

pub(crate) fn shuffle(name: Name) -> Syntax {
    let modes = [
        (1, ".xor."),
        (2, ".up."),
        (3, ".down."),
        (6, ".rup."),
        (7, ".rdown."),
    ]
    .map(|(mode, text)| all![is(SHUFFLE_MODE, mode), text]);
    all![
        short_prefix(),
        name,
        Syntax::Either(modes.into()),
        type_name(TYPE),
        " ",
        typed_destination(TYPE),
        ", ",
        value(),
        general(SECOND, SECOND_IS_NUMBER)
    ]
}

fn dimensions() -> Syntax {
    all![".", number(DIMENSIONS, Spelling::Count), "d"]
}

fn shaped(name: Name) -> Syntax {
    all![
        short_prefix(),
        name,
        cases(IS_TYPED, [".untyped", ".typed"]),
        dimensions(),
        ".",
        type_name(TYPE),
        ".",
        number(COMPONENTS, Spelling::Count)
    ]
}

fn slot() -> Syntax {
    let slot = cases(SLOT_IS_NUMBER, [register(SLOT), unsigned(SLOT)]);
    all!["g[", slot, "]"]
}

/// Bit 0 is set on one of the two older GPUs.
fn first_bit_on(gpu: &'static [Gpu]) -> Syntax {
    either![
        all![Syntax::On(gpu), is(Field::bit(0), 1)],
        is(Field::bit(0), 0)
    ]
}

pub(crate) fn load_slot(name: Name) -> Syntax {
    let marked = first_bit_on(if name == "ldib" {
        &[Gpu::A540]
    } else {
        &[Gpu::A420]
    });
    all![
        shaped(name),
        marked,
        " ",
        typed_destination(TYPE),
        ", ",
        slot(),
        general(FIRST, FIRST_IS_NUMBER),
        general(SECOND, SECOND_IS_NUMBER)
    ]
}

pub(crate) fn store_slot(name: Name) -> Syntax {
    all![
        shaped(name),
        first_bit_on(&[Gpu::A540]),
        " ",
        slot(),
        ", ",
        value(),
        general(SECOND, SECOND_IS_NUMBER),
        general(DESTINATION, DESTINATION_IS_NUMBER)
    ]
}

pub(crate) fn slot_size(name: Name) -> Syntax {
    all![
        short_prefix(),
        name,
        ".",
        type_name(TYPE),
        dimensions(),
        " ",
        register(DESTINATION),
        ", ",
        slot()
    ]
}

fn operands(fields: &[Field]) -> Syntax {
    Syntax::All(
        fields
            .iter()
            .map(|&field| all![", ", register(field)])
            .collect(),
    )
}

pub(crate) fn local_atomic(name: Name) -> Syntax {
    all![
        shaped(name),
        ".l ",
        register(DESTINATION),
        ", l[",
        register(FIRST),
        "]",
        operands(&[SECOND])
    ]
}

pub(crate) fn global_atomic(name: Name) -> Syntax {
    all![
        shaped(name),
        ".g ",
        register(DESTINATION),
        operands(&[FIRST, SECOND])
    ]
}

pub(crate) fn slot_atomic(name: Name) -> Syntax {
    let operands = operands(&[FIRST, SECOND, VALUE]);
    all![
        shaped(name),
        first_bit_on(&[Gpu::A540]),
        ".g ",
        register(DESTINATION),
        ", ",
        slot(),
        operands
    ]
}

fn slot_mode() -> Syntax {
    all![
        cases(SLOT_MODE, [".imm", ".uniform", ".nonuniform"]),
        cases(IS_BINDLESS, [all![], all![".base", unsigned(SET)]]),
        " "
    ]
}

fn descriptor_slot() -> Syntax {
    all![
        ", ",
        cases(SLOT_MODE, [unsigned(SLOT), register(SLOT), register(SLOT)])
    ]
}

pub(crate) fn by_descriptor(name: Name) -> Syntax {
    all![
        shaped(name),
        slot_mode(),
        typed_destination(TYPE),
        operands(&[SECOND]),
        descriptor_slot()
    ]
}

pub(crate) fn descriptor_size(name: Name) -> Syntax {
    all![
        shaped(name),
        slot_mode(),
        register(DESTINATION),
        descriptor_slot()
    ]
}

pub(crate) fn load_uniform(name: Name) -> Syntax {
    let to_registers = all![
        flag(IS_TYPED, ".u"),
        ".offset",
        unsigned(DIMENSIONS),
        ".",
        number(COMPONENTS, Spelling::Count),
        slot_mode(),
        register(DESTINATION)
    ];
    let to_constants = all![
        ".",
        number(DESTINATION, Spelling::Count),
        ".k",
        slot_mode(),
        "c[a1.x]"
    ];
    let target = cases(Field::bit(52), [to_registers, to_constants]);
    all![
        short_prefix(),
        name,
        is(TYPE, Type::U32 as u32),
        target,
        general(SECOND, SECOND_IS_NUMBER),
        descriptor_slot()
    ]
}

pub(crate) fn identity(name: Name) -> Syntax {
    all![head(name), typed_destination(TYPE)]
}
