//! A reflection in words.

use mersey::{Access, Chain, ImageView, Reflection, Resource, Slot};

use crate::Names;

/// Rows of text.
pub type Table<const N: usize> = Vec<[String; N]>;

/// Such as `s2 → +0x20`.
fn way(chain: &Chain) -> String {
    let start = chain
        .user_data
        .map_or("the code".into(), |first| format!("s{first}"));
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
        Resource::LdsOverflow { .. } => "local data share".into(),
        _ => "constants".into(),
    }
    .to_lowercase()
}

/// For each resource: where it is bound, what it is, its use, the chain that reaches it, and any
/// name.
pub fn resources(reflection: &Reflection, names: &Names) -> Table<5> {
    let chain = |slot: Option<Slot>| {
        let mut chains = reflection.state.iter().flat_map(|it| &it.chains);
        chains
            .find(|it| Some(it.descriptor) == slot)
            .map(way)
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
