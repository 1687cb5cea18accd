//! The page that lists the reports of a folder.

use super::{attribute, document, text};

/// One stage of an input, or an input that failed.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// The input's name.
    pub name: String,
    /// The parts of the path from the index to its report, as bytes. Empty if it has none.
    pub link: Vec<Vec<u8>>,
    /// The host's stage.
    pub stage: String,
    /// The bytes of the output.
    pub size: usize,
    /// `exact`, `approximate` or `failed`.
    pub outcome: String,
    /// The form.
    pub form: String,
    /// The first thing that is wrong.
    pub remark: String,
}

fn row(entry: &Entry) -> String {
    let escape = |byte: &u8| {
        if byte.is_ascii_alphanumeric() || b"-._".contains(byte) {
            char::from(*byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    let link = Vec::from_iter(
        entry
            .link
            .iter()
            .map(|part| String::from_iter(part.iter().map(escape))),
    )
    .join("/");
    let name = if link.is_empty() {
        text(&entry.name).into_owned()
    } else {
        format!("<a href=\"{}\">{}</a>", attribute(&link), text(&entry.name))
    };
    let cells = [
        &entry.stage,
        &entry.size.to_string(),
        &entry.outcome,
        &entry.form,
        &entry.remark,
    ]
    .map(|cell| format!("<td>{}</td>", text(cell)));
    format!("<tr><td>{name}</td>{}</tr>\n", cells.concat())
}

/// A table that can be sorted by any column, and filtered.
pub fn index(entries: &[Entry]) -> String {
    let heads = ["Name", "Stage", "Bytes", "Outcome", "Form", "Remark"]
        .map(|name| format!("<th><button>{name}</button></th>"));
    let filters = r#"<form>
        <label>Name <input id="name" type="search"></label>
        <label>Stage <select data-column="1"></select></label>
        <label>Bytes from <input id="least" type="number" min="0"></label>
        <label>to <input id="most" type="number" min="0"></label>
        <label>Outcome <select data-column="3"></select></label>
        <label>Form <select data-column="4"></select></label>
        <output></output></form>"#;
    let body = format!(
        "{filters}\n<table class=\"index\">\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody>\n\
         </table>\n",
        heads.concat(),
        String::from_iter(entries.iter().map(row))
    );
    document("Shaders", &body, include_str!("index.js"))
}
