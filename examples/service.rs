//! An async service: three sensors at different rates feed one network, which survives restarts.
//!
//! `cargo run --release --example service` runs for 20 seconds, with a fault after 15. Ctrl-C saves and stops it sooner.

use std::time::{Duration, SystemTime};

use destin::{Input, Network};
use tokio::time::{Instant, interval};

/// Stands in for a driver: it reports a slow wave every `period`.
async fn sensor(input: Input, channel: &str, period: Duration) -> destin::Result<()> {
    let (start, mut ticks) = (Instant::now(), interval(period));
    loop {
        let seconds = (ticks.tick().await - start).as_secs_f64();
        if seconds > 20.0 {
            return Ok(());
        }
        let leak = if channel == "pressure" && seconds > 15.0 { -8.0 } else { 0.0 };
        input.record(channel, SystemTime::now(), (seconds * 6.0).sin() + leak).await?;
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> destin::Result<()> {
    let sensors = [("flow", 10), ("pressure", 5), ("temperature", 50)];
    let (input, mut output, control) = Network::sensors(sensors.map(|(channel, _)| channel))
        .period(Duration::from_millis(10))
        .checkpoint(std::env::temp_dir().join("destin-service-example"), Duration::from_secs(5))
        .spawn()?;

    for (channel, milliseconds) in sensors {
        tokio::spawn(sensor(input.clone(), channel, Duration::from_millis(milliseconds)));
    }
    drop(input);
    let on_signal = control.clone();
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            let _ = on_signal.shutdown().await;
        }
    });

    // This ends when every sensor has, and the network is drained and saved.
    while let Some(result) = output.recv().await? {
        if let Some(cause) = result.cause().filter(|_| result.alarm) {
            println!("row {}: {} is {:.1}, not {:.1}", result.row, cause.channel, cause.observed, cause.expected);
        }
    }
    println!("{:?}", control.counters());
    Ok(())
}
