use std::time::{Duration, Instant};

use tokio_stream::StreamExt;

use super::PACE;
use crate::Result;
use crate::measure::{quantile, runtime};

/// What a link through the server costs: seconds one way, and bytes a second.
#[derive(Clone, Copy)]
pub struct Link {
    pub latency: f64,
    pub bandwidth: f64,
}

impl Link {
    /// Times plain NATS messages to an echo: small ones after a pause, then windows of large ones. As in a worker, each
    /// connection runs on another thread than the one that uses it.
    pub fn measure(url: &str) -> Result<Self> {
        let (wires, far, near) = ([runtime(2)?, runtime(2)?], runtime(2)?, runtime(1)?);
        let [echo, client] = wires.each_ref().map(|wire| wire.block_on(async_nats::connect(url)));
        let (echo, client) = (echo?, client?);
        let mut asked = far.block_on(echo.subscribe("there"))?;
        far.spawn(
            async move { while asked.next().await.is_some() && echo.publish("back", "".into()).await.is_ok() {} },
        );
        near.block_on(async {
            let mut answers = client.subscribe("back").await?;
            let mut trips = async |count: usize, bytes: usize| {
                let (payload, mut seconds) = (vec![0; bytes], Vec::new());
                for _ in 0..100 {
                    tokio::time::sleep(Duration::from_secs_f64(1.0 / PACE)).await;
                    let start = Instant::now();
                    for _ in 0..count {
                        client.publish("there", payload.clone().into()).await?;
                    }
                    for _ in 0..count {
                        tokio::time::timeout(Duration::from_secs(10), answers.next()).await?;
                    }
                    seconds.push(start.elapsed().as_secs_f64());
                }
                Result::Ok(quantile(&mut seconds, 0.5))
            };
            Ok(Self { latency: trips(1, 100).await? / 2.0, bandwidth: f64::from(64 << 16) / trips(64, 1 << 16).await? })
        })
    }
}
