use destin::io::Decimal;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{read, read_with};

const SAMPLES: [&str; 9] = [
    "Log\n\ntime,a,kind\n,bar,\n2024-01-31 08:00:00+01:00,1.5,\"x,\ny\"\n2024-01-31 08:00:01,n/a,z\n",
    "Date;Time;kind;b\r\n01/02/2024;23:59:59;1.234,5;7\r\n02/02/2024;0:00:01;-2,5e3;8\r\n",
    "time,device,a,kind\n2,p,1 W,x\n2,q,2 kW,x\n1,p,MM,y\n1,Q,4,y\n0,p,5,y\n",
    "YY MM DD hh mm a kind\n24 5 14 23 50 1 2\n24 5 14 24 0 3 4\n",
    "elapsed,lfd,a,kind\n0 days 00:00:01,0,1.5,x\n1 days 00:00:02,1,2.5,x\n",
    "# t a kind\n0.5 1 2\n1.5 2 3\n",
    "kind,b\n1706688000.25,1,2\n9223372036,3,4\n",
    "time,channel,value,kind\n1,a,1,x\n1,b,2,\n2,a,3,y\n",
    "{\"ts\":1706688000000,\"m\":{\"a\":[1,null]},\"kind\":\"\\u00e9\"}\n{\"ts\":1706688001000,\"m\":{\"a\":[2]}}\n",
];
const PIECES: [&str; 16] =
    [",", ";", " ", "\n", "\r", "\"", "#", "-", ".", ":", "9999999999", "e308", "{", "\u{2212}", "\u{a0}", "\u{feff}"];

#[test]
fn mutated_input_gives_whole_rows_or_an_error() {
    let mut random = Pcg64::seed_from_u64(1);
    let (mut accepted, mut refused) = (0, 0);
    for round in 0..6000 {
        let mut bytes = SAMPLES[round % SAMPLES.len()].as_bytes().to_vec();
        for _ in 0..random.random_range(1..5) {
            let at = random.random_range(0..=bytes.len());
            let end = bytes.len().min(at + random.random_range(0..4));
            let new = match random.random_range(0..4) {
                0 => vec![random.random()],
                1 => bytes[random.random_range(0..=at)..at].to_vec(),
                2 => Vec::new(),
                _ => PIECES[random.random_range(0..PIECES.len())].into(),
            };
            bytes.splice(at..end, new);
        }
        let table = [read_with, super::read_file_with][round % 2](
            bytes.clone(),
            &options!(label: random.random_bool(0.3).then(|| "kind".into()), growing: true),
        );
        for length in [table.times.len(), table.stamps.len(), table.labels.len()] {
            assert!(length == 0 || length == table.rows.len(), "{}", bytes.escape_ascii());
        }
        assert!(table.rows.iter().flatten().flatten().all(|value| value.is_finite()));
        *(if table.error.is_some() { &mut refused } else { &mut accepted }) += 1;
    }
    assert!(accepted > 500 && refused > 500, "{accepted} accepted, {refused} refused");
}

#[test]
fn every_float_reads_back_exactly() {
    let mut random = Pcg64::seed_from_u64(2);
    let values: Vec<f64> =
        (0..5000).map(|_| f64::from_bits(random.random())).filter(|value| value.is_finite()).collect();
    let text: String = values.iter().map(|value| format!("{value:e};{value}\n")).collect();
    for text in [text.replace('.', ","), text] {
        let expected: Vec<_> = values.iter().map(|&value| vec![Some(value); 2]).collect();
        assert!(read(format!("a;b\n{text}")).rows == expected);
    }
}

#[test]
fn decimals_of_every_length_read_as_the_standard_library_reads_them() {
    let mut random = Pcg64::seed_from_u64(3);
    let mut digits = |count| -> String { (0..count).map(|_| char::from(random.random_range(b'0'..=b'9'))).collect() };
    let mut cells = vec!["0.5".to_owned(), "-0".into(), "9".repeat(15), "9".repeat(16)];
    for (whole, fraction) in (0..20).flat_map(|whole| (0..20).map(move |fraction| (whole, fraction))).skip(1) {
        for sign in ["", "-", "+"].repeat(4) {
            cells.push(format!("{sign}{}.{}", digits(whole), digits(fraction)));
            cells.push(format!("{sign}{}", digits(whole.max(1))));
        }
    }
    let expected: Vec<_> = cells.iter().map(|cell| cell.parse::<f64>().unwrap().to_bits()).collect();
    // The text before a cell differs in length, and holds both marks.
    let text: String = cells.iter().zip(0..).map(|(cell, n)| format!("x{};{cell}\n", "1.".repeat(n % 45))).collect();
    for (text, mark) in [(text.replace('.', ","), Decimal::Comma), (text, Decimal::Point)] {
        let table = read_with(format!("id;a\n{text}"), &options!(decimal: Some(mark)));
        assert_eq!(table.error, None);
        assert!(table.rows.iter().map(|row| row[0].unwrap().to_bits()).eq(expected.iter().copied()));
    }
}

#[test]
fn what_is_nearly_a_decimal_is_refused() {
    for cell in ["1.2.3", "1..2", "1-2", "--1", "1/2", "1:2", "12a", "1\u{0}2", "1,5", "1.5,"] {
        read(format!("time;a\n1706688000000000000;0.5\n1706688000000000001;{cell}\n")).assert_fails(&["line 3"]);
    }
}
