//! Categories 1 to 4: moves, arithmetic and special functions.

use super::*;
use crate::FLOATS;
use crate::field::{DESTINATION, REPEAT, UL, alu, alu3, mov};

/// `r<a0.x + 4>`, or the same in the constants.
fn relative(source: Field, sum: fn(Field) -> Syntax) -> Syntax {
    all![
        is(source.part(11, 11), 1),
        cases(source.part(10, 10), ["r", "c"]),
        sum(source.part(0, 9))
    ]
}

fn sum(offset: Field) -> Syntax {
    all!["<a0.x + ", number(offset, Spelling::Signed), ">"]
}

/// A move leaves out an offset of 0.
fn short_sum(offset: Field) -> Syntax {
    either![all![is(offset, 0), "<a0.x>"], sum(offset)]
}

fn constant(source: Field) -> Syntax {
    all!["c", number(source.part(0, 10), Spelling::Component)]
}

fn move_prefix() -> Syntax {
    all![waits(), flag(JP, "(jp)"), repeat(REPEAT), flag(UL, "(ul)")]
}

fn move_source(half: Syntax) -> Syntax {
    let (source, short) = (mov::SOURCE, mov::SOURCE.part(0, 15));
    let immediate = Type::ALL.map(|ty| match ty {
        Type::F16 => all!["h(", number(short, Spelling::Half), ")"],
        Type::F32 => all!["(", number(source, Spelling::Float), ")"],
        Type::U32 => number(source, Spelling::Bits),
        Type::S16 => number(short, Spelling::Signed),
        Type::S32 => number(source, Spelling::Signed),
        _ => unsigned(source),
    });
    let plain = either![
        all![is(source.part(11, 11), 0), register(source.part(0, 7))],
        relative(source, short_sum)
    ];
    let source = cases(
        mov::SOURCE_KIND,
        [
            all![half.clone(), plain],
            all![half, constant(source)],
            cases(mov::SOURCE_TYPE, immediate),
        ],
    );
    all![flag(mov::SOURCE_REPEATS, "(r)"), source]
}

fn types() -> Syntax {
    let rounding = cases(
        mov::ROUNDING,
        ["", "(even)", "(pos_infinity)", "(neg_infinity)"],
    );
    all![
        ".",
        type_name(mov::SOURCE_TYPE),
        type_name(mov::DESTINATION_TYPE),
        " ",
        rounding
    ]
}

fn both_types(ty: Type) -> Syntax {
    all![
        is(mov::SOURCE_TYPE, ty as u32),
        is(mov::DESTINATION_TYPE, ty as u32)
    ]
}

/// It is spelt `cov` if its types differ, and `mova` if it sets an address.
pub(crate) fn moving(name: Name) -> Syntax {
    let address = |ty, number, text| {
        all![
            both_types(ty),
            is(DESTINATION, number),
            is(mov::IS_RELATIVE, 0),
            text
        ]
    };
    let offset = either![
        all![is(DESTINATION, 0), "r<a0.x>"],
        all!["r<a0.x + ", unsigned(DESTINATION), ">"]
    ];
    let general = all![
        either![
            all![Syntax::Either(Type::ALL.map(both_types).into()), name],
            "cov"
        ],
        types(),
        half_if_type(mov::DESTINATION_TYPE),
        cases(mov::IS_RELATIVE, [register(DESTINATION), offset]),
    ];
    let head = either![
        address(Type::S16, Register::ADDRESS, "mova a0.x"),
        address(Type::U16, Register::ADDRESS + 1, "mova1 a1.x"),
        general
    ];
    all![
        move_prefix(),
        head,
        ", ",
        move_source(half_if_type(mov::SOURCE_TYPE))
    ]
}

pub(crate) fn swap(name: Name) -> Syntax {
    let operand = |ty, first| {
        all![
            ", ",
            half_if_type(ty),
            register(Field::bits(first, first + 7))
        ]
    };
    let (from, to) = (mov::SOURCE_TYPE, mov::DESTINATION_TYPE);
    all![
        is(REPEAT, 0),
        move_prefix(),
        name,
        types(),
        typed_destination(to),
        operand(to, 16),
        operand(from, 0),
        operand(from, 8)
    ]
}

pub(crate) fn active_mask(name: Name) -> Syntax {
    let width = cases(REPEAT, [".w32 ", ".w64 ", ".w96 ", ".w128 "]);
    all![
        waits(),
        flag(JP, "(jp)"),
        name,
        width,
        register(DESTINATION)
    ]
}

/// Without a repeat, the flags of the first two sources count the slots that follow.
fn prefix(saturate: Syntax, nops: Option<Field>) -> Syntax {
    let slots = nops.map(|field| {
        all![
            is(REPEAT, 0),
            cases(field, ["", "(nop1) ", "(nop2) ", "(nop3) "])
        ]
    });
    let slots = Syntax::Either(slots.into_iter().chain([repeat(REPEAT)]).collect());
    all![waits(), flag(JP, "(jp)"), saturate, slots, flag(UL, "(ul)")]
}

