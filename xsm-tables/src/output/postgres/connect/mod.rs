//! Connects as libpq would, for the URLs, variables and files that people use with it.
//!
//! No message repeats a value from the URL, since a slip in it can put the password anywhere.

mod files;
mod parameters;
mod tls;
mod trust;
mod url;

use std::error::Error as _;
use std::hash::{BuildHasher, RandomState};

use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, Config, NoTls};
use xsm_io::usage_error;

use self::parameters::Parameters;
use self::tls::Tls;
use super::fault;
use crate::Result;
use crate::output::Notify;

const DEFAULT_HOST: &str = if cfg!(target_os = "linux") {
    "/var/run/postgresql"
} else {
    "localhost"
};

/// One of the servers that the parameters list.
#[derive(Debug, Hash, PartialEq)]
struct Server {
    host: String,
    /// Where to find the host, or empty.
    address: String,
    port: u16,
}

pub fn connect(url: &str, notify: &Notify) -> Result<Client> {
    let parameters = Parameters::gather(url, &|name| std::env::var_os(name))?;
    let mut servers = servers(&parameters)?;
    if parameters.text("load_balance_hosts") == Some("random") {
        let order = RandomState::new();
        servers.sort_by_cached_key(|server| order.hash_one(server));
    }
    let mut failure = None;
    for server in &servers {
        let config = config(&parameters, server, notify)?;
        // As in libpq, a local socket has no use for TLS.
        let is_local = server.host.starts_with('/') && server.address.is_empty();
        let tls = (!is_local).then(|| Tls::new(&parameters)).transpose()?;
        let error = match attempt(config, tls.flatten(), notify) {
            Ok(client) => return Ok(client),
            Err(error) => failure.insert(error),
        };
        // A server that refuses this user is no reason to load into another.
        if error
            .code()
            .is_some_and(|it| *it != SqlState::CANNOT_CONNECT_NOW)
        {
            break;
        }
    }
    Err(failure.map_or_else(|| usage_error("PostgreSQL: no host is given"), fault))
}

fn attempt(
    mut config: Config,
    tls: Option<Tls>,
    notify: &Notify,
) -> Result<Client, postgres::Error> {
    let Some(Tls { mode, connector }) = tls else {
        return config.ssl_mode(SslMode::Disable).connect(NoTls);
    };
    let error = match config.ssl_mode(mode).connect(connector) {
        Err(error) if mode == SslMode::Prefer => error,
        outcome => return outcome,
    };
    // Only its words tell a failed handshake from other I/O errors.
    let handshake = (error.source()).filter(|_| error.to_string().contains("TLS handshake"));
    let is_barred = error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
    if handshake.is_none() && !is_barred {
        return Err(error);
    }
    let Ok(client) = attempt(config, None, notify) else {
        return Err(error);
    };
    if let Some(cause) = handshake {
        notify(&format!(
            "the connection to PostgreSQL is not encrypted, since TLS failed: {cause}; \
             sslmode=require makes that an error"
        ));
    }
    Ok(client)
}

fn servers(parameters: &Parameters) -> Result<Vec<Server>> {
    let list = |name| {
        Vec::from_iter(
            parameters
                .text(name)
                .into_iter()
                .flat_map(|it| it.split(',')),
        )
    };
    let (hosts, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(addresses.len()).max(1);
    if ![0, count].contains(&hosts.len()) || ![0, count].contains(&addresses.len()) {
        return Err(parameters.fault("hostaddr", "must have one address for each host"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(parameters.fault("port", "must have one number, or one for each host"));
    }
    let server = |at: usize| {
        let given = |list: &[&str], at: usize| {
            Some((*list.get(at)?).to_owned()).filter(|it: &String| !it.is_empty())
        };
        let address = given(&addresses, at);
        let host = given(&hosts, at).or_else(|| address.clone());
        let port = given(&ports, at.min(ports.len().saturating_sub(1)));
        let port = port.map_or(Ok(5432), |it| it.trim().parse());
        Ok(Server {
            host: host.unwrap_or_else(|| DEFAULT_HOST.to_owned()),
            address: address.unwrap_or_default(),
            port: port.map_err(|_| parameters.fault("port", "is not a port number"))?,
        })
    };
    (0..count).map(server).collect()
}

fn config(parameters: &Parameters, server: &Server, notify: &Notify) -> Result<Config> {
    let mut config = parameters.for_driver()?;
    config.host(&server.host).port(server.port);
    if !server.address.is_empty() {
        let invalid = |_| parameters.fault("hostaddr", "is not a numeric address");
        config.hostaddr(server.address.parse().map_err(invalid)?);
    }
    if config.get_application_name().is_none() {
        config.application_name(
            parameters
                .text("fallback_application_name")
                .unwrap_or("xsm"),
        );
    }
    let password = match parameters.bytes("password") {
        Some(given) => Some(given.to_owned()),
        None => files::password(parameters, server, notify),
    };
    if let Some(password) = password {
        config.password(password);
    }
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parameters(rest: &str) -> Parameters {
        let variable = |name: &str| match name {
            "PGHOST" => Some("elsewhere".into()),
            "PGPORT" => Some("6000".into()),
            "PGOPTIONS" => Some("-csearch_path=night".into()),
            _ => None,
        };
        Parameters::gather(&format!("postgresql://{rest}"), &variable).unwrap()
    }

    #[test]
    fn a_url_leads_to_the_server_that_libpq_would_choose() {
        for (rest, expected) in [
            ("me@here/shop", "here 6000"),
            ("here", "here 6000"),
            ("", "elsewhere 6000"),
            ("here:7000/shop", "here 7000"),
            ("here/shop?port=7000", "here 7000"),
            ("here:7000/shop?host=there", "there 7000"),
            (":7000/shop", "elsewhere 7000"),
            ("[::1]/shop", "::1 6000"),
            ("[::1]:7000", "::1 7000"),
            ("%2Ftmp/shop", "/tmp 6000"),
            ("here/shop?password=a@b", "here 6000"),
            ("me:a/b?c@here/shop", "here 6000"),
            ("a:1,b:2/shop", "a 1, b 2"),
            ("a,b:2/shop", "a 5432, b 2"),
            ("/shop?host=a,b", "a 6000, b 6000"),
        ] {
            let servers = servers(&parameters(rest)).unwrap().into_iter();
            let found = Vec::from_iter(servers.map(|it| format!("{} {}", it.host, it.port)));
            assert_eq!(found.join(", "), expected, "{rest}");
        }
    }

    #[test]
    fn the_user_and_the_schema_come_from_parameters_and_variables() {
        let config = parameters("here/shop?user=o'me@work%5C")
            .for_driver()
            .unwrap();
        assert_eq!(config.get_user(), Some("o'me@work\\"));
        assert_eq!(config.get_dbname(), Some("shop"));
        assert_eq!(config.get_options(), Some("-csearch_path=night"));
    }
}
