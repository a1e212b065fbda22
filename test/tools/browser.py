"""Drives a local page in headless Chromium with real mouse and key events, over a DevTools pipe."""

import base64
import json
import os
import subprocess
import tempfile
from pathlib import Path

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]
if os.geteuid() == 0:  # Chromium's sandbox refuses root
    FLAGS.append("--no-sandbox")


class Browser:
    """As a context manager, it fails if a page threw, logged an error or fetched anything."""

    def __init__(self, width=1280, height=900):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium wants the pipe at descriptors 3 and 4.
        shell = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
        self.process = subprocess.Popen(
            [*shell, *FLAGS, f"--user-data-dir={self.folder.name}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.pending, self.events, self.serial, self.session = b"", [], 0, {}
        self.opened = set()
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.stdin.close()  # it leaves when its pipe closes
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            self.folder.cleanup()
        for event in self.events:
            assert event["method"] not in ("Runtime.exceptionThrown", "Log.entryAdded"), event
            if event["method"] == "Network.requestWillBeSent":
                assert event["params"]["request"]["url"] in self.opened, event

    def receive(self):
        while b"\0" not in self.pending:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has gone"
            self.pending += more
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in message, message
        return message["result"]

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def load(self, method, **params):
        seen = len(self.events)
        self.call(method, **params)
        while not any(event["method"] == "Page.loadEventFired" for event in self.events[seen:]):
            self.receive()
        self.settle()

    def open(self, path, fragment=""):
        """With a fragment, the file must not be the one that is open."""
        url = Path(path).resolve().as_uri()
        self.opened.add(url)
        self.load("Page.navigate", url=url + fragment)

    def reload(self):
        self.load("Page.reload")

    def go(self, steps):
        """Go back or forward within the page."""
        arrival = "new Promise(done => addEventListener('popstate', () => done(), {once: true}))"
        self.value(f"history.go({steps}), {arrival}")
        self.settle()

    def value(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def settle(self):
        self.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.value(f"Array.from({found}, node => node.innerText)")

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, selector):
        node = f"document.querySelector({json.dumps(selector)})"
        self.value(f"{node}.scrollIntoView({{block: 'nearest'}})")
        return self.value(f"{node}.getBoundingClientRect().toJSON()")

    def mouse(self, selector, kinds, across, down):
        box = self.box(selector)
        x = box["x"] + across * box["width"]
        y = box["y"] + (box["height"] / 2 if down is None else down)
        for kind in kinds:
            button = "none" if kind == "mouseMoved" else "left"
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button=button, clickCount=1)
        self.settle()

    def point(self, selector, across=0.5, down=None):
        """`across` is a share of the element's width, and `down` is in pixels."""
        self.mouse(selector, ["mouseMoved"], across, down)

    def click(self, selector, across=0.5, down=None):
        self.mouse(selector, ["mouseMoved", "mousePressed", "mouseReleased"], across, down)

    def press(self, key):
        for kind in "keyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=kind, key=key)
        self.settle()

    def type(self, selector, text):
        """Replace what the field holds."""
        self.click(selector, across=0.1)
        self.value("document.activeElement.select()")
        self.call("Input.insertText", text=text)
        self.settle()

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])
        self.settle()

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
