//! The flags that several commands share.

use std::path::{Path, PathBuf};

use mersey::adreno::{Adreno, Generation};
use mersey::{
    Form, Host, ImageView, NumberClass, Options, Overrides, Preset, Profile, SpirvVersion, Stage,
};
use mersey_gcn::Isa;
use mersey_job::{parse_number, register_offset};

use crate::console;
use crate::inputs::read_shader_file;

/// The console's mode.
#[derive(clap::Args)]
pub struct ModeFlag {
    /// The code is for a PS4 Pro in Neo mode
    #[arg(long)]
    neo: bool,
}

impl ModeFlag {
    pub fn isa(&self) -> Isa {
        if self.neo { Isa::Neo } else { Isa::Base }
    }
}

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
    pub mode: ModeFlag,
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

/// What the user knows about the guest's state.
#[derive(clap::Args)]
#[command(next_help_heading = "Guest state, in place of what the input says or is inferred")]
pub struct GuestFlags {
    /// A shader file's stage, or the one stage of a job to compile: vs, ps, cs, es, gs, ls or hs
    #[arg(long, value_parser = stage)]
    stage: Option<Stage>,
    /// A register's raw value, by AMD's name or its dword offset (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = register)]
    register: Vec<(u16, u32)>,
    /// How many SGPRs start with user data, from 0 to 16
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..=16))]
    user_sgprs: Option<u32>,
    /// Image N, counted from 0 by first use, is 1d, 2d, 3d, cube, 1d_array, 2d_array or
    /// cube_array, and gives float, uint or sint (repeatable)
    #[arg(long, value_name = "N=TYPE[:CLASS]", value_parser = image)]
    image: Vec<(u32, ImageView, NumberClass)>,
    /// The absent fetch shader loads 1 to 4 components into the VGPRs from vN on (repeatable)
    #[arg(long, value_name = "vN:COMPONENTS[:CLASS]", value_parser = vertex_input)]
    vertex_input: Vec<(u8, u8, NumberClass)>,
    /// The code of the fetch shader
    #[arg(long, value_name = "FILE", conflicts_with = "vertex_input")]
    pub fetch_shader: Option<PathBuf>,
    /// The code of a geometry shader's copy shader
    #[arg(long, value_name = "FILE")]
    pub copy_shader: Option<PathBuf>,
    /// The threads of a compute workgroup
    #[arg(long, value_name = "X,Y,Z", value_parser = group_size)]
    group_size: Option<[u32; 3]>,
}

impl GuestFlags {
    pub fn overrides(&self) -> console::Result<Overrides> {
        let mut overrides = Overrides::default();
        overrides.stage = self.stage;
        overrides.registers.clone_from(&self.register);
        overrides.user_sgprs = self.user_sgprs;
        overrides.images.clone_from(&self.image);
        overrides.vertex_inputs.clone_from(&self.vertex_input);
        overrides.copy_shader = self
            .copy_shader
            .as_deref()
            .map(read_shader_file)
            .transpose()?;
        overrides.fetch_shader = self
            .fetch_shader
            .as_deref()
            .map(read_shader_file)
            .transpose()?;
        overrides.group_size = self.group_size;
        Ok(overrides)
    }
}

type Parsed<T> = Result<T, String>;

fn one_of<T: Copy>(text: &str, choices: &[(&str, T)]) -> Parsed<T> {
    let found = choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|&(name, _)| name));
        format!("`{text}` is not one of {}", names.join(", "))
    })
}

fn number<T: TryFrom<u64>>(text: &str) -> Parsed<T> {
    let bits = 8 * size_of::<T>();
    parse_number(text).ok_or_else(|| format!("`{text}` is not an unsigned {bits}-bit number"))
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

pub fn hardware_stage(text: &str) -> Parsed<mersey_gcn::Stage> {
    one_of(
        text,
        &mersey_gcn::Stage::ALL.map(|stage| (stage.name(), stage)),
    )
}

fn stage(text: &str) -> Parsed<Stage> {
    use Stage::*;
    one_of(
        text,
        &[
            ("vs", Vs),
            ("ps", Ps),
            ("cs", Cs),
            ("es", Es),
            ("gs", Gs),
            ("ls", Ls),
            ("hs", Hs),
        ],
    )
}

fn register(text: &str) -> Parsed<(u16, u32)> {
    let (name, value) = text.split_once('=').ok_or("there is no `=`")?;
    let offset = register_offset(name).ok_or_else(|| mersey_job::unknown_register(name.trim()))?;
    Ok((offset, number(value)?))
}

/// Splits off an optional `:CLASS`.
fn with_class(text: &str) -> Parsed<(&str, NumberClass)> {
    use NumberClass::*;
    let (rest, class) = text.split_once(':').unwrap_or((text, "float"));
    Ok((
        rest,
        one_of(class, &[("float", Float), ("uint", Uint), ("sint", Sint)])?,
    ))
}

fn image(text: &str) -> Parsed<(u32, ImageView, NumberClass)> {
    let views = [
        ("1d", ImageView::D1),
        ("2d", ImageView::D2),
        ("3d", ImageView::D3),
        ("cube", ImageView::Cube),
        ("1d_array", ImageView::D1Array),
        ("2d_array", ImageView::D2Array),
        ("cube_array", ImageView::CubeArray),
    ];
    let (index, rest) = text.split_once('=').ok_or("there is no `=`")?;
    let (view, class) = with_class(rest)?;
    Ok((
        number(index)?,
        one_of(&view.replace('-', "_"), &views)?,
        class,
    ))
}

fn vertex_input(text: &str) -> Parsed<(u8, u8, NumberClass)> {
    let (vgpr, rest) = text.split_once(':').ok_or("there is no `:`")?;
    let first: u8 = number(vgpr.trim().trim_start_matches(['v', 'V']))?;
    let (components, class) = with_class(rest)?;
    let components = number(components)?;
    if !(1..=4).contains(&components) || first.checked_add(components - 1).is_none() {
        return Err("an input has 1 to 4 components, and ends by v255".into());
    }
    Ok((first, components, class))
}

fn group_size(text: &str) -> Parsed<[u32; 3]> {
    let sizes = text
        .split(',')
        .map(number::<u16>)
        .collect::<Parsed<Vec<_>>>()?;
    let sizes = <[u16; 3]>::try_from(sizes).map_err(|_| "give three sizes, such as 8,8,1")?;
    if !(1..=1024).contains(&sizes.map(u64::from).iter().product::<u64>()) {
        return Err("a workgroup has 1 to 1024 threads".into());
    }
    Ok(sizes.map(u32::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guest_state_is_read_as_it_is_typed() {
        assert_eq!(register("compute_pgm_lo = 0x10"), Ok((0x2e0c, 16)));
        assert_eq!(register("0x2e07=64"), Ok((0x2e07, 64)));
        assert_eq!(
            image("0=Cube"),
            Ok((0, ImageView::Cube, NumberClass::Float))
        );
        assert_eq!(
            image("2=2d-array:uint"),
            Ok((2, ImageView::D2Array, NumberClass::Uint))
        );
        assert_eq!(vertex_input("v4:3"), Ok((4, 3, NumberClass::Float)));
        assert_eq!(vertex_input("V252:4:sint"), Ok((252, 4, NumberClass::Sint)));
        assert_eq!(group_size("8, 4,2"), Ok([8, 4, 2]));
    }
}
