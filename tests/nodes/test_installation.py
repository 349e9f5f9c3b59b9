import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from packaging.requirements import Requirement

import cabc_backend
from cabc_backend.cli.register import PROPERTY, register
from tests.nodes.host import ROOT

MANIFEST = yaml.safe_load((ROOT / "knime.yml").read_text())
EXTENSION = f"{MANIFEST['group_id']}.{MANIFEST['name']}"

# As in KNIME, the backend is not installed and the project's root is not on the path.
LAUNCH = """
import json, sys
import pyarrow as pa
root, layout, run = sys.argv[1:]
sys.path.append(root)
from tests.nodes.host import Host, selection_port
for name in [name for name in sys.modules if name.startswith("cabc_backend")]:
    del sys.modules[name]
sys.path[:] = [entry for entry in sys.path if entry not in ("", root)]
host = Host(layout)
table = pa.table({"amount": [9.0, 1.0, 1.0], "class": list("aba")})
from cabc_backend.results.port import Selection
selection = Selection(("amount",), "class", outcome="classes", classes=("a", "b"))
spec = {"id": f"{host.id}.selection", "data": {"selection": selection.to_json()}}
for node_id in host.nodes:
    takes_selection = host.nodes[node_id]["input_port_specifier"][0]["name"] == "Selection"
    inputs = [selection_port(spec, ""), table] if takes_selection else [table]
    host.node(node_id).dialog(*inputs)
    host.node(node_id).configure(*inputs)
heavy = {"numba", "scipy", "sklearn"} & set(sys.modules)
classes = host.node("abc_analysis").execute(table)[0]["abc_class"].to_pylist() if run else None
print(json.dumps([len(host.nodes), sorted(heavy), sys.modules["cabc_backend"].__file__, classes]))
"""


def launch(layout, folder, run=""):
    command = [sys.executable, "-c", LAUNCH, str(ROOT), str(layout), run]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.usefixtures("host")
def test_a_clone_lists_its_nodes_and_opens_dialogs_without_the_heavy_libraries(tmp_path):
    assert launch(ROOT, tmp_path)[:3] == [6, [], str(ROOT / "cabc_backend" / "__init__.py")]


@pytest.mark.usefixtures("host")
def test_a_bundle_runs_on_its_own_copy_of_the_backend(tmp_path):
    bundle = tmp_path / "plugins" / f"{EXTENSION}_0.1.0" / "src" / "main" / "python"
    for folder in ("src", "cabc_backend", "icons"):
        shutil.copytree(ROOT / folder, bundle / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "knime.yml", bundle)
    _, _, backend, classes = launch(bundle, tmp_path, run="yes")
    assert Path(backend).is_relative_to(bundle) and classes[0] == "A"


def test_the_manifests_agree():
    assert MANIFEST["version"] == cabc_backend.__version__
    assert list(yaml.safe_load((ROOT / "config.yml").read_text())) == [EXTENSION]
    assert (ROOT / MANIFEST["license_file"]).is_file()
    pixi = tomllib.loads((ROOT / MANIFEST["pixi_toml_path"]).read_text())["dependencies"]
    for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        wanted = Requirement(line)
        assert (pixi.get(wanted.name) or pixi.get(f"{wanted.name}-base")) == str(wanted.specifier), line


@pytest.fixture
def knime(tmp_path, monkeypatch):
    monkeypatch.setattr("click.get_app_dir", lambda name: str(tmp_path / "settings"))
    ini = tmp_path / "KNIME 5.8" / "knime.ini"
    ini.parent.mkdir()
    ini.write_bytes(b"-startup\r\nplugins/j\xfcrgen.jar\r\n-vmargs\r\n-Xmx2048m")
    return ini


def run(*arguments):
    return CliRunner().invoke(register, list(map(str, arguments)))


def test_registering_writes_real_paths_and_leaves_knime_ini_alone(knime, tmp_path):
    result, config = run(), tmp_path / "settings" / "knime-config.yml"
    entry = yaml.safe_load(config.read_text())[EXTENSION]
    assert entry["src"] == str(ROOT)
    assert entry.get("python_executable") == sys.executable or entry["conda_env_path"] == sys.prefix
    assert result.output.endswith(f"\n{PROPERTY}{config}\n")
    assert list(knime.parent.iterdir()) == [knime] and PROPERTY.encode() not in knime.read_bytes()


def test_knime_ini_gains_one_line_and_a_backup(knime, tmp_path):
    before = knime.read_bytes()
    assert run("--knime", knime.parent).exit_code == run("--knime", knime).exit_code == 0
    assert knime.read_bytes() == before + f"\r\n{PROPERTY}{tmp_path / 'settings' / 'knime-config.yml'}\r\n".encode()
    run("--knime", knime, "--config", tmp_path / "moved.yml")
    assert knime.read_bytes().count(PROPERTY.encode()) == 1 and b"moved.yml" in knime.read_bytes()
    assert sorted(path.name for path in knime.parent.iterdir()) == [
        "knime.ini",
        "knime.ini.bak",
        "knime.ini.bak1",
    ]
    assert knime.with_name("knime.ini.bak").read_bytes() == before


def test_another_extension_stays_registered_in_a_mac_application(knime, tmp_path):
    theirs, ini = tmp_path / "theirs.yml", tmp_path / "KNIME.app" / "Contents" / "Eclipse" / "knime.ini"
    theirs.write_text("org.other.nodes:\n  src: /somewhere\n")
    ini.parent.mkdir(parents=True)
    ini.write_text(f"-vmargs\n{PROPERTY}{theirs}\n")
    assert run("--knime", tmp_path / "KNIME.app").exit_code == 0
    assert list(yaml.safe_load(theirs.read_text())) == ["org.other.nodes", EXTENSION]
    assert ini.read_text() == f"-vmargs\n{PROPERTY}{theirs}\n"


def test_knime_ini_is_in_the_systems_own_encoding(knime, tmp_path):
    config = tmp_path / "Jörg" / "config.yml"
    assert run("--knime", knime, "--config", config).exit_code == run("--knime", knime).exit_code == 0
    encoding = "mbcs" if sys.platform == "win32" else "utf-8"
    assert knime.read_bytes().endswith(f"{PROPERTY}{config}\r\n".encode(encoding))
    assert config.read_bytes().isascii()


def test_a_path_that_knime_ini_cannot_hold_is_refused(knime, tmp_path, monkeypatch):
    monkeypatch.setattr("cabc_backend.cli.register._INI_ENCODING", "cp1252")
    assert "lacks some of its letters" in run("--knime", knime, "--config", tmp_path / "王" / "config.yml").output
    assert set(tmp_path.rglob("*")) == {knime, knime.parent}


def test_the_property_comes_after_vmargs(knime):
    knime.write_text("-startup\n")
    run("--knime", knime)
    assert knime.read_text().startswith(f"-startup\n-vmargs\n{PROPERTY}")


def test_mistakes_get_a_sentence_and_change_nothing(knime, tmp_path, monkeypatch):
    notes = tmp_path / "notes.txt"
    notes.write_text("some notes")
    assert "holds no knime.ini" in run("--knime", tmp_path).output
    assert "holds no knime.yml" in run("--clone", tmp_path).output
    assert "no list of KNIME extensions" in run("--config", notes).output
    assert "Cannot use" in run("--config", notes / "config.yml", "--knime", knime).output
    monkeypatch.setattr("importlib.metadata.version", lambda name: "3.11.0")
    assert "markdown 3.11.0" in run().output
    assert notes.read_text() == "some notes" and set(tmp_path.rglob("*")) == {notes, knime, knime.parent}
