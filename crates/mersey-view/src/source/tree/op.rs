//! What a value is made by, and from what.

use smallvec::SmallVec;

use super::{Function, GlobalId, MemberId, Node, Point, Sign, Type, Var};

/// The components of a vector, or a few arguments.
pub type Lanes = SmallVec<[Node; 4]>;

/// On booleans, `And`, `Or` and `Xor` are logical.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

/// Only `Ne` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
}

impl Relation {
    pub fn swapped(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            _ => self,
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
        }
    }

    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Lt => a < b,
            Self::Le => a <= b,
            Self::Gt => a > b,
            Self::Ge => a >= b,
            Self::Eq => a == b,
            Self::Ne => a != b,
        }
    }
}

/// The lane of its source that each lane of a value takes.
pub type Swizzle = [u8; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    /// It takes what is expected, and then what to store.
    CompareSwap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    Sample,
    Gather(u8),
    Fetch,
    Read,
    Write,
    Size,
    QueryLod,
}

/// What an argument of an [`Op::Image`] is. They come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Image,
    Sampler,
    Coordinates,
    Reference,
    Texel,
    Bias,
    Lod,
    Dx,
    Dy,
    Offset,
    Sample,
    MinLod,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u64),
    /// A phi, or the result of an effect.
    Var(Var),
    /// A variable or an element of an array. An address comes before the index. A vector from an array
    /// of scalars is that element and those after it.
    Load(GlobalId),
    /// The arguments of a load, and the value. In a vector, that goes from this component on.
    Store(GlobalId, u8),
    /// The arguments of a load, and the operands. An image's coordinates and sample are indices too.
    Atomic(GlobalId, Atomic),
    /// A row of 16 bytes in a block of uniforms.
    Row(GlobalId, u32),
    /// A matrix whose columns are this many rows, from this one on. Its type is a column's. Once there are
    /// members, its arguments are the columns.
    Columns(GlobalId, u32, u8),
    /// What rows become: a member, or its nth vector if it is a matrix or an array.
    Member(MemberId, u32),
    /// This many columns of a member, from its nth vector on.
    Matrix(MemberId, u32, u8),
    /// A matrix times a vector, or a vector times a matrix.
    Transform,
    Swizzle(Swizzle),
    /// A vector from its parts, or from one scalar for every lane.
    Construct,
    /// The same bits as another type.
    Cast,
    /// The same number as another type.
    Convert,
    Select,
    /// Of a boolean, or of each bit.
    Not,
    Neg,
    Binary(Binary),
    Compare(Relation),
    /// Floats in any order. The first argument is the constant term.
    Sum,
    /// Floats in any order. The first argument is the constant factor.
    Product,
    Reciprocal,
    Call(Function),
    /// With a bit for each [`Role`] that has an argument.
    Image(ImageOp, u16),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Data {
    pub op: Op,
    pub ty: Type,
    pub args: Lanes,
    pub sign: Sign,
    /// It must be neither fused nor reordered.
    pub is_exact: bool,
    /// It cannot be had before this statement.
    pub at: Option<Point>,
}

impl Data {
    pub fn new(op: Op, ty: Type, args: &[Node]) -> Self {
        Self {
            op,
            ty,
            args: args.into(),
            sign: Sign::Either,
            is_exact: false,
            at: None,
        }
    }

    pub fn with_sign(self, sign: Sign) -> Self {
        Self { sign, ..self }
    }

    pub fn with_args(&self, args: Lanes) -> Self {
        Self { args, ..*self }
    }

    /// The argument of an image operation that has a role.
    pub fn in_role(&self, role: Role) -> Option<Node> {
        let Op::Image(_, roles) = self.op else {
            return None;
        };
        let bit = 1 << role as u16;
        (roles & bit != 0).then(|| self.args[(roles & (bit - 1)).count_ones() as usize])
    }

    /// Whether its arguments may come in any order.
    pub fn commutes(&self) -> bool {
        use Binary::*;
        match self.op {
            Op::Binary(op) => matches!(op, Add | Mul | And | Or | Xor),
            Op::Call(function) => matches!(function, Function::Min | Function::Max),
            op => matches!(op, Op::Sum | Op::Product),
        }
    }
}
