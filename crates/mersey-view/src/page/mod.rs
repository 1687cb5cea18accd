//! Pages that need no other file. All text goes in through [`text`] or [`attribute`].

mod graph;
mod index;
mod listing;
mod report;

use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};

pub use self::index::{Entry, index};
pub use self::listing::ir_after;
pub use self::report::report;

fn document(title: &str, body: &str, script: &str) -> String {
    let (title, style) = (text(title), include_str!("style.css"));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n{body}<script>\n\
         {script}</script>\n</html>\n"
    )
}

fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let row = |cells: &[String; N]| {
        format!(
            "<tr>{}</tr>\n",
            String::from_iter(cells.iter().map(|cell| format!("<td>{}</td>", text(cell))))
        )
    };
    format!(
        "<table>\n{}</table>\n",
        String::from_iter(rows.iter().map(row))
    )
}
