//! Lanes that pass data through memory, with nothing but the wave's step to order them.
//!
//! Each wave has an arena with a cell for each lane, in each kind of memory. A lane's cell is a permutation of its
//! number, so one instruction never writes a cell twice, and any two may meet.

use mersey_gcn::{BufferDescriptor, DataFormat, ImageDescriptor, ImageType, NumberFormat};

use super::builder::{Builder, LDS_ARENAS};
use super::{Style, values};

/// The most waves of 64 in a dispatch.
const WAVES: u32 = 6;

/// A way to reach a cell.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    Lds,
    /// Three descriptors of one buffer, and its raw address.
    Records,
    Bytes,
    Shifted,
    Flat,
    Image,
}

impl Builder {
    /// A few accesses to one arena.
    pub fn share(&mut self) {
        use Route::*;
        let routes = self.pick(&[
            &[Lds][..],
            &[Records],
            &[Bytes],
            &[Records, Bytes, Shifted, Flat],
            &[Image],
        ]);
        self.uses_arenas |= routes == [Lds];
        for _ in 0..self.rng.u8(1..=3) {
            let route = self.pick(routes);
            let place = self.reach_cell(route);
            self.access_cell(route, &place);
        }
    }

    /// Finds the lane's cell, and gives the operands that name it.
    fn reach_cell(&mut self, route: Route) -> String {
        let last = self.lanes() - 1;
        match self.rng.u8(..4) {
            0 | 1 => self.lines("v_mov_b32 v2, v0"),
            2 => emit!(
                self,
                "v_xor_b32 v2, {}, v0",
                self.pick(&[1, 8, last.div_ceil(2), last])
            ),
            _ => emit!(
                self,
                "v_add v2, {}, v0 / v_bfi_b32 v2, {last}, v2, v0",
                self.rng.u8(1..64)
            ),
        }
        if route == Route::Lds {
            self.lines("s_mov_b32 m0, -1 / v_lshlrev_b32 v2, 2, v2");
            return format!("offset:{LDS_ARENAS}");
        }
        emit!(
            self,
            "s_mul_i32 s44, s14, {} / v_add v2, s44, v2",
            64 * WAVES / 2
        );
        if route == Route::Image {
            let image = ImageDescriptor::new(ImageType::D2, DataFormat::F32, NumberFormat::Uint);
            // The second descriptor differs in a field that changes nothing here.
            let image = image.with_pow2_pad(self.one_in(3));
            self.load_image("mural", image, 32);
            self.lines("v_lshrrev_b32 v3, 5, v2 / v_and_b32 v2, 31, v2");
            return format!("v[2:3], s[16:23] dmask:1 unorm{}", self.dim(ImageType::D2));
        }
        let arenas = self.region("arenas", 64 * WAVES + 4, values::word) + 16;
        let (buffer, operands) = match route {
            Route::Records => (
                BufferDescriptor::raw(arenas, 64 * WAVES).with_stride(4),
                "idxen",
            ),
            Route::Shifted => (
                BufferDescriptor::raw(arenas - 16, 256 * WAVES + 16),
                "offen offset:16",
            ),
            _ => (BufferDescriptor::raw(arenas, 256 * WAVES), "offen"),
        };
        self.load_buffer(buffer);
        if route != Route::Records {
            self.lines("v_lshlrev_b32 v2, 2, v2");
        }
        if route == Route::Flat {
            self.lines("v_add v2, s16, v2 / v_mov_b32 v3, s17");
        }
        format!("v2, s[16:19], 0 {operands}")
    }

    fn access_cell(&mut self, route: Route, place: &str) {
        let (data, dst, op) = (self.exact(1), self.exact(1), self.pick(&["add", "xor"]));
        let lds_op = if op == "add" { "add_u32" } else { "xor_b32" };
        let (flat, off) = if self.gfx10_one_in(2) {
            ("global", ", off")
        } else {
            ("flat", "")
        };
        let text = match (self.rng.u8(..5), route) {
            (0 | 1, Route::Lds) => format!("ds_read_b32 v{dst}, v2 {place}"),
            (0 | 1, Route::Flat) => format!("{flat}_load_dword v{dst}, v[2:3]{off}"),
            (0 | 1, Route::Image) => format!("image_load v{dst}, {place}"),
            (0 | 1, _) => format!("buffer_load_dword v{dst}, {place}"),
            (2 | 3, Route::Lds) => format!("ds_write_b32 v2, v{data} {place}"),
            (2 | 3, Route::Flat) => format!("{flat}_store_dword v[2:3], v{data}{off}"),
            (2 | 3, Route::Image) => format!("image_store v{data}, {place}"),
            (2 | 3, _) => format!("buffer_store_dword v{data}, {place}"),
            (_, Route::Lds) => format!("ds_{lds_op} v2, v{data} {place}"),
            (_, Route::Flat) => format!("{flat}_atomic_{op} v[2:3], v{data}{off}"),
            (_, Route::Image) => format!("image_atomic_{op} v{data}, {place}"),
            (_, _) => format!("buffer_atomic_{op} v{data}, {place}"),
        };
        emit!(self, "{text} / s_waitcnt 0");
    }

    /// Fills each wave's arena in LDS, the cells of lanes without a thread too.
    pub fn fill_arenas(&mut self) {
        emit!(
            self,
            "v_lshlrev_b32 v2, 2, v0 / ds_write_b32 v2, v8 offset:{LDS_ARENAS}"
        );
        let idle = self.threads().next_multiple_of(self.lanes()) - self.threads();
        if idle > 0 && self.style != Style::Wild {
            emit!(
                self,
                "s_movk_i32 s44, {} / fill: / v_mov_b32 v2, s44",
                4 * self.threads()
            );
            emit!(
                self,
                "ds_write_b32 v2, v2 offset:{LDS_ARENAS} / s_add_u32 s44, s44, 4"
            );
            emit!(
                self,
                "s_cmpk_lt_u32 s44, {} / s_cbranch_scc1 fill",
                4 * (self.threads() + idle)
            );
            self.lines("s_waitcnt 0 / s_barrier");
        }
    }

    /// Stores a word, and reads it back through the scalar unit by a pointer that the CPU knows.
    /// Every lane of every wave stores the same, to a dword that no other statement has.
    pub fn store_then_scalar_load(&mut self) {
        self.mailboxes += 1;
        let (address, offset) = (
            self.region("mailboxes", 256, values::word),
            self.mailboxes % 256,
        );
        self.load_buffer(BufferDescriptor::raw(address, 1024));
        self.load_pointer(20, address);
        let invalidate = self.pick(&["s_dcache_inv", "s_nop 0"]);
        emit!(
            self,
            "v_mov_b32 v2, {:#x} / buffer_store_dword v2, off, s[16:19], 0 offset:{} glc
             s_waitcnt 0 / {invalidate} / s_load_dword s44, s[20:21], {} / s_waitcnt 0",
            values::word(&mut self.rng),
            4 * offset,
            self.scalar_offset(offset)
        );
        self.absorb("s44");
    }
}
