//! A reflection in words.

use mersey::{Access, Chain, Constant, ConstantPlace, ImageView, Reflection, Resource, Slot};

use mersey_gcn::Register;

use crate::Names;

/// Rows of text.
pub type Table<const N: usize> = Vec<[String; N]>;

/// Such as `s2 → +0x20`.
fn way(reflection: &Reflection, chain: &Chain) -> String {
    let before = reflection.state.as_ref().map_or(0, |it| it.first_user_sgpr);
    let start = chain.user_data.map_or("the code".into(), |first| {
        format!("s{}", first.saturating_add(before))
    });
    let loads = String::from_iter(
        chain
            .offsets
            .iter()
            .map(|offset| format!(" → +{offset:#x}")),
    );
    format!(
        "{start}{loads}{}",
        if chain.is_computed { ", computed" } else { "" }
    )
}

fn chain(reflection: &Reflection, slot: Slot) -> Option<&Chain> {
    reflection
        .state
        .as_ref()?
        .chains
        .iter()
        .find(|it| it.descriptor == slot)
}

/// A name for a word that the CPU supplies, and where that comes from.
pub(crate) fn origin(reflection: &Reflection, constant: Constant) -> (String, String) {
    let found = |slot: Slot| match chain(reflection, slot) {
        Some(
            it @ Chain {
                user_data: Some(first),
                offsets,
                ..
            },
        ) => (
            format!(
                "user{first}{}",
                String::from_iter(offsets.iter().map(|it| format!("_{it}")))
            ),
            way(reflection, it),
        ),
        Some(it) => ("literal".into(), way(reflection, it)),
        None => ("input".into(), "the user data of the stage before".into()),
    };
    let of_descriptor = |slot, field: &str, what: &str| {
        let (name, way) = found(slot);
        (
            format!("{name}_{field}"),
            format!("{what} the descriptor at {way}"),
        )
    };
    let of_register = |offset: u16, field: &str, what: &str| {
        let register = Register(offset).to_string();
        let name = register
            .to_lowercase()
            .replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        (
            format!(
                "{}{name}{field}",
                if name.starts_with('0') {
                    "register_"
                } else {
                    ""
                }
            ),
            format!("{what}{register}"),
        )
    };
    let axis = |axis: u8| ["x", "y"][usize::from(axis) % 2];
    match constant {
        Constant::Word(slot) => found(slot),
        Constant::BufferSkip(slot) => {
            of_descriptor(slot, "skip", "the bytes that its binding has before")
        }
        Constant::BufferBytes(slot) => of_descriptor(slot, "bytes", "the size of"),
        Constant::BufferStride(slot) => of_descriptor(slot, "stride", "the stride of"),
        Constant::BufferEnd(slot) => of_descriptor(slot, "end", "the first offset past"),
        Constant::RecordEnd(slot) => {
            of_descriptor(slot, "record_end", "the first offset past a record of")
        }
        Constant::LastRecord(slot) => of_descriptor(slot, "last_record", "the last index of"),
        Constant::IsBound(slot) => of_descriptor(slot, "is_bound", "1 if there is"),
        Constant::Register(offset) => of_register(offset, "", ""),
        Constant::DivisorFactor(offset) => {
            of_register(offset, "_factor", "the factor that divides by ")
        }
        Constant::DivisorShift(offset) => {
            of_register(offset, "_shift", "the shift that divides by ")
        }
        Constant::TargetScale(it) => (
            format!("scale_{}", axis(it)),
            "the scale of the targets".into(),
        ),
        Constant::InverseTargetScale(it) => (
            format!("inverse_scale_{}", axis(it)),
            "one over the scale of the targets".into(),
        ),
        _ => ("constant".into(), format!("{constant:?}")),
    }
}

/// For each word that the CPU supplies: its offset, its name in source text, and where it comes from.
pub fn constants(reflection: &Reflection) -> Table<3> {
    let start = if let ConstantPlace::Push(offset) = reflection.constants.place {
        offset
    } else {
        0
    };
    let row = |(&constant, at): (&Constant, u32)| {
        let (name, origin) = origin(reflection, constant);
        [format!("offset {}", start + 4 * at), name, origin]
    };
    reflection
        .constants
        .words
        .iter()
        .zip(0..)
        .map(row)
        .collect()
}

/// Such as `2d array`.
fn shape(view: ImageView) -> String {
    let name = format!("{view:?}")
        .replace("Array", " array")
        .replace("Multi", " multi");
    name.strip_prefix('D').map_or(name.clone(), |rest| {
        format!("{}d{}", &rest[..1], &rest[1..])
    })
}

