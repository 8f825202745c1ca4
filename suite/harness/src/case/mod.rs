//! How a scenario declares itself, and the cases that it gives in a run.

mod rules;

use std::sync::Arc;

use clusters::{ClusterName, Feature, Profile};
use futures::future::LocalBoxFuture;
use report::{Area, ScenarioInfo};
use requirements::Unknown;

use self::rules::Rule;
pub use self::rules::{drawn_cases, generated_case};
use crate::error::Result;
use crate::inputs::{Input, Inputs};
use crate::invariants::Invariant;
use crate::kinds::Kind;

/// What a scenario cannot share with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alone {
    /// Nothing runs beside it. It stops or reconfigures the manager's controller, or must beat one of the
    /// controller's time-outs, which the load of other scenarios would prevent.
    Controller,
    /// No other scenario is connected to this worker: every connection collects in all namespaces.
    Worker1,
    Worker2,
}

/// One rstest case of one scenario, as [`scenario`](macro@crate::scenario) registers it.
pub struct Definition {
    pub module: &'static str,
    pub function: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub proves: &'static [&'static str],
    /// It runs once for each kind of which this holds.
    pub kinds: Option<fn(Kind) -> bool>,
    /// It is a rule, and runs once for each fixed input of each kind.
    pub inputs: Option<fn(Kind) -> Inputs>,
    pub needs: &'static [&'static str],
    pub alone: &'static [Alone],
    pub profile: &'static str,
    pub waives: &'static [(Invariant, &'static str)],
    pub run: fn() -> LocalBoxFuture<'static, Result>,
}

inventory::collect!(Definition);

#[doc(hidden)]
#[macro_export]
macro_rules! register {
    (@optional) => { None };
    (@optional $value:expr) => { Some($value) };
    ((
        proves = [$($requirement:literal),* $(,)?]
        $(, kinds = $kinds:expr)?
        $(, inputs = $inputs:expr)?
        $(, needs = [$($feature:ident),* $(,)?])?
        $(, alone = [$($alone:ident),* $(,)?])?
        $(, profile = $profile:ident)?
        $(, waives = [$($invariant:ident: $why:literal),* $(,)?])?
        $(,)?
    )
        $(#[$attribute:meta])*
        async fn $name:ident() -> $output:ty $body:block
    ) => {
        $(#[$attribute])*
        async fn $name() -> $output $body

        $crate::driver::inventory::submit! {
            $crate::driver::Definition {
                module: module_path!(),
                function: stringify!($name),
                file: file!(),
                line: line!(),
                proves: &[$($requirement),*],
                kinds: $crate::register!(@optional $($kinds)?),
                inputs: $crate::register!(@optional $($inputs)?),
                needs: &[$($(stringify!($feature)),*)?],
                alone: &[$($($crate::Alone::$alone),*)?],
                profile: [$(stringify!($profile),)? "Default"][0],
                waives: &[$($(($crate::Invariant::$invariant, $why)),*)?],
                run: || Box::pin($name()),
            }
        }
    };
}

/// What one result in a report is about.
pub struct Case {
    pub info: ScenarioInfo,
    pub kind: Option<Kind>,
    generated: Option<(Rule, Input)>,
    pub needs: Vec<Feature>,
    pub alone: &'static [Alone],
    pub profile: Profile,
    pub waives: &'static [(Invariant, &'static str)],
    pub run: Box<dyn Fn() -> LocalBoxFuture<'static, Result> + Send + Sync>,
}

impl Case {
    /// A case outside the catalogue, which may connect to both workers and has the controller to itself.
    #[track_caller]
    pub fn of_the_suite(
        name: &str,
        run: impl Fn() -> LocalBoxFuture<'static, Result> + Send + Sync + 'static,
    ) -> Self {
        let caller = std::panic::Location::caller();
        let area = Feature::MULTIKUEUE.area();
        let (id, source) = (format!("{area}::{name}"), format!("{}:{}", caller.file(), caller.line()));
        Self {
            info: ScenarioInfo { id, area, requirements: Vec::new(), source },
            kind: None,
            generated: None,
            needs: vec![Feature::MULTIKUEUE],
            alone: &[Alone::Controller],
            profile: Profile::DEFAULT,
            waives: &[],
            run: Box::new(run),
        }
    }

    pub fn input(&self) -> Option<&Input> {
        self.generated.as_ref().map(|(_, input)| input)
    }

    pub fn has_alone(&self, what: Alone) -> bool {
        self.alone.contains(&what)
    }

    pub fn is_waived(&self, invariant: Invariant) -> bool {
        self.waives.iter().any(|(waived, _)| *waived == invariant)
    }

