//! The certificate of the webhook server: our own, shared through a Secret, or one from a folder.

mod issue;
mod managed;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

pub use managed::rules;

use super::probes::{Awaited, Readiness};
use crate::runtime::Context;

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
const FOLDER_CHECK: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot load {CERTIFICATE} and {KEY} from {}: {problem}; \
     put them in `webhook.certDir`, or turn on `internalCertManagement.enable`",
    folder.display()
)]
pub struct FolderError {
    folder: PathBuf,
    problem: String,
}

/// The certificate that the next handshake will use.
#[derive(Debug, Default)]
pub struct Serving(RwLock<Option<Arc<CertifiedKey>>>);

impl Serving {
    fn set(&self, certificate: &[u8], key: &[u8]) -> Result<(), String> {
        let new = Arc::new(certified(certificate, key)?);
        let old = self.0.write().replace(Arc::clone(&new));
        if old.is_none_or(|old| old.cert != new.cert) {
            tracing::info!("webhook certificate loaded");
        }
        Ok(())
    }

    fn load(&self, folder: &Path) -> Result<(), FolderError> {
        let read = |file| std::fs::read(folder.join(file)).map_err(|error| format!("{file}: {error}"));
        let loaded = read(CERTIFICATE).and_then(|certificate| self.set(&certificate, &read(KEY)?));
        loaded.map_err(|problem| FolderError { folder: folder.into(), problem })
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().clone()
    }
}

/// Fails unless the key belongs to the certificate, so a pair that is half replaced is never served.
fn certified(certificate: &[u8], key: &[u8]) -> Result<CertifiedKey, String> {
    let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<_, _>>();
    let chain = chain.map_err(|error| format!("{CERTIFICATE}: {error}"))?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|error| format!("{KEY}: {error}"))?;
    CertifiedKey::from_der(chain, key, &super::tls::provider()).map_err(|error| error.to_string())
}

/// Gives `serving` its certificate, and every later one.
pub fn keep_current(
    context: &Context,
    serving: &Arc<Serving>,
    readiness: &Readiness,
) -> Result<(), FolderError> {
    let serving = Arc::clone(serving);
    if context.config().internal_cert_management.enable {
        tokio::spawn(managed::maintain(context.clone(), serving, readiness.clone()));
        return Ok(());
    }
    let folder = context.config().webhook.cert_dir.clone();
    serving.load(&folder)?;
    readiness.arrived(Awaited::Certificate);
    tokio::spawn(async move {
        let mut was_usable = true;
        loop {
            tokio::time::sleep(FOLDER_CHECK).await;
            let loaded = serving.load(&folder);
            if let (Err(error), true) = (&loaded, was_usable) {
                tracing::warn!(%error, "keeping the previous webhook certificate");
            }
            was_usable = loaded.is_ok();
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_served_only_when_its_key_fits_its_certificate() {
        let [first, second] =
            [(); 2].map(|()| rcgen::generate_simple_self_signed(["hook".to_owned()]).unwrap());
        let (folder, serving) = (tempfile::tempdir().unwrap(), Serving::default());
        let write = |file, pem: String| std::fs::write(folder.path().join(file), pem).unwrap();
        let served = || serving.0.read().clone().unwrap().cert[0].clone();

        assert!(serving.load(folder.path()).unwrap_err().to_string().contains("tls.crt: No such file"));
        write(CERTIFICATE, first.cert.pem());
        write(KEY, first.signing_key.serialize_pem());
        serving.load(folder.path()).unwrap();

        write(CERTIFICATE, second.cert.pem());
        serving.load(folder.path()).unwrap_err();
        assert_eq!(&served(), first.cert.der());

        write(KEY, second.signing_key.serialize_pem());
        serving.load(folder.path()).unwrap();
        assert_eq!(&served(), second.cert.der());
    }
}
