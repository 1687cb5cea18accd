//! Chooses between `int` and `uint` for variables and members, by which needs the fewer conversions. Either
//! choice gives the same bits.

use cranelift_entity::SecondaryMap;

use super::{Line, walk};
use crate::source::tree::{
    Binary, Function, ImageOp, Kind, MemberId, Node, Op, Program, Role, Sign, Type, Var,
};

/// Above 0 for `int`.
type Votes = i32;

fn vote(sign: Sign) -> Votes {
    match sign {
        Sign::Signed => 1,
        Sign::Unsigned => -1,
        Sign::Either => 0,
    }
}

fn elected(votes: Votes) -> Sign {
    match votes {
        1.. => Sign::Signed,
        0 => Sign::Either,
        _ => Sign::Unsigned,
    }
}

pub struct Signs<'a> {
    program: &'a Program,
    vars: SecondaryMap<Var, Votes>,
    members: SecondaryMap<MemberId, Votes>,
}

impl<'a> Signs<'a> {
    pub fn new(program: &'a Program, lines: &[Line]) -> Self {
        let mut signs = Self {
            program,
            vars: SecondaryMap::new(),
            members: SecondaryMap::new(),
        };
        let mut values = Vec::new();
        walk(lines, &mut |it| values.extend(it.values()));
        for &(var, value) in values.iter().rev() {
            signs.want(
                value,
                var.map_or(Sign::Either, |it| elected(signs.vars[it])),
                1,
            );
        }
        signs
            .members
            .values_mut()
            .for_each(|it| *it = if *it > 0 { 1 } else { -1 });
        for (var, value) in values {
            let given = vote(signs.of(value));
            var.into_iter().for_each(|var| {
                signs.vars[var] += if signs.vars[var] == 0 { given } else { 0 } + given
            });
        }
        for var in program.vars.keys() {
            signs.vars[var] = if signs.vars[var] > 0 { 1 } else { -1 };
        }
        program
            .members
            .keys()
            .for_each(|it| signs.members[it] = if signs.members[it] > 0 { 1 } else { -1 });
        signs
    }

    /// The arguments that have the sign of the value itself, if it takes either.
    fn followers(&self, node: Node) -> &'a [Node] {
        let data = &self.program.graph[node];
        match data.op {
            Op::Binary(Binary::Shl | Binary::Shr) | Op::Call(Function::Field) => &data.args[..1],
            Op::Select => &data.args[1..],
            Op::Swizzle(_)
            | Op::Construct
            | Op::Not
            | Op::Neg
            | Op::Binary(_)
            | Op::Compare(_)
            | Op::Call(_)
            | Op::Convert => &data.args,
            _ => &[],
        }
    }

    /// `weight` is more where the very operation needs the sign, and less where it only passes a wish on.
    fn want(&mut self, node: Node, wanted: Sign, weight: Votes) {
        let data = &self.program.graph[node];
        let sign = if data.sign == Sign::Either && data.ty.kind == Kind::Uint {
            wanted
        } else {
            data.sign
        };
        match data.op {
            Op::Var(var) => self.vars[var] += weight * vote(wanted),
            Op::Member(member, _) => self.members[member] += weight * vote(wanted),
            _ => {}
        }
        for &arg in &data.args {
            let sign = match data.op {
                Op::Image(ImageOp::Write, _) if data.in_role(Role::Texel) == Some(arg) => {
                    self.of_global(data.args[0])
                }
                Op::Image(..) => Sign::Signed,
                Op::Store(id, _) if data.args.last() == Some(&arg) => {
                    self.of_kind(self.program.globals[id].ty)
                }
                _ if self.followers(node).contains(&arg) => sign,
                _ => Sign::Either,
            };
            self.want(arg, sign, if data.sign == Sign::Either { 1 } else { 3 });
        }
    }

    pub fn of_kind(&self, declared: Type) -> Sign {
        if declared.kind == Kind::Int {
            Sign::Signed
        } else {
            Sign::Unsigned
        }
    }

    /// That of the texels of an image.
    pub fn of_global(&self, load: Node) -> Sign {
        match self.program.graph[load].op {
            Op::Load(id) => self.of_kind(self.program.globals[id].ty),
            _ => Sign::Unsigned,
        }
    }

    pub fn of_var(&self, var: Var) -> Sign {
        elected(self.vars[var])
    }

    pub fn of_member(&self, id: MemberId) -> Sign {
        let member = &self.program.members[id];
        if member.is_inferred {
            elected(self.members[id])
        } else {
            self.of_kind(member.ty)
        }
    }

    /// The sign that most of some values have.
    pub fn of_most(&self, values: &[Node]) -> Sign {
        elected(values.iter().map(|&it| vote(self.of(it))).sum())
    }

    /// The sign that a value has by itself.
    pub fn of(&self, node: Node) -> Sign {
        let data = &self.program.graph[node];
        match data.op {
            _ if !matches!(data.ty.kind, Kind::Uint | Kind::Long) => Sign::Either,
            Op::Var(var) => self.of_var(var),
            Op::Member(member, _) => self.of_member(member),
            Op::Load(_) => self.of_global(node),
            Op::Image(ImageOp::Size, _) => Sign::Signed,
            Op::Image(..) => self.of_global(data.args[0]),
            Op::Atomic(..) => Sign::Unsigned,
            _ if data.sign != Sign::Either => data.sign,
            Op::Convert => Sign::Either,
            _ => self.of_most(self.followers(node)),
        }
    }
}
