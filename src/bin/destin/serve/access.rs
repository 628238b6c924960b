//! Keeps the pages of other sites from reading the server through their visitor's browser.

use std::net::IpAddr;

use hyper::header::{HOST, HeaderMap, ORIGIN};
use hyper::http::uri::Authority;

pub struct Access {
    names: Vec<String>,
    is_loopback: bool,
}

impl Access {
    pub fn new<'a>(address: IpAddr, names: impl Iterator<Item = &'a str>) -> Self {
        Self { names: names.chain(["localhost"]).map(String::from).collect(), is_loopback: address.is_loopback() }
    }

    /// The reason to refuse a request, if there is one.
    pub fn objection(&self, headers: &HeaderMap) -> Option<&'static str> {
        let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = header(HOST.as_str());
        if host.is_some_and(|host| !host.parse().is_ok_and(|host: Authority| self.answers_to(host.host()))) {
            return Some(
                "This server does not answer to that host name. Use its address, or start it with --serve-as NAME.",
            );
        }
        let is_other_origin = header(ORIGIN.as_str()).is_some_and(|origin| origin.split_once("://").unzip().1 != host);
        let is_other_site = header("sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"));
        // A link from anywhere may open the page, which its opener cannot read.
        let is_link = header("sec-fetch-dest") == Some("document");
        (is_other_origin || is_other_site && !is_link)
            .then_some("This server does not answer the pages of other sites.")
    }

    /// A site can point its own name at this machine, and its pages then count as this server's. But no site is named by
    /// an address, or by one word as the machines of a local network are.
    fn answers_to(&self, host: &str) -> bool {
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || self.names.iter().any(|name| name.eq_ignore_ascii_case(host))
            || !self.is_loopback && !host.contains('.')
    }
}
