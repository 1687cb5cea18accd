//! What crosses the boundary: panics do not, and structures, arrays and text do.

use std::collections::VecDeque;
use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

/// Gives the default, which is 0, false or null, if `work` gives nothing or panics.
pub fn contain<T: Default>(work: impl FnOnce() -> Option<T>) -> T {
    catch_unwind(AssertUnwindSafe(work))
        .ok()
        .flatten()
        .unwrap_or_default()
}

/// As [`contain`], and says in the caller's buffer why there is no result.
pub unsafe fn explain<T>(
    why: *mut c_char,
    capacity: usize,
    work: impl FnOnce() -> Result<T, String>,
) -> Option<T> {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("a bug in mersey".into()));
    // SAFETY: the caller's buffer has that capacity.
    outcome
        .map_err(|message| unsafe { write_text(message, why, capacity) })
        .ok()
}

/// The mask of the bits whose conditions hold.
pub fn flags<const N: usize>(all: [(u32, bool); N]) -> u32 {
    all.into_iter().filter(|it| it.1).map(|it| it.0).sum()
}

pub fn required<T>(argument: Option<T>, name: &str) -> Result<T, String> {
    argument.ok_or_else(|| format!("the {name} is null"))
}

/// A `repr(C)` structure that opens with its size as a `usize`, and for which any bytes are valid.
/// A caller may have been compiled with an older, shorter one.
pub unsafe trait Extensible: Copy {}

/// The bytes that the caller's structure shares with ours, after the size.
unsafe fn shared_bytes<T: Extensible>(theirs: *const T) -> usize {
    // SAFETY: the structure opens with its size.
    let size = unsafe { theirs.cast::<usize>().read() };
    size.min(size_of::<T>()).saturating_sub(size_of::<usize>())
}

unsafe fn copy_fields<T>(from: *const T, to: *mut T, bytes: usize) {
    // SAFETY: both have that many bytes after their sizes.
    unsafe {
        ptr::copy_nonoverlapping(
            from.cast::<usize>().add(1).cast::<u8>(),
            to.cast::<usize>().add(1).cast(),
            bytes,
        )
    }
}

/// The caller's structure, with `defaults` for the fields that it lacks, or for all if it is null.
pub unsafe fn read<T: Extensible>(theirs: *const T, mut defaults: T) -> T {
    // SAFETY: it is the caller's structure, which opens with its size.
    if !theirs.is_null() && unsafe { theirs.cast::<usize>().read() } == size_of::<T>() {
        // SAFETY: it is the caller's structure, whole.
        return unsafe { theirs.read() };
    }
    if !theirs.is_null() {
        // SAFETY: the caller's structure is as long as it says.
        unsafe { copy_fields(theirs, &raw mut defaults, shared_bytes(theirs)) };
    }
    defaults
}

/// Fills the fields that the caller's structure has.
pub unsafe fn write<T: Extensible>(ours: T, theirs: *mut T) -> Option<bool> {
    // SAFETY: the caller's structure is as long as it says.
    let bytes = (!theirs.is_null())
        .then(|| unsafe { shared_bytes(theirs) })
        .filter(|&bytes| bytes > 0)?;
    // SAFETY: as above.
    unsafe { copy_fields(&raw const ours, theirs, bytes) };
    Some(true)
}

pub unsafe fn array<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if first.is_null() {
        return &[];
    }
    // SAFETY: the caller's array has that many elements.
    unsafe { slice::from_raw_parts(first, count) }
}

/// An array that stays ours, or null.
pub fn lend<T>(items: Option<&[T]>, count: Option<&mut usize>) -> *const T {
    count
        .into_iter()
        .for_each(|count| *count = items.map_or(0, <[T]>::len));
    items.map_or(ptr::null(), <[T]>::as_ptr)
}

/// The changes that have been taken from a table, and that the caller has yet to ask for.
#[derive(Default)]
pub struct Changes(VecDeque<Range<usize>>);

impl Changes {
    pub fn next(&mut self, more: Vec<Range<usize>>) -> Option<Range<u64>> {
        self.0.extend(more);
        self.0.pop_front().map(|it| it.start as u64..it.end as u64)
    }
}

/// Writes as many items as fit, and gives how many there are.
pub unsafe fn write_array<T>(
    items: impl IntoIterator<Item = T>,
    out: *mut T,
    capacity: usize,
) -> usize {
    let capacity = if out.is_null() { 0 } else { capacity };
    items.into_iter().fold(0, |count, item| {
        if count < capacity {
            // SAFETY: the caller's array has that capacity.
            unsafe { out.add(count).write(item) };
        }
        count + 1
    })
}

pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str, String> {
    let text = required(Some(text).filter(|it| !it.is_null()), name)?;
    // SAFETY: the caller's string ends with a NUL.
    unsafe { CStr::from_ptr(text) }
        .to_str()
        .map_err(|_| format!("the {name} is not UTF-8"))
}

/// Writes as `snprintf` does, but cuts only between characters.
pub unsafe fn write_text(text: impl Display, out: *mut c_char, capacity: usize) -> usize {
    let text = text.to_string();
    let kept = &text[..text.floor_char_boundary(capacity.saturating_sub(1))];
    // SAFETY: the caller's buffer has that capacity.
    unsafe { write_array(kept.bytes().chain([0]), out.cast(), capacity) };
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_stops_here() {
        assert_eq!(contain::<u32>(|| panic!("on purpose")), 0);
        let mut why = [1u8; 6];
        // SAFETY: the capacity is the array's.
        let outcome =
            unsafe { explain::<()>(why.as_mut_ptr().cast(), why.len(), || panic!("on purpose")) };
        assert_eq!((outcome, &why), (None, b"a bug\0"));
    }
}
