//! Gives the blocks of uniforms their members: those that are declared for them, and for the rest, one for
//! each matrix, vector or scalar that the code reads, named by its offset.

use std::collections::BTreeMap;

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::source::tree::{
    Class, GlobalId, Graph, Kind, Lanes, Length, Member, MemberId, Node, Op, Program, Type,
};

/// Members of a block, in any order. One that std140 does not allow is dropped, and one whose kind is
/// `Void` takes the kind that it is read as.
pub type Declared = Vec<Member>;

/// What the code reads of a row.
#[derive(Clone, Copy, Default)]
struct Row {
    /// The lanes that are read as floats and as integers: a bit for each.
    floats: u8,
    integers: u8,
    /// A bit for each lane that is read together with the next.
    joined: u8,
    /// The most columns of a matrix that starts here, and the most lanes of those.
    matrix: (u8, u8),
}

fn survey(program: &mut Program) -> SecondaryMap<GlobalId, BTreeMap<u32, Row>> {
    let (uses, graph) = (program.prune(), &program.graph);
    let mut blocks = SecondaryMap::<_, BTreeMap<u32, Row>>::new();
    let mut swizzled = SecondaryMap::<Node, u32>::new();
    for node in uses.live().rev() {
        let (source, lanes) = graph.as_swizzle(node);
        swizzled[source] += u32::from(source != node);
        let (block, rows) = match graph[source].op {
            Op::Row(block, row) if source != node || swizzled[node] < uses.of(node) => {
                (block, row..row + 1)
            }
            Op::Columns(block, row, count) => {
                let matrix = &mut blocks[block].entry(row).or_default().matrix;
                *matrix = (matrix.0.max(count), matrix.1.max(lanes.len() as u8));
                (block, row..row + u32::from(count))
            }
            _ => continue,
        };
        let mask = lanes.iter().fold(0u8, |mask, it| mask | 1 << it);
        for row in rows {
            let row = blocks[block].entry(row).or_default();
            *if graph[source].ty.kind == Kind::Float {
                &mut row.floats
            } else {
                &mut row.integers
            } |= mask;
            row.joined |= (1 << mask.ilog2()) - (1 << mask.trailing_zeros());
        }
    }
    blocks
}

/// The members of a block by their offsets.
struct Layout(BTreeMap<u32, MemberId>);

impl Layout {
    /// Adds a member, unless it is misplaced or would overlap another.
    fn add(&mut self, member: Member, members: &mut PrimaryMap<MemberId, Member>) -> bool {
        let before = self.0.range(..member.end()).next_back();
        let fits = member.offset.is_multiple_of(member.alignment())
            && before.is_none_or(|it| members[*it.1].end() <= member.offset);
        if fits {
            self.0.insert(member.offset, members.push(member));
        }
        fits
    }

    /// The member that holds a dword, and which of its vectors and lanes that is.
    fn find(
        &self,
        dword: u32,
        members: &PrimaryMap<MemberId, Member>,
    ) -> Option<(MemberId, u32, u8)> {
        let (&start, &id) = self.0.range(..=4 * dword).next_back()?;
        let (vector, lane) = ((dword - start / 4) / 4, ((dword - start / 4) % 4) as u8);
        (vector < members[id].vectors() && lane < members[id].ty.lanes)
            .then_some((id, vector, lane))
    }
}

/// The parts of a member that hold some dwords. The guest's compiler packs more tightly than std140, which
/// may then allow only the vectors of an array, or the lanes of a vector.
fn parts(member: &Member, dwords: &[u32]) -> Vec<Member> {
    let (stride, ty) = match (member.vectors(), member.ty.lanes) {
        (1, 1) => return Vec::new(),
        (1, _) => (4, member.ty.scalar()),
        _ => (16, member.ty),
    };
    let mut numbers = Vec::from_iter(dwords.iter().map(|it| (4 * it - member.offset) / stride));
    numbers.dedup();
    let part = |at: u32| Member {
        name: format!(
            "{}_{}",
            member.name,
            if stride == 4 {
                ["x", "y", "z", "w"][at as usize].into()
            } else {
                at.to_string()
            }
        ),
        offset: member.offset + stride * at,
        ty,
        columns: 1,
        length: Length::Single,
        ..member.clone()
    };
    numbers.into_iter().map(part).collect()
}

