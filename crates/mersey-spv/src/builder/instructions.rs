//! A method for each row of the generated tables.

#![allow(
    clippy::too_many_arguments,
    reason = "they are the instruction's operands"
)]

use super::Section::*;
use super::emit::Place::{self, *};
use super::emit::{Shape, Yield};
use super::{Builder, Encode, Word};
use crate::operands::*;
use crate::spirv::{DebugPrintfOp, GlslStd450Op, Op, OpenClStdOp};
use crate::{Id, Label, ScopeId, SemanticsId, Type};

/// What a method returns for the id of its result.
trait Returned {
    fn from(id: Id) -> Self;
}

impl Returned for () {
    #[inline]
    fn from(_: Id) {}
}

impl Returned for Id {
    #[inline]
    fn from(id: Id) -> Id {
        id
    }
}

impl Returned for Type {
    #[inline]
    fn from(id: Id) -> Type {
        Type(id)
    }
}

macro_rules! instructions {
    ($($op:ident, $place:expr, $result:ident: $method:ident($($word:ident: $word_ty:ty),*)($($name:ident: $ty:ty),*) $(-> $returns:ty)?;)*) => {
        /// The instructions of SPIR-V and of its extensions.
        impl Builder {$(
            #[doc = concat!("`Op", stringify!($op), "`")]
            #[inline]
            pub fn $method(&mut self, $($word: $word_ty,)* $($name: $ty),*) $(-> $returns)? {
                let shape = const { Shape::new(Op::$op, $place, Yield::$result) };
                let head = |_builder: &mut Self| [$($word.word(_builder)),*];
                Returned::from(self.emit(shape, head, |_builder| { $($name.encode(_builder);)* }))
            }
        )*}
    };
}

/// An extended set that has methods.
trait Set {
    const NAME: &str;
    /// Its index in [`Builder::sets`].
    const INDEX: usize;
}

impl Set for GlslStd450Op {
    const NAME: &str = "GLSL.std.450";
    const INDEX: usize = 0;
}

impl Set for OpenClStdOp {
    const NAME: &str = "OpenCL.std";
    const INDEX: usize = 1;
}

impl Set for DebugPrintfOp {
    const NAME: &str = "NonSemantic.DebugPrintf";
    const INDEX: usize = 2;
}

impl Builder {
    #[inline]
    fn import<S: Set>(&mut self) -> Id {
        self.sets[S::INDEX].unwrap_or_else(|| self.first_import(S::NAME, S::INDEX))
    }

    #[cold]
    fn first_import(&mut self, name: &str, index: usize) -> Id {
        let set = self.aside(|builder| builder.ext_inst_import(name));
        *self.sets[index].insert(set)
    }
}

const EXTENDED: Shape = Shape::new(Op::ExtInst, Place::Block, Yield::Typed);

macro_rules! extended {
    ($set:ident: $($op:ident: $method:ident($($word:ident: $word_ty:ty),*)($($name:ident: $ty:ty),*);)*) => {
        #[doc = concat!("The instructions of [`", stringify!($set), "`]. The first call imports their set.")]
        impl Builder {$(
            #[doc = concat!("[`", stringify!($set), "::", stringify!($op), "`]")]
            #[inline]
            pub fn $method(&mut self, result_type: Type, $($word: $word_ty,)* $($name: $ty),*) -> Id {
                let set = self.import::<$set>();
                if let Some(need) = const { $set::$op.need() } {
                    self.require(need);
                }
                let head = |b: &mut Self| [result_type.word(b), set.0, $set::$op as u32, $($word.word(b)),*];
                self.emit(EXTENDED, head, |_builder| { $($name.encode(_builder);)* })
            }
        )*}
    };
}

include!("../generated/instructions.rs");
include!("../generated/extended.rs");
