//! The process that runs cases, so that a driver which crashes or hangs takes only that with it.
//!
//! It answers in lines of JSON behind a mark, since drivers print too. Its first line describes the
//! device. Then it reads the number of a case and a host from each line, and gives a verdict.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use mersey::{Cause, Host, Profile};
use mersey_run::{Device, DeviceOptions, Error};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::suite::{self, Case};
use crate::console::{Console, Result};

const MARK: &str = "mersey check: ";
/// How many of a driver's last lines explain its crash.
const LAST_WORDS: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Description {
    pub name: String,
    pub driver: String,
    pub host: Host,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    /// mersey says that the host cannot run it exactly.
    Skipped(String),
    Failed(String),
}

fn judge(device: &Device, case: &Case, host: Host) -> Verdict {
    let (job, mut options) = match case.job() {
        Ok(job) => (job, device.options()),
        Err(error) => return Verdict::Failed(error.to_string()),
    };
    options.form = case.form;
    let stages = match mersey_run::compile(&Profile::new(host, options), &job) {
        Ok(stages) => stages,
        Err(Error::Compile(error))
            if error
                .diagnostics()
                .iter()
                .all(|it| it.cause == Cause::MissingFeature) =>
        {
            return Verdict::Skipped(error.to_string());
        }
        Err(error) => return Verdict::Failed(error.to_string()),
    };
    let excuse = stages
        .iter()
        .find_map(|it| it.reflection().approximations.first());
    match (
        device.execute(&job, &stages).map(|it| job.check(&it).pop()),
        excuse,
    ) {
        (Ok(None), _) => Verdict::Passed,
        (Ok(Some(_)), Some(excuse)) => Verdict::Skipped(excuse.message.clone()),
        (Ok(Some(mismatch)), None) => Verdict::Failed(mismatch.to_string()),
        (Err(error), _) => Verdict::Failed(error.to_string()),
    }
}

/// The worker's own side.
pub fn serve(selector: Option<String>, console: &mut Console) -> Result<()> {
    let mut options = DeviceOptions::default();
    options.selector = selector;
    let (device, cases) = (Device::open(&options)?, suite::cases());
    let (name, driver, host) = (
        device.name().into(),
        device.driver().into(),
        device.host().clone(),
    );
    console.print(format_args!(
        "\n{MARK}{}\n",
        serde_json::to_string(&Description { name, driver, host })?
    ));
    for line in io::stdin().lines() {
        let (number, host): (usize, Host) = serde_json::from_str(&line?)?;
        let verdict = cases.get(number).map(|case| judge(&device, case, host));
        console.print(format_args!(
            "\n{MARK}{}\n",
            serde_json::to_string(&verdict)?
        ));
    }
    Ok(())
}

/// A worker, as the process that started it sees it. It is ended when this is dropped.
pub struct Worker {
    child: Child,
    lines: Receiver<String>,
    patience: Duration,
}

impl Worker {
    pub fn start(mut command: Command, patience: Duration) -> io::Result<Self> {
        let (output, input) = io::pipe()?;
        let child = command
            .stdin(Stdio::piped())
            .stdout(input.try_clone()?)
            .stderr(input)
            .spawn()?;
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(output)
                .split(b'\n')
                .map_while(io::Result::ok);
            lines.try_for_each(|it| sender.send(String::from_utf8_lossy(&it).trim().into()))
        });
        Ok(Self {
            child,
            lines,
            patience,
        })
    }

    /// Its next answer, or what became of it.
    pub fn answer<T: DeserializeOwned>(&mut self) -> std::result::Result<T, String> {
        let (start, mut said) = (Instant::now(), Vec::new());
        let end = loop {
            match self
                .patience
                .checked_sub(start.elapsed())
                .map(|left| self.lines.recv_timeout(left))
            {
                Some(Ok(line)) => match line.strip_prefix(MARK) {
                    Some(json) => return serde_json::from_str(json).map_err(|it| it.to_string()),
                    None if line.is_empty() => {}
                    None => {
                        said.drain(..said.len().saturating_sub(LAST_WORDS - 1));
                        said.push(line);
                    }
                },
                None | Some(Err(RecvTimeoutError::Timeout)) => {
                    break format!("the driver did not answer within {:?}", self.patience);
                }
                Some(Err(RecvTimeoutError::Disconnected)) => {
                    match self.child.wait().map_err(|it| it.to_string())? {
                        // The worker has said why.
                        status if status.code() == Some(1) && !said.is_empty() => {
                            return Err(said.join("\n  ").replacen("error: ", "", 1));
                        }
                        status => break format!("the driver crashed ({status})"),
                    }
                }
            }
        };
        Err(said.iter().fold(end, |text, line| text + "\n  " + line))
    }

    pub fn run(&mut self, number: usize, host: &Host) -> Verdict {
        let request = serde_json::json!([number, host]);
        // If it has gone, its answer says how.
        _ = self
            .child
            .stdin
            .as_mut()
            .map(|it| writeln!(it, "{request}"));
        self.answer().unwrap_or_else(Verdict::Failed)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A process that hangs in the kernel may never end, so it is not waited for.
        _ = self.child.kill();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn verdict(script: &str, seconds: f32) -> Verdict {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read request; {script}")]);
        Worker::start(shell, Duration::from_secs_f32(seconds))
            .unwrap()
            .run(0, &Host::default())
    }

    #[test]
    fn a_worker_may_chatter_crash_or_hang() {
        assert_eq!(
            verdict("echo noise; echo 'mersey check: \"Passed\"'", 60.0),
            Verdict::Passed
        );
        let Verdict::Failed(crash) = verdict("echo last words >&2; kill -KILL $$", 60.0) else {
            panic!("it crashed")
        };
        assert!(
            crash.contains("crashed") && crash.ends_with("last words"),
            "{crash}"
        );
        for script in ["exec sleep 60", "exec yes"] {
            assert!(
                matches!(verdict(script, 0.1), Verdict::Failed(it) if it.contains("did not answer"))
            );
        }
    }
}
