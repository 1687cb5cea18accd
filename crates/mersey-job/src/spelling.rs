//! What a user may have meant.

use mersey_gcn::Register;

/// `; did you mean ...?` for the nearest of some words, if any is near.
fn suggestion<T: AsRef<str>>(typed: &str, known: impl Iterator<Item = T>) -> String {
    const LONGEST: usize = 100;
    let typed = String::from_iter(typed.to_lowercase().chars().take(LONGEST));
    let nearest = known
        .map(|word| {
            (
                strsim::damerau_levenshtein(&typed, &word.as_ref().to_lowercase()),
                word,
            )
        })
        .min_by_key(|it| it.0);
    let near = nearest.filter(|it| it.0 <= typed.len() / 2);
    near.map_or(String::new(), |it| {
        format!("; did you mean `{}`?", it.1.as_ref())
    })
}

/// Says that no register has a name.
pub fn unknown_register(name: &str) -> String {
    let advice = suggestion(name, Register::named().map(|it| it.0.to_string()));
    format!(
        "there is no register named `{name}`{}",
        if advice.is_empty() {
            "; give AMD's name or a dword offset"
        } else {
            &advice
        }
    )
}

/// Serde's message, which for an unknown word quotes it and then those that it knows.
pub(crate) fn with_advice(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let mut quoted = message.split('`').skip(1).step_by(2);
    let advice = quoted
        .next()
        .filter(|_| message.starts_with("unknown "))
        .map(|typed| suggestion(typed, quoted));
    format!("{message}{}", advice.unwrap_or_default())
}

/// Reads an unsigned number in decimal or, after `0x`, in hex. `None` if it does not fit in `T`.
pub fn parse_number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    let text = text.trim();
    let value = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    value.ok()?.try_into().ok()
}
