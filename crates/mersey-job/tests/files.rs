//! Loading and saving jobs, and the message for each way in which a job can be wrong.

use std::fs;

use mersey_gcn::Register;
use mersey_job::{Draw, Expectation, JOB_FILE, Job, TargetFormat, Tolerance, Work};

fn load(json: &str) -> Result<Job, String> {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("job");
    fs::create_dir_all(folder.join("data")).unwrap();
    fs::write(outer.path().join("outside.bin"), [1]).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("../outside.bin", folder.join("link.bin")).unwrap();
    fs::write(folder.join("data/x.bin"), [1, 2, 3, 4]).unwrap();
    fs::write(folder.join("end.s"), "\u{feff}; done\r\ns_endpgm\r\n").unwrap();
    fs::write(folder.join("bad.s"), "s_endpgm\ns_bogus\n").unwrap();
    fs::write(folder.join(JOB_FILE), json).unwrap();
    Job::load(&folder.join(JOB_FILE)).map_err(|error| error.to_string())
}

const COMPLETE: &str = r#"{
  "version": 1,
  "registers": { "compute_pgm_lo": "0X10", "0x2e07": 64, "11784": " 2" },
  "memory": [
    { "name": "code", "address": "0x1000", "asm": "end.s" },
    { "name": "w", "address": 32, "words": [1, "0xffffffff"] },
    { "name": "f", "address": 16, "floats": [1, -0.5] },
    { "name": "x", "address": 0, "file": "data\\x.bin" },
    { "name": "z", "address": 4, "size": "0x2" }
  ],
  "dispatch": [1, "2", 3],
  "expect": [{ "name": "x", "floats": [2.0], "f32": { "abs": 0.25 } }]
}"#;

