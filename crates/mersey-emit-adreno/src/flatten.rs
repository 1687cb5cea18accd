//! Gives the code its last shape: guards become branches, idle jumps go, and the places where lanes
//! are parked get their `(jp)`.
//!
//! The hardware runs the lanes that are furthest behind, so the structured order of blocks is all
//! that reconvergence needs. Every branch is taken to diverge.

use mersey_adreno_isa::field::{SS, alu};
use mersey_adreno_isa::{Opcode, Register};
use mersey_interface::Cause;
use mersey_interface::adreno::{Input, Program};
use mersey_ir::Diagnostic;

use crate::code::{Action, Code, Guard, Inst, Label};
use crate::occupancy::STACK_ENTRIES;
use crate::operand::Operand;

/// `most` is the depth that the branch stack may have.
pub(crate) fn flatten(code: &mut Code, most: u32, program: &mut Program) -> Result<(), Diagnostic> {
    if !program.varyings.is_empty() {
        end_varyings(code, program);
    }
    // All lanes but one wait for a preamble.
    let has_preamble = code.insts[0].action == Action::Run(Opcode::Shps);
    program.branch_stack = has_preamble.into();
    if code
        .insts
        .iter()
        .any(|it| it.guard.is_some() || !matches!(it.action, Action::Run(_)))
    {
        thread_jumps(code);
        branch_on_guards(code);
        program.branch_stack = program.branch_stack.max(stack_depth(code));
    }
    if program.branch_stack > most {
        let mut message = format!("its branches nest more than {most} deep");
        if most < STACK_ENTRIES {
            message += ", so the waves of its workgroup could not all reach their barrier";
        }
        return Err(Diagnostic::new(None, Cause::Limit, message));
    }
    Ok(())
}

/// Marks the last fetch of a varying, which releases them all. `ldlv` cannot bear that mark, so one
/// more fetch waits for it. Nor can a prefetch.
fn end_varyings(code: &mut Code, program: &Program) {
    let sources = [0.into(), Operand::cell(0)];
    let idle =
        Inst::run(Opcode::BaryF, Operand::cell(Register::NONE), sources).with(alu::EI.mask());
    let is_fetch = |inst: &Inst| {
        matches!(
            inst.opcode(),
            Some(Opcode::BaryF | Opcode::FlatB | Opcode::Ldlv)
        )
    };
    let Some(last) = code.insts.iter().rposition(is_fetch) else {
        if program
            .inputs
            .iter()
            .any(|it| matches!(it.what, Input::Prefetch(_)))
        {
            let preamble = code
                .insts
                .iter()
                .position(|it| it.opcode() == Some(Opcode::Shpe));
            code.insts.insert(preamble.map_or(0, |end| end + 1), idle);
        }
        return;
    };
    if code.insts[..=last]
        .iter()
        .any(|it| it.opcode() == Some(Opcode::Ldlv))
    {
        code.insts.insert(last + 1, idle.with(SS.mask()));
    } else {
        code.insts[last].bits |= alu::EI.mask();
    }
}

/// The index of each label.
fn places(code: &Code) -> Vec<usize> {
    let mut places = vec![0; code.labels as usize];
    for (at, inst) in code.insts.iter().enumerate() {
        if let Action::Label(label) = inst.action {
            places[label.0 as usize] = at;
        }
    }
    places
}

