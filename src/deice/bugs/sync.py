"""Make a repository's issues match the database.

Each issue and comment starts with a hidden marker, and the plan is drawn from the markers that GitHub holds.
So a run that was cut short, even between a request and its answer, is finished by the next and never repeated.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from deice.bugs.database import Bug, Database
from deice.bugs.github import GitHub
from deice.model import BadInput, Options
from deice.report.markdown import within_limit

LABEL, UPSTREAM_LABEL = "deice", "fixed upstream"
CLOCK_SLACK = 3600
_MARKER = re.compile(r"<!-- deice bug (\S+) news (\d+) -->")

Verb = Literal["open", "comment", "label", "close", "reopen", "leave"]


class Action(msgspec.Struct, frozen=True):
    """One line of the plan. `text` is the issue's title or the reason, and `fields` is what GitHub is sent."""

    action: Verb
    bug: int
    issue: int | None
    text: str
    fields: dict[str, Any] = {}


def sync_bugs(
    repo: str,
    db: Path | str | None = None,
    *,
    apply: bool = False,
    api: str | None = None,
    options: Options | None = None,
) -> list[Action]:
    """Plan the changes to the issues of `repo`, OWNER/NAME, and make them if `apply` is set.

    The token is read from GITHUB_TOKEN or GH_TOKEN. `api` defaults to GITHUB_API_URL, else to github.com's.
    """
    progress = (options or Options()).progress
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repo, re.A):
        raise BadInput(f"{repo!r} is not of the form OWNER/NAME")
    if apply and not token:
        raise BadInput("--apply needs a token in GITHUB_TOKEN or GH_TOKEN")
    api = api or os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    with (
        Database.open(db) as database,
        GitHub(api, repo, token, progress) as github,
        open(f"{database.path.resolve()}.sync", "w") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)  # Two runs at once would each open the same issue.
        syncer, actions = _Syncer(database, github, repo.lower()), []
        for bug in database.bugs():
            for action in syncer.sync(bug, apply):
                progress.note(f"Bug {bug.id}: {action.action}") if apply else None
                actions.append(action)
        return actions


def _marked(bug: Bug, stamp: int, text: str) -> str:
    """`stamp` is the time of the latest news that the text covers. Unlike a row's id, it survives a new database."""
    return within_limit(f"<!-- deice bug {bug.key} news {stamp} -->\n{text}")


class _Syncer:
    def __init__(self, database: Database, github: GitHub, repo: str) -> None:
        self.database, self.github, self.repo = database, github, repo
        self.issues: dict[str, Any] = {}
        self._list(labels=LABEL)
        # GitHub drops the labels of an author who may not push, so an unanswered request is looked for by its time.
        [asked] = database.sql("SELECT min(asked) FROM issues WHERE repo = ? AND number IS NULL", [repo]).fetchone()
        if asked:
            self._list(since=datetime.fromtimestamp(asked - CLOCK_SLACK, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))

    def _list(self, **query: str) -> None:
        for issue in self.github.get_all("issues", state="all", direction="asc", **query):
            if "pull_request" not in issue and (marker := _MARKER.match(issue.get("body") or "")):
                self.issues.setdefault(marker[1], issue)

    def sync(self, bug: Bug, apply: bool) -> Iterator[Action]:
        sql = self.database.sql
        row = sql("SELECT number, told FROM issues WHERE repo = ? AND bug = ?", [self.repo, bug.id]).fetchone()
        number, told = row or (None, 0)
        rows = sql("SELECT time, text FROM news WHERE bug = ? ORDER BY id", [bug.id])
        news = [(int(at * 1e6), text) for at, text in rows]
        latest = max((stamp for stamp, _ in news), default=0)
        issue = self.issues.get(bug.key) or (number and self.github.get_one(f"issues/{number}"))
        if issue:
            number, plan = issue["number"], list(self._changes(bug, issue, [item for item in news if item[0] > told]))
        elif number:
            plan = [Action("leave", bug.id, number, "the issue was deleted")]
        else:
            plan = [] if bug.state == "fixed" else [self._opening(bug, news[-1:], latest)]
        for action in plan:
            if apply and action.action != "leave":
                number = self._send(action)
            yield msgspec.structs.replace(action, issue=number)
        if apply and number and (number, latest) != row:
            sql("REPLACE INTO issues VALUES (?, ?, ?, ?, ?)", [self.repo, bug.id, number, time.time(), latest])

    def _opening(self, bug: Bug, news: list[tuple[int, str]], stamp: int) -> Action:
        title, body = self.database.report(bug)
        status = "".join(f"{text}\n\n" for _, text in news if body not in text)
        fields = {"title": title, "body": _marked(bug, stamp, status + body), "labels": _labels(bug, [LABEL])}
        return Action("open", bug.id, None, title, fields)

    def _changes(self, bug: Bug, issue: Any, news: list[tuple[int, str]]) -> Iterator[Action]:
        def action(verb: Verb, text: str, **fields: object) -> Action:
            return Action(verb, bug.id, issue["number"], text, fields)

        is_closed, reason = issue["state"] == "closed", issue.get("state_reason")
        if is_closed and reason in ("not_planned", "duplicate"):
            yield action("leave", f"a person closed it as {reason.replace('_', ' ')}")
            return
        if news and not issue.get("locked"):
            texts = [issue, *self.github.get_all(f"issues/{issue['number']}/comments")]
            markers = [_MARKER.match(text.get("body") or "") for text in texts]
            said = max((int(marker[2]) for marker in markers if marker and marker[1] == bug.key), default=0)
            for stamp, text in news:
                if stamp > said:
                    yield action("comment", text.partition("\n")[0], body=_marked(bug, stamp, text))
        labels = [label["name"] for label in issue["labels"]]
        if LABEL in labels and set(wanted := _labels(bug, labels)) != set(labels):
            yield action("label", ", ".join(wanted), labels=wanted)
        if bug.state == "fixed" and not is_closed:
            yield (
                action("close", "it is fixed", state="closed", state_reason="completed")
                if news
                else action("leave", "it is fixed, but a person re-opened it")
            )
        elif bug.state in ("open", "fixed-upstream") and is_closed:
            closed = datetime.fromisoformat(issue["closed_at"]).timestamp() if issue.get("closed_at") else 0
            yield (
                action("reopen", "it still fails", state="open", state_reason="reopened")
                if news or bug.last_failed >= closed
                else action("leave", "it was closed after its last failure: run `deice bugs retest`")
            )

    def _send(self, action: Action) -> int:
        if action.issue is None:
            self.database.sql(
                "INSERT OR IGNORE INTO issues VALUES (?, ?, NULL, ?, 0)", [self.repo, action.bug, time.time()]
            )
            return int(self.github.write("POST", "issues", **action.fields)["number"])
        if action.action == "comment":
            self.github.write("POST", f"issues/{action.issue}/comments", **action.fields)
        else:
            self.github.write("PATCH", f"issues/{action.issue}", **action.fields)
        return action.issue


def _labels(bug: Bug, present: list[str]) -> list[str]:
    """The labels that people added stay."""
    kept = [label for label in present if label != UPSTREAM_LABEL]
    return [*kept, UPSTREAM_LABEL] if bug.state == "fixed-upstream" else kept
