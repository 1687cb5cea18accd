//! mersey's intermediate representation. This crate is internal: it may change in any release.
//!
//! # Values
//!
//! A [`Function`] is a graph of blocks in SSA form. Each [`Inst`] is a small `Copy` record in one
//! flat vector, and the [`Value`] that indexes it also names its result. Integers have no sign;
//! operations do. No value is ever undefined.
//!
//! # Two levels
//!
//! **Wave IR** describes a wave. A value is *uniform* (one for the wave) or *varying* (one for each
//! lane); a varying [`Type::Bool`] is a *mask*. Branches are uniform. Every instruction runs in
//! every lane, and each one that has an effect carries the mask of lanes in which it has it.
//!
//! **Thread IR** describes one invocation of the host. Branches may diverge, and the cross-lane
//! operations that remain work on the host's subgroup. Operations that only make sense for a wave
//! ([`Op::is_wave_only`]) are gone.
//!
//! # Order
//!
//! An instruction knows its block but not its place in it. Within a block the phis come first, then
//! the reads of locals, then the rest in the order in which they were made. So an instruction can
//! be added to any block at any time, and nothing is ever unlinked: a [`Schedule`] lists the
//! instructions that are live, and the others are not looked at again.
//!
//! Until a function is [structured](Structurer), its blocks are numbered so that every edge goes
//! forward, except those that go back to the header of a loop, and so that each loop is one range
//! of numbers that opens with its header. No two edges join the same two blocks.

mod append;
mod bounds;
mod builder;
mod correction;
mod diagnostic;
mod eval;
mod float;
mod flow;
mod footprint;
mod function;
mod generated;
mod lanes;
mod leaves;
mod logic;
mod miss;
mod module;
mod numbering;
mod op;
mod parse;
mod place;
mod primitive;
mod range;
mod schedule;
mod shader;
mod simplify;
mod structure;
mod table;
mod text;
mod types;
mod verify;
pub mod wide;
mod word;

pub use bounds::Bounds;
pub use builder::Builder;
pub use cranelift_entity::EntityRef;
pub use diagnostic::{Diagnostic, Diagnostics};
pub use eval::evaluate;
pub use float::Shape;
pub use flow::{Dominators, Loops};
pub use footprint::{Address, Aliasing, Extent, Footprint, Overlap, Reach, Region, Size};
pub use function::{
    Block, BlockData, Edge, Exit, Function, Inst, Level, LoopExits, MAX_LANES, Value,
};
pub use generated::{CornerUse, GeneratedStages, List};
pub use module::{DepthBound, DrawState, Mesh, Module, SHARED_MARGIN};
pub use op::{
    AtomicOp, Caching, Derivative, Lanes, Lod, Op, Prefix, Reduction, Relation, Sampling, Scope,
    TexelOffset, UNIFORM_DWORDS, swizzle_masks,
};
pub use parse::parse;
pub use place::{Array, Input, Output, Port, ResourceId, Space};
pub use primitive::{Domain, Geometry, Primitive, Spacing, Tessellation};
pub use range::Interval;
pub use schedule::Schedule;
pub use shader::{Graph, Launch, Shader, ThreadShader, WaveShader};
pub use structure::Structurer;
pub use table::Table;
pub use types::{SIGN, Type};
pub use verify::verify;
pub use word::Word;
