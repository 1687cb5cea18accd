//! Runs the Vulkan examples of `mersey-spv`. Each takes the place of a guest shader that has its
//! bindings.

#![allow(dead_code, reason = "each example has a `main`")]

use mersey::{Options, Profile};
use mersey_gcn::{BufferDescriptor, Register, Rsrc2, Stage};
use mersey_job::{Job, Results, Work};
use mersey_run::{Device, DeviceOptions};
use mersey_spv::{Builder, Error, Version};

#[path = "../../mersey-spv/examples/compute.rs"]
mod compute;
#[path = "../../mersey-spv/examples/gradient.rs"]
mod gradient;

type Example = fn(&mut Builder) -> Result<Vec<u32>, Error>;

fn run(job: &Job, examples: &[Example]) -> Results {
    let mut options = DeviceOptions::default();
    options.validate = true;
    let device = Device::open(&options).unwrap();
    // The examples have no attributes.
    let mut options = Options::default();
    options.fetch_in_shader = true;
    let mut stages =
        mersey_run::compile(&Profile::new(device.host().clone(), options), job).unwrap();
    assert_eq!(stages.len(), examples.len());
    for (stage, example) in stages.iter_mut().zip(examples) {
        stage.spirv = example(&mut Builder::new(Version::V1_3)).unwrap();
    }
    device.execute(job, &stages).unwrap()
}

#[test]
fn the_compute_shader_sums() {
    let (mut job, address) = (Job::default(), 0x10_0000);
    let code =
        mersey_gcn::assemble("buffer_store_dword v0, v0, s[0:3], s0 offen\ns_endpgm").unwrap();
    job.memory.insert_words("code", 0x1000, &code).unwrap();
    job.memory
        .insert_words("numbers", address, &Vec::from_iter(0..128))
        .unwrap();
    job.registers
        .extend((Stage::Cs.user_data(0).0..).zip(BufferDescriptor::raw(address, 512).0));
    job.registers
        .extend((Register::COMPUTE_NUM_THREAD_X.0..).zip([64, 1, 1]));
    job.registers.extend([
        (Register::COMPUTE_PGM_LO.0, 0x10),
        (Register::COMPUTE_PGM_RSRC2.0, Rsrc2(0).with_user_sgprs(4).0),
    ]);
    job.work = Some(Work::Dispatch([2, 1, 1]));
    let sums = Vec::from_iter((0..128u32).flat_map(|n| (n * (n + 1) / 2).to_le_bytes()));
    assert_eq!(
        run(&job, &[compute::compute]).bytes("numbers").unwrap(),
        sums
    );
}

#[test]
fn the_pair_draws_a_gradient() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../examples/mandelbrot/job.json"
    );
    let results = run(
        &Job::load(path.as_ref()).unwrap(),
        &[gradient::vertex, gradient::fragment],
    );
    let picture = &results.targets[0];
    for (pixel, at) in picture.bytes.as_chunks::<4>().0.iter().zip(0..) {
        let root = |place: u32, size: u32| {
            (255.0 * ((place as f32 + 0.5) / size as f32).sqrt()).round() as u8
        };
        let expected = [
            root(at % picture.width, picture.width),
            root(at / picture.width, picture.height),
            0,
            255,
        ];
        assert!(
            pixel.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1),
            "pixel {at} is {pixel:?}, not {expected:?}"
        );
    }
}
