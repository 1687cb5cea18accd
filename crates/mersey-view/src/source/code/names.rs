//! Names variables by their roles, and keeps all names apart.

use cranelift_entity::SecondaryMap;
use heck::ToSnakeCase;
use rspirv::spirv::BuiltIn;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Line, walk, walk_value};
use crate::source::tree::{
    Binary, Class, Function, GlobalId, ImageOp, Kind, Node, Op, Program, Role, Type, Var,
};

/// The words of GLSL and HLSL that a name from a file might be. Types with a size are told by their shape.
const RESERVED: &str = include_str!("reserved.txt");
/// The names of counters, from the outermost loop in.
const COUNTERS: [&str; 3] = ["i", "j", "k"];
/// The longest name. A longer one is cut, so that a line can hold it.
const LONGEST: usize = 48;

/// A name, and how much it says. A variable takes the best that it is offered.
type Offer = (u8, String);

/// How far the counter of a `for` is seen.
#[derive(Clone, Copy, PartialEq)]
pub enum CounterScope {
    Loop,
    /// Some compilers of HLSL keep it to the end of the block around.
    Block,
}

pub struct Identifiers {
    scope: CounterScope,
    counters: FxHashSet<&'static str>,
    taken: FxHashSet<String>,
    counts: FxHashMap<String, u32>,
    pub vars: SecondaryMap<Var, String>,
}

/// Such as `vec3`, `float4x4`, `usampler2DArray` or `RWTexture2D`.
fn is_type(name: &str) -> bool {
    let stem = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == 'x');
    let is_sized = stem != name
        && stem.len() + 3 >= name.len()
        && RESERVED
            .split_whitespace()
            .any(|it| it.strip_suffix('#') == Some(stem));
    let has_shape = ["1D", "2D", "3D", "Cube", "Buffer"].iter().any(|shape| {
        let start = name.split_once(shape).map(|it| it.0.to_lowercase());
        start.is_some_and(|it| {
            it.len() < 10
                && ["sampler", "texture", "image"]
                    .iter()
                    .any(|kind| it.ends_with(kind))
        })
    });
    is_sized || has_shape
}

/// `u_DiffuseMap` as `diffuse`.
fn stem(name: &str) -> Option<String> {
    const NOISE: [&str; 25] = [
        "main", "id", "input", "output", "lds", "state", "scratch", "const", "gl", "u", "v", "a",
        "s", "g", "var", "attr", "in", "out", "map", "tex", "texture", "sampler", "image",
        "buffer", "heap",
    ];
    let snake = name.to_snake_case();
    let is_noise =
        |word: &&str| NOISE.contains(&word.trim_end_matches(|it: char| it.is_ascii_digit()));
    let words = Vec::from_iter(snake.split('_').filter(|it| !is_noise(it)));
    Some(words.join("_"))
        .filter(|it| it.starts_with(|it: char| it.is_ascii_alphabetic()) && it.len() <= 16)
}

fn by_type(ty: Type) -> &'static str {
    match (ty.kind, ty.lanes) {
        (Kind::Bool, _) => "test",
        (Kind::Float | Kind::Double, 1) => "f",
        (_, 1) => "n",
        _ => "v",
    }
}

/// The source's name for the one thing that a value is made from, where it has one.
fn after_operand(program: &Program, value: Node) -> Option<String> {
    let mut names = Vec::new();
    walk_value(
        &program.graph,
        value,
        &mut |node| match program.graph[node].op {
            Op::Load(id) => names.push(stem(&program.globals[id].name).filter(|_| {
                program.globals[id].class == Class::Input
                    && program.globals[id].built_in().is_none()
            })),
            Op::Member(id, _) => names
                .push(stem(&program.members[id].name).filter(|_| !program.members[id].is_inferred)),
            Op::Var(_) | Op::Matrix(..) => names.push(None),
            _ => {}
        },
    );
    names.dedup();
    names.pop().filter(|_| names.is_empty())?
}

