//! A compute shader that replaces each number N in a buffer with 1 + 2 + ... + N. It writes
//! `compute.spv`.

use mersey_spv::operands::*;
use mersey_spv::{Builder, Error, Id, Version};

/// A function with a loop. It can be written while its caller is open.
fn sum_up_to(b: &mut Builder) -> Id {
    let (uint, boolean) = (b.type_of::<u32>(), b.type_bool());
    let (zero, one) = (b.constant_of(0u32), b.constant_of(1u32));
    let signature = b.type_function(uint, &[uint]);
    let function = b.function(uint, FunctionControl::PURE, signature);
    let last = b.function_parameter(uint);
    let [header, body, end] = [(); 3].map(|()| b.reserve_label());
    let entry = b.block();
    b.branch(header);

    b.label(header);
    let count = b.phi(uint, &[(zero, entry)]);
    let sum = b.phi(uint, &[(zero, entry)]);
    let goes_on = b.u_less_than(boolean, count, last);
    b.loop_merge(end, body, LoopControl::NONE);
    b.branch_conditional(goes_on, body, end, &[]);

    b.label(body);
    let next_count = b.i_add(uint, count, one);
    let next_sum = b.i_add(uint, sum, next_count);
    b.add_incoming(count, next_count, body);
    b.add_incoming(sum, next_sum, body);
    b.branch(header);

    b.label(end);
    b.ret_value(sum);
    b.function_end();
    function
}

/// Builds the shader. Its buffer is binding 0 of set 0.
pub fn compute(b: &mut Builder) -> Result<Vec<u32>, Error> {
    let (void, uint) = (b.type_void(), b.type_of::<u32>());
    let numbers = b.distinct().type_runtime_array(uint);
    b.decorate(numbers, Decoration::ArrayStride(4));
    let block = b.distinct().type_struct(&[numbers]);
    b.decorate(block, Decoration::Block);
    b.member_decorate(block, 0, Decoration::Offset(0));
    let pointer = b.type_pointer(StorageClass::StorageBuffer, block);
    let buffer = b.variable(pointer, StorageClass::StorageBuffer, None);
    b.decorate(buffer, Decoration::DescriptorSet(0));
    b.decorate(buffer, Decoration::Binding(0));

    let uvec3 = b.type_vector(uint, 3);
    let pointer = b.type_pointer(StorageClass::Input, uvec3);
    let thread = b.variable(pointer, StorageClass::Input, None);
    b.decorate(thread, Decoration::BuiltIn(BuiltIn::GlobalInvocationId));

    let signature = b.type_function(void, &[]);
    let main = b.function(void, FunctionControl::NONE, signature);
    b.block();
    let place = b.load(uvec3, thread, None);
    let path = [b.constant_of(0u32), b.composite_extract(uint, place, &[0])];
    let pointer = b.type_pointer(StorageClass::StorageBuffer, uint);
    let element = b.access_chain(pointer, buffer, &path);
    let number = b.load(uint, element, None);
    let callee = sum_up_to(b);
    let sum = b.function_call(uint, callee, &[number]);
    b.store(element, sum, None);
    b.ret();
    b.function_end();

    b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
    b.execution_mode(main, ExecutionMode::LocalSize(64, 1, 1));
    b.finish()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    std::fs::write(
        "compute.spv",
        mersey_spv::to_bytes(&compute(&mut Builder::new(Version::V1_3))?),
    )?;
    Ok(())
}
