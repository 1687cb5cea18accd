//! What a step has to say about a function.

use mersey_interface::Cause;

/// The most diagnostics that one list keeps.
const MAX_DIAGNOSTICS: usize = 256;

/// Something that a step could not do, or not exactly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The guest instruction, if there is one to blame.
    pub origin: Option<u32>,
    /// The instruction whose effect shows the fault, if that is another.
    pub seen_at: Option<u32>,
    /// The kind of fault.
    pub cause: Cause,
    /// A sentence for people.
    pub message: String,
}

impl Diagnostic {
    /// One that blames an origin, or `None`.
    pub fn new(origin: impl Into<Option<u32>>, cause: Cause, message: impl Into<String>) -> Self {
        let (origin, message) = (origin.into(), message.into());
        Self {
            origin,
            seen_at: None,
            cause,
            message,
        }
    }
}

/// A list with no repeats.
#[derive(Debug, Default)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// Adds one, unless the list has it or is full.
    pub fn note(&mut self, origin: impl Into<Option<u32>>, cause: Cause, message: &str) {
        let origin = origin.into();
        let is_same = |it: &Diagnostic| it.origin == origin && it.message == message;
        if self.0.len() < MAX_DIAGNOSTICS && !self.0.iter().any(is_same) {
            self.0.push(Diagnostic::new(origin, cause, message));
        }
    }
}
