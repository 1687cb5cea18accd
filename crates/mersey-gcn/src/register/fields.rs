//! The fields of registers that have no view, under the names of their registers.

#![allow(missing_docs, reason = "AMD's register reference says what each is")]

use super::Register as R;
use crate::Field;

pub const ALPHA_TO_MASK_ENABLE: Field = R::DB_ALPHA_TO_MASK.bits(0, 0);
pub const BREAK_WAVE_AT_EOI: Field = R::GE_CNTL.bits(18, 18);
pub const ESGS_RING_ITEMSIZE: Field = R::VGT_ESGS_RING_ITEMSIZE.bits(0, 14);
pub const GS_MAX_VERT_OUT: Field = R::VGT_GS_MAX_VERT_OUT.bits(0, 14);
pub const GS_OUT_PRIM_TYPE: Field = R::VGT_GS_OUT_PRIM_TYPE.bits(0, 5);
pub const GS_VERT_ITEMSIZE: Field = R::VGT_GS_VERT_ITEMSIZE.bits(0, 14);
pub const GSVS_RING_ITEMSIZE: Field = R::VGT_GSVS_RING_ITEMSIZE.bits(0, 14);
pub const LINE_STIPPLE_ENABLE: Field = R::PA_SC_MODE_CNTL_0.bits(2, 2);
pub const MSAA_NUM_SAMPLES: Field = R::PA_SC_AA_CONFIG.bits(0, 2);
pub const PRIMITIVE_TYPE: Field = R::VGT_PRIMITIVE_TYPE.bits(0, 5);
pub const PRIMITIVEID_EN: Field = R::VGT_PRIMITIVEID_EN.bits(0, 0);
pub const PS_INPUT_ADDR: Field = R::SPI_PS_INPUT_ADDR.bits(0, 15);
pub const STRMOUT_VTX_STRIDE: Field = R::VGT_STRMOUT_VTX_STRIDE_0.bits(0, 9);
pub const PNT_SPRITE_ENA: Field = R::SPI_INTERP_CONTROL_0.bits(1, 1);
/// Three bits for each component.
pub const PNT_SPRITE_OVRD: Field = R::SPI_INTERP_CONTROL_0.bits(2, 13);
pub const PNT_SPRITE_TOP_1: Field = R::SPI_INTERP_CONTROL_0.bits(14, 14);
/// Whether x is scaled and offset, then y.
pub const VPORT_XY_ENA: Field = R::PA_CL_VTE_CNTL.bits(0, 3);
/// Whether xy, z and w are divided already.
pub const VTX_FMT: Field = R::PA_CL_VTE_CNTL.bits(8, 10);
pub const ALPHA_TO_MASK_DISABLE: Field = R::DB_SHADER_CONTROL.bits(11, 11);
/// Whether one killed vertex takes its primitive with it, and not only all together.
pub const VTX_KILL_OR: Field = R::PA_CL_CLIP_CNTL.bits(21, 21);
/// None, 16 bits, 24 bits, or a float.
pub const Z_FORMAT: Field = R::DB_Z_INFO.bits(0, 1);
/// None, or 8 bits.
pub const STENCIL_FORMAT: Field = R::DB_STENCIL_INFO.bits(0, 0);
