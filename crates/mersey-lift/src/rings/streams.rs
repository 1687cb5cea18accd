//! The streams of a geometry shader, and which of the host's each becomes.
//!
//! The guest can draw any of its four streams, and Vulkan only its first. So the one that is drawn becomes
//! the host's stream 0, and the others that are streamed out follow. The copy shader is translated once
//! for each, and is told which as the hardware tells it.

use mersey_gcn::{GsOutPrimType, GsPrimitive, Register, StrmoutConfig, fields};
use mersey_interface::{Features, Host};
use mersey_resolve::State;
use smallvec::{SmallVec, smallvec};

/// One stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexStream {
    /// Its number in the guest, and on the host.
    pub(crate) guest: u8,
    pub(crate) host: u8,
    pub(crate) is_drawn: bool,
    pub(crate) is_streamed_out: bool,
}

impl Default for VertexStream {
    /// The only stream of nearly every draw. Its code decides whether it is streamed out.
    fn default() -> Self {
        Self {
            guest: 0,
            host: 0,
            is_drawn: true,
            is_streamed_out: true,
        }
    }
}

impl VertexStream {
    /// The SGPR that tells a shader the stream, and that there is room for one vertex of it.
    pub(crate) fn state(self) -> u32 {
        u32::from(self.guest) << 24 | u32::from(self.is_streamed_out) << 16
    }

    pub(crate) fn primitive(self, state: &mut State<'_>) -> GsPrimitive {
        let field = if self.guest == 0 {
            fields::GS_OUT_PRIM_TYPE
        } else {
            Register::VGT_GS_OUT_PRIM_TYPE.whole()
        };
        GsOutPrimType(state.bits(field)).stream(self.guest)
    }
}

/// The dwords of a vertex in one of the guest's streams.
pub(crate) fn vertex_size(state: &mut State<'_>, stream: u8) -> u32 {
    state.field(
        Register::VGT_GS_VERT_ITEMSIZE
            .plus(stream.into())
            .field(fields::GS_VERT_ITEMSIZE),
    )
}

/// The dword at which a stream's vertices start, among all that a thread stores.
pub(crate) fn stream_start(state: &mut State<'_>, stream: u8) -> u32 {
    let Some(earlier) = stream.checked_sub(1) else {
        return 0;
    };
    state.field(
        Register::VGT_GSVS_RING_OFFSET_1
            .plus(earlier.into())
            .field(fields::GSVS_RING_ITEMSIZE),
    )
}

/// The streams that are emitted, in the host's order.
pub struct Streams {
    pub list: SmallVec<[VertexStream; 4]>,
    /// Some that are streamed out are left out, for want of a feature or since they are not points.
    pub(crate) are_cut_short: bool,
}

impl Streams {
    pub fn of(state: &mut State<'_>, host: &Host) -> Self {
        let it = StrmoutConfig::FIELDS;
        if state.bits(it.streams.part(1, 3).and(it.rasterised_stream)) == 0 {
            return Self {
                list: smallvec![VertexStream::default()],
                are_cut_short: false,
            };
        }
        let config = StrmoutConfig(state.bits(it.streams.and(it.rasterised_stream)));
        let mut list = SmallVec::<[_; 4]>::from_iter((0..4).map(|guest| VertexStream {
            guest,
            host: 0,
            is_drawn: config.rasterised_stream() == u32::from(guest),
            is_streamed_out: config.streams() >> guest & 1 != 0,
        }));
        list.sort_by_key(|it| (!it.is_drawn, !it.is_streamed_out));
        let first = list[0];
        list.retain(|it| *it == first || it.is_streamed_out && vertex_size(state, it.guest) != 0);
        list.iter_mut()
            .zip(0..)
            .for_each(|(it, host)| it.host = host);
        let are_cut_short = list.len() > 1
            && !(host.has(Features::TRANSFORM_FEEDBACK | Features::GEOMETRY_STREAMS)
                && list
                    .iter()
                    .all(|it| it.primitive(state) == GsPrimitive::Points));
        if are_cut_short {
            list.truncate(1);
        }
        Self {
            list,
            are_cut_short,
        }
    }

    /// Whether it is just the guest's stream 0.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.list[..], [VertexStream { guest: 0, .. }])
    }
}
