//! Words that the CPU read before the draw, and that the shader may change before it loads them.
//!
//! Whether a store reaches a late load is a question for the draw. If it may, the program is lifted
//! as if the CPU had found neither those words nor anything that follows from them, and the shader
//! loads them itself.

use mersey_gcn::{DescriptorKind, Fields, Opcode};
use mersey_interface::{Cause, Features, Host, Slot};
use mersey_ir::{Aliasing, Diagnostics, Extent, Overlap};
use mersey_resolve::State;

use crate::cfg::{LateLoad, Program};

/// How likely a word is to have changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    None,
    /// A store's address is not known. The shader does not invalidate the scalar cache, so the
    /// hardware may give the old word too.
    Possible,
    Expected,
}

/// The change in each resolved word.
struct Changes(Vec<Change>);

impl Changes {
    /// Spreads what is known of the late loads to the words that follow from them.
    fn of(program: &Program, mut of_load: impl FnMut(LateLoad) -> Change) -> Option<Self> {
        let mut words = Vec::new();
        for &load in &program.late_loads {
            let change = of_load(load);
            if change != Change::None {
                words.resize(program.plan.end.0 as usize, Change::None);
                words[load.words.0 as usize] = change;
            }
        }
        if words.is_empty() {
            return None;
        }
        for &(mut step) in &program.plan.steps {
            let mut change = words[step.slot.0 as usize];
            step.action
                .for_each_source(|it| change = change.max(words[it.0 as usize]));
            words[step.slot.0 as usize..][..step.action.size() as usize].fill(change);
        }
        Some(Self(words))
    }

    fn at(&self, word: Option<Slot>) -> Change {
        word.and_then(|word| self.0.get(word.0 as usize).copied())
            .unwrap_or(Change::None)
    }

    /// The worst change in the descriptors of one kind that an instruction may use.
    fn of_choice(&self, program: &Program, at: u32, kind: DescriptorKind) -> Change {
        let all = program.choices.get(at, kind).unwrap_or_default();
        all.iter()
            .map(|it| self.at(Some(it.descriptor)))
            .max()
            .unwrap_or(Change::None)
    }

    fn of_descriptor(&self, program: &Program, at: u32) -> Change {
        let single = self.at(program.insts[at as usize].descriptor);
        single.max(self.of_choice(program, at, DescriptorKind::Buffer))
    }
}

fn find_changes(program: &Program, state: &mut State<'_>) -> Option<Changes> {
    let stores = program.global_stores(state);
    let opcodes = || program.accesses().map(|(inst, _)| inst.opcode);
    if opcodes().any(|it| matches!(it, Opcode::SDcacheInv | Opcode::SDcacheInvVol)) {
        // It waits for news, which may come from outside the draw.
        return Changes::of(program, |_| Change::Expected);
    }
    let extents = program.declared_extents(&stores);
    let is_raw = |&at: &u32| {
        program.extents(at).is_none()
            && !matches!(program.insts[at as usize].fields, Fields::Image(_))
    };
    let least = if stores.iter().any(is_raw) {
        Change::Possible
    } else {
        Change::None
    };
    let mut changes_from = |least| {
        Changes::of(program, |load| {
            let mut overlaps = extents
                .iter()
                .map(|&it| state.overlap(it, Extent::records(load.source)));
            if overlaps.any(|it| it != Overlap::Apart) {
                Change::Expected
            } else {
                least
            }
        })
    };
    let changes = changes_from(least)?;
    // A store whose own descriptor has changed may go anywhere.
    match stores
        .iter()
        .any(|&at| changes.of_descriptor(program, at) != Change::None)
    {
        true => changes_from(Change::Possible),
        false => Some(changes),
    }
}

/// The program without the words that may be stale, if it has any. What the shader cannot
/// load for itself goes to `approximations`.
#[inline(never)]
pub(crate) fn without_stale_words(
    (old, host): (&Program, &Host),
    state: &mut State<'_>,
    approximations: &mut Diagnostics,
) -> Option<Program> {
    old.late_loads.first()?;
    let changes = find_changes(old, state)?;
    let mut program = old.clone();
    for (inst, at) in program.insts.iter_mut().zip(0..) {
        if !inst.is_global(old, state) {
            continue;
        }
        let descriptor = changes.of_descriptor(old, at);
        let words = changes
            .at(inst.words)
            .max(changes.of_choice(old, at, DescriptorKind::Sampler));
        // A look-up costs much more than a load, so an image keeps its binding unless it must lose it.
        let is_image = inst.has_image();
        let least = if is_image {
            Change::Expected
        } else {
            Change::Possible
        };
        if !host.has(Features::BUFFER_DEVICE_ADDRESS) {
            if descriptor.max(words) == Change::Expected {
                let message = "it uses a word as it was before the shader ran: the host has no device addresses to read it by";
                approximations.note(at, Cause::MissingFeature, message);
            }
            continue;
        }
        if words >= least {
            inst.words = None;
            program.choices.remove(at, DescriptorKind::Sampler);
        }
        if descriptor >= least {
            inst.descriptor = None;
            program.choices.remove(at, DescriptorKind::Buffer);
        }
        program.picks_images |= is_image;
    }
    Some(program)
}
