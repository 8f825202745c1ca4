//! Keeps our own certificate in its Secret, and its authority in the webhook configurations. Every replica
//! does this: the writes are conditional, so one wins and the others adopt what it wrote.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration, WebhookClientConfig,
};
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use tokio::sync::Notify;

use super::issue::{AUTHORITY, SecretData, entry, renewed};
use super::{CERTIFICATE, KEY, Serving};
use crate::config::Config;
use crate::process::probes::{Awaited, Readiness};
use crate::runtime::{Cache, Context, Error, Key, NAME, Object, Result, Rule, Scope, Verb};

const EXPIRY_CHECK: Duration = Duration::from_hours(1);
const RETRY: Duration = Duration::from_secs(1);

pub fn rules(config: &Config) -> Vec<Rule> {
    let secret = &config.internal_cert_management.webhook_secret_name;
    vec![
        Rule::watch::<Secret>().and(&[Verb::Patch]).named(secret).in_own_namespace(),
        Rule::new::<Secret>(&[Verb::Create]).in_own_namespace(),
        Rule::watch::<MutatingWebhookConfiguration>().and(&[Verb::Patch]).named(NAME),
        Rule::watch::<ValidatingWebhookConfiguration>().and(&[Verb::Patch]).named(NAME),
    ]
}

pub async fn maintain(context: Context, serving: Arc<Serving>, readiness: Readiness) {
    let Config { namespace, internal_cert_management: names, .. } = context.config();
    let host = format!("{}.{namespace}.svc", names.webhook_service_name);
    let (secret, configuration) = (Key::new(namespace, &names.webhook_secret_name), Key::cluster(NAME));
    let changed = Arc::new(Notify::new());
    let (secrets, mutating, validating) = tokio::join!(
        watch::<Secret>(&context, &secret, &changed),
        watch::<MutatingWebhookConfiguration>(&context, &configuration, &changed),
        watch::<ValidatingWebhookConfiguration>(&context, &configuration, &changed),
    );
    loop {
        let round = async {
            let data = renew(&secrets, &secret, &host).await?;
            let authority = entry(&data, AUTHORITY);
            inject(&mutating, authority, |all| {
                all.webhooks.iter_mut().flatten().map(|hook| &mut hook.client_config).collect()
            })
            .await?;
            inject(&validating, authority, |all| {
                all.webhooks.iter_mut().flatten().map(|hook| &mut hook.client_config).collect()
            })
            .await?;
            serving.set(entry(&data, CERTIFICATE), entry(&data, KEY)).map_err(Error::other)
        };
        let wait = match round.await {
            Ok(()) => {
                readiness.arrived(Awaited::Certificate);
                EXPIRY_CHECK
            }
            Err(error) if error.is_conflict() || error.is_already_exists() => RETRY,
            Err(error) => {
                tracing::warn!(%error, "cannot maintain the webhook certificate");
                RETRY
            }
        };
        let _ = tokio::time::timeout(wait, changed.notified()).await;
    }
}

async fn watch<K: Object>(context: &Context, key: &Key, changed: &Arc<Notify>) -> Cache<K> {
    let (cache, changed) = (Cache::watch(context.client(), Scope::only(key)), Arc::clone(changed));
    cache.subscribe(move |_| changed.notify_one());
    cache.synced().await;
    cache
}

async fn renew(secrets: &Cache<Secret>, key: &Key, host: &str) -> Result<SecretData> {
    let stored = secrets.get(key);
    let mut secret = stored.as_deref().cloned().unwrap_or_default();
    let data = renewed(secret.data.get_or_insert_default(), host, Timestamp::now()).map_err(Error::other)?;
    secret.data = Some(data.clone());
    if let Some(stored) = stored {
        secrets.patch(&stored, &secret).await?;
    } else {
        secret.metadata.namespace = Some(key.namespace.clone());
        secret.metadata.name = Some(key.name.clone());
        secrets.create(&secret).await?;
    }
    Ok(data)
}

async fn inject<K: Object>(
    configurations: &Cache<K>,
    authority: &[u8],
    clients: fn(&mut K) -> Vec<&mut WebhookClientConfig>,
) -> Result<()> {
    for stored in configurations.all() {
        let mut trusting = K::clone(&stored);
        for client in clients(&mut trusting) {
            client.ca_bundle = Some(ByteString(authority.to_vec()));
        }
        configurations.patch(&stored, &trusting).await?;
    }
    Ok(())
}
