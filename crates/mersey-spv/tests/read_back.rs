//! Calls every generated method, and has rspirv's parser read the instruction back.
//!
//! The generated tables are expanded here into calls. Each argument is made up, and says what
//! rspirv should print for it. Enumerants are compared by name, so their codes are checked too.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;

use mersey_spv::operands::*;
use mersey_spv::{Builder, Id, Label, ScopeId, SemanticsId, Type, Version, spirv};
use rspirv::binary::{Consumer, ParseAction};
use rspirv::{dr, grammar};

/// Their methods are not generated, and are tested in `typed`.
const BY_HAND: [&str; 13] = [
    "Capability",
    "Extension",
    "MemoryModel",
    "EntryPoint",
    "ConditionalEntryPointINTEL",
    "ExecutionMode",
    "Decorate",
    "MemberDecorate",
    "Constant",
    "SpecConstant",
    "SpecConstantOp",
    "Label",
    "Switch",
];

struct Sampler {
    /// Picks enumerants and the lengths of lists.
    round: usize,
    ids: Vec<Id>,
    count: u32,
    has_gap: bool,
    /// rspirv reads only one item of a list that is a parameter.
    in_parameters: bool,
    expected: Vec<String>,
}

/// Only letters and digits, so that the two libraries' ways of spelling a name agree.
fn plain(text: &str) -> String {
    let text = text
        .replace("IdScope", "IdRef")
        .replace("IdMemorySemantics", "IdRef")
        .replace("REDUCE2X2", "2x2");
    text.replace("ExtInstInteger", "Bit32")
        .replace("(Dim", "(")
        .replace(|c: char| !c.is_alphanumeric(), "")
        .to_lowercase()
}

impl Sampler {
    fn expect<T: Debug>(&mut self, kind: &str, value: T) -> T {
        self.expected.push(plain(&format!("{kind}({value:?})")));
        value
    }

    fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.round % choices.len()]
    }

    fn any<T: Sample>(&mut self) -> T {
        T::sample(self)
    }
}

trait Sample {
    fn sample(sampler: &mut Sampler) -> Self;
}

impl Sample for Id {
    fn sample(sampler: &mut Sampler) -> Self {
        let id = sampler.ids.pop().unwrap();
        sampler.expect("IdRef", u32::from(id));
        id
    }
}

macro_rules! samples {
    ($($ty:ty: |$sampler:ident| $value:expr;)*) => {$(
        impl Sample for $ty {
            fn sample($sampler: &mut Sampler) -> Self {
                $value
            }
        }
    )*};
}

samples! {
    Type: |s| Type::from_id(s.any());
    Label: |s| Label::from_id(s.any());
    ScopeId: |s| ScopeId::from_id(s.any());
    SemanticsId: |s| SemanticsId::from_id(s.any());
    u32: |s| { s.count += 1; s.expect("LiteralBit32", s.count) };
    f32: |s| f32::from_bits(s.any());
    &str: |s| s.expect("LiteralString", s.pick(&["", "one", "four", "naïve", "eight by"]));
    Capability: |s| s.expect("Capability", s.pick(Capability::ALL));
}

impl<A: Sample, B: Sample> Sample for (A, B) {
    fn sample(sampler: &mut Sampler) -> Self {
        (sampler.any(), sampler.any())
    }
}

impl<T: Sample> Sample for &[T] {
    fn sample(sampler: &mut Sampler) -> Self {
        let length = if sampler.in_parameters {
            1
        } else {
            sampler.pick(&[1, 0, 3])
        };
        Vec::from_iter((0..length).map(|_| sampler.any())).leak()
    }
}

impl<T: Sample> Sample for Option<T> {
    fn sample(sampler: &mut Sampler) -> Self {
        sampler.count += 1;
        sampler.has_gap |= (sampler.round + sampler.count as usize).is_multiple_of(7);
        (!sampler.has_gap).then(|| sampler.any())
    }
}

trait Listed: Sized + 'static {
    const ALL: &[Self];
}

