import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_the_demo_where_nothing_can_be_cached(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, "site"], check=True)
    # A file in a folder's place stops even root, which a read-only folder would not.
    for folder in [path for path in Path("site").rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    settings = {"PYTHONPATH": str(tmp_path / "site"), "XDG_CACHE_HOME": str(wheel), "MPLCONFIGDIR": str(tmp_path)}
    script = "import sortwell.cli; print(sortwell.__file__); sortwell.cli.main(['demo'])"
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert Path("sortwell-demo/report.html").stat().st_size > 10_000
