"""Headless Chromium on a local file, driven through its DevTools protocol over a pair of pipes."""

import json
import select

from harness import DEADLINE, wait_for

OPTIONS = [
    "--headless",
    "--no-sandbox",  # it has none for root
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1200,900",
    "--remote-debugging-pipe",
]


class Browser:
    """The lab ends it."""

    def __init__(self, lab, path):
        home = lab.folder / "chromium"
        home.mkdir()
        self.process = lab.start(
            *["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"],
            *[*OPTIONS, f"--user-data-dir={home}", "about:blank"],
            env={"HOME": str(home), "TMPDIR": str(home)},
            bufsize=0,
        )
        self.unread, self.calls, self.session, self.events = b"", 0, {}, []
        page = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **page, flatten=True)
        for domain in ("Runtime", "Network", "Page"):
            self.call(f"{domain}.enable")
        self.call("Page.navigate", url=path.as_uri())
        loaded = "location.protocol === 'file:' && document.readyState === 'complete'"
        wait_for(lambda: self.evaluate(loaded), "the page to load")

    def close(self):
        self.session = {}
        self.send("Browser.close")
        self.process.wait(DEADLINE)

    def send(self, method, **parameters):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], DEADLINE)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 16)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        self.send(method, **parameters)
        while (message := self.receive()).get("id") != self.calls:
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def click(self, x, y):
        for kind in ("mouseMoved", "mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def type(self, text):
        self.call("Input.insertText", text=text)
