//! Zooming and panning, and how times and values read.

use serde_json::json;

use crate::{DESKTOP, PHONE, drive, in_browser, lines, noise, report, table};

const SHOWN: &str = "const shown = () => inside(() => range().map((row) => Math.round(row / 100) * 100));";

#[test]
#[ignore = "needs Chromium"]
fn a_mouse_and_the_keys_zoom_and_pan() {
    let page = report("run in.csv", &[("in.csv", &table("flow,level", 5001, 4000))]);
    let script = "const drag = async (from, to) => (await hover('flow', from), await page.mouse.down(), await hover('flow', to), await page.mouse.up());
        const steps = [
          () => drag(0.2, 0.6),
          async () => (await page.keyboard.down('Shift'), await drag(0.75, 0.25), await page.keyboard.up('Shift')),
          () => page.keyboard.press('ArrowLeft'),
          () => page.click('[aria-label=\"Zoom in\"]'),
          () => page.locator('[aria-label=Pan]').fill('100'),
          () => page.dblclick('.plots'),
        ];
        const found = [];
        for (const step of steps) found.push((await step(), await shown()));
        return found;";
    let expected = json!([[1000, 3000], [2000, 4000], [1600, 3600], [2100, 3100], [100, 1100], [0, 5000]]);
    assert_eq!(drive(&page, DESKTOP, &[SHOWN, script].concat()), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn fingers_zoom_pan_and_pinch() {
    let page = report("run in.csv", &[("in.csv", &table("flow,level", 5001, 4000))]);
    let script = "const found = [];
        for (const fingers of [[[0.2, 0.6]], [[0.75, 0.25]], [[0.4, 0.3], [0.6, 0.7]]]) found.push((await touch(...fingers), await shown()));
        return found;";
    assert_eq!(drive(&page, PHONE, &[SHOWN, script].concat()), json!([[1000, 3000], [2000, 4000], [2500, 3500]]));
}

#[test]
#[ignore = "needs Chromium"]
fn times_and_values_read_as_they_were_written_and_tracks_line_up() {
    let line = |row: usize| {
        let meter = if row == 10 { 0.0 } else { 1_234_567.0 + 43.0 * noise(row, 0) };
        let late = if row > 15 { "1" } else { "" };
        format!("08:35:{row:02},{meter},50.004{:02},{late}", row - 3 * (row / 10))
    };
    let page = report("run in.csv", &[("in.csv", &lines("time,meter,mains,late", 21, line))]);
    let script = "await hover('score', 0.5);
        const read = await inside(() => [texts('.position')[0], ...texts('.track > div > span').slice(2, 4)]);
        await page.click('[aria-label=\"Zoom in\"]');
        await page.locator('[aria-label=Pan]').fill('0');
        return [read, await inside(() => {
          const labels = all('.track canvas').flatMap((canvas) => canvas.labels);
          const plots = new Set(all('.u-over').map((plot) => `${plot.offsetLeft} ${plot.clientWidth}`));
          const has = (pattern) => labels.some(({ text }) => pattern.test(text));
          return [plots.size, labels.every(({ isWhole }) => isWhole), has(/^08:35:0\\d$/), has(/^50\\.0040\\d+$/), has(/^1,000,000$/)];
        })];";
    for width in [DESKTOP, PHONE] {
        let expected = json!([["08:35:10 · row 10", "0", "50.00407"], [1, true, true, true, true]]);
        assert_eq!(drive(&page, width, script), expected, "{width}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_colour_scheme_is_followed_at_once() {
    let page = report("run in.csv", &[("in.csv", &table("flow", 300, 0))]);
    let script =
        "const look = () => inside(() => [inked('flow', 'line') > 100, getComputedStyle(all('circle')[0]).fill]);
        const [, light] = await look();
        await page.emulateMedia({ colorScheme: 'dark' });
        const [isRedrawn, dark] = await look();
        return [isRedrawn, light !== dark, await inside(() => texts('.tile').at(-1))];";
    assert_eq!(drive(&page, DESKTOP, script), json!([true, true, "1channel"]));
}

#[test]
#[ignore = "needs Chromium"]
fn regimes_have_a_key_and_are_described_as_the_results_have_them() {
    let flow = |row: usize| (row / 400 % 2 * 100) as f64 + noise(row, 0);
    let input = lines("flow", 6000, |row| flow(row).to_string());
    let page = report("run in.csv", &[("in.csv", &input)]);
    let states: Vec<u64> = serde_json::from_value(crate::data(&page)["views"][0]["series"]["states"].clone()).unwrap();
    let found = in_browser(
        &page,
        "const cells = (heading) => texts(`td[data-label='${heading}']`);
        return [texts('.track .key').sort(), cells('regime').sort(), Number(cells('regime')[0]), parseFloat(cells('share')[0]), Number(cells('flow')[0])];",
    );
    let rows: Vec<_> = (0..6000).filter(|&row| found[2] == states[row]).collect();
    let mut flows: Vec<_> = rows.iter().map(|&row| flow(row)).collect();
    flows.sort_by(f64::total_cmp);
    let median = flows[flows.len() / 2];
    assert_eq!(found[0], found[1]);
    assert!((found[3].as_f64().unwrap() - rows.len() as f64 / 60.0).abs() < 0.06, "{found}");
    assert!((found[4].as_f64().unwrap() - median).abs() < 0.5, "{found}, {median}");
}

#[test]
#[ignore = "needs Chromium"]
fn a_forecast_is_drawn_with_its_band_at_the_row_that_it_is_for() {
    let input = lines("load", 3000, |row| (50.0 + 20.0 * (row as f64 / 16.0).sin() + 8.0 * noise(row, 0)).to_string());
    let folder = tempfile::TempDir::new().unwrap();
    let results = folder.path().join("out.csv");
    let page = report(&format!("run in.csv --horizon 25 -o {}", results.display()), &[("in.csv", &input)]);
    let script = "for (let step = 0; step < 5; step++) await page.click('[aria-label=\"Zoom in\"]');
        await page.locator('[aria-label=Pan]').press('End');
        const [from, to] = await inside(() => range());
        await hover('load', (3010 - from) / (to - from));
        return inside(() => [range()[1], inked('load', 'forecast') > 100, texts('.key').find((key) => key.startsWith('forecast')),
          texts('.position')[0], texts('.track > div > span').at(-1).match(/[\\d.]+/g).map(Number)]);";
    let mut results = csv::Reader::from_path(results).unwrap();
    let made: std::collections::HashMap<String, String> = results.deserialize().nth(3010 - 25).unwrap().unwrap();
    for width in [DESKTOP, PHONE] {
        let found = drive(&page, width, script);
        let key = "forecast 25 rows ahead, with its 90% band";
        assert_eq!(found.as_array().unwrap()[..4], [json!(3024), json!(true), json!(key), json!("row 3,010")]);
        for (at, column) in ["next_load", "low_load", "high_load"].into_iter().enumerate() {
            let error = found[4][at].as_f64().unwrap() - made[column].parse::<f64>().unwrap();
            assert!(error.abs() < 0.06, "{found}, {made:?}");
        }
    }
}
