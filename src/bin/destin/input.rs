//! Opens whatever the user names as the input, and turns it into frames.

use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use destin::io::{Block, Columns, Decimal, Image, Options, Reader, Texts};
use destin::topology::Channels;
use destin::{Frames, Time};

use crate::console::{list, say};
use crate::failure::Result;

/// How to read the input.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// A CSV, JSON Lines, Y4M or .npy file, gzipped or not; `-` for standard input; or mqtt://HOST/TOPIC
    #[arg(value_name = "INPUT", help_heading = "Arguments")]
    pub path: PathBuf,
    /// Leave out these columns
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Use these channels and no others
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    channels: Vec<String>,
    /// The time column, where its name and cells do not show it
    #[arg(long, value_name = "COL")]
    time: Option<String>,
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
    /// `known` are the channels of the model that the run starts from.
    pub fn options(&self, known: &[String]) -> Options {
        Options {
            time: self.time.clone(),
            label: self.label.clone(),
            channels: self.channels.clone(),
            ignore: self.ignore.clone(),
            known: known.to_vec(),
            decimal: self.decimal,
            by_period: false,
        }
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
        Ok(Input::of_rows(Reader::open(&self.path, options)?))
    }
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
}

impl Input {
    /// Also tells the user what was made of the columns.
    pub fn of_rows(mut reader: Reader) -> Self {
        let Columns { time, channels, label, ignored, image } = reader.columns().clone();
        say(format_args!("time:     {}", list(&time)));
        let channels = image.map_or(Channels::Named(channels), Image::channels);
        say(format_args!("channels: {}", if image.is_some() { channels.to_string() } else { list(channels.names()) }));
        label.inspect(|label| say(format_args!("label:    {label}")));
        say(format_args!("ignored:  {}", list(ignored.iter().map(|(name, reason)| format!("{name} ({reason})")))));
        let length = reader.progress().map(|(_, length)| length);
        let chunks = std::iter::from_fn(move || {
            let block = reader.read().transpose()?;
            let position = reader.progress().map_or(0, |(position, _)| position);
            Some(block.map(|block| Chunk::new(block, position)).map_err(Into::into))
        });
        let has_raw_pixels = image.is_some_and(|image| !image.is_bytes);
        Self { channels, has_raw_pixels, has_time: time.is_some(), length, chunks: Box::new(chunks) }
    }
}

impl Chunk {
    fn new(block: Block, position: u64) -> Self {
        let Block { rows, values, channels, bytes, times, stamps, labels, notes } = block;
        let width = values.len().max(bytes.len()) / rows;
        let missing = values.iter().filter(|value| value.is_nan()).count() as u64;
        // Labels come in runs, which share one allocation.
        let mut last: Option<Arc<str>> = None;
        let labels = labels.iter().map(|label| {
            if last.as_deref() != Some(label) {
                last = (!label.is_empty()).then(|| label.into());
            }
            last.clone()
        });
        let frames = if bytes.is_empty() { Frames::new(width, values) } else { Frames::bytes(width, bytes) };
        let frames = frames.times(times.into_iter().map(Time)).labels(labels);
        Self { frames, channels, stamps, missing, position, notes }
    }
}
