//! One message into values.

use crate::io::cell::missing::is_status;
use crate::io::cell::names::{self, Meaning};
use crate::io::cell::number::NumberParser;
use crate::io::cell::text::decode;
use crate::io::cell::time;
use crate::io::cell::value::{has_unit, switch_as_digit};
use crate::io::table::json;

/// Calls `found` with each field that is a sensor's, `""` for a bare value, and its text. False if there is none.
pub(super) fn fields(payload: &[u8], mut found: impl FnMut(&str, &[u8])) -> bool {
    let mut any = false;
    let mut check = |field: &str, text: &str| {
        let text = switch_as_digit(text.as_bytes());
        let is_sensor = match names::meaning(field) {
            Meaning::Time | Meaning::Id | Meaning::Counter => field.is_empty(),
            Meaning::TimeIfEpoch | Meaning::TimeIfRising => !time::is_epoch(text),
            _ => true,
        };
        if is_sensor && (NumberParser::default().parse(text).is_ok() || has_unit(text) || is_status(text)) {
            any = true;
            found(field, text);
        }
    };
    match payload.trim_ascii() {
        // An empty message only clears a retained one.
        [] => return true,
        payload @ [b'{' | b'[', ..] => _ = json::flatten(payload, &mut String::new(), &mut check),
        payload => check("", decode(payload).trim_matches('"')),
    }
    any
}
