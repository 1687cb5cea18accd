//! Structured thread IR to SPIR-V for Vulkan. This crate is internal: it may change in any
//! release.
//!
//! Nothing is declared before it is used, so the bindings, the locations, the capabilities and the
//! features in the reflection are those that the live code needs and no others.

mod arithmetic;
mod atomic;
mod control;
mod description;
mod device;
mod entry;
mod floats;
mod image;
mod interface;
mod layout;
mod memory;
mod narrow;
mod quads;
pub mod quirks;
mod subgroup;
mod types;

use mersey_interface::{Cause, Features, Host, Options, Reflection, Varying};
use mersey_ir::{
    Block, Diagnostic, Function, Inst, Module, Op, Schedule, Table, ThreadShader, Type, Value,
};
use mersey_spv::raw::{Builder, Operand, Phi};
use mersey_spv::spirv::{Capability, Op as Spv, SourceLanguage, StorageClass};
use mersey_spv::{Id, Version};

pub use self::description::read_description;

/// What goes into a module besides its shader.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// The inputs of the next stage, as far as they are known.
    pub next: &'a [Varying],
    /// Names the guest instruction that is the origin of a value.
    pub describe: &'a dyn Fn(u32) -> String,
    /// If the module is to have debug information: the guest's listing, and the line of each
    /// origin.
    pub listing: Option<(&'a str, &'a [u32])>,
}

/// Writes modules, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Emitter {
    spv: Builder,
    notes: Notes,
}

/// What is noted while a module is written.
#[derive(Debug, Default)]
struct Notes {
    approximations: Vec<Diagnostic>,
    errors: Vec<Diagnostic>,
    ids: Table<Value, Id>,
    /// The first and the last label of each block. Masked accesses add labels between them.
    labels: Table<Block, (Id, Id)>,
    phis: Vec<(Value, Phi)>,
    locals: Vec<Id>,
    /// The global variables that are no inputs or outputs.
    globals: Vec<Id>,
    /// The variable that counts the turns of loops.
    turns: Id,
    /// Stores that wait to share one `if`.
    stores: Vec<Value>,
    /// The merge blocks of the constructs that are open.
    open: Vec<Block>,
    layout: layout::Layout,
    interface: interface::Interface,
}

/// The writing of one module.
struct Writer<'a> {
    spv: &'a mut Builder,
    e: &'a mut Notes,
    function: &'a Function,
    schedule: &'a Schedule,
    module: &'a Module,
    source: Source<'a>,
    host: &'a Host,
    options: &'a Options,
    reflection: &'a mut Reflection,
    types: types::Types,
    strictness: floats::Strictness,
    /// The label of the block being written, and the guest instruction.
    label: Id,
    origin: Option<u32>,
    /// The name of the listing, and the line that is in force with the label of its block.
    file: Id,
    line: (u32, Id),
}

impl Emitter {
    /// Writes a module for a structured shader, completes its reflection, and gives what is not exact.
    pub fn write(
        &mut self,
        shader: &ThreadShader,
        source: Source<'_>,
        (host, options): (&Host, &Options),
        reflection: &mut Reflection,
    ) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        self.spv.reset(
            Version::new(1, options.spirv_version as u8).expect("the builder has every version"),
        );
        let e = &mut self.notes;
        e.globals.clear();
        e.turns = Id::default();
        e.approximations.clear();
        e.ids.reset(shader.code.value_count(), Id::default());
        let (types, label) = (types::Types::default(), Id::default());
        Writer {
            spv: &mut self.spv,
            e,
            function: &shader.code,
            schedule: &shader.schedule,
            module: &shader.module,
            source,
            host,
            options,
            reflection,
            types,
            strictness: floats::Strictness::of(host, options),
            label,
            origin: None,
            file: Id::default(),
            line: (0, label),
        }
        .write();

        if e.errors.is_empty() {
            Ok(std::mem::take(&mut e.approximations))
        } else {
            Err(std::mem::take(&mut e.errors))
        }
    }

    /// The words of the module that was written.
    pub fn finish(&mut self) -> Result<Vec<u32>, Diagnostic> {
        let diagnose =
            |error: mersey_spv::Error| Diagnostic::new(None, Cause::Limit, error.to_string());
        self.spv.finish().map_err(diagnose)
    }
}

