//! The heap, and the list of misses.

use mersey::heap::{Element, Key};
use mersey::{Access, Binding, Heap, HeapArray, Misses, Profile, Resource};

use crate::boundary::{Changes, array, contain, lend, write, write_array};
use crate::draw::mersey_range;
use crate::reflection::{MERSEY_NONE, binding, mersey_binding};

/// The table in which shaders look up the T#s and S#s that have no bindings. docs/bindless.md takes
/// a draw through it.
pub struct mersey_heap {
    pub(crate) heap: Heap,
    set: u32,
    changes: Changes,
}

/// A descriptor, and what a shader wants it for.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_heap_key {
    /// The T#, or the S# and four zeros.
    pub words: [u32; 8],
    /// A number that only mersey reads.
    pub usage: u32,
}

impl From<mersey_heap_key> for Key {
    fn from(mersey_heap_key { words, usage }: mersey_heap_key) -> Self {
        Self { words, usage }
    }
}

/// Describes the binding with this number in the heap's set, which is the same for all the shaders of
/// a profile. False past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_profile_get_heap_binding(
    profile: Option<&Profile>,
    number: u32,
    out: *mut mersey_binding,
) -> bool {
    contain(|| {
        let profile = profile?;
        let arrays =
            HeapArray::all().map(|it| Resource::heap_array(it, it.fixed_length(profile.host())));
        let resource = [Resource::HeapTable, Resource::Misses]
            .into_iter()
            .chain(arrays)
            .find(|it| it.heap_binding() == Some(number))?;
        let ours = binding(&Binding::new(
            profile.options().heap_set,
            number,
            resource,
            Access::empty(),
        ))?;
        // SAFETY: it is the caller's structure.
        unsafe { write(ours, out) }
    })
}

/// Makes an empty heap.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_heap_create(profile: Option<&Profile>) -> Option<Box<mersey_heap>> {
    let (heap, set) = (Heap::new(profile?), profile?.options().heap_set);
    Some(Box::new(mersey_heap {
        heap,
        set,
        changes: Changes::default(),
    }))
}

/// Its words end with it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_heap_destroy(heap: Option<Box<mersey_heap>>) {
    drop(heap);
}

/// Gives the index of the element that `change` gives, and describes that.
unsafe fn describe(
    heap: Option<&mut mersey_heap>,
    out: *mut mersey_binding,
    change: impl FnOnce(&mut Heap) -> Option<Element>,
) -> u32 {
    let index = contain(|| {
        let heap = heap?;
        let element = change(&mut heap.heap)?;
        let ours = binding(&Binding::new(
            heap.set,
            element.array.binding(),
            element.resource,
            Access::empty(),
        ))?;
        // SAFETY: it is the caller's structure.
        unsafe {
            write(
                mersey_binding {
                    slot: MERSEY_NONE,
                    ..ours
                },
                out,
            )
        };
        Some(Some(element.index))
    });
    index.unwrap_or(MERSEY_NONE)
}

/// Adds a key. If that needs a new view or sampler, gives its index in the array at `out`'s binding:
/// make it of the key's words, as the rest of `out` says. Otherwise gives `MERSEY_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_heap_insert(
    heap: Option<&mut mersey_heap>,
    key: Option<&mersey_heap_key>,
    out: *mut mersey_binding,
) -> u32 {
    // SAFETY: it is the caller's structure.
    unsafe { describe(heap, out, |heap| heap.insert((*key?).into())) }
}

/// Takes a key out, and gives what inserting it gave. A later key may get the same index, so let the
/// draws that use the old element finish first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_heap_remove(
    heap: Option<&mut mersey_heap>,
    key: Option<&mersey_heap_key>,
    out: *mut mersey_binding,
) -> u32 {
    // SAFETY: it is the caller's structure.
    unsafe { describe(heap, out, |heap| heap.remove((*key?).into())) }
}

/// Whether it has a key.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_heap_contains(
    heap: Option<&mersey_heap>,
    key: Option<&mersey_heap_key>,
) -> bool {
    contain(|| Some(heap?.heap.contains((*key?).into())))
}

/// The contents of `MERSEY_RESOURCE_HEAP_TABLE`, which last until the heap is next changed.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_heap_words(
    heap: Option<&mersey_heap>,
    count: Option<&mut usize>,
) -> *const u32 {
    lend(heap.map(|it| it.heap.words()), count)
}

/// Takes the next range of bytes in those words that has changed. False if there is none. At first,
/// and when the table has grown, that is all of them.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_heap_take_change(
    heap: Option<&mut mersey_heap>,
    out: Option<&mut mersey_range>,
) -> bool {
    contain(|| {
        let (heap, out) = (heap?, out?);
        *out = heap.changes.next(heap.heap.take_changes())?.into();
        Some(true)
    })
}

/// The value for `MERSEY_WAYS_CONSTANT` that serves every key that it has had.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_heap_ways(heap: Option<&mersey_heap>) -> u32 {
    heap.map_or(0, |it| it.heap.ways())
}

/// What `MERSEY_RESOURCE_MISSES` must hold before a draw, to have about so many records.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_misses_blank(
    records: usize,
    out: *mut u32,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's array.
    contain(|| Some(unsafe { write_array(Misses::blank(records), out, capacity) }))
}

unsafe fn misses(words: *const u32, count: usize) -> Misses {
    // SAFETY: it is the caller's array.
    Misses::read(unsafe { array(words, count) })
}

/// The descriptors that the `count` words of that buffer list as not in the heap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_misses_descriptors(
    words: *const u32,
    count: usize,
    out: *mut mersey_heap_key,
    capacity: usize,
) -> usize {
    // SAFETY: they are the caller's arrays.
    contain(|| unsafe {
        let keys = misses(words, count).descriptors.into_iter();
        Some(write_array(
            keys.map(|Key { words, usage }| mersey_heap_key { words, usage }),
            out,
            capacity,
        ))
    })
}

/// The addresses of the unmapped pages that they list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_misses_pages(
    words: *const u32,
    count: usize,
    out: *mut u64,
    capacity: usize,
) -> usize {
    // SAFETY: they are the caller's arrays.
    contain(|| Some(unsafe { write_array(misses(words, count).pages, out, capacity) }))
}

/// Eight words for each T# that they list as not used exactly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_misses_approximated(
    words: *const u32,
    count: usize,
    out: *mut u32,
    capacity: usize,
) -> usize {
    contain(|| {
        // SAFETY: they are the caller's arrays.
        Some(unsafe {
            write_array(
                misses(words, count).approximated.into_flattened(),
                out,
                capacity,
            )
        })
    })
}

/// Whether something found no room, so that those lists are not complete.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_misses_overflowed(words: *const u32, count: usize) -> bool {
    // SAFETY: it is the caller's array.
    contain(|| Some(unsafe { misses(words, count) }.overflowed))
}
