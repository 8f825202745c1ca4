//! How a scenario declares itself.

use clusters::{Feature, Profile};
use futures::future::LocalBoxFuture;
use report::{Area, ScenarioInfo};

use crate::{Invariant, Result};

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

/// One case of one scenario, as [`scenario`](macro@crate::scenario) registers it.
pub struct Definition {
    pub module: &'static str,
    pub function: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub proves: &'static [&'static str],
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
    ((
        proves = [$($requirement:literal),* $(,)?]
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

        $crate::inventory::submit! {
            $crate::Definition {
                module: module_path!(),
                function: stringify!($name),
                file: file!(),
                line: line!(),
                proves: &[$($requirement),*],
                needs: &[$($(stringify!($feature)),*)?],
                alone: &[$($($crate::Alone::$alone),*)?],
                profile: [$(stringify!($profile),)? "Default"][0],
                waives: &[$($(($crate::Invariant::$invariant, $why)),*)?],
                run: || Box::pin($name()),
            }
        }
    };
}

impl Definition {
    /// `area::function` or `area::function::case`, wherever in the area's folder the function is.
    pub fn id(&self) -> String {
        scenario_id(self.module, self.function)
    }

    pub(crate) fn area(&self) -> Option<Area> {
        self.module.split("::").nth(1)?.parse().ok()
    }

    pub(crate) fn info(&self) -> std::result::Result<ScenarioInfo, String> {
        let id = self.id();
        Ok(ScenarioInfo {
            area: self.area().ok_or_else(|| format!("the scenario {id} is in no area's module"))?,
            id,
            requirements: self.proves.iter().map(|&id| id.to_owned()).collect(),
            source: format!("{}:{}", self.file, self.line),
        })
    }

    pub(crate) fn needs(&self) -> Vec<Feature> {
        self.needs.iter().map(|name| name.parse().expect("a declared feature")).collect()
    }

    pub(crate) fn profile(&self) -> Profile {
        self.profile.parse().expect("a declared profile")
    }

    pub(crate) fn has_alone(&self, what: Alone) -> bool {
        self.alone.contains(&what)
    }
}

/// Every registered case, by id.
pub(crate) fn definitions() -> Vec<&'static Definition> {
    let mut all: Vec<_> = inventory::iter::<Definition>().collect();
    all.sort_by_cached_key(|definition| definition.id());
    all
}

/// What `list`, the reports and the requirements page say of each scenario.
pub fn catalogue() -> std::result::Result<Vec<ScenarioInfo>, String> {
    definitions().into_iter().map(Definition::info).collect()
}

fn scenario_id(module: &str, function: &str) -> String {
    let mut modules = module.split("::").skip(1);
    let area = modules.next().unwrap_or_default();
    // rstest puts a case in a module named after its function, and its position in the name.
    let case = function.strip_prefix("case_").and_then(|rest| rest.split_once('_'));
    match (case, modules.last()) {
        (Some((position, case)), Some(function)) if position.parse::<u32>().is_ok() => {
            format!("{area}::{function}::{case}")
        }
        _ => format!("{area}::{function}"),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::scenario_id;

    #[rstest]
    #[case::plain("suite::suspend", "starts", "suspend::starts")]
    #[case::in_a_file_of_the_area("suite::suspend::owners", "starts", "suspend::starts")]
    #[case::a_case("suite::suspend::owners::starts", "case_02_job_set", "suspend::starts::job_set")]
    #[case::named_like_a_case("suite::suspend::owners", "case_is_kept", "suspend::case_is_kept")]
    fn ids_hold_neither_files_nor_positions(#[case] module: &str, #[case] function: &str, #[case] id: &str) {
        assert_eq!(scenario_id(module, function), id);
    }
}
