//! A draw: assembles primitives, and takes each through tessellation and geometry to the
//! rasteriser.

use mersey::adreno::{Content, Input, Output};
use mersey::{HostStage, Topology};
use mersey_gcn::{PrimitiveType, Register};
use mersey_job::{Draw, Job, Picture};

use super::fragment::Painter;
use super::memory::Memory;
use super::tessellate::tessellate;
use super::vertex::Outputs;
use super::{Bound, Result, unsupported};
use crate::Error;

/// The places in local memory and in the buffers of tessellation, which primitives take in turn.
const PLACES: u32 = 3;
const MAX_POINTS: u32 = 32;
/// The flag of a geometry shader's vertex that starts a strip.
const STARTS_STRIP: u32 = 4;

/// The vertices of each primitive, by their places in a list of so many.
fn assemble(
    kind: std::result::Result<Topology, PrimitiveType>,
    count: usize,
) -> Result<Vec<Vec<usize>>> {
    use PrimitiveType::*;
    let runs = |length: usize, step: usize| {
        Ok((0..(count + 1).saturating_sub(length))
            .step_by(step)
            .map(|first| (first..first + length).collect())
            .collect())
    };
    let triangles = |corners: fn(usize) -> [usize; 3]| {
        Ok((0..count.saturating_sub(2))
            .map(|at| corners(at).into())
            .collect())
    };
    match kind {
        Ok(Topology::Patches(points @ 1..)) => runs(points as usize, points as usize),
        Ok(Topology::Triangles) | Err(Triangles) => runs(3, 3),
        Ok(Topology::LinesWithAdjacency) | Err(LinesAdjacency) => runs(4, 4),
        Err(Points) => runs(1, 1),
        Err(Lines) => runs(2, 2),
        Err(LineStrip) => runs(2, 1),
        Err(LineStripAdjacency) => runs(4, 1),
        Err(TrianglesAdjacency) => runs(6, 6),
        Err(TriangleStrip | QuadStrip) => triangles(|at| [at, at + 1 + at % 2, at + 2 - at % 2]),
        Err(TriangleFan | Polygon) => triangles(|at| [at + 1, at + 2, 0]),
        Ok(other) => unsupported(format_args!("the topology {other:?}")),
        Err(other) => unsupported(format_args!("the topology {other:?}")),
    }
}

fn indices(job: &Job, draw: &Draw) -> Result<Vec<u32>> {
    let Some(name) = &draw.indices else {
        return Ok((0..draw.vertices).collect());
    };
    let size = if job.registers.get(Register::VGT_INDEX_TYPE.0) & 3 == 0 {
        2
    } else {
        4
    };
    let bytes = job
        .memory
        .region(name)
        .and_then(|it| it.bytes().get(..size * draw.vertices as usize));
    let bytes = bytes.ok_or_else(|| {
        Error::BadJob(format!(
            "the region `{name}` does not hold {} indices",
            draw.vertices
        ))
    })?;
    Ok(bytes
        .chunks(size)
        .map(|it| {
            it.iter()
                .rev()
                .fold(0, |index, &byte| index << 8 | u32::from(byte))
        })
        .collect())
}

/// The inputs that a stage shares with the geometry or hull shader that it feeds.
fn chained(what: Input, number: u32, [vertex, invocation, thread]: [u32; 3]) -> [u32; 4] {
    [match what {
        Input::Header => (number % PLACES) | (vertex << 6) | (invocation << 11) | (thread << 16),
        Input::PatchId => number % PLACES,
        _ => number,
    }; 4]
}

/// Checks that a stage has left in place what the next one needs.
fn check_kept(vertices: &[Outputs], number: u32) -> Result<()> {
    let is_kept = |(vertex, at): (&Outputs, u32)| {
        vertex.all().all(|(what, value)| match what {
            Output::Kept(input) => chained(input, number, [at, 0, 0])[0] == value[0],
            _ => true,
        })
    };
    if vertices.iter().zip(0..).all(is_kept) {
        Ok(())
    } else {
        Err(Error::BadJob(
            "a shader has changed a register that it must keep".into(),
        ))
    }
}

struct Stages<'a> {
    vertex: Bound<'a>,
    tessellation: Option<[Bound<'a>; 2]>,
    geometry: Option<Bound<'a>>,
    painter: Painter<'a>,
    /// Where the factors of the first patch are, and the dwords of a patch there.
    factors: (u64, u32),
    /// How many primitives the geometry shader has been given in this instance.
    given: u32,
}

