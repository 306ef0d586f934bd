//! Decides whether to trust a server's certificate.
//!
//! rustls follows the rules of the web, which refuse what PostgreSQL's manual has people make: a
//! certificate of version 1, one that is an authority too, and one whose only name is its common
//! name. libpq takes those, and so does this.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use webpki::RawPublicKeyEntity;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode, Tag, Tagged};
use x509_cert::ext::pkix::{BasicConstraints, SubjectAltName};
use x509_cert::{Certificate, TbsCertificate, Version};

#[derive(Debug)]
pub struct Trust {
    /// With none, any certificate will do.
    pub authorities: Option<Vec<CertificateDer<'static>>>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

fn parse(der: &[u8]) -> Result<Certificate, Error> {
    Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding.into())
}

fn key_of(certificate: &Certificate) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let key = certificate.tbs_certificate.subject_public_key_info.to_der();
    Ok(key.map_err(|_| CertificateError::BadEncoding)?.into())
}

fn is_signed(
    key: &SubjectPublicKeyInfoDer<'_>,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    RawPublicKeyEntity::try_from(key).is_ok_and(|key| {
        (algorithms.iter()).any(|it| key.verify_signature(*it, message, signature).is_ok())
    })
}

fn is_authority(fields: &TbsCertificate) -> bool {
    matches!(fields.get::<BasicConstraints>(), Ok(Some((_, it))) if it.ca)
}

fn check_dates(fields: &TbsCertificate, now: UnixTime) -> Result<(), Error> {
    let [from, until] = [fields.validity.not_before, fields.validity.not_after];
    match now.as_secs() {
        now if now < from.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet.into()),
        now if now > until.to_unix_duration().as_secs() => Err(CertificateError::Expired.into()),
        _ => Ok(()),
    }
}

/// The common name counts only in a certificate that has no other names.
fn has_common_name(fields: &TbsCertificate, server: &ServerName<'_>) -> bool {
    let host = server.to_str();
    let is_host = |name: &str| match (name.strip_prefix("*."), host.split_once('.'), server) {
        (Some(domain), Some((_, rest)), ServerName::DnsName(_)) => {
            domain.eq_ignore_ascii_case(rest)
        }
        _ => name.eq_ignore_ascii_case(&host),
    };
    let mut parts = fields.subject.0.iter().flat_map(|it| it.0.iter());
    let name = parts.find(|it| it.oid == COMMON_NAME).map(|it| &it.value);
    let name = name.filter(|it| it.tag() != Tag::BmpString);
    matches!(fields.get::<SubjectAltName>(), Ok(None))
        && name.is_some_and(|it| str::from_utf8(it.value()).is_ok_and(is_host))
}

impl Trust {
    /// For a certificate to which rustls builds no chain: it is one of the authorities, or one of
    /// them has signed it.
    fn check_directly(
        &self,
        own: &Certificate,
        authorities: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        let fields = &own.tbs_certificate;
        check_dates(fields, now)?;
        let signed = fields.to_der().map_err(|_| CertificateError::BadEncoding)?;
        let vouches = |authority: Certificate| {
            let issuer = &authority.tbs_certificate;
            let signature = own.signature.raw_bytes();
            authority == *own
                || issuer.subject == fields.issuer
                    && (issuer.version == Version::V1 || is_authority(issuer))
                    && check_dates(issuer, now).is_ok()
                    && key_of(&authority)
                        .is_ok_and(|key| is_signed(&key, self.algorithms.all, &signed, signature))
        };
        match authorities.iter().flat_map(|it| parse(it)).any(vouches) {
            true => Ok(()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(authorities) = &self.authorities else {
            return Ok(ServerCertVerified::assertion());
        };
        let (own, for_web) = (parse(der)?, ParsedCertificate::try_from(der));
        let fields = &own.tbs_certificate;
        if fields.version == Version::V1 || is_authority(fields) || authorities.contains(der) {
            self.check_directly(&own, authorities, now)?;
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(authorities.iter().cloned());
            let (own, all) = (for_web.as_ref().map_err(Error::clone)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(own, &roots, intermediates, now, all)?;
        }
        if self.checks_name && !has_common_name(fields, server) {
            let for_web = for_web.map_err(|_| CertificateError::NotValidForName)?;
            verify_server_name(&for_web, server)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = key_of(&parse(der)?)?;
        let scheme = (self.algorithms.mapping.iter()).find(|it| it.0 == signed.scheme);
        match scheme.is_some_and(|it| is_signed(&key, it.1, message, signed.signature())) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = key_of(&parse(der)?)?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
