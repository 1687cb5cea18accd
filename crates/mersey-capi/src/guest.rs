//! The guest's registers and memory.

use std::ffi::c_void;
use std::{ptr, slice};

use mersey::{Memory, Registers};

use crate::boundary::{self, Extensible, contain};

/// How mersey reads the guest. Each of the registers and the memory is an array, a callback, or
/// both: the callback then serves what is outside the array. A callback must not throw or jump out.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_guest {
    pub size: usize,
    /// The raw registers, by hardware dword offset.
    pub registers: *const u32,
    pub register_count: usize,
    /// Guest memory from `memory_address` on. All of it must be readable.
    pub memory: *const u8,
    pub memory_bytes: usize,
    pub memory_address: u64,
    pub read_register: Option<unsafe extern "C" fn(user: *mut c_void, offset: u16) -> u32>,
    /// Gives the memory at an address, and sets `bytes` to how much can be read there. Null if it
    /// is not mapped.
    pub map_memory: Option<
        unsafe extern "C" fn(user: *mut c_void, address: u64, bytes: *mut usize) -> *const u8,
    >,
    pub user: *mut c_void,
}

/// What tells one program from another.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_identity {
    pub size: usize,
    /// The game's hash if it has one, and otherwise that of its code. Tweaks go by this.
    pub id: u64,
    /// A hash of its code.
    pub hash: u64,
    /// The hash in its trailer, or 0.
    pub game_hash: u64,
    /// The length of its code.
    pub bytes: u64,
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers and pointers that may be
// null.
unsafe impl Extensible for mersey_guest {}
// SAFETY: as above.
unsafe impl Extensible for mersey_identity {}

/// A guest whose pointers the caller has vouched for. That to its registers is not null, and one to its
/// memory that is null has no bytes.
#[derive(Clone, Copy)]
pub struct Guest(pub(crate) mersey_guest);

impl Guest {
    pub const EMPTY: Self = Self(mersey_guest {
        size: 0,
        registers: ptr::dangling(),
        register_count: 0,
        memory: ptr::null(),
        memory_bytes: 0,
        memory_address: 0,
        read_register: None,
        map_memory: None,
        user: ptr::null_mut(),
    });

    #[inline]
    pub unsafe fn read(guest: *const mersey_guest) -> Self {
        // SAFETY: it is the caller's structure.
        let mut guest = unsafe { boundary::read(guest, Self::EMPTY.0) };
        if guest.registers.is_null() {
            (guest.registers, guest.register_count) = (ptr::dangling(), 0);
        }
        if guest.memory.is_null() {
            guest.memory_bytes = 0;
        }
        Self(guest)
    }
}

impl Registers for Guest {
    #[inline]
    fn array(&self) -> &[u32] {
        // SAFETY: it is the caller's array.
        unsafe { slice::from_raw_parts(self.0.registers, self.0.register_count) }
    }

    #[inline]
    fn get(&self, offset: u16) -> u32 {
        let call = || match self.0.read_register {
            // SAFETY: it is the caller's function, with its own argument.
            Some(read) => unsafe { read(self.0.user, offset) },
            None => 0,
        };
        self.array()
            .get(usize::from(offset))
            .copied()
            .unwrap_or_else(call)
    }
}

impl Memory for Guest {
    #[inline]
    fn bytes_at(&self, address: u64) -> &[u8] {
        let mersey_guest {
            memory,
            memory_bytes,
            memory_address,
            map_memory,
            user,
            ..
        } = self.0;
        let (offset, mut bytes) = (address.wrapping_sub(memory_address), 0);
        // SAFETY: they are the caller's array and function, and that gives an array.
        unsafe {
            match map_memory {
                _ if offset < memory_bytes as u64 => slice::from_raw_parts(
                    memory.add(offset as usize),
                    memory_bytes - offset as usize,
                ),
                Some(map) => {
                    let first = map(user, address, &raw mut bytes);
                    boundary::array(first, bytes.min(isize::MAX as usize))
                }
                None => &[],
            }
        }
    }
}

/// Identifies a PS4's program at an address. False if it has no trailer, and its code has no plain end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_identify(
    guest: *const mersey_guest,
    address: u64,
    identity: *mut mersey_identity,
) -> bool {
    // SAFETY: they are the caller's structures.
    contain(|| unsafe { write_identity(mersey::identify(&Guest::read(guest), address)?, identity) })
}

/// The same, for a program of a profile's guest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_profile_identify(
    profile: Option<&mersey::Profile>,
    guest: *const mersey_guest,
    address: u64,
    identity: *mut mersey_identity,
) -> bool {
    // SAFETY: they are the caller's structures.
    contain(|| unsafe {
        write_identity(profile?.identify(&Guest::read(guest), address)?, identity)
    })
}

unsafe fn write_identity(found: mersey::Identity, out: *mut mersey_identity) -> Option<bool> {
    let identity = mersey_identity {
        size: 0,
        id: found.id(),
        hash: found.hash,
        game_hash: found.game_hash.unwrap_or(0),
        bytes: found.bytes.into(),
    };
    // SAFETY: it is the caller's structure.
    unsafe { boundary::write(identity, out) }
}
