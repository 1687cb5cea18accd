//! Small draws in assembly, whose pictures follow from arithmetic. Each runs under the validation
//! layer, and is also compiled for a host with every feature and for each preset.

mod geometry;
mod heap;
mod images;
mod inputs;
#[path = "../judges/mod.rs"]
mod judges;
mod lds;
mod lists;
mod outputs;
mod primitives;
mod scaling;
mod scene;
mod tessellation;
mod vertices;
