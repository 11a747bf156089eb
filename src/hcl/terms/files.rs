//! The files that a path may lead to.

use std::collections::BTreeSet;

use itertools::Itertools;
use regex::Regex;
use sha2::{Digest, Sha256};

use super::Term;
use super::store::{Operation, Source, Terms};
use crate::model::{Files, is_source, name_of};
use crate::text::pattern;

/// Stands for a part of a path that is not written out.
const HOLE: &str = "\0";

/// The files other than sources that differ, and those that name one of them, as a script may.
pub(crate) fn changed_files(sides: [&Files; 2]) -> BTreeSet<String> {
    let data = || {
        let all = sides.into_iter().flat_map(Files::iter);
        all.filter(|(path, _)| !is_source(path) && !path.ends_with(".lock.hcl"))
    };
    let differing = data().filter(|(path, _)| sides[0].get(path) != sides[1].get(path));
    let differing: BTreeSet<_> = differing.map(|(path, _)| path).collect();
    let names = differing
        .iter()
        .map(|it| regex::escape(name_of(it)))
        .join("|");
    let names = regex::bytes::Regex::new(&names).ok();
    let names = names.filter(|_| !differing.is_empty());
    let naming = data().filter(|(_, text)| names.as_ref().is_some_and(|it| it.is_match(text)));
    let all = naming
        .map(|(path, _)| path)
        .chain(differing.iter().copied());
    all.map(str::to_owned).collect()
}

/// One side's files.
#[derive(Clone, Copy)]
pub(crate) struct DataFiles<'a> {
    pub(crate) files: &'a Files,
    pub(crate) changed: &'a BTreeSet<String>,
    /// Tells the sides apart where a file changes only through another.
    pub(crate) side: usize,
}

/// The end of a path, since what comes before `..` or is relative could be any folder.
fn form(path: &str, rest: &str) -> Option<Regex> {
    let path = path.rsplit("../").next().unwrap_or(path);
    let parts = path.split('/').filter(|it| !["", "."].contains(it));
    let path = parts.map(|it| it.split(HOLE).map(regex::escape).join(".*"));
    Regex::new(&format!("(?:^|/){}{rest}$", path.collect_vec().join("/"))).ok()
}

fn spelled(terms: &Terms, path: Term) -> String {
    let pieces = terms.pieces(path).into_iter();
    pieces.map(|it| terms.literal(it).unwrap_or(HOLE)).collect()
}

impl Terms {
    /// The changed files that these may read, but not through another resource.
    pub(crate) fn changed_files_in(&self, mut waiting: Vec<Term>) -> BTreeSet<String> {
        let (mut seen, mut files) = (BTreeSet::new(), BTreeSet::new());
        while let Some(term) = waiting.pop().filter(|_| !self.changed_files.is_empty()) {
            if seen.insert(term) && !matches!(self.operation(term), Operation::Resource(_)) {
                files.extend(self.changed_files.get(&term).into_iter().flatten().cloned());
                waiting.extend(self.parts(term).iter());
            }
        }
        files
    }
}

impl<'a> DataFiles<'a> {
    /// A source counts only if the path `may_be_a_source`, since one with an open end fits them all.
    fn digest(&self, terms: &mut Terms, forms: &[Regex], may_be_a_source: bool) -> Option<Term> {
        let is_meant = |path: &&String| {
            forms.iter().any(|it| it.is_match(path)) && (may_be_a_source || !is_source(path))
        };
        let paths = self.changed.iter().filter(is_meant).cloned().collect_vec();
        paths.first()?;
        let digest = Sha256::digest(format!("{}{paths:?}", self.side));
        let digest = terms.text(&hex::encode(digest));
        terms.changed_files.insert(digest, paths);
        Some(digest)
    }

    fn matching(&self, form: Option<Regex>) -> impl Iterator<Item = &'a [u8]> {
        let is_meant = move |path: &str| form.as_ref().is_some_and(|it| it.is_match(path));
        (self.files.iter()).filter_map(move |(path, it)| is_meant(path).then_some(it))
    }

    fn file(&self, terms: &mut Terms, path: Term, spelled: &str, is_listed: bool) -> Term {
        let forms = self.changed.first().and_then(|_| form(spelled, ""));
        let digest = self.digest(
            terms,
            forms.as_slice(),
            is_listed || !spelled.ends_with(HOLE),
        );
        let digest = digest.unwrap_or_else(|| terms.absent());
        terms.make(Operation::File, &[path, digest])
    }

    pub(super) fn read(&self, terms: &mut Terms, path: Term) -> Term {
        self.file(terms, path, &spelled(terms, path), false)
    }

    /// The text of the one file that a path without unknowns can lead to.
    pub(super) fn only_text(&self, terms: &Terms, path: Term) -> Option<&'a str> {
        let is_fixed = terms.uses(path).0.is_empty();
        let form = form(&spelled(terms, path), "").filter(|_| is_fixed);
        str::from_utf8(self.matching(form).exactly_one().ok()?).ok()
    }

    /// `fileset`. If the repository has none of the files, a build may make any number.
    pub(super) fn list(&self, terms: &mut Terms, folder: Term, glob: Term) -> Term {
        let slash = terms.text("/");
        let path = terms.template(&[folder, slash, glob]);
        let wildcard = pattern!(r"\*\*/?|[*?]|\{[^}]*\}|\[[^\]]*\]");
        let spelled = wildcard
            .replace_all(&spelled(terms, path), HOLE)
            .into_owned();
        let listed = self.file(terms, path, &spelled, true);
        match self.matching(form(&spelled, "")).next() {
            Some(_) => listed,
            None => terms.unknown(Source::Placeholder, "fileset(…)", &[listed]),
        }
    }

    /// A block's argument, with the changed files that it names for its provider to read.
    pub(super) fn named_by(&self, terms: &mut Terms, argument: Term) -> Term {
        if self.changed.is_empty() {
            return argument;
        }
        let values = match terms.operation(argument) {
            Operation::List => terms.parts(argument).to_vec(),
            _ => vec![argument],
        };
        let text = values.iter().map(|it| spelled(terms, *it)).join(" ");
        let paths = text.split_whitespace().filter(|word| {
            let end = name_of(word).rsplit(HOLE).next().unwrap_or_default();
            word.contains(['/', '.'])
                && end.contains(char::is_alphanumeric)
                && self.changed.iter().any(|it| it.contains(end))
        });
        let forms = paths.filter_map(|it| form(it, "(?:/.*)?")).collect_vec();
        match self.digest(terms, &forms, false) {
            Some(digest) => {
                let read = terms.make(Operation::File, &[argument, digest]);
                terms.make(Operation::List, &[argument, read])
            }
            None => argument,
        }
    }

    /// The values that complete a path to one of the files.
    pub(crate) fn completions(files: &Files, [before, after]: &[String; 2]) -> Vec<String> {
        let Some(form) = form(&format!("{before}{HOLE}{after}"), "") else {
            return Vec::new();
        };
        let Ok(form) = Regex::new(&form.as_str().replacen(".*", "([^/]+)", 1)) else {
            return Vec::new();
        };
        let found = files.iter().filter(|(path, _)| !is_source(path));
        let found = found.filter_map(|(path, _)| Some(form.captures(path)?.get(1)?.as_str()));
        found.map(str::to_owned).collect()
    }
}
