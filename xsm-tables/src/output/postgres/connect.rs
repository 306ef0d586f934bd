//! Connects as libpq would, for the URLs and variables that people use with it.
//!
//! No message repeats any of the URL, since a slip in it can put the password anywhere.

use std::env;

use native_tls::{Certificate, TlsConnector};
use percent_encoding::percent_decode_str;
use postgres::config::SslMode;
use postgres::{Client, Config, NoTls};
use postgres_native_tls::MakeTlsConnector;
use xsm_runtime::drive::command::usage_error;

use super::fault;
use crate::Result;
use crate::output::refusal;

/// Looks up a variable of the environment.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Settings {
    config: Config,
    /// `sslmode` and `sslrootcert`, of which the driver knows less than libpq.
    mode: Option<String>,
    root: Option<String>,
}

pub fn connect(url: &str) -> Result<Client> {
    let Settings {
        mut config,
        mode,
        root,
    } = settings(url, &variable)?;
    // Setting TLS up reads all of the system's certificates, which takes longer than a small load.
    if mode.as_deref() == Some("disable") {
        return config
            .ssl_mode(SslMode::Disable)
            .connect(NoTls)
            .map_err(fault);
    }
    let default = if root.as_deref() == Some("system") {
        "verify-full"
    } else {
        "prefer"
    };
    let tls = tls(
        &mut config,
        mode.as_deref().unwrap_or(default),
        root.as_deref(),
    )?;
    config.connect(MakeTlsConnector::new(tls)).map_err(fault)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn settings(url: &str, variable: Variables<'_>) -> Result<Settings> {
    if url.matches('@').count() > 1 {
        return Err(usage_error(
            "the PostgreSQL URL has more than one @; write the others as %40",
        ));
    }
    let invalid = || {
        usage_error(
            "the PostgreSQL URL is not valid, or has a parameter that is not known; \
             its form is postgresql://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE",
        )
    };
    let (scheme, rest) = url.split_once("://").ok_or_else(invalid)?;
    let (credentials, rest) = rest.split_at(credentials_length(rest));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (mut hosts, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (mut mode, mut root) = (variable("PGSSLMODE"), variable("PGSSLROOTCERT"));
    let mut kept = Vec::new();
    for parameter in query.split('&').filter(|it| !it.is_empty()) {
        let decoded = |value| Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        match parameter.split_once('=') {
            Some(("sslmode", value)) => mode = decoded(value),
            Some(("sslrootcert", value)) => root = decoded(value),
            _ => kept.push(parameter.replace('@', "%40")),
        }
    }
    // The driver would give a bare host the port 5432, and put it ahead of any parameter.
    if !hosts.contains(',') {
        let (host, port) = (hosts.rsplit_once(':'))
            .filter(|_| !hosts.ends_with(']'))
            .unwrap_or((hosts, ""));
        for (key, value) in [("host=", host.trim_matches(['[', ']'])), ("port=", port)] {
            if !value.is_empty() && !kept.iter().any(|it| it.starts_with(key)) {
                kept.push(format!("{key}{value}"));
            }
        }
        hosts = "";
    }
    let url = format!("{scheme}://{credentials}{hosts}{path}?{}", kept.join("&"));
    let mut config = url.parse().map_err(|_| invalid())?;
    fill_from_environment(&mut config, variable)?;
    Ok(Settings { config, mode, root })
}

/// The length of `USER:PASSWORD@`. An `@` in a parameter's value ends no such thing.
fn credentials_length(after_scheme: &str) -> usize {
    let is_in_value = |before: &str| {
        let query = before
            .split_once('/')
            .and_then(|(_, path)| path.split_once('?'));
        query.is_some_and(|(_, query)| query.contains('='))
    };
    (after_scheme
        .find('@')
        .filter(|&at| !is_in_value(&after_scheme[..at])))
    .map_or(0, |at| at + 1)
}

fn fill_from_environment(config: &mut Config, variable: Variables<'_>) -> Result<()> {
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        let local = if cfg!(target_os = "linux") {
            "/var/run/postgresql"
        } else {
            "localhost"
        };
        config.host(variable("PGHOST").as_deref().unwrap_or(local));
    }
    if let ([], Some(port)) = (config.get_ports(), variable("PGPORT")) {
        config.port(
            port.parse()
                .map_err(|_| usage_error("PGPORT is not a port number"))?,
        );
    }
    if let (None, Some(user)) = (config.get_user(), variable("PGUSER")) {
        config.user(&user);
    }
    if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
        config.password(password);
    }
    if let (None, Some(database)) = (config.get_dbname(), variable("PGDATABASE")) {
        config.dbname(&database);
    }
    if let (None, Some(options)) = (config.get_options(), variable("PGOPTIONS")) {
        config.options(&options);
    }
    if config.get_application_name().is_none() {
        config.application_name("xsm");
    }
    Ok(())
}

