//! How a draw's vertices make primitives.

use mersey_gcn::{
    LsHsConfig, PrimitiveType, Register, Role, Stage, TessDomain, TessTopology, TfParam,
};
use mersey_ir::{Builder, Op, Relation, Value};
use mersey_resolve::State;

use crate::cfg::Program;

/// What is added to each entry of a table of corners, since one may lie before its primitive.
const BIAS: u32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Assembly {
    kind: PrimitiveType,
    /// The vertices that the first primitive takes, and that each further one does.
    pub first: u32,
    pub step: u32,
    /// The vertices that the shader is given for each, and the primitives that those are.
    pub corners: u32,
    pub parts: u32,
    /// The vertex that colours a flat primitive is its last.
    last_provokes: bool,
}

/// Whether the strips of a draw may have indices that restart them. In a list those are vertices.
pub(crate) fn restarts(program: &Program, state: &mut State<'_>) -> bool {
    let assembly = Assembly::of(program, state);
    (assembly.step < assembly.first || assembly.kind == PrimitiveType::LineLoop)
        && state.bits(Register::restart_enable(program.guest.generation()).bits(0, 0)) != 0
}

fn last_provokes(state: &mut State<'_>) -> bool {
    state.bits(Register::PA_SU_SC_MODE_CNTL.bits(19, 19)) != 0
}

impl Assembly {
    /// A strip of what a geometry shader emits.
    pub fn strip(corners: u32, state: &mut State<'_>) -> Self {
        let (kind, last_provokes) = match corners {
            3 => (PrimitiveType::TriangleStrip, last_provokes(state)),
            _ => (PrimitiveType::LineStrip, false),
        };
        Self {
            kind,
            first: corners,
            step: 1,
            corners,
            parts: 1,
            last_provokes,
        }
    }

    pub fn of(program: &Program, state: &mut State<'_>) -> Self {
        use PrimitiveType::*;
        if program.is_tessellated {
            let it = TfParam(state.bits(TfParam::ALL));
            let corners = match (it.topology(), it.domain()) {
                (TessTopology::Points, _) => 1,
                (_, TessDomain::Lines) => 2,
                _ => 3,
            };
            return Self {
                kind: Triangles,
                first: corners,
                step: corners,
                corners,
                parts: 1,
                last_provokes: false,
            };
        }
        let code = state.bits(mersey_gcn::fields::PRIMITIVE_TYPE);
        let (kind, sees_all) = (
            PrimitiveType::of(program.guest.generation(), code),
            program.role == Role::Geometry || program.stage == Stage::Es,
        );
        let [first, step, corners, parts] = match kind {
            _ if program.role == Role::Hull => {
                let points = state.field(LsHsConfig::FIELDS.input_points).max(1);
                [points, points, points, 1]
            }
            Points => [1; 4],
            Lines => [2, 2, 2, 1],
            LineStrip => [2, 1, 2, 1],
            LineLoop => [1, 1, 2, 1],
            TriangleStrip | QuadStrip | TriangleFan | Polygon => [3, 1, 3, 1],
            Quads if sees_all => [4, 4, 4, 1],
            Quads => [4, 4, 6, 2],
            LinesAdjacency => [4, 4, if sees_all { 4 } else { 2 }, 1],
            LineStripAdjacency => [4, 1, if sees_all { 4 } else { 2 }, 1],
            TrianglesAdjacency => [6, 6, if sees_all { 6 } else { 3 }, 1],
            TriangleStripAdjacency => [6, 2, if sees_all { 6 } else { 3 }, 1],
            _ => [3, 3, 3, 1],
        };
        let is_ordered = step < first && corners > 2 || parts > 1;
        let last_provokes = is_ordered && last_provokes(state);
        Self {
            kind,
            first,
            step,
            corners,
            parts,
            last_provokes,
        }
    }

    /// How many primitives some vertices make, if no index restarts them.
    pub fn count(&self, b: &mut Builder, vertices: Value) -> Value {
        let rest = b.with(Op::Sub, vertices, self.first);
        let further = b.with(Op::UDiv, rest, self.step);
        let (has_one, all) = (
            b.is(vertices, Relation::GE, self.first),
            b.with(Op::Add, further, 1),
        );
        b.select(has_one, all, Value::ZERO)
    }

