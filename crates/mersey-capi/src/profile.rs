//! The device and the options.

use std::ffi::c_char;

use mersey::adreno::Generation;
use mersey::{
    Denormals, Features, Form, FormatSet, Host, Layout, Options, Preset, Profile, Quirks,
    SpirvVersion,
};

use crate::boundary::{self, Extensible, contain, explain};

/// A Vulkan device, as far as it shapes the SPIR-V.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_host {
    pub size: usize,
    /// The `MERSEY_FEATURE_` bits that are enabled on it.
    pub features: u64,
    /// The `MERSEY_QUIRK_` bits of its driver.
    pub quirks: u32,
    /// A power of two from 4 to 128.
    pub subgroup_size: u32,
    /// Usually `minStorageBufferOffsetAlignment`, and at least 4.
    pub buffer_alignment: u32,
    /// `maxComputeSharedMemorySize`.
    pub max_shared_bytes: u32,
    /// The formats that it can sample, with a linear filter unless they hold integers: bit `f % 64`
    /// of element `f / 64` for each `VkFormat` `f`. The shader converts the others.
    pub sampled_formats: [u64; 3],
    /// The same for storage images.
    pub storage_formats: [u64; 3],
    /// `maxComputeWorkGroupInvocations`, or less if a group cannot be that long along x and y.
    pub max_group_invocations: u32,
    /// A `MERSEY_DENORMALS_`: what it does with denormal 32-bit floats, unless it is told.
    pub denormals32: u16,
    /// The same for doubles.
    pub denormals64: u16,
    /// How many locations a fragment shader can read: a quarter of `maxFragmentInputComponents`.
    pub max_locations: u32,
    /// 4 or 6 if the shaders are to be machine code for an Adreno a4xx or a6xx, and otherwise 0. The fields
    /// above must then stay as `mersey_host_init` gave them.
    pub adreno: u16,
    /// For an a4xx, a bit for each texture slot that holds ASTC in sRGB.
    pub astc_srgb: u16,
}

/// The part of a pipeline layout that one stage may use.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_stage_layout {
    pub set: u32,
    pub first_binding: u32,
    /// How far each binding's number is above the last.
    pub binding_step: u32,
    pub max_bindings: u32,
    pub push_offset: u32,
    /// A shader with more constants than this has them all in a buffer.
    pub push_bytes: u32,
    /// The most uniform buffers. Storage buffers serve past this.
    pub uniform_buffers: u32,
}

/// Fail rather than give an approximate shader.
pub const MERSEY_OPTION_STRICT: u32 = 1 << 0;
/// Trade GCN's exact float rules for speed.
pub const MERSEY_OPTION_RELAXED_FLOATS: u32 = 1 << 1;
/// Flush denormals with code in the shader, even on a host that could do it.
pub const MERSEY_OPTION_FLUSH_DENORMALS: u32 = 1 << 2;
/// Fetch vertex attributes in the shader, and not as Vulkan inputs.
pub const MERSEY_OPTION_FETCH_IN_SHADER: u32 = 1 << 3;
/// Name resources and values in the SPIR-V.
pub const MERSEY_OPTION_DEBUG_NAMES: u32 = 1 << 4;
/// The guest is a PS4 Pro in Neo mode.
pub const MERSEY_OPTION_NEO: u32 = 1 << 5;
/// Store each module's reflection in it, for `mersey_reflect`.
pub const MERSEY_OPTION_DESCRIBE: u32 = 1 << 6;
/// Read the formats of buffers in the shader, so that one variant serves them all.
pub const MERSEY_OPTION_FORMATS_AT_RUN_TIME: u32 = 1 << 7;
/// Rule out no path by the contents of constant buffers, which the GPU may just have written.
pub const MERSEY_OPTION_CONSTANTS_ON_GPU: u32 = 1 << 8;
/// Embed the guest's listing as the source, with an `OpLine` for each instruction.
pub const MERSEY_OPTION_DEBUG_INFO: u32 = 1 << 9;
/// List each unmapped page that a shader touches among its misses.
pub const MERSEY_OPTION_PAGE_FAULTS: u32 = 1 << 10;
/// An invocation that `loop_turns` ends stores 1 to `MERSEY_RESOURCE_OVERRUN`.
pub const MERSEY_OPTION_FLAGS_OVERRUN: u32 = 1 << 11;
/// The shader swaps the components of every colour target, even where a format of Vulkan could.
pub const MERSEY_OPTION_SWAP_IN_SHADER: u32 = 1 << 12;
/// The pipeline gives the guest's range of depth, by `VK_EXT_depth_clip_control`.
pub const MERSEY_OPTION_DEPTH_CLIP_CONTROL: u32 = 1 << 13;
/// Images and targets may have another resolution than the guest's: see docs/scaling.md.
pub const MERSEY_OPTION_SCALING: u32 = 1 << 14;
/// The guest is a PS5, and not a PS4.
pub const MERSEY_OPTION_PS5: u32 = 1 << 15;
/// For `mersey_options.form`: the cheapest form that is exact.
pub const MERSEY_FORM_ANY: u32 = 0xffff_ffff;

