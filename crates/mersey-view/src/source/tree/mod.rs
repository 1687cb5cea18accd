//! The form in which a shader is raised: structured statements over a graph of values, in SSA.
//!
//! A value belongs to no statement, unless it says so with [`Data::at`]. Where it is computed, and
//! whether it gets a name, is decided last.

mod fold;
mod functions;
mod globals;
mod graph;
mod ids;
mod integers;
mod op;
mod order;
mod polynomial;
mod program;
mod range;
mod types;

pub use functions::{Function, Nature};
pub use globals::{Class, Global, ImageType, Length, Member};
pub use graph::Graph;
pub use ids::{GlobalId, MemberId, Node, Point, Var};
pub use op::{Atomic, Binary, Data, ImageOp, Lanes, Op, Relation, Role};
pub use order::Order;
pub use polynomial::Term;
pub use program::{Block, Move, Program, Statement, Target, Uses};
pub use types::{Kind, Sign, Type};