fn kind(resource: Resource) -> String {
    match resource {
        Resource::Buffer { .. } => "buffer".into(),
        Resource::UniformBuffer { bytes, .. } => format!("uniforms, {bytes} bytes"),
        Resource::SampledImage { view, class, .. } => {
            format!("texture, {}, {class:?}", shape(view))
        }
        Resource::StorageImage { view, class, .. } => {
            format!("storage image, {}, {class:?}", shape(view))
        }
        Resource::Sampler { .. } => "sampler".into(),
        Resource::Table { .. } => "table of descriptors".into(),
        Resource::HeapTable => "table of the heap".into(),
        Resource::HeapArray { array, .. } => format!("heap of {}", kind(array.element())),
        Resource::Misses => "list of misses".into(),
        Resource::Pages => "guest memory".into(),
        Resource::Tickets => "tickets".into(),
        Resource::Gds => "global data share".into(),
        Resource::PageTable => "page table".into(),
        Resource::Overrun => "flag for loops".into(),
        Resource::Arguments => "arguments of the draw".into(),
        Resource::Indices => "indices of the draw".into(),
        Resource::Exports => "exports of a pass".into(),
        Resource::LdsOverflow { .. } => "local data share".into(),
        _ => "constants".into(),
    }
    .to_lowercase()
}

/// For each resource: where it is bound, what it is, its use, the chain that reaches it, and any
/// name.
pub fn resources(reflection: &Reflection, names: &Names) -> Table<5> {
    let chain = |slot: Option<Slot>| {
        slot.and_then(|it| chain(reflection, it))
            .map(|it| way(reflection, it))
            .unwrap_or_default()
    };
    let uses = [
        (Access::READ, "read"),
        (Access::WRITE, "write"),
        (Access::ATOMIC, "atomic"),
    ];
    let bindings = reflection.bindings.iter().map(|it| {
        let access = Vec::from_iter(
            uses.iter()
                .filter(|known| it.access.contains(known.0))
                .map(|known| known.1),
        );
        [
            format!("set {}, binding {}", it.set, it.binding),
            kind(it.resource),
            access.join(", "),
            chain(it.resource.descriptor()),
            names
                .bindings
                .get(&it.binding)
                .filter(|_| it.resource.heap_binding().is_none())
                .cloned()
                .unwrap_or_default(),
        ]
    });
    let attributes = reflection.vertex_inputs.iter().map(|it| {
        [
            format!("location {}", it.location),
            format!("attribute, {:?}", it.class).to_lowercase(),
            "read".into(),
            chain(Some(it.descriptor)),
            names.inputs.get(&it.location).cloned().unwrap_or_default(),
        ]
    });
    let words = &reflection.constants.words;
    let constants = (!words.is_empty()).then(|| {
        [
            "constants".into(),
            format!("{} dwords from the CPU", words.len()),
            "read".into(),
            String::new(),
            String::new(),
        ]
    });
    bindings.chain(attributes).chain(constants).collect()
}

/// The registers that a shader which describes itself was compiled for.
pub fn registers(reflection: &Reflection) -> Table<2> {
    let registers = reflection.state.iter().flat_map(|it| &it.registers);
    registers
        .map(|(name, value)| [name.clone(), format!("{value:#010x}")])
        .collect()
}

/// The outcome, the form and why, and what the device needs.
pub fn facts(reflection: &Reflection) -> Table<2> {
    let why = reflection
        .form_reason
        .as_ref()
        .map_or(String::new(), |reason| format!(", since {reason}"));
    let mut facts = vec![
        (
            "outcome",
            format!("{:?}", reflection.outcome).to_lowercase(),
        ),
        ("form", format!("{}{why}", reflection.form)),
    ];
    facts.extend(reflection.workgroup.map(|it| {
        (
            "workgroup",
            format!("{:?}, {} shared bytes", it.size, it.shared_bytes),
        )
    }));
    facts.extend(
        (!reflection.features.is_empty())
            .then(|| ("features", reflection.features.names().to_string())),
    );
    facts.extend(
        reflection
            .approximations
            .iter()
            .map(|it| ("approximate", it.to_string())),
    );
    facts.extend(
        reflection
            .assumptions
            .iter()
            .map(|it| ("assumed", it.clone())),
    );
    facts
        .into_iter()
        .map(|(name, text)| [name.into(), text])
        .collect()
}
