//! The emitter, from IR text and with no device. Every module must pass `spirv-val`.

use std::io::Write;
use std::process::{Command, Stdio};

use mersey_emit_spirv::{Emitter, Source, quirks};
use mersey_filetest::{Case, run};
use mersey_interface::{Denormals, Form, Host, HostStage, Quirks, Reflection, Slot};
use mersey_ir::{Structurer, ThreadShader};
use rspirv::binary::Disassemble;

fn validate(words: &[u32]) {
    let mut command = Command::new("spirv-val");
    command
        .args(["--target-env", "vulkan1.3", "-"])
        .stdin(Stdio::piped());
    let mut child = command.spawn().expect("spirv-val is installed");
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&mersey_spv::to_bytes(words))
        .unwrap();
    assert!(
        child.wait().unwrap().success(),
        "{}",
        rspirv::dr::load_words(words).unwrap().disassemble()
    );
}

/// The reflection's bindings and features, any diagnostics, and the module.
fn emit(
    Case {
        shader,
        host,
        options,
        ..
    }: Case<'_>,
) -> String {
    let (mut reflection, mut structurer) =
        (Reflection::new(shader.module.stage), Structurer::default());
    let mut thread = ThreadShader {
        shader,
        form: Form::Lane,
        reason: None,
        may_diverge: true,
    };
    structurer.run(&mut thread);
    quirks::work_around(&mut thread, &host, &mut structurer, Slot(16));
    let (mut emitter, source) = (
        Emitter::default(),
        Source {
            next: &[],
            describe: &|_| String::new(),
            listing: None,
        },
    );
    if let Err(errors) = emitter.write(&thread, source, (&host, &options), &mut reflection) {
        return format!("refused: {errors:?}");
    }
    let words = emitter.finish().unwrap();
    validate(&words);
    let (bindings, features) = (reflection.bindings.len(), reflection.features.names());
    let (inputs, constants) = (reflection.inputs.len(), reflection.constants.words.len());
    let module = rspirv::dr::load_words(words).unwrap().disassemble();
    format!(
        "{bindings} bindings, {inputs} inputs, {constants} constants\nfeatures: {features}\n{module}"
    )
}

#[test]
fn each_kind_of_operation_is_written() {
    run(include_str!("operations.ir"), emit);
}

#[test]
fn each_quirk_is_worked_around_and_only_behind_its_flag() {
    run(include_str!("quirks.ir"), emit);
}

#[test]
fn draws_that_may_flush_denormals_are_not_relied_on() {
    let mut host = Host::default();
    (host.denormals32, host.denormals64) = (Denormals::Kept, Denormals::Kept);
    assert_eq!(
        quirks::denormals(&host, HostStage::Fragment),
        [Denormals::Kept; 2]
    );
    host.quirks = Quirks::DRAWS_FLUSH_DENORMALS;
    assert_eq!(
        quirks::denormals(&host, HostStage::Fragment),
        [Denormals::Unknown; 2]
    );
    assert_eq!(
        quirks::denormals(&host, HostStage::Compute),
        [Denormals::Kept; 2]
    );
}
