//! Jobs and shader files, for a tool that has no guest.

use std::ffi::{c_char, c_void};

use mersey::{
    Compiler, Console, Error, ImageView, Input, Memory, NumberClass, Overrides, Profile, Registers,
    Shader,
};

use crate::boundary::{self, Extensible, array, contain, explain, text, write_text};
use crate::draw::stage;
use crate::guest::{Guest, mersey_guest};
use crate::reflection::MERSEY_NONE;

/// A PS4 or a PS4 Pro.
pub const MERSEY_GUEST_PS4: u32 = 0;
/// A PS5.
pub const MERSEY_GUEST_PS5: u32 = 1;

/// The value of a register.
#[repr(C)]
pub struct mersey_register_override {
    /// Its hardware dword offset.
    pub offset: u32,
    pub value: u32,
}

/// The kind of an image.
#[repr(C)]
pub struct mersey_image_override {
    /// Images are counted from 0 by their first use.
    pub number: u32,
    /// A `MERSEY_VIEW_`.
    pub view: u32,
    /// A `MERSEY_CLASS_`.
    pub number_class: u32,
}

/// One thing that an absent fetch shader loads.
#[repr(C)]
pub struct mersey_input_override {
    pub first_vgpr: u8,
    /// From 1 to 4.
    pub components: u8,
    /// A `MERSEY_CLASS_`.
    pub number_class: u8,
}

/// What the caller knows about a file, in place of what it says or would be inferred. Start from
/// `mersey_overrides_init`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_overrides {
    pub size: usize,
    pub registers: *const mersey_register_override,
    pub register_count: usize,
    pub images: *const mersey_image_override,
    pub image_count: usize,
    pub vertex_inputs: *const mersey_input_override,
    pub vertex_input_count: usize,
    /// The code of the fetch shader, or null.
    pub fetch_shader: *const u8,
    pub fetch_shader_bytes: usize,
    /// The code of a geometry shader's copy shader, or null.
    pub copy_shader: *const u8,
    pub copy_shader_bytes: usize,
    /// A `MERSEY_STAGE_`, or `MERSEY_NONE`.
    pub stage: u32,
    /// How many SGPRs start with user data, or `MERSEY_NONE`.
    pub user_sgprs: u32,
    /// The threads of a compute workgroup, or zeros.
    pub group_size: [u32; 3],
    pub reserved: u32,
    /// A `MERSEY_GUEST_`, or `MERSEY_NONE`. Bare code does not state it.
    pub guest: u32,
    /// The lanes of a wave, or 0.
    pub wave_size: u32,
    /// The header that a PS5's game passes to `sceAgcCreateShader`, or null. The file is then the code that
    /// it passes beside that.
    pub header: *const u8,
    pub header_bytes: usize,
    /// Where that header lies in the game's memory, or 0 if that is where `header` points. It is needed
    /// after the call, which makes addresses of the header's pointers.
    pub header_address: u64,
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers and raw pointers.
unsafe impl Extensible for mersey_overrides {}

impl Default for mersey_overrides {
    fn default() -> Self {
        // SAFETY: any bytes are valid for it.
        Self {
            stage: MERSEY_NONE,
            user_sgprs: MERSEY_NONE,
            guest: MERSEY_NONE,
            ..unsafe { std::mem::zeroed() }
        }
    }
}

/// The one of `all` that has a number.
fn numbered<T: Copy>(number: u32, what: &str, all: &[T]) -> Result<T, String> {
    all.get(number as usize)
        .copied()
        .ok_or_else(|| format!("{number} is no {what}"))
}

unsafe fn overrides(given: *const mersey_overrides) -> Result<Overrides, String> {
    use {ImageView::*, NumberClass::*};
    let class = |number| numbered(number, "class", &[Float, Uint, Sint]);
    let views = [
        D1,
        D2,
        D3,
        Cube,
        D1Array,
        D2Array,
        CubeArray,
        D2Multisampled,
        D2MultisampledArray,
    ];
    let mut ours = Overrides::default();
    // SAFETY: they are the caller's structure and arrays.
    unsafe {
        let it = boundary::read(given, mersey_overrides::default());
        for register in array(it.registers, it.register_count) {
            let offset = register
                .offset
                .try_into()
                .map_err(|_| format!("{:#x} is no register", register.offset))?;
            ours.registers.push((offset, register.value));
        }
        for image in array(it.images, it.image_count) {
            ours.images.push((
                image.number,
                numbered(image.view, "view", &views)?,
                class(image.number_class)?,
            ));
        }
        for input in array(it.vertex_inputs, it.vertex_input_count) {
            ours.vertex_inputs.push((
                input.first_vgpr,
                input.components,
                class(input.number_class.into())?,
            ));
        }
        let code =
            |first: *const u8, count| (!first.is_null()).then(|| array(first, count).to_vec());
        ours.fetch_shader = code(it.fetch_shader, it.fetch_shader_bytes);
        ours.copy_shader = code(it.copy_shader, it.copy_shader_bytes);
        ours.header = code(it.header, it.header_bytes);
        ours.header_address = Some(match it.header_address {
            0 => it.header.addr() as u64,
            address => address,
        });
        ours.wave_size = Some(it.wave_size).filter(|&it| it != 0);
        ours.guest = match it.guest {
            MERSEY_NONE => None,
            MERSEY_GUEST_PS4 => Some(Console::Ps4),
            MERSEY_GUEST_PS5 => Some(Console::Ps5),
            other => return Err(format!("{other} is no guest")),
        };
        if it.stage != MERSEY_NONE {
            ours.stage = Some(stage(it.stage).ok_or(format!("{} is no stage", it.stage))?);
        }
        ours.user_sgprs = Some(it.user_sgprs).filter(|&it| it != MERSEY_NONE);
        ours.group_size = Some(it.group_size).filter(|&it| it != [0; 3]);
    }
    Ok(ours)
}

