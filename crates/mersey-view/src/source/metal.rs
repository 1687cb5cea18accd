//! The Metal Shading Language, through SPIRV-Cross, which is how MoltenVK gets it too.

use rspirv::binary::Assemble;
use rspirv::dr;
use rspirv::spirv::{Capability, ExecutionModel};
use spirv_cross2::compile::CompilableTarget;
use spirv_cross2::compile::msl::{ArgumentBuffersTier, MslVersion};
use spirv_cross2::targets::Msl;
use spirv_cross2::{Compiler, Module};

use super::{Result, needs};

pub fn translate(module: &dr::Module) -> Result<String> {
    // SPIRV-Cross would write text for these, though the language cannot say them.
    if module
        .entry_points
        .iter()
        .any(|it| it.operands[0].unwrap_execution_model() == ExecutionModel::Geometry)
    {
        return Err("Metal has no geometry shaders".into());
    }
    if needs(module, Capability::Float64) {
        return Err("Metal has no 64-bit floats".into());
    }
    let mut options = Msl::options();
    options.version = MslVersion::new(3, 1, 0);
    // The heap's arrays need it.
    options.argument_buffers_tier = ArgumentBuffersTier::Tier2;
    let words = module.assemble();
    let compiled =
        Compiler::<Msl>::new(Module::from_words(&words)).and_then(|it| it.compile(&options));
    compiled
        .map(|it| it.to_string())
        .map_err(|it| it.to_string())
}
