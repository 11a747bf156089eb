//! The lines of a provider's Go source that a failure comes from.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Clues;
use crate::failure::signature::Resource;
use crate::model::name_of;
use crate::text::pattern;

/// Of the characters that a format has besides its verbs. A resource's own file needs fewer.
const FEWEST_IN_OWN_FILE: usize = 9;
const FEWEST_ELSEWHERE: usize = 24;
const MOST_PHRASES: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SourceLine {
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) text: String,
}

impl SourceLine {
    /// The argument whose schema it opens.
    pub(super) fn declared(&self) -> Option<&str> {
        let opening = pattern!(r#"^\s*"(\w+)":\s+(?:\{|[\w.&]+[({])"#).captures(&self.text)?;
        Some(opening.get(1)?.as_str())
    }
}

/// Providers name a resource's file after its type, with or without their own name and the word "resource".
pub(crate) fn files_of<'a>(resource: &Resource, paths: &'a [String]) -> Vec<&'a String> {
    let bare = resource.type_name.split_once('_').map_or("", |(_, it)| it);
    let fit = |path: &String| {
        let name = name_of(path)
            .strip_suffix(".go")
            .filter(|_| !path.starts_with("vendor/"))?;
        let is_data = name.contains("data_source");
        let name =
            pattern!(r"^(?:resource|data_source)_(?:arm_)?|_(?:resource|data_source)(?:_gen)?$")
                .replace_all(name, "");
        let folder = path.rsplit('/').nth(1).unwrap_or_default();
        let is_named = [&resource.type_name, bare].contains(&&*name)
            || format!("{folder}{name}").replace('_', "") == bare.replace('_', "");
        is_named.then_some(is_data == resource.is_data)
    };
    let named = paths.iter().filter_map(|it| Some((it, fit(it)?)));
    named
        .max_set_by_key(|(_, is_of_its_mode)| *is_of_its_mode)
        .into_iter()
        .map(|(it, _)| it)
        .take(3)
        .collect()
}

