//! A document as text for a terminal or a log.

use console::{Alignment, measure_text_width, pad_str};
use itertools::Itertools;

use super::document::{Block, Document, Line, Span, Style, Tone};
use crate::text::harmless::without_commands;

/// A longer cell runs over instead of pushing its column aside.
const WIDEST_COLUMN: usize = 48;

impl Document {
    pub(crate) fn to_text(&self, colour: bool) -> String {
        let pen = Pen(console::Style::new().force_styling(colour));
        let blocks = self.sections.iter().flat_map(|(_, blocks)| blocks);
        without_commands(&(pen.blocks(blocks) + "\n"))
    }
}

struct Pen(console::Style);

impl Pen {
    /// What belongs to a heading follows it with no blank line.
    fn blocks<'a>(&self, blocks: impl IntoIterator<Item = &'a Block>) -> String {
        let mut text = String::new();
        for block in blocks
            .into_iter()
            .filter(|it| !matches!(it, Block::Diagram(_)))
        {
            text += &self.block(block);
            text += if matches!(block, Block::Heading(_)) {
                "\n"
            } else {
                "\n\n"
            };
        }
        text.trim_end().to_owned()
    }

    fn block(&self, block: &Block) -> String {
        match block {
            Block::Title(tone, line) => Self(self.toned(*tone).bold()).line(line),
            Block::Heading(line) => self.bold().line(line),
            Block::Paragraph(line) => self.line(line),
            Block::Code(listing) | Block::Diagram(listing) => indented(&listing.text, "    "),
            Block::List(items) => items
                .iter()
                .map(|item| format!("  - {}", self.line(item)))
                .join("\n"),
            Block::Table(columns, rows) => self.table(columns, rows),
            Block::Details(summary, blocks) => {
                format!(
                    "{}\n{}",
                    self.bold().line(summary),
                    indented(&self.blocks(blocks), "  ")
                )
            }
        }
    }

    fn table(&self, columns: &[&'static str], rows: &[Vec<Line>]) -> String {
        let header = columns.iter().map(|&name| self.bold().line(&name.into()));
        let mut table = vec![header.collect_vec()];
        table.extend(
            rows.iter()
                .map(|row| row.iter().map(|cell| self.line(cell)).collect()),
        );
        let width = |column: usize| {
            let cells = table.iter().filter_map(|row| row.get(column));
            let widths = cells.map(|cell| measure_text_width(cell).min(WIDEST_COLUMN));
            widths.max().unwrap_or(0)
        };
        let widths = (0..columns.len()).map(width).collect_vec();
        let padded = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths);
            let mut cells = cells.map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None));
            format!("  {}", cells.join("  ")).trim_end().to_owned()
        };
        table.iter().map(padded).join("\n")
    }

    fn line(&self, line: &Line) -> String {
        line.0.iter().map(|span| self.span(span)).collect()
    }

    fn span(&self, Span(style, text): &Span) -> String {
        let pen = self.0.clone();
        match style {
            Style::Plain | Style::Issue => pen.apply_to(text).to_string(),
            Style::Strong => pen.bold().apply_to(text).to_string(),
            Style::Code => pen.cyan().apply_to(text).to_string(),
            Style::Link(address) => format!("{text}: {}", pen.underlined().apply_to(address)),
            Style::Status(tone) => self.toned(*tone).apply_to(text).to_string(),
        }
    }

    fn bold(&self) -> Self {
        Self(self.0.clone().bold())
    }

    fn toned(&self, tone: Tone) -> console::Style {
        let pen = self.0.clone();
        match tone {
            Tone::Good => pen.green(),
            Tone::Bad => pen.red(),
            Tone::Warning => pen.yellow(),
            Tone::Neutral => pen,
        }
    }
}

fn indented(text: &str, margin: &str) -> String {
    let indent = |line| format!("{margin}{line}").trim_end().to_owned();
    text.lines().map(indent).join("\n")
}