fn tls(config: &mut Config, mode: &str, root: Option<&str>) -> Result<TlsConnector> {
    let (ssl_mode, checks_issuer) = match mode {
        "allow" | "prefer" => (SslMode::Prefer, false),
        "require" => (SslMode::Require, root.is_some()),
        "verify-ca" | "verify-full" => (SslMode::Require, true),
        _ => {
            return Err(usage_error(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full",
            ));
        }
    };
    config.ssl_mode(ssl_mode);
    let unusable = |cause: String| refusal(format!("cannot set up TLS for PostgreSQL: {cause}"));
    let root = root.filter(|&root| checks_issuer && root != "system");
    let mut builder = TlsConnector::builder();
    // Anyone can get a certificate from the system's authorities, so there the name must match.
    builder
        .danger_accept_invalid_certs(!checks_issuer)
        .danger_accept_invalid_hostnames(!checks_issuer || root.is_some() && mode != "verify-full");
    if let Some(root) = root {
        let pem = std::fs::read(root).map_err(|cause| unusable(format!("sslrootcert: {cause}")))?;
        builder.disable_built_in_roots(true);
        for certificate in
            Certificate::stack_from_pem(&pem).map_err(|it| unusable(it.to_string()))?
        {
            builder.add_root_certificate(certificate);
        }
    }
    builder.build().map_err(|cause| unusable(cause.to_string()))
}

#[cfg(test)]
mod tests {
    use postgres::config::Host;

    use super::*;

    fn config(rest: &str) -> Config {
        let variable = |name: &str| match name {
            "PGHOST" => Some("elsewhere".to_owned()),
            "PGPORT" => Some("6000".to_owned()),
            "PGOPTIONS" => Some("-csearch_path=night".to_owned()),
            _ => None,
        };
        let url = format!("postgresql://{rest}");
        settings(&url, &variable).unwrap().config
    }

    #[test]
    fn a_url_leads_to_the_server_that_libpq_would_choose() {
        for (rest, host, port) in [
            ("me@here/shop", "here", 6000),
            ("here", "here", 6000),
            ("here:7000/shop", "here", 7000),
            ("here/shop?port=7000", "here", 7000),
            ("here:7000/shop?host=there", "there", 7000),
            (":7000/shop", "elsewhere", 7000),
            ("[::1]/shop", "::1", 6000),
            ("[::1]:7000", "::1", 7000),
            ("here/shop?password=a@b", "here", 6000),
            ("me:a/b?c@here/shop", "here", 6000),
        ] {
            let config = config(rest);
            assert_eq!(config.get_hosts(), [Host::Tcp(host.to_owned())], "{rest}");
            assert_eq!(config.get_ports(), [port], "{rest}");
        }
        assert_eq!(config("a:1,b:2/shop").get_ports(), [1, 2]);
    }

    #[test]
    fn the_user_and_the_schema_come_from_parameters_and_variables() {
        let config = config("here/shop?user=me@work");
        assert_eq!(config.get_user(), Some("me@work"));
        assert_eq!(config.get_dbname(), Some("shop"));
        assert_eq!(config.get_options(), Some("-csearch_path=night"));
    }
}
