//! An MQTT address as the input.

use std::path::{Path, PathBuf};

use destin::io::Options;
#[cfg(feature = "mqtt")]
pub use destin::io::mqtt::Session;

use crate::failure::{Failure, Result};
use crate::input::Input;

#[derive(clap::Args)]
#[command(next_help_heading = "MQTT")]
pub struct BrokerArgs {
    /// Also send each result as JSON to this topic of the input's broker
    #[arg(long, value_name = "TOPIC")]
    pub publish: Option<String>,
    /// The name of the session that the broker keeps [default: made of the machine's name, the address and --save]
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// A client certificate in PEM, for mqtts://
    #[arg(long, value_name = "FILE")]
    pub client_cert: Option<PathBuf>,
    /// Its private key in PEM [default: in the certificate's file]
    #[arg(long, value_name = "FILE", requires = "client_cert")]
    pub client_key: Option<PathBuf>,
}

pub fn is_address(input: &Path) -> bool {
    ["mqtt://", "mqtts://"].iter().any(|scheme| input.to_string_lossy().starts_with(scheme))
}

impl BrokerArgs {
    /// For any other input.
    pub fn check_unused(&self) -> Result<()> {
        let is_used = self.publish.is_some() || self.client_id.is_some() || self.client_cert.is_some();
        if is_used {
            Err(Failure::usage("--publish, --client-id and --client-cert need an mqtt:// input"))
        } else {
            Ok(())
        }
    }

    /// A run that saves its model has a successor, for which the broker keeps messages too.
    #[cfg(feature = "mqtt")]
    pub fn open(&self, address: &Path, save: Option<&Path>, options: &Options) -> Result<(Input, Session)> {
        let mut subscription: destin::io::mqtt::Subscription = address.to_string_lossy().parse()?;
        // Credentials come from the environment, where other users cannot see them.
        let [user, password] = ["DESTIN_MQTT_USERNAME", "DESTIN_MQTT_PASSWORD"].map(|name| std::env::var(name).ok());
        subscription.credentials = user.map(|user| (user, password.unwrap_or_default()));
        subscription.certificate =
            self.client_cert.clone().map(|file| (file.clone(), self.client_key.clone().unwrap_or(file)));
        subscription.results.clone_from(&self.publish);
        subscription.keeps_session = save.is_some() || self.client_id.is_some();
        if let Some(id) = self.client_id.clone().or_else(|| stable_id(address, save)) {
            subscription.client_id = id;
        }
        let (reader, session) = subscription.open(options, |news| crate::console::say_without_stalling(news))?;
        Ok((Input::of_rows(reader, options)?, session))
    }

    #[cfg(not(feature = "mqtt"))]
    pub fn open(&self, _: &Path, _: Option<&Path>, _: &Options) -> Result<(Input, Session)> {
        Err(Failure::usage("this build has no MQTT; install destin with `--features mqtt`"))
    }
}

/// The same id whenever this machine runs this command. Two clients with one id would cut each other off, so copies that
/// run at the same time are numbered, by lock files. It has at most the 23 characters that every broker takes.
#[cfg(feature = "mqtt")]
fn stable_id(address: &Path, save: Option<&Path>) -> Option<String> {
    let save = save.and_then(|path| std::path::absolute(path).ok()).unwrap_or_default();
    let machine = crc32fast::hash(gethostname::gethostname().as_encoded_bytes());
    let command = crc32fast::hash(&[address, &save].map(|path| path.as_os_str().as_encoded_bytes()).join(&0));
    (0..=u8::MAX).map(|copy| format!("destin{:07x}{command:08x}{copy:02x}", machine >> 4)).find(|id| {
        let lock =
            std::fs::File::options().append(true).create(true).open(std::env::temp_dir().join(format!("{id}.lock")));
        // The lock lasts as long as the process.
        lock.ok().filter(|file| file.try_lock().is_ok()).map(std::mem::forget).is_some()
    })
}

/// Without the feature there can be none.
#[cfg(not(feature = "mqtt"))]
pub enum Session {}

#[cfg(not(feature = "mqtt"))]
impl Session {
    pub fn publish(&self, _: &[u8]) -> bool {
        match *self {}
    }

    pub fn stop_reading(&self) {}

    pub fn close(self) -> [(u64, &'static str); 3] {
        match self {}
    }
}
