//! One message into readings.

use jiff::Timestamp;

use crate::io::cell::names::{self, Meaning};
use crate::io::cell::number::NumberParser;
use crate::io::cell::time::{self, Moment};
use crate::io::readings::rows::Reading;
use crate::io::table::json;

/// `None` for a message that cannot be read.
pub(super) fn readings(filter: &str, topic: &str, payload: &[u8]) -> Option<Vec<Reading>> {
    // A channel's name leaves out what all topics share.
    let shared = filter.find(['+', '#']).unwrap_or(filter.len());
    let own = topic.get(shared..).unwrap_or_default();
    let now = Timestamp::now();
    let (stamp, mut readings) = (format!("{now:.6}"), Vec::new());
    let mut found = |field: &str, text: &str| {
        let is_switch = ["off", "on"].iter().position(|word| text.eq_ignore_ascii_case(word));
        let Some(value) = is_switch.map(|on| on as f64).or(NumberParser::default().parse(text.as_bytes()).ok()) else {
            return;
        };
        let channel = match (own, field) {
            ("", "") => topic.to_string(),
            ("", name) | (name, "" | "value") => name.to_owned(),
            _ => format!("{own}/{field}"),
        };
        let is_sensor = match names::meaning(field) {
            Meaning::Time | Meaning::Id | Meaning::Counter => field.is_empty(),
            Meaning::TimeIfEpoch | Meaning::TimeIfRising => !time::is_epoch(text.as_bytes()),
            _ => true,
        };
        if is_sensor {
            let time = i64::try_from(now.as_nanosecond()).ok().map(Moment::utc);
            readings.push(Reading { channel, value, time, stamp: stamp.clone(), ..Reading::default() });
        }
    };
    match payload.trim_ascii() {
        // An empty message only clears a retained one.
        [] => return Some(Vec::new()),
        payload @ [b'{' | b'[', ..] => json::flatten(payload, &mut String::new(), &mut found).ok()?,
        payload => found("", String::from_utf8_lossy(payload).trim_matches('"')),
    }
    (!readings.is_empty()).then_some(readings)
}
