//! TLS as `sslmode` and its relatives ask for it.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use native_tls::{Certificate, Identity, Protocol, TlsConnector};
use postgres::config::SslMode;
use postgres_native_tls::{MakeTlsConnector, set_postgresql_alpn};

use super::files;
use super::parameters::Parameters;
use crate::output::refusal;
use crate::{Error, Result};

pub struct Tls {
    pub mode: SslMode,
    pub connector: MakeTlsConnector,
}

impl Tls {
    /// `None` if TLS is not wanted. Setting it up takes longer than a small load.
    pub fn new(parameters: &Parameters) -> Result<Option<Self>> {
        let asks_system = parameters.text("sslrootcert") == Some("system");
        let default = if asks_system { "verify-full" } else { "prefer" };
        let name = parameters.text("sslmode").unwrap_or(default);
        let mode = match name {
            "disable" => return Ok(None),
            "allow" | "prefer" if asks_system => {
                let message = "is too weak for sslrootcert=system; use verify-full";
                return Err(parameters.fault("sslmode", message));
            }
            "allow" | "prefer" => SslMode::Prefer,
            "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => {
                let message = "must be disable, allow, prefer, require, verify-ca or verify-full";
                return Err(parameters.fault("sslmode", message));
            }
        };
        let root = (parameters.file("sslrootcert", own("root.crt")))
            .filter(|file| !asks_system && (mode == SslMode::Require || file.exists()));
        let checks_issuer = root.is_some() || asks_system || name.starts_with("verify");
        if let Some(list) = own("root.crl").filter(|file| root.is_some() && file.exists()) {
            return Err(unusable(
                &list,
                "xsm cannot check a list of revoked certificates",
            ));
        }
        let mut builder = TlsConnector::builder();
        set_postgresql_alpn(&mut builder);
        // Anyone can get a certificate from the system's authorities, so there the name must match.
        builder
            .danger_accept_invalid_certs(!checks_issuer)
            .danger_accept_invalid_hostnames(
                !checks_issuer || root.is_some() && name != "verify-full",
            )
            .use_sni(parameters.text("sslsni") != Some("0"))
            .min_protocol_version(
                protocol(parameters, "ssl_min_protocol_version")?.or(Some(Protocol::Tlsv12)),
            )
            .max_protocol_version(protocol(parameters, "ssl_max_protocol_version")?);
        if let Some(root) = root {
            builder.disable_built_in_roots(true);
            for certificate in certificates(&root)? {
                builder.add_root_certificate(certificate);
            }
        }
        if let Some(identity) = identity(parameters)? {
            builder.identity(identity);
        }
        let connector = (builder.build())
            .map_err(|cause| refusal(format!("cannot set up TLS for PostgreSQL: {cause}")))?;
        Ok(Some(Self {
            mode,
            connector: MakeTlsConnector::new(connector),
        }))
    }
}

fn own(name: &str) -> Option<PathBuf> {
    files::own(&format!(".postgresql/{name}"), name)
}

fn unusable(file: &Path, cause: impl Display) -> Error {
    refusal(format!(
        "cannot set up TLS for PostgreSQL: {}: {cause}",
        file.display()
    ))
}

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).map_err(|cause| unusable(file, cause))
}

fn certificates(file: &Path) -> Result<Vec<Certificate>> {
    match Certificate::stack_from_pem(&read(file)?) {
        Ok(all) if all.is_empty() => Err(unusable(file, "it has no certificate in PEM form")),
        outcome => outcome.map_err(|cause| unusable(file, cause)),
    }
}

fn protocol(parameters: &Parameters, name: &str) -> Result<Option<Protocol>> {
    let version = parameters.text(name).map(str::to_ascii_lowercase);
    Ok(Some(match version.as_deref() {
        None => return Ok(None),
        Some("tlsv1") => Protocol::Tlsv10,
        Some("tlsv1.1") => Protocol::Tlsv11,
        Some("tlsv1.2") => Protocol::Tlsv12,
        Some("tlsv1.3") => Protocol::Tlsv13,
        _ => return Err(parameters.fault(name, "must be TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")),
    }))
}

/// The client's certificate and its key, if there is one.
fn identity(parameters: &Parameters) -> Result<Option<Identity>> {
    let chain = parameters.file("sslcert", own("postgresql.crt"));
    let Some(chain) = chain.filter(|_| parameters.text("sslcertmode") != Some("disable")) else {
        return Ok(None);
    };
    certificates(&chain)?;
    let key = parameters.file("sslkey", own("postgresql.key"));
    let key =
        key.ok_or_else(|| unusable(&chain, "this certificate has no key; name it with sslkey"))?;
    if fs::metadata(&key).is_ok_and(|about| files::is_exposed(&about, true)) {
        return Err(unusable(
            &key,
            "others have access to this key; chmod 600 mends that",
        ));
    }
    // A certificate, or remarks, may come before the key.
    let pem = read(&key)?;
    let start = memchr::memmem::find(&pem, b"-----BEGIN PRIVATE KEY-----").ok_or_else(|| {
        let advice = "sslkey must be PKCS #8 in PEM form, with no passphrase; \
                      `openssl pkey -in OLD -out NEW` makes that";
        unusable(&key, advice)
    })?;
    let identity = Identity::from_pkcs8(&read(&chain)?, &pem[start..]);
    identity.map(Some).map_err(|cause| unusable(&key, cause))
}
