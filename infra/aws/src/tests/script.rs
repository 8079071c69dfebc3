//! A server on loopback that gives prepared answers in turn, and keeps the requests.

use std::sync::{Arc, Mutex};

use aws_config::retry::RetryConfig;
use aws_config::{Region, SdkConfig};
use aws_credential_types::Credentials;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::sdk;

pub struct Script {
    pub config: SdkConfig,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Script {
    /// The SDK's own retries are off, so each answer reaches the adapter.
    pub async fn of<const N: usize>(answers: [String; N]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let loader = sdk::loader()
            .endpoint_url(format!("http://{}", listener.local_addr().unwrap()))
            .region(Region::from_static("us-east-1"))
            .credentials_provider(Credentials::new("test", "test", None, None, "script"))
            .retry_config(RetryConfig::disabled());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let heard = requests.clone();
        tokio::spawn(async move {
            for answer in answers {
                let mut stream = BufReader::new(listener.accept().await.unwrap().0);
                let request = read_request(&mut stream).await;
                heard.lock().unwrap().push(request);
                stream.write_all(answer.as_bytes()).await.unwrap();
            }
        });
        Self { config: loader.load().await, requests }
    }

    pub fn request(&self, number: usize) -> String {
        self.requests.lock().unwrap()[number].clone()
    }
}

async fn read_request(stream: &mut BufReader<TcpStream>) -> String {
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") {
        assert_ne!(stream.read_line(&mut request).await.unwrap(), 0, "the request broke off");
    }
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.map_or(0, |length| length.parse().unwrap());
    stream.take(length).read_to_string(&mut request).await.unwrap();
    request
}

pub fn answer(status: u16, body: impl ToString) -> String {
    answer_with(status, "", body)
}

/// Each of `headers` ends with CRLF.
pub fn answer_with(status: u16, headers: &str, body: impl ToString) -> String {
    let body = body.to_string();
    let length = body.len();
    format!(
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
    )
}
