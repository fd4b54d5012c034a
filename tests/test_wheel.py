import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tiny import ROOT, scoring_overrides, tiny_overrides


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_morphs_trains_and_evaluates_outside_the_checkout(
    tmp_path, tiny_models, workspace
):
    source, python = tmp_path / "source", tmp_path / "env" / "bin" / "python"
    for name in ("textmorph", "conf"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source)
    venv.create(tmp_path / "env")
    (wheel,) = (source / "dist").iterdir()
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel, cwd=tmp_path
    )
    shutil.rmtree(source)
    # The dependencies are borrowed through a .pth file, which does not bring the checkout along.
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    home = run(python, "-c", "import textmorph; print(textmorph.__file__)", cwd=tmp_path)
    assert Path(home.strip()).is_relative_to(packages)

    command = python.with_name("textmorph")
    middle = run(
        command, "middle", "I have 2 cats.", "I have 6 cats.", "--quality=fast", cwd=tmp_path
    )
    assert re.fullmatch(r"I have (?!2|6).+\.\n", middle)
    outputs = f"output_dir={tmp_path / 'outputs'}"
    run(
        command,
        "train",
        *tiny_overrides(tiny_models, workspace),
        "experiment=ae",
        outputs,
        cwd=tmp_path,
    )
    (checkpoint,) = tmp_path.glob("outputs/*/checkpoint")
    settings = [
        *scoring_overrides(tiny_models, workspace),
        f"checkpoint={checkpoint}",
        "pairs=builtin",
    ]
    assert "500 pairs" in run(command, "evaluate", *settings, outputs, cwd=tmp_path)
