//! Rectangles and quads.

use mersey::{Features, HostStage, Topology};
use mersey_gcn::Stage;

use crate::scene::*;

fn rectangle() -> Scene {
    Scene::new().set(&[("VGT_PRIMITIVE_TYPE", 17)]).vertices(&[
        at(1.0, 2.0),
        at(6.0, 2.0),
        at(1.0, 7.0),
    ])
}

fn inside(x: f32, y: f32) -> bool {
    (1.0..6.0).contains(&x) && (2.0..7.0).contains(&y)
}

#[test]
fn a_rectangle_from_any_three_corners_in_any_order() {
    let corners = [at(1.0, 2.0), at(6.0, 2.0), at(6.0, 7.0), at(1.0, 7.0)];
    for order in [
        [0, 1, 3],
        [1, 0, 3],
        [1, 3, 0],
        [1, 2, 3],
        [3, 2, 1],
        [2, 1, 0],
    ] {
        let rendered = rectangle()
            .vertices(&order.map(|it| corners[it]))
            .shows(|x, y| only_if(inside(x, y), place(x, y)));
        assert_eq!(rendered.stages(), ["vert", "tesc", "tese", "frag"]);
        assert_eq!(
            rendered.of(HostStage::TessellationControl).topology,
            Some(Topology::Patches(3))
        );
    }
}

#[test]
fn a_rectangle_faces_as_its_triangle_does() {
    let facing = rectangle()
        .set(&[("SPI_PS_INPUT_ADDR", 0x1000)])
        .pixel("v_mov_b32 v8, v0");
    facing.shows(|x, y| only_if(inside(x, y), [-1.0, 0.0, 0.0, 0.0]));
    facing
        .vertices(&[at(6.0, 2.0), at(1.0, 2.0), at(1.0, 7.0)])
        .shows(|x, y| only_if(inside(x, y), [1.0, 0.0, 0.0, 0.0]));
}

#[test]
fn a_rectangle_keeps_its_layer_and_its_flat_values() {
    let scene = rectangle()
        .set(&[
            ("PA_CL_VS_OUT_CNTL", 0x24_0000),
            ("SPI_PS_INPUT_CNTL_0", 0x400),
        ])
        .code(
            Stage::Vs,
            &format!(
                "{LOAD} / v_mov_b32 v1, 1 / exp pos1 off, off, v1, off
            exp param5 v4, v4, v4, v4 / {EXPORT}"
            ),
        )
        .with(|it| it.draw.layers = 2);
    let rendered = scene.shows(|x, y| only_if(inside(x, y - 8.0), place(1.0, 2.0)));
    assert_eq!(
        rendered.of(HostStage::TessellationEvaluation).outputs.len(),
        1
    );
}

#[test]
fn a_rectangle_with_computed_weights() {
    let code = format!(
        "v_mul_f32 v0, 1.0, v0 / v_max_f32 v1, 0, v1 / {}",
        interpolate(8, 0, 0)
    );
    let rendered = rectangle()
        .pixel(&code)
        .without(Features::BARYCENTRICS)
        .shows(|x, y| only_if(inside(x, y), place(x, y)));
    assert_eq!(rendered.stages(), ["vert", "tesc", "tese", "geom", "frag"]);
}

#[test]
fn quads() {
    let two = [
        at(0.0, 0.0),
        at(4.0, 0.0),
        at(8.0, 4.0),
        at(4.0, 4.0),
        at(0.0, 6.0),
        at(0.0, 8.0),
        at(3.0, 8.0),
        at(3.0, 6.0),
    ];
    let slid = two.map(|[mut position, mut value]| {
        (position[0], value[0]) = (position[0] + 0.0625, value[0] + 0.25);
        [position, value]
    });
    let scene = Scene::new()
        .set(&[("VGT_PRIMITIVE_TYPE", 19)])
        .vertices(&slid);
    scene.shows(|x, y| {
        only_if(
            y < 4.0 && (0.25..4.25).contains(&(x - y)) || y > 6.0 && x < 3.25,
            place(x, y),
        )
    });
}
