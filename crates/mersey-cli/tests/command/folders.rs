//! Commands that are given a folder.

use super::*;

/// Two shaders of one name, and a file that is none.
fn dumps() -> Folder {
    let folder = Folder::new();
    folder.write("dumps/level1/main.bin", code(DOUBLE));
    folder.write(
        "dumps/level2/deep/main.bin",
        code(&DOUBLE.replace("v_add", "v_mul")),
    );
    folder.write("dumps/notes.txt", "words");
    folder
}

#[test]
fn outputs_keep_their_subfolders() {
    let folder = dumps();
    folder.write_job("dumps/jobs/double");
    let printed = folder.call("compile dumps --out-dir out --quiet", 0);
    assert_eq!(printed.out, "");
    assert_has(&printed.errors, "3 exact");
    assert_eq!(folder.list("out/jobs"), "double.comp.json double.comp.spv");
    assert_ne!(
        folder.read("out/level1/main.comp.spv"),
        folder.read("out/level2/deep/main.comp.spv")
    );
}

#[test]
fn the_summary_names_what_a_language_lacks() {
    let folder = dumps();
    folder.write(
        "dumps/wide.bin",
        code(&DOUBLE.replace("v_add_f32 v1, v1, v1", "v_sqrt_f64 v[1:2], v[0:1]")),
    );
    let errors = folder
        .call(
            "compile dumps --emit hlsl --relaxed-floats --out-dir out",
            1,
        )
        .errors;
    assert_has(
        errors.split_once("the commonest causes").unwrap().1,
        "for doubles",
    );
}

#[test]
fn info_and_disasm_search() {
    let folder = dumps();
    let listing = folder.call("disasm dumps", 0).out;
    assert_eq!(listing.matches("main.bin\n").count(), 2);
    assert!(listing.contains("v_add_f32") && listing.contains("v_mul_f32"));
    assert_eq!(
        folder
            .call("info dumps", 0)
            .out
            .matches("cs as comp")
            .count(),
        2
    );
    let json = folder.call("info dumps --json", 0).out;
    let objects = serde_json::Deserializer::from_str(&json).into_iter::<serde_json::Value>();
    assert_eq!(
        objects
            .filter(|it| it.as_ref().unwrap()["path"].is_string())
            .count(),
        2
    );
    assert_eq!(
        folder
            .call("disasm EXAMPLE/..", 0)
            .out
            .matches("job.json, ")
            .count(),
        4
    );
}
