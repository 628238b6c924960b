//! Readings from an MQTT broker, and results back to it.
//!
//! A message is one number, whose channel is the topic, or a JSON object with a channel for each number in it. Its time
//! is when it arrived. The connection lives on a thread of its own, which reconnects for as long as it has to.

mod payload;

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use jiff::Timestamp;
use rumqttc::{Client, Connection, ConnectionError, Event, MqttOptions, Outgoing, Packet, PublishOptions};
use rumqttc::{QoS, SubscribeReasonCode, Transport};

use crate::io::error::quoted;
use crate::io::readings::channels::{ChannelTable, MAX_HELD};
use crate::io::readings::rows::{Reading, Readings, RowBuilder};
use crate::io::{Columns, Error, MAX_COLUMNS, MAX_LINE, Options, Reader, Result};

/// How long to listen for channels after the first reading: at least, and at most.
const LISTEN: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(120));
/// The pause before reconnecting doubles from the first of these to the second.
const RETRY: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(10));
const QUEUE: usize = 4096;

/// A broker and the topics to read from it. It has no `Debug`, which would show the password.
#[derive(Clone)]
pub struct Subscription {
    host: String,
    port: u16,
    tls: bool,
    filter: String,
    /// A user name and a password.
    pub credentials: Option<(String, String)>,
    /// The topic for results, which is not read even if the filter covers it.
    pub results: Option<String>,
}

impl std::str::FromStr for Subscription {
    type Err = Error;

    /// `mqtt://HOST[:PORT]/FILTER`, or `mqtts://` for TLS with the system's certificates.
    fn from_str(address: &str) -> Result<Self> {
        // No message repeats the address, in case it holds a password.
        let wrong = |problem: &str| Error::Input(format!("the MQTT address {problem}"));
        let (scheme, rest) = address.split_once("://").unwrap_or_default();
        let (tls, port) = match scheme {
            "mqtt" => (false, 1883),
            "mqtts" => (true, 8883),
            _ => return Err(wrong("must start with mqtt:// or mqtts://")),
        };
        let (server, filter) = rest.split_once('/').unwrap_or((rest, ""));
        if server.contains('@') {
            return Err(wrong("must not hold credentials; set DESTIN_MQTT_USERNAME and DESTIN_MQTT_PASSWORD"));
        }
        let (host, port) = match server.rsplit_once(':').filter(|_| !server.ends_with(']')) {
            Some((host, port)) => (host, port.parse().map_err(|_| wrong("has a port that is not a number"))?),
            None => (server, port),
        };
        if host.is_empty() || filter.is_empty() || !rumqttc::valid_filter(filter) {
            return Err(wrong("needs a host and a topic filter, as in mqtt://localhost/plant/#"));
        }
        let host = host.trim_matches(['[', ']']).to_owned();
        Ok(Self { host, port, tls, filter: filter.to_owned(), credentials: None, results: None })
    }
}

impl Subscription {
    /// Connects, and listens until the channels are known. `notify` hears of the connection's ups and downs.
    ///
    /// It is an error if the first attempt fails. This blocks, and must not be called in an async task.
    pub fn open(
        self,
        options: &Options,
        notify: impl Fn(&str) + Send + 'static,
    ) -> Result<(Reader, Option<Publisher>)> {
        if options.label.is_some() || options.time.is_some() {
            return Err(Error::Input("--label and --time name columns, which MQTT messages do not have".into()));
        } else if self.results.as_ref().is_some_and(|topic| topic.is_empty() || !rumqttc::valid_topic(topic)) {
            return Err(Error::Input("the topic for results must not be empty or hold a wildcard".into()));
        }
        let id = format!("destin{:x}{:x}", std::process::id(), Timestamp::now().subsec_nanosecond());
        let mut settings = MqttOptions::new(id, (self.host.as_str(), self.port));
        settings.set_keep_alive(15).set_max_packet_size(MAX_LINE, 4 * MAX_LINE);
        if let Some((user, password)) = self.credentials.clone() {
            settings.set_credentials(user, password);
        }
        if self.tls {
            settings.set_transport(Transport::try_tls_with_default_config().map_err(|error| self.failed(&error))?);
        }
        let (client, connection) =
            Client::builder(settings).capacity(QUEUE).try_build().map_err(|e| self.failed(&e))?;
        let (sender, arrivals) = crossbeam_channel::bounded(QUEUE);
        let (alive, gone) = crossbeam_channel::bounded(0);
        let publisher = self.results.clone().map(|topic| Publisher { client: client.clone(), topic, gone });
        std::thread::spawn(move || {
            let _alive: Sender<()> = alive;
            if let Err(error) = self.listen(&client, connection, &sender, &notify) {
                sender.send(Err(error)).ok();
            }
        });

        let mut messages = Messages { arrivals, parsed: VecDeque::new(), deadline: None };
        let (mut channels, mut held, mut reading) = (ChannelTable::new(options)?, VecDeque::new(), Reading::default());
        let mut began = None;
        while !channels.closed && held.len() < MAX_HELD && messages.next(&mut reading, true)? {
            channels.count_reading(&reading.channel)?;
            held.push_back(reading.clone());
            let began = *began.get_or_insert_with(Instant::now);
            messages.deadline = Some(began + if channels.seems_complete() { LISTEN.0 } else { LISTEN.1 });
        }
        messages.deadline = None;
        let columns = Columns { time: Some("arrival".into()), channels: channels.names.clone(), ..Columns::default() };
        Ok((Reader::of_source(columns, RowBuilder::new(channels, held, Box::new(messages), options)?), publisher))
    }

