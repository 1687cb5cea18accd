//! `mersey check`, and the host that it writes.

use mersey::{Features, Host, Quirks};

use super::*;

#[test]
fn the_device_passes_and_its_host_serves_a_compile() {
    let folder = Folder::new();
    let printed = folder.call("check --out-dir out", 0);
    assert_has(&printed.out, " 0 failed");
    let report = String::from_utf8(folder.read("out/mersey-check.txt")).unwrap();
    assert_has(&report, "passed: lanes that read one another");
    let host: Host = serde_json::from_slice(&folder.read("out/mersey-host.json")).unwrap();

    folder.write_job("job");
    folder.call(
        "compile job --host out/mersey-host.json --out-dir modules",
        0,
    );
    assert_eq!(
        folder.reflection("modules/job.comp.json").buffer_alignment,
        host.buffer_alignment
    );
    folder.call("run job --host out/mersey-host.json", 0);
    let assembly = folder
        .call(
            "compile job --host out/mersey-host.json --emit spvasm -o -",
            0,
        )
        .out;
    assert_eq!(
        assembly.contains("FPFastMathDefault"),
        host.has(Features::FLOAT_CONTROLS2)
    );
    #[cfg(feature = "source")]
    assert_has(
        &folder
            .call(
                "compile job --host out/mersey-host.json --emit glsl -o -",
                0,
            )
            .out,
        "precise",
    );

    // A probe that has found a quirk must fail without it.
    if report.contains("it has the quirk") {
        assert_has(
            &folder.call("check --no-quirks", 1).errors,
            "is not as expected",
        );
        let host: Host = serde_json::from_slice(&folder.read("mersey-host.json")).unwrap();
        assert_eq!(host.quirks, Quirks::empty());
    }
}

#[test]
fn a_device_that_is_not_there_is_named() {
    let folder = Folder::new();
    assert_has(
        &folder.call("check --device abacus", 1).errors,
        "no Vulkan 1.3 device `abacus`",
    );
    assert_eq!(folder.list(""), "");
}

#[test]
fn a_host_may_leave_keys_out_but_not_misspell_them() {
    let folder = Folder::new();
    folder.write_job("job");
    folder.write(
        "host.json",
        "\u{feff}{\"features\": [],\r\n \"buffer_alignment\": 64}",
    );
    folder.call("compile job --host host.json --out-dir out", 0);
    let reflection = folder.reflection("out/job.comp.json");
    assert_eq!(
        (reflection.buffer_alignment, reflection.features),
        (64, Features::empty())
    );
    for (text, cause) in [
        (r#"{"subgroup": 8}"#, "subgroup: a host has no such key"),
        (r#"{"quirks": ["sulks"]}"#, "unknown name `sulks`"),
        ("", "EOF"),
    ] {
        folder.write("host.json", text);
        assert_has(
            &folder.call("compile job --host host.json", 2).errors,
            cause,
        );
    }
    assert_has(
        &folder.call("compile job --host nvidai", 2).errors,
        "nvidia",
    );
}
