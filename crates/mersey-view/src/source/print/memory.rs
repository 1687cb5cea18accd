//! Loads, stores and atomics.

use rspirv::spirv::{BuiltIn, Decoration};

use super::expressions::{Level, components};
use super::{Dialect, Printer, wrap};
use crate::source::tree::{
    Atomic, Class, Data, GlobalId, Kind, Length, MemberId, Node, Sign, Type,
};

impl Printer<'_> {
    /// A member, or that element of it which holds its nth vector.
    pub fn member(&mut self, id: MemberId, vector: u32) -> String {
        let member = &self.program.members[id];
        (self.used.members[id], self.used.globals[member.block]) = (true, true);
        let is_pushed = self.program.globals[member.block].class == Class::PushConstants;
        let name = format!(
            "{}{}",
            if is_pushed {
                self.either("", "constants.")
            } else {
                ""
            },
            member.name
        );
        match member.length {
            Length::Single => name,
            _ => format!("{name}[{}]", vector / u32::from(member.columns)),
        }
    }

    /// A variable or an element, as something that can be assigned to.
    fn place(&mut self, id: GlobalId, path: &[Node]) -> String {
        let global = &self.program.globals[id];
        let (name, is_hlsl) = (&global.name, self.dialect == Dialect::Hlsl);
        self.used.globals[id] = true;
        self.used.depth_divisor |= global.built_in() == Some(BuiltIn::FragCoord);
        if is_hlsl && global.ty.kind == Kind::Long {
            self.refuse("its atomics of 64 bits need two views of one memory");
        }
        let index = path
            .last()
            .filter(|_| global.length != Length::Single)
            .map(|&it| self.index(it).0);
        let element = index.as_ref().map_or(String::new(), |it| format!("[{it}]"));
        match (global.class, index) {
            (Class::Address, _) => format!(
                "{name}({}).at{element}",
                self.plain(path[0], Sign::Unsigned)
            ),
            (Class::Image(_) | Class::Sampler, Some(index)) if global.length == Length::Open => {
                // Slang drops the mark from an index that comes straight from a buffer.
                let index = if is_hlsl {
                    self.plain(path[0], Sign::Signed)
                } else {
                    index
                };
                format!(
                    "{name}[{}({index})]",
                    self.either("nonuniformEXT", "NonUniformResourceIndex")
                )
            }
            (Class::Input, _) if is_hlsl && global.built_in().is_some() => name.clone(),
            (Class::Input, Some(corner)) if is_hlsl && global.has(Decoration::PerVertexKHR) => {
                format!("GetAttributeAtVertex(input.{name}, {corner})")
            }
            (Class::Input, _) if is_hlsl => format!("input{element}.{name}"),
            (Class::Output, _) if is_hlsl && global.built_in() == Some(BuiltIn::SampleMask) => {
                format!("output.{name}")
            }
            (Class::Output, _) if is_hlsl => format!("output.{name}{element}"),
            _ => format!("{name}{element}"),
        }
    }

    /// The function that loads or stores some elements of an array as a vector. It takes each by itself,
    /// since a device may give zeros for a whole vector of which only the end is out of range.
    fn accessor(&mut self, id: GlobalId, ty: Type, verb: &str) -> String {
        let array = &self.program.globals[id].name;
        self.used.globals[id] = true;
        self.helper(format!("{verb} {array} {}", ty.lanes), |printer| {
            let name = printer
                .names
                .distinct(&format!("{verb}{}_{array}", ty.lanes));
            let (ty, lanes, mut text) = (
                printer.type_name(ty, Sign::Unsigned),
                0..ty.lanes,
                String::new(),
            );
            let element = |lane| {
                if lane == 0 {
                    format!("{array}[i]")
                } else {
                    format!("{array}[i + {lane}u]")
                }
            };
            if verb == "load" {
                wrap::add(&mut text, 0, &format!("{ty} {name}(uint i) {{"));
                wrap::add(
                    &mut text,
                    1,
                    &format!(
                        "return {ty}({});",
                        Vec::from_iter(lanes.map(element)).join(", ")
                    ),
                );
            } else {
                wrap::add(&mut text, 0, &format!("void {name}(uint i, {ty} lanes) {{"));
                lanes.for_each(|it| {
                    wrap::add(
                        &mut text,
                        1,
                        &format!("{} = lanes.{};", element(it), components([it])),
                    )
                });
            }
            (name, text + "}\n")
        })
    }

    pub fn load(&mut self, id: GlobalId, path: &[Node], ty: Type) -> String {
        match self.program.globals[id].is_memory() && ty.lanes > 1 {
            true => format!(
                "{}({})",
                self.accessor(id, ty, "load"),
                self.plain(path[0], Sign::Unsigned)
            ),
            false => self.place(id, path),
        }
    }

    pub fn store(&mut self, id: GlobalId, first: u8, data: &Data) -> String {
        let (&value, path) = data.args.split_last().expect("it has a value");
        let (global, ty) = (&self.program.globals[id], self.program.graph[value].ty);
        let value = self.plain(value, self.signs.of_kind(global.ty));
        if global.is_memory() && ty.lanes > 1 {
            return format!(
                "{}({}, {value})",
                self.accessor(id, ty, "store"),
                self.plain(path[0], Sign::Unsigned)
            );
        }
        match ty.lanes == global.ty.lanes {
            true => format!("{} = {value}", self.place(id, path)),
            false => format!(
                "{}.{} = {value}",
                self.place(id, path),
                components(first..first + ty.lanes)
            ),
        }
    }

    /// In HLSL, `old` is its last argument.
    pub fn atomic(&mut self, id: GlobalId, op: Atomic, data: &Data, old: Option<&str>) -> String {
        let (path, operands) = data
            .args
            .split_at(data.args.len() - 1 - usize::from(op == Atomic::CompareSwap));
        let (function, place) = match self.program.globals[id].class {
            Class::Image(image) => {
                let (element, texel) = path.split_at(path.len() - 2);
                let (name, at) = (
                    self.place(id, element),
                    self.value(texel[0], Sign::Signed).at(Level::Choice),
                );
                let sample = if image.is_multisampled {
                    format!(", {}", self.plain(texel[1], Sign::Signed))
                } else {
                    String::new()
                };
                (
                    "imageAtomic",
                    self.either(format!("{name}, {at}{sample}"), format!("{name}[{at}]")),
                )
            }
            _ => ("atomic", self.place(id, path)),
        };
        let name = match (op, self.dialect) {
            (Atomic::CompareSwap, Dialect::Glsl) => "CompSwap".into(),
            (Atomic::CompareSwap, Dialect::Hlsl) => "CompareExchange".into(),
            _ => format!("{op:?}"),
        };
        let old = old.map_or(String::new(), |it| format!(", {it}"));
        format!(
            "{}{name}({place}, {}{old})",
            self.either(function, "Interlocked"),
            self.list(operands, Sign::Unsigned)
        )
    }
}
