//! Snapshots, compilers and variants.

use std::ffi::{c_char, c_void};

use mersey::{Compiler, Shader, Snapshot, Variant};

use crate::boundary::{array, contain, explain, required, text, write_array, write_text};

/// Writes a snapshot into a folder as a job, from which `mersey compile` makes the same modules.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_snapshot_save(
    snapshot: Option<&Snapshot>,
    folder: *const c_char,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's string and buffer.
    unsafe {
        let save = || {
            required(snapshot, "snapshot")?
                .save(text(folder, "folder")?.as_ref())
                .map_err(|error| error.to_string())
        };
        explain(why, capacity, save).is_some()
    }
}

/// A variant that was compiled from it does not need it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_snapshot_destroy(snapshot: Option<Box<Snapshot>>) {
    drop(snapshot);
}

/// Makes a compiler. It keeps its memory between compiles, so reuse it: one for each thread.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_compiler_create() -> Box<Compiler> {
    Box::default()
}

/// Its variants do not need it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_compiler_destroy(compiler: Option<Box<Compiler>>) {
    drop(compiler);
}

/// Compiles a snapshot. A failure is a variant too: see `mersey_variant_error`. Null only for a
/// null argument, or for a bug in mersey.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_compile(
    compiler: Option<&mut Compiler>,
    snapshot: Option<&Snapshot>,
) -> Option<Box<Variant>> {
    let snapshot = snapshot?;
    with_compiler(compiler?, |it| it.compile(snapshot))
}

pub(crate) fn with_compiler<T>(
    compiler: &mut Compiler,
    work: impl FnOnce(&mut Compiler) -> T,
) -> Option<Box<T>> {
    let result = contain(|| Some(Some(Box::new(work(compiler)))));
    if result.is_none() {
        // A panic may have left it in any state.
        *compiler = Compiler::default();
    }
    result
}

/// Makes every later shader keep the text of its IR, for `mersey_shader_ir`.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_compiler_keep_ir(compiler: Option<&mut Compiler>) {
    compiler.into_iter().for_each(Compiler::keep_ir);
}

/// Makes another handle to a variant, which keeps it and its shaders alive.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_variant_clone(variant: Option<&Variant>) -> Option<Box<Variant>> {
    variant.cloned().map(Box::new)
}

/// Gives up a handle from `mersey_compile` or `mersey_variant_clone`.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_variant_destroy(variant: Option<Box<Variant>>) {
    drop(variant);
}

/// Hashes its programs and its key.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_variant_id(variant: Option<&Variant>) -> u64 {
    contain(|| Some(variant?.id()))
}

/// Its shaders, in pipeline order. Null past the last, and for a variant that failed.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_variant_shader(
    variant: Option<&Variant>,
    index: usize,
) -> Option<&Shader> {
    contain(|| Some(variant?.shaders().ok()?.get(index)))
}

/// Why it failed, with a line for each cause. The length is 0 if it did not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_variant_error(
    variant: Option<&Variant>,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    contain(|| {
        let text = variant?.shaders().err().map(ToString::to_string);
        // SAFETY: it is the caller's buffer.
        Some(unsafe { write_text(text.unwrap_or_default(), out, capacity) })
    })
}

/// The same as JSON, in which each diagnostic has a stable `cause`. It is `null` if it did not
/// fail.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_variant_error_json(
    variant: Option<&Variant>,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    contain(|| {
        let json = serde_json::to_string(&variant?.shaders().err()).ok()?;
        // SAFETY: it is the caller's buffer.
        Some(unsafe { write_text(json, out, capacity) })
    })
}

/// It as one entry of a cache. Entries that are joined in any order are a cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_variant_bytes(
    variant: Option<&Variant>,
    out: *mut u8,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's array.
    contain(|| Some(unsafe { write_array(variant?.to_bytes(), out, capacity) }))
}

/// One of its pipeline states as such an entry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_variant_state_bytes(
    variant: Option<&Variant>,
    state: *const c_void,
    count: usize,
    out: *mut u8,
    capacity: usize,
) -> usize {
    contain(|| {
        // SAFETY: they are the caller's arrays.
        Some(unsafe {
            write_array(
                variant?.state_to_bytes(array(state.cast(), count)),
                out,
                capacity,
            )
        })
    })
}
