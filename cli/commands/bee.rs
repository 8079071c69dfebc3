//! `bee`: a portable Bee.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::RustlsConfig;
use tokio::net::TcpListener;

use crate::backend::{BackendArgs, allows_private, raise_descriptor_limit};
use crate::exit::{Exit, refuse};
use crate::portable::Server;
use crate::print;
use crate::worker::Interrupts;

const TOKEN_VARIABLE: &str = "HONEYBEE_BEE_TOKEN";
const MIN_TOKEN_BYTES: usize = 16;
/// How long the requests in hand get to end, after SIGTERM.
const DRAIN: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(after_help = "The Bee takes its token from HONEYBEE_BEE_TOKEN.")]
pub struct Args {
    /// Such as 0.0.0.0:8723
    #[arg(long, value_name = "ADDR")]
    listen: String,
    /// A PEM file of the certificate chain with which to serve TLS
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// A PEM file of that certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

/// The secret that a Bee and its hive share.
pub fn token() -> Result<String> {
    let token = std::env::var(TOKEN_VARIABLE).unwrap_or_default().trim().to_owned();
    if token.len() < MIN_TOKEN_BYTES || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(refuse(format!(
            "{TOKEN_VARIABLE} must hold the Bee's token: {MIN_TOKEN_BYTES} or more letters, digits \
             or signs. `openssl rand -hex 24` makes one"
        )));
    }
    Ok(token)
}

pub async fn run(backend: &BackendArgs, Args { listen, tls_cert, tls_key }: Args) -> Result<Exit> {
    if backend.hive.is_some() || backend.stack.is_some() {
        return Err(refuse(
            "a portable Bee belongs to no hive. Start it alone, then use `bees add`",
        ));
    }
    let bee = Server::new(&token()?, allows_private());
    let tls = match tls_cert.zip(tls_key) {
        Some((cert, key)) => {
            Some(RustlsConfig::from_pem_file(cert, key).await.map_err(|cause| {
                refuse(format!("--tls-cert and --tls-key must be a pair of PEM files: {cause}"))
            })?)
        }
        None => None,
    };
    raise_descriptor_limit();
    let mut interrupts = Interrupts::listen()?;
    let listener = TcpListener::bind(&listen).await.map_err(|cause| {
        refuse(format!("could not listen on {listen}: {cause}. Give --listen a free HOST:PORT"))
    })?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    print::note(format!("Listening on {scheme}://{}", listener.local_addr()?));

    let handle = Handle::new();
    let server = axum_server::from_tcp(listener.into_std()?)?.handle(handle.clone());
    let (server, routes) = (server.acceptor(NoDelayAcceptor), bee.router().into_make_service());
    let served = async {
        match tls {
            Some(tls) => {
                server
                    .map(|inner| axum_server::tls_rustls::RustlsAcceptor::new(tls).acceptor(inner))
                    .serve(routes)
                    .await
            }
            None => server.serve(routes).await,
        }
    };
    let mut served = std::pin::pin!(served);
    let ended = match interrupts.or(&mut served).await {
        None => {
            print::note("Finishing the requests in hand");
            handle.graceful_shutdown(Some(DRAIN));
            interrupts.or(served).await
        }
        ended => ended,
    };
    bee.close().await;
    Ok(ended.transpose()?.map_or(Exit::Interrupted, |()| Exit::Done))
}
