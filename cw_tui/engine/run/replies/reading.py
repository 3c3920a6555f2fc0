"""What each message on the reply topic comes to: an act and its receipt, a refusal, or nothing."""

from __future__ import annotations

import logging
import sqlite3
from collections.abc import Callable

from adapters.errors import Problem
from adapters.notify.ntfy import Message
from cw_tui.core.judging.doubts import REFUSAL
from cw_tui.core.replies import CONTROLS, Reply, read_reply
from cw_tui.core.units import listed
from cw_tui.engine.output.notice_text import progress_text
from cw_tui.engine.run.replies.link import TopicLink
from cw_tui.engine.run.replies.questions import OpenQuestion
from cw_tui.engine.run.replies.record import Asked
from cw_tui.engine.run.replies.settling import Settler
from cw_tui.store.database import Store
from cw_tui.store.status import read_status

log = logging.getLogger(__name__)

_NAMES_SHOWN = 20


class ReplyReader:
    def __init__(
        self, store: Store, link: TopicLink, settler: Settler, questions: Callable[[], list[OpenQuestion]]
    ) -> None:
        self._store = store
        self._link = link
        self._settler = settler
        self._questions = questions
        self._journal = settler.team.journal
        self.from_before_the_run: set[str] = set()
        """The ids of messages. A `stop` of yesterday must not end today's run."""

    def is_stop(self, message: Message) -> bool:
        reply = read_reply(message.text, self._link.project, [])
        return reply is not None and reply.verb == "stop"

    async def take(self, message: Message) -> None:
        # A notice holds an agent's words. It may be cw's own, another project's, or one sent through `notify.urls`.
        if message.title:
            for asked in self._link.record.asked.values():
                asked.note_notice(message)
            self._pass_over(message)
            return
        try:
            await self._act_on(message)
        except Problem as problem:
            self._tell(message, "has done nothing", str(problem))
        except sqlite3.Error:
            raise
        except Exception as error:
            log.exception("A reply failed.")
            self._tell(message, "has failed", f"cw failed ({error!r}). See {self._store.project.log_path}.")

    async def _act_on(self, message: Message) -> None:
        if message.has_attachment:
            raise Problem("cw reads no attachments, and the server makes one of a text over 4,096 bytes.")
        questions = self._questions()
        by_name = {name: question for question in questions for name in question.names}
        reply = read_reply(message.text, self._link.project, by_name)
        if reply is None:
            raise Problem(f"That names no open question. {_what_is_open(questions)}")
        if reply.project not in ("", self._link.project):
            self._pass_over(message)
        elif reply.verb in CONTROLS:
            await self._control(message, reply.verb)
        else:
            await self._settle(message, reply, by_name.get(reply.name))

    async def _control(self, message: Message, verb: str) -> None:
        if verb == "status":
            progress = progress_text(self._store, read_status(self._store))
            self._tell(message, "status", f"{progress}\n{_what_is_open(self._questions())}")
        elif message.id in self.from_before_the_run:
            raise Problem(f'"{verb}" came before cw was listening. Send it again if you still mean it.')
        elif verb == "pause":
            self._confirm(message, self._settler.pause())
        elif verb == "resume":
            self._confirm(message, await self._settler.resume())
        else:
            self._confirm(message, await self._settler.stop())

    async def _settle(self, message: Message, reply: Reply, question: OpenQuestion | None) -> None:
        asked = self._link.record.asked.get(question.digest) if question else None
        if question is None:
            raise Problem(f"The question of {reply.name} is no longer open.")
        if reply.key:
            _require_fresh_button(reply, asked)
        else:
            self._require_meant_for(message, reply, asked)
        _require_offered(reply, question)
        if question.is_for_judge or reply.verb not in ("answer", "refuse"):
            # Each of these closes its question, so a kill before the next line cannot double it.
            self._confirm(message, await self._settler.close(question, reply))
            return
        with self._store.transaction():
            receipt = self._settler.pass_on(question, REFUSAL if reply.verb == "refuse" else reply.text)
            if asked and reply.verb == "refuse":
                asked.is_refused = True
            self._confirm(message, receipt)

    def _require_meant_for(self, message: Message, reply: Reply, asked: Asked | None) -> None:
        if asked is None or not asked.came_before(message):
            raise Problem(f"Your message is older than the question that {reply.name} has now. Read that first.")
        if asked.is_name_taken and not reply.project:
            raise Problem(
                f"Another project has since asked about {reply.name} here. "
                f'To answer this one, begin with "{self._link.project}".'
            )

    def _confirm(self, message: Message, receipt: str) -> None:
        self._tell(message, "has your reply", receipt)
        self._journal.record(None, "guard", f"The owner replied on the topic. {receipt}")

    def _tell(self, message: Message, news: str, text: str) -> None:
        self._link.record.mark_read(message)
        self._link.say(news, text)

    def _pass_over(self, message: Message) -> None:
        self._link.record.mark_read(message)
        self._link.save()


def _require_fresh_button(reply: Reply, asked: Asked | None) -> None:
    if asked is None or asked.key != reply.key:
        raise Problem(f"The question of {reply.name} has changed since that button was sent. Read the newest message.")
    if reply.verb == "refuse" and asked.is_refused:
        raise Problem("That button has acted already.")


def _require_offered(reply: Reply, question: OpenQuestion) -> None:
    if reply.verb != "answer":
        if reply.verb not in question.buttons:
            raise Problem(f'"{reply.verb}" does not apply to {question.subject}.')
    elif not question.text_effect:
        raise Problem(f"An answer cannot reach {question.subject} from here. {question.item.cause}")
    elif not reply.text:
        raise Problem(f'The answer is empty. Write "{reply.name} TEXT".')


def _what_is_open(questions: list[OpenQuestion]) -> str:
    controls = f"You can send {', '.join(CONTROLS)}"
    names = [question.name for question in questions if question.text_effect]
    if not names:
        return f"Nothing waits for an answer. {controls}."
    return f'Waiting for an answer: {listed(names, _NAMES_SHOWN, ", ")}. {controls}, or "{names[0]} TEXT".'
