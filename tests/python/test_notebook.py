"""What a notebook shows, in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import banksim
import pytest

# A notebook inserts an output as HTML. The frame is closed to it, so a script added to the frame reports.
NOTEBOOK = """<!DOCTYPE html><div id="cell"></div><pre id="seen"></pre><script>
onmessage = (event) => { seen.textContent = JSON.stringify(event.data); };
const output = document.createElement("template");
output.innerHTML = %s;
output.content.firstChild.srcdoc += %s;
cell.append(output.content);
</script>"""
REPORTER = """<script>
const text = (selector) => document.querySelector(selector).textContent;
const before = text("#summary");
document.querySelector("#fix-switch").click();
parent.postMessage({ before, after: text("#summary"), source: text("#source"),
                     shapes: document.querySelectorAll("#lanes *").length }, "*");
</script>"""


def as_script_string(text):
    return json.dumps(text).replace("<", "\\u003c")


@pytest.mark.skipif(not shutil.which("chromium") and "CI" not in os.environ, reason="chromium is not installed")
def test_the_page_works_in_a_cell(tmp_path):
    comment = '// "></iframe> &amp; </script>'
    tile = banksim.layout(f"__shared__ float t[32][N]; load(t[lane][0]); {comment}")
    report = banksim.predict(tile, all=True, define={"N": 32})
    notebook = tmp_path / "notebook.html"
    notebook.write_text(NOTEBOOK % (as_script_string(report._repr_html_()), as_script_string(REPORTER)))
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--disable-features=IsolateSandboxedIframes", "--virtual-time-budget=5000"]
    shown = subprocess.run(
        ["chromium", *flags, f"--user-data-dir={tmp_path}/profile", "--dump-dom", notebook.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    seen = json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', shown.stdout)[1]))
    assert "31 conflicts" in seen["before"]
    assert "0 conflicts" in seen["after"]
    assert comment in seen["source"]
    assert seen["shapes"] >= 32


def test_showing_a_result_writes_no_file(tmp_path):
    fixes = banksim.fix(banksim.layout("__shared__ float t[32][32]; load(t[lane][0]);"), output=tmp_path / "t.layout")
    (tmp_path / "t.layout").unlink()
    assert re.match("<pre>&lt;layout&gt; on sm_90.*</pre><iframe", fixes._repr_html_(), re.DOTALL)
    assert not list(tmp_path.iterdir())
