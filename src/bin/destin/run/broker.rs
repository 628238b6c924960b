//! An MQTT address as the input.

use std::path::Path;

use destin::io::Options;
#[cfg(feature = "mqtt")]
pub use destin::io::mqtt::Publisher;

use crate::failure::Result;
use crate::input::Input;

pub fn is_address(input: &Path) -> bool {
    ["mqtt://", "mqtts://"].iter().any(|scheme| input.to_string_lossy().starts_with(scheme))
}

/// Credentials come from the environment, where other users cannot see them.
#[cfg(feature = "mqtt")]
pub fn open(address: &Path, results: Option<String>, options: &Options) -> Result<(Input, Option<Publisher>)> {
    let mut subscription: destin::io::mqtt::Subscription = address.to_string_lossy().parse()?;
    let [user, password] = ["DESTIN_MQTT_USERNAME", "DESTIN_MQTT_PASSWORD"].map(|name| std::env::var(name).ok());
    subscription.credentials = user.map(|user| (user, password.unwrap_or_default()));
    subscription.results = results;
    let (reader, publisher) = subscription.open(options, |news| crate::console::say(news))?;
    Ok((Input::of_rows(reader), publisher))
}

#[cfg(not(feature = "mqtt"))]
pub fn open(_: &Path, _: Option<String>, _: &Options) -> Result<(Input, Option<Publisher>)> {
    Err(crate::failure::Failure::usage("this build has no MQTT; install destin with `--features mqtt`"))
}

/// Without the feature there can be none.
#[cfg(not(feature = "mqtt"))]
pub enum Publisher {}

#[cfg(not(feature = "mqtt"))]
impl Publisher {
    pub fn publish(&self, _: &[u8]) -> bool {
        match *self {}
    }

    pub fn close(self) {}
}
