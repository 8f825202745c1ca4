//! The generated inputs of a rule. An input is a set of choices, and the variants of an enum name them.

use std::fmt::{self, Display};
use std::rc::Rc;

use strum::VariantArray;

const JOINER: &str = "_and_";
const PLAIN: &str = "plain";
/// Most draws of most rules are allowed, so this is reached only where none is.
const MOST_DRAWS: usize = 100;

/// An enum that derives `VariantArray` and, in snake case, `IntoStaticStr`.
pub trait Choice: VariantArray + Into<&'static str> + Copy {}

impl<T: VariantArray + Into<&'static str> + Copy> Choice for T {}

/// What one case of a rule does otherwise than the plain one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input(Vec<&'static str>);

impl Input {
    pub fn of<T: Choice>(choices: &[T]) -> Self {
        choices.iter().fold(Self::default(), |input, choice| input.and(*choice))
    }

    /// The choices stay in alphabetical order, so that an input has one name.
    pub fn and(mut self, choice: impl Into<&'static str>) -> Self {
        self.0.push(choice.into());
        self.0.sort_unstable();
        self.0.dedup();
        self
    }

    pub fn has(&self, choice: impl Choice) -> bool {
        self.0.contains(&choice.into())
    }

    pub fn has_any<T: Choice>(&self, choices: &[T]) -> bool {
        choices.iter().any(|choice| self.has(*choice))
    }

    /// Its choices of this enum, in the order of their declaration.
    pub fn all<T: Choice>(&self) -> Vec<T> {
        T::VARIANTS.iter().copied().filter(|choice| self.has(*choice)).collect()
    }

    /// Its choice of an enum that was given to [`Inputs::one_of`].
    pub fn one<T: Choice>(&self) -> T {
        self.all().pop().expect("an input has one choice of each enum that is given to `one_of`")
    }

    pub fn choices(&self) -> &[&'static str] {
        &self.0
    }

    fn without(&self, choice: &str) -> Self {
        Self(self.0.iter().copied().filter(|other| *other != choice).collect())
    }
}

impl Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str(PLAIN) } else { f.write_str(&self.0.join(JOINER)) }
    }
}

type Condition = Rc<dyn Fn(&Input) -> bool>;

/// Every input that a rule can take, and the fixed ones that each run has.
#[derive(Clone, Default)]
pub struct Inputs {
    optional: Vec<&'static str>,
    alternatives: Vec<Vec<&'static str>>,
    conditions: Vec<Condition>,
    fixed: Vec<Input>,
}

fn names<T: Choice>() -> Vec<&'static str> {
    T::VARIANTS.iter().map(|choice| (*choice).into()).collect()
}

impl Inputs {
    /// An input may have any number of these.
    pub fn any_of<T: Choice>(mut self) -> Self {
        self.optional.extend(names::<T>());
        self
    }

    /// An input has exactly one of these.
    pub fn one_of<T: Choice>(mut self) -> Self {
        self.alternatives.push(names::<T>());
        self
    }

    /// Rules out every other input, fixed or drawn.
    pub fn only(mut self, holds: impl Fn(&Input) -> bool + 'static) -> Self {
        self.conditions.push(Rc::new(holds));
        self
    }

    pub fn with(mut self, inputs: impl IntoIterator<Item = Input>) -> Self {
        self.fixed.extend(inputs);
        self
    }

    /// Adds each optional choice by itself, beside each combination of the alternatives.
    pub fn with_each(self) -> Self {
        let mut inputs: Vec<_> = self.optional.iter().map(|it| Input::default().and(*it)).collect();
        inputs.extend(inputs.is_empty().then(Input::default));
        for choices in &self.alternatives {
            inputs =
                inputs.iter().flat_map(|input| choices.iter().map(|it| input.clone().and(*it))).collect();
        }
        self.with(inputs)
    }

    /// Adds each pair of optional choices. A new choice adds cases, and renames none.
    pub fn with_pairs(self) -> Self {
        let pair = |first| self.optional.iter().map(move |second| Input::default().and(first).and(*second));
        let pairs: Vec<_> = self.optional.iter().copied().flat_map(pair).collect();
        self.with(pairs)
    }

