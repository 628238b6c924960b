//! Opens whatever the user names as the input, and turns it into frames.

use std::mem::take;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use destin::io::{Block, Columns, Decimal, Options, Reader, Texts};
use destin::topology::Channels;
use destin::{Frames, Time};

use crate::console::{list, say};
use crate::failure::{Failure, Result};
use crate::memory;

/// How to read the input.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// A CSV, JSON Lines, Y4M or .npy file, gzipped or not; `-` for standard input; or mqtt://HOST/TOPIC
    #[arg(value_name = "INPUT", help_heading = "Arguments")]
    pub path: PathBuf,
    /// Leave out these columns or channels; * stands for any text
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Use these channels and no others
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    channels: Vec<String>,
    /// The time column, where its name and cells do not show it
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// The columns that tell series apart, such as a device's name, where the rows do not show it
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    series: Vec<String>,
    /// Run a network for each value of this column, or for MQTT of the filter's first wildcard or Nth segment
    #[arg(long, value_name = "COL")]
    pub by: Option<String>,
    /// More words or numbers that stand for a missing value, such as -999
    #[arg(long, value_name = "WORDS", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// A legacy encoding, by its WHATWG label, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// Learn classes from this column; an empty cell is unlabelled
    #[arg(long, value_name = "COL")]
    pub label: Option<String>,
    /// The decimal mark, for numbers such as 1,234
    #[arg(long, value_name = "MARK", value_parser = PossibleValuesParser::new(["point", "comma"]).map(decimal))]
    decimal: Option<Decimal>,
}

fn decimal(word: String) -> Decimal {
    if word == "comma" { Decimal::Comma } else { Decimal::Point }
}

impl InputArgs {
    /// `known` and `known_times` are those of the model that the run starts from.
    pub fn options(&self, known: &[String], known_times: Option<[Time; 2]>) -> Options {
        let mut options = Options::default();
        (options.time, options.label) = (self.time.clone(), self.label.clone());
        (options.channels, options.ignore) = (self.channels.clone(), self.ignore.clone());
        (options.known, options.decimal) = (known.to_vec(), self.decimal);
        (options.known_times, options.by) = (known_times, self.by.clone());
        (options.series, options.missing) = (self.series.clone(), self.missing.clone());
        options.encoding.clone_from(&self.encoding);
        options
    }

    /// What the results call the column of assets. A segment of a topic that is given by its number has no name.
    pub fn asset_column(&self) -> Option<&str> {
        self.by.as_deref().map(|by| if by.parse::<usize>().is_ok() && !self.path.exists() { "asset" } else { by })
    }

    /// What to call the input, without the folders or the address that a reader of a report has no need to see.
    pub fn title(&self) -> String {
        match self.path.file_name().filter(|_| self.path.is_file()) {
            Some(name) => name.display().to_string(),
            None => "A live stream".into(),
        }
    }

    /// Waits for the input's first row.
    pub fn open(&self, options: &Options) -> Result<Input> {
        let input = Input::of_rows(Reader::open(&self.path, options)?, options)?;
        self.label.iter().for_each(|label| say(format_args!("label:    {}", list([label]))));
        Ok(input)
    }
}

/// Tells the user what was made of the columns.
pub fn describe(reader: &Reader) {
    let (Columns { time, ignored, .. }, channels) = (reader.columns(), reader.channels());
    say(format_args!("time:     {}", list(time)));
    match &channels {
        Channels::Named(names) if names.is_empty() => say("channels: as each asset reports them"),
        Channels::Named(names) => say(format_args!("channels: {}", list(names))),
        image => say(format_args!("channels: {image}")),
    }
    say(format_args!("ignored:  {}", list(ignored.iter().map(|(name, reason)| format!("{name} ({reason})")))));
}

/// An open input.
pub struct Input {
    pub channels: Channels,
    /// Whether the frames are images whose values have no known range.
    pub has_raw_pixels: bool,
    /// Whether chunks have stamps.
    pub has_time: bool,
    /// A file's length in bytes. Anything else may never end.
    pub length: Option<u64>,
    /// Blocks until some frames have arrived. An error is the last item.
    pub chunks: Box<dyn Iterator<Item = Result<Chunk>> + Send>,
}

