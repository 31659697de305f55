"""The report as a file in Firefox, which is driven through its own protocol, Marionette."""

import json
import os
import socket
import subprocess
import time

import pytest

import extrap_pipeline as ep

pytestmark = pytest.mark.firefox

PREFERENCES = {
    "marionette.port": 0,  # any free one, which Firefox writes into the profile
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.ipc.processPrelaunch.enabled": False,
}
SHOW = """const [fragment, done] = arguments;
location.hash = fragment;
const look = () => {
    if (document.body.getAttribute("aria-busy") !== "false") return setTimeout(look, 50);
    const view = document.querySelector(".view:not([hidden])");
    done({
        view: view.id,
        failure: document.getElementById("failure").textContent,
        predicted: [...view.querySelectorAll("tbody .predicted b data")].map((one) => Number(one.value)),
        lines: view.querySelectorAll(".scatterlayer .trace").length,
        cells: view.querySelectorAll(".cell").length,
        text: view.innerText,
    });
};
setTimeout(look, 50);"""


def receive(stream):
    """A message is its length, a colon and JSON."""
    length = b""
    while (sign := stream.read(1)) not in (b":", b""):
        length += sign
    return json.loads(stream.read(int(length)))


def announced_port(profile, process):
    file = profile / "MarionetteActivePort"
    for _ in range(1200):
        assert process.poll() is None, "Firefox has ended."
        if file.exists() and file.read_text():
            return int(file.read_text())
        time.sleep(0.1)
    pytest.fail("Firefox did not start.")


@pytest.fixture
def send(firefox, tmp_path):
    """Sends one command to a new headless Firefox, and gives its result."""
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))
    command = [firefox, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    environment = {**os.environ, "HOME": str(tmp_path), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with socket.create_connection(("127.0.0.1", announced_port(tmp_path, process)), 120) as connection:
                stream = connection.makefile("rb")
                receive(stream)

                def ask(name, **parameters):
                    message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
                    connection.sendall(b"%d:%s" % (len(message), message))
                    *_, error, result = receive(stream)
                    assert error is None
                    return result.get("value")

                ask("NewSession", timeouts={"script": 120_000})
                yield ask
        finally:
            process.kill()


def test_the_views_are_drawn(send, plasma):
    send("Navigate", url=plasma[0].as_uri())
    fragments = ["panel=shares", "view=tree&layout=icicle&search=halo->MPI", "view=findings"]
    shown = [send("ExecuteAsyncScript", script=SHOW, args=[fragment]) for fragment in fragments]
    assert [(one["view"], one["failure"]) for one in shown] == [("overview", ""), ("tree", ""), ("findings", "")]
    overview, tree, findings = shown
    assert overview["predicted"][:4] == pytest.approx(ep.rank("p=16384", store=plasma[1]).prediction[:4].tolist(), 1e-5)
    assert min(overview["lines"], tree["lines"], tree["cells"]) > 3
    assert "MPI_Recv" in findings["text"]
