//! Runs tests that are written as IR text. A file has many cases:
//!
//! ```text
//! == a vote that guards nothing is the lane's own bit
//! ; with subgroups 8
//! wave 64
//! block0:
//!     ...
//! ; check: branch %1
//! ; not: any
//! ```
//!
//! Each `check` must be found in the output, after the one before it, and no `not` anywhere. A case
//! runs on a host that has everything, unless it says `with subgroups N`, `with form NAME`,
//! `with quirk NAME`, `with relaxed floats` or `without FEATURE`.

use mersey_interface::{Features, Form, Host, Options, Quirks};
use mersey_ir::{Shader, parse, verify};

/// One case, parsed and verified.
#[allow(missing_docs, reason = "each field is what its type says")]
pub struct Case<'a> {
    pub text: &'a str,
    pub shader: Box<Shader>,
    pub host: Host,
    pub options: Options,
}

impl<'a> Case<'a> {
    fn new(text: &'a str) -> Result<Self, String> {
        let shader = parse(text)?;
        verify(&shader.code)?;
        let (mut host, mut options) = (Host::default(), Options::default());
        for line in text.lines().filter(|it| it.starts_with("; with")) {
            let unknown = || format!("`{line}` means nothing");
            match *Vec::from_iter(line.split(' ').skip(1)) {
                ["with", "subgroups", size] => {
                    host.subgroup_size = size.parse().map_err(|_| unknown())?
                }
                ["with", "form", "lane"] => options.form = Some(Form::Lane),
                ["with", "form", "subgroup"] => options.form = Some(Form::Subgroup),
                ["with", "form", "wave"] => options.form = Some(Form::Wave),
                ["with", "quirk", name] => {
                    host.quirks |= Quirks::from_name(name).ok_or_else(unknown)?
                }
                ["with", "relaxed", "floats"] => options.relaxed_floats = true,
                ["without", name] => {
                    host.features -= Features::from_name(name).ok_or_else(unknown)?
                }
                _ => return Err(unknown()),
            }
        }
        Ok(Self {
            text,
            shader,
            host,
            options,
        })
    }
}

/// The line of a case's text that is the origin of an instruction.
pub fn line(text: &str, origin: u32) -> &str {
    text.lines()
        .nth(origin as usize - 1)
        .unwrap_or_default()
        .trim()
}

fn judge(text: &str, output: &str) -> Result<(), String> {
    let (mut rest, mut checks) = (output, 0);
    for line in text.lines() {
        if let Some(wanted) = line.strip_prefix("; check: ") {
            rest = rest
                .split_once(wanted)
                .ok_or_else(|| format!("no `{wanted}` in its place in\n{output}"))?
                .1;
            checks += 1;
        } else if let Some(unwanted) = line
            .strip_prefix("; not: ")
            .filter(|&it| output.contains(it))
        {
            return Err(format!("`{unwanted}` is in\n{output}"));
        }
    }
    if checks == 0 {
        Err("it checks nothing".into())
    } else {
        Ok(())
    }
}

/// Gives each case of a file to `step`, and panics with all those whose output is wrong.
pub fn run(file: &str, mut step: impl FnMut(Case<'_>) -> String) {
    let cases = Vec::from_iter(
        file.split("\n== ")
            .skip(1)
            .filter_map(|it| it.split_once('\n')),
    );
    let faults = Vec::from_iter(cases.iter().filter_map(|(name, text)| {
        let fault = Case::new(text)
            .and_then(|case| judge(text, &step(case)))
            .err()?;
        Some(format!("== {name}: {fault}"))
    }));
    assert!(
        !cases.is_empty() && faults.is_empty(),
        "\n{}",
        faults.join("\n")
    );
}
