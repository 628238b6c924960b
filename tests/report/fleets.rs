//! `--by` with `--report` and `--serve`.

use serde_json::json;

use crate::live::Served;
use crate::metrics::{check_with_promtool, sample};
use crate::process::until;
use crate::{DESKTOP, PHONE, data, drive, noise, report, visit};

const HEADER: &str = "pump,flow,level\n";
const ODD: &str = "<b>\\pump é";

/// Noise for each asset. The level of the second, which is named [`ODD`], is 30 too high from row 1500 on.
fn rows(assets: usize, rows: std::ops::Range<usize>) -> String {
    let line = |row: usize, asset: usize| {
        let (name, rise) = if asset == 1 { (ODD.into(), 30.0) } else { (format!("pump {asset}"), 0.0) };
        let level = noise(row + 9000 * asset, 1) + if row >= 1500 { rise } else { 0.0 };
        format!("{name},{},{level}\n", noise(row + 9000 * asset, 0))
    };
    rows.flat_map(|row| (0..assets).map(move |asset| line(row, asset))).collect()
}

fn served(assets: usize, count: usize) -> Served {
    let mut served = Served::start("--by pump --save model --save-every 10ms");
    served.run.write(&(HEADER.to_owned() + &rows(assets, 0..count)));
    until(|| served.data("")["fleet"]["rows"] == assets * count);
    served
}

#[test]
fn an_asset_is_reported_as_in_a_run_of_its_own() {
    let all = HEADER.to_owned() + &rows(3, 0..1600);
    let own = HEADER.to_owned() + &all.split_inclusive('\n').filter(|line| line.starts_with(ODD)).collect::<String>();
    let fleet = data(&report("run in.csv --by pump", &[("in.csv", all.as_bytes())]));
    let alone = data(&report("run in.csv --ignore pump", &[("in.csv", own.as_bytes())]));
    assert_eq!((&fleet["fleet"]["count"], &fleet["views"][0]["name"]), (&json!(3), &json!(ODD)));
    for part in ["/rows", "/peak", "/regimes", "/listed/0/start", "/listed/0/channels"] {
        assert_eq!(fleet["views"][0].pointer(part).expect(part), alone["views"][0].pointer(part).unwrap());
    }
}

#[test]
fn metrics_add_the_assets_up_and_name_a_bounded_number() {
    let mut served = served(120, 20);
    served.run.write(&rows(2, 20..1600));
    until(|| sample(&served.get("/metrics"), "destin_rows_total") == Some(120.0 * 20.0 + 2.0 * 1580.0));
    until(|| sample(&served.get("/metrics"), "destin_checkpoints_total") > Some(0.0));
    let text = served.get("/metrics");
    let odd = |name: &str| format!("asset_{name}{{asset=\"{}\"}}", ODD.replace('\\', "\\\\"));
    let figure = |name: &str| sample(&text, &format!("destin_{name}")).expect(name);
    assert_eq!(["assets", "open_incidents", &odd("open_incidents")].map(figure), [120.0, 1.0, 1.0]);
    assert!(figure("score") == figure(&odd("score")) && figure("score") > 3.0 && figure("latency_seconds_sum") > 0.0);
    assert_eq!(text.lines().filter(|line| line.starts_with("destin_asset_score{")).count(), 100);
}

/// Both pages open on the troubled asset, and lead to another.
const SCRIPT: &str = "
    const shown = () => inside(() => [texts('.subject')[0], all('.incidents tbody tr').length, inked('level', 'line') > 100]);
    const first = await shown();
    await page.click('.assets tbody tr:has-text(\"pump 2\")');
    await page.waitForSelector('.subject :text(\"pump 2\")');
    return [first, await shown(), await inside(() => document.documentElement.scrollWidth <= innerWidth)];";

#[test]
#[ignore = "needs Chromium and Prometheus"]
fn the_pages_list_the_assets_and_show_the_chosen_one() {
    let expected = json!([[ODD, 1, true], ["pump 2", 0, true], true]);
    let page = report("run in.csv --by pump", &[("in.csv", (HEADER.to_owned() + &rows(3, 0..1600)).as_bytes())]);
    assert_eq!(drive(&page, PHONE, SCRIPT), expected);
    let served = served(3, 1600);
    assert_eq!(visit(&format!("http://{}/", served.address), DESKTOP, SCRIPT), expected);
    check_with_promtool(&served);
}

#[test]
fn the_nodes_of_a_watched_asset_are_shown() {
    let mut served = served(3, 1400);
    let readings = |served: &Served| {
        let groups = served.data("asset=2")["hierarchy"]["groups"].as_array().cloned().unwrap_or_default();
        groups.iter().filter_map(|group| group["latest"]["row"].as_u64()).collect::<Vec<_>>()
    };
    until(|| served.data("asset=2")["hierarchy"].is_object());
    served.run.write(&rows(3, 1400..1450));
    until(|| readings(&served).len() > 2);
    assert!(readings(&served).iter().all(|row| (1400..1450).contains(row)));
}
