//! One table, saved in many ways.

use std::io::Write;

use destin::io::Decimal;
use flate2::{Compression, write::GzEncoder};

use super::{MORNING, SECOND, read, read_with};

const HEADER: &str = "time,flow,heat\n";
const ROWS: &str = "2024-01-31 08:00:00,1.5,-20\n2024-01-31 08:00:01,2.25,1021.5\n";

#[track_caller]
fn assert_clean(bytes: impl AsRef<[u8]>) {
    let (table, text) = (read(&bytes), String::from_utf8_lossy(bytes.as_ref()));
    assert_eq!(table.error, None, "{text}");
    assert_eq!(table.values(), "1.5 -20|2.25 1021.5", "{text}");
    assert_eq!(table.columns.channels, ["flow", "heat"], "{text}");
    assert_eq!(table.times, [MORNING, MORNING + SECOND], "{text}");
}

fn clean() -> String {
    format!("{HEADER}{ROWS}")
}

#[test]
fn separators_padding_and_quotes() {
    for separator in [",", ";", "\t", "|", " ", "   ", ", ", " ; ", " \t"] {
        assert_clean(clean().replace(',', separator));
    }
    for separator in ["\",\"", "\", \"", "\" ; \"", "\"  \""] {
        let quoted = clean().replace(',', separator).replace('\n', "\"\n\"");
        assert_clean(format!("\"{}", quoted.strip_suffix('"').unwrap()));
    }
    assert_clean(clean().replace('\n', ",\n"));
    assert_clean(format!("{HEADER}{}", ROWS.replace('\n', ",\n")));
    assert_clean(format!("time,flow,heat,\n{ROWS}"));
}

