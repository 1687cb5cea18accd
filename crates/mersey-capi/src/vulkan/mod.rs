//! The Vulkan kit. `tests/header.rs` generates `include/mersey_vulkan.h` from this module.

mod bindings;
mod describe;
mod gpu;
mod heap;
mod passes;
mod pipeline;
mod resources;

use std::ffi::c_char;

use mersey::{Shader, Variant};

use crate::boundary::{explain, required};

/// Why a call failed.
struct Failure(String);

impl<T: ToString> From<T> for Failure {
    fn from(cause: T) -> Self {
        Self(cause.to_string())
    }
}

/// As [`explain`], for work that can fail in the kit's way too.
unsafe fn attempt<T>(
    why: *mut c_char,
    capacity: usize,
    work: impl FnOnce() -> Result<T, Failure>,
) -> Option<T> {
    // SAFETY: the caller's buffer has that capacity.
    unsafe { explain(why, capacity, || work().map_err(|it| it.0)) }
}

/// As [`required`], with no allocation unless it fails.
fn given<T>(argument: Option<T>, name: &str) -> Result<T, Failure> {
    Ok(required(argument, name)?)
}

fn shaders(variant: Option<&Variant>) -> Result<&[Shader], Failure> {
    Ok(given(variant, "variant")?.shaders()?)
}

/// The shaders of one of a variant's pipelines.
fn pipeline_of(variant: Option<&Variant>, pipeline: usize) -> Result<&[Shader], Failure> {
    let found = mersey_vulkan::pipelines(shaders(variant)?).nth(pipeline);
    found.ok_or_else(|| Failure(format!("the variant has no pipeline {pipeline}")))
}
