//! A `postgresql://` URL as a list of parameters.

use percent_encoding::percent_decode_str;
use xsm_io::usage_error;

use crate::Result;

/// The names and values, in order. Of two with one name, the later counts.
pub fn parse(url: &str) -> Result<Vec<(String, Vec<u8>)>> {
    if url.matches('@').count() > 1 {
        return Err(usage_error(
            "the PostgreSQL URL has more than one @; write the others as %40",
        ));
    }
    let (_, rest) = url.split_once("://").ok_or_else(invalid)?;
    let (credentials, rest) = split_credentials(rest);
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split_port).unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut parts = vec![
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    parts.retain(|(_, value)| !value.is_empty());
    for parameter in query.split('&').filter(|it| !it.is_empty()) {
        parts.push(match parameter.split_once('=').ok_or_else(invalid)? {
            ("ssl", "true") => ("sslmode", "require"),
            pair => pair,
        });
    }
    let decoded = parts.into_iter().map(|(name, value)| {
        let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
        (name, percent_decode_str(value).collect())
    });
    Ok(decoded.collect())
}

pub fn invalid() -> crate::Error {
    usage_error(
        "the PostgreSQL URL is not valid, or has a parameter that is not known; \
         its form is postgresql://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE",
    )
}

/// Whether what reads as the name of a parameter could be a piece of a password.
pub fn may_spill_password(url: &str) -> bool {
    (url.split_once('?'))
        .is_some_and(|(_, query)| query.contains('@') || query.contains("password="))
}

/// Splits off `USER:PASSWORD@`. An `@` in a parameter's value ends no such thing.
fn split_credentials(after_scheme: &str) -> (&str, &str) {
    let is_in_value = |before: &str| {
        let query = before
            .split_once('/')
            .and_then(|(_, path)| path.split_once('?'));
        let query = query.map(|it| it.1).or(before.strip_prefix('?'));
        query.is_some_and(|query| query.contains('='))
    };
    let parts = after_scheme.split_once('@');
    parts
        .filter(|it| !is_in_value(it.0))
        .unwrap_or(("", after_scheme))
}

fn split_port(server: &str) -> (&str, &str) {
    let parts = server.rsplit_once(':').filter(|_| !server.ends_with(']'));
    let (host, port) = parts.unwrap_or((server, ""));
    (host.trim_matches(['[', ']']), port)
}
