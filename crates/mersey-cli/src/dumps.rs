//! What the names of shadPS4's and KytyPS5's dumps say, since their files hold nothing but code.

use std::path::{Path, PathBuf};

use mersey::{Console, Stage};

const HASH_DIGITS: usize = 16;

/// A file named `STAGE_0xHASH_N.bin` by shadPS4, or `N_new_shader_STAGE_HASH.bin` by KytyPS5.
pub struct Dump {
    pub guest: Option<Console>,
    pub stage: Stage,
    pub fetch_shader: Option<PathBuf>,
}

/// The stage and the hash that a name opens with, and the rest of it.
fn parts(path: &Path) -> Option<(Stage, &str, &str)> {
    use Stage::*;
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
        Self::of_shadps4(path).or_else(|| Self::of_kyty(path))
    }

    fn of_kyty(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_ascii_lowercase();
        let (number, rest) = name.split_once("_new_shader_")?;
        let (stage, rest) = rest.split_once('_')?;
        let is_hash = rest
            .get(..HASH_DIGITS)?
            .bytes()
            .all(|digit| digit.is_ascii_hexdigit());
        let stage = crate::flags::stage(stage).ok()?;
        (is_hash && number.parse::<u32>().is_ok()).then_some(Self {
            guest: Some(Console::Ps5),
            stage,
            fetch_shader: None,
        })
    }

    fn of_shadps4(path: &Path) -> Option<Self> {
        let (stage, hash, rest) = parts(path).filter(|_| !is_companion(path))?;
        let fetch_shader = [stage.to_string(), "vs".into()]
            .map(|name| path.with_file_name(format!("{name}_0x{hash}.fetch.bin")))
            .into_iter()
            .find(|fetch| matches!(stage, Stage::Vs | Stage::Es | Stage::Ls) && fetch.is_file());
        rest.starts_with('_').then_some(Self {
            guest: None,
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
