//! How much of a trace fits an export.

use std::collections::BTreeMap;

use crate::error::FileError;
use crate::trace::event::Kind;
use crate::trace::reader::Trace;

impl Trace {
    /// The first and last of the opening frames that have about `most` updates, sends and receives between them. It is
    /// `None` if the whole trace has no more.
    #[doc(hidden)]
    pub fn opening(self, most: u64) -> Result<Option<(u64, u64)>, FileError> {
        let (mut counts, mut total, mut cut) = (BTreeMap::<u64, u64>::new(), 0, None);
        self.events.read(|event| {
            let is_shown = matches!(event.kind, Kind::Update { .. } | Kind::Send { .. } | Kind::Receive { .. });
            if is_shown && event.count > 0 && cut.is_none_or(|cut| event.frame < cut) {
                *counts.entry(event.frame).or_default() += 1;
                total += 1;
            }
            while total > most && counts.len() > 1 {
                let (frame, count) = counts.pop_last().unwrap_or_default();
                (cut, total) = (Some(frame), total - count);
            }
        })?;
        Ok(counts.into_keys().next().zip(cut).map(|(first, cut)| (first, cut - 1)))
    }
}
