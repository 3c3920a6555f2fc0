import json
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from adapters import tail
from adapters.tail import Tail, backwards, start_of_last


def test_a_record_is_read_once_and_only_when_it_is_whole(tmp_path):
    path = tmp_path / "log.jsonl"
    follower = Tail(path)
    assert list(follower.read()) == []

    path.write_bytes(b'\xef\xbb\xbf{"n": 1}\r\nnot json\n[2]\n{"n": ')
    assert list(follower.read()) == [{"n": 1}]
    assert [record for _, record in backwards(path)] == [{"n": 1}]
    with path.open("ab") as file:
        file.write(b"3}\n")
    assert (list(follower.read()), list(follower.read())) == ([{"n": 3}], [])


def test_a_file_that_shrinks_or_is_replaced_is_read_from_its_beginning(tmp_path):
    path = tmp_path / "log.jsonl"
    restarts = []
    path.write_text('{"n": 1}\n{"n": 2}\n')
    follower = Tail(path, restart=lambda: restarts.append(True))
    list(follower.read())

    path.write_text('{"n": 3}\n')
    assert list(follower.read()) == [{"n": 3}]
    other = tmp_path / "other"
    other.write_text('{"n": 4}\n{"n": 5}\n')
    other.replace(path)
    assert (list(follower.read()), len(restarts)) == ([{"n": 4}, {"n": 5}], 2)


def test_a_50_mb_line_is_skipped_from_either_end_without_being_held(tmp_path):
    path = tmp_path / "log.jsonl"
    with path.open("wb") as file:
        file.writelines([b'{"n": 1}\n{"n": "', *[b"x" * 1_000_000] * 50, b'"}\n{"n": 2}\n'])

    tracemalloc.start()
    forwards = list(Tail(path).read())
    start = start_of_last(path, lambda record: record["n"] == 2)
    newest_first = [record for _, record in backwards(path)]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert forwards == newest_first[::-1] == [{"n": 1}, {"n": 2}]
    assert list(Tail(path, start).read()) == [{"n": 2}]
    assert peak < 4 * tail.RECORD_LIMIT


def test_both_directions_find_the_same_records(tmp_path, monkeypatch):
    monkeypatch.setattr(tail, "RECORD_LIMIT", 40)
    monkeypatch.setattr(tail, "_FIRST_BLOCK", 3)
    monkeypatch.setattr(tail, "_LARGEST_BLOCK", 17)
    path = tmp_path / "log.jsonl"

    @given(st.lists(st.text("x\n", max_size=45).map(lambda text: json.dumps({"t": text})) | st.just("")), st.booleans())
    def check(lines, half_written):
        path.write_text("".join(line + "\n" for line in lines) + '{"t": "half"}' * half_written)
        expected = [json.loads(line) for line in lines if 0 < len(line) < 40]
        found = list(backwards(path))[::-1]
        assert list(Tail(path).read()) == [record for _, record in found] == expected
        assert all(next(Tail(path, offset).read()) == record for offset, record in found)

    check()
