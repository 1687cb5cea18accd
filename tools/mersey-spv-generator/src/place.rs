//! Where each instruction goes in a module. The grammar does not say, so this follows section 2.4
//! of the specification and the texts of the extensions.

use crate::grammar::Instruction;

/// The instructions whose methods do more than write their operands, and so are not generated.
pub const BY_HAND: [&str; 13] = [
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

pub fn declares_type(instruction: &Instruction) -> bool {
    instruction.name().starts_with("Type") && instruction.has("IdResult")
}

/// A value of `mersey-spv`'s `Place`.
pub fn place(instruction: &Instruction) -> &'static str {
    match instruction.name() {
        "ConditionalCapabilityINTEL" => "In(Capabilities)",
        "ConditionalExtensionINTEL" => "In(Extensions)",
        "ExtInstImport" => "Once(Imports)",
        "SamplerImageAddressingModeNV" => "In(Models)",
        "ExecutionModeId" => "In(Modes)",
        "String" => "Once(Sources)",
        "Source" | "SourceContinued" | "SourceExtension" => "In(Sources)",
        "Name" | "MemberName" => "In(Names)",
        "ModuleProcessed" => "In(Processes)",
        "DecorationGroup" | "GroupDecorate" | "GroupMemberDecorate" => "In(Groups)",
        _ if instruction.class == "Annotation" => "In(Annotations)",

        "TypeForwardPointer"
        | "TypeStructContinuedINTEL"
        | "ConstantCompositeContinuedINTEL"
        | "GraphConstantARM"
        | "AsmTargetINTEL"
        | "AsmINTEL" => "In(Declarations)",
        name if name.starts_with("SpecConstant") || name.starts_with("Alias") => "In(Declarations)",
        name if name.starts_with("Type") || name.starts_with("Constant") || name == "Undef" => {
            "Once(Declarations)"
        }
        "Variable" | "UntypedVariableKHR" => "Variable",
        "ExtInst" | "ExtInstWithForwardRefsKHR" => "BlockOrGlobal",
        "Line" | "NoLine" => "Anywhere",

        "GraphEntryPointARM" => "In(GraphEntryPoints)",
        "Function" | "GraphARM" => "Opening",
        "FunctionParameter" => "Parameter",
        "FunctionEnd" | "GraphEndARM" => "Closing",
        "Branch"
        | "BranchConditional"
        | "Return"
        | "ReturnValue"
        | "Kill"
        | "Unreachable"
        | "TerminateInvocation"
        | "IgnoreIntersectionKHR"
        | "TerminateRayKHR"
        | "EmitMeshTasksEXT" => "Terminator",
        _ => "Block",
    }
}
