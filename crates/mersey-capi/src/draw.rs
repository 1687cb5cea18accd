//! The first call of every draw, and what it finds.

use std::ptr::NonNull;

use mersey::{Draw, Placement, Profile, Resolver, Shader, Slot, Snapshot, Stage, Work};

use crate::boundary::{Extensible, array, contain, flags, read, write_array};
use crate::guest::{Guest, mersey_guest};

/// The linked stages of a draw.
pub const MERSEY_WORK_DRAW: u32 = 0;
/// The compute stage.
pub const MERSEY_WORK_DISPATCH: u32 = 1;
/// Plus a `MERSEY_STAGE_`: that stage alone, with every output at its documented location.
pub const MERSEY_WORK_ALONE: u32 = 16;

/// Resolving met memory that is not mapped.
pub const MERSEY_DRAW_MISSED_MEMORY: u32 = 1 << 0;

/// Finds the programs, descriptors and constants of draws. Keep one on each thread that records
/// them.
pub struct mersey_resolver {
    /// It borrows from `parts`, so it is dropped before those change.
    draw: Option<Draw<'static>>,
    /// From a `Box`. As one it would claim to be the only way to them.
    parts: NonNull<(Resolver, Guest)>,
}

impl mersey_resolver {
    /// The resolver, whose last draw is ended.
    fn idle(&mut self) -> &mut Resolver {
        self.draw = None;
        // SAFETY: nothing borrows from the parts any more.
        &mut unsafe { self.parts.as_mut() }.0
    }
}

impl Drop for mersey_resolver {
    fn drop(&mut self) {
        self.draw = None;
        // SAFETY: it came from a `Box`, and nothing borrows from it any more.
        drop(unsafe { Box::from_raw(self.parts.as_ptr()) });
    }
}

/// Addresses or offsets from `start` up to `end`.
#[repr(C)]
pub struct mersey_range {
    pub start: u64,
    pub end: u64,
}

/// The stage that a `MERSEY_STAGE_` names.
pub(crate) fn stage(number: u32) -> Option<Stage> {
    use Stage::*;
    [Vs, Ps, Cs, Es, Gs, Ls, Hs]
        .into_iter()
        .find(|&it| it as u32 == number)
}

/// Makes a resolver that knows no program yet.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_resolver_create(
    profile: Option<&Profile>,
) -> Option<Box<mersey_resolver>> {
    let parts = NonNull::from(Box::leak(Box::new((Resolver::new(profile?), Guest::EMPTY))));
    Some(Box::new(mersey_resolver { draw: None, parts }))
}

/// Its last draw ends with it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_resolver_destroy(resolver: Option<Box<mersey_resolver>>) {
    drop(resolver);
}

/// From now on, knows a program by its address and does not compare its code. Then call
/// `mersey_resolver_invalidate` whenever the guest overwrites code. It ends the resolver's last draw.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_resolver_trust_code(resolver: Option<&mut mersey_resolver>) {
    if let Some(resolver) = resolver {
        resolver.idle().trust_code();
    }
}

/// Forgets every program whose code overlaps these addresses. It ends the resolver's last draw.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_resolver_invalidate(
    resolver: Option<&mut mersey_resolver>,
    addresses: mersey_range,
) {
    contain(|| {
        resolver?.idle().invalidate(addresses.start..addresses.end);
        Some(())
    })
}

/// Resolves a `MERSEY_WORK_`. The draw lasts until the resolver is next used, and the guest's
/// registers and memory must stay as they are until then. Null only for a wrong argument.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_resolve(
    resolver: Option<&mut mersey_resolver>,
    guest: *const mersey_guest,
    work: u32,
) -> Option<&Draw<'static>> {
    contain(|| {
        let work = match work {
            MERSEY_WORK_DRAW => Work::Draw,
            MERSEY_WORK_DISPATCH => Work::Dispatch,
            _ => Work::Alone(stage(work.wrapping_sub(MERSEY_WORK_ALONE))?),
        };
        let handle = resolver.filter(|_| !guest.is_null())?;
        handle.draw = None;
        // SAFETY: nothing borrows from the parts any more, and they stay in place until the next
        // draw.
        let (resolver, own) = unsafe { handle.parts.as_mut() };
        // SAFETY: it is the caller's structure.
        *own = unsafe { Guest::read(guest) };
        handle.draw = Some(resolver.resolve(work, &*own, &*own));
        Some(handle.draw.as_ref())
    })
}

/// A hash of its programs and the profile, which all their variants share.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_draw_programs_id(draw: Option<&Draw<'_>>) -> u64 {
    draw.map_or(0, Draw::programs_id)
}

