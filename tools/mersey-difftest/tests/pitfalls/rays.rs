//! Rays: single nodes, and a scene that is traced against intersecting each ray with every triangle.

use std::array::from_fn;

use fastrand::Rng;
use mersey::Form::Lane;
use mersey_gcn::Isa;

use crate::case::*;

type Point = [f32; 3];

const MISS: u32 = u32::MAX;
/// The dword of the data at which the nodes start. The rays lie before it, with twelve dwords each.
const NODES: usize = 0x1000;
const SORTS: u32 = 1 << 31;
const GIVES_WEIGHTS: u32 = 1 << 24;
/// The vertices of a node that make each of its four triangles.
const TRIANGLES: [[usize; 3]; 4] = [[0, 1, 2], [1, 3, 2], [2, 3, 4], [2, 4, 0]];
/// Puts a thread's ray in `v[13:22]`.
const LOAD_RAY: &str = "v_mul_u32_u24 v2, 48, v0 / buffer_load_dwordx4 v[13:16], v2, s[4:7], 0 offen
    buffer_load_dwordx4 v[17:20], v2, s[4:7], 0 offen offset:16 / buffer_load_dwordx2 v[21:22], v2, s[4:7], 0 offen offset:32";
const INTERSECT: &str = "image_bvh_intersect_ray v[24:27], v[12:22], s[8:11]";

/// A number that a half holds exactly.
fn half(value: f32) -> u32 {
    let bits = value.to_bits();
    bits >> 16 & 0x8000 | (bits << 1 >> 14).saturating_sub(112 << 10)
}

#[derive(Default)]
struct Scene {
    nodes: Vec<u32>,
    rays: Vec<u32>,
}

impl Scene {
    /// Gives the pointer.
    fn add(&mut self, kind: u32, dwords: impl IntoIterator<Item = u32>) -> u32 {
        let pointer = (self.nodes.len() as u32 / 2) | kind;
        self.nodes.extend(dwords);
        self.nodes.resize(self.nodes.len().next_multiple_of(16), 0);
        pointer
    }

    fn triangles(&mut self, vertices: [Point; 5], word: u32) -> u32 {
        self.add(
            0,
            vertices
                .as_flattened()
                .iter()
                .map(|it| it.to_bits())
                .chain([word]),
        )
    }

    fn boxes(&mut self, children: [(u32, [Point; 2]); 4], is_half: bool) -> u32 {
        let (pointers, bounds) = (children.map(|it| it.0).into_iter(), children.map(|it| it.1));
        let bounds = bounds.as_flattened().as_flattened();
        match is_half {
            true => self.add(
                4,
                pointers.chain(bounds.chunks(2).map(|it| half(it[0]) | half(it[1]) << 16)),
            ),
            false => self.add(5, pointers.chain(bounds.iter().map(|it| it.to_bits()))),
        }
    }

    fn ray(&mut self, extent: f32, origin: Point, direction: Point) {
        let floats = [
            &[extent][..],
            &origin,
            &direction,
            &direction.map(f32::recip),
            &[0.0; 2],
        ]
        .concat();
        self.rays.extend(floats.into_iter().map(f32::to_bits));
    }

    /// The descriptor is in `s[8:11]`, and has these bits in its second and its fourth word.
    fn case(&self, code: &str, [second, fourth]: [u32; 2]) -> Case {
        let (mut data, last) = (self.rays.clone(), self.nodes.len() as u32 / 16 - 1);
        data.resize(NODES, 0);
        data.extend(&self.nodes);
        let threads = self.rays.len() as u32 / 12;
        case(&format!("{LOAD_RAY} / {code}"))
            .user(&[
                (DATA as u32 + 4 * NODES as u32) >> 8,
                second,
                last,
                fourth | 8 << 28,
            ])
            .threads(threads.min(32))
            .with(|it| (it.isa, it.data, it.groups) = (Isa::Rdna32, data, threads.div_ceil(32)))
    }

    /// Checks the four results of the first ray at a node.
    #[track_caller]
    fn answers(&self, (pointer, intersect): (u32, &str), bits: [u32; 2], expected: [u32; 4]) {
        let code = format!(
            "v_mov_b32 v12, {pointer} / {intersect} / buffer_store_dwordx4 v[24:27], off, s[4:7], 0"
        );
        self.case(&code, bits).leaves("data", &expected);
    }
}

