//! Values as text, with the brackets that they need, and those that spare a reader the rules for bits.

use super::literals::{self, Meaning};
use super::{Dialect, Printer};
use crate::source::code::walk_value;
use crate::source::tree::{
    Binary, Class, Data, Function, Kind, Nature, Node, Op, Sign, Term, Type,
};

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Choice,
    Or,
    And,
    Comparison,
    /// Among themselves, and around a sum, these get brackets.
    Bits,
    Sum,
    Product,
    Prefix,
    Primary,
}

pub struct Text(pub String, pub Level);

impl Text {
    pub fn primary(text: String) -> Self {
        let level = if text.starts_with('-') {
            Level::Prefix
        } else {
            Level::Primary
        };
        Self(text, level)
    }

    /// The text, where at least this level is needed.
    pub fn at(self, level: Level) -> String {
        if self.1 < level {
            format!("({})", self.0)
        } else {
            self.0
        }
    }
}

pub fn operator(op: Binary, kind: Kind) -> (&'static str, Level) {
    match (op, kind) {
        (Binary::And, Kind::Bool) => ("&&", Level::And),
        (Binary::Or, Kind::Bool) => ("||", Level::Or),
        (Binary::Xor, Kind::Bool) => ("!=", Level::Comparison),
        (Binary::Add, _) => ("+", Level::Sum),
        (Binary::Sub, _) => ("-", Level::Sum),
        (Binary::Mul, _) => ("*", Level::Product),
        (Binary::Div, _) => ("/", Level::Product),
        (Binary::Rem, _) => ("%", Level::Product),
        (Binary::And, _) => ("&", Level::Bits),
        (Binary::Or, _) => ("|", Level::Bits),
        (Binary::Xor, _) => ("^", Level::Bits),
        (Binary::Shl, _) => ("<<", Level::Bits),
        (Binary::Shr, _) => (">>", Level::Bits),
    }
}

pub fn components(lanes: impl IntoIterator<Item = u8>) -> String {
    lanes
        .into_iter()
        .map(|it| char::from(b"xyzw"[usize::from(it)]))
        .collect()
}

fn first_of(signs: [Sign; 2]) -> Sign {
    signs
        .into_iter()
        .find(|&it| it != Sign::Either)
        .unwrap_or(Sign::Unsigned)
}

