//! `image_bvh_intersect_ray` and its twin, as AMD's GPURT library emulates them.
//!
//! The triangle test is Möller and Trumbore's, in doubles. The hardware's roundings are not public.

use std::array::from_fn;

use mersey_gcn::{Image, ImageModifiers, ImageOperation, Type};

use crate::float::Format;
use crate::memory::{Bits, Memory, low_bits};
use crate::wave::{Wave, join};

const MISS: u32 = u32::MAX;

type Vector = [f64; 3];

fn minus(a: Vector, b: Vector) -> Vector {
    from_fn(|axis| a[axis] - b[axis])
}

fn dot(a: Vector, b: Vector) -> f64 {
    (0..3).map(|axis| a[axis] * b[axis]).sum()
}

fn cross(a: Vector, b: Vector) -> Vector {
    [[1, 2], [2, 0], [0, 1]].map(|[i, j]| a[i] * b[j] - a[j] * b[i])
}

/// The float at an index of some dwords, which are singles or pairs of halves.
fn float(dwords: &[u32], index: usize, is_half: bool) -> f32 {
    match is_half {
        true => {
            Format::plain(Type::F16).read((dwords[index / 2] >> (16 * (index % 2))).into()) as f32
        }
        false => f32::from_bits(dwords[index]),
    }
}

struct Test {
    descriptor: Bits,
    extent: f32,
    origin: [f32; 3],
    direction: [f32; 3],
    inverse: [f32; 3],
}

impl Test {
    fn field(&self, low: u32, count: u32) -> u64 {
        (self.descriptor >> low & low_bits(count)) as u64
    }

    fn node(&self, memory: &Memory, pointer: u64) -> [u32; 4] {
        let address = (self.field(0, 40) << 8).wrapping_add(pointer >> 3 << 6);
        let dwords: [u32; 28] = from_fn(|at| {
            memory.read(address.wrapping_add(4 * at as u64) & ((1 << 48) - 1), 4) as u32
        });
        match pointer & 7 {
            _ if pointer >> 3 > self.field(64, 42) => [MISS; 4],
            kind @ 0..4 => self.triangle(&dwords, kind as usize),
            kind @ (4 | 5) => self.boxes(&dwords, kind == 4),
            _ => [MISS; 4],
        }
    }

    fn triangle(&self, node: &[u32], kind: usize) -> [u32; 4] {
        let vertices = [[0, 1, 2], [1, 3, 2], [2, 3, 4], [2, 4, 0]][kind];
        let [a, b, c]: [Vector; 3] =
            vertices.map(|it| from_fn(|axis| float(node, 3 * it + axis, false).into()));
        let (ab, ac, start) = (
            minus(b, a),
            minus(c, a),
            minus(self.origin.map(f64::from), a),
        );
        let direction = self.direction.map(f64::from);
        let (p, q) = (cross(direction, ac), cross(start, ab));
        let (determinant, t, u, v) = (dot(p, ab), dot(ac, q), dot(start, p), dot(direction, q));
        let weights = [determinant - u - v, u, v];
        let hits =
            determinant != 0.0 && weights.iter().chain([&t]).all(|it| it / determinant >= 0.0);
        let bits = |value: f64| (value as f32).to_bits();
        let [t, determinant] = if hits {
            [t, determinant]
        } else {
            [f64::INFINITY, 1.0]
        }
        .map(bits);
        let weight = |low: usize| bits(weights[(node[15] as usize >> (8 * kind + low) & 3).min(2)]);
        match self.field(120, 1) {
            0 => [t, determinant, node[15], hits.into()],
            _ => [t, determinant, weight(0), weight(2)],
        }
    }

    fn boxes(&self, node: &[u32], is_half: bool) -> [u32; 4] {
        let growth = 1.0 + self.field(55, 8) as f32 / (1 << 24) as f32;
        let mut children: [_; 4] = from_fn(|child| {
            let (mut entry, mut exit) = (f32::NAN, f32::NAN);
            for axis in 0..3 {
                let time = |side: usize| {
                    (float(&node[4..], 6 * child + 3 * side + axis, is_half) - self.origin[axis])
                        * self.inverse[axis]
                };
                let near = if self.inverse[axis] >= 0.0 { 0 } else { 1 };
                (entry, exit) = (entry.max(time(near)), exit.min(time(1 - near)));
            }
            let is_met = !entry.is_nan()
                && !exit.is_nan()
                && entry.max(0.0) <= exit.min(self.extent) * growth;
            (if is_met { node[child] } else { MISS }, entry.max(0.0))
        });
        if self.field(63, 1) != 0 {
            for (i, j) in [(0, 2), (1, 3), (0, 1), (2, 3), (1, 2)] {
                if children[i].0 == MISS || children[j].0 != MISS && children[j].1 < children[i].1 {
                    children.swap(i, j);
                }
            }
        }
        children.map(|it| it.0)
    }
}

pub(crate) fn run(wave: &mut Wave, memory: &Memory, operation: ImageOperation, fields: &Image) {
    let is_wide = operation.modifiers.contains(ImageModifiers::WIDE_NODE);
    for lane in wave.active_lanes() {
        let count = 11 + u8::from(is_wide) - 3 * u8::from(fields.a16);
        let registers =
            Vec::from_iter((0..count).map(|at| wave.vgpr(fields.address(at), 1, lane) as u32));
        let (pointer, ray) = registers.split_at(1 + usize::from(is_wide));
        let test = Test {
            descriptor: wave.sgpr(fields.resource, 4),
            extent: float(ray, 0, false),
            origin: from_fn(|axis| float(ray, 1 + axis, false)),
            direction: from_fn(|axis| float(&ray[4..], axis, fields.a16)),
            inverse: from_fn(|axis| float(&ray[4..], 3 + axis, fields.a16)),
        };
        let result = test.node(
            memory,
            pointer
                .iter()
                .rfold(0, |all, &it| all << 32 | u64::from(it)),
        );
        wave.set_vgpr(fields.vdata, 4, lane, join(4, |at| result[usize::from(at)]));
    }
}
