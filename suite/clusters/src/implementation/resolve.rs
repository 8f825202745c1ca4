//! Checks an implementation file against the machine, and works out what one provider is to run.

use std::path::Path;

use kind_file::KindFile;
use yaml::KeyPath;

use super::controller::{ControllerResolver, is_dns_label};
use super::file::{self, File};
use super::remote::{Fetched, InImage, is_url};
use super::source::Source;
use super::variables::Lookup;
use super::{Implementation, claims, kind_objects};
use crate::error::{Help, Result};
use crate::{Description, Feature, Profile, Provider, Settings, Setup, job_kinds};

/// The variable by which our own implementation file finds its binary.
const CONTROLLERS_VARIABLE: &str = "BATCH_CONTROLLERS_BIN";

/// What a command line says an implementation is: a file, `kueue@VERSION`, or nothing for the built-in one.
pub(crate) type Choice<'a> = Option<&'a Path>;

/// Checks the file, and then fetches what it names on the network.
pub(crate) async fn load(setup: &Setup, choice: Choice<'_>, provider: Provider) -> Result<Implementation> {
    let (given, lookup) = (job_kinds::read(&setup.kind_files)?, variables_of(setup));
    let mut resolver = Resolver::open(choice, &given, provider, &lookup)?;
    // An upgrade is about the CRDs as they are shipped.
    resolver.keeps_versions = setup.upgrade_from.is_some();
    resolver.fetch().await?;
    resolver.resolve()
}

/// Checks as much of the file as it can without the network.
pub(crate) fn describe(setup: &Setup, choice: Choice<'_>, provider: Provider) -> Result<Description> {
    let (given, lookup) = (job_kinds::read(&setup.kind_files)?, variables_of(setup));
    let resolver = Resolver::open(choice, &given, provider, &lookup)?;
    if provider != Provider::Existing && resolver.needs_the_network()? {
        return resolver.description();
    }
    Ok(resolver.resolve()?.description)
}

fn variables_of(setup: &Setup) -> impl Fn(&str) -> Option<String> {
    |name| match &setup.controllers_binary {
        Some(path) if name == CONTROLLERS_VARIABLE => Some(path.display().to_string()),
        _ => std::env::var(name).ok(),
    }
}

pub(super) struct Resolver<'a> {
    source: Source,
    file: File,
    provider: Provider,
    kinds: Vec<KindFile>,
    given: &'a [KindFile],
    fetched: Fetched,
    keeps_versions: bool,
}

impl<'a> Resolver<'a> {
    pub(super) fn open(
        choice: Choice<'_>,
        given: &'a [KindFile],
        provider: Provider,
        lookup: Lookup<'_>,
    ) -> Result<Self> {
        let (source, file) = Source::open(choice, provider, lookup)?;
        let kinds = claims::kinds(&source, &file, given)?;
        let resolver =
            Self { source, file, provider, kinds, given, fetched: Fetched::default(), keeps_versions: false };
        resolver.check_consistency()?;
        Ok(resolver)
    }

    pub(super) fn resolve(&self) -> Result<Implementation> {
        let description = self.description()?;
        if self.provider == Provider::Existing {
            return Ok(Implementation { description, controllers: Vec::new() });
        }
        self.check_required_files()?;
        let controllers = self.controllers().map(|(field, controller)| self.of(field, controller).resolve());
        let mut controllers = controllers.collect::<Result<Vec<_>>>()?;
        let installed: Vec<_> = controllers.iter().flat_map(|controller| &controller.objects).collect();
        let crds = kind_objects::crds(&self.kinds, &self.file.minimal_crds, &installed);
        if let Some(queueing) = controllers.iter_mut().find(|controller| controller.queueing) {
            queueing.objects.extend(crds);
        }
        Ok(Implementation { description, controllers })
    }

    fn urls(&self) -> Vec<String> {
        let manifests = self.file.controllers.iter().flat_map(|controller| &controller.manifests);
        manifests.filter(|written| is_url(written)).cloned().collect()
    }

    /// It reads the manifests, so those come first.
    fn images(&self) -> Result<Vec<(String, InImage)>> {
        let mut images = Vec::new();
        for (field, controller) in self.controllers() {
            images
                .extend(self.of(field, controller).image_to_pull()?.map(|it| (controller.name.clone(), it)));
        }
        Ok(images)
    }

    fn needs_the_network(&self) -> Result<bool> {
        Ok(!self.urls().is_empty() || !self.images()?.is_empty())
    }

    async fn fetch(&mut self) -> Result<()> {
        for url in self.urls() {
            self.fetched.add_manifest(&url).await?;
        }
        for (controller, place) in self.images()? {
            self.fetched.add_program(&controller, place).await?;
        }
        Ok(())
    }

    fn of<'b>(&'b self, field: KeyPath, written: &'b file::Controller) -> ControllerResolver<'b> {
        let Self { source, file, provider, kinds, given, fetched, keeps_versions } = self;
        let (provider, keeps_versions) = (*provider, *keeps_versions);
        ControllerResolver { source, file, provider, fetched, keeps_versions, kinds, given, field, written }
    }

    fn controllers(&self) -> impl Iterator<Item = (KeyPath, &file::Controller)> {
        let field = |index| KeyPath::named("controllers").index(index);
        self.file.controllers.iter().enumerate().map(move |(index, controller)| (field(index), controller))
    }

    fn check_consistency(&self) -> Result<()> {
        let File { features, settings, controllers, profiles, known_failures, known_races, .. } = &self.file;
        self.source.require(
            !features.is_empty(),
            &KeyPath::named("features"),
            "claim at least one feature",
        )?;
        self.source.require(
            !features.contains(&Feature::UPGRADE),
            &KeyPath::named("features"),
            "Upgrade is claimed by --upgrade-from, and not by a file",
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
        known_races.iter().enumerate().try_for_each(|(index, known)| {
            let field = KeyPath::named("knownRaces").index(index).key("field");
            self.source.require(
                !known.field.trim().is_empty(),
                &field,
                "is empty, which would hide every field",
            )
        })?;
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
                manages_unqueued_jobs: false,
            },
            known_failures: file.known_failures.clone(),
            known_races: file.known_races.clone(),
            artifacts: self.fetched.artifacts.clone(),
            workers: None,
            upgraded_from: None,
        })
    }
}
