//! Plain data that mersey's front and back ends share with its users.
//!
//! This crate is internal: use these types through the `mersey` crate. Functions hidden from the
//! documentation exist for mersey's other crates and may change in any release.

pub mod adreno;
mod binding;
mod constant;
mod description;
mod diagnostic;
mod format_set;
mod groups;
mod guest;
mod host;
mod layout;
mod options;
mod preset;
mod reflection;
mod stages;

pub use binding::heap::{self, HeapArray};
pub use binding::{
    Access, Array, Binding, DescriptorType, ImageView, NumberClass, Resource, SamplerControl, Slot,
    ViewFormat, page_table,
};
pub use constant::{Constant, ConstantPlace, Constants};
pub use description::{Chain, Description};
pub use diagnostic::{Cause, Diagnostic};
pub use format_set::FormatSet;
pub use groups::{Groups, arguments};
pub use guest::{Console, FlatMemory, Memory, Registers};
pub use host::{Denormals, Features, Host, Quirks};
pub use layout::{Layout, StageLayout};
pub use options::{Form, Options, SpirvVersion, Tweak};
pub use preset::Preset;
pub use reflection::{Outcome, Pattern, Reflection, Workgroup};
pub use stages::{
    Content, HostStage, InputRate, Interpolation, Stream, Target, Topology, Varying, VertexInput,
};
