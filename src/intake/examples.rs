//! The configurations that a page of documentation shows.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::text::pattern;

/// Each code block that declares an object or a provider, with the line of its first fence.
pub(crate) fn examples(page: &str) -> Vec<(usize, String)> {
    let page = page.replace("\r\n", "\n").replace('\r', "\n");
    let (mut found, mut open) = (Vec::new(), None);
    for (event, span) in Parser::new(&page).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(kind)), _) if is_hcl(&kind) => {
                open = Some((page[..span.start].lines().count() + 1, String::new()));
            }
            (Event::Text(text), Some((_, code))) => code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => found.extend(open.take()),
            _ => {}
        }
    }
    let declares = pattern!(r#"(?m)^\s*(?:resource|data|ephemeral|provider)\s+"?[\w-]+"?.*\{"#);
    found.retain(|(_, code)| declares.is_match(code));
    found
}

fn is_hcl(kind: &CodeBlockKind) -> bool {
    let CodeBlockKind::Fenced(info) = kind else {
        return true;
    };
    pattern!(r"(?i)^\s*(?:$|(?:hcl|hcl2|terraform|tf|tofu|opentofu)\b)").is_match(info)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_that_declares_something_is_an_example() {
        let page = "# a_b\n\n```hcl\nresource \"a_b\" \"c\" {}\n```\n\n```shell\nresource \"a_b\" \"d\" {}\n```\n\n\
            ```terraform\nimport {\n}\n```\n\n~~~ Terraform title=x\ndata \"a_b\" \"e\" {\n}\n~~~\n";
        let expected = [
            (3, "resource \"a_b\" \"c\" {}\n".to_owned()),
            (16, "data \"a_b\" \"e\" {\n}\n".to_owned()),
        ];
        assert_eq!(examples(page), expected);
        for ending in ["\r\n", "\r"] {
            assert_eq!(examples(&page.replace('\n', ending)), expected);
        }
    }
}
