//! Counts CPU instructions, which do not depend on what else the machine does.

use std::ffi::OsStr;
use std::process::Command;

use crate::{Result, sets};

/// Runs some work. Its instructions are counted if this program is run [so](of_self).
#[inline(never)]
pub fn counted(work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    std::hint::black_box(work())
}

/// The instructions of each call of [`counted`], when this program is run with some arguments.
pub fn of_self(args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<f64>> {
    let function = concat!(module_path!(), "::counted");
    of(function, Command::new(std::env::current_exe()?).args(args))
}

/// The instructions of each call of a function, when a command is run.
pub fn of(function: &str, command: &Command) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir()?;
    let dumps = folder.path().join("dump");
    let mut valgrind = Command::new("valgrind");
    valgrind.args([
        "--quiet",
        "--tool=callgrind",
        &format!("--toggle-collect={function}"),
        &format!("--dump-after={function}"),
        &format!("--callgrind-out-file={}", dumps.display()),
    ]);
    sets::run(valgrind.arg(command.get_program()).args(command.get_args()))?;
    let total = |path| {
        let dump = std::fs::read_to_string(path)?;
        let total = dump.lines().find_map(|line| line.strip_prefix("totals: "));
        Ok(total.ok_or("callgrind's dump has no total")?.parse()?)
    };
    let paths = (1..).map(|number| dumps.with_extension(format!("{number}")));
    match paths.take_while(|it| it.exists()).map(total).collect() {
        Ok::<Vec<_>, _>(totals) if totals.is_empty() => {
            Err(format!("callgrind saw no call of {function}").into())
        }
        totals => totals,
    }
}