impl Printer<'_> {
    /// A value, which is converted if it is an integer of another sign.
    pub fn value(&mut self, node: Node, wanted: Sign) -> Text {
        let (ty, sign) = (
            self.program.graph[node].ty,
            first_of([self.signs.of(node), wanted]),
        );
        let text = self.as_sign(node, sign);
        match matches!(ty.kind, Kind::Uint | Kind::Long) && ![Sign::Either, sign].contains(&wanted)
        {
            true => Text::primary(format!("{}({})", self.type_name(ty, wanted), text.0)),
            false => text,
        }
    }

    pub fn plain(&mut self, node: Node, wanted: Sign) -> String {
        self.value(node, wanted).0
    }

    /// An index or a count, which may have either sign.
    pub fn index(&mut self, node: Node) -> Text {
        let is_small = self
            .program
            .graph
            .as_uint(node)
            .is_some_and(|it| it < 1 << 31);
        self.value(node, if is_small { Sign::Signed } else { Sign::Either })
    }

    /// A value with at least the lanes of `ty`.
    fn spread(&mut self, node: Node, ty: Type, sign: Sign) -> Text {
        let (text, own) = (self.value(node, sign), self.program.graph[node].ty);
        if own.lanes >= ty.lanes {
            return text;
        }
        let name = self.type_name(
            Type {
                lanes: ty.lanes,
                ..own
            },
            sign,
        );
        match self.dialect {
            Dialect::Glsl => Text::primary(format!("{name}({})", text.0)),
            Dialect::Hlsl => Text(
                format!("({name}){}", text.at(Level::Primary)),
                Level::Prefix,
            ),
        }
    }

    pub fn list(&mut self, nodes: &[Node], sign: Sign) -> String {
        Vec::from_iter(nodes.iter().map(|&it| self.plain(it, sign))).join(", ")
    }

    /// The function that gives the same bits as another kind.
    fn caster(&self, from: Kind, sign: Sign) -> &'static str {
        match (from, sign) {
            (Kind::Float, Sign::Signed) => self.either("floatBitsToInt", "asint"),
            (Kind::Float, _) => self.either("floatBitsToUint", "asuint"),
            (_, Sign::Signed) => self.either("intBitsToFloat", "asfloat"),
            _ => self.either("uintBitsToFloat", "asfloat"),
        }
    }

    fn float(&self, value: f32) -> Text {
        let by_bits = || {
            format!(
                "{}({:#x}u)",
                self.caster(Kind::Uint, Sign::Unsigned),
                value.to_bits()
            )
        };
        Text::primary(literals::float(value).unwrap_or_else(by_bits))
    }

    fn literal(&self, bits: u64, kind: Kind, sign: Sign, meaning: Meaning) -> Text {
        let (low, high) = (bits as u32, (bits >> 32) as u32);
        Text::primary(match kind {
            Kind::Bool => (bits != 0).to_string(),
            Kind::Float => return self.float(f32::from_bits(low)),
            Kind::Double => match literals::double(f64::from_bits(bits)) {
                Some(text) => text + self.either("lf", "L"),
                None => self.either(
                    format!("packDouble2x32(uvec2({low:#x}u, {high:#x}u))"),
                    format!("asdouble({low:#x}u, {high:#x}u)"),
                ),
            },
            Kind::Long if sign == Sign::Signed => format!("int64_t({bits:#x}ul)"),
            Kind::Long => format!("{bits:#x}ul"),
            _ => literals::integer(low, sign, meaning),
        })
    }

    fn as_sign(&mut self, node: Node, sign: Sign) -> Text {
        let (program, graph) = (self.program, &self.program.graph);
        let data = &graph[node];
        let primary = Text::primary;
        match (data.op, &data.args[..]) {
            (Op::Const(bits), _) => self.literal(bits, data.ty.kind, sign, Meaning::Number),
            (Op::Var(var), _) => primary(self.names.vars[var].clone()),
            (Op::Load(id), path) => primary(self.load(id, path, data.ty)),
            (Op::Member(id, vector), _) => {
                let columns = u32::from(program.members[id].columns);
                let column = if columns > 1 {
                    format!("[{}]", vector % columns)
                } else {
                    String::new()
                };
                primary(self.member(id, vector) + &column)
            }
            (Op::Matrix(id, vector, columns), _) => {
                let (member, whole, name) = (
                    &program.members[id],
                    self.member(id, vector),
                    self.matrix_name(data.ty, columns),
                );
                primary(match (member.ty, member.columns) == (data.ty, columns) {
                    true => whole,
                    false => self.either(format!("{name}({whole})"), format!("({name}){whole}")),
                })
            }
            (Op::Columns(.., count), columns) => primary(format!(
                "{}({})",
                self.matrix_name(data.ty, count),
                self.list(columns, sign)
            )),
            (Op::Transform, &[a, b]) => {
                let [a, b] = [a, b].map(|it| self.value(it, sign));
                match self.dialect {
                    Dialect::Glsl => Text(
                        format!("{} * {}", a.at(Level::Prefix), b.at(Level::Prefix)),
                        Level::Product,
                    ),
                    Dialect::Hlsl => primary(format!("mul({}, {})", b.0, a.0)),
                }
            }
            (Op::Swizzle(_), &[source]) => {
                let (lanes, reads_divisor) = (graph.as_swizzle(node).1, self.used.depth_divisor);
                let source_text = self.value(source, sign).at(Level::Primary);
                if matches!(graph[source].op, Op::Load(id) if program.globals[id].class == Class::Input)
                    && !lanes.contains(&3)
                {
                    self.used.depth_divisor = reads_divisor;
                }
                primary(format!("{source_text}.{}", components(lanes)))
            }
            (Op::Construct, &[only]) => self.spread(only, data.ty, sign),
            (Op::Construct, parts) => primary(format!(
                "{}({})",
                self.type_name(data.ty, sign),
                self.list(parts, sign)
            )),
            (Op::Cast, &[source]) => {
                let (from, sign) = (
                    graph[source].ty.kind,
                    first_of([self.signs.of(source), sign]),
                );
                primary(format!(
                    "{}({})",
                    self.caster(from, sign),
                    self.plain(source, sign)
                ))
            }
            (Op::Convert, &[source]) => primary(format!(
                "{}({})",
                self.type_name(data.ty, sign),
                self.plain(source, data.sign)
            )),
            (Op::Select, &[condition, a, b]) => {
                let condition = self.value(condition, sign).at(Level::Or);
                let [a, b] = [(a, Level::Or), (b, Level::Choice)]
                    .map(|it| self.spread(it.0, data.ty, sign).at(it.1));
                Text(format!("{condition} ? {a} : {b}"), Level::Choice)
            }
            (Op::Not | Op::Neg, &[value]) => {
                let prefix = if data.op == Op::Neg {
                    "-"
                } else if data.ty.kind == Kind::Bool {
                    "!"
                } else {
                    "~"
                };
                Text(
                    format!("{prefix}{}", self.value(value, sign).at(Level::Primary)),
                    Level::Prefix,
                )
            }
            (Op::Binary(op), &[a, b]) => self.binary(data, op, [a, b], sign),
            (Op::Compare(relation), sides @ &[a, b]) => {
                // People write what varies first.
                let varies = |side| {
                    let mut varies = false;
                    walk_value(graph, side, &mut |it| {
                        varies |= matches!(graph[it].op, Op::Var(_) | Op::Load(_))
                    });
                    varies
                };
                let (relation, a, b) = if varies(b) && !varies(a) {
                    (relation.swapped(), b, a)
                } else {
                    (relation, a, b)
                };
                let symbol = ["<", "<=", ">", ">=", "==", "!="][relation as usize];
                let sign = first_of([data.sign, self.signs.of_most(sides)]);
                let [a, b] = [a, b].map(|it| self.value(it, sign).at(Level::Sum));
                Text(format!("{a} {symbol} {b}"), Level::Comparison)
            }
            (Op::Sum, terms) => self.sum(terms),
            (Op::Product | Op::Reciprocal, _) => self.product(graph.term(node)),
            (Op::Call(function), _) => primary(self.call(function, data, sign)),
            (Op::Image(op, _), _) => primary(self.image(op, data)),
            (op, _) => unreachable!("{op:?} is no value of a line"),
        }
    }

    /// The operator and the right side of `a op b`. A constant below 0 is subtracted.
    pub fn right_side(&mut self, op: Binary, b: Node, sign: Sign) -> (Binary, Text) {
        let (graph, kind) = (&self.program.graph, self.program.graph[b].ty.kind);
        match (op, graph.as_uint(b), graph.as_float(b)) {
            (Binary::Shl | Binary::Shr, ..) => (op, self.index(b)),
            (Binary::Add, Some(bits), _) if (-0xffff..0).contains(&(bits as i32)) => (
                Binary::Sub,
                self.literal(bits.wrapping_neg().into(), kind, sign, Meaning::Number),
            ),
            (Binary::Add, ..) if let Some([negated]) = graph.made_by(b, Op::Neg) => {
                (Binary::Sub, self.value(negated, sign))
            }
            (Binary::Add, _, Some(value)) if value < 0.0 => (Binary::Sub, self.float(-value)),
            (Binary::And | Binary::Or | Binary::Xor, Some(bits), _) => {
                (op, self.literal(bits.into(), kind, sign, Meaning::Bits))
            }
            _ => (op, self.value(b, sign)),
        }
    }

    fn binary(&mut self, data: &Data, op: Binary, [a, b]: [Node; 2], sign: Sign) -> Text {
        let is_shift = matches!(op, Binary::Shl | Binary::Shr);
        let left = if is_shift {
            self.spread(a, data.ty, sign)
        } else {
            self.value(a, sign)
        };
        let (op, right) = self.right_side(op, b, sign);
        let (symbol, level) = operator(op, data.ty.kind);
        let continues = |node: Node| self.program.graph[node].op == data.op && !is_shift;
        let [left_level, right_level] = match level {
            Level::Or | Level::And => [a, b].map(|it| {
                if continues(it) {
                    level
                } else {
                    Level::Comparison
                }
            }),
            Level::Comparison => [Level::Sum; 2],
            Level::Bits => [
                if continues(a) { level } else { Level::Prefix },
                Level::Prefix,
            ],
            Level::Sum if op == Binary::Add && continues(b) && data.ty.kind == Kind::Uint => {
                [level; 2]
            }
            Level::Sum => [level, Level::Product],
            _ => [level, Level::Prefix],
        };
        Text(
            format!("{} {symbol} {}", left.at(left_level), right.at(right_level)),
            level,
        )
    }

    /// A constant comes last, unless that would put a minus first.
    pub fn sum(&mut self, terms: &[Node]) -> Text {
        let graph = &self.program.graph;
        let mut terms = Vec::from_iter(
            terms
                .iter()
                .map(|&it| graph.term(it))
                .filter(|it| it.coefficient != 0.0 || !it.factors.is_empty()),
        );
        let lane = |it: &Term| {
            it.factors
                .iter()
                .filter(|&&it| !graph.is_literal(it))
                .map(|&it| graph.as_swizzle(it))
                .max()
        };
        terms.sort_by_cached_key(|it| (lane(it).is_none(), lane(it)));
        let first = terms
            .iter()
            .position(|it| it.coefficient > 0.0)
            .unwrap_or(0);
        let mut text = self.product(terms.remove(first));
        for term in terms {
            let (symbol, sign) = if term.coefficient < 0.0 {
                ("-", -1.0)
            } else {
                ("+", 1.0)
            };
            text = Text(
                format!(
                    "{} {symbol} {}",
                    text.at(Level::Sum),
                    self.product(term.times(sign)).at(Level::Product)
                ),
                Level::Sum,
            );
        }
        text
    }

    pub fn product(
        &mut self,
        Term {
            coefficient,
            mut factors,
        }: Term,
    ) -> Text {
        let graph = &self.program.graph;
        let (mut above, mut below) = (Vec::new(), Vec::new());
        factors.sort_by_key(|&it| graph[it].ty.lanes == 1);
        for factor in factors {
            match graph.made_by(factor, Op::Reciprocal) {
                Some([divisor]) => below.push(self.value(divisor, Sign::Either)),
                None => above.push(self.value(factor, Sign::Either)),
            }
        }
        let is_negated = coefficient < 0.0 && !above.is_empty();
        let size = if is_negated {
            -coefficient
        } else {
            coefficient
        };
        match literals::divisor(size) {
            _ if above.is_empty() => above.push(self.float(size)),
            _ if size == 1.0 => {}
            Some(divisor) => below.push(self.float(divisor)),
            None => above.insert(0, self.float(size)),
        }
        let mut parts = above
            .into_iter()
            .map(|it| ("*", it))
            .chain(below.into_iter().map(|it| ("/", it)));
        let mut text = parts.next().expect("there is a numerator").1;
        if is_negated {
            text = Text(format!("-{}", text.at(Level::Primary)), Level::Prefix);
        }
        parts.fold(text, |text, (symbol, part)| {
            Text(
                format!(
                    "{} {symbol} {}",
                    text.at(Level::Product),
                    part.at(Level::Prefix)
                ),
                Level::Product,
            )
        })
    }

    pub fn call(&mut self, function: Function, data: &Data, sign: Sign) -> String {
        let graph = &self.program.graph;
        let is_saturation = |it: &[Node]| {
            it[1..]
                .iter()
                .map(|&it| graph.as_float(it))
                .eq([Some(0.0), Some(1.0)])
        };
        let spelling = match (self.dialect, function) {
            (Dialect::Hlsl, Function::Clamp) if is_saturation(&data.args) => "saturate($0)",
            (Dialect::Hlsl, Function::Fma) if data.is_exact || data.ty.kind == Kind::Double => {
                "fma"
            }
            _ => function.spellings()[self.dialect as usize],
        };
        if spelling.is_empty() {
            self.refuse(format!("HLSL has nothing like {}", function.spellings()[0]));
        }
        // It would make singles of them.
        let takes_doubles = matches!(
            function,
            Function::Abs | Function::Min | Function::Max | Function::Clamp | Function::Fma
        );
        if self.dialect == Dialect::Hlsl
            && data.ty.kind == Kind::Double
            && function.nature() == Nature::Lanewise
            && !takes_doubles
        {
            self.refuse(format!(
                "HLSL has nothing like {} for doubles",
                function.spellings()[0]
            ));
        }
        self.define_helper(function, data, sign);
        let scalars = data
            .args
            .iter()
            .rev()
            .fold(0, |mask, &it| mask << 1 | u8::from(graph[it].ty.lanes == 1));
        let allowed = function.scalar_arguments();
        let mut argument = |at: usize, sign| match function.nature() {
            Nature::Lanewise if scalars & allowed != allowed || allowed >> at & 1 == 0 => {
                self.spread(data.args[at], data.ty, sign).0
            }
            _ => self.plain(data.args[at], sign),
        };
        let mut pieces = spelling.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        if !spelling.contains('$') {
            return format!(
                "{text}({})",
                Vec::from_iter((0..data.args.len()).map(|at| argument(at, sign))).join(", ")
            );
        }
        for piece in pieces.filter(|it| !it.is_empty()) {
            let (sign, piece) = piece
                .strip_prefix('i')
                .map_or((sign, piece), |it| (Sign::Signed, it));
            text += &(argument(usize::from(piece.as_bytes()[0] - b'0'), sign) + &piece[1..]);
        }
        text
    }
}
