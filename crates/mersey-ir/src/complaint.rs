//! What a back end has to say about a function.

use mersey_interface::Cause;

/// Something that the back end could not do, or not exactly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint {
    /// The guest instruction, if there is one to blame.
    pub origin: Option<u32>,
    /// The kind of fault.
    pub cause: Cause,
    /// A sentence for people.
    pub message: String,
}
