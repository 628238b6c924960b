//! The cells of a channel into its values: numbers, their units, and words for a missing value.

use super::missing::{is_missing, is_status};
use super::number::{Decimal, NumberError, NumberParser, is_decorated, is_number};
use super::units;

/// What a channel has held so far.
#[derive(Clone, Default, PartialEq)]
pub(crate) enum Contents {
    /// No value yet, so that it may still turn out to be a column of remarks.
    #[default]
    Nothing,
    Remarks,
    Numbers,
    /// Numbers with a unit. All are converted to the first one.
    Unit(Box<str>),
}

pub(crate) struct ValueParser {
    pub numbers: NumberParser,
    /// The user's own words and numbers for a missing value.
    missing_words: Vec<String>,
    missing_numbers: Vec<f64>,
    has_units: bool,
}

impl ValueParser {
    pub fn new(numbers: NumberParser, missing: &[String]) -> Self {
        let missing_numbers = missing.iter().filter_map(|word| word.parse().ok()).collect();
        Self { numbers, missing_words: missing.to_vec(), missing_numbers, has_units: false }
    }

    /// The decimal mark, if a plain number needs no further look.
    pub fn plain_mark(&self) -> Option<Option<Decimal>> {
        (!self.has_units && self.missing_numbers.is_empty()).then_some(self.numbers.mark)
    }

    /// NaN for a missing value, and for text that comes before the channel's first number.
    #[inline]
    pub fn parse(&mut self, cell: &[u8], contents: &mut Contents) -> Result<f64, NumberError> {
        let value = match (self.numbers.parse(cell), &*contents) {
            (Ok(value), _) if value.is_nan() || self.missing_numbers.contains(&value) => return Ok(f64::NAN),
            (Ok(value), Contents::Numbers) => value,
            (Ok(value), Contents::Unit(unit)) if value != 0.0 && units::is_magnitude(unit) => {
                Err(NumberError::OtherUnit)?
            }
            (Ok(value), Contents::Unit(_)) => value,
            (Ok(value), Contents::Nothing | Contents::Remarks) => {
                *contents = Contents::Numbers;
                value
            }
            (Err(NumberError::Text), _) => self.parse_text(cell, contents)?,
            (Err(error), _) => Err(error)?,
        };
        Ok(value)
    }

    #[cold]
    fn parse_text(&mut self, cell: &[u8], contents: &mut Contents) -> Result<f64, NumberError> {
        let text = String::from_utf8_lossy(cell);
        if *contents == Contents::Remarks || self.missing_words.iter().any(|word| text.eq_ignore_ascii_case(word)) {
            return Ok(f64::NAN);
        }
        let Some((number, unit)) = number_and_unit(&text) else {
            if is_status(cell) {
                return Ok(f64::NAN);
            } else if *contents != Contents::Nothing || is_decorated(cell) {
                return Err(NumberError::Text);
            }
            *contents = Contents::Remarks;
            return Ok(f64::NAN);
        };
        if *contents == Contents::Nothing {
            (*contents, self.has_units) = (Contents::Unit(unit.into()), true);
        }
        let Contents::Unit(first) = contents else { return Err(NumberError::OtherUnit) };
        let value = self.numbers.parse(number.as_bytes())?;
        let factor = units::factor(unit, first).ok_or(NumberError::OtherUnit)?;
        Ok(Some(value * factor)
            .filter(|scaled| scaled.is_finite() && !self.missing_numbers.contains(&value))
            .unwrap_or(f64::NAN))
    }
}

fn number_and_unit(cell: &str) -> Option<(&str, &str)> {
    units::split(cell).filter(|(number, _)| is_number(number.as_bytes()))
}

pub(crate) fn has_unit(cell: &[u8]) -> bool {
    number_and_unit(&String::from_utf8_lossy(cell)).is_some()
}

/// Whether a channel could start with this cell, which is otherwise a remark.
pub(crate) fn is_reading(cell: &[u8]) -> bool {
    is_number(cell) || is_missing(cell) || is_decorated(cell) || has_unit(cell) || is_status(cell)
}

/// `ON` and `OFF`, as a switch reports itself, as the digit that they stand for.
pub(crate) fn switch_as_digit(cell: &[u8]) -> &[u8] {
    match cell {
        [b'o' | b'O', b'n' | b'N'] => b"1",
        [b'o' | b'O', b'f' | b'F', b'f' | b'F'] => b"0",
        _ => cell,
    }
}
