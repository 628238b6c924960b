//! Where the results of a fleet go. Every one passes [`Outlet::add`].

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;

use destin::topology::Channels;
use destin::{Config, Counters, Outcome};

use crate::cells::Format;
use crate::failure::{Failure, Result};
use crate::incidents::IncidentFile;
use crate::output::OutputArgs;
use crate::report::Report;
use crate::results::{Extras, Table};
use crate::run::broker::Publisher;
use crate::run::status::Status;
use crate::serve::Server;

pub struct Outlet<'a> {
    pub config: &'a Config,
    /// The columns that do not depend on an asset's channels.
    pub extras: Extras,
    pub output: &'a OutputArgs,
    pub publisher: Option<&'a Publisher>,
    pub incidents: Option<IncidentFile>,
    pub report: Option<Report>,
    pub server: Option<&'a Server>,
    pub status: &'a Status,
    /// For each set of channels that has its own columns, the table of the output and that of messages.
    pub tables: HashMap<Arc<[String]>, [Table; 2]>,
    /// What has still to be written.
    pub text: Vec<u8>,
}

impl Outlet<'_> {
    pub fn add(&mut self, result: &Outcome, asset: &str, channels: &[String], stamp: Option<&str>) -> Result<()> {
        let channels = if result.forecast().is_empty() && result.wear().is_empty() { &[] } else { channels };
        if !self.tables.contains_key(channels) {
            self.add_tables(result, channels)?;
        }
        let [table, published] = &self.tables[channels];
        table.row_of(Some(asset), result, stamp, &mut self.text);
        if self.publisher.is_some_and(|publisher| !publisher.publish(published, result, Some(asset), stamp)) {
            self.status.saw_unpublished();
        }
        self.report.iter_mut().for_each(|report| report.add(result, Some(asset), stamp));
        self.server.iter().for_each(|server| server.lock().add(result, Some(asset), stamp));
        self.status.saw_results(slice::from_ref(result), Some(asset), &Counters::default());
        self.incidents.iter_mut().try_for_each(|file| file.add(slice::from_ref(result), Some(asset)))
    }

    fn add_tables(&mut self, result: &Outcome, channels: &[String]) -> Result<()> {
        if self.output.format() == Format::Csv && !self.tables.is_empty() {
            return Err(Failure::usage(
                "the assets differ in their channels, so their forecasts and wear need --format jsonl",
            ));
        }
        let own = Extras::of(self.config, &Channels::Named(channels.into()), result.graph());
        let Extras { time, stale, label, .. } = self.extras;
        let extras = Extras { time, stale, label: label || own.label, asset: self.extras.asset.clone(), ..own };
        let table = self.output.table(extras.clone());
        table.check_asset()?;
        if self.tables.is_empty() {
            table.header(&mut self.text);
        }
        self.tables.insert(channels.into(), [table, Table::new(Format::Jsonl, extras)]);
        Ok(())
    }
}
