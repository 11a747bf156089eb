//! Looks in a provider's repository for what bears on a report. The repository is read, and never run.

mod examples;

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use crate::failure::signature::Resource;
use crate::git::History;
use crate::model::{Reading, bad_input};
use crate::report::{Lead, LeadKind, MOST_LEADS};
use crate::text::pattern;
use crate::verdict::leads::Clues;
use crate::verdict::leads::changelog::{
    is_a_changelog, later_entries, next_fix, references, upgrade_guide,
};
use crate::verdict::leads::source::{self, Registered, SourceLine};

const NEXT_FIX: &str = "the resource's next fix, which may be for another fault: ";

#[derive(Debug)]
pub(crate) struct ProviderRepository {
    history: History,
    tip: String,
    provider: String,
    /// Its page, if it is on GitHub.
    home: Option<String>,
}

impl ProviderRepository {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let history = History::open(folder)?;
        let tip = history.commit("HEAD").unwrap_or_default();
        let manifest = history.file(&tip, "go.mod").unwrap_or_default();
        let module =
            pattern!(r"(?m)^module\s+(\S*terraform-provider-([\w-]+))").captures(&manifest);
        let module = module.ok_or_else(|| {
            bad_input(format!(
                "{} is not a provider's repository: its go.mod names no terraform-provider-NAME",
                folder.display()
            ))
        })?;
        Ok(Self {
            home: module[1]
                .starts_with("github.com/")
                .then(|| format!("https://{}", &module[1])),
            provider: module[2].to_owned(),
            history,
            tip,
        })
    }

    /// `seen` is the error of a run, if that is the reported one.
    pub(super) fn leads(&self, reading: &Reading, seen: Option<&str>) -> Result<Vec<Lead>> {
        let mut clues = Clues::of(reading, &self.provider, seen);
        let tag = clues
            .release
            .as_ref()
            .filter(|it| self.history.release(it).is_some());
        let tag = tag.map(|it| format!("v{it}"));
        let newest = self.history.paths(&self.tip)?;
        let reported = tag.as_ref().map(|it| self.history.paths(it)).transpose()?;
        let paths = reported.as_ref().unwrap_or(&newest);
        let commit = tag.as_ref().unwrap_or(&self.tip);
        clues.find_resources(&self.provider, paths);
        let own = clues
            .resources
            .iter()
            .map(|it| self.files_of(it, commit, paths));
        let own: Vec<_> = own.flatten_ok().try_collect()?;
        let renamed = (clues.resources.iter()).flat_map(|it| source::files_of(it, &newest));
        let files = renamed.chain(own.clone()).unique().collect_vec();
        let own_lines = own.iter().map(|it| self.lines(commit, it));
        let own_lines: Vec<_> = own_lines.flatten_ok().try_collect()?;
        clues.add_declared(&own_lines);

        let mut leads = self.in_source(&clues, commit, paths, &own_lines)?;
        let (notes, known) = self.in_changelogs(&clues, &newest)?;
        leads.extend(notes);
        if let Some(tag) = tag.filter(|_| !own.is_empty()) {
            let alike = self.in_commits(&clues, &tag, &files, &known)?;
            if alike.is_none() && known.is_empty() {
                leads.extend(self.next_commit(&clues, &tag, &own)?);
            }
            leads.extend(alike);
            leads.extend(self.since_it_worked(&clues, &tag, &own)?);
        }
        leads.truncate(MOST_LEADS);
        Ok(leads)
    }

    fn files_of<'a>(
        &self,
        resource: &Resource,
        commit: &str,
        paths: &'a [String],
    ) -> Result<Vec<&'a String>> {
        let named = source::files_of(resource, paths);
        if !named.is_empty() {
            return Ok(named);
        }
        let quoting = self.search(commit, &[format!("\"{}\"", resource.type_name)])?;
        let file = match quoting
            .iter()
            .find_map(|it| source::registered(resource, it))
        {
            Some(Registered::In(file)) => Some(file.to_owned()),
            Some(Registered::By(opening)) => {
                self.search(commit, &[opening])?.pop().map(|it| it.file)
            }
            None => None,
        };
        Ok(paths
            .iter()
            .filter(|it| Some(*it) == file.as_ref())
            .collect())
    }

    fn at(&self, kind: LeadKind, text: String, (commit, file, line): (&str, &str, usize)) -> Lead {
        // Only the plain view of a Markdown file has its lines.
        let view = if file.ends_with(".go") {
            ""
        } else {
            "?plain=1"
        };
        Lead {
            kind,
            text,
            url: (self.home.as_ref()).map(|it| format!("{it}/blob/{commit}/{file}{view}#L{line}")),
            file: Some(file.to_owned()),
            line: Some(line),
        }
    }

    fn lines(&self, commit: &str, file: &str) -> Result<Vec<SourceLine>> {
        let line = |(index, text): (usize, &str)| SourceLine {
            file: file.to_owned(),
            line: index + 1,
            text: text.to_owned(),
        };
        Ok(self
            .history
            .file(commit, file)?
            .lines()
            .enumerate()
            .map(line)
            .collect())
    }

    fn search(&self, commit: &str, phrases: &[String]) -> Result<Vec<SourceLine>> {
        let found = self.history.search_go(commit, phrases)?.into_iter();
        Ok(found
            .map(|(file, line, text)| SourceLine { file, line, text })
            .collect())
    }

    fn in_source(
        &self,
        clues: &Clues,
        commit: &str,
        paths: &[String],
        own_lines: &[SourceLine],
    ) -> Result<Vec<Lead>> {
        let lead = |what: &str, it: SourceLine| {
            let text = format!("{what}: `{}`", it.text.trim().replace('`', "'"));
            self.at(LeadKind::Source, text, (commit, &it.file, it.line))
        };
        if clues.panic.is_some() {
            // A line's number means nothing at another commit.
            let place = source::place_of_panic(clues, paths).filter(|_| commit != self.tip);
            let Some((file, number)) = place else {
                let opening = Vec::from_iter(source::panicking_function(clues));
                let only = self.search(commit, &opening)?.into_iter().exactly_one();
                return Ok(Vec::from_iter(only.map(|it| lead("It panics in", it))));
            };
            let line = self
                .lines(commit, file)?
                .into_iter()
                .find(|it| it.line == number);
            return Ok(Vec::from_iter(line.map(|it| lead("It panics at", it))));
        }
        let own = own_lines.iter().map(|it| &it.file).dedup().collect_vec();
        let found = self.search(commit, &source::phrases(clues))?;
        let writers = source::writers(
            clues,
            own_lines.iter().cloned().chain(found).collect(),
            &own,
        );
        let declaration = source::declaration(clues, own_lines);
        let in_its_file = (declaration.map(|it| lead("The argument is declared by", it)))
            .or_else(|| {
                source::operation(clues, own_lines).map(|it| lead("What fails is done by", it))
            })
            .filter(|_| !writers.iter().any(|it| own.contains(&&it.file)));
        let writers = writers
            .into_iter()
            .map(|it| lead("The error has the words of", it));
        Ok(writers.chain(in_its_file).take(2).collect())
    }

    /// With the pull requests that those name.
    fn in_changelogs(&self, clues: &Clues, paths: &[String]) -> Result<(Vec<Lead>, Vec<String>)> {
        let read = |path: &String| anyhow::Ok((path.clone(), self.history.file(&self.tip, path)?));
        let files: Vec<_> = paths
            .iter()
            .filter(|it| is_a_changelog(it))
            .map(read)
            .try_collect()?;
        let (mut leads, mut known) = (Vec::new(), Vec::new());
        if let Some(guide) = upgrade_guide(clues, paths) {
            let lines = self.lines(&self.tip, guide)?;
            let heading = lines
                .iter()
                .find(|it| it.text.starts_with('#') && clues.names_a_resource(&it.text));
            leads.extend(heading.map(|it| {
                let text = format!(
                    "The upgrade guide has a section on {}",
                    it.text.trim_start_matches(['#', ' '])
                );
                self.at(LeadKind::Changelog, text, (&self.tip, guide, it.line))
            }));
        }
        let mut entries = later_entries(clues, &files);
        entries.truncate(2);
        let next = next_fix(clues, &files).filter(|it| !entries.contains(it));
        let next = next.map(|it| (it, NEXT_FIX));
        for (entry, why) in entries.into_iter().map(|it| (it, "")).chain(next) {
            let text = format!("{}: {why}{}", entry.release, entry.text);
            leads.push(self.at(
                LeadKind::Changelog,
                text,
                (&self.tip, entry.file, entry.line),
            ));
            known.extend(entry.references);
        }
        Ok((leads, known))
    }

    fn in_commits(
        &self,
        clues: &Clues,
        tag: &str,
        files: &[&String],
        known: &[String],
    ) -> Result<Option<Lead>> {
        let commits = self.history.touching(files, tag, &self.tip)?.into_iter();
        // The newest comes first, so the last of the likest is the soonest.
        let likest = commits
            .filter_map(|it| Some((clues.likeness(&it.1)?, it)))
            .max_by_key(|(score, _)| *score);
        let is_near = |(score, (commit, _)): &(usize, (String, String))| {
            let release = self.history.first_release_with(commit);
            let release = release.and_then(|it| it.parse().ok());
            release.is_none_or(|it| clues.is_near_enough(*score, &it))
        };
        let unlisted = likest
            .filter(is_near)
            .map(|(_, it)| it)
            .filter(|(_, it)| !references(it).iter().any(|it| known.contains(it)));
        Ok(unlisted.map(|(commit, subject)| self.of_commit(&commit, &subject)))
    }

    /// For a fix that the changelog leaves out.
    fn next_commit(&self, clues: &Clues, tag: &str, own: &[&String]) -> Result<Option<Lead>> {
        let Some(next) = clues.next_minor().and_then(|it| self.history.release(&it)) else {
            return Ok(None);
        };
        let only = self.history.touching(own, tag, &next)?.into_iter();
        let fix = only.exactly_one().ok();
        let fix = fix.filter(|(_, it)| pattern!(r"(?i)\bfix").is_match(it));
        Ok(fix.map(|(commit, subject)| self.of_commit(&commit, &format!("{NEXT_FIX}{subject}"))))
    }

    fn since_it_worked(&self, clues: &Clues, tag: &str, own: &[&String]) -> Result<Option<Lead>> {
        let worked = clues.earlier.as_ref();
        let Some((worked, from)) = worked.and_then(|it| Some((it, self.history.release(it)?)))
        else {
            return Ok(None);
        };
        let only = self.history.touching(own, &from, tag)?.into_iter();
        Ok(only.exactly_one().ok().map(|(commit, subject)| {
            let text = format!("the only change to the resource's file since {worked}: {subject}");
            self.of_commit(&commit, &text)
        }))
    }

    fn of_commit(&self, commit: &str, text: &str) -> Lead {
        let release = self.history.first_release_with(commit);
        Lead {
            kind: LeadKind::Commit,
            text: format!("{}: {text}", release.as_deref().unwrap_or("Not released")),
            url: self.home.as_ref().map(|it| format!("{it}/commit/{commit}")),
            file: None,
            line: None,
        }
    }
}
