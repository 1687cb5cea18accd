//! The guest's code as text, with the place of each instruction.

use mersey_interface::Options;
use mersey_ir::Function;
use mersey_lift::{Location, Program};

/// The instructions that can run, each once: the program's, its fetch shader's, then its copy
/// shader's.
pub(crate) struct Listing {
    pub text: String,
    /// For each origin, its line from 1, and its place, such as `0x1c` or `fetch 0x4`.
    pub lines: Vec<u32>,
    pub places: Vec<String>,
}

impl Listing {
    /// The program comes first, then each routine behind a pointer, and then its copy shader.
    pub fn of(program: &Program) -> Self {
        const COPY: u32 = u32::MAX;
        let copied = program
            .copy
            .iter()
            .flat_map(|it| &it.insts)
            .map(|inst| (COPY, inst));
        let own = program
            .insts
            .iter()
            .map(|inst| (u32::from(inst.location.base ^ Location::ENTRY.base), inst));
        let all = Vec::from_iter(
            own.chain(copied)
                .map(|(routine, inst)| ((routine, inst.location.offset), inst)),
        );
        let mut sorted = all.clone();
        sorted.sort_by_key(|it| it.0);
        sorted.dedup_by_key(|it| it.0);
        let place = |(routine, offset): (u32, i32)| match routine {
            0 => format!("{offset:#x}"),
            COPY => format!("copy {offset:#x}"),
            _ => format!("fetch {offset:#x}"),
        };
        Self {
            text: sorted
                .iter()
                .map(|&(key, inst)| {
                    format!("{:<56} ; {}\n", inst.instruction.to_string(), place(key))
                })
                .collect(),
            lines: all
                .iter()
                .map(|it| sorted.partition_point(|other| other.0 <= it.0) as u32)
                .collect(),
            places: all.iter().map(|it| place(it.0)).collect(),
        }
    }
}

/// Watches the steps of one shader. A build with debug assertions verifies the IR after each.
#[derive(Default)]
pub(crate) struct Steps {
    pub listing: Option<Listing>,
    /// The IR after each, if that is wanted.
    pub text: Option<String>,
}

impl Steps {
    pub fn of(program: &Program, keeps_ir: bool, options: &Options) -> Self {
        let listing = (keeps_ir || options.debug_info).then(|| Listing::of(program));
        let text = listing
            .as_ref()
            .filter(|_| keeps_ir)
            .map(|it| format!("; after decoding\n{}", it.text));
        Self { listing, text }
    }

    /// For a stage that no program stands for.
    pub fn bare(keeps_ir: bool) -> Self {
        Self {
            listing: None,
            text: keeps_ir.then(String::new),
        }
    }

    pub fn after(&mut self, step: &str, function: &Function) {
        if cfg!(debug_assertions)
            && let Err(fault) = mersey_ir::verify(function)
        {
            panic!("after {step}: {fault}\n{function}");
        }
        if let Some(text) = &mut self.text {
            let gap = if text.is_empty() { "" } else { "\n" };
            *text += &match &self.listing {
                Some(it) => format!(
                    "{gap}; after {step}\n{}",
                    function.with_places(&|origin| it.places[origin as usize].clone())
                ),
                None => format!("{gap}; after {step}\n{function}"),
            };
        }
    }
}
