//! Bounds on integers.

use super::{Binary, Data, Function, Node, Op, Sign, Type};

/// What is known of an integer.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub most: u32,
    /// Its low bits that are 0.
    pub zeros: u32,
}

impl Range {
    const ANY: Self = Self {
        most: u32::MAX,
        zeros: 0,
    };

    pub fn of<'a>(data: &Data, argument: impl Fn(Node) -> (&'a Data, Self)) -> Self {
        let new = |most: Option<u32>, zeros: u32| Self {
            most: most.unwrap_or(u32::MAX),
            zeros: zeros.min(32),
        };
        if data.ty != Type::UINT {
            return Self::ANY;
        }
        let range = |at: usize| data.args.get(at).map_or(Self::ANY, |&it| argument(it).1);
        let (a, b, c) = (range(0), range(1), range(2));
        let constant = |at: usize| match argument(*data.args.get(at)?).0.op {
            Op::Const(bits) => Some(bits as u32),
            _ => None,
        };
        let (shift, is_signed) = (constant(1).filter(|&it| it < 32), data.sign == Sign::Signed);
        match (data.op, shift) {
            (Op::Const(bits), _) => new(Some(bits as u32), bits.trailing_zeros()),
            (Op::Select, _) => new(Some(b.most.max(c.most)), b.zeros.min(c.zeros)),
            (Op::Convert, _) if argument(data.args[0]).0.ty == Type::BOOL => new(Some(1), 0),
            _ if is_signed => Self::ANY,
            (Op::Binary(Binary::Add), _) => new(a.most.checked_add(b.most), a.zeros.min(b.zeros)),
            (Op::Binary(Binary::Mul), _) => new(a.most.checked_mul(b.most), a.zeros + b.zeros),
            (Op::Binary(Binary::Div), _) => {
                new(constant(1).and_then(|it| a.most.checked_div(it)), 0)
            }
            (Op::Binary(Binary::Rem), _) => new(constant(1).and_then(|it| it.checked_sub(1)), 0),
            (Op::Binary(Binary::And), _) => new(Some(a.most.min(b.most)), a.zeros.max(b.zeros)),
            (Op::Binary(Binary::Or | Binary::Xor), _) => {
                new(Some(ones_up_to(a.most | b.most)), a.zeros.min(b.zeros))
            }
            (Op::Binary(Binary::Shl), Some(by)) => new(a.most.checked_mul(1 << by), a.zeros + by),
            (Op::Binary(Binary::Shr), Some(by)) => {
                new(Some(a.most >> by), a.zeros.saturating_sub(by))
            }
            (Op::Call(Function::Min), _) => new(Some(a.most.min(b.most)), a.zeros.min(b.zeros)),
            (Op::Call(Function::Field), _) => new(
                constant(2).and_then(|it| Some(1u32.checked_shl(it)? - 1)),
                0,
            ),
            _ => Self::ANY,
        }
    }
}

pub fn ones_up_to(most: u32) -> u32 {
    u32::MAX.checked_shr(most.leading_zeros()).unwrap_or(0)
}