/// Its `MERSEY_DRAW_` bits.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_draw_flags(draw: Option<&Draw<'_>>) -> u32 {
    draw.map_or(0, |draw| {
        flags([(MERSEY_DRAW_MISSED_MEMORY, draw.missed_memory())])
    })
}

impl From<std::ops::Range<u64>> for mersey_range {
    fn from(range: std::ops::Range<u64>) -> Self {
        Self {
            start: range.start,
            end: range.end,
        }
    }
}

/// The guest memory that resolving read. If the GPU has yet to write any of it, wait and resolve
/// again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_draw_ranges_read(
    draw: Option<&Draw<'_>>,
    out: *mut mersey_range,
    capacity: usize,
) -> usize {
    contain(|| {
        let ranges = draw?.ranges_read().iter().cloned().map(Into::into);
        // SAFETY: it is the caller's array.
        Some(unsafe { write_array(ranges, out, capacity) })
    })
}

/// The guest memory that its programs came from.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_draw_code_ranges(
    draw: Option<&Draw<'_>>,
    out: *mut mersey_range,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's array.
    contain(|| Some(unsafe { write_array(draw?.code_ranges().map(Into::into), out, capacity) }))
}

/// The words behind a shader's binding with this index: 4 for a V# or an S# and 8 for a T#. A null
/// descriptor is all zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_draw_descriptors(
    draw: Option<&Draw<'_>>,
    shader: Option<&Shader>,
    index: usize,
    out: *mut u32,
    capacity: usize,
) -> usize {
    contain(|| {
        let (draw, shader) = (draw?, shader?);
        let binding = shader.reflection().bindings.get(index)?;
        // SAFETY: it is the caller's array.
        Some(unsafe {
            write_array(
                draw.descriptors(shader, binding).flatten().copied(),
                out,
                capacity,
            )
        })
    })
}

/// The four words of the colour that the S# of a sampler's binding names in the guest's table of border
/// colours. They are zeros for any other S#, and there are none for any other binding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_draw_border_color(
    draw: Option<&Draw<'_>>,
    shader: Option<&Shader>,
    index: usize,
    out: *mut u32,
    capacity: usize,
) -> usize {
    contain(|| {
        let color = draw?.border_color(shader?, shader?.reflection().bindings.get(index)?)?;
        // SAFETY: it is the caller's array.
        Some(unsafe { write_array(color, out, capacity) })
    })
}

/// The four words of the V# of a vertex input or a stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_draw_buffer(
    draw: Option<&Draw<'_>>,
    shader: Option<&Shader>,
    slot: u32,
    out: *mut u32,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's array.
    contain(|| Some(unsafe { write_array(draw?.buffer(shader?, Slot(slot)), out, capacity) }))
}

/// The values of a shader's constants.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_draw_constants(
    draw: Option<&Draw<'_>>,
    shader: Option<&Shader>,
    out: *mut u32,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's array.
    contain(|| Some(unsafe { write_array(draw?.constants(shader?), out, capacity) }))
}

/// Where you have put what a shader works on, as far as that shapes its constants. None of it makes a variant.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct mersey_placement {
    pub size: usize,
    /// For each of the shader's bindings that is a `MERSEY_RESOURCE_BUFFER`, the offset in your `VkBuffer` of
    /// the byte at the V#'s address. Bind it from there, rounded down to `buffer_alignment`. The offset must
    /// have the address's two lowest bits, and be the same for two bindings of one V#. Past the end of the
    /// array, a buffer is aligned as its address is.
    pub offsets: *const u64,
    pub offset_count: usize,
    /// With `MERSEY_OPTION_SCALING`, the width and the height of the targets over the guest's. 0 stands for 1.
    pub target_scale: [f32; 2],
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers and a raw pointer.
unsafe impl Extensible for mersey_placement {}

/// The same, for a caller who moves buffers or scales targets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_draw_placed_constants(
    draw: Option<&Draw<'_>>,
    shader: Option<&Shader>,
    placement: *const mersey_placement,
    out: *mut u32,
    capacity: usize,
) -> usize {
    // SAFETY: they are the caller's structure and arrays.
    contain(|| unsafe {
        let (theirs, mut ours) = (
            read(placement, mersey_placement::default()),
            Placement::default(),
        );
        ours.offsets = array(theirs.offsets, theirs.offset_count);
        ours.target_scale = theirs
            .target_scale
            .map(|it| if it == 0.0 { 1.0 } else { it });
        Some(write_array(
            draw?.placed_constants(shader?, ours),
            out,
            capacity,
        ))
    })
}

/// Copies all that a compile needs. The snapshot is not tied to the guest, and can go to another
/// thread.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_snapshot_create(draw: Option<&Draw<'_>>) -> Option<Box<Snapshot>> {
    contain(|| Some(draw.map(|draw| Box::new(draw.snapshot()))))
}
