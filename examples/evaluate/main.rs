//! Measures the default network on public data. `docs/quality.md` gives the sources, the folder's layout and the results.
//!
//! ```text
//! cargo run --release --example evaluate -- FOLDER [SUITE...] [--ablation]
//! ```

mod baselines;
mod measures;
mod suites;
mod table;
mod variant;

use std::path::PathBuf;

use clap::Parser;

use suites::Suite;
use variant::Variant;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures the default network on public data.
#[derive(Parser)]
struct Arguments {
    /// The folder that holds nab, skab, smd, asd and activity.
    folder: PathBuf,
    /// What to measure. By default, everything.
    suites: Vec<Suite>,
    /// Also measure the network with parts taken out or exchanged.
    #[arg(long)]
    ablation: bool,
}

fn main() -> std::process::ExitCode {
    let Err(error) = evaluate(&Arguments::parse()) else { return std::process::ExitCode::SUCCESS };
    eprintln!("error: {error}");
    std::process::ExitCode::FAILURE
}

/// Prints a Markdown table with a row for each figure and a column for each variant.
fn evaluate(arguments: &Arguments) -> Result<()> {
    let suites = if arguments.suites.is_empty() { clap::ValueEnum::value_variants() } else { &arguments.suites[..] };
    let variants = if arguments.ablation { &Variant::ALL[..] } else { &[Variant::Default] };
    let titles: Vec<&str> = variants.iter().map(|variant| variant.title()).collect();
    println!("| | baseline | {} |\n|---|---|{}", titles.join(" | "), "---|".repeat(titles.len()));
    for suite in suites {
        let columns = variants.iter().map(|&variant| suite.measure(&arguments.folder, variant));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        for (row, figure) in columns[0].iter().enumerate() {
            let cell =
                |value: f64| if value.is_nan() { String::new() } else { format!("{value:.0$}", figure.decimals) };
            let cells: Vec<String> = columns.iter().map(|column| cell(column[row].value)).collect();
            println!("| {} | {} | {} |", figure.name, cell(figure.baseline), cells.join(" | "));
        }
    }
    Ok(())
}
