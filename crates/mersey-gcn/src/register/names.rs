//! The registers that bear on shaders and draws, under AMD's names. GFX10 adds some, and moves a few
//! that only the caller reads.

use super::Register;

/// A register, or a series of them. The first `0` of a series' name stands for the index.
pub(super) struct Series {
    pub(super) name: &'static str,
    pub(super) first: Register,
    pub(super) count: u16,
    pub(super) step: u16,
}

/// A row is a name and a dword address, then `[count; step]` for a series.
macro_rules! registers {
    ($($name:ident = $address:literal $([$count:literal; $step:literal])?;)*) => {
        impl Register {
            $(
                #[doc = concat!("The register at dword `", stringify!($address), "`.")]
                $(#[doc = concat!("The first of ", $count, ", which are ", $step, " apart.")])?
                pub const $name: Self = Self($address);
            )*
        }

        pub(super) static SERIES: &[Series] = &[$({
            let (count, step) = registers!(@extent $($count, $step)?);
            Series { name: stringify!($name), first: Register::$name, count, step }
        },)*];
    };
    (@extent) => { (1, 1) };
    (@extent $count:literal, $step:literal) => { ($count, $step) };
}

registers! {
    SH_MEM_BASES = 0x230a;
    SH_HIDDEN_PRIVATE_BASE_VMID = 0x2580;
    SPI_SHADER_PGM_RSRC3_PS = 0x2c07;
    SPI_SHADER_PGM_LO_PS = 0x2c08;
    SPI_SHADER_PGM_HI_PS = 0x2c09;
    SPI_SHADER_PGM_RSRC1_PS = 0x2c0a;
    SPI_SHADER_PGM_RSRC2_PS = 0x2c0b;
    SPI_SHADER_USER_DATA_PS_0 = 0x2c0c [32; 1];
    SPI_SHADER_PGM_RSRC3_VS = 0x2c46;
    SPI_SHADER_LATE_ALLOC_VS = 0x2c47;
    SPI_SHADER_PGM_LO_VS = 0x2c48;
    SPI_SHADER_PGM_HI_VS = 0x2c49;
    SPI_SHADER_PGM_RSRC1_VS = 0x2c4a;
    SPI_SHADER_PGM_RSRC2_VS = 0x2c4b;
    SPI_SHADER_USER_DATA_VS_0 = 0x2c4c [32; 1];
    SPI_SHADER_PGM_RSRC4_GS = 0x2c81;
    SPI_SHADER_USER_DATA_ADDR_LO_GS = 0x2c82;
    SPI_SHADER_USER_DATA_ADDR_HI_GS = 0x2c83;
    SPI_SHADER_PGM_RSRC3_GS = 0x2c87;
    SPI_SHADER_PGM_LO_GS = 0x2c88;
    SPI_SHADER_PGM_HI_GS = 0x2c89;
    SPI_SHADER_PGM_RSRC1_GS = 0x2c8a;
    SPI_SHADER_PGM_RSRC2_GS = 0x2c8b;
    SPI_SHADER_USER_DATA_GS_0 = 0x2c8c [32; 1];
    SPI_SHADER_PGM_RSRC3_ES = 0x2cc7;
    SPI_SHADER_PGM_LO_ES = 0x2cc8;
    SPI_SHADER_PGM_HI_ES = 0x2cc9;
    SPI_SHADER_PGM_RSRC1_ES = 0x2cca;
    SPI_SHADER_PGM_RSRC2_ES = 0x2ccb;
    SPI_SHADER_USER_DATA_ES_0 = 0x2ccc [16; 1];
    SPI_SHADER_PGM_RSRC4_HS = 0x2d01;
    SPI_SHADER_USER_DATA_ADDR_LO_HS = 0x2d02;
    SPI_SHADER_USER_DATA_ADDR_HI_HS = 0x2d03;
    SPI_SHADER_PGM_RSRC3_HS = 0x2d07;
    SPI_SHADER_PGM_LO_HS = 0x2d08;
    SPI_SHADER_PGM_HI_HS = 0x2d09;
    SPI_SHADER_PGM_RSRC1_HS = 0x2d0a;
    SPI_SHADER_PGM_RSRC2_HS = 0x2d0b;
    SPI_SHADER_USER_DATA_HS_0 = 0x2d0c [32; 1];
    SPI_SHADER_PGM_RSRC3_LS = 0x2d47;
    SPI_SHADER_PGM_LO_LS = 0x2d48;
    SPI_SHADER_PGM_HI_LS = 0x2d49;
    SPI_SHADER_PGM_RSRC1_LS = 0x2d4a;
    SPI_SHADER_PGM_RSRC2_LS = 0x2d4b;
    SPI_SHADER_USER_DATA_LS_0 = 0x2d4c [16; 1];
    COMPUTE_DISPATCH_INITIATOR = 0x2e00;
    COMPUTE_DIM_X = 0x2e01;
    COMPUTE_DIM_Y = 0x2e02;
    COMPUTE_DIM_Z = 0x2e03;
    COMPUTE_START_X = 0x2e04;
    COMPUTE_START_Y = 0x2e05;
    COMPUTE_START_Z = 0x2e06;
    COMPUTE_NUM_THREAD_X = 0x2e07;
    COMPUTE_NUM_THREAD_Y = 0x2e08;
    COMPUTE_NUM_THREAD_Z = 0x2e09;
    COMPUTE_PGM_LO = 0x2e0c;
    COMPUTE_PGM_HI = 0x2e0d;
    COMPUTE_PGM_RSRC1 = 0x2e12;
    COMPUTE_PGM_RSRC2 = 0x2e13;
    COMPUTE_RESOURCE_LIMITS = 0x2e15;
    COMPUTE_STATIC_THREAD_MGMT_SE0 = 0x2e16;
    COMPUTE_STATIC_THREAD_MGMT_SE1 = 0x2e17;
    COMPUTE_TMPRING_SIZE = 0x2e18;
    COMPUTE_PGM_RSRC3 = 0x2e28;
    COMPUTE_USER_DATA_0 = 0x2e40 [16; 1];
    DB_RENDER_CONTROL = 0xa000;
    DB_COUNT_CONTROL = 0xa001;
    DB_DEPTH_VIEW = 0xa002;
    DB_RENDER_OVERRIDE = 0xa003;
    DB_RENDER_OVERRIDE2 = 0xa004;
    DB_HTILE_DATA_BASE = 0xa005;
    DB_DEPTH_BOUNDS_MIN = 0xa008;
    DB_DEPTH_BOUNDS_MAX = 0xa009;
    DB_STENCIL_CLEAR = 0xa00a;
    DB_DEPTH_CLEAR = 0xa00b;
    PA_SC_SCREEN_SCISSOR_TL = 0xa00c;
    PA_SC_SCREEN_SCISSOR_BR = 0xa00d;
    DB_DEPTH_INFO = 0xa00f;
    DB_Z_INFO = 0xa010;
    DB_STENCIL_INFO = 0xa011;
    DB_Z_READ_BASE = 0xa012;
    DB_STENCIL_READ_BASE = 0xa013;
    DB_Z_WRITE_BASE = 0xa014;
    DB_STENCIL_WRITE_BASE = 0xa015;
    DB_DEPTH_SIZE = 0xa016;
    DB_DEPTH_SLICE = 0xa017;
    TA_BC_BASE_ADDR = 0xa020;
    TA_BC_BASE_ADDR_HI = 0xa021;
    PA_SC_WINDOW_OFFSET = 0xa080;
    CB_TARGET_MASK = 0xa08e;
    CB_SHADER_MASK = 0xa08f;
    VGT_MAX_VTX_INDX = 0xa100;
    VGT_MIN_VTX_INDX = 0xa101;
    VGT_INDX_OFFSET = 0xa102;
    VGT_MULTI_PRIM_IB_RESET_INDX = 0xa103;
    CB_BLEND_RED = 0xa105;
    CB_BLEND_GREEN = 0xa106;
    CB_BLEND_BLUE = 0xa107;
    CB_BLEND_ALPHA = 0xa108;
    DB_STENCIL_CONTROL = 0xa10b;
    DB_STENCILREFMASK = 0xa10c;
    DB_STENCILREFMASK_BF = 0xa10d;
    PA_CL_VPORT_XSCALE = 0xa10f;
    PA_CL_VPORT_XOFFSET = 0xa110;
    PA_CL_VPORT_YSCALE = 0xa111;
    PA_CL_VPORT_YOFFSET = 0xa112;
    PA_CL_VPORT_ZSCALE = 0xa113;
    PA_CL_VPORT_ZOFFSET = 0xa114;
    PA_CL_UCP_0_X = 0xa16f [6; 4];
    PA_CL_UCP_0_Y = 0xa170 [6; 4];
    PA_CL_UCP_0_Z = 0xa171 [6; 4];
    PA_CL_UCP_0_W = 0xa172 [6; 4];
    SPI_PS_INPUT_CNTL_0 = 0xa191 [32; 1];
    SPI_VS_OUT_CONFIG = 0xa1b1;
    SPI_PS_INPUT_ENA = 0xa1b3;
    SPI_PS_INPUT_ADDR = 0xa1b4;
    SPI_INTERP_CONTROL_0 = 0xa1b5;
    SPI_PS_IN_CONTROL = 0xa1b6;
    SPI_BARYC_CNTL = 0xa1b8;
    SPI_TMPRING_SIZE = 0xa1ba;
    SPI_SHADER_IDX_FORMAT = 0xa1c2;
    SPI_SHADER_POS_FORMAT = 0xa1c3;
    SPI_SHADER_Z_FORMAT = 0xa1c4;
    SPI_SHADER_COL_FORMAT = 0xa1c5;
    CB_BLEND0_CONTROL = 0xa1e0 [8; 1];
    GE_MAX_OUTPUT_PER_SUBGROUP = 0xa1ff;
    DB_DEPTH_CONTROL = 0xa200;
    DB_EQAA = 0xa201;
    CB_COLOR_CONTROL = 0xa202;
    DB_SHADER_CONTROL = 0xa203;
    PA_CL_CLIP_CNTL = 0xa204;
    PA_SU_SC_MODE_CNTL = 0xa205;
    PA_CL_VTE_CNTL = 0xa206;
    PA_CL_VS_OUT_CNTL = 0xa207;
    PA_CL_NANINF_CNTL = 0xa208;
    PA_SU_POINT_SIZE = 0xa280;
    PA_SU_POINT_MINMAX = 0xa281;
    PA_SU_LINE_CNTL = 0xa282;
    VGT_HOS_CNTL = 0xa285;
    VGT_HOS_MAX_TESS_LEVEL = 0xa286;
    VGT_HOS_MIN_TESS_LEVEL = 0xa287;
    VGT_GS_MODE = 0xa290;
    VGT_GS_ONCHIP_CNTL = 0xa291;
    PA_SC_MODE_CNTL_0 = 0xa292;
    PA_SC_MODE_CNTL_1 = 0xa293;
    VGT_GS_PER_ES = 0xa295;
    VGT_ES_PER_GS = 0xa296;
    VGT_GS_PER_VS = 0xa297;
    VGT_GSVS_RING_OFFSET_1 = 0xa298;
    VGT_GSVS_RING_OFFSET_2 = 0xa299;
    VGT_GSVS_RING_OFFSET_3 = 0xa29a;
    VGT_GS_OUT_PRIM_TYPE = 0xa29b;
    VGT_DMA_INDEX_TYPE = 0xa29f;
    VGT_PRIMITIVEID_EN = 0xa2a1;
    VGT_DMA_NUM_INSTANCES = 0xa2a2;
    VGT_PRIMITIVEID_RESET = 0xa2a3;
    VGT_MULTI_PRIM_IB_RESET_EN = 0xa2a5;
    VGT_INSTANCE_STEP_RATE_0 = 0xa2a8;
    VGT_INSTANCE_STEP_RATE_1 = 0xa2a9;
    IA_MULTI_VGT_PARAM = 0xa2aa;
    VGT_ESGS_RING_ITEMSIZE = 0xa2ab;
    VGT_GSVS_RING_ITEMSIZE = 0xa2ac;
    VGT_REUSE_OFF = 0xa2ad;
    VGT_VTX_CNT_EN = 0xa2ae;
    DB_HTILE_SURFACE = 0xa2af;
    VGT_STRMOUT_BUFFER_SIZE_0 = 0xa2b4 [4; 4];
    VGT_STRMOUT_VTX_STRIDE_0 = 0xa2b5 [4; 4];
    VGT_STRMOUT_BUFFER_OFFSET_0 = 0xa2b7 [4; 4];
    VGT_GS_MAX_VERT_OUT = 0xa2ce;
    GE_NGG_SUBGRP_CNTL = 0xa2d3;
    VGT_SHADER_STAGES_EN = 0xa2d5;
    VGT_LS_HS_CONFIG = 0xa2d6;
    VGT_GS_VERT_ITEMSIZE = 0xa2d7;
    VGT_GS_VERT_ITEMSIZE_1 = 0xa2d8;
    VGT_GS_VERT_ITEMSIZE_2 = 0xa2d9;
    VGT_GS_VERT_ITEMSIZE_3 = 0xa2da;
    VGT_TF_PARAM = 0xa2db;
    DB_ALPHA_TO_MASK = 0xa2dc;
    VGT_GS_INSTANCE_CNT = 0xa2e4;
    VGT_STRMOUT_CONFIG = 0xa2e5;
    VGT_STRMOUT_BUFFER_CONFIG = 0xa2e6;
    PA_SC_CENTROID_PRIORITY_0 = 0xa2f5 [2; 1];
    PA_SC_AA_CONFIG = 0xa2f8;
    PA_SU_VTX_CNTL = 0xa2f9;
    PA_CL_GB_VERT_CLIP_ADJ = 0xa2fa;
    PA_CL_GB_VERT_DISC_ADJ = 0xa2fb;
    PA_CL_GB_HORZ_CLIP_ADJ = 0xa2fc;
    PA_CL_GB_HORZ_DISC_ADJ = 0xa2fd;
    CB_COLOR0_BASE = 0xa318 [8; 15];
    CB_COLOR0_PITCH = 0xa319 [8; 15];
    CB_COLOR0_SLICE = 0xa31a [8; 15];
    CB_COLOR0_VIEW = 0xa31b [8; 15];
    CB_COLOR0_INFO = 0xa31c [8; 15];
    CB_COLOR0_ATTRIB = 0xa31d [8; 15];
    CB_COLOR0_CMASK = 0xa31f [8; 15];
    CB_COLOR0_CMASK_SLICE = 0xa320 [8; 15];
    CB_COLOR0_FMASK = 0xa321 [8; 15];
    CB_COLOR0_FMASK_SLICE = 0xa322 [8; 15];
    CB_COLOR0_CLEAR_WORD0 = 0xa323 [8; 15];
    CB_COLOR0_CLEAR_WORD1 = 0xa324 [8; 15];
    VGT_ESGS_RING_SIZE = 0xc240;
    VGT_GSVS_RING_SIZE = 0xc241;
    VGT_PRIMITIVE_TYPE = 0xc242;
    VGT_INDEX_TYPE = 0xc243;
    GE_INDX_OFFSET = 0xc24a;
    GE_MULTI_PRIM_IB_RESET_EN = 0xc24b;
    VGT_NUM_INDICES = 0xc24c;
    VGT_NUM_INSTANCES = 0xc24d;
    VGT_TF_RING_SIZE = 0xc24e;
    VGT_HS_OFFCHIP_PARAM = 0xc24f;
    VGT_TF_MEMORY_BASE = 0xc250;
    GE_CNTL = 0xc25b;
    GE_USER_VGPR_EN = 0xc262;
    TA_CS_BC_BASE_ADDR = 0xc380;
    TA_CS_BC_BASE_ADDR_HI = 0xc381;
}
