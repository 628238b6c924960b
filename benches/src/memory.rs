//! Peak resident memory, each case in a process of its own. It is read from `/proc`, so this needs Linux.

use std::process::Command;

use destin::Network;

use crate::measure::{header, runtime, stream};
use crate::{Result, data, fleet, tracing, video};

/// Makes this program run one case and print its peak.
pub const CHILD: &str = "--memory-of";

pub fn all() -> Result {
    header(&["case", "peak of the whole process, MiB", "target"]);
    for (name, case, target) in [
        ("1 channel, 1 row: the program itself", "sensors/1/1", ""),
        ("8 channels, 100,000 rows", "sensors/8/100000", ""),
        ("8 channels, 10 million rows", "sensors/8/10000000", "flat"),
        ("100 channels, 10,000 rows", "sensors/100/10000", ""),
        ("1,000 channels, 10,000 rows", "sensors/1000/10000", "linear"),
        ("1,365 nodes of 32 states, 20,000 frames", "grid/128/20000", "32"),
    ] {
        println!("| {name} | {:.1} | {target} |", peak_of(case)?);
    }
    Ok(())
}

pub fn peak_of(case: &str) -> Result<f64> {
    let output = Command::new(crate::program()?).args([CHILD, case]).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

pub fn child(case: &str) -> Result {
    case.strip_prefix(tracing::ANALYSIS).map_or_else(|| run(case), tracing::analyse)?;
    println!("{}", high_water_mark(std::process::id()).ok_or("no VmHWM in /proc")?);
    Ok(())
}

/// The most memory that a running process has held so far, in MiB.
pub fn high_water_mark(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next())?;
    Some(kibibytes.parse::<f64>().ok()? / 1024.0)
}

fn run(case: &str) -> Result {
    let [kind, size, rows] = case.split('/').collect::<Vec<_>>()[..] else {
        return Err("expected KIND/SIZE/ROWS".into());
    };
    let (size, rows, runtime) = (size.parse()?, rows.parse()?, runtime(1)?);
    match kind {
        "fleet" => return fleet::library(size, rows).map(drop),
        "sensors" => runtime.block_on(stream(data::network(size), data::sensor_blocks(size, rows, 256)))?,
        "video" => runtime.block_on(stream(video::network(size), data::image_blocks(size, rows, 1)))?,
        _ => runtime.block_on(stream(Network::grid(size, size, 1), data::image_blocks(size, rows, 32)))?,
    };
    Ok(())
}
