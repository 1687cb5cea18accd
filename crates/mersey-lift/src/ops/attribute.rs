//! Vertex attributes: the loads by a vertex's or an instance's index that the host's pipeline can
//! do.

use mersey_gcn::{Access, Buffer, DataFormat, NumberFormat, Select};
use mersey_interface::{Constant, Features, InputRate, NumberClass, Slot, VertexInput};
use mersey_ir::{Input, Op, Relation, Type, Value};
use mersey_resolve::attribute_class;

use super::Lifter;

/// The vertex attributes that every Vulkan device has.
const MAX_ATTRIBUTES: usize = 16;

impl Lifter<'_, '_> {
    /// Turns a load into a vertex attribute, if it is one that Vulkan can fetch.
    pub(super) fn fetch_attribute(&mut self, buffer: &Buffer, slot: Slot, access: Access) -> bool {
        use DataFormat::{F32, F32_32, F32_32_32, F32_32_32_32};
        let (count, typed) = match access {
            Access::LoadFormat(count) => (count, buffer.format),
            Access::Load(size) if size.bytes() >= 4 => (
                size.dwords(),
                Some((
                    [F32, F32_32, F32_32_32, F32_32_32_32][usize::from(size.dwords()) - 1],
                    NumberFormat::Uint,
                )),
            ),
            _ => return false,
        };
        // Outside a fetch shader, a load may follow a store, or rely on zeros out of range.
        let is_fetch = self.inst().location.is_in_fetch_shader()
            || !self.memory.is_written && self.host.has(Features::ROBUST_BUFFER_ACCESS2);
        let location = self.module.vertex_inputs.len();
        let is_plain = buffer.idxen && !buffer.offen && !buffer.lds && location < MAX_ATTRIBUTES;
        if !(is_plain
            && self.module.stage == mersey_interface::HostStage::Vertex
            && !self.options.fetch_in_shader
            && !self.options.formats_at_run_time
            && self.inst().descriptor.is_some()
            && self.inst().opcode.signature().d16.is_none()
            && is_fetch)
        {
            return false;
        }
        let index = self.w.vector(buffer.vaddr, Type::U32);
        let rate = match self.w.b[index].op {
            Op::Input(Input::VertexIndex) => InputRate::Vertex,
            Op::Input(Input::InstanceIndex) => InputRate::Instance,
            _ => return false,
        };
        let layout = self.state.buffer_layout(slot);
        let is_linear = !layout.adds_lane && layout.swizzle.is_none();
        let format = match typed {
            Some((data, number)) => {
                let class = attribute_class(data, number).filter(|_| {
                    self.state
                        .record_holds(slot, buffer.offset + data.bytes() as u16)
                });
                class.zip(Some(Select::padded(data.components())))
            }
            None => self.state.attribute_format(slot, buffer.offset),
        };
        // Vulkan promises offsets of up to 2047 bytes.
        let (Some((class, selection)), Some(0), true, ..2048) = (
            format,
            buffer.soffset.constant32(),
            is_linear,
            buffer.offset,
        ) else {
            return false;
        };

        let mut input = VertexInput::new(location as u32, slot, class, rate);
        input.offset = buffer.offset.into();
        input.format = typed.map(|(data, number)| (data as u8, number as u8));
        self.module.vertex_inputs.push(input);
        let ty = if class == NumberClass::Float {
            Type::F32
        } else {
            Type::U32
        };
        // Past the last record, only a robust host is sure to fetch zeros.
        let mut exists = Value::TRUE;
        if !self.host.has(Features::ROBUST_BUFFER_ACCESS2) {
            let last = self.w.b.word(Constant::LastRecord(slot));
            exists = self.w.b.test(Op::UCmp(Relation::LE), index, last);
        }
        for (select, at) in selection.into_iter().zip(0..count) {
            let value = match select.component() {
                Some(component) => {
                    let b = &mut self.w.b;
                    let fetched = b.input(Input::Attribute(location as u8, component as u8), ty);
                    let zero = b.zero(ty);
                    b.select(exists, fetched, zero)
                }
                None if select == Select::One && typed.is_none() => {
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
