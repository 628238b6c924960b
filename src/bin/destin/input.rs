//! Opens whatever the user names as the input, and turns it into frames.

use std::mem::take;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use destin::Frames;
use destin::io::{Block, Columns, Decimal, Options, Reader, Texts};
use destin::topology::Channels;

use crate::console::{list, say};
use crate::failure::Result;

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
    /// `known` are the channels of the model that the run starts from.
    pub fn options(&self, known: &[String]) -> Options {
        let mut options = Options::default();
        (options.time, options.label) = (self.time.clone(), self.label.clone());
        (options.channels, options.ignore) = (self.channels.clone(), self.ignore.clone());
        (options.known, options.decimal) = (known.to_vec(), self.decimal);
        (options.series, options.missing) = (self.series.clone(), self.missing.clone());
        options.encoding.clone_from(&self.encoding);
        options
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
        let input = Input::of_rows(Reader::open(&self.path, options)?);
        self.label.iter().for_each(|label| say(format_args!("label:    {}", list([label]))));
        Ok(input)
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
        let Columns { time, ignored, raw_pixels, .. } = reader.columns().clone();
        say(format_args!("time:     {}", list(&time)));
        let channels = reader.channels();
        let is_image = channels.names().is_empty();
        say(format_args!("channels: {}", if is_image { channels.to_string() } else { list(channels.names()) }));
        say(format_args!("ignored:  {}", list(ignored.iter().map(|(name, reason)| format!("{name} ({reason})")))));
        let length = reader.progress().map(|(_, length)| length);
        let chunks = std::iter::from_fn(move || {
            let block = reader.read().transpose()?;
            let position = reader.progress().map_or(0, |(position, _)| position);
            Some(block.map(|block| Chunk::new(block, position)).map_err(Into::into))
        });
        Self { channels, has_raw_pixels: raw_pixels, has_time: time.is_some(), length, chunks: Box::new(chunks) }
    }
}

impl Chunk {
    fn new(mut block: Block, position: u64) -> Self {
        let missing = block.values.iter().filter(|value| value.is_nan()).count() as u64;
        let (channels, stamps, notes) = (take(&mut block.channels), take(&mut block.stamps), take(&mut block.notes));
        Self { frames: block.into(), channels, stamps, missing, position, notes }
    }
}
