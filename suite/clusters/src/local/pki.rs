//! Keys, certificates and tokens for one cluster.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};

use crate::error::{Context, Error, Result};

pub(super) struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, as PEM.
pub(super) struct Identity {
    pub certificate: String,
    pub key: String,
}

/// A handshake with P-256 is far quicker than with RSA, or with rcgen's default of P-384.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}

impl Authority {
    pub(super) fn new() -> Result<Self> {
        let create = || {
            let mut params = CertificateParams::default();
            params.distinguished_name.push(DnType::CommonName, "batch-conformance authority");
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
            CertifiedIssuer::self_signed(params, new_key()?)
        };
        create().map(Self).context(|| "cannot make a certificate authority")
    }

    pub(super) fn certificate(&self) -> String {
        self.0.pem()
    }

    /// A serving certificate for loopback.
    pub(super) fn issue(&self) -> Result<Identity> {
        let issue = || -> Result<Identity, rcgen::Error> {
            let mut params = CertificateParams::new(["127.0.0.1", "localhost"].map(str::to_owned))?;
            params.distinguished_name.push(DnType::CommonName, "batch-conformance server");
            params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
            params.use_authority_key_identifier_extension = true;
            let key = new_key()?;
            Ok(Identity { certificate: params.signed_by(&key, &self.0)?.pem(), key: key.serialize_pem() })
        };
        issue().context(|| "cannot make a serving certificate")
    }
}

/// The private and the public key with which the API server signs ServiceAccount tokens.
pub(super) fn signing_keys() -> Result<(String, String)> {
    let key = new_key().context(|| "cannot make a key")?;
    Ok((key.serialize_pem(), key.public_key_pem()))
}

pub(super) fn token() -> Result<String> {
    let mut bytes = [0; 24];
    let filled = crate::client::crypto_provider().secure_random.fill(&mut bytes);
    filled.map(|()| hex::encode(bytes)).map_err(|_| Error::new("the system gave no random numbers"))
}