    pub fn workers_alone(&self) -> Vec<ClusterName> {
        let workers = [(Alone::Worker1, ClusterName::Worker1), (Alone::Worker2, ClusterName::Worker2)];
        workers.into_iter().filter(|(alone, _)| self.has_alone(*alone)).map(|(_, worker)| worker).collect()
    }

    /// The workers that it may connect to: those that it has alone, or else both if it needs MultiKueue.
    pub fn workers(&self) -> Vec<ClusterName> {
        let is_multikueue = |feature: Feature| feature == Feature::MULTIKUEUE;
        let dispatches = self.needs.iter().any(|it| is_multikueue(*it) || it.requires().any(is_multikueue));
        let alone = self.workers_alone();
        if alone.is_empty() && dispatches { ClusterName::WORKERS.to_vec() } else { alone }
    }
}

/// Every case of every scenario, by id.
pub fn cases() -> std::result::Result<Vec<Arc<Case>>, String> {
    let mut cases = Vec::new();
    for definition in inventory::iter::<Definition>() {
        let Definition { file, line, .. } = definition;
        for kind in definition.kinds() {
            let inputs = match definition.inputs.zip(kind) {
                Some((inputs, kind)) => inputs(kind).fixed().into_iter().map(Some).collect(),
                None => vec![None],
            };
            for input in inputs {
                let case =
                    definition.case(kind, input).map_err(|unknown| format!("{file}:{line}: {unknown}"))?;
                cases.push(Arc::new(case));
            }
        }
    }
    cases.sort_by(|a, b| a.info.id.cmp(&b.info.id));
    match cases.windows(2).find(|pair| pair[0].info.id == pair[1].info.id) {
        Some(twins) => {
            Err(format!("two cases have the id {}: rename the kind or the case", twins[0].info.id))
        }
        None => Ok(cases),
    }
}

impl Definition {
    fn kinds(&self) -> Vec<Option<Kind>> {
        match self.kinds {
            Some(applies) => Kind::all().filter(|kind| applies(*kind)).map(Some).collect(),
            None => vec![None],
        }
    }

    fn case(&'static self, kind: Option<Kind>, input: Option<Input>) -> std::result::Result<Case, Unknown> {
        let area: Area = self.module.split("::").nth(1).unwrap_or_default().parse()?;
        let suffix = input.as_ref().map(|input| format!("_{input}")).unwrap_or_default();
        Ok(Case {
            info: ScenarioInfo {
                id: format!("{area}::{}{suffix}", name(self.module, self.function, kind)),
                area,
                requirements: self.proves.iter().map(|&id| id.to_owned()).collect(),
                source: format!("{}:{}", self.file, self.line),
            },
            kind,
            generated: kind.map(|kind| Rule { definition: self, kind }).zip(input),
            needs: self.needs.iter().map(|name| name.parse()).collect::<std::result::Result<_, _>>()?,
            alone: self.alone,
            profile: self.profile.parse()?,
            waives: self.waives,
            run: Box::new(self.run),
        })
    }
}

/// `function`, and then `::kind`, `::case` or `::kind_case`, wherever in the area's folder the function is.
fn name(module: &str, function: &str, kind: Option<Kind>) -> String {
    // rstest puts a case in a module named after its function, and its position in the name.
    let case = function.strip_prefix("case_").and_then(|rest| rest.split_once('_'));
    let (function, case) = match case.filter(|(position, _)| position.parse::<u32>().is_ok()) {
        Some((_, case)) => (module.rsplit("::").next().unwrap_or_default(), Some(case)),
        None => (function, None),
    };
    let parts: Vec<_> = kind.map(Kind::name).into_iter().chain(case).collect();
    if parts.is_empty() { function.to_owned() } else { format!("{function}::{}", parts.join("_")) }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain("suite::suspend::owners", "starts", None, "starts")]
    #[case::a_case("suite::suspend::owners::starts", "case_02_job_set", None, "starts::job_set")]
    #[case::named_like_a_case("suite::suspend::owners", "case_is_kept", None, "case_is_kept")]
    #[case::a_kind("suite::suspend::owners", "starts", Some(Kind::JobSet), "starts::job_set")]
    #[case::both("suite::suspend::owners::ends", "case_2_fails", Some(Kind::Job), "ends::job_fails")]
    fn ids_hold_neither_files_nor_positions(
        #[case] module: &str,
        #[case] function: &str,
        #[case] kind: Option<Kind>,
        #[case] expected: &str,
    ) {
        assert_eq!(name(module, function, kind), expected);
    }
}
