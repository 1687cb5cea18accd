//! Lines as text.

use mersey::HostStage;

use super::expressions::operator;
use super::{Dialect, Printer, wrap};
use crate::source::code::{Line, Loop};
use crate::source::tree::{
    Atomic, Binary, Class, Function, Kind, Lanes, Move, Node, Op, Sign, Target, Var,
};

impl Printer<'_> {
    fn line(&mut self, depth: usize, text: &str) {
        wrap::add(&mut self.text, depth, text);
    }

    fn declaration(&self, var: Var) -> String {
        let ty = self.type_name(self.program.vars[var], self.signs.of_var(var));
        format!(
            "{}{ty} {}",
            if self.is_precise[var] { "precise " } else { "" },
            self.names.vars[var]
        )
    }

    /// The operator and the operand, if a value is its variable and something else.
    fn update(&mut self, (var, value): Move) -> Option<(Binary, String)> {
        let (graph, sign) = (&self.program.graph, self.signs.of_var(var));
        let data = &graph[value];
        let at = data
            .args
            .iter()
            .position(|&it| graph.as_var(it) == Some(var))?;
        let rest = Lanes::from_iter(
            data.args
                .iter()
                .enumerate()
                .filter(|it| it.0 != at)
                .map(|it| *it.1),
        );
        match data.op {
            Op::Binary(op)
                if (at == 0 || data.commutes())
                    && data.ty.kind != Kind::Bool
                    && [Sign::Either, sign].contains(&data.sign) =>
            {
                let (op, operand) = self.right_side(op, rest[0], sign);
                Some((op, operand.0))
            }
            Op::Sum => match rest[..] {
                [zero, only]
                    if graph.as_float(zero) == Some(0.0) && graph.term(only).coefficient < 0.0 =>
                {
                    Some((Binary::Sub, self.product(graph.term(only).times(-1.0)).0))
                }
                _ => Some((Binary::Add, self.sum(&rest).0)),
            },
            Op::Product => Some((
                Binary::Mul,
                self.product(graph.term(value).without(&data.args[at..=at])?)
                    .0,
            )),
            _ => None,
        }
    }

    fn assignment(&mut self, (var, value): Move) -> String {
        let name = self.names.vars[var].clone();
        match self
            .update((var, value))
            .map(|(op, operand)| (operator(op, Kind::Uint).0, operand))
        {
            Some((symbol @ ("+" | "-"), operand)) if ["1", "1u"].contains(&&*operand) => {
                format!("{name}{symbol}{symbol}")
            }
            Some((symbol, operand)) => format!("{name} {symbol}= {operand}"),
            None => format!("{name} = {}", self.plain(value, self.signs.of_var(var))),
        }
    }

    fn definition(&mut self, (var, value): Move) -> String {
        format!(
            "{} = {}",
            self.declaration(var),
            self.plain(value, self.signs.of_var(var))
        )
    }

    /// An atomic whose old value goes to `target`, which is a name or a declaration.
    fn atomic_into(&mut self, effect: Node, target: String, sign: Sign) -> String {
        let data = &self.program.graph[effect];
        let Op::Atomic(id, op) = data.op else {
            unreachable!("only an atomic has a result")
        };
        match (self.dialect, sign) {
            (Dialect::Glsl, Sign::Signed) => format!(
                "{target} = {}({})",
                self.type_name(data.ty, sign),
                self.atomic(id, op, data, None)
            ),
            (Dialect::Glsl, _) => format!("{target} = {}", self.atomic(id, op, data, None)),
            (Dialect::Hlsl, Sign::Signed) => {
                let old = self.names.distinct("old");
                format!(
                    "uint {old}; {}; {target} = int({old})",
                    self.atomic(id, op, data, Some(&old))
                )
            }
            (Dialect::Hlsl, _) => match target.rsplit_once(' ') {
                Some((_, name)) => format!("{target}; {}", self.atomic(id, op, data, Some(name))),
                None => self.atomic(id, op, data, Some(&target)),
            },
        }
    }

    fn effect(&mut self, effect: Node) -> String {
        let data = &self.program.graph[effect];
        match data.op {
            Op::Store(id, first) => self.store(id, first, data),
            Op::Atomic(_, Atomic::Exchange | Atomic::CompareSwap)
                if self.dialect == Dialect::Hlsl =>
            {
                let unused = self.names.distinct("old");
                self.atomic_into(effect, format!("uint {unused}"), Sign::Unsigned)
            }
            Op::Atomic(id, op) => self.atomic(id, op, data, None),
            _ => self.plain(effect, Sign::Either),
        }
    }

    /// What ends the shader.
    pub fn exit(&self) -> &'static str {
        let has_output = self
            .program
            .globals
            .values()
            .any(|it| it.class == Class::Output);
        if self.dialect == Dialect::Hlsl && has_output && self.program.stage != HostStage::Geometry
        {
            "return output"
        } else {
            "return"
        }
    }

    /// A line that holds no others, without its last semicolon.
    fn simple(&mut self, line: &Line) -> Option<String> {
        Some(match *line {
            Line::Declare(var) => self.declaration(var),
            Line::Assign(var, value) => self.assignment((var, value)),
            Line::Do(effect, Some(var)) => {
                self.atomic_into(effect, self.names.vars[var].clone(), self.signs.of_var(var))
            }
            Line::Do(effect, None) => self.effect(effect),
            Line::Jump(Target::Break) => "break".into(),
            Line::Jump(Target::Continue) => "continue".into(),
            Line::Jump(Target::Kill) => {
                self.either("discard".into(), format!("discard; {}", self.exit()))
            }
            Line::Jump(_) => self.exit().into(),
            Line::If(..) | Line::Loop(_) => return None,
        })
    }

    fn statements(&mut self, depth: usize, text: &str) {
        text.split("; ")
            .for_each(|it| self.line(depth, &format!("{it};")));
    }

    pub fn block(&mut self, mut lines: &[Line], depth: usize) {
        while let Some(line) = lines.split_off_first() {
            let shown = if let Line::Declare(_) = line {
                lines.first()
            } else {
                Some(line)
            };
            if let Some(number) =
                shown.and_then(|it| self.program.graph.line_of(it.values().first()?.1))
            {
                self.text += &format!("#line {number}\n");
            }
            let text = match (line, lines.first()) {
                (&Line::Declare(var), Some(&Line::Assign(assigned, value))) if var == assigned => {
                    self.definition((var, value))
                }
                (&Line::Declare(var), Some(&Line::Do(effect, Some(assigned))))
                    if var == assigned =>
                {
                    self.atomic_into(effect, self.declaration(var), self.signs.of_var(var))
                }
                _ => {
                    match line {
                        Line::If(condition, arms) => self.choice("", *condition, arms, depth),
                        Line::Loop(it) => self.repetition(it, depth),
                        _ => self
                            .simple(line)
                            .into_iter()
                            .for_each(|it| self.statements(depth, &it)),
                    }
                    continue;
                }
            };
            self.statements(depth, &text);
            lines = &lines[1..];
        }
    }

    fn choice(
        &mut self,
        before: &str,
        condition: Node,
        [then, otherwise]: &[Vec<Line>; 2],
        depth: usize,
    ) {
        let head = format!("{before}if ({})", self.plain(condition, Sign::Either));
        let is_demotion = |it: &Line| matches!(*it, Line::Do(it, _) if self.program.graph[it].op == Op::Call(Function::Demote));
        if let ([only], [], "") = (&then[..], &otherwise[..], before)
            && (matches!(only, Line::Jump(_)) || is_demotion(only))
            && let Some(jump) = self
                .simple(only)
                .filter(|it| !it.contains(';') && wrap::fits(depth, &format!("{head} {it};")))
        {
            return self.line(depth, &format!("{head} {jump};"));
        }
        self.line(depth, &format!("{head} {{"));
        self.block(then, depth + 1);
        match &otherwise[..] {
            [] => {}
            [Line::If(condition, arms)] => return self.choice("} else ", *condition, arms, depth),
            _ => {
                self.line(depth, "} else {");
                self.block(otherwise, depth + 1);
            }
        }
        self.line(depth, "}");
    }

    fn repetition(&mut self, it: &Loop, depth: usize) {
        let [test, repeats] = [it.test, it.repeats].map(|it| Some(self.plain(it?, Sign::Either)));
        let head = match (it.step, test) {
            _ if repeats.is_some() => "do".into(),
            (None, test) => format!("while ({})", test.unwrap_or("true".into())),
            (Some(step), test) => {
                let start = it.start.map(|start| {
                    if it.declares {
                        self.definition(start)
                    } else {
                        self.assignment(start)
                    }
                });
                format!(
                    "for ({};{}; {})",
                    start.unwrap_or_default(),
                    test.map_or(String::new(), |it| format!(" {it}")),
                    self.assignment(step)
                )
            }
        };
        self.line(depth, &format!("{head} {{"));
        self.block(&it.body, depth + 1);
        self.line(
            depth,
            &repeats.map_or("}".into(), |it| format!("}} while ({it});")),
        );
    }
}
