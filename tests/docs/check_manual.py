"""Check the examples and links in README.md, CHANGELOG.md and docs/, or in the pages named.

Each page runs in a temporary folder of its own, which starts with a copy of models/. The first word after a block's
opening fence says how the block is checked:

  vf           `vecfuse check` accepts it. Show a program that fails in a console block.
  console      Each `$ command` runs in bash, and prints what follows it. `...` stands for any text, and a decimal
               must agree to the digits shown. `$ cat FILE` makes the file, if it is new. A command must succeed,
               unless a message from vecfuse is shown.
  sh           vecfuse runs, and fusebench accepts its flags. A script of the project exists. Any other command is
               part of scripts/test-full.
  c cpp cmake  But for spacing, it is part of a file that the tests build and run.
  json         It is valid.
  pycon        With --python, doctest runs it, and no other block is checked.

More words may follow:

  file=NAME    Saves the block for later ones.
  timings      The output of this console block depends on the machine, so only its commands are checked, as for sh.
  pymc         This pycon block is left out where PyMC is not installed.
  untested     Nothing is checked. Any block that is not covered above must say so.
"""

import argparse
import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^(?P<indent> *)(?P<fence>```+|~~~+)(?P<info>.*)\n(?P<text>(?:.*\n)*?) *(?P=fence)$", re.MULTILINE)
DECIMAL = r"-?\d+\.\d+(?:e[-+]?\d+)?"
BUILT_FILES = ("examples/*.c", "examples/*.cpp", "tests/api/consumer/*", "tests/docs/*.cpp")
TRACKING_COMMANDS = ("ab", "compare", "report", "suite")
NO_SUCH_DEVICE = 3


class WrongExampleError(Exception):
    pass


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    marks: list[str]
    text: str


def require(condition: object, message: str) -> None:
    if not condition:
        raise WrongExampleError(message)


def blocks_of(page: str) -> Iterator[Block]:
    for found in FENCE.finditer(page):
        language, *marks = found["info"].split() or [""]
        text = re.sub(f"^{found['indent']}", "", found["text"], flags=re.MULTILINE)
        yield Block(page.count("\n", 0, found.start()) + 1, language, marks, text)


def run(command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def require_success(command: str, statuses: tuple[int, ...] = (0,)) -> str:
    done = run(command)
    require(done.returncode in statuses, f"`{command}` exited with {done.returncode}:\n{done.stdout}")
    return done.stdout


def squeezed(text: str) -> str:
    return " ".join(text.split())


def require_excerpt(text: str, patterns: tuple[str, ...] = BUILT_FILES) -> None:
    files = (path for pattern in patterns for path in ROOT.glob(pattern))
    found = any(squeezed(text) in squeezed(path.read_text()) for path in files)
    require(found, f"this is not part of {' or '.join(patterns)}:\n{text}")


def shows(shown: str, printed: str) -> bool:
    pattern, numbers = "", []
    for piece in re.split(rf"(\.\.\.|{DECIMAL}| +)", shown.rstrip()):
        if re.fullmatch(DECIMAL, piece):
            numbers.append(Decimal(piece))
            pattern += rf"(?<![-\d.])({DECIMAL})(?!\d)"
        else:
            pattern += ".*?" if piece == "..." else " +" if re.fullmatch(" +", piece) else re.escape(piece)
    found = re.fullmatch(pattern, printed.rstrip(), re.DOTALL)
    return found is not None and all(
        abs(Decimal(actual) - number) <= Decimal("0.5").scaleb(int(number.as_tuple().exponent))
        for actual, number in zip(found.groups(), numbers, strict=True)
    )


def commands_of(session: str) -> list[tuple[str, str]]:
    require(session.startswith("$ "), "a console block starts with '$ '")
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE)


def check_console(session: str) -> None:
    for command, shown in commands_of(session):
        if (cat := re.fullmatch(r"cat (\S+)", command)) and not Path(cat[1]).exists():
            Path(cat[1]).write_text(shown)
            if cat[1].endswith(".vf"):
                check_program(shown)
        printed = require_success(command, (0, 2) if shown.startswith("vecfuse: ") else (0,))
        require(shows(shown, printed), f"`{command}` printed:\n{printed}but the page shows:\n{shown}")


def check_program(text: str) -> None:
    Path("block.vf").write_text(text)
    require_success("vecfuse check block.vf --strategy loops")


def check_command(line: str) -> None:
    match shlex.split(line, comments=True):
        case []:
            pass
        case ["vecfuse", *_]:
            require_success(line, (0, NO_SUCH_DEVICE))
        case ["fusebench", command, *arguments] if command in TRACKING_COMMANDS:
            known = re.findall(r"--?[a-z][-a-z]*", require_success(f"fusebench {command} --help"))
            for flag in (word for word in arguments if word.startswith("-")):
                require(flag in known, f"`fusebench {command}` has no flag {flag}")
        case ["fusebench", *arguments] | ["scripts/bench", *arguments]:
            few_rows = re.sub(r"--n [\de,]+", "--n 37", shlex.join(arguments))
            require_success(f"fusebench {few_rows} --check-only", (0, NO_SUCH_DEVICE))
        case [script] if os.access(ROOT / script, os.X_OK):
            pass
        case _:
            require_excerpt(line, ("scripts/test-full",))


def check_shell(text: str) -> None:
    for line in text.splitlines():
        check_command(line.removeprefix("build/bin/"))


CHECKS: dict[str, Callable[[str], object]] = {
    "vf": check_program,
    "console": check_console,
    "sh": check_shell,
    "c": require_excerpt,
    "cpp": require_excerpt,
    "cmake": require_excerpt,
    "json": json.loads,
}


def check_python(session: str, names: dict[str, object]) -> None:
    test = doctest.DocTestParser().get_doctest(session, {}, "the block", None, 0)
    test.globs = names  # Shared by the blocks of a page; the parser would copy it.
    report: list[str] = []
    results = doctest.DocTestRunner(verbose=False).run(test, out=report.append, clear_globs=False)
    require(results.attempted > 0 and results.failed == 0, "".join(report) or "there is no '>>>'")


def check_block(block: Block, python_names: dict[str, object] | None) -> None:
    files = [mark.removeprefix("file=") for mark in block.marks if mark.startswith("file=")]
    for name in files:
        Path(name).write_text(block.text)
    if "untested" in block.marks:
        return
    if python_names is not None:
        if block.language == "pycon" and ("pymc" not in block.marks or find_spec("pymc")):
            check_python(block.text, python_names)
    elif "timings" in block.marks:
        for command, _ in commands_of(block.text):
            check_command(command)
    elif block.language in CHECKS:
        CHECKS[block.language](block.text)
    else:
        require(files or block.language == "pycon", "name a language that can be checked, or add 'untested'")


@cache
def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", FENCE.sub("", page.read_text())):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"{page}: the link to {path}#{anchor} leads nowhere"


def faults_of(page: Path, python: bool) -> Iterator[str]:
    yield from broken_links(page)
    python_names: dict[str, object] | None = {} if python else None
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copytree(ROOT / "models", "models")
        for block in blocks_of(page.read_text()):
            try:
                check_block(block, python_names)
            except (WrongExampleError, json.JSONDecodeError) as error:
                yield f"{page}:{block.line}: {error}"
        os.chdir(ROOT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--programs", type=Path, help="the folder that has vecfuse and fusebench")
    what.add_argument("--python", action="store_true", help="run the Python blocks, with the installed package")
    arguments = parser.parse_args()
    if arguments.programs:
        os.environ["PATH"] = f"{arguments.programs.resolve()}{os.pathsep}{os.environ['PATH']}"
    pages = [page.resolve() for page in arguments.pages] or sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    faults = [fault for page in pages for fault in faults_of(page, arguments.python)]
    sys.stderr.writelines(f"{fault}\n\n" for fault in faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
