//! An MQTT address as the input.

use std::path::{Path, PathBuf};

#[cfg(feature = "mqtt")]
use destin::io::mqtt::Session;
use destin::io::{Options, Reader};
use destin::{Outcome, SaveLock};

use crate::failure::{Failure, Result};
use crate::feedback::Message;
use crate::incidents::IncidentTable;
use crate::results::Table;

#[derive(clap::Args)]
#[command(next_help_heading = "MQTT")]
pub struct BrokerArgs {
    /// Also send each result as JSON to this topic of the input's broker
    #[arg(long, value_name = "TOPIC")]
    pub publish: Option<String>,
    /// Send each incident as JSON to this topic, as it opens and as it closes
    #[arg(long, value_name = "TOPIC")]
    pub publish_incidents: Option<String>,
    /// Take verdicts on incidents from this topic, such as {"incident": 3, "verdict": "normal"}
    #[arg(long, value_name = "TOPIC")]
    feedback: Option<String>,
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
        let is_used =
            [&self.publish, &self.publish_incidents, &self.feedback, &self.client_id].iter().any(|it| it.is_some())
                || self.client_cert.is_some();
        if is_used {
            Err(Failure::usage(
                "--publish, --publish-incidents, --feedback, --client-id and --client-cert need an mqtt:// input",
            ))
        } else {
            Ok(())
        }
    }

    /// A run that saves its model has a successor, for which the broker keeps messages too.
    #[cfg(feature = "mqtt")]
    pub fn open(
        &self,
        address: &Path,
        save: Option<&Path>,
        by: Option<&str>,
        options: &Options,
    ) -> Result<(Reader, Publisher)> {
        let mut subscription: destin::io::mqtt::Subscription = address.to_string_lossy().parse()?;
        // Credentials come from the environment, where other users cannot see them.
        let [user, password] = ["DESTIN_MQTT_USERNAME", "DESTIN_MQTT_PASSWORD"].map(|name| std::env::var(name).ok());
        subscription.credentials = user.map(|user| (user, password.unwrap_or_default()));
        subscription.certificate =
            self.client_cert.clone().map(|file| (file.clone(), self.client_key.clone().unwrap_or(file)));
        subscription.results.clone_from(&self.publish);
        (subscription.incidents, subscription.feedback) = (self.publish_incidents.clone(), self.feedback.clone());
        subscription.keeps_session = save.is_some() || self.client_id.is_some();
        let (stable, lock) = self.client_id.is_none().then(|| stable_id(address, save)).flatten().unzip();
        subscription.client_id = self.client_id.clone().or(stable).unwrap_or(subscription.client_id);
        let (reader, session) = subscription.open(options, |news| crate::console::say_without_stalling(news))?;
        let events = self.publish_incidents.as_ref().map(|_| IncidentTable::new(crate::cells::Format::Jsonl, by));
        let [lost, unpublished] =
            ["mqtt_messages", "mqtt_results"].map(|kind| metrics::counter!("destin_dropped_total", "kind" => kind));
        Ok((reader, Publisher { session, has_results: self.publish.is_some(), events, lost, unpublished, _lock: lock }))
    }

    #[cfg(not(feature = "mqtt"))]
    pub fn open(&self, _: &Path, _: Option<&Path>, _: Option<&str>, _: &Options) -> Result<(Reader, Publisher)> {
        Err(Failure::usage("this build has no MQTT; install destin with `--features mqtt`"))
    }
}

/// The way back to the broker, and the verdicts that come from it.
pub struct Publisher {
    session: Session,
    has_results: bool,
    events: Option<IncidentTable>,
    /// For `/metrics`.
    lost: metrics::Counter,
    unpublished: metrics::Counter,
    /// It keeps other copies of the command from this client id.
    _lock: Option<SaveLock>,
}

impl Publisher {
    /// Sends a result as `table` writes it, and its events, as far as they have topics. False if any was dropped.
    pub fn publish(&self, table: &Table, result: &Outcome, asset: Option<&str>, stamp: Option<&str>) -> bool {
        let (mut message, mut is_sent) = (Vec::new(), true);
        if self.has_results {
            table.row_of(asset, result, stamp, &mut message);
            is_sent &= self.session.publish(message.trim_ascii_end());
        }
        for (table, event) in self.events.iter().flat_map(|table| result.events().map(move |event| (table, event))) {
            message.clear();
            table.row(event, asset, &mut message);
            is_sent &= self.session.publish_incident(message.trim_ascii_end());
        }
        self.lost.absolute(self.session.lost());
        self.unpublished.increment((!is_sent).into());
        is_sent
    }

    /// Waits for the next verdict. It is cancel-safe.
    pub async fn feedback(&self) -> Result<Message> {
        match self.session.feedback().await {
            Some(payload) => Message::parse(&payload),
            None => std::future::pending().await,
        }
    }

    pub fn stop_reading(&self) {
        self.session.stop_reading();
    }

    pub fn close(self) -> [(u64, &'static str); 3] {
        self.session.close()
    }
}

/// The same id whenever this machine runs this command. Two clients with one id would cut each other off, so copies that
/// run at the same time are numbered, by lock files. It has at most the 23 characters that every broker takes.
#[cfg(feature = "mqtt")]
fn stable_id(address: &Path, save: Option<&Path>) -> Option<(String, SaveLock)> {
    let save = save.and_then(|path| std::path::absolute(path).ok()).unwrap_or_default();
    let machine = crc32fast::hash(gethostname::gethostname().as_encoded_bytes());
    let command = crc32fast::hash(&[address, &save].map(|path| path.as_os_str().as_encoded_bytes()).join(&0));
    let mut ids = (0..=u8::MAX).map(|copy| format!("destin{:07x}{command:08x}{copy:02x}", machine >> 4));
    ids.find_map(|id| SaveLock::acquire(std::env::temp_dir().join(&id)).ok().map(|lock| (id, lock)))
}

/// Without the feature there can be none.
#[cfg(not(feature = "mqtt"))]
enum Session {}

#[cfg(not(feature = "mqtt"))]
impl Session {
    pub fn publish(&self, _: &[u8]) -> bool {
        match *self {}
    }

    pub fn publish_incident(&self, _: &[u8]) -> bool {
        match *self {}
    }

    pub async fn feedback(&self) -> Option<Vec<u8>> {
        match *self {}
    }

    pub fn lost(&self) -> u64 {
        match *self {}
    }

    pub fn stop_reading(&self) {}

    pub fn close(self) -> [(u64, &'static str); 3] {
        match self {}
    }
}
