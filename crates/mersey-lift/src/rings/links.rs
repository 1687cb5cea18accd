//! What a stage knows of those around it.

use mersey_interface::Varying;
use mersey_ir::{Graph, Input, Op, Output, Port};

use super::ranges::RingRange;
use super::streams::VertexStream;

/// What a stage must know of the one before.
#[derive(Clone, Debug, Default)]
pub struct Supply {
    /// Where a stage of tessellation leaves its results, and the ports that stand for those places.
    pub(super) ranges: Vec<RingRange>,
    /// The first dword of what a geometry shader stores.
    pub(super) first_vertex: u32,
    /// The stream that a copy shader is to serve.
    pub stream: VertexStream,
    /// A bit for each component of a parameter that is the primitive's number. Vulkan gives that to
    /// a fragment shader, and not to a vertex shader.
    pub(super) primitive_numbers: u128,
}

impl Supply {
    /// What a vertex shader in thread IR supplies to a pixel shader.
    pub fn of_vertices(graph: Graph<'_>) -> Self {
        let (function, schedule) = (graph.function, graph.schedule);
        let is_number = |value| {
            let bits = function
                .made_by(value, Op::Cast)
                .map_or(value, |[bits, _]| bits);
            function[bits].op == Op::Input(Input::Primitive)
        };
        let (mut numbers, mut others) = (0, 0);
        for &value in schedule.all() {
            let Op::Export(Output::Varying(parameter, enable)) = function[value].op else {
                continue;
            };
            let vector = &function[function[value].args[1]];
            for at in (0..4).filter(|at| enable >> at & 1 != 0) {
                let is_number = vector.op == Op::Vector && is_number(vector.args[usize::from(at)]);
                *(if is_number { &mut numbers } else { &mut others }) |=
                    1u128 << (4 * parameter + at);
            }
        }
        Self {
            primitive_numbers: numbers & !others,
            ..Self::default()
        }
    }
}

/// The stages around the one that is translated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Links<'a> {
    /// Whether the stage before will be translated for this one's inputs.
    pub has_previous: bool,
    /// What the stage before supplies, if this one has to know.
    pub supply: Option<&'a Supply>,
    /// The inputs of the next stage, if that is known. Other outputs are dropped, and those that
    /// are missing are zeros.
    pub next: Option<&'a [Varying]>,
    /// For a replay, the program that it stands for.
    pub replayed: Option<&'a crate::cfg::Program>,
}

impl Links<'_> {
    #[inline]
    pub(crate) fn stream(&self) -> VertexStream {
        self.supply.map(|it| it.stream).unwrap_or_default()
    }

    /// A bit for each port that the next stage reads.
    pub(crate) fn consumed_ports(&self) -> Option<u128> {
        let dwords = |input: &Varying| {
            u128::from(input.components) << (4 * input.location % u32::from(Port::COUNT))
        };
        Some(self.next?.iter().fold(0, |all, it| all | dwords(it)))
    }

    /// A bit for each component of a parameter that the next stage may read.
    #[inline]
    pub(crate) fn consumed_components(&self, parameter: u8) -> u8 {
        let Some(next) = self.next else { return 0xf };
        let reads = next
            .iter()
            .filter(|input| input.content.parameter() == Some(parameter));
        reads.fold(0, |all, input| all | input.components)
    }

    /// A bit for each component of a parameter that is the primitive's number.
    #[inline]
    pub(crate) fn primitive_numbers(&self) -> u128 {
        self.supply.map_or(0, |supply| supply.primitive_numbers)
    }
}
