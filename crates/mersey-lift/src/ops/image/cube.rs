//! Cubes. The guest projects a direction onto a face, and the host wants the direction: only then
//! do its filter and its level of detail cross the edges.

use mersey_gcn::Opcode;
use mersey_ir::{Builder, Function, Op, Relation, Type, Value};

use crate::ops::alu::float;

/// The middle of a face, whose coordinates run from 1 to 2.
const CENTRE: f32 = 1.5;

/// The face and the cube's number in a third coordinate, which is the face plus eight times that
/// number. The coordinate is whole.
pub(super) fn split(b: &mut Builder, third: Value) -> (Value, Value) {
    let third = float::clamp(b, third, 0.0, 65535.0);
    let third = b.op(Op::FToU, Type::U32, [third]);
    let (face, cube) = (b.with(Op::BitAnd, third, 7), b.with(Op::Shr, third, 3));
    (face, b.op(Op::UToF, Type::F32, [cube]))
}

/// The direction of a point on a face of the cube whose sides have length 1.
pub(super) fn direction(b: &mut Builder, face: Value, point: [Value; 2]) -> [Value; 3] {
    let along = point.map(|it| float::with(b, Op::FSub, it, CENTRE.into()));
    orient(b, face, along, 0.5)
}

/// How [`direction`] changes when the point does.
pub(super) fn gradient(b: &mut Builder, face: Value, change: [Value; 2]) -> [Value; 3] {
    orient(b, face, change, 0.0)
}

/// The vector that goes `s` and `t` along a face, and `outward` through it.
fn orient(b: &mut Builder, face: Value, [s, t]: [Value; 2], outward: f32) -> [Value; 3] {
    let (minus_s, minus_t) = (b.apply(Op::FNeg, [s]), b.apply(Op::FNeg, [t]));
    let (out, minus_out) = (b.float(outward), b.float(-outward));
    let faces = [
        [out, minus_t, minus_s],
        [minus_out, minus_t, s],
        [s, out, t],
        [s, minus_out, minus_t],
        [s, minus_t, out],
    ];
    let last = [minus_s, minus_t, minus_out];
    (faces.into_iter().zip(0..)).fold(last, |other, (vector, number)| {
        let is_this = b.is(face, Relation::EQ, number);
        [0, 1, 2].map(|axis| b.select(is_this, vector[axis], other[axis]))
    })
}

/// The direction from which the code computed a point and a face, if it did so as compilers do:
/// `v_cubesc / |v_cubema| + 1.5`, the same with `v_cubetc`, and `v_cubeid`. The projection is then
/// dead code.
pub(super) fn projected(b: &mut Builder, point: [Value; 2], face: Value) -> Option<[Value; 3]> {
    let f = &b;
    let ((s, major), (t, other)) = (quotient(f, point[0])?, quotient(f, point[1])?);
    let [s, t, major, other] = [s, t, major, other].map(|it| f.unflushed(it));
    let [doubled, two] = f.made_by(major, Op::FMul).filter(|_| major == other)?;
    let arms = |value: Value| {
        let [_, if_true, if_false, _] = f[value].args;
        (f[value].op == Op::Select).then_some((if_true, if_false))
    };
    let (z, rest) = arms(doubled)?;
    let (y, x) = arms(rest)?;

    // The builder numbers values, so the same instructions on the same axes give the same values.
    let mut again = |opcode| float::cube(b, opcode, [x, y, z]);
    let found = [Opcode::VCubescF32, Opcode::VCubetcF32, Opcode::VCubeidF32].map(&mut again);
    let major = again(Opcode::VCubemaF32);
    (found == [s, t, face] && b.made_by(major, Op::FMul) == Some([doubled, two]))
        .then_some([x, y, z])
}

/// The `a` and `b` of a value that is `a * (1 / |b|) + 1.5`.
fn quotient(f: &Function, value: Value) -> Option<(Value, Value)> {
    let is = |value, number: f32| f.as_constant(value) == Some(number.to_bits());
    let either = |[a, b]: [Value; 2]| [(a, b), (b, a)].into_iter();
    let factors = match (f[value].op, f[value].args) {
        (Op::Fma, [a, b, addend, _]) if is(addend, CENTRE) => [a, b],
        (Op::FAdd, [a, b, ..]) => {
            let (product, _) = either([a, b]).find(|&(_, addend)| is(addend, CENTRE))?;
            f.made_by(f.unflushed(product), Op::FMul)?
        }
        _ => return None,
    };
    either(factors).find_map(|(numerator, reciprocal)| {
        let [one, size] = f.made_by(f.unflushed(reciprocal), Op::FDiv)?;
        let [divisor, _] = f.made_by(size, Op::FAbs)?;
        is(one, 1.0).then_some((numerator, divisor))
    })
}
