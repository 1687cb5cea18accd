//! A shader for an Adreno. The JSON of its reflection has what a driver must be told.

use std::ffi::{CString, c_char, c_void};

use mersey::Shader;

use crate::boundary::{array, contain, explain, lend, required, write_text};

/// Gives the value of a constant. `content` is its entry in the reflection, as JSON.
pub type mersey_constant_value =
    Option<unsafe extern "C" fn(user: *mut c_void, content: *const c_char) -> u32>;

/// Gives the dwords that the binding with an index starts with, and sets `count`.
pub type mersey_binding_contents =
    Option<unsafe extern "C" fn(user: *mut c_void, index: u32, count: *mut usize) -> *const u32>;

/// If the host is an Adreno, the machine code: the two halves of each instruction, low first.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_shader_machine_code(
    shader: Option<&Shader>,
    count: Option<&mut usize>,
) -> *const u32 {
    lend(shader.and_then(Shader::machine_code), count)
}

/// That code in Mesa's syntax. The length is 0 for SPIR-V.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shader_assembly(
    shader: Option<&Shader>,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's buffer.
    contain(|| Some(unsafe { write_text(shader?.assembly().unwrap_or_default(), out, capacity) }))
}

/// A compute shader as a file for Mesa's computerator. If there can be none, the length is 0, and `out`
/// says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shader_computerator(
    shader: Option<&Shader>,
    value: mersey_constant_value,
    contents: mersey_binding_contents,
    user: *mut c_void,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    // SAFETY: they are the caller's functions, with their own argument, and the caller's buffer.
    unsafe {
        let text = explain(out, capacity, || {
            let (value, contents) = (
                required(value, "first callback")?,
                required(contents, "second callback")?,
            );
            let value = |content| {
                let json = serde_json::to_vec(&content)
                    .ok()
                    .and_then(|it| CString::new(it).ok());
                value(user, json.unwrap_or_default().as_ptr())
            };
            let contents = |index| {
                let mut count = 0;
                let first = contents(user, index, &raw mut count);
                array(first, count).to_vec()
            };
            required(shader, "shader")?
                .computerator(value, contents)
                .map_err(|it| it.to_string())
        });
        text.map_or(0, |it| write_text(it, out, capacity))
    }
}
