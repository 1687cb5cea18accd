//! The instructions that reach memory or images, and those that only have an effect.

use mersey::HostStage;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Decoration, ExecutionMode, ImageOperands, MemoryAccess, MemorySemantics, Op as Spv,
    Scope,
};

use super::{Reader, Value, result, unknown, word};
use crate::source::Result;
use crate::source::tree::{
    Atomic, Binary, Class, Data, Function, GlobalId, ImageOp, Kind, Lanes, Length, Node, Op,
    Relation, Role, Sign, Statement, Type,
};

/// The optional operands of an image instruction, in their order.
const IMAGE_OPERANDS: [(ImageOperands, &[Role]); 6] = [
    (ImageOperands::BIAS, &[Role::Bias]),
    (ImageOperands::LOD, &[Role::Lod]),
    (ImageOperands::GRAD, &[Role::Dx, Role::Dy]),
    (ImageOperands::CONST_OFFSET, &[Role::Offset]),
    (ImageOperands::SAMPLE, &[Role::Sample]),
    (ImageOperands::MIN_LOD, &[Role::MinLod]),
];

impl Reader<'_> {
    pub(super) fn read_instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let (name, operands) = (instruction.class.opname, &instruction.operands[..]);
        let gives_pointer = || {
            instruction
                .result_type
                .is_some_and(|it| self.definitions[&it].class.opcode == Spv::TypePointer)
        };
        match instruction.class.opcode {
            Spv::AccessChain | Spv::ImageTexelPointer => {
                let (id, mut path) = self.pointer(&operands[0]);
                path.extend(operands[1..].iter().map(|it| self.node(it)));
                self.values
                    .insert(result(instruction), Value::Pointer(id, path));
            }
            Spv::Bitcast | Spv::ConvertUToPtr if gives_pointer() => {
                let block =
                    word(&self.definitions[&instruction.result_type.unwrap_or(0)].operands[1]);
                let ty = Self::element(self.declared(block));
                let id = self.add_global(0, String::new(), Class::Address, ty, Length::Open);
                let path = [self.node(&operands[0])][..].into();
                self.values
                    .insert(result(instruction), Value::Pointer(id, path));
            }
            Spv::Load => self.load(instruction),
            Spv::Store => self.store(instruction),
            Spv::ControlBarrier | Spv::MemoryBarrier => self.barrier(operands),
            Spv::DemoteToHelperInvocation => self.effect(Function::Demote, &[]),
            Spv::EmitVertex => self.effect(Function::EmitVertex, &[]),
            Spv::EmitStreamVertex => self.effect(Function::EmitStreamVertex, operands),
            Spv::EndPrimitive => self.effect(Function::EndPrimitive, &[]),
            _ if name.starts_with("Atomic") => return self.atomic(instruction),
            _ if name.starts_with("Image") => return self.image(instruction),
            _ => return self.read_arithmetic(instruction),
        }
        Ok(())
    }

    /// A variable and the indices into it, without that of a block's only member.
    fn place(&mut self, operand: &Operand) -> (GlobalId, Lanes) {
        let (id, mut path) = self.pointer(operand);
        match self.program.globals[id].class {
            Class::Buffer | Class::Uniforms => _ = path.remove(0),
            Class::Address => _ = path.remove(1),
            _ => {}
        }
        (id, path)
    }

    fn pointer(&self, operand: &Operand) -> (GlobalId, Lanes) {
        match self.values.get(&word(operand)) {
            Some(Value::Pointer(id, path)) => (*id, path.clone()),
            _ => unreachable!("{operand} is no pointer"),
        }
    }

    /// The input that an operand names, if it is no value.
    pub(super) fn input_itself(&mut self, operand: &Operand) -> Option<Node> {
        let &Value::Pointer(id, _) = self.values.get(&word(operand))? else {
            return None;
        };
        let ty = self.program.globals[id].ty;
        Some(self.graph().make(Op::Load(id), ty, &[]))
    }

    /// Takes off the index of a component, if a path has one.
    fn component(&mut self, id: GlobalId, path: &mut Lanes) -> Option<u8> {
        let global = &self.program.globals[id];
        let is_vector = matches!(global.class, Class::Input | Class::Output) && global.ty.lanes > 1;
        let last = (is_vector && path.len() > usize::from(global.length != Length::Single))
            .then(|| path.pop())??;
        Some(self.graph().as_uint(last)? as u8)
    }

    fn note_access(&mut self, id: GlobalId, operands: &[Operand]) {
        let is_volatile = |it: &Operand| matches!(it, Operand::MemoryAccess(it) if it.contains(MemoryAccess::VOLATILE));
        let global = &mut self.program.globals[id];
        if operands.iter().any(is_volatile) && !global.has(Decoration::Volatile) {
            global.decorations.push((Decoration::Volatile, 0));
        }
    }

    fn load(&mut self, instruction: &Instruction) {
        let ((id, mut path), wanted) = (
            self.place(&instruction.operands[0]),
            self.result_type(instruction),
        );
        self.note_access(id, &instruction.operands);
        let component = self.component(id, &mut path);
        let global = &self.program.globals[id];
        let (graph, ty) = (&mut self.program.graph, global.ty.of_values());
        let number = path.first().and_then(|&it| graph.as_uint(it)).unwrap_or(0);
        let node = match global.class {
            Class::Uniforms => graph.make(Op::Row(id, number), wanted, &[]),
            Class::PushConstants => {
                let dword = global.operand(Decoration::Offset).unwrap_or(0) / 4 + number;
                let row = graph.make(Op::Row(id, dword / 4), wanted.kind.times(4), &[]);
                graph.swizzle(row, &[dword as u8 % 4])
            }
            Class::Image(_) | Class::Sampler => graph.make(Op::Load(id), Type::VOID, &path),
            _ => {
                // The mask of samples is loaded whole, and has one element.
                if global.length != Length::Single && path.is_empty() {
                    path.push(graph.uint(0));
                }
                let data = Data::new(Op::Load(id), ty, &path);
                let is_fixed = global.class == Class::Input && !global.may_change();
                let loaded = if is_fixed {
                    graph.add(data)
                } else {
                    self.here(data)
                };
                self.bound_input(id, loaded);
                let part = component.map_or(loaded, |it| self.graph().swizzle(loaded, &[it]));
                self.graph().cast(part, wanted.kind)
            }
        };
        self.define_as(instruction, node);
    }

    fn bound_input(&mut self, id: GlobalId, loaded: Node) {
        let Some(size) = self
            .program
            .mode(ExecutionMode::LocalSize)
            .map(<[u32]>::to_vec)
        else {
            return;
        };
        let (built_in, graph) = (self.program.globals[id].built_in(), &mut self.program.graph);
        match built_in {
            Some(BuiltIn::LocalInvocationIndex) => {
                graph.bound(loaded, size.iter().product::<u32>() - 1)
            }
            Some(BuiltIn::LocalInvocationId) => graph
                .lanes(loaded)
                .into_iter()
                .zip(size)
                .for_each(|(lane, size)| graph.bound(lane, size - 1)),
            _ => {}
        }
    }

    fn store(&mut self, instruction: &Instruction) {
        let (id, mut path) = self.place(&instruction.operands[0]);
        self.note_access(id, &instruction.operands);
        let component = self.component(id, &mut path).unwrap_or(0);
        let lanes = self.lanes(&instruction.operands[1]);
        if !self.extend_store(id, component, &path, &lanes) {
            path.push(self.graph().vector(&lanes));
            let store = self
                .graph()
                .make(Op::Store(id, component), Type::VOID, &path);
            self.push(Statement::Do(store, None));
        }
    }

    /// Adds a scalar to the store just before, if that ends where this one starts.
    fn extend_store(&mut self, id: GlobalId, component: u8, path: &[Node], lanes: &[Node]) -> bool {
        let (global, graph) = (&self.program.globals[id], &mut self.program.graph);
        let last = self.block.last().filter(|_| !self.is_point_used);
        let Some(Statement::Do(store, _)) = last.map(|&it| &mut self.program.statements[it]) else {
            return false;
        };
        let mut data = graph[*store].clone();
        let (Op::Store(stored_to, first), Some(value)) = (data.op, data.args.pop()) else {
            return false;
        };
        let count = graph[value].ty.lanes;
        let is_next = match (path, &data.args[..]) {
            (&[index], &[start]) if global.is_memory() => {
                let ((base, offset), (start_base, start_offset)) =
                    (graph.as_offset(index), graph.as_offset(start));
                base == start_base
                    && offset == start_offset.wrapping_add(count.into())
                    && global.ty == Type::UINT
            }
            // Invocations may share the components of a patch's vector among them.
            _ => {
                path == &data.args[..]
                    && component == first + count
                    && !global.has(Decoration::Patch)
            }
        };
        let fits = stored_to == id && is_next && count < 4 && lanes.len() == 1;
        if fits {
            let mut all = graph.lanes(value);
            all.push(lanes[0]);
            data.args.push(graph.vector(&all));
            *store = graph.add(data);
        }
        fits
    }

    fn effect(&mut self, function: Function, operands: &[Operand]) {
        let args = Lanes::from_iter(operands.iter().map(|it| self.node(it)));
        let call = self.graph().make(Op::Call(function), Type::VOID, &args);
        self.push(Statement::Do(call, None));
    }

    fn barrier(&mut self, operands: &[Operand]) {
        let numbers = Vec::from_iter(
            operands
                .iter()
                .map(|it| word(&self.definition(it).operands[0])),
        );
        let (scope, waits) = (Scope::from_u32(numbers[0]), numbers.len() == 3);
        let semantics = MemorySemantics::from_bits_truncate(numbers[numbers.len() - 1]);
        let is_beyond_shared =
            semantics.intersects(MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY);
        let functions: &[_] = match (scope, waits) {
            (Some(Scope::Subgroup), true) => &[Function::SubgroupBarrier],
            (Some(Scope::Subgroup), false) => &[Function::SubgroupFence],
            (Some(Scope::Workgroup), true) if is_beyond_shared => {
                &[Function::GroupFence, Function::Barrier]
            }
            (Some(Scope::Workgroup), true) => &[Function::Barrier],
            (Some(Scope::Workgroup), false) => &[Function::GroupFence],
            _ => &[Function::DeviceFence],
        };
        functions.iter().for_each(|&it| self.effect(it, &[]));
    }

    fn update(&mut self, (id, path): &(GlobalId, Lanes), op: Atomic, operands: &[Node]) -> Node {
        let ty = self.program.globals[*id].ty.scalar().of_values();
        let atomic = self
            .graph()
            .make(Op::Atomic(*id, op), ty, &[path, operands].concat());
        let old = self.program.vars.push(ty);
        self.push(Statement::Do(atomic, Some(old)));
        self.value_of(old)
    }

    /// A helper's atomics do nothing, so it would try for ever.
    pub(super) fn is_last_try(&mut self, seen: Node, expected: Node) -> Node {
        let is_same = self
            .graph()
            .make(Op::Compare(Relation::Eq), Type::BOOL, &[seen, expected]);
        if self.program.stage != HostStage::Fragment {
            return is_same;
        }
        let is_helper = self.here(Data::new(Op::Call(Function::IsHelper), Type::BOOL, &[]));
        self.graph().binary(Binary::Or, is_same, is_helper)
    }

    fn atomic(&mut self, instruction: &Instruction) -> Result<()> {
        let (op, operands) = (instruction.class.opcode, &instruction.operands[..]);
        let place = self.place(&operands[0]);
        let (kind, last) = (
            self.result_type(instruction).kind,
            self.node(&operands[operands.len() - 1]),
        );
        let (op, values) = match op {
            Spv::AtomicIAdd => (Atomic::Add, vec![last]),
            Spv::AtomicISub => (
                Atomic::Add,
                vec![self.graph().make(Op::Neg, kind.times(1), &[last])],
            ),
            Spv::AtomicUMin => (Atomic::Min, vec![last]),
            Spv::AtomicUMax => (Atomic::Max, vec![last]),
            Spv::AtomicAnd => (Atomic::And, vec![last]),
            Spv::AtomicOr => (Atomic::Or, vec![last]),
            Spv::AtomicXor => (Atomic::Xor, vec![last]),
            Spv::AtomicLoad => (Atomic::Or, vec![self.graph().constant(kind, 0)]),
            Spv::AtomicExchange | Spv::AtomicStore => (Atomic::Exchange, vec![last]),
            Spv::AtomicCompareExchange => {
                (Atomic::CompareSwap, vec![last, self.node(&operands[4])])
            }
            // Both languages choose an atomic by the type of its memory, which is unsigned.
            Spv::AtomicSMin | Spv::AtomicSMax => {
                let pick = Op::Call(if op == Spv::AtomicSMin {
                    Function::Min
                } else {
                    Function::Max
                });
                let change = |reader: &mut Self, old| {
                    reader
                        .graph()
                        .add(Data::new(pick, kind.times(1), &[old, last]).with_sign(Sign::Signed))
                };
                let old = self.retry(kind.times(1), change, |reader, values| {
                    reader.update(&place, Atomic::CompareSwap, &values)
                })?;
                self.define_as(instruction, old);
                return Ok(());
            }
            _ => return unknown(instruction),
        };
        let old = self.update(&place, op, &values);
        self.define_as(instruction, old);
        Ok(())
    }

    fn image(&mut self, instruction: &Instruction) -> Result<()> {
        use Role::*;
        let operands = &instruction.operands[..];
        let (op, required): (_, &[_]) = match instruction.class.opcode {
            Spv::ImageSampleImplicitLod | Spv::ImageSampleExplicitLod => {
                (ImageOp::Sample, &[Coordinates])
            }
            Spv::ImageSampleDrefImplicitLod | Spv::ImageSampleDrefExplicitLod => {
                (ImageOp::Sample, &[Coordinates, Reference])
            }
            Spv::ImageGather => (
                ImageOp::Gather(word(&self.definition(&operands[2]).operands[0]) as u8),
                &[Coordinates],
            ),
            Spv::ImageDrefGather => (ImageOp::Gather(0), &[Coordinates, Reference]),
            Spv::ImageFetch => (ImageOp::Fetch, &[Coordinates]),
            Spv::ImageRead => (ImageOp::Read, &[Coordinates]),
            Spv::ImageWrite => (ImageOp::Write, &[Coordinates, Texel]),
            Spv::ImageQuerySize => (ImageOp::Size, &[]),
            Spv::ImageQuerySizeLod => (ImageOp::Size, &[Lod]),
            Spv::ImageQueryLod => (ImageOp::QueryLod, &[Coordinates]),
            _ => return unknown(instruction),
        };
        let mut args = self.lanes(&operands[0]);
        let mut roles = [Image, Sampler][..args.len()]
            .iter()
            .map(|&it| 1 << it as u16)
            .sum();
        let mut given = Vec::from_iter(required.iter().zip(&operands[1..]));
        for (at, operand) in operands.iter().enumerate() {
            if let Operand::ImageOperands(mask) = operand {
                let optional = IMAGE_OPERANDS
                    .iter()
                    .filter(|it| mask.contains(it.0))
                    .flat_map(|it| it.1);
                given.extend(optional.zip(&operands[at + 1..]));
            }
        }
        for (&role, operand) in given {
            roles |= 1 << role as u16;
            args.push(self.node(operand));
        }
        let data = Data::new(Op::Image(op, roles), self.result_type(instruction), &args);
        if data.ty.kind == Kind::Void {
            let write = self.graph().add(data);
            self.push(Statement::Do(write, None));
        } else {
            let texel = self.here(data);
            self.define_as(instruction, texel);
        }
        Ok(())
    }
}
