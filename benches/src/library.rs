//! Each way into the library, and each optional answer, on 8 channels at three lengths.

use std::time::Duration;

use destin::{Frames, Network};

use crate::measure::{actors, header, plain_loop, round, runtime, seconds, side_by_side};
use crate::{Result, data};

const CHANNELS: usize = 8;
const LENGTHS: [usize; 3] = [2_000, 20_000, 200_000];

/// Rows a second, for so many rows.
type Door = fn(usize) -> Result<f64>;

const DOORS: &[(&str, Door)] = &[
    ("async, blocks of 512", |rows| actors(&network(), &blocks(rows, 512), 1)),
    ("async, single frames", |rows| actors(&network(), &blocks(rows, 1), 1)),
    ("async, readings", readings),
    ("blocking, blocks of 512", |rows| blocking(blocks(rows, 512))),
    ("blocking, single frames", |rows| blocking(blocks(rows, 1))),
    ("plain loop", |rows| plain_loop(&network(), &blocks(rows, 512))),
    ("free schedule", |rows| actors(&network().free(Duration::from_secs(1)), &blocks(rows, 512), 1)),
    ("forecast", |rows| actors(&network().forecast(), &blocks(rows, 512), 1)),
    ("beliefs", |rows| actors(&network().beliefs(), &blocks(rows, 512), 1)),
    ("labels", labels),
    ("recurrent transitions", |rows| {
        let network = network().configure(|config| config.layers.set("all", "transitions", "recurrent"));
        actors(&network, &blocks(rows, 512), 1)
    }),
];

pub fn all() -> Result {
    header(&["interface", "rows/s over 2,000 rows", "20,000", "200,000"]);
    for (name, door) in DOORS {
        let [short, usual, long] = LENGTHS;
        let rates = side_by_side([&mut || door(short), &mut || door(usual), &mut || door(long)])?;
        println!("| {name} | {} |", rates.map(round).join(" | "));
    }
    println!();
    header(&["checkpoint", "size, kB", "snapshot and synced write, ms", "read and start, ms"]);
    [8, 1000].into_iter().try_for_each(checkpoint)
}

fn network() -> Network {
    data::network(CHANNELS)
}

fn blocks(rows: usize, block: usize) -> Vec<Frames> {
    data::sensor_blocks(CHANNELS, rows, block).collect()
}

fn labels(rows: usize) -> Result<f64> {
    let label = |(index, block): (usize, Frames)| {
        let class = std::sync::Arc::<str>::from(format!("class {}", index % 7));
        let labels = vec![Some(class); block.len()];
        block.labels(labels)
    };
    actors(&network().classify(), &blocks(rows, 512).into_iter().enumerate().map(label).collect::<Vec<_>>(), 1)
}

fn readings(rows: usize) -> Result<f64> {
    let (names, table): (_, Vec<_>) = (data::names(CHANNELS), data::machine(CHANNELS).take(rows).collect());
    let streaming = async {
        let (input, mut output, _control) = network().period(Duration::from_secs(1)).spawn()?;
        let feeder = tokio::spawn(async move {
            for (second, row) in (0..).zip(table) {
                for (name, value) in names.iter().zip(row) {
                    input.record(name, Duration::from_secs(second), value).await?;
                }
            }
            destin::Result::Ok(())
        });
        while output.recv().await?.is_some() {}
        Ok(feeder.await??)
    };
    let runtime = runtime(1)?;
    Ok(rows as f64 / seconds(|| runtime.block_on(streaming))?)
}

fn blocking(blocks: Vec<Frames>) -> Result<f64> {
    let rows = crate::measure::rows(&blocks);
    let elapsed = seconds(|| {
        let (input, mut output, _control) = network().spawn_blocking()?;
        std::thread::spawn(move || blocks.into_iter().try_for_each(|block| input.send(block)));
        Ok(output.try_for_each(|result| result.map(drop))?)
    })?;
    Ok(rows / elapsed)
}

fn checkpoint(channels: usize) -> Result {
    let (folder, (input, mut output, control)) = (tempfile::tempdir()?, data::network(channels).spawn_blocking()?);
    let path = folder.path().join("model");
    data::sensor_blocks(channels, 3000, 512).try_for_each(|block| output.process(&input, block).map(drop))?;
    let [save, load] = side_by_side([&mut || seconds(|| Ok(control.snapshot()?.save(&path)?)), &mut || {
        seconds(|| Ok(data::network(channels).load(&path).sequential()?))
    }])?;
    let size = path.metadata()?.len() as f64;
    println!("| {channels} channels | {} | {} | {} |", round(size / 1e3), round(save * 1e3), round(load * 1e3));
    Ok(())
}
