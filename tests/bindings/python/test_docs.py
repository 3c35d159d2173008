import doctest
import re

from support import ROOT


def test_the_manual_s_snippets(monkeypatch):
    monkeypatch.chdir(ROOT)
    snippets = re.findall(r"^```pycon\n(.*?)^```", (ROOT / "docs/embedding.md").read_text(), re.DOTALL | re.MULTILINE)
    session = doctest.DocTestParser().get_doctest("\n".join(snippets), {}, "embedding.md", None, 0)
    results = doctest.DocTestRunner().run(session)
    assert results.attempted > 0
    assert results.failed == 0
