//! The smallest parts in which two terms differ, and the unknowns that have a say in each.

use std::collections::{BTreeMap, HashSet};

use itertools::{EitherOrBoth, Itertools};
use similar::{Algorithm, capture_diff_slices};

use super::Term;
use super::store::{Operation, Terms};
use super::trace::is_carrier;
use super::uses::Uses;

/// Terms share their parts, so there may be far more ways down than there are terms.
const MOST_STEPS: usize = 20_000;
/// Functions that look at a value, but hide no edit because of what stands beside it.
const TRANSPARENT: [&str; 8] = [
    "compact",
    "distinct",
    "jsondecode",
    "lower",
    "sort",
    "trimspace",
    "upper",
    "yamldecode",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Hunk {
    /// The nested blocks and the argument that it lies in.
    pub(crate) path: Vec<String>,
    /// `None` on the side that lacks an entry or sets nothing.
    sides: [Option<Term>; 2],
    /// It is the whole of its argument, so that a default takes its place where it is not set.
    is_argument: bool,
    /// What decides whether it is evaluated at all.
    choosers: Uses,
}

impl Hunk {
    pub(crate) fn only_adds(&self) -> bool {
        self.sides[0].is_none()
    }

    pub(crate) fn only_removes(&self) -> bool {
        self.sides[1].is_none()
    }

    /// All that it reads.
    pub(crate) fn uses(&self, terms: &Terms) -> Uses {
        let sides = self.sides.iter().flatten();
        sides.fold(self.choosers.clone(), |all, it| all.and(&terms.uses(*it)))
    }

    /// The unknowns under whose real values it might make a difference, where it made none here.
    ///
    /// One that both sides only carry is none of them: what is equal around one value is so around any.
    pub(crate) fn may_hide_it(&self, terms: &Terms) -> Uses {
        let [old, new] = (self.sides).map(|it| it.map(|it| terms.uses(it)).unwrap_or_default());
        let is_alike = |unknown: Term| {
            let [old, new] = [&old, &new].map(|it| it.0.get(&unknown).map(|it| &it.carried));
            old == new
        };
        let own = old.clone().and(&new).uncarried(is_alike);
        own.and(&self.choosers)
    }

    /// The unknowns under whose real values it might make no difference, where it made one here.
    /// `has_no_default` says that the plan has an empty value on one side.
    pub(crate) fn may_undo_it(&self, terms: &Terms, has_no_default: bool) -> Uses {
        match self.sides {
            [Some(old), Some(new)] if terms.always_differ(old, new) => self.choosers.clone(),
            [Some(only), None] | [None, Some(only)] if !self.is_argument || has_no_default => {
                terms.presence(only).and(&self.choosers)
            }
            _ => self.uses(terms),
        }
    }

    fn chosen_by(&self, more: &Uses) -> Self {
        Self {
            choosers: self.choosers.clone().and(more),
            ..self.clone()
        }
    }
}

struct Differ<'a> {
    terms: &'a Terms,
    /// The comparisons so far, as hunks.
    seen: HashSet<Hunk>,
    found: Vec<Hunk>,
}

impl Terms {
    pub(crate) fn diff(&self, old: Option<Term>, new: Option<Term>) -> Vec<Hunk> {
        let mut differ = Differ {
            terms: self,
            seen: HashSet::new(),
            found: Vec::new(),
        };
        differ.compare([old, new], &Hunk::default());
        differ.found
    }

