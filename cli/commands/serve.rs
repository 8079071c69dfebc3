//! `serve`: register's routes, behind checks that take the place of API Gateway's signatures.

use std::net::IpAddr;

use anyhow::Result;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use honeybee_register::api::{self, Problem};
use sha2::{Digest, Sha256};
use tokio::net::{TcpListener, lookup_host};

use crate::args::PlaceArgs;
use crate::exit::{Exit, refuse};
use crate::print;
use crate::worker::{Interrupts, Worker};

const TOKEN_VARIABLE: &str = "HONEYBEE_API_TOKEN";

/// The digest of the token. Comparing digests takes no longer for a guess that starts right.
type Token = Option<[u8; 32]>;

pub async fn serve(args: &PlaceArgs, listen: &str) -> Result<Exit> {
    let token = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty());
    let token: Token = token.map(|token| Sha256::digest(token).into());
    let cannot_listen = |cause| {
        refuse(format!("could not listen on {listen}: {cause}. Give --listen a free HOST:PORT"))
    };
    let addresses: Vec<_> = lookup_host(listen).await.map_err(cannot_listen)?.collect();
    if token.is_none() && !addresses.iter().all(|address| address.ip().is_loopback()) {
        return Err(refuse(format!(
            "{listen} can be reached from other machines, so it needs a token. Set \
             {TOKEN_VARIABLE} to a long random text, and send it as `Authorization: Bearer TOKEN`"
        )));
    }
    let place = args.open().await?;
    let mut interrupts = Interrupts::listen()?;
    let listener = TcpListener::bind(&addresses[..]).await.map_err(cannot_listen)?;
    print::note(format!("Listening on http://{}", listener.local_addr()?));

    let mut worker = place.is_local().then(|| Worker::start(place.hive.clone()));
    if place.is_local() {
        tokio::spawn(honeybee_register::schedules::run_clock(place.hive.clone()));
    }
    let report_errors = async {
        while let Some(worker) = &mut worker
            && let Some(report) = worker.reports.recv().await
        {
            report.err().iter().for_each(|error| print::note(format!("error: {error}")));
        }
        std::future::pending::<()>().await;
    };
    let routes = api::router(place.hive).layer(middleware::from_fn_with_state(token, guard));
    tokio::select! {
        served = axum::serve(listener, routes) => served?,
        () = report_errors => {}
        () = interrupts.next() => {}
    }
    if let Some(worker) = worker {
        interrupts.or(worker.stop()).await;
    }
    Ok(Exit::Interrupted)
}

async fn guard(State(token): State<Token>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    if is_from_another_site(headers) || (token.is_none() && !names_loopback(headers)) {
        let detail = "this server does not answer other sites' pages, or to other sites' names";
        return Problem::new(StatusCode::FORBIDDEN, detail).into_response();
    }
    let offered = text(headers, "authorization").and_then(|value| value.split_once(' '));
    let offered = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if token.is_some() && token != offered.map(|(_, token)| Sha256::digest(token.trim()).into()) {
        let detail = format!("send the server's {TOKEN_VARIABLE} as `Authorization: Bearer TOKEN`");
        let challenge = [(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))];
        return (challenge, Problem::new(StatusCode::UNAUTHORIZED, detail)).into_response();
    }
    next.run(request).await
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Browsers say so themselves, and a page cannot stop them.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    let is_ours = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, "host"))
    };
    text(headers, "origin").is_some_and(|origin| !is_ours(origin))
        || text(headers, "sec-fetch-site")
            .is_some_and(|site| !["same-origin", "none"].contains(&site))
}

/// A site can point its own name at loopback, and its pages would then be of "our" origin.
fn names_loopback(headers: &HeaderMap) -> bool {
    let authority =
        text(headers, "host").and_then(|host| host.parse::<axum::http::uri::Authority>().ok());
    authority.is_some_and(|authority| {
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        authority.host() == "localhost" || address.is_ok_and(|address| address.is_loopback())
    })
}
