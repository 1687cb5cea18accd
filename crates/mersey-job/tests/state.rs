//! Guest memory, texture layouts and expectations, used without files.

use mersey_gcn::{DataFormat, ImageDescriptor, ImageType, NumberFormat};
use mersey_job::{
    Expectation, GuestMemory, Picture, Results, TargetFormat, TextureLayout, Tolerance,
};

#[test]
fn accesses_cross_regions_and_gaps() {
    let mut memory = GuestMemory::new();
    memory.insert("far", 7, vec![5]).unwrap();
    memory.insert("low", 2, vec![1, 2]).unwrap();
    memory.insert("high", 4, vec![3, 4]).unwrap();
    assert_eq!(memory.bytes_at(3), [2]);
    assert!(
        [1, 6, 8, u64::MAX]
            .iter()
            .all(|&address| memory.bytes_at(address).is_empty())
    );
    assert_eq!(
        [1, 3, 6, 7].map(|address| memory.mapped_from(address)),
        [0, 3, 0, 1]
    );

    memory.write(5, &[6, 7, 8, 9]);
    memory.bytes_at_mut(2)[0] = 10;
    let mut bytes = [0xff; 9];
    memory.read(0, &mut bytes);
    assert_eq!(bytes, [0, 0, 10, 2, 3, 6, 0, 8, 0]);
}

#[test]
fn levels_follow_without_gaps() {
    let levels = |image: ImageDescriptor| {
        let layout = TextureLayout::of(image.with_tiling_index(8)).unwrap();
        Vec::from_iter(layout.levels().map(|level| (level.offset, level.pitch)))
    };
    let image = |kind, format| {
        ImageDescriptor::new(kind, format, NumberFormat::Unorm)
            .with_width(6)
            .with_height(4)
            .with_depth(2)
            .with_pitch(8)
    };
    let bytes = DataFormat::F8;
    assert_eq!(
        levels(image(ImageType::D2Array, bytes)),
        [(0, 8), (64, 4), (80, 2)]
    );
    assert_eq!(
        levels(image(ImageType::D3, bytes)),
        [(0, 8), (64, 4), (72, 2)]
    );
    assert_eq!(
        levels(image(ImageType::Cube, DataFormat::Bc1)),
        [(0, 8), (192, 4), (288, 4)]
    );
    assert_eq!(
        TextureLayout::of(image(ImageType::D2, bytes).with_tiling_index(13)),
        None
    );
}

fn compare(actual: Vec<u8>, bytes: Vec<u8>, tolerance: Tolerance) -> Result<(), String> {
    let mut results = Results::default();
    results.memory.insert("y", 0, actual).unwrap();
    let expectation = Expectation {
        name: "y".into(),
        bytes,
        tolerance,
    };
    expectation
        .check(&results)
        .map_err(|mismatch| mismatch.to_string())
}

#[test]
fn floats_match_within_the_tolerance() {
    let cases = [
        (10.0, 8.0, true),
        (10.5, 8.0, false),
        (-1.0, 0.0, true),
        (f32::NAN, 8.0, false),
        (8.0, f32::NAN, false),
        (-f32::NAN, f32::NAN, true),
        (f32::INFINITY, f32::INFINITY, true),
        (f32::MAX, f32::INFINITY, false),
    ];
    for (actual, expected, matches) in cases {
        let tolerance = Tolerance::F32 {
            abs: 1.0,
            rel: 0.125,
        };
        let outcome = compare(
            actual.to_le_bytes().into(),
            expected.to_le_bytes().into(),
            tolerance,
        );
        assert_eq!(outcome.is_ok(), matches, "{actual} against {expected}");
    }
}

#[test]
fn a_mismatch_gives_the_count_and_the_first_values() {
    let report = compare(vec![1; 41], vec![2; 41], Tolerance::Exact).unwrap_err();
    let opening =
        "`y` is not as expected in 11 of 11 values\n  byte 0x0: 0x01010101, expected 0x02020202\n";
    assert!(report.starts_with(opening), "{report}");
    assert_eq!(report.lines().count(), 9);
    assert_eq!(
        compare(vec![1], vec![1, 1], Tolerance::Exact).unwrap_err(),
        "`y` has 1 bytes, expected 2"
    );
}

#[test]
fn a_mismatch_in_a_target_gives_the_pixel() {
    let mut bytes = vec![9; 24];
    bytes[21] = 12;
    let picture = Picture {
        format: TargetFormat::Rgba8,
        width: 3,
        height: 2,
        bytes,
    };
    let results = Results {
        targets: vec![picture],
        ..Results::default()
    };
    let expectation = Expectation {
        name: "color0".into(),
        bytes: vec![10; 24],
        tolerance: Tolerance::U8(1),
    };
    assert_eq!(
        expectation.check(&results).unwrap_err().to_string(),
        "`color0` is not as expected in 1 of 24 values\n  byte 0x15, pixel (2, 1): 12, expected 10"
    );
}