    /// Whether two texts differ whatever is interpolated into them.
    fn always_differ(&self, old: Term, new: Term) -> bool {
        let terms = self;
        let [old, new] = [old, new].map(|it| terms.pieces(it));
        let text = |piece: Option<&Term>| {
            let text = piece.and_then(|it| terms.literal(*it));
            text.unwrap_or_default().to_lowercase()
        };
        let [starts, ends] =
            [<[Term]>::first, <[Term]>::last].map(|end| [text(end(&old)), text(end(&new))]);
        let [(old_holes, old_letters), (new_holes, new_letters)] = [&old, &new].map(|pieces| {
            let holes = pieces.iter().filter(|it| terms.literal(**it).is_none());
            let letters = pieces.iter().filter_map(|it| terms.literal(*it));
            let letters = letters.flat_map(str::chars);
            (holes.sorted().collect_vec(), letters.sorted().collect_vec())
        });
        !(starts[0].starts_with(&starts[1]) || starts[1].starts_with(&starts[0]))
            || !(ends[0].ends_with(&ends[1]) || ends[1].ends_with(&ends[0]))
            || (old_holes == new_holes && old_letters != new_letters)
            || (old_holes.is_empty() && old_letters.len() < new_letters.len())
            || (new_holes.is_empty() && new_letters.len() < old_letters.len())
    }
}