#[test]
fn a_triangle_gives_a_distance_and_weights_over_one_denominator() {
    let mut scene = Scene::default();
    let square = [
        [0.0, 0.0, 3.0],
        [4.0, 0.0, 3.0],
        [0.0, 4.0, 3.0],
        [4.0, 4.0, 3.0],
        [0.0, 0.0, -3.0],
    ];
    let [plain, turned] = [0b10_01, 0b00_10].map(|word| scene.triangles(square, word));
    scene.ray(100.0, [0.5, 1.0, 0.0], [0.0, 0.0, 1.0]);
    let floats = |it: [f32; 4]| it.map(f32::to_bits);
    scene.answers(
        (plain, INTERSECT),
        [0, GIVES_WEIGHTS],
        floats([-48.0, -16.0, -2.0, -4.0]),
    );
    scene.answers(
        (turned, INTERSECT),
        [0, GIVES_WEIGHTS],
        floats([-48.0, -16.0, -4.0, -10.0]),
    );
    let [t, denominator, infinity, one] = floats([-48.0, -16.0, f32::INFINITY, 1.0]);
    scene.answers((plain, INTERSECT), [0, 0], [t, denominator, 0b10_01, 1]);
    scene.answers((plain | 1, INTERSECT), [0, 0], [infinity, one, 0b10_01, 0]);
    // A node of the user's own, and one beyond the last.
    for pointer in [plain | 6, turned + 8] {
        scene.answers((pointer, INTERSECT), [0, 0], [MISS; 4]);
    }
}

#[test]
fn the_boxes_that_are_met_come_nearest_first() {
    let slab = |z: f32, x: f32| [[x, -1.0, z], [x + 2.0, 1.0, z + 1.0]];
    let children = [
        (10, slab(6.0, -1.0)),
        (11, slab(1.0, 4.0)),
        (12, slab(2.0, -1.0)),
        (13, slab(9.0, -1.0)),
    ];
    // The direction and its inverse again, as halves.
    let narrow = "v_mov_b32 v17, 0 / v_mov_b32 v18, 0x7c003c00 / v_mov_b32 v19, 0x3c007c00
        image_bvh_intersect_ray v[24:27], v[12:19], s[8:11] a16";
    for is_half in [false, true] {
        let mut scene = Scene::default();
        let node = scene.boxes(children, is_half);
        scene.ray(9f32.next_down(), [0.0; 3], [0.0, 0.0, 1.0]);
        scene.answers((node, INTERSECT), [0, 0], [10, MISS, 12, MISS]);
        scene.answers((node, narrow), [SORTS, 0], [12, 10, MISS, MISS]);
        scene.answers((node, INTERSECT), [SORTS | 6 << 23, 0], [12, 10, 13, MISS]);
    }
}

fn bounds(points: impl IntoIterator<Item = Point>) -> [Point; 2] {
    let widen = |[low, high]: [Point; 2], it: Point| {
        [
            from_fn(|at| low[at].min(it[at])),
            from_fn(|at| high[at].max(it[at])),
        ]
    };
    points
        .into_iter()
        .fold([[f32::MAX; 3], [f32::MIN; 3]], widen)
}

/// How far along a ray a triangle lies, by Cramer's rule.
fn distance(origin: Point, direction: Point, [a, b, c]: [Point; 3]) -> Option<f64> {
    let from_a = |it: Point| from_fn(|at| f64::from(it[at]) - f64::from(a[at]));
    let determinant = |[x, y, z]: [[f64; 3]; 3]| {
        (0..3)
            .map(|at| {
                x[at] * (y[(at + 1) % 3] * z[(at + 2) % 3] - y[(at + 2) % 3] * z[(at + 1) % 3])
            })
            .sum::<f64>()
    };
    let columns = [direction.map(|it| -f64::from(it)), from_a(b), from_a(c)];
    let [t, u, v] = from_fn(|at| {
        determinant(from_fn(|it| {
            if it == at {
                from_a(origin)
            } else {
                columns[it]
            }
        })) / determinant(columns)
    });
    (t >= 0.0 && u >= 0.0 && v >= 0.0 && u + v <= 1.0).then_some(t)
}