fn lay_out(
    program: &mut Program,
    block: GlobalId,
    rows: &BTreeMap<u32, Row>,
    declared: Declared,
) -> Layout {
    let (mut layout, members) = (Layout(BTreeMap::new()), &mut program.members);
    let prefix = &program.globals[block].name;
    let read = |row: &Row| row.floats | row.integers;
    let mut pending = declared;
    pending.reverse();
    while let Some(mut member) = pending.pop() {
        let lanes = rows
            .range(member.offset / 16..member.end().div_ceil(16))
            .flat_map(|(&at, row)| {
                (0..4)
                    .filter(|lane| read(row) >> lane & 1 != 0)
                    .map(move |lane| 4 * at + lane)
            });
        let within =
            Vec::from_iter(lanes.filter(|it| (member.offset..member.end()).contains(&(4 * it))));
        let Some(&first) = within.first() else {
            continue;
        };
        if member.ty.kind == Kind::Void {
            let is_float = rows[&(first / 4)].integers >> (first % 4) & 1 == 0;
            member.ty.kind = if is_float { Kind::Float } else { Kind::Uint };
        }
        let is_padding = |dword: &u32| (dword - member.offset / 4) % 4 >= member.ty.lanes.into();
        if within.iter().any(is_padding) || !layout.add(member.clone(), members) {
            pending.extend(parts(&member, &within));
        }
    }
    let new = |offset: u32, ty: Type, columns| Member {
        block,
        name: format!("{prefix}_{offset}"),
        offset,
        ty,
        columns,
        length: Length::Single,
        origin: None,
        is_inferred: true,
    };
    for (&at, row) in rows
        .iter()
        .filter(|it| it.1.matrix.0 > 0 && program.globals[block].class == Class::Uniforms)
    {
        let columns = rows.range(at..at + u32::from(row.matrix.0));
        if columns.clone().all(|it| it.1.integers == 0) {
            let lanes = columns.fold(0, |mask, it| mask | it.1.floats).ilog2() + 1;
            layout.add(
                new(16 * at, Kind::Float.times(lanes as usize), row.matrix.0),
                members,
            );
        }
    }
    for (&at, row) in rows {
        // The widest first: each run of joined lanes, where std140 lets a vector lie, and then scalars.
        for (first, count) in [
            (0, 4),
            (0, 3),
            (0, 2),
            (2, 2),
            (0, 1),
            (1, 1),
            (2, 1),
            (3, 1),
        ] {
            let (mask, links) = (
                ((1 << count) - 1) << first,
                ((1 << (count - 1)) - 1) << first,
            );
            let is_joined =
                row.joined & links == links || count > 2 && row.joined & links == links & !1;
            if read(row) & mask != 0 && is_joined {
                let kind = if row.integers & mask == 0 {
                    Kind::Float
                } else {
                    Kind::Uint
                };
                layout.add(
                    new(16 * at + 4 * first, kind.times(count as usize), 1),
                    members,
                );
            }
        }
    }
    layout
}

/// Some lanes of a row, from the members that hold them.
fn lanes_of(
    graph: &mut Graph,
    members: &PrimaryMap<MemberId, Member>,
    layout: &Layout,
    (row, kind): (u32, Kind),
    lanes: &[u8],
) -> Option<Node> {
    let mut taken = Lanes::new();
    for &lane in lanes {
        let (id, vector, lane) = layout.find(4 * row + u32::from(lane), members)?;
        let whole = graph.make(Op::Member(id, vector), members[id].ty.of_values(), &[]);
        taken.push(graph.swizzle(whole, &[lane]));
    }
    if taken.iter().any(|&it| graph[it].ty != graph[taken[0]].ty) {
        taken.iter_mut().for_each(|it| *it = graph.cast(*it, kind));
    }
    let vector = graph.gather(&taken);
    Some(graph.cast(vector, kind))
}

pub fn assign(program: &mut Program, declared: impl Fn(&Program, GlobalId) -> Declared) {
    let blocks = survey(program);
    let layout = |(block, rows): (GlobalId, &BTreeMap<_, _>)| {
        let declared = if rows.is_empty() {
            Vec::new()
        } else {
            declared(program, block)
        };
        lay_out(program, block, rows, declared)
    };
    let layouts = PrimaryMap::<GlobalId, _>::from_iter(blocks.iter().map(layout));
    let (uses, members) = (program.prune(), std::mem::take(&mut program.members));
    program.rewrite(&uses, |graph, old, data| {
        let (source, lanes) = graph.as_swizzle(old);
        let found = match graph[source].op {
            // A row of which only swizzles are used may have lanes that no member holds.
            Op::Row(block, row) => lanes_of(
                graph,
                &members,
                &layouts[block],
                (row, data.ty.kind),
                &lanes,
            ),
            Op::Columns(block, row, count) => {
                let columns = (row..row + u32::from(count)).map(|it| {
                    lanes_of(graph, &members, &layouts[block], (it, Kind::Float), &lanes)
                });
                let columns: Option<Lanes> = columns.collect();
                let is_corner = |&(id, vector, lane): &(MemberId, u32, u8)| {
                    let (member, columns) = (&members[id], u32::from(members[id].columns));
                    lane == 0
                        && vector % columns == 0
                        && member.columns >= count
                        && member.ty.lanes >= data.ty.lanes
                };
                match layouts[block].find(4 * row, &members).filter(is_corner) {
                    Some((id, vector, _)) => {
                        Some(graph.make(Op::Matrix(id, vector, count), data.ty, &[]))
                    }
                    None => columns.map(|it| graph.make(data.op, data.ty, &it)),
                }
            }
            _ => None,
        };
        found.unwrap_or_else(|| graph.add(data))
    });
    program.members = members;
}
