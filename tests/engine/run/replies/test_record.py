"""Which came first, by the server's clock."""

from adapters.notify.ntfy import Message
from cw_tui.engine.run.replies.record import Asked, TopicRecord


def message(time, *tags, id="m"):
    return Message(id, time, "", "", tags, has_attachment=False)


def test_within_the_second_of_the_question_only_what_is_read_after_it_is_newer():
    asked = Asked(name="4", key="0a1b2c3d")
    assert not asked.came_before(message(100))

    asked.at = 100
    assert [asked.came_before(message(time)) for time in (99, 100, 101)] == [False, False, True]

    asked.note_notice(message(100, asked.tag))
    assert [asked.came_before(message(time)) for time in (99, 100, 101)] == [False, True, True]


def test_only_a_later_question_under_the_same_name_takes_it():
    asked = Asked(name="4", key="0a1b2c3d", at=100)
    for notice in (message(99, "cw:4:ffffffff"), message(100, asked.tag), message(101, "cw:41:ffffffff")):
        asked.note_notice(notice)
    assert not asked.is_name_taken

    asked.note_notice(message(101, "cw:4:ffffffff"))
    assert asked.is_name_taken


def test_a_message_is_remembered_for_as_long_as_the_server_would_send_it_again():
    record = TopicRecord(since=0)
    for id, time in (("old", 100), ("recent", 970), ("new", 1000), ("late", 990)):
        record.mark_read(message(time, id=id))
        record.move_past(message(time, id=id))

    assert record.since <= 970 and list(record.read) == ["recent", "new", "late"]
