"""Builds what a release holds, and prints the paths.

With no argument, that is a wheel and an archive for this machine. Each holds the command, and the
stack's files that `honeybee deploy` needs: the template and a zip for each function, for x86_64.
`functions PROCESSOR` builds the stack's files alone.
"""

import argparse
import io
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
from pathlib import Path

import binaries
import notices
import zips
from binaries import CHECKOUT, COMMAND, FUNCTIONS, PackageError
from zips import File, Files

MANIFEST = tomllib.loads((CHECKOUT / "Cargo.toml").read_text(encoding="utf-8"))
VERSION = MANIFEST["workspace"]["package"]["version"]
# The template's default. Both would make the wheel too large for PyPI.
PACKAGED_PROCESSOR = "x86_64"
COMPLETIONS = {"bash": "honeybee.bash", "fish": "honeybee.fish", "zsh": "_honeybee"}

# infra/deploy/src/package.rs looks for these names, in these folders.
TEMPLATE_NAME = f"honeybee-{VERSION}-template.yaml"
STACK_IN_ARCHIVE = "stack"
STACK_IN_WHEEL = "share/honeybee/stack"


def zip_name(function: str, processor: str) -> str:
    return f"honeybee-{VERSION}-lambda-{function}-{processor}.zip"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="infra/package", description=__doc__)
    parser.add_argument("what", nargs="?", choices=["functions"], metavar="functions")
    parser.add_argument("processor", nargs="?", choices=binaries.PROCESSORS)
    parser.add_argument("--to", metavar="FOLDER", type=Path, default=CHECKOUT / "dist")
    parser.add_argument(
        "--from",
        dest="built",
        metavar="FOLDER",
        type=Path,
        help="build nothing, and lightly compress the binaries in this folder; for tests",
    )
    parser.add_argument(
        "--functions",
        metavar="FOLDER",
        type=Path,
        help="take the zips that `functions x86_64` wrote to this folder",
    )
    options = parser.parse_args()
    if options.what and (not options.processor or options.built or options.functions):
        parser.error("functions takes x86_64 or arm64, and no other option than --to")
    return options


def licences(triple: str) -> Files:
    return {
        "LICENSE": File((CHECKOUT / "LICENSE").read_bytes()),
        "THIRD-PARTY.txt": File(notices.text(triple).encode()),
    }


def zipped(functions: dict[str, Path], processor: str, level: int) -> Files:
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        for function, path in functions.items():
            # macOS has no readelf. There, `honeybee deploy` is the first to check.
            if binaries.IS_LINUX:
                binaries.needed_glibc(path)
            files = {"bootstrap": File(path.read_bytes(), is_program=True)}
            files |= licences(binaries.linux_triple(processor))
            written = zips.write_zip(Path(scratch, zip_name(function, processor)), files, level)
            found[written.name] = File(written.read_bytes())
    return found


def with_template(code: Files) -> Files:
    return {TEMPLATE_NAME: File((CHECKOUT / "template.yaml").read_bytes())} | code


def package_functions(processor: str, to: Path) -> list[Path]:
    functions = binaries.build_for_linux(FUNCTIONS, processor)
    stack = with_template(zipped(functions, processor, level=9))
    for name, file in stack.items():
        (to / name).write_bytes(file.content)
    return [to / name for name in stack]


def build(needs_functions: bool) -> dict[str, Path]:
    """The command and, if asked, the functions: from one build where they are for one system."""
    functions = FUNCTIONS if needs_functions else ()
    if binaries.host_triple() == binaries.linux_triple(PACKAGED_PROCESSOR):
        return binaries.build_for_linux([COMMAND, *functions], PACKAGED_PROCESSOR)
    built = binaries.build_for_linux(functions, PACKAGED_PROCESSOR) if functions else {}
    if binaries.IS_LINUX:
        return built | binaries.build_for_linux([COMMAND], binaries.host_processor())
    return built | {COMMAND: binaries.build_for_macos()}


def python_module() -> Files:
    folder = CHECKOUT / "python/honeybee_crawler"
    paths = sorted([*folder.glob("*.py"), folder / "py.typed"])
    return zips.under(folder.name, {path.name: File(path.read_bytes()) for path in paths})


def package_command(built: Path | None, ready_zips: Path | None, to: Path) -> list[Path]:
    level, processor = 1 if built else 9, PACKAGED_PROCESSOR
    names = (COMMAND, *FUNCTIONS)
    programs = {name: built / name for name in names} if built else build(not ready_zips)
    platform = binaries.wheel_platform(programs[COMMAND])
    command = File(programs[COMMAND].read_bytes(), is_program=True)
    if ready_zips:
        paths = (ready_zips / zip_name(function, processor) for function in FUNCTIONS)
        code = {path.name: File(path.read_bytes()) for path in paths}
    else:
        code = zipped({name: programs[name] for name in FUNCTIONS}, processor, level)

    stack, legal = with_template(code), licences(binaries.host_triple())
    wheel = zips.Wheel(
        version=VERSION,
        platform=platform,
        summary=MANIFEST["package"]["description"],
        licence=MANIFEST["workspace"]["package"]["license"],
        readme=(CHECKOUT / "README.md").read_text(encoding="utf-8"),
        licence_files=legal,
        modules=python_module(),
        scripts={COMMAND: command},
        data=zips.under(STACK_IN_WHEEL, stack),
    )
    files = {COMMAND: command} | legal | manual() | completions(programs[COMMAND])
    files |= zips.under(STACK_IN_ARCHIVE, stack)
    return [wheel.write(to, level), write_archive(to, files, level)]


def manual() -> Files:
    paths = [CHECKOUT / "README.md"]
    paths += sorted(path for name in ("docs", "examples") for path in (CHECKOUT / name).rglob("*"))
    return {str(p.relative_to(CHECKOUT)): File(p.read_bytes()) for p in paths if p.is_file()}


def completions(command: Path) -> Files:
    return {
        f"completions/{name}": File(subprocess.check_output([command, "completions", shell]))
        for shell, name in COMPLETIONS.items()
    }


def write_archive(to: Path, files: Files, level: int) -> Path:
    stem = f"honeybee-{VERSION}-{binaries.host_triple()}"
    path = to / f"{stem}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=level) as archive:
        for name, file in zips.under(stem, files).items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(file.content), file.mode, int(time.time())
            archive.addfile(entry, io.BytesIO(file.content))
    return path


def main() -> None:
    options = arguments()
    options.to.mkdir(parents=True, exist_ok=True)
    if options.what:
        written = package_functions(options.processor, options.to)
    else:
        built = options.built and options.built.resolve()
        written = package_command(built, options.functions, options.to)
    print(*written, sep="\n")


if __name__ == "__main__":
    try:
        main()
    except (PackageError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"infra/package: {error}")
