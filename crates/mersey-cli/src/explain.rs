//! A failed compile, with each instruction in its context and a way forward.

use mersey::{Cause, Console, Diagnostic, Error};
use mersey_gcn::Isa;

use crate::console::Failure;
use crate::inputs::Source;
use crate::{disasm, flags};

/// The instructions that are shown on each side, and the causes that get any.
const AROUND: usize = 2;
const SHOWN: usize = 8;
/// The most dwords in an instruction.
const LONGEST: usize = 5;

fn way_forward(cause: Cause, profile: &mersey::Profile) -> Option<&'static str> {
    Some(match cause {
        Cause::BadCode if profile.options().guest == Console::Ps5 => {
            "if the size of its waves was inferred, try --wave-size; `mersey disasm` shows how the code is read"
        }
        Cause::BadCode if !profile.options().neo => {
            "if the shader is a PS4 Pro's, add --neo; `mersey disasm` shows how the code is read"
        }
        Cause::BadState | Cause::UnsupportedState => {
            "--stage and --register NAME=VALUE replace what the input says or what was inferred"
        }
        Cause::UnknownJump => "if this calls a fetch shader, give its code with --fetch-shader",

        Cause::MissingFeature => {
            "choose another --host or --target; `mersey devices` lists what each device lacks"
        }
        Cause::CrossLane | Cause::Ordering | Cause::Precision if profile.options().strict => {
            "without --strict, this gives an approximate shader"
        }
        _ => return None,
    })
}

/// The listing around a diagnostic, if that is about this code and not a routine that it calls.
fn context(code: &[u32], isa: Isa, diagnostic: &Diagnostic) -> Option<String> {
    let (wanted, mut at, mut lines) = (diagnostic.offset? as usize / 4, 0, Vec::new());
    while at < code.len() && at <= wanted + LONGEST * AROUND {
        let (text, size) = isa
            .decode(&code[at..])
            .map_or((format!(".long {:#010x}", code[at]), 1), |it| {
                (it.to_string(), it.size.into())
            });
        lines.push((at, text));
        at += size;
    }
    let here = lines.iter().position(|it| {
        it.0 == wanted
            && diagnostic
                .instruction
                .as_ref()
                .map_or(it.1.starts_with('.'), |text| *text == it.1)
    })?;
    let line = |(at, text): &(usize, String)| {
        format!(
            "  {} {:#06x}  {text}\n",
            if *at == wanted { '>' } else { ' ' },
            4 * at
        )
    };
    Some(
        lines[here.saturating_sub(AROUND)..lines.len().min(here + AROUND + 1)]
            .iter()
            .map(line)
            .collect(),
    )
}

pub fn explain(source: &Source, profile: &mersey::Profile, error: &Error) -> Failure {
    let stage = error.stage().map(|it| it.to_string());
    let guest = Some(profile.options().guest);
    let code = stage
        .as_ref()
        .and_then(|it| disasm::code(source, flags::hardware_stage(it).ok(), guest).ok());
    // A context is shown only if it has the diagnostic's own text, so either mode may be tried.
    let context = |diagnostic| {
        let code = code.as_ref()?;
        let mut isas = code.generation.isas();
        isas.rotate_left(usize::from(profile.options().neo));
        isas.into_iter()
            .find_map(|isa| context(&code.words, isa, diagnostic))
    };
    let mut text = String::new();
    for (at, diagnostic) in error.diagnostics().iter().enumerate() {
        text += &format!(
            "{}{diagnostic}\n",
            stage.as_ref().map_or(String::new(), |it| format!("{it}: "))
        );
        text.extend((at < SHOWN).then(|| context(diagnostic)).flatten());
    }
    let ways = std::collections::BTreeSet::from_iter(
        error
            .diagnostics()
            .iter()
            .filter_map(|it| way_forward(it.cause, profile)),
    );
    text.extend(ways.iter().map(|it| format!("  help: {it}\n")));
    Failure::at(&source.path, text)
}
