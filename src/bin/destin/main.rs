//! The `destin` command. Each subcommand has a module of its name; the other modules are what they share.

mod beliefs;
mod cells;
mod console;
mod demo;
mod drafts;
mod failure;
mod feedback;
mod incidents;
mod input;
mod inspect;
mod logging;
mod memory;
mod network;
mod output;
mod paths;
mod records;
mod replay;
mod report;
mod results;
mod run;
mod serve;
mod settings;
mod simulate;
#[path = "../../text.rs"]
mod text;
mod trace;
mod worker;

use std::process::ExitCode;

use clap::Parser;

/// Finds anomalies, regimes and forecasts in sensor streams, learning as it goes.
#[derive(Parser)]
#[command(name = "destin", version, after_help = "Examples:\n  destin demo\n  destin run pump.csv > results.csv")]
enum Command {
    Demo(demo::Demo),
    Run(Box<run::Run>),
    Simulate(Box<simulate::Simulate>),
    Trace(trace::Trace),
    Replay(replay::Replay),
    Inspect(inspect::Inspect),
    Feedback(feedback::Feedback),
    Worker(worker::Worker),
}

fn main() -> ExitCode {
    let command = Command::parse();
    logging::start();
    let ending = match command {
        Command::Demo(command) => command.execute(),
        Command::Run(command) => command.execute(),
        Command::Simulate(command) => command.execute(),
        Command::Trace(command) => command.execute(),
        Command::Replay(command) => command.execute(),
        Command::Inspect(command) => command.execute(),
        Command::Feedback(command) => command.execute(),
        Command::Worker(command) => command.execute(),
    };
    ending.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
