//! The single readings of a fleet into rows, for each asset by itself.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::channels::{ChannelTable, SpellingRule};
use super::rows::{Reading, Readings, RowBuilder};
use crate::io::cell::patterns::Patterns;
use crate::io::cell::value::Contents;
use crate::io::source::Source;
use crate::io::{Asset, Block, Options, Result};

/// The most readings that an asset holds back while its channels are being found.
const MAX_HELD: usize = 4096;

/// One asset's readings that have been parsed and not yet placed. Text that starts no channel has no value.
struct Queue<const IS_LIVE: bool> {
    waiting: VecDeque<(Reading, Option<f64>)>,
    value: Option<f64>,
    has_stamps: bool,
}

impl<const IS_LIVE: bool> Readings for Queue<IS_LIVE> {
    const IS_LIVE: bool = IS_LIVE;

    fn next(&mut self, reading: &mut Reading, _: bool) -> Result<bool> {
        Ok(self.waiting.pop_front().map(|next| (*reading, self.value) = next).is_some())
    }

    fn has_stamps(&self) -> bool {
        self.has_stamps
    }

    fn is_remark(&self) -> bool {
        self.value.is_none()
    }

    fn value(&mut self, _: &Reading, _: &mut Contents) -> Result<f64> {
        Ok(self.value.unwrap_or(f64::NAN))
    }
}

#[derive(Default)]
struct Member<const IS_LIVE: bool> {
    name: Arc<str>,
    /// What each channel has held, or `None` if it is left out.
    contents: HashMap<String, Option<Contents>>,
    /// Until it has started: its channels so far, and its readings.
    found: Vec<String>,
    held: VecDeque<(Reading, Option<f64>)>,
    rows: Option<(RowBuilder<Queue<IS_LIVE>>, Arc<Asset>)>,
}

/// An asset starts once one of its channels reports for a second time, or at once if its channels are known.
pub(crate) struct AssetRows<R, const IS_LIVE: bool> {
    readings: R,
    reading: Reading,
    members: Vec<Member<IS_LIVE>>,
    by_name: HashMap<Arc<str>, usize>,
    /// The channels that a file has for each asset.
    known: HashMap<String, Vec<String>>,
    /// The member that may have rows. After the end of the readings, each takes its turn.
    current: usize,
    has_ended: bool,
    ignore: Patterns,
    options: Options,
}

impl<R: Readings, const IS_LIVE: bool> AssetRows<R, IS_LIVE> {
    /// `known` holds pairs of an asset and a channel.
    pub fn new(readings: R, known: Vec<(String, String)>, options: &Options) -> Self {
        let (reading, members, by_name, mut by_asset): (_, _, _, HashMap<_, Vec<_>>) = <_>::default();
        known.into_iter().for_each(|(asset, channel)| by_asset.entry(asset).or_default().push(channel));
        let (ignore, options) =
            (Patterns::new(&options.ignore, &[]), Options { growing: true, known: Vec::new(), ..options.clone() });
        Self { readings, reading, members, by_name, known: by_asset, current: 0, has_ended: false, ignore, options }
    }

    /// Hands the reading to its asset.
    fn distribute(&mut self) -> Result<()> {
        let Self { readings, reading, members, options, .. } = self;
        self.current = self.by_name.get(&*reading.asset).copied().unwrap_or_else(|| {
            members.push(Member { name: reading.asset.as_str().into(), ..Member::default() });
            self.by_name.insert(reading.asset.as_str().into(), members.len() - 1);
            members.len() - 1
        });
        let member = &mut members[self.current];
        let is_new = !member.contents.contains_key(&reading.channel);
        if is_new && !readings.is_remark() {
            let is_listed = options.channels.iter().any(|name| name.eq_ignore_ascii_case(&reading.channel));
            let is_used = (is_listed || options.channels.is_empty()) && !self.ignore.matches(&reading.channel);
            member.contents.insert(reading.channel.clone(), is_used.then_some(Contents::Nothing));
            member.found.extend((is_used && member.rows.is_none()).then(|| reading.channel.clone()));
        }
        let value = match member.contents.get_mut(&reading.channel) {
            Some(Some(contents)) => Some(readings.value(reading, contents)?),
            Some(None) => return Ok(()),
            None => None,
        };
        if let Some((rows, _)) = &mut member.rows {
            rows.readings.waiting.push_back((reading.clone(), value));
            return Ok(());
        }
        let is_later =
            member.held.front().is_some_and(|(first, _)| reading.time.is_none() || first.stamp != reading.stamp);
        member.held.extend(value.map(|_| (reading.clone(), value)));
        let known = self.known.remove(&reading.asset);
        if known.is_some() || !is_new && is_later || member.held.len() >= MAX_HELD {
            member.found = known.unwrap_or(std::mem::take(&mut member.found));
            member.start(options, readings.has_stamps())?;
        }
        Ok(())
    }
}

impl<const IS_LIVE: bool> Member<IS_LIVE> {
    fn start(&mut self, options: &Options, has_stamps: bool) -> Result<()> {
        let rule = if IS_LIVE { SpellingRule::Always } else { SpellingRule::IfSimultaneous };
        let channels = ChannelTable::new(options, &self.found, Patterns::new(&options.ignore, &self.found), rule)?;
        if !self.found.is_empty() && !channels.names.is_empty() {
            let asset = Arc::new(Asset { name: Arc::clone(&self.name), channels: channels.names.clone().into() });
            let queue = Queue { waiting: std::mem::take(&mut self.held), value: None, has_stamps };
            self.rows = Some((RowBuilder::new(queue, channels, options), asset));
        }
        Ok(())
    }

    fn next(&mut self, block: &mut Block, has_ended: bool) -> Result<bool> {
        let Some((rows, asset)) = &mut self.rows else { return Ok(false) };
        let has_row = rows.next_row(block, has_ended, true)?;
        if !std::mem::take(&mut block.joined).is_empty() {
            *asset = Arc::new(Asset { name: Arc::clone(&self.name), channels: rows.channels.names.clone().into() });
        }
        block.assets.extend(has_row.then(|| Arc::clone(asset)));
        Ok(has_row)
    }
}

impl<R: Readings, const IS_LIVE: bool> Source for AssetRows<R, IS_LIVE> {
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool> {
        loop {
            if let Some(member) = self.members.get_mut(self.current) {
                if self.has_ended && member.rows.is_none() {
                    member.start(&self.options, self.readings.has_stamps())?;
                }
                if member.next(block, self.has_ended)? {
                    return Ok(true);
                }
            } else if self.has_ended {
                return Ok(false);
            }
            if self.has_ended {
                self.current += 1;
            } else if self.readings.next(&mut self.reading, wait)? {
                self.distribute()?;
            } else if wait {
                (self.has_ended, self.current) = (true, 0);
            } else {
                return Ok(false);
            }
        }
    }
}
