//! A document as GitHub's Markdown, within a size.

mod inline;

use itertools::Itertools;

use self::inline::{Place, backticks_longer_than, symbol};
use super::document::{Block, Document, Line, Listing};
use crate::report::document::Priority;
use crate::text::harmless::without_commands;

const SHORTENED: &str = "_Shortened to fit. The JSON report has everything._\n";

/// How much of each part is shown.
#[derive(Clone, Copy)]
struct Allowance {
    line_bytes: usize,
    code_bytes: usize,
    items: usize,
}

const ALLOWANCES: [Allowance; 6] = [
    Allowance::of(200, 300, 4),
    Allowance::of(400, 1_500, 12),
    Allowance::of(1_000, 6_000, 50),
    Allowance::of(2_000, 20_000, 200),
    Allowance::of(8_000, 100_000, 1_000),
    Allowance::WHOLE,
];

impl Document {
    /// Finished Markdown is never cut. Every section that can gets a little room, in order of
    /// priority, and then more, the essential ones first, so that one long section cannot push out the rest.
    pub(crate) fn to_markdown(&self, budget: usize) -> String {
        let sections = self.sections.iter();
        let whole = sections
            .map(|(_, blocks)| Allowance::WHOLE.blocks(blocks))
            .join("");
        if whole.len() <= budget {
            return format!("{}\n", whole.trim_end());
        }
        let Some(mut room) = budget.checked_sub(SHORTENED.len()) else {
            return String::new();
        };
        let mut order = (0..self.sections.len()).collect_vec();
        order.sort_by_key(|&index| self.sections[index].0);
        let mut shown = vec![String::new(); order.len()];
        let [little, more @ ..] = ALLOWANCES;
        let mut show = |index: usize, allowance: Allowance| {
            let longer = allowance.blocks(&self.sections[index].1);
            let left = (room + shown[index].len()).checked_sub(longer.len());
            left.map(|left| (room, shown[index]) = (left, longer))
                .is_some()
        };
        let (essential, rest): (Vec<_>, Vec<_>) = order
            .into_iter()
            .take_while(|index| show(*index, little))
            .partition(|index| self.sections[*index].0 == Priority::Essential);
        for sections in [essential, rest] {
            for (allowance, index) in more.into_iter().cartesian_product(sections) {
                show(index, allowance);
            }
        }
        shown.concat() + SHORTENED
    }
}

impl Allowance {
    const WHOLE: Self = Self::of(usize::MAX, usize::MAX, usize::MAX);

    const fn of(line_bytes: usize, code_bytes: usize, items: usize) -> Self {
        Self {
            line_bytes,
            code_bytes,
            items,
        }
    }

    /// Each block ends with a blank line.
    fn blocks(self, blocks: &[Block]) -> String {
        let most = self.items.saturating_mul(2);
        let shown = blocks.iter().take(most).map(|block| self.block(block));
        let rest = (blocks.len() > most).then(|| "…".to_owned());
        let blocks = shown.chain(rest).map(|block| block + "\n\n").join("");
        without_commands(&blocks)
    }

    fn block(self, block: &Block) -> String {
        let flowing = |line: &Line| self.line(line, Place::Flow);
        match block {
            Block::Title(tone, line) => format!("### {}{}", symbol(*tone), flowing(line)),
            Block::Heading(line) => format!("#### {}", flowing(line)),
            Block::Paragraph(line) => flowing(line),
            // Half a diagram draws nothing.
            Block::Diagram(listing) if listing.text.len() > self.code_bytes => String::new(),
            Block::Code(listing) | Block::Diagram(listing) => self.code(listing),
            Block::List(items) => self.rows(items, |item| format!("- {}", flowing(item))),
            Block::Table(columns, rows) => {
                let row = |cells: &Vec<Line>| {
                    let mut cells = cells.iter().map(|cell| self.line(cell, Place::Cell));
                    format!("| {} |", cells.join(" | "))
                };
                let rule = "|---".repeat(columns.len());
                let columns = columns.join(" | ");
                format!("| {columns} |\n{rule}|\n{}", self.rows(rows, row))
            }
            Block::Details(summary, blocks) => format!(
                "<details><summary>{}</summary>\n\n{}</details>",
                self.line(summary, Place::Html),
                self.blocks(blocks)
            ),
        }
    }

    fn line(self, line: &Line, place: Place) -> String {
        inline::render(&line.cut(self.line_bytes), place)
    }

    fn rows<T>(self, rows: &[T], render: impl Fn(&T) -> String) -> String {
        let shown = rows.iter().take(self.items).map(render).join("\n");
        match rows.len().saturating_sub(self.items) {
            0 => shown,
            more => format!("{shown}\n\n… and {more} more."),
        }
    }

    /// Keeps both ends of a long listing: an error's cause often comes last.
    fn code(self, Listing { language, text }: &Listing) -> String {
        let text = if text.len() <= self.code_bytes {
            text.clone()
        } else {
            let head = &text[..text.floor_char_boundary(self.code_bytes / 3 * 2)];
            let tail = &text[text.ceil_char_boundary(text.len() - self.code_bytes / 3)..];
            format!("{head}\n[… left out …]\n{tail}")
        };
        let fence = backticks_longer_than(&text, 3);
        format!("{fence}{language}\n{text}\n{fence}")
    }
}
