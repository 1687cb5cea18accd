//! What passes between the stages of a draw.
//!
//! Before the rasteriser, the guest's stages talk through memory: rings in buffers, or LDS. The
//! host's have inputs and outputs. Compilers lay rings out as they like, so nothing here knows a
//! layout. A stage is translated as the first vertex, primitive or patch of the first wave, and the
//! values that its addresses then take say what each access means:
//!
//! - [`survey`] is given the program with each access as a probe;
//! - [`anchors`] finds those that go to rings;
//! - [`addresses`] finds the addresses that each of them can have;
//! - [`cells`] maps addresses to ports, and [`hull`] lays out those that a hull shader writes.
//!
//! The program is then lifted again, with ports in place of the probes. [`copy`] puts a copy shader
//! into its geometry shader, and [`generate`] makes the stages that only the host needs.

pub(crate) mod addresses;
mod anchors;
pub(crate) mod cells;
pub(crate) mod copy;
pub(crate) mod generate;
mod hull;
pub(crate) mod survey;

use mersey_interface::{Content, Varying};
use mersey_ir::Port;

/// Memory through which stages talk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Ring {
    /// The buffer that holds a hull shader's outputs.
    OffChip,
    /// The LDS that the three stages of tessellation share.
    Lds,
    Factors,
    /// The two rings of a geometry shader, on chip or off.
    EsGs,
    GsVs,
    Stream(u8),
}

impl Ring {
    const ALL: [Self; 9] = [
        Self::OffChip,
        Self::Lds,
        Self::Factors,
        Self::EsGs,
        Self::GsVs,
        Self::Stream(0),
        Self::Stream(1),
        Self::Stream(2),
        Self::Stream(3),
    ];

    /// Its number in an [`Input::Anchor`](mersey_ir::Input::Anchor).
    pub fn number(self) -> u8 {
        Self::ALL.iter().take_while(|&&ring| ring != self).count() as u8
    }
}

/// Where a stage of tessellation leaves its results, and the ports that stand for those places.
#[derive(Clone, Debug, Default)]
pub struct Supply(Vec<cells::Cell>);

/// The stages around the one that is translated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Links<'a> {
    /// Whether the stage before will be translated for this one's inputs.
    pub has_previous: bool,
    /// For a hull or a domain shader, what the stage before supplies.
    pub supply: Option<&'a Supply>,
    /// The inputs of the next stage, if that is known. Other outputs are dropped, and those that are
    /// missing are zeros.
    pub next: Option<&'a [Varying]>,
}

impl Links<'_> {
    /// A bit for each port that the next stage reads.
    pub(crate) fn consumed_ports(&self) -> Option<u128> {
        let dwords = |input: &Varying| {
            u128::from(input.components) << (4 * input.location % u32::from(Port::COUNT))
        };
        Some(
            self.next?
                .iter()
                .map(dwords)
                .fold(0, |all, these| all | these),
        )
    }

    /// A bit for each parameter that the next stage reads.
    pub(crate) fn consumed_parameters(&self) -> Option<u32> {
        let bit = |input: &Varying| match input.content {
            Content::Parameter(parameter) | Content::Corner(parameter, _) => 1 << parameter,
            _ => 0,
        };
        Some(self.next?.iter().map(bit).fold(0, |all, bit| all | bit))
    }
}
