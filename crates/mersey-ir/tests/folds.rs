//! Each rule of the folding builder, from text. `folds.txt` has the cases.

use std::collections::HashMap;

use mersey_ir::{Builder, parse};

/// What every case may use, under names that its result keeps.
const GIVEN: &str = "
    %x: u32 = input(vertex_index)
    %y: u32 = input(instance_index)
    %s: u32 = input(group_id(0))
    %f: f32 = input(frag_coord(0))
    %g: f32 = input(frag_coord(1))
    %p: bool = input(front_facing)
    %q: bool = input(helper)
    %lane: u32 = input(lane)
    %on: bool = input(launched)
    %covered: bool = input(covered)";

/// The effects of a function that has been rebuilt, each as one expression.
fn fold(level: &str, lines: &str) -> String {
    let sink = if lines.contains("%r:") {
        "set_local(0) %r"
    } else {
        ""
    };
    let shader = parse(&format!("{level}\nblock0:{GIVEN}\n{lines}\n{sink}\nreturn")).unwrap();
    let mut b = Builder::default();
    b.reset(shader.code.level(), shader.code.lanes(), 0);
    b.assume_quads();
    b.append(shader.graph(), 0, |_, _, _| None);

    let (text, mut named, mut effects) = (b.to_string(), HashMap::new(), Vec::new());
    for line in text
        .lines()
        .skip(2)
        .map(str::trim)
        .filter(|&it| it != "return")
    {
        let (name, rest) = line
            .split_once(" = ")
            .map_or((None, line), |(name, rest)| (name.split(':').next(), rest));
        let (op, args) = rest.split_at(
            rest.rfind(')')
                .map_or_else(|| rest.find(' ').unwrap_or(rest.len()), |at| at + 1),
        );
        let args = Vec::from_iter(
            args.trim()
                .split(", ")
                .map(|it| named.get(it).map_or(it, String::as_str)),
        )
        .join(", ");
        let given = GIVEN
            .lines()
            .find(|it| it.ends_with(rest))
            .and_then(|it| it.trim()[1..].split(':').next());
        let whole = given.map_or_else(|| format!("{op}[{args}]"), str::to_owned);
        match name {
            Some(name) => _ = named.insert(name, whole),
            None => effects.push(if op == "set_local(0)" { args } else { whole }),
        }
    }
    if effects.is_empty() {
        "nothing".into()
    } else {
        effects.join("; ")
    }
}

#[test]
fn each_rule_gives_its_result() {
    let (mut level, mut lines, mut faults, mut count) = ("", String::new(), Vec::new(), 0);
    for line in include_str!("folds.txt")
        .lines()
        .filter(|it| !it.starts_with(';'))
    {
        if let Some(next) = line.strip_prefix("== ") {
            level = next;
        } else if let Some(expected) = line.strip_prefix("=> ") {
            let (lines, found) = (lines.clone(), fold(level, &std::mem::take(&mut lines)));
            faults.extend(
                (found != expected).then(|| format!("{lines}gives {found}, not {expected}")),
            );
            count += 1;
        } else {
            lines += &format!("{line}\n");
        }
    }
    assert!(count > 0 && faults.is_empty(), "{}", faults.join("\n"));
}
