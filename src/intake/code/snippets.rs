//! Finds the pieces of code in a report, with what the text around each calls it.

use super::blocks;
use super::blocks::{Block, joined};
use super::diff::Diff;
use crate::failure::printed::Place;
use crate::hcl::scanner::{extent, is_comment, opening};
use crate::intake::document::{Document, Fence, Role};
use crate::intake::section::Topic;
use crate::model::contained_path;
use crate::model::is_test_file;
use crate::text::ascii_pattern;

const MOST_SNIPPETS: usize = 200;
/// Far more than a report holds; laying out more would take time out of proportion.
const MOST_BLOCKS: usize = 20_000;
/// Parsed, code takes forty times its size.
const MOST_BYTES: usize = 1 << 20;
const LONGEST_LABEL: usize = 400;

#[derive(Debug)]
pub(in crate::intake) struct Snippet {
    pub(super) name: Option<String>,
    /// The line of prose, heading or comment that introduces it.
    pub(in crate::intake) label: String,
    pub(in crate::intake) topic: Topic,
    pub(in crate::intake) content: Content,
}

#[derive(Debug)]
pub(in crate::intake) enum Content {
    Blocks(Vec<Block>),
    /// Arguments or nested blocks with nothing around them: variable values, or part of a block.
    Loose(String),
    Diff(Diff),
    /// Not HCL, or not a module's: a template, a script, variable values.
    File(String),
}

impl Snippet {
    /// Its HCL without comments; of a diff, the old side and then the new.
    pub(in crate::intake) fn code(&self) -> Vec<String> {
        match &self.content {
            Content::Blocks(blocks) => vec![
                blocks
                    .iter()
                    .map(|block| blocks::without_comments(&block.text) + "\n")
                    .collect(),
            ],
            Content::Loose(text) => vec![blocks::without_comments(text)],
            Content::Diff(diff) => diff.sides().into(),
            Content::File(_) => Vec::new(),
        }
    }
}

pub(in crate::intake) fn find(document: &mut Document) -> Vec<Snippet> {
    let mut finder = Finder {
        document,
        snippets: Vec::new(),
        name: None,
        label: String::new(),
        blocks: Vec::new(),
        loose: String::new(),
        gap: String::new(),
        blocks_found: 0,
        bytes_left: MOST_BYTES,
        at: 0,
    };
    while finder.at < finder.document.lines.len()
        && finder.snippets.len() < MOST_SNIPPETS
        && finder.blocks_found < MOST_BLOCKS
    {
        finder.step();
    }
    finder.flush();
    finder.snippets
}

struct Finder<'d, 'a> {
    document: &'d mut Document<'a>,
    snippets: Vec<Snippet>,
    name: Option<String>,
    label: String,
    blocks: Vec<Block>,
    loose: String,
    /// Comments and blank lines since the last block, kept so that line numbers match the error's.
    gap: String,
    blocks_found: usize,
    bytes_left: usize,
    at: usize,
}

impl Finder<'_, '_> {
    fn step(&mut self) {
        let line = self.document.lines[self.at];
        let read = match self.document.roles[self.at] {
            Role::Unclaimed => self.code(line.text, line.place),
            Role::Heading => {
                self.introduce(line.text);
                1
            }
            Role::Marker => {
                self.flush();
                let fences = &self.document.fences;
                let opened = fences
                    .binary_search_by_key(&(self.at + 1), |fence| fence.lines.start)
                    .map(|index| fences[index].clone());
                1 + opened.map_or(0, |fence| self.whole_fence(&fence))
            }
            _ => {
                self.flush();
                self.name = None;
                1
            }
        };
        self.at += read;
    }

