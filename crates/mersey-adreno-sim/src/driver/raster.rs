//! Which places a triangle covers, and its weights there.
//!
//! Edges are equations in homogeneous coordinates (Olano and Greer), so nothing has to be clipped.
//! A triangle that lies before the eye is snapped to 8 bits of a pixel first, and has the top-left
//! rule.

/// The weights of the three corners.
pub(super) type Weights = [f64; 3];

pub(super) struct Triangle {
    /// For each corner, the equation of the edge opposite, which is positive inside.
    edges: [[f64; 3]; 3],
    /// What turns the value of an edge into a corner's weight over its `w`.
    scales: Weights,
    positions: [[f64; 4]; 3],
    pub is_front: bool,
    /// The least and the greatest x and y.
    pub bounds: [[f64; 2]; 2],
}

/// A place within a triangle.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub perspective: Weights,
    pub linear: Weights,
    pub depth: f64,
    pub inverse_w: f64,
}

fn dot(a: Weights, b: Weights) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Triangle {
    /// `viewport` is its left, top, width and height. `None` if it has no area.
    pub fn new(positions: [[f64; 4]; 3], viewport: [f64; 4]) -> Option<Self> {
        let is_before = positions.iter().all(|it| it[3] > 0.0);
        let points = positions.map(|position| {
            let w = position[3];
            let [x, y] = [0, 1]
                .map(|axis| viewport[axis] * w + viewport[2 + axis] * (position[axis] + w) / 2.0);
            if is_before {
                [x / w, y / w, 1.0].map(|it| (256.0 * it).round_ties_even() / 256.0)
            } else {
                [x, y, w]
            }
        });
        let cross = |a: [f64; 3], b: [f64; 3]| {
            [
                a[1] * b[2] - a[2] * b[1],
                a[2] * b[0] - a[0] * b[2],
                a[0] * b[1] - a[1] * b[0],
            ]
        };
        let edges = [0, 1, 2].map(|at| cross(points[(at + 1) % 3], points[(at + 2) % 3]));
        let area = Some(dot(edges[0], points[0])).filter(|it| it.is_normal())?;
        let bound = |axis: usize, start: f64, pick: fn(f64, f64) -> f64| {
            if is_before {
                points.iter().map(|it| it[axis]).fold(start, pick)
            } else {
                -start
            }
        };
        Some(Self {
            edges: edges.map(|edge| edge.map(|it| it * area.signum())),
            scales: positions.map(|it| 1.0 / (area.abs() * if is_before { it[3] } else { 1.0 })),
            positions,
            is_front: area < 0.0,
            bounds: [
                [0, 1].map(|axis| bound(axis, f64::INFINITY, f64::min)),
                [0, 1].map(|axis| bound(axis, f64::NEG_INFINITY, f64::max)),
            ],
        })
    }

    pub fn covers(&self, [x, y]: [f64; 2]) -> bool {
        self.edges.iter().all(|&edge| match dot(edge, [x, y, 1.0]) {
            0.0 => edge[0] > 0.0 || edge[0] == 0.0 && edge[1] > 0.0,
            side => side > 0.0,
        })
    }

    pub fn at(&self, [x, y]: [f64; 2]) -> Place {
        let over_w: Weights =
            [0, 1, 2].map(|at| dot(self.edges[at], [x, y, 1.0]) * self.scales[at]);
        let inverse_w = over_w.iter().sum::<f64>();
        Place {
            perspective: over_w.map(|it| it / inverse_w),
            linear: [0, 1, 2].map(|at| over_w[at] * self.positions[at][3]),
            depth: dot(over_w, self.positions.map(|it| it[2])),
            inverse_w,
        }
    }
}

impl Place {
    /// What is there of a number at each corner.
    pub fn mix(&self, corners: Weights) -> f64 {
        dot(self.perspective, corners)
    }
}