/// Sends forward branches past the jumps that they land on, and drops those that lead where control
/// goes anyway, and the labels that nothing leads to.
fn thread_jumps(code: &mut Code) {
    let places = places(code);
    // For each label, a later one to go to in its place, and the instruction that follows it then.
    let mut ends = vec![(Label(0), usize::MAX); places.len()];
    let (mut next, mut onward): (usize, Option<Label>) = (usize::MAX, None);
    let mut is_idle = vec![false; code.insts.len()];
    let mut is_wanted = vec![false; places.len()];
    for at in (0..code.insts.len()).rev() {
        match code.insts[at].action {
            Action::Label(label) => {
                onward = onward.or(Some(label));
                ends[label.0 as usize] = (onward.unwrap_or(label), next);
            }
            Action::Branch(opcode, label)
                if places[label.0 as usize] > at && matches!(opcode, Opcode::Jump | Opcode::Br) =>
            {
                let (label, landing) = ends[label.0 as usize];
                is_idle[at] = landing == next;
                if !is_idle[at] {
                    code.insts[at].action = Action::Branch(opcode, label);
                    is_wanted[label.0 as usize] = true;
                    (next, onward) = if opcode == Opcode::Jump {
                        (landing, Some(label))
                    } else {
                        (at, None)
                    };
                }
            }
            action => {
                if let Action::Branch(_, label) = action {
                    is_wanted[label.0 as usize] = true;
                }
                (next, onward) = (at, None);
            }
        }
    }
    let mut idle = is_idle.into_iter();
    code.rebuild(|code, inst| {
        let is_idle = idle.next() == Some(true)
            || matches!(inst.action, Action::Label(label) if !is_wanted[label.0 as usize]);
        match (&mut code.insts[..], inst.action) {
            _ if is_idle => {}
            // A branch over a jump is the opposite branch.
            ([.., over, jump], Action::Label(label))
                if over.action == Action::Branch(Opcode::Br, label)
                    && let Action::Branch(Opcode::Jump, target) = jump.action =>
            {
                (over.action, over.guard) =
                    (Action::Branch(Opcode::Br, target), over.guard.map(|it| !it));
                *jump = inst;
            }
            ([.., last], Action::Branch(Opcode::Jump, _)) if !last.falls_through() => {}
            _ => code.insts.push(inst),
        }
    });
}

/// Neighbours with one guard share their branch. Lanes that fall out of a loop are parked too, so
/// they get a label.
fn branch_on_guards(code: &mut Code) {
    let mut open: Option<(Guard, Label)> = None;
    let mut is_behind = vec![false; code.labels as usize];
    code.rebuild(|code, mut inst| {
        let guard = inst
            .guard
            .take_if(|_| matches!(inst.action, Action::Run(opcode) if opcode != Opcode::Kill));
        if let Some((_, label)) = open.take_if(|it| Some(it.0) != guard) {
            code.insts.push(Inst::new(Action::Label(label)));
        }
        if let (Some(guard), None) = (guard, open) {
            let label = code.label();
            let opcode = if guard.is_vote {
                Opcode::Ball
            } else {
                Opcode::Br
            };
            code.insts.push(Inst {
                guard: Some(!guard),
                ..Inst::new(Action::Branch(opcode, label))
            });
            open = Some((guard, label));
        }
        code.insts.push(inst);
        match inst.action {
            Action::Label(label) => is_behind[label.0 as usize] = true,
            Action::Branch(_, label) if is_behind[label.0 as usize] && inst.falls_through() => {
                let after = code.label();
                code.insts.push(Inst::new(Action::Label(after)));
            }
            _ => {}
        }
    });
}

/// The most labels at which lanes may be parked at once. Lanes that leave a loop wait through all
/// its turns.
fn stack_depth(code: &Code) -> u32 {
    let places = places(code);
    // For each instruction, the first from which lanes may wait there.
    let mut since = Vec::from_iter(0..=code.insts.len());
    let mut loops = Vec::new();
    for (at, inst) in code.insts.iter().enumerate() {
        if let Action::Branch(_, label) = inst.action {
            let target = places[label.0 as usize];
            let parked = if target > at {
                Some(target)
            } else {
                inst.falls_through().then_some(at + 1)
            };
            parked
                .into_iter()
                .for_each(|it| since[it] = since[it].min(at));
            loops.extend((target <= at).then_some(target..at + 1));
        }
    }
    let mut changes = vec![0i32; since.len()];
    let mut closed = Vec::<std::ops::Range<usize>>::new();
    let mut loops = loops.into_iter().peekable();
    for (at, &start) in since.iter().enumerate().filter(|&(at, &start)| start < at) {
        // The outermost loops that have ended, in order.
        while let Some(mut outer) = loops.next_if(|it| it.end <= at) {
            while let Some(inner) = closed.pop_if(|it| it.end > outer.start) {
                outer.start = outer.start.min(inner.start);
            }
            closed.push(outer);
        }
        let left = closed.get(closed.partition_point(|it| it.end <= start));
        changes[left.map_or(start, |it| it.start.min(start))] += 1;
        changes[at] -= 1;
    }
    changes
        .iter()
        .scan(0, |depth, change| {
            *depth += change;
            Some(*depth as u32)
        })
        .max()
        .unwrap_or(0)
}
