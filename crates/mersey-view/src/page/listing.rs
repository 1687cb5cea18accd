//! The texts of a shader, with the place in the guest's code that each line comes from.

use mersey::{Profile, Shader};

use crate::{Module, Names};

/// A line, and its place, such as `0x1c` or `fetch 0x4`.
pub(super) type Line = (String, Option<String>);

/// The part of [`Shader::ir`] that shows one step: `decoding`, `lifting`, `lowering` or
/// `structuring`.
pub fn ir_after<'a>(ir: &'a str, step: &str) -> Option<&'a str> {
    let (_, rest) = ir.split_once(&format!("; after {step}\n"))?;
    Some(rest.split_once("\n; after ").map_or(rest, |it| it.0))
}

/// Each line of the guest's listing and of the IR ends with its place.
pub(super) fn commented(text: &str) -> Vec<Line> {
    let line = |line: &str| {
        line.rsplit_once(" ; ")
            .map_or((line.into(), None), |(code, place)| {
                (code.trim_end().into(), Some(place.into()))
            })
    };
    text.lines().map(line).collect()
}

/// Gives each line to the guest's line that the last marker named, and drops the markers.
fn marked(
    text: &str,
    guest: &[Line],
    number: fn(&str) -> Option<&str>,
    ends_marker: fn(&str) -> bool,
) -> Vec<Line> {
    let (mut lines, mut place) = (Vec::new(), None);
    for line in text.lines() {
        match number(line).and_then(|it| it.parse::<usize>().ok()) {
            Some(number) => {
                place = guest
                    .get(number.wrapping_sub(1))
                    .and_then(|it| it.1.clone())
            }
            None => {
                place = place.filter(|_| !ends_marker(line));
                lines.push((line.into(), place.clone()));
            }
        }
    }
    lines
}

/// Each form of the output, with its name.
pub(super) fn outputs(
    shader: &Shader,
    names: &Names,
    profile: &Profile,
    guest: &[Line],
) -> Vec<(&'static str, Vec<Line>)> {
    let plain = |text: &str| text.lines().map(|line| (line.into(), None)).collect();
    let Ok(module) = Module::new(shader, names, profile) else {
        #[cfg(feature = "adreno")]
        return Vec::from_iter(shader.assembly().map(|text| ("ir3", plain(&text))));
        #[cfg(not(feature = "adreno"))]
        return vec![("SPIR-V", plain("There is none."))];
    };
    let mut outputs = Vec::new();
    #[cfg(feature = "source")]
    outputs.push((
        "GLSL",
        match module.source(crate::Language::Glsl) {
            Ok(text) => marked(
                &text,
                guest,
                |line| line.strip_prefix("#line ")?.split(' ').next(),
                |line| line.trim_start().starts_with('}'),
            ),
            Err(reason) => plain(&reason),
        },
    ));
    let code = module.assembly();
    let code = String::from_iter(
        code.split_inclusive('\n')
            .filter(|line| !line.starts_with("OpSource") && !line.starts_with("OpName")),
    );
    outputs.push((
        "SPIR-V",
        marked(
            &code,
            guest,
            |line| line.strip_prefix("OpLine ")?.split(' ').nth(1),
            |line| line.ends_with("OpLabel"),
        ),
    ));
    outputs
}
