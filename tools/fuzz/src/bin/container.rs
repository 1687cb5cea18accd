//! Shader files, alone and inside larger ones.

#![no_main]

use mersey_gcn::{Footer, Generation, Scanner, ShaderFile};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(bytes: &[u8]) {
    _ = ShaderFile::parse(bytes);
    _ = ShaderFile::parse_for(Some(Generation::Gfx10), bytes);
    // A PS5's two parts, as they lie in its `.sb` file.
    let header = bytes.windows(4).position(|it| it == b"1234").unwrap_or(0);
    let code = bytes.get(0x100..).unwrap_or(bytes);
    _ = ShaderFile::from_parts(&bytes[header..], Some(0x1_0000), code);
    _ = Footer::behind(code, header & !3);
    let mut scanner = Scanner::new(std::io::Cursor::new(bytes)).unwrap();
    while let Some(shader) = scanner.find().unwrap() {
        _ = ShaderFile::parse(&shader.bytes);
    }
}
