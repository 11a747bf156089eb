//! The commands that a report lists, and the steps of it that cannot be followed.

use itertools::Itertools;

use crate::intake::document::Document;
use crate::intake::prose::{Verdict, verdict};
use crate::intake::section::Topic;
use crate::model::{EngineCommand, Reading};
use crate::text::{ascii_pattern, pattern};

const MOST_COMMANDS: usize = 12;
const LONGEST_LINE: usize = 1_000;

/// Those under the heading for steps, or else those anywhere but in a workaround.
pub(super) fn read(document: &Document, reading: &mut Reading) {
    let lines = document
        .unclaimed()
        .filter(|(_, line)| line.text.len() <= LONGEST_LINE)
        .map(|(index, line)| (document.section_at(index).topic, line.text));
    let lines = lines
        .filter(|(topic, _)| !matches!(topic, Topic::Workaround | Topic::Expected))
        .take(5_000)
        .collect_vec();
    let has_list = lines
        .iter()
        .any(|(topic, text)| *topic == Topic::Steps && commands_in(text).next().is_some());
    let steps = lines.iter().filter(|(topic, text)| {
        if has_list {
            *topic == Topic::Steps
        } else {
            verdict(text) != Some(Verdict::Works)
        }
    });
    let other_tool = ascii_pattern!(
        r"(?:^[\s\d.)*$>%-]*(?:[Rr]un )?`?|`)((?:aws|az|gcloud|gsutil|bq|kubectl|helm|vault|nomad|curl) [a-z-]+(?: [a-z-]+)?)"
    );
    for (topic, text) in steps {
        let outside = other_tool.captures(text).filter(|_| *topic == Topic::Steps);
        let changes_something = |it: &regex::Captures| {
            !ascii_pattern!(
                r" (?:get|list|ls|describe|show|read|status|version|login|auth|provider|resource)"
            )
            .is_match(&it[1])
        };
        reading.other_step = reading.other_step.take().or(outside
            .filter(changes_something)
            .map(|it| format!("`{}`", &it[1])));
        let before = reading.commands.len();
        for written in commands_in(text) {
            match written.parse::<EngineCommand>() {
                Ok(command) => reading.commands.push(command),
                Err(_) if is_harmless(written) => {}
                Err(_) => match written
                    .split(' ')
                    .next()
                    .and_then(|it| it.parse().ok())
                    .filter(|_| !written.contains(" -"))
                {
                    // The sentence goes on after the command.
                    Some(command) => reading.commands.push(command),
                    None => {
                        reading
                            .other_step
                            .get_or_insert(format!("`{}`", written.split(' ').take(3).join(" ")));
                    }
                },
            }
        }
        if reading.commands.len() == before + 1
            && ascii_pattern!(r"(?i)\b(?:twice|two times)\b").is_match(text)
        {
            reading.commands.extend(reading.commands.last().cloned());
        }
    }
    let listed = lines.iter().filter(|(topic, _)| *topic == Topic::Steps);
    let last = listed.flat_map(|(_, text)| commands_in(text)).last();
    if let Some(last) = last.filter(|it| is_the_one_that_fails(it, reading)) {
        let name = last.split(' ').take(2).join(" ");
        reading.other_step.get_or_insert(format!("`{name}`"));
    }
    if !has_list {
        // Prose names the same command again as it tells what happened.
        let is_repeated =
            ascii_pattern!(r"(?i)\b(?:twice|again|second|once more)\b").is_match(&reading.prose);
        if !is_repeated {
            reading.commands = std::mem::take(&mut reading.commands)
                .into_iter()
                .unique_by(ToString::to_string)
                .collect();
        }
    }
    if reading.commands.len() > MOST_COMMANDS {
        reading.commands.clear();
        reading
            .other_step
            .get_or_insert(format!("more than {MOST_COMMANDS} commands"));
    }
    let by_hand = pattern!(
        r"(?i)\b(?:manually (?:delet|remov|chang|modif|edit|updat|creat)|(?:delet|remov|chang|modif|edit|updat)\w+ [^.\n]{0,50}(?:manually|by hand|out.of.band|outside (?:of )?(?:terraform|tofu|opentofu)|(?:in|from|via|through) the (?:\w+ )?(?:console|portal|UI)\b))"
    );
    if by_hand.is_match(&reading.prose) {
        reading
            .other_step
            .get_or_insert("a change made outside the engine".to_owned());
    }
}

/// Each from its verb on. One in a sentence counts only between backticks, or if it is a bare verb.
fn commands_in(line: &str) -> impl Iterator<Item = &str> {
    let command = ascii_pattern!(
        r"(?:(?:^[\s\d.)*$>%❯-]*(?:[Rr]un )?|`|&& |; |[$%>] )(?:[A-Z_]+=\S+ )*(?:\./)?(?:[Tt]erraform|tofu|tf)(?:[_-]?v?\d[\d.]*)?(?:\.exe)? +([a-z][^`&;|#(>]*))|\b(?:[Tt]erraform|tofu) (plan|apply|destroy|refresh|validate|test)\b"
    );
    command.captures_iter(line).map(|it| {
        it.extract::<1>().1[0]
            .trim()
            .trim_end_matches(['.', ',', ':'])
    })
}

/// It changes nothing that a run here would see, or it is no command at all.
fn is_harmless(command: &str) -> bool {
    !ascii_pattern!(r"^(?:validate|plan|apply|destroy|refresh|test|import|(?:un)?taint|console|query|state (?:mv|rm|push|replace-provider))\b").is_match(command)
}

/// For the last of a list. One that prints the state only shows what the others did, if there are any.
fn is_the_one_that_fails(command: &str, reading: &Reading) -> bool {
    match command.split(' ').next() {
        Some(
            "fmt" | "graph" | "providers" | "workspace" | "metadata" | "modules" | "force-unlock",
        ) => true,
        Some("output" | "show" | "state") => reading.commands.is_empty(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    fn steps(text: &str) -> (String, Option<String>) {
        let reading = crate::intake::read(text);
        (reading.commands.iter().join("; "), reading.other_step)
    }

    #[test]
    fn lists_shell_lines_and_prose_give_their_commands() {
        let listed = "I ran `terraform plan`.\n### Steps to Reproduce\n1. `terraform init`\n2. Run terraform apply and wait\n3. `tofu import a_b.c 'x y'`\n4. terraform destroy twice\n";
        assert_eq!(
            steps(listed),
            (
                "apply; import a_b.c 'x y'; destroy; destroy".to_owned(),
                None
            )
        );
        assert_eq!(
            steps("```\n$ TF_LOG=debug terraform plan -out p && terraform apply p\n```").0,
            "plan; apply p"
        );
    }

    #[test]
    fn a_step_that_cannot_be_followed_is_named() {
        let step = |line: &str| {
            steps(&format!(
                "### Steps to Reproduce\n1. `terraform apply`\n2. `{line}`\n"
            ))
            .1
        };
        assert_eq!(
            step("aws iam attach-user-policy --user-name a").unwrap(),
            "`aws iam attach-user-policy`"
        );
        assert_eq!(step("terraform state push a").unwrap(), "`state push a`");
        assert_eq!(
            step("terraform providers lock").unwrap(),
            "`providers lock`"
        );
        assert_eq!(step("kubectl get pods"), None);
        assert_eq!(step("terraform output"), None);
    }
}
