//! The printer and the assembler, against each other and against Mesa's encodings.

use std::fs;
use std::path::PathBuf;

use mersey_adreno_isa::{
    Gpu, Opcode, assemble, assemble_instruction, disassemble, disassemble_instruction,
};

fn corpus() -> PathBuf {
    std::env::var_os("MERSEY_ADRENO")
        .expect("MERSEY_ADRENO names the folder of Mesa's encodings")
        .into()
}

#[test]
fn the_text_of_any_word_assembles_to_the_same_text() {
    let mut rng = fastrand::Rng::with_seed(1);
    for &opcode in Opcode::ALL {
        let mut printed = 0;
        for gpu in [Gpu::A420, Gpu::A630].repeat(100) {
            let word = opcode.bits() | rng.u64(..) & rng.u64(..) & rng.u64(..) >> 3;
            let Some(text) = disassemble_instruction(gpu, word)
                .or_else(|| disassemble_instruction(gpu, opcode.bits()))
            else {
                continue;
            };
            let again = assemble_instruction(gpu, &text.text)
                .and_then(|word| disassemble_instruction(gpu, word));
            assert_eq!(
                again.map(|it| (it.text, it.stray_bits)),
                Some((text.text, 0)),
                "{word:016x}"
            );
            printed += 1;
        }
        assert!(printed > 0, "{opcode:?}");
    }
}

#[test]
fn a_listing_has_labels_and_bears_any_spacing() {
    let tidy = "l0:\n    (ss)(nop2) add.u r0.x, r0.x, -1\n    br !p0.y, #l0\n    raw \
        0xffffffffffffffff\n    end\n";
    let typed = "\u{feff}@localsize 1, 1, 1\r\nAgain: (SS) (nop2)ADD.U r0.x,r0.x , -1 ; count\r\n\
        \r\n\tbr !p0.y,#again\r\nraw 0xFFFFFFFFFFFFFFFF\r\nend";
    let words = assemble(Gpu::A630, typed).unwrap();
    assert_eq!(disassemble(Gpu::A630, &words), tidy);
    assert_eq!(assemble(Gpu::A630, tidy), Ok(words));
    let error = |text| assemble(Gpu::A420, text).unwrap_err().to_string();
    assert_eq!(error("nop\njump #far"), "line 2: there is no label `far`");
    assert_eq!(
        error("add.u r0.x, r0.x, 1024"),
        "line 1: `add.ur0.x,r0.x,1024` is no instruction of the A420"
    );
}

#[test]
#[ignore = "it needs the corpus"]
fn corpus_rows_agree() {
    let rows = fs::read_to_string(corpus().join("vectors.tsv")).unwrap();
    let mut agreed = 0;
    for row in rows.lines().skip(1) {
        let [gpu, word, text, reassembles, _] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("{row}")
        };
        let gpu = match gpu {
            "420" => Gpu::A420,
            "540" => Gpu::A540,
            _ => Gpu::A630,
        };
        let word = u64::from_str_radix(word, 16).unwrap();
        let (printed, assembled) = (
            disassemble_instruction(gpu, word).map(|it| it.text),
            assemble_instruction(gpu, text),
        );
        if printed.as_deref() == Some(text) && (assembled == Some(word) || reassembles == "n") {
            agreed += 1;
        } else {
            println!("{row}: {printed:?}, {assembled:016x?}");
        }
    }
    println!("{agreed} rows agree");
    assert!(agreed >= 3300);
}

#[test]
#[ignore = "it needs the corpus"]
fn corpus_listings_assemble_to_their_binaries() {
    let folders = ["kernels", "stages"].map(|name| fs::read_dir(corpus().join(name)).unwrap());
    let paths = folders
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let listings =
        Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|it| it == "asm")));
    assert!(listings.len() >= 37);
    for path in listings {
        let gpu = if path.to_string_lossy().contains(".a420.") {
            Gpu::A420
        } else {
            Gpu::A630
        };
        let words = assemble(gpu, &fs::read_to_string(&path).unwrap())
            .unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        assert!(
            fs::read(path.with_extension("bin"))
                .unwrap()
                .starts_with(&bytes),
            "{path:?}"
        );
    }
}
