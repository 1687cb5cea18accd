//! The flags that several commands share.

mod compiler;
mod guest;
mod layout;
mod mode;

use mersey_job::parse_number;

pub use self::compiler::CompilerFlags;
pub use self::guest::{GuestFlags, hardware_stage, stage};
pub use self::mode::{ModeFlags, guest};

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
