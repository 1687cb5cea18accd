//! The roots: the resolved words that come from registers.
//!
//! They are 16 words of user data and the program's address. A PS5 has more after those: the rest of its
//! user data, and what a merged stage is given: a pointer in `s[0:1]`, and the address of its second half in `s[6:7]`.

use mersey_gcn::{Guest, Register, Sgpr, Stage};
use mersey_interface::Registers;

/// The first of the two words that hold the program's address.
pub const PROGRAM_ADDRESS: u8 = Stage::USER_DATA_DWORDS;
const LATER_USER_DATA: u8 = PROGRAM_ADDRESS + 2;
const MERGED_POINTER: u8 = LATER_USER_DATA + Stage::USER_DATA_DWORDS;
const SECOND_HALF: u8 = MERGED_POINTER + 2;
/// The most roots that a program has.
pub const ROOT_WORDS: usize = SECOND_HALF as usize + 2;

pub type Roots = [u32; ROOT_WORDS];

/// How many roots a guest's programs have.
#[inline]
pub fn root_count(guest: &Guest) -> u32 {
    if guest.isa.is_rdna() {
        ROOT_WORDS as u32
    } else {
        LATER_USER_DATA.into()
    }
}

/// Which word of user data a root is, if it is one.
pub fn user_data_of(root: u8) -> Option<u8> {
    match root {
        ..PROGRAM_ADDRESS => Some(root),
        LATER_USER_DATA..MERGED_POINTER => Some(root - 2),
        _ => None,
    }
}

/// The SGPRs that start with a root, in a program that is given `count` words of user data.
#[inline]
pub fn sgpr_roots(
    guest: &Guest,
    stage: Stage,
    count: u8,
) -> impl Iterator<Item = (Sgpr, u8)> + use<> {
    let first = guest.first_user_sgpr(stage);
    let user = (0..count).map(move |at| (first.plus(at), at + 2 * u8::from(at >= PROGRAM_ADDRESS)));
    let merged: &[u8] = if guest.is_merged(stage) {
        &[0, 1, 6, 7]
    } else {
        &[]
    };
    user.chain(merged.iter().copied().map(Sgpr).zip(MERGED_POINTER..))
}

/// Where the program of a stage starts.
#[inline]
pub fn program_address(guest: &Guest, stage: Stage, registers: &(impl Registers + ?Sized)) -> u64 {
    let stage = guest.entry_stage(stage);
    address_in([stage.pgm_lo(), stage.pgm_hi()], registers)
}

/// The address that a pair of registers holds, in units of 256 bytes.
#[inline]
pub(super) fn address_in(pair: [Register; 2], registers: &(impl Registers + ?Sized)) -> u64 {
    let (low, high) = (registers.get(pair[0].0), registers.get(pair[1].0));
    u64::from(high & 0xff) << 40 | u64::from(low) << 8
}

/// One root.
#[inline]
pub fn read_root(
    guest: &Guest,
    stage: Stage,
    root: u8,
    registers: &(impl Registers + ?Sized),
) -> u32 {
    /// How far the pointer's registers are below the user data.
    const BELOW: u16 =
        Register::SPI_SHADER_USER_DATA_GS_0.0 - Register::SPI_SHADER_USER_DATA_ADDR_LO_GS.0;
    match user_data_of(root) {
        Some(index) => registers.get(stage.user_data(index).0),
        None if root < MERGED_POINTER => {
            (program_address(guest, stage, registers) >> (32 * (root % 2))) as u32
        }
        None if !guest.is_merged(stage) => 0,
        None if root < SECOND_HALF => registers.get(stage.user_data(root % 2).0 - BELOW),
        None => {
            (address_in([stage.pgm_lo(), stage.pgm_hi()], registers) >> (32 * (root % 2))) as u32
        }
    }
}

/// Fills the first [`root_count`] of `roots`, but may leave out the user data after `count` words.
#[inline(always)]
pub fn read_roots(
    (guest, stage): (&Guest, Stage),
    count: u8,
    registers: &(impl Registers + ?Sized),
    roots: &mut [u32],
) {
    let Some(([user_data @ .., low, high], later)) =
        roots.split_first_chunk_mut::<{ LATER_USER_DATA as usize }>()
    else {
        return;
    };
    let first = stage.user_data(0).0;
    match registers
        .array()
        .get(first.into()..usize::from(first) + user_data.len())
    {
        Some(all) => user_data.copy_from_slice(all),
        None => registers.read(first, &mut user_data[..count.min(PROGRAM_ADDRESS).into()]),
    }
    let address = program_address(guest, stage, registers);
    (*low, *high) = (address as u32, (address >> 32) as u32);
    if guest.isa.is_rdna() {
        let given = count.saturating_sub(PROGRAM_ADDRESS);
        registers.read(
            first + u16::from(PROGRAM_ADDRESS),
            &mut later[..given.into()],
        );
        for root in MERGED_POINTER..ROOT_WORDS as u8 {
            later[usize::from(root - LATER_USER_DATA)] = read_root(guest, stage, root, registers);
        }
    }
}
