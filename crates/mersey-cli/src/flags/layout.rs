//! The flags that say where bindings and push constants go.

use mersey::{HostStage, Layout, StageLayout};

use super::{Parsed, number, one_of};

type Field = fn(&mut StageLayout) -> &mut u32;

const FIELDS: [(&str, Field); 7] = [
    ("set", |it| &mut it.set),
    ("first-binding", |it| &mut it.first_binding),
    ("binding-step", |it| &mut it.binding_step),
    ("max-bindings", |it| &mut it.max_bindings),
    ("push-offset", |it| &mut it.push_offset),
    ("push-bytes", |it| &mut it.push_bytes),
    ("uniform-buffers", |it| &mut it.uniform_buffers),
];

#[derive(clap::Args)]
pub struct LayoutFlags {
    /// Put the bindings of every stage in this descriptor set
    #[arg(long, value_name = "SET")]
    one_set: Option<u32>,
    /// The set, first-binding, binding-step, max-bindings, push-offset, push-bytes or uniform-buffers of
    /// every stage, or of one such as frag (repeatable)
    #[arg(long, value_name = "[STAGE:]NAME=N", value_parser = setting)]
    layout: Vec<(Option<HostStage>, Field, u32)>,
}

fn setting(text: &str) -> Parsed<(Option<HostStage>, Field, u32)> {
    use HostStage::*;
    let (name, value) = text.split_once('=').ok_or("there is no `=`")?;
    let stages = [
        Vertex,
        TessellationControl,
        TessellationEvaluation,
        Geometry,
        Fragment,
        Compute,
    ]
    .map(|it| (it.short_name(), it));
    let (stage, name) = match name.split_once(':') {
        Some((stage, name)) => (Some(one_of(stage, &stages)?), name),
        None => (None, name),
    };
    Ok((
        stage,
        one_of(&name.replace('_', "-"), &FIELDS)?,
        number(value)?,
    ))
}

impl LayoutFlags {
    pub fn apply(&self, layout: &mut Layout) {
        if let Some(set) = self.one_set {
            *layout = Layout::in_one_set(set, 0);
        }
        for &(stage, field, value) in &self.layout {
            match stage {
                Some(stage) => *field(&mut layout[stage]) = value,
                None => layout.stages_mut().for_each(|it| *field(it) = value),
            }
        }
    }
}
