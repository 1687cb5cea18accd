//! Any text, as GCN, as RDNA and as ir3.

#![no_main]

use mersey_gcn::Isa;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    _ = (
        Isa::ALL.map(|isa| isa.assemble(&text)),
        mersey_adreno_isa::assemble(mersey_adreno_isa::Gpu::A630, &text),
    );
}
