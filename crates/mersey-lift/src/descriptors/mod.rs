//! How each instruction gets its descriptors: from the CPU, which follows the plan that the
//! [`tracer`] makes, or else by a look-up in the heap.

mod look_ups;
mod stale;
mod stores;
mod tracer;

pub(crate) use self::look_ups::{host_usage, host_ways};
pub(crate) use self::stale::without_stale_words;
pub(crate) use self::stores::mark_late_insts;
pub(crate) use self::tracer::Tracer;
