"""A headless Firefox. Debian has no geckodriver, so this speaks Firefox's own protocol, Marionette."""
import contextlib
import json
import os
import signal
import socket
import subprocess
import time

from .harness import need

PATIENCE_SECONDS = 120


class Firefox:
    """Has the two methods of Selenium's drivers that the tests need."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.command("WebDriver:NewSession")

    def receive(self):
        """A message is its length in decimal, a colon, and JSON."""
        length = b""
        while (byte := self.stream.read(1)).isdigit():
            length += byte
        return json.loads(self.stream.read(int(length)))

    def command(self, name, **parameters):
        message = json.dumps([0, 1, name, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def get(self, address):
        self.command("WebDriver:Navigate", url=address)

    def execute_script(self, script, *arguments):
        return self.command("WebDriver:ExecuteScript", script=script, args=arguments)["value"]


@contextlib.contextmanager
def open_firefox(profile):
    profile.mkdir()
    (profile / "user.js").write_text('user_pref("marionette.port", 0);\n')
    port = profile / "MarionetteActivePort"
    with subprocess.Popen([need("firefox-esr"), "--headless", "--marionette", "--offline", "--profile", profile],
                          env={**os.environ, "HOME": str(profile)}, start_new_session=True) as process:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE_SECONDS) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
