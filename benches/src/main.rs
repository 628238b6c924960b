//! Measures destin beside its peers, and prints the tables of `docs/benchmarks.md`.
//!
//! `cargo run --release --manifest-path benches/Cargo.toml -- [SECTION...] [--cpu-time]`

mod broker;
mod command;
mod data;
mod fleet;
mod grid;
mod library;
mod measure;
mod memory;
mod peer_simulator;
mod remote;
mod scalar;
mod sensors;
mod serving;
mod simulation;
mod tracing;
mod video;

use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Section = (&'static str, fn() -> Result);

const SECTIONS: &[Section] = &[
    ("sensors", sensors::throughput),
    ("latency", sensors::latency),
    ("command", command::against_forest),
    ("doors", command::doors),
    ("library", library::all),
    ("fleet", fleet::all),
    ("grid", grid::against_scalar),
    ("actors", grid::against_loop),
    ("cores", grid::cores),
    ("video", video::scaling),
    ("simulator", simulation::against_nexosim),
    ("scale", simulation::scale),
    ("memory", memory::all),
    ("tracing", tracing::all),
    ("exports", serving::exports),
    ("serving", serving::cost),
    ("remote", remote::all),
];

fn main() -> Result<ExitCode> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != measure::CPU_TIME).collect();
    if let [flag, case] = &words[..]
        && flag == memory::CHILD
    {
        return memory::child(case).map(|()| ExitCode::SUCCESS);
    }
    if let [flag, url, host] = &words[..]
        && flag == remote::WORKER
    {
        return remote::worker(url, host).map(|()| ExitCode::SUCCESS);
    }
    let names: Vec<&str> = SECTIONS.iter().map(|&(name, _)| name).collect();
    if let Some(unknown) = words.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("there is no section {unknown:?}; choose from {}", names.join(", "));
        return Ok(ExitCode::from(2));
    }
    for (name, section) in SECTIONS.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name))
    {
        println!("\n### {name}\n");
        section()?;
    }
    Ok(ExitCode::SUCCESS)
}

/// This program's path as it was at the start. Building the command links it anew, after which the system forgets it.
fn program() -> Result<std::path::PathBuf> {
    Ok(std::env::args_os().next().ok_or("the program has no path")?.into())
}
