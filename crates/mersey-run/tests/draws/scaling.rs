//! Targets and images at another resolution. Each target has 8 pixels a side on the host, so at a scale of
//! 2 the guest's has 4.

use mersey::{Features, HostStage};
use mersey_gcn::{DataFormat, ImageDescriptor, ImageType, NumberFormat, Stage};

use crate::images::{NEAREST, counting, image, red, texel, with_texels};
use crate::scene::*;

fn scaled(scene: Scene, target: f32, image: u32) -> Scene {
    scene.with(|it| (it.options.scaling, it.target_scale, it.image_scale) = (true, target, image))
}

/// An image of 4 by 4, which at a scale of 2 has the texels of a plane.
fn small() -> ImageDescriptor {
    image(ImageType::D2, [4, 4, 1])
}

/// An S# that takes the nearest texel, and repeats the image.
const REPEAT: [u32; 4] = [0, 0xfff << 12, 1 << 26, 0];

fn repeated(x: f32, y: f32) -> f32 {
    texel(x.rem_euclid(8.0), y.rem_euclid(8.0))
}

#[test]
fn positions_count_the_guests_pixels() {
    let scene = Scene::new().set(&[("SPI_PS_INPUT_ADDR", 0x8302)]).pixel(
        "v_mov_b32 v8, v2 / v_mov_b32 v9, v3 / v_cvt_f32_ubyte0 v10, v4 / v_cvt_f32_ubyte2 v11, v4",
    );
    for scale in [1.0, 2.0, 1.6] {
        scaled(scene.clone(), scale, 1).shows(|x, y| {
            [
                x / scale,
                y / scale,
                (x / scale).floor(),
                (y / scale).floor(),
            ]
        });
    }
}

#[test]
fn only_the_option_brings_in_the_scale() {
    let scene = counting(small(), NEAREST, "image_load v8, v[6:9], s[0:7] dmask:1");
    let has_scale = |scene: Scene| {
        let words = &scene.compile(DEVICE.host()).unwrap()[1].constants.words;
        words
            .iter()
            .any(|it| matches!(it, mersey::Constant::InverseTargetScale(_)))
    };
    assert_eq!(
        [has_scale(scene.clone()), has_scale(scaled(scene, 1.0, 1))],
        [false, true]
    );
}

#[test]
fn a_load_keeps_the_detail_that_both_have() {
    let scene = counting(small(), NEAREST, "image_load v8, v[6:9], s[0:7] dmask:1");
    for without in [Features::empty(), Features::ROBUST_IMAGE_ACCESS] {
        let scene = scene.clone().without(without);
        scaled(scene.clone(), 2.0, 2).shows(|x, y| red(texel(x, y)));
        scaled(scene.clone(), 2.0, 1)
            .shows(|x, y| red((x / 2.0).floor() + 4.0 * (y / 2.0).floor()));
        // The middle of a block of 3 by 3, in a row of 12. What is past the guest's image stays so.
        scaled(scene, 1.0, 3).shows(|x, y| {
            only_if(
                x < 4.0 && y < 4.0,
                red((3.0 * x).floor() + 12.0 * (3.0 * y).floor()),
            )
        });
    }
}

#[test]
fn a_size_is_the_guests() {
    let code = "v_mov_b32 v4, 0 / image_get_resinfo v[8:9], v[4:7], s[0:7] dmask:3
        v_cvt_f32_u32 v8, v8 / v_cvt_f32_u32 v9, v9";
    scaled(counting(small(), NEAREST, code), 2.0, 2).shows(|_, _| [4.0, 4.0, 0.0, 0.0]);
}

#[test]
fn coordinates_in_texels_and_offsets_count_the_guests() {
    let in_texels = counting(
        small(),
        NEAREST,
        "image_sample_lz v8, v[2:5], s[0:7], s[8:11] dmask:1 unorm",
    );
    scaled(in_texels, 2.0, 2).shows(|x, y| red(texel(x, y)));
    let moved = "v_add_f32 v5, v5, v5 / v_add_f32 v4, v4, v4 / v_mov_b32 v3, 0x3f01
        image_sample_lz_o v8, v[3:6], s[0:7], s[8:11] dmask:1";
    scaled(counting(small(), REPEAT, moved), 2.0, 2).shows(|x, y| red(repeated(x + 2.0, y - 2.0)));
}

