//! Checks an implementation file against the machine, and works out what one provider is to run.

use std::path::Path;

use kind_file::KindFile;
use yaml::KeyPath;

use super::controller::{ControllerResolver, is_dns_label};
use super::file::{self, File};
use super::source::Source;
use super::variables::Lookup;
use super::{Implementation, claims, kind_objects};
use crate::error::{Help, Result};
use crate::{Description, Profile, Provider, Settings, Setup, job_kinds};

/// The variable by which our own implementation file finds its binary.
const CONTROLLERS_VARIABLE: &str = "BATCH_CONTROLLERS_BIN";

pub(crate) fn load(setup: &Setup, provider: Provider) -> Result<Implementation> {
    let lookup = |name: &str| match &setup.controllers_binary {
        Some(path) if name == CONTROLLERS_VARIABLE => Some(path.display().to_string()),
        _ => std::env::var(name).ok(),
    };
    load_with(setup.implementation.as_deref(), &job_kinds::read(&setup.kind_files)?, provider, &lookup)
}

pub(super) fn load_with(
    path: Option<&Path>,
    given: &[KindFile],
    provider: Provider,
    lookup: Lookup<'_>,
) -> Result<Implementation> {
    let (source, file) = Source::open(path, provider, lookup)?;
    let kinds = claims::kinds(&source, &file, given)?;
    let resolver = Resolver { source, file, provider, kinds, given };
    resolver.check_consistency()?;
    let description = resolver.description()?;
    if provider == Provider::Existing {
        return Ok(Implementation { description, controllers: Vec::new() });
    }
    resolver.check_required_files()?;
    let controllers =
        resolver.controllers().map(|(field, controller)| resolver.of(field, controller).resolve());
    let mut controllers = controllers.collect::<Result<Vec<_>>>()?;
    let installed: Vec<_> = controllers.iter().flat_map(|controller| &controller.objects).collect();
    let crds = kind_objects::crds(&resolver.kinds, &resolver.file.minimal_crds, &installed);
    if let Some(queueing) = controllers.iter_mut().find(|controller| controller.queueing) {
        queueing.objects.extend(crds);
    }
    Ok(Implementation { description, controllers })
}

struct Resolver<'a> {
    source: Source,
    file: File,
    provider: Provider,
    kinds: Vec<KindFile>,
    given: &'a [KindFile],
}

impl Resolver<'_> {
    fn of<'a>(&'a self, field: KeyPath, written: &'a file::Controller) -> ControllerResolver<'a> {
        let Self { source, file, provider, kinds, given } = self;
        ControllerResolver { source, file, provider: *provider, kinds, given, field, written }
    }

    fn controllers(&self) -> impl Iterator<Item = (KeyPath, &file::Controller)> {
        let field = |index| KeyPath::named("controllers").index(index);
        self.file.controllers.iter().enumerate().map(move |(index, controller)| (field(index), controller))
    }

    fn check_consistency(&self) -> Result<()> {
        let File { features, settings, controllers, profiles, known_failures, .. } = &self.file;
        self.source.require(
            !features.is_empty(),
            &KeyPath::named("features"),
            "claim at least one feature",
        )?;
        for feature in features {
            if let Some(missing) = feature.requires().find(|needed| !features.contains(needed)) {
                return Err(self
                    .source
                    .error(&KeyPath::named("features"), format!("{feature} needs {missing} too")));
            }
        }
        for (key, time) in
            [("gcInterval", settings.gc_interval), ("workerLostTimeout", settings.worker_lost_timeout)]
        {
            self.source.require(
                !time.is_zero(),
                &KeyPath::named("settings").key(key),
                "must be longer than zero",
            )?;
        }
        self.source.require(
            controllers.len() == 1
                || controllers.iter().filter(|controller| controller.queueing).count() == 1,
            &KeyPath::named("controllers"),
            "list at least one; among several, exactly one has `queueing: true`",
        )?;
        for (index, (field, controller)) in self.controllers().enumerate() {
            let name = &controller.name;
            self.source.require(
                is_dns_label(name),
                &field.key("name"),
                "use lower-case letters, digits and hyphens",
            )?;
            let is_new = controllers[..index].iter().all(|earlier| earlier.name != *name);
            self.source.require(is_new, &field.key("name"), "another controller has this name")?;
        }
        self.source.require(
            !profiles.contains_key(&Profile::DEFAULT),
            &KeyPath::named("profiles").key("Default"),
            "the default profile is the controller's own `args`, `env` and `config`",
        )?;
        known_failures.iter().enumerate().try_for_each(|(index, known)| {
            let field = KeyPath::named("knownFailures").index(index).key("matches");
            self.source.require(
                !known.matches.trim().is_empty(),
                &field,
                "is empty, which would excuse every failure",
            )
        })
    }

    fn check_required_files(&self) -> Result<()> {
        self.file.required_files.iter().enumerate().try_for_each(|(index, written)| {
            let path = self.source.path(written);
            let problem = format!("{} does not exist", path.display());
            self.source
                .require(path.exists(), &KeyPath::named("requiredFiles").index(index), &problem)
                .help(|| "the implementation cannot start without it, and the suite does not create it")
        })
    }

    fn description(&self) -> Result<Description> {
        let file = &self.file;
        let mut controller_user = String::new();
        let controllers = self.controllers().map(|(field, controller)| self.of(field, controller));
        for controller in controllers.filter(ControllerResolver::is_queueing) {
            controller_user = controller.service_account()?.user();
        }
        let profiles = file.profiles.keys().copied().filter(|_| self.provider != Provider::Existing);
        Ok(Description {
            name: file.name.clone(),
            version: file.version.clone().filter(|version| !version.is_empty()),
            features: file.features.clone(),
            kinds: self.kinds.clone(),
            profiles: profiles.chain([Profile::DEFAULT]).collect(),
            settings: Settings {
                namespace: file.settings.namespace.clone(),
                origin: file.settings.origin.clone(),
                gc_interval: file.settings.gc_interval,
                worker_lost_timeout: file.settings.worker_lost_timeout,
                controller_user,
            },
            known_failures: file.known_failures.clone(),
        })
    }
}
