//! No two modules of the project import each other, and each crate uses only those before it.
//!
//! A folder counts as one module to those outside it, and its files may use what its `mod.rs` has.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::{Item, UseTree};

type Module = Vec<String>;

/// The crates of the compiler, in the order in which they may depend on one another.
const CRATES: [&str; 11] = [
    "mersey-interface",
    "mersey-ir",
    "mersey-lower",
    "mersey-spv",
    "mersey-emit-spirv",
    "mersey-adreno-isa",
    "mersey-emit-adreno",
    "mersey-gcn",
    "mersey-resolve",
    "mersey-lift",
    "mersey-job",
];

/// The modules of `mersey-lift`, in the same order.
const LIFT: [&str; 10] = [
    "cfg",
    "registers",
    "scalar",
    "descriptors",
    "rings",
    "ops",
    "stages",
    "analyser",
    "walk",
    "lift",
];

#[derive(Default)]
struct File {
    /// The paths that it imports, and the words of its other items.
    imports: Vec<Vec<String>>,
    names: BTreeSet<String>,
}

fn flatten(tree: &UseTree, mut path: Vec<String>, all: &mut Vec<Vec<String>>) {
    let name = match tree {
        UseTree::Path(it) => {
            path.push(it.ident.to_string());
            return flatten(&it.tree, path, all);
        }
        UseTree::Group(it) => {
            return it
                .items
                .iter()
                .for_each(|it| flatten(it, path.clone(), all));
        }
        UseTree::Name(it) => it.ident.to_string(),
        UseTree::Rename(it) => it.ident.to_string(),
        UseTree::Glob(_) => "*".into(),
    };
    path.extend((name != "self").then_some(name));
    all.push(path);
}

fn read(path: &Path, module: Module, files: &mut BTreeMap<Module, File>) {
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap().map(|it| it.unwrap().path()) {
            let (stem, mut inner) = (entry.file_stem().unwrap().to_str().unwrap(), module.clone());
            inner.extend((!["mod", "lib", "main"].contains(&stem)).then(|| stem.into()));
            read(&entry, inner, files);
        }
    } else if path.extension().is_some_and(|it| it == "rs") {
        let (file, text) = (
            files.entry(module).or_default(),
            fs::read_to_string(path).unwrap(),
        );
        for item in syn::parse_file(&text).unwrap().items {
            match item {
                Item::Use(it) => flatten(&it.tree, Vec::new(), &mut file.imports),
                Item::Struct(syn::ItemStruct { ident, .. })
                | Item::Enum(syn::ItemEnum { ident, .. })
                | Item::Const(syn::ItemConst { ident, .. })
                | Item::Type(syn::ItemType { ident, .. })
                | Item::Trait(syn::ItemTrait { ident, .. })
                | Item::Fn(syn::ItemFn {
                    sig: syn::Signature { ident, .. },
                    ..
                }) => _ = file.names.insert(ident.to_string()),
                _ => {}
            }
        }
    }
}

/// The module that defines what `path` names in `from`, unless it is of another crate.
fn home(files: &BTreeMap<Module, File>, from: &Module, path: &[String]) -> Option<Module> {
    let mut module = from.clone();
    for (at, name) in path.iter().enumerate() {
        let child = [&module[..], std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            "self" => {}
            _ if files.contains_key(&child) => module = child,
            _ if at == 0 => return None,
            _ => {
                let mut imports = files[&module].imports.iter();
                let homes = |it: &Vec<String>| home(files, &module, it);
                return match imports
                    .clone()
                    .find(|it| it.len() > 1 && it.last() == Some(name) && name != "*")
                {
                    Some(import) => homes(import),
                    None => {
                        let mut globs = imports
                            .by_ref()
                            .filter(|it| {
                                it[it.len() - 1] == "*" && it[0] != "super" && it[0] != "crate"
                            })
                            .filter_map(homes);
                        globs
                            .find(|it| files[it].names.contains(name))
                            .or(Some(module.clone()))
                    }
                };
            }
        }
    }
    Some(module)
}

/// Each import between two modules that have the same parent.
fn edges(source: &Path) -> BTreeSet<(Module, Module)> {
    let (mut files, mut edges) = (BTreeMap::new(), BTreeSet::new());
    read(source, Vec::new(), &mut files);
    for (from, file) in &files {
        for to in file.imports.iter().filter_map(|it| home(&files, from, it)) {
            if let Some(at) = from.iter().zip(&to).position(|(a, b)| a != b) {
                edges.insert((from[..=at].to_vec(), to[..=at].to_vec()));
            }
        }
    }
    edges
}

fn leads(edges: &BTreeSet<(Module, Module)>, from: &Module, to: &Module) -> bool {
    let mut reached = vec![from];
    for at in 0.. {
        let Some(&next) = reached.get(at) else { break };
        for (_, further) in edges.iter().filter(|it| it.0 == *next) {
            if !reached.contains(&further) {
                reached.push(further);
            }
        }
    }
    reached.contains(&to)
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn no_modules_import_each_other() {
    let mut cycles = Vec::new();
    for folder in ["crates", "tools"] {
        for entry in fs::read_dir(root().join(folder))
            .unwrap()
            .map(Result::unwrap)
        {
            let edges = edges(&entry.path().join("src"));
            let on_cycles = edges.iter().filter(|(from, to)| leads(&edges, to, from));
            cycles.extend(on_cycles.map(|(from, to)| {
                format!(
                    "{:?}: {} -> {}",
                    entry.file_name(),
                    from.join("::"),
                    to.join("::")
                )
            }));
        }
    }
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn the_front_end_flows_one_way() {
    let edges = edges(&root().join("crates/mersey-lift/src"));
    let rank = |it: &Module| LIFT.iter().position(|name| *name == it[0]).unwrap();
    assert!(edges.len() > 20);
    for (from, to) in edges.iter().filter(|it| it.0.len() == 1) {
        assert!(rank(from) > rank(to), "{from:?} imports {to:?}");
    }
}

#[test]
fn a_crate_uses_only_those_before_it() {
    for (at, name) in CRATES.iter().enumerate() {
        let manifest =
            fs::read_to_string(root().join("crates").join(name).join("Cargo.toml")).unwrap();
        let used = manifest
            .split("[dev-dependencies]")
            .next()
            .unwrap()
            .lines()
            .filter(|it| it.starts_with("mersey"));
        for other in used.filter_map(|it| it.split(['.', ' ']).next()) {
            assert!(CRATES[..at].contains(&other), "{name} uses {other}");
        }
    }
}
