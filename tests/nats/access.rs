//! Credentials and TLS.

use std::process::Command;

use crate::command::run;
use crate::rig::Rig;

#[test]
fn a_password_or_token_comes_from_the_environment_and_is_never_shown() {
    let (password, token) = ([("NATS_USER", "ann"), ("NATS_PASSWORD", "s3cret")], [("NATS_TOKEN", "s3cret")]);
    for (settings, right) in [("user: ann, password: s3cret", &password[..]), ("token: s3cret", &token)] {
        let rig = Rig::new(&format!("authorization {{ {settings}, timeout: 60 }}"));
        let workers = ["board", "cloud"].map(|host| rig.worker_with(host, right));
        let (url, with_password) = (rig.url(), rig.url().replace("//", "//ann:s3cret@"));
        for (url, variables, status, words) in [
            (&url, right, 0, "300 rows"),
            (&url, &[("NATS_USER", "ann"), ("NATS_PASSWORD", "s3cret2")], 1, "authorization failed"),
            (&url, &[], 1, "authorization failed"),
            (&url, &[("NATS_NKEY", "s3cret")], 2, "NATS_NKEY"),
            (&with_password, &[], 2, "NATS_PASSWORD"),
        ] {
            let ended = run(&rig, Some(url), variables, &["--wait", "90s"]);
            assert!(ended.status == Some(status) && ended.log.contains(words), "{}", ended.log);
            assert!(!ended.log.contains("s3cret"));
        }
        assert!(workers.iter().all(|worker| !worker.log().contains("s3cret")));
    }
}

#[test]
fn certificates_are_checked_both_ways() {
    let folder = tempfile::tempdir().unwrap();
    let issue = |name: &str, more: &str| {
        let words = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key \
             -out {name}.pem {more}"
        );
        let made = Command::new("openssl").current_dir(&folder).args(words.split_whitespace()).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        ["pem", "key"].map(|kind| folder.path().join(format!("{name}.{kind}")).display().to_string())
    };
    let ([authority, _], [stranger, _]) = (issue("ca", ""), issue("stranger", ""));
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    let [certificate, key] = issue("plant", signed);
    let files = format!("cert_file: {certificate:?}, key_file: {key:?}, ca_file: {authority:?}");
    let rig = Rig::new(&format!("tls {{ {files}, verify: true, timeout: 60 }}"));

    let right = [("NATS_CA", &*authority), ("NATS_CERT", &certificate), ("NATS_KEY", &key)];
    let _workers = ["board", "cloud"].map(|host| rig.worker_with(host, &right));
    for (variables, status) in [(&right[..], 0), (&right[..1], 1), (&[("NATS_CA", &stranger), right[1], right[2]], 1)] {
        let ended = run(&rig, Some(&rig.url()), variables, &["--wait", "90s"]);
        assert_eq!((ended.status, ended.log.contains("cannot connect")), (Some(status), status == 1), "{}", ended.log);
    }
}
