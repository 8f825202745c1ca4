//! What a request to an API server is about.

use http::{Method, Uri};

use crate::Verb;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Call<'a> {
    Write(Verb, Target<'a>),
    Watch { plural: &'a str },
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Target<'a> {
    pub path: &'a str,
    pub namespace: Option<&'a str>,
    pub plural: &'a str,
    pub name: Option<&'a str>,
    pub subresource: Option<&'a str>,
}

impl<'a> Call<'a> {
    pub(super) fn of(method: &Method, uri: &'a Uri) -> Self {
        let Some(target) = Target::of(uri.path()) else { return Self::Other };
        let has = |parameter| uri.query().unwrap_or_default().split('&').any(|it| it == parameter);
        let verb = match *method {
            Method::POST => Verb::Create,
            Method::PUT => Verb::Update,
            Method::PATCH => Verb::Patch,
            Method::DELETE => Verb::Delete,
            _ if has("watch=true") || has("watch=1") => return Self::Watch { plural: target.plural },
            _ => return Self::Other,
        };
        // Kubernetes treats Events as best effort, so no controller need send one again.
        if target.plural == "events" || has("dryRun=All") { Self::Other } else { Self::Write(verb, target) }
    }
}

impl<'a> Target<'a> {
    fn of(path: &'a str) -> Option<Self> {
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let (["api", _, rest @ ..] | ["apis", _, _, rest @ ..]) = &segments[..] else { return None };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !matches!(rest, [] | ["status" | "finalize"]) => {
                (Some(*namespace), rest)
            }
            rest => (None, rest),
        };
        Some(Self {
            path,
            namespace,
            plural: rest.first()?,
            name: rest.get(1).copied(),
            subresource: rest.get(2).copied(),
        })
    }

    pub(super) fn api_version(self) -> String {
        let segments = if self.path.starts_with("/apis/") { 2 } else { 1 };
        self.path.split('/').skip(2).take(segments).collect::<Vec<_>>().join("/")
    }

    /// Without the subresource.
    pub(super) fn object_path(self) -> &'a str {
        self.subresource.and_then(|_| self.path.rsplit_once('/')).map_or(self.path, |(object, _)| object)
    }

    pub(super) fn resource(self) -> String {
        self.subresource.map_or_else(|| self.plural.to_owned(), |sub| format!("{}/{sub}", self.plural))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::core("POST /api/v1/namespaces/a/pods", "create pods in a")]
    #[case::status("PATCH /apis/batch/v1/namespaces/a/jobs/b/status?force=true", "patch jobs/status b in a")]
    #[case::cluster_scoped("PUT /apis/kueue.x-k8s.io/v1beta2/clusterqueues/b", "update clusterqueues b")]
    #[case::namespace("DELETE /api/v1/namespaces/a", "delete namespaces a")]
    #[case::status_of_a_namespace("PUT /api/v1/namespaces/a/status", "update namespaces/status a")]
    #[case::watch("GET /apis/batch/v1/jobs?resourceVersion=4&watch=true", "watch jobs")]
    #[case::list("GET /apis/batch/v1/jobs?labelSelector=watch=true", "other")]
    #[case::event("POST /apis/events.k8s.io/v1/namespaces/a/events", "other")]
    #[case::dry_run("POST /api/v1/namespaces/a/pods?dryRun=All", "other")]
    #[case::discovery("GET /apis/batch/v1", "other")]
    fn a_request_is_told_by_its_method_and_path(#[case] line: &str, #[case] expected: &str) {
        let (method, uri) = line.split_once(' ').unwrap();
        let uri = uri.parse().unwrap();
        let told = match Call::of(&method.parse().unwrap(), &uri) {
            Call::Write(verb, target) => {
                let name = target.name.map(|name| format!(" {name}")).unwrap_or_default();
                let namespace = target.namespace.map(|it| format!(" in {it}")).unwrap_or_default();
                format!("{verb} {}{name}{namespace}", target.resource())
            }
            Call::Watch { plural } => format!("watch {plural}"),
            Call::Other => "other".to_owned(),
        };
        assert_eq!(told, expected);
    }

    #[rstest]
    #[case("/api/v1/namespaces/a/pods/b/status", "v1", "/api/v1/namespaces/a/pods/b")]
    #[case("/apis/batch/v1/namespaces/a/jobs/b", "batch/v1", "/apis/batch/v1/namespaces/a/jobs/b")]
    fn a_path_tells_the_object(#[case] path: &str, #[case] api_version: &str, #[case] object: &str) {
        let target = Target::of(path).unwrap();
        assert_eq!((target.api_version().as_str(), target.object_path()), (api_version, object));
    }
}
