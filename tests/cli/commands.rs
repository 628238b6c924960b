//! `demo`, `inspect` and `--help`.

use super::{Folder, column, table};

#[test]
fn the_demo_finds_each_fault_and_its_sensor() {
    let out = Folder::with("").out("demo");
    let faults: Vec<_> = out.lines().filter_map(|line| line.split_once('|')).skip(1).collect();
    assert_eq!(faults.len(), 7, "{out}");
    for (injected, found) in faults {
        let sensor = injected.split_whitespace().nth_back(1).unwrap();
        assert!(found.contains(sensor), "{out}");
    }
}

#[test]
fn the_demo_writes_a_file_to_try_things_on() {
    let data = Folder::with("").out("demo --data");
    let start: String = data.lines().take(101).map(|line| format!("{line}\n")).collect();
    assert_eq!(column(&Folder::with(&start).out("run in.csv --label regime --forecast"), "next_vibration").len(), 100);
}

#[test]
fn inspect_describes_a_checkpoint() {
    let folder = Folder::with(&table(0..50).replace('\n', ",on\n"));
    folder.out("run in.csv --label on --seed 9 --save model");
    let out = folder.out("inspect model");
    for fact in [
        "rows:      50\n",
        "last time: 49\n",
        "channels:  flow, heat\n",
        "classes:   on\n",
        "seed:      9\n",
        "layer 0:",
    ] {
        assert!(out.contains(fact), "{out}");
    }
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let folder = Folder::with("");
    let help = folder.out("--help");
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"run"), "{help}");
    for command in commands {
        let help = folder.out(&format!("{command} --help"));
        assert!(
            help.split_once("Example").is_some_and(|(_, examples)| examples.contains(&format!("destin {command}"))),
            "{help}"
        );
    }
}

#[test]
fn a_horizon_adds_bands_and_inspect_describes_the_regimes() {
    let data = Folder::with("").out("demo --data");
    let folder = Folder::with(&data.lines().take(3001).map(|line| format!("{line}\n")).collect::<String>());
    let out = folder.out("run in.csv --ignore regime --horizon 20s --wear --save m");
    let last = |name| column(&out, name)[2999].parse::<f64>().unwrap();
    assert!(last("low_voltage") < last("next_voltage") && last("next_voltage") < last("high_voltage"));
    assert!((225.0..235.0).contains(&last("next_voltage")) && last("wear_voltage").abs() < 1.0);

    let text = folder.out("inspect m");
    let flows = text.lines().find(|line| line.starts_with("flow ")).unwrap();
    let flows: Vec<f64> = flows.split_whitespace().filter_map(|cell| cell.parse().ok()).collect();
    assert!([24.0, 72.0, 120.0].iter().all(|load| flows.iter().any(|flow| (flow - load).abs() < 5.0)), "{text}");
}
