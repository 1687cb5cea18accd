//! Runs folders of jobs that are kept outside the repository.

use std::{env, fs};

use mersey_job::{JOB_FILE, Job, Work};
use mersey_sim::{Order, Settings};

#[test]
#[ignore = "needs MERSEY_CORPUS: folders of jobs, separated by colons"]
fn every_compute_job_gives_its_expected_results() {
    let folders = env::var_os("MERSEY_CORPUS").expect("MERSEY_CORPUS is not set");
    let entries = env::split_paths(&folders).flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = entries.map(|entry| entry.unwrap().path().join(JOB_FILE));
    let (mut count, mut failures) = (0, Vec::new());
    for path in paths.filter(|path| path.is_file()) {
        let job = Job::load(&path).unwrap();
        if !matches!(job.work, Some(Work::Dispatch(_))) {
            continue;
        }
        count += 1;
        for order in [Order::Forward, Order::Backward] {
            let mut settings = Settings::default();
            settings.order = order;
            let faults = match mersey_sim::run(&job, &settings) {
                Ok(results) => job
                    .check(&results)
                    .iter()
                    .map(|it| it.to_string())
                    .collect(),
                Err(error) => vec![error.to_string()],
            };
            let path = path.display();
            failures.extend(faults.iter().map(|it| format!("{path} ({order:?}): {it}")));
        }
    }
    println!("{count} compute jobs");
    assert!(count > 0, "no compute job was found");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
