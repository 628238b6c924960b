use std::collections::HashMap;

use crate::io::cell::names::key;
use crate::io::{Error, MAX_COLUMNS, Options, Result};

/// The most readings that are held back while the channels are being found.
pub(crate) const MAX_HELD: usize = 4 * MAX_COLUMNS;

/// The channels of a stream of readings.
#[derive(Default)]
pub(crate) struct ChannelTable {
    pub names: Vec<String>,
    /// Under each spelling that was met: the channel's position, or `None` if it is left out.
    positions: HashMap<String, Option<usize>>,
    /// Whether the user has listed the channels.
    pub closed: bool,
    counts: Vec<u8>,
    heard_once: usize,
    /// The position after the last one found.
    expected: usize,
}

impl ChannelTable {
    pub fn new(options: &Options) -> Result<Self> {
        let mut channels = Self::default();
        channels.positions.extend(options.ignore.iter().map(|name| (key(name), None)));
        let listed = if options.channels.is_empty() { &options.known } else { &options.channels };
        listed.iter().try_for_each(|name| channels.insert(name).map(drop))?;
        channels.closed = !options.channels.is_empty();
        Ok(channels)
    }

    /// `None` for a name that is new.
    pub fn find(&mut self, name: &str) -> Option<Option<usize>> {
        // Channels mostly report in turn, and a comparison costs less than a hash.
        let found = if self.names.get(self.expected).is_some_and(|expected| expected == name) {
            Some(self.expected)
        } else if let Some(&found) = self.positions.get(name) {
            found
        } else {
            let found = *self.positions.get(&key(name))?;
            self.remember(name.to_owned(), found);
            found
        };
        if let Some(at) = found {
            self.expected = if at + 1 == self.names.len() { 0 } else { at + 1 };
        }
        Some(found)
    }

    /// Leaves a channel out from now on, and says whether that is news.
    pub fn leave_out(&mut self, name: &str) -> bool {
        self.remember(key(name), None)
    }

    fn remember(&mut self, name: String, position: Option<usize>) -> bool {
        self.positions.len() < MAX_HELD && self.positions.insert(name, position).is_none()
    }

    fn insert(&mut self, name: &str) -> Result<Option<usize>> {
        match self.find(name) {
            Some(found) => return Ok(found),
            None if self.closed => return Ok(None),
            None if self.names.len() == MAX_COLUMNS => {
                return Err(Error::Input(format!("more channels than the limit of {MAX_COLUMNS}")));
            }
            None => self.positions.insert(key(name), Some(self.names.len())),
        };
        self.names.push(name.to_owned());
        self.counts.push(0);
        Ok(Some(self.names.len() - 1))
    }

    /// Notes a reading of a channel, and says whether it was the channel's first.
    pub fn count_reading(&mut self, name: &str) -> Result<bool> {
        let Some(at) = self.insert(name)? else { return Ok(false) };
        self.counts[at] = self.counts[at].saturating_add(1);
        match self.counts[at] {
            1 => self.heard_once += 1,
            2 => self.heard_once -= 1,
            _ => {}
        }
        Ok(self.counts[at] == 1)
    }

    /// Once every channel has reported twice, any other as fast as the slowest of them would have been heard.
    pub fn seems_complete(&self) -> bool {
        self.heard_once == 0 && self.counts.iter().any(|&count| count > 0)
    }
}