    pub fn fixed(&self) -> Vec<Input> {
        let allowed = self.fixed.iter().filter(|input| self.allows(input)).cloned();
        Vec::from_iter(allowed.collect::<std::collections::BTreeSet<_>>())
    }

    /// An input with about three optional choices.
    pub fn draw(&self, random: &mut fastrand::Rng) -> Option<Input> {
        let draws = std::iter::repeat_with(|| {
            let optional = random.usize(1..=5);
            let mut choices = random.choose_multiple(&self.optional, optional);
            choices.extend(self.alternatives.iter().filter_map(|choices| random.choice(choices)));
            choices.into_iter().fold(Input::default(), |input, choice| input.and(*choice))
        });
        draws.take(MOST_DRAWS).find(|input| self.allows(input))
    }

    /// The inputs that have one choice less.
    pub fn smaller(&self, input: &Input) -> Vec<Input> {
        input.0.iter().map(|choice| input.without(choice)).filter(|it| self.allows(it)).collect()
    }

    pub fn named(&self, name: &str) -> Option<Input> {
        let mut input = Input::default();
        for word in name.split(JOINER).filter(|_| name != PLAIN) {
            input = input.and(
                *self.optional.iter().chain(self.alternatives.iter().flatten()).find(|it| **it == word)?,
            );
        }
        (input.to_string() == name && self.allows(&input)).then_some(input)
    }

    fn allows(&self, input: &Input) -> bool {
        let has_one = |choices: &Vec<&'static str>| {
            choices.iter().filter(|choice| input.0.contains(choice)).count() == 1
        };
        self.alternatives.iter().all(has_one) && self.conditions.iter().all(|holds| holds(input))
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoStaticStr;

    use super::*;

    #[derive(Clone, Copy, IntoStaticStr, VariantArray)]
    #[strum(serialize_all = "snake_case")]
    enum Topping {
        Olives,
        Basil,
        Cheese,
    }

    #[derive(Clone, Copy, IntoStaticStr, VariantArray)]
    #[strum(serialize_all = "snake_case")]
    enum Size {
        Small,
        Large,
    }

    fn names(inputs: &[Input]) -> Vec<String> {
        inputs.iter().map(ToString::to_string).collect()
    }

    fn pizzas() -> Inputs {
        let is_sensible = |input: &Input| !(input.has(Size::Small) && input.has(Topping::Olives));
        Inputs::default().any_of::<Topping>().one_of::<Size>().only(is_sensible)
    }

    #[test]
    fn pairs_hold_each_choice_and_each_two() {
        assert_eq!(
            names(&Inputs::default().any_of::<Topping>().with_pairs().fixed()),
            ["basil", "basil_and_cheese", "basil_and_olives", "cheese", "cheese_and_olives", "olives"]
        );
    }

    #[test]
    fn each_choice_meets_each_alternative_that_is_allowed() {
        assert_eq!(
            names(&pizzas().with_each().fixed()),
            [
                "basil_and_large",
                "basil_and_small",
                "cheese_and_large",
                "cheese_and_small",
                "large_and_olives"
            ]
        );
    }

    #[test]
    fn a_seed_draws_the_same_allowed_inputs_and_their_names_find_them() {
        for seed in 0..100 {
            let [first, again] =
                [seed; 2].map(|seed| pizzas().draw(&mut fastrand::Rng::with_seed(seed)).unwrap());
            assert_eq!(first, again);
            assert_eq!(pizzas().named(&first.to_string()), Some(first));
        }
    }

    #[test]
    fn a_name_that_is_unknown_out_of_order_or_ruled_out_finds_nothing() {
        for name in ["ham_and_large", "large_and_basil", "olives_and_small", "basil", "large_and_small", ""] {
            assert_eq!(pizzas().named(name), None, "{name}");
        }
    }

    #[test]
    fn a_smaller_input_keeps_its_alternatives() {
        let input = pizzas().named("basil_and_cheese_and_small").unwrap();
        assert_eq!(names(&pizzas().smaller(&input)), ["cheese_and_small", "basil_and_small"]);
    }
}
