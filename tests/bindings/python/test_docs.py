from support import ROOT, run_python


def test_the_python_blocks_of_every_page():
    run_python(ROOT / "tests/docs/check_manual.py", "--python")
