//! A server whose certificate comes from a company's own authority.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use benchgate::github::{Searched, Synced, Tracker};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// Writes `NAME.pem` and `NAME.key`.
fn certificate(dir: &Path, name: &str, flags: &str) {
    let line = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
         -subj /CN={name} -keyout {name}.key -out {name}.pem {flags}"
    );
    let made = Command::new("openssl").args(line.split_whitespace()).current_dir(dir).output();
    assert!(made.as_ref().is_ok_and(|made| made.status.success()), "{made:?}");
}

/// Answers every request with an empty list, and gives its address.
fn serve(dir: &Path) -> String {
    let chain = vec![CertificateDer::from_pem_file(dir.join("server.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(dir.join("server.key")).unwrap();
    #[allow(deprecated)]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(crypto).with_safe_default_protocol_versions();
    let config =
        Arc::new(builder.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("https://{}/api/v3", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let connection = ServerConnection::new(config.clone()).unwrap();
            let mut stream = StreamOwned::new(connection, socket.unwrap());
            let mut head = BufReader::new(&mut stream).lines().map_while(Result::ok);
            if head.any(|line| line.is_empty()) {
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n[]").unwrap();
            }
        }
    });
    address
}

/// The only test of this program, as it sets the environment.
#[test]
fn a_server_is_trusted_if_and_only_if_the_system_trusts_its_authority() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, store) = (dir.path(), dir.path().join("store.pem"));
    // SAFETY: the only other thread is waiting for this test to end.
    unsafe { std::env::set_var("SSL_CERT_FILE", &store) };
    certificate(dir, "company", "");
    certificate(dir, "stranger", "");
    let signed = "-CA company.pem -CAkey company.key -addext subjectAltName=IP:127.0.0.1 \
                  -addext basicConstraints=CA:FALSE";
    certificate(dir, "server", signed);
    let tracker =
        Tracker { api: serve(dir), repository: "o/r".into(), token: "t".into(), wait: |_| Ok(()) };

    std::fs::copy(dir.join("company.pem"), &store).unwrap();
    assert_eq!(tracker.sync(&[], &Searched::default()).unwrap(), Synced::default());

    std::fs::copy(dir.join("stranger.pem"), &store).unwrap();
    let refusal = tracker.sync(&[], &Searched::default()).unwrap_err().0;
    assert!(refusal.contains("UnknownIssuer") && refusal.contains("SSL_CERT_FILE"), "{refusal}");
}
