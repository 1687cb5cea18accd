//! A brief run of the differential tester.

use mersey::Form;
use mersey_difftest::{Tester, random};
use mersey_vulkan::{Device, DeviceOptions};

#[test]
fn the_first_seeds_agree_in_every_form() {
    let device = Device::open(&DeviceOptions::default()).unwrap();
    let tester = Tester::new(&device);
    let mut compared = Vec::new();
    for seed in 0..100 {
        let runs = tester
            .check(&random(seed).0)
            .unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        compared.extend(runs.iter().filter(|run| run.compared).map(|run| run.form));
    }
    for form in [Form::Lane, Form::Wave] {
        let count = compared.iter().filter(|&&it| it == form).count();
        assert!(
            count >= 10,
            "only {count} shaders were compared in the {form} form"
        );
    }
}
