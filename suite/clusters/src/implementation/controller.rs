//! Works out one controller of an implementation file: its program, its objects and how it is started.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kind_file::KindFile;
use strum::VariantArray;
use yaml::KeyPath;

use super::file::{self, File};
use super::launch::{Launch, Placeholder, kind_lists};
use super::remote::{Fetched, InImage};
use super::source::Source;
use super::{Controller, Program, ServiceAccount, kind_objects};
use crate::error::{Error, Help, Result};
use crate::install::Object;
use crate::{Profile, Provider};

pub(super) struct ControllerResolver<'a> {
    pub source: &'a Source,
    pub file: &'a File,
    pub provider: Provider,
    pub fetched: &'a Fetched,
    /// Whether its CRDs keep the versions under `omitVersions`.
    pub keeps_versions: bool,
    /// The kinds that are claimed, and those of them that are the user's.
    pub kinds: &'a [KindFile],
    pub given: &'a [KindFile],
    /// Where the file has this controller, and what it says there.
    pub field: KeyPath,
    pub written: &'a file::Controller,
}

impl ControllerResolver<'_> {
    pub(super) fn is_queueing(&self) -> bool {
        self.written.queueing || self.file.controllers.len() == 1
    }

    pub(super) fn service_account(&self) -> Result<ServiceAccount> {
        let (field, controller) = (&self.field, self.written);
        match controller.service_account.split_once('/') {
            Some((namespace, name)) if is_dns_label(namespace) && name.split('.').all(is_dns_label) => {
                Ok(ServiceAccount { namespace: namespace.to_owned(), name: name.to_owned() })
            }
            _ => Err(self.source.error(&field.key("serviceAccount"), "write it as NAMESPACE/NAME")),
        }
    }

    pub(super) fn resolve(&self) -> Result<Controller> {
        let (field, controller) = (&self.field, self.written);
        let program = self.program()?;
        let service_account = self.service_account()?;
        let objects = self.objects()?;
        if self.provider == Provider::Kind {
            let deployments = objects.iter().filter(|object| object.kind() == "Deployment").count();
            let problem = format!("on kind they must hold one Deployment, not {deployments}");
            self.source.require(deployments == 1, &field.key("manifests"), &problem)?;
        }
        Ok(Controller {
            name: controller.name.clone(),
            queueing: self.is_queueing(),
            service_account,
            objects,
            program,
            launches: self.launches()?,
            certificate_secret: controller.certificate_secret.clone(),
        })
    }

    /// The image to take its program out of, if it has no binary and the provider cannot run the image itself.
    pub(super) fn image_to_pull(&self) -> Result<Option<InImage>> {
        let file::Controller { binary, image, .. } = self.written;
        if !binary.is_empty() || self.provider == Provider::Kind && !image.is_empty() {
            return Ok(None);
        }
        Ok(InImage::find(image, &self.manifests()?))
    }

    fn program(&self) -> Result<Program> {
        let (field, controller) = (&self.field, self.written);
        if self.provider == Provider::Kind && !controller.image.is_empty() {
            return Ok(Program::Image(controller.image.clone()));
        }
        if let Some(path) = self.fetched.programs.get(&controller.name) {
            return Ok(Program::Binary(path.clone()));
        }
        let (field, written) = (field.key("binary"), &controller.binary);
        self.source
            .require(!written.is_empty(), &field, "missing")
            .help(|| "name a `binary` or an `image`, or give manifests whose Deployment names an image")?;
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

    fn manifests(&self) -> Result<Vec<Object>> {
        let (field, controller) = (&self.field, self.written);
        let mut objects = Vec::new();
        for (index, written) in controller.manifests.iter().enumerate() {
            let read = match self.fetched.manifests.get(written) {
                Some(file) => Object::all_in(file),
                None => self.source.manifest(written).and_then(|file| Object::all_in(&file)),
            };
            let position = || self.source.position(&field.key("manifests").index(index));
            let name_it =
                |error: Error| error.with_help(format!("{} names this file as a manifest", position()));
            objects.extend(read.map_err(name_it)?);
        }
        Ok(objects)
    }

    fn objects(&self) -> Result<Vec<Object>> {
        let (field, controller) = (&self.field, self.written);
        let mut objects = self.manifests()?;
        self.extend_to_kinds(&mut objects)?;
        let omits = |pattern: &str, object: &Object| match pattern.split_once('/') {
            Some((kind, name)) => kind == object.kind() && name == object.name(),
            None => pattern == object.kind(),
        };
        for (index, pattern) in controller.omit.iter().enumerate() {
            let matches = self.source.is_release || objects.iter().any(|object| omits(pattern, object));
            self.source
                .require(
                    matches,
                    &field.key("omit").index(index),
                    &format!("the manifests hold no {pattern}"),
                )
                .help(|| "write a kind, or KIND/NAME")?;
        }
        objects.retain(|object| !controller.omit.iter().any(|pattern| omits(pattern, object)));
        for (index, api_version) in
            controller.omit_versions.iter().enumerate().filter(|_| !self.keeps_versions)
        {
            let dropped = objects.iter_mut().filter_map(|object| object.drop_version(api_version)).count();
            let problem =
                format!("no CRD in the manifests serves {api_version} beside the version that it stores");
            self.source.require(
                dropped > 0 || self.source.is_release,
                &field.key("omitVersions").index(index),
                &problem,
            )?;
        }
        Ok(objects)
    }

    /// Adds webhook rules and rights for the kinds that the manifests were not written for.
    fn extend_to_kinds(&self, objects: &mut Vec<Object>) -> Result<()> {
        let kinds = kind_objects::uncovered(self.kinds, objects);
        for (index, path) in self.written.kind_webhooks.iter().enumerate() {
            let (field, problem) =
                (self.field.key("kindWebhooks"), format!("no webhook has the path {path}"));
            self.source
                .require(kind_objects::add_rules(objects, path, &kinds), &field.index(index), &problem)
                .help(|| "copy a webhook's `clientConfig.service.path` from the manifests")?;
        }
        if self.is_queueing() {
            objects.extend(kind_objects::rbac(&kinds, &self.service_account()?));
        }
        Ok(())
    }

    fn launches(&self) -> Result<BTreeMap<Profile, Launch>> {
        let (field, controller) = (&self.field, self.written);
        let file::Controller { args, env, config, local, kind, .. } = controller;
        let lists = kind_lists(self.kinds, self.given);
        let common = Launch { args: args.clone(), env: env.clone(), config: config.clone().into(), lists };
        let default = if self.provider == Provider::Kind { kind.over(&common) } else { local.over(&common) };
        let profiles = self.file.profiles.iter().filter(|_| self.is_queueing());
        let mut launches: BTreeMap<_, _> =
            profiles.map(|(name, overlay)| (*name, overlay.over(&default))).collect();
        launches.insert(Profile::DEFAULT, default);

        for launch in launches.values() {
            let has_config = launch.config.as_object().is_some_and(|config| !config.is_empty());
            self.source
                .require(
                    !has_config || launch.uses(Placeholder::ConfigFile),
                    field,
                    "nothing passes its `config` on",
                )
                .help(|| "put $(CONFIG_FILE) in its `args` or `env`")?;
            if let Some(pattern) = launch.misplaced_list() {
                let error = self.source.error(field, format!("{pattern} stands for several values"));
                return Err(error.with_help("make it an item of a list in `config`"));
            }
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

pub(super) fn is_dns_label(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

fn find_program(name: &str) -> Option<PathBuf> {
    let beside = std::env::current_exe().ok().map(|suite| suite.with_file_name(name));
    beside
        .and_then(|path| which::which(path).ok())
        .or_else(|| std::path::absolute(which::which(name).ok()?).ok())
}
