//! A builder without types or inference, for a compiler that picks its opcodes from tables.
//!
//! It keeps the sections in order, interns types and constants, and reports instructions, strings
//! and id counts that cannot be encoded. The rest is up to the caller: operands, labels,
//! capabilities, interfaces.
//!
//! ```
//! use mersey_spv::raw::Builder;
//! use mersey_spv::spirv::{Capability, ExecutionMode, ExecutionModel, Op};
//! use mersey_spv::{Id, Version};
//!
//! let mut module = Builder::new(Version::V1_3);
//! module.capability(Capability::Shader);
//! let void = module.ty(Op::TypeVoid, Id::NONE);
//! let signature = module.ty(Op::TypeFunction, &[void]);
//! let main = module.begin_function(void, signature);
//! module.statement(Op::Return, Id::NONE);
//! module.end_function();
//! module.entry_point(ExecutionModel::GLCompute, main.id, "main", &[]);
//! module.execution_mode(main.id, ExecutionMode::LocalSize, &[64, 1, 1]);
//! assert_eq!(module.finish()?[0], mersey_spv::spirv::MAGIC_NUMBER);
//! # Ok::<(), mersey_spv::Error>(())
//! ```

mod section;

use self::section::Section;
use crate::intern::Interner;
use crate::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op,
    SourceLanguage, StorageClass,
};
use crate::words::{header, opening};
use crate::{Error, Id, Version};

/// Something that takes one word as an operand: an [`Id`] or a literal number.
pub trait Operand: Copy {
    /// The word.
    fn word(self) -> u32;
}

impl Operand for Id {
    #[inline]
    fn word(self) -> u32 {
        self.0
    }
}

impl Operand for u32 {
    #[inline]
    fn word(self) -> u32 {
        self
    }
}

/// A function that has been begun.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Function {
    /// The function.
    pub id: Id,
    /// The label of its first block.
    pub entry: Id,
}

/// A phi in the open function, whose operands can be set until that function is closed.
#[derive(Clone, Copy, Debug)]
pub struct Phi {
    /// Its result.
    pub id: Id,
    operands: (usize, usize),
}

/// Builds one module at a time.
#[derive(Debug, Default)]
pub struct Builder {
    version: Version,
    last_id: u32,
    /// `None` is logical addressing with the GLSL memory model.
    models: Option<(AddressingModel, MemoryModel)>,
    known_extensions: Vec<&'static str>,
    known_imports: Vec<(&'static str, Id)>,
    interned: Interner,

    capabilities: Section,
    extensions: Section,
    imports: Section,
    entry_points: Section,
    execution_modes: Section,
    strings: Section,
    names: Section,
    annotations: Section,
    declarations: Section,
    /// Earlier functions, then the last one as far as its local variables.
    functions: Section,
    /// The rest of the last function.
    body: Section,
}

impl Builder {
    /// An empty module.
    pub fn new(version: Version) -> Self {
        Self {
            version,
            ..Self::default()
        }
    }

    /// Starts another module, keeping the memory of the last.
    pub fn reset(&mut self, version: Version) {
        self.version = version;
        self.last_id = 0;
        self.models = None;
        self.known_extensions.clear();
        self.known_imports.clear();
        self.interned.clear();
        for section in [
            &mut self.capabilities,
            &mut self.extensions,
            &mut self.imports,
            &mut self.entry_points,
            &mut self.execution_modes,
            &mut self.strings,
            &mut self.names,
            &mut self.annotations,
            &mut self.declarations,
            &mut self.functions,
            &mut self.body,
        ] {
            section.clear();
        }
    }

    /// A new id, for a label.
    #[inline]
    pub fn id(&mut self) -> Id {
        self.last_id = self.last_id.saturating_add(1);
        Id(self.last_id)
    }

    /// Declares a capability, once.
    pub fn capability(&mut self, capability: Capability) {
        let (declared, _) = self.capabilities.words.as_chunks::<2>();
        if !declared
            .iter()
            .any(|&[_, known]| known == capability as u32)
        {
            self.capabilities
                .push(Op::Capability, [capability as u32], Id::NONE);
        }
    }

    /// Declares an extension, once.
    pub fn extension(&mut self, name: &'static str) {
        if !self.known_extensions.contains(&name) {
            self.known_extensions.push(name);
            self.extensions
                .push_text(Op::Extension, &[], name, Id::NONE);
        }
    }

    /// Imports an extended instruction set, once.
    pub fn import(&mut self, name: &'static str) -> Id {
        if let Some(&(_, id)) = self.known_imports.iter().find(|(known, _)| *known == name) {
            return id;
        }
        let id = self.id();
        self.known_imports.push((name, id));
        self.imports
            .push_text(Op::ExtInstImport, &[id.0], name, Id::NONE);
        id
    }

