//! What the stand-in does with each request.

use jsonwebtoken::{Algorithm, Validation};
use serde_json::{Value, json};

use super::server::Answer;
use super::{
    ACTIONS_BOT, APP_BOT, APP_ID, MAINTAINER, MINTED_TOKEN, PERSONAL_TOKEN, READ_ONLY_TOKEN,
    Request, State, TOKEN, text, user,
};

const FORBIDDEN: &str = "Resource not accessible by integration";

fn not_found() -> Answer {
    Answer::refusal(404, "Not Found")
}

fn found(value: Option<&Value>) -> Answer {
    value.map_or_else(not_found, |value| Answer::new(200, value))
}

pub(super) fn route(state: &mut State, request: &Request) -> Answer {
    let decode = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy();
    let parts: Vec<_> = request.path.split('/').skip(1).map(decode).collect();
    let parts: Vec<&str> = parts.iter().map(AsRef::as_ref).collect();
    if let ["repos", _, _, "installation"] | ["app", ..] = parts[..] {
        return app(state, request);
    }
    let login = match request.token.as_deref() {
        None => "",
        Some(TOKEN | READ_ONLY_TOKEN) => ACTIONS_BOT,
        Some(PERSONAL_TOKEN) => MAINTAINER,
        Some(MINTED_TOKEN) => APP_BOT,
        Some(token) if state.app_tokens.iter().any(|good| good == token) => APP_BOT,
        Some(_) => return Answer::refusal(401, "Bad credentials"),
    };
    let is_bot = login.ends_with("[bot]");
    let may_write = !login.is_empty() && request.token.as_deref() != Some(READ_ONLY_TOKEN);
    match parts[..] {
        ["user"] | ["gists", _] if is_bot => Answer::refusal(403, FORBIDDEN),
        ["user"] => Answer::new(200, &user(login)),
        // It finds more than GitHub would, so the caller must tell them apart.
        ["search", "issues"] => Answer::new(200, &json!({"items": state.issues})),
        ["gists", id] => found(state.gists.get(id)),
        ["api", "graphql"] => Answer::new(200, &json!({"data": {"viewer": {"login": login}}})),
        ["repos", ..] if request.method != "GET" && !may_write => Answer::refusal(403, FORBIDDEN),
        ["repos", ..] if text(&request.body["body"]).chars().count() > 65_536 => {
            Answer::refusal(422, "Body is too long")
        }
        ["repos", _, _, "issues", "comments", id, ref rest @ ..] => {
            comment(state, request, id.parse().unwrap(), rest)
        }
        ["repos", _, _, "issues", number, ref rest @ ..] => match number.parse::<u64>() {
            Ok(number) if (1..=state.issues.len() as u64).contains(&number) => {
                issue(state, request, login, number, rest)
            }
            _ => not_found(),
        },
        ["repos", _, _, ref rest @ ..] => repository(state, request, login, rest),
        _ => not_found(),
    }
}

fn app(state: &mut State, request: &Request) -> Answer {
    let Some(key) = &state.app_key else {
        return not_found();
    };
    let token = request.token.clone().unwrap_or_default();
    let decoded = jsonwebtoken::decode::<Value>(&token, key, &Validation::new(Algorithm::RS256));
    if !decoded.is_ok_and(|token| token.claims["iss"] == APP_ID) {
        return Answer::refusal(401, "A JSON web token could not be decoded");
    }
    if request.method == "GET" {
        return Answer::new(200, &json!({"id": 5, "app_slug": "sleuth"}));
    }
    state.app_tokens_minted += 1;
    let token = format!("stand-in-installation-{}", state.app_tokens_minted);
    state.app_tokens.push(token.clone());
    let expires = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    let minted = json!({"token": token, "expires_at": expires, "permissions": {}});
    Answer::new(201, &minted)
}

