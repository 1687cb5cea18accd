//! What the names in shadPS4's folder of dumps say, since its files hold nothing but code.

use std::path::{Path, PathBuf};

use mersey::Stage;

/// A file named `STAGE_0xHASH_N.bin`.
pub struct Dump {
    pub stage: Stage,
    pub fetch_shader: Option<PathBuf>,
}

/// The stage and the hash that a name opens with, and the rest of it.
fn parts(path: &Path) -> Option<(Stage, &str, &str)> {
    use Stage::*;
    const HASH_DIGITS: usize = 16;
    let (name, rest) = path.file_name()?.to_str()?.split_once("_0x")?;
    let stages = [
        ("vs", Vs),
        ("fs", Ps),
        ("cs", Cs),
        ("es", Es),
        ("gs", Gs),
        ("ls", Ls),
        ("hs", Hs),
    ];
    let (_, stage) = stages
        .into_iter()
        .find(|it| it.0.eq_ignore_ascii_case(name))?;
    let (hash, rest) = rest.split_at_checked(HASH_DIGITS)?;
    hash.bytes()
        .all(|digit| digit.is_ascii_hexdigit())
        .then_some((stage, hash, rest))
}

impl Dump {
    pub fn named(path: &Path) -> Option<Self> {
        let (stage, hash, rest) = parts(path).filter(|_| !is_companion(path))?;
        let fetch_shader = [stage.to_string(), "vs".into()]
            .map(|name| path.with_file_name(format!("{name}_0x{hash}.fetch.bin")))
            .into_iter()
            .find(|fetch| matches!(stage, Stage::Vs | Stage::Es | Stage::Ls) && fetch.is_file());
        rest.starts_with('_').then_some(Self {
            stage,
            fetch_shader,
        })
    }
}

/// Whether a file is a fetch or a copy shader, which is no program of its own.
pub fn is_companion(path: &Path) -> bool {
    parts(path).is_some_and(|(.., rest)| {
        [".fetch.bin", ".copy.bin"]
            .iter()
            .any(|end| rest.ends_with(end))
    })
}
