//! Vulkan's tessellator, for triangles and quads with equal spacing. It leaves open how the outer
//! ring is cut into triangles.

use mersey::adreno::Tessellation;

use super::{Result, unsupported};

type Point = [f32; 2];

const MAX_FACTOR: f32 = 64.0;

fn line(from: Point, to: Point, pieces: u32) -> Vec<Point> {
    let at = |step: u32| {
        [0, 1]
            .map(|axis| from[axis] + (to[axis] - from[axis]) * (step as f32 / pieces.max(1) as f32))
    };
    (0..=pieces).map(at).collect()
}

/// Fills the band between two lines that run side by side.
fn stitch(outer: &[Point], inner: &[Point], triangles: &mut Vec<[Point; 3]>) {
    let (mut a, mut b, pieces) = (0, 0, [outer.len() - 1, inner.len() - 1]);
    while a < pieces[0] || b < pieces[1] {
        let is_outer =
            b == pieces[1] || a < pieces[0] && (2 * a + 1) * pieces[1] <= (2 * b + 1) * pieces[0];
        triangles.push([
            outer[a],
            if is_outer { outer[a + 1] } else { inner[b + 1] },
            inner[b],
        ]);
        if is_outer { a += 1 } else { b += 1 }
    }
}

fn quads(outer: &[u32], [across, down]: [u32; 2]) -> Vec<[Point; 3]> {
    let (mut triangles, at) = (Vec::new(), |x: u32, y: u32| {
        [x as f32 / across as f32, y as f32 / down as f32]
    });
    for (x, y) in (1..across - 1).flat_map(|x| (1..down - 1).map(move |y| (x, y))) {
        triangles.extend([
            [at(x, y), at(x + 1, y), at(x + 1, y + 1)],
            [at(x, y), at(x + 1, y + 1), at(x, y + 1)],
        ]);
    }
    let corner = |is_far: [bool; 2]| {
        (
            is_far.map(f32::from),
            at(
                if is_far[0] { across - 1 } else { 1 },
                if is_far[1] { down - 1 } else { 1 },
            ),
        )
    };
    let edges = [
        ([false, false], [false, true]),
        ([false, false], [true, false]),
        ([true, false], [true, true]),
        ([false, true], [true, true]),
    ];
    for (edge, (from, to)) in edges.into_iter().enumerate() {
        let (from, to) = (corner(from), corner(to));
        stitch(
            &line(from.0, to.0, outer[edge]),
            &line(from.1, to.1, [down, across][edge % 2] - 2),
            &mut triangles,
        );
    }
    triangles
}

fn rings(outer: &[u32], inner: u32) -> Vec<[Point; 3]> {
    let corners = |ring: u32| {
        [[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]].map(|corner: Point| {
            corner.map(|it| it + (1.0 / 3.0 - it) * (2 * ring) as f32 / inner as f32)
        })
    };
    let mut triangles = Vec::from_iter((inner % 2 == 1).then(|| corners(inner / 2)));
    for (ring, edge) in (0..inner / 2).flat_map(|ring| (0..3).map(move |edge| (ring, edge))) {
        let side = |ring, pieces| line(corners(ring)[edge], corners(ring)[(edge + 1) % 3], pieces);
        stitch(
            &side(
                ring,
                if ring == 0 {
                    outer[edge]
                } else {
                    inner - 2 * ring
                },
            ),
            &side(ring + 1, inner - 2 * ring - 2),
            &mut triangles,
        );
    }
    triangles
}

/// The triangles of a patch, by the first two coordinates of their corners. The outer factors come
/// first.
pub(super) fn tessellate(modes: Tessellation, factors: &[f32]) -> Result<Vec<[Point; 3]>> {
    if modes.edges < 3 || modes.spacing != 0 || modes.makes_points {
        return unsupported("tessellation other than into triangles with equal spacing");
    }
    if !factors[..modes.edges as usize]
        .iter()
        .all(|&factor| factor > 0.0)
    {
        return Ok(Vec::new());
    }
    let counts = Vec::from_iter(
        factors
            .iter()
            .map(|it| (it.clamp(1.0, MAX_FACTOR).ceil() as u32).max(1)),
    );
    let (outer, inner) = counts.split_at(modes.edges as usize);
    let mut triangles = match (inner, counts.iter().all(|&count| count == 1)) {
        ([_], true) => vec![[[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]]],
        (_, true) => vec![
            [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]],
            [[0.0, 0.0], [1.0, 1.0], [0.0, 1.0]],
        ],
        (&[inner], _) => rings(outer, inner.max(2)),
        _ => quads(outer, [inner[0].max(2), inner[1].max(2)]),
    };
    for [a, b, c] in &mut triangles {
        if ((b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0])) != modes.is_clockwise {
            std::mem::swap(b, c);
        }
    }
    Ok(triangles)
}