    /// Replaces the default of logical addressing with the GLSL memory model.
    pub fn memory_model(&mut self, addressing: AddressingModel, memory: MemoryModel) {
        self.models = Some((addressing, memory));
    }

    /// Declares an entry point and the global variables of its interface.
    pub fn entry_point(&mut self, model: ExecutionModel, function: Id, name: &str, uses: &[Id]) {
        self.entry_points
            .push_text(Op::EntryPoint, &[model as u32, function.0], name, uses);
    }

    /// Gives an entry point an execution mode.
    pub fn execution_mode(&mut self, function: Id, mode: ExecutionMode, literals: &[u32]) {
        self.execution_modes
            .push(Op::ExecutionMode, [function.0, mode as u32], literals);
    }

    /// An execution mode whose operands are ids.
    pub fn execution_mode_id(&mut self, function: Id, mode: ExecutionMode, operands: &[Id]) {
        self.execution_modes
            .push(Op::ExecutionModeId, [function.0, mode as u32], operands);
    }

    /// A string for debuggers.
    pub fn string(&mut self, text: &str) -> Id {
        let id = self.id();
        self.strings.push_text(Op::String, &[id.0], text, Id::NONE);
        id
    }

    /// The text of the source in `file`, which is a [string](Self::string). It may have any length.
    pub fn source(&mut self, language: SourceLanguage, version: u32, file: Id, mut text: &str) {
        const PIECE_BYTES: usize = 1 << 17;
        let (mut op, mut head) = (Op::Source, &[language as u32, version, file.0][..]);
        while op == Op::Source || !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
            self.strings.push_text(op, head, piece, Id::NONE);
            (op, head, text) = (Op::SourceContinued, &[], rest);
        }
    }

    /// Names an id for debuggers.
    pub fn name(&mut self, target: Id, name: &str) {
        self.names.push_text(Op::Name, &[target.0], name, Id::NONE);
    }

    /// Names a member of a structure for debuggers.
    pub fn member_name(&mut self, structure: Id, member: u32, name: &str) {
        self.names
            .push_text(Op::MemberName, &[structure.0, member], name, Id::NONE);
    }

    /// Decorates an id.
    #[inline(always)]
    pub fn decorate(&mut self, target: Id, decoration: Decoration, literals: &[u32]) {
        let (section, what) = (&mut self.annotations, decoration as u32);
        match *literals {
            [] => section.push_fixed(Op::Decorate, [0, target.0, what]),
            [literal] => section.push_fixed(Op::Decorate, [0, target.0, what, literal]),
            _ => section.push(Op::Decorate, [target.0, what], literals),
        }
    }

    /// Decorates a member of a structure.
    pub fn decorate_member(&mut self, ty: Id, member: u32, what: Decoration, literals: &[u32]) {
        self.annotations
            .push(Op::MemberDecorate, [ty.0, member, what as u32], literals);
    }

    /// The type that an `OpType...` instruction with these operands declares.
    #[inline]
    pub fn ty(&mut self, op: Op, operands: &[impl Operand]) -> Id {
        let start = self.declarations.words.len();
        self.declarations.push(op, [0], operands);
        self.intern(start, 1)
    }

    /// A new type that equals no other, so that it can carry its own decorations.
    pub fn distinct_ty(&mut self, op: Op, operands: &[impl Operand]) -> Id {
        let id = self.id();
        self.declarations.push(op, [id.0], operands);
        id
    }

    /// The type of a pointer.
    pub fn pointer_ty(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.ty(Op::TypePointer, &[class as u32, pointee.0])
    }

    /// The constant that an `OpConstant...` instruction with these operands declares.
    #[inline]
    pub fn constant(&mut self, op: Op, ty: Id, operands: &[impl Operand]) -> Id {
        let start = self.declarations.words.len();
        self.declarations.push(op, [ty.0, 0], operands);
        self.intern(start, 2)
    }

    /// A constant of one word that is not looked for among the others. SPIR-V allows equal ones.
    #[inline]
    pub fn distinct_constant(&mut self, ty: Id, bits: u32) -> Id {
        let id = self.id();
        self.declarations
            .push_fixed(Op::Constant, [0, ty.0, id.0, bits]);
        id
    }

    /// Gives the declaration that was just pushed at `start` its id, which is word `id_at` and
    /// still 0, or takes it back if there is an equal one.
    fn intern(&mut self, start: usize, id_at: usize) -> Id {
        let (earlier, new) = self.declarations.words.split_at(start);
        match self.interned.find(earlier, new, id_at) {
            Ok(id) => {
                self.declarations.words.truncate(start);
                id
            }
            Err(vacancy) => {
                let id = self.id();
                self.declarations.words[start + id_at] = id.0;
                self.interned.insert(vacancy, start, id);
                id
            }
        }
    }

