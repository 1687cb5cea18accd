//! The flags that choose a host and the library's options.

use std::path::Path;

use mersey::adreno::{Adreno, Generation};
use mersey::{Form, Host, Options, Preset, Profile, SpirvVersion, Tweak};

use super::layout::LayoutFlags;
use super::{ModeFlags, Parsed, number, one_of};
use crate::console;

/// How to compile.
#[derive(clap::Args)]
#[command(next_help_heading = "How to compile")]
pub struct CompilerFlags {
    /// The device to compile for: nvidia, amd, intel, apple or adreno, or a file from `mersey check`
    #[arg(long, value_name = "PRESET|FILE", value_parser = host)]
    pub host: Option<Host>,
    /// What to make: SPIR-V for vulkan, or machine code for an Adreno a6xx or a4xx [default:
    /// vulkan]
    #[arg(long, value_enum, ignore_case = true)]
    pub target: Option<Target>,
    /// For a4xx, a bit for each texture slot that holds ASTC in sRGB
    #[arg(long, value_name = "MASK", value_parser = number::<u16>, default_value = "0")]
    pub astc_srgb: u16,
    /// The host's subgroup size: 4, 8, 16, 32, 64 or 128 [default: the host's, or 32]
    #[arg(long, value_name = "N", value_parser = subgroup_size)]
    pub subgroup_size: Option<u32>,
    /// Lay a wave out in this form, not the cheapest exact one: lane, subgroup or wave
    #[arg(long, value_parser = form)]
    form: Option<Form>,
    /// Trade GCN's exact float rules for speed
    #[arg(long)]
    relaxed_floats: bool,
    /// Flush denormals in the shader wherever the guest does
    #[arg(long)]
    flush_denormals: bool,
    /// Fetch vertex attributes in the shader, and not as Vulkan inputs
    #[arg(long)]
    fetch_in_shader: bool,
    /// Fail rather than give an approximate shader
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    pub mode: ModeFlags,
    /// Name resources and values in the SPIR-V
    #[arg(long)]
    debug_names: bool,
    /// Embed the guest's listing as the SPIR-V's source, so that a debugger steps through it
    #[arg(long)]
    debug_info: bool,
    /// Store the reflection in the module, with the state that it was compiled for
    #[arg(long)]
    describe: bool,
    /// The version of SPIR-V: 1.3, 1.4, 1.5 or 1.6 [default: 1.3]
    #[arg(long, value_name = "VERSION", value_parser = spirv_version)]
    spirv: Option<SpirvVersion>,
    /// Read the formats of buffers in the shader, so that one module serves them all
    #[arg(long)]
    formats_at_run_time: bool,
    /// Rule out no path by the contents of constant buffers, which the GPU may just have written
    #[arg(long)]
    constants_on_gpu: bool,
    /// Swap the components of every colour target in the shader
    #[arg(long)]
    swap_in_shader: bool,
    /// Leave the range of depth to the pipeline, which has VK_EXT_depth_clip_control
    #[arg(long)]
    depth_clip_control: bool,
    /// Let images and targets have another resolution than the guest's
    #[arg(long)]
    scaling: bool,
    /// End an invocation once its loops have gone round this often
    #[arg(long, value_name = "N")]
    loop_turns: Option<u32>,
    /// The descriptor set of the heap, in which shaders look up images [default: 4]
    #[arg(long, value_name = "N")]
    heap_set: Option<u32>,
    /// List the unmapped pages that a shader touches
    #[arg(long)]
    page_faults: bool,
    /// Use a flat page table, for addresses of this many bits
    #[arg(long, value_name = "BITS", value_parser = clap::value_parser!(u8).range(15..=40))]
    flat_page_table: Option<u8>,
    /// With --loop-turns, set a word in a buffer when an invocation is ended
    #[arg(long)]
    flags_overrun: bool,
    /// An exception for one program: its form, relaxed-floats, loop-turns, or a spirv file (repeatable)
    #[arg(long, value_name = "ID:NAME=VALUE", value_parser = tweak)]
    tweak: Vec<(u64, Tweak)>,
    #[command(flatten)]
    layout: LayoutFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    Vulkan,
    A6xx,
    A4xx,
}

impl CompilerFlags {
    /// Ends the command if its flags are for two kinds of host.
    fn refuse_vulkan_flags(&self) {
        if self.host.is_some() || self.subgroup_size.is_some() {
            console::wrong_call("--host and --subgroup-size are for Vulkan, and not for an Adreno");
        }
    }

    pub fn adreno(&self, generation: Generation) -> Host {
        self.refuse_vulkan_flags();
        let mut adreno = Adreno::from(generation);
        adreno.astc_srgb = self.astc_srgb;
        adreno.into()
    }

