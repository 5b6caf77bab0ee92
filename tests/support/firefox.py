"""Debian's Firefox, over WebDriver BiDi. Playwright drives only a build of its own."""

import asyncio
import json
import subprocess
from contextlib import ExitStack

import aiohttp

from tests.support.programs import free_port, is_listening, require, wait_for

# It looks up no name, so none of its own services can be reached.
QUIET = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Firefox(ExitStack):
    """`with Firefox(folder) as fox` has one tab. `errors` gathers what its pages throw."""

    def __init__(self, profile):
        super().__init__()
        self._profile, self.errors = profile, []

    def __enter__(self):
        port, program = free_port(), require("firefox-esr")
        self._profile.mkdir()
        settings = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in QUIET.items())
        (self._profile / "user.js").write_text("".join(settings))
        command = [program, "--headless", "--profile", self._profile, "--remote-debugging-port", str(port)]
        with ExitStack() as stack:
            process = stack.enter_context(subprocess.Popen([*command, "about:blank"], **SILENT))
            stack.callback(process.kill)
            self._run = stack.enter_context(asyncio.Runner()).run
            wait_for(lambda: is_listening(port), "Firefox")
            session = self._run(self._connect(port))
            stack.callback(lambda: self._run(session.close()))
            self.send("session.new", capabilities={})
            self.send("session.subscribe", events=["log.entryAdded"])
            self._tab = self.send("browsingContext.getTree")["contexts"][0]["context"]
            self.push(stack.pop_all())
        return self

    async def _connect(self, port):
        session = aiohttp.ClientSession()
        self._socket = await session.ws_connect(f"ws://127.0.0.1:{port}/session")
        return session

    def send(self, method, **params):
        self._run(self._socket.send_json({"id": 1, "method": method, "params": params}))
        while (message := self._run(self._socket.receive_json(timeout=60)))["type"] == "event":
            if message["params"]["type"] == "javascript":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url):
        self.send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def value(self, expression):
        """Null if it throws, as it does for what is not drawn yet."""
        options = {"target": {"context": self._tab}, "awaitPromise": False}
        answer = self.send("script.evaluate", expression=f"JSON.stringify({expression})", **options)
        return json.loads(answer.get("result", {}).get("value", "null"))

    def wait_text(self, selector, text):
        shown = f"document.querySelector({selector!r}).textContent"
        wait_for(lambda: text in (self.value(shown) or ""), lambda: f"{text!r}, not {self.value(shown)!r}")

    def click(self, x, y):
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
        moves += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        actions = [{"type": "pointer", "id": "mouse", "actions": moves}]
        self.send("input.performActions", context=self._tab, actions=actions)

    def press(self, text):
        found = f"[...document.querySelectorAll('a, button')].find((it) => it.textContent.includes({text!r}))"
        box = wait_for(lambda: self.value(f"{found}.getBoundingClientRect()"), text)
        self.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def upload(self, path):
        locator = {"type": "css", "value": "[type=file]"}
        (node,) = self.send("browsingContext.locateNodes", context=self._tab, locator=locator)["nodes"]
        element = {"sharedId": node["sharedId"]}
        self.send("input.setFiles", context=self._tab, element=element, files=[str(path)])
