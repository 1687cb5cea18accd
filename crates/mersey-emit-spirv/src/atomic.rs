//! Atomics. Those that Vulkan lacks are a loop around a compare-exchange.

use mersey_interface::{Features, HostStage, Resource};
use mersey_ir::{AtomicOp, Input, Inst, ResourceId, Space, Type, Value};
use mersey_spv::Id;
use mersey_spv::raw::Operand;
use mersey_spv::spirv::{Op as Spv, Scope};

use crate::Writer;
use crate::memory::Element;

/// An atomic whose operands have the integer type of its width.
#[derive(Clone, Copy)]
struct Update {
    op: AtomicOp,
    element: Element,
    value: Id,
    extra: Id,
    scope: Scope,
}

fn native(op: AtomicOp) -> Option<Spv> {
    Some(match op {
        AtomicOp::Swap => Spv::AtomicExchange,
        AtomicOp::Add => Spv::AtomicIAdd,
        AtomicOp::Sub => Spv::AtomicISub,
        AtomicOp::SMin => Spv::AtomicSMin,
        AtomicOp::UMin => Spv::AtomicUMin,
        AtomicOp::SMax => Spv::AtomicSMax,
        AtomicOp::UMax => Spv::AtomicUMax,
        AtomicOp::And => Spv::AtomicAnd,
        AtomicOp::Or => Spv::AtomicOr,
        AtomicOp::Xor => Spv::AtomicXor,
        _ => return None,
    })
}

