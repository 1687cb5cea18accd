//! Jobs and places that could do harm.

use super::*;

#[test]
fn a_job_that_never_ends_stops_with_a_message_on_every_engine() {
    let folder = Folder::new();
    folder.write_job("job");
    let endless = "s_mov_b32 s9, s2\nagain: s_mul_i32 s9, s9, 5\ns_or_b32 s9, s9, 1\n\
        s_cmp_lg_u32 s9, 2\ns_cbranch_scc1 again";
    folder.write(
        "job/double.s",
        DOUBLE.replace("v_add_f32 v1, v1, v1", endless),
    );
    assert_has(
        &folder.call("run job --validate", 1).errors,
        "it does not end",
    );
    for engine in ["interpreter", "a6xx", "a4xx"] {
        assert_has(
            &folder
                .call(&format!("run job --engine {engine} --step-limit 9999"), 1)
                .errors,
            "9999 instructions",
        );
    }
}

#[test]
fn a_job_reaches_nothing_outside_its_folder() {
    let folder = Folder::new();
    folder.write("secret.s", DOUBLE);
    for (right, wrong, message) in [
        ("double.s", "../secret.s", "outside the job's folder"),
        ("double.s", "link.s", "outside the job's folder"),
        ("\"code\"", "\"../code\"", "cannot name a region"),
    ] {
        folder.write_job("my jöb");
        _ = std::os::unix::fs::symlink(folder.path("secret.s"), folder.path("my jöb/link.s"));
        folder.write(
            "my jöb/job.json",
            String::from_utf8(folder.read("my jöb/job.json"))
                .unwrap()
                .replace(right, wrong),
        );
        assert_has(&folder.call("compile . --out-dir out", 1).errors, message);
    }
    assert_eq!(folder.list("."), "my jöb secret.s");
}

#[test]
fn a_write_that_fails_leaves_the_earlier_output() {
    let folder = Folder::new();
    folder.write("double.s", DOUBLE);
    folder.write("double.html", "earlier");
    // A limit on the size of files fails a write part of the way, as a full disk does.
    let script = format!("trap '' XFSZ; ulimit -f 1; exec '{MERSEY}' compile double.s --emit html");
    let output = Command::new("sh")
        .args(["-c", &script])
        .current_dir(&folder.0)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        (folder.list("."), folder.read("double.html")),
        ("double.html double.s".into(), b"earlier".into())
    );
}
