//! `--by`.

use std::io::Write;
use std::process::Stdio;

use super::{Done, Folder, column, readings};

/// Three assets, of which one comes late and one has a clock that is behind. `line` writes a row's readings.
fn fleet(rows: std::ops::Range<usize>, line: fn(&str, usize, [f64; 2]) -> String) -> Vec<String> {
    let (values, mut lines) = (readings(rows.end + 200), Vec::new());
    for row in rows {
        for (asset, shift, first) in [("north", 100, 0), ("south", 0, 0), ("7", 200, 300)] {
            let [flow, heat] = values[row + shift];
            let spike = if row == 1150 && asset == "south" { 80.0 } else { 0.0 };
            lines.extend((row >= first).then(|| line(asset, row + shift, [flow + spike, heat])));
        }
    }
    lines
}

fn wide(asset: &str, time: usize, [flow, heat]: [f64; 2]) -> String {
    format!("{time},{asset},site of {asset},{flow},{heat}\n")
}

/// One asset has no sensor for heat.
fn long(asset: &str, time: usize, [flow, heat]: [f64; 2]) -> String {
    let heat = if asset == "7" { String::new() } else { format!("{time},{asset},heat,{heat}\n") };
    format!("{time},{asset},flow,{flow}\n{heat}")
}

/// The lines of one asset's results, without the last column.
fn of_asset(results: &str, asset: &str) -> Vec<String> {
    results.lines().filter_map(|line| line.strip_suffix(&format!(",{asset}"))).map(String::from).collect()
}

#[test]
fn each_asset_has_the_results_of_its_own_run() {
    type Line = fn(&str, usize, [f64; 2]) -> String;
    for (header, line) in [("time,pump,site,flow,heat\n", wide as Line), ("time,pump,channel,value\n", long)] {
        for period in ["", " --period 3s"] {
            let lines = fleet(0..700, line);
            let folder = Folder::with(&(header.to_owned() + &lines.concat()));
            let together = folder.out(&format!("run in.csv --by pump{period}"));
            assert!(together.lines().next().unwrap().ends_with(",incident,pump"));
            assert!(together == folder.out(&format!("run in.csv --by pump --threads 2{period}")));
            let mut piped =
                folder.command(&format!("run - --by pump -o piped.csv{period}")).stdin(Stdio::piped()).spawn().unwrap();
            piped.stdin.take().unwrap().write_all(&folder.read("in.csv")).unwrap();
            assert!(piped.wait().unwrap().success());
            let piped = String::from_utf8(folder.read("piped.csv")).unwrap();
            for asset in ["north", "south", "7"] {
                let own = lines.iter().filter(|line| line.split(',').nth(1) == Some(asset));
                folder.write("alone.csv", header.to_owned() + &own.cloned().collect::<String>());
                let alone = folder.out(&format!("run alone.csv --ignore pump{period}"));
                let alone: Vec<_> = alone.lines().skip(1).collect();
                assert!(alone.len() > 100 && of_asset(&together, asset) == alone, "{header} {period} {asset}");
                assert!(of_asset(&piped, asset) == alone, "{header} {period} {asset}");
            }
        }
    }
}

#[test]
fn one_checkpoint_holds_the_fleet_and_its_incidents() {
    let table = |rows| "time,pump,site,flow,heat\n".to_owned() + &fleet(rows, wide).concat();
    let folder = Folder::with(&table(0..1400));
    folder.write("first.csv", table(0..1152));
    folder.write("second.csv", table(1152..1400));
    let whole = folder.out("run in.csv --by pump --incidents found.csv");
    let first = folder.out("run first.csv --by pump --load fleet --save fleet");
    let second = folder.out("run second.csv --by pump --load fleet --save fleet");
    assert!(whole == first + second.split_once('\n').unwrap().1);

    let found = String::from_utf8(folder.read("found.csv")).unwrap();
    let at = column(&found, "start_row").iter().position(|row| ["1150", "1151"].contains(&row.as_str())).unwrap();
    assert_eq!(column(&found, "pump")[at], "south");
    folder.out(&format!("feedback fleet {} --asset south --fault surge", column(&found, "id")[at]));
    assert!(folder.out("feedback fleet --asset south").contains("surge"));
    assert!(folder.out("inspect fleet").contains("7: 1,100 rows"));
    folder.run("run in.csv --ignore pump --load fleet").assert_fails(2, &["--by"]);
    folder.run("run in.csv --by pump -o fleet").assert_fails(2, &["saved model"]);
    folder.write("typed.csv", "time,pump,flow\n0,north,1.5\n1,North,2.5\n");
    assert!(folder.run("run typed.csv --by pump").err.contains("North is spelled much like north"));
    folder.run("run in.csv --by plant").assert_fails(2, &["no column"]);
}

#[test]
fn a_new_asset_starts_from_a_sibling_or_from_one_model() {
    let folder = Folder::with(&("time,pump,site,flow,heat\n".to_owned() + &fleet(0..700, wide).concat()));
    folder.write("one.csv", super::table(0..700));
    folder.out("run one.csv --save one");
    let [cold, like, loaded] = ["", " --like north", " --load one"].map(|more| {
        let done: Done = folder.run(&format!("run in.csv --by pump{more}"));
        assert_eq!(done.status, Some(0), "{}", done.err);
        done.out
    });
    assert!(of_asset(&cold, "north") == of_asset(&like, "north") && of_asset(&cold, "7") != of_asset(&like, "7"));
    assert!(of_asset(&cold, "7") != of_asset(&loaded, "7") && column(&cold, "row") == column(&loaded, "row"));
    folder.run("run in.csv --by pump --load one --save one").assert_fails(2, &["a file of its own"]);
}
