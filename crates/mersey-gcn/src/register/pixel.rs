//! The registers that feed a pixel shader and take its results.

use super::view;
use crate::field::{accessors, field_enum};
use crate::instruction::{DataFormat, NumberFormat};

field_enum! {
    /// What an attribute reads when no parameter feeds it.
    DefaultValue {
        /// (0, 0, 0, 0)
        Zero = 0,
        /// (0, 0, 0, 1)
        ZeroWithOne = 1,
        /// (1, 1, 1, 0)
        OneWithZero = 2,
        /// (1, 1, 1, 1)
        One = 3,
    } else Zero
}

impl DefaultValue {
    /// The four components.
    pub const fn components(self) -> [f32; 4] {
        let (xyz, w) = ((self.bits() >> 1) as f32, (self.bits() & 1) as f32);
        [xyz, xyz, xyz, w]
    }
}

view! {
    /// `SPI_PS_INPUT_CNTL_n`: where attribute n comes from.
    PsInputCntl = SPI_PS_INPUT_CNTL_0 {
        /// The parameter that the vertex stage exports.
        parameter / with_parameter: u32 = [0..=4];
        /// Whether the default is read instead.
        uses_default / with_uses_default: bool = [5];
        /// The default.
        default_value / with_default_value: DefaultValue = [8..=9];
        /// Whether every pixel gets the provoking vertex's value.
        flat / with_flat: bool = [10];
        /// Whether a point sprite's coordinate replaces the value.
        point_sprite: bool = [17];
    }
}

field_enum! {
    /// A system input of a pixel shader, by its bit in [`PsInputs`].
    PsInput {
        PerspSample = 0,
        PerspCenter = 1,
        PerspCentroid = 2,
        /// I/W, J/W and 1/W.
        PerspPullModel = 3,
        LinearSample = 4,
        LinearCenter = 5,
        LinearCentroid = 6,
        LineStipple = 7,
        PosX = 8,
        PosY = 9,
        PosZ = 10,
        PosW = 11,
        FrontFace = 12,
        /// The kind of primitive, the sample number and the layer.
        Ancillary = 13,
        SampleCoverage = 14,
        /// The integer position: x in the low half, y in the high.
        PosFixed = 15,
    }
}

impl PsInput {
    /// How many VGPRs it takes.
    pub const fn vgprs(self) -> u8 {
        match self.bits() {
            3 => 3,
            0..7 => 2,
            _ => 1,
        }
    }
}

/// `SPI_PS_INPUT_ADDR`, which places the system inputs, or `SPI_PS_INPUT_ENA`, which fills them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PsInputs(pub u32);

impl PsInputs {
    /// Whether the input's bit is set.
    #[inline]
    pub const fn contains(self, input: PsInput) -> bool {
        self.0 >> input.bits() & 1 != 0
    }

    /// A copy with the input's bit set.
    #[must_use]
    pub const fn with(self, input: PsInput) -> Self {
        Self(self.0 | 1 << input.bits())
    }

    /// Each input with its first VGPR, when this is `SPI_PS_INPUT_ADDR`.
    pub fn layout(self) -> impl Iterator<Item = (PsInput, crate::Vgpr)> {
        let present = (0..16).filter_map(PsInput::from_bits);
        (present.filter(move |&input| self.contains(input))).scan(0, |next, input| {
            let first = crate::Vgpr(*next);
            *next += input.vgprs();
            Some((input, first))
        })
    }
}

view! {
    /// `SPI_PS_IN_CONTROL`.
    PsInControl = SPI_PS_IN_CONTROL {
        /// How many attributes are interpolated.
        attributes / with_attributes: u32 = [0..=5];
    }
}

field_enum! {
    /// Where in the pixel the position input is taken.
    PositionLocation {
        Center = 0,
        Centroid = 1,
        Sample = 2,
        Reserved = 3,
    } else Reserved
}

view! {
    /// `SPI_BARYC_CNTL`.
    BarycCntl = SPI_BARYC_CNTL {
        /// Where the position is taken.
        position_location: PositionLocation = [16..=17];
        /// Whether the position is that of the pixel's upper left corner.
        position_upper_left: bool = [20];
        /// Whether the facing input is the integer 1 or 0, rather than a signed float.
        front_face_all_bits / with_front_face_all_bits: bool = [24];
    }
}

field_enum! {
    /// How a pixel shader's export is read. `SPI_SHADER_Z_FORMAT` is one of these.
    ExportFormat {
        /// Nothing is exported. Reserved codes read as this.
        Zero = 0,
        R32 = 1,
        Gr32 = 2,
        Ar32 = 3,
        Fp16 = 4,
        Unorm16 = 5,
        Snorm16 = 6,
        Uint16 = 7,
        Sint16 = 8,
        Abgr32 = 9,
    } else Zero
}

