//! Image loads, stores and sampling.

use mersey_gcn::{
    AddressMode, BorderColor, DataFormat, DepthCompare, Filter, ImageDescriptor, ImageType,
    MipFilter, NumberFormat, SamplerDescriptor,
};
use mersey_sim::{Error, Unsupported};

use crate::{Case, DATA, WAVE, first};

/// Two by two floats, each of which is its own index in memory.
fn image(ty: ImageType) -> ImageDescriptor {
    let image = ImageDescriptor::new(ty, DataFormat::F32, NumberFormat::Float).with_base(DATA);
    image
        .with_width(2)
        .with_height(2)
        .with_pitch(2)
        .with_tiling_index(8)
}

/// Runs `code` with the address in `v1` and up, the image in `s[4:11]` and the sampler after it.
fn run(code: &str, image: ImageDescriptor, sampler: SamplerDescriptor, address: &[u32]) -> u32 {
    let moves = (1..)
        .zip(address)
        .map(|(i, bits)| format!("v_mov_b32 v{i}, {bits:#x} / "));
    let texels: Vec<_> = (0..64u8).map(|index| f32::from(index).to_bits()).collect();
    let user = [&image.0[..], &sampler.0].concat();
    first(&(moves.collect::<String>() + code), &user, &texels)
}

#[test]
fn sampling() {
    let point = SamplerDescriptor([0, 0xfff << 12, 0, 0]);
    let linear = point
        .with_mag_filter(Filter::Linear)
        .with_min_filter(Filter::Linear);
    let flat = image(ImageType::D2);
    let mipped = flat.with_last_level(1);
    let blended = point.with_mip_filter(MipFilter::Linear);
    let array = image(ImageType::D2Array).with_depth(3).with_last_layer(2);
    let cube = image(ImageType::Cube).with_last_layer(5);
    let white = point.with_border_color(BorderColor::White);
    #[rustfmt::skip]
    let rows: &[(&str, _, _, &[f32], f32)] = &[
        ("sample_lz v10, v[1:2]", flat, point, &[1.25, 0.75], 2.0),
        ("sample_lz v10, v[1:2]", flat, point.with_address_x(AddressMode::Mirror), &[1.25, 0.75], 3.0),
        ("sample_lz v10, v[1:2]", flat, white.with_address_y(AddressMode::ClampToBorder), &[0.0, 1.0], 1.0),
        ("sample_lz v10, v[1:2]", flat, linear, &[0.5, 0.375], 1.0),
        ("sample_l v10, v[1:3]", mipped, blended, &[0.0, 0.0, 0.25], 1.0),
        ("sample_d v10, v[1:6]", mipped, blended, &[1.0, 0.0, 0.0, 0.0, 0.0, 0.0], 4.0),
        ("sample_c_lz v10, v[1:3]", flat, linear.with_depth_compare(DepthCompare::Less), &[2.5, 0.5, 0.5], 0.25),
        ("sample_lz v10, v[1:3]", array, point, &[0.0, 0.0, 7.0], 8.0),
        ("sample_lz v10, v[1:3]", image(ImageType::D3).with_depth(2), linear, &[0.5; 3], 3.5),
        // Halfway between the right edge of +X and the left edge of -Z.
        ("sample_lz v10, v[1:3]", cube, linear, &[2.0, 1.25, 0.0], 10.5),
        ("gather4_lz v[10:13], v[1:2]", flat, point, &[0.5, 0.5], 2.0),
        ("gather4_lz v[8:11], v[1:2]", flat, point, &[0.5, 0.5], 1.0),
    ];
    for &(start, image, sampler, address, expected) in rows {
        let da = if image == array { "da" } else { "" };
        let code = format!("image_{start}, s[4:11], s[12:15] dmask:1 {da}");
        let address: Vec<_> = address.iter().map(|it| it.to_bits()).collect();
        assert_eq!(
            f32::from_bits(run(&code, image, sampler, &address)),
            expected,
            "{code}"
        );
    }
}

#[test]
fn texels_and_sizes() {
    let image = image(ImageType::D2).with_last_level(1).with_pitch(4);
    let load = "image_load v10, v[1:2], s[4:11] dmask:1 unorm";
    let store = format!("image_store v3, v[1:2], s[4:11] dmask:1 unorm / {load}");
    let add = format!("image_atomic_add v3, v[1:2], s[4:11] dmask:1 unorm / {load}");
    #[rustfmt::skip]
    let rows: &[(&str, &[u32], u32)] = &[
        (load, &[1, 1], 5f32.to_bits()),
        (load, &[2, 0], 0),
        ("image_load_mip v10, v[1:3], s[4:11] dmask:1 unorm", &[0, 0, 1], 8f32.to_bits()),
        ("image_load v[9:10], v[1:2], s[4:11] dmask:9 unorm", &[0, 0], 1f32.to_bits()),
        ("image_get_resinfo v10, v1, s[4:11] dmask:2", &[1], 1),
        ("image_get_resinfo v10, v1, s[4:11] dmask:8", &[0], 2),
        (&store, &[1, 0, 77], 77),
        (&add, &[0, 0, 2], 128),
    ];
    for &(code, address, expected) in rows {
        assert_eq!(
            run(code, image, SamplerDescriptor::default(), address),
            expected,
            "{code}"
        );
    }
}

#[test]
fn a_tiled_image_is_refused() {
    let user = &image(ImageType::D2).with_tiling_index(14).0;
    let code = "image_load v10, v[1:2], s[4:11] dmask:1";
    let result = Case { code, user, ..WAVE }.try_run();
    assert!(matches!(
        result,
        Err(Error::Unsupported {
            cause: Unsupported::Tiled(14),
            ..
        })
    ));
}