#[test]
fn every_kind_of_value_is_read() {
    let job = load(COMPLETE).unwrap();
    assert_eq!(
        Vec::from_iter(job.registers.iter()),
        [(0x2e07, 64), (0x2e08, 2), (0x2e0c, 16)]
    );
    let regions = Vec::from_iter(
        job.memory
            .regions()
            .iter()
            .map(|r| (r.address(), r.bytes())),
    );
    let expected: [(u64, &[u8]); 5] = [
        (0, &[1, 2, 3, 4]),
        (4, &[0, 0]),
        (16, &[0, 0, 0x80, 0x3f, 0, 0, 0, 0xbf]),
        (32, &[1, 0, 0, 0, 0xff, 0xff, 0xff, 0xff]),
        (0x1000, &[0, 0, 0x81, 0xbf]),
    ];
    assert_eq!(regions, expected);
    assert_eq!(job.work, Some(Work::Dispatch([1, 2, 3])));
    assert_eq!(job.expect[0].bytes, 2f32.to_le_bytes());
    assert_eq!(
        job.expect[0].tolerance,
        Tolerance::F32 {
            abs: 0.25,
            rel: 0.0
        }
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let from_windows = format!("\u{feff}{}", COMPLETE.replace('\n', "\r\n"));
    assert_eq!(load(&from_windows).unwrap(), load(COMPLETE).unwrap());
}

#[test]
fn a_saved_job_loads_as_itself() {
    let dispatch = load(COMPLETE).unwrap();
    let mut draw = dispatch.clone();
    draw.about = "a \"draw\"".into();
    draw.registers.set(Register::CB_TARGET_MASK.0, 0xf);
    draw.registers.set(0xffff, 1);
    draw.work = Some(Work::Draw(Draw::new(3, [2, 1], vec![TargetFormat::Rgba8])));
    draw.expect.push(Expectation {
        name: "color0".into(),
        bytes: vec![7; 8],
        tolerance: Tolerance::U8(1),
    });
    for job in [dispatch, draw, Job::default()] {
        let folder = tempfile::tempdir().unwrap();
        job.save(folder.path()).unwrap();
        assert_eq!(Job::load(&folder.path().join(JOB_FILE)).unwrap(), job);
    }
}

#[test]
fn saving_refuses_an_expectation_whose_name_is_a_path() {
    let mut job = Job::default();
    job.expect.push(Expectation {
        name: "../escape".into(),
        bytes: vec![1],
        tolerance: Tolerance::Exact,
    });
    let outer = tempfile::tempdir().unwrap();
    let error = job.save(&outer.path().join("job")).unwrap_err();
    assert!(error.to_string().contains("no region or target named"));
    assert_eq!(fs::read_dir(outer.path()).unwrap().count(), 0);
}

#[track_caller]
fn assert_refused(json: &str, message: &str) {
    let error = load(json).unwrap_err();
    assert!(
        error.contains(&format!("job.json: {message}")),
        "{json}\n{error}"
    );
}

#[test]
fn a_wrong_key_is_named() {
    assert_refused("", "EOF while parsing");
    assert_refused("{}", "missing field `version`");
    assert_refused(
        r#"{"version": 2, "new": 1}"#,
        "version: this is a version 2 job",
    );
    let draw = r#""draw": {"vertices": 3, "height": 1, "targets": ["rgba8"], "width""#;
    let cases = [
        (
            r#""dispach": [1, 1, 1]"#,
            "dispach: unknown field `dispach`",
        ),
        (
            r#""dispatch": [1, -1, 1]"#,
            "dispatch[1]: invalid type: integer `-1`",
        ),
        (
            r#""registers": {"PGM": 1}"#,
            "registers: there is no register named `PGM`",
        ),
        (
            r#""registers": {"0x10": "0x100000000"}"#,
            "registers.0x10: invalid value",
        ),
        (
            r#""registers": {"0x10": 1, "16": 2}"#,
            "registers.16: the register at 0x10 is given twice",
        ),
        (
            r#""expect": [{"name": "y", "words": [1]}]"#,
            "expect[0]: there is no region",
        ),
        (&format!("{draw}: 0}}"), "draw: the width and the height"),
        (
            &format!(r#"{draw}: 1}}, "dispatch": [1, 1, 1]"#),
            "give at most one of",
        ),
        (
            &format!(r#"{draw}: 2}}, "expect": [{{"name": "color0", "words": [1]}}]"#),
            "expect[0]: `color0` has 8 bytes, but 4 are expected",
        ),
        (
            &format!(r#"{draw}: 1}}, "memory": [{{"name": "Color0", "address": 0, "size": 1}}]"#),
            "draw.targets: the name `color0` is used twice",
        ),
    ];
    for (keys, message) in cases {
        assert_refused(&format!(r#"{{"version": 1, {keys}}}"#), message);
    }
}

#[test]
fn a_wrong_region_is_named() {
    let cases = [
        ("b", "0", r#""size": 9"#, "region `b` overlaps region `a`"),
        ("b", "15", r#""size": 1"#, "region `b` overlaps region `a`"),
        ("A", "0", r#""size": 1"#, "the name `A` is used twice"),
        (
            "../b",
            "0",
            r#""size": 1"#,
            r#""../b" cannot name a region"#,
        ),
        ("b", "0", r#""size": 0"#, "region `b` is empty"),
        (
            "b",
            "16",
            r#""size": "0xffffffffffff""#,
            "the sizes add up to more",
        ),
        (
            "b",
            "0xffffffffffffffff",
            r#""size": 2"#,
            "region `b` reaches past",
        ),
        (
            "b",
            "0",
            r#""size": 4, "words": [1]"#,
            "give exactly one of",
        ),
        ("b", "0", r#""floats": [1e39]"#, "a float is too large"),
        ("b", "0", r#""file": "absent.bin""#, "`absent.bin`: "),
        (
            "b",
            "0",
            r#""file": "data""#,
            "`data`: it is not a regular file",
        ),
        (
            "b",
            "0",
            r#""file": "../outside.bin""#,
            "`../outside.bin`: it is outside",
        ),
        (
            "b",
            "0",
            r#""file": "/outside.bin""#,
            "`/outside.bin`: it is outside",
        ),
        #[cfg(unix)]
        (
            "b",
            "0",
            r#""file": "link.bin""#,
            "`link.bin`: it is outside",
        ),
        ("b", "0", r#""asm": "bad.s""#, "`bad.s`: line 2"),
    ];
    for (name, address, contents, message) in cases {
        let first = r#"{"name": "a", "address": 8, "size": 8}"#;
        let second = format!(r#"{{"name": "{name}", "address": "{address}", {contents}}}"#);
        let json = format!(r#"{{"version": 1, "memory": [{first}, {second}]}}"#);
        assert_refused(&json, &format!("memory[1]: {message}"));
    }
}