/// For a file that is named otherwise: where a line that quotes the type leads. A method that returns the type is in
/// the file itself, and the provider's table names a function that is.
pub(crate) fn registered<'a>(resource: &Resource, line: &'a SourceLine) -> Option<Registered<'a>> {
    let found =
        pattern!(r#"^\s*(?:return "\w+"$|"\w+":\s+(?:\w+\.)?(\w+)\(\),)"#).captures(&line.text)?;
    let is_data = |text: &str| pattern!(r"(?i)data_?source").is_match(text);
    match found.get(1).map(|it| it.as_str()) {
        Some(name) => {
            (is_data(name) == resource.is_data).then(|| Registered::By(format!("func {name}(")))
        }
        None => (is_data(&line.file) == resource.is_data).then_some(Registered::In(&line.file)),
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Registered<'a> {
    In(&'a str),
    /// How the function's declaration begins.
    By(String),
}

/// Runs of its errors' words that a format may hold, to search the source for.
pub(crate) fn phrases(clues: &Clues) -> Vec<String> {
    let runs = clues
        .errors
        .iter()
        .flat_map(|it| pattern!(r"[A-Za-z]+(?: [A-Za-z]+){2,}").find_iter(it));
    let words = runs.map(|it| it.as_str().split(' ').collect_vec());
    let phrases = words.flat_map(|it| {
        it.windows(3)
            .step_by(2)
            .map(|it| it.join(" "))
            .collect_vec()
    });
    phrases
        .filter(|it| it.len() >= 12)
        .unique()
        .take(MOST_PHRASES)
        .collect()
}

/// How many characters of the error one of the line's strings writes.
fn written(line: &str, error: &str) -> usize {
    let literals = pattern!(r#""((?:[^"\\]|\\.)*)"|`([^`]*)`"#).captures_iter(line);
    let lengths = literals.filter_map(|literal| {
        let format = literal.extract::<1>().1[0].replace("\\\"", "\"");
        let pieces = pattern!(r"%[-+#\d.\[\]]*[a-zA-Z]|\\[nt]")
            .split(&format)
            .map(str::trim);
        let mut rest = error;
        let found = pieces.map(|piece| {
            rest = &rest[rest.find(piece)? + piece.len()..];
            Some(piece.len())
        });
        found
            .sum::<Option<usize>>()
            .filter(|_| format.contains(' '))
    });
    lengths.max().unwrap_or(0)
}

/// `own` are the files of its resources. Where many others share the best words, only one beside those counts.
pub(crate) fn writers(clues: &Clues, lines: Vec<SourceLine>, own: &[&String]) -> Vec<SourceLine> {
    let is_an_error = |it: &SourceLine| {
        !pattern!(r"^\s*(?://|log\.|tflog\.|Description:|return fmt\.Sprintf)").is_match(&it.text)
    };
    let scored = lines.into_iter().filter(is_an_error).filter_map(|line| {
        let score = clues
            .errors
            .iter()
            .map(|it| written(&line.text, it))
            .max()?;
        Some((score, line))
    });
    let (inside, outside): (Vec<_>, Vec<_>) = scored.partition(|(_, it)| own.contains(&&it.file));
    let best = |lines: Vec<(usize, SourceLine)>, fewest| {
        let enough = lines.into_iter().filter(|(score, _)| *score >= fewest);
        enough
            .unique_by(|(_, it)| (it.file.clone(), it.line))
            .max_set_by_key(|(score, _)| *score)
    };
    let mut outside = best(outside, FEWEST_ELSEWHERE);
    if outside.len() > 1 {
        let folder = |path: &str| path.rsplit_once('/').map(|(it, _)| it.to_owned());
        outside.retain(|(_, it)| own.iter().any(|own| folder(own) == folder(&it.file)));
    }
    // Every resource has a `creating %s`. At another release than the reported one, it says nothing.
    let fewest = match clues.release {
        Some(_) => FEWEST_IN_OWN_FILE,
        None => FEWEST_ELSEWHERE,
    };
    let inside = best(inside, fewest);
    let longest = inside.first().map_or(0, |(score, _)| *score);
    let outside = outside
        .into_iter()
        .exactly_one()
        .ok()
        .filter(|(score, _)| *score > longest);
    let ranked = inside
        .into_iter()
        .take(2)
        .chain(outside)
        .sorted_by_key(|(score, _)| Reverse(*score));
    ranked.map(|(_, it)| it).take(2).collect()
}

/// The line that declares the argument that an error or a plan names, for a failure that the SDK or the engine words.
pub(crate) fn declaration(clues: &Clues, own: &[SourceLine]) -> Option<SourceLine> {
    let declared = own.iter().filter_map(|line| {
        let name = line.declared().filter(|it| clues.arguments.contains(*it))?;
        Some((Reverse(name.len()), line))
    });
    declared
        .min_by_key(|(length, _)| *length)
        .map(|(_, it)| it.clone())
}

/// The function of the resource that does what failed, for an error that a library or the service words.
pub(crate) fn operation(clues: &Clues, own: &[SourceLine]) -> Option<SourceLine> {
    let verb = pattern!(
        r"(?i)(?:^|[^/\w])(?:(creat)|(updat|chang)|(delet|destroy)|(read|retriev|refresh)|(import))(?:e[sd]?|ing|ion|s)?\b"
    );
    let mut texts = clues.errors.iter().chain([&clues.title]);
    let said = texts.find_map(|it| verb.captures(it));
    let names = ["Create", "Update", "Delete", "Read", "Import"];
    let name = match &*clues.resources {
        [only] if only.is_data => "Read",
        [_] => names[said?.iter().skip(1).position(|it| it.is_some())?],
        _ => return None,
    };
    let function = pattern!(
        r"^func (?:\([^)]*\) |(?:resource|dataSource)\w*?)((?:Create|Update|Delete|Read|Import)(?:Or)?(?:Update|State|er)?)\("
    );
    let does_it = |it: &&SourceLine| {
        function
            .captures(&it.text)
            .is_some_and(|it| it[1].contains(name))
    };
    own.iter().find(does_it).cloned()
}

/// The file and line of a trace, whose path is that of the machine that built the release.
pub(crate) fn place_of_panic<'a>(
    clues: &Clues,
    paths: &'a [String],
) -> Option<(&'a String, usize)> {
    let (file, line) = clues.panic.as_ref()?.location.as_ref()?.rsplit_once(':')?;
    let file = format!("/{file}");
    let path = paths
        .iter()
        .filter(|it| file.ends_with(&format!("/{it}")))
        .max_by_key(|it| it.len())?;
    Some((path, line.parse().ok()?))
}

/// How the declaration of the function that panicked begins.
pub(crate) fn panicking_function(clues: &Clues) -> Option<String> {
    let function = name_of(clues.panic.as_ref()?.function.as_ref()?);
    Some(format!("func {}(", function.split('.').nth(1)?))
}
