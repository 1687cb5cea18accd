//! Code as people have it at hand: hex text, and LLVM's objects.

use std::fs;
use std::process::Command;

use mersey_gcn::{Container, ContainerError, Foreign, Register, ShaderFile, Stage};

const CODE: [u32; 3] = [0x7e00_02f2, 0xbe80_0300, 0xbf81_0000];

#[test]
fn hex_reads_the_same_from_any_tool() {
    for text in [
        "7e0002f2 be800300 bf810000",
        "\u{feff}0X7E0002F2,\r\n0xBE800300,\r\n\r\n0xBF810000,\r\n",
        "/* a { shader } */\nstatic const uint32_t code[3] = \
         {\n  0x7e0002f2u, // v_mov: 1.0\n  0xbe800300U,  0xbf810000\n};",
        "const CODE: [u32; 3] = [0x7e00_02f2, 0xbe80_0300, 0xbf81_0000];",
        "unsigned char a_bin[] = \
         {\n  0xf2, 0x02, 0, 126, 0x00, 0x03, 0x80, 0xbe, 0x00, 0x00, 0x81, 0xbf\n};\n\
         unsigned int a_bin_len = 12;",
        "F2 02 00 7E 00 03 80 BE 00 00 81 BF",
        r#""\xf2\x02\x00\x7e\x00\x03\x80\xbe\x00\x00\x81\xbf""#,
        "f202007e000380be000081bf\n",
        "00000000: f202 007e 0003 80be 0000 81bf            ...~........\n",
        "00000000  f2 02 00 7e 00 03 80 be  00 00 81 bf              |...~:.......|\n0000000c\n",
        "0x7ffff7a00000 <code>:\t0x7e0002f2\t0xbe800300\n0x7ffff7a00008 <code+8>:\t0xbf810000\n",
        "0x000001F2A0001000  f2 02 00 7e 00 03 80 be 00 00 81 bf  ò..~..€¾...¿",
        "00000001`00001000  7e0002f2 be800300 bf810000",
    ] {
        assert_eq!(
            ShaderFile::parse(text.as_bytes()).map(|it| it.code),
            Ok(CODE.into()),
            "{text}"
        );
    }
    for text in [
        "7e0002f2 be8003g0 bf810000",
        "s_endpgm",
        "void main() { }",
        "{\"version\": 1}",
    ] {
        assert_eq!(
            ShaderFile::parse(text.as_bytes()),
            Err(ContainerError::Foreign(Foreign::Text)),
            "{text}"
        );
    }
}

fn object(processor: &str, functions: &str) -> Vec<u8> {
    let source = tempfile::NamedTempFile::new().unwrap();
    fs::write(&source, functions).unwrap();
    let arguments = [
        "-mtriple=amdgcn--",
        "-filetype=obj",
        "-o",
        "-",
        "-mcpu",
        processor,
    ];
    let output = Command::new("llc-19")
        .args(arguments)
        .arg(source.path())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

#[test]
fn an_object_gives_its_code_and_its_registers() {
    let shader = |name| {
        format!(
            "define amdgpu_ps void @{name}(float %x) \
             {{\n call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %x, float %x, float %x, float 1.0, i1 true, i1 true)\n ret void\n}}\n"
        )
    };
    let bytes = object("bonaire", &shader("a"));
    let file = ShaderFile::parse(&bytes).unwrap();
    assert_eq!(
        (file.container, file.stage, file.code.last()),
        (Container::Elf, Some(Stage::Ps), CODE.last())
    );
    assert_eq!(file.register(Register::SPI_PS_INPUT_ENA), Some(1));

    let error = |bytes: &[u8]| ShaderFile::parse(bytes).unwrap_err().to_string();
    assert_eq!(
        ShaderFile::parse(&object("gfx1013", &shader("a")))
            .unwrap()
            .generation,
        mersey_gcn::Generation::Gfx10
    );
    assert!(error(&object("gfx900", &shader("a"))).contains("not for GFX7"));
    assert!(error(&object("bonaire", &(shader("a") + &shader("b")))).contains("several functions"));
    assert!(error(&bytes[..bytes.len() / 2]).contains("damaged"));
}