    /// A variable that holds a `ty`. One of the `Function` class lands in the first block of the
    /// open function.
    pub fn variable(&mut self, class: StorageClass, ty: Id, initial: Option<Id>) -> Id {
        let pointer = self.pointer_ty(class, ty);
        let id = self.id();
        let section = match class {
            StorageClass::Function => &mut self.functions,
            _ => &mut self.declarations,
        };
        section.push(
            Op::Variable,
            [pointer.0, id.0, class as u32],
            initial.as_slice(),
        );
        id
    }

    /// Opens a function that has no parameters, and its first block.
    pub fn begin_function(&mut self, returns: Id, signature: Id) -> Function {
        self.functions.append(&mut self.body);
        let function = Function {
            id: self.id(),
            entry: self.id(),
        };
        self.functions.push(
            Op::Function,
            [returns.0, function.id.0, 0, signature.0],
            Id::NONE,
        );
        self.functions.push(Op::Label, [function.entry.0], Id::NONE);
        function
    }

    /// Closes the open function.
    pub fn end_function(&mut self) {
        self.statement(Op::FunctionEnd, Id::NONE);
    }

    /// Starts a block.
    #[inline]
    pub fn label(&mut self, label: Id) {
        self.statement(Op::Label, &[label]);
    }

    /// Adds an instruction that has no result.
    #[inline]
    pub fn statement(&mut self, op: Op, operands: &[impl Operand]) {
        self.body.push(op, [], operands);
    }

    /// Adds an instruction that has a result.
    #[inline(always)]
    pub fn value(&mut self, op: Op, ty: Id, operands: &[impl Operand]) -> Id {
        let id = self.id();
        match *operands {
            [a] => self.body.push_fixed(op, [0, ty.0, id.0, a.word()]),
            [a, b] => self
                .body
                .push_fixed(op, [0, ty.0, id.0, a.word(), b.word()]),
            [a, b, c] => self
                .body
                .push_fixed(op, [0, ty.0, id.0, a.word(), b.word(), c.word()]),
            _ => self.body.push(op, [ty.0, id.0], operands),
        }
        id
    }

    /// Adds a phi for `parents` blocks. Give each its value with [`Builder::set_incoming`].
    pub fn phi(&mut self, ty: Id, parents: usize) -> Phi {
        let id = self.id();
        let start = self.body.push_blank(Op::Phi, [ty.0, id.0], 2 * parents);
        Phi {
            id,
            operands: (start, start + 2 * parents),
        }
    }

    /// Makes `phi` take `value` when control comes from `parent`, its parent number `index`.
    ///
    /// # Panics
    ///
    /// If the phi has no such parent, or another function has been begun.
    pub fn set_incoming(&mut self, phi: Phi, index: usize, value: Id, parent: Id) {
        let (pairs, _) = self.body.words[phi.operands.0..phi.operands.1].as_chunks_mut();
        pairs[index] = [value.0, parent.0];
    }

    /// Adds an instruction of an imported set.
    #[inline]
    pub fn extended(&mut self, set: Id, instruction: u32, ty: Id, operands: &[Id]) -> Id {
        let id = self.id();
        self.body
            .push(Op::ExtInst, [ty.0, id.0, set.0, instruction], operands);
        id
    }

    /// The words of the module.
    pub fn finish(&self) -> Result<Vec<u32>, Error> {
        let header = header(self.version, self.last_id)?;
        let before = [&self.capabilities, &self.extensions, &self.imports];
        let after = [
            &self.entry_points,
            &self.execution_modes,
            &self.strings,
            &self.names,
            &self.annotations,
            &self.declarations,
            &self.functions,
            &self.body,
        ];
        let sections = || before.iter().chain(&after);
        if let Some(error) = sections().find_map(|section| section.error) {
            return Err(error);
        }

        let (addressing, memory) = self
            .models
            .unwrap_or((AddressingModel::Logical, MemoryModel::GLSL450));
        let models = [
            opening(Op::MemoryModel, 3),
            addressing as u32,
            memory as u32,
        ];

        let length: usize = sections().map(|section| section.words.len()).sum();
        let mut words = Vec::with_capacity(header.len() + models.len() + length);
        words.extend(header);
        before
            .iter()
            .for_each(|section| words.extend_from_slice(&section.words));
        words.extend(models);
        after
            .iter()
            .for_each(|section| words.extend_from_slice(&section.words));
        Ok(words)
    }
}
