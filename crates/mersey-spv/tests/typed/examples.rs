#![allow(dead_code, reason = "each example has a `main`")]

use mersey_spv::{Builder, Error, Version};

use crate::valid_in;

#[path = "../../examples/compute.rs"]
mod compute;
#[path = "../../examples/gradient.rs"]
mod gradient;
#[path = "../../examples/import.rs"]
mod import;
#[path = "../../examples/kernel.rs"]
mod kernel;

type Example = fn(&mut Builder) -> Result<Vec<u32>, Error>;

const SHADERS: [Example; 3] = [compute::compute, gradient::vertex, gradient::fragment];

#[test]
fn the_shaders_are_valid_in_every_version() {
    let environments = ["1.0", "1.1", "1.1", "1.1", "1.2", "1.2", "1.3"];
    for (minor, environment) in (0..).zip(environments) {
        for example in SHADERS {
            let words = example(&mut Builder::new(Version::new(1, minor).unwrap())).unwrap();
            let module = valid_in(&format!("vulkan{environment}"), &words);
            assert_eq!(module.header.unwrap().version(), (1, minor));
        }
    }
}

#[test]
fn the_kernel_is_valid_for_opencl() {
    let module = valid_in(
        "opencl1.2",
        &kernel::kernel(&mut Builder::new(Version::V1_0)).unwrap(),
    );
    assert_eq!(
        module.ext_inst_imports[0].operands[0].unwrap_literal_string(),
        "OpenCL.std"
    );
}

#[test]
fn an_imported_function_goes_before_its_caller() {
    let module = valid_in(
        "spv1.3",
        &import::library(&mut Builder::new(Version::V1_3)).unwrap(),
    );
    assert_eq!(
        Vec::from_iter(module.functions.iter().map(|it| it.blocks.len())),
        [0, 1]
    );
}

#[test]
fn a_builder_that_is_reset_gives_the_same_words_and_allocates_only_them() {
    let mut b = Builder::new(Version::V1_0);
    let mut build = |example: Example| {
        b.reset(Version::V1_0);
        example(&mut b).unwrap()
    };
    let first = SHADERS.map(&mut build);
    let allocations = allocation_counter::measure(|| assert_eq!(SHADERS.map(&mut build), first));
    assert_eq!(allocations.count_total, SHADERS.len() as u64);

    let mut words = b.finish().unwrap();
    assert_eq!(
        allocation_counter::measure(|| b.finish_into(&mut words).unwrap()).count_total,
        0
    );
    assert_eq!(words, first[2]);
}
