//! The listing's form, and how the assembler takes untidy or wrong text.

use mersey_gcn::{assemble, disassemble};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

#[test]
fn a_listing_has_labels_subroutines_and_data() {
    let listing = "\
\t.long 0xbeeb03ff, 0x00000008 ; s_mov_b32 vcc_hi, 0x8 (a literal that llvm-mc would shorten)
.L8:
\ts_swappc_b64 s[0:1], s[2:3]
\ts_cbranch_scc1 .L8
\ts_endpgm
\tv_add_f32_e64 v0, -|v1|, neg(1.0) clamp
\ts_setpc_b64 s[0:1]
\t.long 0x00000002 ; data
";
    assert_eq!(disassemble(&assemble(listing).unwrap()), listing);
}

#[test]
fn a_listing_says_why_reached_words_do_not_decode() {
    assert_eq!(
        disassemble(&[0xbe80_03ff]),
        "\t.long 0xbe8003ff ; the code is cut short\n"
    );
}

#[test]
fn untidy_text_means_the_same() {
    let text = include_str!("syntax.s").replace(".asci", "; .asci");
    let expected = assemble(&text).unwrap();
    for variant in [
        text.to_uppercase(),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', "  \n\n").replace(' ', "\u{a0}"),
        format!("\u{feff}{}", text.trim_end()),
    ] {
        assert_eq!(assemble(&variant).as_ref(), Ok(&expected));
    }
}

#[test]
fn an_error_has_a_place_and_a_cause() {
    let deep = format!("s_mov_b32 s0, {}", "(".repeat(100_000));
    for (text, column, cause) in [
        ("v_add_f8 v0, v1, v2", 1, "no such instruction"),
        ("v_add_f32 v0, v1", 17, "expected an operand"),
        ("v_add_f32 v0, v1, v2, v3", 23, "found `v3`"),
        ("v_add_f32 v256, v1, v2", 11, "last register is v255"),
        ("v_add_f32 v0, s1, s2", 1, "at most one scalar"),
        ("v_add_f32 v0, v1, 0.3", 1, "no room for a literal"),
        ("v_add_f32_e32 v0, v1, s2", 1, "_e32 form needs"),
        ("v_rcp_f64 v0, v[2:3]", 11, "range of 2"),
        ("v_rcp_f64 v[0:1], 0.1", 19, "high half"),
        ("s_mov_b64 s[1:2], 0", 1, "not aligned"),
        ("s_mov_b32 s0, v0", 15, "scalar register"),
        ("s_mov_b32 s0, 0x100000000", 15, "32 bits"),
        ("s_add_u32 s0, 100, 200", 1, "no encoding"),
        ("s_branch nowhere", 10, "`nowhere` is no label"),
        ("s_waitcnt vmcnt(16)", 17, "from 0 to 15"),
        ("buffer_load_dword v0, v1, s[0:3], 0", 23, "`off`"),
        ("\x1b[1ms_nop 0", 1, "the control character \\u{1b}"),
        ("start:", 1, "already defined"),
        (".long 1 / 0", 9, "divides by zero"),
        (".p2align 40", 10, "from 0 to 16"),
        (".section x", 1, "unknown directive"),
        ("/* open", 1, "never closed"),
        (&deep, 48, "too deeply"),
    ] {
        let error = assemble(&format!("start:\r\n{text}\ns_endpgm")).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
        assert_eq!((error.line, error.column), (2, column), "{error}");
    }
}

#[test]
fn padding_cannot_grow_without_bound() {
    let error = assemble(&".byte 1\n.p2align 16\n".repeat(100_000)).unwrap_err();
    assert!(error.cause.contains("larger than 16 MiB"));
}

#[test]
fn mutated_text_assembles_or_is_refused() {
    let lines: Vec<&str> = include_str!("syntax.s").lines().collect();
    let alphabet: Vec<char> = "\"\\()[]|-:,.09xvs \né€".chars().collect();
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, b"mutated assembly");
    let mut below = |limit: usize| rng.next_u32() as usize % limit;
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut line: Vec<char> = lines[below(lines.len())].chars().collect();
        for _ in 0..=below(3) {
            let at = below(line.len());
            line[at] = alphabet[below(alphabet.len())];
        }
        match assemble(&String::from_iter(line)) {
            Ok(_) => accepted += 1,
            Err(error) => assert!((1..=4).contains(&error.line), "{error}"),
        }
    }
    assert!((500..10_000).contains(&accepted), "{accepted}");
}
