"""Gets valid answers from a model: one request, and at most one more that names what was wrong."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from annotations.models import Criterion
from judging.calls.caller import Caller
from judging.calls.recording import storable
from judging.calls.redaction import Redactor
from judging.judge_spec import RawRange
from judging.llm import replies
from judging.llm.conversation import Prompt, Reply, Turn
from judging.models import Call
from judging.outcomes import Answer, Unanswerable

# Sends a prompt for that purpose and gives the model's last word. It may add turns to the prompt on the way.
Send = Callable[[Prompt, str], Reply]


def finished_text(send: Send, prompt: Prompt, purpose: str) -> str:
    """The text of a reply that the model finished. Any other stop is a failure under its own name."""
    reply = send(prompt, purpose)
    if reply.failure == "schema_failed" and purpose != Call.Purpose.REPAIR:  # the vendor's advice is to send it again
        reply = send(prompt, Call.Purpose.REPAIR)
    if reply.failure:
        raise Unanswerable(reply.failure, storable(reply.detail))
    if reply.tool_uses:
        raise Unanswerable("unexpected_stop", "It called a tool, and has none.")
    return reply.text


def repaired_text(send: Send, prompt: Prompt, text: str, errors: Sequence[str]) -> str:
    request = (
        f"Your reply could not be used: {'; '.join(dict.fromkeys(errors))}. "
        "Send the whole JSON object again in the required format, and nothing else."
    )
    turns = [Turn("assistant", [storable(text).strip() or "(no reply)"]), Turn("user", [request])]
    return finished_text(send, replace(prompt, turns=[*prompt.turns, *turns]), Call.Purpose.REPAIR)


def answers(
    send: Send, prompt: Prompt, criteria: Sequence[Criterion], caller: Caller, redact: Redactor, raw: RawRange = None
) -> list[Answer]:
    """An answer for each criterion. One that was valid the first time stands, whatever the repair brings."""
    good: dict[int, Answer] = {}

    def read(text: str) -> list[Answer]:
        """Keeps the valid answers, and gives the others."""
        found = [replace(answer, call=caller.last) for answer in replies.read_answers(text, criteria, raw)]
        for answer in found:
            if not answer.failure:
                good.setdefault(answer.definition.pk, answer)
        return [answer for answer in found if answer.definition.pk not in good]

    try:
        text = finished_text(send, prompt, Call.Purpose.VERDICT)
        if bad := read(text):
            bad = read(repaired_text(send, prompt, redact(text), [redact(answer.explanation) for answer in bad]))
        for answer in bad:
            answer.explanation = str(
                Unanswerable(answer.failure, f"After a request to repair it: {answer.explanation}.")
            )
    except Unanswerable as error:
        bad = [Answer(one.definition, None, str(error), error.failure, call=caller.last) for one in criteria]
    final = {answer.definition.pk: answer for answer in bad} | good
    return [
        replace(final[one.definition_id], explanation=redact(final[one.definition_id].explanation)) for one in criteria
    ]
