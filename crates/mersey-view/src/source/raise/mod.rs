//! The passes that raise scalar code to what a person would write.

mod built_ins;
mod dots;
mod flags;
mod idioms;
mod kinship;
mod matrices;
mod members;
mod packs;

mod reassociate;
mod retype;
mod vectorize;

pub use members::Declared;

use super::Floats;
use super::tree::{GlobalId, Program};

/// `declared` gives the members that a block of uniforms is known to have.
pub fn raise(program: &mut Program, declared: impl Fn(&Program, GlobalId) -> Declared) {
    let is_relaxed = program.graph.floats == Floats::Relaxed;
    flags::thread(program);
    built_ins::rejoin(program);
    retype::retype(program);
    if is_relaxed {
        reassociate::flatten(program);
    }
    let mut kinship = kinship::Kinship::default();
    if is_relaxed {
        dots::find(program, &mut kinship);
    }
    vectorize::pack(program, &mut kinship);
    if is_relaxed {
        idioms::recognise(program);
    }
    members::assign(program, declared);
}
