//! The page of one shader or draw.

use mersey::{Diagnostic, Profile, Shader};

use super::graph::graph;
use super::listing::{Line, commented, ir_after, outputs};
use super::{attribute, document, table, text};
use crate::{Names, facts, registers, resources};

/// The head of the arrows of every graph.
const ARROW: &str = r#"<svg width="0" height="0" aria-hidden="true">
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
<path d="M0 0L8 4L0 8z"/></marker></svg>"#;

fn row((code, place): &Line, class: &str) -> String {
    let place = place.as_ref().map_or(String::new(), |it| {
        format!(" data-at=\"{}\"", attribute(it))
    });
    format!("<div{class}{place}>{}</div>\n", text(code))
}

/// A column with a tab for each view, of which the first is shown.
fn pane(class: &str, views: &[(&str, String)]) -> String {
    let tabs = String::from_iter(views.iter().zip(0..).map(|((name, _), at)| {
        format!(
            "<button aria-pressed=\"{}\">{}</button>",
            at == 0,
            text(name)
        )
    }));
    let bodies = String::from_iter(views.iter().zip(0..).map(|((_, body), at)| {
        format!(
            "<div class=\"view\" tabindex=\"0\"{}>\n{body}</div>\n",
            if at == 0 { "" } else { " hidden" }
        )
    }));
    format!("<div class=\"pane {class}\"><nav>{tabs}</nav>\n{bodies}</div>\n")
}

fn rows(lines: &[Line]) -> String {
    lines.iter().map(|line| row(line, "")).collect()
}

/// The guest's code, with what is said of each instruction below it.
fn annotated(guest: &[Line], shader: &Shader) -> String {
    let reflection = shader.reflection();
    let remarks = reflection
        .approximations
        .iter()
        .map(|it| ("approximate", it))
        .chain(
            reflection
                .form_reason
                .iter()
                .map(|it| ("rules out the lane form", it)),
        );
    let is_about = |it: &Diagnostic, (code, place): &Line| {
        it.instruction.as_deref() == Some(code.trim())
            && it
                .offset
                .zip(place.as_ref())
                .is_some_and(|(offset, place)| place.ends_with(&format!("{offset:#x}")))
    };
    let line = |line: &Line| {
        let notes = remarks
            .clone()
            .filter(|it| is_about(it.1, line))
            .map(|(kind, it)| {
                row(
                    &(format!("{kind}: {}", it.message), line.1.clone()),
                    " class=\"note\"",
                )
            });
        row(line, "") + &String::from_iter(notes)
    };
    guest.iter().map(line).collect()
}

fn stage(shader: &Shader, names: &Names, profile: &Profile) -> String {
    let (reflection, after) = (shader.reflection(), |step| {
        ir_after(shader.ir().unwrap_or_default(), step).map(commented)
    });
    let guest = after("decoding").unwrap_or_default();
    let steps = [
        ("IR: lifted", "lifting"),
        ("lowered", "lowering"),
        ("structured", "structuring"),
    ]
    .into_iter()
    .filter_map(|(name, step)| Some((name, after(step)?)));
    let steps = Vec::from_iter(steps);
    let panes = [
        pane(
            "flow",
            &[(
                "Control flow",
                steps.first().map(|it| graph(&it.1)).unwrap_or_default(),
            )],
        ),
        pane(
            "guest",
            &[(
                "GCN",
                if guest.is_empty() {
                    "mersey generates this stage.".into()
                } else {
                    annotated(&guest, shader)
                },
            )],
        ),
        pane(
            "ir",
            &Vec::from_iter(steps.iter().map(|it| (it.0, rows(&it.1)))),
        ),
        pane(
            "output",
            &Vec::from_iter(
                outputs(shader, names, profile, &guest)
                    .iter()
                    .map(|it| (it.0, rows(&it.1))),
            ),
        ),
    ];

    format!(
        "<section>\n<h2>{} → {}</h2>\n<div class=\"facts\"><div><h3>Result</h3>\n\
         {}</div><div><h3>Resources</h3>\n{}<details><summary>Registers</summary>\n\
         {}</details></div></div>\n<div class=\"panes\">\n{}</div>\n</section>\n",
        shader.stage(),
        reflection.stage.short_name(),
        table(&facts(reflection)),
        table(&resources(reflection, names)),
        table(&registers(reflection)),
        panes.concat()
    )
}

/// The shaders must have kept their IR, and have debug names, debug information and their
/// description.
pub fn report<'a>(
    title: &str,
    profile: &Profile,
    shaders: impl IntoIterator<Item = (&'a Shader, Names)>,
) -> String {
    let stages = String::from_iter(
        shaders
            .into_iter()
            .map(|(shader, names)| stage(shader, &names, profile)),
    );
    document(
        title,
        &format!(
            "<p>Point at a line to see what it came from and what it became. Click it to bring \
             those into view.{ARROW}</p>\n{stages}"
        ),
        include_str!("report.js"),
    )
}
