//! A real Mosquitto on loopback.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use rumqttc::{Client, Event, MqttOptions, Packet, PublishOptions, QoS};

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

fn tool(folder: &Path, words: &str) -> Command {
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
        let (folder, port, secure_port) = (tempfile::tempdir().unwrap(), free_port(), free_port());
        certify(folder.path(), "broker");
        let users = tool(folder.path(), &format!("mosquitto_passwd -b -c users gate {PASSWORD}")).status();
        assert!(users.expect("these tests need mosquitto").success());
        // `user` matters only to a broker started by root, which would otherwise lose the right to read its files.
        let settings = format!(
            "per_listener_settings true\nuser root\nmax_queued_messages 0\n\
             listener {secure_port} 127.0.0.1\ncertfile broker.pem\nkeyfile broker.key\npassword_file users\n\
             listener {port} 127.0.0.1\nallow_anonymous true\n"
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
        let (client, mut connection) =
            Client::builder(MqttOptions::new("peer", ("127.0.0.1", self.port))).capacity(64).build();
        client.subscribe(filter, QoS::AtLeastOnce).unwrap();
        connection.iter().find(|event| matches!(event.as_ref().unwrap(), Event::Incoming(Packet::SubAck(_))));
        let (sender, received) = channel();
        std::thread::spawn(move || {
            for event in connection.iter().map_while(Result::ok) {
                if let Event::Incoming(Packet::Publish(message)) = event {
                    sender.send(message.payload.to_vec()).ok();
                }
            }
        });
        Peer { client, received }
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Peer {
    client: Client,
    received: Receiver<Vec<u8>>,
}

impl Peer {
    pub fn publish(&self, topic: &str, payload: impl ToString) {
        self.client.publish(topic, payload.to_string().into_bytes(), PublishOptions::at_least_once()).unwrap();
    }

    pub fn receive(&self) -> serde_json::Value {
        serde_json::from_slice(&self.received.recv_timeout(PATIENCE).unwrap()).unwrap()
    }
}
