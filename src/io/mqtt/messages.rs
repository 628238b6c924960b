//! Messages as readings of named channels.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::inbox::{Message, Notify};
use super::payload;
use crate::io::cell::missing::{is_missing, is_status};
use crate::io::cell::number::NumberParser;
use crate::io::cell::time::Moment;
use crate::io::cell::value::{Contents, ValueParser};
use crate::io::error::quoted;
use crate::io::readings::rows::{Reading, Readings};
use crate::io::{MAX_COLUMNS, Options, Result};

/// How long to listen for channels after the first reading: at least, and at most if none may join later.
const LISTEN: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(10));
/// The most readings that are held back meanwhile.
const MAX_HELD: usize = 4 * MAX_COLUMNS;
/// A row that lacks only sensors that keep their values ends after this long without a message.
const QUIET: Duration = Duration::from_secs(1);

struct Parsed {
    reading: Reading,
    text: Vec<u8>,
    is_retained: bool,
}

impl Parsed {
    /// A word such as `offline` is a missing value of a sensor, but starts none.
    fn is_remark(&self) -> bool {
        !is_missing(&self.text) && is_status(&self.text)
    }
}

pub(super) struct Messages {
    arrivals: Receiver<Result<Message>>,
    /// What all topics start with, which channels' names leave out.
    prefix: String,
    /// The position of the segment that names the asset, in a fleet.
    pub asset_segment: Option<usize>,
    parsed: VecDeque<Parsed>,
    current: Option<Parsed>,
    parser: ValueParser,
    /// The topic that each name belongs to.
    owners: HashMap<String, String>,
    /// The topics and channels that the user has been warned of.
    warned: HashSet<String>,
    notify: Notify,
}

impl Messages {
    pub fn new(arrivals: Receiver<Result<Message>>, filter: &str, options: &Options, notify: Notify) -> Self {
        let prefix = filter[..filter.find(['+', '#']).unwrap_or(filter.len())].to_owned();
        let parser = ValueParser::new(NumberParser::default(), &options.missing);
        let (parsed, owners, warned) = <_>::default();
        Self { arrivals, prefix, asset_segment: None, parsed, current: None, parser, owners, warned, notify }
    }

