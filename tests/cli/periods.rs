//! `--period` across runs and across a change of the clocks.

use super::{Folder, column, readings};

/// Two channels, each with ten readings a second.
fn lines(range: std::ops::Range<usize>) -> String {
    let all = readings(range.end.div_ceil(2)).concat();
    let line = |at: usize| format!("{},{},{}\n", 1_706_688_000_000 + 100 * (at / 2), ["flow", "heat"][at % 2], all[at]);
    "time,channel,value\n".to_owned() + &range.map(line).collect::<String>()
}

#[test]
fn a_resume_inside_an_open_period_writes_what_one_run_does() {
    let (folder, mut joined) = (Folder::with(&lines(0..4000)), String::new());
    folder.write("mean.toml", "[readings]\ncombine = \"mean\"\nperiod = \"1s\"");
    for part in [0..6, 6..10, 10..1007, 1007..1019, 1019..2000, 2000..4000] {
        folder.write("part.csv", lines(part));
        let done =
            folder.run("run part.csv --config mean.toml --forecast --channels flow,heat --load model --save model");
        assert!(done.status == Some(0) && !done.err.contains("late"), "{}", done.err);
        joined += done.out.split_once('\n').unwrap().1;
    }
    assert_eq!(joined, folder.out("run in.csv --config mean.toml --forecast").split_once('\n').unwrap().1);
    assert_eq!(joined.lines().count(), 200);
}

#[test]
fn the_hour_that_repeats_loses_no_reading() {
    for (step, period) in [(1, "1min"), (1, "5min"), (15, "15min"), (30, "30min"), (60, "1h")] {
        let minutes = (0..180).chain(120..300).step_by(step);
        let lines: String = minutes
            .map(|minute| format!("2024-10-27 {:02}:{:02},{},5.5\n", minute / 60, minute % 60, minute % 7))
            .collect();
        let done = Folder::with(&format!("time,a,b\n{lines}")).run(&format!("run in.csv --period {period}"));
        let (times, per_hour) = (column(&done.out, "time"), 60 / if period == "5min" { 5 } else { step });
        assert!(times.len() == 6 * per_hour && !done.err.contains("late"), "{period}: {}", done.err);
        assert_eq!(times[2 * per_hour..3 * per_hour], times[3 * per_hour..4 * per_hour]);
    }
}
