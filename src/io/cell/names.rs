//! What a column's name says about it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Meaning {
    /// `timestamp`, `Time (s)`.
    Time,
    /// `event_time`, but also `response_time`: a time if it holds seconds since 1970.
    TimeIfEpoch,
    /// `t` and `ts`, which are also temperatures.
    TimeIfRising,
    /// `id`, `row`, `device_id`, or no name at all.
    Id,
    /// `sample`, `step`.
    Counter,
    /// `n` and `i`, which are also a speed and a current.
    CounterIfRising,
    Other,
}

const TIME: &str = "time timestamp datetime date epoch unixtime utc datum zeit zeitstempel uhrzeit fecha hora yyyymmdd";
const TIME_QUALIFIERS: &str = "stamp unix local gmt iso elapsed s sec secs seconds ms millis milliseconds us µs ns";
/// Only beside a word for time, since `t min` is a temperature.
const LONG_UNITS: &str = "min mins minutes h hr hrs hours days";
const ELAPSED: &str = "t ts s sec secs seconds ms millis micros elapsed";
const IDS: &str = "id index idx row rowid rownum rownumber rowindex rowno seq sequence record recordno no nr sno";
const COUNTERS: &str = "sample samples step frame tick line scan counter timestep iteration obs";
const NUMBER_WORDS: &str = "no nr num number index idx";
const CHANNEL: &str = "channel sensor name tag tagname metric variable topic key series signal field parameter \
 entity point item measurand";
const VALUE: &str = "value val reading wert messwert valeur valor valore waarde";
const SOURCES: &str = "device dev host hostname machine asset equipment station site plant node instance server meter logger \
    probe gateway pump motor engine turbine inverter vehicle room location serial mac deveui measurement source gerät anlage maschine";
const QUANTITIES: &str = "metric variable field parameter measurand signal type quantity";
const REMARKS: &str = "comment comments remark remarks note notes annotation message description kommentar bemerkung";
const STATES: &str = "label labels class status state quality regime activity mode event alarm fault anomaly condition";
const CLOCKS: [&str; 9] = ["time", "zeit", "elapsed", "clock", "tick", "epoch", "stamp", "millis", "micros"];

pub(crate) fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

/// The words of a name in lower case.
pub(crate) fn words(name: &str) -> Vec<String> {
    name.split(|symbol: char| !symbol.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

pub(crate) fn meaning(name: &str) -> Meaning {
    let words = words(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mentions_time = words.iter().any(|word| is_in(TIME, word));
    match words[..] {
        _ if mentions_time
            && words.iter().all(|word| [TIME, TIME_QUALIFIERS, LONG_UNITS].iter().any(|list| is_in(list, word))) =>
        {
            Meaning::Time
        }
        [first, ..] if is_in(ELAPSED, first) && words[1..].iter().all(|word| is_in(TIME_QUALIFIERS, word)) => {
            Meaning::TimeIfRising
        }
        // LabVIEW's name for the time.
        ["x", "value"] => Meaning::Time,
        // NO is also a gas.
        ["no"] => Meaning::CounterIfRising,
        [] | [.., "id"] | ["unnamed", "0"] => Meaning::Id,
        _ if is_in(IDS, &words.concat()) => Meaning::Id,
        [word] if is_in(COUNTERS, word) => Meaning::Counter,
        [word, number] if (is_in(COUNTERS, word) || is_in(IDS, word)) && is_in(NUMBER_WORDS, number) => Meaning::Id,
        ["n" | "i" | "k" | "num" | "number" | "cycle"] => Meaning::CounterIfRising,
        [.., last] if mentions_time || matches!(last, "at" | "ts") || last.ends_with("time") => Meaning::TimeIfEpoch,
        _ => Meaning::Other,
    }
}

/// Whether a name is one of `list`, perhaps followed by a word such as `id`: `sensor`, `Sensor ID`, `sensorName`.
fn is_name_from(list: &str, name: &str) -> bool {
    let joined = words(name).concat();
    ["", "id", "name", "no", "nr", "number"]
        .iter()
        .any(|end| joined.strip_suffix(end).is_some_and(|stem| is_in(list, stem)))
}

/// Whether this is the column that names each reading's channel, in a table with one reading to a row.
pub(crate) fn is_channel_column(name: &str) -> bool {
    is_name_from(CHANNEL, name)
}

/// Whether a column is named for what its row comes from: `device`, `host`, `sensor_id`.
pub(crate) fn is_series_column(name: &str) -> bool {
    is_channel_column(name) || is_name_from(SOURCES, name)
}

/// Whether a column says what is measured, which comes last in a channel's name.
pub(crate) fn is_quantity_column(name: &str) -> bool {
    is_name_from(QUANTITIES, name)
}

pub(crate) fn is_remark_column(name: &str) -> bool {
    is_name_from(REMARKS, name)
}

/// Whether a column is named for something that one series goes through: `status`, `activity`.
pub(crate) fn is_state_column(name: &str) -> bool {
    words(name).iter().any(|word| is_in(STATES, word) || is_in(REMARKS, word))
}

/// Whether a column that is not the time may still be a clock: `seconds_elapsed`, `uptime`.
pub(crate) fn may_be_clock(name: &str) -> bool {
    let lower = name.to_lowercase();
    CLOCKS.iter().any(|part| lower.contains(part)) || name.len() > 2 && meaning(name) == Meaning::TimeIfRising
}

pub(crate) fn is_value_column(name: &str) -> bool {
    is_in(VALUE, &words(name).concat())
}

/// The name of a column that has none, by its number from 1.
pub(crate) fn numbered(number: usize) -> String {
    format!("column{number}")
}

/// Whether these are the columns of a table with one reading to a row.
pub(crate) fn is_long_table(names: &[String]) -> bool {
    names.iter().any(|name| is_channel_column(name)) && names.iter().any(|name| is_value_column(name))
}
