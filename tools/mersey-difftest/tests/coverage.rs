//! Keeps `docs/coverage.md` equal to what the opcode table says. `MERSEY_UPDATE=1` rewrites it.

use std::{env, fs};

use mersey_difftest::{Exception, exception};
use mersey_gcn::{Isa, Opcode, Origin};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/coverage.md");
/// All that follows this line of the page is generated.
const MARK: &str =
    "<!-- Generated: MERSEY_UPDATE=1 cargo test -p mersey-difftest --test coverage -->\n";

fn row(name: &str, opcodes: &[Opcode]) -> String {
    let count = |test: &dyn Fn(Opcode) -> bool| opcodes.iter().filter(|&&it| test(it)).count();
    let [base, neo, rdna] =
        [Origin::Gfx7, Origin::Neo, Origin::Gfx10].map(|origin| count(&|it| it.origin() == origin));
    let on_ps5 = count(&|it| Isa::Rdna64.has(it));
    let approximate = count(&|it| matches!(exception(it), Some(Exception::Approximate(_))));
    format!(
        "| {name} | {base} | {neo} | {rdna} | {on_ps5} | {} | {approximate} |\n",
        opcodes.len() - approximate
    )
}

/// The opcodes by a key, in the order in which the table first has each key.
fn grouped<K: PartialEq>(key: impl Fn(Opcode) -> K) -> Vec<(K, Vec<Opcode>)> {
    let mut groups: Vec<(K, Vec<Opcode>)> = Vec::new();
    for &opcode in Opcode::ALL {
        match groups.iter_mut().find(|group| group.0 == key(opcode)) {
            Some(group) => group.1.push(opcode),
            None => groups.push((key(opcode), vec![opcode])),
        }
    }
    groups
}

fn tables() -> String {
    let mut text = String::from(
        "\n| encoding | GFX7 | Neo adds | GFX10 adds | a PS5 has | translated | approximate |\n\
         | --- | ---: | ---: | ---: | ---: | ---: | ---: |\n",
    );
    text.extend(
        grouped(Opcode::encoding)
            .iter()
            .map(|(encoding, opcodes)| row(&format!("{encoding:?}").to_uppercase(), opcodes)),
    );
    text += &row("all", Opcode::ALL);
    text += "\n| approximate | reason |\n| --- | --- |\n";
    for (exception, opcodes) in grouped(exception) {
        let Some(Exception::Approximate(reason)) = exception else {
            continue;
        };
        let names = Vec::from_iter(opcodes.iter().map(|opcode| format!("`{opcode}`"))).join(", ");
        text += &format!("| {names} | {reason} |\n");
    }
    text
}

#[test]
fn the_page_agrees_with_the_opcode_table() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (written, generated) = page.split_once(MARK).expect("the page has its mark");
    if env::var_os("MERSEY_UPDATE").is_some() {
        return fs::write(PAGE, [written, MARK, &tables()].concat()).unwrap();
    }
    assert_eq!(generated, tables(), "run this test with MERSEY_UPDATE=1");
}
