//! The draw around a shader of tessellation or geometry that comes by itself.

use mersey_gcn::{
    Guest, PrimitiveType, Register, Role, Rsrc2, ShaderFile, Stage, StagesEn, TessDomain, TfParam,
    Vgpr, VsRole,
};

use super::Inference;
use crate::{Cause, Error};

/// Clockwise triangles with whole divisions, and the stages of a draw with a geometry shader.
const PLAIN_TRIANGLES: u32 = 0x41;
const GEOMETRY_STAGES: u32 = 0xb0;
const TRIANGLE_STRIPS: u32 = 2;
/// The most dwords in a vertex.
const VERTEX_DWORDS: u32 = 128;

/// A copy shader for vertices that open with their position.
fn copy_shader(vertices: u32, dwords: u32) -> String {
    let mut text = String::from("v_lshlrev_b32 v0, 2, v0\n");
    for vector in 0..dwords / 4 {
        for component in 0..4 {
            let offset = Guest::PS4.lanes * vertices * (4 * vector + component);
            text += &format!(
                "s_mov_b32 s4, {offset}\nbuffer_load_dword v{}, v0, s[0:3], s4 offen\n",
                1 + component
            );
        }
        let target = vector
            .checked_sub(1)
            .map_or("pos0".into(), |parameter| format!("param{parameter}"));
        text += &format!("exp {target} v1, v2, v3, v4\n");
    }
    text + "s_endpgm\n"
}

impl Inference<'_> {
    /// The draw around a PS5's primitive shader.
    pub(super) fn fill_primitive_shader(&mut self) {
        if self.stage != Stage::Gs || !self.guest.is_merged(self.stage) {
            return;
        }
        // Unless they come packed in `v0`, a triangle's corners reach into `v1`.
        let is_packed = !self.survey.vector_inputs.contains(&Vgpr(1));
        let stages = StagesEn(0).with_ngg(true).with_passthrough(is_packed);
        if self.fall_back(Register::VGT_SHADER_STAGES_EN, stages.0) {
            self.assume("it holds a vertex shader, and no domain or geometry shader");
        }
        if self.fall_back(Register::VGT_GS_OUT_PRIM_TYPE, TRIANGLE_STRIPS) {
            self.assume("its primitives are triangles");
        }
    }

    pub(super) fn fill_tessellation(&mut self) {
        let role = self.guest.role(
            self.stage,
            StagesEn(self.get(Register::VGT_SHADER_STAGES_EN)),
        );
        if !matches!(role, Role::Hull | Role::Domain) {
            return;
        }
        if self.fall_back(Register::VGT_TF_PARAM, PLAIN_TRIANGLES) {
            self.assume("triangles are tessellated, with whole divisions");
        }
        let points = if TfParam(self.get(Register::VGT_TF_PARAM)).domain() == TessDomain::Triangles
        {
            3
        } else {
            4
        };
        if self.fall_back(Register::VGT_LS_HS_CONFIG, points << 14 | points << 8 | 1) {
            self.assume(format!(
                "a patch has {points} control points, before and after the hull shader"
            ));
        }
    }

    /// The vertices that a geometry shader has room for. Its stores of one vertex lie that many
    /// dwords apart, and if they do not move it has a message for each.
    fn likely_vertices(&self) -> u32 {
        let mut offsets = self.survey.stores.clone();
        offsets.sort_unstable();
        let gaps = offsets
            .windows(2)
            .map(|pair| (pair[1] - pair[0]) / 4)
            .filter(|&gap| gap > 0);
        let moving = gaps.min().filter(|_| self.survey.has_moving_stores);
        moving.unwrap_or(self.survey.emits).clamp(1, 256)
    }

    fn fill_primitives(&mut self) {
        let last = self
            .survey
            .vector_inputs
            .iter()
            .map(|vgpr| vgpr.0)
            .filter(|vgpr| !matches!(vgpr, 2 | 7..))
            .max();
        let given = match last {
            None | Some(0) => PrimitiveType::Points,
            Some(1) => PrimitiveType::Lines,
            Some(3) => PrimitiveType::Triangles,
            Some(4) => PrimitiveType::LinesAdjacency,
            Some(_) => PrimitiveType::TrianglesAdjacency,
        };
        if self.fall_back(Register::VGT_PRIMITIVE_TYPE, given.bits()) {
            self.assume(format!("the topology is {given:?}"));
        }
        if self.fall_back(Register::VGT_GS_OUT_PRIM_TYPE, TRIANGLE_STRIPS) {
            self.assume("triangle strips are emitted");
        }
        self.fall_back(Register::VGT_ESGS_RING_ITEMSIZE, VERTEX_DWORDS);
    }

    pub(super) fn supply_geometry(&mut self) -> Result<(), Error> {
        if self.stage != Stage::Gs || self.guest.is_merged(self.stage) {
            return Ok(());
        }
        let stages = if self.is_stated(Register::VGT_SHADER_STAGES_EN) {
            self.get(Register::VGT_SHADER_STAGES_EN)
        } else {
            GEOMETRY_STAGES
        };
        self.set(
            Register::VGT_SHADER_STAGES_EN,
            StagesEn(stages).with_gs(true).with_vs(VsRole::Copy).0,
        );
        self.fill_primitives();
        if self.fall_back(Register::VGT_GS_MAX_VERT_OUT, self.likely_vertices()) {
            self.assume(format!(
                "at most {} vertices are emitted",
                self.likely_vertices()
            ));
        }
        let vertices = self.get(Register::VGT_GS_MAX_VERT_OUT).clamp(1, 1024);
        let last = self
            .survey
            .stores
            .iter()
            .max()
            .map_or(0, |offset| offset / 4 / vertices);
        let dwords = (last + 1).next_multiple_of(4).min(VERTEX_DWORDS);
        self.fall_back(Register::VGT_GS_VERT_ITEMSIZE, dwords);
        self.fall_back(
            Register::VGT_GSVS_RING_ITEMSIZE,
            (vertices * dwords).min(0x7fff),
        );
        self.fall_back(Stage::Vs.rsrc1(), self.get(Stage::Gs.rsrc1()));
        self.fall_back(Stage::Vs.rsrc2(), Rsrc2(0).with_user_sgprs(4).0);

        let bad = |error: &dyn std::fmt::Display| {
            Error::new(Cause::BadFile, format!("the copy shader: {error}"))
        };
        let code = match &self.overrides.copy_shader {
            Some(bytes) => ShaderFile::parse(bytes).map_err(|error| bad(&error))?.code,
            None => {
                self.assume(format!(
                    "a vertex is its position and then {} parameters",
                    dwords / 4 - 1
                ));
                mersey_gcn::assemble(&copy_shader(vertices, dwords)).map_err(|error| bad(&error))?
            }
        };
        let address = self.map(&code)?;
        self.set(Stage::Vs.pgm_lo(), (address >> 8) as u32);
        self.set(Stage::Vs.pgm_hi(), 0);
        Ok(())
    }
}
