//! An npm registry on loopback that holds the packages under test.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use crate::{VERSION, member, packages};

/// Serves until it is dropped.
pub struct Registry {
    pub url: String,
    listener: Arc<TcpListener>,
}

impl Registry {
    pub fn start() -> Self {
        let listener = Arc::new(TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let pages = Arc::new(pages(&url));
        let connections = Arc::clone(&listener);
        thread::spawn(move || {
            for connection in connections.incoming().map_while(Result::ok) {
                let pages = Arc::clone(&pages);
                thread::spawn(move || serve(&connection, &pages));
            }
        });
        Self { url, listener }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = rustix::net::shutdown(&*self.listener, rustix::net::Shutdown::Both);
    }
}

/// Each package's tarball and its description, by path.
fn pages(url: &str) -> HashMap<String, Vec<u8>> {
    let mut pages = HashMap::new();
    for tarball in packages(".tgz") {
        let bytes = fs::read(&tarball).unwrap();
        let mut manifest: Value = serde_json::from_slice(&member(&tarball, "package/package.json")).unwrap();
        let name = manifest["name"].as_str().unwrap().to_owned();
        let path = format!("/{name}/-/{name}-{VERSION}.tgz");
        manifest["dist"] =
            json!({"tarball": format!("{url}{path}"), "shasum": hex::encode(Sha1::digest(&bytes))});
        let about = json!({"name": name, "dist-tags": {"latest": VERSION}, "versions": {VERSION: manifest}});
        pages.insert(format!("/{name}"), about.to_string().into_bytes());
        pages.insert(path, bytes);
    }
    pages
}

fn serve(mut connection: &TcpStream, pages: &HashMap<String, Vec<u8>>) {
    let lines = BufReader::new(connection).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let (status, body) = match pages.get(path) {
        Some(page) => ("200 OK", page.as_slice()),
        None => ("404 Not Found", b"{}".as_slice()),
    };
    let head = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
    // npm may have hung up.
    let _ = connection.write_all(&[head.as_bytes(), body].concat());
}
