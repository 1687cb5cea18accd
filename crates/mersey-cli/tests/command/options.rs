//! The flags that choose what is made, and how.

use super::*;

#[test]
fn every_option_of_the_library_has_a_flag() {
    let help = Folder::new().call("compile --help", 0).out;
    for name in serde_json::to_value(mersey::Options::default())
        .unwrap()
        .as_object()
        .unwrap()
        .keys()
    {
        let flag = name
            .trim_end_matches("_version")
            .replace("tweaks", "tweak")
            .replace('_', "-");
        assert!(
            help.split_whitespace()
                .any(|it| it.strip_prefix("--") == Some(&flag)),
            "{name}"
        );
    }
}

#[test]
fn the_kind_of_output_follows_its_extension() {
    let folder = Folder::new();
    folder.write("double.s", DOUBLE);
    for (call, name, start) in [
        ("", "a.GLSL", "#version"),
        ("", "a.comp", "#version"),
        ("", "a.hlsl", "struct"),
        ("", "a.html", "<!"),
        ("", "a.out", "\x03\x02#"),
        ("--emit spirv", "b.glsl", "\x03\x02#"),
    ] {
        folder.call(&format!("compile double.s {call} -o {name}"), 0);
        assert!(folder.read(name).starts_with(start.as_bytes()), "{name}");
    }
}

#[test]
fn a_stage_has_its_other_names() {
    let folder = Folder::new();
    let listing = |stage| {
        folder
            .call(&format!("disasm EXAMPLE --stage {stage}"), 0)
            .out
    };
    assert_eq!(
        ["frag", "FS", "vertex"].map(listing),
        ["ps", "ps", "vs"].map(listing)
    );
    folder.call("compile EXAMPLE --stage frag --out-dir out", 0);
    assert_eq!(
        folder.list("out"),
        "mandelbrot.frag.json mandelbrot.frag.spv"
    );
}

#[test]
fn layouts_and_tweaks_reach_the_compiler() {
    let folder = Folder::new();
    folder.write("double.s", DOUBLE);
    let info = folder.call("info double.s", 0).out;
    let id = info
        .split_whitespace()
        .skip_while(|&it| it != "id")
        .nth(1)
        .unwrap();
    folder.call(
        &format!(
            "compile double.s --one-set 2 --layout comp:first-binding=7 --tweak {id}:form=wave"
        ),
        0,
    );
    let reflection = folder.reflection("double.comp.json");
    assert_eq!(
        (
            reflection.bindings[0].set,
            reflection.bindings[0].binding,
            reflection.form
        ),
        (2, 7, mersey::Form::Wave)
    );
    assert_has(
        &folder
            .call("compile double.s --tweak 1:spirv=double.s", 2)
            .errors,
        "is not SPIR-V",
    );
}

#[test]
fn each_word_from_the_cpu_has_its_origin() {
    let folder = Folder::new();
    let scaled = DOUBLE.replace(
        "v_add_f32 v1, v1, v1",
        "s_load_dword s8, s[4:5], 3\ns_waitcnt lgkmcnt(0)\nv_mul_f32 v1, s8, v1",
    );
    folder.write("scale.s", scaled);
    let info = folder.call("info scale.s", 0).out;
    let row = info.lines().find(|it| it.contains("user4_12")).unwrap();
    assert!(
        row.contains("offset 0") && row.ends_with("s4 → +0xc"),
        "{row}"
    );
    folder.call("compile scale.s --describe", 0);
    let reflection = folder.reflection("scale.comp.json");
    let chain = reflection.state.unwrap().chains.pop().unwrap();
    assert_eq!(
        reflection.constants.words[0],
        mersey::Constant::Word(chain.descriptor)
    );
    assert_eq!((chain.user_data, &chain.offsets[..]), (Some(4), &[12][..]));
}
