//! `mersey check`: runs a suite on a device, and finds the quirks of its driver.

mod suite;
mod worker;

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use indicatif::ProgressBar;
use mersey::{Host, Quirks};

use self::suite::Probe;
use self::worker::{Description, Verdict, Worker};
use crate::console::{Console, Failure, Result};
use crate::outputs::{Output, write_all};

#[derive(clap::Args)]
pub struct Arguments {
    /// The Vulkan device, by index or by part of its name [default: a GPU, or else lavapipe]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Where mersey-check.txt and mersey-host.json go
    #[arg(long, value_name = "DIR", default_value = ".")]
    out_dir: PathBuf,
    /// Work around no fault of the driver, so that each shows as a failure
    #[arg(long)]
    no_quirks: bool,
    /// How long the driver may take over one case
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// Run cases for another process
    #[arg(long, hide = true)]
    worker: bool,
}

impl Arguments {
    fn start_worker(&self) -> std::result::Result<(Worker, Description), String> {
        let start = || {
            let mut command = Command::new(std::env::current_exe()?);
            command
                .args(["check", "--worker"])
                .args(self.device.iter().map(|it| format!("--device={it}")));
            Worker::start(command, Duration::from_secs(self.timeout))
        };
        let mut worker =
            start().map_err(|error| format!("cannot start another process: {error}"))?;
        let description = worker.answer()?;
        Ok((worker, description))
    }
}

/// Runs a probe, and corrects the host by what that shows. It gives the verdict for that host, and what
/// was found.
fn probe(
    probe: Probe,
    host: &mut Host,
    mut run: impl FnMut(&Host) -> Verdict,
) -> (Verdict, Option<String>) {
    let (mut hopeful, mut cautious) = (host.clone(), host.clone());
    let finding = match probe {
        Probe::Quirk(quirk) | Probe::Limit(quirk) => {
            hopeful.quirks -= quirk;
            cautious.quirks |= quirk;
            format!("it has the quirk {}", quirk.names())
        }
        Probe::Feature(feature) => {
            cautious.features -= feature;
            format!("it lacks {}", feature.names())
        }
    };
    let first = run(&hopeful);
    if !matches!(first, Verdict::Failed(_)) || hopeful == cautious {
        // A quirk that is known stays, since a probe cannot show that there is no fault.
        return (if hopeful == *host { first } else { run(host) }, None);
    }
    let second = match (probe, run(&cautious)) {
        (Probe::Limit(_), Verdict::Failed(_)) => {
            Verdict::Skipped("there is no way round it".into())
        }
        (_, Verdict::Failed(_)) => return (first, None),
        (_, verdict) => verdict,
    };
    *host = cautious;
    (second, Some(finding))
}

pub fn check(arguments: &Arguments, console: &mut Console) -> Result<()> {
    if arguments.worker {
        return worker::serve(arguments.device.clone(), console);
    }
    let (
        worker,
        Description {
            name,
            driver,
            mut host,
        },
    ) = arguments.start_worker().map_err(Failure::new)?;
    if arguments.no_quirks {
        host.quirks = Quirks::empty();
    }
    let (system, version) = (
        format!("{} on {}", std::env::consts::OS, std::env::consts::ARCH),
        env!("CARGO_PKG_VERSION"),
    );
    let mut report = format!("mersey {version}, {system}\n{name}, with {driver}\n\n");
    console.print(format_args!("checking {name}\n"));

    let (cases, mut worker) = (suite::cases(), Some(worker));
    let (progress, mut counts) = (ProgressBar::new(cases.len() as u64), [0; 3]);
    for (number, case) in progress.wrap_iter(cases.iter().enumerate()) {
        // A driver that has failed may be in any state, so the next case gets a new one.
        let mut run = |host: &Host| {
            let mut own = match worker
                .take()
                .map_or_else(|| arguments.start_worker().map(|it| it.0), Ok)
            {
                Ok(own) => own,
                Err(cause) => return Verdict::Failed(cause),
            };
            let verdict = own.run(number, host);
            worker = (!matches!(verdict, Verdict::Failed(_))).then_some(own);
            verdict
        };
        let (verdict, finding) = match case.probe.filter(|_| !arguments.no_quirks) {
            Some(it) => probe(it, &mut host, run),
            None => (run(&host), None),
        };
        let (kind, line) = match &verdict {
            Verdict::Passed => (0, format!("passed: {}", case.title)),
            Verdict::Skipped(why) => (1, format!("skipped: {}: {why}", case.title)),
            Verdict::Failed(why) => (2, format!("failed: {}: {why}", case.title)),
        };
        counts[kind] += 1;
        writeln!(report, "{line}")?;
        if let Verdict::Failed(why) = verdict {
            progress.suspend(|| console.error(Failure::new(format!("{}: {why}", case.title))));
        }
        if let Some(finding) = finding {
            writeln!(report, "  {finding}")?;
            progress.suspend(|| console.print(format_args!("{finding}\n")));
        }
    }
    progress.finish_and_clear();

    let ([passed, skipped, failed], json) = (counts, serde_json::to_string_pretty(&host)? + "\n");
    let summary = format!("{passed} passed, {skipped} skipped, {failed} failed\n");
    console.print(&summary);
    let files = [
        ("mersey-check.txt", format!("{report}\n{summary}\n{json}")),
        ("mersey-host.json", json),
    ];
    let files = files.map(|(name, text)| Output {
        path: arguments.out_dir.join(name),
        bytes: text.into(),
    });
    write_all(&files)?;
    files
        .iter()
        .for_each(|it| console.print(format_args!("{}\n", it.path.display())));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_finds_a_quirk_only_if_that_mends_the_case() {
        let (quirk, failed) = (Quirks::LOSES_LOOP_VALUES, Verdict::Failed("wrong".into()));
        for (passes_without, passes_with, is_found) in [
            (true, true, false),
            (false, true, true),
            (false, false, false),
        ] {
            let mut host = Host::default();
            let (verdict, _) = probe(Probe::Quirk(quirk), &mut host, |host| {
                match [passes_without, passes_with][usize::from(host.quirks == quirk)] {
                    true => Verdict::Passed,
                    false => failed.clone(),
                }
            });
            assert_eq!(
                (host.quirks == quirk, verdict == failed),
                (is_found, !passes_with)
            );
        }
    }
}