impl Differ<'_> {
    /// `place` is a hunk with no sides yet.
    fn compare(&mut self, sides: [Option<Term>; 2], place: &Hunk) {
        let sides = sides.map(|it| it.filter(|it| !self.terms.is_unset(*it)));
        let hunk = || Hunk {
            sides,
            ..place.clone()
        };
        if sides[0] == sides[1] || !self.seen.insert(hunk()) {
            return;
        }
        let inside = Hunk {
            is_argument: false,
            ..place.clone()
        };
        let is_split = match sides {
            [Some(old), Some(new)] if self.seen.len() < MOST_STEPS => self.split(old, new, &inside),
            _ => false,
        };
        if !is_split {
            self.found.push(hunk());
        }
    }

    fn pair(&mut self, old: Term, new: Term, place: &Hunk) {
        self.compare([Some(old), Some(new)], place);
    }

    /// Compares the parts of two terms, unless they are of different forms or one may hide another.
    fn split(&mut self, old: Term, new: Term, place: &Hunk) -> bool {
        let terms = self.terms;
        let (ours, theirs) = (terms.parts(old), terms.parts(new));
        let pairs = || ours.iter().copied().zip(theirs.iter().copied());
        let chosen_by = |of: &dyn Fn(&Terms, &[Term]) -> Uses| {
            place.chosen_by(&of(terms, &ours).and(&of(terms, &theirs)))
        };
        match (terms.operation(old), terms.operation(new)) {
            // The plan changes it, whether or not its text does.
            (_, Operation::Changed) if old != theirs[0] => {
                self.pair(old, theirs[0], &place.chosen_by(&terms.uses(theirs[1])));
            }
            (one, other) if one != other => return false,
            // An item that is put into a list moves the others, and alters none.
            (Operation::OneOf, _)
                if ours
                    .iter()
                    .step_by(2)
                    .all(|it| matches!(terms.operation(*it), Operation::Scalar(_))) =>
            {
                let [old, new] =
                    [&ours, &theirs].map(|it| it.iter().copied().skip(1).step_by(2).collect_vec());
                for sides in aligned(&old, &new).filter(|it| !it.contains(&None)) {
                    self.compare(sides, place);
                }
            }
            (Operation::Object | Operation::Block | Operation::OneOf, _) => {
                self.entries(old, new, place);
            }
            (Operation::List, _) => self.sequences(&ours, &theirs, place),
            (Operation::Call(name), _) if ["merge", "concat"].contains(&name.as_str()) => {
                self.sequences(&ours, &theirs, place);
            }
            _ if ours.len() != theirs.len() => return false,
            (Operation::Template, _) if !terms.always_differ(old, new) => {
                pairs().for_each(|(old, new)| self.pair(old, new, place));
            }
            (Operation::Resource(_), _) => {
                pairs().for_each(|(old, new)| self.as_values(old, new, place));
            }
            (Operation::Call(name), _)
                if is_carrier(name) || TRANSPARENT.contains(&name.as_str()) =>
            {
                // Only `element` has an argument that chooses.
                let choosing = ours.get(1).filter(|_| name == "element");
                let choosers = choosing.map(|it| self.terms.inspection(*it));
                let place = place.chosen_by(&choosers.unwrap_or_default());
                pairs().for_each(|(old, new)| self.as_values(old, new, &place));
            }
            (Operation::Index | Operation::Element, _) if ours[1..] == theirs[1..] => {
                // Which part of an unknown is read tells one use of it from another.
                if terms.source(ours[0]).or(terms.source(theirs[0])).is_some() {
                    return false;
                }
                self.pair(ours[0], theirs[0], place);
            }
            (Operation::Conditional, _) => {
                let place = chosen_by(&|terms, parts| terms.condition(parts[0]));
                if ours[0] != theirs[0] {
                    return false;
                }
                pairs().for_each(|(old, new)| self.pair(old, new, &place));
            }
            (Operation::Pick, _) if ours[0] == theirs[0] => {
                let place = chosen_by(&|terms, parts| terms.choice(parts));
                pairs().for_each(|(old, new)| self.pair(old, new, &place));
            }
            (Operation::For, _) => {
                let each = chosen_by(&|terms, parts| terms.repetition(parts));
                let kept = chosen_by(&|terms, parts| terms.condition(parts[3]));
                self.pair(ours[0], theirs[0], &kept);
                (pairs().skip(1)).for_each(|(old, new)| self.pair(old, new, &each));
            }
            (Operation::File, _) if ours[0] == theirs[0] => {
                let place = chosen_by(&|terms, parts| terms.path(parts[0]));
                self.pair(ours[1], theirs[1], &place);
            }
            (Operation::Try, _) => {
                let mut place = place.clone();
                for (old, new) in pairs() {
                    self.pair(old, new, &place);
                    place = place.chosen_by(&self.terms.success(new));
                }
            }
            _ => return false,
        }
        true
    }

    /// For parts that may be another block's, whose arguments are no part of this one's path.
    fn as_values(&mut self, old: Term, new: Term, place: &Hunk) {
        let before = self.found.len();
        self.pair(old, new, place);
        for hunk in &mut self.found[before..] {
            (hunk.path, hunk.is_argument) = (place.path.clone(), false);
        }
    }

    fn entries(&mut self, old: Term, new: Term, place: &Hunk) {
        let terms = self.terms;
        let mut by_key: BTreeMap<Term, [Option<Term>; 2]> = BTreeMap::new();
        for (side, term) in [old, new].into_iter().enumerate() {
            for [key, value] in terms.entries(term) {
                by_key.entry(key).or_default()[side] = Some(value);
            }
        }
        for (key, sides) in by_key.into_iter().filter(|(_, [old, new])| old != new) {
            let mut place = place.chosen_by(&self.terms.uses(key));
            match terms.operation(old) {
                // A new entry is a new turn of the loop, and alters none of the others.
                Operation::OneOf if sides.contains(&None) => continue,
                Operation::Block => {
                    place.path.extend(terms.literal(key).map(str::to_owned));
                    place.is_argument = true;
                }
                _ => {}
            }
            self.compare(sides, &place);
        }
    }

    fn sequences(&mut self, old: &[Term], new: &[Term], place: &Hunk) {
        aligned(old, new).for_each(|sides| self.compare(sides, place));
    }
}

/// Each item with the one that takes its place, if any does.
fn aligned<'a>(old: &'a [Term], new: &'a [Term]) -> impl Iterator<Item = [Option<Term>; 2]> + 'a {
    let steps = capture_diff_slices(Algorithm::Myers, old, new).into_iter();
    let items = steps.flat_map(|it| old[it.old_range()].iter().zip_longest(&new[it.new_range()]));
    items
        .map(EitherOrBoth::left_and_right)
        .map(|(old, new)| [old.copied(), new.copied()])
}
