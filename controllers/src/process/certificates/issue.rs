//! Decides when the certificates in the Secret are due, and issues new ones.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use x509_parser::extensions::GeneralName;
use x509_parser::pem::parse_x509_pem;

use super::{CERTIFICATE, KEY, certified};

pub const AUTHORITY: &str = "ca.crt";
const AUTHORITY_KEY: &str = "ca.key";

const DAY: i64 = 24 * 60 * 60;
const AUTHORITY_LIFE: i64 = 3650 * DAY;
const SERVER_LIFE: i64 = 365 * DAY;
const RENEW_BEFORE: i64 = 90 * DAY;

pub type SecretData = BTreeMap<String, ByteString>;

pub fn entry<'a>(data: &'a SecretData, name: &str) -> &'a [u8] {
    data.get(name).map_or(&[], |bytes| &bytes.0)
}

/// `data` with whatever is missing, broken or near its end replaced. The authority outlives many server
/// certificates, so that renewing one of those changes nothing that the API server must learn first.
pub fn renewed(data: &SecretData, host: &str, now: Timestamp) -> Result<SecretData, rcgen::Error> {
    let (mut data, now) = (data.clone(), now.as_second());
    if !is_good(entry(&data, AUTHORITY), entry(&data, AUTHORITY_KEY), now) || issuer(&data).is_err() {
        let mut params = params("batch-controllers authority", Vec::new(), now, AUTHORITY_LIFE)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = KeyPair::generate()?;
        data.insert(AUTHORITY.into(), ByteString(params.self_signed(&key)?.pem().into()));
        data.insert(AUTHORITY_KEY.into(), ByteString(key.serialize_pem().into()));
    }
    let certificate = entry(&data, CERTIFICATE);
    if !is_good(certificate, entry(&data, KEY), now)
        || is_for(host, certificate, entry(&data, AUTHORITY)) != Some(true)
    {
        let mut params = params("batch-controllers", vec![host.to_owned()], now, SERVER_LIFE)?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &issuer(&data)?)?;
        data.insert(CERTIFICATE.into(), ByteString(certificate.pem().into()));
        data.insert(KEY.into(), ByteString(key.serialize_pem().into()));
    }
    Ok(data)
}

fn params(name: &str, hosts: Vec<String>, now: i64, life: i64) -> Result<CertificateParams, rcgen::Error> {
    let at = |second: i64| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(second.unsigned_abs());
    let mut params = CertificateParams::new(hosts)?;
    // The random part tells one authority from the next by name.
    params.distinguished_name.push(DnType::CommonName, format!("{name} {:08x}", fastrand::u32(..)));
    // The API server's clock may be behind ours.
    (params.not_before, params.not_after) = (at(now - DAY), at(now + life));
    Ok(params)
}

fn issuer(data: &SecretData) -> Result<Issuer<'static, KeyPair>, rcgen::Error> {
    let text = |name| String::from_utf8_lossy(entry(data, name));
    Issuer::from_ca_cert_pem(&text(AUTHORITY), KeyPair::from_pem(&text(AUTHORITY_KEY))?)
}

fn is_good(certificate: &[u8], key: &[u8], now: i64) -> bool {
    let end =
        || Some(parse_x509_pem(certificate).ok()?.1.parse_x509().ok()?.validity().not_after.timestamp());
    certified(certificate, key).is_ok() && end().is_some_and(|end| now + RENEW_BEFORE < end)
}

fn is_for(host: &str, certificate: &[u8], authority: &[u8]) -> Option<bool> {
    let (certificate, authority) = (parse_x509_pem(certificate).ok()?.1, parse_x509_pem(authority).ok()?.1);
    let (certificate, authority) = (certificate.parse_x509().ok()?, authority.parse_x509().ok()?);
    let names = &certificate.subject_alternative_name().ok()??.value.general_names;
    Some(certificate.issuer() == authority.subject() && names.contains(&GeneralName::DNSName(host)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const HOST: &str = "hook.batch.svc";
    const SERVER: &[&str] = &[CERTIFICATE, KEY];
    const ALL: &[&str] = &[AUTHORITY, AUTHORITY_KEY, CERTIFICATE, KEY];

    fn day(number: i64) -> Timestamp {
        Timestamp::from_second((20_000 + number) * DAY).unwrap()
    }

    #[rstest]
    #[case::fresh(274, HOST, None, &[])]
    #[case::server_certificate_near_its_end(276, HOST, None, SERVER)]
    #[case::service_renamed(0, "other.batch.svc", None, SERVER)]
    #[case::server_key_damaged(0, HOST, Some(KEY), SERVER)]
    #[case::authority_damaged(0, HOST, Some(AUTHORITY), ALL)]
    #[case::authority_near_its_end(3600, HOST, None, ALL)]
    fn only_what_is_due_is_replaced(
        #[case] days_later: i64,
        #[case] host: &str,
        #[case] damaged: Option<&str>,
        #[case] expected: &[&str],
    ) {
        let mut before = renewed(&SecretData::new(), HOST, day(0)).unwrap();
        before.extend(damaged.map(|name| (name.to_owned(), ByteString(b"junk".into()))));

        let after = renewed(&before, host, day(days_later)).unwrap();

        let replaced: Vec<_> = after.keys().filter(|name| before[*name] != after[*name]).collect();
        assert_eq!(replaced, expected);
        assert_eq!(renewed(&after, host, day(days_later)).unwrap(), after);
    }
}