/// Fills in overrides that override nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_overrides_init(overrides: *mut mersey_overrides) -> bool {
    // SAFETY: it is the caller's structure.
    contain(|| unsafe { boundary::write(mersey_overrides::default(), overrides) })
}

/// Reads a `job.json` and the files that it names. `overrides` may be null. Of those, the registers apply,
/// and a stage is compiled alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_input_open_job(
    path: *const c_char,
    overrides: *const mersey_overrides,
    why: *mut c_char,
    capacity: usize,
) -> Option<Box<Input>> {
    // SAFETY: they are the caller's string, structure and buffer.
    unsafe {
        explain(why, capacity, || {
            Input::from_job(text(path, "path")?.as_ref(), &self::overrides(overrides)?)
                .map(Box::new)
                .map_err(|it| it.to_string())
        })
    }
}

/// Reads the bytes of a shader file, and infers the state that it does not hold. `overrides` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_input_create(
    bytes: *const u8,
    count: usize,
    overrides: *const mersey_overrides,
    why: *mut c_char,
    capacity: usize,
) -> Option<Box<Input>> {
    // SAFETY: they are the caller's array, structure and buffer.
    unsafe {
        explain(why, capacity, || {
            Input::from_shader_file(array(bytes, count), &self::overrides(overrides)?)
                .map(Box::new)
                .map_err(|it| it.to_string())
        })
    }
}

/// Its shaders do not need it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_input_destroy(input: Option<Box<Input>>) {
    drop(input);
}

/// The profile that a saved snapshot was made with, or null. It lasts as long as the input.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_input_profile(input: Option<&Input>) -> Option<&Profile> {
    input?.profile()
}

/// The `MERSEY_GUEST_` that it is from, or `MERSEY_NONE` for null. A compile follows this, whatever the
/// profile names.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_input_console(input: Option<&Input>) -> u32 {
    match input.map(Input::guest) {
        Some(Console::Ps4) => MERSEY_GUEST_PS4,
        Some(Console::Ps5) => MERSEY_GUEST_PS5,
        _ => MERSEY_NONE,
    }
}

unsafe extern "C" fn read_register(input: *mut c_void, offset: u16) -> u32 {
    // SAFETY: it is the input that `mersey_input_get_guest` named.
    unsafe { &*input.cast::<Input>() }.registers().get(offset)
}

unsafe extern "C" fn map_memory(input: *mut c_void, address: u64, bytes: *mut usize) -> *const u8 {
    // SAFETY: as above, and `bytes` is the caller's.
    unsafe {
        let mapped = (*input.cast::<Input>()).memory().bytes_at(address);
        boundary::lend(Some(mapped).filter(|it| !it.is_empty()), bytes.as_mut())
    }
}

/// Describes an input as a guest, to resolve a job as an emulator would. That lasts as long as the input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_input_get_guest(
    input: Option<&Input>,
    out: *mut mersey_guest,
) -> bool {
    contain(|| {
        let guest = mersey_guest {
            registers: std::ptr::null(),
            read_register: Some(read_register),
            map_memory: Some(map_memory),
            user: std::ptr::from_ref(input?).cast_mut().cast(),
            ..Guest::EMPTY.0
        };
        // SAFETY: it is the caller's structure.
        unsafe { boundary::write(guest, out) }
    })
}

/// The shaders of an input, or the failure to compile them.
pub struct mersey_shaders(Result<Vec<Shader>, Error>);

/// Compiles every stage of an input. Null only for a null argument, or for a bug in mersey.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_shaders_create(
    compiler: Option<&mut Compiler>,
    profile: Option<&Profile>,
    input: Option<&Input>,
) -> Option<Box<mersey_shaders>> {
    let (profile, input) = (profile?, input?);
    crate::compile::with_compiler(compiler?, |it| {
        mersey_shaders(it.compile_input(profile, input))
    })
}

/// Its shaders end with it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_shaders_destroy(shaders: Option<Box<mersey_shaders>>) {
    drop(shaders);
}

/// As `mersey_variant_shader`.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_shaders_get(
    shaders: Option<&mersey_shaders>,
    index: usize,
) -> Option<&Shader> {
    shaders?.0.as_ref().ok()?.get(index)
}

/// As `mersey_variant_error`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shaders_error(
    shaders: Option<&mersey_shaders>,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    contain(|| {
        // SAFETY: it is the caller's buffer.
        Some(unsafe {
            write_text(
                shaders?
                    .0
                    .as_ref()
                    .err()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
                out,
                capacity,
            )
        })
    })
}

/// As `mersey_variant_error_json`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shaders_error_json(
    shaders: Option<&mersey_shaders>,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    contain(|| {
        // SAFETY: it is the caller's buffer.
        Some(unsafe {
            write_text(
                serde_json::to_string(&shaders?.0.as_ref().err()).ok()?,
                out,
                capacity,
            )
        })
    })
}
