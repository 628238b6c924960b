//! `/metrics`, and the same figures through the `metrics` facade.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use destin::{Frames, Metrics, Network, Overflow};
use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::Value;

use crate::between;
use crate::live::{Served, get};
use crate::process::{Running, until};

pub fn sample(text: &str, series: &str) -> Option<f64> {
    text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

#[test]
fn the_figures_are_those_of_the_results() {
    let mut served = Served::start("--save model --save-every 10ms");
    assert_eq!(sample(&served.get("/metrics"), "destin_rows_total"), Some(0.0));
    served.feed(0..2200);
    until(|| sample(&served.get("/metrics"), "destin_checkpoints_total") > Some(0.0));
    let text = served.get("/metrics");
    drop(served.run.child.stdin.take());
    assert_eq!(served.run.status(), Some(0));

    let mut results = csv::Reader::from_path(served.folder.path().join("out.csv")).unwrap();
    let results: Vec<std::collections::HashMap<String, String>> = results.deserialize().map(Result::unwrap).collect();
    let alarms = results.iter().filter(|result| ["1", "true"].contains(&&*result["alarm"])).count() as f64;
    let names = ["rows_total", "alarms_total", "open_incidents", "stale_channels", "dropped_total{kind=\"frames\"}"];
    assert_eq!(names.map(|name| sample(&text, &format!("destin_{name}"))), [2200.0, alarms, 2.0, 1.0, 0.0].map(Some));
    assert_eq!(sample(&text, "destin_score").unwrap() as f32, results[2199]["score"].parse::<f32>().unwrap());
    for name in ["latency_seconds_sum", "queue_depth_rows{layer=\"0\"}", "checkpoint_age_seconds"] {
        assert!((0.0..600.0).contains(&sample(&text, &format!("destin_{name}")).expect(name)));
    }
}

#[test]
fn a_young_nodes_surprise_does_not_become_its_usual_one() {
    let mut network = Network::sensors(["flow"]).sequential().unwrap();
    let mut seen = std::collections::HashMap::<_, Vec<f32>>::new();
    for row in 0..3000 {
        for node in network.activity().into_iter().filter(|_| row > 1500) {
            seen.entry(node.node).or_default().extend(node.latest.map(|latest| latest.surprise));
        }
        network.process([crate::noise(row, 0)]).unwrap();
    }
    let readings: Vec<_> = network.activity().into_iter().filter_map(|node| Some((node.node, node.latest?))).collect();
    assert!(readings.len() > 2);
    for (node, reading) in readings {
        let (usual, seen) = (reading.usual_surprise, &seen[&node]);
        assert!(seen.iter().any(|&it| it <= usual) && seen.iter().any(|&it| it >= usual), "{usual}");
    }
}

#[test]
fn a_program_gets_them_through_the_facade() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let run = async {
        let metrics = Metrics::new([("machine", "pump")]);
        let network = Network::sensors(["flow"]).capacity(100, Overflow::DropNewest).metrics(&metrics);
        let (input, _output, control) = network.spawn().unwrap();
        input.send(Frames::new(1, vec![0.0; 250])).await.unwrap();
        control.shutdown().await.unwrap();
        control.activity()
    };
    let activity = metrics::with_local_recorder(&recorder, || runtime.block_on(run));
    let text = recorder.handle().render();
    let names = [
        "rows_total{machine=\"pump\"}",
        "dropped_total{machine=\"pump\",kind=\"frames\"}",
        "pending_rows{machine=\"pump\"}",
    ];
    assert_eq!(names.map(|name| sample(&text, &format!("destin_{name}"))), [100.0, 150.0, 100.0].map(Some), "{text}");
    assert!(!activity.is_empty() && activity.iter().all(|node| node.beliefs_sent > 0 && node.queued == 0));
}

pub fn check_with_promtool(served: &Served) {
    let path = served.folder.path().join("metrics");
    fs::write(&path, served.get("/metrics")).unwrap();
    let checked =
        Command::new("promtool").args(["check", "metrics"]).stdin(fs::File::open(path).unwrap()).output().unwrap();
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
}

#[test]
#[ignore = "needs Prometheus"]
fn prometheus_scrapes_them_and_fires_the_manuals_alert() {
    let mut served = Served::start("--save model");
    served.feed(0..2200);
    check_with_promtool(&served);

    let rules = between(include_str!("../../docs/serving.md"), "```yaml\ngroups:", "```");
    let config = format!(
        "global: {{ scrape_interval: 200ms, evaluation_interval: 200ms }}\nrule_files: [rules.yml]\n\
         scrape_configs: [{{ job_name: destin, static_configs: [{{ targets: ['{}'] }}] }}]",
        served.address
    );
    fs::write(served.folder.path().join("rules.yml"), format!("groups:{rules}")).unwrap();
    fs::write(served.folder.path().join("config.yml"), config).unwrap();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut prometheus = Command::new("prometheus");
    prometheus.current_dir(&served.folder).args([
        "--config.file=config.yml",
        "--storage.tsdb.path=data",
        "--log.level=error",
    ]);
    let _prometheus = Running::start(prometheus.arg(format!("--web.listen-address={address}")));
    let is = |query: &str, value: &str| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        let answer = get(&address, &format!("/api/v1/query?query={query}"));
        answer
            .is_some_and(|text| serde_json::from_str::<Value>(&text).unwrap()["data"]["result"][0]["value"][1] == value)
    };
    until(|| is("destin_rows_total", "2200"));
    until(|| is("ALERTS%7Balertname=%22DestinIncident%22,alertstate=%22firing%22%7D", "1"));
}
