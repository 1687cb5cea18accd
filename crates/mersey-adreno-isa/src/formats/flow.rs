//! Categories 0 and 7: control flow and barriers.

use super::*;
use crate::field::{barrier, flow};

fn predicate(at: usize) -> Syntax {
    all![
        flag(flow::NEGATE[at], "!"),
        "p0.",
        cases(flow::PREDICATE[at], ["x", "y", "z", "w"])
    ]
}

fn target() -> Syntax {
    all!["#", number(flow::OFFSET, Spelling::Signed)]
}

pub(crate) fn plain(name: Name) -> Syntax {
    all![
        waits(),
        flag(flow::EQ, "(eq)"),
        flag(JP, "(jp)"),
        repeat(flow::REPEAT),
        name
    ]
}

pub(crate) fn jump(name: Name) -> Syntax {
    all![plain(name), " ", target()]
}

pub(crate) fn kill(name: Name) -> Syntax {
    all![plain(name), " ", predicate(0)]
}

pub(crate) fn branch(name: Name) -> Syntax {
    all![kill(name), ", ", target()]
}

pub(crate) fn double_branch(name: Name) -> Syntax {
    all![kill(name), ", ", predicate(1), ", ", target()]
}

pub(crate) fn fence(name: Name) -> Syntax {
    let scopes = [
        (barrier::GLOBAL, ".g"),
        (barrier::LOCAL, ".l"),
        (barrier::READS, ".r"),
        (barrier::WRITES, ".w"),
    ];
    all![
        waits(),
        flag(JP, "(jp)"),
        name,
        Syntax::All(scopes.map(|(field, text)| flag(field, text)).into())
    ]
}
