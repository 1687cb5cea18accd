//! Vertex attributes: the loads of a fetch shader that the host's pipeline can do.

use mersey_gcn::{Buffer, DataFormat, NumberFormat, Operand, Select};
use mersey_interface::{InputRate, NumberClass, Slot, VertexInput};
use mersey_ir::{Input, Op, Type};

use super::Lifter;
use crate::program::Role;
use crate::state::{BufferLayout, attribute_class};

/// The vertex attributes that every Vulkan device has.
const MAX_ATTRIBUTES: usize = 16;

impl Lifter<'_, '_> {
    /// Turns a fetch shader's load into a vertex attribute, if it is one that Vulkan can fetch.
    pub(super) fn fetch_attribute(&mut self, buffer: &Buffer, slot: Slot, count: u8) -> bool {
        let location = self.module.vertex_inputs.len();
        let is_plain = buffer.idxen && !buffer.offen && !buffer.lds && location < MAX_ATTRIBUTES;
        if !(is_plain
            && self.program.role == Role::Vertex
            && !self.options.fetch_in_shader
            && !self.options.formats_at_run_time
            && self.site().descriptor.is_some()
            && self.site().location.is_in_fetch_shader())
        {
            return false;
        }
        let index = self.w.vector(buffer.vaddr, Type::U32);
        let rate = match self.w.b.function[index].op {
            Op::Input(Input::VertexIndex) => InputRate::Vertex,
            Op::Input(Input::InstanceIndex) => InputRate::Instance,
            _ => return false,
        };
        let is_linear = self.state.buffer_layout(slot)
            == BufferLayout {
                adds_lane: false,
                swizzle: None,
            };
        let format = match buffer.format {
            Some((data, number)) => {
                attribute_class(data, number).zip(Some(Select::padded(data.components())))
            }
            None => self.state.attribute_format(slot),
        };
        // Vulkan promises offsets of up to 2047 bytes.
        let (Some((class, selection)), Operand::Int(0), true, ..2048) =
            (format, buffer.soffset, is_linear, buffer.offset)
        else {
            return false;
        };

        let mut input = VertexInput::new(location as u32, slot, class, rate);
        input.offset = buffer.offset.into();
        input.format = buffer
            .format
            .map(|(data, number): (DataFormat, NumberFormat)| (data as u8, number as u8));
        self.module.vertex_inputs.push(input);
        let ty = if class == NumberClass::Float {
            Type::F32
        } else {
            Type::U32
        };
        for (select, at) in selection.into_iter().zip(0..count) {
            let value = match select.component() {
                Some(component) => self
                    .w
                    .b
                    .input(Input::Attribute(location as u8, component as u8), ty),
                None if select == Select::One && buffer.format.is_none() => {
                    let (is_bound, b) = (self.is_bound(slot), &mut self.w.b);
                    let [one, zero] =
                        [select, Select::Zero].map(|it| super::format::fixed(b, it, ty));
                    b.select(is_bound, one, zero)
                }
                None => super::format::fixed(&mut self.w.b, select, ty),
            };
            self.w.set_vector(buffer.vdata.plus(at), value);
        }
        true
    }
}
