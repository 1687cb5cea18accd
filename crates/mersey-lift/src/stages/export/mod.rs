//! Exports: what a shader hands to the rasteriser, to the tessellator or to the targets.

mod pixel;
mod vertex;

use mersey_gcn::{Export, ExportTarget, Role, Stage};
use mersey_interface::Cause;
use mersey_ir::{Block, Op, Output, Port, Space, Type, Value};

use super::Interface;
use crate::cfg::Route;

/// What has been written somewhere, so that the rest can be padded.
#[derive(Debug, Default)]
pub(super) struct Exported {
    parameters: u32,
    /// A bit for each position export, or each colour export.
    vectors: u8,
}

fn is_set(mask: impl Into<u32>, bit: usize) -> bool {
    mask.into() >> bit & 1 != 0
}

impl Interface<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn export(&mut self, export: &Export) {
        if self.program.stage == Stage::Ps && export.valid_mask {
            self.discard_inactive();
        }
        match (self.program.stage, export.target) {
            (Stage::Ps, _) if export.enable == 0 => {}
            (Stage::Ps, ExportTarget::Color(number)) => self.export_color(export, number),
            (Stage::Ps, ExportTarget::Depth) => self.export_depth(export),
            (_, ExportTarget::Primitive) if !self.program.is_primitive_shader() => {}
            (_, ExportTarget::Primitive) if self.io.group.is_none() => self.pass_primitive(export),
            (_, ExportTarget::Primitive) => {
                let (packed, exec) = (self.w.vector(export.src[0], Type::U32), self.w.exec());
                self.export_primitive(packed, exec);
            }
            (Stage::Gs, target)
                if matches!(self.program.route, Route::Compute | Route::Serial)
                    && self.program.is_primitive_shader() =>
            {
                let components = self.components(export);
                self.keep_export(target, export.enable, components);
            }
            _ if self.program.route == Route::Compute => {}
            (Stage::Vs, _) if !self.io.links.stream().is_drawn => {}
            (Stage::Vs | Stage::Gs, ExportTarget::Position(index)) => {
                let components = self.components(export);
                self.export_position(index, components);
            }
            (Stage::Vs | Stage::Gs, ExportTarget::Parameter(parameter)) => {
                let consumed = self.io.links.consumed_components(parameter);
                if consumed != 0 {
                    let components = self.components(&Export {
                        enable: export.enable & consumed,
                        ..*export
                    });
                    self.export_parameter(parameter, export.enable, &components);
                }
            }
            _ => {}
        }
    }

    /// Exports in the active lanes, or leaves that to the stages that are generated behind this
    /// one.
    fn output(&mut self, output: Output, components: &[Value]) {
        let exec = self.w.exec();
        if self.program.route == Route::Mesh {
            return self.output_of_mesh(output, exec, components);
        }
        if !self.module.generated.exist() {
            let value = self.w.b.vector(components);
            self.w.b.effect(Op::Export(output), [exec, value]);
            return;
        }
        let Some(first) = self.module.generated.carry(output) else {
            return self.fail(
                Cause::Limit,
                "more than 128 dwords must pass through the generated stages",
            );
        };
        for (&component, dword) in components.iter().zip(first..) {
            let bits = self.w.b.cast(component, Type::U32);
            self.w.b.effect(
                Op::Store(Space::Output(Port::of_vertex(dword))),
                [exec, Value::ZERO, bits],
            );
        }
    }

    /// The four components of an export, with 0 for those that are not enabled.
    fn components(&mut self, export: &Export) -> [Value; 4] {
        std::array::from_fn(|at| match is_set(export.enable, at) {
            true => self.w.vector(export.src[at], Type::F32),
            false => self.w.b.zero(Type::F32),
        })
    }

    /// Writes the outputs that the host needs and the guest never does.
    pub fn pad_outputs(&mut self) {
        if self.program.role == Role::Compute
            || matches!(self.program.route, Route::Compute | Route::Serial)
        {
            return;
        }
        self.w.b.switch_to(Block::ENTRY);
        self.w.set_mask(mersey_gcn::Sgpr::EXEC_LO, Value::TRUE);
        match self.program.stage {
            Stage::Ps => self.pad_colors(),
            _ if self.program.exports_vertices() => self.pad_vertex(),
            _ => {}
        }
    }
}