#[test]
fn line_ends_and_encodings() {
    for end in ["\r\n", "\r", "\r\r\n", "\n\n", "\n  \n", "\n,,\n"] {
        assert_clean(clean().replace('\n', end));
    }
    assert_clean(clean().trim_end());
    let marked = format!("\u{feff}{}", clean());
    assert_clean(&marked);
    assert_clean(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_clean(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
}

#[test]
fn gzip_in_one_piece_or_several() {
    let gzip = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    assert_clean(gzip(&clean()));
    assert_clean([gzip(HEADER), gzip(ROWS)].concat());
    let whole = gzip(&clean());
    read(&whole[..whole.len() - 12]).assert_fails(&["cannot be read"]);
}

#[test]
fn whatever_stands_around_the_header() {
    let above = [
        "Pump log\n",
        "Pump 3 log of 2024\n\n",
        "Pump log,,\n,,\n",
        "# Exported: 2024-12-07\n# Rate: 1, in Hz\n",
        "sep=,\n",
        "Device,P3\nSerial,10442\nExported,2024-02-01\n",
        "Serial,10442,\nRate,1,\n",
        ",Pump,\n",
        "Log,Pump,Pump\n",
        "```csv\n",
    ];
    for above in above {
        assert_clean(format!("{above}{HEADER}{ROWS}"));
    }
    for units in [",l/s,°C\n", "UTC,l/s,degC\n", ",-,-\n", "[s],[m3/h],[1]\n", "# checked\n"] {
        assert_clean(format!("{HEADER}{units}{ROWS}"));
    }
    assert_clean(format!("# made by a script\n# {HEADER}{ROWS}"));
}

#[test]
fn files_joined_end_to_end() {
    let (first, second) = ROWS.split_once('\n').unwrap();
    assert_clean(format!("{HEADER},l/s,K\n{first}\n# next day\n\u{feff}{HEADER},l/s,K\n{second}"));
}

#[test]
fn quoted_text_may_hold_anything() {
    let table = read("\"flow\n(l/s)\", \"a, \"\"b\"\"\",note\n1,2,\"x\r\n\ny,z\"\n3,4,5\" pipe\n5,six,\n");
    assert_eq!(table.columns.channels, ["flow\n(l/s)", "a, \"b\""]);
    assert_eq!(table.rows, [[Some(1.0), Some(2.0)], [Some(3.0), Some(4.0)]]);
    table.assert_fails(&["line 7", "\"six\""]);
}

#[test]
fn decimal_marks_and_thousands() {
    let european = clean().replace(',', ";").replace('.', ",");
    assert_clean(&european);
    assert_clean(european.replace(';', "\t"));
    assert_clean(european.replace(';', " "));
    assert_clean(european.replace("1021", "1.021"));
    assert_clean(european.replace("1021", "1\u{a0}021").replace(";-", ";\u{2212}"));
    assert_clean(clean().replace("1021.5", "\"1,021.5\""));
    assert_clean(clean().replace("1021.5", "1.0215E+03"));
    assert_eq!(read("a,b\n\"1,5\",2\n\"0,250\",45%\n").values(), "1.5 2|0.25 45");
    assert_eq!(read("a;b\n1;2\n1,234;5\n").values(), "1 2|1.234 5");
    assert_eq!(read("1,5;2,5\n3;4,5\n").values(), "1.5 2.5|3 4.5");
}

#[test]
fn an_ambiguous_number_needs_an_option() {
    let with = |text, mark| read_with(text, &options!(decimal: Some(mark))).values();
    let text = "a\tb\n999\t1\n1,234\t2\n";
    read(text).assert_fails(&["line 3", "\"1,234\"", "--decimal"]);
    assert_eq!(with(text, Decimal::Point), "999 1|1234 2");
    assert_eq!(with(text, Decimal::Comma), "999 1|1.234 2");
    read("level\n12,5\n13,1\n").assert_fails(&["line 2", "--decimal comma"]);
    assert_eq!(with("level\n12,5\n13\n", Decimal::Comma), "12.5|13");
    read("a;b\n1.234;1\n12,5;2\n").assert_fails(&["line 3", "decimal mark"]);
}

#[test]
fn missing_values() {
    let table = read("a,b\nNaN,n/a\n,1\n#DIV/0!,NULL\n-inf,1e999\n-,true\n");
    assert_eq!(table.values(), "_ _|_ 1|_ _|_ _|_ 1");
}

#[test]
fn one_column() {
    for text in ["value\n0\n1\n2\n", "0\n1\n2", "Flow rate\n0\n\n1\n2\n", "time\n0\n1\n2\n", "id\n0\n1\n2\n"] {
        assert_eq!(read(text).values(), "0|1|2", "{text}");
    }
    assert_eq!(read("value\n\"\"\n1\nnan\n").values(), "_|1|_");
    assert_eq!(read("A day of flow\nflow\n1.5\n").columns.channels, ["flow"]);
}

#[test]
fn no_header() {
    for text in ["1,2,3\n4,5,6\n", "1 2 3\n 4  5\t6\n", "Pump log\n\n1;2;3\n4;5;6\n"] {
        let table = read(text);
        assert_eq!(table.values(), "1 2 3|4 5 6");
        assert_eq!(table.columns.channels, ["column1", "column2", "column3"]);
    }
    for text in [ROWS.into(), ROWS.replace(',', " "), "1706688000,1.5,-20\n1706688001,2.25,1021.5\n".into()] {
        let table = read(text);
        assert_eq!((table.values(), table.times[1]), ("1.5 -20|2.25 1021.5".into(), MORNING + SECOND));
    }
}

#[test]
fn numbers_as_names() {
    assert_eq!(read("time,1,2\n0,5,6\n").columns.channels, ["1", "2"]);
    assert_eq!(read(",0,1\n0,5,6\n").values(), "5 6");
    assert_eq!(read("0,1,2,3\n5,6,7,8\n").values(), "5 6 7 8");
}

#[test]
fn a_spreadsheet_error_at_the_start_of_a_row_is_no_comment() {
    assert_eq!(read("a,b\n1,2\n########,4\n#### note\n#######\n#SPILL!,6\n").values(), "1 2|_ 4|_ 6");
}
