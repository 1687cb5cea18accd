//! The registers that neither the file nor the caller states.

use mersey_gcn::{
    ClipCntl, ColFormat, ColorInfo, DataFormat, DbShaderControl, Denormals, ExportFormat,
    ExportTarget, NumberFormat, PsInput, PsInputCntl, PsInputs, Register, Rsrc1, Rsrc2, Stage,
    TmpringSize, VsOutCntl,
};

use super::Inference;
use crate::{Cause, Error};

/// The most LDS that a group can have, in the 512-byte units of `RSRC2`.
const ALL_LDS: u32 = 64;
/// As far as the offset of a `scratch_*` instruction reaches.
const LIKELY_SCRATCH_DWORDS: u32 = 512;

/// One more than the highest of the first `count` bits that is set.
fn end_of(bits: u128, count: u32) -> u32 {
    (bits & ((1 << count) - 1))
        .checked_ilog2()
        .map_or(0, |highest| highest + 1)
}

impl Inference<'_> {
    pub(super) fn is_stated(&self, register: Register) -> bool {
        let by_caller = self
            .overrides
            .registers
            .iter()
            .any(|entry| entry.0 == register.0);
        by_caller || self.file.register(register).is_some()
    }

    pub(super) fn get(&self, register: Register) -> u32 {
        self.input.registers.get(register.0)
    }

    /// Gives a register a value, unless it has one. Tells whether it had none.
    pub(super) fn fall_back(&mut self, register: Register, value: u32) -> bool {
        let is_open = !self.is_stated(register);
        if is_open {
            self.set(register, value);
        }
        is_open
    }

    pub(super) fn fill_registers(&mut self) -> Result<(), Error> {
        let stated = self
            .file
            .registers
            .iter()
            .map(|&(register, value)| (register.0, value));
        self.input
            .registers
            .extend(stated.chain(self.overrides.registers.iter().copied()));

        let all_vgprs = Rsrc1(0x3f)
            .with_denormals_f64(Denormals::Kept)
            .with_dx10_clamp(true);
        if self.fall_back(self.stage.rsrc1(), all_vgprs.0) {
            self.assume("floats round to nearest, and only 32-bit denormals are flushed");
        }
        self.fill_rsrc2()?;
        self.fill_primitive_shader();
        self.fill_tessellation();
        self.fill_scratch();
        match self.stage {
            Stage::Cs => self.fill_group_size(),
            Stage::Vs | Stage::Gs => self.fill_vertex_outputs(),
            Stage::Ps => {
                self.fill_pixel_inputs();
                self.fill_pixel_outputs();
            }
            _ => {}
        }
        Ok(())
    }

    fn fill_scratch(&mut self) {
        let ring = match self.stage {
            Stage::Cs => Register::COMPUTE_TMPRING_SIZE,
            _ => Register::SPI_TMPRING_SIZE,
        };
        let is_unknown = self.survey.uses_scratch && self.file.scratch_dwords == 0;
        let dwords = if is_unknown {
            LIKELY_SCRATCH_DWORDS
        } else {
            self.file.scratch_dwords
        };
        let size = TmpringSize(0).with_wave_size(dwords.div_ceil(256 / self.guest.lanes));
        if self.fall_back(ring, size.0) && is_unknown {
            self.assume(format!(
                "a thread has {} bytes of scratch memory",
                4 * dwords
            ));
        }
    }

    /// How many of a thread's three coordinates the code reads.
    fn axes(&self) -> u32 {
        let inputs = self
            .survey
            .vector_inputs
            .iter()
            .map(|vgpr| u32::from(vgpr.0));
        inputs.filter(|&number| number < 3).max().unwrap_or(0) + 1
    }

    /// How many registers of user data the stage has.
    pub(super) fn user_data(&self) -> u32 {
        match self.stage {
            Stage::Cs => Stage::USER_DATA_DWORDS,
            _ => self.guest.user_data,
        }
        .into()
    }

    fn likely_user_sgprs(&self) -> u32 {
        let most = self.user_data();
        let ends = self
            .file
            .usage
            .iter()
            .map(|slot| u32::from(slot.start) + u32::from(slot.dwords));
        let listed = ends.filter(|&end| end <= most).max();
        let (read, addresses) = (self.survey.scalar_inputs, self.survey.address_inputs);
        let count = match (self.stage, self.survey.copied_to_m0) {
            _ if self.guest.is_merged(self.stage) => {
                end_of(read >> self.guest.first_user_sgpr(self.stage).0, most)
            }
            // The state for interpolation follows the user data.
            (Stage::Ps, Some(state)) if self.survey.attributes > 0 => state.0.into(),
            (Stage::Cs, _) => listed.unwrap_or_else(|| {
                // The wave's offset in scratch memory comes last.
                let offset = u32::from(self.survey.uses_scratch);
                let before_group =
                    end_of(read, most + 3 + offset).saturating_sub(self.axes() + offset);
                before_group.max(end_of(addresses, most))
            }),
            // The last SGPRs that are read are the offset in a ring, and a geometry shader's wave.
            (Stage::Es | Stage::Gs | Stage::Hs, _) => listed.unwrap_or_else(|| {
                let system = 1 + u32::from(self.stage == Stage::Gs);
                end_of(read, most + system)
                    .saturating_sub(system)
                    .max(end_of(addresses, most))
            }),
            _ => end_of(read, most).max(listed.unwrap_or(0)),
        };
        count.min(most)
    }

    fn with_user_sgprs(&self, rsrc2: Rsrc2, count: u32) -> Rsrc2 {
        match self.user_data() {
            32 => rsrc2
                .with_user_sgprs(count)
                .with_user_sgprs_top(count == 32),
            _ => rsrc2.with_user_sgprs(count),
        }
    }

    fn fill_rsrc2(&mut self) -> Result<(), Error> {
        let register = self.stage.rsrc2();
        let mut rsrc2 = Rsrc2(self.get(register));
        if !self.is_stated(register) {
            let count = self.likely_user_sgprs();
            rsrc2 = self
                .with_user_sgprs(rsrc2, count)
                .with_scratch_en(self.survey.uses_scratch);
            if self.overrides.user_sgprs.is_none() {
                self.assume(format!("{count} SGPRs hold user data"));
            }
            if self.stage == Stage::Cs {
                rsrc2 = rsrc2.with_tgid_en(0b111).with_tidig_comp_cnt(2);
                self.assume("the group's x, y and z follow the user data");
            }
            if self.stage == Stage::Cs && self.survey.uses_lds {
                rsrc2 = rsrc2.with_compute_lds_size(ALL_LDS);
                self.assume("a group has 32 KiB of LDS");
            }
        }
        match self.overrides.user_sgprs {
            Some(count) if count <= self.user_data() => rsrc2 = self.with_user_sgprs(rsrc2, count),
            Some(_) => {
                return Err(Error::new(
                    Cause::BadState,
                    format!("there are only {} user SGPRs", self.user_data()),
                ));
            }
            None => {}
        }
        self.set(register, rsrc2.0);
        Ok(())
    }

    fn fill_group_size(&mut self) {
        let registers = [0, 1, 2].map(|axis| Register::COMPUTE_NUM_THREAD_X.plus(axis));
        if let Some(size) = self.overrides.group_size {
            let sizes = size.map(|count| count.min(u16::MAX.into()));
            return registers
                .into_iter()
                .zip(sizes)
                .for_each(|(at, count)| self.set(at, count));
        }
        let is_open = !registers.iter().any(|&register| self.is_stated(register));
        let lanes = self.guest.lanes;
        let by_axes = [[lanes, 1, 1], [8, lanes / 8, 1], [4, 4, lanes / 16]];
        let one_wave = by_axes[self.axes() as usize - 1];
        let size @ [x, y, z] = if is_open { one_wave } else { [1; 3] };
        registers
            .into_iter()
            .zip(size)
            .for_each(|(at, count)| _ = self.fall_back(at, count));
        if is_open {
            self.assume(format!("a group has {x}x{y}x{z} threads"));
        }
    }

    fn fill_vertex_outputs(&mut self) {
        if self.fall_back(
            Register::PA_CL_CLIP_CNTL,
            ClipCntl(0).with_dx_clip_space(true).0,
        ) {
            self.assume("depth is clipped from 0 to w, and there are no user clip planes");
        }
        let has_misc = self
            .survey
            .exports
            .iter()
            .any(|it| it.target == ExportTarget::Position(1));
        let point_size = VsOutCntl(0).with_misc_vector(true).with_point_size(true);
        if has_misc && self.fall_back(Register::PA_CL_VS_OUT_CNTL, point_size.0) {
            self.assume("the second position export is the point size, and later ones are unused");
        }
    }

    fn fill_pixel_inputs(&mut self) {
        use PsInput::*;
        let pairs = self
            .survey
            .last_weight
            .map_or(1, |weight| weight.index() / 2 + 1)
            .min(3);
        let last = self
            .survey
            .vector_inputs
            .iter()
            .map(|vgpr| vgpr.index() + 1)
            .max();
        let others = last.unwrap_or(0).saturating_sub(2 * pairs);
        let weights = [PerspCenter, PerspCentroid, LinearCenter]
            .into_iter()
            .take(pairs);
        let inputs = weights.chain([PosX, PosY, PosZ, PosW, FrontFace].into_iter().take(others));
        let inputs = inputs.fold(PsInputs(0), PsInputs::with);
        // The two registers are nearly always equal, and only this one shapes the code.
        if self.is_stated(Register::SPI_PS_INPUT_ENA) {
            self.fall_back(
                Register::SPI_PS_INPUT_ADDR,
                self.get(Register::SPI_PS_INPUT_ENA),
            );
        } else if self.fall_back(Register::SPI_PS_INPUT_ADDR, inputs.0) {
            self.assume(format!("SPI_PS_INPUT_ADDR is {:#x}", inputs.0));
        }

        let mut is_open = false;
        for attribute in 0..self.survey.attributes.min(32) {
            let is_flat = self
                .file
                .pixel_inputs
                .get(usize::from(attribute))
                .is_some_and(|it| it.flat);
            let control = PsInputCntl(0)
                .with_parameter(attribute.into())
                .with_flat(is_flat);
            is_open |= self.fall_back(Register::ps_input_cntl(attribute), control.0);
        }
        if is_open {
            self.assume("attribute N is the parameter at location N");
        }
    }

    fn fill_pixel_outputs(&mut self) {
        let (mut formats, mut control) = (ColFormat(0), DbShaderControl(0));
        for export in self
            .survey
            .exports
            .iter()
            .filter(|export| export.enable != 0)
        {
            let format = if export.compressed {
                ExportFormat::Fp16
            } else {
                ExportFormat::Abgr32
            };
            match export.target {
                ExportTarget::Color(target) => formats = formats.with_target(target, format),
                ExportTarget::Depth => control = control.with_z_export(true).with_mask_export(true),
                _ => {}
            }
        }
        self.fall_back(Register::CB_SHADER_MASK, u32::MAX);
        if self.fall_back(Register::DB_SHADER_CONTROL, control.0) && control.z_export() {
            self.assume("the depth and the sample mask that are exported are used");
        }
        if self.fall_back(Register::SPI_SHADER_COL_FORMAT, formats.0) && formats.0 != 0 {
            self.assume("packed colour exports hold halves");
        }
        let formats = ColFormat(self.get(Register::SPI_SHADER_COL_FORMAT));
        for target in 0..8 {
            let (data, number, name) = match formats.target(target) {
                ExportFormat::Zero => continue,
                ExportFormat::Fp16 => (
                    DataFormat::F8_8_8_8,
                    NumberFormat::Unorm,
                    "normalised bytes",
                ),
                ExportFormat::Uint16 => (
                    DataFormat::F16_16_16_16,
                    NumberFormat::Uint,
                    "unsigned integers",
                ),
                ExportFormat::Sint16 => (
                    DataFormat::F16_16_16_16,
                    NumberFormat::Sint,
                    "signed integers",
                ),
                _ => (DataFormat::F32_32_32_32, NumberFormat::Float, "floats"),
            };
            let info = ColorInfo(0)
                .with_data_format(data)
                .with_number_format(number);
            if self.fall_back(Register::cb_color_info(target), info.0) {
                self.assume(format!("target {target} holds {name}"));
            }
        }
    }
}
