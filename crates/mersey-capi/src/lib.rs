//! The C ABI. `tests/header.rs` generates `include/mersey.h` from it, so the comments are for C.
//!
//! A handle is a `Box` or a reference, in an `Option` since C can pass null. Every function runs
//! inside [`boundary::contain`].

#![allow(unsafe_code, reason = "C passes raw pointers")]
#![allow(non_camel_case_types, reason = "the names are C's")]
#![allow(
    clippy::missing_safety_doc,
    reason = "the top of the header has the rules for all pointers"
)]

mod adreno;
mod boundary;
mod cache;
mod compile;
mod draw;
mod guest;
mod heap;
mod input;
mod pages;
mod profile;
mod reflection;
/// cbindgen:ignore
mod vulkan;
