//! The one place where options become a network.

use std::path::{Path, PathBuf};
use std::time::Duration;

use destin::topology::View;
use destin::{Config, Error, FileError, Fleet, Network, Overflow, Problem, Schedule, Snapshot, Time};

use crate::console::{list, say};
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::settings;

/// What the network is, and what it reports.
#[derive(clap::Args)]
#[command(next_help_heading = "Network")]
pub struct NetworkArgs {
    /// Settings in TOML; the other options override them
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Start from a saved model, and go on learning
    #[arg(long, value_name = "FILE")]
    pub load: Option<PathBuf>,
    /// Make one more layer of that model share its states, from the leaves up
    #[arg(long, requires = "load")]
    share_states: bool,
    /// Learn only from the rows before row N, or for a time such as 7d; 0 only infers
    #[arg(long, value_name = "N", value_parser = rows_or_time)]
    freeze_after: Option<(Option<u64>, Option<Duration>)>,
    /// Channels, such as a set point, that tell what is normal for the others and are never blamed
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    context: Vec<String>,
    /// Seeds every node
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Add each channel's expected value in the next row
    #[arg(long)]
    forecast: bool,
    /// Forecast N rows ahead instead, or a duration such as 6h, with a 90% band
    #[arg(long, value_name = "N")]
    horizon: Option<destin::Horizon>,
    /// Add how far each channel has moved, within its regime, from how it was when first learned
    #[arg(long)]
    wear: bool,
    /// Add every node's belief
    #[arg(long)]
    beliefs: bool,
}

fn rows_or_time(text: &str) -> std::result::Result<(Option<u64>, Option<Duration>), &'static str> {
    let time = || humantime_serde::re::humantime::parse_duration(text).map(|time| (None, Some(time)));
    text.parse()
        .map(|rows| (Some(rows), None))
        .or_else(|_| time())
        .map_err(|_| "expected a number of rows, or a time such as 7d")
}

impl NetworkArgs {
    /// A fleet whose assets bring their own channels.
    pub fn fleet(&self, config: &Config, is_drawn: bool) -> Result<Fleet> {
        if config.beliefs || config.schedule != Schedule::Exact {
            return Err(Failure::usage("--by does not go with `beliefs` or the free schedule"));
        }
        let network = Network::sensors([""; 0]).config(config.clone());
        let network = if is_drawn { network.monitor() } else { network };
        self.load.iter().fold(network, Network::load).fleet().map_err(Failure::usage)
    }

    /// Reads and checks the files, before any input is waited for. `classify` is whether the input has labels.
    pub fn recipe(&self, classify: bool, is_fleet: bool) -> Result<Recipe> {
        let mut config: Config = self.config.as_deref().map(settings::read).transpose()?.unwrap_or_default();
        if config.overflow != Overflow::Wait {
            return Err(Failure::usage("`overflow` is for programs that embed a network; the command drops no row"));
        }
        if !self.context.is_empty() {
            config.context.clone_from(&self.context);
        }
        config.seed = self.seed.or(config.seed);
        (config.freeze_after, config.freeze_time) =
            self.freeze_after.unwrap_or((config.freeze_after, config.freeze_time));
        if config.freeze_after == Some(0) && self.load.is_none() {
            say("warning: with --freeze-after 0 and no --load, the network knows nothing and will find nothing");
        }
        config.forecast |= self.forecast;
        config.horizon = self.horizon.or(config.horizon);
        config.wear |= self.wear;
        config.beliefs |= self.beliefs;
        config.classify |= classify;
        let saved = match self.load.as_ref().map(Snapshot::load).transpose() {
            Err(error) if is_fleet && holds_fleet(&error) => None,
            saved => saved.map_err(Failure::usage)?,
        };
        let known = saved.as_ref().map(|saved| saved.graph().channels().names().to_vec()).unwrap_or_default();
        let known_times = saved.and_then(|saved| Some([saved.first_time().unwrap_or(Time(0)), saved.time()?]));
        Ok(Recipe { config, known, known_times, model: self.load.clone(), shares: self.share_states })
    }
}

/// Whether a checkpoint was refused for holding many networks.
pub fn holds_fleet(error: &Error) -> bool {
    matches!(error, Error::File(FileError { problem: Problem::Fleet, .. }))
}

/// Whatever a checkpoint holds.
pub enum Saved {
    One(Box<Snapshot>),
    Fleet(Box<Fleet>),
}

impl Saved {
    pub fn load(path: &Path) -> Result<Self> {
        let saved = match Snapshot::load(path) {
            Err(error) if holds_fleet(&error) => {
                Network::sensors([""; 0]).load(path).fleet().map(|it| Self::Fleet(it.into()))
            }
            one => one.map(|it| Self::One(it.into())),
        };
        saved.map_err(Failure::usage)
    }
}

/// A network that lacks only its channels.
pub struct Recipe {
    pub config: Config,
    /// The channels of the model that it starts from.
    pub known: Vec<String>,
    /// The first and the last time that the model has seen.
    pub known_times: Option<[Time; 2]>,
    model: Option<PathBuf>,
    shares: bool,
}

impl Recipe {
    pub fn build(&self, input: &Input) -> Network {
        let (channels, mut config) = (&input.channels, self.config.clone());
        if input.has_raw_pixels && (self.model.is_none() || config.grid.is_some()) {
            config.grid.get_or_insert_default().view.get_or_insert(View::RAW);
        }
        let network = Network::new(channels.clone()).config(config);
        let Some(model) = &self.model else { return network };
        // A model of images has no names to compare.
        let names = if self.known.is_empty() { &[] } else { channels.names() };
        for (what, these, those) in [("absent:  ", &self.known[..], names), ("new:     ", names, &self.known)] {
            let those: std::collections::BTreeSet<_> = those.iter().map(|name| name.to_lowercase()).collect();
            let others: Vec<_> = these.iter().filter(|name| !those.contains(&name.to_lowercase())).collect();
            if !others.is_empty() {
                say(format_args!("{what} {} (compared with the saved model)", list(others)));
            }
        }
        if self.shares { network.load(model).share_states() } else { network.load(model) }
    }
}
