//! Servers with faults that the real ones cannot be given.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::spawn;

use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};

fn serve(each: impl Fn(TcpStream) + Clone + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    spawn(move || {
        for client in listener.incoming().flatten() {
            let each = each.clone();
            spawn(move || each(client));
        }
    });
    address
}

/// A line that starts with the first text is replaced by the second.
pub(crate) type Rules = &'static [(&'static str, &'static str)];

/// The port of a relay to an FTP server that rewrites commands and replies.
pub(crate) fn ftp_relay(server: SocketAddr, rules: Rules) -> u16 {
    let pass = move |from: TcpStream, mut to: TcpStream| {
        to.set_nodelay(true).unwrap();
        for line in BufReader::new(from).lines().map_while(Result::ok) {
            let rule = rules.iter().find(|(start, _)| line.starts_with(start));
            let _ = to.write_all(format!("{}\r\n", rule.map_or(&*line, |rule| rule.1)).as_bytes());
        }
        let _ = to.shutdown(Shutdown::Both);
    };
    let relay = serve(move |client| {
        let server = TcpStream::connect(server).unwrap();
        let (from, to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
        spawn(move || pass(from, to));
        pass(client, server);
    });
    relay.port()
}

/// A bucket of S3 that keeps only its objects' sizes.
#[derive(Default)]
pub(crate) struct Bucket {
    pub(crate) sizes: BTreeMap<String, usize>,
    /// Whether the account lacks `s3:GetObject`.
    pub(crate) is_write_only: bool,
    pub(crate) failing_requests: usize,
    pub(crate) failing_deletes: usize,
    pub(crate) copies: usize,
    /// Whether a listing has one key on each page, and every other request for one fails.
    pub(crate) lists_fitfully: bool,
    pub(crate) listings: usize,
}

impl Bucket {
    /// Serves it, and gives a plugin's options.
    pub(crate) fn serve(self) -> (Arc<Mutex<Self>>, Json) {
        let bucket = Arc::new(Mutex::new(self));
        let served = Arc::clone(&bucket);
        let address = serve(move |mut client| {
            let mut reader = BufReader::new(&client);
            let lines = (&mut reader).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
            let size = header("content-length: ").map_or(0, |size| size.parse().unwrap());
            reader.read_exact(&mut vec![0; size]).unwrap();
            let words: Vec<_> = head[0].split(' ').collect();
            let target = percent_decode_str(words[1]).decode_utf8_lossy();
            let source = header("x-amz-copy-source: /b/");
            let (status, body) =
                served.lock().unwrap().answer(words[0], &target[3..], source, size);
            let head = format!(
                "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}",
                body.len()
            );
            let _ = write!(client, "{head}\r\n\r\n{}", if words[0] == "HEAD" { "" } else { &body });
        });
        let options = json!({
            "plugin_name": "S3File", "fs.s3a.endpoint": format!("http://{address}"), "bucket": "s3a://b",
            "access_key": "id", "secret_key": "secret", "path": "/out",
        });
        (bucket, options)
    }

    fn answer(
        &mut self,
        method: &str,
        key: &str,
        source: Option<&str>,
        size: usize,
    ) -> (u16, String) {
        let status = match (method, source) {
            _ if self.failing_requests > 0 => {
                self.failing_requests -= 1;
                503
            }
            ("GET", _) => {
                self.listings += 1;
                if self.lists_fitfully && self.listings & 1 == 0 {
                    return (503, String::new());
                }
                let asked = |name: &str| key.split('&').find_map(|pair| pair.strip_prefix(name));
                let prefix = asked("prefix=").unwrap();
                let from: usize = asked("continuation-token=").map_or(0, |at| at.parse().unwrap());
                let mut found =
                    self.sizes.iter().filter(|(key, _)| key.starts_with(prefix)).skip(from);
                let page = found.by_ref().take(if self.lists_fitfully { 1 } else { usize::MAX });
                let objects = String::from_iter(page.flat_map(|(key, size)| {
                    [
                        format!("<Contents><Key>{key}</Key><Size>{size}</Size>"),
                        "<LastModified/></Contents>".into(),
                    ]
                }));
                let more = format!("<IsTruncated>{}</IsTruncated>", found.next().is_some());
                let next = format!("<NextContinuationToken>{}</NextContinuationToken>", from + 1);
                return (200, format!("<Page>{more}{next}{objects}</Page>"));
            }
            ("HEAD", _) | (_, Some(_)) if self.is_write_only => 403,
            ("HEAD", _) => match self.sizes.get(key) {
                Some(size) => return (200, " ".repeat(*size)),
                None => 404,
            },
            (_, Some(source)) => {
                self.copies += 1;
                self.sizes.insert(key.to_owned(), self.sizes[source]);
                return (200, "<CopyObjectResult/>".into());
            }
            ("PUT", _) => {
                self.sizes.insert(key.to_owned(), size);
                200
            }
            _ if self.failing_deletes > 0 => {
                self.failing_deletes -= 1;
                503
            }
            _ => {
                self.sizes.remove(key);
                200
            }
        };
        (status, String::new())
    }
}