    fn failed(&self, error: &dyn std::fmt::Display) -> Error {
        Error::Broker(format!("MQTT broker {}:{}: {error}", self.host, self.port))
    }

    fn listen(
        &self,
        client: &Client,
        mut connection: Connection,
        sender: &Sender<Arrival>,
        notify: &dyn Fn(&str),
    ) -> Result<()> {
        let (mut pause, mut subscribe, mut unreadable) = (None, false, HashSet::new());
        for event in connection.iter() {
            match event {
                Ok(Event::Incoming(Packet::ConnAck(_))) => subscribe = true,
                Ok(Event::Incoming(Packet::SubAck(answer))) => {
                    if answer.return_codes.contains(&SubscribeReasonCode::Failure) {
                        return Err(self.failed(&"the subscription was refused"));
                    }
                    pause = Some(RETRY.0);
                    notify(&format!("subscribed to {} at {}:{}", self.filter, self.host, self.port));
                }
                Ok(Event::Incoming(Packet::Publish(message))) => {
                    let topic = String::from_utf8_lossy(&message.topic);
                    if self.results.as_deref() == Some(&topic) {
                        continue;
                    }
                    let Some(readings) = payload::readings(&self.filter, &topic, &message.payload) else {
                        if unreadable.len() < MAX_COLUMNS && unreadable.insert(topic.to_string()) {
                            notify(&format!("passing over messages with no number on {}", quoted(&*topic)));
                        }
                        continue;
                    };
                    // With the reader gone, the connection stays only for the last results.
                    if !readings.is_empty() && sender.send(Ok(readings)).is_err() && self.results.is_none() {
                        break;
                    }
                }
                Ok(Event::Outgoing(Outgoing::Disconnect)) | Err(ConnectionError::DisconnectTimeout) => break,
                Ok(_) => {}
                Err(error) => {
                    let wait = pause.ok_or_else(|| self.failed(&error))?;
                    if wait == RETRY.0 {
                        notify(&format!("{}; reconnecting", self.failed(&error)));
                    }
                    std::thread::sleep(wait);
                    (pause, subscribe) = (Some(RETRY.1.min(2 * wait)), false);
                }
            }
            // The queue may be full of results that were waiting for the connection.
            subscribe = subscribe && client.try_subscribe(&self.filter, QoS::AtLeastOnce).is_err();
        }
        Ok(())
    }
}

type Arrival = Result<Vec<Reading>>;

struct Messages {
    arrivals: Receiver<Arrival>,
    parsed: VecDeque<Reading>,
    deadline: Option<Instant>,
}

impl Readings for Messages {
    fn next(&mut self, reading: &mut Reading, wait: bool) -> Result<bool> {
        if self.parsed.is_empty() {
            let arrival = match self.deadline {
                _ if !wait => self.arrivals.try_recv().ok(),
                Some(deadline) if deadline <= Instant::now() => None,
                Some(deadline) => self.arrivals.recv_deadline(deadline).ok(),
                None => self.arrivals.recv().ok(),
            };
            self.parsed = arrival.transpose()?.unwrap_or_default().into();
        }
        Ok(self.parsed.pop_front().map(|next| *reading = next).is_some())
    }
}

/// Sends results to the broker that the readings come from.
pub struct Publisher {
    client: Client,
    topic: String,
    gone: Receiver<()>,
}

impl Publisher {
    /// Queues a message. False if it was dropped because the broker has been away for thousands of results.
    pub fn publish(&self, payload: &[u8]) -> bool {
        self.client.try_publish(&self.topic, payload.to_vec(), PublishOptions::at_least_once()).is_ok()
    }

    /// Gives the queued messages a moment to arrive, and disconnects.
    pub fn close(self) {
        if self.client.try_disconnect_with_timeout(LISTEN.0).is_ok() {
            self.gone.recv_timeout(LISTEN.0).ok();
        }
    }
}