/// What a value's own operation calls it.
fn by_operation(program: &Program, var: Var, value: Node) -> Option<Offer> {
    use Function::*;
    let graph = &program.graph;
    let data = &graph[graph.as_swizzle(value).0];
    let global = |node: Node| match graph[node].op {
        Op::Load(id) => Some(&program.globals[id]),
        _ => None,
    };
    let adds_to_itself = data.args.iter().any(|&it| graph.as_var(it) == Some(var));
    let (rank, name) = match data.op {
        Op::Image(ImageOp::Size, _) => (4, "size"),
        Op::Image(..) if data.in_role(Role::Reference).is_some() => (4, "shadow"),
        Op::Image(..) => {
            return Some((
                4,
                global(data.args[0])
                    .and_then(|it| stem(&it.name))
                    .unwrap_or("texel".into()),
            ));
        }
        Op::Atomic(..) => (4, "old"),
        Op::Sum | Op::Binary(Binary::Add) if adds_to_itself => (
            4,
            if data.ty.kind.is_real() {
                "sum"
            } else {
                "count"
            },
        ),
        Op::Load(_) => (1, "value"),
        Op::Cast
            if let Some(name) =
                global(graph.as_swizzle(data.args[0]).0).and_then(|it| stem(&it.name)) =>
        {
            return Some((2, name));
        }
        Op::Transform => (2, "p"),
        Op::Product if data.args.len() == 3 && data.args[1] == data.args[2] => (2, "square"),
        Op::Product if data.args.iter().any(|&it| graph[it].op == Op::Reciprocal) => (1, "ratio"),
        Op::Binary(Binary::And | Binary::Or | Binary::Xor | Binary::Shr)
            if data.ty.kind != Kind::Bool =>
        {
            (1, "bits")
        }
        Op::Sum
            if data.args.len() == 3
                && data.ty.lanes > 1
                && data.args[1..]
                    .iter()
                    .any(|&it| graph.term(it).coefficient == -1.0) =>
        {
            (1, "delta")
        }
        Op::Call(function) => (
            2,
            match function {
                Normalize | NormalizeOrZero => {
                    return Some((
                        2,
                        after_operand(program, data.args[0]).unwrap_or("dir".into()),
                    ));
                }
                Reflect => "reflected",
                Cross => "normal",
                Length => "len",
                Dot if data.args[0] == data.args[1] => "len_sq",
                Dot => "d",
                Clamp | SmoothStep | Step if data.ty.kind.is_real() => "t",
                Floor | Trunc | RoundEven | Ceil => "whole",
                Fract | Mod => "part",
                Mix => "blend",
                Min | MinNumber => "least",
                Max | MaxNumber => "most",
                Sin => "sine",
                Cos => "cosine",
                Sqrt => "root",
                Pow => "power",
                Abs => "magnitude",
                Field => "field",
                Ballot => "ballot",
                Rank => "rank",
                CoarseX | FineX => "dx",
                CoarseY | FineY => "dy",
                _ => return None,
            },
        ),
        _ => return None,
    };
    Some((rank, name.into()))
}

fn by_output(program: &Program, id: GlobalId) -> Option<String> {
    let global = &program.globals[id];
    match global.built_in() {
        Some(BuiltIn::Position) => Some("position".into()),
        Some(BuiltIn::FragDepth) => Some("depth".into()),
        None if global.class == Class::Output => {
            stem(global.name.trim_end_matches(|it: char| it.is_ascii_digit()))
        }
        _ => None,
    }
}

/// What a value calls its arguments.
fn by_use(program: &Program, node: Node, offer: &mut impl FnMut(Var, Offer)) {
    let graph = &program.graph;
    let data = &graph[node];
    let mut name = |value: Option<Node>, rank, name: &str| {
        let parts = value.into_iter().flat_map(|it| {
            if graph[it].op == Op::Construct {
                graph[it].args[..1].to_vec()
            } else {
                vec![it]
            }
        });
        for part in parts {
            let part = graph.as_offset(graph.as_swizzle(part).0).0;
            part.and_then(|it| graph.as_var(it))
                .into_iter()
                .for_each(|var| offer(var, (rank, name.into())));
        }
    };
    match data.op {
        Op::Image(op, _) => {
            let is_sampled = matches!(op, ImageOp::Sample | ImageOp::Gather(_) | ImageOp::QueryLod);
            name(
                data.in_role(Role::Coordinates),
                3,
                if is_sampled { "uv" } else { "coord" },
            );
            name(data.in_role(Role::Lod), 3, "lod");
            name(data.in_role(Role::Reference), 3, "depth");
        }
        Op::Store(id, _) if let Some(output) = by_output(program, id) => {
            let value = data.args[data.args.len() - 1];
            name(Some(value), 3, &output);
            let alpha = graph.made_by::<2>(value, Op::Construct).filter(|it| {
                graph[it[0]].ty.lanes == 3
                    && graph.as_var(it[1]).is_some()
                    && output.contains("color")
            });
            name(alpha.map(|it| it[1]), 3, "alpha");
        }
        Op::Load(id) | Op::Store(id, _) | Op::Atomic(id, _) if program.globals[id].is_memory() => {
            name(data.args.first().copied(), 3, "index")
        }
        Op::Call(Function::Sin | Function::Cos) => name(Some(data.args[0]), 3, "angle"),
        Op::Call(Function::Mix) => name(Some(data.args[2]), 1, "t"),
        _ => {}
    }
}

