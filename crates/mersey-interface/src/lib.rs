//! Plain data that mersey's front and back ends share with its users.
//!
//! This crate is internal: use these types through the `mersey` crate. Functions hidden from the
//! documentation exist for mersey's other crates and may change in any release.

mod binding;
mod diagnostic;
mod guest;
mod host;
mod options;
mod preset;
mod reflection;
mod stages;

pub use binding::{
    Access, Binding, Constant, ConstantPlace, Constants, ImageView, NumberClass, Resource,
    SamplerControl, Slot, ViewFormat, page_table,
};
pub use diagnostic::{Cause, Diagnostic};
pub use guest::{Memory, Registers};
pub use host::{Features, Host, Quirks};
pub use options::{Form, Options};
pub use preset::Preset;
pub use reflection::{HostStage, Outcome, Reflection, Workgroup};
pub use stages::{
    Content, InputRate, Interpolation, Stream, Target, Topology, Varying, VertexInput,
};
