//! Cells into numbers.

use super::missing::is_missing;

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// Why a cell has no value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum NumberError {
    #[error("is not a number")]
    Text,
    #[error("could be a fraction or thousands; pass --decimal comma or --decimal point")]
    Ambiguous,
    #[error("does not use the decimal mark of the other numbers; if it is right, pass --decimal")]
    OtherMark,
    #[error("does not have the unit of the numbers above it")]
    OtherUnit,
}

/// Reads the numbers of one input, which all have the same decimal mark: the first that shows itself.
#[derive(Clone, Default)]
pub(crate) struct NumberParser {
    pub mark: Option<Decimal>,
    prefers_comma: bool,
    plain: Vec<u8>,
}

impl NumberParser {
    /// `samples` settle the mark if any of them can be read in one way only.
    pub fn new<'a>(mark: Option<Decimal>, prefers_comma: bool, mut samples: impl Iterator<Item = &'a [u8]>) -> Self {
        let only = |cell| match (read_as(Decimal::Point, cell), read_as(Decimal::Comma, cell)) {
            (Some(_), None) => Some(Decimal::Point),
            (None, Some(_)) => Some(Decimal::Comma),
            _ => None,
        };
        Self { mark: mark.or_else(|| samples.find_map(only)), prefers_comma, plain: Vec::new() }
    }

    /// NaN for a missing value.
    #[inline]
    pub fn parse(&mut self, cell: &[u8]) -> Result<f64, NumberError> {
        if self.mark != Some(Decimal::Comma)
            && let Ok(value) = fast_float2::parse::<f64, _>(cell)
        {
            if self.mark.is_none() && cell.contains(&b'.') {
                self.mark = Some(Decimal::Point);
            }
            return Ok(if value.is_finite() { value } else { f64::NAN });
        }
        self.parse_unusual(cell)
    }

    fn parse_unusual(&mut self, cell: &[u8]) -> Result<f64, NumberError> {
        if let Some(value) = self.mark.and_then(|mark| read(mark, cell, &mut self.plain)) {
            return Ok(value);
        } else if is_missing(cell) {
            return Ok(f64::NAN);
        } else if let Some(truth) = ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
        {
            return Ok(truth as f64);
        }
        let (value, mark) = match [Decimal::Point, Decimal::Comma].map(|mark| read(mark, cell, &mut self.plain)) {
            [None, None] => return Err(NumberError::Text),
            _ if self.mark.is_some() => return Err(NumberError::OtherMark),
            [Some(point), Some(comma)] if point == comma => return Ok(point),
            [Some(_), Some(_)] if !self.prefers_comma => return Err(NumberError::Ambiguous),
            [_, Some(comma)] => (comma, Decimal::Comma),
            [Some(point), None] => (point, Decimal::Point),
        };
        self.mark = Some(mark);
        Ok(value)
    }
}

fn read_as(mark: Decimal, cell: &[u8]) -> Option<f64> {
    read(mark, cell, &mut Vec::new())
}

/// A number as spreadsheets show it: with a typeset minus, groups of thousands or a per cent sign.
fn read(mark: Decimal, cell: &[u8], plain: &mut Vec<u8>) -> Option<f64> {
    let (decimal, grouping) = if mark == Decimal::Point { ('.', ',') } else { (',', '.') };
    let text = str::from_utf8(cell).ok()?;
    let text = text.strip_suffix('%').unwrap_or(text).trim();
    plain.clear();
    let (mut digits, mut grouped, mut whole) = (0, false, true);
    for (at, symbol) in text.char_indices() {
        match symbol {
            '0'..='9' => digits += 1,
            '\u{2212}' => plain.push(b'-'),
            _ if symbol == grouping || matches!(symbol, ' ' | '\'' | '\u{a0}' | '\u{202f}') => {
                let leads = grouped || ((1..=3).contains(&digits) && text.as_bytes()[at - digits] != b'0');
                let following = text[at + symbol.len_utf8()..].bytes().take_while(u8::is_ascii_digit).count();
                (whole && leads && following == 3).then_some(())?;
                grouped = true;
                continue;
            }
            '+' | '-' => digits = 0,
            _ if symbol == decimal || matches!(symbol, 'e' | 'E') => whole = false,
            _ => return None,
        }
        if symbol.is_ascii() {
            plain.push(if symbol == decimal { b'.' } else { symbol as u8 });
        }
    }
    fast_float2::parse(&plain).ok().map(|value: f64| if value.is_finite() { value } else { f64::NAN })
}

/// Whether a cell is a number under either mark.
pub(crate) fn is_number(cell: &[u8]) -> bool {
    NumberParser::default().parse(cell) != Err(NumberError::Text) && !is_missing(cell)
}

/// A number with a unit, a currency or brackets, which is neither safe to read nor safe to pass over as text.
pub(crate) fn is_decorated(cell: &[u8]) -> bool {
    let text = String::from_utf8_lossy(cell);
    let signed = text.trim_start_matches(['(', '$', '€', '£', '<', '>', '~']);
    let number = signed.trim_end_matches(|symbol: char| !symbol.is_numeric());
    !number.is_empty()
        && (is_number(number.as_bytes())
            || number.chars().all(|digit| digit.is_numeric() || digit == '.' && !number.is_ascii()))
}
