//! `mersey devices`.

use mersey::Host;
use mersey_run::{Device, DeviceOptions, Error};

use crate::console::{Console, Result};

pub fn devices(console: &mut Console) -> Result<()> {
    let names = mersey_run::device_names()?;
    for (index, name) in names.iter().enumerate() {
        let mut options = DeviceOptions::default();
        options.selector = Some(index.to_string());
        let about = match Device::open(&options).map(|device| device.host().clone()) {
            Ok(host) if host.has(Host::default().features) => {
                format!("subgroups of {}", host.subgroup_size)
            }
            Ok(host) => format!(
                "subgroups of {}; it lacks {}",
                host.subgroup_size,
                (Host::default().features - host.features).names()
            ),
            Err(error) => format!("it cannot be used: {error}"),
        };
        console.print(format_args!("{index}: {name}\n   {about}\n"));
    }
    if names.is_empty() {
        Err(Error::NoDevice.into())
    } else {
        Ok(())
    }
}
