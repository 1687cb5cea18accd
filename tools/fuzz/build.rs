//! Finds Debian's SPIRV-Tools.

fn main() {
    println!(
        "cargo::rustc-link-search=/usr/lib/{}-linux-gnu",
        std::env::consts::ARCH
    );
}
