//! Messages through a Mosquitto on loopback into `destin run`.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rumqttc::{Client, MqttOptions, QoS};

use crate::command::Destin;
use crate::{Result, data};

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// The seconds from the first of `messages`, each a row of 8 channels, to the last result. `None` without Mosquitto.
pub fn time(destin: &Destin, messages: Vec<String>) -> Result<Option<f64>> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let settings = destin.folder.path().join("mosquitto.conf");
    std::fs::write(&settings, format!("listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n"))?;
    let Ok(mut broker) = Command::new("mosquitto").arg("-c").arg(settings).stderr(Stdio::null()).spawn().map(Killed)
    else {
        return Ok(None);
    };
    while TcpStream::connect(("127.0.0.1", port)).is_err() && broker.0.try_wait()?.is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }

    let words = format!("run mqtt://127.0.0.1:{port}/pump --channels {}", data::names(8).join(","));
    let mut run = Killed(destin.command(&words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?);
    let (out, err) = run.0.stdout.take().zip(run.0.stderr.take()).ok_or("no pipes")?;
    BufReader::new(err)
        .lines()
        .map_while(std::io::Result::ok)
        .find(|line| line.contains("subscribed"))
        .ok_or("no subscription")?;

    let (client, mut connection) = Client::new(MqttOptions::new("sender", "127.0.0.1", port), 1024);
    std::thread::spawn(move || connection.iter().take_while(std::result::Result::is_ok).count());
    let (start, rows, sender) = (Instant::now(), messages.len(), client.clone());
    std::thread::spawn(move || {
        messages.into_iter().all(|message| sender.publish("pump", QoS::AtMostOnce, false, message).is_ok())
    });
    BufReader::new(out).lines().nth(rows).ok_or("the run ended early")??;
    Ok(Some(start.elapsed().as_secs_f64()))
}
