//! Guest memory, by its device addresses.

use mersey_interface::Features;
use mersey_ir::{Op, Space, Type, Value};
use mersey_spv::Id;
use mersey_spv::raw::Operand;
use mersey_spv::spirv::{
    AddressingModel, Capability, MemoryAccess, MemoryModel, Op as Spv, SelectionControl,
    StorageClass,
};
use smallvec::SmallVec;

use crate::Writer;
use crate::memory::Element;

type Ids = SmallVec<[Id; 16]>;

impl Writer<'_> {
    /// A pointer to the `element` at an address.
    pub(crate) fn device_pointer(&mut self, address: Value, element: Element) -> Id {
        self.use_feature(
            Features::BUFFER_DEVICE_ADDRESS,
            Capability::PhysicalStorageBufferAddresses,
        );
        self.spv.extension("SPV_KHR_physical_storage_buffer");
        self.spv.memory_model(
            AddressingModel::PhysicalStorageBuffer64,
            MemoryModel::GLSL450,
        );
        if self.e.layout.pages[element as usize] == Id::default() {
            self.e.layout.pages[element as usize] = self.block_of_elements(element);
        }
        let class = StorageClass::PhysicalStorageBuffer;
        let [low, high, offset] = [0, 1, 2].map(|at| self.extract(Type::U32, self.id(address), at));
        let halves = self.value(Spv::CompositeConstruct, Type::U32x2, &[low, high]);
        let ty = self.pointer_ty(class, self.e.layout.pages[element as usize]);
        let path = [
            self.join_dwords(halves, ty, Spv::ConvertUToPtr),
            self.uint(0),
            self.with(Spv::ShiftRightLogical, offset, element.bytes().ilog2()),
        ];
        let pointee = self.element_ty(element);
        self.chain(class, pointee, &path)
    }

    /// The memory operands of a load or a store.
    pub(crate) fn device_access(&self) -> [u32; 2] {
        let (layout, mut access) = (&self.e.layout, MemoryAccess::ALIGNED);
        access.set(
            MemoryAccess::VOLATILE,
            layout.writes_buffers && layout.shares_writes || self.module.is_coherent,
        );
        [access.bits(), 4]
    }

    /// Writes the first of some values, which is a load, and in the same branch those after it that have
    /// its mask.
    pub(crate) fn write_device_loads(&mut self, values: &[Value]) {
        self.flush_stores();
        let [mask, address, ..] = self.function[values[0]].args;
        let is_alike = |&&it: &&Value| {
            matches!(self.function[it].op, Op::Load(Space::Guest(_), _))
                && self.function[it].args[0] == mask
        };
        let loads = &values[..values.iter().take_while(is_alike).count()];
        let load_all = |writer: &mut Self| -> Ids {
            let load = |&value: &Value| {
                let inst = &writer.function[value];
                let pointer = writer.device_pointer(inst.args[1], Element::of(inst.ty));
                let ([access, alignment], ty) = (writer.device_access(), writer.ty(inst.ty));
                writer
                    .spv
                    .value(Spv::Load, ty, &[pointer.word(), access, alignment])
            };
            loads.iter().map(load).collect()
        };
        let ids = self.loaded_if(self.condition(mask), loads, |writer| {
            let inner = writer.inner_condition(address);
            writer.loaded_if(inner, loads, load_all)
        });
        loads
            .iter()
            .zip(ids)
            .for_each(|(&value, id)| self.e.ids[value] = id);
    }

    /// As [`Writer::when`], for the results of several `loads`.
    fn loaded_if(
        &mut self,
        condition: Option<Id>,
        loads: &[Value],
        body: impl FnOnce(&mut Self) -> Ids,
    ) -> Ids {
        let Some(condition) = condition else {
            return body(self);
        };
        let before = self.label;
        let merge = self.open_if(condition, SelectionControl::DONT_FLATTEN);
        let (ids, last) = (body(self), self.label);
        self.jump(merge);
        self.start(merge);
        let phi = |(&value, id): (&Value, Id)| {
            let ty = self.function[value].ty;
            let zero = self.null(ty);
            self.value(Spv::Phi, ty, &[id, last, zero, before])
        };
        loads.iter().zip(ids).map(phi).collect()
    }
}
