//! A real Mosquitto on loopback.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use rumqttc::{Client, Event, MqttOptions, Packet, QoS, SubscribeReasonCode};

use super::process::{PATIENCE, until};

pub struct Broker {
    pub folder: tempfile::TempDir,
    /// Open to anyone.
    pub port: u16,
    /// With TLS, for the user `gate` with the password [`PASSWORD`]. The certificate is `broker.pem`.
    pub secure_port: u16,
    process: Child,
}

pub const PASSWORD: &str = "s3cret-word";

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn tool(folder: &Path, words: &str) -> Command {
    let mut words = words.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    let path = format!("{}:/usr/sbin:/usr/local/sbin", std::env::var("PATH").unwrap_or_default());
    command.args(words).env("PATH", path).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Makes `NAME.pem` and `NAME.key`, for 127.0.0.1.
pub fn certify(folder: &Path, name: &str) {
    let words = format!(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} -keyout {name}.key \
         -out {name}.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    );
    assert!(tool(folder, &words).status().expect("these tests need openssl").success());
}

fn launch(folder: &Path, port: u16) -> Child {
    let process = tool(folder, "mosquitto -c mosquitto.conf").spawn().unwrap();
    until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    process
}

impl Broker {
    pub fn start() -> Self {
        Self::with("", "")
    }

    /// With more settings for the secure listener, and for the open one.
    pub fn with(secure: &str, open: &str) -> Self {
        let (folder, port, secure_port) = (tempfile::tempdir().unwrap(), free_port(), free_port());
        certify(folder.path(), "broker");
        certify(folder.path(), "client");
        let users = tool(folder.path(), &format!("mosquitto_passwd -b -c users gate {PASSWORD}")).status();
        assert!(users.expect("these tests need mosquitto").success());
        // `user` matters only to a broker started by root, which would otherwise lose the right to read its files.
        let settings = format!(
            "per_listener_settings true\nuser root\nmax_queued_messages 0\n\
             listener {secure_port} 127.0.0.1\ncertfile broker.pem\nkeyfile broker.key\npassword_file users\n{secure}\n\
             listener {port} 127.0.0.1\nallow_anonymous true\n{open}\n"
        );
        std::fs::write(folder.path().join("mosquitto.conf"), settings).unwrap();
        Self { process: launch(folder.path(), port), folder, port, secure_port }
    }

    pub fn stop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }

    pub fn start_again(&mut self) {
        self.process = launch(self.folder.path(), self.port);
    }

    /// A client that is subscribed to `filter`.
    pub fn join(&self, filter: &str) -> Peer {
        let mut settings = MqttOptions::new(format!("peer{}", free_port()), "127.0.0.1", self.port);
        settings.set_max_packet_size(16 << 20, 16 << 20);
        let (client, mut connection) = Client::new(settings, 64);
        client.subscribe(filter, QoS::AtLeastOnce).unwrap();
        let granted = connection.iter().find_map(|event| match event.unwrap() {
            Event::Incoming(Packet::SubAck(answer)) => Some(answer.return_codes[0]),
            _ => None,
        });
        let Some(SubscribeReasonCode::Success(qos)) = granted else { panic!("{granted:?}") };
        let (sender, received) = channel();
        std::thread::spawn(move || {
            for event in connection.iter().map_while(Result::ok) {
                if let Event::Incoming(Packet::Publish(message)) = event {
                    sender.send(message.payload.to_vec()).ok();
                }
            }
        });
        Peer { client, qos, received }
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Peer {
    client: Client,
    qos: QoS,
    received: Receiver<Vec<u8>>,
}

impl Peer {
    pub fn publish(&self, topic: &str, payload: impl ToString) {
        self.client.publish(topic, self.qos, false, payload.to_string()).unwrap();
    }

    pub fn retain(&self, topic: &str, payload: impl ToString) {
        self.client.publish(topic, self.qos, true, payload.to_string()).unwrap();
    }

    /// Waits until the broker has all that was published, for a peer that is subscribed to `echo`.
    pub fn flush(&self) {
        self.publish("echo", 0);
        self.receive();
    }

    pub fn receive(&self) -> serde_json::Value {
        serde_json::from_slice(&self.received.recv_timeout(PATIENCE).unwrap()).unwrap()
    }
}

/// A cable to the broker that can be pulled.
pub struct Cable {
    pub port: u16,
    /// `None` while it is pulled.
    streams: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Cable {
    pub fn to(broker: &Broker) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), broker.port);
        let cable =
            Self { port: listener.local_addr().unwrap().port(), streams: Arc::new(Mutex::new(Some(Vec::new()))) };
        let streams = Arc::clone(&cable.streams);
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Some(streams) = &mut *streams.lock().unwrap() else { continue };
                let far = TcpStream::connect(("127.0.0.1", target)).unwrap();
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    std::thread::spawn(move || {
                        (std::io::copy(&mut from, &mut to).ok(), to.shutdown(Shutdown::Write).ok())
                    });
                }
                streams.extend([near, far]);
            }
        });
        cable
    }

    pub fn pull(&self) {
        self.streams
            .lock()
            .unwrap()
            .take()
            .into_iter()
            .flatten()
            .for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }

    pub fn plug_in(&self) {
        *self.streams.lock().unwrap() = Some(Vec::new());
    }
}
