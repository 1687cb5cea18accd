//! What game shaders do that breaks recompilers: small compute programs, each with the result that
//! the hardware's rules give. The interpreter must give it, and so must Vulkan, in the form that
//! the compiler chooses and in the wave form.

mod arithmetic;
mod buffers;
mod case;
mod faults;
mod flow;
mod jumps;
mod lanes;
mod masks;
mod modes;
mod ordering;
mod rays;
mod rdna;
mod sharing;
mod turns;