/// How to compile.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_options {
    pub size: usize,
    /// Null, or exceptions as JSON, by each program's id in decimal: `{"1234": {"form": "wave",
    /// "relaxed_floats": true, "loop_turns": 100000, "spirv": [119734787]}}`.
    pub tweaks: *const c_char,
    /// `MERSEY_OPTION_` bits.
    pub flags: u32,
    /// A `MERSEY_FORM_`.
    pub form: u32,
    /// From 3 to 6.
    pub spirv_minor_version: u32,
    /// Nothing reads it.
    pub unused: u32,
    /// If not 0, an invocation ends once its loops have gone round this often.
    pub loop_turns: u32,
    /// By `MERSEY_HOST_STAGE_`. A mesh shader has the place of the geometry shader.
    pub layout: [mersey_stage_layout; 6],
    /// If not 0, the page table is flat, and covers addresses of this many bits: from 15 to 40.
    pub flat_page_table: u32,
    /// The descriptor set of the heap.
    pub heap_set: u32,
    /// Keeps the size a multiple of 8, so that a later field cannot lie in padding.
    pub reserved: u32,
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers.
unsafe impl Extensible for mersey_host {}
// SAFETY: as above, and a raw pointer.
unsafe impl Extensible for mersey_options {}

const ADRENOS: [(u16, &str, Generation); 2] =
    [(4, "a4xx", Generation::A4xx), (6, "a6xx", Generation::A6xx)];

impl From<Host> for mersey_host {
    fn from(host: Host) -> Self {
        Self {
            size: 0,
            features: host.features.bits(),
            quirks: host.quirks.bits(),
            subgroup_size: host.subgroup_size,
            buffer_alignment: host.buffer_alignment,
            max_shared_bytes: host.max_shared_bytes,
            sampled_formats: host.sampled_formats.bits(),
            storage_formats: host.storage_formats.bits(),
            max_group_invocations: host.max_group_invocations,
            denormals32: host.denormals32 as u16,
            denormals64: host.denormals64 as u16,
            max_locations: host.max_locations,
            adreno: ADRENOS
                .iter()
                .find(|it| Some(it.2) == host.adreno.map(|it| it.generation))
                .map_or(0, |it| it.0),
            astc_srgb: host.adreno.map_or(0, |it| it.astc_srgb),
        }
    }
}

impl From<mersey_host> for Host {
    fn from(given: mersey_host) -> Self {
        let denormals = |number| {
            let mut known = [Denormals::Flushed, Denormals::Kept].into_iter();
            known.find(|&it| it as u16 == number).unwrap_or_default()
        };
        let mut host = Self::default();
        host.features = Features::from_bits_truncate(given.features);
        host.quirks = Quirks::from_bits_truncate(given.quirks);
        host.subgroup_size = given.subgroup_size;
        host.buffer_alignment = given.buffer_alignment;
        host.max_shared_bytes = given.max_shared_bytes;
        host.sampled_formats = FormatSet::from_bits(given.sampled_formats);
        host.storage_formats = FormatSet::from_bits(given.storage_formats);
        host.max_group_invocations = given.max_group_invocations;
        // A program that fills each field that it knows leaves this one 0.
        if given.max_locations != 0 {
            host.max_locations = given.max_locations;
        }
        host.denormals32 = denormals(given.denormals32);
        host.denormals64 = denormals(given.denormals64);
        host.adreno = ADRENOS
            .iter()
            .find(|it| it.0 == given.adreno)
            .map(|it| it.2.into());
        host.adreno
            .iter_mut()
            .for_each(|it| it.astc_srgb = given.astc_srgb);
        host
    }
}