    /// The place in its strip or list of one `corner` of primitive `number`. `exists` tells whether the strip has a
    /// place, given that it has the one before.
    pub fn place(
        &self,
        b: &mut Builder,
        number: Value,
        corner: Value,
        mut exists: impl FnMut(&mut Builder, Value) -> Value,
    ) -> Value {
        use PrimitiveType::*;
        let start = b.with(Op::Mul, number, self.step);
        let odd = b.with(Op::BitAnd, number, 1);
        let is_odd = b.is(odd, Relation::NE, 0);
        // Each is the offset of every corner in an even primitive, and in an odd one.
        let by_table = |b: &mut Builder, tables: [&[i8]; 2]| {
            let kept = if tables[0].len() > self.corners as usize {
                2
            } else {
                1
            };
            let pack = |table: &[i8]| {
                table.iter().step_by(kept).rfold(0, |bits, &it| {
                    bits << 4 | BIAS.wrapping_add_signed(it.into())
                })
            };
            let [even, odd] = tables.map(|it| b.uint(pack(it)));
            let (table, at) = (b.select(is_odd, odd, even), b.with(Op::Shl, corner, 2));
            let shifted = b.apply(Op::Shr, [table, at]);
            let biased = b.with(Op::BitAnd, shifted, 15);
            b.with(Op::Sub, biased, BIAS)
        };
        let offset = match (self.kind, self.last_provokes) {
            (TriangleStrip | QuadStrip, false) => by_table(b, [&[0, 1, 2], &[0, 2, 1]]),
            (TriangleStrip | QuadStrip, true) => by_table(b, [&[0, 1, 2], &[1, 0, 2]]),
            (Quads, false) if self.parts > 1 => by_table(b, [&[0, 1, 2, 0, 2, 3]; 2]),
            (Quads, true) if self.parts > 1 => by_table(b, [&[0, 1, 3, 1, 2, 3]; 2]),
            (LinesAdjacency | LineStripAdjacency, _) if self.corners == 2 => {
                b.with(Op::Add, corner, 1)
            }
            (TrianglesAdjacency, _) if self.corners == 3 => b.with(Op::Shl, corner, 1),
            (TriangleFan | Polygon, is_last) => {
                // The hub is the corner after the one that provokes, unless a polygon's first vertex does.
                let is_first = is_last != (self.kind == Polygon);
                let (is_hub, rim) = match is_first {
                    true => (b.is(corner, Relation::EQ, 0), corner),
                    false => (b.is(corner, Relation::EQ, 2), b.with(Op::Add, corner, 1)),
                };
                let place = b.apply(Op::Add, [start, rim]);
                return b.select(is_hub, Value::ZERO, place);
            }
            (LineLoop, _) => {
                let place = b.apply(Op::Add, [start, corner]);
                let is_there = exists(b, place);
                return b.select(is_there, place, Value::ZERO);
            }
            (TriangleStripAdjacency, is_last) => {
                let odd: &[i8] = if is_last {
                    &[2, -2, 0, 3, 4, 6]
                } else {
                    &[0, 3, 4, 6, 2, -2]
                };
                let offset = by_table(b, [&[0, -2, 2, 6, 4, 3], odd]);
                // At its two ends the strip has other neighbours.
                let [sixth, seventh] = [6, 7]
                    .map(|more| b.with(Op::Add, start, more))
                    .map(|it| exists(b, it));
                let ends = [
                    (-2i32, b.is(number, Relation::NE, 0), 1),
                    (6, b.and(sixth, seventh), 5),
                ];
                ends.into_iter()
                    .fold(offset, |offset, (inner, goes_on, outer)| {
                        let is_other = b.is(offset, Relation::NE, inner as u32);
                        let (stays, outer) = (b.or(is_other, goes_on), b.uint(outer));
                        b.select(stays, offset, outer)
                    })
            }
            _ => corner,
        };
        b.apply(Op::Add, [start, offset])
    }
}
