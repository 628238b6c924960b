use super::layout::{Layout, Role};
use super::record::Record;
use crate::io::Result;
use crate::io::cell::missing::is_missing;
use crate::io::cell::number::{NumberError, is_number};
use crate::io::error::{quoted, unreadable_value};

/// The columns that were left out as text on the strength of their first cell.
pub(crate) struct TextColumns(Vec<TextColumn>);

struct TextColumn {
    column: usize,
    /// How many more of its cells were numbers than words.
    lead: i64,
    first: (u64, String),
    /// The last cell and what it added to `lead`, since text mostly repeats.
    last: (Vec<u8>, i64),
}

impl TextColumns {
    pub fn new(layout: &Layout, first: &Record) -> Self {
        let text = |column| TextColumn {
            column,
            lead: 0,
            first: (first.line, quoted(first.get(column))),
            last: (Vec::new(), 0),
        };
        Self(layout.positions(Role::Text).map(text).collect())
    }

    /// Stops the run rather than leave out a column that turns out to be a sensor.
    #[inline]
    pub fn check(&mut self, record: &Record, names: &[String]) -> Result<()> {
        for TextColumn { column, lead, first: (line, first), last } in &mut self.0 {
            let cell = record.get(*column);
            if cell != last.0 {
                cell.clone_into(&mut last.0);
                last.1 = if is_number(cell) { 1 } else { -i64::from(!is_missing(cell)) };
            }
            *lead += last.1;
            if *lead > 1 {
                let (name, now) = (quoted(&names[*column]), record.line);
                let place = format!("{first} in column {name}, unlike the cells down to line {now},");
                return Err(unreadable_value(*line, &place, NumberError::Text));
            }
        }
        Ok(())
    }
}
