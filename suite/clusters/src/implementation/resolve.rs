//! Checks an implementation file against the machine, and works out what one provider is to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use strum::VariantArray;

use super::file::{self, File};
use super::source::{MANIFEST_SIZE_LIMIT, Source};
use super::variables::Lookup;
use super::{Controller, Implementation, Launch, Placeholder, Program, ServiceAccount, embedded};
use crate::error::{Help, Result};
use crate::install::Object;
use crate::yaml::Field;
use crate::{Description, Feature, Profile, Provider, Settings, Setup};

/// The variable by which our own implementation file finds its binary.
const CONTROLLERS_VARIABLE: &str = "BATCH_CONTROLLERS_BIN";
const MPI_JOB_CRD: &str = "mpijobs.kubeflow.org";

pub(crate) fn load(setup: &Setup, provider: Provider) -> Result<Implementation> {
    let lookup = |name: &str| match &setup.controllers_binary {
        Some(path) if name == CONTROLLERS_VARIABLE => Some(path.display().to_string()),
        _ => std::env::var(name).ok(),
    };
    load_with(setup.implementation.as_deref(), provider, &lookup)
}

pub(super) fn load_with(
    path: Option<&Path>,
    provider: Provider,
    lookup: Lookup<'_>,
) -> Result<Implementation> {
    let (source, file) = Source::open(path, provider, lookup)?;
    let resolver = Resolver { source, file, provider };
    resolver.check_consistency()?;
    let description = resolver.description()?;
    if provider == Provider::Existing {
        return Ok(Implementation { description, controllers: Vec::new() });
    }
    resolver.check_required_files()?;
    let controllers =
        resolver.controllers().map(|(field, controller)| resolver.controller(&field, controller));
    let mut controllers = controllers.collect::<Result<Vec<_>>>()?;
    if description.features.contains(&Feature::MPI_JOB) {
        add_mpi_job_crd(&mut controllers)?;
    }
    Ok(Implementation { description, controllers })
}

struct Resolver {
    source: Source,
    file: File,
    provider: Provider,
}

impl Resolver {
    fn controllers(&self) -> impl Iterator<Item = (Field, &file::Controller)> {
        let field = |index| Field::named("controllers").index(index);
        self.file.controllers.iter().enumerate().map(move |(index, controller)| (field(index), controller))
    }

