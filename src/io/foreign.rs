//! Formats that are not read, each refused with its name and a way to convert it.

pub(crate) const JSON_DOCUMENT: &str = "this is one JSON document, not JSON Lines; write one object for each time on each \
    line, as `jq -c '.[]'` does for a list of records and to_json(orient='records', lines=True) for a data frame";
const PROMETHEUS_JSON: &str = "this is a JSON document of Prometheus series; make a table of it with `jq -r \
    '[\"time,channel,value\"][], ((.data?.result // .)[] | (.metric | join(\"/\")) as $name | .values[] | [.[0], $name, .[1]] | @csv)'`";

/// How a file starts, what it is, and what to do.
pub(crate) const BINARY: &[(&[u8], &str, &str)] = &[
    (b"PAR1\x15", "a Parquet file", "save it as CSV, as pandas.read_parquet(FILE).to_csv(OUT) does"),
    (
        b"PK\x03\x04",
        "a zip archive, such as .npz or .xlsx",
        "unzip an .npy or CSV file from it, or save the sheet as CSV",
    ),
    (b"\xd0\xcf\x11\xe0", "an .xls workbook", "save the sheet as CSV"),
    (b"ARROW1\0", "an Arrow or Feather file", "save it as CSV, as pandas.read_feather(FILE).to_csv(OUT) does"),
    (b"Obj\x01", "an Avro file", "write its records as JSON Lines"),
    (b"\x89HDF", "an HDF5 or netCDF file", "save one array of it as .npy or CSV"),
    (b"MATLAB 5.0 MAT", "a MATLAB file", "save it as CSV with writetable"),
    (b"TDSm", "a TDMS file", "export it as CSV"),
    (b"SQLite format 3\0", "an SQLite database", "export a table with sqlite3 -csv -header"),
    (b"\x28\xb5\x2f\xfd", "packed with Zstandard", "unpack it with zstd -d"),
    (b"\xfd7zXZ", "packed with xz", "unpack it with xz -d"),
    (b"BZh91AY", "packed with bzip2", "unpack it with bzip2 -d"),
    (b"DESTINCP", "a saved model", "give it to --load"),
    (b"<?xml", "XML", "export it as CSV or JSON Lines"),
];

/// Why a text that starts with this line is not read, if it has a format of its own.
pub(crate) fn text_format(line: &[u8]) -> Option<&'static str> {
    let text = String::from_utf8_lossy(line);
    let (text, starts_number) =
        (text.trim(), |text: &str| text.starts_with(|first: char| first.is_ascii_digit() || first == '-'));
    if text.starts_with(['[', '{']) {
        let is_one_line = text.ends_with([']', '}']);
        let is_series = text.contains("\"metric\"") && text.contains("\"values\"") && text.contains("[[");
        return (is_series && is_one_line).then_some(PROMETHEUS_JSON);
    } else if text.split_once("\"} ").is_some_and(|(series, value)| series.contains("=\"") && starts_number(value)) {
        return Some(
            "this is the Prometheus exposition format; export the series as CSV with the columns time,channel,value",
        );
    }
    // `pump,host=a flow=3.6,heat=40 1706688000000000000`. Strings and escaped spaces are taken out first.
    let bare: String = text.replace("\\ ", "_").split('"').step_by(2).collect();
    let are_pairs =
        |list: &str| list.split(',').all(|pair| pair.split_once('=').is_some_and(|(key, _)| !key.is_empty()));
    let is_series =
        |series: &str| !series.contains('=') || series.split_once(',').is_some_and(|(_, tags)| are_pairs(tags));
    let is_line_protocol = match bare.split(' ').collect::<Vec<_>>()[..] {
        [series, fields, time] => {
            is_series(series) && are_pairs(fields) && time.len() >= 9 && time.parse::<i64>().is_ok()
        }
        [series, fields] => series.contains('=') && is_series(series) && are_pairs(fields),
        _ => false,
    };
    is_line_protocol.then_some("this is InfluxDB line protocol; export the points as CSV, as `influx query --raw` does")
}
