//! The table of incidents, and what choosing one shows.

use serde_json::json;

use crate::{DESKTOP, PHONE, drive, lines, noise, report};

const PREFIX: &str = "plant/north/hall 2/pumping station 17/a rather long name for the cabinet/the second shelf/sensor";

/// Fourteen noisy channels, four rows a second. The last is 30 too high for 300 rows, the first has a larger spike, and the
/// second falls silent.
fn page() -> String {
    let header: Vec<_> = (0..14).map(|channel| format!("{PREFIX} {channel}/value")).collect();
    let cell = |row, channel| match (row, channel) {
        (5000..5300, 13) => format!("{:.3}", 80.0 + noise(row, channel)),
        (9001, 0) => "950.00407".into(),
        (11_000..11_400, 1) => String::new(),
        _ => format!("{:.3}", 50.0 + noise(row, channel)),
    };
    let line = |row: usize| {
        let time = format!("2026-03-01T06:{:02}:{:02}.{:03}+09:00", row / 240, row / 4 % 60, row % 4 * 250);
        (0..14).fold(time, |line, channel| line + "," + &cell(row, channel))
    };
    report("run in.csv", &[("in.csv", &lines(&format!("time,{}", header.join(",")), 14_000, line))])
}

#[test]
#[ignore = "needs Chromium"]
fn incidents_come_first_sort_and_lead_into_the_timeline() {
    let script = "
        const column = (heading) => page.locator(`.incidents td[data-label='${heading}']`).allTextContents();
        const row = (time) => page.locator('.incidents tbody tr', { hasText: time });
        const found = { starts: await column('start'), silence: await row('06:45:50').locator('td').allTextContents() };
        found.first = await inside(() => [texts('h2')[0], all('.incidents tbody tr')[0].getBoundingClientRect().bottom < innerHeight]);
        found.sensors = new Set(await page.locator('.incidents td b').allTextContents()).size;
        await page.click('th button:text(\"length\")');
        found.longest = (await column('start'))[0];
        await page.click('th button:text(\"length\")');
        found.shortest = (await column('start'))[0];

        await row('06:20:50').click();
        found.marked = await page.locator('tr[aria-current] td[data-label=start]').allTextContents();
        found.chosen = await inside(() => {
          const [name, [from, to]] = [texts('.track b')[2], range()];
          const isInView = track(name).getBoundingClientRect().bottom < innerHeight;
          return [name, from < 5000 && from > 4800 && to > 5300 && to < 5600, inked(name, 'expected') > 100, isInView];
        });
        await row('06:37:30').click();
        found.spike = await inside(() => [texts('.track b')[2], inked(texts('.track b')[2], 'expected') > 10, texts('tr[aria-current] td')[4 + (innerWidth > 700)]]);
        found.fits = await inside(() => [document.documentElement.scrollWidth <= innerWidth, all('.u-over').every((plot) => plot.clientWidth > 0.75 * innerWidth)]);
        return found;";
    let (page, time) = (page(), |time| format!("2026-03-01T06:{time}+09:00"));
    let [step, spike, silence] = ["20:50.000", "37:30.250", "45:50.000"].map(time);
    for width in [DESKTOP, PHONE] {
        let found = drive(&page, width, script);
        assert_eq!((&found["starts"], &found["first"]), (&json!([step, spike, silence]), &json!(["Incidents", true])));
        assert_eq!([&found["silence"][2], &found["silence"][4]], ["1 min 40 s", "silent sensor"]);
        assert_eq!(
            (&found["longest"], &found["shortest"], &found["sensors"]),
            (&json!(silence), &json!(spike), &json!(3))
        );
        assert_eq!(found["marked"], json!([step]));
        assert_eq!(found["chosen"], json!([format!("{PREFIX} 13/value"), true, true, true]), "{width}");
        assert_eq!(found["spike"], json!([format!("{PREFIX} 0/value"), true, "950.00407"]), "{width}");
        assert_eq!(found["fits"], json!([true, true]), "{width}");
    }
}
