//! A PS5's files, bare code and jobs.

use mersey::HostStage;

use crate::Folder;

/// Counts the set bits of a wave's ballot into the buffer in `s[0:3]`.
const BALLOT: &str = "
    v_cmp_gt_u32 vcc_lo, 5, v0
    s_and_b32 s5, vcc_lo, exec_lo
    s_bcnt1_i32_b32 s5, s5
    v_add_nc_u32 v1, s5, v0
    v_lshlrev_b32 v0, 2, v0
    buffer_store_dword v1, v0, s[0:3], 0 offen
    s_endpgm";

const PIXEL: &str = "
    s_mov_b32 m0, s20
    v_interp_p1_f32 v2, v0, attr0.x
    v_interp_p2_f32 v2, v1, attr0.x
    image_sample v[4:7], [v2, v0, v1], s[0:7], s[16:19] dmask:15 dim:3D
    exp mrt0 v4, v5, v6, v7 done vm
    s_endpgm";

fn with_sb() -> Folder {
    let folder = Folder::new();
    folder.write(
        "whole.s",
        include_str!("../../../mersey-gcn/tests/ps5_sb.s"),
    );
    folder.call("asm whole.s -o mesh.sb --guest ps5", 0);
    folder
}

/// The header and the code of that file.
fn parts(folder: &Folder) -> (Vec<u8>, Vec<u8>) {
    let sb = folder.read("mesh.sb");
    let header = sb.windows(4).position(|it| it == b"1234").unwrap();
    (sb[header..].into(), sb[0x100..header].into())
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    parts
        .iter()
        .for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}

#[test]
fn a_sb_file_needs_no_flag() {
    let folder = with_sb();
    folder.call("compile mesh.sb --strict", 0);
    let reflection = folder.reflection("mesh.vert.json");
    assert_eq!(reflection.stage, HostStage::Vertex);
    assert!(
        !reflection
            .assumptions
            .iter()
            .any(|it| it.contains("a wave has"))
    );
    has(
        &folder.call("info mesh.sb", 0).out,
        &["PS5 .sb file", "0x000000005eed1234", "gs as vert", " s8"],
    );
    has(
        &folder.call("disasm mesh.sb", 0).out,
        &["; PS5, in waves of 32\n", "exp prim v0"],
    );
    folder.call("compile mesh.sb --emit html", 0);
    has(
        &String::from_utf8(folder.read("mesh.html")).unwrap(),
        &["MSG_GS_ALLOC_REQ"],
    );
    has(
        &folder.call("compile mesh.sb --guest ps4", 1).errors,
        &["is a PS5's"],
    );
}

#[test]
fn the_two_parts_give_the_same_module() {
    let folder = with_sb();
    let (header, code) = parts(&folder);
    folder.write("mesh.header", header);
    folder.write("code.bin", code);
    folder.call("compile mesh.sb -o whole.spv", 0);
    folder.call("compile code.bin --header mesh.header -o parts.spv", 0);
    assert!(folder.read("whole.spv") == folder.read("parts.spv"));
    has(&folder.call("info mesh.header", 1).errors, &["--header"]);
    folder.call("compile code.bin --header mesh.header -o mesh.header", 1);
}

#[test]
fn the_name_of_a_dump_gives_the_guest_and_the_stage() {
    let folder = with_sb();
    let code = parts(&folder).1;
    let end = code
        .windows(4)
        .position(|it| it == [0, 0, 0x9f, 0xbf])
        .unwrap();
    folder.write(
        "dumps/0007_new_shader_vs_00000000c0ffee00.bin",
        &code[..end],
    );
    folder.write(
        "dumps/0007_new_shader_vs_00000000c0ffee00.rdna2",
        "its listing",
    );
    folder.write("pixel.s", PIXEL);
    folder.call(
        "asm pixel.s --guest ps5 -o dumps/0008_new_shader_ps_00000000c0ffee01.bin",
        0,
    );
    folder.call("compile dumps --out-dir out", 0);
    let assumed = |name| folder.reflection(name).assumptions.join("\n");
    has(
        &assumed("out/0007_new_shader_vs_00000000c0ffee00.vert.json"),
        &["a wave has 32 lanes", "4 SGPRs hold"],
    );
    has(
        &assumed("out/0008_new_shader_ps_00000000c0ffee01.frag.json"),
        &["a wave has 64 lanes", "20 SGPRs hold", "image 0 is 3D"],
    );
    has(
        &folder.call("disasm dumps", 0).out,
        &["waves of 32, as the code suggests", "dim:SQ_RSRC_IMG_3D"],
    );
}

#[test]
fn bare_code_needs_the_guest() {
    let folder = Folder::new();
    folder.write("ballot.s", BALLOT);
    folder.call("asm ballot.s -o ballot.bin", 1);
    folder.call("asm ballot.s -o ballot.bin --guest ps5 --wave-size 64", 1);
    folder.call("asm ballot.s -o ballot.bin --wave-size 32", 2);
    folder.call("asm ballot.s -o ballot.bin --guest PS5", 0);
    has(
        &folder.call("info ballot.s --guest ps5", 0).out,
        &["a wave has 32 lanes", "32x1x1 threads"],
    );
    let stated = folder
        .call("info ballot.bin --guest ps5 --wave-size 64", 0)
        .out;
    assert!(
        stated.contains("64x1x1 threads") && !stated.contains("a wave has"),
        "{stated}"
    );
    folder.write(
        "again.s",
        folder.call("disasm ballot.bin --guest ps5", 0).out,
    );
    folder.call("asm again.s -o again.bin --guest ps5", 0);
    assert_eq!(folder.read("again.bin"), folder.read("ballot.bin"));
    folder.call("bench ballot.bin --guest ps5 --iterations 1", 0);

    folder.write("spill.s", "scratch_store_dword v0, v0, off\ns_endpgm");
    has(
        &folder.call("info spill.s --guest ps5", 0).out,
        &["2048 bytes of scratch"],
    );

    folder.write("load.s", "s_load_dword s0, s[0:1], 4\ns_endpgm");
    folder.call("asm load.s -o load.bin --guest ps5", 0);
    has(&folder.call("compile load.bin", 1).errors, &["--guest ps5"]);
}

#[test]
fn a_job_states_its_own_guest() {
    let folder = Folder::new();
    folder.write_job("double");
    for command in ["run", "compile", "disasm"] {
        has(
            &folder
                .call(&format!("{command} double --guest ps5"), 1)
                .errors,
            &["the job is a PS4's"],
        );
    }
}

#[test]
fn a_scan_extracts_files_that_compile() {
    let folder = with_sb();
    folder.write(
        "game.bin",
        [&[1; 32], &folder.read("mesh.sb")[..], &parts(&folder).1].concat(),
    );
    has(
        &folder.call("scan game.bin --guest ps4", 0).errors,
        &["no shader"],
    );
    folder.call("scan game.bin --out-dir found", 0);
    let second = 32 + folder.read("mesh.sb").len();
    assert_eq!(
        folder.list("found"),
        format!("game_00000020.sb game_{second:08x}.bin")
    );
    folder.call("compile found --out-dir out", 0);
}