pub(super) fn draw<'a>(
    job: &'a Job,
    draw: &'a Draw,
    mut bound: Vec<Bound<'a>>,
    memory: &mut Memory,
) -> Result<Vec<Picture>> {
    draw.validate()
        .map_err(|cause| Error::BadJob(format!("draw: {cause}")))?;
    if u64::from(draw.vertices) * u64::from(draw.instances) > memory.device.step_limit {
        return Err(Error::StepLimit(memory.device.step_limit));
    }
    let guest = PrimitiveType::of(
        mersey_gcn::Guest::of_console(job.guest).generation(),
        job.registers.get(Register::VGT_PRIMITIVE_TYPE.0),
    );
    let topology = bound
        .iter()
        .find_map(|it| it.stage.reflection().topology)
        .ok_or(guest);
    let window = bound
        .iter()
        .find_map(|it| it.stage.reflection().window_size);
    let bases = bases(job, &bound[0]);
    let factors = share_layouts(&mut bound, bases, memory)?;
    let mut take = |stage| {
        bound
            .iter()
            .position(|it| it.stage.reflection().stage == stage)
            .map(|at| bound.remove(at))
    };
    let mut stages = Stages {
        vertex: take(HostStage::Vertex)
            .ok_or_else(|| Error::BadJob("a draw takes a vertex shader".into()))?,
        tessellation: take(HostStage::TessellationControl)
            .zip(take(HostStage::TessellationEvaluation))
            .map(Into::into),
        geometry: take(HostStage::Geometry),
        painter: Painter::new(job, draw, take(HostStage::Fragment), window)?,
        factors,
        given: 0,
    };
    let indices = indices(job, draw)?;
    let primitives = assemble(topology, indices.len())?;
    for instance in 0..draw.instances {
        stages.given = 0;
        let is_plain = stages.tessellation.is_none() && stages.geometry.is_none();
        let shaded = if is_plain {
            stages.vertex.shade_vertices(
                &indices,
                instance,
                bases,
                &mut memory.device,
                |_, _| [0; 4],
            )?
        } else {
            Vec::new()
        };
        for (primitive, number) in primitives.iter().zip(0..) {
            if is_plain {
                stages.painter.paint(
                    &Vec::from_iter(primitive.iter().map(|&at| &shaded[at])),
                    number,
                    &mut memory.device,
                )?;
                continue;
            }
            let own = Vec::from_iter(primitive.iter().map(|&at| indices[at]));
            check_kept(
                &stages.vertex.shade_vertices(
                    &own,
                    instance,
                    bases,
                    &mut memory.device,
                    |what, at| chained(what, number, [at as u32, 0, 0]),
                )?,
                number,
            )?;
            if stages.tessellation.is_some() {
                stages.patch(number, memory)?
            } else {
                stages.amplify(memory)?
            }
        }
    }
    Ok(stages.painter.finish())
}

/// The draw's first vertex and first instance.
fn bases(job: &Job, vertex: &Bound<'_>) -> [u32; 2] {
    let guest = match vertex.stage.shader.stage() {
        mersey::Stage::Ls => mersey_gcn::Stage::Ls,
        mersey::Stage::Es => mersey_gcn::Stage::Es,
        mersey::Stage::Gs => mersey_gcn::Stage::Gs,
        _ => mersey_gcn::Stage::Vs,
    };
    let (reflection, base) = (vertex.stage.reflection(), |user_data: Option<u8>| {
        user_data.map_or(0, |number| job.registers.get(guest.user_data(number).0))
    });
    [
        base(reflection.base_vertex).wrapping_add(
            job.registers
                .get(mersey_gcn::Guest::of_console(job.guest).index_offset().0),
        ),
        base(reflection.base_instance),
    ]
}

