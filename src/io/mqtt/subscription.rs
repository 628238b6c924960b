use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rumqttc::{MqttOptions, Transport};

use super::address::Address;
use super::connection::{Connection, Session};
use super::inbox::{Inbox, Notify};
use super::messages::Messages;
use super::tls;
use crate::io::cell::patterns::Patterns;
use crate::io::readings::assets::AssetRows;
use crate::io::readings::channels::{ChannelTable, SpellingRule};
use crate::io::readings::rows::RowBuilder;
use crate::io::source::Opened;
use crate::io::{Columns, Error, Options, Reader, Result};

const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// The largest packet that the protocol has. The client drops the connection over any that passes its own limit.
const LARGEST_PACKET: usize = 256 << 20;

/// A broker and the topics to read from it. It has no `Debug`, which would show the password.
#[derive(Clone)]
pub struct Subscription {
    address: Address,
    /// A user name and a password.
    pub credentials: Option<(String, String)>,
    /// The PEM files of a client certificate and of its key.
    pub certificate: Option<(PathBuf, PathBuf)>,
    /// The topic for results, which is not read even if the filter covers it.
    pub results: Option<String>,
    /// The same for incidents as they open and close.
    pub incidents: Option<String>,
    /// The topic whose messages go to [`Session::feedback`], and are no readings.
    pub feedback: Option<String>,
    /// The id under which the broker keeps messages while the connection is cut. By default it is new for each run.
    pub client_id: String,
    /// Whether the broker goes on keeping them after [`Session::close`], for the next run with this id.
    pub keeps_session: bool,
}

impl std::str::FromStr for Subscription {
    type Err = Error;

    /// `mqtt://HOST[:PORT]/FILTER`, or `mqtts://` for TLS with the system's certificates.
    fn from_str(address: &str) -> Result<Self> {
        let client_id = format!("destin{:x}{:x}", std::process::id(), jiff::Timestamp::now().subsec_nanosecond());
        let address = Address::parse(address)?;
        Ok(Self {
            address,
            credentials: None,
            certificate: None,
            results: None,
            incidents: None,
            feedback: None,
            client_id,
            keeps_session: false,
        })
    }
}

impl Subscription {
    /// Connects, and listens until the first channels are known. `notify` hears of the connection's ups and downs.
    ///
    /// It is an error if the first attempt fails. This blocks, and must not be called in an async task.
    pub fn open(self, options: &Options, notify: impl Fn(&str) + Send + Sync + 'static) -> Result<(Reader, Session)> {
        if options.label.is_some() || options.time.is_some() || !options.series.is_empty() {
            return Err(Error::Input(
                "--label, --time and --series name columns, which MQTT messages do not have".into(),
            ));
        }
        let (settings, notify): (_, Notify) = (self.settings()?, Arc::new(notify));
        let (inbox, arrivals) = Inbox::new(Arc::clone(&notify));
        let mut messages = Messages::new(arrivals, self.address.topics(), options, Arc::clone(&notify));
        messages.asset_segment = options.by.as_ref().map(|by| self.address.asset_segment(by)).transpose()?;
        let Self { address, results, incidents, feedback, keeps_session, .. } = self;
        let session =
            Connection { address, topics: [results, incidents], feedback, keeps_session, notify: Arc::clone(&notify) }
                .start(settings, inbox)?;

        if options.by.is_some() {
            let columns =
                Columns { time: Some("arrival".into()), channels: options.channels.clone(), ..Columns::default() };
            let rows = AssetRows::<_, true>::new(messages, Vec::new(), options);
            return Ok((Reader::of(Opened::new(columns, rows)), session));
        }
        let mut ignore = Patterns::new(&options.ignore, &[]);
        let is_listed = !options.channels.is_empty();
        let heard =
            if is_listed { Vec::new() } else { messages.listen(|name| !ignore.matches(name), options.growing)? };
        let channels =
            ChannelTable::new(options, &heard, Patterns::new(&options.ignore, &heard), SpellingRule::Always)?;
        if channels.names.is_empty() {
            return Err(Error::Input("no channel is left to use".into()));
        }
        channels.ignore.warnings().for_each(|warning| notify(&format!("warning: {warning}")));
        let columns = Columns { time: Some("arrival".into()), channels: channels.names.clone(), ..Columns::default() };
        Ok((Reader::of(Opened::new(columns, RowBuilder::new(messages, channels, options))), session))
    }

    fn settings(&self) -> Result<MqttOptions> {
        let mut topics = [&self.results, &self.incidents, &self.feedback].into_iter().flatten();
        if topics.any(|topic| topic.is_empty() || !rumqttc::valid_topic(topic)) {
            return Err(Error::Input(
                "a topic for results, incidents or feedback must not be empty or hold a wildcard".into(),
            ));
        } else if self.feedback.is_some() && [&self.results, &self.incidents].contains(&&self.feedback) {
            return Err(Error::Input("feedback needs a topic of its own".into()));
        } else if self.client_id.is_empty() {
            return Err(Error::Input("the client id must not be empty".into()));
        } else if self.certificate.is_some() && !self.address.tls {
            return Err(Error::Input("a client certificate needs mqtts://".into()));
        }
        let Address { host, port, .. } = &self.address;
        let mut settings = MqttOptions::new(&self.client_id, host, *port);
        settings
            .set_keep_alive(KEEP_ALIVE)
            .set_clean_session(false)
            .set_max_packet_size(LARGEST_PACKET, LARGEST_PACKET);
        if let Some((user, password)) = &self.credentials {
            settings.set_credentials(user, password);
        }
        if self.address.tls {
            settings.set_transport(Transport::tls_with_config(tls::config(self.certificate.as_ref())?.into()));
        }
        Ok(settings)
    }
}
