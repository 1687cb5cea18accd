//! Draws whose stages pick their images from one heap. `images` also runs each of its scenes so.

use mersey::HostStage;
use mersey_gcn::{DataFormat, ImageDescriptor, ImageType, NumberFormat, Stage};
use mersey_job::TextureLayout;

use crate::scene::*;

/// Points `s[4:5]` of both stages to 12 images of one texel, each of which is its own number.
fn with_table(mut scene: Scene) -> Scene {
    let texels = scene.map(&Vec::from_iter(
        (0..12 * 64).map(|at| ((at / 64) as f32).to_bits()),
    ));
    let image = ImageDescriptor::new(ImageType::D2, DataFormat::F32, NumberFormat::Float)
        .with_tiling_index(TextureLayout::LINEAR_TILING);
    let table = scene.map(&Vec::from_iter(
        (0..12).flat_map(|entry| image.with_base(texels + 256 * entry).0),
    ));
    [Stage::Vs, Stage::Ps]
        .into_iter()
        .fold(scene, |scene, stage| {
            scene.user(stage, 4, &[table as u32, 0])
        })
        .for_heap()
}

/// Runs `access` with the image whose number is in each lane's `v12`.
fn waterfall(access: &str) -> String {
    format!(
        "s_mov_b64 s[20:21], exec / again: / v_readfirstlane_b32 s22, v12 / v_cmp_eq_u32 vcc, s22, v12
        s_and_saveexec_b64 s[24:25], vcc / s_lshl_b32 s22, s22, 5 / s_load_dwordx8 s[32:39], s[4:5], s22 / {access}
        s_andn2_b64 exec, s[24:25], exec / s_cbranch_execnz again / s_mov_b64 exec, s[20:21]"
    )
}

#[test]
fn both_stages_find_their_images_in_one_heap() {
    let load = waterfall("image_load v9, v[14:15], s[32:39] dmask:1");
    let vertex = format!("{LOAD} / v_add_i32 v12, vcc, 9, v1 / {load} / {EXPORT}");
    let sample = waterfall("image_sample_lz v8, v[14:15], s[32:39], s[8:11] dmask:1");
    let pixel = format!(
        "{} / v_cvt_u32_f32 v12, v2 / {sample}",
        interpolate(8, 0, 0)
    );
    let scene = with_table(
        Scene::new()
            .set(&[WITH_POSITION])
            .code(Stage::Vs, &vertex)
            .pixel(&pixel),
    );
    let rendered = scene.shows(|x, _| [x.floor(), 9.0, 0.0, 1.0]);
    for stage in [HostStage::Vertex, HostStage::Fragment] {
        assert!(rendered.of(stage).can_miss && rendered.of(stage).has_dry_run);
    }
}

#[test]
fn the_manuals_bindless_draw_gets_to_its_picture() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../examples/bindless/job.json"
    );
    let job = mersey_job::Job::load(path.as_ref()).unwrap();
    let results = DEVICE.run(&job, &Default::default()).unwrap();
    let pixels = [[255, 0, 0, 255], [0, 255, 0, 255], [0; 4], [0, 0, 255, 255]];
    assert_eq!(results.bytes("color0").unwrap(), pixels.as_flattened());
}
