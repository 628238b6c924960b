//! Bad input and limits.

use std::io::Read;

use destin::io::{Options, Reader};

use super::{Table, read, read_file};

/// The limits in the manual.
const MAX_COLUMNS: usize = 100_000;
const MAX_PREAMBLE: usize = 1_000;

#[test]
fn a_bad_row_is_named_after_the_rows_before_it() {
    let cases = [
        ("3,x,1", "\"x\" in column \"a\" is not a number"),
        ("3,1", "3 columns, but this row has 2"),
        ("3,1,2,5", "3 columns, but this row has 4"),
        ("Total,2,4", "\"Total\" in column \"time\" is not a time"),
        ("3,\"1,2", "never closed"),
    ];
    for (row, cause) in cases {
        let text = format!("time,a,b\r\n1,1,2\r\n\r\n2,1,2\r\n{row}\r\n4,1,2\r\n");
        let table = read(&text);
        assert_eq!(read_file(&text), table);
        table.assert_fails(&["line 5", cause]);
        assert_eq!((table.rows.len(), table.times.len(), table.stamps.len()), (2, 2, 2));
    }
}

#[test]
fn a_first_row_that_does_not_fit_the_header() {
    read("a,b\n1,5,2,5\n").assert_fails(&["line 2", "2 columns"]);
    read("a,b\n1.5,2,3\n").assert_fails(&["line 2", "2 columns"]);
    read("a,b,c,d\n1,2\n").assert_fails(&["line 2", "4 columns"]);
    read("a,b,c\n1,2\n").assert_fails(&["line 2", "3 columns"]);
    read("a,b,c\n1\n").assert_fails(&["line 2", "3 columns"]);
}

#[test]
fn inputs_without_a_table() {
    read("").assert_fails(&["empty"]);
    read("time,a\n").assert_fails(&["no row"]);
    read("time,site\n1,north\n").assert_fails(&["no column of numbers"]);
    read(b"\x01\x02\x00\x06\x00").assert_fails(&["not text"]);
    Table::of(Reader::open("no/such.csv", &Options::default())).assert_fails(&["cannot open no/such.csv"]);
}

#[test]
fn endless_input_meets_a_limit() {
    let endless = |start: &'static str, byte| {
        Table::of(Reader::new(start.as_bytes().chain(std::io::repeat(byte)), &Options::default()))
    };
    endless("a\n1\n", b'7').assert_fails(&["line 3", "limit"]);
    endless("a\n1\n\"", b'\n').assert_fails(&["line 3", "never closed"]);
    read("words\n".repeat(2 * MAX_PREAMBLE)).assert_fails(&["limit"]);
    read("1,".repeat(MAX_COLUMNS + 1)).assert_fails(&["line 1", "limit"]);
}

#[test]
fn the_widest_table_is_read() {
    let table = read(format!("{}a\n{}7\n", "a,".repeat(MAX_COLUMNS - 1), "7,".repeat(MAX_COLUMNS - 1)));
    assert_eq!(table.rows, [vec![Some(7.0); MAX_COLUMNS]]);
}

#[test]
fn other_formats_are_refused_by_name() {
    let cases: [(&[u8], _); 14] = [
        (b"PK\x03\x04\x14\x00\x06\x00", ".npz"),
        (b"PAR1\x15\x04\x15", "Parquet"),
        (b"\x89HDF\r\n", "HDF5"),
        (b"pump,host=a flow=3.6,heat=40i 1706688000000000000\n", "line protocol"),
        (b"# DML\npump flow=3.6,note=\"a b\" 1706688000\n", "line protocol"),
        (b"pump,room=a\\ b flow=3.6\n", "line protocol"),
        (b"# HELP load\nload{host=\"a\"} 0.5 1706688000\n", "Prometheus"),
        (br#"{"data":{"result":[{"metric":{"a":"b"},"values":[[1706688000,"1"]]}]}}"#, "Prometheus"),
        (br#"{"flow":{"0":3.1,"1":2.9},"heat":{"0":39,"1":38}}"#, "JSON document"),
        (br#"{"columns":["a"],"index":[0,1],"data":[[1],[2]]}"#, "JSON document"),
        (br#"[{"a":1},{"a":2}]"#, "JSON document"),
        (b"[1.5, 2.5, 3.5]\n", "JSON document"),
        (b"{\"rows\": [\n  {\"a\": 1}\n]}\n", "JSON document"),
        (b"{\"time\":[1,2,3],\"a\":[1,2,3]}\n{\"time\":[4,5,6],\"a\":[1,2,3]}\n", "JSON document"),
    ];
    for (bytes, name) in cases {
        super::read_alike(bytes).assert_fails(&[name]);
    }
}
