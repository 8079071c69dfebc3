//! A web server that does exactly what a test says, down to the bytes, and remembers its requests.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

#[derive(Clone, Debug)]
pub struct Hit {
    pub method: String,
    pub path: String,
    /// Which request for this path it is, from one.
    pub nth: usize,
    pub at: Instant,
    /// How many others were waiting for their replies when it came.
    pub beside: usize,
    /// The client's port, which tells its connections apart.
    pub connection: u16,
    pub body: Vec<u8>,
    headers: Vec<(String, String)>,
}

impl Hit {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The number at the end of the path.
    pub fn number(&self) -> usize {
        self.path.rsplit(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap_or(0)
    }
}

type Writer = Box<dyn FnOnce(&mut TcpStream) -> io::Result<()>>;

pub struct Reply {
    head: String,
    body: Vec<u8>,
    /// Writes the body, after which the connection is closed.
    writer: Option<Writer>,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { head: format!("HTTP/1.1 {status} X\r\n"), body: Vec::new(), writer: None }
    }

    pub fn ok(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::status(200) }.with("Content-Type", content_type)
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::ok("text/html", body)
    }

    pub fn text(body: impl Into<Vec<u8>>) -> Self {
        Self::ok("text/plain", body)
    }

    pub fn links<T: AsRef<str>>(links: impl IntoIterator<Item = T>) -> Self {
        let link = |href: T| format!("<a href=\"{}\">x</a>", href.as_ref());
        Self::html(links.into_iter().map(link).collect::<String>())
    }

    /// `/0` links to `/1` to `/8`, `/1` to the next eight, and so on, up to `pages` in all.
    pub fn tree(hit: &Hit, pages: usize) -> Self {
        let children = (1..=8).map(|child| hit.number() * 8 + child);
        Self::links(children.filter(|&page| page < pages).map(|page| format!("/{page}")))
    }

    pub fn redirect(to: impl AsRef<str>) -> Self {
        Self::status(302).with("Location", to.as_ref())
    }

    /// These bytes and no others.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let silent = Self { head: String::new(), ..Self::status(0) };
        silent.streaming(move |socket| socket.write_all(&bytes))
    }

    /// Nothing, until the client goes away.
    pub fn silence() -> Self {
        Self::raw("").streaming(|socket| io::copy(socket, &mut io::sink()).map(drop))
    }

    pub fn with(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.head += &format!("{name}: {value}\r\n");
        self
    }

    pub fn streaming(self, write: impl FnOnce(&mut TcpStream) -> io::Result<()> + 'static) -> Self {
        Self { writer: Some(Box::new(write)), ..self }
    }
}

#[derive(Default)]
struct Log {
    hits: Vec<Hit>,
    counts: HashMap<String, usize>,
    waiting: usize,
}

pub struct Site {
    address: SocketAddr,
    log: Arc<Mutex<Log>>,
    closed: Arc<AtomicBool>,
}

impl Site {
    /// A site with no robots.txt.
    pub fn new(route: impl Fn(&Hit) -> Reply + Send + Sync + 'static) -> Self {
        Self::bare(
            move |hit| if hit.path == "/robots.txt" { Reply::status(404) } else { route(hit) },
        )
    }

    pub fn bare(route: impl Fn(&Hit) -> Reply + Send + Sync + 'static) -> Self {
        Self::at("127.0.0.1:0", route)
    }

    pub fn at(address: &str, route: impl Fn(&Hit) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let address = listener.local_addr().unwrap();
        let site = Self { address, log: Arc::default(), closed: Arc::default() };
        let (log, closed, route) = (site.log.clone(), site.closed.clone(), Arc::new(route));
        std::thread::spawn(move || {
            for socket in listener.incoming().take_while(|_| !closed.load(Ordering::SeqCst)) {
                let (log, route) = (log.clone(), route.clone());
                std::thread::spawn(move || serve(socket?, &log, &*route));
            }
        });
        site
    }

    pub fn tree(pages: usize) -> Self {
        Self::new(move |hit| Reply::tree(hit, pages))
    }

    pub fn host(&self) -> String {
        self.address.to_string()
    }

    pub fn url(&self, path: impl std::fmt::Display) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Every request, robots.txt included.
    pub fn all_hits(&self) -> Vec<Hit> {
        self.log.lock().unwrap().hits.clone()
    }

    pub fn hits(&self) -> Vec<Hit> {
        self.all_hits().into_iter().filter(|hit| hit.path != "/robots.txt").collect()
    }

    /// The paths asked for, sorted, each as often as it was.
    pub fn paths(&self) -> Vec<String> {
        let mut paths: Vec<String> = self.hits().into_iter().map(|hit| hit.path).collect();
        paths.sort();
        paths
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut socket: TcpStream, log: &Mutex<Log>, route: &dyn Fn(&Hit) -> Reply) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let connection = socket.peer_addr()?.port();
    let mut reader = BufReader::new(socket.try_clone()?);
    loop {
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let Some(request) = lines.next() else { return Ok(()) };
        let [method, path] = [0, 1].map(|n| request.split(' ').nth(n).unwrap_or("").to_owned());
        let header = |line: String| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        };
        let headers: Vec<_> = lines.map_while(header).collect();
        let length = headers.iter().find(|(name, _)| name == "content-length");
        let mut body = vec![0; length.map_or(0, |(_, value)| value.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let hit = {
            let mut log = log.lock().unwrap();
            let nth = *log.counts.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1);
            let (at, beside) = (Instant::now(), log.waiting);
            let hit = Hit { method, path, nth, at, beside, connection, body, headers };
            log.waiting += 1;
            log.hits.push(hit.clone());
            hit
        };
        let Reply { head, body, writer } = route(&hit);
        log.lock().unwrap().waiting -= 1;
        if let Some(write) = writer {
            if !head.is_empty() {
                socket.write_all(format!("{head}Connection: close\r\n\r\n").as_bytes())?;
            }
            return write(&mut socket);
        }
        let head = format!("{head}Content-Length: {}\r\n\r\n", body.len());
        socket.write_all(&[head.as_bytes(), &body].concat())?;
    }
}
