"""A stand-in for the part of GitHub's REST API that `deice bugs sync` uses, on the loopback interface."""

import json
import re
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "stand-in-token-4c1f9e"


class FakeGitHub(HTTPServer):
    """`refusals` are answers to give before the real ones. `lose_answer_to` counts down the writes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.issues, self.comments, self.writes, self.refusals = [], {}, [], []
        self.page_size, self.keeps_labels, self.lose_answer_to = 2, True, None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def create(self, **fields):
        issue = {"number": len(self.issues) + 1, "state": "open", "state_reason": None, "labels": [], "body": None}
        self.issues.append(issue)
        return self.update(issue, fields)

    def update(self, issue, fields):
        labels = fields.pop("labels", None)
        if labels is not None and self.keeps_labels:
            issue["labels"] = [{"name": name} for name in labels]
        if "state" in fields:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            issue["closed_at"] = now if fields["state"] == "closed" else None
        issue.update(fields)
        return issue


def labels(issue):
    return [label["name"] for label in issue["labels"]]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, value, headers=()):
        data = json.dumps(value).encode()
        self.send_response(status)
        for name, text in {"Content-Type": "application/json", "Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(data)

    def serve(self):
        server, url = self.server, urlsplit(self.path)
        fields = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if server.refusals:
            return self.answer(*server.refusals.pop(0))
        route = re.fullmatch(r"/repos/acme/shaders/issues(?:/(\d+)(/comments)?)?", url.path)
        if not route:
            return self.answer(404, {"message": "Not Found"})
        issue = server.issues[int(route[1]) - 1] if route[1] else None
        comments = server.comments.setdefault(issue["number"], []) if route[2] else None
        if self.command == "GET":
            return self.answer(200, issue) if issue and not route[2] else self.page(url, comments)
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.answer(401, {"message": f"Bad credentials: {self.headers.get('Authorization')}"})
        if len(fields.get("body", "")) > 65536 or len(fields.get("title", "")) > 256:
            return self.answer(422, {"message": "Validation Failed"})
        server.writes.append((self.command, url.path))
        if route[2]:
            comments.append(result := fields)
        else:
            result = server.update(issue, fields) if issue else server.create(**fields)
        if server.lose_answer_to == len(server.writes):
            return self.answer(502, {"message": "Bad Gateway"})
        return self.answer(201 if self.command == "POST" else 200, result)

    def page(self, url, items):
        query, size = dict(parse_qsl(url.query)), self.server.page_size
        if items is None:
            items = [
                issue
                for issue in self.server.issues
                if query.get("state", "open") in ("all", issue["state"])
                and query.get("labels") in (None, *labels(issue))
            ]
        page = int(query.get("page", 1))
        link = f'<{self.server.url}{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        self.answer(200, items[(page - 1) * size : page * size], {"Link": link} if items[page * size :] else {})

    do_GET = do_POST = do_PATCH = serve
