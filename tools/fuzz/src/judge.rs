//! Whether a shader that mersey returned is valid.

use std::ffi::{CStr, c_char, c_int, c_void};

use mersey::Shader;
use mersey::adreno::Generation;
use mersey_adreno_isa::{Gpu, disassemble_instruction};

/// `SPV_ENV_VULKAN_1_3`.
const VULKAN_1_3: c_int = 25;

#[repr(C)]
struct Diagnostic {
    position: [usize; 3],
    message: *const c_char,
}

#[link(name = "SPIRV-Tools", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {
    safe fn spvContextCreate(environment: c_int) -> *mut c_void;
    fn spvValidateBinary(
        context: *const c_void,
        words: *const u32,
        count: usize,
        diagnostic: *mut *const Diagnostic,
    ) -> c_int;
}

thread_local! {
    static CONTEXT: *mut c_void = spvContextCreate(VULKAN_1_3);
}

fn validate(words: &[u32]) {
    let mut diagnostic = std::ptr::null();
    // SAFETY: the context is never freed, and a failure leaves a diagnostic with a string.
    unsafe {
        if CONTEXT.with(|&context| {
            spvValidateBinary(context, words.as_ptr(), words.len(), &raw mut diagnostic)
        }) != 0
        {
            panic!(
                "invalid SPIR-V: {}",
                CStr::from_ptr((*diagnostic).message).to_string_lossy()
            );
        }
    }
}

/// Panics unless Khronos's validator takes the module, or each word of machine code is an
/// instruction.
pub fn judge(shader: &Shader) {
    let Some((program, halves)) = shader
        .reflection()
        .adreno
        .as_ref()
        .zip(shader.machine_code())
    else {
        return validate(shader.spirv());
    };
    let gpu = if program.generation == Generation::A4xx {
        Gpu::A420
    } else {
        Gpu::A630
    };
    for &[low, high] in halves.as_chunks().0 {
        let word = u64::from(high) << 32 | u64::from(low);
        assert_eq!(
            disassemble_instruction(gpu, word).map(|it| it.stray_bits),
            Some(0),
            "invalid word {word:016x}"
        );
    }
}
