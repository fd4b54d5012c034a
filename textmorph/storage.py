"""Files that are either whole or absent, and the manifests that version our folders."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from textmorph.atomic import replacing
from textmorph.errors import TextmorphError

FORMAT = 1
ASSETS = Path(__file__).parent / "assets"
TEST_PAIRS = ASSETS / "test-pairs.tsv"
MANIFEST = "textmorph.json"


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=indent) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Finished files never change, so a hard link is as good as a copy and takes no space."""
    Path(target).unlink(missing_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def write_manifest(folder: Path, **fields: Any) -> None:
    write_json(folder / MANIFEST, {"format": FORMAT, **fields}, indent=2)


def pairs_file(name: str) -> Path | str:
    return TEST_PAIRS if name == "builtin" else name if name == "-" else Path(name).expanduser()


def checkpoint_folder(path: str | Path) -> Path:
    """A run's folder stands for the checkpoint inside it."""
    folder = Path(path).expanduser()
    return folder / "checkpoint" if (folder / "checkpoint").is_dir() else folder


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = read_json(folder / MANIFEST)
    except (OSError, ValueError) as error:
        raise TextmorphError(
            f"{folder} is not a textmorph checkpoint: it has no readable {MANIFEST}. "
            "Give the `checkpoint` folder of a finished run."
        ) from error
    check_format(folder, manifest["format"])
    return manifest


def check_format(folder: Path, version: int) -> None:
    if version > FORMAT:
        raise TextmorphError(
            f"{folder} has format {version}, and this textmorph reads up to {FORMAT}. "
            "Upgrade textmorph."
        )


def content_hash(path: Path) -> str:
    """Of a file, or of every file in a folder."""
    if not path.exists():
        raise TextmorphError(f"{path} does not exist.")
    digest = hashlib.sha256()
    for part in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if part.is_file():
            with part.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