    /// `options`, with what the flags say in place of their own.
    pub fn options(&self, mut options: Options) -> Options {
        options.form = self.form.or(options.form);
        options.relaxed_floats |= self.relaxed_floats;
        options.flush_denormals |= self.flush_denormals;
        options.strict |= self.strict;
        options.fetch_in_shader |= self.fetch_in_shader;
        options.neo |= self.mode.neo;
        options.debug_names |= self.debug_names;
        options.debug_info |= self.debug_info;
        options.describe |= self.describe;
        options.constants_on_gpu |= self.constants_on_gpu;
        options.swap_in_shader |= self.swap_in_shader;
        options.depth_clip_control |= self.depth_clip_control;
        options.scaling |= self.scaling;
        options.formats_at_run_time |= self.formats_at_run_time;
        options.spirv_version = self.spirv.unwrap_or(options.spirv_version);
        options.loop_turns = self.loop_turns.or(options.loop_turns);
        options.heap_set = self.heap_set.unwrap_or(options.heap_set);
        options.page_faults |= self.page_faults;
        options.flat_page_table = self.flat_page_table.or(options.flat_page_table);
        options.flags_overrun |= self.flags_overrun;
        for (id, new) in &self.tweak {
            let tweak = options.tweaks.entry(*id).or_default();
            tweak.form = new.form.or(tweak.form);
            tweak.relaxed_floats = new.relaxed_floats.or(tweak.relaxed_floats);
            tweak.loop_turns = new.loop_turns.or(tweak.loop_turns);
            tweak.spirv = new.spirv.clone().or(tweak.spirv.take());
        }
        self.layout.apply(&mut options.layout);
        options
    }

    /// A snapshot's profile or else the default one, with what the flags say in place of its own.
    pub fn profile(&self, saved: Option<&Profile>) -> Profile {
        let named = match self.target {
            Some(Target::A6xx) => Some(self.adreno(Generation::A6xx)),
            Some(Target::A4xx) => Some(self.adreno(Generation::A4xx)),
            _ => self.host.clone(),
        };
        let own = saved
            .map(Profile::host)
            .filter(|it| it.adreno.is_none() || self.target.is_none());
        let mut host = named.or(own.cloned()).unwrap_or_default();
        host.subgroup_size = self.subgroup_size.unwrap_or(host.subgroup_size);
        Profile::new(
            host,
            self.options(saved.map(|it| it.options().clone()).unwrap_or_default()),
        )
    }
}

fn subgroup_size(text: &str) -> Parsed<u32> {
    let size = number::<u32>(text)?;
    if !size.is_power_of_two() || !(4..=128).contains(&size) {
        return Err("a subgroup's size is a power of two from 4 to 128".into());
    }
    Ok(size)
}

fn host(text: &str) -> Parsed<Host> {
    let presets = Vec::from_iter(Preset::ALL.iter().map(|&preset| (preset.name(), preset)));
    match one_of(text, &presets) {
        Ok(preset) => Ok(preset.into()),
        Err(choices) if !text.contains(['.', '/', '\\']) && !Path::new(text).exists() => {
            Err(format!("{choices}, or a file from `mersey check`"))
        }
        Err(_) => mersey_job::load_host(Path::new(text)).map_err(|error| error.to_string()),
    }
}

fn spirv_version(text: &str) -> Parsed<SpirvVersion> {
    use SpirvVersion::*;
    one_of(
        text,
        &[("1.3", V1_3), ("1.4", V1_4), ("1.5", V1_5), ("1.6", V1_6)],
    )
}

fn form(text: &str) -> Parsed<Form> {
    one_of(
        text,
        &[
            ("lane", Form::Lane),
            ("subgroup", Form::Subgroup),
            ("wave", Form::Wave),
        ],
    )
}

/// A program's id, and one exception for it.
fn tweak(text: &str) -> Parsed<(u64, Tweak)> {
    let parts = text
        .split_once(':')
        .and_then(|(id, rest)| Some((id, rest.split_once('=')?)));
    let (id, (name, value)) = parts.ok_or("write it as ID:NAME=VALUE")?;
    let mut tweak = Tweak::default();
    match name.trim() {
        "form" => tweak.form = Some(form(value)?),
        "relaxed-floats" => {
            tweak.relaxed_floats = Some(one_of(value, &[("true", true), ("false", false)])?)
        }
        "loop-turns" => tweak.loop_turns = Some(number(value)?),
        "spirv" => {
            let bytes = std::fs::read(value).map_err(|it| format!("{value}: {it}"))?;
            let (words @ [[3, 2, 0x23, 7], ..], []) = bytes.as_chunks() else {
                return Err(format!("{value} is not SPIR-V"));
            };
            tweak.spirv = Some(words.iter().copied().map(u32::from_le_bytes).collect());
        }
        _ => {
            return Err(format!(
                "`{name}` is not one of form, relaxed-floats, loop-turns, spirv"
            ));
        }
    }
    Ok((number(id)?, tweak))
}