    /// Takes a fence that is not to be searched for blocks, and returns its length.
    fn whole_fence(&mut self, fence: &Fence) -> usize {
        self.name = file_name(fence.language).or(self.name.take());
        if !fence
            .lines
            .clone()
            .all(|line| self.document.is_unclaimed(line))
        {
            return 0;
        }
        let lines: Vec<&str> = self.document.lines[fence.lines.clone()]
            .iter()
            .map(|line| line.text)
            .collect();
        let titled = lines
            .first()
            .filter(|first| names_file(first))
            .and_then(|first| file_name(first));
        let several = lines.iter().skip(1).any(|line| names_file(line));
        let body = &lines[usize::from(titled.is_some())..];
        let is_a_test = body
            .iter()
            .any(|it| ascii_pattern!(r#"^\s*run "[^"]+" \{"#).is_match(it));
        let name = titled
            .or(self.name.clone())
            .filter(|it| !is_a_test || is_test_file(it))
            .or_else(|| is_a_test.then(|| "main.tftest.hcl".to_owned()));
        let content = if let Some(diff) = Diff::parse(&lines, fence.language) {
            Content::Diff(diff)
        } else if !several && is_other_file(name.as_deref(), body) {
            self.name = name;
            Content::File(joined(body))
        } else {
            return 0;
        };
        self.push(content);
        self.name = None;
        self.document.claim(fence.lines.clone(), Role::Code);
        fence.lines.len()
    }

    /// A named file with no fence: its lines are indented or, for variable values, assignments.
    fn unfenced_file(&mut self, text: &str) -> Option<usize> {
        let indented = |text: &str| text.starts_with("    ") || text.starts_with('\t');
        let name = self
            .name
            .as_deref()
            .filter(|name| !text.trim().is_empty() && is_other_file(Some(name), &[text]))?;
        if name.ends_with(".tfvars") && ascii_pattern!(r"^\s*[\w-]+\s*= ").is_match(text) {
            return Some(self.loose_part());
        }
        let document = &self.document;
        let run = (self.at..)
            .take_while(|line| document.is_unclaimed(*line))
            .map(|line| document.lines[line].text);
        let lines: Vec<&str> = run
            .take_while(|text| indented(text) || text.is_empty())
            .map(|text| text.strip_prefix("    ").unwrap_or(text))
            .collect();
        if lines.is_empty() || !is_other_file(Some(name), &lines) {
            self.flush();
            self.name = None;
            return None;
        }
        self.push(Content::File(format!("{}\n", joined(&lines).trim_end())));
        self.name = None;
        self.document
            .claim(self.at..self.at + lines.len(), Role::Code);
        Some(lines.len())
    }

    fn code(&mut self, text: &str, place: Place) -> usize {
        if let Some(length) = (place == Place::Prose)
            .then(|| self.unfenced_file(text))
            .flatten()
        {
            return length;
        }
        if let Some(key) = opening(text) {
            let (text, length) = self.take_extent(place);
            let block = std::mem::take(&mut self.gap) + &text;
            if !ascii_pattern!(
                r"\(known after apply\)|= \(sensitive value\)|^\s*provider \S+ \{\s*\.\.\.\s*\}\s*$"
            )
            .is_match(&block)
            {
                self.blocks.push(Block::new(&key, &block));
                self.blocks_found += 1;
            }
            return length;
        }
        if text.trim_start().starts_with("/*") {
            let (comment, length) = self.take_extent(place);
            self.gap.push_str(&comment);
            return length;
        }
        if names_file(text) || ascii_pattern!(r"(?i)^\s*(?:#|//)\W*(?:before|after|old|new|v\d|step \d|then|initial|updated|works|fails)\b.{0,40}$").is_match(text) {
            self.introduce(text);
        } else if text.trim().is_empty() || is_comment(text) {
            if !(self.blocks.is_empty() && self.gap.is_empty() && text.trim().is_empty()) {
                self.gap.extend([text, "\n"]);
            }
        } else if is_loose_code(text, place) {
            return self.loose_part();
        } else if place == Place::Prose && text.contains(char::is_alphanumeric) {
            self.introduce(text);
        }
        1
    }

    /// The lines stay unclaimed: an output's value and a lock file look the same, and have their own readers.
    fn loose_part(&mut self) -> usize {
        let document = &self.document;
        let lines = || {
            (self.at..)
                .take_while(|line| document.is_unclaimed(*line))
                .map(|line| document.lines[line].text)
        };
        let length = extent(lines(), false).max(1);
        let part = joined(&lines().take(length).collect::<Vec<_>>());
        // A block inside a wrapper, as in a test's source, is still a block.
        if part
            .lines()
            .skip(1)
            .any(|line| line.contains("resource \"") && opening(line).is_some())
            && length > 1
        {
            let inner = blocks::blocks(&part);
            self.blocks_found += inner.len();
            self.blocks.extend(inner.into_iter().take(MOST_BLOCKS));
        } else {
            self.loose.push_str(&part);
        }
        length
    }

    fn take_extent(&mut self, place: Place) -> (String, usize) {
        let document = &self.document;
        // `## Note` inside a block is a comment.
        let inside = |line: &usize| match document.roles.get(*line) {
            Some(Role::Unclaimed) => true,
            Some(Role::Heading) => document.lines[*line].text.starts_with([' ', '\t']),
            _ => false,
        };
        let lines = || {
            (self.at..)
                .take_while(inside)
                .map(|line| document.lines[line].text)
        };
        let length = extent(lines(), place == Place::Prose).max(1);
        let text = joined(&lines().take(length).collect::<Vec<_>>());
        self.document.claim(self.at..self.at + length, Role::Code);
        (text, length)
    }

    fn introduce(&mut self, text: &str) {
        self.flush();
        let text = text.trim();
        text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_LABEL))..]
            .clone_into(&mut self.label);
        let about_file = text.ends_with(':') || text.split_whitespace().nth(8).is_none();
        self.name = file_name(&self.label).filter(|_| about_file);
    }

    fn flush(&mut self) {
        self.gap.clear();
        let (blocks, loose) = (
            std::mem::take(&mut self.blocks),
            std::mem::take(&mut self.loose),
        );
        if blocks.is_empty() && loose.is_empty() {
            return;
        }
        if !is_other_tool(&loose) && !blocks.iter().any(|block| &*block.key == "terraform.source") {
            if !blocks.is_empty() {
                self.push(Content::Blocks(blocks));
            }
            if !loose.is_empty() {
                self.push(Content::Loose(loose));
            }
        }
        self.name = None;
        self.label.clear();
    }

    fn push(&mut self, content: Content) {
        let bytes = match &content {
            Content::Blocks(blocks) => blocks.iter().map(|it| it.text.len()).sum(),
            Content::Loose(text) => text.len(),
            Content::Diff(diff) => diff.sides().iter().map(String::len).sum(),
            Content::File(_) => 0,
        };
        let Some(left) = self.bytes_left.checked_sub(bytes) else {
            // Loose lines of this size are a log's.
            self.document.has_too_much_code |= !matches!(content, Content::Loose(_));
            return;
        };
        self.bytes_left = left;
        let topic = self.document.section_at(self.at.saturating_sub(1)).topic;
        self.snippets.push(Snippet {
            name: self.name.clone(),
            label: self.label.clone(),
            topic,
            content,
        });
    }
}

