//! The ways to read and debug a shader.

use std::io::Write;

use super::*;

#[test]
fn every_text_names_the_resource() {
    let folder = Folder::new();
    folder.write("double.s", DOUBLE);
    for (emit, mark) in [
        ("spvasm", "OpFAdd"),
        ("glsl", "#version 460"),
        ("hlsl", "[numthreads("),
        ("msl", "kernel void"),
    ] {
        folder.call(&format!("compile double.s --emit {emit}"), 0);
        let text = String::from_utf8(folder.read(&format!("double.comp.{emit}"))).unwrap();
        assert_has(&text, mark);
        assert_has(
            &text,
            if emit.ends_with("lsl") {
                "buffer0"
            } else {
                "buffer18"
            },
        );
    }
    let lowered = folder
        .call("compile double.s --emit ir --after lowering -o -", 0)
        .out;
    assert!(
        lowered.contains("\nblock0:") && lowered.matches("fadd").count() == 1,
        "{lowered}"
    );
    folder.call("compile double.s --after lowering", 2);
    assert_has(
        &folder.call("compile EXAMPLE --emit glsl -o -", 1).errors,
        "choose one with --stage",
    );
}

#[test]
fn a_language_that_cannot_say_it_gives_the_reason() {
    let folder = Folder::new();
    folder.write(
        "wide.s",
        DOUBLE.replace(
            "v_add_f32 v1, v1, v1",
            "v_cvt_f64_f32 v[2:3], v1\nv_sqrt_f64 v[1:2], v[2:3]",
        ),
    );
    assert_has(
        &folder.call("compile wide.s --emit msl", 1).errors,
        "Metal has no 64-bit floats",
    );
}

#[test]
fn debug_information_leads_from_an_instruction_to_its_line() {
    let folder = Folder::new();
    folder.write("double.s", DOUBLE);
    folder.call("compile double.s --debug-info", 0);
    let judge = |tool| {
        Command::new(tool)
            .arg(folder.path("double.comp.spv"))
            .output()
            .unwrap()
    };
    assert!(judge("spirv-val").status.success());
    let text = String::from_utf8(judge("spirv-dis").stdout).unwrap();
    let (before, _) = text.split_once("OpFAdd").unwrap();
    let line: usize = before
        .rsplit_once("OpLine")
        .unwrap()
        .1
        .split(' ')
        .nth(2)
        .unwrap()
        .parse()
        .unwrap();
    assert_has(
        text.split_once("OpSource")
            .unwrap()
            .1
            .lines()
            .nth(line - 1)
            .unwrap(),
        "v_add_f32",
    );
}

#[test]
fn info_gives_a_table_or_json() {
    let folder = Folder::new();
    folder.write("double.bin", code(DOUBLE));
    let table = folder.call("info double.bin", 0).out;
    for part in [
        "raw code",
        "COMPUTE_PGM_RSRC2",
        "set 0, binding 0  buffer",
        "read, write",
        "the stage is cs",
    ] {
        assert_has(&table, part);
    }
    let json: serde_json::Value =
        serde_json::from_str(&folder.call("info EXAMPLE --json", 0).out).unwrap();
    assert_eq!(json["stages"][1]["stage"], "frag");
}

#[test]
fn an_error_shows_its_context_and_a_way_forward() {
    let folder = Folder::new();
    folder.write(
        "call.s",
        "v_mov_b32 v0, 0\nv_readfirstlane_b32 s4, v1\ns_setpc_b64 s[4:5]\ns_endpgm",
    );
    let errors = folder.call("compile call.s --stage cs", 1).errors;
    for part in [
        "    0x0004  v_readfirstlane_b32",
        "  > 0x0008  s_setpc_b64",
        "  help: ",
    ] {
        assert_has(&errors, part);
    }
    assert!(!errors.contains('\x1b'));
}

#[test]
fn a_slip_gets_the_nearest_word() {
    let folder = Folder::new();
    for (right, wrong) in [
        ("dispatch", "Dispach"),
        ("COMPUTE_PGM_LO", "compute_pgm_l0"),
        ("address", "adress"),
    ] {
        folder.write_job("job");
        folder.write(
            "job/job.json",
            String::from_utf8(folder.read("job/job.json"))
                .unwrap()
                .replace(right, wrong),
        );
        assert_has(
            &folder.call("compile job", 1).errors,
            &format!("did you mean `{right}`?"),
        );
    }
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let pipe = |arguments: &[&str], input: &[u8]| {
        let mut child = Command::new(MERSEY)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().stdout
    };
    let bytes = pipe(&["asm", "-", "-o", "-"], DOUBLE.as_bytes());
    assert_eq!(bytes, code(DOUBLE));
    assert!(pipe(&["compile", "-"], &bytes).starts_with(b"\x03\x02\x23\x07"));
    assert_has(
        str::from_utf8(&pipe(&["disasm", "-"], b"0x7e0002f2, 0xbf810000\n")).unwrap(),
        "v_mov_b32_e32 v0, 1.0",
    );
}

#[test]
fn compare_names_the_first_store_that_differs() {
    let folder = Folder::new();
    folder.write_job("job");
    assert_has(
        &folder.call("run job --compare", 0).out,
        "the interpreter gives the same results",
    );
    // One lane's value cannot reach another in the lane form.
    let broadcast = "v_readlane_b32 s9, v1, 1\nv_mov_b32 v1, s9";
    folder.write(
        "job/double.s",
        DOUBLE.replace("v_add_f32 v1, v1, v1", broadcast),
    );
    let errors = folder.call("run job --compare --form lane", 1).errors;
    assert_has(
        &errors,
        "the first store that differs is at byte 0x14, `buffer_store_dword",
    );
}

#[test]
fn a_wrong_target_gets_a_picture_of_its_differences() {
    let folder = Folder::new();
    let mut job = Job::load(&Path::new(EXAMPLE).join(JOB_FILE)).unwrap();
    folder.call("run EXAMPLE --out-dir right", 0);
    let mut bytes = folder.read("right/color0.bin");
    bytes[4] ^= 0x80;
    job.expect.push(mersey_job::Expectation {
        name: "color0".into(),
        bytes,
        tolerance: Default::default(),
    });
    job.save(&folder.path("job")).unwrap();
    assert_has(
        &folder.call("run job --out-dir out", 1).errors,
        "pixel (1, 0)",
    );
    let mut reader = png::Decoder::new(Cursor::new(folder.read("out/color0.diff.png")))
        .read_info()
        .unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    let red = pixels
        .as_chunks()
        .0
        .iter()
        .zip(0..)
        .filter(|it| *it.0 == [255, 0, 0, 255]);
    assert_eq!(Vec::from_iter(red.map(|it| it.1)), [1]);
}

#[test]
fn an_adreno_gets_its_four_files_and_runs_the_job() {
    let folder = Folder::new();
    folder.write_job("job");
    for target in ["a6xx", "a4xx"] {
        folder.call(
            &format!("compile job --target {target} --out-dir {target}"),
            0,
        );
        assert_eq!(
            folder.list(target),
            "job.comp.asm job.comp.bin job.comp.computerator.asm job.comp.json"
        );
        assert_has(
            &folder
                .call(&format!("run job --engine {target} --compare"), 0)
                .out,
            "expectations met: 1 of 1",
        );
    }
    folder.call("compile job --target a6xx --emit glsl", 2);
}

#[test]
fn devices_and_completions_are_listed() {
    let folder = Folder::new();
    assert_has(&folder.call("devices", 0).out, "subgroups of");
    assert_has(&folder.call("completions bash", 0).out, "--relaxed-floats");
}