macro_rules! codes {
    ($kind:ident: $($name:ident = $code:literal $(needs $need:tt)? $(alias $aliases:tt)?;)*) => {
        impl Listed for spirv::$kind {
            const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}
use codes as flags;
include!("../src/generated/enumerants.rs");

macro_rules! plain {
    ($($kind:ident;)*) => {
        samples! { $($kind: |s| s.expect(stringify!($kind), s.pick($kind::ALL));)* }
    };
}

macro_rules! choice {
    ($kind:ident $(<$life:lifetime>)?: $($parameters:ident: $name:ident $(($($field:ident: $ty:ty),*))?;)*) => {
        impl $(<$life>)? Sample for $kind $(<$life>)? {
            fn sample(sampler: &mut Sampler) -> Self {
                sampler.in_parameters = true;
                match sampler.expect(stringify!($kind), sampler.pick(spirv::$kind::ALL)) {
                    $(spirv::$kind::$name => Self::$name $(($(sampler.any::<$ty>()),*))?,)*
                    code => panic!("{code:?} has no operand"),
                }
            }
        }
    };
}

macro_rules! mask {
    ($kind:ident: $($bit:ident: $name:ident($($field:ident: $ty:ty),*);)*) => {
        impl Sample for $kind {
            fn sample(sampler: &mut Sampler) -> Self {
                let all = spirv::$kind::ALL;
                let bits = sampler.pick(all) | all[sampler.round / 3 % all.len()];
                sampler.expect(stringify!($kind), bits);
                let mut mask = Self::NONE;
                $(if bits.contains(spirv::$kind::$bit) {
                    mask = mask.$name($(sampler.any::<$ty>()),*);
                })*
                mask
            }
        }
    };
}
include!("../src/generated/operands.rs");

/// Calls a method, and gives its result.
type Call = fn(&mut Builder, &mut Sampler) -> Option<Id>;

/// Calls a method with an argument for each parameter. One that takes any kind of id gets a plain
/// one.
macro_rules! call {
    ($s:ident $method:path, [$($done:expr,)*]) => { $method($($done),*) };
    ($s:ident $method:path, $done:tt , $($rest:tt)*) => { call!($s $method, $done $($rest)*) };
    ($s:ident $method:path, [$($done:expr,)*] $name:ident: impl Into<Id>, $($rest:tt)*) => {
        call!($s $method, [$($done,)* $s.any::<Id>(),] $($rest)*)
    };
    ($s:ident $method:path, [$($done:expr,)*] $name:ident: $ty:ty, $($rest:tt)*) => {
        call!($s $method, [$($done,)* $s.any::<$ty>(),] $($rest)*)
    };
}

macro_rules! instructions {
    ($($op:ident, $place:expr, $result:ident: $method:ident($($head:tt)*)($($tail:tt)*) $(-> $returns:ty)?;)*) => {
        const CORE: &[(&str, Call)] = &[$((stringify!($op), |builder, _sampler| {
            let _result = call!(_sampler Builder::$method, [builder,] $($head)*, $($tail)*,);
            None $(.or(Some(<$returns>::into(_result))))?
        }),)*];
    };
}
include!("../src/generated/instructions.rs");

macro_rules! extended {
    ($set:ident: $($op:ident: $method:ident($($head:tt)*)($($tail:tt)*);)*) => {
        impl Set for spirv::$set {
            const CALLS: &[(&str, Call)] = &[$((stringify!($op), |builder, sampler| {
                Some(call!(sampler Builder::$method, [builder,] result_type: Type, $($head)*, $($tail)*,))
            }),)*];
        }
    };
}

trait Set {
    const CALLS: &[(&str, Call)];
}
include!("../src/generated/extended.rs");

struct Instructions(Vec<dr::Instruction>);

impl Consumer for Instructions {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: dr::Instruction) -> ParseAction {
        self.0.push(instruction);
        ParseAction::Continue
    }
}

/// Makes a call where it is allowed. Gives the module and the call's result.
fn build(
    op: &str,
    call: Call,
    sampler: &mut Sampler,
    version: Version,
) -> Option<(Vec<u32>, Option<Id>)> {
    let b = &mut Builder::new(version);
    let is_end = matches!(op, "FunctionEnd" | "GraphEndARM");
    let ty = b.type_opaque("any");
    sampler.ids = Vec::from_iter((0..24).map(|_| b.distinct().type_opaque("any").into()));
    match op {
        "GraphEndARM" => _ = b.graph_arm(ty),
        _ => _ = b.function(ty, FunctionControl::NONE, ty),
    }
    if !is_end {
        b.block();
    }
    let result = call(b, sampler);
    match op {
        "Function" => b.function_end(),
        "GraphARM" => b.graph_end_arm(),
        _ => {}
    }
    if b.current_block().is_some() {
        b.unreachable();
    }
    if !is_end {
        b.function_end();
    }
    match b.finish() {
        Err(mersey_spv::Error::NotInVersion { .. }) => None,
        words => Some((
            words.unwrap_or_else(|error| panic!("{op}: {error}")),
            result,
        )),
    }
}

/// The instructions of a module with the call, its result, and what its type and operands should
/// be.
fn read_back(
    op: &str,
    call: Call,
    round: usize,
) -> (Vec<dr::Instruction>, Option<u32>, Vec<String>) {
    let attempt = |version| {
        let mut sampler = Sampler {
            round,
            ids: Vec::new(),
            count: 1000,
            has_gap: false,
            in_parameters: false,
            expected: Vec::new(),
        };
        Some((build(op, call, &mut sampler, version)?, sampler.expected))
    };
    let ((words, result), expected) = attempt(Version::V1_6)
        .or_else(|| attempt(Version::V1_3))
        .expect(op);
    let mut read = Instructions(Vec::new());
    rspirv::binary::parse_words(words, &mut read)
        .unwrap_or_else(|error| panic!("{op}, to hold {expected:?}: {error}"));
    (read.0, result.map(u32::from), expected)
}

fn operands(instruction: &dr::Instruction) -> Vec<String> {
    let all = instruction
        .result_type
        .map(dr::Operand::IdRef)
        .into_iter()
        .chain(instruction.operands.iter().cloned());
    all.map(|operand| plain(&format!("{operand:?}"))).collect()
}

#[test]
fn every_instruction_has_the_operands_that_it_was_given() {
    for &(op, call) in CORE {
        // Enough for every enumerant of the longest enums.
        let rounds = match op {
            _ if op.contains("Decorate") || op.contains("Mode") || op.contains("Capability") => 300,
            _ => 45,
        };
        for round in 0..rounds {
            let (module, result, expected) = read_back(op, call, round);
            let mut candidates = module
                .iter()
                .filter(|it| it.class.opname == op && it.result_id == result);
            let read = candidates
                .next_back()
                .unwrap_or_else(|| panic!("{op} is missing"));
            assert_eq!(operands(read), expected, "{op}");
        }
    }
}

#[test]
fn no_instruction_lacks_a_method() {
    let ours = BTreeSet::from_iter(CORE.iter().map(|it| it.0).chain(BY_HAND));
    assert_eq!(
        ours,
        grammar::INSTRUCTION_TABLE
            .iter()
            .map(|it| it.opname)
            .collect()
    );
}

fn check_set<S: Set>(name: &str, theirs: HashMap<u32, &str>) {
    assert_eq!(S::CALLS.len(), theirs.len());
    for (&(op, call), round) in S::CALLS.iter().flat_map(|it| [it; 3].into_iter().zip(0..)) {
        let (module, result, mut expected) = read_back(op, call, round);
        let defining = |id| module.iter().find(|it| it.result_id == id).unwrap();
        let [set, code, ..] = &defining(result).operands[..] else {
            panic!("{op} is cut short")
        };
        assert_eq!(
            defining(set.id_ref_any()).operands[0].unwrap_literal_string(),
            name
        );
        assert_eq!(theirs[&code.unwrap_literal_ext_inst_integer()], op);

        // rspirv takes every operand of an extended instruction for an id.
        for operand in &mut expected {
            let mut modes = FPRoundingMode::ALL.iter();
            let mode = modes.find(|mode| *operand == plain(&format!("FPRoundingMode{mode:?}")));
            *operand = mode.map_or(operand.replace("literalbit32", "idref"), |&mode| {
                format!("idref{}", mode as u32)
            });
        }
        let mut read = operands(defining(result));
        read.drain(1..3);
        assert_eq!(read, expected, "{op}");
    }
}

#[test]
fn every_extended_instruction_has_its_set_its_code_and_its_operands() {
    macro_rules! names {
        ($table:ident) => {
            grammar::$table
                .iter()
                .map(|it| (it.opcode.into(), it.opname))
                .collect()
        };
    }
    check_set::<spirv::GlslStd450Op>("GLSL.std.450", names!(GLSL_STD_450_INSTRUCTION_TABLE));
    check_set::<spirv::OpenClStdOp>("OpenCL.std", names!(OPENCL_STD_100_INSTRUCTION_TABLE));
    check_set::<spirv::DebugPrintfOp>(
        "NonSemantic.DebugPrintf",
        names!(NONSEMANTIC_DEBUGPRINTF_INSTRUCTION_TABLE),
    );
}
