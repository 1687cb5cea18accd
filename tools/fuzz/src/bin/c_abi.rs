//! The C ABI, with any bytes in its structures, a guest behind callbacks, and short buffers.

#![no_main]
#![allow(
    dead_code,
    non_camel_case_types,
    reason = "the modules are those of the library"
)]

#[path = "../../../../crates/mersey-capi/src/boundary.rs"]
mod boundary;
#[path = "../../../../crates/mersey-capi/src/compile.rs"]
mod compile;
#[path = "../../../../crates/mersey-capi/src/draw.rs"]
mod draw;
#[path = "../../../../crates/mersey-capi/src/guest.rs"]
mod guest;
#[path = "../../../../crates/mersey-capi/src/profile.rs"]
mod profile;
#[path = "../../../../crates/mersey-capi/src/reflection.rs"]
mod reflection;

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use mersey::Memory;
use mersey_job::Job;

unsafe extern "C" fn register(job: *mut c_void, offset: u16) -> u32 {
    // SAFETY: `check` passes its job.
    unsafe { (*job.cast::<Job>()).registers.get(offset) }
}

/// Memory comes in short runs.
unsafe extern "C" fn map(job: *mut c_void, address: u64, bytes: *mut usize) -> *const u8 {
    // SAFETY: `check` passes its job, and mersey a place for the count.
    unsafe {
        let run = Memory::bytes_at(&(*job.cast::<Job>()).memory, address);
        *bytes = run.len().min(256 - address as usize % 256);
        run.as_ptr()
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(bytes: &[u8]) {
    let Some((&[at, value, other, capacity], edits)) = bytes.split_first_chunk() else {
        return;
    };
    let (mut job, mut out, capacity) = (
        mersey_fuzz::edited_job(edits),
        [0u32; 256],
        usize::from(capacity),
    );
    // SAFETY: the structures hold only numbers and pointers, of which only numbers are spoilt.
    // Every buffer has its capacity.
    unsafe {
        let (mut host, mut options): (profile::mersey_host, profile::mersey_options) =
            std::mem::zeroed();
        (host.size, options.size) = (size_of_val(&host), size_of_val(&options));
        assert!(
            profile::mersey_host_init(&raw mut host, null())
                && profile::mersey_options_init(&raw mut options)
        );
        *(&raw mut options)
            .cast::<u8>()
            .add(16 + usize::from(at) % (options.size - 16)) ^= value;
        *(&raw mut host)
            .cast::<u8>()
            .add(8 + usize::from(at) % (host.size - 8)) ^= other;
        let profile = profile::mersey_profile_create(
            &raw const host,
            &raw const options,
            out.as_mut_ptr().cast(),
            capacity,
        );
        let work = u32::from(mersey_fuzz::work(&job) == mersey::Work::Dispatch);
        let guest = guest::mersey_guest {
            size: size_of::<guest::mersey_guest>(),
            registers: null(),
            register_count: 0,
            memory: null(),
            memory_bytes: 0,
            memory_address: 0,
            read_register: Some(register),
            map_memory: Some(map),
            user: (&raw mut job).cast(),
        };
        let mut resolver = draw::mersey_resolver_create(profile.as_deref());
        let draw = draw::mersey_resolve(resolver.as_deref_mut(), &raw const guest, work);
        let variant = compile::mersey_compile(
            Some(&mut compile::mersey_compiler_create()),
            draw::mersey_snapshot_create(draw).as_deref(),
        );
        compile::mersey_variant_error(variant.as_deref(), out.as_mut_ptr().cast(), capacity);
        for shader in (0..8).map(|index| compile::mersey_variant_shader(variant.as_deref(), index))
        {
            shader.into_iter().for_each(mersey_fuzz::judge);
            reflection::mersey_shader_json(shader, null_mut(), 0);
            draw::mersey_draw_constants(draw, shader, out.as_mut_ptr(), capacity);
            draw::mersey_draw_buffer(draw, shader, value.into(), out.as_mut_ptr(), capacity);
            (0..8).for_each(|index| {
                _ = draw::mersey_draw_descriptors(draw, shader, index, out.as_mut_ptr(), capacity)
            });
        }
    }
}
