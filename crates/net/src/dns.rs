//! Name look-ups: cached, merged, limited in number, and held to the guard.
//!
//! They go through the system's resolver, so that hosts files and VPNs work as in other programs.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use dns_lookup::{AddrInfoHints, LookupErrorKind, SockType};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use honeybee_core::descriptors::{self, LOOKUPS};
use honeybee_core::{Failure, Reason};
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::Semaphore;

use crate::guard;

const MAX_NAMES: usize = 10_000;
const KEEP_FOR: Duration = Duration::from_secs(120);

type Answer = Result<Vec<IpAddr>, Failure>;
type Lookup = Shared<BoxFuture<'static, Answer>>;

pub struct Dns {
    source: fn(&str) -> Answer,
    names: Mutex<HashMap<String, (Instant, Lookup)>>,
    lookups: Arc<Semaphore>,
}

impl Dns {
    pub fn system() -> Self {
        Self::new(ask_system)
    }

    fn new(source: fn(&str) -> Answer) -> Self {
        Self { source, names: Mutex::default(), lookups: Arc::new(Semaphore::new(LOOKUPS)) }
    }

    pub fn look_up(&self, name: &str) -> Lookup {
        let mut names = self.names.lock();
        if let Some((since, lookup)) = names.get(name) {
            let failed_for_now =
                matches!(lookup.peek(), Some(Err(failure)) if failure.is_transient);
            if since.elapsed() < KEEP_FOR && !failed_for_now {
                return lookup.clone();
            }
        }
        if names.len() >= MAX_NAMES {
            names.clear();
        }
        let (source, lookups, owned) = (self.source, self.lookups.clone(), name.to_owned());
        // A task of its own, so that a caller that gives up does not keep a place in the line.
        let task = tokio::spawn(async move {
            let _place = lookups.acquire().await;
            tokio::task::spawn_blocking(move || source(&owned)).await
        });
        let stopped = || Err(Failure::new(Reason::Dns, "the look-up was stopped"));
        let lookup = task.map(move |joined| joined.flatten().unwrap_or_else(|_| stopped()));
        let lookup = lookup.boxed().shared();
        names.insert(name.to_owned(), (Instant::now(), lookup.clone()));
        lookup
    }
}

/// RFC 6761: these names are loopback, and no resolver is to be asked.
pub fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

fn ask_system(name: &str) -> Answer {
    if is_localhost(name) {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    let hints = AddrInfoHints { socktype: SockType::Stream.into(), ..AddrInfoHints::default() };
    errno::set_errno(errno::Errno(0));
    match dns_lookup::getaddrinfo(Some(name), None, Some(hints)) {
        Ok(found) => Ok(found.flatten().map(|info| info.sockaddr.ip()).collect()),
        Err(error) if is_shortage(error.kind(), &io::Error::last_os_error()) => {
            Err(Failure::shortage())
        }
        Err(error) if matches!(error.kind(), LookupErrorKind::NoName | LookupErrorKind::NoData) => {
            Err(Failure::new(Reason::Dns, format!("the name {name} does not exist")).permanent())
        }
        Err(error) => {
            let cause = io::Error::from(error);
            Err(Failure::new(Reason::Dns, format!("could not look up {name}: {cause}")))
        }
    }
}

/// With no descriptor left, glibc says that the name does not exist, or else that its sources are
/// busy. Only `errno` tells either from a real answer.
fn is_shortage(kind: LookupErrorKind, errno: &io::Error) -> bool {
    descriptors::are_exhausted(errno)
        || (matches!(kind, LookupErrorKind::System) && errno.kind() == io::ErrorKind::ResourceBusy)
}

/// Gives a client the addresses that it may connect to, so none can change after the check.
pub struct Resolver {
    pub dns: Arc<Dns>,
    pub allow_private: bool,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (lookup, allow_private) = (self.dns.look_up(name.as_str()), self.allow_private);
        Box::pin(async move {
            let mut addresses = lookup.await?;
            addresses.retain(|&address| allow_private || guard::is_public(address));
            if addresses.is_empty() {
                return Err(guard::refusal(name.as_str()).into());
            }
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use futures::future::join_all;

    use super::*;

    #[tokio::test]
    async fn look_ups_are_merged_and_only_passing_failures_are_asked_again() {
        static ASKED: AtomicUsize = AtomicUsize::new(0);
        let dns = Dns::new(|name| {
            ASKED.fetch_add(1, SeqCst);
            match name {
                "busy.test" => Err(Failure::new(Reason::Dns, "try again")),
                "none.test" => Err(Failure::new(Reason::Dns, "no such name").permanent()),
                _ => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
            }
        });
        for (name, expected) in [("a.test", 1), ("none.test", 1), ("busy.test", 2)] {
            for _ in 0..2 {
                join_all((0..50).map(|_| dns.look_up(name))).await;
            }
            assert_eq!(ASKED.swap(0, SeqCst), expected, "{name}");
        }
    }

    #[tokio::test]
    async fn a_resolver_that_fails_under_load_is_not_overloaded() {
        static BUSY: AtomicUsize = AtomicUsize::new(0);
        let dns = Dns::new(|_| {
            let overloaded = BUSY.fetch_add(1, SeqCst) >= LOOKUPS;
            std::thread::sleep(Duration::from_millis(2));
            BUSY.fetch_sub(1, SeqCst);
            if overloaded { Err(Failure::new(Reason::Dns, "overloaded")) } else { Ok(vec![]) }
        });
        let answers = join_all((0..1000).map(|n| dns.look_up(&format!("{n}.test")))).await;
        assert!(answers.iter().all(Result::is_ok));
    }

    #[test]
    fn a_name_is_not_missing_because_we_had_no_descriptor_to_ask_with() {
        use rustix::io::Errno;
        // The first two are what glibc 2.36 gives on a process's first look-up, and on later ones.
        for (kind, errno, expected) in [
            (LookupErrorKind::NoName, Errno::MFILE, true),
            (LookupErrorKind::System, Errno::BUSY, true),
            (LookupErrorKind::NoName, Errno::NOENT, false),
            (LookupErrorKind::System, Errno::CONNREFUSED, false),
        ] {
            assert_eq!(is_shortage(kind, &errno.into()), expected, "{kind:?} {errno}");
        }
    }

    #[tokio::test]
    async fn the_guard_keeps_only_a_names_public_addresses() {
        let dns = Arc::new(Dns::new(|name| {
            let public = (name == "mixed.test").then(|| IpAddr::from([11, 0, 0, 1]));
            Ok([Ipv4Addr::LOCALHOST.into()].into_iter().chain(public).collect())
        }));
        let resolver = Resolver { dns, allow_private: false };
        let kept = resolver.resolve("mixed.test".parse().unwrap()).await.unwrap();
        assert_eq!(kept.collect::<Vec<_>>(), [SocketAddr::from(([11, 0, 0, 1], 0))]);
        let refusal = resolver.resolve("inner.test".parse().unwrap()).await.err().unwrap();
        assert_eq!(refusal.downcast_ref::<Failure>().unwrap().reason, Reason::PrivateAddress);
    }
}
