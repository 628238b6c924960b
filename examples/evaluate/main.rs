//! Measures the default network on public data. `docs/quality.md` gives the sources, the folder's layout and the results.
//!
//! ```text
//! cargo run --release --example evaluate -- FOLDER [SUITE...] [--ablation]
//! ```

mod baselines;
mod faults;
mod figure;
mod forecasts;
mod measures;
mod regimes;
mod table;
mod variant;

use std::path::{Path, PathBuf};

use clap::Parser;

use faults::Protocol;
use figure::{Figure, Files};
use variant::Variant;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures the default network on public data.
#[derive(Parser)]
struct Arguments {
    /// The folder that holds the sets.
    folder: PathBuf,
    /// What to measure. By default, everything.
    suites: Vec<Suite>,
    /// Measure the network part by part.
    #[arg(long)]
    ablation: bool,
}

fn main() -> std::process::ExitCode {
    let Err(error) = evaluate(&Arguments::parse()) else { return std::process::ExitCode::SUCCESS };
    eprintln!("error: {error}");
    std::process::ExitCode::FAILURE
}

/// Prints a Markdown table with a row for each figure, and a column for each half of the files or for each variant.
fn evaluate(arguments: &Arguments) -> Result<()> {
    let suites = if arguments.suites.is_empty() { clap::ValueEnum::value_variants() } else { &arguments.suites[..] };
    let (variants, titles): (Vec<Variant>, Vec<&str>) = match arguments.ablation {
        true => Variant::ALL.into_iter().unzip(),
        false => (vec![Variant::Default], vec!["all files", "tuned half", "other half", "baseline"]),
    };
    println!("| | {} |\n|---|{}", titles.join(" | "), "---|".repeat(titles.len()));
    let mut rows = Vec::new();
    for suite in suites {
        let columns = variants.iter().map(|&variant| suite.measure(&arguments.folder, variant));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        for (row, figure) in columns[0].iter().enumerate() {
            let cells: Vec<f64> = match arguments.ablation {
                true => columns.iter().map(|column| column[row].value(Files::All)).collect(),
                false => [Files::All, Files::Tuned, Files::Others]
                    .map(|files| figure.value(files))
                    .into_iter()
                    .chain([figure.baseline()])
                    .collect(),
            };
            print_row(&figure.name, cells.iter().copied());
            rows.push((figure.name.clone(), cells));
        }
    }
    for ending in [faults::F1, faults::FALSE_ALARMS] {
        let sets = rows.iter().filter(|(name, _)| name.ends_with(ending));
        let means = (0..titles.len()).map(|column| measures::mean(sets.clone().map(|(_, cells)| cells[column])));
        print_row(&format!("mean of the sets, {ending}"), means);
    }
    Ok(())
}

fn print_row(name: &str, cells: impl Iterator<Item = f64>) {
    let cells: Vec<String> =
        cells.map(|value| if value.is_nan() { String::new() } else { format!("{value:.3}") }).collect();
    println!("| {name} | {} |", cells.join(" | "));
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suite {
    Tsb,
    TsbMulti,
    Ucr,
    Services,
    Plants,
    Skab,
    Smd,
    Asd,
    Nab,
    Forecast,
    Horizon,
    Regimes,
    Activity,
}

impl Suite {
    fn measure(self, folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
        let set = |name, protocol, files| faults::set(name, protocol, &folder.join(files), variant);
        match self {
            Self::Tsb => set("TSB-AD-U", Protocol::VusPr, "tsb"),
            Self::TsbMulti => set("TSB-AD-M", Protocol::VusPr, "tsb-multi"),
            Self::Ucr => set("UCR", Protocol::Accuracy, "ucr"),
            Self::Services => set("services", Protocol::PrAuc, "services"),
            Self::Plants => set("plants", Protocol::PrAuc, "plants"),
            Self::Skab => faults::skab(&folder.join("skab"), variant),
            Self::Smd => set("SMD", Protocol::PrAuc, "smd"),
            Self::Asd => set("ASD", Protocol::PrAuc, "asd"),
            Self::Nab => faults::nab(&folder.join("nab"), variant),
            Self::Forecast => forecasts::next(folder, variant),
            Self::Horizon => forecasts::horizon(&folder.join("seasons"), variant),
            Self::Regimes => regimes::regimes(&folder.join("regimes"), variant),
            Self::Activity => regimes::activity(&folder.join("activity"), variant),
        }
    }
}
