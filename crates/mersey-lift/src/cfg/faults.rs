//! Code that cannot be translated. A wave that gets there ends, and only a program in which every
//! wave gets to such a place fails.

use mersey_gcn::{ExportTarget, Family, Fields, Flow, ImageKind, Instruction, Stage};
use mersey_interface::{Cause, Diagnostic};

use super::calls::{flow, longest};
use super::program::{Fault, Program};
use super::source::{Location, Source};

/// What keeps an instruction from being translated in a stage, whatever the draw.
#[inline]
pub(super) fn obstacle(instruction: &Instruction, stage: Stage) -> Option<(Cause, &'static str)> {
    use ExportTarget::*;
    let unsupported = |why| Some((Cause::UnsupportedInstruction, why));
    let has_vertices = stage == Stage::Vs || stage == Stage::Gs && instruction.isa.is_rdna();
    match &instruction.fields {
        Fields::Image(image) => match instruction.opcode.family() {
            _ if (image.a16 || image.d16) && !instruction.isa.is_rdna() => {
                unsupported("not translated: its address or data have 16-bit components")
            }
            Family::Image(it) if matches!(it.kind, ImageKind::Atomic(op) if image.dmask.count_ones() != op.operands().into()) => {
                unsupported("not translated: atomics on texels of other than 32 bits")
            }
            _ => None,
        },
        Fields::Interp(interp) if stage != Stage::Ps || interp.attribute >= 32 => {
            unsupported("only a pixel shader's 32 attributes can be interpolated")
        }
        Fields::Export(export) => match (stage, export.target) {
            (_, Null) | (Stage::Ps, Color(_) | Depth) => None,
            (Stage::Ps, _) if export.enable == 0 => None,
            (Stage::Gs, Primitive) => None,
            (_, Position(_) | Parameter(_)) if has_vertices && !export.compressed => None,
            (_, Position(_) | Parameter(_)) if has_vertices => {
                unsupported("only a pixel shader's exports can be packed")
            }
            _ => Some((Cause::BadState, "this stage has no such export target")),
        },
        _ => None,
    }
}

/// Lists the obstacles in the straight code from `start` on, as far as a short look finds them, and gives
/// how many bytes it has looked at.
#[cold]
pub(super) fn obstacles_ahead(
    source: &Source<'_>,
    words: &[[u8; 4]],
    start: Location,
    found: &mut Vec<Diagnostic>,
) -> u32 {
    const MAX_DWORDS: usize = 1024;
    let mut at = 0;
    while at < MAX_DWORDS
        && let Ok(instruction) = source.decode(&words[at..])
        && flow(&instruction) == Flow::Next
    {
        if let Some((cause, why)) = obstacle(&instruction, source.stage) {
            let mut diagnostic = start.plus(4 * at as i32).diagnose(cause, why);
            diagnostic.instruction = Some(instruction.to_string());
            found.push(diagnostic);
        }
        at += usize::from(instruction.size);
    }
    4 * (at as u32 + u32::from(longest(source.guest.isa)))
}

impl Program {
    /// The blocks that a wave can enter from some on, without leaving one that `stops` it.
    pub(crate) fn reachable(
        &self,
        mut pending: Vec<u32>,
        stops: impl Fn(u32) -> bool,
    ) -> Vec<bool> {
        let mut is_reached = vec![false; self.blocks.len()];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_reached[block as usize], true) && !stops(block) {
                pending.extend(&self.blocks[block as usize].successors);
            }
        }
        is_reached
    }

    /// Whether a wave can run to an end and meet none of the instructions that it must `avoid`.
    pub(crate) fn can_end(&self, avoid: impl Fn(u32) -> bool) -> bool {
        let stops = |block: u32| self.blocks[block as usize].insts.clone().any(&avoid);
        let is_reached = self.reachable(vec![0], stops);
        let mut blocks = self.blocks.iter().zip(is_reached).zip(0..);
        blocks.any(|((block, is_reached), at)| {
            is_reached && block.successors.is_empty() && !stops(at)
        })
    }

    /// Fails with every fault if no wave can get past them.
    pub(crate) fn check_faults(&self) -> Result<(), Vec<Diagnostic>> {
        if self.faults.is_empty() || self.can_end(|inst| self.fault_at(inst).is_some()) {
            return Ok(());
        }
        let mut causes = mersey_ir::Diagnostics::default();
        for Fault {
            inst, diagnostic, ..
        } in &self.faults
        {
            causes.note(*inst, diagnostic.cause, &diagnostic.message);
        }
        let mut all = self.explain(causes.0);
        all.extend(self.faults[0].behind.iter().cloned());
        Err(all)
    }
}