/// Consecutive frames of an input.
pub struct Chunk {
    pub frames: Frames,
    /// For single readings that are to be sorted into periods: the channel of each frame's one value.
    pub channels: Vec<usize>,
    /// Each frame's time as the input wrote it.
    pub stamps: Texts,
    /// How many values are missing.
    pub missing: u64,
    /// How many bytes of a file have been read.
    pub position: u64,
    /// What the user should be told.
    pub notes: Vec<String>,
    /// The channels that are new from these frames on, each with its value in the frame before.
    pub joined: Vec<(String, f64)>,
    /// The same rows, while a stream is young enough to be learned again if channels join.
    pub copy: Option<Block>,
}

impl Input {
    /// Also tells the user what was made of the columns.
    pub fn of_rows(mut reader: Reader, options: &Options) -> Result<Self> {
        describe(&reader);
        let (Columns { time, raw_pixels, .. }, channels) = (reader.columns().clone(), reader.channels());
        memory::check(channels.names().len())?;
        let mut history = HistoryLimit::new(options.growing && options.known.is_empty());
        let length = reader.progress().map(|(_, length)| length);
        let chunks = std::iter::from_fn(move || {
            let block = reader.read().transpose()?;
            let position = reader.progress().map_or(0, |(position, _)| position);
            Some(block.map(|block| Chunk::new(block, position, &mut history)).map_err(Into::into))
        });
        Ok(Self { channels, has_raw_pixels: raw_pixels, has_time: time.is_some(), length, chunks: Box::new(chunks) })
    }

    /// Has the frames carry their times as the input wrote them, for incidents and recordings to repeat.
    pub fn stamped(self) -> Self {
        let stamped = |chunk: Chunk| Chunk { frames: chunk.frames.stamps(chunk.stamps.iter()), ..chunk };
        Self { chunks: Box::new(self.chunks.map(move |chunk| chunk.map(stamped))), ..self }
    }
}

impl Chunk {
    fn new(mut block: Block, position: u64, history: &mut HistoryLimit) -> Self {
        let missing = block.values.iter().filter(|value| value.is_nan()).count() as u64;
        let (notes, joined) = (take(&mut block.notes), take(&mut block.joined));
        let copy = history.admits(&block).then(|| block.clone());
        let (stamps, channels) = (take(&mut block.stamps), take(&mut block.channels));
        Self { frames: block.into(), channels, stamps, missing, position, notes, joined, copy }
    }
}

/// The values of one row. If there are `channels`, each row is one value of its channel.
pub fn readings<'a>(
    names: &'a [String],
    frames: &'a Frames,
    channels: &[usize],
    row: usize,
) -> Result<impl Iterator<Item = (&'a str, Time, f64)> + use<'a>> {
    let time = frames.time(row).ok_or_else(|| Failure::usage("a period needs a time column in a known spelling"))?;
    let names = channels.get(row).map_or(names, |&channel| &names[channel..=channel]);
    let readings = names.iter().enumerate().map(move |(column, name)| (name.as_str(), time, frames.value(row, column)));
    let mut readings = readings.filter(|(.., value)| !value.is_nan());
    // A row without any value still tells that time goes on.
    let first = readings.next().unwrap_or((&names[0], time, f64::NAN));
    Ok(std::iter::once(first).chain(readings))
}

/// How much of a stream's start is kept. Only the rows decide, not how they were cut into blocks.
struct HistoryLimit {
    room: Option<usize>,
}

impl HistoryLimit {
    /// In values. A time counts as 16, for the text and the block that come with it.
    const ROOM: usize = 1 << 20;

    fn new(is_kept: bool) -> Self {
        Self { room: is_kept.then_some(Self::ROOM) }
    }

    /// Whether all that came before `block` has been kept, and so it is too.
    fn admits(&mut self, block: &Block) -> bool {
        let admits = self.room.is_some();
        self.room = self.room.and_then(|room| room.checked_sub(block.values.len() + 16 * block.times.len()));
        admits
    }
}