fn stage_layouts(mut all: Layout) -> [mersey_stage_layout; 6] {
    let mut layout = all.stages_mut().map(|it| mersey_stage_layout {
        set: it.set,
        first_binding: it.first_binding,
        binding_step: it.binding_step,
        max_bindings: it.max_bindings,
        push_offset: it.push_offset,
        push_bytes: it.push_bytes,
        uniform_buffers: it.uniform_buffers,
    });
    std::array::from_fn(|_| layout.next().expect("a layout has six stages"))
}

impl Default for mersey_options {
    fn default() -> Self {
        Self::laid_out_as(Options::default())
    }
}

impl mersey_options {
    /// The defaults, with the descriptor sets of some options.
    pub(crate) fn laid_out_as(options: Options) -> Self {
        Self {
            size: 0,
            tweaks: std::ptr::null(),
            flags: 0,
            form: MERSEY_FORM_ANY,
            spirv_minor_version: options.spirv_version as u32,
            unused: 0,
            flat_page_table: 0,
            heap_set: options.heap_set,
            loop_turns: 0,
            layout: stage_layouts(options.layout),
            reserved: 0,
        }
    }

    unsafe fn read(&self) -> Result<Options, String> {
        use SpirvVersion::*;
        let mut options = Options::default();
        if self.flags & MERSEY_OPTION_PS5 != 0 {
            options.guest = mersey::Console::Ps5;
        }
        for (flag, option) in [
            (MERSEY_OPTION_STRICT, &mut options.strict),
            (MERSEY_OPTION_RELAXED_FLOATS, &mut options.relaxed_floats),
            (MERSEY_OPTION_FLUSH_DENORMALS, &mut options.flush_denormals),
            (MERSEY_OPTION_FETCH_IN_SHADER, &mut options.fetch_in_shader),
            (MERSEY_OPTION_DEBUG_NAMES, &mut options.debug_names),
            (MERSEY_OPTION_DEBUG_INFO, &mut options.debug_info),
            (MERSEY_OPTION_NEO, &mut options.neo),
            (MERSEY_OPTION_FLAGS_OVERRUN, &mut options.flags_overrun),
            (MERSEY_OPTION_SWAP_IN_SHADER, &mut options.swap_in_shader),
            (
                MERSEY_OPTION_DEPTH_CLIP_CONTROL,
                &mut options.depth_clip_control,
            ),
            (MERSEY_OPTION_SCALING, &mut options.scaling),
            (MERSEY_OPTION_PAGE_FAULTS, &mut options.page_faults),
            (MERSEY_OPTION_DESCRIBE, &mut options.describe),
            (
                MERSEY_OPTION_FORMATS_AT_RUN_TIME,
                &mut options.formats_at_run_time,
            ),
            (
                MERSEY_OPTION_CONSTANTS_ON_GPU,
                &mut options.constants_on_gpu,
            ),
        ] {
            *option = self.flags & flag != 0;
        }
        options.form = [Form::Lane, Form::Subgroup, Form::Wave]
            .into_iter()
            .find(|&it| it as u32 == self.form);
        if options.form.is_none() && self.form != MERSEY_FORM_ANY {
            return Err(format!("{} is no form", self.form));
        }
        let version = [V1_3, V1_4, V1_5, V1_6]
            .into_iter()
            .find(|&it| it as u32 == self.spirv_minor_version);
        options.spirv_version = version.ok_or("the minor version of SPIR-V must be from 3 to 6")?;
        options.loop_turns = Some(self.loop_turns).filter(|&it| it != 0);
        options.flat_page_table =
            (self.flat_page_table != 0).then(|| self.flat_page_table.try_into().unwrap_or(u8::MAX));
        options.heap_set = self.heap_set;
        for (ours, given) in options.layout.stages_mut().zip(self.layout) {
            (ours.set, ours.first_binding, ours.binding_step) =
                (given.set, given.first_binding, given.binding_step);
            (ours.push_offset, ours.push_bytes) = (given.push_offset, given.push_bytes);
            (ours.max_bindings, ours.uniform_buffers) = (given.max_bindings, given.uniform_buffers);
        }
        if !self.tweaks.is_null() {
            // SAFETY: it is the caller's string.
            let json = unsafe { boundary::text(self.tweaks, "text of the tweaks") }?;
            options.tweaks =
                serde_json::from_str(json).map_err(|error| format!("the tweaks: {error}"))?;
        }
        Ok(options)
    }
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn mersey_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Describes a family of devices: "nvidia", "amd", "intel", "apple" or "adreno". With a null
/// `preset`, a desktop GPU with subgroups of 32. With "a4xx" or "a6xx", an Adreno that is to get machine code.
/// False for any other name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_host_init(host: *mut mersey_host, preset: *const c_char) -> bool {
    // SAFETY: they are the caller's string and structure.
    contain(|| unsafe {
        let named = || {
            let name = boundary::text(preset, "preset").ok()?;
            let presets = Preset::ALL.iter().map(|&it| (it.name(), Host::from(it)));
            let mut all = presets.chain(ADRENOS.map(|it| (it.1, it.2.into())));
            Some(all.find(|it| it.0.eq_ignore_ascii_case(name))?.1)
        };
        boundary::write(
            if preset.is_null() {
                Host::default()
            } else {
                named()?
            }
            .into(),
            host,
        )
    })
}

