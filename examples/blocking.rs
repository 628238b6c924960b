//! A program without async: a thread polls a device, and the main loop reads results.
//!
//! `cargo run --example blocking`

use std::thread;

use destin::Network;

/// Stands in for a device whose bearing starts to knock at the 4,000th poll.
fn poll(tick: u32) -> [f64; 2] {
    let phase = f64::from(tick) / 9.0;
    let knock = if tick >= 4000 && tick.is_multiple_of(5) { 3.0 } else { 0.0 };
    [1450.0 + 20.0 * phase.sin(), 0.5 + 0.1 * phase.cos() + knock]
}

fn main() -> destin::Result<()> {
    let (input, output, control) = Network::sensors(["speed", "vibration"]).forecast().spawn_blocking()?;
    let device = thread::spawn(move || (0..4200).try_for_each(|tick| input.send(poll(tick))));

    for result in output {
        let result = result?;
        if result.row == 3000 {
            println!("row 3001 should be {:.2}, and is {:.2?}", result.forecast(), poll(3001));
        }
        if result.alarm {
            let channels: Vec<&str> = result.causes().iter().map(|cause| cause.channel).collect();
            println!("alarm at row {} from {channels:?}", result.row);
        }
    }
    println!("{} frames, {} alarms", control.counters().frames, control.counters().alarms);
    device.join().unwrap_or(Ok(()))
}
