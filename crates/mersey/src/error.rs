//! Why there is no shader.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Cause, Diagnostic, Stage};

/// Every cause of a failure. It displays as a line for each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    stage: Option<Stage>,
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub(crate) fn new(cause: Cause, message: impl ToString) -> Self {
        let diagnostics = vec![Diagnostic::new(cause, message.to_string())];
        Self {
            stage: None,
            diagnostics,
        }
    }

    pub(crate) fn in_stage(stage: Stage, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            stage: Some(stage),
            diagnostics,
        }
    }

    /// The stage that failed, unless the fault lies in the input as a whole.
    pub fn stage(&self) -> Option<Stage> {
        self.stage
    }

    /// What went wrong, and where. There is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, diagnostic) in self.diagnostics.iter().enumerate() {
            if at > 0 {
                writeln!(f)?;
            }
            if let Some(stage) = self.stage {
                write!(f, "{stage}: ")?;
            }
            write!(f, "{diagnostic}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