impl ExportFormat {
    /// Whether two components share a register.
    pub const fn is_packed(self) -> bool {
        Self::Fp16.bits() <= self.bits() && self.bits() <= Self::Sint16.bits()
    }

    /// One bit for each of R, G, B and A that the format carries.
    pub const fn component_mask(self) -> u8 {
        match self {
            Self::Zero => 0,
            Self::R32 => 0b0001,
            Self::Gr32 => 0b0011,
            Self::Ar32 => 0b1001,
            _ => 0b1111,
        }
    }
}

/// The four bits that a register has for one of the eight colour targets.
const fn nibble(value: u32, target: u8) -> u32 {
    value >> (4 * (target % 8)) & 0xf
}

/// `SPI_SHADER_COL_FORMAT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ColFormat(pub u32);

impl ColFormat {
    /// The format of a target below 8.
    #[inline]
    pub const fn target(self, target: u8) -> ExportFormat {
        ExportFormat::from_bits(nibble(self.0, target))
    }

    /// A copy with another format for a target below 8.
    #[must_use]
    pub const fn with_target(self, target: u8, format: ExportFormat) -> Self {
        Self(self.0 ^ (nibble(self.0, target) ^ format.bits()) << (4 * (target % 8)))
    }
}

/// `CB_TARGET_MASK` or `CB_SHADER_MASK`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ColorMask(pub u32);

impl ColorMask {
    /// One bit for each of R, G, B and A of a target below 8.
    #[inline]
    pub const fn target(self, target: u8) -> u8 {
        nibble(self.0, target) as u8
    }
}

field_enum! {
    /// What a shader promises of the depth that it exports.
    ConservativeZ {
        /// No promise. The reserved code reads as this.
        Any = 0,
        Less = 1,
        Greater = 2,
    } else Any
}

view! {
    /// `DB_SHADER_CONTROL`.
    DbShaderControl = DB_SHADER_CONTROL {
        /// Whether the shader exports depth.
        z_export / with_z_export: bool = [0];
        /// Whether it exports the stencil test's value.
        stencil_test_export: bool = [1];
        /// Whether it exports the stencil operation's value.
        stencil_op_export: bool = [2];
        /// Whether the shader may discard.
        kill_enable / with_kill_enable: bool = [6];
        /// Whether the shader exports a sample mask.
        mask_export / with_mask_export: bool = [8];
        /// Whether depth is tested before the shader, whatever that does.
        depth_before_shader: bool = [12];
        /// What it promises of exported depth.
        conservative_z: ConservativeZ = [13..=14];
    }
}

field_enum! {
    /// The order in which a colour target stores its components.
    ComponentSwap {
        Standard = 0,
        Alternate = 1,
        StandardReversed = 2,
        AlternateReversed = 3,
    } else Standard
}

impl ComponentSwap {
    /// For each stored field of a format with 1 to 4 `components`, lowest first, the exported
    /// component that it takes: 0 for R to 3 for A.
    pub const fn order(self, components: u32) -> &'static [u8] {
        let orders: [&[u8]; 4] = match components {
            0 | 1 => [&[0], &[1], &[2], &[3]],
            2 => [&[0, 1], &[0, 3], &[1, 0], &[3, 0]],
            3 => [&[0, 1, 2], &[0, 1, 3], &[2, 1, 0], &[3, 1, 0]],
            _ => [&[0, 1, 2, 3], &[2, 1, 0, 3], &[3, 2, 1, 0], &[3, 0, 1, 2]],
        };
        orders[self as usize]
    }
}

view! {
    /// `CB_COLORn_INFO`.
    ColorInfo = CB_COLOR0_INFO {
        /// How a pixel's bits are divided; invalid if the target is off.
        data_format / with_data_format: DataFormat = [2..=6];
        /// The order of the components.
        swap / with_swap: ComponentSwap = [11..=12];
    }
}

impl ColorInfo {
    /// This register's code for sRGB, which descriptors use for another format.
    const SRGB: u32 = 6;

    /// What a component's bits mean.
    #[inline]
    pub const fn number_format(self) -> NumberFormat {
        match self.0 >> 8 & 7 {
            Self::SRGB => NumberFormat::Srgb,
            code => NumberFormat::from_bits(code),
        }
    }

    /// A copy with another [`number_format`](Self::number_format), of those that targets have.
    #[must_use]
    pub const fn with_number_format(self, format: NumberFormat) -> Self {
        let code = match format {
            NumberFormat::Srgb => Self::SRGB,
            _ => format.bits(),
        };
        Self(crate::field::bits(8, 10).replace(self.0, code))
    }
}
