//! Stages that only the host needs, behind the guest's last one before the rasteriser.
//!
//! Rectangles and quads become patches, which a pair of tessellation stages draws: some hosts have
//! no geometry shaders. A host without barycentrics gets a geometry shader that gives each fragment
//! the values at all three vertices, and their weights. The guest's stage then writes all that it
//! exports to ports, and the last generated stage exports it.

use mersey_interface::{Content, Form, HostStage, Interpolation, Topology, Varying};
use mersey_ir::{
    Builder, Caching, GeneratedStages, Geometry, Input, Level, List, MAX_LANES, Module, Op, Output,
    Port, Relation, Shader, Space, Tessellation, ThreadShader, Type, Value,
};

/// Which vertex a generated stage wants a port of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// The one that it is making.
    Own,
    Corner(u8),
}

type Reader<'a> = dyn FnMut(&mut Builder, u8, Source) -> Value + 'a;

fn read(b: &mut Builder, dword: u8, vertex: Value) -> Value {
    let load = Op::Load(Space::Input(Port::of_vertex(dword)), Caching::Cached);
    b.op(load, Type::F32, [Value::TRUE, vertex])
}

fn write(b: &mut Builder, dword: u8, vertex: Value, value: Value) {
    let bits = b.cast(value, Type::U32);
    b.effect(
        Op::Store(Space::Output(Port::of_vertex(dword))),
        [Value::TRUE, vertex, bits],
    );
}

fn export(b: &mut Builder, output: Output, parts: &[Value]) {
    let value = b.vector(parts);
    let value = if output.is_integer() {
        b.cast(value, Type::U32)
    } else {
        value
    };
    b.effect(Op::Export(output), [Value::TRUE, value]);
}

struct Generator<'a>(&'a GeneratedStages);

/// Builds one of some `stages` in the memory of a `shader`. `next` has the fragment shader's inputs.
pub fn generate(
    stages: &GeneratedStages,
    stage: HostStage,
    next: Option<&[Varying]>,
    mut shader: Box<Shader>,
) -> ThreadShader {
    shader.reset(stage);
    shader.code.reset(Level::Thread, MAX_LANES, 0);
    Generator(stages).build(next, &mut shader.module, &mut shader.code);
    ThreadShader {
        shader,
        form: Form::Lane,
        reason: None,
        may_diverge: true,
    }
}