    /// Waits for a first reading that `is_wanted`, listens for a while, and returns the channels that were heard.
    ///
    /// If later ones cannot join, it goes on until each that is live has reported twice.
    pub fn listen(&mut self, mut is_wanted: impl FnMut(&str) -> bool, is_growing: bool) -> Result<Vec<String>> {
        let (mut names, mut counts, mut heard_once) = (Vec::new(), HashMap::new(), 0);
        let mut began: Option<Instant> = None;
        while self.parsed.len() < MAX_HELD {
            let deadline = began.map(|began| began + if is_growing || heard_once == 0 { LISTEN.0 } else { LISTEN.1 });
            let before = self.parsed.len();
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) || !self.receive(deadline)? {
                break;
            }
            for Parsed { reading, is_retained, .. } in self.parsed.range(before..).filter(|parsed| !parsed.is_remark())
            {
                if !counts.contains_key(&reading.channel) {
                    names.push(reading.channel.clone());
                }
                let count: &mut usize = counts.entry(reading.channel.clone()).or_default();
                if is_wanted(&reading.channel) {
                    began.get_or_insert_with(Instant::now);
                    *count += usize::from(!is_retained);
                    heard_once = heard_once + usize::from(!is_retained && *count == 1)
                        - usize::from(!is_retained && *count == 2);
                }
            }
        }
        Ok(names)
    }

    /// Parses one message. False if none has come by the `deadline`, or none will.
    fn receive(&mut self, deadline: Option<Instant>) -> Result<bool> {
        let arrival =
            deadline.map_or_else(|| self.arrivals.recv().ok(), |deadline| self.arrivals.recv_deadline(deadline).ok());
        let Some(Message { topic, payload, time, is_retained, .. }) = &arrival.transpose()? else { return Ok(false) };
        let (stamp, time) = (format!("{time:.6}"), i64::try_from(time.as_nanosecond()).ok().map(Moment::utc));
        let Some((asset, own)) = split_asset(topic, self.asset_segment) else {
            self.warn(topic, "passing over messages that name no asset on");
            return Ok(true);
        };
        let found = |field: &str, text: &[u8]| {
            let reading = Reading {
                asset: asset.into(),
                channel: self.name(&own, field),
                time,
                stamp: stamp.clone(),
                ..Reading::default()
            };
            self.parsed.push_back(Parsed { reading, text: text.to_vec(), is_retained: *is_retained });
        };
        if !payload::fields(payload, found) {
            self.warn(topic, "passing over messages with no number on");
        }
        Ok(true)
    }

    fn name(&mut self, topic: &str, field: &str) -> String {
        let name = match (topic.strip_prefix(&self.prefix).unwrap_or_default(), field) {
            ("", "") => topic.to_owned(),
            ("", name) | (name, "" | "value") => name.to_owned(),
            (own, _) => format!("{own}/{field}"),
        };
        match self.owners.get(&name) {
            // `pump` with a field `rpm` is another sensor than `pump/rpm`. No topic holds a `#`.
            Some(owner) if owner != topic => return format!("{topic}#{field}"),
            Some(_) => {}
            None => self.owners.extend((self.owners.len() < MAX_HELD).then(|| (name.clone(), topic.to_owned()))),
        }
        name
    }

    fn warn(&mut self, name: &str, words: &str) {
        if self.warned.len() < MAX_COLUMNS && self.warned.insert(name.to_owned()) {
            (self.notify)(&format!("warning: {words} {}", quoted(name)));
        }
    }
}

/// One segment of a topic, and the topic without it.
fn split_asset(topic: &str, segment: Option<usize>) -> Option<(&str, Cow<'_, str>)> {
    let Some(segment) = segment else { return Some(("", topic.into())) };
    let mut segments: Vec<_> = topic.split('/').collect();
    segments.get(segment).filter(|name| !name.is_empty())?;
    let asset = segments.remove(segment);
    Some((asset, if segments.is_empty() { "value".into() } else { segments.join("/").into() }))
}

impl Readings for Messages {
    const IS_LIVE: bool = true;

    fn next(&mut self, reading: &mut Reading, wait: bool) -> Result<bool> {
        while self.parsed.is_empty() && (wait || !self.arrivals.is_empty()) && self.receive(None)? {}
        self.current = self.parsed.pop_front();
        Ok(self.current.as_mut().map(|next| std::mem::swap(reading, &mut next.reading)).is_some())
    }

    fn waiting_channels(&mut self) -> Result<Vec<String>> {
        while self.parsed.len() < MAX_HELD && !self.arrivals.is_empty() && self.receive(None)? {}
        let names: BTreeSet<_> =
            self.parsed.iter().filter(|parsed| !parsed.is_remark()).map(|parsed| &parsed.reading.channel).collect();
        Ok(names.into_iter().cloned().collect())
    }

    fn is_quiet(&mut self) -> bool {
        let mut arrival = crossbeam_channel::Select::new();
        arrival.recv(&self.arrivals);
        self.parsed.is_empty() && arrival.ready_timeout(QUIET).is_err()
    }

    fn is_remark(&self) -> bool {
        self.current.as_ref().is_some_and(Parsed::is_remark)
    }

    fn value(&mut self, reading: &Reading, contents: &mut Contents) -> Result<f64> {
        // Each publisher has its own decimal mark.
        self.parser.numbers = NumberParser::default();
        let text = self.current.as_ref().map_or(&[][..], |current| &current.text);
        Ok(self.parser.parse(text, contents).unwrap_or_else(|why| {
            self.warn(&reading.channel, &format!("counting a value as missing, since it {why}, for"));
            f64::NAN
        }))
    }
}
