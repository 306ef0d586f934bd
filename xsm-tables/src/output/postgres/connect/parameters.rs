//! libpq's parameters, from the URL, then a service, then the environment.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use postgres::Config;
use xsm_io::usage_error;

use super::{files, url};
use crate::{Error, Result};

/// Looks up a variable of the environment.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

#[derive(Clone, Copy)]
enum Use {
    /// The driver knows it.
    Driver,
    /// This module's neighbours follow it.
    Own,
    /// It changes neither where a load goes nor how safely.
    Harmless,
    /// It is an error, unless its value is one of these, which ask for nothing.
    Only(&'static [&'static str]),
}

use Use::{Driver, Harmless, Only, Own};

/// Each parameter, its variable if it has one, and what becomes of it.
const KNOWN: &[(&str, &str, Use)] = &[
    ("application_name", "PGAPPNAME", Driver),
    ("channel_binding", "PGCHANNELBINDING", Driver),
    ("client_encoding", "", Harmless),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Driver),
    ("dbname", "PGDATABASE", Driver),
    ("fallback_application_name", "", Own),
    ("gssdelegation", "", Harmless),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"])),
    ("gsslib", "", Harmless),
    ("host", "PGHOST", Own),
    ("hostaddr", "PGHOSTADDR", Own),
    ("keepalives", "", Driver),
    ("keepalives_count", "", Driver),
    ("keepalives_idle", "", Driver),
    ("keepalives_interval", "", Driver),
    ("keepalives_retries", "", Driver),
    ("krbsrvname", "", Harmless),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Driver),
    ("max_protocol_version", "", Harmless),
    (
        "min_protocol_version",
        "PGMINPROTOCOLVERSION",
        Only(&["3.0"]),
    ),
    ("oauth_client_id", "", Only(&[])),
    ("oauth_client_secret", "", Only(&[])),
    ("oauth_issuer", "", Only(&[])),
    ("oauth_scope", "", Only(&[])),
    ("options", "PGOPTIONS", Driver),
    ("passfile", "PGPASSFILE", Own),
    ("password", "PGPASSWORD", Own),
    ("port", "PGPORT", Own),
    ("replication", "", Only(&["0", "false", "no", "off"])),
    ("require_auth", "PGREQUIREAUTH", Only(&[])),
    ("requirepeer", "PGREQUIREPEER", Only(&[])),
    ("service", "PGSERVICE", Own),
    ("servicefile", "PGSERVICEFILE", Own),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Own),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Own),
    ("sslcert", "PGSSLCERT", Own),
    ("sslcertmode", "PGSSLCERTMODE", Only(&["allow", "disable"])),
    ("sslcompression", "", Harmless),
    ("sslcrl", "PGSSLCRL", Only(&[])),
    ("sslcrldir", "PGSSLCRLDIR", Only(&[])),
    ("sslkey", "PGSSLKEY", Own),
    ("sslmode", "PGSSLMODE", Own),
    // An old way to say the same, so the variable above comes first.
    ("requiressl", "PGREQUIRESSL", Own),
    ("sslnegotiation", "PGSSLNEGOTIATION", Driver),
    ("sslpassword", "", Only(&[])),
    ("sslrootcert", "PGSSLROOTCERT", Own),
    ("sslsni", "PGSSLSNI", Own),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Driver),
    ("tcp_user_timeout", "", Driver),
    ("user", "PGUSER", Driver),
];

struct Value {
    bytes: Vec<u8>,
    /// What a message calls it, such as `PGPORT`.
    origin: String,
}

#[derive(Default)]
pub struct Parameters(BTreeMap<&'static str, Value>);

impl Parameters {
    pub fn gather(url: &str, variable: Variables<'_>) -> Result<Self> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let mut parameters = Self::default();
        for (name, value) in url::parse(url)?.into_iter().rev() {
            let added = parameters.add(&name, value, format!("{name} in the URL"));
            if added.is_err() && url::may_spill_password(url) {
                return Err(url::invalid());
            }
            added?;
        }
        let add_variables = |parameters: &mut Self, is_wanted: fn(&str) -> bool| {
            let mut wanted = KNOWN
                .iter()
                .filter(|it| !it.1.is_empty() && is_wanted(it.0));
            wanted.try_for_each(|&(name, origin, _)| match variable(origin) {
                Some(value) => parameters.add(name, value.into_encoded_bytes(), origin.to_owned()),
                None => Ok(()),
            })
        };
        add_variables(&mut parameters, |name| name.starts_with("service"))?;
        files::add_service(&mut parameters, &variable)?;
        add_variables(&mut parameters, |_| true)?;
        for &(name, _, usage) in KNOWN {
            let value = parameters.text(name);
            if name != "password" && value.is_none() && parameters.bytes(name).is_some() {
                return Err(parameters.fault(name, "is not UTF-8"));
            }
            if let (Only(idle), Some(value)) = (usage, value)
                && !idle.contains(&value)
            {
                let message = "asks for what xsm cannot do, so nothing is loaded; remove it";
                return Err(parameters.fault(name, message));
            }
        }
        Ok(parameters)
    }

    /// Sets a parameter, unless it has been set.
    pub fn add(&mut self, name: &str, bytes: Vec<u8>, origin: String) -> Result<()> {
        let unknown = || usage_error(format!("PostgreSQL: {origin} is not a known parameter"));
        let (name, ..) = KNOWN.iter().find(|it| it.0 == name).ok_or_else(unknown)?;
        if *name == "requiressl" && bytes.starts_with(b"1") {
            return self.add("sslmode", b"require".to_vec(), origin);
        }
        self.0.entry(name).or_insert(Value { bytes, origin });
        Ok(())
    }

    /// An empty value asks for the default.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        Some(&*self.0.get(name)?.bytes).filter(|bytes| !bytes.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.bytes(name)?).ok()
    }

    /// The file that a parameter names, or else the user's own if that is there.
    pub fn file(&self, name: &str, own: Option<PathBuf>) -> Option<PathBuf> {
        (self.text(name).map(PathBuf::from)).or(own.filter(|file| file.exists()))
    }

    /// Names a parameter as the user gave it, and never its value.
    pub fn fault(&self, name: &str, message: &str) -> Error {
        let origin = self.0.get(name).map_or(name, |value| &value.origin);
        usage_error(format!("PostgreSQL: {origin} {message}"))
    }

    /// The parameters that the driver follows by itself.
    pub fn for_driver(&self) -> Result<Config> {
        let (mut text, mut config) = (String::new(), Config::new());
        for &(name, ..) in KNOWN.iter().filter(|it| matches!(it.2, Driver)) {
            let Some(value) = self.text(name) else {
                continue;
            };
            let value = value.replace('\\', "\\\\").replace('\'', "\\'");
            text += &format!("{}='{value}' ", name.replace("_count", "_retries"));
            let invalid = |_| self.fault(name, "has a value that xsm does not know");
            config = text.parse().map_err(invalid)?;
        }
        Ok(config)
    }
}
