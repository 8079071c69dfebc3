//! Which addresses are on the public internet, by IANA's registries of special-purpose addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use honeybee_core::{Failure, Reason};
use url::{Host, Url};

pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    !matches!(
        address.octets(),
        [0 | 10 | 127 | 224..=255, ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 0, 0 | 2, _]
            | [192, 88, 99, _]
            | [192, 168, ..]
            | [198, 18..=19, ..]
            | [198, 51, 100, _]
            | [203, 0, 113, _]
    )
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let inner = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => is_public_v4(inner(high, low)),
        // Teredo and other protocol assignments, and the two ranges for documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => false,
        [first, ..] => (0x2000..=0x3fff).contains(&first),
    }
}

/// The address that a URL spells out, in whatever notation, in place of a name.
pub fn literal(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        // The hosts of schemes such as `socks5` are left as text.
        Host::Domain(name) => name.parse().ok(),
    }
}

pub fn refusal(host: &str) -> Failure {
    let error = format!(
        "{host} is a private address. Only the operator can allow these, with \
         HONEYBEE_ALLOW_PRIVATE=1 (the stack parameter AllowPrivate)"
    );
    Failure::new(Reason::PrivateAddress, error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_public_host(host: &str) -> bool {
        is_public(literal(&format!("http://{host}/").parse().unwrap()).unwrap())
    }

    #[test]
    fn private_addresses_are_known_in_every_spelling() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0 127.0.0.1. ①②⑦.0.0.1 \
            %31%32%37.0.0.1 10.0.0.1 172.31.255.255 192.168.0.1 169.254.169.254 100.64.0.1 \
            198.18.0.1 224.0.0.1 255.255.255.255 [::1] [::] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] \
            [::127.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1] \
            [2001:db8::1] [fd00:ec2::254] [fe80::1] [fec0::1] [ff02::1]";
        for host in hosts.split_whitespace() {
            assert!(!is_public_host(host), "{host}");
        }
    }

    #[test]
    fn their_neighbours_are_public() {
        let hosts = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 \
            192.167.0.1 223.255.255.255 [2600::1] [2001:200::1] [::ffff:11.0.0.1] \
            [64:ff9b::11.0.0.1] [2002:b00:1::]";
        for host in hosts.split_whitespace() {
            assert!(is_public_host(host), "{host}");
        }
    }
}