impl Writer<'_> {
    fn write(&mut self) {
        self.spv.capability(Capability::Shader);
        self.reflection.buffer_alignment = self.host.buffer_alignment;
        if let Some((text, _)) = self.source.listing {
            self.file = self
                .spv
                .string(&format!("{}.s", self.module.stage.short_name()));
            self.spv.source(SourceLanguage::Unknown, 0, self.file, text);
        }
        self.survey();
        let void = self.ty(Type::Void);
        let signature = self.spv.ty(Spv::TypeFunction, &[void]);
        let main = self.spv.begin_function(void, signature);
        self.write_body(main.entry);
        self.spv.end_function();
        self.origin = None;
        self.write_entry_point(main.id);
    }

    /// Says that what follows comes from a guest instruction.
    #[inline]
    fn come_from(&mut self, inst: &Inst) {
        self.origin = Some(inst.origin);
        if let Some((_, lines)) = self.source.listing
            && !matches!(inst.op, Op::Const(_) | Op::Phi(_))
        {
            let line = (lines[inst.origin as usize], self.label);
            if std::mem::replace(&mut self.line, line) != line {
                self.spv
                    .statement(Spv::Line, &[self.file.word(), line.0, 1]);
            }
        }
    }

    /// Writes one instruction. Those that only have an effect give no id.
    #[inline(always)]
    fn instruction(&mut self, value: Value) -> Id {
        let inst = &self.function[value];
        match inst.op {
            Op::FAdd if let Some(id) = self.with_plus_zero(inst) => id,
            Op::FAdd => self.exactly(Spv::FAdd, inst),
            Op::FSub => self.exactly(Spv::FSub, inst),
            Op::FMul if let Some(id) = self.with_minus_zero(Spv::FMul, inst) => id,
            Op::FDiv if let Some(id) = self.with_minus_zero(Spv::FDiv, inst) => id,
            Op::FMul => self.exactly(Spv::FMul, inst),
            Op::Extract(index) => self.extract(inst.ty, self.id(inst.args[0]), index.into()),
            // The builder has made nearly each just once.
            Op::Const(bits) if inst.ty == Type::F32 && bits != 0 => {
                let ty = self.ty(inst.ty);
                self.spv.distinct_constant(ty, bits)
            }

            Op::Const(bits) => self.constant(inst.ty, bits),
            Op::Constant(constant) => self.read_constant(constant, inst.ty),
            Op::Uniform(id, dword) => self.read_uniform(id, inst.ty, dword.into()),
            Op::Input(input) => self.read_input(input, inst.ty),
            Op::Phi(_) => self.phi(value),
            Op::InArrays => self.id(inst.args[0]),
            Op::GetLocal(local) => self.value(Spv::Load, inst.ty, &[self.e.locals[local as usize]]),
            Op::SetLocal(local) => {
                self.spv.statement(
                    Spv::Store,
                    &[self.e.locals[local as usize], self.id(inst.args[0])],
                );
                Id::default()
            }
            Op::Load(..) | Op::Store(_) | Op::Atomic(..) | Op::Barrier(_) | Op::Fence => {
                self.access(value)
            }
            Op::Sample(..)
            | Op::Gather(..)
            | Op::QueryLod(_)
            | Op::ImageLoad(_)
            | Op::ImageSize(_)
            | Op::ImageStore(_) => self.image_operation(value),
            Op::Export(output) => {
                self.export(output, inst);
                Id::default()
            }
            Op::Discard => {
                self.discard(inst.args[0]);
                Id::default()
            }
            Op::EmitVertex(_) | Op::EndStrip => {
                self.when(self.condition(inst.args[0]), Type::Void, |writer| {
                    match inst.op {
                        Op::EmitVertex(stream) if writer.module.geometry.last_stream > 0 => {
                            let stream = writer.uint(stream.into());
                            writer.spv.statement(Spv::EmitStreamVertex, &[stream])
                        }
                        Op::EmitVertex(_) => writer.spv.statement(Spv::EmitVertex, Id::NONE),
                        _ => writer.spv.statement(Spv::EndPrimitive, Id::NONE),
                    }
                    Id::default()
                })
            }
            op if op.is_convergent() => self.across_lanes(inst),
            _ => self.arithmetic(value),
        }
    }

    #[inline]
    fn id(&self, value: Value) -> Id {
        self.e.ids[value]
    }

    #[inline]
    fn value(&mut self, op: Spv, ty: Type, operands: &[Id]) -> Id {
        let ty = self.ty(ty);
        self.spv.value(op, ty, operands)
    }

    /// Declares a variable that is neither local, nor an input or an output.
    fn global(&mut self, class: StorageClass, ty: Id, initial: Option<Id>) -> Id {
        let variable = self.spv.variable(class, ty, initial);
        self.e.globals.push(variable);
        variable
    }

    fn name(&mut self, id: Id, name: impl FnOnce() -> String) {
        if self.options.debug_names {
            self.spv.name(id, &name());
        }
    }

    /// Notes that the module needs a feature, and fails once if the host lacks it.
    fn require(&mut self, feature: Features) {
        if !self.host.has(feature) && !self.reflection.features.contains(feature) {
            let name = feature.names();
            self.fail(
                Cause::MissingFeature,
                format!("the host lacks the feature `{name}`"),
            );
        }
        self.reflection.features |= feature;
    }

    fn use_feature(&mut self, feature: Features, capability: Capability) {
        self.require(feature);
        self.spv.capability(capability);
    }

    /// Notes something that is not exact, once.
    fn approximate(&mut self, cause: Cause, message: String) {
        if self
            .e
            .approximations
            .iter()
            .all(|known| known.message != message)
        {
            self.e
                .approximations
                .push(Diagnostic::new(self.origin, cause, message));
        }
    }

    /// Notes an error. A limit is passed only once.
    fn fail(&mut self, cause: Cause, message: String) {
        if cause != Cause::Limit || self.e.errors.iter().all(|known| known.message != message) {
            self.e
                .errors
                .push(Diagnostic::new(self.origin, cause, message));
        }
    }
}