fn repository(state: &mut State, request: &Request, login: &str, rest: &[&str]) -> Answer {
    let body = &request.body;
    match (request.method.as_str(), rest) {
        ("GET", ["issues" | "pulls"]) => {
            let listed = state.issues.iter().rev().filter(|issue| {
                passes(issue, request) && (rest == ["issues"] || issue["head"].is_object())
            });
            page(request, listed)
        }
        ("POST", ["issues"]) => {
            let number = state.add_issue(login, &body["title"], &body["body"]);
            state.set_labels(number, names(&body["labels"]));
            Answer::new(201, &state.issues[number as usize - 1])
        }
        ("GET", ["pulls", number]) => found(state.issues.get(number.parse::<usize>().unwrap() - 1)),
        ("GET", ["collaborators", name, "permission"]) => {
            let permission = if *name == MAINTAINER { "write" } else { "read" };
            Answer::new(200, &json!({"permission": permission}))
        }
        ("GET", ["labels", name]) if state.labels.iter().any(|label| label == name) => {
            Answer::new(200, &json!({"name": name}))
        }
        ("POST", ["labels"]) => {
            state.labels.push(text(&body["name"]));
            Answer::new(201, body)
        }
        ("GET", []) => Answer::new(200, &json!({"id": 1, "default_branch": "main"})),
        ("GET", ["actions", "artifacts"]) => {
            let named = state
                .artifacts
                .iter()
                .rev()
                .filter(|it| it["name"] == request.query["name"]);
            Answer::new(200, &json!({"artifacts": named.collect::<Vec<_>>()}))
        }
        ("GET", ["actions", "artifacts", id, "zip"]) => {
            let location = text(&state.artifacts[id.parse::<usize>().unwrap()]["location"]);
            Answer::refusal(302, "Found").with("location", location)
        }
        ("GET", ["actions", "runs", id]) => Answer::new(
            200,
            &state.artifacts[id.parse::<usize>().unwrap()]["workflow_run"],
        ),
        ("GET", ["git", "commits", sha]) => found(state.commits.get(*sha)),
        ("GET", ["commits", sha, "check-runs"]) => {
            let runs = state.check_runs.iter().rev();
            let runs: Vec<_> = runs.filter(|run| run["head_sha"] == *sha).collect();
            Answer::new(200, &json!({"total_count": runs.len(), "check_runs": runs}))
        }
        ("POST", ["check-runs"]) => {
            let mut run = body.clone();
            run["id"] = json!(state.check_runs.len());
            run["annotations"] = json!([]);
            annotate(&mut run, body);
            state.check_runs.push(run.clone());
            Answer::new(201, &run)
        }
        (method, ["check-runs", id]) => {
            let run = &mut state.check_runs[id.parse::<usize>().unwrap()];
            if method == "PATCH" {
                annotate(run, body);
            }
            Answer::new(200, run)
        }
        _ => not_found(),
    }
}

/// Annotations add up, as on GitHub.
fn annotate(run: &mut Value, body: &Value) {
    let added = body["output"]["annotations"].as_array().cloned();
    let all = run["annotations"].as_array_mut().unwrap();
    all.extend(added.unwrap_or_default());
    run["output"]["annotations_count"] = json!(all.len());
}

fn passes(issue: &Value, request: &Request) -> bool {
    let wanted = |name: &str| request.query.get(name).map(String::as_str);
    let state = wanted("state").unwrap_or("open");
    let labels = issue["labels"].as_array().unwrap();
    let from = text(&issue["head"]["repo"]["full_name"]);
    let owner = from.split('/').next().unwrap();
    (state == "all" || issue["state"] == state)
        && wanted("creator").is_none_or(|login| issue["user"]["login"] == login)
        && wanted("labels").is_none_or(|name| labels.iter().any(|label| label["name"] == name))
        && wanted("head")
            .is_none_or(|head| head == format!("{owner}:{}", text(&issue["head"]["ref"])))
}

fn issue(state: &mut State, request: &Request, login: &str, number: u64, rest: &[&str]) -> Answer {
    let mut labels = state.labels_of(number);
    match (request.method.as_str(), rest) {
        ("GET", []) => found(state.issues.get(number as usize - 1)),
        ("PATCH", []) => Answer::new(200, &state.edit_issue(number, &request.body)),
        ("GET", ["comments"]) => {
            let comments = state.comments.iter();
            page(request, comments.filter(|each| each["issue"] == number))
        }
        ("POST", ["comments"]) => {
            let body = text(&request.body["body"]);
            Answer::new(201, &state.add_comment(number, login, &body))
        }
        ("POST", ["labels"]) => {
            labels.extend(names(&request.body["labels"]));
            Answer::new(200, &state.set_labels(number, labels))
        }
        ("DELETE", ["labels", name]) if labels.iter().any(|label| label == name) => {
            labels.retain(|label| label != name);
            Answer::new(200, &state.set_labels(number, labels))
        }
        _ => not_found(),
    }
}

fn comment(state: &mut State, request: &Request, id: u64, rest: &[&str]) -> Answer {
    let Some(position) = state.comments.iter().position(|each| each["id"] == id) else {
        return not_found();
    };
    match (request.method.as_str(), rest) {
        ("PATCH", []) => {
            state.comments[position]["body"] = json!(text(&request.body["body"]).trim());
            found(state.comments.get(position))
        }
        ("DELETE", []) => Answer::new(204, &state.comments.remove(position)),
        ("POST", ["reactions"]) => {
            state.reactions.push((id, text(&request.body["content"])));
            Answer::new(201, &request.body)
        }
        _ => not_found(),
    }
}

fn names(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(text).collect()
}

fn page<'a>(request: &Request, items: impl Iterator<Item = &'a Value>) -> Answer {
    let number = |name: &str, default: usize| {
        let given = request.query.get(name);
        given.map_or(default, |value| value.parse().unwrap())
    };
    let (size, page) = (number("per_page", 30).min(100), number("page", 1));
    let mut items = items.skip(size * (page - 1));
    let answer = Answer::new(200, &items.by_ref().take(size).cloned().collect());
    if items.next().is_none() {
        return answer;
    }
    let mut query = request.query.clone();
    query.insert("page".into(), (page + 1).to_string());
    let query = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(query)
        .finish();
    // As on GitHub, the link has another path than the request.
    let link = format!("</repositories/1/items?{query}>; rel=\"next\"");
    answer.with("link", link)
}
