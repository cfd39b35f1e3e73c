import sys

from hookledger.sources import cache
from hookledger.sources.cache import SourceCache


def test_a_value_from_before_watching_began_follows_its_file_before_and_after(tmp_path, monkeypatch):
    kept, changed = tmp_path / "kept", tmp_path / "changed"
    sources = SourceCache()

    def read(file):
        sources.refresh()
        return sources.get(file, lambda reads: reads.content(str(file), 100))

    for file in (kept, changed):
        file.write_text("one")
        assert read(file) == b"one"
    changed.write_text("another")
    sources.start_watching()
    assert (read(kept), read(changed)) == (b"one", b"another")

    if sys.platform == "linux":  # From here on, only inotify can tell.
        known = cache._signature(str(kept))
        monkeypatch.setattr(cache, "_signature", lambda path: known)
    kept.write_text("a third")
    assert read(kept) == b"a third"
    sources.close()
