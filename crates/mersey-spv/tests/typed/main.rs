//! The typed builder, judged by `spirv-val` and by rspirv's loader.

mod examples;
mod inference;
mod layout;
mod mistakes;
mod numbers;

use std::process::Command;

use mersey_spv::operands::*;
use mersey_spv::{Builder, Id, Type, Version};
use rspirv::dr::Module;

#[track_caller]
fn validate(environment: &str, words: &[u32]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, mersey_spv::to_bytes(words)).unwrap();
    let output = Command::new("spirv-val")
        .args(["--target-env", environment])
        .arg(file.path())
        .output()
        .expect("spirv-val");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Reads a module that `spirv-val` accepts for an environment.
#[track_caller]
fn valid_in(environment: &str, words: &[u32]) -> Module {
    validate(environment, words);
    rspirv::dr::load_words(words).unwrap()
}

#[track_caller]
fn valid(b: &mut Builder) -> Module {
    let environment = if b.version() < Version::V1_4 {
        "vulkan1.1"
    } else {
        "vulkan1.3"
    };
    valid_in(environment, &b.finish().unwrap())
}

/// Opens a function that takes and gives nothing, and its first block.
fn procedure(b: &mut Builder) -> Id {
    let void = b.type_void();
    let signature = b.type_function(void, &[]);
    let function = b.function(void, FunctionControl::NONE, signature);
    b.block();
    function
}

fn end(b: &mut Builder) {
    b.ret();
    b.function_end();
}

/// A module with one entry point, which runs `body`.
fn shader(version: Version, model: ExecutionModel, body: impl FnOnce(&mut Builder)) -> Builder {
    let mut b = Builder::new(version);
    let main = procedure(&mut b);
    body(&mut b);
    end(&mut b);
    b.entry_point(model, main, "main", &[]);
    match model {
        ExecutionModel::GLCompute => b.execution_mode(main, ExecutionMode::LocalSize(1, 1, 1)),
        ExecutionModel::Fragment => b.execution_mode(main, ExecutionMode::OriginUpperLeft),
        _ => {}
    }
    b
}

fn variable(b: &mut Builder, class: StorageClass, ty: Type) -> Id {
    let pointer = b.type_pointer(class, ty);
    b.variable(pointer, class, None)
}
