"""The real service as a process, and webhooks for it."""

import hmac
import json
import os
import subprocess
import urllib.error
import urllib.request
import uuid

from tests.forges.downloads import free_port
from tests.forges.github import REPO, WRITER
from tests.running import SPEEDSTATS, wait_for

SECRET, API_TOKEN = "webhook-secret", "api-token"
TRUSTING = ("--trust-pr-code",)


def signed(event, body, delivery=None):
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest(),
    }


class Bot:
    def __init__(self, folder, env, *options, program=SPEEDSTATS):
        self.port, self.log, self.data = free_port(), folder / "log", folder / "data"
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [*program, "serve", f"--repo={REPO}", f"--port={self.port}"]
        self.command += [f"--data={self.data}", f"--work={folder / 'work'}", *options]
        secrets = {"SPEEDSTATS_WEBHOOK_SECRET": SECRET, "SPEEDSTATS_API_TOKEN": API_TOKEN}
        self.env = {**os.environ, **secrets, **env}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        status = self.process.wait()
        print(log := self.log.read_text())
        assert status == 0 and "Traceback" not in log

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stderr=log)
        wait_for(lambda: self.process.poll() is not None or self.ask("/healthz")[0] == 200)
        assert self.process.poll() is None, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def refusal(self):
        done = subprocess.run(
            self.command, env=self.env, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
        return done.stderr

    def ask(self, path, body=None, headers=None):
        try:
            request = urllib.request.Request(self.url + path, body, headers or {})
            with urllib.request.urlopen(request) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()
        except OSError:
            return None, ""

    def send(self, event, payload, by=WRITER, delivery=None):
        common = {"repository": {"full_name": REPO}, "sender": {"login": by}}
        body = json.dumps(common | payload).encode()
        return self.ask("/webhook", body, signed(event, body, delivery))[0]

    def send_pull_event(self, action, pull, **how):
        return self.send("pull_request", {"action": action, "pull_request": pull}, **how)

    def send_comment_event(self, comment):
        issue = {"number": comment["number"], "pull_request": {}}
        payload = {"action": "created", "issue": issue, "comment": comment}
        return self.send("issue_comment", payload, by=comment["user"]["login"])

    def private(self, path):
        return self.ask(path, headers={"Authorization": f"Bearer {API_TOKEN}"})[1]

    def jobs(self):
        return json.loads(self.private("/jobs"))["jobs"][::-1]

    def settle(self, busy=("new", "queued"), within_s=300):
        """Wait until the service is idle, and return the jobs' states."""

        def is_idle():
            return not any(job["is_owed"] or job["state"] in busy for job in self.jobs())

        wait_for(is_idle, within_s, every_s=0.2)
        return [job["state"] for job in self.jobs()]