/// Reads a host from JSON, such as the file that `mersey check` writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_host_read_json(
    host: *mut mersey_host,
    json: *const c_char,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's structure, string and buffer.
    unsafe {
        explain(why, capacity, || {
            let text = boundary::text(json, "JSON")?.trim_start_matches('\u{feff}');
            let read: Host = serde_json::from_str(text).map_err(|error| error.to_string())?;
            boundary::required(boundary::write(read.into(), host), "host")
        })
    }
    .is_some()
}

/// Fills in the default options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_options_init(options: *mut mersey_options) -> bool {
    // SAFETY: it is the caller's structure.
    contain(|| unsafe { boundary::write(mersey_options::default(), options) })
}

/// Puts every stage in one set, as push descriptors need. The five stages of a draw take turns: in
/// pipeline order, they start at `first_binding` and the four numbers after it, and step by 5.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_options_use_one_set(
    options: *mut mersey_options,
    set: u32,
    first_binding: u32,
) -> bool {
    let layout = stage_layouts(Layout::in_one_set(set, first_binding));
    // SAFETY: it is the caller's structure.
    contain(|| unsafe {
        let given = boundary::read(options, mersey_options::default());
        boundary::write(mersey_options { layout, ..given }, options)
    })
}

/// Makes the profile that every compile for one device shares. A null `host` or `options` stands
/// for the default. Null if they are not valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_profile_create(
    host: *const mersey_host,
    options: *const mersey_options,
    why: *mut c_char,
    capacity: usize,
) -> Option<Box<Profile>> {
    // SAFETY: they are the caller's structures and buffer.
    unsafe {
        explain(why, capacity, || {
            let options = boundary::read(options, mersey_options::default()).read()?;
            let profile =
                Profile::new(boundary::read(host, Host::default().into()).into(), options);
            profile.check().map_err(|error| error.to_string())?;
            Ok(Box::new(profile))
        })
    }
}

/// A hash of the device, the options and this build of mersey.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_profile_fingerprint(profile: Option<&Profile>) -> u64 {
    profile.map_or(0, Profile::fingerprint)
}

/// Describes its device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_profile_get_host(
    profile: Option<&Profile>,
    out: *mut mersey_host,
) -> bool {
    // SAFETY: it is the caller's structure.
    contain(|| unsafe { boundary::write(profile?.host().clone().into(), out) })
}

/// Its `host` and its `options`, as JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_profile_json(
    profile: Option<&Profile>,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    contain(|| {
        let json = serde_json::json!({ "host": profile?.host(), "options": profile?.options() });
        // SAFETY: it is the caller's buffer.
        Some(unsafe { boundary::write_text(json, out, capacity) })
    })
}

/// What was made with a profile can outlive it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_profile_destroy(profile: Option<Box<Profile>>) {
    drop(profile);
}
