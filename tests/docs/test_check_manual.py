"""The checker must pass a right example, and fail after one slip in it. The argument is the programs' folder."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAMS = sys.argv[1]
THIRD = "```vf file=a.vf\noutput a = 1 / 3\noutput b = 12\n```\n```console\n$ vecfuse eval a.vf\n{}\n```"

# A page with a gap, what is right there, and what is wrong.
CASES = [
    ("```vf\nparam a\noutput b = {}\n```", "a", "c"),
    ("- A list\n  ```vf\n  param a\n  output b = {}\n  ```", "a", "c"),
    ("```console\n$ cat a.vf\noutput a = {}\n```", "1", "b"),
    (THIRD.format("outputs\n  a {}\n  b 12"), "0.333", "0.334"),
    (THIRD.format("outputs\n  a 0.3\n  b {}"), "12", "1"),
    (THIRD.format("outputs\n  a 0.3{}"), "\n...", ""),
    (THIRD.format("...{}..."), "0.33", "-0.33"),
    ("```console\n$ vecfuse {}\n...\n```", "--version", "--edition"),
    ("```sh\nvecfuse check models/{}.vf --strategy loops\n```", "radon", "argon"),
    ("```sh\nfusebench --n 1e9 --strategy {}\n```", "loops", "hoops"),
    ("```console timings\n$ fusebench --strategy loops {} 2\n1.5\n```", "--ops", "--steps"),
    ("```sh\nfusebench ab a b {} 2\n```", "--rounds", "--round"),
    ("```sh\nscripts/{}\n```", "test", "exam"),
    ("```cpp\nvecfuse::Workspace {}(model);\n```", "workspace", "scratch"),
    ("```json\n[1{}]\n```", "", ","),
    ("```{}\nprose\n```", "text untested", ""),
    ("# A `b`\n[link](#{})", "a-b", "b"),
    ("[link]({}.md)", "page", "leaf"),
]


def status_of(text: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.md")
        page.write_text(text + "\n")
        checker = Path(__file__).with_name("check_manual.py")
        return subprocess.run([sys.executable, checker, "--programs", PROGRAMS, page], capture_output=True).returncode


class Slips(unittest.TestCase):
    def test_each_is_found(self) -> None:
        for page, right, wrong in CASES:
            with self.subTest(page):
                assert (status_of(page.format(right)), status_of(page.format(wrong))) == (0, 1)


unittest.main(argv=sys.argv[:1])
