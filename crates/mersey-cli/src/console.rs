//! What the command tells its user, and the exit status that follows from it.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::builder::styling::AnsiColor;
use mersey::Reflection;

/// A message that ends the work on an input, or the whole command.
pub struct Failure(String);

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(message: String) -> Self {
        Self(message)
    }

    /// Names the file on each line that is not indented, so that a search of a log finds it.
    pub fn at(path: &Path, cause: impl Display) -> Self {
        let (path, cause) = (format!("{}: ", path.display()), cause.to_string());
        let lines = cause.lines().map(|line| {
            let is_placed = line.starts_with(' ') || line.starts_with(&path);
            if is_placed {
                line.to_owned()
            } else {
                format!("{path}{line}")
            }
        });
        Self(Vec::from_iter(lines).join("\n"))
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// Names the file that an error is about.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> At<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Failure::at(path, cause))
    }
}

#[derive(Default)]
pub struct Console {
    failed: bool,
    closed: bool,
}

impl Console {
    /// Writes to standard output. A reader that has gone away is no error.
    pub fn print(&mut self, text: impl Display) {
        self.write(text.to_string().as_bytes());
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if self.closed {
            return;
        }
        let mut out = io::stdout().lock();
        if let Err(error) = out.write_all(bytes).and_then(|()| out.flush()) {
            self.closed = true;
            if error.kind() != ErrorKind::BrokenPipe {
                self.error(Failure(format!("standard output: {error}")));
            }
        }
    }

    /// Whether nobody reads standard output any more.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn error(&mut self, Failure(message): Failure) {
        self.failed = true;
        complain("error", AnsiColor::Red, &message);
    }

    /// Prints the failure, if there is one, so that the work can go on with the next input.
    pub fn report<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|failure| self.error(failure)).ok()
    }

    /// Says something that is neither a result nor a fault.
    pub fn note(&self, text: impl Display) {
        // If standard error fails, there is nowhere left to say so.
        let _ = writeln!(io::stderr(), "{text}");
    }

    pub fn warn(&self, path: &Path, message: impl Display) {
        complain("warning", AnsiColor::Yellow, &Failure::at(path, message).0);
    }

    pub fn warn_if_approximate(&self, path: &Path, reflection: &Reflection) {
        let stage = reflection.stage.short_name();
        for diagnostic in &reflection.approximations {
            self.warn(path, format_args!("{stage} is approximate: {diagnostic}"));
        }
    }

    pub fn status(&self) -> ExitCode {
        ExitCode::from(u8::from(self.failed))
    }
}

/// Ends the command, whose flags contradict each other.
pub fn wrong_call(message: &str) -> ! {
    clap::Error::raw(
        clap::error::ErrorKind::ArgumentConflict,
        format!("{message}\n"),
    )
    .exit()
}

/// Only a terminal gets the colour.
fn complain(severity: &str, color: AnsiColor, message: &str) {
    let (mut out, style) = (anstream::stderr().lock(), color.on_default().bold());
    for line in message.lines() {
        // If standard error fails, there is nowhere left to say so.
        let _ = if line.starts_with(' ') {
            writeln!(out, "{line}")
        } else {
            writeln!(out, "{style}{severity}:{style:#} {line}")
        };
    }
}
