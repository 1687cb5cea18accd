//! An OpenCL kernel in which each work item prints its number. It writes `kernel.spv`.

use mersey_spv::operands::*;
use mersey_spv::{Builder, Error, Id, Version};

/// A pointer to a C string in constant memory.
fn c_string(b: &mut Builder, text: &str) -> Id {
    let bytes = Vec::from_iter(text.bytes().chain([0]).map(|byte| b.constant_of(byte)));
    let (byte, length) = (b.type_of::<u8>(), b.constant_of(bytes.len() as u32));
    let array = b.type_array(byte, length);
    let contents = b.constant_composite(array, &bytes);
    let [whole, first] = [array, byte].map(|ty| b.type_pointer(StorageClass::UniformConstant, ty));
    let variable = b.variable(whole, StorageClass::UniformConstant, Some(contents));
    let zero = b.constant_of(0u32);
    b.in_bounds_access_chain(first, variable, &[zero])
}

/// Builds the kernel.
pub fn kernel(b: &mut Builder) -> Result<Vec<u32>, Error> {
    let (void, int, size) = (b.type_void(), b.type_of::<u32>(), b.type_of::<u64>());
    let sizes = b.type_vector(size, 3);
    let pointer = b.type_pointer(StorageClass::Input, sizes);
    let item = b.variable(pointer, StorageClass::Input, None);
    b.decorate(item, Decoration::BuiltIn(BuiltIn::GlobalInvocationId));
    b.decorate(item, Decoration::Constant);

    let signature = b.type_function(void, &[]);
    let hello = b.function(void, FunctionControl::NONE, signature);
    b.block();
    let place = b.load(sizes, item, None);
    let number = b.composite_extract(size, place, &[0]);
    let format = c_string(b, "Hello from %lu\n");
    b.cl_printf(int, format, &[number]);
    b.ret();
    b.function_end();
    b.entry_point(ExecutionModel::Kernel, hello, "hello", &[]);
    b.finish()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    std::fs::write(
        "kernel.spv",
        mersey_spv::to_bytes(&kernel(&mut Builder::new(Version::V1_0))?),
    )?;
    Ok(())
}
