use crate::io::{Error, Result};

/// `mqtt://HOST[:PORT]/FILTER`, or `mqtts://` for TLS.
#[derive(Clone)]
pub(super) struct Address {
    pub host: String,
    pub port: u16,
    pub tls: bool,
    pub filter: String,
}

impl Address {
    pub fn parse(address: &str) -> Result<Self> {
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
        let address = Self { host: host.trim_matches(['[', ']']).to_owned(), port, tls, filter: filter.to_owned() };
        if host.is_empty() || !rumqttc::valid_filter(filter) || address.topics().is_empty() {
            return Err(wrong("needs a host and a topic filter, as in mqtt://localhost/plant/#"));
        }
        Ok(address)
    }

    /// The filter that topics match, without the group of a shared subscription.
    pub fn topics(&self) -> &str {
        match self.filter.strip_prefix("$share/") {
            Some(shared) => shared.split_once('/').unwrap_or_default().1,
            None => self.filter.strip_prefix("$queue/").unwrap_or(&self.filter),
        }
    }

    /// The position of the segment that `by` stands for: its number from 1, or else the first wildcard.
    pub fn asset_segment(&self, by: &str) -> Result<usize> {
        let segments: Vec<_> = self.topics().split('/').collect();
        let is_wildcard = |&at: &usize| {
            matches!(segments.get(at).or(segments.last().filter(|&&last| last == "#")), Some(&"+" | &"#"))
        };
        let chosen =
            by.parse::<usize>().map_or_else(|_| (0..segments.len()).find(is_wildcard), |number| number.checked_sub(1));
        let wrong = "--by needs a segment that the filter leaves open, as + does in plant/+/#";
        chosen.filter(is_wildcard).ok_or_else(|| Error::Input(wrong.into()))
    }

    /// Whether the filter covers a topic. A session may still hold the subscriptions of earlier runs.
    pub fn covers(&self, topic: &str) -> bool {
        rumqttc::matches(topic.trim_start_matches('$'), self.topics().trim_start_matches('$'))
    }

    pub fn failed(&self, error: impl std::fmt::Display) -> Error {
        Error::Broker(format!("MQTT broker {}:{}: {error}", self.host, self.port))
    }
}
