//! NumPy's `.npy` files: the first axis is time, and the others make a row of channels or an image.

use std::io::{BufRead, Read};

use ndarray::{ArrayView, IxDyn, ShapeBuilder};
use ndarray_npy::npy::header::Header;
use ndarray_npy::{ReadDataError, ReadableElement};

use crate::io::error::quoted;
use crate::io::source::Source;
use crate::io::{Block, Columns, Error, MAX_COLUMNS, Result};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: u64 = 1024;
/// Rows are read in chunks of about this many bytes.
const CHUNK: usize = 1 << 16;
/// The most values in a pixel that an axis is taken for at sight.
const COLOURS: usize = 4;

/// Appends the numbers that some bytes hold.
type Decode = fn(&[u8], &Header, &mut Vec<f64>) -> std::result::Result<(), ReadDataError>;

pub(crate) struct Array {
    input: Box<dyn BufRead + Send>,
    header: Header,
    /// The bytes in a value, and the values in a row.
    size: usize,
    width: usize,
    /// `None` for images of bytes, which stay bytes.
    decode: Option<Decode>,
    /// The rows handed on so far.
    rows: usize,
    /// The present chunk, in one form or the other, and how many of its rows have been handed on.
    bytes: Vec<u8>,
    values: Vec<f64>,
    used: usize,
}

impl Array {
    pub fn open(mut input: impl BufRead + Send + 'static) -> Result<(Columns, Self)> {
        let header = read_header(&mut input)?;
        let kind = header.type_descriptor.as_string().map_or("records", String::as_str);
        let (size, decode) = decoder(kind).ok_or_else(|| {
            Error::Input(format!("the array holds {}; save it as float32, float64, integers or booleans", quoted(kind)))
        })?;
        let is_bytes = kind.ends_with("u1");
        let columns = columns(&header.shape, is_bytes)?;
        let width: usize = header.shape[1..].iter().product();
        let decode = (!is_bytes || columns.image.is_none()).then_some(decode);
        let input = Box::new(input);
        Ok((
            columns,
            Self { input, header, size, width, decode, rows: 0, bytes: Vec::new(), values: Vec::new(), used: 0 },
        ))
    }

    /// Reads the next chunk. An array that is stored column by column has to be read whole.
    fn fill(&mut self) -> Result<()> {
        let (total, row) = (self.header.shape[0], self.size * self.width);
        let by_column = self.header.layout.is_fortran();
        let rows = if by_column { total } else { CHUNK.div_ceil(row).min(total - self.rows) };
        self.bytes.clear();
        let mut chunk = self.input.by_ref().take(rows.saturating_mul(row) as u64);
        let found = chunk.read_to_end(&mut self.bytes).map_err(Error::unreadable)? / row;
        if found == 0 || (by_column && found < total) {
            let rows = self.rows + found;
            return Err(Error::Input(format!("the array is truncated: it has data for {rows} of its {total} rows")));
        }
        self.bytes.truncate(found * row);
        if by_column {
            let shape = IxDyn(&[&[self.size], &self.header.shape[..]].concat()).f();
            let stored = ArrayView::from_shape(shape, &self.bytes).map_err(Error::unreadable)?;
            let value_last: Vec<usize> = (1..stored.ndim()).chain([0]).collect();
            self.bytes = stored.permuted_axes(value_last).iter().copied().collect();
        }
        self.values.clear();
        self.used = 0;
        self.decode
            .map_or(Ok(()), |decode| decode(&self.bytes, &self.header, &mut self.values))
            .map_err(Error::unreadable)
    }
}

impl Source for Array {
    fn next(&mut self, block: &mut Block, _wait: bool) -> Result<bool> {
        if self.rows == self.header.shape[0] {
            return match self.input.fill_buf().map_err(Error::unreadable)? {
                [] => Ok(false),
                _ => Err(Error::Input(format!("more data follows the array's {} rows", self.rows))),
            };
        } else if self.used * self.width * self.size == self.bytes.len() {
            self.fill()?;
        }
        let row = self.used * self.width..(self.used + 1) * self.width;
        match self.decode {
            Some(_) => block.values.extend_from_slice(&self.values[row]),
            None => block.bytes.extend_from_slice(&self.bytes[row]),
        }
        (self.rows, self.used) = (self.rows + 1, self.used + 1);
        Ok(true)
    }
}

fn read_header(input: &mut impl BufRead) -> Result<Header> {
    // The magic, the version and the length, which may hold any byte, come before a line of text.
    let mut text = Vec::new();
    input.take(12).read_to_end(&mut text).map_err(Error::unreadable)?;
    input.take(LONGEST_HEADER).read_until(b'\n', &mut text).map_err(Error::unreadable)?;
    let refuse = |problem: &str| Error::Input(format!("the array's header {problem}"));
    if !text.ends_with(b"\n") || text.len() <= 12 || (text[6] > 1 && text[10..12] != [0, 0]) {
        return Err(refuse("is truncated, or too long for an array of numbers"));
    } else if text[10..].iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
        return Err(refuse("describes records; save an array of plain numbers"));
    }
    Header::from_reader(&mut text.as_slice()).map_err(|_| refuse(&format!("{} is not valid", quoted(&text[10..]))))
}

fn columns(shape: &[usize], is_bytes: bool) -> Result<Columns> {
    let refuse = |problem: &str| Err(Error::Input(format!("the array of shape {shape:?} {problem}")));
    let named = |count: usize| Columns {
        channels: (1..=count).map(crate::io::cell::names::numbered).collect(),
        ..Columns::default()
    };
    let image = |width, height, depth| Columns::of_image(width, height, depth, is_bytes);
    match *shape {
        _ if shape.contains(&0) => refuse("is empty"),
        [_] => Ok(named(1)),
        [_, count @ ..=MAX_COLUMNS] => Ok(named(count)),
        [_, _] => refuse(&format!("is over the limit of {MAX_COLUMNS} channels; time is the first axis")),
        [_, height, width] => image(width, height, 1),
        [_, ..=COLOURS, height, width] if height.min(width) > COLOURS => {
            refuse("seems to have its colours first; save array.transpose(0, 2, 3, 1)")
        }
        [_, height, width, depth] => image(width, height, depth),
        _ => {
            refuse("is none of [rows], [rows, channels], [frames, height, width] and [frames, height, width, colours]")
        }
    }
}

/// The size of a value of a NumPy type such as `<f8`, and what reads it.
fn decoder(kind: &str) -> Option<(usize, Decode)> {
    macro_rules! of {
        ($type:ty, $widen:expr) => {
            (size_of::<$type>(), |bytes, header, values| {
                let count = bytes.len() / size_of::<$type>();
                values.extend(
                    <$type>::read_to_end_exact_vec(bytes, &header.type_descriptor, count)?.into_iter().map($widen),
                );
                Ok(())
            })
        };
    }
    Some(match kind.get(1..)? {
        "f8" => of!(f64, f64::from),
        "f4" => of!(f32, f64::from),
        "i8" => of!(i64, |value| value as f64),
        "u8" => of!(u64, |value| value as f64),
        "i4" => of!(i32, f64::from),
        "u4" => of!(u32, f64::from),
        "i2" => of!(i16, f64::from),
        "u2" => of!(u16, f64::from),
        "i1" => of!(i8, f64::from),
        "u1" => of!(u8, f64::from),
        "b1" => of!(bool, f64::from),
        _ => return None,
    })
}