#[test]
fn a_gather_takes_four_of_the_guests_texels() {
    let code = "v_add_f32 v4, v4, v4 / v_add_f32 v5, v5, v5 / image_gather4_lz v[8:11], v[4:7], s[0:7], s[8:11] dmask:1";
    scaled(counting(small(), REPEAT, code), 2.0, 2).shows(|x, y| {
        let gathered = [[-1.0, 1.0], [1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]]
            .map(|[right, down]| [x + right, y + down]);
        gathered.map(|[x, y]| repeated(x, y))
    });
}

#[test]
fn a_pixel_stores_to_its_own_part_of_a_texel() {
    let code = "v_mad_f32 v8, v3, 4.0, v2 / image_store v8, v[6:9], s[0:7] dmask:1";
    let value = |x: f32, y: f32| x / 2.0 + 2.0 * y;
    for scale in [2, 4] {
        let side = 4 * scale as usize;
        let scene = scaled(
            with_texels(small(), NEAREST, &vec![0; side * side], code),
            2.0,
            scale,
        );
        for rendered in [scene.render(), scene.looked_up().render()] {
            let pixel = |at: usize| (at * 8 / side) as f32 + 0.5;
            let expected =
                (0..side * side).map(|at| value(pixel(at % side), pixel(at / side)).to_bits());
            assert_eq!(
                rendered.words("texels"),
                Vec::from_iter(expected),
                "at {scale} times"
            );
        }
    }
}

#[test]
fn another_stage_fills_the_whole_block_and_nothing_outside_the_image() {
    let row = ImageDescriptor::new(ImageType::D2, DataFormat::F32, NumberFormat::Uint);
    let row = row
        .with_width(2)
        .with_pitch(3)
        .with_tiling_index(ImageDescriptor::LINEAR_TILING);
    let code = format!(
        "{LOAD} / v_mov_b32 v1, 0 / v_add_i32 v12, vcc, 7, v0 / image_store v12, v[0:3], s[4:11] dmask:1 / {EXPORT}"
    );
    for without in [Features::empty(), Features::ROBUST_IMAGE_ACCESS] {
        let mut scene = Scene::new().code(Stage::Vs, &code).without(without);
        let row = row.with_base(scene.map_as("texels", &[1; 27]));
        let rendered = scaled(scene.user(Stage::Vs, 4, &row.0), 1.0, 3).render();
        assert_eq!(
            rendered.words("texels"),
            [[7, 7, 7, 8, 8, 8, 1, 1, 1]; 3].as_flattened()
        );
    }
}

#[test]
fn points_and_the_window_grow_with_the_target() {
    let point = Scene::new()
        .vertices(&[at(4.0, 4.0)])
        .set(&[("VGT_PRIMITIVE_TYPE", 1), ("PA_SU_POINT_SIZE", 16)]);
    let covers = |x: f32, y: f32| (x - 4.0).abs() < 2.0 && (y - 4.0).abs() < 2.0;
    scaled(point, 2.0, 1).shows(|x, y| only_if(covers(x, y), place(4.0, 4.0)));

    let viewport = ["XSCALE", "XOFFSET", "YSCALE", "YOFFSET"].map(|it| format!("PA_CL_VPORT_{it}"));
    let unclipped = Scene::new()
        .set(&[("PA_CL_CLIP_CNTL", 0x9_0000), ("PA_CL_VTE_CNTL", 0x40f)])
        .set(&viewport.each_ref().map(|it| (&it[..], 2f32.to_bits())));
    assert!(
        scaled(unclipped, 2.0, 1)
            .shows(place)
            .of(HostStage::Vertex)
            .window_size
            .is_some()
    );
}
