"""The few calls of GitHub's REST API that `sync` needs, paced as GitHub asks."""

import time
from collections.abc import Iterator
from typing import Any

import httpx

from deice.model import BadInput, Progress

WRITE_PAUSE, LEAST_BACKOFF, LONGEST_WAIT, ATTEMPTS = 1.0, 60, 3700, 5
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class GitHub(httpx.Client):
    """One repository. Requests go one at a time, and only a request that a rate limit refused is sent again."""

    def __init__(self, api: str, repo: str, token: str, progress: Progress) -> None:
        try:
            url = httpx.URL(f"{api.rstrip('/')}/repos/{repo}/")
        except httpx.InvalidURL as error:
            raise BadInput(f"the API's address is not valid: {error}") from error
        if url.scheme != "https" and url.host not in LOOPBACK:
            raise BadInput("the API's address must start with https://, since the token is sent to it")
        if not (token.isascii() and token.isprintable()):
            raise BadInput("the token holds characters that no token has")
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28", "User-Agent": "deice"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(
            base_url=url, headers=headers, timeout=30, follow_redirects=True, trust_env=url.host not in LOOPBACK
        )
        self._token, self._progress = token, progress
        self._next_write = self._next_request = 0.0

    def get_one(self, path: str) -> Any:
        """None if it is gone."""
        response = self._call("GET", path, allowed=(404, 410))
        return response.json() if response.is_success else None

    def get_all(self, path: str, **query: str) -> Iterator[Any]:
        url: httpx.URL | None = httpx.URL(path, params={**query, "per_page": 100})
        while url:
            response = self._call("GET", url)
            yield from response.json()
            url = response.url.join(response.links["next"]["url"]) if "next" in response.links else None
            if url and (url.scheme, url.netloc) != (self.base_url.scheme, self.base_url.netloc):
                raise BadInput(f"the next page is on another server, {url.host}, which must not be sent the token")

    def write(self, method: str, path: str, **fields: object) -> Any:
        time.sleep(max(0, self._next_write - time.time()))
        response = self._call(method, path, fields)
        self._next_write = time.time() + WRITE_PAUSE
        return response.json()

    def _call(self, method: str, url: httpx.URL | str, fields: Any = None, allowed: Any = ()) -> httpx.Response:
        for attempt in range(ATTEMPTS):
            self._wait()
            try:
                response = self.request(method, url, json=fields)
            except httpx.HTTPError as error:
                raise self._error(f"{self.base_url.host} did not answer: {error}") from None
            if not self._note_limits(response, attempt):
                break
        if not response.is_success and response.status_code not in allowed:
            raise self._error(f"{method} {response.url.path} was answered {response.status_code}: {response.text}")
        if "json" not in response.headers.get("content-type", "json"):
            raise self._error(f"{self.base_url.host} does not answer as GitHub's API does")
        return response

    def _note_limits(self, response: httpx.Response, attempt: int) -> bool:
        """Learn when the next request may go, and return whether a limit refused this one."""
        after, reset = (response.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
        is_spent = response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal()
        is_refused = response.status_code == 429 or (
            response.status_code == 403 and (is_spent or bool(after) or "rate limit" in response.text.lower())
        )
        if after.isdecimal():
            self._next_request = time.time() + int(after)
        elif is_spent:
            self._next_request = max(int(reset), time.time()) + 1
        elif is_refused:
            self._next_request = time.time() + LEAST_BACKOFF * 2**attempt
        return is_refused

    def _wait(self) -> None:
        seconds, self._next_request = self._next_request - time.time(), 0.0
        if seconds > LONGEST_WAIT:
            raise BadInput(f"GitHub's rate limit lasts {seconds / 60:.0f} minutes more: run this again then")
        if seconds > 0:
            self._progress.note(f"Waiting {seconds:.0f} s for GitHub's rate limit.")
            time.sleep(seconds)

    def _error(self, text: str) -> BadInput:
        text = text.replace(self._token, "REDACTED") if self._token else text
        return BadInput(f"{text[:500]}\nIt is safe to run this again.")
