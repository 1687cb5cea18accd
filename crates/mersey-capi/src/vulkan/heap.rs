//! The heap's descriptor set.

use std::ffi::c_char;

use mersey::{HeapArray, Misses, Profile, Variant};
use mersey_vulkan::{HeapSet, vk};

use super::gpu::mersey_vk_gpu;
use super::resources::{Callbacks, mersey_vk_resources};
use super::{attempt, given};
use crate::boundary::{array, contain, lend, write_array};
use crate::heap::{mersey_heap, mersey_heap_key};

/// Keeps a descriptor set equal to a heap. Every element is always written, if only with a null image, so
/// the set needs no flags.
pub struct mersey_vk_heap_set(pub(super) HeapSet);

/// Makes the set of an empty heap. `lengths` has that of each array, from binding 2 up, and its last stands
/// for those that it leaves out. An array that has a fixed length keeps it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_heap_set_create(
    profile: Option<&Profile>,
    lengths: *const u32,
    count: usize,
) -> Option<Box<mersey_vk_heap_set>> {
    // SAFETY: it is the caller's array.
    let lengths = unsafe { array(lengths, count) };
    let last = lengths.last()?;
    let length = |array| {
        *HeapArray::all()
            .zip(lengths)
            .find(|it| it.0 == array)
            .map_or(last, |it| it.1)
    };
    Some(Box::new(mersey_vk_heap_set(HeapSet::new(profile?, length))))
}

/// Makes a set with just the arrays that a variant reads, each no longer than it must be now. It suits a
/// device whose limits are too low for the whole heap.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_heap_set_create_cut(
    set: Option<&mersey_vk_heap_set>,
    variant: Option<&Variant>,
) -> Option<Box<mersey_vk_heap_set>> {
    contain(|| {
        Some(Some(Box::new(mersey_vk_heap_set(
            set?.0.cut_to(variant?.shaders().ok()?),
        ))))
    })
}

/// It holds no object of Vulkan's.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_heap_set_destroy(set: Option<Box<mersey_vk_heap_set>>) {
    drop(set);
}

/// The bindings of its set layout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_heap_set_bindings(
    set: Option<&mersey_vk_heap_set>,
    out: *mut vk::DescriptorSetLayoutBinding<'static>,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's array.
    contain(|| Some(unsafe { write_array(set?.0.layout_bindings(), out, capacity) }))
}

/// Inserts the descriptors that the `count` words of `MERSEY_RESOURCE_MISSES` list. `has_grown` may be null,
/// and tells whether any was new, so that the draws which missed would now get further. It fails at a key
/// whose array is full, and leaves that out of the heap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_heap_set_insert(
    set: Option<&mut mersey_vk_heap_set>,
    heap: Option<&mut mersey_heap>,
    misses: *const u32,
    count: usize,
    has_grown: Option<&mut bool>,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's array and buffer.
    let outcome = unsafe {
        attempt(why, capacity, || {
            Ok(given(set, "set")?.0.insert(
                &mut given(heap, "heap")?.heap,
                &Misses::read(array(misses, count)),
            )?)
        })
    };
    has_grown
        .into_iter()
        .for_each(|it| *it = outcome == Some(true));
    outcome.is_some()
}

/// Takes a key out of the heap, and makes its element null.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_heap_set_remove(
    set: Option<&mut mersey_vk_heap_set>,
    heap: Option<&mut mersey_heap>,
    key: Option<&mersey_heap_key>,
) {
    contain(|| {
        set?.0.remove(&mut heap?.heap, (*key?).into());
        Some(())
    })
}

/// Makes the next writes those of every element, as a new descriptor set needs.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_heap_set_reset(set: Option<&mut mersey_vk_heap_set>) {
    set.into_iter().for_each(|it| it.0.reset());
}

/// The writes of the elements that have changed since the last call, and of the heap's two buffers, which it
/// asks `own` for. Apply them while no command that uses the descriptor set is recorded or pending. They last
/// until `set` is next used. Null if it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_heap_set_writes<'a>(
    set: Option<&'a mut mersey_vk_heap_set>,
    gpu: Option<&mersey_vk_gpu>,
    handle: vk::DescriptorSet,
    resources: *const mersey_vk_resources,
    count: Option<&mut usize>,
    why: *mut c_char,
    capacity: usize,
) -> *const vk::WriteDescriptorSet<'a> {
    // SAFETY: they are the caller's structure and buffer.
    let writes = unsafe {
        attempt(why, capacity, || {
            given(set, "set")?.0.writes(
                &given(gpu, "gpu")?.gpu,
                handle,
                &mut Callbacks::read(resources),
            )
        })
    };
    lend(writes, count)
}
