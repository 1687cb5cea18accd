//! The flags that give guest state.

use std::path::PathBuf;

use mersey::{ImageView, NumberClass, Overrides, Stage};
use mersey_job::register_offset;

use super::{ModeFlags, Parsed, number, one_of};
use crate::console;
use crate::inputs::{read_file, read_shader_file};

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
    /// How many SGPRs start with user data, from 0 to 16, or to 32 on a PS5
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..=32))]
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
    fetch_shader: Option<PathBuf>,
    /// The code of a geometry shader's copy shader
    #[arg(long, value_name = "FILE")]
    copy_shader: Option<PathBuf>,
    /// The header that a PS5's game passes beside the code
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    /// Where that header lay in the game's memory, if it was dumped after sceAgcCreateShader
    #[arg(long, value_name = "ADDRESS", requires = "header", value_parser = number::<u64>)]
    header_address: Option<u64>,
    /// The threads of a compute workgroup
    #[arg(long, value_name = "X,Y,Z", value_parser = group_size)]
    group_size: Option<[u32; 3]>,
}

impl GuestFlags {
    /// The files that they name.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        [&self.fetch_shader, &self.copy_shader, &self.header]
            .into_iter()
            .flatten()
            .cloned()
    }

    pub fn overrides(&self, mode: &ModeFlags) -> console::Result<Overrides> {
        let mut overrides = Overrides::default();
        overrides.guest = mode
            .guest
            .or(self.header.as_ref().map(|_| mersey::Console::Ps5));
        overrides.wave_size = mode.wave_size;
        overrides.header = self.header.as_deref().map(read_file).transpose()?;
        overrides.header_address = self.header_address;
        let guest = overrides.guest;
        let read = |path| read_shader_file(path, guest);
        overrides.stage = self.stage;
        overrides.registers.clone_from(&self.register);
        overrides.user_sgprs = self.user_sgprs;
        overrides.images.clone_from(&self.image);
        overrides.vertex_inputs.clone_from(&self.vertex_input);
        overrides.copy_shader = self.copy_shader.as_deref().map(read).transpose()?;
        overrides.fetch_shader = self.fetch_shader.as_deref().map(read).transpose()?;
        overrides.group_size = self.group_size;
        Ok(overrides)
    }
}

/// The hardware's name for a stage that has one of an API's.
fn stage_name(text: &str) -> &str {
    match &*text.trim().to_lowercase() {
        "frag" | "fs" | "fragment" | "pixel" => "ps",
        "vert" | "vertex" => "vs",
        "comp" | "compute" => "cs",
        "geom" | "geometry" => "gs",
        "tesc" | "hull" => "hs",
        _ => text,
    }
}

pub fn hardware_stage(text: &str) -> Parsed<mersey_gcn::Stage> {
    one_of(
        stage_name(text),
        &mersey_gcn::Stage::ALL.map(|stage| (stage.name(), stage)),
    )
}

pub fn stage(text: &str) -> Parsed<Stage> {
    use Stage::*;
    one_of(
        stage_name(text),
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