impl Writer<'_> {
    /// Writes an atomic, whatever its mask, and gives the old value.
    pub(crate) fn atomic(&mut self, inst: &Inst, space: Space, op: AtomicOp) -> Id {
        let (element, address) = (Element::of(inst.ty), self.id(inst.args[1]));
        let ty = self.element_ty(element);
        let [value, extra] = [inst.args[2], inst.args[3]].map(|arg| match self.id(arg) {
            pair if element == Element::Wide && arg != Value::NONE => {
                self.join_dwords(pair, ty, Spv::Bitcast)
            }
            id => id,
        });
        let scope = if space == Space::Shared {
            Scope::Workgroup
        } else {
            Scope::Device
        };
        let mut update = Update {
            op,
            element,
            value,
            extra,
            scope,
        };
        // With all ones as their bound, these two just wrap.
        if matches!(op, AtomicOp::Increment | AtomicOp::Decrement)
            && self.function.as_constant(inst.args[2]) == Some(u32::MAX)
        {
            update.op = if op == AtomicOp::Increment {
                AtomicOp::Add
            } else {
                AtomicOp::Sub
            };
            update.value = self.uint(1);
        }
        if element == Element::Wide && space != Space::Shared {
            self.require(Features::BUFFER_INT64_ATOMICS);
        }

        let pointer = match space {
            Space::Guest(_) => self.device_pointer(inst.args[1], element),
            Space::Private(_) => return self.update_private(space, address, update),
            Space::Shared if self.array_element(space) != element => {
                return self.update_half(address, update);
            }
            Space::Shared | Space::Input(_) | Space::Output(_) | Space::Ring => {
                self.array_pointer(space, address)
            }

            Space::Image(id) => self.texel_pointer(id, inst.args[1]),

            Space::Buffer(id) => {
                let index = if element == Element::Wide {
                    self.with(Spv::ShiftRightLogical, address, 1)
                } else {
                    address
                };
                self.buffer_pointer(id, element, index)
            }
        };
        let old = self.update(pointer, update);
        if element == Element::Wide {
            self.value(Spv::Bitcast, inst.ty, &[old])
        } else {
            old
        }
    }

    fn update(&mut self, pointer: Id, update: Update) -> Id {
        let ty = self.element_ty(update.element);
        let scope = self.uint(update.scope as u32);
        let relaxed = self.uint(0);
        match (update.op, native(update.op)) {
            (_, Some(op)) => self
                .spv
                .value(op, ty, &[pointer, scope, relaxed, update.value]),
            (AtomicOp::Await, _) => self.wait_for(pointer, update.value),
            (AtomicOp::CompareSwap, _) => {
                let operands = [pointer, scope, relaxed, relaxed, update.value, update.extra];
                self.spv.value(Spv::AtomicCompareExchange, ty, &operands)
            }
            _ => self.retry(pointer, ty, update.scope, |writer, old| {
                writer.combine(old, update)
            }),
        }
    }

    /// No other invocation can reach private memory.
    fn update_private(&mut self, space: Space, index: Id, update: Update) -> Id {
        let is_wide = update.element == Element::Wide;
        let high = if is_wide {
            self.with(Spv::IAdd, index, 1)
        } else {
            index
        };
        let indices = [index, high];
        let pointers = indices.map(|index| self.array_pointer(space, index));
        let dwords = pointers.map(|pointer| self.value(Spv::Load, Type::U32, &[pointer]));
        if !is_wide {
            let new = self.combine(dwords[0], update);
            self.spv.statement(Spv::Store, &[pointers[0], new]);
            return dwords[0];
        }
        let old = self.value(Spv::CompositeConstruct, Type::U32x2, &dwords);
        let ty = self.element_ty(Element::Wide);
        let wide = self.join_dwords(old, ty, Spv::Bitcast);
        let new = self.combine(wide, update);
        let new = self.value(Spv::Bitcast, Type::U32x2, &[new]);
        for (pointer, half) in pointers.into_iter().zip(0..) {
            let dword = self.extract(Type::U32, new, half);
            self.spv.statement(Spv::Store, &[pointer, dword]);
        }
        old
    }

    /// Updates a dword of workgroup memory that is an array of 64-bit elements.
    fn update_half(&mut self, index: Id, update: Update) -> Id {
        let pointer = self.array_pointer(Space::Shared, index);
        let ty = self.element_ty(Element::Wide);
        let old = self.retry(pointer, ty, update.scope, |writer, old| {
            let dword = writer.half_of(old, index);
            let new = writer.combine(dword, update);
            let pair = writer.value(Spv::Bitcast, Type::U32x2, &[old]);
            let half = writer.with(Spv::BitwiseAnd, index, 1);
            let pair = writer.value(Spv::VectorInsertDynamic, Type::U32x2, &[pair, new, half]);
            writer.join_dwords(pair, ty, Spv::Bitcast)
        });
        self.half_of(old, index)
    }

    /// Stores `change` of the old value, again until no one else came between. Gives the old value.
    fn retry(
        &mut self,
        pointer: Id,
        ty: Id,
        scope: Scope,
        change: impl FnOnce(&mut Self, Id) -> Id,
    ) -> Id {
        let (scope, relaxed) = (self.uint(scope as u32), self.uint(0));
        // A helper's atomics do nothing, so it would try for ever.
        let is_helper = (self.module.stage == HostStage::Fragment).then(|| self.is_helper_now());
        let first = self
            .spv
            .value(Spv::AtomicLoad, ty, &[pointer, scope, relaxed]);
        let (before, [header, latch, merge]) = (self.label, [(); 3].map(|()| self.spv.id()));
        self.jump(header);
        self.start(header);
        let old = self.spv.phi(ty, 2);
        let new = change(self, old.id);
        let operands = &[pointer, scope, relaxed, relaxed, new, old.id];
        let seen = self.spv.value(Spv::AtomicCompareExchange, ty, operands);
        let mut is_done = self.value(Spv::IEqual, Type::Bool, &[seen, old.id]);
        if let Some(is_helper) = is_helper {
            is_done = self.value(Spv::LogicalOr, Type::Bool, &[is_done, is_helper]);
        }
        self.spv
            .statement(Spv::LoopMerge, &[merge.word(), latch.word(), 0]);
        self.spv
            .statement(Spv::BranchConditional, &[is_done, merge, latch]);
        self.start(latch);
        self.jump(header);
        self.start(merge);
        self.spv.set_incoming(old, 0, first, before);
        self.spv.set_incoming(old, 1, seen, latch);
        old.id
    }

    /// Loads a dword until it has a value.
    fn wait_for(&mut self, pointer: Id, value: Id) -> Id {
        let (scope, zero) = (self.uint(Scope::Device as u32), self.uint(0));
        let [header, body, latch, merge] = [(); 4].map(|()| self.spv.id());
        self.jump(header);
        self.start(header);
        self.spv
            .statement(Spv::LoopMerge, &[merge.word(), latch.word(), 0]);
        self.jump(body);
        self.start(body);
        self.pause(pointer);
        let seen = self.value(Spv::AtomicLoad, Type::U32, &[pointer, scope, zero]);
        let mut is_done = self.value(Spv::IEqual, Type::Bool, &[seen, value]);
        if let Some(flag) = self.options.loop_turns.and_then(|_| self.release_flag()) {
            let flag = self.value(Spv::AtomicLoad, Type::U32, &[flag, scope, zero]);
            let is_released = self.value(Spv::INotEqual, Type::Bool, &[flag, zero]);
            is_done = self.value(Spv::LogicalOr, Type::Bool, &[is_done, is_released]);
        }
        self.spv
            .statement(Spv::BranchConditional, &[is_done, merge, latch]);
        self.start(latch);
        self.jump(header);
        self.start(merge);
        value
    }

    /// The word that ends all waiting, if waves take turns.
    fn release_flag(&mut self) -> Option<Id> {
        let tickets = self
            .module
            .resources
            .iter()
            .position(|&it| it == Resource::Tickets)?;
        let word = self.uint(Resource::LAST_TICKET_WORD);
        Some(self.buffer_pointer(ResourceId(tickets as u16), Element::Uint, word))
    }

    /// Lets no wave wait for this one, which is about to end before its turn.
    pub(crate) fn release_waiters(&mut self) {
        if let Some(flag) = self.release_flag() {
            let [scope, zero, one] = [Scope::Device as u32, 0, 1].map(|it| self.uint(it));
            self.spv
                .statement(Spv::AtomicStore, &[flag, scope, zero, one]);
        }
    }

    fn is_helper_now(&mut self) -> Id {
        if !self.host.has(Features::DEMOTE) {
            return self.load_input(Input::Helper, Type::Bool);
        }
        self.use_demotion();
        self.value(Spv::IsHelperInvocationEXT, Type::Bool, &[])
    }

    /// The value that an update stores over `old`.
    fn combine(&mut self, old: Id, update: Update) -> Id {
        let (op, element, value, extra) = (update.op, update.element, update.value, update.extra);
        let ty = self.element_ty(element);
        let int = |writer: &mut Self, op, operands: &[Id]| writer.spv.value(op, ty, operands);
        let test = |writer: &mut Self, op, a, b| writer.value(op, Type::Bool, &[a, b]);
        let number = |writer: &mut Self, low: u32| {
            writer
                .spv
                .constant(Spv::Constant, ty, &[low, 0][..element.bytes() as usize / 4])
        };
        let float_test = |writer: &mut Self, [op, signed]: [Spv; 2], a, b| {
            if element == Element::Wide {
                return writer.compare_double_bits(signed, [a, b]);
            }
            let [a, b] = [a, b].map(|bits| writer.value(Spv::Bitcast, Type::F32, &[bits]));
            test(writer, op, a, b)
        };
        let (condition, if_true, if_false) = match op {
            AtomicOp::Swap => return value,
            AtomicOp::Await => return old,
            AtomicOp::Add => return int(self, Spv::IAdd, &[old, value]),
            AtomicOp::Sub => return int(self, Spv::ISub, &[old, value]),
            AtomicOp::ReverseSub => return int(self, Spv::ISub, &[value, old]),
            AtomicOp::And => return int(self, Spv::BitwiseAnd, &[old, value]),
            AtomicOp::Or => return int(self, Spv::BitwiseOr, &[old, value]),
            AtomicOp::Xor => return int(self, Spv::BitwiseXor, &[old, value]),
            AtomicOp::MaskOr => {
                let others = int(self, Spv::Not, &[extra]);
                let kept = int(self, Spv::BitwiseAnd, &[old, others]);
                return int(self, Spv::BitwiseOr, &[kept, value]);
            }
            AtomicOp::CompareSwap => (test(self, Spv::IEqual, old, extra), value, old),
            AtomicOp::SMin => (test(self, Spv::SLessThan, value, old), value, old),
            AtomicOp::UMin => (test(self, Spv::ULessThan, value, old), value, old),
            AtomicOp::SMax => (test(self, Spv::SGreaterThan, value, old), value, old),
            AtomicOp::UMax => (test(self, Spv::UGreaterThan, value, old), value, old),
            AtomicOp::FMin => (
                float_test(self, [Spv::FOrdLessThan, Spv::SLessThan], value, old),
                value,
                old,
            ),
            AtomicOp::FMax => (
                float_test(self, [Spv::FOrdGreaterThan, Spv::SGreaterThan], value, old),
                value,
                old,
            ),
            AtomicOp::FCompareSwap => (
                float_test(self, [Spv::FOrdEqual, Spv::IEqual], old, extra),
                value,
                old,
            ),
            AtomicOp::Increment => {
                let (zero, one) = (number(self, 0), number(self, 1));
                (
                    test(self, Spv::UGreaterThanEqual, old, value),
                    zero,
                    int(self, Spv::IAdd, &[old, one]),
                )
            }
            // Taking 1 from 0 wraps, so one test finds both cases.
            AtomicOp::Decrement => {
                let one = number(self, 1);
                let less = int(self, Spv::ISub, &[old, one]);
                (test(self, Spv::UGreaterThanEqual, less, value), value, less)
            }
            AtomicOp::FAdd => {
                let terms = [old, value].map(|bits| self.value(Spv::Bitcast, Type::F32, &[bits]));
                let sum = self.unfused(Spv::FAdd, Type::F32, terms);
                return int(self, Spv::Bitcast, &[sum]);
            }
            AtomicOp::ClampedSub => {
                let (less, zero) = (int(self, Spv::ISub, &[old, value]), number(self, 0));
                (test(self, Spv::UGreaterThanEqual, old, value), less, zero)
            }
            AtomicOp::Wrap => {
                let less = int(self, Spv::ISub, &[old, value]);
                let more = int(self, Spv::IAdd, &[old, extra]);
                (test(self, Spv::UGreaterThanEqual, old, value), less, more)
            }
        };
        int(self, Spv::Select, &[condition, if_true, if_false])
    }

    /// An ordered comparison of two doubles, by the signed `op` on their bits. So it needs no
    /// doubles of the host.
    ///
    /// It does not mask the sign off: that crashes a driver with `Quirks::CANNOT_JOIN_DWORDS`.
    fn compare_double_bits(&mut self, op: Spv, doubles: [Id; 2]) -> Id {
        let ty = self.element_ty(Element::Wide);
        let [sign, twice_infinity] = [1 << 31, 0x7ff0_0000 << 1]
            .map(|high: u32| self.spv.constant(Spv::Constant, ty, &[0, high]));
        let [(a, a_is_number), (b, b_is_number)] = doubles.map(|bits| {
            let is_positive = self.value(Spv::ULessThan, Type::Bool, &[bits, sign]);
            let negated = self.spv.value(Spv::ISub, ty, &[sign, bits]);
            let rank = self
                .spv
                .value(Spv::Select, ty, &[is_positive, bits, negated]);
            let twice_size = self.spv.value(Spv::IAdd, ty, &[bits, bits]);
            let doubled = &[twice_size, twice_infinity];
            let is_number = self.value(Spv::ULessThanEqual, Type::Bool, doubled);
            (rank, is_number)
        });
        let holds = self.value(op, Type::Bool, &[a, b]);
        let are_numbers = self.value(Spv::LogicalAnd, Type::Bool, &[a_is_number, b_is_number]);
        self.value(Spv::LogicalAnd, Type::Bool, &[holds, are_numbers])
    }
}
