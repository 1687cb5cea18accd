//! Caches, in memory and in files.

use std::ffi::{c_char, c_void};

use mersey::{Cache, CacheFile, Draw, Profile, Snapshot, Variant};

use crate::boundary::{array, contain, explain, lend, required, text, write_array, write_text};

/// Is given the snapshot of each entry that is for another build or profile. Compile it, on any
/// thread, add the result, and destroy the snapshot. It must not use the cache that is being
/// loaded.
pub type mersey_stale_entry =
    Option<unsafe extern "C" fn(user: *mut c_void, snapshot: *mut Snapshot)>;

/// Makes an empty cache. It has no lock: look up from any threads while nothing is added.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_cache_create() -> Box<Cache> {
    Box::default()
}

/// Its variants end with it, unless they have other handles.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_cache_destroy(cache: Option<Box<Cache>>) {
    drop(cache);
}

/// The variant that serves a draw, or null. This pointer lasts until the cache next changes, and
/// the variant's shaders for as long as the cache. On a miss, `why` says which answer is new.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_cache_lookup<'a>(
    cache: Option<&'a Cache>,
    draw: Option<&Draw<'_>>,
    why: *mut c_char,
    capacity: usize,
) -> Option<&'a Variant> {
    contain(|| {
        // SAFETY: it is the caller's buffer.
        let tell = |miss| (!why.is_null()).then(|| unsafe { write_text(miss, why, capacity) });
        Some(cache?.lookup(draw?).map_err(tell).ok())
    })
}

/// Adds a variant, and keeps a handle of its own. False if it had an equal one.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_cache_insert(
    cache: Option<&mut Cache>,
    variant: Option<&Variant>,
) -> bool {
    contain(|| Some(cache?.insert(variant?.clone())))
}

/// How many variants it has.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_cache_count(cache: Option<&Cache>) -> usize {
    cache.map_or(0, Cache::len)
}

/// The id of each of its variants, in no particular order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_cache_ids(
    cache: Option<&Cache>,
    out: *mut u64,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's array.
    contain(|| Some(unsafe { write_array(cache?.variants().map(Variant::id), out, capacity) }))
}

/// The variant that has a `mersey_variant_id`, or null. It lasts as one from `mersey_cache_lookup` does.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_cache_get(cache: Option<&Cache>, id: u64) -> Option<&Variant> {
    cache?.get(id)
}

/// Keeps some bytes of yours with the variant that has an id: whatever else it takes to build a pipeline. A
/// variant may have any number of such states. False if it had this one, or if there is no such variant. It
/// moves no variant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_cache_insert_state(
    cache: Option<&mut Cache>,
    id: u64,
    state: *const c_void,
    count: usize,
) -> bool {
    // SAFETY: it is the caller's array.
    contain(|| Some(cache?.insert_state(id, unsafe { array(state.cast(), count) })))
}

/// One of a variant's states, which lasts as long as the cache and need not be aligned. Null past the last.
/// Those of a stale entry pass to the variant that is compiled from its snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_cache_state(
    cache: Option<&Cache>,
    id: u64,
    index: usize,
    count: Option<&mut usize>,
) -> *const c_void {
    lend(cache.and_then(|it| it.states(id).nth(index)), count).cast()
}

/// All its variants and their states, as a stored cache that has nothing stale or damaged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_cache_bytes(
    cache: Option<&Cache>,
    out: *mut u8,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's array.
    contain(|| Some(unsafe { write_array(cache?.to_bytes(), out, capacity) }))
}

/// How many bytes of a stored cache loading passes over: they are damaged, or of a later format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_cache_lost_bytes(bytes: *const u8, count: usize) -> usize {
    // SAFETY: it is the caller's array.
    let bytes = unsafe { array(bytes, count) };
    contain(|| {
        Some(
            Cache::default()
                .load(&Profile::default(), bytes.to_vec())
                .lost_bytes,
        )
    })
}

unsafe fn load(
    cache: &mut Cache,
    profile: &Profile,
    bytes: Vec<u8>,
    stale: mersey_stale_entry,
    user: *mut c_void,
) -> usize {
    let loaded = cache.load(profile, bytes);
    if let Some(stale) = stale {
        for snapshot in loaded.stale {
            // SAFETY: it is the caller's function, with its own argument.
            unsafe { stale(user, Box::into_raw(Box::new(snapshot))) };
        }
    }
    loaded.variants
}

/// Adds the entries of a stored cache, passing over what is damaged. Gives how many variants were
/// added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_cache_load(
    cache: Option<&mut Cache>,
    profile: Option<&Profile>,
    bytes: *const u8,
    count: usize,
    stale: mersey_stale_entry,
    user: *mut c_void,
) -> usize {
    // SAFETY: they are the caller's array and function.
    contain(|| Some(unsafe { load(cache?, profile?, array(bytes, count).to_vec(), stale, user) }))
}

/// Opens or makes a file that any number of processes can share, and loads it as
/// `mersey_cache_load` does. Null if that fails, or if the file is something else.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_cache_file_open(
    cache: Option<&mut Cache>,
    profile: Option<&Profile>,
    path: *const c_char,
    stale: mersey_stale_entry,
    user: *mut c_void,
    why: *mut c_char,
    capacity: usize,
) -> Option<Box<CacheFile>> {
    // SAFETY: they are the caller's string, function and buffer.
    unsafe {
        explain(why, capacity, || {
            let (cache, profile) = (required(cache, "cache")?, required(profile, "profile")?);
            let (file, bytes) =
                CacheFile::open(text(path, "path")?.as_ref()).map_err(|error| error.to_string())?;
            load(cache, profile, bytes, stale, user);
            Ok(Box::new(file))
        })
    }
}

/// Adds a variant to the end of the file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_cache_file_append(
    file: Option<&mut CacheFile>,
    variant: Option<&Variant>,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    let append = || {
        required(file, "file")?
            .append(required(variant, "variant")?)
            .map_err(|error| error.to_string())
    };
    // SAFETY: it is the caller's buffer.
    unsafe { explain(why, capacity, append) }.is_some()
}

/// Adds a pipeline state of a variant that the file has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_cache_file_append_state(
    file: Option<&mut CacheFile>,
    variant: Option<&Variant>,
    state: *const c_void,
    count: usize,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's array and buffer.
    unsafe {
        explain(why, capacity, || {
            required(file, "file")?
                .append_state(required(variant, "variant")?, array(state.cast(), count))
                .map_err(|error| error.to_string())
        })
    }
    .is_some()
}

/// Closes the file. Each entry was written when it was appended.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_cache_file_destroy(file: Option<Box<CacheFile>>) {
    drop(file);
}