/// Among prose, only the start of a provider's requirement is plain enough.
fn is_loose_code(text: &str, place: Place) -> bool {
    let shape = match place {
        Place::Verbatim => ascii_pattern!(r#"^\s*(?:[\w-]+\s*=[^=>]|[a-z_]+(?: "[^"]*")* \{)"#),
        _ => ascii_pattern!(r"^\s*(?:required_providers|[\w-]+ +=) \{\s*$"),
    };
    shape.is_match(text)
}

/// Terragrunt, Nomad and Packer write HCL too, and a lock file is nobody's configuration.
fn is_other_tool(loose: &str) -> bool {
    ascii_pattern!(r#"(?m)^(?:include(?: "[^"]*")? \{|inputs += |(?:dependency|generate|job|source|run|provider) "|remote_state \{)"#).is_match(loose)
}

fn is_other_file(name: Option<&str>, lines: &[&str]) -> bool {
    let module_code = || {
        lines
            .iter()
            .any(|line| ascii_pattern!(r#"^\s*(?:resource|data|module) ""#).is_match(line))
    };
    name.is_some_and(|name| !ascii_pattern!(r"\.(?:tf|tofu|lock\.hcl)$").is_match(name))
        && !module_code()
}

/// `# main.tf`, `// file: a/b.tf` or `$ cat main.tf`.
fn names_file(line: &str) -> bool {
    ascii_pattern!(r"(?i)^\s*(?:(?:#|//)[\s#=*/-]*(?:file(?:name)?:? *|in )?|(?:\S*[$>❯%] *)?cat +|==> )[\w./\\-]+\.\w+[\s#=*:<-]*$").is_match(line) && file_name(line).is_some()
}

/// The last file that the text names, if that is inside the configuration's folder.
pub(super) fn file_name(text: &str) -> Option<String> {
    let names = ascii_pattern!(
        r"[\w./\\-]*\w\.(?:tf\.json|tfvars\.json|tfvars|tftpl|tf|tofu|tpl|tmpl|json|ya?ml|txt|sh|ps1|hcl|nomad|py|js|csv|xml|toml|ini|conf|cfg|sql|md|html|pem)\b"
    );
    let name = names.find_iter(text).last()?.as_str().replace('\\', "/");
    contained_path(&name).or_else(|| name.rsplit('/').next().map(str::to_owned))
}