/// Leaves the pointer of the nearest triangle. Each thread has a stack of sixteen nodes in LDS.
fn traversal(root: u32, intersect: &str) -> String {
    let push = |vgpr| {
        format!(
            "ds_write_b32 v2, v{vgpr} / v_cmp_ne_u32 vcc_lo, -1, v{vgpr} / s_andn2_b32 vcc_lo, vcc_lo, s20
             v_cndmask_b32 v4, 0, 4, vcc_lo / v_add_nc_u32 v2, v2, v4\n"
        )
    };
    format!(
        "v_and_b32 v3, 31, v0 / v_lshlrev_b32 v3, 6, v3 / v_mov_b32 v2, v3 / v_mov_b32 v10, -1 / v_mov_b32 v12, {root}
         again: {intersect} / v_and_b32 v4, 7, v12 / v_cmp_gt_u32 s20, 4, v4
         v_rcp_f32 v5, v25 / v_mul_f32 v5, v24, v5 / v_cmp_lt_f32 vcc_lo, v5, v13 / s_and_b32 vcc_lo, vcc_lo, s20
         v_cndmask_b32 v13, v13, v5, vcc_lo / v_cndmask_b32 v10, v10, v12, vcc_lo
         {} v_cmpx_ne_u32 v2, v3 / v_add_nc_u32 v2, -4, v2 / ds_read_b32 v12, v2 / s_cbranch_execnz again",
        String::from_iter([27, 26, 25, 24].map(push))
    )
}

#[test]
fn a_scene_is_traced_as_if_each_ray_met_every_triangle() {
    let (mut scene, mut all, random) = (Scene::default(), Vec::new(), &mut Rng::with_seed(7));
    let clusters = from_fn(|cluster| {
        let leaves = from_fn(|leaf| {
            let centre = [
                2.0 * cluster as f32 - 3.0,
                2.0 * leaf as f32 - 3.0,
                random.i32(6..10) as f32,
            ];
            let vertices = from_fn(|_| centre.map(|it| it + random.i32(-32..=32) as f32 / 16.0));
            let node = scene.triangles(vertices, 0);
            let triangles =
                from_fn(|kind| (node | kind as u32, TRIANGLES[kind].map(|it| vertices[it])));
            all.extend(triangles);
            (
                scene.boxes(triangles.map(|it| (it.0, bounds(it.1))), leaf % 2 == 0),
                bounds(vertices),
            )
        });
        (
            scene.boxes(leaves, cluster % 2 == 1),
            bounds(leaves.into_iter().flat_map(|it| it.1)),
        )
    });
    let root = scene.boxes(clusters, false);
    let nearest: [u32; 256] = from_fn(|_| {
        let [origin, direction] = [[0.0, 0.0, 0.0], [0.0, 0.0, 1.5]]
            .map(|it: Point| it.map(|it| it + 2.0 * random.f32() - 1.0));
        scene.ray(1e3, origin, direction);
        let hits = all
            .iter()
            .filter_map(|it| Some((distance(origin, direction, it.1)?, it.0)));
        hits.min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(MISS, |it| it.1)
    });
    assert!((64..192).contains(&nearest.iter().filter(|&&it| it == MISS).count()));

    let bits = [SORTS | 6 << 23, GIVES_WEIGHTS];
    scene
        .case(&traversal(root, INTERSECT), bits)
        .gives(Lane, |thread| nearest[thread as usize]);
    // As a driver does it: the descriptor covers all memory, and each pointer has the whole address.
    let whole = "s_lshl_b32 s21, s8, 5 / v_add_nc_u32 v6, s21, v12 / v_mov_b32 v7, 0
        s_mov_b32 s24, 0 / s_mov_b32 s25, s9 / s_mov_b32 s26, -1 / s_or_b32 s27, s11, 0x3ff
        image_bvh64_intersect_ray v[24:27], [v6, v7, v13, v14, v15, v16, v17, v18, v19, v20, v21, v22], s[24:27]";
    scene
        .case(&traversal(root, whole), bits)
        .gives(Lane, |thread| nearest[thread as usize]);
}