    fn require(&self, holds: bool, field: &Field, problem: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.source.error(field, problem)) }
    }

    fn check_consistency(&self) -> Result<()> {
        let File { features, settings, controllers, profiles, known_failures, .. } = &self.file;
        self.require(!features.is_empty(), &Field::named("features"), "claim at least one feature")?;
        for feature in features {
            if let Some(missing) = feature.requires().find(|needed| !features.contains(needed)) {
                return Err(self
                    .source
                    .error(&Field::named("features"), format!("{feature} needs {missing} too")));
            }
        }
        for (key, time) in
            [("gcInterval", settings.gc_interval), ("workerLostTimeout", settings.worker_lost_timeout)]
        {
            self.require(!time.is_zero(), &Field::named("settings").key(key), "must be longer than zero")?;
        }
        self.require(
            controllers.len() == 1
                || controllers.iter().filter(|controller| controller.queueing).count() == 1,
            &Field::named("controllers"),
            "list at least one; among several, exactly one has `queueing: true`",
        )?;
        for (index, (field, controller)) in self.controllers().enumerate() {
            let name = &controller.name;
            self.require(
                is_dns_label(name),
                &field.key("name"),
                "use lower-case letters, digits and hyphens",
            )?;
            let is_new = controllers[..index].iter().all(|earlier| earlier.name != *name);
            self.require(is_new, &field.key("name"), "another controller has this name")?;
        }
        self.require(
            !profiles.contains_key(&Profile::DEFAULT),
            &Field::named("profiles").key("Default"),
            "the default profile is the controller's own `args`, `env` and `config`",
        )?;
        known_failures.iter().enumerate().try_for_each(|(index, known)| {
            let field = Field::named("knownFailures").index(index).key("matches");
            self.require(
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
            self.require(path.exists(), &Field::named("requiredFiles").index(index), &problem)
                .help(|| "the implementation cannot start without it, and the suite does not create it")
        })
    }

    fn is_queueing(&self, controller: &file::Controller) -> bool {
        controller.queueing || self.file.controllers.len() == 1
    }

    fn description(&self) -> Result<Description> {
        let file = &self.file;
        let mut controller_user = String::new();
        for (field, controller) in self.controllers().filter(|(_, controller)| self.is_queueing(controller)) {
            controller_user = self.service_account(&field, controller)?.user();
        }
        let profiles = file.profiles.keys().copied().filter(|_| self.provider != Provider::Existing);
        Ok(Description {
            name: file.name.clone(),
            version: file.version.clone().filter(|version| !version.is_empty()),
            features: file.features.clone(),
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

    fn service_account(&self, field: &Field, controller: &file::Controller) -> Result<ServiceAccount> {
        match controller.service_account.split_once('/') {
            Some((namespace, name)) if is_dns_label(namespace) && name.split('.').all(is_dns_label) => {
                Ok(ServiceAccount { namespace: namespace.to_owned(), name: name.to_owned() })
            }
            _ => Err(self.source.error(&field.key("serviceAccount"), "write it as NAMESPACE/NAME")),
        }
    }

    fn controller(&self, field: &Field, controller: &file::Controller) -> Result<Controller> {
        let program = self.program(field, controller)?;
        let service_account = self.service_account(field, controller)?;
        let objects = self.objects(field, controller)?;
        if self.provider == Provider::Kind {
            let deployments = objects.iter().filter(|object| object.kind() == "Deployment").count();
            let problem = format!("on kind they must hold one Deployment, not {deployments}");
            self.require(deployments == 1, &field.key("manifests"), &problem)?;
        }
        Ok(Controller {
            name: controller.name.clone(),
            queueing: self.is_queueing(controller),
            service_account,
            objects,
            program,
            launches: self.launches(field, controller)?,
            certificate_secret: controller.certificate_secret.clone(),
        })
    }

    fn program(&self, field: &Field, controller: &file::Controller) -> Result<Program> {
        if self.provider == Provider::Kind && !controller.image.is_empty() {
            return Ok(Program::Image(controller.image.clone()));
        }
        let (field, written) = (field.key("binary"), &controller.binary);
        self.require(!written.is_empty(), &field, "missing")
            .help(|| "`local` runs a binary; `kind` a binary or an `image`")?;
        let (found, problem) = if written.contains('/') {
            let path = self.source.path(written);
            let problem = if path.exists() { "is not an executable file" } else { "does not exist" };
            (which::which(&path).ok(), format!("{} {problem}", path.display()))
        } else {
            (find_program(written), format!("`{written}` is neither beside batch-conformance nor on PATH"))
        };
        found.map(Program::Binary).ok_or_else(|| {
            self.source
                .error(&field, problem)
                .with_help("build or install it first: the suite builds nothing")
        })
    }

    fn objects(&self, field: &Field, controller: &file::Controller) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for (index, written) in controller.manifests.iter().enumerate() {
            let read = self.source.manifest(written).and_then(|yaml| Object::all_in(&yaml));
            let position = || self.source.position(&field.key("manifests").index(index));
            objects.extend(read.help(|| format!("{} names this file as a manifest", position()))?);
        }
        let omits = |pattern: &str, object: &Object| match pattern.split_once('/') {
            Some((kind, name)) => kind == object.kind() && name == object.name(),
            None => pattern == object.kind(),
        };
        for (index, pattern) in controller.omit.iter().enumerate() {
            let matches = objects.iter().any(|object| omits(pattern, object));
            self.require(
                matches,
                &field.key("omit").index(index),
                &format!("the manifests hold no {pattern}"),
            )
            .help(|| "write a kind, or KIND/NAME")?;
        }
        objects.retain(|object| !controller.omit.iter().any(|pattern| omits(pattern, object)));
        for (index, api_version) in controller.omit_versions.iter().enumerate() {
            let dropped = objects.iter_mut().filter_map(|object| object.drop_version(api_version)).count();
            let problem =
                format!("no CRD in the manifests serves {api_version} beside the version that it stores");
            self.require(dropped > 0, &field.key("omitVersions").index(index), &problem)?;
        }
        Ok(objects)
    }

    fn launches(&self, field: &Field, controller: &file::Controller) -> Result<BTreeMap<Profile, Launch>> {
        let file::Controller { args, env, config, local, kind, .. } = controller;
        let common = Launch { args: args.clone(), env: env.clone(), config: config.clone().into() };
        let default = if self.provider == Provider::Kind { kind.over(&common) } else { local.over(&common) };
        let profiles = self.file.profiles.iter().filter(|_| self.is_queueing(controller));
        let mut launches: BTreeMap<_, _> =
            profiles.map(|(name, overlay)| (*name, overlay.over(&default))).collect();
        launches.insert(Profile::DEFAULT, default);

        for launch in launches.values() {
            let has_config = launch.config.as_object().is_some_and(|config| !config.is_empty());
            self.require(
                !has_config || launch.uses(Placeholder::ConfigFile),
                field,
                "nothing passes its `config` on",
            )
            .help(|| "put $(CONFIG_FILE) in its `args` or `env`")?;
            let mut only_local =
                Placeholder::VARIANTS.iter().filter(|name| **name != Placeholder::ConfigFile);
            if self.provider == Provider::Kind
                && let Some(name) = only_local.find(|name| launch.uses(**name))
            {
                let problem = format!("$({name}) has no value on kind");
                return Err(self
                    .source
                    .error(field, problem)
                    .with_help("move it under the controller's `local`"));
            }
        }
        Ok(launches)
    }
}

fn is_dns_label(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

fn find_program(name: &str) -> Option<PathBuf> {
    let beside = std::env::current_exe().ok().map(|suite| suite.with_file_name(name));
    beside
        .and_then(|path| which::which(path).ok())
        .or_else(|| std::path::absolute(which::which(name).ok()?).ok())
}

/// The MPI operator ships this CRD, not the implementations that queue its jobs.
fn add_mpi_job_crd(controllers: &mut [Controller]) -> Result<()> {
    let is_it = |object: &Object| object.is_crd() && object.name() == MPI_JOB_CRD;
    if !controllers.iter().flat_map(|controller| &controller.objects).any(is_it)
        && let Some(queueing) = controllers.iter_mut().find(|controller| controller.queueing)
    {
        let ours = Object::all_in(&embedded::read(Path::new(embedded::MPI_JOB_CRD), MANIFEST_SIZE_LIMIT)?)?;
        queueing.objects.extend(ours);
    }
    Ok(())
}
