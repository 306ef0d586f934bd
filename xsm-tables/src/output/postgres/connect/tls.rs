//! TLS as `sslmode` and its relatives ask for it.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use postgres::config::SslMode;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::files;
use super::parameters::Parameters;
use super::trust::Trust;
use crate::output::refusal;
use crate::{Error, Result};

pub struct Tls {
    pub mode: SslMode,
    pub connector: MakeRustlsConnect,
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
        // Only for its lack of post-quantum key exchange. The other provider takes far longer to build.
        #[allow(deprecated)]
        let provider = Arc::new(ring::default_provider());
        let trust = Trust {
            // Anyone can get a certificate from the system's authorities, so there the name must match.
            checks_name: root.is_none() || name == "verify-full",
            authorities: match root {
                Some(root) => Some(certificates(&root)?),
                None => checks_issuer.then(|| rustls_native_certs::load_native_certs().certs),
            },
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions(parameters)?)
            .map_err(|cause| refusal(format!("cannot set up TLS for PostgreSQL: {cause}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(trust));
        let mut config = match identity(parameters)? {
            Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".into()];
        config.enable_sni = parameters.text("sslsni") != Some("0");
        Ok(Some(Self {
            mode,
            connector: MakeRustlsConnect::new(config),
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

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(&read(file)?).collect::<Result<Vec<_>, _>>() {
        Ok(all) if all.is_empty() => Err(unusable(file, "it has no certificate in PEM form")),
        outcome => outcome.map_err(|cause| unusable(file, cause)),
    }
}

fn versions(parameters: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>> {
    const MOST: &str = "ssl_max_protocol_version";
    let minor = |name, default| {
        let version = parameters.text(name).map(str::to_ascii_lowercase);
        let known = ["tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3"];
        let found = version.map_or(Some(default), |it| {
            known.iter().position(|&name| name == it)
        });
        found.ok_or_else(|| parameters.fault(name, "must be TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3"))
    };
    let allowed = minor("ssl_min_protocol_version", 2)?..=minor(MOST, 3)?;
    let both = [(3, &TLS13), (2, &TLS12)].into_iter();
    let versions = Vec::from_iter(both.filter(|it| allowed.contains(&it.0)).map(|it| it.1));
    match versions.is_empty() {
        true => Err(parameters.fault(
            MOST,
            "must be at least TLSv1.2, and no less than the minimum",
        )),
        false => Ok(versions),
    }
}

/// The client's certificate and its key, if there is one.
fn identity(parameters: &Parameters) -> Result<Option<CertifiedKey>> {
    let chain = parameters.file("sslcert", own("postgresql.crt"));
    let Some(chain) = chain.filter(|_| parameters.text("sslcertmode") != Some("disable")) else {
        return Ok(None);
    };
    let own_chain = certificates(&chain)?;
    let key = parameters.file("sslkey", own("postgresql.key"));
    let key =
        key.ok_or_else(|| unusable(&chain, "this certificate has no key; name it with sslkey"))?;
    if fs::metadata(&key).is_ok_and(|about| files::is_exposed(&about, true)) {
        return Err(unusable(
            &key,
            "others have access to this key; chmod 600 mends that",
        ));
    }
    let secret = PrivateKeyDer::from_pem_slice(&read(&key)?).map_err(|_| {
        let advice = "sslkey must be in PEM form, with no passphrase; \
                      `openssl pkey -in OLD -out NEW` makes that";
        unusable(&key, advice)
    })?;
    let signer = ring::sign::any_supported_type(&secret).map_err(|cause| unusable(&key, cause))?;
    // Not `from_der`, which refuses a certificate of version 1.
    Ok(Some(CertifiedKey::new(own_chain, signer)))
}
