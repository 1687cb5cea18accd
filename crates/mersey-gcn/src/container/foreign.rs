//! Files that people mistake for shaders, so that an error can say what they are.

use std::fmt;

/// A kind of file that is not a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Foreign {
    /// Text, such as shader source, assembly or JSON.
    Text,
    /// Nothing but zero bytes.
    Zeros,
    /// A SPIR-V module.
    Spirv,
    /// A Direct3D shader.
    Dxbc,
    /// An ELF file, plain or signed for the console.
    Elf,
    /// A PS4 package.
    Package,
    /// A PNG picture.
    Png,
    /// A JPEG picture.
    Jpeg,
    /// A zip archive.
    Zip,
    /// A gzip stream.
    Gzip,
}

const SIGNATURES: &[(&[u8], Foreign)] = &[
    (b"\x03\x02\x23\x07", Foreign::Spirv),
    (b"\x07\x23\x02\x03", Foreign::Spirv),
    (b"DXBC", Foreign::Dxbc),
    (b"\x7fELF", Foreign::Elf),
    (b"\x4f\x15\x3d\x1d", Foreign::Elf),
    (b"\x7fCNT", Foreign::Package),
    (b"\x89PNG", Foreign::Png),
    (b"\xff\xd8\xff\xe0", Foreign::Jpeg),
    (b"\xff\xd8\xff\xe1", Foreign::Jpeg),
    (b"PK\x03\x04", Foreign::Zip),
    (b"\x1f\x8b\x08", Foreign::Gzip),
];

impl Foreign {
    pub(super) fn detect(bytes: &[u8]) -> Option<Self> {
        let is_text = |text: &str| text.chars().all(|c| c.is_whitespace() || !c.is_control());
        if let Some((_, kind)) = SIGNATURES.iter().find(|entry| bytes.starts_with(entry.0)) {
            Some(*kind)
        } else if bytes.iter().all(|&byte| byte == 0) {
            Some(Self::Zeros)
        } else {
            str::from_utf8(bytes)
                .is_ok_and(is_text)
                .then_some(Self::Text)
        }
    }
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Text => "text",
            Self::Zeros => "all zeros",
            Self::Spirv => "a SPIR-V module",
            Self::Dxbc => "a Direct3D shader",
            Self::Elf => "an ELF file for a CPU",
            Self::Package => "a PS4 package",
            Self::Png => "a PNG picture",
            Self::Jpeg => "a JPEG picture",
            Self::Zip => "a zip archive",
            Self::Gzip => "a gzip stream",
        })
    }
}
