//! Categories 0 and 7: control flow and barriers.

use super::*;
use crate::field::{barrier, flow};

fn predicate(at: usize) -> Syntax {
    let component = cases(flow::PREDICATE[at], ["x", "y", "z", "w"]);
    all![flag(flow::NEGATE[at], "!"), "p0.", component]
}

fn target() -> Syntax {
    all!["#", number(flow::OFFSET, Spelling::Signed)]
}

pub(crate) fn plain(name: Name) -> Syntax {
    let eq = flag(flow::EQ, "(eq)");
    all![waits(), eq, flag(JP, "(jp)"), repeat(flow::REPEAT), name]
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
    let scopes = Syntax::All(scopes.map(|(field, text)| flag(field, text)).into());
    all![waits(), flag(JP, "(jp)"), name, scopes]
}