impl Generator<'_> {
    fn build(&self, next: Option<&[Varying]>, module: &mut Module, b: &mut Builder) {
        match (module.stage, self.0.corners) {
            (HostStage::TessellationControl, _) => {
                module.group_size[0] = self.0.patch_size();
                module.draw.topology = Some(Topology::Patches(self.0.patch_size()));
                self.control(b);
            }
            (HostStage::Geometry, Some(input)) => {
                module.geometry = Geometry {
                    input,
                    output: input,
                    vertices: input.vertices(),
                    invocations: 1,
                    ..Geometry::default()
                };
                for own in 0..input.vertices() as u8 {
                    self.finish(b, next, own, &mut |b, dword, source| {
                        let vertex = if let Source::Corner(corner) = source {
                            corner
                        } else {
                            own
                        };
                        let vertex = b.uint(u32::from(vertex).min(input.vertices() - 1));
                        read(b, dword, vertex)
                    });
                    b.effect(Op::EmitVertex(0), [Value::TRUE]);
                }
            }
            _ => {
                module.tessellation = Tessellation {
                    is_clockwise: true,
                    ..Tessellation::default()
                };
                self.evaluation(b, next);
            }
        }
    }

    fn ports(&self) -> impl Iterator<Item = (Output, u8)> {
        self.0.carried.iter().flat_map(|&(output, first)| {
            (first..first + output.dwords()).map(move |dword| (output, dword))
        })
    }

    fn control(&self, b: &mut Builder) {
        let (own, one) = (b.input(Input::Invocation, Type::U32), b.float(1.0));
        for (_, dword) in self.ports() {
            let value = read(b, dword, own);
            write(b, dword, own, value);
        }
        (0..6).for_each(|factor| export(b, Output::TessFactor(factor), &[one]));
    }

    /// The vertex of a rectangle that has the right angle: the one that faces the longest edge.
    fn right_angle(&self, b: &mut Builder) -> Value {
        let Some(&(_, first)) = self.0.carried.iter().find(|it| it.0 == Output::Position) else {
            return Value::ZERO;
        };
        let points = [0, 1, 2].map(|vertex| {
            let vertex = b.uint(vertex);
            let [x, y, w] = [0, 1, 3].map(|at| read(b, first + at, vertex));
            [x, y].map(|it| b.apply(Op::FDiv, [it, w]))
        });
        let [first, second, third] = [[1, 2], [2, 0], [0, 1]].map(|[from, to]| {
            let squares = [0, 1].map(|axis| {
                let side = b.apply(Op::FSub, [points[from][axis], points[to][axis]]);
                b.apply(Op::FMul, [side, side])
            });
            b.apply(Op::FAdd, squares)
        });
        let (longer, two) = (b.apply(Op::FMax, [first, second]), b.uint(2));
        let [is_second, is_third] =
            [[second, first], [third, longer]].map(|[x, y]| b.test(Op::FCmp(Relation::GT), x, y));
        let earlier = b.bit(is_second);
        b.select(is_third, two, earlier)
    }

    /// With factors of 1, the tessellator makes just the four corners of its square.
    fn evaluation(&self, b: &mut Builder, next: Option<&[Varying]>) {
        let [right, low] = [0, 1].map(|axis| {
            let (coordinate, half) = (b.input(Input::TessCoord(axis), Type::F32), b.float(0.5));
            b.test(Op::FCmp(Relation::GT), coordinate, half)
        });
        let is_rectangle = self.0.list == Some(List::Rectangles);
        // The vertices at the square's origin, to its right, and below it.
        let around = match is_rectangle {
            true => {
                let corner = self.right_angle(b);
                // Two bits for each corner name the next vertex, and the one after.
                let offset = b.with(Op::Shl, corner, 1);
                let [after, before] = [0b00_10_01, 0b01_00_10].map(|table| {
                    let args = [b.uint(table), offset, b.uint(2)];
                    b.apply(Op::UField, args)
                });
                [corner, after, before]
            }
            false => [0, 1, 3].map(|vertex| b.uint(vertex)),
        };
        let is_far = b.and(right, low);
        let mut reader = |b: &mut Builder, dword, source| {
            if source != Source::Own {
                return read(b, dword, Value::ZERO);
            }
            let [origin, beside, below] = around.map(|vertex| read(b, dword, vertex));
            let far = match is_rectangle {
                true => {
                    let side = b.apply(Op::FSub, [below, origin]);
                    b.apply(Op::FAdd, [beside, side])
                }
                false => {
                    let third = b.uint(2);
                    read(b, dword, third)
                }
            };
            let left = b.select(low, below, origin);
            let near = b.select(right, beside, left);
            b.select(is_far, far, near)
        };
        if self.0.corners.is_none() {
            return self.finish(b, next, 0, &mut reader);
        }
        for (output, dword) in self.ports() {
            let is_flat = |parameter| {
                let mut uses = next
                    .into_iter()
                    .flatten()
                    .filter(|it| it.content.parameter() == Some(parameter));
                uses.all(|it| {
                    it.content == Content::Parameter(parameter)
                        && it.interpolation == Some(Interpolation::Flat)
                })
            };
            let is_flat = output.is_integer()
                || matches!(output, Output::Varying(parameter, _) if is_flat(parameter));
            let source = if is_flat {
                Source::Corner(0)
            } else {
                Source::Own
            };
            let value = reader(b, dword, source);
            write(b, dword, Value::ZERO, value);
        }
    }

    /// Exports what is carried, for vertex number `own` of a primitive.
    fn finish(&self, b: &mut Builder, next: Option<&[Varying]>, own: u8, reader: &mut Reader<'_>) {
        for &(output, first) in &self.0.carried {
            let pass_on = |b: &mut Builder, reader: &mut Reader<'_>, output: Output, source| {
                let parts = Vec::from_iter(
                    (first..first + output.dwords()).map(|dword| reader(b, dword, source)),
                );
                export(b, output, &parts);
            };
            let (Output::Varying(parameter, _), Some(next)) = (output, next) else {
                let source = if output.is_integer() {
                    Source::Corner(0)
                } else {
                    Source::Own
                };
                pass_on(b, reader, output, source);
                continue;
            };
            for input in next {
                if let Content::Corners(it, component) = input.content
                    && it == parameter
                {
                    let corners =
                        [0, 1, 2, 2].map(|it| reader(b, first + component, Source::Corner(it)));
                    export(b, Output::Varying(input.location as u8, 0xf), &corners);
                }
                let is_flat = input.interpolation == Some(Interpolation::Flat);
                let source = match input.content {
                    Content::Parameter(it) if it == parameter && !is_flat => Source::Own,
                    Content::Parameter(it) if it == parameter => Source::Corner(0),
                    Content::Corner(it, corner) if it == parameter => Source::Corner(corner),
                    _ => continue,
                };
                pass_on(
                    b,
                    reader,
                    Output::Varying(input.location as u8, 0xf),
                    source,
                );
            }
        }
        for input in next
            .into_iter()
            .flatten()
            .filter(|it| it.content == Content::Weights)
        {
            let weights = [1, 2, 3, 4].map(|vertex| b.float(f32::from(own == vertex)));
            export(b, Output::Varying(input.location as u8, 0xf), &weights);
        }
    }
}