impl Identifiers {
    /// Makes the names of the program's globals and members distinct, and names its variables.
    pub fn new(program: &mut Program, lines: &[Line], scope: CounterScope) -> Self {
        let functions = Function::ALL.iter().flat_map(|it| it.spellings());
        let words =
            functions.flat_map(|it| it.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'));
        let taken = words
            .chain(RESERVED.split_whitespace())
            .map(|it| it.trim_end_matches('#').into())
            .collect();
        let mut names = Self {
            scope,
            counters: FxHashSet::default(),
            taken,
            counts: FxHashMap::default(),
            vars: SecondaryMap::new(),
        };
        names.taken.extend(COUNTERS.map(String::from));
        names.taken.extend(
            program
                .globals
                .values()
                .filter(|it| it.built_in().is_some())
                .map(|it| it.name.clone()),
        );
        let globals = program
            .globals
            .values_mut()
            .filter(|it| it.built_in().is_none())
            .map(|it| &mut it.name);
        for name in program
            .members
            .values_mut()
            .map(|it| &mut it.name)
            .chain(globals)
        {
            *name = names.distinct(name);
        }
        names.name_vars(program, lines);
        names
    }

    /// A name like this one that nothing else has.
    pub fn distinct(&mut self, name: &str) -> String {
        let mut name = name[..name.len().min(LONGEST)]
            .trim_end_matches('_')
            .to_owned();
        if is_type(&name) {
            name.push('_');
        }
        let count = self.counts.entry(name.clone()).or_insert(1);
        let gap = if name.ends_with(|it: char| it.is_ascii_digit()) || is_type(&format!("{name}2"))
        {
            "_"
        } else {
            ""
        };
        let mut candidate = name.clone();
        while !self.taken.insert(candidate.clone()) {
            *count += 1;
            candidate = format!("{name}{gap}{count}");
        }
        candidate
    }

    fn name_vars(&mut self, program: &Program, lines: &[Line]) {
        let mut assignments = SecondaryMap::<Var, u32>::new();
        walk(lines, &mut |line| {
            line.values()
                .iter()
                .filter_map(|it| it.0)
                .for_each(|it| assignments[it] += 1)
        });
        let mut best = SecondaryMap::<Var, Offer>::new();
        let mut offer = |var: Var, offer: Offer| {
            if offer.0 > best[var].0 {
                best[var] = offer;
            }
        };
        walk(lines, &mut |line| {
            for (var, value) in line.values() {
                if let Some(var) = var {
                    // One of several assignments says little of the variable, unless it makes it a sum.
                    let own = by_operation(program, var, value)
                        .filter(|it| assignments[var] == 1 || it.0 > 3);
                    let inherited = after_operand(program, value)
                        .filter(|_| program.vars[var] != Type::BOOL)
                        .map(|it| (1, it));
                    [own, inherited]
                        .into_iter()
                        .flatten()
                        .for_each(|it| offer(var, it));
                }
                walk_value(&program.graph, value, &mut |it| {
                    by_use(program, it, &mut offer)
                });
            }
        });
        self.name_block(program, lines, &best, 0);
    }

    fn name_block(
        &mut self,
        program: &Program,
        lines: &[Line],
        best: &SecondaryMap<Var, Offer>,
        mut depth: usize,
    ) {
        let outer = depth;
        for line in lines {
            depth = outer;
            match line {
                &Line::Declare(var) => {
                    let (rank, name) = &best[var];
                    self.vars[var] = self.distinct(if *rank == 0 {
                        by_type(program.vars[var])
                    } else {
                        name
                    });
                }
                Line::Loop(it) if let Some((counter, _)) = it.start.filter(|_| it.declares) => {
                    let name = COUNTERS[depth % COUNTERS.len()];
                    let is_free = depth < COUNTERS.len()
                        && (self.counters.insert(name) || self.scope == CounterScope::Loop);
                    self.vars[counter] = if is_free {
                        name.into()
                    } else {
                        self.distinct(name)
                    };
                    depth += 1;
                }
                _ => {}
            }
            line.blocks()
                .iter()
                .for_each(|it| self.name_block(program, it, best, depth));
        }
    }
}
