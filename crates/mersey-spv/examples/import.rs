//! A library that imports `f` and exports `f_twice`, for `spirv-link`. It writes `import.spv`.

use mersey_spv::operands::*;
use mersey_spv::{Builder, Error, Version};

/// Builds the library.
pub fn library(b: &mut Builder) -> Result<Vec<u32>, Error> {
    let float = b.type_of::<f32>();
    let signature = b.type_function(float, &[float]);
    let imported = b.reserve();

    let twice = b.function(float, FunctionControl::NONE, signature);
    b.decorate(
        twice,
        Decoration::LinkageAttributes("f_twice", LinkageType::Export),
    );
    let x = b.function_parameter(float);
    b.block();
    let once = b.function_call(float, imported, &[x]);
    let result = b.function_call(float, imported, &[once]);
    b.ret_value(result);
    b.function_end();

    // A function with no block is a declaration, and goes before the definitions.
    b.define(imported)
        .function(float, FunctionControl::NONE, signature);
    b.decorate(
        imported,
        Decoration::LinkageAttributes("f", LinkageType::Import),
    );
    b.function_parameter(float);
    b.function_end();
    b.finish()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    std::fs::write(
        "import.spv",
        mersey_spv::to_bytes(&library(&mut Builder::new(Version::V1_3))?),
    )?;
    Ok(())
}
