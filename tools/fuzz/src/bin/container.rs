//! Shader files, alone and inside larger ones.

#![no_main]

use mersey_gcn::{Scanner, ShaderFile};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(bytes: &[u8]) {
    _ = ShaderFile::parse(bytes);
    let mut scanner = Scanner::new(std::io::Cursor::new(bytes)).unwrap();
    while let Some(shader) = scanner.find().unwrap() {
        _ = ShaderFile::parse(&shader.bytes);
    }
}