/// Lays out the memory between the stages, and tells them. Gives where the factors are.
fn share_layouts(
    stages: &mut [Bound<'_>],
    bases: [u32; 2],
    memory: &mut Memory,
) -> Result<(u64, u32)> {
    let most = |count: fn(&mersey::adreno::Program) -> u32| {
        stages
            .iter()
            .map(|it| count(it.stage.program()))
            .max()
            .unwrap_or(0)
    };
    let (vertex, point, own, edges) = (
        4 * most(|it| it.vertex_dwords),
        most(|it| it.patch_dwords[0]),
        most(|it| it.patch_dwords[1]),
        most(|it| it.tessellation.map_or(0, |it| it.edges)),
    );
    let (patch, inner) = (MAX_POINTS * point + own, edges.saturating_sub(2));
    memory.device.local = vec![0; (PLACES * MAX_POINTS * vertex) as usize];
    let [patches, factors] =
        [patch, 1 + edges + inner].map(|dwords| memory.add(&[], (4 * PLACES * dwords).into()));
    let (patches, factors) = (patches?, factors?);
    let addresses = [&patches, &factors].map(|it| memory.expose(it.clone()));
    for stage in stages {
        stage.set_constants(|content| {
            Some(match content {
                Content::BaseVertex => bases[0],
                Content::BaseInstance => bases[1],
                Content::VertexStride => vertex,
                Content::PrimitiveStride => MAX_POINTS * vertex,
                Content::PatchBuffer(half) => (addresses[0] >> (32 * half)) as u32,
                Content::FactorBuffer(half) => (addresses[1] >> (32 * half)) as u32,
                Content::PatchStride => patch,
                Content::PointStride => point,
                Content::PointsDwords => MAX_POINTS * point,
                Content::FactorStride => 1 + edges + inner,
                Content::FactorCount(kind) => [edges, inner][usize::from(kind)],
                _ => return None,
            })
        });
    }
    Ok((factors.start, 1 + edges + inner))
}

impl Stages<'_> {
    /// Takes a patch from local memory through tessellation.
    fn patch(&mut self, number: u32, memory: &mut Memory) -> Result<()> {
        let Some([hull, domain]) = &mut self.tessellation else {
            return Ok(());
        };
        // One lane more than there are points, as a patch with more inputs has.
        let lanes = (hull.stage.program().group_size[0] + 1).min(MAX_POINTS);
        hull.run(lanes as usize, &mut memory.device, |what, at| {
            chained(what, number, [0, at as u32, 0])
        })?;
        let (first, dwords) = (
            self.factors.0 + u64::from(4 * self.factors.1 * (number % PLACES)),
            u64::from(self.factors.1),
        );
        let factors = Vec::from_iter(
            memory
                .words(first + 4..first + 4 * dwords)
                .into_iter()
                .map(f32::from_bits),
        );
        for corners in tessellate(
            domain.stage.program().tessellation.unwrap_or_default(),
            &factors,
        )? {
            let Some([_, domain]) = &mut self.tessellation else {
                break;
            };
            let header = self.given;
            let input = |what, at: usize| match what {
                Input::TessCoord => [corners[at][0].to_bits(), corners[at][1].to_bits(), 0, 0],
                _ => chained(
                    what,
                    if what == Input::Header {
                        header
                    } else {
                        number
                    },
                    [at as u32, 0, 0],
                ),
            };
            let vertices = Vec::from_iter(
                domain
                    .run(3, &mut memory.device, input)?
                    .into_iter()
                    .flatten(),
            );
            if self.geometry.is_some() {
                self.amplify(memory)?
            } else {
                self.painter
                    .paint(&Vec::from_iter(&vertices), number, &mut memory.device)?
            }
        }
        Ok(())
    }

    /// Takes a primitive from local memory through the geometry shader.
    fn amplify(&mut self, memory: &mut Memory) -> Result<()> {
        let Some(geometry) = &mut self.geometry else {
            return Ok(());
        };
        let (shape, number) = (
            geometry.stage.program().geometry.unwrap_or_default(),
            self.given,
        );
        self.given += 1;
        for invocation in 0..shape.invocations {
            let emitted = geometry.run(shape.lanes as usize, &mut memory.device, |what, at| {
                chained(what, number, [0, invocation, at as u32])
            })?;
            let vertices = Vec::from_iter(emitted.iter().flatten());
            for strip in
                vertices.chunk_by(|_, next| next.get(Output::VertexFlags)[0] & STARTS_STRIP == 0)
            {
                let kind = [
                    PrimitiveType::Points,
                    PrimitiveType::LineStrip,
                    PrimitiveType::TriangleStrip,
                ][shape.output_vertices as usize - 1];
                for primitive in assemble(Err(kind), strip.len())? {
                    self.painter.paint(
                        &Vec::from_iter(primitive.iter().map(|&at| strip[at])),
                        number,
                        &mut memory.device,
                    )?;
                }
            }
        }
        Ok(())
    }
}
