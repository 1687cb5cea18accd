//! Writes lines as GLSL or HLSL. The body comes first, so that only what it uses is declared.

mod built_ins;
mod expressions;
mod glsl;
mod helpers;
mod hlsl;
mod images;
mod literals;
mod memory;
mod statements;
mod wrap;

use cranelift_entity::SecondaryMap;
use rspirv::spirv::Decoration;

use super::code::{CounterScope, Identifiers, Line, Signs};
use super::tree::{Class, Global, GlobalId, Kind, Length, MemberId, Program, Sign, Type, Var};
use super::{Result, code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Glsl,
    Hlsl,
}

/// What the body has used.
#[derive(Default)]
struct Used {
    globals: SecondaryMap<GlobalId, bool>,
    members: SecondaryMap<MemberId, bool>,
    /// Samplers that compare, and those that do not.
    comparisons: SecondaryMap<GlobalId, [bool; 2]>,
    /// The fourth lane of the fragment's position.
    depth_divisor: bool,
    /// A comparison with a level or a bias that GLSL has only by an extension.
    shadow_levels: bool,
    /// Functions of our own, by what tells them apart: their names, and their text.
    helpers: Vec<(String, String, String)>,
}

struct Printer<'a> {
    program: &'a Program,
    dialect: Dialect,
    names: Identifiers,
    signs: Signs<'a>,
    is_precise: SecondaryMap<Var, bool>,
    used: Used,
    /// The first thing that the language cannot say.
    refusal: Option<String>,
    text: String,
}

pub fn print(program: &mut Program, lines: &[Line], dialect: Dialect) -> Result<String> {
    built_ins::declare(program, dialect);
    let names = Identifiers::new(
        program,
        lines,
        if dialect == Dialect::Glsl {
            CounterScope::Loop
        } else {
            CounterScope::Block
        },
    );
    let mut is_precise = SecondaryMap::new();
    code::walk(lines, &mut |line| {
        for (var, value) in line
            .values()
            .into_iter()
            .filter_map(|it| Some((it.0?, it.1)))
        {
            code::walk_value(&program.graph, value, &mut |it| {
                is_precise[var] |= program.graph[it].is_exact
            });
        }
    });
    let signs = Signs::new(program, lines);
    let mut printer = Printer {
        program,
        dialect,
        names,
        signs,
        is_precise,
        used: Used::default(),
        refusal: None,
        text: String::new(),
    };
    printer.block(lines, 1);
    let body = std::mem::take(&mut printer.text);
    let text = match dialect {
        Dialect::Glsl => printer.glsl(&body),
        Dialect::Hlsl => printer.hlsl(&body),
    };
    printer.refusal.map_or(Ok(text), Err)
}

/// Paragraphs that end in a new line, with an empty line between those that have any text.
fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n")
}

fn brackets(length: Length) -> String {
    match length {
        Length::Single => String::new(),
        Length::Fixed(length) => format!("[{length}]"),
        Length::Open => "[]".into(),
    }
}

impl<'a> Printer<'a> {
    fn either<T>(&self, glsl: T, hlsl: T) -> T {
        if self.dialect == Dialect::Glsl {
            glsl
        } else {
            hlsl
        }
    }

    fn refuse(&mut self, reason: impl Into<String>) {
        self.refusal.get_or_insert(reason.into());
    }

    fn type_name(&self, ty: Type, sign: Sign) -> String {
        let is_signed = sign == Sign::Signed || ty.kind == Kind::Int;
        let (scalar, prefix) = match ty.kind {
            Kind::Void => ("void", ""),
            Kind::Bool => ("bool", "b"),
            Kind::Uint | Kind::Int if is_signed => ("int", "i"),
            Kind::Uint | Kind::Int => ("uint", "u"),
            Kind::Long if is_signed => ("int64_t", "i64"),
            Kind::Long => ("uint64_t", "u64"),
            Kind::Float => ("float", ""),
            Kind::Double => ("double", "d"),
        };
        match ty.lanes {
            1 => scalar.into(),
            lanes => self.either(format!("{prefix}vec{lanes}"), format!("{scalar}{lanes}")),
        }
    }

    /// HLSL takes the columns for rows, and so its products have their factors the other way round.
    fn matrix_name(&self, column: Type, columns: u8) -> String {
        match self.dialect {
            Dialect::Glsl if column.lanes == columns => format!("mat{columns}"),
            _ => format!("{}{columns}x{}", self.either("mat", "float"), column.lanes),
        }
    }

    /// The globals that the body uses, by class, and within that by location or binding.
    fn globals(&self, wanted: impl Fn(Class) -> bool) -> Vec<(GlobalId, &'a Global)> {
        let mut found = Vec::from_iter(
            self.program
                .globals
                .iter()
                .filter(|it| self.used.globals[it.0] && wanted(it.1.class)),
        );
        let order = [
            Decoration::DescriptorSet,
            Decoration::Binding,
            Decoration::BuiltIn,
            Decoration::Location,
        ];
        found.sort_by_key(|it| {
            (
                it.1.class == Class::Output,
                order.map(|kind| it.1.operand(kind)),
            )
        });
        found
    }

    /// The members of a block, one to a line. `place` gets a member's declaration and offset, and whether
    /// it would lie there anyway.
    fn members(&self, block: GlobalId, place: impl Fn(String, u32, bool) -> String) -> String {
        let mut members = Vec::from_iter(
            self.program
                .members
                .iter()
                .filter(|it| it.1.block == block && self.used.members[it.0]),
        );
        members.sort_by_key(|it| it.1.offset);
        let (mut text, mut end) = (String::new(), 0u32);
        for (id, member) in members {
            let ty = match member.columns {
                1 => self.type_name(member.ty, self.signs.of_member(id)),
                columns => {
                    self.either("", "row_major ").to_owned() + &self.matrix_name(member.ty, columns)
                }
            };
            let follows = end.next_multiple_of(member.alignment()) == member.offset;
            let declaration = place(
                format!("{ty} {}{}", member.name, brackets(member.length)),
                member.offset,
                follows,
            );
            text += &match &member.origin {
                Some(origin) if wrap::fits(1, &format!("{declaration}; // {origin}")) => {
                    format!("    {declaration}; // {origin}\n")
                }
                Some(origin) => format!("    // {origin}\n    {declaration};\n"),
                None => format!("    {declaration};\n"),
            };
            end = member.end();
        }
        text
    }
}
