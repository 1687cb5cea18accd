//! Keeps `tests/public-api.txt` equal to the public items of `mersey`. A line may be added to it,
//! and none may change or go. `MERSEY_BLESS=1` rewrites it.

use std::path::Path;
use std::{env, fs};

use quote::ToTokens;
use syn::{Attribute, Fields, ImplItem, Item, TraitItem, Visibility};

const SOURCES: [&str; 2] = ["src", "../mersey-interface/src"];

fn text(tokens: impl ToTokens) -> String {
    let spaced = tokens.to_token_stream().to_string();
    [
        (" :", ":"),
        (":: ", "::"),
        (" ,", ","),
        ("& ", "&"),
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" (", "("),
        (",)", ")"),
        ("->(", "-> ("),
        ("# ", "#"),
    ]
    .iter()
    .fold(spaced, |text, (from, to)| text.replace(from, to))
}

fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_))
        && !attributes.iter().any(|it| text(it) == "#[doc(hidden)]")
}

/// What a program can depend on besides names and types.
fn traits(attributes: &[Attribute]) -> String {
    let kept = attributes.iter().filter(|it| {
        ["derive", "non_exhaustive"]
            .iter()
            .any(|name| it.path().is_ident(name))
    });
    kept.map(|it| format!(" {}", text(it))).collect()
}

fn fields(owner: &str, fields: &Fields, are_public: bool) -> Vec<String> {
    let public = fields
        .iter()
        .enumerate()
        .filter(|it| are_public || is_public(&it.1.vis, &it.1.attrs));
    public
        .map(|(at, it)| {
            format!(
                "{owner}.{}: {}",
                it.ident.as_ref().map_or(at.to_string(), text),
                text(&it.ty)
            )
        })
        .collect()
}

/// A line for an item, and one for each of its members.
fn lines(item: &Item) -> Vec<String> {
    match item {
        Item::Struct(it) if is_public(&it.vis, &it.attrs) => [
            vec![format!("{}: struct{}", it.ident, traits(&it.attrs))],
            fields(&text(&it.ident), &it.fields, false),
        ]
        .concat(),
        Item::Enum(it) if is_public(&it.vis, &it.attrs) => {
            let variants = it.variants.iter().flat_map(|variant| {
                let name = format!("{}::{}", it.ident, variant.ident);
                [
                    vec![name.clone() + &traits(&variant.attrs)],
                    fields(&name, &variant.fields, true),
                ]
                .concat()
            });
            [format!("{}: enum{}", it.ident, traits(&it.attrs))]
                .into_iter()
                .chain(variants)
                .collect()
        }
        Item::Trait(it) if is_public(&it.vis, &it.attrs) => it
            .items
            .iter()
            .filter_map(|member| {
                if let TraitItem::Fn(member) = member {
                    Some(format!(
                        "{}: {}{}",
                        it.ident,
                        text(&member.sig),
                        if member.default.is_some() {
                            " { .. }"
                        } else {
                            ""
                        }
                    ))
                } else {
                    None
                }
            })
            .collect(),
        Item::Impl(it) if !it.attrs.iter().any(|it| text(it) == "#[doc(hidden)]") => {
            let owner = text(&it.self_ty);
            let members = it.items.iter().filter_map(|member| match member {
                ImplItem::Fn(it) if is_public(&it.vis, &it.attrs) => {
                    Some(format!("{owner}: {}", text(&it.sig)))
                }
                ImplItem::Const(it) if is_public(&it.vis, &it.attrs) => {
                    Some(format!("{owner}::{}: {}", it.ident, text(&it.ty)))
                }
                _ => None,
            });
            members
                .chain(
                    it.trait_
                        .as_ref()
                        .map(|it| format!("{owner}: impl {}", text(&it.1))),
                )
                .collect()
        }
        Item::Fn(it) if is_public(&it.vis, &it.attrs) => vec![text(&it.sig)],
        Item::Const(it) if is_public(&it.vis, &it.attrs) => {
            vec![format!("const {}: {}", it.ident, text(&it.ty))]
        }
        Item::Mod(it) if is_public(&it.vis, &it.attrs) => it
            .content
            .iter()
            .flat_map(|it| &it.1)
            .flat_map(lines)
            .collect(),
        Item::Macro(it) if text(&it.mac.path).ends_with("bitflags") => flags(&text(&it.mac.tokens)),
        _ => Vec::new(),
    }
}

/// The types and the constants in the text of a `bitflags!`.
fn flags(body: &str) -> Vec<String> {
    let of_type = |part: &str| {
        let name = part.split(':').next().unwrap().to_owned();
        let constants = part
            .split(" const ")
            .skip(1)
            .map(|it| format!("{name}::{}", it.split(';').next().unwrap().trim()));
        Vec::from_iter(
            [format!("{name}: struct of flags")]
                .into_iter()
                .chain(constants),
        )
    };
    body.split("pub struct ")
        .skip(1)
        .flat_map(of_type)
        .collect()
}

fn collect(path: &Path, all: &mut Vec<String>) {
    match fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| collect(&entry.unwrap().path(), all)),
        Err(_) => all.extend(
            syn::parse_file(&fs::read_to_string(path).unwrap())
                .unwrap()
                .items
                .iter()
                .flat_map(lines),
        ),
    }
}

#[test]
fn the_public_items_are_those_on_record() {
    let (root, mut all) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    SOURCES
        .iter()
        .for_each(|folder| collect(&root.join(folder), &mut all));
    // The members of a private type are not public, whatever they say.
    let owner = |line: &str| {
        line.split(|it: char| !it.is_alphanumeric())
            .next()
            .unwrap()
            .to_owned()
    };
    let declared = Vec::from_iter(
        all.iter()
            .filter(|it| [": struct", ": enum"].iter().any(|kind| it.contains(kind)))
            .map(|it| owner(it)),
    );
    all.retain(|it| {
        declared.contains(&owner(it))
            || ["fn", "const", "Memory", "Registers"].contains(&&*owner(it))
    });
    all.sort();
    let (path, text) = (root.join("tests/public-api.txt"), all.join("\n") + "\n");
    if env::var_os("MERSEY_BLESS").is_some() {
        fs::write(&path, &text).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == text,
        "the public items have changed: run this test with MERSEY_BLESS=1, and read the difference"
    );
}
