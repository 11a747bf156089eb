//! Keeps a comment to one screen, by folding what does not fit.

use itertools::Itertools;

use super::document::{Block, Document, Line};

/// Of a comment on a desktop's screen. The gap after a block counts as a row.
const ROWS: usize = 45;
const COLUMNS: usize = 100;
const FOLDED: usize = 2;

impl Document {
    /// A section folds under its heading, so one without a heading stays open.
    /// None is given more than half of the screen while another has to fold.
    pub(super) fn on_one_screen(mut self) -> Self {
        let mut excess = (self.sections.iter())
            .map(|(_, it)| height(it))
            .sum::<usize>()
            .saturating_sub(ROWS);
        let least_wanted = (self.sections.iter_mut())
            .sorted_by_key(|(priority, it)| (height(it) > ROWS / 2, *priority))
            .rev();
        for (_, blocks) in least_wanted {
            if let (1.., [Block::Heading(heading), rest @ ..]) = (excess, blocks.as_slice()) {
                excess = excess.saturating_sub(height(blocks).saturating_sub(FOLDED));
                *blocks = vec![Block::Details(heading.clone(), rest.to_vec())];
            }
        }
        self
    }
}

fn height(blocks: &[Block]) -> usize {
    let wrapped = |lines: &[Line]| {
        let spans = lines.iter().flat_map(|it| &it.0);
        let width: usize = spans.map(|it| it.1.chars().count()).sum();
        width.div_ceil(COLUMNS).max(1)
    };
    let one = |line| wrapped(std::slice::from_ref(line));
    let rows = blocks.iter().map(|block| match block {
        Block::Title(_, it) | Block::Heading(it) | Block::Paragraph(it) | Block::Details(it, _) => {
            one(it)
        }
        Block::Code(it) | Block::Diagram(it) => it.text.lines().count(),
        Block::List(items) => items.iter().map(one).sum(),
        Block::Table(_, rows) => 1 + rows.iter().map(|it| wrapped(it)).sum::<usize>(),
    });
    rows.sum::<usize>() + blocks.len()
}
