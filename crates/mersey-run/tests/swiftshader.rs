//! Faults of SwiftShader, each shown by a few lines of GLSL that mersey has no part in.
//!
//! A shader in `swiftshader/` is given 64 dwords that hold their own numbers, and each of its four
//! invocations sets one of the first to 1 if all is well. That must be so on any other driver.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use mersey::Profile;
use mersey_gcn::{BufferDescriptor, Register, Stage};
use mersey_job::{Job, Work};
use mersey_run::{Device, DeviceOptions};

/// Names the one shader that a child of this test is to run. The driver may crash it.
const SHADER: &str = "MERSEY_FAULT";

fn compile(path: &Path) -> Vec<u32> {
    let module = tempfile::NamedTempFile::new().unwrap();
    let mut glslang = Command::new("glslangValidator");
    assert!(
        glslang
            .args(["--quiet", "-V", "-o"])
            .arg(module.path())
            .arg(path)
            .status()
            .unwrap()
            .success()
    );
    let bytes = fs::read(module.path()).unwrap();
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&it| u32::from_le_bytes(it))
        .collect()
}

/// The guest's program is only there to get the buffer bound.
fn run(device: &Device, path: &Path) -> Vec<u32> {
    let mut job = Job::default();
    let code = mersey_gcn::assemble("buffer_store_dword v0, off, s[0:3], s0\ns_endpgm").unwrap();
    job.memory.insert_words("code", 0x100, &code).unwrap();
    job.memory
        .insert_words("data", 0x1000, &Vec::from_iter(0..64))
        .unwrap();
    job.registers
        .extend([(Stage::Cs.pgm_lo().0, 1), (Stage::Cs.rsrc2().0, 4 << 1)]);
    job.registers
        .extend((Register::COMPUTE_NUM_THREAD_X.0..).zip([4, 1, 1]));
    job.registers
        .extend((Stage::Cs.user_data(0).0..).zip(BufferDescriptor::raw(0x1000, 256).0));
    job.work = Some(Work::Dispatch([1; 3]));
    let mut stages =
        mersey_run::compile(&Profile::new(device.host().clone(), device.options()), &job).unwrap();
    stages[0].spirv = compile(path);
    device
        .execute(&job, &stages)
        .unwrap()
        .words("data")
        .unwrap()
}

#[test]
#[ignore = "it is for SwiftShader, and for the newer lavapipe as a control"]
fn each_fault_shows_on_swiftshader_alone() {
    let device = Device::open(&DeviceOptions::default()).unwrap();
    if let Some(path) = env::var_os(SHADER) {
        return assert_eq!(run(&device, &PathBuf::from(path))[..4], [1; 4]);
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/swiftshader");
    for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        let child = Command::new(env::current_exe().unwrap())
            .arg("--ignored")
            .env(SHADER, &path)
            .output()
            .unwrap();
        assert_eq!(
            child.status.success(),
            !device.name().contains("SwiftShader"),
            "{}: {child:?}",
            path.display()
        );
    }
}
