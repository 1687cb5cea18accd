//! The fixed state of a job's draw that shapes no shader.

use mersey_gcn::{ColorInfo, ComponentSwap, Register};

use crate::RegisterFile;

/// What `DB_DEPTH_CONTROL` says of depths.
#[derive(Clone, Copy, Debug, Default)]
pub struct DepthTest {
    /// Fragments are tested.
    pub is_on: bool,
    /// Those that pass leave their depth.
    pub writes: bool,
    /// The comparison, which the guest numbers as Vulkan does.
    pub comparison: u8,
}

impl RegisterFile {
    /// The bytes of an index.
    pub fn index_bytes(&self) -> u64 {
        match self.get(Register::VGT_INDEX_TYPE.0) & 3 {
            0 => 2,
            _ => 4,
        }
    }

    /// The test of depths.
    pub fn depth_test(&self) -> DepthTest {
        let control = self.get(Register::DB_DEPTH_CONTROL.0);
        DepthTest {
            is_on: control & 2 != 0,
            writes: control & 4 != 0,
            comparison: control as u8 >> 4 & 7,
        }
    }

    /// What a fragment leaves in the stencil target, unless its shader says otherwise.
    pub fn stencil_reference(&self) -> u8 {
        self.get(Register::DB_STENCILREFMASK.0) as u8
    }

    /// The constant colour of blends.
    pub fn blend_color(&self) -> [f32; 4] {
        [0, 1, 2, 3].map(|at| f32::from_bits(self.get(Register::CB_BLEND_RED.plus(at).0)))
    }

    /// Whether a colour target stores its components in another order than the standard one.
    pub fn swaps(&self, target: u8) -> bool {
        ColorInfo(self.get(Register::cb_color_info(target).0)).swap() != ComponentSwap::Standard
    }
}
