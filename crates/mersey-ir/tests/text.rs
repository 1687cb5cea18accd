//! The parser, and what the verifier makes of broken functions.

use mersey_ir::{parse, verify};

#[test]
fn what_is_printed_is_read_back() {
    let text = "\
structured 32
block0:
    %0: f32 = input(varying(1, 2, linear_centroid))
    %1: f32x4 = sample(sampling { image: resource_id(0), sampler: resource_id(1), offset: [-8, 7, 0] }, explicit) %0, _, 1.5
    %2: f32 = extract(3) %1
    %3: u32 = constant(buffer_stride(slot(18)))
    jump block2
block2: from block1, block0 latch block1 merge block3
    %4: f32 = phi %2, nan0x7f800001
    %5: bool = fcmp(ge or nan) %4, -inf
    branch %5, block1, block3
block1: from block2
    store(output(port { dword: 3, is_patch: true })) true, 0x10000, %3
    jump block2
block3: from block2
    return
";
    let shader = parse(text).unwrap();
    assert_eq!(verify(&shader.code), Ok(()));
    assert_eq!(shader.code.to_string(), text);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (lines, message) in [
        ("%a: u32 = addd 1, 2", "line 3: `addd` means nothing here"),
        ("%a: u32 = add %b, 2", "line 3: `%b` is no value"),
        ("%a: u32 add 1, 2", "line 3: expected `=`, found `add`"),
        (
            "%a: bool = ucmp(below) 1, 2",
            "line 3: `below` is no relation",
        ),
        (
            "%a: u32 = add 1, 2\n%a: u32 = add 1, 2",
            "line 4: `%a` is defined twice",
        ),
        (
            "%a: u32 = add 1, 2, 3, 4, 5",
            "line 3: it has more than four arguments",
        ),
        (
            "%a: u32 = phi 1",
            "line 3: it needs one argument for each predecessor",
        ),
        ("jump block1", "line 3: `block1` is no block"),
        ("return 1", "line 3: expected ``, found `1`"),
    ] {
        assert_eq!(
            parse(&format!("wave 64\nblock0:\n{lines}")).unwrap_err(),
            message
        );
    }
    assert!(parse("wave 48\nblock0:").unwrap_err().contains("lanes"));
}

#[test]
fn the_verifier_names_each_broken_rule() {
    let sides = "block1:\n%sum: u32 = add %x, 1\nreturn\nblock2:";
    for (level, lines, cause) in [
        ("wave", "store(shared) true, 0, 1.0".into(), "wrong types"),
        (
            "thread",
            "store(shared) true, 0, %x".into(),
            "does not fit its level",
        ),
        (
            "wave",
            format!("%m: bool = ucmp(eq) %x, 1\nbranch %m, block1, block2\n{sides}"),
            "cannot branch",
        ),
        (
            "wave",
            format!("branch true, block1, block2\n{sides}\nstore(shared) true, 0, %sum"),
            "may not have been made",
        ),
        (
            "wave",
            format!("branch true, block1, block1\n{sides}"),
            "both edges",
        ),
        (
            "wave",
            format!("jump block1\n{sides}"),
            "has no forward edge",
        ),
        (
            "structured",
            format!("branch true, block1, block2\n{sides}"),
            "has no merge",
        ),
    ] {
        let shader = parse(&format!(
            "{level} 64\nblock0:\n%x: u32 = input(lane)\n{lines}"
        ))
        .unwrap();
        let fault = verify(&shader.code).unwrap_err();
        assert!(fault.contains(cause), "{fault}");
    }
}
