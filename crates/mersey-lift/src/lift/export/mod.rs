//! Exports: what a shader hands to the rasteriser, to the tessellator or to the targets.

mod pixel;
mod vertex;

use mersey_gcn::{Export, ExportTarget, Register, Stage};
use mersey_interface::Cause;
use mersey_ir::{Block, Op, Output, Port, Relation, Type, Value};

use super::{Lifter, float};
use crate::program::Role;

/// What has been written somewhere, so that the rest can be padded.
#[derive(Debug, Default)]
pub(super) struct Exported {
    pub ports: u128,
    parameters: u32,
    /// A bit for each position export, or each colour export.
    vectors: u8,
}

fn is_set(mask: impl Into<u32>, bit: usize) -> bool {
    mask.into() >> bit & 1 != 0
}

impl Lifter<'_, '_> {
    pub(super) fn export(&mut self, export: &Export) {
        if self.program.stage == Stage::Ps && export.valid_mask {
            self.discard_inactive();
        }
        match (self.program.stage, export.target) {
            (_, ExportTarget::Null) => {}
            (Stage::Ps, _) if export.enable == 0 => {}
            (Stage::Ps, ExportTarget::Color(number)) => self.export_color(export, number),
            (Stage::Ps, ExportTarget::Depth) => self.export_depth(export),
            (Stage::Vs, ExportTarget::Position(index)) => {
                let components = self.components(export);
                self.export_position(index, components);
            }
            (Stage::Vs, ExportTarget::Parameter(parameter)) => {
                let consumed = self.task.links.consumed_components(parameter);
                if consumed != 0 {
                    let components = self.components(&Export {
                        enable: export.enable & consumed,
                        ..*export
                    });
                    self.export_parameter(parameter, export.enable, &components);
                }
            }
            _ => self.fail(Cause::BadState, "this stage has no such export target"),
        }
    }

    /// Exports in the active lanes, or leaves that to the stages that are generated behind this
    /// one.
    fn output(&mut self, output: Output, components: &[Value]) {
        let exec = self.w.exec();
        if !self.report.followers.exist() {
            let value = self.w.b.vector(components);
            self.w.b.effect(Op::Export(output), [exec, value]);
            return;
        }
        let Some(first) = self.report.followers.carry(output) else {
            return self.fail(
                Cause::Limit,
                "more than 128 dwords must pass through the generated stages",
            );
        };
        for (&component, dword) in components.iter().zip(first..) {
            let bits = self.w.b.cast(component, Type::U32);
            self.store_to_port(Port::of_vertex(dword), [exec, Value::ZERO, bits]);
        }
    }

    /// Exports a dword that is stored to a stream-out buffer, or to the buffer of factors.
    pub(super) fn export_from_ring(&mut self, output: Output, lanes: Value, mut value: Value) {
        if let Output::TessFactor(_) = output {
            value = self.w.b.cast(value, Type::F32);
            let most = f32::from_bits(self.state.bits(Register::VGT_HOS_MAX_TESS_LEVEL, u32::MAX));
            if (1.0..64.0).contains(&most) {
                let b = &mut self.w.b;
                let (is_above, most) = (
                    float::is(b, value, Relation::GT, most.into()),
                    b.float(most),
                );
                value = b.select(is_above, most, value);
            }
        } else if self.module.streams.is_empty() {
            return;
        }
        self.w.b.effect(Op::Export(output), [lanes, value]);
    }

    /// The four components of an export, with 0 for those that are not enabled.
    fn components(&mut self, export: &Export) -> [Value; 4] {
        if export.compressed {
            self.unsupported("only a pixel shader's exports can be packed");
        }
        std::array::from_fn(|at| match is_set(export.enable, at) {
            true => self.w.vector(export.src[at], Type::F32),
            false => self.w.b.zero(Type::F32),
        })
    }

    /// Writes the outputs that the host needs and the guest never does.
    pub(super) fn pad_outputs(&mut self) {
        if self.program.role == Role::Compute {
            return;
        }
        self.w.b.switch_to(Block::ENTRY);
        self.w.set_mask(mersey_gcn::Sgpr::EXEC_LO, Value::TRUE);
        match self.program.stage {
            Stage::Ps => self.pad_colors(),
            Stage::Vs => self.pad_vertex(),
            Stage::Ls | Stage::Es => {
                let missing = self.task.links.consumed_ports().unwrap_or(0) & !self.exported.ports;
                for dword in (0..Port::COUNT).filter(|dword| missing >> dword & 1 != 0) {
                    self.store_to_port(
                        Port::of_vertex(dword),
                        [Value::TRUE, Value::ZERO, Value::ZERO],
                    );
                }
            }
            _ => {}
        }
    }
}
