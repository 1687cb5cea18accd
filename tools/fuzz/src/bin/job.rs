//! A `job.json` beside the files of the example.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use mersey::{Compiler, Input, Overrides, Profile};

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../examples/mandelbrot"
    ))
    .unwrap()
    .flatten()
    {
        fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    folder
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(bytes: &[u8]) {
    let path = FOLDER.path().join(mersey_job::JOB_FILE);
    fs::write(&path, bytes).unwrap();
    if let Ok(input) = Input::from_job(&path, &Overrides::default()) {
        let shaders = Compiler::default()
            .compile_input(input.profile().unwrap_or(&Profile::default()), &input);
        shaders.iter().flatten().for_each(mersey_fuzz::judge);
    }
}
