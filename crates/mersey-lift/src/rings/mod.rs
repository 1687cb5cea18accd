//! What passes between the stages of a draw.
//!
//! Before the rasteriser, the guest's stages talk through memory: rings in buffers, or LDS. The
//! host's have inputs and outputs. Compilers lay rings out as they like, so nothing here knows a
//! layout. A stage is lifted as the first vertex, primitive or patch of the first wave, and the
//! values that its addresses then take say what each access means. Take this hull shader:
//!
//! ```text
//! v_bfe_u32           v1, v1, 8, 5                    ; the thread's control point
//! v_lshlrev_b32       v1, 4, v1
//! buffer_store_dword  v2, v1, s[8:11], s6 offen offset:4
//! ```
//!
//! 1. `s6` is the offset in a ring that the hardware gave the wave, so [`find`] marks the store.
//! 2. Its [`addresses`] are 4 in thread 0, 20 in thread 1, and so on.
//! 3. The [`survey`] sees that each thread writes a dword of its own, 16 bytes from the next. So
//!    [`hull`] makes those one output of the control points, which is one of the [`ranges`].
//! 4. [`link`] turns the store into one to that output. A load of the domain shader that finds the
//!    address 20 becomes a read of control point 1.

mod addresses;
mod factors;
mod find;
mod hull;
pub(crate) mod layout;
mod link;
mod links;
mod patches;
mod ranges;
mod streams;
mod survey;
mod vertices;

pub(crate) use self::factors::{factor_order, tess_factor};
pub(crate) use self::find::mark_ring_accesses;
pub(crate) use self::layout::*;
pub(crate) use self::link::Linker;
pub use self::links::{Links, Supply};
pub(crate) use self::patches::Patches;
pub use self::streams::Streams;
pub(crate) use self::streams::vertex_size;
pub use self::survey::Rings;
pub(crate) use self::survey::outline;
pub(crate) use self::vertices::Vertices;
pub use self::vertices::needs_geometry_pass;
