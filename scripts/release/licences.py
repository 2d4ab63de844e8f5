"""Writes the licences of all that the executable holds into a folder: `licences.py FOLDER`, from the project's root."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

LICENCE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense|ofl)([-_.].*)?", re.IGNORECASE)
SOURCE_SUFFIXES = {".rs", ".js", ".mjs", ".ts", ".map", ".py", ".json", ".toml", ".c", ".h"}
NOT_SHIPPED = {"node_modules", "tests", "test", "testdata", "examples", "benches"}
# Build tools that leave code of their own in the bundle.
BUNDLED_TOOLS = {"node_modules/tailwindcss", "node_modules/vite"}

RUNTIME = """\
The executable also holds the runtime libraries of the compilers that built it:

Rust's standard library  MIT OR Apache-2.0                        https://github.com/rust-lang/rust
GNU C Library            LGPL-2.1-or-later                        https://sourceware.org/glibc/
libstdc++ and libgcc     GPL-3.0-or-later WITH GCC-exception-3.1  https://gcc.gnu.org/

To link Tarn with another version of the GNU C Library, build it from its source.
"""


@dataclass
class Package:
    name: str
    licence: str | None
    origin: str
    folder: Path

    def texts(self) -> Iterator[tuple[Path, str]]:
        """Those in its subfolders too, where it bundles C libraries."""
        for file in sorted(self.folder.rglob("*")):
            place = file.relative_to(self.folder)
            is_licence = LICENCE_FILE.fullmatch(file.name) and file.suffix not in SOURCE_SUFFIXES
            if is_licence and file.is_file() and NOT_SHIPPED.isdisjoint(place.parts):
                yield place, file.read_text(encoding="utf-8", errors="replace").strip()


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def crates() -> Iterator[Package]:
    host = output("rustc", "--print", "host-tuple").strip()
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", host))
    nodes = {node["id"]: node for node in metadata["resolve"]["nodes"]}
    linked: set[str] = set()
    waiting = [metadata["resolve"]["root"]]
    while waiting:
        for dependency in nodes[waiting.pop()]["deps"]:
            if dependency["pkg"] not in linked and any(use["kind"] is None for use in dependency["dep_kinds"]):
                linked.add(dependency["pkg"])
                waiting.append(dependency["pkg"])
    for crate in metadata["packages"]:
        if crate["id"] in linked:
            origin = ", ".join(filter(None, [*crate["authors"], crate["repository"]]))
            name = f"{crate['name']} {crate['version']}"
            yield Package(name, crate["license"], origin, Path(crate["manifest_path"]).parent)


def npm_packages() -> Iterator[Package]:
    for path, locked in json.loads(Path("ui/package-lock.json").read_text())["packages"].items():
        folder = Path("ui", path)
        if not path or (locked.get("dev") and path not in BUNDLED_TOOLS):
            continue
        if locked.get("optional") and not folder.exists():
            continue
        about = json.loads((folder / "package.json").read_text(encoding="utf-8"))
        repository = about.get("repository", "")
        origin = repository.get("url", "") if isinstance(repository, dict) else repository
        yield Package(f"{about['name']} {about['version']}", locked.get("license"), origin, folder)


def report(packages: Iterable[Package]) -> str:
    """A text that several packages share is printed once."""
    lines: list[str] = []
    first_with: dict[str, str] = {}
    for package in packages:
        texts = list(package.texts())
        if not texts and not package.licence:
            sys.exit(f"{package.name} states no licence.")
        lines += [f"==== {package.name}: {package.licence or 'see below'}", package.origin, ""]
        if not texts:
            lines += ["It ships no text of its own. The standard terms of that licence apply.", ""]
        for place, text in texts:
            label = f"{package.name}, {place}"
            first = first_with.setdefault(" ".join(text.split()), label)
            lines += [f"-- {place}", text if first == label else f"The same as {first}.", ""]
    return "\n".join(lines)


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    (folder / "rust.txt").write_text(report(crates()), encoding="utf-8")
    (folder / "npm.txt").write_text(report(npm_packages()), encoding="utf-8")
    shutil.copy(Path(__file__).with_name("duckdb-licences.txt"), folder / "duckdb.txt")
    system = [Path("/usr/share/common-licenses/LGPL-2.1"), Path("/usr/share/doc/libc6/copyright")]
    texts = [file.read_text(encoding="utf-8") for file in system if file.exists()]
    (folder / "runtime.txt").write_text("\n\n".join([RUNTIME, *texts]), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