fn saturate() -> Syntax {
    flag(alu::SATURATE, "(sat)")
}

fn repeats(field: Field, counts_nops: bool) -> Syntax {
    if counts_nops {
        either![is(REPEAT, 0), flag(field, "(r)")]
    } else {
        flag(field, "(r)")
    }
}

/// `is_full` is the width of the sources, if that is fixed.
fn destination(is_full: Result<bool, Field>) -> Syntax {
    let by_width =
        |is_full: bool| cases(alu::CONVERTS, if is_full { ["", "h"] } else { ["h", ""] });
    let half = is_full.map_or_else(|field| cases(field, [false, true].map(by_width)), by_width);
    let is_predicate = all![
        is(DESTINATION.part(3, 7), Register::PREDICATE >> 3),
        is(alu::CONVERTS, 0)
    ];
    all![either![is_predicate, half], register(DESTINATION)]
}

fn source(at: usize, counts_nops: bool) -> Syntax {
    let field = alu::SOURCES[at];
    let (half, kind) = (half_unless(alu::IS_FULL), |kind| {
        is(field.part(11, 13), kind)
    });
    let integer = number(field.part(0, 10), Spelling::Signed);
    let float = cases(field.part(0, 9), FLOATS.map(|it| it.1));
    let place = either![
        all![kind(0), half.clone(), register(field.part(0, 7))],
        all![kind(1), half.clone(), relative(field, sum)],
        all![kind(2), half, constant(field)],
        all![
            kind(4),
            cases(alu::IS_FULL, [all!["h(", integer.clone(), ")"], integer])
        ],
        all![kind(5), flag(field.part(10, 10), "h"), "(", float, ")"],
    ];
    let modifiers = cases(field.part(14, 15), ["", "(neg)", "(abs)", "(absneg)"]);
    all![
        ", ",
        modifiers,
        repeats(alu::SOURCE_REPEATS[at], counts_nops),
        place
    ]
}

fn arithmetic(name: Syntax, sources: usize, counts_nops: bool) -> Syntax {
    let sources = (0..sources).map(|at| source(at, counts_nops)).collect();
    // If no operand shows the width, it is full.
    let width = either![is(alu::IS_FULL, 1), is(alu::IS_FULL, 0)];
    let head = prefix(saturate(), counts_nops.then_some(alu::NOPS));
    all![
        width,
        head,
        name,
        " ",
        flag(alu::EI, "(ei)"),
        destination(Err(alu::IS_FULL)),
        Syntax::All(sources)
    ]
}

pub(crate) fn unary(name: Name) -> Syntax {
    arithmetic(name.into(), 1, true)
}

pub(crate) fn binary(name: Name) -> Syntax {
    arithmetic(name.into(), 2, true)
}

pub(crate) fn compare(name: Name) -> Syntax {
    let name = all![
        name,
        cases(alu::CONDITION, [".lt", ".le", ".gt", ".ge", ".eq", ".ne"])
    ];
    arithmetic(name, 2, true)
}

pub(crate) fn varying(name: Name) -> Syntax {
    arithmetic(name.into(), 2, false)
}

pub(crate) fn special(name: Name) -> Syntax {
    arithmetic(name.into(), 1, false)
}

fn three(name: Name, is_full: Result<bool, Field>) -> Syntax {
    let half = is_full.map_or_else(half_unless, |is_full| if is_full { "" } else { "h" }.into());
    let source = |at: usize| {
        let field = alu3::SOURCES[at];
        let direct = all![half.clone(), register(field.part(0, 7))];
        let special = if is_full.is_ok() {
            all![half.clone(), constant(field)]
        } else {
            unsigned(field.part(0, 11))
        };
        let place = match at {
            1 => direct,
            _ => cases(
                field.part(12, 12),
                [
                    either![
                        all![is(field.part(11, 11), 0), direct],
                        all![half.clone(), relative(field, sum)]
                    ],
                    special,
                ],
            ),
        };
        let repeats = repeats(alu3::SOURCE_REPEATS[at], at < 2);
        all![", ", flag(alu3::NEGATE[at], "(neg)"), repeats, place]
    };
    let saturate = if is_full.is_ok() { saturate() } else { all![] };
    all![
        prefix(saturate, Some(alu3::NOPS)),
        name,
        " ",
        destination(is_full),
        source(0),
        source(1),
        source(2)
    ]
}

pub(crate) fn three_full(name: Name) -> Syntax {
    three(name, Ok(true))
}

pub(crate) fn three_half(name: Name) -> Syntax {
    three(name, Ok(false))
}

pub(crate) fn shift_and_mask(name: Name) -> Syntax {
    three(name, Err(alu3::IS_FULL))
}
