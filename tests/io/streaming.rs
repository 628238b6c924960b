use std::io::{self, Write};
use std::sync::mpsc;
use std::time::Duration;

use destin::Frames;
use destin::io::{Block, Options, Reader};

use super::{read, read_alike};

/// The first block of a sensor that has said all it has to say for now.
fn first_block(start: &str, options: Options) -> Block {
    let ((input, mut writer), (done, block)) = (io::pipe().unwrap(), mpsc::channel());
    writer.write_all(start.as_bytes()).unwrap();
    std::thread::spawn(move || done.send(Reader::new(input, &options).unwrap().read().unwrap().unwrap()).ok());
    block.recv_timeout(Duration::from_secs(20)).expect("the reader waits for more input while it has a row to give")
}

#[test]
fn the_first_row_is_handed_on_without_a_second() {
    let starts = [
        "value\n1\n",
        "a,b\n0,1\r",
        "1,2\n",
        "# log\ntime;a\ns;bar\n0;1,5\n\n# pause\n",
        "a,b\n1,2\n3,",
        "id,a\nr1,5\n",
        "{\"a\": 1}\n",
        "time,flow,rpm,regime\n2024-01-31 08:00,0.0,900,full load\n",
        "{\"ts\": 1706688000, \"motor\": {\"rpm\": 9}}\n",
    ];
    for start in starts {
        assert_eq!(Frames::from(first_block(start, Options::default())).len(), 1, "{start}");
    }
}

#[test]
fn listed_channels_let_readings_through_at_once() {
    let options = options!(channels: super::names(&["a", "b"]));
    assert_eq!(first_block("time,channel,value\n1,a,5\n1,b,6\n", options).values, [5.0, 6.0]);
}

fn awkward() -> String {
    let row = |n: i32| format!("{n},{:02}/02/2024,{},7,{}\r\n", n % 28 + 1, n.min(2), if n > 5 { "1.5" } else { "" });
    format!("count,when,level,constant,late\r\n{}", (0..40).map(row).collect::<String>())
}

#[test]
fn a_prefix_gives_a_prefix() {
    let (text, whole) = (awkward(), read(awkward()));
    for (rows, (end, _)) in text.match_indices('\n').enumerate().skip(1) {
        let part = read(&text[..end]);
        assert_eq!((&part.columns, &part.rows[..]), (&whole.columns, &whole.rows[..rows]));
        assert_eq!(part.times, whole.times[..rows]);
    }
}

#[test]
fn the_size_of_the_pieces_makes_no_difference() {
    let text = format!("\u{feff}{}x", awkward());
    assert_eq!(read_alike(text).rows.len(), 40);
}
