//! What a run tells the user on standard error: progress, warnings and a closing summary.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;

use destin::{Counters, IncidentStatus, Outcome};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::console::{count, list, say, say_without_stalling};
use crate::failure::{Failure, Result};

/// A channel that comes and goes is reported again only after so many good rows.
const ROWS_BETWEEN_WARNINGS: u64 = 1000;

pub struct Status {
    bar: ProgressBar,
    rows: Cell<u64>,
    alarms: Cell<u64>,
    incidents: Cell<u64>,
    missing: Cell<u64>,
    /// What went wrong in the networks that have ended.
    faults: RefCell<Vec<(u64, &'static str)>>,
    has_unpublished: Cell<bool>,
    failed_checkpoints: Cell<u64>,
    /// The last row at which each channel was stale.
    stale: RefCell<BTreeMap<String, u64>>,
}

impl Status {
    /// `length` is the input's, if it has one. No bar is drawn across results that go to the terminal.
    pub fn new(length: Option<u64>, to_terminal: bool) -> Self {
        let (bar, template) = match length {
            _ if to_terminal => (ProgressBar::hidden(), ""),
            Some(length) => (ProgressBar::new(length), "{wide_bar} {percent:>3}%  {msg}  {eta} left"),
            None => (ProgressBar::no_length(), "{spinner} {msg}  {elapsed}"),
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        Self {
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            rows: Cell::new(0),
            alarms: Cell::new(0),
            incidents: Cell::new(0),
            missing: Cell::new(0),
            faults: RefCell::default(),
            has_unpublished: Cell::new(false),
            failed_checkpoints: Cell::new(0),
            stale: RefCell::default(),
        }
    }

    pub fn warn(&self, warning: impl Display) {
        self.bar.suspend(|| say_without_stalling(format_args!("warning: {warning}")));
    }

    pub fn saw_input(&self, missing: u64, position: u64, notes: &[String]) {
        self.missing.set(self.missing.get() + missing);
        self.bar.set_position(position);
        notes.iter().for_each(|note| self.warn(note));
    }

    pub fn saw_feedback(&self, taken: Result<()>) {
        match taken {
            Err(Failure::Usage(problem) | Failure::Other(problem)) => {
                self.warn(format_args!("passing over feedback: {problem}"))
            }
            _ => self.bar.suspend(|| say_without_stalling("feedback: taken")),
        }
    }

    pub fn saw_results(&self, results: &[Outcome], asset: Option<&str>, counters: &Counters) {
        self.rows.update(|rows| rows + results.len() as u64);
        self.alarms.update(|alarms| alarms + results.iter().filter(|result| result.alarm).count() as u64);
        let opened = results.iter().flat_map(Outcome::incidents).filter(|it| it.status == IncidentStatus::Opened);
        self.incidents.set(self.incidents.get() + opened.count() as u64);
        // A fleet's results come one at a time.
        if (asset.is_none() || self.rows.get().is_multiple_of(1024)) && !self.bar.is_hidden() {
            self.bar.set_message(format!("{}, {}", count(self.rows.get(), "row"), count(self.alarms.get(), "alarm")));
        }
        if self.failed_checkpoints.replace(counters.failed_checkpoints) < counters.failed_checkpoints {
            self.warn("a checkpoint could not be written; the next one will be tried on time");
        }
        let mut stale = self.stale.borrow_mut();
        for result in results {
            let is_news = |channel: &Cow<str>| match stale.get_mut(&**channel) {
                Some(last) => result.row - std::mem::replace(last, result.row) > ROWS_BETWEEN_WARNINGS,
                None => stale.insert(channel.to_string(), result.row).is_none(),
            };
            let named = |channel| asset.map_or(Cow::Borrowed(channel), |asset| format!("{asset}/{channel}").into());
            let news: Vec<_> = result.stale().map(named).filter(is_news).collect();
            if !news.is_empty() {
                self.warn(format_args!("row {}: stale, with no value for too long: {}", result.row, list(news)));
            }
        }
    }

    pub fn saw_unpublished(&self) {
        if !self.has_unpublished.replace(true) {
            self.warn("the broker is too far behind, so some results are not published");
        }
    }

    pub fn saw_joined(&self, row: u64, channels: &[(String, f64)]) {
        self.bar.suspend(|| {
            say_without_stalling(format_args!(
                "joined:   {} (from row {row})",
                list(channels.iter().map(|(name, _)| name))
            ))
        });
    }

    pub fn saw_end(&self, counters: &Counters) {
        let mut faults = vec![
            (counters.late_readings, "late reading"),
            (counters.incomplete, "incomplete result"),
            (counters.lost_packets, "lost packet"),
            (counters.rejected_packets, "rejected packet"),
        ];
        faults.iter_mut().zip(self.faults.take()).for_each(|(fault, earlier)| fault.0 += earlier.0);
        self.faults.replace(faults);
    }

    pub fn finish(self, losses: &[(u64, &'static str)]) {
        self.bar.finish_and_clear();
        let always = [(self.rows.get(), "row"), (self.alarms.get(), "alarm"), (self.missing.get(), "missing value")];
        let stale = (self.stale.borrow().len() as u64, "stale channel");
        let if_any = [&[(self.incidents.get(), "incident"), stale], &self.faults.take()[..], losses].concat();
        let counts = always.into_iter().chain(if_any.into_iter().filter(|&(number, _)| number > 0));
        let seconds = self.bar.elapsed().as_secs_f64();
        say(format_args!("summary:  {} in {seconds:.1} s", list(counts.map(|(number, noun)| count(number, noun)))));
    }
}
